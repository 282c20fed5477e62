// All that a link restores, and who follows its changes.

import { recording } from "./recording.js";
import { trackId } from "./track.js";

/** @import {Details, Filter, Span} from "./types.js" */

/** @typedef {{time: number, event: Details | null}} Marker */

export const defaults = () => ({
  page: "timeline",
  panel: "events",
  placing: "aligned",
  axis: "relative",
  search: "",
  /** @type {Span} */
  view: padded(recording.firstView, 0.01),
  tracks: recording.tracks.map(trackId),
  /** @type {string[]} */
  pinned: [],
  /** @type {string[]} The names of machines. */
  folded: [],
  /** @type {Filter} */
  filter: {},
  selected: /** @type {Details | null} */ (null),
  a: /** @type {Marker | null} */ (null),
  b: /** @type {Marker | null} */ (null),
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

/**
 * @param {Span} span
 * @param {number} share Of its length, to add on each side.
 * @returns {Span}
 */
export function padded([from, to], share) {
  const margin = Math.max((to - from) * share, 50);
  return [from - margin, to + margin];
}
