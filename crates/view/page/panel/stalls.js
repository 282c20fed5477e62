// Where the time went between the markers, or in the whole recording.

import { ask } from "../api.js";
import { byId, fill, linkButton, make } from "../dom.js";
import { grouped } from "../format.js";
import { remember } from "../history.js";
import { markedSpan, markerAt } from "../selection.js";
import { padded, scope, shownAxis, state, update, watch } from "../state.js";
import { trackId } from "../track.js";
import { show } from "../viewport.js";
import { whyButton } from "../why.js";
import { coalesced } from "../work.js";

/** @import {Child} from "../dom.js" */
/** @import {Outline} from "../outline.js" */
/** @import {Span} from "../state.js" */
/** @import {StallPlace, Stalls, Table} from "../types.js" */

/** The range that the tables are of. */
let range = /** @type {Span | null} */ (null);
/** @type {Set<string>} The tables that show all of their rows. */
const opened = new Set();

/** @param {StallPlace} place */
function goTo({ span, error, vcpu, task, culprits }) {
  /** @type {(parts: string[] | null, kind: Outline["kind"]) => Outline[]} */
  const outline = (parts, kind) => (parts ? [{ kind, span, level: 0, track: trackId(parts) }] : []);
  const outlines = [
    ...culprits.flatMap((parts) => outline(parts, "culprit")),
    ...outline(vcpu, "vcpu"),
    ...outline(task, "stalled"),
  ];
  remember();
  update({
    a: markerAt(span[0], error),
    b: markerAt(span[1], error),
    outlines,
    why: null,
    gathered: outlines.map(({ track }) => track).reverse(),
  });
  show(padded(span, 0.5));
}

/**
 * @param {string[]} track
 * @param {Span} span
 */
const stallWhy = ([, machine, tid], [from, to]) =>
  whyButton({ kind: "thread", machine, tid: Number(tid), from, to });

/**
 * @param {string} key
 * @param {Table} table
 * @param {StallPlace[]} [places] Where each row leads.
 */
function makeTable(key, { columns, unshown }, places = []) {
  const rows = (columns[0]?.cells ?? []).map((_, row) => {
    const place = places[row - 1];
    const cells = columns.map(({ isNumber, cells }, column) => {
      const content = place && column === 0 ? linkButton(cells[row], () => goTo(place)) : cells[row];
      return make(row === 0 ? "th" : "td", { className: isNumber ? "number" : "" }, content);
    });
    const why = place?.task ? stallWhy(place.task, place.span) : null;
    return make("tr", {}, ...cells, places.length > 0 && make(row === 0 ? "th" : "td", {}, why));
  });
  const open = () => {
    opened.add(key);
    load();
  };
  const rest = unshown > 0 && make("caption", {}, linkButton(`and ${grouped(unshown)} more`, open));
  return make("table", {}, rest, ...rows);
}

/**
 * @param {string} heading
 * @param {Child[]} content
 */
const section = (heading, ...content) =>
  make("section", {}, make("h2", {}, heading), make("div", { className: "tables" }, ...content));

/**
 * @param {Stalls} brief
 * @param {Stalls} whole
 */
function render(brief, whole) {
  const { summary, sections, missing } = brief;
  const { stalls, places } = opened.has("stalls") ? whole : brief;
  const machines = sections.map(({ heading, tables }, machine) => {
    const made = tables.map((table, index) => {
      const key = `${machine} ${index}`;
      return makeTable(key, (opened.has(key) && whole.sections[machine]?.tables[index]) || table);
    });
    return section(heading, ...made);
  });
  const hint = range ? "That is the range that was marked." : "Shift + drag to choose a range.";
  const lead =
    sections.length > 0
      ? `${summary} ${hint}`
      : "No input tells what ran. Record sched_switch and sched_waking.";
  fill(
    byId("stalls"),
    make("p", { className: "quiet" }, lead),
    places.length > 0 && section("Longest stalls", makeTable("stalls", stalls, places)),
    ...machines,
    missing.length > 0 &&
      section("Not known from these traces", ...missing.map((text) => make("p", {}, text))),
  );
}

const load = coalesced(async () => {
  if (state.panel !== "stalls") return;
  const tables = (/** @type {boolean} */ whole) =>
    ask("stalls", { ...scope(), span: range, axis: shownAxis(), whole });
  const brief = await tables(false);
  render(brief, opened.size > 0 ? await tables(true) : brief);
});

/** Markers on a stall's ends do not change the range, or the list would shrink to that stall. */
function isStallMarked() {
  const [{ a, b, outlines, why }, marked] = [state, markedSpan()];
  const spans = [...outlines.map(({ span }) => span), why?.subject.kind === "thread" && why.path.span];
  return !a?.event && !b?.event && spans.some((span) => String(span) === String(marked));
}

export function startStalls() {
  watch(["a", "b"], () => {
    if (isStallMarked()) return;
    range = markedSpan();
    load();
  });
  watch(["panel", "filter", "placing", "axis", "zone"], load);
}
