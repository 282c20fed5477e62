// Adds a plot of a field, or of the delay between two kinds of event.

import { ask } from "../api.js";
import { byId, fill, make } from "../dom.js";
import { grouped } from "../format.js";
import { showTrack } from "../graph/layout.js";
import { recording } from "../recording.js";
import { update } from "../state.js";
import { trackId } from "../track.js";

/** @import {Kind} from "../types.js" */

const type = byId("plot-type", HTMLSelectElement);
const ends = ["plot", "plot-end"].map((id) => ({
  event: byId(`${id}-event`, HTMLSelectElement),
  field: byId(`${id}-field`, HTMLSelectElement),
}));

/** @type {(Kind & {input: string})[]} In the order of the lists' options. */
let kinds = [];

/** @param {(typeof ends)[number]} end */
function listFields({ event, field }) {
  const names = kinds[event.selectedIndex]?.numbers ?? [];
  const byThread = type.value === "delay" && new Option("(its thread)", "");
  fill(field, byThread, ...names.map((name) => new Option(name, name)));
}

function showType() {
  for (const element of document.querySelectorAll(".delay"))
    element.toggleAttribute("hidden", type.value !== "delay");
  ends[0].field.required = type.value === "field";
  ends.forEach(listFields);
}

async function open() {
  if (kinds.length === 0) {
    const byInput = await ask("kinds");
    kinds = byInput.flatMap((kinds, input) =>
      kinds.map((kind) => ({ ...kind, input: recording.inputs[input].name })),
    );
    /** @param {Kind} kind */
    const option = ({ name, count }) => new Option(`${name} (${grouped(count)})`);
    const groups = () =>
      byInput.map((kinds, input) =>
        make("optgroup", { label: recording.inputs[input].name }, ...kinds.map(option)),
      );
    for (const { event } of ends) fill(event, ...groups());
    showType();
  }
  byId("plot-dialog", HTMLDialogElement).showModal();
}

function add() {
  const parts = ends.slice(0, type.value === "delay" ? 2 : 1).flatMap(({ event, field }) => {
    const { input, name } = kinds[event.selectedIndex];
    return [input, name, field.value];
  });
  update({ page: "timeline" });
  showTrack(trackId([type.value, ...parts]));
}

export function startPlots() {
  byId("open-plot").onclick = open;
  byId("plot-form").onsubmit = add;
  type.onchange = showType;
  for (const end of ends) end.event.onchange = () => listFields(end);
}
