// The time axis, and the strip above it that shows where the view lies in the whole recording.

import { freshContext } from "../dom.js";
import {
  bound,
  clockFace,
  digitsFor,
  duration,
  graduation,
  roundStep,
  stepText,
  wallClockName,
} from "../format.js";
import { machineHue, origin, recording } from "../recording.js";
import { padded, state } from "../state.js";
import { themed } from "../theme.js";
import { projection, viewLength } from "../viewport.js";
import { inZone } from "../zone.js";
import { LABEL_PADDING, placeFlags, takePlace } from "./axis-labels.js";
import { faintly, sans, snap } from "./brush.js";
import { wall } from "./data.js";

/** @import {Brush} from "./brush.js" */

/** @typedef {{time: number, text: string}} Graduation */

const MINUTE = 60e9;
const CLOCK_FACE_STEPS = [0.5, 1, 2, 5, 10, 30, 60, 120, 360, 720, 1440].map((minutes) => minutes * MINUTE);

/** In pixels: how far a flag may push the label of a step away from it. */
const STEP_LABEL_REACH = 90;

export const minimapSpan = padded(recording.span, 0.01);

/**
 * The multiples of `step` that a clock shows in the view, if it runs evenly from `first` to `last`.
 * @param {{time: number, value: bigint}} first
 * @param {{time: number, value: bigint}} last
 * @param {number} step
 */
function* multiples(first, last, step) {
  const rate = Number(last.value - first.value) / (last.time - first.time) || 1;
  const [from, to] = [Math.max(first.time, state.view[0] - step), Math.min(last.time, state.view[1])];
  const start = first.value + BigInt(Math.round((from - first.time) * rate));
  for (let value = start - (start % BigInt(step)); ; value += BigInt(step)) {
    const time = first.time + Number(value - first.value) / rate;
    if (time > to || rate < 0) return;
    if (time >= from) yield { time, value };
  }
}

/**
 * @param {number} width
 * @returns {Graduation[]}
 */
export function graduations(width) {
  const least = Math.max((viewLength() / width) * (state.axis === "relative" ? 100 : 140), 1);
  const onClockFace = state.axis === "wall" && least > 20e9;
  const step = (onClockFace && CLOCK_FACE_STEPS.find((step) => step >= least)) || roundStep(least);
  if (state.axis === "wall") {
    return wall.pieces.flatMap(({ from, to, wallFrom, wallTo }) => {
      // Round times are those of the zone, whose offset can change within the view.
      const offset = inZone(BigInt(wallFrom), state.zone) - BigInt(wallFrom);
      const [first, last] = [BigInt(wallFrom) + offset, BigInt(wallTo) + offset];
      return [...multiples({ time: from, value: first }, { time: to, value: last }, step)].map(
        ({ time, value }) => ({
          time,
          text: clockFace(inZone(value - offset, state.zone), digitsFor(step)).time,
        }),
      );
    });
  }
  const [first, last] = [Math.floor(state.view[0] - step), Math.ceil(state.view[1])].map((time) => ({
    time,
    value: BigInt(time) + (state.axis === "clock" ? origin : 0n),
  }));
  return [...multiples(first, last, step)].map(({ time, value }) => ({
    time,
    text: graduation(value, step),
  }));
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {Graduation[]} marks
 */
export function paintAxis(canvas, marks) {
  const { context, width, height } = freshContext(canvas);
  const x = projection(width);
  context.font = sans();
  // A label that an edge cuts would read as another number.
  let free = 0;
  for (const { time, text } of marks) {
    const at = snap(x(time));
    context.fillStyle = themed("hatch");
    context.fillRect(at, height - 17, 1, 17);
    const end = at + 5 + context.measureText(text).width;
    if (at < free || end > width) continue;
    context.fillStyle = themed("quiet");
    context.fillText(text, at + 5, height - 9);
    free = end + 3;
  }
  paintCaptions({ context, width, x }, height);
}

/**
 * The date, the steps of the wall clock and the length of the view, where the flags leave room.
 * @param {Brush} brush
 * @param {number} height
 */
function paintCaptions(brush, height) {
  const [{ context, width, x }, { taken }] = [brush, placeFlags(brush)];
  /** @type {(colour: string, label: Parameters<typeof takePlace>[2]) => void} */
  const write = (colour, label) => {
    const box = takePlace(brush, taken, label);
    context.fillStyle = themed(colour);
    if (box) context.fillText(label.text, box.left + LABEL_PADDING, 11);
  };
  context.font = sans();
  if (state.axis === "wall") write("quiet", { text: wallCaption(), edge: 0 });
  for (const { after, before, size } of recording.wallSteps) {
    if (x(before) < 0 || x(after) > width) continue;
    const left = Math.max(snap(x(after)), 0);
    const length = Math.max(Math.min(x(before), width) - left, 2);
    context.fillStyle = themed("lost");
    faintly(context, length > 2 ? 0.25 : 1, () => context.fillRect(left, 3, length, height - 3));
    write("lost", { text: `wall clock ${stepText(size)}`, edge: left + 1, reach: STEP_LABEL_REACH + length });
  }
  write("quiet", { text: `${duration(viewLength())} in view`, edge: width, leftward: true });
}

function wallCaption() {
  const piece = wall.pieces.find(({ to }) => to >= state.view[0]);
  if (!piece) return "The time of day is not known here";
  const start = BigInt(piece.wallFrom) + BigInt(Math.round(Math.max(state.view[0] - piece.from, 0)));
  const error = recording.wallLender === null ? "" : `, ${bound(piece.error)}`;
  return `${clockFace(inZone(start, state.zone), 0).date} ${wallClockName()}${error}`;
}

/** @param {HTMLCanvasElement} canvas */
export function paintMinimap(canvas) {
  const { context, width, height } = freshContext(canvas);
  const x = (/** @type {number} */ time) =>
    ((time - minimapSpan[0]) / (minimapSpan[1] - minimapSpan[0])) * width;
  const pitch = Math.min((height - 6) / recording.inputs.length, 4);
  const top = (height - pitch * recording.inputs.length) / 2 + 1;
  recording.inputs.forEach(({ span, machine }, index) => {
    context.fillStyle = `oklch(${themed("machine-tone")} ${machineHue(machine)} / 0.7)`;
    if (span) context.fillRect(x(span[0]), snap(top + index * pitch), x(span[1]) - x(span[0]) + 1, pitch / 2);
  });
  const left = snap(Math.max(x(state.view[0]), 0));
  const length = snap(Math.max(Math.min(x(state.view[1]), width) - left, 3));
  context.fillStyle = context.strokeStyle = themed("accent");
  faintly(context, 0.1, () => context.fillRect(left, 1, length, height - 1));
  faintly(context, length > 20 ? 0.4 : 1, () => context.strokeRect(left + 0.5, 1.5, length - 1, height - 2));
}
