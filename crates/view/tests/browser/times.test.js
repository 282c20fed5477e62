import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { describe, test } from "node:test";
import { SELECTED, TWO_GUESTS, lengthIn, near, report, syncline, testInBoth, viewerOf } from "./harness.js";
import { guestLog } from "./inputs.js";

describe("perf and a log, through steps of the wall clock", () => {
  const STEPPED = "samples/perf-clock-step";
  const open = viewerOf(STEPPED);

  testInBoth(
    "a pasted log line leads to its event, whose time of day is its own stamp in its own zone",
    async (t) => {
      const viewer = await open(t);
      const line = readFileSync(new URL(`../../../../${STEPPED}/shop.log`, import.meta.url), "utf8").split(
        "\n",
      )[500];
      const [event] = report(STEPPED, "-g", `${line.split(": ")[1]}$`);
      await viewer.click("#axis-wall");
      await viewer.goTo(line);
      const { from, length } = await viewer.view();
      near(from + length / 2, event.time, 1);
      assert.ok(length < 1e8);
      assert.equal(await viewer.text(`${SELECTED} span`), `${line.split(" ")[1]}000`);
      assert.match(await viewer.hover("events/shop.log", event.time), /served request/);
      await viewer.choose({ "#zone": "UTC" });
      assert.equal(await viewer.text(`${SELECTED} span`), event.wall.slice(11, -1));
      await viewer.choose({ "#zone": "Asia/Tokyo" });
      assert.match(await viewer.text("#details"), /19:0.*Asia\/Tokyo/);
    },
  );

  test("a link of version 1 shows times of day in UTC", async (t) => {
    assert.match(await (await open(t, "#v=1&axis=wall")).text("#rows .row span"), /^10:01:/);
  });

  test("a time is taken in every form, and markers and stalls follow the axis", async (t) => {
    const viewer = await open(t, "#v=2&axis=wall");
    for (const text of [
      "05:01:30.1",
      "2026-12-31T10:01:30.1Z",
      "[2026-12-31 05:01:30,100] WARN of another log",
    ]) {
      await viewer.goTo(text);
      assert.equal(await viewer.text("#marker-a"), "A 05:01:30.100000000", text);
      await viewer.press("Escape");
    }
    await viewer.goTo("+1h");
    assert.match(await viewer.text("#problem"), /outside the recording/);
    await viewer.goTo("yesterday");
    assert.match(await viewer.text("#problem"), /expected a time/);
    await viewer.click('button[value="stalls"]');
    assert.match(await viewer.text("#stalls p"), /from 05:01:29\.\d+ to 05:02/);
  });

  test("relative time starts at the first event, however far the log's clock was set", async (t) => {
    assert.equal(await (await open(t)).text("#rows .row span"), "0.000000000");
  });

  test("the clocks page lists both steps, no more exactly than they are known", async (t) => {
    const text = await (await open(t, "#v=1&page=clocks")).text("#clocks");
    assert.match(
      text,
      /set back by 1.1 s, between 2\.\d{4} s and 2\.\d{4} s.*set forward by 31.3 s, between 4\.\d{5} s/,
    );
  });
});

describe("a guest's log beside a host with no time of day", () => {
  const open = viewerOf(TWO_GUESTS, () => guestLog());

  test("gives the time of day, to as many digits as are known", async (t) => {
    const viewer = await open(t, "#v=2&axis=wall");
    await viewer.search("start request 50");
    assert.match(await viewer.text(`${SELECTED} span`), /^21:\d\d:\d\d\.\d{6}000$/);
    await viewer.search("kvm_exit");
    assert.match(await viewer.text(`${SELECTED} span`), /^21:\d\d:\d\d\.\d{4,5}$/);
    assert.match(await viewer.text("#details"), /UTC\+09:00 on web/);
    const lines = syncline(
      "report",
      TWO_GUESTS,
      guestLog(),
      "--time=tod",
      "-e",
      "kvm_exit",
      "--from=40",
      "-n",
      "1",
    );
    assert.match(lines, /^2026-03-01T12:\d\d:\d\d\.\d{4,5}Z /);
  });
});

describe("nested guests", () => {
  const open = viewerOf("samples/nested-agent");

  test("the clocks page nests each input under the one that it was aligned with", async (t) => {
    const viewer = await open(t);
    await viewer.click('button[value="clocks"]');
    assert.match(await viewer.text(".tree .tree .tree .clock h2"), /mid-leaf\.dat.*±/);
    assert.match(
      await viewer.text(".tree .tree .clock"),
      /aligned with that of host.dat from the events in both\. Its times are typically right to ±/,
    );
    assert.equal(await viewer.page.locator(".clock canvas").count(), 2);
  });
});

describe("a repaired guest", () => {
  const open = viewerOf("samples/ptp-slew");

  test("a banner says so, and its impossible events can be seen as recorded and as aligned", async (t) => {
    const viewer = await open(t);
    assert.match(await viewer.text("#banners"), /host-web\.dat was repaired\..*impossible events/);
    await viewer.click('#banners button:text("Step through them")');
    assert.match(await viewer.text("#banners"), /shown as recorded/);
    await viewer.press("i");
    assert.match(await viewer.text("#impossible-count"), /^Case 2 of/);
    const [event, recorded] = [(await viewer.link()).get("selected"), await viewer.text(`${SELECTED} span`)];
    assert.match(event, /@host-web\.dat$/);
    await viewer.click('button[value="aligned"]');
    assert.equal((await viewer.link()).get("selected"), event);
    assert.notEqual(await viewer.text(`${SELECTED} span`), recorded);
  });

  test("the steps start from the view, and the worst case is shown beside the window that it missed", async (t) => {
    const viewer = await open(t, "#v=2&placing=recorded");
    const { from, length } = await viewer.view();
    await viewer.show(from + length / 2, from + length);
    await viewer.press("i");
    assert.ok((await viewer.view()).from > from + length * 0.49);
    const some = lengthIn(await viewer.text("#impossible-count"));
    await viewer.click("#impossible-worst");
    assert.ok(lengthIn(await viewer.text("#impossible-count")) > some);
    assert.ok((await viewer.painted("#overlay")).some(({ text }) => text === "the window that it missed"));
  });
});
