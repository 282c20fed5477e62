// What the mouse does in the graph.

import { byId, drag, wheelPixels } from "../dom.js";
import { remember } from "../history.js";
import { scrollTableTo } from "../panel/table.js";
import { choose, detailsOf, markerAt, markerOn } from "../selection.js";
import { state, update } from "../state.js";
import { trackId } from "../track.js";
import { centre, pan, show, viewLength, zoom } from "../viewport.js";
import { minimapSpan } from "./axis.js";
import { shareAt, spotAt, timeAt } from "./cursor.js";
import { showTrack } from "./layout.js";
import { eventsAt, spansAt, tickAt } from "./probe.js";

/** @import {Span} from "../state.js" */

/** A press that moves less than this, in pixels, is a click. */
const CLICK_SLOP = 4;

const axis = byId("axis");

/** @param {number} time */
function clickBlank(time) {
  update({ selected: null, ...(state.armed && { [state.armed]: markerAt(time) }) });
  scrollTableTo(time);
}

/** @param {MouseEvent} event */
async function click(event) {
  const [spot, time] = [spotAt(event), timeAt(event)];
  const tick = spot && tickAt(spot);
  const [first, last] = spot ? await eventsAt(spot) : [];
  if (!first) return clickBlank(time);
  if (last && !state.armed)
    update({ a: markerOn(await detailsOf(first)), b: markerOn(await detailsOf(last)) });
  if (!tick) update({ panel: "events" });
  await choose(first, tick?.style === "log" && tick.count > 1);
}

/** @param {PointerEvent} start */
function dragTracks(start) {
  const scroller = /** @type {Element} */ (start.target).closest(".scroller") ?? byId("machines");
  const [grabbed, scrolled] = [timeAt(start), scroller.scrollTop];
  let moved = false;
  const move = (/** @type {PointerEvent} */ event) => {
    moved ||= Math.hypot(event.clientX - start.clientX, event.clientY - start.clientY) > CLICK_SLOP;
    if (!moved) return;
    pan((grabbed - timeAt(event)) / viewLength());
    scroller.scrollTop = scrolled + start.clientY - event.clientY;
  };
  drag(start, move, (event) => moved || click(event));
}

/**
 * @param {PointerEvent} start
 * @param {(span: Span | null) => void} showSweep
 */
function dragAxis(start, showSweep) {
  const swept = (/** @type {PointerEvent} */ event) =>
    /** @type {Span} */ ([timeAt(start), timeAt(event)].sort((one, other) => one - other));
  const end = (/** @type {PointerEvent} */ event) => {
    showSweep(null);
    if (Math.abs(event.clientX - start.clientX) <= CLICK_SLOP) return clickBlank(timeAt(event));
    remember();
    show(swept(event));
  };
  drag(start, (event) => showSweep(swept(event)), end);
}

/** @param {PointerEvent} start */
function dragMinimap(start) {
  const move = (/** @type {PointerEvent} */ event) =>
    centre(minimapSpan[0] + shareAt(event) * (minimapSpan[1] - minimapSpan[0]));
  remember();
  move(start);
  drag(start, move);
}

/** @param {WheelEvent} event */
function wheel(event) {
  if (!(event.target instanceof HTMLCanvasElement)) return;
  event.preventDefault();
  const { x, y } = wheelPixels(event);
  if (event.shiftKey || Math.abs(x) > Math.abs(y)) pan((x || y) / axis.clientWidth);
  // A pinch arrives as a wheel with Ctrl held, in much smaller steps.
  else zoom(2 ** Math.max(Math.min(y / (event.ctrlKey ? 60 : 240), 1), -1), timeAt(event));
}

/** @param {(span: Span | null) => void} showSweep */
export function followPointer(showSweep) {
  const graph = byId("graph");
  graph.addEventListener("wheel", wheel, { passive: false });
  graph.onpointerdown = (start) => {
    if (start.button !== 0 || !(start.target instanceof HTMLCanvasElement)) return;
    if (start.target.id === "minimap") dragMinimap(start);
    else if (start.shiftKey)
      drag(start, (event) => update({ a: markerAt(timeAt(start)), b: markerAt(timeAt(event)) }));
    else if (start.target === axis) dragAxis(start, showSweep);
    else dragTracks(start);
  };
  graph.ondblclick = (event) => {
    const spot = spotAt(event);
    const track = spot && spansAt(spot).findLast(({ label }) => label.track)?.label.track;
    if (track) showTrack(trackId(track));
  };
}
