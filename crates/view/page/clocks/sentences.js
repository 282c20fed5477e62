// How an input was placed, in words for someone who has not read the manual.

import { bound, counted, duration, grouped } from "../format.js";
import { recording } from "../recording.js";

/** @import {Input} from "../types.js" */

/** @param {Input} input */
function basisOf({ basis, via, recorded }) {
  const other = via === null ? "the reference" : recording.inputs[via].name;
  const off = recorded ? ` by up to ${duration(recorded.worstOff)}` : "";
  return (
    {
      reference: "Its clock is the timeline: every other input is moved to match it.",
      "same clock": `It was stamped by the same clock as ${other}, so it needs no alignment of its own.`,
      confirmed: `Its file says how its clock relates to that of ${other}. The events agree, so that is kept.`,
      repaired: `Its file says how its clock relates to that of ${other}, but that is wrong${off}. It was aligned again from the events.`,
      found: `It has a clock of its own, which was aligned with that of ${other} from the events in both.`,
      assumed: `It was placed against ${other} on a claim that no event could check.`,
    }[basis] ?? "It could not be placed."
  );
}

/** @param {Input} input */
function accuracyOf({ error, partlyBounded }) {
  if (partlyBounded) {
    const [count, median] = partlyBounded;
    return `No bound covers ${grouped(count)} of its events. The others' times are typically right to ${bound(median)}.`;
  }
  if (!error) return "Its times have no bound, so they can be off by any amount.";
  if (error.max === 0) return "";
  return `Its times are typically right to ${bound(error.median)}, and at worst to ${bound(error.max)}.`;
}

/** @param {Input} input */
export const summaryOf = (input) => `${basisOf(input)} ${accuracyOf(input)}`;

/** @param {Input} input */
export function checkOf({ impossible: { checked, asRecorded, aligned }, setAside }) {
  const share = (/** @type {number} */ count) => (count === 0 ? "none" : grouped(count));
  const recorded = asRecorded === null ? "" : ` As recorded, ${share(asRecorded)} did.`;
  const possible = `Of ${counted(checked, "event")} checked, ${share(aligned)} lie at a time when they cannot have happened.`;
  return [
    checked > 0 && possible + recorded,
    setAside > 0 && `Left out as contradicting the rest: ${counted(setAside, "point")} of evidence.`,
  ].filter((sentence) => sentence !== false);
}
