// Vectors, quaternions (x, y, z, w) and column-major 4 × 4 matrices.

/** @typedef {number[]} Vector */

/** @type {(a: Vector, b: Vector, scale: number) => Vector} */
export const addScaled = (a, b, scale) => a.map((x, i) => x + scale * b[i]);

/** @type {(a: Vector, b: Vector) => number} */
export const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];

/** @type {(a: Vector, b: Vector) => Vector} */
export const cross = (a, b) => [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]];

/** @type {(a: Vector) => Vector} */
export const normalized = (a) => a.map((x) => x / Math.hypot(...a));

/** @type {(x: number, low: number, high: number) => number} */
export const clamp = (x, low, high) => Math.min(Math.max(x, low), high);

/** Turns a vector by a unit quaternion. @type {(q: Vector, v: Vector) => Vector} */
export const rotate = (q, v) => addScaled(v, cross(q, addScaled(cross(q, v), v, q[3])), 2);

/** The shortest rotation that takes z to the unit vector `to`. @type {(to: Vector) => Vector} */
export const turnZTo = (to) => (to[2] < -0.999999 ? [1, 0, 0, 0] : normalized([-to[1], to[0], 0, 1 + to[2]]));

/** @type {(a: number[], b: number[]) => number[]} */
export const multiply = (a, b) =>
  a.map((_, i) => [0, 1, 2, 3].reduce((sum, k) => sum + a[4 * k + (i % 4)] * b[i - (i % 4) + k], 0));

/** World to view, with z up. @type {(eye: Vector, target: Vector) => number[]} */
export function lookAt(eye, target) {
  const back = normalized(addScaled(eye, target, -1));
  const right = normalized(cross([0, 0, 1], back));
  const axes = [right, cross(back, right), back];
  const columns = [0, 1, 2].flatMap((i) => [...axes.map((axis) => axis[i]), 0]);
  return [...columns, ...axes.map((axis) => -dot(axis, eye)), 1];
}

/** @type {(halfWidth: number, halfHeight: number, near: number, far: number) => number[]} */
export function perspective(halfWidth, halfHeight, near, far) {
  const [a, b] = [(far + near) / (near - far), (2 * far * near) / (near - far)];
  return [1 / halfWidth, 0, 0, 0, 0, 1 / halfHeight, 0, 0, 0, 0, a, -1, 0, 0, b, 0];
}

/** A view volume from the eye to `depth` ahead of it. @type {(halfSize: number, depth: number) => number[]} */
export const orthographic = (halfSize, depth) =>
  [1 / halfSize, 0, 0, 0, 0, 1 / halfSize, 0, 0, 0, 0, -2 / depth, 0, 0, 0, -1, 1];
