// Inputs that the tests make up.

import { join } from "node:path";
import { TWO_GUESTS, folderOf, once, report } from "./harness.js";

/** In Tokyo. */
const BOOT = Date.parse("2026-03-01T21:00:00Z");

/** A log of the sample's guest `web`, whose workers start and finish requests in their turns on a CPU. */
export const guestLog = once(() => {
  const [counts, latest] = [new Map(), new Map()];
  const lines = report(TWO_GUESTS, "-m", "web", "-e", "sched_switch,irq,irq_vectors").map((event, index) => {
    const { time, fields } = latest.get(event.cpu) ?? { fields: {} };
    latest.set(event.cpu, event);
    if (!fields.next_comm?.startsWith("worker")) return "";
    const [tid, count] = [fields.next_pid, counts.get(fields.next_pid) ?? 0];
    counts.set(tid, count + 1);
    // Anywhere from the start of the turn until it ends or is first interrupted.
    const micros = Math.floor((time + (event.time - time) * (0.05 + ((index * 0.618) % 0.9))) / 1000);
    const stamp = new Date(BOOT + Math.floor(micros / 1000)).toISOString().slice(0, -1);
    const message = `${count % 2 ? "finish" : "start"} request ${count >> 1}${tid}`;
    return `${stamp}${String(micros % 1000).padStart(3, "0")}+09:00 INFO shop[${tid}]: ${message}\n`;
  });
  return join(folderOf({ "web.log": lines.sort().join("") }), "web.log");
});

/** A pcap file of raw IP, with an empty UDP packet at each of these microseconds. */
export function capture(times) {
  const words = (...values) => Buffer.from(new Uint32Array(values).buffer);
  const packet = Buffer.from("4500001c00000000401100000a0000010a000002" + "1f901f9100080000", "hex");
  const records = times.flatMap((micros) => [words(1000, micros, packet.length, packet.length), packet]);
  const file = Buffer.concat([words(0xa1b2c3d4, 0x40002, 0, 0, 65535, 101), ...records]);
  return join(folderOf({ "eth0.pcap": file }), "eth0.pcap");
}
