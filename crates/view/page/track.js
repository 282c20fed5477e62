// A track is named by parts, such as ["cpu", "web", "0"]. Joined, they are its id in the state and in links.

import { depthOf, recording } from "./recording.js";

export const ROW_HEIGHT = 26;
/** The id of the row that shows the whole of a critical path. The server does not know it. */
export const PATH_TRACK = "path";

/** @param {string[]} parts */
export const trackId = (parts) => parts.map((part) => part.replace(/[%/]/g, encodeURIComponent)).join("/");

/** @param {string} id */
export const partsOf = (id) => id.split("/").map((part) => part.replace(/%25|%2F/g, decodeURIComponent));

/**
 * The index of the track's machine, or -1 if a link names one that was not loaded.
 * @param {string} id
 */
export function machineOf(id) {
  const [kind, owner] = partsOf(id);
  if (["cpu", "vcpu", "thread"].includes(kind))
    return recording.machines.findIndex(({ name }) => name === owner);
  return recording.inputs.find(({ name }) => name === owner)?.machine ?? -1;
}

/**
 * Until its drawing tells how many rows it has.
 * @param {string} id
 */
export function usualRows(id) {
  return partsOf(id)[0] === "vcpu" ? depthOf(machineOf(id)) + 1 : 1;
}

/** @param {string} id */
export const isPlot = (id) => ["field", "delay"].includes(partsOf(id)[0]);

/** @param {string} id */
export const rowHeightOf = (id) => (isPlot(id) ? ROW_HEIGHT * 3 : ROW_HEIGHT);
