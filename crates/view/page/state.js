// What the page shows, and who follows its changes.

import { recording } from "./recording.js";
import { trackId } from "./track.js";
import { isZone } from "./zone.js";

/** @import {Outline} from "./outline.js" */
/** @import {AxisKind, CriticalPath, Details, Placing, Request, Spans, Subject} from "./types.js" */

/** @typedef {[from: number, to: number]} Span */
/** @typedef {Request["filter"]} Filter */
/** @typedef {{time: number, error: number | null, event: Details | null}} Marker */

export const defaults = () => ({
  page: "timeline",
  panel: "events",
  placing: /** @type {Placing} */ ("aligned"),
  axis: /** @type {AxisKind} */ ("relative"),
  zone: isZone(recording.logZone) ? recording.logZone : "UTC",
  search: "",
  /** @type {Span} */
  view: padded(recording.firstView, 0.01),
  tracks: recording.tracks.map(trackId),
  /** @type {string[]} */
  pinned: [],
  /** @type {string[]} The names of machines. */
  folded: [],
  /** @type {string[]} Likewise. */
  hidden: [],
  /** @type {Filter} */
  filter: {},
  selected: /** @type {Details | null} */ (null),
  a: /** @type {Marker | null} */ (null),
  b: /** @type {Marker | null} */ (null),
  /** The kind of span in the latency panel. */
  spans: /** @type {Spans | null} */ (null),
  /** What is explained, and the answer. */
  why: /** @type {{subject: Subject, path: CriticalPath} | null} */ (null),
  /** The marker that a click moves. */
  armed: /** @type {"a" | "b" | null} */ (null),
  /** @type {Outline[]} What the last jump led to. */
  outlines: [],
  /** @type {string[]} The tracks that it needs, which are shown together above the machines. */
  gathered: [],
});

/** @typedef {ReturnType<typeof defaults>} State */

/** @type {Readonly<State>} */
export const state = defaults();

/** @type {{keys: (keyof State)[], follow: () => void}[]} */
const followers = [];

/** @param {Partial<State>} changes */
export function update(changes) {
  const given = /** @type {(keyof State)[]} */ (Object.keys(changes));
  const changed = given.filter((key) => changes[key] !== state[key]);
  Object.assign(state, changes);
  for (const { keys, follow } of followers) if (keys.some((key) => changed.includes(key))) follow();
}

/**
 * Calls `follow` now, and whenever one of `keys` changes.
 * @param {(keyof State)[]} keys
 * @param {() => void} follow
 */
export function watch(keys, follow) {
  followers.push({ keys, follow });
  follow();
}

/** What every question about events starts from. */
export const scope = () => ({ placing: state.placing, filter: state.filter });

export const shownAxis = () => ({ kind: state.axis, zone: state.zone });

/**
 * @param {Span} span
 * @param {number} share Of its length, to add on each side.
 * @returns {Span}
 */
export function padded([from, to], share) {
  const margin = Math.max((to - from) * share, 50);
  return [from - margin, to + margin];
}
