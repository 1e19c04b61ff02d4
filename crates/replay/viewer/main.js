// Ties the controls, the 3D view and the plots to one clock.
import { ForceArrows } from "./arrows.js";
import { Camera, steer } from "./camera.js";
import { indexAt, posesAt, readReplay } from "./data.js";
import { Plot, fitCanvas } from "./plots.js";
import { Renderer } from "./renderer.js";
import { addScaled, clamp } from "./vector.js";
/** @import { Replay } from "./data.js" */

/** The menu of bodies to follow lists this many at most. */
const MOST_LISTED = 300;
const [BLUE, ORANGE] = ["#2563c9", "#d9730d"];

/** @template {HTMLElement} T @param {string} id @param {new () => T} kind @returns {T} */
function element(id, kind) {
  const found = document.getElementById(id);
  if (found instanceof kind) return found;
  throw new Error(`the page has no element "${id}"`);
}

/** @type {(replay: Replay) => Plot[]} */
function makePlots(replay) {
  /** @type {(id: string, logarithmic: boolean, lines: string[][], flags?: Float32Array) => Plot} */
  const plot = (id, logarithmic, lines, flags) => {
    const series = lines.map(([label, name], i) => ({ label, color: [BLUE, ORANGE][i], values: replay.floats(name) }));
    const [canvas, readout] = [element(id, HTMLCanvasElement), element(`${id}-values`, HTMLElement)];
    return new Plot(canvas, readout, replay.sampleTimes, series, logarithmic, flags);
  };
  return [
    plot("energy", false, [["total", "energy"], ["kinetic", "kinetic"]]),
    plot("gap", true, [["joint gap", "gap"], ["penetration", "penetration"]]),
    plot("residual", true, [["residual", "residual"]], replay.floats("unconverged")),
  ];
}

/** The mean position of those of the bodies `first` to `last` that exist. @type {(poses: Float32Array, first: number, last: number) => number[] | undefined} */
function middleOf(poses, first, last) {
  const sum = [0, 0, 0, 0];
  for (let i = 8 * first; i <= 8 * last; i += 8) for (let k = 0; k < 4; k++) sum[k] += poses[i + k];
  return sum[3] ? addScaled([0, 0, 0], sum, 1 / sum[3]) : undefined;
}

class Player {
  view = element("view", HTMLCanvasElement);
  playButton = element("play", HTMLButtonElement);
  scrub = element("scrub", HTMLInputElement);
  speed = element("speed", HTMLSelectElement);
  follow = element("follow", HTMLSelectElement);
  joints = element("joints", HTMLInputElement);
  forces = element("forces", HTMLInputElement);
  camera = new Camera();
  playing = false;
  /** When the last picture was drawn while playing, in milliseconds. @type {number | undefined} */
  lastTick;
  pending = false;

  /** @param {Replay} replay */
  constructor(replay) {
    this.replay = replay;
    this.renderer = new Renderer(this.view, replay);
    this.arrows = new ForceArrows(replay);
    this.plots = makePlots(replay);
    this.start = this.time = replay.times[0];
    this.end = replay.times[replay.times.length - 1];
    [this.scrub.min, this.scrub.max] = [`${this.start}`, `${this.end}`];
    replay.bodies.slice(0, MOST_LISTED).forEach((name, i) => this.follow.add(new Option(name, `${i + 1}`)));
    element("forces-label", HTMLElement).title =
      `An arrow of ${this.arrows.length.toPrecision(2)} m is ${this.arrows.typical.toPrecision(3)} N`;

    const [x, y] = replay.travel.size;
    // Motion in the y-z plane is seen from x.
    if (y > 3 * x) this.camera.homeYaw += Math.PI / 2;
    this.follow.value = Math.hypot(...replay.travel.size) > 2.5 * replay.extent ? "all" : "none";
    this.frameScene();
    this.listen();
    this.resize();
  }

  frameScene() {
    const { travel, extent } = this.replay;
    this.camera.focus = travel.centre;
    this.camera.reset(this.follow.value === "none" ? Math.hypot(...travel.size) : 1.3 * extent);
    this.redraw();
  }

