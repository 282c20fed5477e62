// Where the markers are, and how far apart.

import { byId, fill, make } from "../dom.js";
import { bound, exactDuration, instant } from "../format.js";
import { focusTime } from "../graph/pointer.js";
import { distanceError, mark } from "../selection.js";
import { state, watch } from "../state.js";

const NAMES = /** @type {const} */ (["a", "b"]);

function render() {
  for (const name of NAMES) {
    const marker = state[name];
    const axis = state.axis === "wall" && !marker?.event ? "clock" : state.axis;
    fill(
      byId(`marker-${name}`),
      make("b", {}, name.toUpperCase()),
      marker && ` ${instant(marker.event ?? marker, axis)}`,
    );
  }
  const { a, b } = state;
  const error = a && b && distanceError(a, b);
  const margin = error === 0 ? "" : ` ${bound(error)}`;
  byId("distance").textContent = a && b ? `B − A = ${exactDuration(b.time - a.time)}${margin}` : "";
}

export function startMarkers() {
  for (const name of NAMES) byId(`marker-${name}`).onclick = () => mark(name, focusTime());
  watch(["a", "b", "axis"], render);
}
