// The selected event and the two markers.

import { ask } from "./api.js";
import { remember } from "./history.js";
import { clockOf, recording } from "./recording.js";
import { padded, scope, state, update, watch } from "./state.js";
import { centre, reveal, show, viewLength } from "./viewport.js";
import { coalesced, stepper } from "./work.js";

/** @import {Marker, Span} from "./state.js" */
/** @import {Details, EventId} from "./types.js" */

/** How much of the timeline a jump to one event shows, at most. */
const CLOSE_UP = 2_000_000;

let latestChoice = 0;

/** @param {EventId} event */
export const detailsOf = ({ input, ordinal }) => ask("event", { placing: state.placing, input, ordinal });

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

/**
 * Selects an event that the user clicked, and moves the armed marker to it.
 * @param {EventId} event
 * @param {boolean} [zoom]
 */
export async function choose(event, zoom = false) {
  await (zoom && !state.armed ? jumpTo(event) : select(event));
  if (state.armed) update({ [state.armed]: markerOn(state.selected) });
}

/**
 * @param {number} row Of the table.
 * @returns {Promise<EventId | undefined>}
 */
export async function eventInRow(row) {
  return (await ask("rows", { ...scope(), first: Math.max(row, 0), count: 1 })).events[0];
}

/** Selects the table's next event, or with -1 its previous one. */
export const selectNeighbour = stepper(async (steps) => {
  const event = state.selected;
  const row = await ask("locate", { ...scope(), event, time: Math.round(state.view[0]) });
  const next = await eventInRow(event ? row + steps : row);
  if (next) await select(next);
});

/**
 * Zooms in on an event, but not so far that its bound leaves the view.
 * @param {Details} event
 */
function closeIn({ time, error }) {
  if (time !== null) centre(time, Math.max(Math.min(viewLength(), CLOSE_UP), (error ?? 0) * 4));
}

/**
 * Selects an event and zooms in on it, which Back undoes.
 * @param {EventId} event
 */
export async function jumpTo(event) {
  const choice = ++latestChoice;
  const selected = await detailsOf(event);
  if (choice !== latestChoice) return;
  remember();
  update({ selected, page: "timeline", panel: "events" });
  closeIn(selected);
}

/** @returns {Span | null} */
export function markedSpan() {
  const { a, b } = state;
  return a && b ? [Math.min(a.time, b.time), Math.max(a.time, b.time)] : null;
}

/** Shows the marked range, or else the selected event. */
export function fit() {
  const span = markedSpan();
  remember();
  if (span) show(padded(span, 0.15));
  else if (state.selected) closeIn(state.selected);
}

/**
 * @param {Details | null} event
 * @returns {Marker | null}
 */
export const markerOn = (event) =>
  event && event.time !== null ? { time: event.time, error: event.error, event } : null;

/**
 * @param {number} time
 * @param {number | null} [error]
 * @returns {Marker}
 */
export const markerAt = (time, error = 0) => ({ time: Math.round(time), error, event: null });

/**
 * How far off the distance between two markers can be: 0 on one clock, null if nothing limits it.
 * @param {Marker} a
 * @param {Marker} b
 */
export function distanceError(a, b) {
  if (a.event && b.event && clockOf(a.event.input) === clockOf(b.event.input)) {
    const [from, to] = [Math.min(a.time, b.time), Math.max(a.time, b.time)];
    const { jumps } = recording.inputs[clockOf(a.event.input)];
    if (!jumps.some(({ after, before }) => after <= to && before >= from)) return 0;
  }
  return a.error === null || b.error === null ? null : a.error + b.error;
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
