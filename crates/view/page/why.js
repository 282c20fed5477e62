// Asks why something took as long as it did, and says the answer above the graph.

import { ask } from "./api.js";
import { byId, definitions, fill, linkButton, make } from "./dom.js";
import { duration } from "./format.js";
import { remember } from "./history.js";
import { padded, scope, state, update, watch } from "./state.js";
import { trackId } from "./track.js";
import { show } from "./viewport.js";
import { complain, withdrawComplaint } from "./work.js";

/** @import {CriticalPath, Subject} from "./types.js" */

let latest = 0;

/** @param {Subject} subject */
export async function explain(subject) {
  const turn = ++latest;
  const path = await ask("why", { ...scope(), spans: state.spans, subject }).catch(complain);
  if (!path || turn !== latest) return;
  withdrawComplaint();
  remember();
  update({ why: { subject, path }, gathered: path.tracks.map(trackId), outlines: [] });
  show(padded(path.span, 0.04));
}

/** @param {Subject} subject */
export const whyButton = (subject) => linkButton("Why?", () => explain(subject));

export const putBack = () => update({ why: null, gathered: [], outlines: [] });

/** @param {CriticalPath} path */
function describe({ headline, sentence, causes, notes }) {
  const rest = make(
    "div",
    { className: "causes", hidden: true },
    definitions(causes.map(([length, text]) => [duration(length), text])),
  );
  return [
    make("p", {}, make("b", {}, headline), ` ${sentence}`),
    linkButton("All causes", () => (rest.hidden = !rest.hidden)),
    linkButton("Close", putBack),
    ...notes.map((note) => make("p", { className: "quiet note" }, note)),
    rest,
  ];
}

export function startWhy() {
  const bar = byId("why");
  watch(["why"], () => {
    bar.hidden = !state.why;
    fill(bar, ...(state.why ? describe(state.why.path) : []));
  });
  // A path holds only for the placing that it was found under.
  let { placing, why: shown } = state;
  watch(["placing", "why"], () => {
    const isStale = placing !== state.placing && state.why === shown;
    [placing, shown] = [state.placing, state.why];
    if (isStale && state.why) putBack();
  });
}
