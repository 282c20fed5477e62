import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { NARROW, TWO_GUESTS, folderOf, simulated, testInBoth, viewerOf } from "./harness.js";

describe("a host with two guests", () => {
  const open = viewerOf(TWO_GUESTS);

  for (const width of [900, 1280]) {
    testInBoth(`at ${width} px, nothing is cut off or leaves the window`, async (t) => {
      const link =
        "#v=2&selected=9000@host-web.dat&a=90000@host.dat&b=9000@host-web.dat&placing=recorded&search=kvm";
      const viewer = await open(t, link, { viewport: { width, height: 700 } });
      const isInside = ({ x, y, ...box }) =>
        x >= 0 && y >= 0 && x + box.width <= width && y + box.height <= 700;
      for (const part of ["#distance", "#open-help", "#details", "#rows .row > :last-child"]) {
        assert.ok(isInside(await viewer.box(part)), part);
      }
      assert.ok((await viewer.box("#rows .row > :last-child")).width > 100);
      const { from, length } = await viewer.view();
      for (const share of [0.3, 0.45, 0.55]) {
        await viewer.hover("vcpu/db/0", from + length * share, 1);
        assert.ok(isInside(await viewer.box("#tooltip")));
      }
    });
  }

  test("help opens with ?, and the theme follows the system and the button, also after a reload", async (t) => {
    const viewer = await open(t, "", { colorScheme: "dark" });
    const background = () => viewer.page.evaluate(() => getComputedStyle(document.body).backgroundColor);
    const dark = await viewer.picture("cpu/host/0");
    assert.equal(await background(), "rgb(18, 21, 28)");
    await viewer.click("#theme");
    assert.equal(await background(), "rgb(255, 255, 255)");
    assert.notEqual(await viewer.picture("cpu/host/0"), dark);
    await viewer.page.reload();
    await viewer.settled();
    assert.equal(await background(), "rgb(255, 255, 255)");
    await viewer.press("?");
    assert.match(await viewer.text("dialog[open]"), /Zoom in and out/);
  });
});

describe("nested guests", () => {
  const open = viewerOf("samples/nested-agent");

  test("red bars leave the task's name in sight", async (t) => {
    const viewer = await open(t, "#v=2&tracks=cpu/leaf/0");
    await viewer.goTo("3.678");
    await viewer.press(..."wwww");
    const texts = (await viewer.painted('[data-track="cpu/leaf/0"] canvas')).map(({ text }) => text);
    assert.ok(texts.includes("init") && texts.includes("sleep ran instead"), String(texts));
  });

  test("what a host took of a task is said right below that task", async (t) => {
    const viewer = await open(t, "#v=2&tracks=cpu/leaf/0");
    await viewer.goTo("3.678");
    const { from, length } = await viewer.view();
    assert.match(
      await viewer.hover("cpu/leaf/0", from + length / 2),
      /^init 1 · [\d.]+ msA host took.*ran instead/,
    );
  });
});

describe("steps of the wall clock", () => {
  const open = viewerOf("samples/perf-clock-step");

  test("no caption or flag on the axis covers another", async (t) => {
    const viewer = await open(t, "#v=2&axis=wall&selected=40@shop.log", NARROW);
    const { from, length } = await viewer.view();
    const [a, b] = [0.09, 0.08].map((share) => Math.round(from + length * share));
    const marked = await open(t, `#${await viewer.link()}&a=${a}&b=${b}`, NARROW);
    const captions = (await marked.painted("#axis")).filter(({ text }) => text.includes(" "));
    const labels = [...captions, ...(await marked.painted("#overlay"))].sort(
      (one, other) => one.left - other.left,
    );
    assert.ok(labels.length >= 5, JSON.stringify(labels));
    labels.slice(1).forEach(({ text, left }, index) => assert.ok(left > labels[index].right, text));
  });
});

describe("long names", () => {
  const traceEvents = [{ ph: "X", name: "long".repeat(60), pid: 7, tid: 7, ts: 1000, dur: 900 }];
  const open = viewerOf(() => folderOf({ "app.json": JSON.stringify({ traceEvents }) }));
  const overflows = (viewer, selector) =>
    viewer.page.locator(selector).evaluateAll((all) => all.map((one) => one.scrollWidth > one.clientWidth));

  test("are wrapped in the sentence of a critical path", async (t) => {
    const viewer = await open(t, "#v=2&panel=latency", NARROW);
    await viewer.click("#latency-longest button");
    assert.deepEqual(await overflows(viewer, "#why"), [false]);
  });

  const openTiers = viewerOf("samples/tiers");

  test("of inputs are wrapped in their machine's heading, with their bounds", async (t) => {
    const viewer = await openTiers(t, "", { viewport: { width: 420, height: 700 } });
    assert.deepEqual(await overflows(viewer, ".inputs"), [false, false, false]);
  });
});

describe("a host with 64 CPUs and two repaired guests", () => {
  const open = viewerOf(() => simulated("repaired"));

  testInBoth("pinned tracks leave room for the others", async (t) => {
    const pinned = Array.from({ length: 40 }, (_, cpu) => `&pinned=cpu/host/${cpu}`).join("");
    const viewer = await open(t, `#v=2${pinned}`, NARROW);
    assert.equal((await viewer.tracks()).filter((id) => id.startsWith("cpu/host/")).length, 64);
    assert.ok((await viewer.box("#machines")).height >= (await viewer.box("#pinned")).height - 1);
    const { from, length } = await viewer.view();
    for (const track of ["cpu/host/39", "cpu/host/63"]) {
      await viewer.hover(track, from + length / 2);
      assert.match(await viewer.text(`[data-track="${track}"] .name`), /CPU \d\d/);
    }
  });

  test("each guest has a banner that steps through its own impossible events", async (t) => {
    const viewer = await open(t);
    assert.equal((await viewer.text("#banners")).match(/was repaired/g).length, 2);
    for (const guest of ["web", "db"]) {
      await viewer.click(`.banner:has-text("${guest}.dat") button:text("Show the worst")`);
      await viewer.press("i");
      assert.match((await viewer.link()).get("selected"), new RegExp(`@.*${guest}.dat$`));
      const [track, list] = [
        await viewer.box(`[data-track="vcpu/${guest}/0"]`),
        await viewer.box("#machines"),
      ];
      assert.ok(track.y >= list.y - 1 && track.y + track.height <= list.y + list.height + 1);
    }
  });

  test("lost events have a banner that leads to them", async (t) => {
    const viewer = await open(t);
    const whole = await viewer.view();
    await viewer.click('.banner:has-text("host.dat lost") button');
    const { from, to, length } = await viewer.view();
    const lost = whole.from + whole.length * 0.51;
    assert.ok(length < whole.length && from < lost && lost < to);
    assert.match(await viewer.hover("cpu/host/0", lost), /events lost/);
  });
});
