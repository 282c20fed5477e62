// Says what the user must know before trusting the picture.

import { impossibleLinks } from "./clocks/impossible.js";
import { byId, fill, linkButton, make } from "./dom.js";
import { bound, counted, duration } from "./format.js";
import { remember } from "./history.js";
import { recording } from "./recording.js";
import { padded, state, update, watch } from "./state.js";
import { show } from "./viewport.js";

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

const seeClocks = () =>
  linkButton("See the clocks", () => {
    remember();
    update({ page: "clocks" });
  });

/** @param {Input} input */
function lossBanner({ name, losses: { places, events, spans } }) {
  if (places === 0) return null;
  let shown = 0;
  const showNext = () => {
    remember();
    update({ page: "timeline" });
    show(padded(spans[shown++ % spans.length], 1));
  };
  return banner(
    `${name} lost ${events === null ? "events" : counted(events, "event")} in ${counted(places, "place")}.`,
    "What ran there is not known.",
    spans.length > 0 && linkButton(places > 1 ? "Show the next place" : "Show the place", showNext),
  );
}

/** @param {Input} input */
function repairBanner(input) {
  const { name, recorded, impossible, error } = input;
  const faults = [
    recorded && `was up to ${duration(recorded.worstOff)} off`,
    impossible.asRecorded && `had ${counted(impossible.asRecorded, "impossible event")}`,
  ];
  const text = `As recorded it ${faults.filter(Boolean).join(" and ")}; it is now within ${bound(error && error.max)}.`;
  return banner(`${name} was repaired.`, text, ...impossibleLinks(input), seeClocks());
}

/** @param {Input} input */
function placingBanner(input) {
  const { name, basis, assumptions, recorded } = input;
  if (state.placing === "recorded" && recorded) {
    const text = `That is up to ${duration(recorded.worstOff)} from where the events put it.`;
    const back = linkButton("Align it", () => update({ placing: "aligned" }));
    return banner(
      `${name} is shown as recorded (${recorded.method}).`,
      text,
      ...impossibleLinks(input),
      back,
    );
  }
  if (basis === "repaired") return repairBanner(input);
  const claims = assumptions.map((claim) => `It assumes that ${claim}.`).join(" ");
  return (
    basis === "assumed" &&
    banner(`${name} rests on an assumption that nothing could check.`, claims, seeClocks())
  );
}

export function startBanners() {
  watch(["placing"], () => {
    const notices = recording.inputs.flatMap(({ name, notices }) =>
      notices.map((text) => banner(`${name}:`, text)),
    );
    fill(
      byId("banners"),
      ...recording.inputs.map(placingBanner),
      ...recording.inputs.map(lossBanner),
      ...notices,
    );
  });
}
