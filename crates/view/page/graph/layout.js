// The list of tracks: grouped by machine, and pinned, hidden or reordered by the user.

import { byId, fill, linkButton, make, quiet } from "../dom.js";
import { bound } from "../format.js";
import { depthOf, machineDot, recording, tinted } from "../recording.js";
import { state, update } from "../state.js";
import { PATH_TRACK, ROW_HEIGHT, isPlot, machineOf, rowHeightOf, usualRows } from "../track.js";
import { putBack } from "../why.js";
import { drawings } from "./data.js";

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

/**
 * @param {string[]} list
 * @param {string} item
 */
const including = (list, item) => (list.includes(item) ? list : [...list, item]);

/**
 * Whether a track is shown outside its machine's section.
 * @param {string} id
 */
const isApart = (id) => state.pinned.includes(id) || state.gathered.includes(id);

/** @param {string} id */
export const hideTrack = (id) =>
  update({
    tracks: without(state.tracks, id),
    pinned: without(state.pinned, id),
    gathered: without(state.gathered, id),
  });

/** @param {string} name */
export const toggleMachine = (name) => update({ hidden: toggled(state.hidden, name) });

/**
 * Adds a track if it is hidden, and scrolls to it.
 * @param {string} id
 */
export function showTrack(id) {
  const tracks = including(state.tracks, id);
  const { name } = recording.machines[machineOf(id)];
  update({ tracks, folded: without(state.folded, name), hidden: without(state.hidden, name) });
  trackViews.get(id)?.element.scrollIntoView({ block: "nearest" });
}

/**
 * The list in which a drop on `target` would move the dragged track. Only pinned tracks mix machines.
 * @param {string} target
 */
function listFor(target) {
  if (dragged === null || dragged === target) return null;
  if (state.pinned.includes(target)) return "pinned";
  return machineOf(dragged) === machineOf(target) && !isApart(dragged) && !isApart(target) ? "tracks" : null;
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
  const pin = () => update({ tracks: including(state.tracks, id), pinned: toggled(state.pinned, id) });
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
  canvas.style.height = `${rowHeightOf(id) * (drawings.get(id)?.value.rows.length || usualRows(id))}px`;
  const element = tinted(
    make("div", { className: isPlot(id) ? "track plot" : "track" }, names, canvas),
    machineOf(id),
  );
  element.dataset.track = id;
  acceptDrops(element, id);
  trackViews.set(id, { element, titles, canvas });
  return element;
}

/**
 * Gives a track the names and the height of its rows.
 * @param {string} id
 * @param {Row[]} rows
 */
export function nameTrack(id, rows) {
  const { titles, canvas } = trackViews.get(id) ?? {};
  if (!titles || !canvas || titles.childElementCount > 0) return;
  canvas.style.height = `${rowHeightOf(id) * rows.length}px`;
  const machine = isApart(id) ? `${recording.machines[machineOf(id)].name} · ` : "";
  const lines = rows.map(({ name, detail }, level) =>
    make(
      "div",
      { className: "name", title: `${name} ${detail}` },
      level > 0 ? name : machine + name,
      quiet(detail),
    ),
  );
  fill(titles, ...lines);
}

/** @param {Input} input */
export function basisBadge({ basis, error, partlyBounded }) {
  const exact = basis === "reference" || basis === "same clock";
  const accuracy = partlyBounded
    ? `${bound(partlyBounded[1])}, some unknown`
    : `${bound(error && error.max)}${error ? " at worst" : ""}`;
  const text = exact ? basis : `${basis}, ${accuracy}`;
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
    make("button", { className: "fold", onclick, ariaExpanded: String(open) }, machineDot(machine), name),
    make(
      "span",
      { className: "inputs" },
      ...inputs.map((input) =>
        make("span", {}, quiet(input.name), state.placing === "aligned" && basisBadge(input)),
      ),
    ),
    make("div", { className: "actions" }, make("button", { onclick: () => toggleMachine(name) }, "Hide")),
  );
  const ids = state.tracks.filter((id) => open && machineOf(id) === machine && !isApart(id));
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

/** The overlay paints it. */
function makePathTrack() {
  const titles = make("div", { className: "name" }, make("b", {}, "Critical path"));
  const canvas = make("canvas", { width: 0, height: 0 });
  canvas.style.height = `${ROW_HEIGHT}px`;
  const element = make("div", { className: "track" }, make("div", { className: "names" }, titles), canvas);
  element.dataset.track = PATH_TRACK;
  trackViews.set(PATH_TRACK, { element, titles, canvas });
  return element;
}

function makeGathered() {
  const ids = state.gathered.filter((id) => !state.pinned.includes(id));
  if (ids.length === 0 && !state.why) return null;
  const heading = state.why ? makePathTrack() : make("h2", {}, "Involved", linkButton("Put back", putBack));
  return make("section", { className: "gathered" }, heading, ...ids.map(makeTrack));
}

export function layOut() {
  trackViews.clear();
  fill(byId("pinned"), ...state.pinned.map(makeTrack));
  const shown = treeOrder(null).filter((machine) => !state.hidden.includes(recording.machines[machine].name));
  fill(byId("machines"), makeGathered(), ...shown.map(makeMachine));
}
