// Keeps the view in the address, after the #. docs/viewer.md describes the format.
// Times are on the reference's clock and things go by name, so a link outlives the server that made it.

import { ask } from "./api.js";
import { origin, recording } from "./recording.js";
import { defaults, state, update, watch } from "./state.js";
import { machineOf } from "./track.js";
import { clamped } from "./viewport.js";
import { coalesced, complain } from "./work.js";

/** @import {Marker, State} from "./state.js" */
/** @import {EventId} from "./types.js" */

const VERSION = 1;
const CHOICES = /** @type {const} */ ([
  ["page", ["clocks"]],
  ["panel", ["stalls"]],
  ["placing", ["recorded"]],
  ["axis", ["clock", "wall"]],
]);
const LISTS = /** @type {const} */ (["tracks", "pinned", "folded"]);
const FILTER = "filter.";
/** Browsers refuse to rewrite the address many times a second. */
const PAUSE_MS = 120;

/** @param {number} time */
const writeTime = (time) => String(origin + BigInt(Math.round(time)));

/** @param {string | null} text */
const readTime = (text) => (text && /^-?\d{1,19}$/.test(text) ? Number(BigInt(text) - origin) : null);

/** @param {EventId} event */
const writeEvent = ({ input, ordinal }) => `${ordinal}@${recording.inputs[input].name}`;

/**
 * @param {string | null} text
 * @param {string} placing
 */
async function readEvent(text, placing) {
  const [, ordinal, name] = text?.match(/^(\d+)@(.*)$/s) ?? [];
  const input = recording.inputs.findIndex((input) => input.name === name);
  if (input < 0 || Number(ordinal) >= recording.inputs[input].events) return null;
  return ask("event", { placing, input, ordinal: Number(ordinal) });
}

/**
 * @param {string | null} text
 * @param {string} placing
 * @returns {Promise<Marker | null>}
 */
async function readMarker(text, placing) {
  const event = await readEvent(text, placing);
  const time = event ? event.time : readTime(text);
  return time === null ? null : { time, event };
}

function write() {
  const usual = defaults();
  const link = new URLSearchParams({ v: String(VERSION) });
  link.set("from", writeTime(state.view[0]));
  link.set("to", writeTime(state.view[1]));
  for (const [key] of CHOICES) if (state[key] !== usual[key]) link.set(key, state[key]);
  if (state.search) link.set("search", state.search);
  if (state.selected) link.set("selected", writeEvent(state.selected));
  for (const key of /** @type {const} */ (["a", "b"])) {
    const marker = state[key];
    if (marker) link.set(key, marker.event ? writeEvent(marker.event) : writeTime(marker.time));
  }
  for (const [key, value] of Object.entries(state.filter)) link.set(FILTER + key, value);
  for (const key of LISTS.filter((key) => String(state[key]) !== String(usual[key]))) {
    for (const item of state[key].length > 0 ? state[key] : [""]) link.append(key, item);
  }
  return `#${String(link).replace(/%2F|%40/g, decodeURIComponent)}`;
}

/** @param {URLSearchParams} link */
async function read(link) {
  const next = defaults();
  for (const [key, values] of CHOICES)
    next[key] = values.find((value) => value === link.get(key)) ?? next[key];
  for (const key of LISTS) if (link.has(key)) next[key] = [...new Set(link.getAll(key))].filter(Boolean);
  const strangers = next.tracks.filter((id) => machineOf(id) < 0);
  if (strangers.length > 0)
    complain(`The link names tracks of inputs that are not loaded: ${strangers.join(", ")}`);
  next.tracks = next.tracks.filter((id) => machineOf(id) >= 0);
  next.pinned = next.pinned.filter((id) => next.tracks.includes(id));
  if (!recording.hasWall && next.axis === "wall") next.axis = "relative";
  const [from, to] = [readTime(link.get("from")), readTime(link.get("to"))];
  if (from !== null && to !== null) next.view = clamped([from, to]);
  const filters = [...link].filter(([key]) => key.startsWith(FILTER));
  next.filter = Object.fromEntries(filters.map(([key, value]) => [key.slice(FILTER.length), value]));
  next.search = link.get("search") ?? "";
  next.selected = await readEvent(link.get("selected"), next.placing);
  next.a = await readMarker(link.get("a"), next.placing);
  next.b = await readMarker(link.get("b"), next.placing);
  return next;
}

async function restore() {
  const link = new URLSearchParams(location.hash.slice(1));
  if (Number(link.get("v")) > VERSION) complain("This link was made by a later release of Syncline.");
  else update(await read(link));
}

export async function followLink() {
  await restore();
  addEventListener("hashchange", restore);
  const save = coalesced(async () => {
    history.replaceState(null, "", write());
    await new Promise((resolve) => setTimeout(resolve, PAUSE_MS));
  });
  watch(/** @type {(keyof State)[]} */ (Object.keys(state)), save);
}
