// The keyboard, and the list of keys in the help.

import { stepThroughImpossible } from "./clocks/impossible.js";
import { chooseTracks } from "./dialogs/tracks.js";
import { byId, fill, make } from "./dom.js";
import { focusGoTo } from "./go-to.js";
import { focusTime } from "./graph/cursor.js";
import { remember } from "./history.js";
import { placeMarker } from "./panel/markers.js";
import { findMatch, focusSearch } from "./panel/search.js";
import { rowsOnScreen } from "./panel/table.js";
import { recording } from "./recording.js";
import { fit, selectNeighbour } from "./selection.js";
import { state, update } from "./state.js";
import { pan, showAll, zoom } from "./viewport.js";
import { putBack } from "./why.js";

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

function showEverything() {
  remember();
  showAll();
}

function dropOneThing() {
  if (state.armed) update({ armed: null });
  else if (state.selected) update({ selected: null });
  else if (state.why) putBack();
  else update({ a: null, b: null, outlines: [], gathered: [] });
}

const always = () => true;
const graphShows = () => state.page === "timeline";
const tableShows = () => graphShows() && state.panel === "events";

/** @type {[help: string, applies: () => boolean, actions: Record<string, () => void>][]} */
const COMMANDS = [
  ["Show the marked range, or the selected event", graphShows, { f: fit }],
  ["Show everything", graphShows, { 0: showEverything }],
  ["Go to a time or a log line", always, { g: focusGoTo }],
  [
    "Put marker A or B on the event under the pointer, or on the selected one",
    graphShows,
    { 1: () => placeMarker("a"), 2: () => placeMarker("b") },
  ],
  [
    "Previous and next event",
    tableShows,
    { ArrowUp: () => selectNeighbour(-1), ArrowDown: () => selectNeighbour(1) },
  ],
  [
    "A page of events",
    tableShows,
    { PageUp: () => selectNeighbour(-rowsOnScreen()), PageDown: () => selectNeighbour(rowsOnScreen()) },
  ],
  [
    "Search; next and previous match",
    graphShows,
    { "/": focusSearch, n: () => findMatch(1), N: () => findMatch(-1) },
  ],
  [
    "Next and previous impossible event",
    always,
    { i: () => stepThroughImpossible(1), I: () => stepThroughImpossible(-1) },
  ],
  ["Aligned, or as recorded", graphShows, { r: switchPlacing }],
  ["Choose tracks", graphShows, { t: chooseTracks }],
  ["Drop the selection, then the path, then the markers", graphShows, { Escape: dropOneThing }],
  ["Help", always, { "?": showHelp }],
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
  const typing = event.target instanceof Element && event.target.closest("input, select");
  if (typing || document.querySelector("dialog[open]") || event.ctrlKey || event.metaKey || event.altKey)
    return;
  const action = COMMANDS.map(([, applies, actions]) => applies() && actions[event.key]).find(Boolean);
  if (action) {
    event.preventDefault();
    action();
  } else if (graphShows() && event.code in MOTIONS && !held.has(event.code)) {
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
    ...COMMANDS.flatMap(([help, , actions]) => helpLine(Object.keys(actions), help)),
  );
}
