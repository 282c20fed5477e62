// Moves the visible range of time.

import { recording } from "./recording.js";
import { padded, state, update } from "./state.js";

/** @import {Span} from "./state.js" */

const NARROWEST = 100;

export const viewLength = () => state.view[1] - state.view[0];

/** @param {number} length */
function allowed(length) {
  const [first, last] = padded(recording.reach, 0.5);
  return Math.max(Math.min(length, last - first), NARROWEST);
}

/**
 * The nearest view to `span` that has a sensible length and some of the recording in it.
 * @param {Span} span
 * @returns {Span}
 */
export function clamped([from, to]) {
  const half = allowed(to - from) / 2;
  const middle = Math.min(Math.max((from + to) / 2, recording.reach[0]), recording.reach[1]);
  return [middle - half, middle + half];
}

/** @param {Span} span */
export const show = (span) => update({ view: clamped(span) });

export const showAll = () => show(padded(recording.span, 0.01));

/**
 * @param {number} factor Above 1 shows more.
 * @param {number} fixed The time that stays where it is.
 */
export function zoom(factor, fixed) {
  const length = allowed(viewLength() * factor);
  const from = fixed - ((fixed - state.view[0]) * length) / viewLength();
  show([from, from + length]);
}

/** @param {number} share Of the view's length. */
export function pan(share) {
  const distance = viewLength() * share;
  show([state.view[0] + distance, state.view[1] + distance]);
}

/**
 * @param {number} time
 * @param {number} [length]
 */
export const centre = (time, length = viewLength()) => show([time - length / 2, time + length / 2]);

/** @param {number} time */
export function reveal(time) {
  if (time < state.view[0] || time > state.view[1]) centre(time);
}

/**
 * Where times fall on a canvas that shows the view.
 * @param {number} width
 */
export function projection(width) {
  const [[from], scale] = [state.view, width / viewLength()];
  return (/** @type {number} */ time) => (time - from) * scale;
}
