// Goes to a time that is typed, or to a log line that is pasted.

import { ask } from "./api.js";
import { byId } from "./dom.js";
import { remember } from "./history.js";
import { scrollTableTo } from "./panel/table.js";
import { jumpTo, markerAt } from "./selection.js";
import { scope, shownAxis, update } from "./state.js";
import { centre, viewLength } from "./viewport.js";
import { complain, withdrawComplaint } from "./work.js";

/** How much of the timeline is shown around the time, at most. */
const CLOSE_UP = 20_000_000;

const box = byId("go-to", HTMLInputElement);

/** @param {string} text */
async function goTo(text) {
  const moment = await ask("moment", { ...scope(), text, axis: shownAxis() });
  if (moment.kind === "outside") return complain(moment.message);
  withdrawComplaint();
  box.blur();
  if (moment.kind === "line") return jumpTo(moment.event);
  remember();
  update({ page: "timeline", selected: null, a: markerAt(moment.time), b: null });
  centre(moment.time, Math.min(viewLength(), CLOSE_UP));
  scrollTableTo(moment.time);
}

export const focusGoTo = () => {
  box.focus();
  box.select();
};

export function startGoTo() {
  box.onkeydown = ({ key }) => {
    if (key === "Enter" && box.value.trim()) goTo(box.value).catch(complain);
    if (key === "Escape") box.blur();
  };
}
