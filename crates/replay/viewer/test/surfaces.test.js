// Packed meshes, unpacked by the viewer's own code.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { readReplay } from "../data.js";
import { unpackMeshes } from "../surfaces.js";
import { addScaled, cross, dot, normalized } from "../vector.js";
import { mjcf, produce } from "./support.js";

const [AROUND, ACROSS] = [200, 100];

/** A torus with an uneven grid and some holes in it, and one triangle twice. */
function torus() {
  const [points, triangles] = [[], []];
  const at = (i, j) => (i % AROUND) * ACROSS + (j % ACROSS);
  for (let i = 0; i < AROUND; i++) {
    for (let j = 0; j < ACROSS; j++) {
      const [u, v] = [(i + 0.2 * Math.sin(i * j)) / AROUND, (j + 0.2 * Math.cos(i * j)) / ACROSS].map((turns) => 2 * Math.PI * turns);
      points.push([(0.3 + 0.1 * Math.cos(v)) * Math.cos(u), (0.3 + 0.1 * Math.cos(v)) * Math.sin(u), 0.1 * Math.sin(v)]);
      triangles.push([at(i, j), at(i + 1, j), at(i + 1, j + 1)]);
      if (at(i, j) % 97) triangles.push([at(i, j), at(i + 1, j + 1), at(i, j + 1)]);
    }
  }
  return { points, triangles: [...triangles, triangles[5]] };
}

test("a mesh takes under 5 bytes a triangle, and keeps its shape and its smoothness", async () => {
  const { points, triangles } = torus();
  const asset = `<asset><mesh name="torus" vertex="${points.flat().join(" ")}" face="${triangles.flat().join(" ")}"/></asset>`;
  const model = mjcf("torus", `${asset}<worldbody><geom type="mesh" mesh="torus" contype="0" conaffinity="0"/></worldbody>`);
  const page = readFileSync(produce("torus.html", "run", model, "--time", "0"), "utf8");
  const [header, arrays] = ["header", "arrays"].map((id) => page.match(new RegExp(`id="replay-${id}"[^>]*>([^<]*)`))[1]);
  assert.ok(arrays.length < 5 * triangles.length, `${arrays.length / triangles.length}`);

  const replay = await readReplay(header, arrays);
  const { vertices, indices } = unpackMeshes(replay);
  const { firstIndex, indexCount } = replay.batches.find(({ layer }) => layer === "solid");
  assert.equal(indexCount, 3 * triangles.length);
  const perimeter = (corners) => corners.reduce((sum, corner, k) => sum + Math.hypot(...addScaled(corner, corners[(k + 1) % 3], -1)), 0);
  let volume = 0;
  const found = triangles.map((_, i) => {
    const own = [...indices.subarray(firstIndex + 3 * i, firstIndex + 3 * i + 3)];
    const [corners, normals] = [0, 3].map((start) => own.map((index) => [...vertices.subarray(6 * index + start, 6 * index + start + 3)]));
    const face = cross(addScaled(corners[1], corners[0], -1), addScaled(corners[2], corners[0], -1));
    assert.ok(normals.every((normal) => dot(normal, normalized(face)) > 0.97));
    volume += dot(corners[0], face) / 6;
    return perimeter(corners);
  });
  const wanted = triangles.map((triangle) => perimeter(triangle.map((index) => points[index]))).sort((a, b) => a - b);
  found.sort((a, b) => a - b).forEach((length, i) => assert.ok(Math.abs(length - wanted[i]) < 5e-5));
  assert.ok(Math.abs(volume / (2 * Math.PI ** 2 * 0.3 * 0.1 ** 2) - 1) < 0.01);
  assert.equal(new Set(indices.subarray(firstIndex, firstIndex + indexCount)).size, points.length, "no vertex is split");
});
