// Unpacks the meshes of src/html/surfaces.rs, which describes the method.
import { crease } from "./normals.js";
/** @import { Replay, Surface } from "./data.js" */

const [NO_TRIANGLE, NEW_VERTEX] = [0, 1];

/** Reads numbers of seven bits a byte. @type {(bytes: Uint8Array) => () => number} */
function numbersOf(bytes) {
  let next = 0;
  return () => {
    for (let number = 0, scale = 1; next < bytes.length; scale *= 0x80) {
      number += scale * (bytes[next] & 0x7f);
      if (bytes[next++] < 0x80) return number;
    }
    throw new Error("a mesh is cut short");
  };
}

/** One mesh's points on its grid, and its corners. @param {Surface} surface @param {() => number} code @param {() => number} offset */
function traverse(surface, code, offset) {
  const [points, corners] = /** @type {number[][]} */ ([[], []]);
  /** @type {(code: number, guess: (axis: number) => number) => number} */
  const corner = (code, guess) => {
    for (let axis = 0; code === NEW_VERTEX && axis < 3; axis++) {
      const folded = offset();
      points.push(guess(axis) + ((folded >>> 1) ^ -(folded & 1)));
    }
    return points.length / 3 - Math.max(code - NEW_VERTEX, 1);
  };
  while (corners.length < 3 * surface.triangles) {
    const first = corner(code(), () => 0);
    const second = corner(code(), (axis) => points[3 * first + axis]);
    const third = corner(code(), (axis) => points[3 * second + axis]);
    corners.push(first, second, third);
    const gates = [second, first, third, third, second, first, first, third, second];
    for (let gate = 0; gate < gates.length; gate += 3) {
      const [a, b, behind, found] = [gates[gate], gates[gate + 1], gates[gate + 2], code()];
      if (found === NO_TRIANGLE) continue;
      const c = corner(found, (axis) => points[3 * a + axis] + points[3 * b + axis] - points[3 * behind + axis]);
      corners.push(a, b, c);
      gates.push(c, b, a, a, c, b);
    }
  }
  return { points, corners };
}

/** Every mesh as it is drawn: six floats a vertex (position, normal), and three indices a triangle. @param {Replay} replay */
export function unpackMeshes(replay) {
  const [vertices, primitives] = [[...replay.floats("vertices")], replay.words("indices")];
  const indices = new Uint32Array(replay.surfaces.reduce((sum, surface) => sum + 3 * surface.triangles, primitives.length));
  indices.set(primitives);
  const [code, offset] = ["surfaceCodes", "surfaceOffsets"].map((name) => numbersOf(replay.bytes(name)));
  let end = primitives.length;
  for (const surface of replay.surfaces) {
    const { points, corners } = traverse(surface, code, offset);
    /** @type {(point: number, normal: number[]) => number} */
    const addVertex = (point, normal) => {
      const position = surface.origin.map((origin, axis) => origin + surface.cell * points[3 * point + axis]);
      return vertices.push(...position, ...normal) / 6 - 1;
    };
    indices.set(crease(points, corners, addVertex), end);
    end += corners.length;
  }
  return { vertices: new Float32Array(vertices), indices };
}
