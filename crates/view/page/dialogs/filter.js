// A form with the filters of `syncline report`.

import { ask } from "../api.js";
import { byId, fill, make } from "../dom.js";
import { remember } from "../history.js";
import { recording } from "../recording.js";
import { padded, shownAxis, state, update, watch } from "../state.js";
import { show } from "../viewport.js";
import { complain, messageOf } from "../work.js";

/** @import {Filter} from "../state.js" */

const dialog = byId("filter-dialog", HTMLDialogElement);
const problem = byId("filter-problem");
const boxes = recording.filters.map(({ name, help }) =>
  make("input", { id: `filter-by-${name}`, name, placeholder: help, title: help, spellcheck: false }),
);

const TIME_OPTIONS = ["from", "to", "around", "before", "after"];

/**
 * Takes off the quotes that a shell would.
 * @param {string} text
 */
const unquoted = (text) => text.trim().replace(/^'([^']*)'$|^"([^"]*)"$/, "$1$2");

/** @returns {Filter} */
function typed() {
  const values = recording.filters.map(({ name, isList }, index) => {
    const value = unquoted(boxes[index].value);
    return [name, isList ? value.split(",").map(unquoted).join(",") : value];
  });
  return Object.fromEntries(values.filter(([, value]) => value));
}

/**
 * Spells the filter's times so that they keep their meaning under another axis or zone.
 * @param {Filter} filter
 * @returns {Promise<string[]>} What the user should know of them.
 */
async function settleTimes(filter) {
  const notices = [];
  for (const name of ["from", "to"].filter((name) => name in filter)) {
    const axis = { ...shownAxis(), zone: filter.tz ?? state.zone };
    const moment = await ask("moment", { placing: state.placing, text: filter[name], axis });
    if (moment.kind !== "line") filter[name] = moment.spelling;
    if (moment.kind === "outside") notices.push(`--${name} ${moment.message}, so it leaves nothing out.`);
    if (filter[name].includes(":") && state.zone !== "UTC") filter.tz ??= state.zone;
  }
  return notices;
}

/** @param {Filter} filter */
async function apply(filter) {
  try {
    const notices = await settleTimes(filter);
    const span = await ask("filter", { placing: state.placing, filter });
    const hasMoved = TIME_OPTIONS.some((name) => filter[name] !== state.filter[name]);
    remember();
    update({ filter });
    if (span && hasMoved) show(padded(span, 0.02));
    if (notices.length > 0) complain(notices.join(" "));
    dialog.close();
  } catch (error) {
    problem.textContent = messageOf(error);
  }
}

function open() {
  for (const box of boxes) box.value = state.filter[box.name] ?? "";
  problem.textContent = "";
  byId("filter-hint").hidden = state.axis !== "relative";
  dialog.showModal();
}

export function startFilter() {
  const button = byId("open-filter");
  fill(
    byId("filter-fields"),
    ...boxes.flatMap((box) => [make("label", { htmlFor: box.id }, `--${box.name}`), box]),
  );
  button.onclick = open;
  // A box is too short for some of the help.
  for (const box of boxes) box.onfocus = () => (byId("filter-help").textContent = box.title);
  byId("filter-clear").onclick = byId("drop-filter").onclick = () => apply({});
  byId("filter-form").onsubmit = (event) => {
    event.preventDefault();
    apply(typed());
  };
  watch(["filter"], () => {
    const parts = Object.entries(state.filter).map(([name, value]) => `--${name} ${value}`);
    button.ariaPressed = String(parts.length > 0);
    button.textContent = parts.length > 0 ? `Filter (${parts.length})` : "Filter";
    button.title = parts.join("\n");
  });
}
