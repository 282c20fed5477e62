// Steps through the table's rows that show some text.

import { ask } from "../api.js";
import { byId } from "../dom.js";
import { grouped } from "../format.js";
import { remember } from "../history.js";
import { select } from "../selection.js";
import { scope, state, update, watch } from "../state.js";
import { stepper } from "../work.js";

const box = byId("search", HTMLInputElement);
const matches = byId("matches");

/** Goes to the next match, or with -1 to the previous one. */
export const findMatch = stepper(async (steps) => {
  const text = box.value.trim();
  if (text !== state.search) remember();
  update({ search: text, panel: "events" });
  if (!text) return;
  const from = { event: state.selected, time: Math.round(state.view[0]) };
  const { total, position, event } = await ask("search", { ...scope(), ...from, text, steps });
  if (text !== state.search) return;
  matches.textContent = event ? `${grouped(position + 1)} of ${grouped(total)}` : "No match";
  if (event) await select(event);
});

export function focusSearch() {
  update({ panel: "events" });
  box.focus();
  box.select();
}

export function startSearch() {
  watch(["search"], () => (box.value = state.search));
  watch(["search", "filter", "placing"], () => (matches.textContent = ""));
  box.onkeydown = (event) => {
    if (event.key === "Enter") findMatch(event.shiftKey ? -1 : 1);
    if (event.key === "Escape") box.blur();
  };
  box.oninput = () => box.value || update({ search: "" });
  byId("search-next").onclick = () => findMatch(1);
  byId("search-previous").onclick = () => findMatch(-1);
}
