import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { TWO_GUESTS, lengthIn, near, report, seconds, syncline, testInBoth, viewerOf } from "./harness.js";

describe("a host with two guests", () => {
  const open = viewerOf(TWO_GUESTS);

  testInBoth("a stall is marked with its extent, its task and its culprit", async (t) => {
    const viewer = await open(t, "#v=2&axis=clock");
    await viewer.click('button[value="stalls"]');
    const [stall] = JSON.parse(syncline("stalls", "--json", TWO_GUESTS)).stalls;
    await viewer.click("#stalls td button");
    assert.equal(await viewer.text("#marker-a"), `A ${seconds(stall.time)}`);
    near(lengthIn(await viewer.text("#distance")), stall.length, 1);
    const tracks = await viewer.tracks(".gathered");
    const { thread } = stall.causes.find(({ by }) => by).by;
    assert.equal(tracks[0], `thread/${stall.machine}/${stall.task.tid}`);
    assert.ok(tracks.includes(`thread/${thread.machine}/${thread.tid}`));
    const labels = (await viewer.painted("#overlay")).map(({ text }) => text);
    assert.ok(labels.includes("stalled") && labels.includes("had the CPU"));
    assert.equal(await viewer.text("#stalls td button"), seconds(stall.time));
  });

  test("the rows that a table leaves out can be opened", async (t) => {
    const viewer = await open(t, "#v=2&panel=stalls");
    const rows = () => viewer.page.locator("#stalls tr").count();
    const [before, more] = [await rows(), await viewer.text("#stalls section + section caption")];
    await viewer.click("#stalls section + section caption button");
    assert.equal(await rows(), before + Number(more.match(/\d+/)));
  });
});

describe("perf's samples", () => {
  const PERF = "samples/perf-tod";
  const open = viewerOf(PERF);

  testInBoth("the flame graph adds up those of the marked range", async (t) => {
    const all = report(PERF, "--stacks").filter(({ event }) => event === "cpu-clock");
    const samples = all.slice(all.length >> 2, all.length >> 1);
    const viewer = await open(t, `#v=2&panel=flame&a=${samples[0].time}&b=${samples.at(-1).time}`);
    assert.equal(parseInt((await viewer.text("#flame p")).replace(",", "")), samples.length);
    const own = samples.filter(({ comm }) => comm === "worker-1");
    const frame = '.flames button:text-is("worker-1")';
    const [part, whole] = [await viewer.box(frame), await viewer.box(".flames")];
    near(part.width / whole.width, own.length / samples.length, 0.002);
    await viewer.click(frame);
    near((await viewer.box(frame)).width, whole.width, 20);
  });

  test("a sample's call chain is in sight, with offsets in its modules", async (t) => {
    const viewer = await open(t);
    await viewer.search("worker-1 cpu-clock");
    assert.match(await viewer.text("#details .stack"), /\+0x[\da-f]+/);
    assert.ok((await viewer.box("#details .stack li")).y < 760);
  });
});
