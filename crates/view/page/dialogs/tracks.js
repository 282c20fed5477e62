// Chooses which tracks are shown.

import { ask } from "../api.js";
import { byId, fill, make, quiet } from "../dom.js";
import { grouped } from "../format.js";
import { hideTrack, showTrack, toggleMachine } from "../graph/layout.js";
import { remember } from "../history.js";
import { machineDot, recording } from "../recording.js";
import { defaults, state, update } from "../state.js";
import { isPlot, machineOf, trackId } from "../track.js";

/** @import {State} from "../state.js" */

const MOST_LISTED = 300;

const dialog = byId("tracks-dialog", HTMLDialogElement);
const box = byId("track-search", HTMLInputElement);

/** @type {{id: string, name: string, detail: string, machine: number}[]} */
let catalogue = [];

/** @param {string} id */
const isShown = (id) => state.tracks.includes(id) || state.gathered.includes(id);

/** @param {(typeof catalogue)[number]} track */
function makeChoice({ id, name, detail, machine }) {
  const tick = make("input", { type: "checkbox", checked: isShown(id) });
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

/** Those that have the most of the typed words whole come first. A thread can be named as `stalls` names it. */
function matching() {
  const words = box.value.toLowerCase().split(/\s+/);
  const found = catalogue.flatMap((track) => {
    const [name, detail] = [track.name.toLowerCase(), track.detail.toLowerCase()];
    const machine = recording.machines[track.machine].name.toLowerCase();
    if (!words.every((word) => `${name}-${detail} ${machine}`.includes(word))) return [];
    const own = `${name} ${detail} ${name}-${detail} ${machine}`.split(" ");
    return { ...track, whole: words.filter((word) => own.includes(word)).length };
  });
  return found.sort((one, other) => other.whole - one.whole);
}

/** The tracks as they were before Reset, until the dialog is next opened. */
let beforeReset = /** @type {Partial<State> | null} */ (null);

function render() {
  const found = matching();
  const rest =
    found.length > MOST_LISTED && quiet(`Type to find the other ${grouped(found.length - MOST_LISTED)}.`);
  fill(byId("machine-list"), ...recording.machines.map(makeMachineChoice));
  fill(
    byId("track-list"),
    ...found.slice(0, MOST_LISTED).map(makeChoice),
    rest,
    found.length === 0 && quiet("No track has that name."),
  );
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
  if (state.page !== "timeline") remember();
  update({ page: "timeline" });
  dialog.showModal();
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

/** Shows the first of the best matches that is not shown yet, or else scrolls to the first. */
async function addMatch() {
  await listed;
  const found = matching().filter(({ whole }, _, [first]) => whole === first.whole);
  const best = found.find(({ id }) => !isShown(id)) ?? found.at(0);
  if (!best) return;
  dialog.close();
  showTrack(best.id);
}

export function startTrackChooser() {
  byId("open-tracks").onclick = chooseTracks;
  box.oninput = render;
  box.onkeydown = (event) => {
    if (event.key !== "Enter" || !box.value.trim()) return;
    event.preventDefault();
    addMatch();
  };
  byId("tracks-reset").onclick = resetOrUndo;
}
