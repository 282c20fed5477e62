// The tree of clocks: how each input was placed, and on what evidence.

import { ask } from "../api.js";
import { byId, definitions, fill, linkButton, make, quiet } from "../dom.js";
import { counted, sometime, stepText } from "../format.js";
import { basisBadge } from "../graph/layout.js";
import { remember } from "../history.js";
import { machineDot, recording } from "../recording.js";
import { padded, state, update, watch } from "../state.js";
import { onTheme } from "../theme.js";
import { centre, show } from "../viewport.js";
import { impossibleLinks } from "./impossible.js";
import { paintClock, timeInPlot } from "./plot.js";
import { checkOf, summaryOf } from "./sentences.js";

/** @import {Child} from "../dom.js" */
/** @import {Input, Jump} from "../types.js" */

/** @param {Child[]} items */
const lines = (items) => items.length > 0 && make("div", {}, ...items.map((item) => make("div", {}, item)));

/** @param {Jump} jump */
function jumpLink({ after, before, size }) {
  return linkButton(`It was ${stepText(size)}, ${sometime(after, before)}.`, () => {
    remember();
    show(padded([after, before], 4));
    update({ page: "timeline" });
  });
}

/** @param {string} clause */
const sentence = (clause) => clause[0].toUpperCase() + clause.slice(1) + (clause.endsWith(".") ? "" : ".");

/** @param {Input} input */
function facts(input) {
  const links = impossibleLinks(input);
  const checks = [
    ...checkOf(input),
    ...(links.length > 0 ? [make("div", { className: "links" }, ...links)] : []),
  ];
  const details = definitions([
    ["Evidence", lines(input.evidence)],
    ["Check", lines(checks)],
    ["Steps", lines(input.jumps.map(jumpLink))],
    ["Assumes", lines(input.assumptions.map((claim) => `That ${claim}.`))],
    ["Notes", lines([...input.notes, ...input.notices].filter(Boolean).map(sentence))],
    ["File", `${input.path} (${input.format}), on the clock ${input.clock}`],
    ["Recorded by", input.recorded && input.recorded.method],
  ]);
  return make("div", {}, make("p", {}, summaryOf(input)), details);
}

/** @param {number} index */
async function makeFigure(index) {
  const { recorded, basis, format, machine } = recording.inputs[index];
  if (basis === "reference" || basis === "same clock") return null;
  const plot = await ask("clock", { input: index });
  if (plot.samples.length < 2) return null;
  const isLocalLog = format === "log" && recording.machines[machine].parent === null;
  const jumps = [...recording.inputs[index].jumps, ...(isLocalLog ? recording.wallSteps : [])];
  const canvas = make("canvas", {
    title: "Click to see that instant.",
  });
  const paint = () => canvas.clientWidth > 0 && paintClock(canvas, plot, jumps);
  new ResizeObserver(paint).observe(canvas);
  onTheme(paint);
  canvas.onclick = ({ offsetX }) => {
    remember();
    centre(timeInPlot(canvas, plot, offsetX), (recording.span[1] - recording.span[0]) / 200);
    update({ page: "timeline" });
  };
  /** @type {(className: string, text: string) => HTMLElement} */
  const key = (className, text) => make("li", { className }, text);
  const legend = make(
    "ul",
    { className: "legend" },
    key("estimate", "Estimate"),
    key("bound", "Bound"),
    recorded && key("recorded", "As recorded"),
    key("upper", "Evidence: at most"),
    key("lower", "Evidence: at least"),
    jumps.length > 0 && key("step", "Step"),
  );
  return make("figure", {}, canvas, legend);
}

/**
 * @param {number | null} via
 * @returns {Promise<HTMLElement>}
 */
async function makeTree(via) {
  const branches = [...recording.inputs.entries()].filter(([, input]) => input.via === via);
  const items = branches.map(async ([index, input]) => {
    const title = `${recording.machines[input.machine].name} · ${input.name}`;
    const heading = make(
      "h2",
      {},
      make("span", {}, machineDot(input.machine), title),
      basisBadge(input),
      quiet(counted(input.events, "event")),
    );
    const card = make("article", { className: "clock" }, heading, facts(input), await makeFigure(index));
    return make("li", {}, card, await makeTree(index));
  });
  return make("ul", { className: "tree" }, ...(await Promise.all(items)));
}

function makeWallClock() {
  const steps = lines(recording.wallSteps.map(jumpLink));
  return (
    steps &&
    make("article", { className: "clock" }, make("h2", {}, "Wall clock"), definitions([["Steps", steps]]))
  );
}

export function startClocks() {
  const page = byId("clocks");
  watch(["page"], async () => {
    if (state.page === "clocks" && !page.hasChildNodes()) fill(page, await makeTree(null), makeWallClock());
  });
}
