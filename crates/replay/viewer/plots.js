// Plots against time, each with a cursor and a readout at the time shown.
import { indexAt } from "./data.js";

/** @typedef {{label: string, color: string, values: Float32Array}} Series */

const MARGIN = { left: 50, right: 8, top: 8, bottom: 20 };
const STRIP_PIXELS = 2;

/** Gives a canvas one pixel for each of the screen's. @type {(canvas: HTMLCanvasElement) => void} */
export function fitCanvas(canvas) {
  canvas.width = Math.max(1, Math.round(canvas.clientWidth * devicePixelRatio));
  canvas.height = Math.max(1, Math.round(canvas.clientHeight * devicePixelRatio));
}

/** @type {(x: number, digits: number) => string} */
function short(x, digits) {
  const plain = x === 0 || (Math.abs(x) >= 1e-3 && Math.abs(x) < 1e5);
  const rounded = Number(x.toPrecision(digits));
  return plain ? `${rounded}` : rounded.toExponential().replace("e+", "e");
}

/** A few round numbers. @type {(low: number, high: number, smallestStep: number) => number[]} */
function ticks(low, high, smallestStep) {
  const rough = Math.max((high - low) / 5.5, smallestStep);
  const unit = 10 ** Math.floor(Math.log10(rough));
  const step = unit * ([1, 2, 5].find((k) => k * unit >= rough) ?? 10);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step + 1e-6) - first + 1 }, (_, i) => (first + i) * step);
}

export class Plot {
  /**
   * @param {HTMLCanvasElement} canvas @param {HTMLElement} readout
   * @param {number[]} times @param {Series[]} series @param {boolean} logarithmic
   * @param {Float32Array} [flags] Samples to mark in red, where not zero.
   */
  constructor(canvas, readout, times, series, logarithmic, flags) {
    this.canvas = canvas;
    this.context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    this.times = times;
    this.series = series;
    this.logarithmic = logarithmic;
    this.flags = flags;
    this.start = times[0];
    this.duration = times[times.length - 1] - times[0] || 1;
    const [low, high] = this.range();
    this.low = low;
    this.high = high;
    this.labels = series.map(({ color }) => {
      const label = readout.appendChild(document.createElement("span"));
      label.style.color = color;
      return label;
    });
    /** Everything but the cursor, drawn once for each size. */
    this.backdrop = document.createElement("canvas");
  }

  /** The vertical range, in decades if the plot is logarithmic. */
  range() {
    const values = this.series.flatMap((series) => [...series.values]);
    const shown = (this.logarithmic ? values.map(Math.log10) : values).filter(Number.isFinite);
    if (!shown.length) return this.logarithmic ? [-16, -12] : [0, 1];
    const [low, high] = [Math.min(...shown), Math.max(...shown)];
    if (this.logarithmic) return [Math.max(Math.floor(low), Math.min(-16, Math.floor(high) - 2)), Math.floor(high) + 1];
    const pad = Math.max(0.05 * (high - low), 1e-4 * Math.abs(high)) || 1;
    return [low - pad, high + pad];
  }

  /** @param {number} time */
  x(time) {
    return MARGIN.left + ((time - this.start) / this.duration) * (this.canvas.clientWidth - MARGIN.left - MARGIN.right);
  }

  /** The time under a pointer. @param {number} x */
  timeAt(x) {
    return this.start + ((x - MARGIN.left) / (this.x(this.start + this.duration) - MARGIN.left)) * this.duration;
  }

  /** @param {number} level A value, or its logarithm. Zero lies on the bottom of a logarithmic plot. */
  y(level) {
    const share = (Math.max(level, this.low) - this.low) / (this.high - this.low);
    return MARGIN.top + (1 - share) * (this.canvas.clientHeight - MARGIN.top - MARGIN.bottom);
  }

  resize() {
    fitCanvas(this.canvas);
    [this.backdrop.width, this.backdrop.height] = [this.canvas.width, this.canvas.height];
    const pen = /** @type {CanvasRenderingContext2D} */ (this.backdrop.getContext("2d"));
    pen.scale(devicePixelRatio, devicePixelRatio);
    this.drawAxes(pen);
    pen.fillStyle = "#e5484d";
    this.flags?.forEach((flag, i) => flag && pen.fillRect(this.x(this.times[i]) - 1, MARGIN.top, 2, 6));
    pen.lineWidth = 1.4;
    pen.lineJoin = "round";
    for (const { color, values } of [...this.series].reverse()) {
      pen.strokeStyle = color;
      pen.beginPath();
      if (this.logarithmic) this.tracePeaks(pen, values);
      else values.forEach((value, i) => pen.lineTo(this.x(this.times[i]), this.y(value)));
      pen.stroke();
    }
  }

  /**
   * Errors jump by decades from step to step, so only the worst in each strip of pixels is drawn.
   * @param {CanvasRenderingContext2D} pen @param {Float32Array} values
   */
  tracePeaks(pen, values) {
    const strip = (/** @type {number} */ i) => Math.floor(this.x(this.times[i]) / STRIP_PIXELS);
    let worst = 0;
    values.forEach((value, i) => {
      worst = Math.max(worst, value);
      if (strip(i + 1) === strip(i)) return;
      pen.lineTo(this.x(this.times[i]), this.y(Math.log10(worst)));
      worst = 0;
    });
  }

  /** @param {CanvasRenderingContext2D} pen */
  drawAxes(pen) {
    const right = this.x(this.start + this.duration);
    pen.font = "11px system-ui, sans-serif";
    pen.textBaseline = "middle";
    pen.textAlign = "right";
    for (const level of ticks(this.low, this.high, this.logarithmic ? 1 : 0)) {
      pen.fillStyle = "#e9edf1";
      pen.fillRect(MARGIN.left, Math.round(this.y(level)), right - MARGIN.left, 1);
      pen.fillStyle = "#66717f";
      pen.fillText(this.logarithmic ? `1e${level}` : short(level, 6), MARGIN.left - 6, this.y(level));
    }
    for (const time of ticks(this.start, this.start + this.duration, 0)) {
      pen.textAlign = this.x(time) > right - 15 ? "right" : "center";
      pen.fillText(`${short(time, 6)} s`, this.x(time), this.y(this.low) + 12);
    }
  }

  /** @param {number} time */
  draw(time) {
    const { context: pen, canvas } = this;
    pen.clearRect(0, 0, canvas.width, canvas.height);
    pen.drawImage(this.backdrop, 0, 0);
    const cursor = [this.x(time) - 0.5, MARGIN.top, 1, this.y(this.low) - MARGIN.top];
    const [x, y, width, height] = cursor.map((length) => length * devicePixelRatio);
    pen.fillStyle = "#1d2733";
    pen.fillRect(x, y, width, height);
    const sample = indexAt(this.times, time);
    this.series.forEach(({ label, values }, i) => {
      this.labels[i].textContent = `${label} ${short(values[sample], this.logarithmic ? 2 : 5)}`;
    });
  }
}
