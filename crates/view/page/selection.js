// The selected event and the two markers.

import { ask } from "./api.js";
import { clockOf, recording } from "./recording.js";
import { padded, scope, state, update, watch } from "./state.js";
import { centre, reveal, show, viewLength } from "./viewport.js";
import { coalesced } from "./work.js";

/** @import {Marker} from "./state.js" */
/** @import {Details, EventId, Span} from "./types.js" */

/** How much of the timeline a jump to one event shows, at most. */
const CLOSE_UP = 2_000_000;

let latestChoice = 0;

/** @param {EventId} event */
const detailsOf = ({ input, ordinal }) => ask("event", { placing: state.placing, input, ordinal });

/**
 * @param {EventId | null | undefined} one
 * @param {EventId} other
 */
export const isSame = (one, other) => one?.input === other.input && one.ordinal === other.ordinal;

/**
 * Selects an event, and brings it into view.
 * @param {EventId} event
 */
export async function select(event) {
  const choice = ++latestChoice;
  const selected = await detailsOf(event);
  if (choice !== latestChoice) return;
  update({ selected });
  if (selected.time !== null) reveal(selected.time);
}

/** @param {number} row Of the table. */
export async function selectRow(row) {
  const { events } = await ask("rows", { ...scope(), first: Math.max(row, 0), count: 1 });
  if (events.length > 0) await select(events[0]);
}

/** Selects the table's next event, or with -1 its previous one. */
export const selectNeighbour = (() => {
  let steps = 0;
  const move = coalesced(async () => {
    const [event, distance] = [state.selected, steps];
    steps = 0;
    const row = await ask("locate", { ...scope(), event, time: Math.round(state.view[0]) });
    await selectRow(event ? row + distance : row);
  });
  return (/** @type {number} */ step) => {
    steps += step;
    move();
  };
})();

/** Zooms in on the selected event, but not so far that its bound leaves the view. */
export function closeIn() {
  const { time = null, error = null } = state.selected ?? {};
  if (time !== null) centre(time, Math.max(Math.min(viewLength(), CLOSE_UP), (error ?? 0) * 4));
}

/** @returns {Span | null} */
export function markedSpan() {
  const { a, b } = state;
  return a && b ? [Math.min(a.time, b.time), Math.max(a.time, b.time)] : null;
}

/** Shows the marked range, or else the selected event. */
export function fit() {
  const span = markedSpan();
  if (span) show(padded(span, 0.15));
  else closeIn();
}

/**
 * @param {Details | null} event
 * @returns {Marker | null}
 */
const markerOn = (event) => (event && event.time !== null ? { time: event.time, event } : null);

/**
 * @param {number} time
 * @returns {Marker}
 */
export const markerAt = (time) => ({ time: Math.round(time), event: null });

/**
 * Puts a marker on the selected event, or else at `time`.
 * @param {"a" | "b"} name
 * @param {number} time
 */
export const mark = (name, time) => update({ [name]: markerOn(state.selected) ?? markerAt(time) });

/**
 * How far off the distance between two markers can be: 0 on one clock, null if nothing limits it.
 * A marker that is on no event is a point on the reference's clock.
 * @param {Marker} a
 * @param {Marker} b
 */
export function distanceError(a, b) {
  if (a.event && b.event && clockOf(a.event.input) === clockOf(b.event.input)) {
    const [from, to] = [Math.min(a.time, b.time), Math.max(a.time, b.time)];
    const { jumps } = recording.inputs[clockOf(a.event.input)];
    if (!jumps.some(({ after, before }) => after <= to && before >= from)) return 0;
  }
  const [first, second] = [a, b].map(({ event }) => (event ? event.error : 0));
  return first === null || second === null ? null : first + second;
}

/** Events move when the placing changes, and what was put on them moves along. */
export function followPlacing() {
  /** @param {Marker | null} marker */
  const moved = async (marker) => (marker?.event ? markerOn(await detailsOf(marker.event)) : marker);
  const refresh = async () => {
    const before = { ...state };
    const [a, b] = [await moved(before.a), await moved(before.b)];
    const selected = before.selected && (await detailsOf(before.selected));
    if (state.a === before.a && state.b === before.b) update({ a, b });
    if (state.selected === before.selected) update({ selected });
  };
  watch(["placing"], coalesced(refresh));
}
