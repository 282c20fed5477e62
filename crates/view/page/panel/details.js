// All that is known of the selected event.

import { byId, definitions, fill, linkButton, make, quiet } from "../dom.js";
import { bound, duration, instant, taskOf, timeOfDay, wallClockName } from "../format.js";
import { showTrack } from "../graph/layout.js";
import { recording } from "../recording.js";
import { jumpTo } from "../selection.js";
import { state, update, watch } from "../state.js";
import { trackId } from "../track.js";
import { whyButton } from "../why.js";

/** @import {Details} from "../types.js" */

/** @param {Details} event */
function links(event) {
  const { input, ordinal, tid, name, time, canBeExplained } = event;
  const machine = recording.machines[recording.inputs[input].machine].name;
  /** @param {Record<string, string>} more */
  const narrow = (more) => () => update({ filter: { ...state.filter, ...more } });
  const skipped = [state.filter["skip-event"], name].filter(Boolean).join(",");
  return make(
    "div",
    { className: "links" },
    canBeExplained && whyButton({ kind: "event", input, ordinal }),
    time !== null && linkButton("Zoom in", () => jumpTo(event)),
    !!tid && linkButton("Show thread", () => showTrack(trackId(["thread", machine, String(tid)]))),
    tid !== null && linkButton("Only this thread", narrow({ machine, thread: String(tid) })),
    linkButton("Only this kind", narrow({ event: name })),
    linkButton("Hide this kind", narrow({ "skip-event": skipped })),
  );
}

/** @param {Details} event */
function facts(event) {
  const { name, machine, clock } = recording.inputs[event.input];
  const day = event.wall && timeOfDay(event.wall);
  return definitions([
    [
      "Clock",
      event.time !== null && `${instant(event, "clock")} ${event.error === 0 ? "" : bound(event.error)}`,
    ],
    ["Date", day && `${day.date} ${day.time} ${wallClockName()}`],
    ["Length", event.slice && duration(event.slice[1] - event.slice[0])],
    ["Where", recording.machines[machine].name + (event.cpu === null ? "" : `, CPU ${event.cpu}`)],
    ["Task", taskOf(event) || null],
    ["Input", name],
    ["Stamp", event.raw && `${event.raw} (${clock})`],
  ]);
}

/** @param {Details} event */
function callChain({ stack }) {
  const frames = stack.map(([name, place]) => make("li", {}, name, " ", quiet(place)));
  return frames.length > 0 && make("ol", { className: "stack", start: 0 }, ...frames);
}

function render() {
  const [pane, event] = [byId("details"), state.selected];
  pane.hidden = !event;
  if (!event) return;
  fill(
    pane,
    make("h2", {}, event.name),
    links(event),
    callChain(event),
    event.wholeText !== "" && make("p", { className: "text" }, event.wholeText),
    event.fields.length > 0 && definitions(event.fields),
    facts(event),
  );
}

export const startDetails = () => watch(["selected", "zone"], render);
