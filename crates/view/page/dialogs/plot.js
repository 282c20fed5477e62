// Adds a plot of a field, or of the delay between two kinds of event.

import { ask } from "../api.js";
import { byId, fill } from "../dom.js";
import { grouped } from "../format.js";
import { showTrack } from "../graph/layout.js";
import { ownerOf, recording } from "../recording.js";
import { update } from "../state.js";
import { trackId } from "../track.js";

/** @import {Kind} from "../types.js" */

const dialog = byId("plot-dialog", HTMLDialogElement);
const type = byId("plot-type", HTMLSelectElement);
const ends = ["plot", "plot-end"].map((id) => ({
  input: byId(`${id}-input`, HTMLSelectElement),
  event: byId(`${id}-event`, HTMLSelectElement),
  field: byId(`${id}-field`, HTMLSelectElement),
}));

/** @typedef {(typeof ends)[number]} End */

/** @type {Kind[][]} By input. */
let kinds = [];

/**
 * Replaces a list's options, and keeps its choice if that is still among them.
 * @param {HTMLSelectElement} list
 * @param {HTMLOptionElement[]} options
 */
function offer(list, options) {
  const kept = options.find(({ value }) => value === list.value);
  fill(list, ...options);
  list.selectedIndex = kept?.index ?? 0;
}

/** @param {End} end */
function refresh({ input, event, field }) {
  const own = kinds[input.selectedIndex];
  offer(
    event,
    own.map(({ name, count }) => new Option(`${name} (${grouped(count)})`, name)),
  );
  const byThread = type.value === "delay" ? [new Option("(its thread)", "")] : [];
  offer(field, [
    ...byThread,
    ...(own[event.selectedIndex]?.numbers ?? []).map((name) => new Option(name, name)),
  ]);
}

function showType() {
  for (const element of document.querySelectorAll(".delay"))
    element.toggleAttribute("hidden", type.value !== "delay");
  ends[0].field.required = type.value === "field";
  ends.forEach(refresh);
}

async function open() {
  if (kinds.length === 0) {
    kinds = await ask("kinds", {});
    for (const { input } of ends) {
      fill(
        input,
        ...recording.inputs.map(({ name }, index) => new Option(`${ownerOf(index)} · ${name}`, name)),
      );
      input.selectedIndex = recording.reference;
    }
    showType();
  }
  dialog.showModal();
}

function add() {
  const used = ends.slice(0, type.value === "delay" ? 2 : 1);
  update({ page: "timeline" });
  showTrack(
    trackId([
      type.value,
      ...used.flatMap(({ input, event, field }) => [input.value, event.value, field.value]),
    ]),
  );
}

export function startPlots() {
  byId("open-plot").onclick = open;
  byId("plot-cancel").onclick = () => dialog.close();
  byId("plot-form").onsubmit = add;
  type.onchange = showType;
  for (const end of ends) end.input.onchange = end.event.onchange = () => refresh(end);
  // Both ends are in one input, unless the user then says otherwise.
  ends[0].input.addEventListener("change", () => {
    ends[1].input.value = ends[0].input.value;
    refresh(ends[1]);
  });
}
