// What the mouse does in the graph.

import { byId, drag, wheelPixels } from "../dom.js";
import { closeIn, markerAt, selectRow } from "../selection.js";
import { state, update } from "../state.js";
import { scrollTableTo } from "../panel/table.js";
import { trackId } from "../track.js";
import { centre, pan, show, viewLength, zoom } from "../viewport.js";
import { minimapSpan } from "./axis.js";
import { showTrack } from "./layout.js";
import { showTooltip, spansAt, tickAt } from "./probe.js";

/** @import {Span} from "../types.js" */

/** A press that moves less than this, in pixels, is a click. */
const CLICK_SLOP = 4;

const axis = byId("axis");

/** @type {MouseEvent | null} */
let hovering = null;

/** @param {MouseEvent} event */
const shareAt = ({ clientX }) => (clientX - axis.getBoundingClientRect().left) / axis.clientWidth;

/** @param {MouseEvent} event */
const timeAt = (event) => state.view[0] + shareAt(event) * viewLength();

/** The time under the pointer, or else in the middle of the view. */
export const focusTime = () => (hovering ? timeAt(hovering) : state.view[0] + viewLength() / 2);

/** @param {MouseEvent} event */
function spotAt(event) {
  const id = event.target instanceof HTMLCanvasElement && event.target.parentElement?.dataset.track;
  return id ? { id, time: timeAt(event), y: event.offsetY, pixel: viewLength() / axis.clientWidth } : null;
}

/** @param {MouseEvent} event */
async function click(event) {
  const spot = spotAt(event);
  const tick = spot && tickAt(spot);
  if (!tick) return scrollTableTo(timeAt(event));
  await selectRow(tick.row);
  if (tick.style === "log" && tick.count > 1) closeIn();
}

/** @param {PointerEvent} start */
function dragTracks(start) {
  const scroller = byId("tracks");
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
    if (Math.abs(event.clientX - start.clientX) > CLICK_SLOP) show(swept(event));
    else scrollTableTo(timeAt(event));
  };
  drag(start, (event) => showSweep(swept(event)), end);
}

/** @param {PointerEvent} start */
function dragMinimap(start) {
  const move = (/** @type {PointerEvent} */ event) =>
    centre(minimapSpan[0] + shareAt(event) * (minimapSpan[1] - minimapSpan[0]));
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
  showTooltip(null, event);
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
  graph.onpointermove = (event) => {
    hovering = event.target instanceof HTMLCanvasElement ? event : null;
    showTooltip(event.buttons ? null : spotAt(event), event);
  };
  graph.onpointerleave = (event) => {
    hovering = null;
    showTooltip(null, event);
  };
  graph.ondblclick = (event) => {
    const spot = spotAt(event);
    const track = spot && spansAt(spot).findLast(({ label }) => label.track)?.label.track;
    if (track) showTrack(trackId(track));
  };
}
