// Paints a plot: for each column, the least and the greatest value.

import { duration, grouped } from "../format.js";
import { themed } from "../theme.js";
import { faintly, sans, snap } from "./brush.js";

/** @import {Brush} from "./brush.js" */
/** @import {Series} from "../types.js" */

/** @param {string} value */
const isWhole = (value) => /^-?\d+$/.test(value);

/**
 * @param {Series} series
 * @param {string} value
 */
export function valueText({ isTime }, value) {
  return isTime ? duration(Number(value)) : isWhole(value) ? grouped(BigInt(value)) : value;
}

/**
 * By how much one value is greater. Integers are subtracted before they are rounded to 53 bits.
 * @param {string} value
 * @param {string} other
 */
export function excess(value, other) {
  return isWhole(value) && isWhole(other)
    ? Number(BigInt(value) - BigInt(other))
    : Number(value) - Number(other);
}

/**
 * @param {Brush} brush
 * @param {Series} series
 * @param {number} height
 */
export function paintSeries({ context, x, width }, series, height) {
  const points = series.points.filter(([time]) => x(time) >= 0 && x(time) <= width);
  if (points.length === 0) return;
  const least = points.map(([, least]) => least).concat(series.isTime ? "0" : []);
  const low = least.reduce((low, value) => (excess(value, low) < 0 ? value : low));
  const high = points.reduce((high, [, , most]) => (excess(most, high) > 0 ? most : high), low);
  const [bottom, range] = [height - 6, excess(high, low)];
  const y = (/** @type {string} */ value) =>
    bottom - (range > 0 ? excess(value, low) / range : 0.5) * (bottom - 6);
  const size = points.length * 6 < width ? 3 : 1.5;
  context.fillStyle = themed("accent");
  for (const [time, least, most] of points) {
    const at = snap(x(time));
    faintly(context, 0.3, () => context.fillRect(at, y(most), 1, bottom - y(most)));
    for (const value of [least, most]) context.fillRect(at + 0.5 - size / 2, y(value) - size / 2, size, size);
  }
  context.font = sans(10);
  for (const [value, middle] of /** @type {const} */ ([
    [high, 9],
    [low, height - 8],
  ])) {
    const text = valueText(series, value);
    context.fillStyle = themed("page");
    faintly(context, 0.85, () => context.fillRect(0, middle - 7, context.measureText(text).width + 8, 13));
    context.fillStyle = themed("quiet");
    context.fillText(text, 4, middle);
  }
}
