// Chooses the curves to plot, for the whole run or for one item.
import { loadsOf } from "./contacts.js";
import { POSE_FLOATS } from "./motion.js";
import { rotate } from "./vector.js";
/** @import { Replay } from "./data.js" */
/** @import { Item, Items } from "./items.js" */

/** A body's plot of contacts has its hardest ones, as many as this. */
const MOST_CONTACT_CURVES = 4;

/** @typedef {{label: string, values: Float32Array}} Curve */
/**
 * @typedef {object} Chart
 * @property {string} title
 * @property {string} unit
 * @property {boolean} logarithmic
 * @property {number[]} times
 * @property {Curve[]} curves
 * @property {Float32Array} [unconverged] Not zero where a step did not converge.
 */

/** One subject's series, by title and unit, with given ones first. @type {(replay: Replay, table: "overview" | "readings", subject: number | null) => Chart[]} */
export function storedCharts(replay, table, subject) {
  const { times, series } = replay[table];
  /** @type {Chart[]} */
  const charts = [];
  const own = [...series.entries()].filter(([, one]) => one.subject === subject);
  own.sort(([, a], [, b]) => Number(b.isGiven ?? 0) - Number(a.isGiven ?? 0));
  for (const [i, { title, unit, logarithmic, label }] of own) {
    let chart = charts.find((chart) => chart.title === title && chart.unit === unit);
    if (!chart) charts.push((chart = { title, unit, logarithmic, times, curves: [] }));
    const values = replay.floats(table).subarray(i * times.length, (i + 1) * times.length);
    if (logarithmic && label === "unconverged") chart.unconverged = values;
    else chart.curves.push({ label, values });
  }
  return charts;
}

/** @type {(replay: Replay, body: number, point: number[]) => Chart} */
function positionChart(replay, body, point) {
  const { times, bodies } = replay;
  const poses = replay.floats("poses");
  const curves = ["x", "y", "z"].map((label, axis) => {
    const values = Float32Array.from(times, (_, frame) => {
      const start = POSE_FLOATS * (frame * bodies.length + body - 1);
      const pose = body ? [...poses.subarray(start, start + POSE_FLOATS)] : [0, 0, 0, 0, 0, 0, 1];
      return pose[axis] + rotate(pose.slice(3), point)[axis];
    });
    return { label, values };
  });
  return { title: "Position", unit: "m", logarithmic: false, times, curves };
}

/** @type {(replay: Replay, curves: Curve[]) => Chart[]} */
const contactCharts = (replay, curves) =>
  curves.length ? [{ title: "Contact force", unit: "N", logarithmic: false, times: replay.loadTimes, curves }] : [];

/** @type {(items: Items, item: Item) => Chart[]} */
export function chartsOf(items, item) {
  const { replay } = items;
  if (item.kind === "contact") return contactCharts(replay, [{ label: "", values: loadsOf(replay, item.bodies) }]);
  if (item.kind !== "body") return storedCharts(replay, "readings", item.subject ?? null);
  if (!item.point) return [];
  const [body] = item.bodies;
  const contacts = items.relatedTo(item).filter((other) => other.kind === "contact");
  const curves = contacts.slice(0, MOST_CONTACT_CURVES).map(({ bodies }) => ({
    label: items.bodyName(bodies[0] + bodies[1] - body),
    values: loadsOf(replay, bodies),
  }));
  return [positionChart(replay, body, item.point), ...contactCharts(replay, curves)];
}
