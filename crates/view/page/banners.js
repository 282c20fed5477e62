// Says what the user must know before trusting the picture.

import { stepThroughImpossible } from "./clocks/impossible.js";
import { byId, fill, linkButton, make } from "./dom.js";
import { bound, counted, duration } from "./format.js";
import { recording } from "./recording.js";
import { state, update, watch } from "./state.js";

/** @import {Child} from "./dom.js" */
/** @import {Input} from "./types.js" */

/**
 * @param {string} subject
 * @param {string} text
 * @param {Child[]} actions
 */
function banner(subject, text, ...actions) {
  return make(
    "div",
    { className: "banner" },
    make("span", {}, make("b", {}, subject), ` ${text}`),
    ...actions,
  );
}

const why = () => linkButton("See the clocks", () => update({ page: "clocks" }));

/** @param {Input} input */
function repairBanner({ name, recorded, impossible, error }) {
  const faults = [
    recorded && `was up to ${duration(recorded.worstOff)} off`,
    impossible.asRecorded && `had ${counted(impossible.asRecorded, "impossible event")}`,
  ];
  const text = `As recorded it ${faults.filter(Boolean).join(" and ")}; it is now within ${bound(error && error.max)}.`;
  const step = !!impossible.asRecorded && linkButton("Step through them", () => stepThroughImpossible(1));
  return banner(`${name} was repaired.`, text, step, why());
}

/** @param {Input} input */
function placingBanner(input) {
  const { name, basis, assumptions, recorded } = input;
  if (state.placing === "recorded" && recorded) {
    const text = `That is up to ${duration(recorded.worstOff)} from where the events put it.`;
    const back = linkButton("Align it", () => update({ placing: "aligned" }));
    return banner(`${name} is shown as recorded (${recorded.method}).`, text, back);
  }
  if (basis === "repaired") return repairBanner(input);
  const claims = assumptions.map((claim) => `It assumes that ${claim}.`).join(" ");
  return (
    basis === "assumed" && banner(`${name} rests on an assumption that nothing could check.`, claims, why())
  );
}

export function startBanners() {
  watch(["placing"], () => {
    const notices = recording.inputs.flatMap(({ name, notices }) =>
      notices.map((text) => banner(`${name}:`, text)),
    );
    fill(byId("banners"), ...recording.inputs.map(placingBanner), ...notices);
  });
}
