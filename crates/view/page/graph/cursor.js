// Where in the graph the pointer is.

import { byId } from "../dom.js";
import { state, watch } from "../state.js";
import { viewLength } from "../viewport.js";

/** @typedef {{clientX: number, clientY: number}} Position */
/** @typedef {{id: string, time: number, y: number, pixel: number}} Spot `pixel` is the time that one covers. */

const axis = byId("axis");

export const cursor = {
  /** Null while it is over no canvas of the graph. */
  position: /** @type {Position | null} */ (null),
  isDragging: false,
  /** Whether it has moved since an event was last selected. */
  isFresh: false,
};

/** @param {Position} position */
export const shareAt = ({ clientX }) => (clientX - axis.getBoundingClientRect().left) / axis.clientWidth;

/** @param {Position} position */
export const timeAt = (position) => state.view[0] + shareAt(position) * viewLength();

/** The time under the pointer, or else in the middle of the view. */
export const focusTime = () => (cursor.position ? timeAt(cursor.position) : state.view[0] + viewLength() / 2);

/**
 * @param {Position | null} position
 * @returns {Spot | null}
 */
export function spotAt(position) {
  const canvas = position && document.elementFromPoint(position.clientX, position.clientY);
  const id = canvas instanceof HTMLCanvasElement && canvas.parentElement?.dataset.track;
  if (!position || !id) return null;
  const y = position.clientY - canvas.getBoundingClientRect().top;
  return { id, time: timeAt(position), y, pixel: viewLength() / axis.clientWidth };
}

/** @param {() => void} moved */
export function followCursor(moved) {
  const graph = byId("graph");
  graph.onpointermove = ({ target, clientX, clientY, buttons }) => {
    cursor.isFresh ||= clientX !== cursor.position?.clientX || clientY !== cursor.position.clientY;
    cursor.position = target instanceof HTMLCanvasElement ? { clientX, clientY } : null;
    cursor.isDragging = buttons !== 0;
    moved();
  };
  graph.onpointerleave = () => {
    cursor.position = null;
    moved();
  };
  watch(["selected"], () => (cursor.isFresh = false));
}
