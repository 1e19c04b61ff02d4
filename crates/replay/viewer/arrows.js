// Turns contact forces into parts for the arrow mesh.
import { manifoldsOf } from "./contacts.js";
import { PART_FLOATS } from "./data.js";
import { roundUp } from "./numbers.js";
import { turnZTo } from "./vector.js";
/** @import { Manifold } from "./contacts.js" */
/** @import { Replay } from "./data.js" */
/** @import { Items } from "./items.js" */

/** The style sheet has the same two colours, for the legend. */
const [ARROW_COLOR, CAPPED_COLOR] = [[0.85, 0.1, 0.5, 1], [0.16, 0.1, 0.3, 1]];
/** Impacts are cut off at this many times the length of a typical force. */
const LONGEST_ARROW = 2;

/** Calls `visit` with each point of a manifold, and its force. @type {(manifold: Manifold, visit: (point: number[], force: number[]) => void) => void} */
function eachPoint({ points }, visit) {
  for (let i = 0; i < points.length; i += 6) visit([...points.subarray(i, i + 3)], [...points.subarray(i + 3, i + 6)]);
}

/** The largest force at one point. @type {(manifolds: Manifold[]) => number} */
export function largestForce(manifolds) {
  let largest = 0;
  for (const { points } of manifolds) {
    for (let i = 3; i < points.length; i += 6) largest = Math.max(largest, Math.hypot(points[i], points[i + 1], points[i + 2]));
  }
  return largest;
}

export class ForceArrows {
  /** @param {Replay} replay @param {Items} items */
  constructor(replay, items) {
    this.items = items;
    const peaks = replay.times.map((_, frame) => largestForce(manifoldsOf(replay, frame))).filter((peak) => peak > 0);
    /** The median of the frames' largest forces, in newtons. It is drawn `length` metres long. */
    const typical = peaks.sort((a, b) => a - b)[peaks.length >> 1] ?? 1;
    this.length = Math.min(9 * replay.detail, 0.3 * replay.extent);
    this.metresPerNewton = this.length / typical;
    /** The force of the longest arrow. */
    this.cap = roundUp((LONGEST_ARROW * typical) / 1.5);
  }

  /** Each force is the one on the body `on`, or else the one that points up. @param {Manifold[]} manifolds @param {number} [on] */
  parts(manifolds, on) {
    const parts = new Float32Array(manifolds.reduce((sum, { points }) => sum + points.length / 6, 0) * PART_FLOATS);
    let next = 0;
    for (const manifold of manifolds) {
      const id = this.items.contactOf(manifold.pair)?.id ?? 0;
      eachPoint(manifold, (point, force) => {
        const size = Math.hypot(...force);
        const isReversed = on === undefined ? force[2] < 0 : on === manifold.pair[0];
        const rotation = turnZTo(force.map((x) => x / (isReversed ? -size : size)));
        const length = this.metresPerNewton * Math.min(size, this.cap);
        const [bulk, color] = size > this.cap ? [0.035, CAPPED_COLOR] : [0.02, ARROW_COLOR];
        const width = Math.min(bulk * this.length, 0.08 * length);
        parts.set([...point, 0, ...rotation, width, width, length, id, ...color], PART_FLOATS * next++);
      });
    }
    return parts;
  }
}
