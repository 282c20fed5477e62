// The keyboard, and the list of keys in the help.

import { stepThroughImpossible } from "./clocks/impossible.js";
import { chooseTracks } from "./dialogs/tracks.js";
import { byId, fill, make } from "./dom.js";
import { focusTime } from "./graph/pointer.js";
import { findMatch } from "./panel/search.js";
import { rowsOnScreen } from "./panel/table.js";
import { recording } from "./recording.js";
import { fit, mark, selectNeighbour } from "./selection.js";
import { state, update } from "./state.js";
import { pan, showAll, zoom } from "./viewport.js";

/** @type {Record<string, (seconds: number) => void>} By position, so that they are together on any layout. */
const MOTIONS = {
  KeyW: (seconds) => zoom(2 ** (-4 * seconds), focusTime()),
  KeyS: (seconds) => zoom(2 ** (4 * seconds), focusTime()),
  KeyA: (seconds) => pan(-1.2 * seconds),
  KeyD: (seconds) => pan(1.2 * seconds),
};
/** A tap moves as far as holding the key for so long. */
const TAP_SECONDS = 0.06;

export const showHelp = () => byId("help-dialog", HTMLDialogElement).showModal();

function switchPlacing() {
  if (!recording.inputs.some(({ recorded }) => recorded)) return;
  update({ placing: state.placing === "aligned" ? "recorded" : "aligned" });
}

/** @type {[help: string, actions: Record<string, () => void>][]} */
const COMMANDS = [
  ["Show the marked range, or the selected event", { f: fit }],
  ["Show everything", { 0: showAll }],
  [
    "Put marker A or B on the selected event, or at the pointer",
    { 1: () => mark("a", focusTime()), 2: () => mark("b", focusTime()) },
  ],
  ["Previous and next event", { ArrowUp: () => selectNeighbour(-1), ArrowDown: () => selectNeighbour(1) }],
  [
    "A page of events",
    { PageUp: () => selectNeighbour(-rowsOnScreen()), PageDown: () => selectNeighbour(rowsOnScreen()) },
  ],
  [
    "Search; next and previous match",
    { "/": () => byId("search").focus(), n: () => findMatch(false), N: () => findMatch(true) },
  ],
  [
    "Next and previous impossible event",
    { i: () => stepThroughImpossible(1), I: () => stepThroughImpossible(-1) },
  ],
  ["Aligned, or as recorded", { r: switchPlacing }],
  ["Choose tracks", { t: chooseTracks }],
  [
    "Drop the selection, then the markers",
    { Escape: () => update(state.selected ? { selected: null } : { a: null, b: null }) },
  ],
  ["Help", { "?": showHelp }],
];

/** @type {Set<string>} */
const held = new Set();
let moving = false;

/**
 * @param {number} before
 * @param {number} now
 */
function keepMoving(before, now) {
  for (const code of held) MOTIONS[code](Math.min(Math.max(now - before, 0) / 1000, 0.1));
  moving = held.size > 0;
  if (moving) requestAnimationFrame((next) => keepMoving(now, next));
}

/** @param {KeyboardEvent} event */
function press(event) {
  const typing = event.target instanceof HTMLInputElement || document.querySelector("dialog[open]");
  if (typing || event.ctrlKey || event.metaKey || event.altKey) return;
  const action = COMMANDS.map(([, actions]) => actions[event.key]).find(Boolean);
  if (action) {
    event.preventDefault();
    action();
  } else if (event.code in MOTIONS && !held.has(event.code)) {
    held.add(event.code);
    MOTIONS[event.code](TAP_SECONDS);
    if (!moving) keepMoving(performance.now(), performance.now());
  }
}

/** @type {(keys: string[], help: string) => HTMLElement[]} */
const helpLine = (keys, help) => [
  make("dt", {}, ...keys.map((key) => make("kbd", {}, key.replace("Arrow", "").replace("Page", "Pg")))),
  make("dd", {}, help),
];

export function startKeys() {
  addEventListener("keydown", press);
  addEventListener("keyup", ({ code }) => held.delete(code));
  addEventListener("blur", () => held.clear());
  const motions = [...helpLine(["w", "s"], "Zoom in and out"), ...helpLine(["a", "d"], "Pan")];
  fill(
    byId("keys"),
    ...motions,
    ...COMMANDS.flatMap(([help, actions]) => helpLine(Object.keys(actions), help)),
  );
}
