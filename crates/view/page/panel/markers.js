// Where the markers are, and how far apart.

import { ask } from "../api.js";
import { byId, fill, make } from "../dom.js";
import { bound, exactDuration, instant } from "../format.js";
import { cursor, focusTime, spotAt } from "../graph/cursor.js";
import { eventsAt } from "../graph/probe.js";
import { detailsOf, distanceError, markerAt, markerOn } from "../selection.js";
import { state, update, watch } from "../state.js";
import { coalesced } from "../work.js";

/** @import {Marker} from "../state.js" */

const NAMES = /** @type {const} */ (["a", "b"]);

/**
 * Puts a marker on the event that is pointed at, or else on the selected one, or else at the pointer.
 * A pointer that has rested since the selection was made points at nothing.
 * @param {"a" | "b"} name
 */
export async function placeMarker(name) {
  const [{ selected }, time] = [state, focusTime()];
  const spot = cursor.isFresh || !selected ? spotAt(cursor.position) : null;
  const pointed = spot && (await eventsAt(spot)).at(name === "a" ? 0 : -1);
  update({ [name]: markerOn(pointed ? await detailsOf(pointed) : selected) ?? markerAt(time) });
}

/** @param {Marker} marker */
async function timeText({ time, event }) {
  return instant(event ?? { time, wall: state.axis === "wall" ? await ask("wall", { time }) : null });
}

const render = coalesced(async () => {
  const { a, b } = state;
  const times = await Promise.all([a, b].map((marker) => marker && timeText(marker)));
  NAMES.forEach((name, index) => {
    fill(byId(`marker-${name}`), make("b", {}, name.toUpperCase()), times[index] && ` ${times[index]}`);
  });
  const error = a && b && distanceError(a, b);
  const margin = error === 0 ? "" : ` ${bound(error)}`;
  byId("distance").textContent = a && b ? `B − A = ${exactDuration(b.time - a.time)}${margin}` : "";
});

export function startMarkers() {
  for (const name of NAMES) {
    const button = byId(`marker-${name}`);
    button.onclick = () => update({ armed: state.armed === name ? null : name });
    watch(["armed"], () => (button.ariaPressed = String(state.armed === name)));
  }
  watch(["a", "b", "axis", "zone"], render);
}
