import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import validator from "gltf-validator";
import { produce, shapesModel } from "./support.js";

for (const [name, args] of [
  ["a character", ["ragdoll", "--time", "1"]],
  ["every shape", [shapesModel(), "--time", "0.5"]],
  ["a run of no steps", ["heavy-chain", "--time", "0"]],
]) {
  test(`the Khronos validator accepts ${name}`, async () => {
    const bytes = new Uint8Array(readFileSync(produce("run.glb", "run", ...args)));
    const { issues, info } = await validator.validateBytes(bytes);
    assert.deepEqual(issues.messages.filter((message) => message.severity < 2), []);
    assert.equal(info.animationCount, 1);
    assert.ok(info.totalTriangleCount > 0);
  });
}
