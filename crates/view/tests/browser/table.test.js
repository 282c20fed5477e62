import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { SELECTED, TWO_GUESTS, folderOf, near, report, seconds, testInBoth, viewerOf } from "./harness.js";

describe("a host with two guests", () => {
  const open = viewerOf(TWO_GUESTS);

  test("the Filter dialog shows a box's whole help, and a filter that leaves nothing says so", async (t) => {
    const viewer = await open(t);
    const total = await viewer.text("#total");
    await viewer.filter({ from: "", grep: "nothing has this" });
    assert.equal(
      await viewer.text("#filter-help"),
      await viewer.page.getAttribute("#filter-by-grep", "title"),
    );
    await viewer.click("#no-events button");
    assert.equal(await viewer.text("#total"), total);
    assert.ok(await viewer.page.isHidden("#no-events"));
  });

  test("the table scrolls to its last event with only a screenful of rows", async (t) => {
    const viewer = await open(t, "#v=1&axis=clock");
    const bar = await viewer.page.locator("#scrollbar").boundingBox();
    await viewer.page.mouse.click(bar.x + 5, bar.y + bar.height - 2);
    await viewer.settled();
    const times = await viewer.texts("#rows .row > :first-child");
    assert.equal(times.at(-1), seconds(report(TWO_GUESTS, "--from=-1ms").at(-1).time));
    assert.ok(times.length < 30);
  });

  test("a mistyped filter is explained and changes nothing", async (t) => {
    const viewer = await open(t);
    await viewer.filter({ event: "sched_swich" });
    assert.match(await viewer.text("#filter-problem"), /Did you mean `sched_switch`/);
    assert.equal((await viewer.link()).has("filter.event"), false);
  });

  testInBoth("search finds what a row shows, and a task as Stalls spells it", async (t) => {
    const viewer = await open(t);
    for (const [text, shown] of [
      ["worker-0 178", /worker-0 178/],
      ["worker-0-178", /worker-0 178/],
      ["KVM_EXIT reason hlt", /kvm_exit.*reason hlt/],
      ["sched_waking ", /sched_waking/],
    ]) {
      await viewer.search(text);
      assert.match(await viewer.text("#matches"), /^[\d,]+ of/, text);
      assert.match(await viewer.text(SELECTED), shown);
    }
  });

  test("quick presses of n all count", async (t) => {
    const viewer = await open(t);
    await viewer.search("kvm_msr");
    await viewer.page.keyboard.type("nnnnnnnnN");
    await viewer.settled();
    assert.match(await viewer.text("#matches"), /^8 of/);
  });

  testInBoth("text in a row stays marked", async (t) => {
    const viewer = await open(t);
    const { x, y, width } = await viewer.box("#rows .row > :last-child");
    await viewer.page.mouse.move(x + 1, y + 10);
    await viewer.page.mouse.down();
    await viewer.page.mouse.move(x + width - 5, y + 10, { steps: 3 });
    await viewer.page.mouse.up();
    await viewer.settled();
    const marked = await viewer.page.evaluate(() => String(getSelection()));
    assert.ok(marked.length > 5 && (await viewer.text("#rows .row > :last-child")).includes(marked));
  });

  test("the details hold the event's text and its decoded values", async (t) => {
    const viewer = await open(t);
    await viewer.search("reason hlt");
    assert.equal(await viewer.text("#details .text"), await viewer.text(`${SELECTED} > :last-child`));
    assert.match(await viewer.text("#details"), /exit_reasonhlt \(\d+\)/);
  });

  test("the filter takes its own examples with their quotes", async (t) => {
    const viewer = await open(t);
    await viewer.filter({ event: "kvm, 'sched_*'", filter: `'next_pid == 178 && prev_comm ~ "swapper*"'` });
    const { length } = report(TWO_GUESTS, "-F", 'next_pid == 178 && prev_comm ~ "swapper*"');
    assert.equal(await viewer.text("#total"), `${length} events`);
  });

  test("a time filter is read on the axis that shows, and moves the graph", async (t) => {
    const viewer = await open(t);
    await viewer.filter({ from: "1.5", to: "1.6" });
    assert.equal((await viewer.link()).get("filter.from"), "+1.5s");
    assert.match(await viewer.text("#rows .row span"), /^1\.50/);
    near((await viewer.view()).length, 1e8, 1e7);
    await viewer.click('button[value="clock"]');
    await viewer.filter({ from: "1.5" });
    assert.match(await viewer.text("#problem"), /--from 1.5 lies outside the recording/);
  });

  test("arrow and page keys leave the table alone while it is hidden", async (t) => {
    const viewer = await open(t);
    for (const tab of ["stalls", "clocks"]) {
      await viewer.click(`button[value="${tab}"]`);
      await viewer.press("ArrowDown", "PageDown");
      assert.equal((await viewer.link()).has("selected"), false);
    }
  });
});

describe("names that look like markup", () => {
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
  const open = viewerOf(() => folderOf({ "<i>.txt": text.join("") }));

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
