// Shares out the upper line of the axis. A label that another one covers would read as another number.

import { bound } from "../format.js";
import { state } from "../state.js";
import { sans, snap } from "./brush.js";

/** @import {Brush} from "./brush.js" */

/** @typedef {{left: number, length: number}} Box */

/** On each side of a label's text, in pixels. */
export const LABEL_PADDING = 5;

/**
 * Takes the free place for `text` that is nearest to `edge`. Returns null if there is none within `reach`.
 * @param {Brush} brush
 * @param {Box[]} taken
 * @param {{text: string, edge: number, leftward?: boolean, reach?: number}} label
 */
export function takePlace({ context, width }, taken, { text, edge, leftward = false, reach = Infinity }) {
  const length = Math.ceil(context.measureText(text).width) + 2 * LABEL_PADDING;
  const wanted = leftward ? edge - length : edge;
  const beside = taken.flatMap((box) => [box.left + box.length, box.left - length]);
  const [left] = [wanted, leftward ? edge : edge - length, 0, width - length, ...beside]
    .filter(
      (left) => left >= 0 && left + length <= width && left - edge <= reach && edge - left - length <= reach,
    )
    .filter((left) => taken.every((box) => left >= box.left + box.length || left <= box.left - length))
    .sort((one, other) => Math.abs(one - wanted) - Math.abs(other - wanted));
  if (left === undefined) return null;
  taken.push({ left, length });
  return { left, length };
}

/**
 * The flags of the markers and of the selected event that are in view. Leaves their font set.
 * @param {Brush} brush
 */
export function placeFlags(brush) {
  const { a, b, selected } = state;
  const isReversed = !!a && !!b && b.time < a.time;
  const error = selected && selected.error !== 0 ? bound(selected.error) : "";
  brush.context.font = `600 ${sans()}`;
  /** @type {Box[]} */
  const taken = [];
  const flags = [
    { time: a?.time, text: "A", colour: "marker-a", leftward: !isReversed },
    { time: b?.time, text: "B", colour: "marker-b", leftward: isReversed },
    { time: selected?.time, text: error, colour: "accent", leftward: false },
  ].flatMap(({ time, text, colour, leftward }) => {
    const edge = snap(brush.x(time ?? -Infinity));
    if (edge < 0 || edge > brush.width) return [];
    return { edge, text, colour, box: text ? takePlace(brush, taken, { text, edge, leftward }) : null };
  });
  return { flags, taken };
}
