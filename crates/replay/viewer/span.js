// The stretch of time that all plots show.
import { clamp } from "./vector.js";
/** @import { Clock } from "./clock.js" */

/** The shortest span, in units of the clock's last digit. */
const SHORTEST_SPAN = 10;

export class Span {
  /** @param {Clock} clock */
  constructor(clock) {
    this.clock = clock;
    this.whole = clock.end - clock.start || 1;
    this.start = clock.start;
    this.duration = this.whole;
  }

  get end() {
    return this.start + this.duration;
  }

  /** @param {number} start */
  moveTo(start) {
    this.start = clamp(start, this.clock.start, this.clock.start + this.whole - this.duration);
  }

  /** Keeps `time` where it is on the screen. @param {number} factor @param {number} time */
  zoom(factor, time) {
    const share = clamp((time - this.start) / this.duration, 0, 1);
    this.duration = clamp(this.duration * factor, SHORTEST_SPAN * 10 ** -this.clock.decimals, this.whole);
    this.moveTo(time - share * this.duration);
  }

  /** Turns the page if `time` is outside. @param {number} time */
  include(time) {
    if (time < this.start || time > this.end) this.moveTo(time - this.duration / 4);
  }
}
