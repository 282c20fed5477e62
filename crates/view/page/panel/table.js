// The table of events. It holds only the rows on screen, and has a scroll bar of its own, since browsers
// cannot scroll through an element that is millions of rows high.

import { ask } from "../api.js";
import { byId, drag, fill, make, quiet, wheelPixels } from "../dom.js";
import { bound, counted, instant, taskOf } from "../format.js";
import { machineDot, recording, tinted } from "../recording.js";
import { closeIn, isSame, select } from "../selection.js";
import { scope, state, watch } from "../state.js";
import { coalesced } from "../work.js";

/** @import {TraceEvent} from "../types.js" */

const LINE_HEIGHT = 21;

const body = byId("rows");

/** The first row on screen. It has a fraction, since a touchpad scrolls by less than a row. */
let top = 0;
let page = { first: 0, total: 0, events: /** @type {TraceEvent[]} */ ([]) };
/** What to bring on screen next. */
let goal = /** @type {{time: number} | {event: TraceEvent} | null} */ (null);

export const rowsOnScreen = () => Math.max(Math.floor(body.clientHeight / LINE_HEIGHT), 1);
const lastTop = () => Math.max(page.total - rowsOnScreen(), 0);

/**
 * Marks what the search looks for.
 * @param {string} text
 */
function highlighted(text) {
  const start = state.search ? text.toLowerCase().indexOf(state.search.toLowerCase()) : -1;
  const end = start + state.search.length;
  if (start < 0) return make("span", {}, text);
  return make("span", {}, text.slice(0, start), make("mark", {}, text.slice(start, end)), text.slice(end));
}

/** @param {TraceEvent} event */
function makeRow(event) {
  const { machine } = recording.inputs[event.input];
  const choose = async () => {
    await select(event);
    if (recording.inputs[event.input].format === "log") closeIn();
  };
  const row = make(
    "div",
    { className: "row", role: "row", ariaSelected: String(isSame(state.selected, event)), onclick: choose },
    make("span", {}, instant(event, state.axis)),
    quiet(event.error === 0 || event.time === null ? "" : event.error === null ? "±?" : bound(event.error)),
    make("span", {}, machineDot(machine), recording.machines[machine].name),
    make("span", {}, String(event.cpu ?? "")),
    ...[taskOf(event), event.name, event.text].map(highlighted),
  );
  row.classList.toggle("a", isSame(state.a?.event, event));
  row.classList.toggle("b", isSame(state.b?.event, event));
  return tinted(row, machine);
}

function render() {
  fill(body, ...page.events.map(makeRow));
  const longest = Math.max(...page.events.map((event) => instant(event, state.axis).length), 11);
  byId("table").style.setProperty("--time-width", `${Math.ceil(longest * 7.3)}px`);
  byId("thumb").style.setProperty("--share", String(page.first / Math.max(lastTop(), 1)));
  byId("total").textContent = counted(page.total, "event");
}

async function seek() {
  const sought = goal;
  goal = null;
  if (!sought) return;
  const event = "event" in sought ? sought.event : null;
  const row = await ask("locate", {
    ...scope(),
    event,
    time: Math.round("time" in sought ? sought.time : 0),
  });
  const first = Math.floor(top);
  if (!event) top = row;
  else if (row === first - 1) top = row;
  else if (row === first + rowsOnScreen()) top = first + 1;
  else if (row < first || row > first + rowsOnScreen())
    top = Math.max(row - Math.floor(rowsOnScreen() / 2), 0);
}

const load = coalesced(async () => {
  await seek();
  const first = Math.floor(top);
  page = { first, ...(await ask("rows", { ...scope(), first, count: rowsOnScreen() + 1 })) };
  if (first > lastTop()) scrollTo(top);
  else render();
});

/** @param {number} row */
function scrollTo(row) {
  top = Math.max(Math.min(row, lastTop()), 0);
  load();
}

/** @param {number} time */
export function scrollTableTo(time) {
  if (recording.inputs.some(({ span }) => span)) goal = { time };
  load();
}

/** Keeps the table in the part of the recording that the graph shows. */
function followView() {
  const [from, to] = state.view;
  const inView = (/** @type {TraceEvent} */ { time }) => time !== null && time >= from && time <= to;
  if (goal && "event" in goal) return;
  if (state.selected && inView(state.selected)) followSelection();
  else if (!page.events.some(inView) || !inView(page.events[0])) scrollTableTo(from);
}

function followSelection() {
  if (state.selected) goal = { event: state.selected };
  load();
}

/** @param {PointerEvent} start */
function dragThumb(start) {
  const { top, height } = byId("scrollbar").getBoundingClientRect();
  const thumb = byId("thumb").clientHeight;
  const move = (/** @type {PointerEvent} */ { clientY }) =>
    scrollTo(((clientY - top - thumb / 2) / (height - thumb)) * lastTop());
  move(start);
  drag(start, move);
}

export function startTable() {
  watch(["view"], followView);
  watch(["filter", "placing"], () => (state.selected ? followSelection() : scrollTableTo(state.view[0])));
  watch(["selected"], followSelection);
  watch(["axis", "search", "a", "b"], render);
  new ResizeObserver(load).observe(body);
  byId("table").addEventListener("wheel", (event) => scrollTo(top + wheelPixels(event).y / LINE_HEIGHT), {
    passive: true,
  });
  byId("scrollbar").onpointerdown = dragThumb;
}
