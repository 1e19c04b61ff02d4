// The 3D view: its switches, its camera, and the names that are drawn over it.
import { ForceArrows } from "./arrows.js";
import { Camera, steer } from "./camera.js";
import { totalForce, manifoldsOf } from "./contacts.js";
import { element, fitCanvas } from "./dom.js";
import { showLegend } from "./legend.js";
import { middleOf, pointOf, posesAt } from "./motion.js";
import { newtons } from "./numbers.js";
import { makePoses } from "./parts.js";
import { watchPointer } from "./pointer.js";
import { Renderer } from "./renderer.js";
import { clamp } from "./vector.js";
/** @import { Clock } from "./clock.js" */
/** @import { Manifold } from "./contacts.js" */
/** @import { Item, Items } from "./items.js" */
/** @import { Picture } from "./renderer.js" */

export class Stage {
  view = element("view", HTMLCanvasElement);
  follow = element("follow", HTMLSelectElement);
  joints = element("joints", HTMLInputElement);
  forces = element("forces", HTMLInputElement);
  onlyPicked = element("only-picked", HTMLInputElement);
  showsGhost = element("ghost", HTMLInputElement);
  camera = new Camera();
  /** @type {Item | undefined} */
  picked;
  /** The item that is pointed at in a list. @type {Item | undefined} */
  listed;
  /** Where the pointer is in the view. @type {number[] | undefined} */
  pointer;
  /** The contacts of the time shown. @type {Manifold[]} */
  manifolds = [];

  /** @param {Items} items @param {Clock} clock @param {() => void} redraw @param {(item: Item) => void} pick */
  constructor(items, clock, redraw, pick) {
    const { replay } = items;
    this.items = items;
    this.clock = clock;
    this.renderer = new Renderer(this.view, replay);
    this.arrows = new ForceArrows(replay, items);
    this.ghost = replay.floats("ghost").length ? makePoses(replay) : undefined;
    element("ghost-label", HTMLElement).hidden = !this.ghost;
    /** @type {Picture} */
    this.picture = { poses: makePoses(replay), arrows: new Float32Array(), joints: false, highlights: [-1, -1] };

    const [x, y] = replay.travel.size;
    // Motion in the y-z plane is seen from x.
    if (y > 3 * x) this.camera.homeYaw += Math.PI / 2;
    this.follow.value = Math.hypot(...replay.travel.size) > 2.5 * replay.extent ? "all" : "none";
    this.frameScene();
    this.listen(redraw, pick);
  }

  /** @param {() => void} redraw @param {(item: Item) => void} pick */
  listen(redraw, pick) {
    const { view, camera } = this;
    steer(camera, view, redraw);
    const point = (/** @type {number[] | undefined} */ pixel) => {
      this.pointer = pixel;
      redraw();
    };
    watchPointer(view, point, (pixel) => {
      const item = this.itemAt(pixel);
      if (item) pick(item);
    });
    view.ondblclick = () => {
      this.frameScene();
      redraw();
    };
    this.follow.onchange = () => {
      if (this.follow.value !== "none") camera.pan = [0, 0, 0];
      redraw();
    };
    for (const box of [this.joints, this.forces, this.onlyPicked, this.showsGhost]) box.onchange = redraw;
    new ResizeObserver(redraw).observe(view);
    view.addEventListener("webglcontextlost", (event) => event.preventDefault());
    view.addEventListener("webglcontextrestored", () => {
      this.renderer = new Renderer(view, this.items.replay);
      redraw();
    });
  }

  frameScene() {
    const { travel, extent } = this.items.replay;
    this.camera.focus = travel.centre;
    this.camera.reset(this.follow.value === "none" ? Math.hypot(...travel.size) : 1.3 * extent);
  }

  /** @param {number[]} pixel */
  itemAt(pixel) {
    return this.items.withId(this.renderer.itemAt(this.camera, this.picture, pixel));
  }

  /** @param {Item | undefined} item */
  manifoldOf(item) {
    return item?.kind === "contact" ? this.manifolds.find(({ pair }) => this.items.contactOf(pair) === item) : undefined;
  }

  /** Where an item is now, if anywhere. @param {Item | undefined} item */
  placeOf(item) {
    const [manifold, body] = [this.manifoldOf(item), item?.bodies.at(-1)];
    if (manifold) return [...manifold.points.subarray(0, 3)];
    return body === undefined ? undefined : pointOf(this.picture.poses, body, item?.point ?? [0, 0, 0]);
  }

  draw() {
    const { items, camera, picture, picked, view } = this;
    const { time, frame } = this.clock;
    fitCanvas(view);
    posesAt(items.replay, "poses", time, picture.poses);
    picture.ghost = this.showsGhost.checked ? this.ghost : undefined;
    if (picture.ghost) posesAt(items.replay, "ghost", time, picture.ghost);
    picture.joints = this.joints.checked;
    this.manifolds = manifoldsOf(items.replay, frame);
    if (this.follow.value === "all") camera.focus = middleOf(picture.poses, items.replay.bodies.length) ?? camera.focus;
    if (this.follow.value === "picked") camera.focus = this.placeOf(picked) ?? camera.focus;
    this.placeArrows();

    const pointed = this.pointer ? this.itemAt(this.pointer) : this.listed;
    picture.highlights = [picked, pointed].map((item) => item?.id ?? -1);
    this.renderer.draw(camera, picture);
    view.classList.toggle("pointing", Boolean(pointed));
    this.label("pin", picked === pointed ? undefined : picked);
    this.label("tip", pointed, this.pointer);
  }

  /** A picked contact has its arrows even if the others are off. */
  placeArrows() {
    const { picked, arrows, view } = this;
    const own = this.manifoldOf(picked);
    const isLimited = this.onlyPicked.checked && picked && picked.kind !== "contact";
    const on = isLimited ? picked.bodies.at(-1) : undefined;
    let shown = picked?.kind === "contact" ? (own ? [own] : []) : undefined;
    if (this.forces.checked && !(shown && this.onlyPicked.checked)) {
      shown = this.manifolds.filter(({ pair }) => on === undefined || pair.includes(on));
    }
    this.onlyPicked.disabled = !this.forces.checked;
    this.picture.arrows = arrows.parts(shown ?? [], on);
    showLegend(arrows, shown, this.camera.pixelsPerMetre(view.clientWidth, view.clientHeight));
  }

  /** Names an item at a pixel, or where it is. @param {string} id @param {Item | undefined} item @param {number[]} [pixel] */
  label(id, item, pixel) {
    const [label, place, manifold] = [element(id, HTMLElement), this.placeOf(item), this.manifoldOf(item)];
    const { clientWidth: width, clientHeight: height } = this.view;
    const at = pixel ?? (place && this.camera.pixelOf(place, width, height));
    label.hidden = !item || !at;
    if (!item || !at) return;
    const force = manifold ? `: ${newtons(totalForce(manifold))} at ${this.clock.format(manifold.time)} s` : "";
    label.textContent = `${item.kind} ${item.name}${force}`;
    label.style.left = `${clamp(at[0] + 12, 0, width - label.offsetWidth)}px`;
    label.style.top = `${clamp(at[1] - 12 - label.offsetHeight, 0, height - label.offsetHeight)}px`;
  }
}
