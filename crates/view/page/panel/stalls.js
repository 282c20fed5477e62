// Where the time went between the markers, or in the whole recording.

import { ask } from "../api.js";
import { byId, fill, linkButton, make } from "../dom.js";
import { showTrack } from "../graph/layout.js";
import { markedSpan } from "../selection.js";
import { padded, scope, state, watch } from "../state.js";
import { trackId } from "../track.js";
import { show } from "../viewport.js";
import { coalesced } from "../work.js";

/** @import {Stalls, Table} from "../types.js" */

/** @param {Stalls["places"][number]} place */
function goTo({ span, track }) {
  show(padded(span, 0.5));
  if (track) showTrack(trackId(track));
}

/**
 * @param {Table} table
 * @param {Stalls["places"]} [places] Where each row's first cell leads.
 */
function makeTable({ columns, unshown }, places = []) {
  const rows = (columns[0]?.cells ?? []).map((_, row) => {
    const cells = columns.map(({ isNumber, cells }, column) => {
      const place = column === 0 && places[row - 1];
      const content = place ? linkButton(cells[row], () => goTo(place)) : cells[row];
      return make(row === 0 ? "th" : "td", { className: isNumber ? "number" : "" }, content);
    });
    return make("tr", {}, ...cells);
  });
  return make("table", {}, unshown > 0 && make("caption", {}, `and ${unshown} more`), ...rows);
}

/**
 * @param {string} heading
 * @param {HTMLElement[]} content
 */
const section = (heading, ...content) =>
  make("section", {}, make("h2", {}, heading), make("div", { className: "tables" }, ...content));

const load = coalesced(async () => {
  if (state.panel !== "stalls") return;
  const span = markedSpan();
  const { summary, sections, stalls, places, missing } = await ask("stalls", {
    ...scope(),
    span,
    relative: state.axis === "relative",
  });
  const hint = span ? "That is from A to B." : "Shift + drag to choose a range.";
  const lead =
    sections.length > 0
      ? `${summary} ${hint}`
      : "No input tells what ran. Record sched_switch and sched_waking.";
  fill(
    byId("stalls"),
    make("p", { className: "quiet" }, lead),
    places.length > 0 && section("Longest stalls", makeTable(stalls, places)),
    ...sections.map(({ heading, tables }) => section(heading, ...tables.map((table) => makeTable(table)))),
    missing.length > 0 &&
      section("Not known from these traces", ...missing.map((text) => make("p", {}, text))),
  );
});

export const startStalls = () => watch(["panel", "a", "b", "filter", "placing", "axis"], load);
