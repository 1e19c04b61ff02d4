// Everything that can be picked: bodies, then subjects, then pairs in contact.
import { loadedPairs, pairKey } from "./contacts.js";
/** @import { Replay, Subject } from "./data.js" */

/**
 * `id` counts from 1, so that a simulated body's is its number. `subject` is its place among the replay's.
 * @typedef {Subject & {id: number, subject?: number}} Item
 */

export class Items {
  /** @type {Item[]} */
  all = [];
  /** @type {Map<number, Item>} */
  contacts = new Map();
  /** The labels of each subject's curves, which name its coordinates and actuators. @type {string[]} */
  labels = [];

  /** @param {Replay} replay */
  constructor(replay) {
    this.replay = replay;
    /** @type {(item: Omit<Item, "id">) => Item} */
    const add = (item) => this.all[this.all.push({ ...item, name: item.name || "(no name)", id: this.all.length + 1 }) - 1];
    replay.bodies.forEach((name, i) => add({ kind: "body", name, bodies: [i + 1], point: [0, 0, 0] }));
    replay.subjects.forEach((subject, i) => add({ ...subject, subject: i }));
    for (const pair of loadedPairs(replay)) {
      const name = `${this.bodyName(pair[1])} – ${this.bodyName(pair[0])}`;
      this.contacts.set(pairKey(replay, pair), add({ kind: "contact", name, bodies: pair, point: null }));
    }
    for (const { subject, label } of replay.readings.series) this.labels[subject ?? 0] = `${this.labels[subject ?? 0] ?? ""} ${label}`;
  }

  /** @param {number} id @returns {Item | undefined} */
  withId(id) {
    return this.all[id - 1];
  }

  /** @param {number[]} pair */
  contactOf(pair) {
    return this.contacts.get(pairKey(this.replay, pair));
  }

  /** @param {number} body */
  bodyName(body) {
    return this.withId(body)?.name ?? "world";
  }

  /** Its kind, and what it belongs to. @param {Item} item */
  describe({ kind, bodies, point, subject }) {
    const names = bodies.map((body) => this.bodyName(body));
    if (subject === undefined || !names.length) return kind;
    if (kind === "body") return point ? `body, fused into ${names[0]}` : `massless body, in a joint of ${names[0]}`;
    return names.length === 2 ? `${kind} from ${names[0]} to ${names[1]}` : `${kind} on ${names.join(", ")}`;
  }

  /** A body's joints, sensors and contacts, or the bodies of anything else. @param {Item} item */
  relatedTo(item) {
    if (item.kind !== "body") return item.bodies.flatMap((body) => this.withId(body) ?? []);
    return this.all.filter((other) => other !== item && other.bodies.includes(item.bodies[0]));
  }

  /** Those whose kind, name or curves have every word of `query`, with exact names first. @param {string} query */
  search(query) {
    const words = query.toLowerCase().split(/\s+/);
    const found = this.all.filter(({ kind, name, subject }) => {
      const text = `${kind} ${name} ${this.labels[subject ?? -1] ?? ""}`.toLowerCase();
      return words.every((word) => text.includes(word));
    });
    const rank = (/** @type {Item} */ item) => Number(item.kind !== "body") - 2 * Number(item.name === query.trim());
    return found.sort((a, b) => rank(a) - rank(b));
  }
}
