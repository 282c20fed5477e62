// Writes the name of each bar, in a part of it that nothing lies over.

import { taskColour, themed } from "../theme.js";
import { writeFitted } from "./brush.js";

/** @import {Brush} from "./brush.js" */
/** @import {Lane} from "../types.js" */

/** @typedef {[left: number, right: number]} Stretch */

/** In pixels. No name fits in less. */
export const LEAST_ROOM = 25;
/** A name is written across anything that is thinner. */
const THIN = 3;

/**
 * @param {Stretch} bar
 * @param {Stretch[]} covers In order of their left edges.
 */
function uncovered([left, right], covers) {
  /** @type {Stretch[]} */
  const free = [];
  for (const [from, to] of covers.filter(([from, to]) => to > left && from < right)) {
    free.push([left, from]);
    left = Math.max(left, to);
  }
  return free.concat([[left, right]]);
}

/** @param {Stretch} stretch */
const room = ([left, right]) => right - left;

/**
 * @param {Brush} brush
 * @param {Lane["bars"][number]} bar
 * @returns {Stretch}
 */
const onScreen = ({ x, width }, [start, end]) => [Math.max(x(start), 0), Math.min(x(end), width)];

/**
 * A task that is covered all along gets a tab of its own colour, on top. Returns where those are.
 * @param {Brush} brush
 * @param {Lane} lane
 * @param {Stretch[]} covers
 * @param {number} top Of the bars.
 */
function paintLane(brush, { role, labels, bars }, covers, top) {
  const [{ context }, tabs] = [brush, /** @type {Stretch[]} */ ([])];
  if (role === "sleeping" || role === "unrecorded") return tabs;
  const thick = covers.filter((cover) => room(cover) > THIN).sort(([one], [other]) => one - other);
  const isDark = role === "stolen" || role === "interrupt";
  const ink = themed(isDark ? "on-dark" : role === "waiting" || role === "lost" ? "text" : "on-bar");
  for (const bar of bars) {
    const [whole, { name, colour }] = [onScreen(brush, bar), labels[bar[2]]];
    if (room(whole) < LEAST_ROOM) continue;
    const [free, needed] = [uncovered(whole, thick), context.measureText(name).width + 8];
    let best =
      free.find((gap) => room(gap) >= needed) ??
      free.reduce((best, gap) => (room(gap) > room(best) ? gap : best));
    if (role === "task" && room(best) < needed && room(whole) > needed * 2) {
      best = [whole[0], whole[0] + needed];
      tabs.push(best);
      context.fillStyle = taskColour(colour ?? 0);
      context.fillRect(best[0], top + 2, needed, 13);
    }
    context.fillStyle = ink;
    writeFitted(context, name, best[0] + 4, top + 9, room(best) - 7);
  }
  return tabs;
}

/**
 * @param {Brush} brush
 * @param {Lane[]} lanes In the order that they were painted.
 * @param {(lane: Lane) => boolean} liesOnTop
 * @param {number} top Of the bars.
 */
export function paintNames(brush, lanes, liesOnTop, top) {
  /** @type {Stretch[]} */
  const tabs = [];
  lanes.forEach((lane, index) => {
    const above = lanes.slice(index + 1).filter(liesOnTop);
    const covers = above.flatMap(({ role, bars }) =>
      bars
        .map((bar) => onScreen(brush, bar))
        .filter((cover) => role !== "interrupt" || room(cover) >= LEAST_ROOM),
    );
    tabs.push(...paintLane(brush, lane, [...covers, ...tabs], top));
  });
}
