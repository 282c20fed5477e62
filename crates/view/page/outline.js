// A frame around a stretch of one row, which shows what a jump led to.

/** @import {Span} from "./state.js" */

/** @typedef {{kind: keyof typeof OUTLINES, span: Span, level: number, track: string}} Outline */

/** By the name that each kind has in a link. */
export const OUTLINES = {
  stalled: { text: "stalled", colour: "accent" },
  vcpu: { text: "its vCPU", colour: "accent" },
  culprit: { text: "had the CPU", colour: "stolen" },
  missed: { text: "the window that it missed", colour: "accent" },
};
