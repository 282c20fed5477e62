import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { SELECTED, TWO_GUESTS, testInBoth, viewerOf } from "./harness.js";

describe("a host with two guests", () => {
  const open = viewerOf(TWO_GUESTS);

  testInBoth("a link restores the view, the tracks, the filter, the selection and the markers", async (t) => {
    const viewer = await open(t);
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

  test("a track is moved by its name", async (t) => {
    const viewer = await open(t);
    await viewer.page.locator('[data-track="cpu/host/1"] .names').dragTo(viewer.canvas("cpu/host/0"));
    assert.deepEqual((await viewer.tracks()).slice(0, 2), ["cpu/host/1", "cpu/host/0"]);
  });

  testInBoth("a link of version 1 keeps its meaning, and a later one is not guessed at", async (t) => {
    const link =
      "#v=1&from=40000000000&to=40001000000&axis=clock&a=40000100000&b=40000350000&tracks=cpu/web/1";
    const viewer = await open(t, link);
    assert.deepEqual(await viewer.view(), { from: 40e9, to: 40.001e9, length: 1e6 });
    assert.deepEqual(
      [await viewer.tracks(), await viewer.text("#distance")],
      [["cpu/web/1"], "B − A = 250 µs"],
    );
    assert.match(await (await open(t, link.replace("v=1", "v=3"))).text("#problem"), /later release/);
  });

  test("a link of version 1 restores its events, its filter and its panel", async (t) => {
    const link =
      "#v=1&selected=9@host.dat&a=9@host.dat&b=20@host-db.dat&filter.from=40&panel=stalls&pinned=cpu/host/1";
    const viewer = await open(t, link);
    const saved = await viewer.link();
    for (const [key, value] of new URLSearchParams(link.slice(5))) assert.equal(saved.get(key), value);
    assert.equal(await viewer.page.locator("#problem").isVisible(), false);
  });

  test("a link that was made with other files says so", async (t) => {
    for (const [link, fault] of [
      ["#v=1&selected=5@other.dat", /other.dat, which is not loaded/],
      [
        "#v=1&a=99999999@host.dat&from=900000000000&to=900000001000",
        /a time outside the recording; an event that host.dat does not have/,
      ],
      ["#v=2&selected=5@host.dat&of=1000@host.dat", /another host.dat than this one/],
    ]) {
      const viewer = await open(t, link);
      assert.match(await viewer.text("#problem"), fault);
      assert.equal((await viewer.link()).has("selected"), false);
    }
  });

  testInBoth("Back undoes a jump and a change of page", async (t) => {
    const viewer = await open(t);
    const whole = await viewer.view();
    await viewer.goTo("3.676 s");
    const close = await viewer.view();
    assert.equal(await viewer.text("#marker-a"), "A 3.676000000");
    await viewer.click('button[value="clocks"]');
    await viewer.back();
    assert.deepEqual([(await viewer.link()).get("page"), await viewer.view()], [null, close]);
    await viewer.back();
    assert.deepEqual(await viewer.view(), whole);
  });
});
