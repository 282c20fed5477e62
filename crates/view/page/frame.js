// The page's furniture: the header, the tabs and switches, and the splitter.

import { byId, drag } from "./dom.js";
import { counted, duration } from "./format.js";
import { showHelp } from "./keys.js";
import { recording } from "./recording.js";
import { state, update, watch } from "./state.js";
import { toggleTheme } from "./theme.js";

/** @param {"page" | "panel" | "placing" | "axis"} key */
function bindChoice(key) {
  const buttons = document.querySelector(`[data-choice="${key}"]`)?.querySelectorAll("button") ?? [];
  for (const button of buttons) {
    button.onclick = () => update({ [key]: button.value });
    watch([key], () => (button.ariaPressed = String(button.value === state[key])));
  }
}

export function startFrame() {
  const { inputs, machines, span, hasWall } = recording;
  const events = inputs.reduce((sum, { events }) => sum + events, 0);
  document.title = `${inputs.map(({ name }) => name).join(", ")} – Syncline`;
  const summary = [
    counted(machines.length, "machine"),
    counted(events, "event"),
    duration(span[1] - span[0]),
  ];
  byId("summary").textContent = summary.join(" · ");
  byId("placing").hidden = !inputs.some(({ recorded }) => recorded);
  byId("axis-wall", HTMLButtonElement).disabled = !hasWall;
  if (!hasWall) byId("axis-wall").title = "No input gives the time of day";

  /** @type {const} */ (["page", "panel", "placing", "axis"]).forEach(bindChoice);
  watch(["page", "panel"], () => {
    for (const id of ["timeline", "clocks"]) byId(id).hidden = id !== state.page;
    for (const id of ["events", "stalls"]) byId(id).hidden = id !== state.panel;
  });
  byId("theme").onclick = toggleTheme;
  byId("open-help").onclick = showHelp;
  byId("splitter").onpointerdown = (start) =>
    drag(start, ({ clientY }) => (byId("panel").style.height = `${innerHeight - clientY}px`));
}
