import assert from "node:assert/strict";
import { describe, test } from "node:test";
import {
  SELECTED,
  TWO_GUESTS,
  lengthIn,
  near,
  report,
  seconds,
  syncline,
  testInBoth,
  viewerOf,
} from "./harness.js";
import { guestLog } from "./inputs.js";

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

  test("Back and a link restore a stall's outlines, and the list keeps the other stalls", async (t) => {
    const viewer = await open(t, "#v=2&panel=stalls");
    const seen = async (viewer) => [await viewer.text("#stalls"), await viewer.painted("#overlay")];
    await viewer.click("#stalls td button");
    const first = await seen(viewer);
    await viewer.click("#stalls tr:nth-of-type(3) td button");
    await viewer.back();
    assert.deepEqual(await seen(viewer), first);
    assert.deepEqual(await seen(await open(t, `#${await viewer.link()}`)), first);
  });

  test("a stall offers its critical path", async (t) => {
    const viewer = await open(t, "#v=2&panel=stalls");
    const [{ time, length, machine, task }] = JSON.parse(syncline("stalls", "--json", TWO_GUESTS)).stalls;
    const range = [`--from=${seconds(time)}`, `--to=${seconds(time + length)}`];
    const [{ sentence }] = JSON.parse(
      syncline("why", "--json", "-m", machine, "-t", task.tid, ...range, TWO_GUESTS),
    ).spans;
    await viewer.click('#stalls button:text("Why?")');
    assert.ok((await viewer.text("#why")).includes(sentence));
  });

  test("the rows that a table leaves out can be opened", async (t) => {
    const viewer = await open(t, "#v=2&panel=stalls");
    const rows = () => viewer.page.locator("#stalls tr").count();
    const [before, more] = [await rows(), await viewer.text("#stalls section + section caption")];
    await viewer.click("#stalls section + section caption button");
    assert.equal(await rows(), before + Number(more.match(/\d+/)));
  });
});

describe("requests in a guest's log", () => {
  const open = viewerOf(TWO_GUESTS, guestLog);
  const [BEGIN, END] = ["start request (\\d+)", "finish request (\\d+)"];
  const worst = () =>
    JSON.parse(syncline("why", "--json", "--begin", BEGIN, "--end", END, TWO_GUESTS, guestLog()));

  testInBoth(
    "a click on the longest draws its critical path, which a link restores and Back undoes",
    async (t) => {
      const [
        viewer,
        {
          count,
          spans: [span],
        },
      ] = [await open(t), worst()];
      await viewer.click('button[value="latency"]');
      await viewer.choose({ "#spans-kind": { label: "between two lines or events…" } });
      await viewer.page.fill("#spans-begin", BEGIN);
      await viewer.page.fill("#spans-end", END);
      await viewer.press("Enter");
      assert.match(await viewer.text("#latency-summary"), new RegExp(`^${count} spans · median`));
      await viewer.click("#latency-longest button");
      assert.ok((await viewer.text("#why")).includes(span.sentence));
      const { from, to } = await viewer.view();
      near((from + to) / 2, (span.begin + span.end) / 2, 1);
      const step = span.path.reduce((longest, step) =>
        step.to - step.from > longest.to - longest.from ? step : longest,
      );
      const track = `thread/${step.machine}/${step.tid}`;
      assert.ok((await viewer.tracks(".gathered")).includes(track));
      for (const id of ["path", track])
        assert.ok((await viewer.hover(id, (step.from + step.to) / 2)).includes(step.what));

      const again = await open(t, `#${await viewer.link()}`);
      assert.deepEqual(
        [await again.text("#why"), await again.tracks()],
        [await viewer.text("#why"), await viewer.tracks()],
      );
      await viewer.back();
      assert.deepEqual(await viewer.tracks(".gathered"), []);
    },
  );

  test("the histogram leads to a span, and a mistyped pattern is explained", async (t) => {
    const viewer = await open(t, "#v=2&panel=latency&spans.kind=wakeups");
    const { groups } = JSON.parse(syncline("latency", "--json", "--wakeups", TWO_GUESTS));
    const { x, y, width } = await viewer.box("#latency-plot");
    await viewer.page.mouse.click(x + width * 0.9, y + 10);
    await viewer.settled();
    const [, from, to] = (await viewer.link()).get("why").split("/");
    assert.equal(to - from, groups[0].max);
    const mistyped = await open(t, "#v=2&panel=latency&spans.kind=between&spans.begin=(&spans.end=x");
    assert.match(await mistyped.text("#latency-summary.bad"), /\(/);
  });

  test("a log line offers the path from its thread's previous line", async (t) => {
    const [
      viewer,
      {
        spans: [span],
      },
    ] = [await open(t), worst()];
    await viewer.search(`finish request ${span.key}`);
    assert.match(await viewer.text(SELECTED), new RegExp(`request ${span.key}$`));
    await viewer.click('#details button:text("Why?")');
    assert.ok((await viewer.text("#why")).includes(span.sentence));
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
