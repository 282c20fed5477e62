// Paints how one input's clock lies against the timeline.

import { freshContext } from "../dom.js";
import { duration, graduation, roundStep } from "../format.js";
import { faintly, sans, snap } from "../graph/brush.js";
import { themed } from "../theme.js";

/** @import {ClockPlot, Jump} from "../types.js" */

const [LEFT, RIGHT, TOP, BOTTOM] = [82, 8, 8, 40];

/**
 * The time at a canvas's `x`.
 * @param {HTMLCanvasElement} canvas
 * @param {ClockPlot} plot
 * @param {number} x
 */
export function timeInPlot({ clientWidth }, { samples }, x) {
  const [from, to] = [samples[0][0], samples[samples.length - 1][0]];
  return from + ((x - LEFT) / (clientWidth - LEFT - RIGHT)) * (to - from);
}

/**
 * @param {number} from
 * @param {number} to
 * @param {number} most How many there is room for.
 */
function roundValues(from, to, most) {
  const step = roundStep(Math.max((to - from) / most, 1));
  const first = Math.ceil(from / step);
  return Array.from({ length: Math.floor(to / step) - first + 1 }, (_, index) => (first + index) * step);
}

/**
 * The offsets to show. A bound that flares beyond the evidence is cut, so that it does not flatten the rest.
 * @param {ClockPlot["samples"]} samples
 */
function verticalRange(samples) {
  const errors = samples.map(([, , error]) => error ?? 0).sort((one, other) => one - other);
  const margin = Math.max(errors[errors.length >> 1] * 3, 1);
  const offsets = samples.flatMap(([, estimate, , recorded]) => [
    estimate - margin,
    estimate + margin,
    recorded ?? estimate,
  ]);
  const [low, high] = [Math.min(...offsets), Math.max(...offsets)];
  return [low - (high - low) * 0.05, high + (high - low) * 0.05];
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {number} across
 * @param {number} down
 */
function paintTitles(context, across, down) {
  context.save();
  [context.textAlign, context.fillStyle] = ["center", themed("text")];
  context.fillText("Time since the first event", LEFT + across / 2, TOP + down + 30);
  context.rotate(-Math.PI / 2);
  context.fillText("Ahead of a clock that runs evenly", -TOP - down / 2, 8);
  context.restore();
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {ClockPlot} plot
 * @param {Jump[]} jumps
 */
export function paintClock(canvas, { samples, evidence }, jumps) {
  const { context, width, height } = freshContext(canvas);
  const [from, to] = [samples[0][0], samples[samples.length - 1][0]];
  const [low, high] = verticalRange(samples);
  const [across, down] = [width - LEFT - RIGHT, height - TOP - BOTTOM];
  const x = (/** @type {number} */ time) => LEFT + ((time - from) / (to - from)) * across;
  const y = (/** @type {number} */ offset) => TOP + ((high - offset) / (high - low)) * down;

  context.font = sans();
  /** @type {(line: [number, number, number, number], text: string, at: [number, number]) => void} */
  const rule = (line, text, at) => {
    context.fillStyle = themed("grid");
    context.fillRect(...line);
    context.fillStyle = themed("quiet");
    context.fillText(text, ...at);
  };
  const times = roundValues(from, to, across / 110);
  for (const time of times) {
    const text = graduation(BigInt(time), (times[1] ?? to) - (times[0] ?? from));
    const fits = x(time) + context.measureText(text).width < width;
    rule([snap(x(time)), TOP, 1, down], fits ? text : "", [x(time), TOP + down + 11]);
  }
  context.textAlign = "right";
  for (const offset of roundValues(low, high, 6)) {
    rule([LEFT, snap(y(offset)), across, 1], duration(offset), [LEFT - 6, y(offset)]);
  }
  paintTitles(context, across, down);
  context.rect(LEFT, TOP, across, down);
  context.clip();

  /** @param {(number | null)[][]} points Of a time and an offset. */
  const trace = (points) => {
    context.beginPath();
    for (const [time, offset] of points)
      if (time !== null && offset !== null) context.lineTo(x(time), y(offset));
  };
  const edge = (/** @type {number} */ sign) =>
    samples.map(([time, estimate, error]) => [time, error === null ? null : estimate + sign * error]);
  context.fillStyle = context.strokeStyle = themed("accent");
  trace([...edge(1), ...edge(-1).reverse()]);
  faintly(context, 0.2, () => context.fill());
  for (const [time, offset, isUpper] of evidence) {
    context.fillStyle = themed(isUpper ? "exit-line" : "entry-line");
    context.fillRect(x(time) - 1, y(offset) - 1, 2.2, 2.2);
  }
  context.lineWidth = 1.6;
  trace(samples);
  context.stroke();
  context.strokeStyle = themed("stolen");
  context.setLineDash([5, 4]);
  trace(samples.map(([time, , , recorded]) => [time, recorded]));
  context.stroke();
  context.fillStyle = themed("lost");
  for (const { after, before } of jumps) {
    faintly(context, 0.6, () => context.fillRect(x(after), TOP, Math.max(x(before) - x(after), 2), down));
  }
}
