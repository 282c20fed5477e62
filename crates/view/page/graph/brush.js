// Strokes that every canvas uses.

import { themed } from "../theme.js";

/**
 * @typedef {object} Brush
 * @property {CanvasRenderingContext2D} context
 * @property {number} width
 * @property {(time: number) => number} x
 */

/** Where a track is on the overlay, and between which heights the list that holds it can be seen. */
/** @typedef {{top: number, bottom: number, seen: [top: number, bottom: number]}} Place */

/** @param {number} position */
export const snap = (position) => Math.round(position * devicePixelRatio) / devicePixelRatio;

/** @param {number} [size] */
export const sans = (size = 11) => `${size}px ${themed("sans")}`;

/**
 * The part of a span that is on the canvas, as its left edge and its width.
 * @param {Brush} brush
 * @param {number} start
 * @param {number} end
 */
export function extent({ x, width }, start, end) {
  const [left, right] = [snap(Math.max(x(start), -2)), snap(Math.min(x(end), width + 2))];
  return right < left ? null : { left, length: Math.max(right - left, 1 / devicePixelRatio) };
}

/**
 * Writes as much of `text` as fits in `room`.
 * @param {CanvasRenderingContext2D} context
 * @param {string} text
 * @param {number} left
 * @param {number} middle
 * @param {number} room
 */
export function writeFitted(context, text, left, middle, room) {
  if (room < 10) return;
  const lengthOf = (/** @type {string} */ text) => context.measureText(text).width;
  const needed = lengthOf(text);
  if (needed <= room) return context.fillText(text, left, middle);
  let kept = Math.floor((text.length * room) / needed);
  while (kept >= 3 && lengthOf(`${text.slice(0, kept)}…`) > room) kept -= 1;
  if (kept >= 3) context.fillText(`${text.slice(0, kept)}…`, left, middle);
}

/**
 * Fills a box with slanted lines.
 * @param {CanvasRenderingContext2D} context
 * @param {string} colour
 * @param {[left: number, top: number, width: number, height: number]} box
 */
export function hatch(context, colour, [left, top, width, height]) {
  const gap = 6.5;
  context.save();
  context.beginPath();
  context.rect(left, top, width, height);
  context.clip();
  context.beginPath();
  for (let at = Math.floor((left - height) / gap) * gap; at < left + width; at += gap) {
    context.moveTo(at, top + height);
    context.lineTo(at + height, top);
  }
  context.strokeStyle = colour;
  context.stroke();
  context.restore();
}

/**
 * Calls `paint` with the context made see-through.
 * @param {CanvasRenderingContext2D} context
 * @param {number} opacity
 * @param {() => void} paint
 */
export function faintly(context, opacity, paint) {
  context.globalAlpha = opacity;
  paint();
  context.globalAlpha = 1;
}

/**
 * Paints on a track, as far as it is not scrolled away.
 * @param {Brush} brush
 * @param {Place | null} place
 * @param {(top: number) => void} paint
 */
export function onTrack({ context, width }, place, paint) {
  if (!place) return;
  context.save();
  context.beginPath();
  context.rect(0, place.seen[0], width, place.seen[1] - place.seen[0]);
  context.clip();
  paint(place.top);
  context.restore();
}
