// An orbit camera with z up.
import { wheelFactor } from "./dom.js";
import { addScaled, clamp, cross, lookAt, multiply, normalized, perspective } from "./vector.js";

/** Half of the view's shorter side, at unit distance. */
const HALF_VIEW = 0.3;
/** The distance at which a ball of diameter 1 fits in the view, with a margin. */
const FRAMING_DISTANCE = (1.06 * 0.5) / Math.sin(Math.atan(HALF_VIEW));

export class Camera {
  /** The point that is followed, and how far the user has panned from it. */
  focus = [0, 0, 0];
  pan = [0, 0, 0];
  yaw = 0;
  pitch = 0;
  distance = 1;
  /** The diagonal of what is framed, in metres. */
  size = 1;
  homeYaw = -1.05;

  /** Frames a box of this diagonal. @param {number} size */
  reset(size) {
    this.size = size;
    this.pan = [0, 0, 0];
    [this.yaw, this.pitch, this.distance] = [this.homeYaw, 0.33, FRAMING_DISTANCE * size];
  }

  get target() {
    return addScaled(this.focus, this.pan, 1);
  }

  get back() {
    const level = Math.cos(this.pitch);
    return [level * Math.cos(this.yaw), level * Math.sin(this.yaw), Math.sin(this.pitch)];
  }

  /** Relative to the target. */
  get eye() {
    return addScaled([0, 0, 0], this.back, this.distance);
  }

  /** From target-relative to clip space. @param {number} aspect Width over height. */
  matrix(aspect) {
    const [width, height] = [HALF_VIEW * Math.max(aspect, 1), HALF_VIEW / Math.min(aspect, 1)];
    const far = 20 * Math.max(this.distance, this.size);
    return multiply(perspective(width, height, this.distance / 20, far), lookAt(this.eye, [0, 0, 0]));
  }

  /** Where a point is in a view of this size, unless it is outside. @param {number[]} point @param {number} width @param {number} height */
  pixelOf(point, width, height) {
    const [matrix, offset] = [this.matrix(width / height), [...addScaled(point, this.target, -1), 1]];
    const [x, y, , w] = [0, 1, 2, 3].map((row) => offset.reduce((sum, length, k) => sum + matrix[4 * k + row] * length, 0));
    return Math.max(Math.abs(x), Math.abs(y)) < w ? [((1 + x / w) * width) / 2, ((1 - y / w) * height) / 2] : undefined;
  }

  /** At the target, in a view of this size. @param {number} width @param {number} height */
  pixelsPerMetre(width, height) {
    return Math.min(width, height) / (2 * HALF_VIEW * this.distance);
  }

  /** @param {number} factor */
  zoom(factor) {
    this.distance = clamp(this.distance * factor, 1e-4 * this.size, 100 * this.size);
  }

  /** Both in units of the view's height. @param {number} dx @param {number} dy */
  orbit(dx, dy) {
    this.yaw -= 4 * dx;
    this.pitch = clamp(this.pitch + 4 * dy, -1.55, 1.55);
  }

  /** Both in units of the view's height. @param {number} dx @param {number} dy */
  slide(dx, dy) {
    const right = normalized(cross([0, 0, 1], this.back));
    const metres = 2 * HALF_VIEW * this.distance;
    this.pan = addScaled(addScaled(this.pan, right, -dx * metres), cross(this.back, right), dy * metres);
  }
}

/** Lets mouse and touch move the camera. @type {(camera: Camera, canvas: HTMLElement, moved: () => void) => void} */
export function steer(camera, canvas, moved) {
  /** @type {Map<number, number[]>} */
  const pointers = new Map();
  const spread = () => {
    const [a, b] = [...pointers.values()];
    return b ? Math.max(Math.hypot(a[0] - b[0], a[1] - b[1]), 1) : 1;
  };
  canvas.onpointerdown = (event) => {
    canvas.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, [event.clientX, event.clientY]);
  };
  canvas.onpointerup = canvas.onpointercancel = (event) => pointers.delete(event.pointerId);
  canvas.onpointermove = (event) => {
    const last = pointers.get(event.pointerId);
    if (!last) return;
    const now = [event.clientX, event.clientY];
    const [dx, dy] = addScaled(now, last, -1).map((pixels) => pixels / canvas.clientHeight / pointers.size);
    const before = spread();
    pointers.set(event.pointerId, now);
    camera.zoom(before / spread());
    if (pointers.size > 1 || event.buttons > 1 || event.shiftKey) camera.slide(dx, dy);
    else camera.orbit(dx, dy);
    moved();
  };
  canvas.onwheel = (event) => {
    event.preventDefault();
    camera.zoom(wheelFactor(event));
    moved();
  };
  canvas.oncontextmenu = (event) => event.preventDefault();
}
