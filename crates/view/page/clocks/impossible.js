// Steps through the events that the recorded alignment makes impossible.

import { ask } from "../api.js";
import { byId } from "../dom.js";
import { counted, duration, grouped } from "../format.js";
import { recording } from "../recording.js";
import { select } from "../selection.js";
import { state, update, watch } from "../state.js";
import { centre } from "../viewport.js";

const total = recording.inputs.reduce((sum, { impossible }) => sum + (impossible.asRecorded ?? 0), 0);
const label = byId("impossible-count");

let current = -1;

/** @param {number} step */
export async function stepThroughImpossible(step) {
  const cases = (await ask("offenders")).flatMap((cases, input) => cases.map((one) => ({ ...one, input })));
  if (cases.length === 0) return;
  cases.sort((one, other) => one.aligned - other.aligned);
  current = current < 0 && step < 0 ? cases.length - 1 : (current + step + cases.length) % cases.length;
  const { input, cpu, recorded, aligned, outside } = cases[current];
  update({ page: "timeline", placing: "recorded" });
  // Wide enough for both of its places, so that the switch shows it move.
  centre(recorded, Math.max(Math.abs(recorded - aligned), outside) * 5);
  label.textContent = `Case ${grouped(current + 1)} of ${grouped(cases.length)}: ${duration(outside)} outside`;
  const event = await ask("nearest", { input, cpu, time: aligned });
  if (event) await select(event);
}

export function startImpossible() {
  label.textContent = counted(total, "impossible event");
  byId("impossible-next").onclick = () => stepThroughImpossible(1);
  byId("impossible-previous").onclick = () => stepThroughImpossible(-1);
  watch(["placing"], () => (byId("impossible").hidden = total === 0 || state.placing === "aligned"));
}
