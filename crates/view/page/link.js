// The view as the part of the address after the #. docs/viewer.md describes the format.
// Times are on the reference's clock and things go by name, so a link outlives the server that made it.

import { ask } from "./api.js";
import { OUTLINES } from "./outline.js";
import { origin, recording } from "./recording.js";
import { defaults, state } from "./state.js";
import { machineOf, partsOf, trackId } from "./track.js";
import { clamped } from "./viewport.js";
import { isZone } from "./zone.js";

/** @import {Outline} from "./outline.js" */
/** @import {Marker, State} from "./state.js" */
/** @import {EventId, Placing, Subject} from "./types.js" */

const VERSION = 2;
const CHOICES = /** @type {const} */ ([
  ["page", ["clocks"]],
  ["panel", ["stalls", "latency", "flame"]],
  ["placing", ["recorded"]],
  ["axis", ["clock", "wall"]],
]);
const LISTS = /** @type {const} */ (["tracks", "pinned", "folded", "hidden", "gathered"]);
const MARKERS = /** @type {const} */ (["a", "b"]);
const GROUPS = /** @type {const} */ (["filter", "spans"]);

/** @param {number} time */
const writeTime = (time) => String(origin + BigInt(Math.round(time)));

/** @param {string | null} text */
const readTime = (text) => (text && /^-?\d{1,19}$/.test(text) ? Number(BigInt(text) - origin) : null);

/** @param {EventId} event */
const writeEvent = ({ input, ordinal }) => `${ordinal}@${recording.inputs[input].name}`;

/** @param {Marker} marker */
function writeMarker({ time, error, event }) {
  return event ? writeEvent(event) : writeTime(time) + (error === 0 ? "" : `_${error ?? ""}`);
}

/** @param {Subject} subject */
function writeSubject(subject) {
  if (subject.kind === "event") return writeEvent(subject);
  const thread = subject.kind === "thread" ? [subject.machine, String(subject.tid)] : [];
  return trackId([subject.kind, writeTime(subject.from), writeTime(subject.to), ...thread]);
}

/** @param {Outline} outline */
const writeOutline = ({ kind, span, level, track }) => [kind, ...span.map(writeTime), level, track].join("/");

/**
 * @param {string} text
 * @returns {Outline | null}
 */
function readOutline(text) {
  const [name, start, end, level, ...track] = text.split("/");
  const kind = /** @type {Outline["kind"][]} */ (Object.keys(OUTLINES)).find((kind) => kind === name);
  const [from, to] = [readTime(start), readTime(end)];
  if (!kind || from === null || to === null) return null;
  return { kind, span: [from, to], level: Number(level), track: track.join("/") };
}

/**
 * Splits `NUMBER@INPUT`. The input is -1 if none has that name.
 * @param {string | null} text
 */
function numbered(text) {
  const [, number, name] = text?.match(/^(\d+)@(.*)$/s) ?? [];
  const input = recording.inputs.findIndex((input) => input.name === name);
  return number === undefined ? null : { number: Number(number), name, input };
}

export function writeLink() {
  const usual = defaults();
  const link = new URLSearchParams({ v: String(VERSION) });
  link.set("from", writeTime(state.view[0]));
  link.set("to", writeTime(state.view[1]));
  for (const [key] of CHOICES) if (state[key] !== usual[key]) link.set(key, state[key]);
  if (state.zone !== usual.zone) link.set("zone", state.zone);
  if (state.search) link.set("search", state.search);
  if (state.selected) link.set("selected", writeEvent(state.selected));
  for (const key of MARKERS) if (state[key]) link.set(key, writeMarker(state[key]));
  for (const group of GROUPS) {
    for (const [key, value] of Object.entries(state[group] ?? {})) link.set(`${group}.${key}`, value);
  }
  if (state.why) link.set("why", writeSubject(state.why.subject));
  for (const outline of state.outlines) link.append("outlined", writeOutline(outline));
  for (const key of LISTS.filter((key) => String(state[key]) !== String(usual[key]))) {
    for (const item of state[key].length > 0 ? state[key] : [""]) link.append(key, item);
  }
  const asked = state.why?.subject.kind === "event" ? state.why.subject : null;
  const named = [state.selected, state.a?.event, state.b?.event, asked].flatMap(
    (event) => event?.input ?? [],
  );
  for (const input of new Set([recording.reference, ...named])) {
    link.append("of", `${recording.inputs[input].events}@${recording.inputs[input].name}`);
  }
  return `#${String(link).replace(/%2F|%40/g, decodeURIComponent)}`;
}

/** Reads one link, and notes what of it does not fit these inputs. */
class Reader {
  /** @type {Set<string>} Each completes "it names …". */
  misfits = new Set();
  /** @type {Set<number>} Inputs that have the name of one of the link's, but other events. */
  namesakes = new Set();

