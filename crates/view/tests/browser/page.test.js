import assert from "node:assert/strict";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, before, describe, test } from "node:test";
import { launchBrowser, report, serve, visit } from "./viewer.js";

let browser;
before(async () => (browser = await launchBrowser()));
after(() => browser.close());

/** Serves the inputs for the tests of one suite. */
function viewerOf(...inputs) {
  let server;
  before(async () => (server = await serve(...inputs)));
  after(() => server?.stop());
  return (test, hash = "", options = {}) => visit(test, browser, server.address + hash, options);
}

const near = (actual, expected, margin) =>
  assert.ok(Math.abs(actual - expected) <= margin, `${actual} is not near ${expected}`);
const seconds = (time) => (time / 1e9).toFixed(9);
const SELECTED = '.row[aria-selected="true"]';

describe("a host with two guests", () => {
  const SAMPLE = "samples/kvm-two-guests";
  const open = viewerOf(SAMPLE);

  test("tracks are grouped by machine, and each vCPU lies above its host thread", async (t) => {
    const viewer = await open(t);
    assert.deepEqual((await viewer.texts(".machine h2 button")).sort(), ["db", "host", "web"]);
    const names = await viewer.texts('[data-track="vcpu/web/1"] .name');
    assert.match(names.join("|"), /^CPU 1\|↳ hostCPU 1\/KVM \d+$/);

    const exits = report(SAMPLE, "-e", "kvm_exit,kvm_entry", "-t", names[1].split(" ").at(-1));
    const index = exits.findIndex(({ event }, index) => index > 3000 && event === "kvm_entry");
    const [entry, exit] = [exits[index].time, exits[index + 1].time];
    await viewer.show(2 * entry - exit, 2 * exit - entry);
    assert.match(await viewer.hover("vcpu/web/1", (entry + exit) / 2, 1), /in the guest/);
    assert.match(await viewer.hover("vcpu/web/1", exit + (exit - entry) / 200, 1), /in the hypervisor/);
  });

  test("the wheel zooms about the pointer, and dragging and WASD move the view", async (t) => {
    const viewer = await open(t);
    const [whole, before] = [await viewer.view(), await viewer.picture("cpu/host/0")];
    const fixed = whole.from + whole.length / 4;
    await viewer.hover("cpu/host/0", fixed);
    await viewer.page.mouse.wheel(0, -240);
    await viewer.page.waitForURL((url) => !url.hash.includes(`from=${whole.from}`));
    await viewer.settled();
    const zoomed = await viewer.view();
    near(zoomed.length / whole.length, 0.5, 0.01);
    near((fixed - zoomed.from) / zoomed.length, 0.25, 0.01);
    assert.notEqual(await viewer.picture("cpu/host/0"), before);

    await viewer.page.mouse.down();
    await viewer.page.mouse.move(...(await viewer.point("cpu/host/0", zoomed.from + zoomed.length / 8)));
    await viewer.page.mouse.up();
    await viewer.settled();
    near(((await viewer.view()).from - zoomed.from) / zoomed.length, 1 / 8, 0.01);

    for (const [key, figure, sign] of [
      ["w", "length", -1],
      ["d", "from", 1],
      ["a", "from", -1],
      ["s", "length", 1],
    ]) {
      const earlier = await viewer.view();
      await viewer.press(key);
      assert.equal(Math.sign((await viewer.view())[figure] - earlier[figure]), sign, key);
    }
  });

  test("markers on two clocks give a distance with its bound, and on one clock without", async (t) => {
    const viewer = await open(t, "#v=1&axis=clock");
    const events = report(SAMPLE, "-e", "kvm_msr,write_msr", "-m", "host,web");
    const onHost = events.findIndex(({ event }) => event === "kvm_msr");
    await viewer.filter({ event: "kvm_msr,write_msr", machine: "host,web" });
    assert.equal(await viewer.text("#total"), `${events.length.toLocaleString("en-US")} events`);
    await viewer.search("kvm_msr");
    assert.equal(await viewer.text(`${SELECTED} span`), seconds(events[onHost].time));
    await viewer.press("1", "n", "2");
    assert.match(await viewer.text("#matches"), /^2 of [\d,]+$/);
    assert.match(await viewer.text("#distance"), /^B − A = [\d.]+ [mµn]?s$/);

    await viewer.search("write_msr");
    await viewer.press("2");
    const time = await viewer.text(`${SELECTED} span`);
    const guest = events.find((event) => seconds(event.time) === time && event.machine === "web");
    const [, distance, unit, error, errorUnit] = (await viewer.text("#distance")).match(
      /= (\S+) (\S+) ±(\S+) (\S+)$/,
    );
    const size = { ns: 1, µs: 1e3, ms: 1e6, s: 1e9 };
    near(distance * size[unit], guest.time - events[onHost].time, 0.5);
    near(error * size[errorUnit], guest.error * 1.005, guest.error * 0.0051);
  });

  test("a click in the graph selects its event in the table, and the table moves the graph", async (t) => {
    const viewer = await open(t, "#v=1&axis=clock");
    const switches = report(SAMPLE, "-e", "sched_switch", "-m", "db", "-c", "0");
    const { time, fields } = switches[switches.length >> 1];
    await viewer.show(time - 200, time + 200);
    await viewer.page.mouse.click(...(await viewer.point("vcpu/db/0", time)));
    await viewer.settled();
    assert.equal(await viewer.text(`${SELECTED} span`), seconds(time));
    assert.ok((await viewer.text("#details")).includes(`next_pid${fields.next_pid}`));
    await viewer.press("PageDown");
    const [moved, { from, to }] = [(await viewer.text(`${SELECTED} span`)) * 1e9, await viewer.view()];
    assert.ok(moved > time + 200 && from < moved && moved < to);
  });

  test("the table scrolls to its last event with only a screenful of rows", async (t) => {
    const viewer = await open(t, "#v=1&axis=clock");
    const bar = await viewer.page.locator("#scrollbar").boundingBox();
    await viewer.page.mouse.click(bar.x + 5, bar.y + bar.height - 2);
    await viewer.settled();
    const times = await viewer.texts("#rows .row > :first-child");
    assert.equal(times.at(-1), seconds(report(SAMPLE, "--from=-1ms").at(-1).time));
    assert.ok(times.length < 30);
  });

  test("a link restores the view, the tracks, the filter, the selection and the markers", async (t) => {
    const viewer = await open(t);
    await viewer.page.locator('[data-track="cpu/host/1"] .names').dragTo(viewer.canvas("cpu/host/0"));
    assert.deepEqual((await viewer.tracks()).slice(0, 2), ["cpu/host/1", "cpu/host/0"]);
    await viewer.click('[data-track="vcpu/db/0"] button:text("Pin")');
    await viewer.click('[data-track="vcpu/web/0"] button:text("Hide")');
    await viewer.filter({ filter: 'next_comm ~ "worker*"' });
    await viewer.search("shop");
    await viewer.press("1", "n", "2", "f");
    const seen = async (viewer) => [
      await viewer.tracks("#pinned"),
      await viewer.tracks(),
      await viewer.texts(`#markers, #total, #details, ${SELECTED}`),
      String(await viewer.link()),
    ];
    const original = await seen(viewer);
    assert.deepEqual(original[0], ["vcpu/db/0"]);
    assert.ok(!original[1].includes("vcpu/web/0") && original[2].length === 4);
    assert.deepEqual(await seen(await open(t, `#${await viewer.link()}`)), original);
  });

  test("a link of version 1 keeps its meaning, and a later one is not guessed at", async (t) => {
    const link =
      "#v=1&from=43000000000&to=43001000000&axis=clock&a=43000100000&b=43000350000&tracks=cpu/web/1";
    const viewer = await open(t, link);
    assert.deepEqual(await viewer.view(), { from: 43e9, to: 43.001e9, length: 1e6 });
    assert.deepEqual(
      [await viewer.tracks(), await viewer.text("#distance")],
      [["cpu/web/1"], "B − A = 250 µs"],
    );
    assert.match(await (await open(t, link.replace("v=1", "v=2"))).text("#problem"), /later release/);
  });

  test("a mistyped filter is explained and changes nothing", async (t) => {
    const viewer = await open(t);
    await viewer.filter({ event: "sched_swich" });
    assert.match(await viewer.text("#filter-problem"), /Did you mean `sched_switch`/);
    assert.equal((await viewer.link()).has("filter.event"), false);
  });

  test("a stall leads to its place, where the vCPU's thread is waiting", async (t) => {
    const viewer = await open(t, "#v=1&axis=clock");
    await viewer.click('button[value="stalls"]');
    const [time, , , machine, cpu] = await viewer.texts("#stalls section:first-of-type tr:nth-of-type(2) td");
    await viewer.click("#stalls td button");
    const { from, length } = await viewer.view();
    near(from + length / 4, time * 1e9, 2);
    assert.match(
      await viewer.hover(`vcpu/${machine}/${cpu}`, from + length / 2, 1),
      /preempted|woken|hypervisor/,
    );
  });

  test("a plot shows the delay from a wake-up to the switch", async (t) => {
    const viewer = await open(t);
    await viewer.click("#open-plot");
    const choose = async (list, event) => {
      const value = await viewer.text(`${list} optgroup[label="host.dat"] option:has-text("${event}")`);
      await viewer.page.selectOption(list, { label: value });
    };
    await viewer.page.selectOption("#plot-type", "delay");
    await choose("#plot-event", "sched_waking");
    await viewer.page.selectOption("#plot-field", "pid");
    await choose("#plot-end-event", "sched_switch");
    await viewer.page.selectOption("#plot-end-field", "next_pid");
    await viewer.click("#plot-form .primary");

    const events = report(SAMPLE, "-m", "host", "-e", "sched_waking,sched_switch").slice(5000);
    const wake = events.find(({ event }) => event === "sched_waking");
    const run = events.find(({ time, fields }) => time > wake.time && fields.next_pid === wake.fields.pid);
    await viewer.show(wake.time - 500, wake.time + 500);
    const shown = await viewer.hover(
      "delay/host.dat/sched_waking/pid/host.dat/sched_switch/next_pid",
      wake.time,
    );
    near(
      parseFloat(shown) * (shown.endsWith("ms") ? 1e6 : 1e3),
      run.time - wake.time,
      (run.time - wake.time) / 100,
    );
  });

  test("help opens with ?, and the theme follows the system and the button", async (t) => {
    const viewer = await open(t, "", { colorScheme: "dark" });
    const background = () => viewer.page.evaluate(() => getComputedStyle(document.body).backgroundColor);
    const dark = await viewer.picture("cpu/host/0");
    assert.equal(await background(), "rgb(18, 21, 28)");
    await viewer.click("#theme");
    assert.equal(await background(), "rgb(255, 255, 255)");
    assert.notEqual(await viewer.picture("cpu/host/0"), dark);
    await viewer.press("?");
    assert.match(await viewer.text("dialog[open]"), /Zoom in and out/);
  });
});

