// Repaints the graph when the view, the tracks or the theme change. Only tracks on screen cost anything.

import { byId, freshContext } from "../dom.js";
import { watch } from "../state.js";
import { onTheme, themed } from "../theme.js";
import { partsOf } from "../track.js";
import { projection } from "../viewport.js";
import { perFrame } from "../work.js";
import { graduations, paintAxis, paintMinimap } from "./axis.js";
import { sans, snap } from "./brush.js";
import { drawings, fetcher, ticks } from "./data.js";
import { layOut, nameTrack, trackViews } from "./layout.js";
import { paintOverlay } from "./overlay.js";
import { paintRows } from "./paint-rows.js";
import { paintSeries } from "./paint-series.js";
import { paintTicks } from "./paint-ticks.js";
import { followPointer } from "./pointer.js";

/** @import {Graduation} from "./axis.js" */
/** @import {Span} from "../types.js" */

const scroller = byId("tracks");
const axis = byId("axis", HTMLCanvasElement);
const overlay = byId("overlay", HTMLCanvasElement);

/** @type {Span | null} */
let sweep = null;

function onScreen() {
  const { top, bottom } = scroller.getBoundingClientRect();
  const seen = [...trackViews].filter(([, { canvas }]) => {
    const box = canvas.getBoundingClientRect();
    return box.bottom > top && box.top < bottom;
  });
  return { ids: seen.map(([id]) => id), width: axis.clientWidth };
}

/**
 * @param {string} id
 * @param {HTMLCanvasElement} canvas
 * @param {Graduation[]} marks
 */
function paintTrack(id, canvas, marks) {
  const { context, width, height } = freshContext(canvas);
  const brush = { context, width, x: projection(width) };
  context.fillStyle = themed("grid");
  for (const { time } of marks) context.fillRect(snap(brush.x(time)), 0, 1, height);
  const held = drawings.get(id);
  if (!held) return;
  const { rows, series, problem } = held.value;
  if (problem) {
    nameTrack(id, [{ name: id, detail: "", span: null, lanes: [] }]);
    [context.font, context.fillStyle] = [sans(), themed("stolen")];
    context.fillText(problem, 8, 13);
    return;
  }
  nameTrack(id, rows);
  paintRows(brush, rows, held.grid, height / rows.length);
  if (series) paintSeries(brush, series, height);
  const events = ticks.get(id);
  if (events) paintTicks(brush, events, partsOf(id)[0] === "events");
}

/** @param {string} id */
function topOf(id) {
  const { element } = trackViews.get(id) ?? {};
  if (!element) return null;
  const [pinned, { top }] = [byId("pinned"), element.getBoundingClientRect()];
  const edge = element.parentElement === pinned ? 0 : Math.max(...[pinned, byId("ruler")].map(bottomOf));
  return top + 16 < edge ? null : top - overlay.getBoundingClientRect().top;
}

/** @param {Element} element */
const bottomOf = (element) => element.getBoundingClientRect().bottom;

const repaintOverlay = perFrame(() => paintOverlay(overlay, topOf, sweep));

const repaint = perFrame(() => {
  const { ids, width } = onScreen();
  if (width === 0) return;
  const marks = graduations(width);
  paintMinimap(byId("minimap", HTMLCanvasElement));
  paintAxis(axis, marks);
  for (const [id, { canvas }] of trackViews) {
    if (ids.includes(id)) paintTrack(id, canvas, marks);
    else canvas.width = 0;
  }
  overlay.style.width = `${width}px`;
  paintOverlay(overlay, topOf, sweep);
});

export function startGraph() {
  const fetchStale = fetcher(onScreen, repaint);
  const refresh = () => {
    fetchStale();
    repaint();
  };
  watch(["tracks", "pinned", "folded", "placing"], layOut);
  watch(["tracks", "pinned", "folded", "placing", "view", "axis", "filter", "page"], refresh);
  watch(["selected", "a", "b"], repaintOverlay);
  onTheme(repaint);
  scroller.onscroll = refresh;
  new ResizeObserver(refresh).observe(scroller);
  followPointer((span) => {
    sweep = span;
    repaintOverlay();
  });
}
