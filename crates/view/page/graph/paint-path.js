// Paints a critical path over the tracks: its steps, a red line under whoever had its CPU, and an arrow at each hand-over.

import { state } from "../state.js";
import { themed } from "../theme.js";
import { PATH_TRACK, ROW_HEIGHT, trackId } from "../track.js";
import { extent, faintly, onTrack, sans, snap, writeFitted } from "./brush.js";

/** @import {Span} from "../state.js" */
/** @import {CriticalPath, PathStep} from "../types.js" */
/** @import {Brush, Place} from "./brush.js" */

/** @typedef {(id: string) => Place | null} PlaceOf */

const [BAR_TOP, BAR_HEIGHT, MIDDLE] = [3, 17, 11.5];
/** In pixels. Fading narrower gaps would only stripe the bars. */
const LEAST_VEILED = 16;

/** @type {Record<string, [fill: string, ink: string]>} By the kind of step. Any other is a wait. */
const LOOKS = {
  running: ["running", "on-bar"],
  preempting: ["stolen", "on-dark"],
  interrupt: ["interrupt", "on-dark"],
  hypervisor: ["exit", "on-bar"],
  idle: ["hatch", "text"],
  unknown: ["hatch", "text"],
};

/** @param {PathStep} step */
export const stepColour = ({ kind }) => themed(LOOKS[kind]?.[0] ?? "awaited");

/**
 * The times of the steps that `pick` puts on each track, joined where they touch.
 * @param {PathStep[]} steps
 * @param {(step: PathStep) => string[] | null} pick
 */
function stretches(steps, pick) {
  /** @type {Map<string, Span[]>} */
  const byTrack = new Map();
  for (const step of steps) {
    const parts = pick(step);
    if (!parts) continue;
    const spans = byTrack.get(trackId(parts)) ?? [];
    const last = spans.at(-1);
    if (last?.[1] === step.span[0]) last[1] = step.span[1];
    else spans.push([...step.span]);
    byTrack.set(trackId(parts), spans);
  }
  return byTrack;
}

/**
 * @param {Brush} brush
 * @param {PathStep[]} steps
 * @param {number} top
 */
function paintSteps(brush, steps, top) {
  const { context } = brush;
  for (const step of steps) {
    const box = extent(brush, ...step.span);
    if (!box) continue;
    context.fillStyle = stepColour(step);
    context.fillRect(box.left, top + BAR_TOP, box.length > 4 ? box.length - 1 : box.length, BAR_HEIGHT);
    context.fillStyle = themed(LOOKS[step.kind]?.[1] ?? "on-bar");
    writeFitted(context, `${step.who}: ${step.what}`, Math.max(box.left, 0) + 4, top + 12, box.length - 7);
  }
}

/**
 * Fades all of a track but `spans`.
 * @param {Brush} brush
 * @param {Span[]} spans
 * @param {number} top
 */
function paintVeil(brush, spans, top) {
  const { context, width } = brush;
  let from = 0;
  context.fillStyle = themed("page");
  const boxes = spans
    .toSorted(([one], [other]) => one - other)
    .flatMap((span) => extent(brush, ...span) ?? []);
  for (const { left, length } of [...boxes, { left: width, length: 0 }]) {
    if (left > from + LEAST_VEILED)
      faintly(context, 0.68, () => context.fillRect(from, top, left - from, ROW_HEIGHT));
    from = Math.max(from, left + length);
  }
}

/**
 * @param {Brush} brush
 * @param {Map<string, Span[]>} byTrack
 * @param {PlaceOf} placeOf
 * @param {(left: number, top: number, length: number) => void} paint
 */
function paintEach(brush, byTrack, placeOf, paint) {
  for (const [id, spans] of byTrack) {
    const boxes = spans.flatMap((span) => extent(brush, ...span) ?? []);
    onTrack(brush, placeOf(id), (top) =>
      boxes.forEach(({ left, length }) => paint(left, top + BAR_TOP, length)),
    );
  }
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {number[]} from
 * @param {number[]} to
 * @param {boolean} isPacket
 */
function paintArrow(context, [left, top], [right, bottom], isPacket) {
  const angle = Math.atan2(bottom - top, right - left);
  context.strokeStyle = context.fillStyle = themed(isPacket ? "packet" : "path");
  context.lineWidth = 1.5;
  context.setLineDash(isPacket ? [4, 3] : []);
  context.beginPath();
  context.moveTo(left, top);
  context.lineTo(right, bottom);
  context.stroke();
  context.beginPath();
  context.moveTo(right, bottom);
  for (const turn of [-0.45, 0.45])
    context.lineTo(right - 8 * Math.cos(angle + turn), bottom - 8 * Math.sin(angle + turn));
  context.fill();
}

/**
 * Joins each step to the next one that is on a track in sight. A packet's arrow spans its flight.
 * @param {Brush} brush
 * @param {PathStep[]} steps
 * @param {PlaceOf} placeOf
 */
function paintArrows(brush, steps, placeOf) {
  const { context, x, width } = brush;
  let previous = /** @type {{time: number, place: Place} | null} */ (null);
  let isPacket = false;
  for (const { track, span, kind, link } of steps) {
    /** @type {Place | null} */
    const place = track && !(isPacket && kind === "network") ? placeOf(trackId(track)) : null;
    if (
      place &&
      previous &&
      place.top !== previous.place.top &&
      x(span[0]) >= 0 &&
      x(previous.time) <= width
    ) {
      const edge = Math.sign(place.top - previous.place.top) * (BAR_HEIGHT / 2 + 1);
      const from = [snap(x(previous.time)), previous.place.top + MIDDLE + edge];
      const seen = [...place.seen, ...previous.place.seen];
      onTrack(brush, { ...place, seen: [Math.min(...seen), Math.max(...seen)] }, (top) =>
        paintArrow(context, from, [snap(x(span[0])), top + MIDDLE - edge], isPacket),
      );
    }
    if (place) [previous, isPacket] = [{ time: span[1], place }, false];
    isPacket ||= !!link?.isPacket;
  }
}

/**
 * @param {Brush} brush
 * @param {CriticalPath} path
 * @param {PlaceOf} placeOf
 */
export function paintPath(brush, { steps }, placeOf) {
  const { context } = brush;
  const [own, held] = [stretches(steps, ({ track }) => track), stretches(steps, ({ holder }) => holder)];
  for (const id of state.gathered) {
    onTrack(brush, placeOf(id), (top) =>
      paintVeil(brush, [...(own.get(id) ?? []), ...(held.get(id) ?? [])], top),
    );
  }
  context.font = sans();
  onTrack(brush, placeOf(PATH_TRACK), (top) => paintSteps(brush, steps, top));
  // A CPU that the path waits for looks idle on its own track.
  for (const step of steps.filter(({ track, kind }) => track?.[0] === "cpu" && kind === "preempting")) {
    onTrack(brush, placeOf(trackId(step.track ?? [])), (top) => paintSteps(brush, [step], top));
  }
  [context.fillStyle, context.strokeStyle, context.lineWidth] = [themed("stolen"), themed("path"), 1.5];
  paintEach(brush, held, placeOf, (left, top, length) => context.fillRect(left, top + BAR_HEIGHT, length, 4));
  paintEach(brush, own, placeOf, (left, top, length) =>
    context.strokeRect(left, top - 0.75, length, BAR_HEIGHT + 1.5),
  );
  paintArrows(brush, steps, placeOf);
}
