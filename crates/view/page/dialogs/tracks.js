// Chooses which tracks are shown.

import { ask } from "../api.js";
import { byId, fill, make, quiet } from "../dom.js";
import { grouped } from "../format.js";
import { hideTrack, showTrack } from "../graph/layout.js";
import { machineDot, recording } from "../recording.js";
import { defaults, state, update } from "../state.js";
import { machineOf, trackId } from "../track.js";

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

function render() {
  const words = box.value.toLowerCase().split(/\s+/);
  const found = catalogue.filter(({ name, detail, machine }) => {
    const text = `${name} ${detail} ${recording.machines[machine].name}`.toLowerCase();
    return words.every((word) => text.includes(word));
  });
  const rest =
    found.length > MOST_LISTED && quiet(`Type to find the other ${grouped(found.length - MOST_LISTED)}.`);
  fill(byId("track-list"), ...found.slice(0, MOST_LISTED).map(makeChoice), rest);
}

export async function chooseTracks() {
  byId("tracks-dialog", HTMLDialogElement).showModal();
  catalogue = (await ask("catalogue")).map(({ track, name, detail }) => {
    const id = trackId(track);
    return { id, name, detail, machine: machineOf(id) };
  });
  render();
}

export function startTrackChooser() {
  byId("open-tracks").onclick = chooseTracks;
  box.oninput = render;
  byId("tracks-reset").onclick = () => {
    update({ tracks: defaults().tracks, pinned: [], folded: [] });
    render();
  };
}
