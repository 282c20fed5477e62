// Paints the spans of one kind over time, beside their histogram. Both have length upward, on a logarithmic scale.

import { freshContext } from "../dom.js";
import { counted, duration, grouped } from "../format.js";
import { faintly, sans, snap } from "../graph/brush.js";
import { recording } from "../recording.js";
import { state } from "../state.js";
import { themed } from "../theme.js";

/** @import {Span} from "../state.js" */
/** @import {Latency} from "../types.js" */

const [LEFT, TOP, BOTTOM, GAP] = [54, 8, 20, 14];
/** The histogram's share of the width. */
const HISTOGRAM = 0.24;
/** Beside the histogram's longest bar, for its count. */
const COUNT_ROOM = 48;
/** In pixels: how far from a dot the pointer still means it. */
const REACH = 12;

/**
 * @param {HTMLCanvasElement} canvas
 * @param {Latency} latency
 */
function scales({ clientWidth, clientHeight }, { buckets }) {
  const [split, down] = [clientWidth * (1 - HISTOGRAM), clientHeight - TOP - BOTTOM];
  const log = (/** @type {number} */ length) => Math.log10(Math.max(length, 0.5));
  const [low, high] = [log(buckets[0].from), log(buckets[buckets.length - 1].to)];
  const [first, last] = recording.span;
  return {
    split,
    down,
    x: (/** @type {number} */ time) => LEFT + ((time - first) / (last - first || 1)) * (split - GAP - LEFT),
    y: (/** @type {number} */ length) => TOP + ((high - log(length)) / (high - low)) * down,
  };
}

/**
 * The span that a point of the canvas stands for: a dot's, or the longest of a bar of the histogram.
 * @param {HTMLCanvasElement} canvas
 * @param {Latency} latency
 * @param {MouseEvent} event
 * @returns {{span: Span, text: string} | null}
 */
export function spanAt(canvas, latency, { offsetX, offsetY }) {
  const { split, x, y } = scales(canvas, latency);
  if (offsetX >= split) {
    const bucket = latency.buckets.find(({ from, to }) => y(to) <= offsetY && offsetY < y(from));
    if (!bucket?.longest) return null;
    const range = `${duration(bucket.from)} to ${duration(bucket.to)}`;
    return {
      span: bucket.longest,
      text: `${counted(bucket.count, latency.noun)} of ${range}. Click for the longest.`,
    };
  }
  const distance = (/** @type {Span} */ [from, to]) => Math.hypot(x(from) - offsetX, y(to - from) - offsetY);
  const span = latency.dots.reduce((nearest, dot) => (distance(dot) < distance(nearest) ? dot : nearest));
  const text = `${duration(span[1] - span[0])}, ${duration(span[0], 4)} into the recording. Click for its critical path.`;
  return distance(span) <= REACH ? { span, text } : null;
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {Latency} latency
 */
export function paintLatency(canvas, latency) {
  const { context, width } = freshContext(canvas);
  const [{ split, down, x, y }, { buckets, dots }] = [scales(canvas, latency), latency];
  context.font = sans();
  let free = Infinity;
  for (const length of [buckets[0].from, ...buckets.map(({ to }) => to)]) {
    context.fillStyle = themed("grid");
    context.fillRect(LEFT, snap(y(length)), width - LEFT, 1);
    if (y(length) > free) continue;
    [context.fillStyle, context.textAlign, free] = [themed("quiet"), "right", y(length) - 14];
    context.fillText(duration(length), LEFT - 6, y(length));
  }
  const foot = TOP + down + 12;
  context.fillStyle = themed("quiet");
  context.textAlign = "right";
  context.fillText(duration(recording.span[1] - recording.span[0]), split - GAP, foot);
  context.textAlign = "center";
  context.fillText("When each began", (LEFT + split) / 2, foot);
  context.textAlign = "left";
  context.fillText("0", LEFT, foot);
  context.fillText("How many", split, foot);

  context.fillStyle = themed("accent");
  const [viewFrom, viewTo] = state.view.map((time) => Math.min(Math.max(x(time), LEFT), split - GAP));
  faintly(context, 0.08, () => context.fillRect(viewFrom, TOP, Math.max(viewTo - viewFrom, 2), down));
  const size = dots.length < 2000 ? 4 : 2;
  faintly(context, 0.6, () => {
    for (const [from, to] of dots) context.fillRect(x(from) - size / 2, y(to - from) - size / 2, size, size);
  });
  const most = Math.max(...buckets.map(({ count }) => count));
  for (const { from, to, count } of buckets.filter(({ count }) => count > 0)) {
    const [length, height] = [Math.max((count / most) * (width - split - COUNT_ROOM), 2), y(from) - y(to)];
    context.fillStyle = themed("accent");
    faintly(context, 0.6, () => context.fillRect(split, y(to) + 1, length, Math.max(height - 1, 1)));
    context.fillStyle = themed("text");
    if (height >= 9) context.fillText(grouped(count), split + length + 4, y(to) + height / 2 + 1);
  }
  if (state.why?.subject.kind !== "span") return;
  const [from, to] = state.why.path.span;
  [context.strokeStyle, context.lineWidth] = [themed("stolen"), 2];
  context.beginPath();
  context.arc(x(from), y(to - from), 6, 0, Math.PI * 2);
  context.stroke();
}
