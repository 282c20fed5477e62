// Chooses which tracks are shown.

import { ask } from "../api.js";
import { byId, fill, make, quiet } from "../dom.js";
import { grouped } from "../format.js";
import { hideTrack, showTrack, toggleMachine } from "../graph/layout.js";
import { machineDot, recording } from "../recording.js";
import { defaults, state, update } from "../state.js";
import { isPlot, machineOf, trackId } from "../track.js";

/** @import {State} from "../state.js" */

const MOST_LISTED = 300;

const box = byId("track-search", HTMLInputElement);

/** @type {{id: string, name: string, detail: string, machine: number}[]} */
let catalogue = [];

/** @param {(typeof catalogue)[number]} track */
function makeChoice({ id, name, detail, machine }) {
  const tick = make("input", { type: "checkbox", checked: state.tracks.includes(id) });
  tick.onchange = () => (tick.checked ? showTrack(id) : hideTrack(id));
  const owner = make("span", {}, machineDot(machine), recording.machines[machine].name);
  return make("label", {}, tick, name, quiet(detail), owner);
}

/**
 * @param {{name: string}} machine
 * @param {number} index
 */
function makeMachineChoice({ name }, index) {
  const tick = make("input", {
    type: "checkbox",
    checked: !state.hidden.includes(name),
    onchange: () => toggleMachine(name),
  });
  return make("label", {}, tick, make("span", {}, machineDot(index), name));
}

/** A thread can be named as `stalls` names it. */
function matching() {
  const words = box.value.toLowerCase().split(/\s+/);
  return catalogue.filter(({ name, detail, machine }) => {
    const text = `${name}-${detail} ${recording.machines[machine].name}`.toLowerCase();
    return words.every((word) => text.includes(word));
  });
}

/** The tracks as they were before Reset, until the dialog is next opened. */
let beforeReset = /** @type {Partial<State> | null} */ (null);

function render() {
  const found = matching();
  const rest =
    found.length > MOST_LISTED && quiet(`Type to find the other ${grouped(found.length - MOST_LISTED)}.`);
  fill(byId("machine-list"), ...recording.machines.map(makeMachineChoice));
  fill(byId("track-list"), ...found.slice(0, MOST_LISTED).map(makeChoice), rest);
  byId("tracks-reset").textContent = beforeReset ? "Undo reset" : "Reset";
}

/** Plots are kept, since they are not in the list to be chosen again. */
function resetOrUndo() {
  const { tracks, pinned, folded, hidden } = state;
  update(
    beforeReset ?? {
      tracks: [...defaults().tracks, ...tracks.filter(isPlot)],
      pinned: [],
      folded: [],
      hidden: [],
    },
  );
  beforeReset = beforeReset ? null : { tracks, pinned, folded, hidden };
  render();
}

/** @type {Promise<unknown>} */
let listed = Promise.resolve();

export function chooseTracks() {
  byId("tracks-dialog", HTMLDialogElement).showModal();
  box.select();
  beforeReset = null;
  listed = ask("catalogue", {}).then((tracks) => {
    catalogue = tracks.map(({ track, name, detail }) => {
      const id = trackId(track);
      return { id, name, detail, machine: machineOf(id) };
    });
    render();
  });
}

/** Shows the first match that is not shown yet, or else scrolls to the first. */
async function addMatch() {
  await listed;
  const found = matching();
  const best = found.find(({ id }) => !state.tracks.includes(id)) ?? found.at(0);
  if (best) showTrack(best.id);
}

export function startTrackChooser() {
  byId("open-tracks").onclick = chooseTracks;
  box.oninput = render;
  box.onkeydown = ({ key }) => void (key === "Enter" && box.value.trim() && addMatch());
  byId("tracks-reset").onclick = resetOrUndo;
}
