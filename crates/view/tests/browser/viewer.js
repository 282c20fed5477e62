// Drives the page as a user would. Each action waits until the page has no work left.

export class Viewer {
  constructor(page) {
    this.page = page;
  }

  async settled() {
    // Two frames let input, scrolling and resizing reach the page before it is asked whether it is idle.
    await this.page.evaluate(
      () => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))),
    );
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

  async goTo(text) {
    await this.page.locator("#go-to").fill(text);
    await this.press("Enter");
  }

  async back() {
    await this.page.evaluate(
      () =>
        new Promise((done) => {
          addEventListener("popstate", () => done());
          history.back();
        }),
    );
    await this.settled();
  }

  async choose(values) {
    for (const [list, value] of Object.entries(values)) await this.page.selectOption(list, value);
    await this.settled();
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
    await this.canvas(track).scrollIntoViewIfNeeded();
    await this.settled();
    const [box, { from, length }] = [await this.canvas(track).boundingBox(), await this.view()];
    return [box.x + ((time - from) / length) * box.width, box.y + row * 26 + 11];
  }

  async hover(...place) {
    await this.page.mouse.move(...(await this.point(...place)));
    await this.settled();
    return this.text("#tooltip");
  }

  async clickAt(...place) {
    await this.page.mouse.click(...(await this.point(...place)));
    await this.settled();
  }

  box(selector) {
    return this.page.locator(selector).first().boundingBox();
  }

  /** The texts that are painted on a canvas when the page next repaints, each with its left and right end. */
  async painted(selector) {
    await this.page.evaluate((selector) => {
      const context = document.querySelector(selector).getContext("2d");
      const { fillText, reset } = CanvasRenderingContext2D.prototype;
      context.reset = () => {
        window.painted = [];
        reset.call(context);
      };
      context.fillText = (text, left, top) => {
        window.painted.push({ text, left, right: left + context.measureText(text).width });
        fillText.call(context, text, left, top);
      };
      document.querySelector("#machines").dispatchEvent(new Event("scroll"));
    }, selector);
    await this.settled();
    return this.page.evaluate(() => window.painted);
  }

  canvas(track) {
    return this.page.locator(`[data-track="${track}"] canvas`);
  }

  picture(track) {
    return this.canvas(track).evaluate((canvas) => canvas.toDataURL());
  }
}
