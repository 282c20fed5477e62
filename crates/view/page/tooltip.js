// The box that describes what the pointer is on.

import { byId, fill } from "./dom.js";

/** @import {Child} from "./dom.js" */

/** From the pointer, and from the window's edges. */
const GAP = 14;

/**
 * Shows `lines` beside the pointer, and inside the window.
 * @param {{clientX: number, clientY: number} | null} pointer
 * @param {Child[]} lines
 */
export function showTooltip(pointer, ...lines) {
  const tooltip = byId("tooltip");
  fill(tooltip, ...lines);
  tooltip.hidden = !pointer || !tooltip.hasChildNodes();
  if (!pointer) return;
  const { offsetWidth: width, offsetHeight: height } = tooltip;
  /** @type {(at: number, size: number, room: number) => number} */
  const beside = (at, size, room) => Math.max(at + size + 2 * GAP > room ? at - GAP - size : at + GAP, GAP);
  tooltip.style.translate = `${beside(pointer.clientX, width, innerWidth)}px ${beside(pointer.clientY, height, innerHeight)}px`;
}
