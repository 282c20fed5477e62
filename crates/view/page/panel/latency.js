// The lengths of one kind of span. A click on one explains it.

import { ask } from "../api.js";
import { byId, fill, linkButton, make, quiet } from "../dom.js";
import { counted, duration, grouped } from "../format.js";
import { scope, state, update, watch } from "../state.js";
import { onTheme } from "../theme.js";
import { showTooltip } from "../tooltip.js";
import { explain, putBack } from "../why.js";
import { coalesced, messageOf, perFrame } from "../work.js";
import { paintLatency, spanAt } from "./latency-plot.js";

/** @import {Span} from "../state.js" */
/** @import {Latency, Offer, Spans} from "../types.js" */

const list = byId("spans-kind", HTMLSelectElement);
const patterns = ["begin", "end"].map((name) => byId(`spans-${name}`, HTMLInputElement));
const canvas = byId("latency-plot", HTMLCanvasElement);

/** @type {Offer[] | null} */
let offers = null;
/** Null unless there is something to plot. */
let latency = /** @type {Latency | null} */ (null);

/** @param {Span} span */
const explainSpan = ([from, to]) => explain({ kind: "span", from, to });

const repaint = perFrame(() => latency && canvas.clientWidth > 0 && paintLatency(canvas, latency));

/** @param {Spans} spans */
function choose(spans) {
  if (state.why?.subject.kind === "span") putBack();
  update({ spans });
}

/** The last option is the two patterns. */
function showChoice() {
  const { kind, name, begin, end } = state.spans ?? {};
  const all = offers ?? [];
  const index = all.findIndex(({ spans }) => spans.kind === kind && spans.name === name);
  const options = all.map(({ title, count }) => new Option(`${title} (${grouped(count)})`));
  fill(list, ...options, new Option("between two lines or events…"));
  list.selectedIndex = index < 0 ? all.length : index;
  byId("spans-patterns").hidden = index >= 0;
  if (kind === "between") [patterns[0].value, patterns[1].value] = [begin, end];
}

/** @param {Latency} latency */
function summary({ count, noun, figures, incomplete }) {
  const left = incomplete > 0 ? [`${grouped(incomplete)} incomplete`] : [];
  return [
    counted(count, noun),
    ...figures.map(([name, length]) => `${name} ${duration(length)}`),
    ...left,
  ].join(" · ");
}

/** @param {Latency["longest"][number]} listed */
function makeListed([title, span]) {
  return make(
    "li",
    {},
    quiet(duration(span[1] - span[0])),
    linkButton(title, () => explainSpan(span)),
  );
}

const load = coalesced(async () => {
  if (state.panel !== "latency") return;
  offers ??= await ask("offers", {});
  if (!state.spans && offers.length > 0) return update({ spans: offers[0].spans });
  showChoice();
  const answer = state.spans && (await ask("latency", { ...scope(), spans: state.spans }).catch(messageOf));
  const isProblem = typeof answer === "string";
  latency = answer && !isProblem && answer.count > 0 ? answer : null;
  byId("latency-summary").textContent = isProblem ? answer : answer ? summary(answer) : "";
  byId("latency-summary").classList.toggle("bad", isProblem);
  byId("latency-results").hidden = !latency;
  fill(byId("latency-longest"), ...(latency?.longest.map(makeListed) ?? []));
  repaint();
});

export function startLatency() {
  list.onchange = () => {
    const offer = offers?.[list.selectedIndex];
    byId("spans-patterns").hidden = !!offer;
    if (offer) choose(offer.spans);
    else patterns[0].focus();
  };
  byId("spans-form").onsubmit = (event) => {
    event.preventDefault();
    choose({ kind: "between", begin: patterns[0].value, end: patterns[1].value });
  };
  canvas.onpointermove = (event) =>
    showTooltip(event, latency && (spanAt(canvas, latency, event)?.text ?? null));
  canvas.onpointerleave = () => showTooltip(null);
  canvas.onclick = (event) => {
    const found = latency && spanAt(canvas, latency, event);
    if (found) explainSpan(found.span);
  };
  new ResizeObserver(repaint).observe(canvas);
  onTheme(repaint);
  watch(["view", "why"], repaint);
  watch(["panel", "spans", "filter", "placing"], load);
}
