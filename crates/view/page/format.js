// Numbers and times as people read them.

import { origin, recording } from "./recording.js";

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
export const counted = (number, noun) => `${grouped(number)} ${noun}${number === 1 ? "" : "s"}`;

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
 * The date and the time of day, in UTC.
 * @param {bigint} wall
 * @param {number} [digits]
 */
export function timeOfDay(wall, digits = 9) {
  const rest = ((wall % SECOND) + SECOND) % SECOND;
  const [date, time] = new Date(Number((wall - rest) / 1_000_000n)).toISOString().split("T");
  return { date, time: time.slice(0, 8) + fraction(rest, digits) };
}

/**
 * An instant as the axis would show it.
 * @param {{time: number | null, wall?: string | null}} instant
 * @param {string} axis
 */
export function instant({ time, wall }, axis) {
  if (time === null) return "";
  if (axis === "wall" && wall) return timeOfDay(BigInt(wall)).time;
  return reading(BigInt(Math.round(time)) + (axis === "clock" ? origin : 0n));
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
