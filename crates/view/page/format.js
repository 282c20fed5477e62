// Numbers and times as people read them.

import { origin, recording } from "./recording.js";
import { state } from "./state.js";
import { inZone, zoneName } from "./zone.js";

/** @import {TimeOfDay} from "./types.js" */

const SECOND = 1_000_000_000n;
const UNITS = /** @type {const} */ ([
  [1e9, "s"],
  [1e6, "ms"],
  [1e3, "µs"],
  [1, "ns"],
]);

/** @param {number | bigint} number */
export const grouped = (number) => number.toLocaleString("en-US");

/**
 * @param {number} number
 * @param {string} noun
 */
export function counted(number, noun) {
  const plural = `${noun.replace(/ry$/, "rie").replace(/ch$/, "che")}s`;
  return `${grouped(number)} ${number === 1 ? noun : plural}`;
}

/**
 * A length of time: `22.4 µs`.
 * @param {number} length
 * @param {number} [figures]
 */
export function duration(length, figures = 3) {
  const rounded = Number(Math.round(length).toPrecision(figures));
  if (recording.unit === "ticks") return `${grouped(rounded)} ticks`;
  const [size, unit] = UNITS.find(([size]) => Math.abs(rounded) >= size) ?? UNITS[3];
  return `${Number((rounded / size).toPrecision(figures))} ${unit}`;
}

/**
 * A length of time with every digit.
 * @param {number} length
 */
export const exactDuration = (length) => duration(length, 16);

/**
 * An error bound, rounded up so that it still holds.
 * @param {number | null} error
 */
export function bound(error) {
  if (error === null) return "± unknown";
  const step = 10 ** Math.max(0, String(Math.ceil(error)).length - 3);
  return `±${duration(Math.ceil(error / step) * step)}`;
}

/**
 * @param {bigint} nanoseconds Not negative.
 * @param {number} digits
 */
function fraction(nanoseconds, digits) {
  return digits > 0
    ? `.${String(nanoseconds % SECOND)
        .padStart(9, "0")
        .slice(0, digits)}`
    : "";
}

/**
 * A reading of a clock in seconds, or in ticks.
 * @param {bigint} value
 * @param {number} [digits]
 * @returns {string}
 */
function reading(value, digits = 9) {
  if (recording.unit === "ticks") return grouped(value);
  return value < 0n ? `-${reading(-value, digits)}` : `${value / SECOND}${fraction(value, digits)}`;
}

/**
 * How many digits of a second tell apart times that are `step` apart.
 * @param {number} step
 */
export const digitsFor = (step) => Math.max(9 - Math.floor(Math.log10(Math.max(step, 1))), 0);

/**
 * A reading on an axis that has one at every `step`.
 * @param {bigint} value
 * @param {number} step
 */
export const graduation = (value, step) =>
  reading(value, digitsFor(step)) + (recording.unit === "ns" ? " s" : "");

/**
 * The date and the time that a clock shows.
 * @param {bigint} local Nanoseconds since it showed 1970.
 * @param {number} digits
 */
export function clockFace(local, digits) {
  const rest = ((local % SECOND) + SECOND) % SECOND;
  const [date, time] = new Date(Number((local - rest) / 1_000_000n)).toISOString().split("T");
  return { date, time: time.slice(0, 8) + fraction(rest, digits) };
}

/**
 * In the chosen zone.
 * @param {TimeOfDay} day
 */
export const timeOfDay = ({ nanoseconds, digits }) =>
  clockFace(inZone(BigInt(nanoseconds), state.zone), digits);

/** The chosen zone, and whose clock it is if that is not the reference's. */
export function wallClockName() {
  const lender = recording.wallLender === null ? "" : ` on ${recording.machines[recording.wallLender].name}`;
  return zoneName(state.zone) + lender;
}

/**
 * An instant as the axis would show it. Where the time of day is not known, it is on the reference's clock.
 * @param {{time: number | null, wall?: TimeOfDay | null}} instant
 * @param {string} [axis]
 */
export function instant({ time, wall }, axis = state.axis) {
  if (time === null) return "";
  if (axis === "wall" && wall) return timeOfDay(wall).time;
  return reading(BigInt(Math.round(time)) + (axis === "relative" ? 0n : origin));
}

/**
 * When something happened that is known only to lie between two times, with no more digits than that allows.
 * @param {number} after
 * @param {number} before
 */
export function sometime(after, before) {
  const step = 10 ** Math.min(Math.floor(Math.log10(Math.max(before - after, 1))), 9);
  const ends = [Math.floor(after / step), Math.ceil(before / step)];
  const [from, to] = ends.map((steps) => graduation(BigInt(steps * step), step));
  return `${from === to ? `at ${from}` : `between ${from} and ${to}`} into the recording`;
}

/** @param {number | null} size */
export function stepText(size) {
  return size === null ? "stepped" : `set ${size < 0 ? "back" : "forward"} by ${duration(Math.abs(size))}`;
}

/**
 * The smallest of 1, 2, 5, 10, 20… that is at least `least`.
 * @param {number} least
 */
export function roundStep(least) {
  const decade = 10 ** Math.floor(Math.log10(least));
  return decade * ([1, 2, 5].find((factor) => decade * factor >= least) ?? 10);
}

/** @param {import("./types.js").TraceEvent} event */
export function taskOf({ comm, tid, uncertain }) {
  return [comm, tid].filter((part) => part !== null).join(" ") + (uncertain ? "?" : "");
}