  listen() {
    steer(this.camera, this.view, () => this.redraw());
    this.playButton.onclick = () => this.setPlaying(!this.playing);
    this.scrub.oninput = () => this.seek(this.scrub.valueAsNumber);
    this.follow.onchange = () => this.frameScene();
    this.joints.onchange = this.forces.onchange = () => this.redraw();
    for (const plot of this.plots) {
      plot.canvas.onpointerdown = plot.canvas.onpointermove = (event) => {
        if (event.buttons === 1) this.seek(plot.timeAt(event.offsetX));
      };
    }
    document.onkeydown = (event) => this.press(event);
    new ResizeObserver(() => this.resize()).observe(this.view);
    this.view.addEventListener("webglcontextlost", (event) => event.preventDefault());
    this.view.addEventListener("webglcontextrestored", () => {
      this.renderer = new Renderer(this.view, this.replay);
      this.redraw();
    });
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const { times } = this.replay;
    const frames = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (event.target instanceof HTMLSelectElement || event.altKey) return;
    if (frames) this.seek(times[clamp(indexAt(times, this.time) + frames, 0, times.length - 1)]);
    else if (event.key === " " && (event.target === document.body || event.target === this.scrub)) this.setPlaying(!this.playing);
    else return;
    event.preventDefault();
  }

  resize() {
    fitCanvas(this.view);
    for (const plot of this.plots) plot.resize();
    this.redraw();
  }

  /** @param {boolean} playing */
  setPlaying(playing) {
    if (playing && this.time >= this.end) this.time = this.start;
    this.playing = playing;
    this.lastTick = undefined;
    this.playButton.setAttribute("aria-label", playing ? "Pause" : "Play");
    this.redraw();
  }

  /** @param {number} time */
  seek(time) {
    this.time = clamp(time, this.start, this.end);
    this.setPlaying(false);
  }

  /** Asks for one picture. A paused page draws nothing until something changes. */
  redraw() {
    if (this.pending) return;
    this.pending = true;
    requestAnimationFrame((now) => {
      this.pending = false;
      if (this.playing) this.advance(now);
      this.draw();
    });
  }

  /** @param {number} now In milliseconds. */
  advance(now) {
    // A tab that was hidden carries on where it was.
    const elapsed = Math.min((now - (this.lastTick ?? now)) / 1000, 0.25);
    this.lastTick = now;
    this.time = Math.min(this.time + elapsed * Number(this.speed.value), this.end);
    if (this.time < this.end) this.redraw();
    else this.setPlaying(false);
  }

  draw() {
    const { replay, renderer, camera, time } = this;
    posesAt(replay, time, renderer.poses);
    if (this.follow.value !== "none") {
      const body = Number(this.follow.value);
      camera.focus = middleOf(renderer.poses, body || 1, body || replay.bodies.length) ?? camera.focus;
    }
    renderer.draw(camera, this.joints.checked, this.forces.checked ? this.arrows.at(time) : new Float32Array());
    for (const plot of this.plots) plot.draw(time);
    this.scrub.valueAsNumber = time;
    element("clock", HTMLOutputElement).value = `${time.toFixed(3)} / ${this.end.toFixed(3)} s`;
  }
}

try {
  const [header, arrays] = ["replay-header", "replay-arrays"].map((id) => element(id, HTMLScriptElement).text);
  const replay = await readReplay(header, arrays);
  document.title = element("title", HTMLElement).textContent = replay.title;
  element("subtitle", HTMLElement).textContent = replay.subtitle;
  const player = new Player(replay);
  // A link that ends in #t=1.5 opens paused at that time.
  const linked = Number.parseFloat(new URLSearchParams(location.hash.slice(1)).get("t") ?? "");
  if (Number.isFinite(linked)) player.seek(linked);
  else player.setPlaying(!matchMedia("(prefers-reduced-motion: reduce)").matches);
} catch (error) {
  const message = element("message", HTMLElement);
  message.textContent = `The replay cannot be shown: ${error instanceof Error ? error.message : error}`;
  message.hidden = false;
  console.error(error);
}
