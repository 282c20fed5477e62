// Starts `syncline view` and the browsers that are on PATH, each when a test first needs it.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { existsSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { after, test } from "node:test";
import { fileURLToPath } from "node:url";
import { chromium, firefox } from "playwright-core";
import { Viewer } from "./viewer.js";

const ROOT = fileURLToPath(new URL("../../../..", import.meta.url));
const SYNCLINE = resolve(
  ROOT,
  process.env.SYNCLINE ?? join(process.env.CARGO_TARGET_DIR ?? "target", "debug/syncline"),
);
const PATIENCE_MS = 120_000;

/** Playwright drives a stock Firefox through WebDriver BiDi, on this channel. */
const BROWSERS = {
  Chromium: { type: chromium, names: ["chromium", "chromium-browser", "google-chrome"] },
  Firefox: { type: firefox, names: ["firefox-esr", "firefox"], channel: "moz-firefox" },
};

/** What to undo when this file's tests end. */
const cleanups = [];
after(() => Promise.all(cleanups.map((cleanup) => cleanup())));

export function once(make) {
  let made;
  return () => (made ??= make());
}

async function launch({ type, names, channel }) {
  const candidates = process.env.PATH.split(delimiter).flatMap((folder) =>
    names.map((name) => join(folder, name)),
  );
  const executablePath = candidates.find(existsSync);
  assert.ok(executablePath, `none of ${names.join(", ")} is on PATH`);
  const browser = await type.launch({ executablePath, channel });
  cleanups.push(() => browser.close());
  return browser;
}

const [inChromium, inFirefox] = Object.values(BROWSERS).map((browser) => once(() => launch(browser)));

/** A test that also runs in Firefox. */
export function testInBoth(name, body) {
  test(name, body);
  test(`${name}, in Firefox`, body);
}

const run = (program, words) =>
  execFileSync(program, words, { cwd: ROOT, encoding: "utf8", maxBuffer: 1 << 28, stdio: "pipe" });

/** What a command prints, which the page must agree with. */
export const syncline = (...words) => run(SYNCLINE, words);

export const report = (...words) =>
  syncline("report", "--format=jsonl", ...words)
    .trim()
    .split("\n")
    .map(JSON.parse);

/** Writes files, given by name, and returns their folder. */
export function folderOf(files) {
  const folder = mkdtempSync(join(tmpdir(), "syncline-"));
  cleanups.push(() => rmSync(folder, { recursive: true }));
  for (const [name, content] of Object.entries(files)) writeFileSync(join(folder, name), content);
  return folder;
}

/** The folder of a recording that the simulator makes. */
export function simulated(preset) {
  const folder = folderOf({});
  run(join(dirname(SYNCLINE), "examples/simulate"), [preset, folder]);
  return folder;
}

async function serve(inputs) {
  const server = spawn(SYNCLINE, ["view", "--no-open", ...inputs], { cwd: ROOT });
  cleanups.push(() => server.kill());
  let complaints = "";
  server.stderr.on("data", (text) => (complaints += text));
  return new Promise((resolve, reject) => {
    createInterface(server.stdout).once("line", resolve);
    server.once("error", reject).once("close", () => reject(new Error(complaints)));
  });
}

/** Opens a page, and fails the test if the page throws, breaks its policy, or asks any other server. */
async function visit(test, address, options) {
  const browser = await (test.name.endsWith("in Firefox") ? inFirefox : inChromium)();
  const page = await browser.newPage({ viewport: { width: 1280, height: 860 }, ...options });
  page.setDefaultTimeout(PATIENCE_MS);
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on(
    "console",
    (message) => /Content.Security.Policy|Trusted/.test(message.text()) && faults.push(message.text()),
  );
  page.on(
    "request",
    (request) => request.url().startsWith(address.split("#")[0]) || faults.push(request.url()),
  );
  test.after(async () => {
    await page.close();
    assert.deepEqual(faults, []);
  });
  await page.goto(address);
  return new Viewer(page).settled();
}

/** Returns a function that opens a page of these inputs. One that is a function gives its path when first needed. */
export function viewerOf(...inputs) {
  const address = once(() => serve(inputs.map((input) => (typeof input === "function" ? input() : input))));
  return async (test, hash = "", options = {}) => visit(test, (await address()) + hash, options);
}

export const near = (actual, expected, margin) =>
  assert.ok(Math.abs(actual - expected) <= margin, `${actual} is not near ${expected}`);

export const seconds = (time) => (time / 1e9).toFixed(9);

/** The first length in a text, such as `22.4 µs`, in nanoseconds. */
export function lengthIn(text) {
  const [, number, unit] = text.match(/(-?[\d.]+) (ns|µs|ms|s)\b/);
  return number * { ns: 1, µs: 1e3, ms: 1e6, s: 1e9 }[unit];
}

export const TWO_GUESTS = "samples/kvm-two-guests";
export const SELECTED = '.row[aria-selected="true"]';
export const NARROW = { viewport: { width: 900, height: 700 } };
