// Paints single events: a kernel's in a strip under the bars, and others as marks in their place.

import { themed } from "../theme.js";
import { ROW_HEIGHT } from "../track.js";
import { faintly, sans, snap, writeFitted } from "./brush.js";

/** @import {Brush} from "./brush.js" */
/** @import {Grid, Ticks} from "../types.js" */

const COLOURS = {
  kernel: "quiet",
  user: "marker-b",
  sample: "marker-a",
  log: "accent",
  packet: "entry-line",
};
/** With less room than this for each, in pixels, marks give way to a histogram. */
const MARK_ROOM = 5;
/** Likewise to the strip, where they would hide the bars. */
const MARK_ROOM_ON_BARS = 25;

/**
 * @param {Brush} brush
 * @param {Ticks} ticks
 * @param {number} bottom
 */
function paintStrip({ context, x }, { marks }, bottom) {
  const sparse = marks.length < 200;
  for (const [time, count] of marks) {
    context.globalAlpha = sparse ? 0.9 : Math.min(0.4 + Math.log2(count) * 0.07, 0.9);
    context.fillRect(snap(x(time)), bottom - 5, 1, sparse ? 4 : 3);
  }
  context.globalAlpha = 1;
}

/**
 * @param {Brush} brush
 * @param {Ticks} ticks
 * @param {number} bottom
 * @param {number} step The time that a column covers.
 */
function paintHistogram({ context, x }, { marks }, bottom, step) {
  const most = marks.reduce((most, [, count]) => Math.max(most, count), 3);
  for (const [time, count] of marks) {
    const height = Math.max((count / most) * (ROW_HEIGHT - 8), 2);
    context.fillRect(
      snap(x(Math.floor(time / step) * step)),
      bottom - 4 - height,
      Math.max(x(step) - x(0), 1),
      height,
    );
  }
}

/**
 * @param {Brush} brush
 * @param {Ticks} ticks
 * @param {number} middle
 */
function paintMarks({ context, x }, { marks, style }, middle) {
  context.strokeStyle = themed("page");
  for (const [time] of marks) {
    const at = x(time);
    context.beginPath();
    if (style === "sample") {
      context.arc(at, middle, 2.5, 0, Math.PI * 2);
    } else if (style === "packet") {
      context.rect(at - 3, middle - 3, 6, 6);
    } else {
      context.moveTo(at, middle + 5);
      context.lineTo(at - 4.5, middle - (style === "log" ? 4 : 0));
      if (style !== "log") context.lineTo(at, middle - 5);
      context.lineTo(at + 4.5, middle - (style === "log" ? 4 : 0));
      context.closePath();
    }
    context.stroke();
    context.fill();
  }
}

/**
 * @param {Brush} brush
 * @param {{grid: Grid, value: Ticks[]}} held
 * @param {boolean} alone Whether the track holds nothing else.
 */
export function paintTicks(brush, { grid, value: sets }, alone) {
  const { context, x, width } = brush;
  context.font = sans();
  for (const ticks of sets) {
    const { marks, names, style, level } = ticks;
    const bottom = (level + 1) * ROW_HEIGHT;
    const crowded = marks.length * MARK_ROOM > width;
    context.fillStyle = themed(COLOURS[style]);
    if (!alone) {
      if (style === "kernel" || marks.length * MARK_ROOM_ON_BARS > width) paintStrip(brush, ticks, bottom);
      else paintMarks(brush, ticks, bottom - 6);
    } else if (crowded) {
      faintly(context, 0.7, () => paintHistogram(brush, ticks, bottom, grid.step));
    } else {
      paintMarks(brush, ticks, bottom - 13);
      context.fillStyle = themed("text");
      names.forEach((name, index) => {
        const [left, next] = [x(marks[index][0]) + 8, x(marks[index + 1]?.[0] ?? Infinity)];
        const room = Math.min(next - 8, width) - left;
        if (left >= 0 && room > 50) writeFitted(context, name, left, bottom - 12.5, room);
      });
    }
  }
}
