// A flame graph of the samples between the markers, with callers above their callees.

import { ask } from "../api.js";
import { byId, fill, make, quiet } from "../dom.js";
import { counted, duration } from "../format.js";
import { markedSpan } from "../selection.js";
import { scope, state, watch } from "../state.js";
import { showTooltip } from "../tooltip.js";
import { coalesced } from "../work.js";

/** @import {Frame} from "../types.js" */

const LINE_HEIGHT = 19;
/** A box with less of the width is not drawn. */
const THINNEST = 1 / 1500;

/**
 * @param {Frame} frame
 * @param {number} total
 */
function describe({ name, module, samples }, total) {
  const share = ((100 * samples) / total).toFixed(1);
  return [
    make("div", {}, make("b", {}, name), " ", quiet(module)),
    `${counted(samples, "sample")}, ${share}%`,
  ];
}

/**
 * Frames of one module have one colour.
 * @param {Frame} frame
 */
const hueOf = ({ module }) =>
  [...module].reduce((hue, letter) => (hue * 31 + letter.charCodeAt(0)) % 290, 0) + 50;

/**
 * @param {Frame[]} frames
 * @param {number} total
 * @param {{start: number, samples: number}} focus What fills the width.
 */
function makeGraph(frames, total, focus) {
  const graph = make("div", { className: "flames", onpointerleave: () => showTooltip(null) });
  let deepest = 0;
  for (const frame of frames) {
    const [from, to] = [frame.start, frame.start + frame.samples].map((edge) =>
      Math.min(Math.max((edge - focus.start) / focus.samples, 0), 1),
    );
    if (to - from < THINNEST) continue;
    const box = make("button", {}, frame.name);
    box.onclick = () =>
      graph.replaceWith(makeGraph(frames, total, frame.depth === 0 ? { start: 0, samples: total } : frame));
    box.onpointermove = (event) => showTooltip(event, ...describe(frame, total));
    Object.assign(box.style, {
      left: `${from * 100}%`,
      width: `${(to - from) * 100}%`,
      top: `${frame.depth * LINE_HEIGHT}px`,
    });
    box.style.setProperty("--hue", String(hueOf(frame)));
    graph.append(box);
    deepest = Math.max(deepest, frame.depth);
  }
  graph.style.height = `${(deepest + 1) * LINE_HEIGHT}px`;
  return graph;
}

const load = coalesced(async () => {
  if (state.panel !== "flame") return;
  const span = markedSpan();
  const frames = await ask("flame", { ...scope(), span });
  const total = frames.reduce((sum, { depth, samples }) => sum + (depth === 0 ? samples : 0), 0);
  const where = span
    ? `in the ${duration(span[1] - span[0])} from A to B.`
    : "in all. Shift + drag to choose a range.";
  const hint = total > 0 ? " Click a frame to widen it, and the top row to go back." : "";
  fill(
    byId("flame"),
    make("p", { className: "quiet" }, `${counted(total, "sample")} ${where}${hint}`),
    total > 0 && makeGraph(frames, total, { start: 0, samples: total }),
  );
});

export const startFlame = () => watch(["panel", "a", "b", "filter", "placing"], load);
