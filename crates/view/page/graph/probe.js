// Finds what lies at a spot of a track.

import { ask } from "../api.js";
import { duration } from "../format.js";
import { eventInRow } from "../selection.js";
import { scope } from "../state.js";
import { partsOf, rowHeightOf } from "../track.js";
import { drawings, ticks } from "./data.js";
import { excess } from "./paint-series.js";

/** @import {EventId, Label, Role} from "../types.js" */
/** @import {Spot} from "./cursor.js" */

/** @typedef {{role: Role, label: Label, amount: string, isBar: boolean}} Hit */

/** How many pixels away an event can be and still count as pointed at. */
const REACH = 6;

/** @param {Spot} spot */
const levelAt = ({ id, y }) => Math.floor(y / rowHeightOf(id));

/**
 * The nearest first.
 * @template {[number, ...unknown[]]} Point
 * @param {Point[]} points
 * @param {Spot} spot
 */
function withinReach(points, { time, pixel }) {
  const near = points.filter(([at]) => Math.abs(at - time) <= pixel * REACH);
  return near.sort((one, other) => Math.abs(one[0] - time) - Math.abs(other[0] - time));
}

/** @param {Spot} spot */
export function tickAt(spot) {
  const sets = ticks.get(spot.id)?.value.filter(({ level }) => level === levelAt(spot)) ?? [];
  // A log line or a user-space event is drawn over the kernel's, so it is the one that was meant.
  for (const set of sets.toSorted((one, other) => +(one.style === "kernel") - +(other.style === "kernel"))) {
    const [mark] = withinReach(set.marks, spot);
    if (mark) return { count: mark[1], row: mark[2], style: set.style };
  }
  return null;
}

/**
 * The highest of a plot's columns that are within reach, since a spike is a thin target.
 * @param {Spot} spot
 */
export function pointAt(spot) {
  const near = withinReach(drawings.get(spot.id)?.value.series?.points ?? [], spot);
  return near.sort((one, other) => excess(other[2], one[2])).at(0);
}

/**
 * @param {Spot} spot
 * @returns {Hit[]}
 */
export function spansAt(spot) {
  const [held, { time }] = [drawings.get(spot.id), spot];
  const row = held?.value.rows[levelAt(spot)];
  if (!held || !row) return [];
  const column = Math.floor((time - held.grid.from) / held.grid.step);
  return row.lanes.flatMap(({ role, labels, bars, shares }) => [
    ...bars
      .filter(([start, end]) => start <= time && time < end)
      .map(([start, end, label]) => ({
        role,
        label: labels[label],
        amount: duration(end - start),
        isBar: true,
      })),
    ...shares
      .filter(([at]) => at === column)
      .map(([, label, share]) => ({
        role,
        label: labels[label],
        amount: `about ${Math.ceil(share / 10)}% here`,
        isBar: false,
      })),
  ]);
}

/**
 * What only the server knows of a spot.
 * @param {Spot} spot
 */
export function findsAt(spot) {
  const time = pointAt(spot)?.[0] ?? Math.floor(spot.time);
  return ask("spot", { ...scope(), track: partsOf(spot.id), level: levelAt(spot), time });
}

/**
 * The event at a spot, or the first and the last of a delay or a slice.
 * @param {Spot} spot
 * @returns {Promise<EventId[]>}
 */
export async function eventsAt(spot) {
  const tick = tickAt(spot);
  if (tick) return [await eventInRow(tick.row)].filter((event) => event !== undefined);
  return pointAt(spot) || spansAt(spot).some(({ role }) => role === "slice")
    ? (await findsAt(spot)).events
    : [];
}
