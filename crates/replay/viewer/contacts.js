// The contacts of a frame, and the force between two bodies over time.
/** @import { Replay } from "./data.js" */

/**
 * The loaded contacts of two bodies in one step.
 * @typedef {object} Manifold
 * @property {number[]} pair Their numbers, ascending.
 * @property {number} time
 * @property {Float32Array} points Six floats each: the point, and its force on the second body.
 */

/** Each pair at its hardest in the steps that lead to a frame. @type {(replay: Replay, frame: number) => Manifold[]} */
export function manifoldsOf(replay, frame) {
  const [starts, pairs, pointStarts] = ["manifoldStarts", "manifoldPairs", "pointStarts"].map(replay.words);
  const [times, points] = ["manifoldTimes", "contacts"].map(replay.floats);
  return Array.from({ length: starts[frame + 1] - starts[frame] }, (_, k) => {
    const i = starts[frame] + k;
    return { pair: [pairs[2 * i], pairs[2 * i + 1]], time: times[i], points: points.subarray(6 * pointStarts[i], 6 * pointStarts[i + 1]) };
  });
}

/** The size of the sum of a manifold's forces. @type {(manifold: Manifold) => number} */
export function totalForce({ points }) {
  const sum = [0, 0, 0];
  for (let i = 0; i < points.length; i += 6) for (let k = 0; k < 3; k++) sum[k] += points[i + 3 + k];
  return Math.hypot(...sum);
}

/** One number for a pair. @type {(replay: Replay, pair: number[]) => number} */
export const pairKey = (replay, pair) => pair[0] * (replay.bodies.length + 1) + pair[1];

/** Every pair that ever bore a load, hardest first. @type {(replay: Replay) => number[][]} */
export function loadedPairs(replay) {
  const pairs = replay.words("loadPairs");
  /** @type {Map<number, {pair: number[], peak: number}>} */
  const found = new Map();
  replay.floats("loads").forEach((force, i) => {
    const pair = [pairs[2 * i], pairs[2 * i + 1]];
    if (force > (found.get(pairKey(replay, pair))?.peak ?? -1)) found.set(pairKey(replay, pair), { pair, peak: force });
  });
  return [...found.values()].sort((a, b) => b.peak - a.peak).map(({ pair }) => pair);
}

/** The force between a pair at each of `replay.loadTimes`. @type {(replay: Replay, pair: number[]) => Float32Array} */
export function loadsOf(replay, [first, second]) {
  const [starts, pairs, loads] = [replay.words("loadStarts"), replay.words("loadPairs"), replay.floats("loads")];
  return Float32Array.from(replay.loadTimes, (_, entry) => {
    for (let i = starts[entry]; i < starts[entry + 1]; i++) if (pairs[2 * i] === first && pairs[2 * i + 1] === second) return loads[i];
    return 0;
  });
}
