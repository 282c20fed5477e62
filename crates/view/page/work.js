// Schedules the page's work, and shows while any is left.

import { byId } from "./dom.js";

let unfinished = 0;

/** @param {number} change */
function count(change) {
  unfinished += change;
  document.body.ariaBusy = String(unfinished > 0);
}

/** @param {unknown} problem */
export const messageOf = (problem) => (problem instanceof Error ? problem.message : String(problem));

/** @param {unknown} problem */
export function complain(problem) {
  const banner = byId("problem");
  banner.textContent = messageOf(problem);
  banner.hidden = false;
  banner.onclick = withdrawComplaint;
}

export const withdrawComplaint = () => (byId("problem").hidden = true);

addEventListener("unhandledrejection", (event) => complain(event.reason));

/**
 * @template T
 * @param {Promise<T>} promise
 */
export function busyWith(promise) {
  count(1);
  // What awaits the promise may start more work, and the page is not idle in between.
  return promise.finally(() => setTimeout(count, 0, -1));
}

/**
 * Runs one `job` at a time. Any number of calls during a run cause one more.
 * @param {() => Promise<void>} job
 */
export function coalesced(job) {
  let [running, wanted] = [false, false];
  const run = async () => {
    await Promise.resolve();
    while (wanted) {
      wanted = false;
      await job().catch(complain);
    }
    running = false;
  };
  return () => {
    wanted = true;
    if (running) return;
    running = true;
    busyWith(run());
  };
}

/**
 * Runs one `move` at a time, by the sum of the steps that were asked for since the last, so that none is dropped.
 * @param {(steps: number) => Promise<void>} move
 */
export function stepper(move) {
  let pending = 0;
  const run = coalesced(async () => {
    const steps = pending;
    pending = 0;
    if (steps !== 0) await move(steps);
  });
  return (/** @type {number} */ step) => {
    pending += step;
    run();
  };
}

/**
 * Runs `paint` before the next frame, however often it is asked for.
 * @param {() => void} paint
 */
export function perFrame(paint) {
  let asked = false;
  return () => {
    if (asked) return;
    asked = true;
    count(1);
    requestAnimationFrame(() => {
      asked = false;
      paint();
      count(-1);
    });
  };
}
