// Keeps the address the same as the view, and lets Back undo a jump.

import { readLink, writeLink } from "./link.js";
import { state, update, watch } from "./state.js";
import { busyWith, coalesced, complain, withdrawComplaint } from "./work.js";

/** @import {State} from "./state.js" */

/** Browsers refuse to rewrite the address many times a second. */
const PAUSE_MS = 120;

/** The link that is being read. The address must not be rewritten meanwhile. */
let awaited = /** @type {Promise<unknown> | null} */ (null);
/** The view that a jump is about to leave. */
let left = /** @type {string | null} */ (null);

const save = coalesced(async () => {
  if (awaited) return;
  const link = writeLink();
  if (left !== null && left !== link) {
    history.replaceState(null, "", left);
    history.pushState(null, "", link);
    left = null;
  } else {
    history.replaceState(null, "", link);
  }
  await new Promise((resolve) => setTimeout(resolve, PAUSE_MS));
});

/** Back will return to the view as it is now. It is called before a jump. */
export function remember() {
  left = writeLink();
}

async function restore() {
  const reading = readLink(location.hash).catch((problem) => ({ view: null, problem }));
  [awaited, left] = [reading, null];
  const { view, problem } = await reading;
  if (awaited !== reading) return;
  awaited = null;
  if (view) update(view);
  if (problem) complain(problem);
  else withdrawComplaint();
}

export async function followLink() {
  await restore();
  addEventListener("popstate", () => busyWith(restore()));
  watch(/** @type {(keyof State)[]} */ (Object.keys(state)), save);
}
