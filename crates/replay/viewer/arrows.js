// Turns contact forces into parts for the arrow mesh.
import { PART_FLOATS, contactsAt } from "./data.js";
import { turnZTo } from "./vector.js";
/** @import { Replay } from "./data.js" */

const ARROW_COLOR = [0.9, 0.16, 0.22, 1];
/** Impacts are cut off at this many times the length of a typical force. */
const LONGEST_ARROW = 2.5;

export class ForceArrows {
  /** @param {Replay} replay */
  constructor(replay) {
    this.replay = replay;
    const contacts = replay.floats("contacts");
    const sizes = new Float32Array(contacts.length / 6)
      .map((_, i) => Math.hypot(contacts[6 * i + 3], contacts[6 * i + 4], contacts[6 * i + 5]))
      .sort();
    /** Nine forces in ten are below this one, in newtons. It is drawn `length` metres long. */
    this.typical = sizes[Math.floor(0.9 * sizes.length)] || 1;
    this.length = 5 * replay.detail;
  }

  /** @param {number} time */
  at(time) {
    const contacts = contactsAt(this.replay, time);
    const parts = new Float32Array((contacts.length / 6) * PART_FLOATS);
    for (let i = 0; 6 * i < contacts.length; i++) {
      const force = [...contacts.subarray(6 * i + 3, 6 * i + 6)];
      const size = Math.hypot(...force);
      const length = this.length * Math.min(size / this.typical, LONGEST_ARROW);
      const width = Math.min(0.13 * this.replay.detail, 0.08 * length);
      const rotation = turnZTo(force.map((x) => x / size));
      const place = contacts.subarray(6 * i, 6 * i + 3);
      parts.set([...place, 0, ...rotation, width, width, length, 0, ...ARROW_COLOR], i * PART_FLOATS);
    }
    return parts;
  }
}
