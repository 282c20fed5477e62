// Starts `syncline view`, and drives its page in the Chromium that is on PATH.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { delimiter, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { chromium } from "playwright-core";

const ROOT = fileURLToPath(new URL("../../../..", import.meta.url));
const SYNCLINE = resolve(
  ROOT,
  process.env.SYNCLINE ?? join(process.env.CARGO_TARGET_DIR ?? "target", "debug/syncline"),
);
const PATIENCE_MS = 60_000;

export function launchBrowser() {
  const names = ["chromium", "chromium-browser", "google-chrome"];
  const candidates = process.env.PATH.split(delimiter).flatMap((folder) =>
    names.map((name) => join(folder, name)),
  );
  const executablePath = candidates.find(existsSync);
  assert.ok(executablePath, `none of ${names.join(", ")} is on PATH`);
  return chromium.launch({ executablePath });
}

/** What `syncline report` says, which the page must agree with. */
export function report(...words) {
  const options = { cwd: ROOT, encoding: "utf8", maxBuffer: 1 << 28, stdio: "pipe" };
  const lines = execFileSync(SYNCLINE, ["report", "--format=jsonl", ...words], options);
  return lines.trim().split("\n").map(JSON.parse);
}

export async function serve(...inputs) {
  const server = spawn(SYNCLINE, ["view", "--no-open", ...inputs], { cwd: ROOT });
  let complaints = "";
  server.stderr.on("data", (text) => (complaints += text));
  const address = await new Promise((resolve, reject) => {
    createInterface(server.stdout).once("line", resolve);
    server.once("error", reject).once("close", () => reject(new Error(complaints)));
  });
  return { address, stop: () => server.kill() };
}

/** Opens a page, and fails the test if the page throws, breaks its policy, or asks any other server. */
export async function visit(test, browser, address, options = {}) {
  const page = await browser.newPage({ viewport: { width: 1400, height: 900 }, ...options });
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

class Viewer {
  constructor(page) {
    this.page = page;
  }

  async settled() {
    await this.page.locator('body[aria-busy="false"]:has(#total:not(:empty))').waitFor();
    return this;
  }

  async click(selector) {
    await this.page.locator(selector).first().click();
    await this.settled();
  }

  async press(...keys) {
    for (const key of keys) {
      await this.page.keyboard.press(key);
      await this.settled();
    }
  }

  async search(text) {
    await this.page.locator("#search").fill(text);
    await this.press("Enter", "Escape");
  }

  async filter(values) {
    await this.click("#open-filter");
    for (const [name, value] of Object.entries(values))
      await this.page.locator(`#filter-by-${name}`).fill(value);
    await this.click("#filter-form .primary");
  }

  text(selector) {
    return this.page.locator(selector).first().textContent();
  }

  texts(selector) {
    return this.page.locator(selector).allTextContents();
  }

  tracks(within = "#tracks") {
    return this.page
      .locator(`${within} .track`)
      .evaluateAll((tracks) => tracks.map(({ dataset }) => dataset.track));
  }

  async link() {
    return new URLSearchParams(await this.page.evaluate(() => location.hash.slice(1)));
  }

  /** The ends of the view on the reference's clock. */
  async view() {
    const link = await this.link();
    const [from, to] = [Number(link.get("from")), Number(link.get("to"))];
    return { from, to, length: to - from };
  }

  async show(from, to) {
    const link = await this.link();
    link.set("from", Math.round(from));
    link.set("to", Math.round(to));
    const follow = (hash) =>
      new Promise((done) => {
        addEventListener("hashchange", () => done());
        location.hash = hash;
      });
    await this.page.evaluate(follow, String(link));
    await this.settled();
  }

  /** Where a time lies in a row of a track. */
  async point(track, time, row = 0) {
    const [box, { from, length }] = [await this.canvas(track).boundingBox(), await this.view()];
    return [box.x + ((time - from) / length) * box.width, box.y + row * 26 + 11];
  }

  async hover(...place) {
    await this.page.mouse.move(...(await this.point(...place)));
    await this.settled();
    return this.text("#tooltip");
  }

  canvas(track) {
    return this.page.locator(`[data-track="${track}"] canvas`);
  }

  picture(track) {
    return this.canvas(track).evaluate((canvas) => canvas.toDataURL());
  }
}