  /** @param {URLSearchParams} link */
  constructor(link) {
    this.link = link;
    for (const { number, name, input } of link.getAll("of").flatMap((text) => numbered(text) ?? [])) {
      if (recording.inputs[input]?.events === number) continue;
      this.misfits.add(input < 0 ? `${name}, which is not loaded` : `another ${name} than this one`);
      this.namesakes.add(input);
    }
  }

  /**
   * @param {string} key
   * @param {Placing} placing
   */
  async event(key, placing) {
    const named = numbered(this.link.get(key));
    if (!named || this.namesakes.has(named.input)) return null;
    const { number: ordinal, name, input } = named;
    if (ordinal < recording.inputs[input]?.events) return ask("event", { placing, input, ordinal });
    this.misfits.add(input < 0 ? `${name}, which is not loaded` : `an event that ${name} does not have`);
    return null;
  }

  /**
   * @param {string} key
   * @param {Placing} placing
   * @returns {Promise<Marker | null>}
   */
  async marker(key, placing) {
    const event = await this.event(key, placing);
    if (event) return event.time === null ? null : { time: event.time, error: event.error, event };
    const [text, error = "0"] = this.link.get(key)?.split("_") ?? [];
    const time = readTime(text);
    return time === null ? null : { time, error: /^\d+$/.test(error) ? Number(error) : null, event: null };
  }

  /**
   * @param {Placing} placing
   * @returns {Promise<Subject | null>}
   */
  async subject(placing) {
    const event = await this.event("why", placing);
    if (event) return { kind: "event", input: event.input, ordinal: event.ordinal };
    const [kind, start, end, machine, tid] = partsOf(this.link.get("why") ?? "");
    const [from, to] = [readTime(start), readTime(end)];
    if (from === null || to === null) return null;
    return kind === "thread" ? { kind, machine, tid: Number(tid), from, to } : { kind: "span", from, to };
  }

  /** @param {State} view */
  async why({ placing, filter, spans }) {
    const subject = await this.subject(placing);
    const path = subject && (await ask("why", { placing, filter, spans, subject }).catch(() => null));
    if (subject && !path) this.misfits.add("a span that these inputs do not have");
    return subject && path && { subject, path };
  }

  /** @param {string} name */
  group(name) {
    const entries = [...this.link].filter(([key]) => key.startsWith(`${name}.`));
    return entries.length > 0
      ? Object.fromEntries(entries.map(([key, value]) => [key.slice(name.length + 1), value]))
      : null;
  }

  view() {
    const [from, to] = [readTime(this.link.get("from")), readTime(this.link.get("to"))];
    if (from === null || to === null) return null;
    if (to >= recording.reach[0] && from <= recording.reach[1]) return clamped([from, to]);
    this.misfits.add("a time outside the recording");
    return null;
  }

  /** @param {string[]} ids */
  tracks(ids) {
    const strangers = ids.filter((id) => machineOf(id) < 0);
    if (strangers.length > 0)
      this.misfits.add(`tracks of inputs that are not loaded (${strangers.join(", ")})`);
    return ids.filter((id) => machineOf(id) >= 0);
  }

  /** @returns {Promise<State>} */
  async state() {
    const [{ link }, next] = [this, defaults()];
    for (const [key, values] of CHOICES) {
      Object.assign(next, { [key]: values.find((value) => value === link.get(key)) ?? next[key] });
    }
    for (const key of LISTS) if (link.has(key)) next[key] = [...new Set(link.getAll(key))].filter(Boolean);
    next.tracks = this.tracks(next.tracks);
    next.gathered = this.tracks(next.gathered);
    next.outlines = link.getAll("outlined").flatMap((text) => readOutline(text) ?? []);
    next.pinned = next.pinned.filter((id) => next.tracks.includes(id));
    if (!recording.hasWall && next.axis === "wall") next.axis = "relative";
    if (!recording.hasSamples && next.panel === "flame") next.panel = "events";
    // Version 1 knew no other zone.
    const zone = link.get("v") === "1" ? "UTC" : link.get("zone");
    if (isZone(zone)) next.zone = zone;
    next.view = this.view() ?? next.view;
    [next.filter, next.spans] = [this.group("filter") ?? {}, this.group("spans")];
    next.search = link.get("search") ?? "";
    next.selected = await this.event("selected", next.placing);
    for (const key of MARKERS) next[key] = await this.marker(key, next.placing);
    next.why = await this.why(next);
    return next;
  }
}

/**
 * @param {string} hash
 * @returns {Promise<{view: State | null, problem: string | null}>}
 */
export async function readLink(hash) {
  const link = new URLSearchParams(hash.slice(1));
  if (Number(link.get("v")) > VERSION) {
    return { view: null, problem: "This link was made by a later release of Syncline." };
  }
  const reader = new Reader(link);
  const [view, misfits] = [await reader.state(), [...reader.misfits]];
  const problem = `This link was made with other files, so this is not its view. It names ${misfits.join("; ")}.`;
  return { view, problem: misfits.length > 0 ? problem : null };
}
