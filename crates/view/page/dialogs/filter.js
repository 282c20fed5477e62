// A form with the filters of `syncline report`.

import { ask } from "../api.js";
import { byId, fill, make } from "../dom.js";
import { recording } from "../recording.js";
import { state, update, watch } from "../state.js";

/** @import {Filter} from "../types.js" */

const dialog = byId("filter-dialog", HTMLDialogElement);
const problem = byId("filter-problem");
const boxes = recording.filters.map(({ name, help }) =>
  make("input", { id: `filter-by-${name}`, name, placeholder: help, title: help, spellcheck: false }),
);

/** @param {Filter} filter */
async function apply(filter) {
  try {
    await ask("rows", { placing: state.placing, filter, first: 0, count: 0 });
    update({ filter });
    dialog.close();
  } catch (error) {
    problem.textContent = /** @type {Error} */ (error).message;
  }
}

function open() {
  for (const box of boxes) box.value = state.filter[box.name] ?? "";
  problem.textContent = "";
  dialog.showModal();
}

export function startFilter() {
  const button = byId("open-filter");
  fill(
    byId("filter-fields"),
    ...boxes.flatMap((box) => [make("label", { htmlFor: box.id }, `--${box.name}`), box]),
  );
  button.onclick = open;
  byId("filter-clear").onclick = () => apply({});
  byId("filter-form").onsubmit = (event) => {
    event.preventDefault();
    apply(
      Object.fromEntries(boxes.map(({ name, value }) => [name, value.trim()]).filter(([, value]) => value)),
    );
  };
  watch(["filter"], () => {
    const parts = Object.entries(state.filter).map(([name, value]) => `--${name} ${value}`);
    button.ariaPressed = String(parts.length > 0);
    button.textContent = parts.length > 0 ? `Filter (${parts.length})` : "Filter";
    button.title = parts.join("\n");
  });
}
