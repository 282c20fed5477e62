// Finds what lies under the pointer, and describes it.

import { ask } from "../api.js";
import { byId, fill, make, quiet } from "../dom.js";
import { counted, duration, grouped } from "../format.js";
import { scope } from "../state.js";
import { ROW_HEIGHT } from "../track.js";
import { coalesced } from "../work.js";
import { drawings, ticks } from "./data.js";
import { colourOf } from "./paint-rows.js";
import { valueText } from "./paint-series.js";

/** @import {Label, Role} from "../types.js" */

/** @typedef {{id: string, time: number, y: number, pixel: number}} Spot `pixel` is the time that one covers. */
/** @typedef {{role: Role, label: Label, amount: string}} Hit */

/** How many pixels away an event can be and still count as pointed at. */
const REACH = 6;

/**
 * @template {[number, ...number[]]} Point
 * @param {Point[]} points
 * @param {Spot} spot
 */
function nearest(points, { time, pixel }) {
  const near = points.filter(([at]) => Math.abs(at - time) <= pixel * REACH);
  return near.sort((one, other) => Math.abs(one[0] - time) - Math.abs(other[0] - time)).at(0);
}

/** @param {Spot} spot */
export function tickAt(spot) {
  const sets =
    ticks.get(spot.id)?.value.filter(({ level }) => level === Math.floor(spot.y / ROW_HEIGHT)) ?? [];
  // A log line or a user-space event is drawn over the kernel's, so it is the one that was meant.
  for (const set of sets.toSorted((one, other) => +(one.style === "kernel") - +(other.style === "kernel"))) {
    const mark = nearest(set.marks, spot);
    if (mark) return { count: mark[1], row: mark[2], style: set.style };
  }
  return null;
}

/**
 * @param {Spot} spot
 * @returns {Hit[]}
 */
export function spansAt({ id, time, y }) {
  const held = drawings.get(id);
  const row = held?.value.rows[Math.floor(y / ROW_HEIGHT)];
  if (!held || !row) return [];
  const column = Math.floor((time - held.grid.from) / held.grid.step);
  return row.lanes.flatMap(({ role, labels, bars, shares }) => [
    ...bars
      .filter(([start, end]) => start <= time && time < end)
      .map(([start, end, label]) => ({ role, label: labels[label], amount: duration(end - start) })),
    ...shares
      .filter(([at]) => at === column)
      .map(([, label, share]) => ({
        role,
        label: labels[label],
        amount: `about ${Math.ceil(share / 10)}% here`,
      })),
  ]);
}

/** @param {Hit} hit */
function describeSpan({ role, label, amount }) {
  const dot = make("span", { className: "dot" });
  dot.style.background = colourOf(role, label);
  return make("div", {}, dot, make("b", {}, label.name), " ", quiet(label.detail), ` · ${amount}`);
}

/** @param {Spot} spot */
function describePoint(spot) {
  const series = drawings.get(spot.id)?.value.series;
  const point = series && nearest(series.points, spot);
  return point
    ? make("b", {}, [...new Set(point.slice(1))].map((value) => valueText(series, value)).join(" to "))
    : null;
}

/** The line of the tooltip that awaits its event. */
let pointed = /** @type {{row: number, count: number, line: HTMLElement} | null} */ (null);

const describeEvent = coalesced(async () => {
  if (!pointed) return;
  const { row, count, line } = pointed;
  const [event] = (await ask("rows", { ...scope(), first: row, count: 1 })).events;
  if (event)
    fill(
      line,
      make("b", {}, event.name),
      ` ${event.text} `,
      count > 1 && quiet(`and ${grouped(count - 1)} more`),
    );
});

/**
 * @param {Spot | null} spot
 * @param {MouseEvent} event
 */
export function showTooltip(spot, { clientX, clientY }) {
  const tooltip = byId("tooltip");
  const tick = spot && tickAt(spot);
  if (tick?.row !== pointed?.row) {
    pointed = tick && { ...tick, line: make("div", {}, quiet(counted(tick.count, "event"))) };
    describeEvent();
  }
  fill(
    tooltip,
    ...(spot ? [...spansAt(spot).map(describeSpan), describePoint(spot), pointed && pointed.line] : []),
  );
  tooltip.hidden = !tooltip.hasChildNodes();
  const leftward = clientX > innerWidth / 2;
  tooltip.style.inset = `${clientY + 18}px auto auto auto`;
  tooltip.style[leftward ? "right" : "left"] = `${(leftward ? innerWidth - clientX : clientX) + 12}px`;
}
