// The bodies' poses between frames.
import { indexAfter, indexAt } from "./times.js";
import { addScaled, clamp, normalized, rotate } from "./vector.js";
/** @import { Replay } from "./data.js" */

/** Floats of a stored pose: position, rotation. */
export const POSE_FLOATS = 7;

/**
 * Interpolates every body's pose into `out`: eight floats a body (position, 1 if it exists, rotation),
 * after the world's. Stored rotations keep their sign from frame to frame.
 * @type {(replay: Replay, track: "poses" | "ghost", time: number, out: Float32Array) => void}
 */
export function posesAt(replay, track, time, out) {
  const { times, bodies } = replay;
  const poses = replay.floats(track);
  const [before, after] = [indexAt(times, time), indexAfter(times, time)];
  const share = after > before ? clamp((time - times[before]) / (times[after] - times[before]), 0, 1) : 0;
  out.set([0, 0, 0, Number(track === "poses"), 0, 0, 0, 1]);
  for (let body = 0; body < bodies.length; body++) {
    const a = POSE_FLOATS * (before * bodies.length + body);
    const next = POSE_FLOATS * (after * bodies.length + body);
    // A body that is not in the model at that time has NaN for a pose.
    const b = Number.isNaN(poses[next]) ? a : next;
    const exists = !Number.isNaN(poses[a]);
    const to = 8 * (body + 1);
    for (let k = 0; k < POSE_FLOATS; k++) {
      out[to + k + (k < 3 ? 0 : 1)] = exists ? poses[a + k] + share * (poses[b + k] - poses[a + k]) : 0;
    }
    out[to + 3] = Number(exists);
  }
}

/** Where a point of a body is, if the body exists. @type {(poses: Float32Array, body: number, point: number[]) => number[] | undefined} */
export function pointOf(poses, body, point) {
  const pose = [...poses.subarray(8 * body, 8 * body + 8)];
  return pose[3] ? addScaled(rotate(normalized(pose.slice(4)), point), pose, 1) : undefined;
}

/** The mean position of the bodies that exist. @type {(poses: Float32Array, count: number) => number[] | undefined} */
export function middleOf(poses, count) {
  const sum = [0, 0, 0, 0];
  for (let i = 8; i <= 8 * count; i += 8) for (let k = 0; k < 4; k++) sum[k] += poses[i + k];
  return sum[3] ? addScaled([0, 0, 0], sum, 1 / sum[3]) : undefined;
}
