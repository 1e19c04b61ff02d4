// The page of a mechanism's modes.
import assert from "node:assert/strict";
import { test } from "node:test";
import { clock, picture, seek, visit } from "./browser.js";
import { mjcf, produce } from "./support.js";

const link = (name) => `<joint name="${name}" axis="0 1 0"/><geom type="capsule" fromto="0 0 0 0 0 -.5" size=".02"/>`;
const model = mjcf("double", `<worldbody><body>${link("&lt;b>upper")}<body pos="0 0 -.5">${link("lower")}</body></body></worldbody>`);

test("each mode is listed, and the chosen one plays over and over", async () => {
  await visit(produce("modes.html", "modes", model), "#t=0.5", async (page) => {
    const entries = await page.locator("#chapters button").allTextContents();
    assert.equal(entries.length, 2);
    assert.match(entries[0], /^Mode 1: 0\.6\d+ Hz"<b>upper"/);
    const first = await picture(page);
    await seek(page, 2.5);
    assert.ok((await picture(page)) !== first, "the second mode has another shape");

    await page.selectOption("#speed", "16");
    await page.click("#chapters button >> nth=0");
    await page.waitForTimeout(600);
    assert.ok((await clock(page)) < 2);
    assert.equal(await page.getAttribute("#play", "aria-label"), "Pause");
    assert.match(await page.textContent('#chapters [aria-current="true"]'), /^Mode 1/);
  });
});
