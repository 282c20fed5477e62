// The page's furniture: the header, the tabs and switches, and the splitter.

import { byId, drag, fill } from "./dom.js";
import { counted, duration } from "./format.js";
import { remember } from "./history.js";
import { showHelp } from "./keys.js";
import { recording } from "./recording.js";
import { defaults, state, update, watch } from "./state.js";
import { toggleTheme } from "./theme.js";
import { zoneName } from "./zone.js";

/** @param {"page" | "panel" | "placing" | "axis"} key */
function bindChoice(key) {
  const buttons = document.querySelector(`[data-choice="${key}"]`)?.querySelectorAll("button") ?? [];
  for (const button of buttons) {
    button.onclick = () => {
      if (key === "page" && state.page !== button.value) remember();
      update({ [key]: button.value });
      // So that the arrow and page keys scroll what was opened.
      if (key === "page" || key === "panel") byId(button.value).focus();
    };
    watch([key], () => (button.ariaPressed = String(button.value === state[key])));
  }
}

function bindZone() {
  const list = byId("zone", HTMLSelectElement);
  const [usual, own] = [defaults().zone, Intl.DateTimeFormat().resolvedOptions().timeZone];
  const remarks = { [own]: " (this browser)", [usual]: recording.logZone ? " (the logs)" : "" };
  list.onchange = () => update({ zone: list.value });
  watch(["axis", "zone"], () => {
    list.hidden = state.axis !== "wall";
    if (list.hidden) return;
    const zones = [...new Set([usual, "UTC", own, ...Intl.supportedValuesOf("timeZone"), state.zone])];
    fill(list, ...zones.map((zone) => new Option(zoneName(zone) + (remarks[zone] ?? ""), zone)));
    list.value = state.zone;
  });
}

export function startFrame() {
  const { inputs, machines, span, hasWall, hasSamples } = recording;
  const events = inputs.reduce((sum, { events }) => sum + events, 0);
  document.title = `${inputs.map(({ name }) => name).join(", ")} – Syncline`;
  const summary = [
    counted(machines.length, "machine"),
    counted(events, "event"),
    duration(span[1] - span[0]),
  ];
  byId("summary").textContent = summary.join(" · ");
  byId("placing").hidden = !inputs.some(({ recorded }) => recorded);
  byId("open-flame").hidden = !hasSamples;
  byId("axis-wall", HTMLButtonElement).disabled = !hasWall;
  if (!hasWall) byId("axis-wall").title = "No input gives the time of day";

  /** @type {const} */ (["page", "panel", "placing", "axis"]).forEach(bindChoice);
  bindZone();
  watch(["page", "panel"], () => {
    for (const id of ["timeline", "clocks"]) byId(id).hidden = id !== state.page;
    for (const id of ["events", "stalls", "latency", "flame"]) byId(id).hidden = id !== state.panel;
    byId("finder").hidden = state.panel !== "events";
  });
  byId("theme").onclick = toggleTheme;
  byId("open-help").onclick = showHelp;
  byId("splitter").onpointerdown = (start) =>
    drag(start, ({ clientY }) => (byId("panel").style.height = `${innerHeight - clientY}px`));
}
