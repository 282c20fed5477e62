// What is drawn across all tracks: the markers, the outlines, a critical path, and the selected event with its bound.

import { freshContext } from "../dom.js";
import { OUTLINES } from "../outline.js";
import { recording } from "../recording.js";
import { markedSpan } from "../selection.js";
import { state } from "../state.js";
import { themed } from "../theme.js";
import { ROW_HEIGHT, trackId } from "../track.js";
import { projection } from "../viewport.js";
import { LABEL_PADDING, placeFlags } from "./axis-labels.js";
import { extent, faintly, onTrack, sans, snap } from "./brush.js";
import { paintPath } from "./paint-path.js";

/** @import {Brush, Place} from "./brush.js" */
/** @import {Outline} from "../outline.js" */
/** @import {Span} from "../state.js" */
/** @import {Details} from "../types.js" */

/** Flags hang in the upper half of the axis. */
const FLAG_TOP = 21;
const FLAG_HEIGHT = 16;

/**
 * The tracks that an event belongs in.
 * @param {Details} event
 */
export function tracksOf({ input, cpu, tid }) {
  const { name, machine } = recording.inputs[input];
  const owner = recording.machines[machine].name;
  const places = [
    ["events", name],
    ["vcpu", owner, `${cpu}`],
    ["cpu", owner, `${cpu}`],
    ["thread", owner, `${tid}`],
  ];
  return places.map(trackId);
}

/**
 * @param {Brush} brush
 * @param {number} height
 */
function paintFlags(brush, height) {
  const { context } = brush;
  for (const { edge, text, colour, box } of placeFlags(brush).flags.reverse()) {
    context.fillStyle = themed(colour);
    context.fillRect(edge, FLAG_TOP, 1, height);
    if (!box) continue;
    context.beginPath();
    context.roundRect(
      box.left,
      FLAG_TOP,
      box.length,
      FLAG_HEIGHT,
      box.left < edge ? [3, 0, 0, 3] : [0, 3, 3, 0],
    );
    context.fill();
    context.fillStyle = themed("page");
    context.fillText(text, box.left + LABEL_PADDING, FLAG_TOP + FLAG_HEIGHT / 2 + 0.5);
  }
}

/**
 * @param {Brush} brush
 * @param {number} height
 * @param {Span} span
 * @param {number} opacity
 */
function paintBand(brush, height, [from, to], opacity) {
  const { context } = brush;
  const box = extent(brush, from, to);
  context.fillStyle = themed("accent");
  if (box) faintly(context, opacity, () => context.fillRect(box.left, FLAG_TOP, box.length, height));
}

/**
 * @param {Brush} brush
 * @param {number} time
 * @param {number} error
 * @param {number} middle
 */
function paintWhiskers(brush, time, error, middle) {
  const { context, x } = brush;
  const box = extent(brush, time - error, time + error);
  context.fillStyle = themed("text");
  if (box && box.length > 10) {
    context.fillRect(box.left, middle - 0.75, box.length, 1.5);
    for (const end of [box.left, box.left + box.length - 1]) context.fillRect(end, middle - 5, 1.5, 10);
  }
  context.beginPath();
  context.arc(snap(x(time)) + 0.5, middle, 4, 0, Math.PI * 2);
  [context.fillStyle, context.strokeStyle, context.lineWidth] = [themed("accent"), themed("page"), 1.5];
  context.fill();
  context.stroke();
}

/**
 * @param {Brush} brush
 * @param {Outline} outline
 * @param {number} trackTop
 */
function paintOutline(brush, { kind, span, level }, trackTop) {
  const { text, colour } = OUTLINES[kind];
  const [{ context, width }, box, top] = [brush, extent(brush, ...span), trackTop + level * ROW_HEIGHT + 1];
  if (!box) return;
  [context.strokeStyle, context.fillStyle, context.lineWidth] = [themed(colour), themed(colour), 2];
  context.strokeRect(box.left, top, box.length, 21);
  const length = context.measureText(text).width + 10;
  const left = Math.min(box.left + box.length, width - length);
  context.fillRect(left, top + 2, length, 17);
  context.fillStyle = themed("page");
  context.fillText(text, left + 5, top + 11);
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {(id: string) => Place | null} placeOf
 * @param {Span | null} sweep The range being dragged out on the axis.
 */
export function paintOverlay(canvas, placeOf, sweep) {
  const { context, width, height } = freshContext(canvas);
  const brush = { context, width, x: projection(width) };
  context.font = `600 ${sans()}`;
  const [marked, { selected }] = [markedSpan(), state];
  if (marked) paintBand(brush, height, marked, 0.05);
  if (sweep) paintBand(brush, height, sweep, 0.2);
  if (state.why) paintPath(brush, state.why.path, placeOf);
  for (const outline of state.outlines) {
    onTrack(brush, placeOf(outline.track), (top) => paintOutline(brush, outline, top));
  }
  paintFlags(brush, height);
  if (selected && selected.time !== null) {
    const { time, error } = selected;
    if (error) paintBand(brush, height, [time - error, time + error], 0.15);
    for (const place of tracksOf(selected).map(placeOf)) {
      onTrack(brush, place, (top) => paintWhiskers(brush, time, error ?? 0, top + ROW_HEIGHT - 5));
    }
  }
}
