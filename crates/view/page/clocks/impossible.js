// Steps through the events that the recorded alignment makes impossible.

import { ask } from "../api.js";
import { byId, linkButton } from "../dom.js";
import { counted, duration, grouped } from "../format.js";
import { showTrack } from "../graph/layout.js";
import { remember } from "../history.js";
import { ownerOf, recording } from "../recording.js";
import { padded, state, update, watch } from "../state.js";
import { trackId } from "../track.js";
import { show } from "../viewport.js";
import { stepper } from "../work.js";

/** @import {Outline} from "../outline.js" */
/** @import {Details, Input, Offender} from "../types.js" */

const total = recording.inputs.reduce((sum, { impossible }) => sum + (impossible.asRecorded ?? 0), 0);
const label = byId("impossible-count");

/** @type {Promise<Offender[]> | undefined} */
let offenders;
/** The one that was shown last. */
let current = /** @type {Offender | null} */ (null);
/** The input that the steps keep to. */
let only = /** @type {Input | null} */ (null);

async function cases() {
  const all = await (offenders ??= ask("offenders", {}));
  return all.filter(({ input }) => !only || recording.inputs[input] === only);
}

/**
 * The window in which the event really happened: its vCPU's stay in the guest, or its thread's turn on a CPU.
 * @param {Offender} offender
 * @param {Details | null} event
 * @returns {Promise<Outline | null>}
 */
async function missedWindow({ input, cpu, aligned }, event) {
  const { machine, via } = recording.inputs[input];
  const isGuest = via !== null && recording.inputs[via].machine !== machine;
  const parts = isGuest
    ? ["vcpu", ownerOf(input), String(cpu)]
    : ["thread", ownerOf(input), String(event?.tid ?? 0)];
  const level = isGuest ? 1 : 0;
  const { window } = await ask("spot", { placing: "recorded", track: parts, level, time: aligned });
  return (
    window && {
      span: window,
      track: trackId(parts),
      level,
      kind: "missed",
    }
  );
}

/**
 * @param {Offender[]} all
 * @param {number} index
 */
async function showCase(all, index) {
  const offender = all[index];
  const { input, cpu, recorded, aligned, outside } = offender;
  const id = await ask("nearest", { input, cpu, time: aligned });
  const selected = id && (await ask("event", { placing: "recorded", ...id }));
  const window = await missedWindow(offender, selected);
  remember();
  current = offender;
  update({ page: "timeline", placing: "recorded", selected, outlines: window ? [window] : [] });
  // Wide enough for both of its places, so that the switch shows it move.
  const [from, to] = [Math.min(recorded, aligned), Math.max(recorded, aligned)];
  show(padded([from, Math.max(to, from + outside)], 2));
  if (window) showTrack(window.track);
  label.textContent = `Case ${grouped(index + 1)} of ${grouped(all.length)}: ${duration(outside)} outside`;
}

/** Goes on from the last case while that is in view, and otherwise from the view. */
export const stepThroughImpossible = stepper(async (steps) => {
  const [all, [from, to]] = [await cases(), state.view];
  if (all.length === 0) return;
  const before = (/** @type {number} */ time) => all.filter(({ recorded }) => recorded < time).length;
  const last = current && current.recorded >= from && current.recorded <= to ? all.indexOf(current) : -1;
  const start = last >= 0 ? last : steps > 0 ? before(from) - 1 : before(to);
  await showCase(all, (((start + steps) % all.length) + all.length) % all.length);
});

async function showWorst() {
  const all = await cases();
  const worst = all.reduce((worst, { outside }, index) => (outside > all[worst].outside ? index : worst), 0);
  if (all.length > 0) await showCase(all, worst);
}

/** @param {Input} input */
export function impossibleLinks(input) {
  /** @type {(text: string, action: () => void) => HTMLElement} */
  const link = (text, action) =>
    linkButton(text, () => {
      only = input;
      action();
    });
  if (!input.impossible.asRecorded) return [];
  return [link("Step through them", () => stepThroughImpossible(1)), link("Show the worst", showWorst)];
}

export function startImpossible() {
  byId("impossible-next").onclick = () => stepThroughImpossible(1);
  byId("impossible-previous").onclick = () => stepThroughImpossible(-1);
  byId("impossible-worst").onclick = showWorst;
  watch(["placing"], () => {
    byId("impossible").hidden = total === 0 || state.placing === "aligned";
    label.textContent = counted(total, "impossible event");
    if (state.placing === "aligned") only = null;
  });
}
