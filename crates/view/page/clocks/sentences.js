// How an input was placed, in words for someone who has not read the manual.

import { bound, counted, duration, grouped } from "../format.js";
import { recording } from "../recording.js";

/** @import {Input} from "../types.js" */

/** @type {Record<string, [noun: string, reason: string]>} By the name that the aligner gives each witness. */
const EVIDENCE = {
  "VM window": ["VM window", "a guest's events can only happen between its vCPU's entry and exit"],
  "MSR key": [
    "timer write",
    "the host sees each write to the guest's timer just before the guest records it",
  ],
  "run window": ["run window", "a thread can only record an event while it is on a CPU"],
  write: ["write call", "a line is stamped before the call that writes it"],
  "TCP segment": ["TCP segment", "a packet is sent before it is received"],
  packet: ["packet", "a packet is sent before it is received"],
  "net event": ["net event", "the kernel traced the same packets that were captured"],
  "span edge": [
    "span edge",
    "a server's span begins after its client's, and ends before it if the client waited",
  ],
  "round trip": ["round trip", "the other clock was read between a question and its answer"],
  pair: ["pair", "the event that --pair names first came before the other"],
  "shared context switch": ["context switch", "both traces recorded the very same ones"],
  "clock reading": ["clock reading", "both clocks were read side by side"],
  "timer reading": ["timer reading", "the kernel's timer events carry a reading of the other clock"],
};

/**
 * A sentence for each kind of evidence.
 * @param {Input} input
 */
export function evidenceOf({ witnesses }) {
  return witnesses
    .filter(([, count]) => count > 0)
    .map(([name, count]) => {
      const [noun, reason] = EVIDENCE[name] ?? [name, null];
      return `${counted(count, noun)}${reason ? `: ${reason}` : ""}.`;
    });
}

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
