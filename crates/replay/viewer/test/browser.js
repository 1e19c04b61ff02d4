// One headless Chromium for a file of tests.
import assert from "node:assert/strict";
import { after } from "node:test";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const browser = await chromium.launch({
  executablePath: process.env.CHROMIUM,
  args: [
    ...["--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update"],
    ...["--disable-sync", "--use-angle=swiftshader", "--enable-unsafe-swiftshader"],
  ],
});
after(() => browser.close());

/** Opens a file offline and calls `use`. Any console error, or request for another file, fails. */
export async function visit(path, hash, use, viewport = { width: 900, height: 500 }) {
  const page = await browser.newPage({ viewport, offline: true });
  page.setDefaultTimeout(120_000);
  const url = pathToFileURL(path).href;
  const faults = [];
  page.on("console", (message) => {
    if (message.type() === "error" || /GL_INVALID|WebGL: /.test(message.text())) faults.push(message.text());
  });
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("request", (request) => request.url().startsWith(url) || faults.push(request.url()));
  try {
    await page.goto(url + hash);
    await use(page, faults);
    assert.deepEqual(faults, []);
  } finally {
    await page.close();
  }
}

/** Waits until what was asked for has been drawn. */
export async function drawn(page) {
  await page.waitForFunction(() => document.getElementById("clock").value || !document.getElementById("message").hidden);
  await page.evaluate(() => new Promise((done) => requestAnimationFrame(done)));
}

export async function picture(page, selector = "#view") {
  await drawn(page);
  return page.locator(selector).evaluate((canvas) => canvas.toDataURL());
}

/** The text that an element shows, or nothing if it is hidden. */
export async function shown(page, selector) {
  await drawn(page);
  return (await page.isVisible(selector)) ? page.innerText(selector) : "";
}

export const clock = async (page) => Number.parseFloat(await shown(page, "#clock"));

export const plot = (title) => `section[aria-label="${title}"]`;

/** The number in a plot's readout, of its only curve or of the one with this label. */
export async function readout(page, title, label = "") {
  await drawn(page);
  const texts = await page.locator(`${plot(title)} span`).allTextContents();
  return Number(texts.find((text) => text.startsWith(label)).slice(label.length));
}

export async function seek(page, time) {
  await page.locator("#scrub").fill(`${time}`);
}

export async function pick(page, query) {
  await page.fill("#search", query);
  await page.keyboard.press("Enter");
}

/** The count, the middle and the topmost of the view's pixels whose colour and column pass `test`. */
export async function pixels(page, test) {
  await drawn(page);
  return page.evaluate(`(${measure})(${test})`);
}

function measure(test) {
  const view = document.getElementById("view");
  const pen = new OffscreenCanvas(view.width, view.height).getContext("2d");
  pen.drawImage(view, 0, 0);
  const { data } = pen.getImageData(0, 0, view.width, view.height);
  let [count, x, y, first] = [0, 0, 0];
  for (let i = 0; 4 * i < data.length; i++) {
    if (!test(data[4 * i], data[4 * i + 1], data[4 * i + 2], i % view.width)) continue;
    const row = Math.floor(i / view.width);
    [count, x, y, first] = [count + 1, x + (i % view.width), y + row, first ?? [i % view.width, row]];
  }
  return { count, x: x / count, y: y / count, first };
}

export function assertNear(found, wanted, tolerance) {
  assert.ok(Math.abs(found - wanted) <= tolerance, `${found} is not within ${tolerance} of ${wanted}`);
}
