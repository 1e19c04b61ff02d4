// The comparison page.
import assert from "node:assert/strict";
import { test } from "node:test";
import { visit } from "./browser.js";
import { AWKWARD_NAME, produce, shapesModel } from "./support.js";

const figure = (page, title) => page.locator("svg").filter({ has: page.getByText(title, { exact: true }) });
const texts = async (svg) => (await svg.locator("text").allTextContents()).map((text) => text.trim());

test("a torn chain is set apart, and equal curves are told apart", () =>
  visit(produce("chain.html", "compare", "heavy-chain", "--time", "1", "--solver", "cholesky,newton", "--integrator", "textbook,stable"), "", async (page) => {
    const rows = await page.locator("tr").evaluateAll((rows) => rows.slice(1).map((row) => `${row.className} ${row.innerText}`));
    assert.match(rows[0], /^best .*stable.*\+\d+% in 3 timings.*converged$/);
    assert.match(rows[1], /^ .*stable/);
    for (const row of rows.slice(2)) assert.match(row, /^apart .*textbook.*joints opened/);
    const names = (await texts(figure(page, "Change of energy"))).filter((text) => /^(cholesky|newton)/.test(text));
    assert.deepEqual(names, ["cholesky, textbook", "newton, textbook (on 1)", "cholesky, stable", "newton, stable (on 3)"]);
    assert.equal(await figure(page, "Overlap").count(), 0);
    await page.setViewportSize({ width: 1100, height: 600 });
    assert.ok(await page.locator("figure:has(table)").evaluate((own) => own.scrollWidth <= own.clientWidth), "the outcomes are in view");
  }));

test("contact gets plots of overlap, in which every line has its own badge", () =>
  visit(produce("shapes.html", "compare", shapesModel(), "--time", "0.4", "--solver", "auto,newton,cholesky"), "", async (page) => {
    assert.ok((await page.textContent("h1")).includes(AWKWARD_NAME));
    assert.match(await page.innerText("tr:last-child"), /cholesky.*stopped after/);
    assert.equal(await figure(page, "Joint gap").count(), 0);
    const places = await figure(page, "Overlap").locator("circle[r='9']").evaluateAll((all) => all.map((one) => [one.cx.baseVal.value, one.cy.baseVal.value]));
    assert.equal(places.length, 6);
    places.forEach(([x, y], i) => assert.ok(places.slice(0, i).every(([u, v]) => Math.hypot(x - u, y - v) >= 18)));
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 390);
  }, { width: 390, height: 720 }));

test("a curve that dwarfs the others is left out of a second plot", () =>
  visit(produce("drift.html", "compare", "pendulum", "--time", "0.25", "--integrator", "conserving,stable"), "", async (page) => {
    const names = async (title) => (await texts(figure(page, title))).filter((text) => text.startsWith("auto"));
    assert.deepEqual(await names("Change of energy"), ["auto, conserving", "auto, stable"]);
    assert.deepEqual(await names("Change of energy, without the largest"), ["auto, conserving"]);
  }));
