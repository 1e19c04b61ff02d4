// Playing, the plots, the layout and the data's formats.
import assert from "node:assert/strict";
import { readFileSync, statSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { assertNear, clock, drawn, pick, picture, pixels, plot, readout, seek, shown, visit } from "./browser.js";
import { AWKWARD_NAME, interrupt, mjcf, produce, shapesModel } from "./support.js";

const ragdoll = produce("ragdoll.html", "run", "ragdoll", "--time", "10");
const isPlaying = async (page) => (await page.getAttribute("#play", "aria-label")) === "Pause";

test("a replay plays, pauses, scrubs and answers every control", async () => {
  assert.ok(statSync(ragdoll).size <= 2_000_000);
  await visit(ragdoll, "#t=0", async (page) => {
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
    assert.ok(!(await isPlaying(page)) && (await picture(page)) === last, "a paused picture stays");

    await seek(page, 0);
    assert.ok((await picture(page)) === start, "scrubbing back restores the first picture");
    const [cursor, energy] = [await picture(page, `${plot("Energy")} canvas`), await readout(page, "Energy", "total")];
    await changes("scrubbing", () => seek(page, 9));
    assert.equal(await clock(page), 9);
    assert.ok((await picture(page, `${plot("Energy")} canvas`)) !== cursor, "the plot's cursor follows");
    assert.ok((await readout(page, "Energy", "total")) < energy / 2);

    await changes("showing joints", () => page.check("#joints"));
    await changes("showing forces", () => page.check("#forces"));
    await changes("orbiting", async () => {
      await page.mouse.move(300, 250);
      await page.mouse.down();
      await page.mouse.move(380, 270);
      await page.mouse.up();
    });
    assert.equal(await shown(page, "#picked"), "", "a drag picks nothing");
    await changes("zooming", () => page.dispatchEvent("#view", "wheel", { deltaY: -200 }));

    await page.click(`${plot("Solver")} canvas`);
    assertNear(await clock(page), 4.2, 1);
    await page.selectOption("#speed", "16");
    await page.click("#play");
    await page.waitForFunction(() => document.getElementById("clock").value.startsWith("10.000"));
  });
});

test("space and the arrows work after any control was used", () =>
  visit(ragdoll, "#t=1", async (page) => {
    const choose = (id, value) => async () => {
      await page.focus(id);
      await page.selectOption(id, value);
    };
    const uses = [choose("#speed", "0.05"), choose("#follow", "none"), () => page.click("#joints"), () => page.click("#zoom-in"), () => pick(page, "head")];
    for (const use of uses) {
      await use();
      for (const plays of [true, false]) {
        await page.keyboard.press("Space");
        assert.equal(await isPlaying(page), plays);
      }
      await page.evaluate(() => (location.hash = `t=1&${Math.random()}`));
      await page.waitForFunction(() => document.getElementById("clock").value.startsWith("1.000"));
      await page.keyboard.press("ArrowRight");
      assert.equal(await clock(page), 1.017);
    }
    assert.ok((await page.isChecked("#joints")) && (await page.inputValue("#speed")) === "0.05");
  }));

test("plots agree with the clock, and zoom in time", () =>
  visit(ragdoll, "#t=0.5998", async (page) => {
    const before = await shown(page, "#plots");
    await seek(page, 0.6);
    assert.equal(await shown(page, "#plots"), before);
    await page.keyboard.press("Shift+ArrowLeft");
    assert.equal(await clock(page), 0.596);
    assert.notEqual(await shown(page, "#plots"), before);

    const span = async () => (await shown(page, "#span")).match(/[\d.]+/g).map(Number);
    await page.hover(`${plot("Energy")} canvas`);
    await page.mouse.wheel(0, -1000);
    await page.waitForFunction(() => !document.getElementById("span").textContent.startsWith("0.000"));
    const [start, end] = await span();
    assert.ok(start > 3 && end < 6);
    await page.click(`${plot("Solver")} canvas`);
    assertNear(await clock(page), (start + end) / 2, (end - start) / 5);
    await page.click("#zoom-all");
    assert.deepEqual(await span(), [0, 10]);
    assert.doesNotMatch(await shown(page, plot("Solver")), /converge/);
  }));

test("red marks are explained", () =>
  visit(produce("missed.html", "run", "stack-20", "--time", "0.1", "--solver", "pgs", "--iterations", "2"), "#t=0", async (page) => {
    assert.match(await shown(page, plot("Solver")), /marks a step that did not converge/);
  }));

test("a run that failed or was interrupted says so", async () => {
  const motor = mjcf("motor", `<worldbody><body name="rotor"><joint name="j"/><geom size="0.1"/></body></worldbody><actuator><motor joint="j"/></actuator>`);
  assert.throws(() => produce("failed.html", "run", motor, "--ctrl", "1e308"), { status: 1 });
  const failed = motor.replace("motor.xml", "failed.html");
  await visit(failed, "", async (page) => assert.match(await shown(page, "#stop"), /stopped at 0.00\d s: step \d+: .*rotor/));
  await visit(await interrupt("cut.html", "run", motor, "--time", "1e6"), "#t=0", async (page) => {
    assert.match(await shown(page, "#stop"), /stopped at [\d.]+ s: interrupted/);
  });
  await visit(ragdoll, "#t=0", async (page) => assert.equal(await shown(page, "#stop"), ""));
});

test("small screens have wide plots and cut nothing off", async () => {
  for (const [width, height] of [[390, 720], [667, 375]]) {
    const check = async (page) => {
      await drawn(page);
      for (const canvas of await page.locator("section canvas").all()) assert.ok((await canvas.boundingBox()).width > 200);
      const view = await page.locator("#view").boundingBox();
      assert.ok(view.width > 380 && view.height > 280);
      const cut = await page.locator("section span, footer > *").evaluateAll((all) =>
        all.filter((one) => one.getBoundingClientRect().right > one.parentElement.getBoundingClientRect().right + 0.5).map((one) => one.textContent),
      );
      assert.deepEqual(cut, []);
      assert.deepEqual(await page.evaluate(() => [document.body.scrollWidth, document.body.scrollHeight]), [width, height]);
    };
    await visit(ragdoll, "#t=2", check, { width, height });
  }
});

test("the first view holds all of a tall stack", () =>
  visit(produce("stack.html", "run", "stack-20", "--time", "0.1"), "#t=0", async (page) => {
    const { first: [, top], count } = await pixels(page, (r, g, b) => Math.max(r, g, b) - Math.min(r, g, b) > 60);
    assert.ok(count > 1000 && top > 4, `the stack begins in row ${top}`);
  }));

test("names stay text", () =>
  visit(produce("shapes.html", "run", shapesModel(), "--time", "0.5"), "#t=0.5", async (page) => {
    assert.equal(await shown(page, "#title"), AWKWARD_NAME);
    await pick(page, "größe");
    assert.equal(await shown(page, "#picked-name"), AWKWARD_NAME);
    assert.equal(await page.locator("img").count(), 0);
  }));

test("the viewer shows data of every format and refuses a later one", async () => {
  const path = produce("empty.html", "run", "heavy-chain", "--time", "0");
  const fresh = readFileSync(path, "utf8");
  await visit(path, "#t=100", async (page) => assert.equal(await clock(page), 0));
  const writeSample = (format, version = format) => {
    const { header, arrays } = JSON.parse(readFileSync(new URL(`format-${format}.json`, import.meta.url), "utf8"));
    const text = fresh
      .replace(/(id="replay-header"[^>]*>)[^<]*/, (_, tag) => tag + JSON.stringify({ ...header, version }))
      .replace(/(id="replay-arrays"[^>]*>)[^<]*/, (_, tag) => tag + arrays);
    writeFileSync(path, text);
  };
  // Each sample is a box that rests on the floor for 0.04 s.
  for (const format of [1, 2]) {
    writeSample(format);
    await visit(path, "#t=100", async (page) => {
      assert.equal(await clock(page), 0.04);
      assert.ok((await readout(page, "Energy", "total")) > 0);
      const before = await picture(page);
      await page.check("#forces");
      assert.ok((await picture(page)) !== before && (await shown(page, "#scale")).endsWith(" N"));
      await pick(page, "box");
      assertNear(await readout(page, "Position", "z"), 0.1, 1e-4);
    });
  }
  writeSample(1, 99);
  await visit(path, "", async (page, faults) => {
    assert.match(await shown(page, "#message"), /the data has format 99/);
    assert.equal(faults.splice(0).length, 1);
  });
});
