// Reads the recording that is embedded in the page. It is written by src/html/.
//
// Bodies have numbers from 1, and the world is 0. The arrays:
//   vertices, indices, surface…     meshes; see surfaces.js
//   parts                           PART_FLOATS each
//   poses, ghost                    by frame, then by body; see motion.js
//   manifoldStarts, …Pairs, …Times  by frame, each pair of bodies at its hardest since the last
//   pointStarts, contacts           by manifold, points and their forces on the second body
//   loadStarts, loadPairs, loads    by load time, the force between each pair
//   overview, readings              by series, then by time
//   catalogue                       JSON
import { upgradeFormat1 } from "./format1.js";

const FORMAT_VERSION = 2;
/** Floats of a part: position, body; rotation; scale, item (0 for its body's); colour. */
export const PART_FLOATS = 16;

/**
 * A range of indices, drawn once for each of a range of parts.
 * @typedef {object} Batch
 * @property {"solid" | "glass" | "plane" | "joint" | "arrow"} layer
 * @property {number} firstIndex
 * @property {number} indexCount
 * @property {number} firstPart
 * @property {number} partCount
 */

/** A packed mesh, and the grid that its points lie on. @typedef {{triangles: number, origin: number[], cell: number}} Surface */

/** @typedef {{start: number, title: string, detail: string}} Chapter */

/**
 * @typedef {object} Header
 * @property {number} version
 * @property {string} title
 * @property {string} subtitle
 * @property {{time: number, cause: string} | null} [stop] When the run stopped early, and why.
 * @property {Chapter[]} [chapters]
 * @property {string[]} bodies Their names.
 * @property {Batch[]} batches
 * @property {Surface[]} [surfaces]
 * @property {{centre: number[], size: number[]}} travel The box that the whole motion fills.
 * @property {number} extent The usual diagonal of the box around the moving bodies.
 * @property {number} detail The size of a typical body, for markers.
 * @property {number[]} times When each frame was taken.
 * @property {number[]} [sampleTimes] In format 1, when each sample of the plots was taken.
 * @property {Record<string, [number, number]>} arrays Start and length of each array, in 32-bit words.
 */

/**
 * A joint, a coupling, a sensor or a fused body. `point` is where it is on the last of its bodies.
 * @typedef {{kind: string, name: string, bodies: number[], point: number[] | null}} Subject
 */
/**
 * `subject` is null for the whole run. `isGiven` marks a curve that the recording's maker added.
 * @typedef {{subject: number | null, title: string, unit: string, logarithmic: boolean, label: string, isGiven?: boolean}} Series
 */
/** @typedef {{times: number[], series: Series[]}} Table */
/** @typedef {{subjects: Subject[], overview: Table, readings: Table, loadTimes: number[]}} Catalogue */

/**
 * An array that the page does not have is empty.
 * @typedef {object} Arrays
 * @property {(name: string) => Uint32Array} words
 * @property {(name: string) => Float32Array} floats
 * @property {(name: string) => Uint8Array} bytes
 */

/** @typedef {Header & Catalogue & Arrays & {surfaces: Surface[]}} Replay */

/** @type {(headerText: string, arraysText: string) => Promise<Replay>} */
export async function readReplay(headerText, arraysText) {
  /** @type {Header} */
  const header = JSON.parse(headerText);
  if (header.version !== 1 && header.version !== FORMAT_VERSION) {
    throw new Error(`this viewer reads replay formats 1 to ${FORMAT_VERSION}, and the data has format ${header.version}`);
  }
  const text = atob(arraysText);
  const packed = new Uint8Array(text.length).map((_, i) => text.charCodeAt(i));
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate"));
  const buffer = await new Response(stream).arrayBuffer();
  /** @type {Map<string, Uint32Array>} */
  const arrays = new Map();
  for (const [name, [start, length]] of Object.entries(header.arrays)) arrays.set(name, new Uint32Array(buffer, 4 * start, length));
  const words = (/** @type {string} */ name) => arrays.get(name) ?? new Uint32Array();
  const floats = (/** @type {string} */ name) => new Float32Array(words(name).buffer, words(name).byteOffset, words(name).length);
  const bytes = (/** @type {string} */ name) => new Uint8Array(words(name).buffer, words(name).byteOffset, words(name).byteLength);
  /** @type {Catalogue} */
  const catalogue = header.version === 1 ? upgradeFormat1(header, arrays) : JSON.parse(new TextDecoder().decode(bytes("catalogue")));
  return { surfaces: [], ...header, ...catalogue, words, floats, bytes };
}
