// Turns contact forces into parts for the arrow mesh.
import { PART_FLOATS, contactsAt } from "./data.js";
import { turnZTo } from "./vector.js";
/** @import { Replay } from "./data.js" */

const ARROW_COLOR = [0.85, 0.1, 0.5, 1];
/** Impacts are cut off at this many times the length of a typical force. */
const LONGEST_ARROW = 2;

/** @type {(contacts: Float32Array) => number} */
function largestForce(contacts) {
  let largest = 0;
  for (let i = 3; i < contacts.length; i += 6) {
    largest = Math.max(largest, Math.hypot(contacts[i], contacts[i + 1], contacts[i + 2]));
  }
  return largest;
}

export class ForceArrows {
  /** @param {Replay} replay */
  constructor(replay) {
    this.replay = replay;
    const peaks = replay.times.map((time) => largestForce(contactsAt(replay, time))).filter((peak) => peak > 0);
    /** The median of the frames' largest forces, in newtons. It is drawn `length` metres long. */
    this.typical = peaks.sort((a, b) => a - b)[peaks.length >> 1] ?? 1;
    this.length = Math.min(9 * replay.detail, 0.3 * replay.extent);
  }

  /** @param {number} time */
  at(time) {
    const contacts = contactsAt(this.replay, time);
    const parts = new Float32Array((contacts.length / 6) * PART_FLOATS);
    for (let i = 0; 6 * i < contacts.length; i++) {
      const force = [...contacts.subarray(6 * i + 3, 6 * i + 6)];
      const size = Math.hypot(...force);
      const length = this.length * Math.min(size / this.typical, LONGEST_ARROW);
      const width = Math.min(0.02 * this.length, 0.08 * length);
      const rotation = turnZTo(force.map((x) => x / size));
      const place = contacts.subarray(6 * i, 6 * i + 3);
      parts.set([...place, 0, ...rotation, width, width, length, 0, ...ARROW_COLOR], i * PART_FLOATS);
    }
    return parts;
  }
}
