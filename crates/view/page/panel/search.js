// Steps through the table's events whose task, name or text holds a string.

import { ask } from "../api.js";
import { byId } from "../dom.js";
import { grouped } from "../format.js";
import { select } from "../selection.js";
import { scope, state, update, watch } from "../state.js";

const box = byId("search", HTMLInputElement);
const matches = byId("matches");

/** @param {boolean} backward */
export async function findMatch(backward) {
  const text = box.value;
  update({ search: text, panel: "events" });
  if (!text) return;
  const from = { event: state.selected, time: Math.round(state.view[0]) };
  const { total, position, event } = await ask("search", { ...scope(), ...from, text, backward });
  if (text !== state.search) return;
  matches.textContent = event ? `${grouped(position + 1)} of ${grouped(total)}` : "No match";
  if (event) await select(event);
}

export function startSearch() {
  watch(["search"], () => (box.value = state.search));
  watch(["search", "filter", "placing"], () => (matches.textContent = ""));
  box.onkeydown = (event) => {
    if (event.key === "Enter") findMatch(event.shiftKey);
    if (event.key === "Escape") box.blur();
  };
  box.oninput = () => box.value || update({ search: "" });
  byId("search-next").onclick = () => findMatch(false);
  byId("search-previous").onclick = () => findMatch(true);
}
