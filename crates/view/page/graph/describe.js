// Fills the tooltip with what is under the pointer.

import { ask } from "../api.js";
import { make, quiet } from "../dom.js";
import { duration, grouped } from "../format.js";
import { scope, state } from "../state.js";
import { showTooltip } from "../tooltip.js";
import { PATH_TRACK, trackId } from "../track.js";
import { coalesced } from "../work.js";
import { cursor, spotAt } from "./cursor.js";
import { drawings } from "./data.js";
import { stepColour } from "./paint-path.js";
import { colourOf, liesOnTop } from "./paint-rows.js";
import { valueText } from "./paint-series.js";
import { findsAt, pointAt, spansAt, tickAt } from "./probe.js";

/** @import {Spot} from "./cursor.js" */
/** @import {Hit} from "./probe.js" */

const MOST_LINES = 12;

/**
 * @param {string} colour
 * @param {string} name
 * @param {string} detail
 * @param {string} amount
 */
function line(colour, name, detail, amount) {
  const dot = make("span", { className: "dot" });
  dot.style.background = colour;
  return make("div", {}, dot, make("b", {}, name), " ", quiet(detail), ` · ${amount}`);
}

/** @param {Hit} hit */
const describeSpan = ({ role, label, amount }) =>
  line(colourOf(role, label), label.name, label.detail, amount);

/** @param {Spot} spot */
function describeStep({ id, time }) {
  const step = state.why?.path.steps.find(({ span }) => span[0] <= time && time < span[1]);
  const ids = [step?.track, step?.holder].flatMap((parts) => (parts ? trackId(parts) : []));
  if (!step || ![PATH_TRACK, ...ids].includes(id)) return [];
  const what = [step.what, step.link?.text].filter(Boolean).join(", then ");
  return [
    line(stepColour(step), `Critical path: ${step.who}`, what, duration(step.span[1] - step.span[0])),
    step.doubt && make("div", {}, step.doubt),
  ];
}

/** @param {Spot} spot */
function describePoint(spot) {
  const [series, point] = [drawings.get(spot.id)?.value.series, pointAt(spot)];
  if (!series || !point) return null;
  return make(
    "b",
    {},
    [...new Set([point[1], point[2]])].map((value) => valueText(series, value)).join(" to "),
  );
}

/** @param {Spot} spot */
async function describeEvent(spot) {
  const tick = tickAt(spot);
  const [event] = tick ? (await ask("rows", { ...scope(), first: tick.row, count: 1 })).events : [];
  if (!tick || !event) return null;
  const others = tick.count > 1 && quiet(`and ${grouped(tick.count - 1)} more`);
  return make("div", {}, make("b", {}, event.name), ` ${event.text} `, others);
}

/** @param {Spot} spot */
async function describe(spot) {
  const [hits, point] = [spansAt(spot), describePoint(spot)];
  const [finds, event] = await Promise.all([
    hits.some(({ isBar }) => isBar) ? findsAt(spot) : null,
    describeEvent(spot),
  ]);
  const notes = finds?.notes.map((note) => make("div", {}, note)) ?? [];
  // The notes are on the task's own bar, so they come before what lies on top of it.
  const listed = hits.slice(0, MOST_LINES);
  const own = listed.filter((hit) => !liesOnTop(hit)).map(describeSpan);
  return [
    ...describeStep(spot),
    ...own,
    ...notes,
    ...listed.filter(liesOnTop).map(describeSpan),
    point,
    event,
  ];
}

let isShown = false;

/** To be called whenever the pointer or the picture under it has moved. */
export const describeCursor = coalesced(async () => {
  const spot = cursor.isDragging ? null : spotAt(cursor.position);
  // The tooltip may be describing something outside the graph.
  if (!spot && !isShown) return;
  const lines = spot ? await describe(spot) : [];
  showTooltip(cursor.position, ...lines);
  isShown = spot !== null;
});
