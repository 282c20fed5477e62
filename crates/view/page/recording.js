// What was loaded, which never changes.

import { ask } from "./api.js";
import { make } from "./dom.js";

export const recording = await ask("overview", {});
export const origin = BigInt(recording.origin);

const HUES = [258, 310, 170, 65, 215, 345, 130];

/** @param {number} machine */
export const machineHue = (machine) => HUES[machine % HUES.length];

/**
 * Gives an element the colour of a machine.
 * @template {HTMLElement} Type
 * @param {Type} element
 * @param {number} machine
 */
export function tinted(element, machine) {
  element.style.setProperty("--hue", String(machineHue(machine)));
  return element;
}

/** @param {number} machine */
export const machineDot = (machine) => tinted(make("span", { className: "dot" }), machine);

/**
 * The name of an input's machine.
 * @param {number} input
 */
export const ownerOf = (input) => recording.machines[recording.inputs[input].machine].name;

/**
 * How many machines host this one.
 * @param {number} machine
 * @returns {number}
 */
export function depthOf(machine) {
  const { parent } = recording.machines[machine];
  return parent === null ? 0 : depthOf(parent) + 1;
}

/**
 * The first input of those that one clock stamped.
 * @param {number} input
 * @returns {number}
 */
export function clockOf(input) {
  const { basis, via } = recording.inputs[input];
  return basis === "same clock" && via !== null ? clockOf(via) : input;
}
