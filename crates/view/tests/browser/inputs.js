// Inputs that the tests make up.

import { join } from "node:path";
import { TWO_GUESTS, folderOf, once, report } from "./harness.js";

/** In Tokyo. */
const BOOT = Date.parse("2026-03-01T21:00:00Z");

/** A log of the sample's guest `web`, in which one thread starts and finishes requests in its turns on a CPU. */
export const guestLog = once(() => {
  const exits = report(TWO_GUESTS, "-m", "web", "-e", "sched_switch", "-F", 'prev_comm ~ "worker*"');
  const counts = new Map();
  const lines = exits.map(({ raw, fields: { prev_pid: tid } }) => {
    const count = counts.get(tid) ?? 0;
    counts.set(tid, count + 1);
    const micros = Math.floor(raw / 1000) - 3;
    const stamp = new Date(BOOT + Math.floor(micros / 1000)).toISOString().slice(0, -1);
    const message = `${count % 2 ? "finish" : "start"} request ${count >> 1}${tid}`;
    return `${stamp}${String(micros % 1000).padStart(3, "0")}+09:00 INFO shop[${tid}]: ${message}\n`;
  });
  return join(folderOf({ "web.log": lines.join("") }), "web.log");
});
