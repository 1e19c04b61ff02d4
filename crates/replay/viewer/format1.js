// Makes data of format 1 look like today's. It has six fixed curves, and its contacts name no bodies.
/** @import { Catalogue, Header } from "./data.js" */

/** Each curve's array, title, unit and label. */
const FORMAT_1_CURVES = [
  ["energy", "Energy", "J", "total"],
  ["kinetic", "Energy", "J", "kinetic"],
  ["gap", "Constraint error", "m", "joint gap"],
  ["penetration", "Constraint error", "m", "penetration"],
  ["residual", "Solver", "m/s", "residual"],
  ["unconverged", "Solver", "m/s", "unconverged"],
];

/** Adds the arrays that format 1 lacks. @type {(header: Header, arrays: Map<string, Uint32Array>) => Catalogue} */
export function upgradeFormat1(header, arrays) {
  const words = (/** @type {string} */ name) => arrays.get(name) ?? new Uint32Array();
  arrays.set("overview", new Uint32Array(FORMAT_1_CURVES.flatMap(([name]) => [...words(name)])));
  // All contacts of a frame become one manifold, of the world with itself.
  arrays.set("manifoldStarts", words("contactStarts").map((_, frame) => frame));
  arrays.set("manifoldPairs", new Uint32Array(2 * header.times.length));
  arrays.set("manifoldTimes", new Uint32Array(new Float32Array(header.times).buffer));
  arrays.set("pointStarts", words("contactStarts"));
  const series = FORMAT_1_CURVES.map(([, title, unit, label]) => ({ subject: null, title, unit, label, logarithmic: unit !== "J" }));
  return {
    subjects: [],
    overview: { times: header.sampleTimes ?? [], series },
    readings: { times: [], series: [] },
    loadTimes: [],
  };
}