describe("nested guests", () => {
  const open = viewerOf("samples/nested-agent");

  test("the innermost CPU lies above a row for each of its hosts", async (t) => {
    const viewer = await open(t);
    const leaf = (await viewer.tracks()).findLast((id) => id.startsWith("vcpu/"));
    const [, machine, cpu] = leaf.split("/");
    assert.equal((await viewer.texts(`[data-track="${leaf}"] .name`)).length, 3);
    const events = report("samples/nested-agent", "-m", machine, "-c", cpu, "--from=96", "--to=97");
    const { time } = events[events.length >> 1];
    await viewer.show(time - 1e6, time + 1e6);
    for (const row of [1, 2]) assert.match(await viewer.hover(leaf, time, row), /in the (guest|hypervisor)/);
  });

  test("the clocks page nests each input under the one that it was aligned with", async (t) => {
    const viewer = await open(t);
    await viewer.click('button[value="clocks"]');
    assert.match(await viewer.text(".tree .tree .tree .clock h2"), /mid-leaf\.dat.*±/);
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
});

describe("perf and a log, through steps of the wall clock", () => {
  const SAMPLE = "samples/perf-clock-step";
  const open = viewerOf(SAMPLE);

  test("a log line leads to its instant, and shows the time of day that it was written at", async (t) => {
    const viewer = await open(t);
    const line = report(SAMPLE, "-g", "served request 500$")[0];
    await viewer.click("#axis-wall");
    await viewer.search("served request 500");
    await viewer.click(SELECTED);
    const { from, length } = await viewer.view();
    near(from + length / 2, line.time, 1);
    assert.ok(length < 1e8);
    assert.equal(await viewer.text(`${SELECTED} span`), line.wall.slice(11, -1));
    assert.match(await viewer.hover("events/shop.log", line.time), /served request 500/);
  });

  test("relative time starts at the first event, however far the log's clock was set", async (t) => {
    assert.equal(await (await open(t)).text("#rows .row span"), "0.000000000");
  });

  test("the clocks page lists both steps", async (t) => {
    const viewer = await open(t, "#v=1&page=clocks");
    assert.match(await viewer.text("#clocks"), /set back .*set forward /);
  });
});

describe("names that look like markup", () => {
  const folder = mkdtempSync(join(tmpdir(), "syncline-"));
  after(() => rmSync(folder, { recursive: true }));
  const [TASK, MARK] = ["<img src=x>", "<script>document.title='ran'</script><b>bold</b>"];
  const change = (time, [prev, from], [next, to]) =>
    `${prev}-${from} [000] d..2. ${time}: sched_switch: prev_comm=${prev} prev_pid=${from} prev_prio=120 ` +
    `prev_state=S ==> next_comm=${next} next_pid=${to} next_prio=120\n`;
  const text = [
    "# tracer: nop\n",
    change("10.000100", ["sh", 6], [TASK, 7]),
    `${TASK}-7 [000] ..... 10.000200: tracing_mark_write: ${MARK}\n`,
    change("10.000900", [TASK, 7], ["sh", 6]),
  ];
  writeFileSync(join(folder, "<i>.txt"), text.join(""));
  const open = viewerOf(join(folder, "<i>.txt"));

  test("stay text in the tracks, the tooltip, the table, the details and the dialogs", async (t) => {
    const viewer = await open(t);
    const [cpu] = await viewer.tracks();
    assert.ok((await viewer.hover(cpu, 10.0005e9)).includes(TASK));
    await viewer.search("<b>");
    await viewer.press("t");
    for (const [place, text] of [
      ["#tracks", TASK],
      ["#tracks", "<i>.txt"],
      [SELECTED, TASK],
      [SELECTED, MARK],
      ["#details", MARK],
      ["#track-list", TASK],
    ]) {
      assert.ok((await viewer.text(place)).includes(text), `${place} lacks ${text}`);
    }
    assert.equal(await viewer.page.locator('img[src="x"], body script, i, b:text-is("bold")').count(), 0);
    assert.equal(await viewer.page.title(), "<i>.txt – Syncline");
  });
});
