// Places values on a plot, and draws its grid and labels.
import { short, ticks } from "./numbers.js";
/** @import { Span } from "./span.js" */

/** The least room between two labels, in pixels. */
const [LABEL_WIDTH, LABEL_HEIGHT] = [48, 20];

/** The range that holds some values, in decades if it is logarithmic. @type {(values: number[], logarithmic: boolean) => number[]} */
function rangeOf(values, logarithmic) {
  const levels = (logarithmic ? values.map(Math.log10) : values).filter(Number.isFinite);
  if (!levels.length) return logarithmic ? [-16, -12] : [0, 1];
  const [low, high] = [Math.min, Math.max].map((pick) => levels.reduce((a, b) => pick(a, b)));
  if (logarithmic) return [values.includes(0) ? Math.min(-16, Math.floor(high) - 2) : Math.max(Math.floor(low), Math.floor(high) - 20), Math.floor(high) + 1];
  const pad = Math.max(0.05 * (high - low), 1e-4 * Math.abs(high)) || 1;
  return [low - pad, high + pad];
}

export class Axes {
  top = 8;

  /** @param {CanvasRenderingContext2D} pen @param {number[]} size In pixels. @param {Span} span @param {number[]} values @param {boolean} logarithmic */
  constructor(pen, [width, height], span, values, logarithmic) {
    this.start = span.start;
    this.duration = span.duration;
    this.logarithmic = logarithmic;
    const [low, high] = rangeOf(values, logarithmic);
    this.low = low;
    this.high = high;
    this.right = width - 6;
    this.bottom = height - 20;
    const spacing = ((high - low) * LABEL_HEIGHT) / Math.max(this.bottom - this.top, 4 * LABEL_HEIGHT);
    const levels = ticks(low, high, Math.max(spacing, Number(logarithmic)));
    this.labels = levels.map((level) => ({ level, text: logarithmic ? `1e${level}` : short(level, 6) }));
    pen.font = "11px system-ui, sans-serif";
    this.left = 8 + Math.max(36, ...this.labels.map(({ text }) => pen.measureText(text).width));
  }

  /** @param {number} time */
  x(time) {
    return this.left + ((time - this.start) / this.duration) * (this.right - this.left);
  }

  /** @param {number} x */
  timeAt(x) {
    return this.start + ((x - this.left) / (this.right - this.left)) * this.duration;
  }

  /** Zero lies on the bottom of a logarithmic plot. @param {number} value */
  y(value) {
    return this.height(this.logarithmic ? Math.max(Math.log10(value), this.low) : value);
  }

  /** @param {number} level A value, or its logarithm. */
  height(level) {
    return this.bottom - ((level - this.low) / (this.high - this.low)) * (this.bottom - this.top);
  }

  /** @param {CanvasRenderingContext2D} pen */
  draw(pen) {
    const { left, right, start, duration } = this;
    pen.textBaseline = "middle";
    pen.textAlign = "right";
    for (const { level, text } of this.labels) {
      pen.fillStyle = "#e9edf1";
      pen.fillRect(left, Math.round(this.height(level)), right - left, 1);
      pen.fillStyle = "#66717f";
      pen.fillText(text, left - 6, this.height(level));
    }
    pen.fillStyle = "#66717f";
    pen.textAlign = "center";
    for (const time of ticks(start, start + duration, (duration * LABEL_WIDTH) / Math.max(right - left, LABEL_WIDTH))) {
      const text = `${short(time, 8)} s`;
      pen.fillText(text, Math.min(this.x(time), right + 6 - pen.measureText(text).width / 2), this.bottom + 12);
    }
  }
}
