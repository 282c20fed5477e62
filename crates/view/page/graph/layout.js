// The list of tracks: grouped by machine, and pinned, hidden or reordered by the user.

import { byId, fill, make, quiet } from "../dom.js";
import { bound } from "../format.js";
import { depthOf, machineDot, recording, tinted } from "../recording.js";
import { state, update } from "../state.js";
import { heightOf, machineOf } from "../track.js";

/** @import {Input, Row} from "../types.js" */

/** @typedef {{element: HTMLElement, titles: HTMLElement, canvas: HTMLCanvasElement}} TrackView */

/** @type {Map<string, TrackView>} */
export const trackViews = new Map();

/** @type {string | null} */
let dragged = null;

/**
 * @param {string[]} list
 * @param {string} item
 */
const without = (list, item) => list.filter((other) => other !== item);

/**
 * @param {string[]} list
 * @param {string} item
 */
const toggled = (list, item) => (list.includes(item) ? without(list, item) : [...list, item]);

/** @param {string} id */
export const hideTrack = (id) =>
  update({ tracks: without(state.tracks, id), pinned: without(state.pinned, id) });

/**
 * Adds a track if it is hidden, and scrolls to it.
 * @param {string} id
 */
export function showTrack(id) {
  const tracks = state.tracks.includes(id) ? state.tracks : [...state.tracks, id];
  update({ tracks, folded: without(state.folded, recording.machines[machineOf(id)].name) });
  trackViews.get(id)?.element.scrollIntoView({ block: "nearest" });
}

/**
 * The list in which a drop on `target` would move the dragged track. Only pinned tracks mix machines.
 * @param {string} target
 */
function listFor(target) {
  if (dragged === null || dragged === target) return null;
  if (state.pinned.includes(target)) return "pinned";
  return machineOf(dragged) === machineOf(target) && !state.pinned.includes(dragged) ? "tracks" : null;
}

/**
 * @param {HTMLElement} element
 * @param {string} id
 */
function acceptDrops(element, id) {
  element.ondragover = (event) => {
    if (element.classList.toggle("drop", listFor(id) !== null)) event.preventDefault();
  };
  element.ondragleave = () => element.classList.remove("drop");
  element.ondrop = () => {
    const key = listFor(id);
    if (key && dragged)
      update({ [key]: without(state[key], dragged).toSpliced(state[key].indexOf(id), 0, dragged) });
  };
}

/** @param {string} id */
function makeTrack(id) {
  const titles = make("div");
  const pin = () => update({ pinned: toggled(state.pinned, id) });
  const actions = make(
    "div",
    { className: "actions" },
    make("button", { onclick: pin }, state.pinned.includes(id) ? "Unpin" : "Pin"),
    make("button", { onclick: () => hideTrack(id) }, "Hide"),
  );
  const names = make("div", { className: "names", draggable: true }, titles, actions);
  names.ondragstart = () => (dragged = id);
  names.ondragend = () => (dragged = null);
  const canvas = make("canvas", { width: 0, height: 0 });
  canvas.style.height = `${heightOf(id)}px`;
  const element = tinted(make("div", { className: "track" }, names, canvas), machineOf(id));
  element.dataset.track = id;
  acceptDrops(element, id);
  trackViews.set(id, { element, titles, canvas });
  return element;
}

/**
 * @param {string} id
 * @param {Row[]} rows
 */
export function nameTrack(id, rows) {
  const titles = trackViews.get(id)?.titles;
  if (!titles || titles.childElementCount > 0) return;
  const machine = state.pinned.includes(id) ? `${recording.machines[machineOf(id)].name} · ` : "";
  const lines = rows.map(({ name, detail }, level) =>
    make(
      "div",
      { className: "name", title: `${name} ${detail}` },
      level > 0 ? `↳ ${name}` : machine + name,
      quiet(detail),
    ),
  );
  fill(titles, ...lines);
}

/** @param {Input} input */
export function basisBadge({ basis, error }) {
  const exact = basis === "reference" || basis === "same clock";
  const text = exact ? basis : `${basis}, ${bound(error && error.max)}${error ? " at worst" : ""}`;
  return make(
    "span",
    { className: basis === "repaired" || basis === "assumed" ? "badge warning" : "badge" },
    text,
  );
}

/** @param {number} machine */
function makeMachine(machine) {
  const { name } = recording.machines[machine];
  const open = !state.folded.includes(name);
  const onclick = () => update({ folded: toggled(state.folded, name) });
  const inputs = recording.inputs.filter((input) => input.machine === machine);
  const heading = make(
    "h2",
    {},
    make("button", { onclick, ariaExpanded: String(open) }, machineDot(machine), name),
    ...inputs.flatMap((input) => [quiet(input.name), state.placing === "aligned" && basisBadge(input)]),
  );
  const ids = state.tracks.filter((id) => open && machineOf(id) === machine && !state.pinned.includes(id));
  const section = make("section", { className: "machine" }, heading, ...ids.map(makeTrack));
  section.style.setProperty("--depth", String(depthOf(machine)));
  return section;
}

/**
 * @param {number | null} parent
 * @returns {number[]}
 */
function treeOrder(parent) {
  return recording.machines.flatMap((machine, index) =>
    machine.parent === parent ? [index, ...treeOrder(index)] : [],
  );
}

export function layOut() {
  trackViews.clear();
  fill(byId("pinned"), ...state.pinned.map(makeTrack));
  fill(byId("machines"), ...treeOrder(null).map(makeMachine));
}
