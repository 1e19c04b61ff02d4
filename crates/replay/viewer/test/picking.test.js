// Pointing, picking, force arrows and the ghost.
import assert from "node:assert/strict";
import { test } from "node:test";
import { assertNear, pick, picture, pixels, readout, seek, shown, visit } from "./browser.js";
import { mjcf, produce, scratch } from "./support.js";

const RED = (r, g, b) => r > 120 && g < 50 && b < 50;
const GLOW = (r, g, b) => g > r + 25 && g > b + 25;
const YELLOW = (r, g, b) => r > 150 && g > 120 && b < 70;
const ARROW = (r, g, b) => r > 120 && g < 70 && b > 70;
const CAPPED = (r, g, b) => r < 70 && g < 55 && b > g + 15 && r > g;
const GHOST = (r, g, b) => b > r + 35 && b > g + 10;

// A rotor of 0.5 kg m² that a torque of 2 × 0.5 N m turns, and two boxes of 3 and 1 kg on the floor.
const toys = mjcf(
  "toys",
  `<worldbody><geom type="plane" size="5 5 1"/>
    <body name="rotor" pos="0 0 0.5"><joint name="axle" axis="0 0 1"/><site name="hub"/><inertial pos="0 0 0" mass="2" diaginertia="0.5 0.5 0.5"/>
      <geom type="box" size="0.2 0.05 0.05" rgba="0.4 0.4 0.4 1"/><body name="lamp" pos="0.2 0 0"><geom size="0.09" mass="0" rgba="0 0 1 1"/></body></body>
    <body name="crate" pos="0.7 0 0.1"><freejoint/><geom type="box" size="0.1 0.1 0.1" mass="3" rgba="1 0 0 1"/></body>
    <body name="parcel" pos="-0.7 0 0.1"><freejoint/><geom type="box" size="0.1 0.1 0.1" mass="1" rgba="0.4 0.4 0.4 1"/></body>
  </worldbody><actuator><motor name="engine" joint="axle" gear="2"/></actuator>
  <sensor><gyro name="spin" site="hub"/></sensor>`,
);
const page = produce("toys.html", "run", toys, "--time", "1", "--ctrl", "0.5");

test("pointing names and highlights, and clicking plots", () =>
  visit(page, "#t=1", async (page) => {
    const crate = await pixels(page, RED);
    assert.equal((await pixels(page, GLOW)).count, 0);
    await page.mouse.move(crate.x, crate.y);
    assert.equal(await shown(page, "#tip"), "body crate");
    assert.equal((await pixels(page, RED)).count, 0);
    await page.mouse.click(crate.x, crate.y);
    const glow = await pixels(page, GLOW);
    assert.ok(Math.hypot(glow.x - crate.x, glow.y - crate.y) < 8, "the crate glows, and nothing else");
    assertNear(await readout(page, "Position", "x"), 0.7, 1e-4);
    assertNear(await readout(page, "Contact force", "world"), 3 * 9.81, 0.01);

    await page.check("#joints");
    const joint = await pixels(page, YELLOW);
    await page.mouse.click(joint.x, joint.y);
    assert.equal(await shown(page, "#tip"), "joint axle");
    assert.equal(await shown(page, "#picked-kind"), "joint from world to rotor");
    assertNear(await readout(page, "Angle"), 1, 0.01);
    assertNear(await readout(page, "Rate"), 2, 1e-3);
    assertNear(await readout(page, "Torque", "drive"), 1, 1e-4);
    assertNear(await readout(page, "Control", "engine"), 0.5, 0);
    assertNear(await readout(page, "Force through the joint"), 2 * 9.81, 1e-3);

    await page.keyboard.press("Escape");
    await page.check("#forces");
    await page.mouse.move(0, 0);
    const arrow = await pixels(page, `(r, g, b, x) => x > ${crate.x} && (${ARROW})(r, g, b)`);
    await page.mouse.click(...arrow.first);
    assert.match(await shown(page, "#tip"), /^contact crate – world: 29.4 N/);
    assertNear(await readout(page, "Contact force"), 3 * 9.81, 0.01);
  }));

test("arrows have a scale, and can be limited to the picked body", () =>
  visit(page, "#t=1", async (page) => {
    const crate = await pixels(page, RED);
    await page.check("#forces");
    const pixelsANewton = async () => (await page.locator("#scale-bar").boundingBox()).width / Number.parseFloat(await shown(page, "#scale"));
    await pick(page, "parcel");
    const all = await pixels(page, ARROW);
    await page.check("#only-picked");
    const own = await pixels(page, ARROW);
    assert.ok(own.count > 0 && own.count < all.count / 2 && own.x < crate.x - 100);
    const scale = await pixelsANewton();
    await page.dispatchEvent("#view", "wheel", { deltaY: 500 });
    await shown(page, "#scale");
    assertNear(await pixelsANewton(), scale / Math.exp(0.6), 0.02 * scale);
    assert.equal(await shown(page, "#capped"), "");
  }));

