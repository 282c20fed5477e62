// Paints a plot: for each column, the least and the greatest value.

import { duration, grouped } from "../format.js";
import { themed } from "../theme.js";
import { faintly, sans, snap } from "./brush.js";

/** @import {Brush} from "./brush.js" */
/** @import {Series} from "../types.js" */

/**
 * @param {Series} series
 * @param {number} value
 */
export const valueText = ({ isTime }, value) => (isTime ? duration(value) : grouped(value));

/**
 * @param {Brush} brush
 * @param {Series} series
 * @param {number} height
 */
export function paintSeries({ context, x, width }, series, height) {
  const points = series.points.filter(([time]) => x(time) >= 0 && x(time) <= width);
  if (points.length === 0) return;
  const low = points.reduce((low, [, least]) => Math.min(low, least), series.isTime ? 0 : Infinity);
  const high = points.reduce((high, [, , most]) => Math.max(high, most), low);
  const bottom = height - 6;
  const y = (/** @type {number} */ value) =>
    bottom - (high > low ? (value - low) / (high - low) : 0.5) * (bottom - 6);
  const size = points.length * 6 < width ? 3 : 1.5;
  context.fillStyle = themed("accent");
  for (const [time, least, most] of points) {
    const at = snap(x(time));
    faintly(context, 0.3, () => context.fillRect(at, y(most), 1, bottom - y(most)));
    for (const value of [least, most]) context.fillRect(at + 0.5 - size / 2, y(value) - size / 2, size, size);
  }
  context.font = sans(10);
  for (const [value, middle] of [
    [high, 9],
    [low, height - 8],
  ]) {
    const text = valueText(series, value);
    context.fillStyle = themed("page");
    faintly(context, 0.85, () => context.fillRect(0, middle - 7, context.measureText(text).width + 8, 13));
    context.fillStyle = themed("quiet");
    context.fillText(text, 4, middle);
  }
}
