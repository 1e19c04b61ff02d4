// Reads the recording that is embedded in the page. The layout is that of src/html.rs.
import { clamp } from "./vector.js";

const FORMAT_VERSION = 1;
/** Floats of a part: position, body; rotation; scale, unused; colour. */
export const PART_FLOATS = 16;
/** Floats of a stored pose: position, rotation. */
const POSE_FLOATS = 7;

/**
 * A range of indices, drawn once for each of a range of parts.
 * @typedef {object} Batch
 * @property {"solid" | "glass" | "plane" | "joint" | "arrow"} layer
 * @property {number} firstIndex
 * @property {number} indexCount
 * @property {number} firstPart
 * @property {number} partCount
 */

/**
 * @typedef {object} Header
 * @property {number} version
 * @property {string} title
 * @property {string} subtitle
 * @property {string[]} bodies Names of the moving bodies. Parts count them from 1; 0 is the world.
 * @property {Batch[]} batches
 * @property {{centre: number[], size: number[]}} travel The box that the whole motion fills.
 * @property {number} extent The usual diagonal of the box around the moving bodies.
 * @property {number} detail The size of a typical body, for markers.
 * @property {number[]} times When each frame was taken.
 * @property {number[]} sampleTimes When each sample of the plots was taken.
 * @property {Record<string, [number, number]>} arrays Start and length of each array, in 32-bit words.
 */

/** @typedef {Header & {floats: (name: string) => Float32Array, words: (name: string) => Uint32Array}} Replay */

/** @type {(headerText: string, arraysText: string) => Promise<Replay>} */
export async function readReplay(headerText, arraysText) {
  /** @type {Header} */
  const header = JSON.parse(headerText);
  if (header.version !== FORMAT_VERSION) {
    throw new Error(`this viewer reads replay format ${FORMAT_VERSION}, and the data has format ${header.version}`);
  }
  const text = atob(arraysText);
  const packed = new Uint8Array(text.length).map((_, i) => text.charCodeAt(i));
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate"));
  const buffer = await new Response(stream).arrayBuffer();
  return {
    ...header,
    floats: (name) => new Float32Array(buffer, 4 * header.arrays[name][0], header.arrays[name][1]),
    words: (name) => new Uint32Array(buffer, 4 * header.arrays[name][0], header.arrays[name][1]),
  };
}

/** The last of the rising `times` that is not after `time`. @type {(times: number[], time: number) => number} */
export function indexAt(times, time) {
  let [low, high] = [0, times.length - 1];
  while (low < high) {
    const middle = (low + high + 1) >> 1;
    if (times[middle] <= time) low = middle;
    else high = middle - 1;
  }
  return low;
}

/**
 * Interpolates every body's pose into `out`: eight floats a body (position, 1 if it exists, rotation),
 * after the world's. Stored rotations keep their sign from frame to frame.
 * @type {(replay: Replay, time: number, out: Float32Array) => void}
 */
export function posesAt(replay, time, out) {
  const { times, bodies } = replay;
  const poses = replay.floats("poses");
  const before = indexAt(times, time);
  const after = Math.min(before + 1, times.length - 1);
  const share = after > before ? clamp((time - times[before]) / (times[after] - times[before]), 0, 1) : 0;
  out.set([0, 0, 0, 1, 0, 0, 0, 1]);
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

/** Six floats a contact: point and force. @type {(replay: Replay, time: number) => Float32Array} */
export function contactsAt(replay, time) {
  const starts = replay.words("contactStarts");
  const frame = indexAt(replay.times, time);
  return replay.floats("contacts").subarray(6 * starts[frame], 6 * starts[frame + 1]);
}
