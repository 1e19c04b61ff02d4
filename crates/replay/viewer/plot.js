// One plot against time, with a cursor and a readout at the time shown.
import { Axes } from "./axes.js";
import { append, fitCanvas } from "./dom.js";
import { short } from "./numbers.js";
import { indexAfter, indexAt, nearest } from "./times.js";
/** @import { Chart } from "./charts.js" */
/** @import { Span } from "./span.js" */

const CURVE_COLORS = ["#2563c9", "#d9730d", "#1a9460", "#8354c4", "#0e93ad", "#a07846", "#c2409a", "#1d2733"];
const MARK_COLOR = "#e5484d";
const STRIP_PIXELS = 2;

const curveColor = (/** @type {number} */ i) => CURVE_COLORS[i % CURVE_COLORS.length];

export class Plot {
  /** Everything but the cursor. */
  backdrop = document.createElement("canvas");
  /** The size and the span that the backdrop was drawn for. */
  drawnFor = "";
  /** @type {Axes | undefined} */
  axes;

  /** @param {HTMLElement} parent @param {Chart} chart @param {Span} span */
  constructor(parent, chart, span) {
    this.chart = chart;
    this.span = span;
    const section = append(parent, "section");
    section.setAttribute("aria-label", chart.title);
    append(append(section, "h3", `${chart.title} `), "small", chart.unit);
    const readout = append(section, "p");
    this.labels = chart.curves.map(() => append(readout, "span"));
    this.labels.forEach((label, i) => (label.style.color = curveColor(i)));
    if (chart.unconverged?.some(Boolean)) append(readout, "span", "▌marks a step that did not converge").style.color = MARK_COLOR;
    this.canvas = append(append(section, "div"), "canvas");
  }

  drawBackdrop() {
    const { canvas, backdrop, span } = this;
    const { times, curves, logarithmic, unconverged } = this.chart;
    fitCanvas(canvas);
    [backdrop.width, backdrop.height] = [canvas.width, canvas.height];
    const pen = /** @type {CanvasRenderingContext2D} */ (backdrop.getContext("2d"));
    pen.scale(devicePixelRatio, devicePixelRatio);
    const [first, last] = [indexAt(times, span.start), indexAfter(times, span.end)];
    const shown = curves.flatMap(({ values }) => [...values.subarray(first, last + 1)]);
    const axes = new Axes(pen, [canvas.clientWidth, canvas.clientHeight], span, shown, logarithmic);
    axes.draw(pen);

    pen.rect(axes.left - 1, 0, axes.right - axes.left + 2, axes.bottom + 2);
    pen.clip();
    pen.fillStyle = MARK_COLOR;
    unconverged?.forEach((flag, i) => flag && pen.fillRect(axes.x(times[i]) - 1, 0, 2, axes.top));
    pen.lineWidth = 1.4;
    pen.lineJoin = "round";
    for (let i = curves.length - 1; i >= 0; i--) {
      pen.strokeStyle = curveColor(i);
      pen.stroke(this.trace(axes, curves[i].values, first, last));
    }
    return axes;
  }

  /**
   * Errors jump by decades from step to step, so only the worst in each strip of pixels is drawn.
   * @param {Axes} axes @param {Float32Array} values @param {number} first @param {number} last
   */
  trace(axes, values, first, last) {
    const { times, logarithmic } = this.chart;
    const strip = (/** @type {number} */ i) => Math.floor(axes.x(times[i]) / STRIP_PIXELS);
    const path = new Path2D();
    for (let i = first, worst = -Infinity; i <= last; i++) {
      worst = Math.max(worst, values[i]);
      if (logarithmic && i < last && strip(i + 1) === strip(i)) continue;
      // A point that is not a number is passed over.
      path.lineTo(axes.x(times[i]), axes.y(worst));
      worst = -Infinity;
    }
    return path;
  }

  /** @param {number} time */
  showValues(time) {
    const { times, curves, logarithmic } = this.chart;
    const sample = nearest(times, time);
    curves.forEach(({ label, values }, i) => {
      this.labels[i].textContent = `${label} ${short(values[sample], logarithmic ? 2 : 5)}`.trim();
    });
  }

  /** @param {number} time */
  draw(time) {
    const { canvas, span } = this;
    const drawnFor = `${[canvas.clientWidth, canvas.clientHeight, devicePixelRatio, span.start, span.duration]}`;
    if (!this.axes || drawnFor !== this.drawnFor) [this.axes, this.drawnFor] = [this.drawBackdrop(), drawnFor];
    const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    pen.clearRect(0, 0, canvas.width, canvas.height);
    pen.drawImage(this.backdrop, 0, 0);
    const { top, bottom, left } = this.axes;
    const [x, y, width, height] = [this.axes.x(time) - 0.5, top, 1, bottom - top].map((length) => length * devicePixelRatio);
    pen.fillStyle = "#1d2733";
    if (this.axes.x(time) > left - 1) pen.fillRect(x, y, width, height);
  }
}
