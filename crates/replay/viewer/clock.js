// The time that is shown, and the controls that move it.
import { element } from "./dom.js";
import { indexAfter, nearest } from "./times.js";
import { clamp } from "./vector.js";
/** @import { Replay } from "./data.js" */

export class Clock {
  button = element("play", HTMLButtonElement);
  scrub = element("scrub", HTMLInputElement);
  speed = element("speed", HTMLSelectElement);
  playing = false;
  /** When the last picture was drawn while playing, in milliseconds. @type {number | undefined} */
  lastTick;

  /** @param {Replay} replay @param {() => void} changed */
  constructor({ times, overview, chapters = [] }, changed) {
    this.chapterStarts = chapters.map(({ start }) => start);
    this.times = times;
    this.changed = changed;
    this.start = this.time = times[0];
    this.end = times[times.length - 1];
    const spacing = (this.end - this.start) / (Math.max(times.length, overview.times.length) - 1) || 1;
    /** Enough to tell the samples apart. */
    this.decimals = clamp(Math.ceil(-Math.log10(spacing) - 1e-6), 3, 15);
    [this.scrub.min, this.scrub.max] = [`${this.start}`, `${this.end}`];
    this.button.onclick = () => this.toggle();
    this.scrub.oninput = () => this.seek(this.scrub.valueAsNumber);
  }

  /** @param {number} time */
  format(time) {
    return time.toFixed(this.decimals);
  }

  /** The time as the clock reads. Every value shown is of this time, so that they agree with it. */
  get reading() {
    return Number(this.format(this.time));
  }

  /** The frame that ends the steps among which the reading lies. */
  get frame() {
    return indexAfter(this.times, this.reading - 0.501 * 10 ** -this.decimals);
  }

  /** The index of the chapter that the time lies in, or -1. */
  get chapter() {
    return this.chapterStarts.filter((start) => start <= this.time).length - 1;
  }

  toggle() {
    this.setPlaying(!this.playing);
  }

  /** @param {boolean} playing */
  setPlaying(playing) {
    if (playing && this.time >= this.end) this.time = this.start;
    this.playing = playing;
    this.lastTick = undefined;
    this.button.setAttribute("aria-label", playing ? "Pause" : "Play");
    this.changed();
  }

  /** @param {number} time */
  seek(time) {
    this.time = clamp(time, this.start, this.end);
    this.setPlaying(false);
  }

  /** Moves by some entries of `times`. @param {number} count @param {number[]} times */
  skip(count, times = this.times) {
    this.seek(times[clamp(nearest(times, this.time) + count, 0, times.length - 1)] ?? this.time);
  }

  /** Moves on if it is playing, and shows the time. @param {number} now In milliseconds. */
  tick(now) {
    if (this.playing) {
      // A tab that was hidden carries on where it was.
      const elapsed = Math.min((now - (this.lastTick ?? now)) / 1000, 0.25);
      this.lastTick = now;
      const [from, to = this.end] = this.chapter < 0 ? [] : this.chapterStarts.slice(this.chapter);
      const later = this.time + elapsed * Number(this.speed.value);
      this.time = from < to ? from + ((later - from) % (to - from)) : Math.min(later, this.end);
      if (this.time < this.end) this.changed();
      else this.setPlaying(false);
    }
    this.scrub.valueAsNumber = this.time;
    element("clock", HTMLOutputElement).value = `${this.format(this.time)} / ${this.format(this.end)} s`;
  }
}
