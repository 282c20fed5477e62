import assert from "node:assert/strict";
import { describe, test } from "node:test";
import {
  SELECTED,
  TWO_GUESTS,
  folderOf,
  lengthIn,
  near,
  report,
  seconds,
  testInBoth,
  viewerOf,
} from "./harness.js";
import { capture } from "./inputs.js";

describe("a host with two guests", () => {
  const open = viewerOf(TWO_GUESTS);

  testInBoth("tracks are grouped by machine, and each vCPU lies above its host thread", async (t) => {
    const viewer = await open(t);
    assert.deepEqual((await viewer.texts(".machine .fold")).sort(), ["db", "host", "web"]);
    const names = await viewer.texts('[data-track="vcpu/web/1"] .name');
    assert.match(names.join("|"), /^CPU 1\|↳ hostthread \d+$/);

    const exits = report(TWO_GUESTS, "-e", "kvm_exit,kvm_entry", "-t", names[1].split(" ").at(-1));
    const index = exits.findIndex(({ event }, index) => index > 3000 && event === "kvm_entry");
    const [entry, exit] = [exits[index].time, exits[index + 1].time];
    await viewer.show(2 * entry - exit, 2 * exit - entry);
    assert.match(
      await viewer.hover("vcpu/web/1", (entry + exit) / 2, 1),
      new RegExp(`^host CPU ${exits[index].cpu} in the guest`),
    );
    assert.match(await viewer.hover("vcpu/web/1", exit + (exit - entry) / 200, 1), /in the hypervisor/);
  });

  testInBoth("the wheel zooms about the pointer, and dragging and WASD move the view", async (t) => {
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
    const events = report(TWO_GUESTS, "-e", "kvm_msr,write_msr", "-m", "host,web");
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

  testInBoth(
    "a click in the graph selects its event in the table, and the table moves the graph",
    async (t) => {
      const viewer = await open(t, "#v=1&axis=clock");
      const switches = report(TWO_GUESTS, "-e", "sched_switch", "-m", "db", "-c", "0");
      const { time, fields } = switches[switches.length >> 1];
      await viewer.show(time - 200, time + 200);
      await viewer.page.mouse.click(...(await viewer.point("vcpu/db/0", time)));
      await viewer.settled();
      assert.equal(await viewer.text(`${SELECTED} span`), seconds(time));
      assert.ok((await viewer.text("#details")).includes(`next_pid${fields.next_pid}`));
      await viewer.press("PageDown");
      const [moved, { from, to }] = [(await viewer.text(`${SELECTED} span`)) * 1e9, await viewer.view()];
      assert.ok(moved > time + 200 && from < moved && moved < to);
    },
  );

  test("the tooltip follows the picture when a key moves it", async (t) => {
    const viewer = await open(t);
    await viewer.show(40e9, 40.002e9);
    const before = await viewer.hover("vcpu/db/0", 40.001e9, 1);
    await viewer.press(..."dddddddddddddddd");
    const { from, length } = await viewer.view();
    const after = await viewer.text("#tooltip");
    assert.notEqual(after, before);
    assert.equal(await viewer.hover("vcpu/db/0", from + length / 2, 1), after);
  });

  testInBoth("markers snap to the events that are pointed at or clicked", async (t) => {
    const viewer = await open(t, "#v=2&axis=clock&filter.event=sched_switch");
    const switches = report(TWO_GUESTS, "-e", "sched_switch", "--from=40", "--to=40.1");
    const guest = switches.findLast(({ machine, cpu }) => machine === "db" && cpu === 0);
    const host = switches.findLast(({ machine, time }) => machine === "host" && time < guest.time);
    const [hostTrack, length] = [`cpu/host/${host.cpu}`, guest.time - host.time];
    await viewer.show(host.time - length / 2, guest.time + length / 2);
    await viewer.hover(hostTrack, host.time + length / 300);
    await viewer.press("1");
    await viewer.hover("vcpu/db/0", guest.time);
    await viewer.press("2");
    assert.deepEqual(await viewer.texts(".marker"), [`A ${seconds(host.time)}`, `B ${seconds(guest.time)}`]);
    assert.match(await viewer.text("#distance"), /±/);

    await viewer.click("#marker-b");
    await viewer.clickAt(hostTrack, host.time);
    assert.equal(await viewer.text("#distance"), "B − A = 0 ns");
    await viewer.press("Escape");
    await viewer.clickAt(hostTrack, host.time + length / 2);
    await viewer.press("2");
    near(lengthIn(await viewer.text("#distance")), length / 2, length / 100);
  });

  test("an exit that was preempted tells its whole length", async (t) => {
    const viewer = await open(t);
    const tid = (await viewer.text('[data-track="vcpu/web/1"] .name + .name')).split(" ").at(-1);
    const events = report(
      TWO_GUESTS,
      "-m",
      "host",
      "-t",
      tid,
      "-e",
      "kvm_exit,kvm_entry,sched_switch",
      "--from=40",
    );
    const index = events.findIndex(
      ({ decoded }, at) => decoded.prev_state?.startsWith("R") && events[at + 1].event === "kvm_entry",
    );
    const [exit, leave, entry] = events.slice(index - 1, index + 2).map(({ time }) => time);
    await viewer.show(2 * exit - leave, 2 * leave - exit);
    const text = await viewer.hover("vcpu/web/1", (exit + leave) / 2, 1);
    near(lengthIn(text.split("The whole exit takes")[1]), entry - exit, (entry - exit) / 100);
  });

  test("no label of the axis is cut by an edge", async (t) => {
    const viewer = await open(t, "#v=2&from=40000900000&to=40011100000&axis=clock");
    const [labels, { width }] = [await viewer.painted("#axis"), await viewer.box("#axis")];
    const times = labels.filter(({ text }) => text.endsWith(" s"));
    assert.ok(times.length > 3 && times.every(({ left, right }) => left >= 0 && right <= width));
  });

  test("a plot names its machines, and a click on its spike selects both events", async (t) => {
    const viewer = await open(t, "#v=2&axis=clock");
    await viewer.click("#open-plot");
    await viewer.choose({ "#plot-type": "delay", "#plot-input": "host-web.dat" });
    assert.equal(await viewer.text("#plot-end-input option:checked"), "web · host-web.dat");
    await viewer.choose({
      "#plot-event": "sched_waking",
      "#plot-field": "pid",
      "#plot-end-event": "sched_switch",
      "#plot-end-field": "next_pid",
    });
    await viewer.click("#plot-form .primary");
    const track = "delay/host-web.dat/sched_waking/pid/host-web.dat/sched_switch/next_pid";
    assert.equal(await viewer.text(`[data-track="${track}"] .name`), "sched_waking → sched_switchin web");

    const [woken, delays] = [new Map(), []];
    for (const { time, fields } of report(TWO_GUESTS, "-m", "web", "-e", "sched_waking,sched_switch")) {
      if (woken.has(fields.next_pid)) delays.push([woken.get(fields.next_pid), time]);
      woken.delete(fields.next_pid);
      if ("pid" in fields) woken.set(fields.pid, time);
    }
    const [wake, run] = delays.reduce((worst, each) =>
      each[1] - each[0] > worst[1] - worst[0] ? each : worst,
    );
    near(lengthIn((await viewer.hover(track, wake)).split(" to ").at(-1)), run - wake, (run - wake) / 100);
    await viewer.clickAt(track, wake);
    assert.equal(await viewer.text(`${SELECTED} span`), seconds(wake));
    assert.equal(await viewer.text("#marker-b"), `B ${seconds(run)}`);
  });

  test("a plot keeps all 64 bits of a value", async (t) => {
    const track = "field/host.dat/kvm_entry/rip";
    const viewer = await open(t, `#v=2&tracks=${track}`);
    const { time, text } = report(
      TWO_GUESTS,
      "-e",
      "kvm_entry",
      "-g",
      "rip 0xffff.*[13579bdf]$",
      "-n",
      "1",
    )[0];
    await viewer.show(time - 200, time + 200);
    assert.equal(await viewer.hover(track, time), BigInt(text.split(" ").at(-1)).toLocaleString("en-US"));
  });

  test("in Tracks, Enter adds a match, a machine can be hidden, and Reset keeps plots and can be undone", async (t) => {
    const plot = "field/host.dat/kvm_entry/rip";
    const viewer = await open(t, `#v=2&tracks=${plot}&tracks=vcpu/db/0`);
    await viewer.press("t");
    await viewer.page.locator("#track-search").fill("web worker-0-178");
    await viewer.press("Enter", "t");
    await viewer.click('#machine-list label:has-text("db")');
    const chosen = [plot, "thread/web/178"];
    assert.deepEqual(await viewer.tracks(), chosen);
    await viewer.click("#tracks-reset");
    for (const id of [plot, "cpu/host/0", "vcpu/db/0"]) assert.ok((await viewer.tracks()).includes(id), id);
    await viewer.click("#tracks-reset");
    assert.deepEqual(await viewer.tracks(), chosen);
  });

  test("in Tracks, Enter prefers a whole name, and with no match the dialog stays and says so", async (t) => {
    const viewer = await open(t, "#v=2&page=clocks&tracks=cpu/host/0");
    await viewer.click("#open-tracks");
    await viewer.page.fill("#track-search", "nothing");
    await viewer.press("Enter");
    assert.match(await viewer.text("dialog[open] #track-list"), /No track/);
    await viewer.page.fill("#track-search", "worker-1");
    await viewer.press("Enter");
    assert.match(await viewer.text('[data-track^="thread"] .name'), /^worker-1\d+$/);
    assert.ok((await viewer.tracks())[1].startsWith("thread/web/"));
  });

  test("the Plot dialog starts on the reference, and can be left with no plot", async (t) => {
    const viewer = await open(t, "#v=2&tracks=cpu/host/0");
    await viewer.click("#open-plot");
    assert.equal(await viewer.page.inputValue("#plot-input"), "host.dat");
    await viewer.click("#plot-cancel");
    assert.deepEqual([await viewer.texts("dialog[open]"), await viewer.tracks()], [[], ["cpu/host/0"]]);
  });

  test("a plot says once that time was not recorded", async (t) => {
    const plot = "field/host.dat/kvm_entry/rip";
    const painted = await (
      await open(t, `#v=2&tracks=${plot}&from=35000000000&to=38000000000`)
    ).painted(`[data-track="${plot}"] canvas`);
    assert.equal(painted.filter(({ text }) => text === "not recorded").length, 1);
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
    for (const row of [1, 2])
      assert.match(await viewer.hover(leaf, time, row), /host CPU \d.* in the (guest|hypervisor)/);
  });
});

describe("slices and spans", () => {
  const slice = (name, ts, dur) => ({ ph: "X", name, pid: 7, tid: 7, ts, dur });
  const traceEvents = [slice("parse", 1100, 300), slice("request", 1000, 900), slice("lex", 1150, 100)];
  const open = viewerOf(() => folderOf({ "app.json": JSON.stringify({ traceEvents }) }));

  testInBoth("lie below their parents, and a click marks both ends of one", async (t) => {
    const [viewer, track] = [await open(t), "slices/app.json/7"];
    const names = [];
    for (const row of [0, 1, 2]) names.push((await viewer.hover(track, 1200e3, row)).split(" ")[0]);
    assert.deepEqual(names, ["request", "parse", "lex"]);
    await viewer.clickAt(track, 1300e3, 1);
    assert.equal(await viewer.text("#distance"), "B − A = 300 µs");
    assert.match(await viewer.text("#details"), /parse.*Length300 µs/);
    await viewer.click('#details button:text("Why?")');
    assert.match(await viewer.text("#why"), /^parse .*took 300 µs/);
  });
});

describe("a capture", () => {
  const open = viewerOf(() => capture([100, 200, 300]));

  test("has a track of its packets", async (t) => {
    const viewer = await open(t);
    assert.equal(await viewer.text(".track .name"), "eth0.pcappackets");
    const { from, length } = await viewer.view();
    assert.match(await viewer.hover("events/eth0.pcap", from + length / 2), /10\.0\.0\.1.*10\.0\.0\.2/);
  });
});