test("following keeps the view's angle and zoom", () =>
  visit(page, "#t=1", async (page) => {
    await pick(page, "crate");
    await page.selectOption("#follow", "picked");
    await page.mouse.move(20, 200);
    await page.mouse.down();
    await page.mouse.move(90, 230);
    await page.mouse.up();
    await page.dispatchEvent("#view", "wheel", { deltaY: -300 });
    const [before, crate, view] = [await picture(page), await pixels(page, GLOW), await page.locator("#view").boundingBox()];
    assert.ok(Math.hypot(crate.x - view.width / 2, crate.y - view.height / 2) < 5);
    for (const choice of ["all", "none", "picked"]) {
      await page.selectOption("#follow", choice);
      assert.equal((await picture(page)) === before, choice === "picked");
    }
  }));

test("an impact between two frames has its arrow, marked as cut off", () =>
  visit(produce("landing.html", "run", "ragdoll", "--time", "2"), "#t=0.592", async (page) => {
    const before = await pixels(page, CAPPED);
    await page.check("#forces");
    assert.ok((await pixels(page, CAPPED)).count > before.count + 100);
    const largest = Number((await shown(page, "#capped")).match(/largest is (\d+) N/)[1]);
    assert.ok(largest > 10_000, `${largest}`);
    await seek(page, 0.5);
    assert.equal(await shown(page, "#capped"), "");
  }));

test("the list has every body, fused ones too", async () => {
  const balls = Array.from({ length: 450 }, (_, i) => `<body name="ball${i}" pos="${i % 20} ${i / 20} 0"><freejoint/><geom type="box" size="0.1 0.1 0.1"/></body>`);
  await visit(produce("many.html", "run", mjcf("many", `<worldbody>${balls.join("")}</worldbody>`), "--time", "0"), "", async (page) => {
    await page.click("#search");
    await page.waitForFunction(() => {
      const list = document.getElementById("found");
      list.scrollTop = list.scrollHeight;
      return list.childElementCount === 450;
    });
    await page.fill("#search", "BALL44");
    assert.equal(await page.locator("#found button").count(), 11);
    await page.click("#found button:last-child");
    assert.equal(await readout(page, "Position", "x"), 9);
  });
  await visit(page, "#t=1", async (page) => {
    const lamp = await pixels(page, (r, g, b) => r < 50 && g < 50 && b > 120);
    await page.mouse.click(lamp.x, lamp.y);
    assert.equal(await shown(page, "#picked-name"), "lamp");
    assert.equal(await shown(page, "#picked-kind"), "body, fused into rotor");
    assertNear(await readout(page, "Position", "y"), 0.2 * Math.sin(1), 0.002);
    await pick(page, "engine");
    assert.equal(await shown(page, "#picked-name"), "axle");
  });
});

test("a sensor is plotted when it is picked", () =>
  visit(page, "#t=0.5", async (page) => {
    await pick(page, "rotor");
    await page.click("#relatives button:has-text('spin')");
    assert.equal(await shown(page, "#picked-kind"), "sensor on rotor");
    assertNear(await readout(page, "gyro", "z"), 1, 1e-3);
    assertNear(await readout(page, "gyro", "x"), 0, 1e-6);
  }));

test("track shows the clip as a ghost, with the error and the assist", async () => {
  // The clip's root leaps 2 m along x in one frame, which no character can follow.
  const limb = (name, y) => `JOINT ${name} { OFFSET 0 ${y} 0 CHANNELS 3 Zrotation Xrotation Yrotation End Site { OFFSET 0 ${4 * y} 0 } }`;
  const frames = [0, 0, 2, 2, 2].map((x) => `${x} 1 0 ${"0 ".repeat(9)}`);
  const clip = `HIERARCHY ROOT hips { OFFSET 0 0 0 CHANNELS 6 Xposition Yposition Zposition Zrotation Xrotation Yrotation
    ${limb("leg", -0.2)} ${limb("back", 0.15)} }\nMOTION\nFrames: 5\nFrame Time: 0.02\n${frames.join("\n")}\n`;
  await visit(produce("track.html", "track", scratch("leap.bvh", clip), "--unit", "1", "--up", "y"), "#t=0.05", async (page) => {
    await page.dispatchEvent("#view", "wheel", { deltaY: 900 });
    assert.ok((await pixels(page, GHOST)).count > 100);
    await page.uncheck("#ghost");
    assert.equal((await pixels(page, GHOST)).count, 0);
    assertNear(await readout(page, "Root error"), 2, 0.1);
    assert.ok((await readout(page, "Assist", "force, N")) > 0);
    await seek(page, 0);
    assertNear(await readout(page, "Joint error", "mean"), 0, 1e-3);
  });
});
