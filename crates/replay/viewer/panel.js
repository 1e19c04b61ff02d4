// The plots beside the view: of the whole run, or of the picked item.
import { chartsOf, storedCharts } from "./charts.js";
import { element, wheelFactor } from "./dom.js";
import { Plot } from "./plot.js";
import { Span } from "./span.js";
import { clamp } from "./vector.js";
/** @import { Clock } from "./clock.js" */
/** @import { Item, Items } from "./items.js" */

export class Panel {
  /** @type {Plot[]} */
  plots = [];

  /** @param {Items} items @param {Clock} clock @param {() => void} redraw */
  constructor(items, clock, redraw) {
    this.items = items;
    this.clock = clock;
    this.redraw = redraw;
    this.span = new Span(clock);
    /** The span follows the clock only when that moves, so that one can zoom in anywhere. */
    this.lastTime = clock.time;
    for (const [id, factor] of Object.entries({ "zoom-in": 0.5, "zoom-out": 2, "zoom-all": Infinity })) {
      element(id, HTMLButtonElement).onclick = () => this.zoom(factor, clock.time);
    }
    new ResizeObserver(redraw).observe(element("plots", HTMLElement));
  }

  /** @param {number} factor @param {number} time */
  zoom(factor, time) {
    this.span.zoom(factor, time);
    this.redraw();
  }

  /** @param {Item | undefined} item */
  show(item) {
    const { items, span } = this;
    const parent = element("plots", HTMLElement);
    const charts = item ? chartsOf(items, item) : storedCharts(items.replay, "overview", null);
    parent.replaceChildren();
    this.plots = charts.map((chart) => new Plot(parent, chart, span));
    element("zoom", HTMLElement).hidden = !charts.length;
    element("no-plots", HTMLElement).hidden = Boolean(item ?? charts.length);
    for (const plot of this.plots) {
      const timeAt = (/** @type {MouseEvent} */ event) => clamp(plot.axes?.timeAt(event.offsetX) ?? 0, span.start, span.end);
      plot.canvas.onpointerdown = plot.canvas.onpointermove = (event) => event.buttons === 1 && this.clock.seek(timeAt(event));
      plot.canvas.onwheel = (event) => {
        const factor = wheelFactor(event) ** 2;
        // With nothing to zoom out to, the wheel scrolls the panel.
        if (factor >= 1 && span.duration === span.whole) return;
        event.preventDefault();
        this.zoom(factor, timeAt(event));
      };
      plot.canvas.ondblclick = () => this.zoom(Infinity, span.start);
    }
  }

  draw() {
    const { span, plots } = this;
    const { time, reading } = this.clock;
    if (time !== this.lastTime) span.include((this.lastTime = time));
    element("span", HTMLElement).textContent = `${this.clock.format(span.start)} to ${this.clock.format(span.end)} s`;
    // A readout may wrap, which changes the size of its plot.
    for (const plot of plots) plot.showValues(reading);
    for (const plot of plots) plot.draw(time);
  }
}
