import assert from "node:assert/strict";
import { readFileSync, statSync, writeFileSync } from "node:fs";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";
import { AWKWARD_NAME, produce, shapesModel } from "./support.js";

const browser = await chromium.launch({
  executablePath: process.env.CHROMIUM,
  args: [
    ...["--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update"],
    ...["--disable-sync", "--use-angle=swiftshader", "--enable-unsafe-swiftshader"],
  ],
});
after(() => browser.close());

/** Opens a file offline. `faults` collects console errors and every request for another file. */
async function open(path, hash = "") {
  const page = await browser.newPage({ viewport: { width: 900, height: 500 }, offline: true });
  page.setDefaultTimeout(120_000);
  const url = pathToFileURL(path).href;
  const faults = [];
  page.on("console", (message) => {
    if (message.type() === "error" || /GL_INVALID|WebGL: /.test(message.text())) faults.push(message.text());
  });
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("request", (request) => request.url().startsWith(url) || faults.push(request.url()));
  await page.goto(url + hash);
  return { page, faults };
}

/** A canvas's pixels, once it has been drawn. */
async function picture(page, id = "view") {
  await page.waitForFunction(() => document.getElementById("clock").value);
  await page.evaluate(() => new Promise((done) => requestAnimationFrame(done)));
  return page.evaluate((id) => document.getElementById(id).toDataURL(), id);
}

const clock = async (page) => Number.parseFloat(await page.locator("#clock").textContent());

test("a replay plays, pauses, scrubs and answers every control", async () => {
  const path = produce("ragdoll.html", "run", "ragdoll", "--time", "10");
  assert.ok(statSync(path).size <= 2_000_000);
  const { page, faults } = await open(path, "#t=0");
  const start = await picture(page);
  let last = start;
  const changes = async (what, action) => {
    await action();
    const now = await picture(page);
    assert.ok(now !== last, `${what} changes the picture`);
    last = now;
  };

  await changes("playing", async () => {
    await page.click("#play");
    await page.waitForFunction(() => Number.parseFloat(document.getElementById("clock").value) > 0.3);
    await page.keyboard.press("ArrowRight");
  });
  assert.equal(await page.getAttribute("#play", "aria-label"), "Play");
  assert.ok((await picture(page)) === last, "a paused picture stays");

  await page.locator("#scrub").fill("0");
  assert.ok((await picture(page)) === start, "scrubbing back restores the first picture");
  const [plot, energy] = [await picture(page, "energy"), await page.textContent("#energy-values")];
  await changes("scrubbing", () => page.locator("#scrub").fill("9"));
  assert.equal(await clock(page), 9);
  assert.ok((await picture(page, "energy")) !== plot, "the plot's cursor follows");
  assert.notEqual(await page.textContent("#energy-values"), energy);

  await changes("showing joints", () => page.check("#joints"));
  await changes("showing forces", () => page.check("#forces"));
  await changes("orbiting", async () => {
    await page.mouse.move(300, 250);
    await page.mouse.down();
    await page.mouse.move(380, 270);
    await page.mouse.up();
  });
  await changes("zooming", () => page.dispatchEvent("#view", "wheel", { deltaY: -200 }));
  await changes("following a body", () => page.selectOption("#follow", "1"));

  await page.click("#gap");
  await picture(page);
  assert.ok(Math.abs((await clock(page)) - 4.2) < 1, "a click on a plot seeks");
  await page.selectOption("#speed", "16");
  await page.click("#play");
  await page.waitForFunction(() => document.getElementById("clock").value.startsWith("10.000"));
  assert.deepEqual(faults, []);
  await page.close();
});

test("names stay text", async () => {
  const { page, faults } = await open(produce("shapes.html", "run", shapesModel(), "--time", "0.5"), "#t=0.5");
  await picture(page);
  assert.equal(await page.textContent("#title"), AWKWARD_NAME);
  assert.equal(await page.textContent("#follow option[value='1']"), AWKWARD_NAME);
  assert.equal(await page.locator("img").count(), 0);
  assert.deepEqual(faults, []);
  await page.close();
});

test("the viewer shows data of format 1 and refuses a later one", async () => {
  const path = produce("empty.html", "run", "heavy-chain", "--time", "0");
  const fresh = readFileSync(path, "utf8");
  const { header, arrays } = JSON.parse(readFileSync(new URL("format-1.json", import.meta.url), "utf8"));
  const withData = (version) =>
    fresh
      .replace(/(id="replay-header"[^>]*>)[^<]*/, (_, tag) => tag + JSON.stringify({ ...header, version }))
      .replace(/(id="replay-arrays"[^>]*>)[^<]*/, (_, tag) => tag + arrays);

  for (const text of [fresh, withData(1)]) {
    writeFileSync(path, text);
    const { page, faults } = await open(path, "#t=100");
    await picture(page);
    assert.equal(await clock(page), text === fresh ? 0 : header.times.at(-1));
    assert.deepEqual(faults, []);
    await page.close();
  }
  writeFileSync(path, withData(99));
  const { page } = await open(path);
  await page.getByText("the data has format 99").waitFor();
  await page.close();
});

test("a comparison's page has its table and its plots", async () => {
  const { page, faults } = await open(produce("compare.html", "compare", shapesModel(), "--time", "0.4"));
  assert.ok((await page.textContent("h1")).includes(AWKWARD_NAME));
  assert.match(await page.textContent("table"), /newton/);
  assert.ok((await page.locator("svg").count()) >= 2);
  assert.deepEqual(faults, []);
  await page.close();
});
