// Draws a picture with one shadow map, and finds the item at a pixel of it.
import { linkProgram, makeSquareTarget, makeTexture } from "./gl.js";
import { Parts } from "./parts.js";
import { DEPTH_SHADER, ITEM_SHADER, SHADOW_TEXELS, SKY, SURFACE_SHADER, VERTEX_SHADER } from "./shaders.js";
import { addScaled, lookAt, multiply, normalized, orthographic } from "./vector.js";
/** @import { Replay } from "./data.js" */
/** @import { Camera } from "./camera.js" */

const SUN = normalized([-0.3, -0.5, 0.85]);
/** A marker is found anywhere in a square this wide around the pointer, since markers are thin. */
const PICK_PIXELS = 9;

/**
 * @typedef {object} Picture
 * @property {Float32Array} poses As `posesAt` writes them.
 * @property {Float32Array} [ghost] Likewise.
 * @property {Float32Array} arrows Parts for the arrow mesh.
 * @property {boolean} joints Whether all markers show, and not only highlighted ones.
 * @property {number[]} highlights The ids of the picked item and of the one pointed at, or -1.
 */

export class Renderer {
  /** @param {HTMLCanvasElement} canvas @param {Replay} replay */
  constructor(canvas, replay) {
    const gl = canvas.getContext("webgl2", { alpha: false, preserveDrawingBuffer: true });
    if (!gl) throw new Error("this browser has no WebGL2, or it is turned off");
    this.gl = gl;
    this.canvas = canvas;
    this.depthProgram = linkProgram(gl, VERTEX_SHADER, DEPTH_SHADER);
    this.surfaceProgram = linkProgram(gl, VERTEX_SHADER, SURFACE_SHADER);
    this.itemProgram = linkProgram(gl, VERTEX_SHADER, ITEM_SHADER);
    this.parts = new Parts(gl, replay);
    this.itemTarget = makeSquareTarget(gl, PICK_PIXELS);

    const shadowMap = makeTexture(gl, 1, gl.DEPTH_COMPONENT24, [SHADOW_TEXELS, SHADOW_TEXELS], gl.LINEAR);
    gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_COMPARE_MODE, gl.COMPARE_REF_TO_TEXTURE);
    this.shadowTarget = gl.createFramebuffer();
    gl.bindFramebuffer(gl.FRAMEBUFFER, this.shadowTarget);
    gl.framebufferTexture2D(gl.FRAMEBUFFER, gl.DEPTH_ATTACHMENT, gl.TEXTURE_2D, shadowMap, 0);
    gl.enable(gl.DEPTH_TEST);
    gl.blendFunc(gl.SRC_ALPHA, gl.ONE_MINUS_SRC_ALPHA);
  }

  /** @param {Camera} camera @param {Picture} picture */
  draw(camera, picture) {
    const { gl, canvas, parts } = this;
    parts.setPoses(picture.poses);
    // The shadow map covers what the camera sees, so shadows stay sharp at any zoom.
    const reach = 0.9 * camera.distance;
    const depth = 4 * Math.max(reach, camera.size);
    const toLight = multiply(orthographic(reach, 2 * depth), lookAt(addScaled([0, 0, 0], SUN, depth), [0, 0, 0]));
    this.begin(this.depthProgram, this.shadowTarget, [SHADOW_TEXELS, SHADOW_TEXELS], toLight, camera.target);
    parts.draw("solid");

    const size = [gl.drawingBufferWidth, gl.drawingBufferHeight];
    gl.clearColor(SKY[0], SKY[1], SKY[2], 1);
    const uniform = this.begin(this.surfaceProgram, null, size, camera.matrix(canvas.width / canvas.height), camera.target);
    gl.uniform1i(uniform("shadowMap"), 1);
    gl.uniformMatrix4fv(uniform("toLight"), false, toLight);
    gl.uniform3fv(uniform("eye"), camera.eye);
    gl.uniform3fv(uniform("sun"), SUN);
    gl.uniform1f(uniform("shadowTexel"), (2 * reach) / SHADOW_TEXELS);
    gl.uniform1f(uniform("tile"), 0.5 * 10 ** Math.round(Math.log10(camera.size / 2.5)));
    gl.uniform2fv(uniform("highlights"), picture.highlights);
    parts.draw("solid");

    // Planes and glass are seen only from outside.
    gl.enable(gl.CULL_FACE);
    gl.uniform1f(uniform("planeReach"), 4 * Math.max(camera.distance, camera.size));
    parts.draw("plane");
    gl.uniform1f(uniform("planeReach"), 0);
    gl.enable(gl.BLEND);
    gl.depthMask(false);
    parts.draw("glass");
    gl.depthMask(true);
    gl.uniform1f(uniform("shadowTexel"), 0);
    if (picture.ghost) this.drawGhost(uniform("isGhost"), picture.ghost, picture.poses);
    gl.disable(gl.BLEND);
    gl.disable(gl.CULL_FACE);
    this.drawMarkers(uniform, picture);
  }

  /** Blends only the nearest surface, and none that the body itself is at. @param {WebGLUniformLocation | null} isGhost @param {Float32Array} ghost @param {Float32Array} poses */
  drawGhost(isGhost, ghost, poses) {
    const { gl, parts } = this;
    parts.setPoses(ghost);
    gl.uniform1i(isGhost, 1);
    gl.enable(gl.POLYGON_OFFSET_FILL);
    gl.polygonOffset(1, 16);
    gl.depthFunc(gl.LEQUAL);
    for (const hasColor of [false, true]) {
      gl.colorMask(hasColor, hasColor, hasColor, hasColor);
      parts.draw("solid");
    }
    gl.depthFunc(gl.LESS);
    gl.disable(gl.POLYGON_OFFSET_FILL);
    gl.uniform1i(isGhost, 0);
    parts.setPoses(poses);
  }

  /** Markers are drawn over the bodies that would hide them. @param {(name: string) => WebGLUniformLocation | null} uniform @param {Picture} picture */
  drawMarkers(uniform, { joints, arrows, highlights }) {
    const { gl, parts } = this;
    gl.clear(gl.DEPTH_BUFFER_BIT);
    gl.uniform2fv(uniform("highlights"), highlights);
    gl.uniform1i(uniform("isMarker"), 1);
    gl.uniform1i(uniform("onlyHighlights"), Number(!joints));
    parts.draw("joint");
    gl.uniform1i(uniform("onlyHighlights"), 0);
    parts.drawArrows(arrows);
    gl.uniform1i(uniform("isMarker"), 0);
  }

  /** The id of the item at a pixel, or 0. @param {Camera} camera @param {Picture} picture @param {number[]} pixel */
  itemAt(camera, picture, [x, y]) {
    const { gl, parts } = this;
    const { clientWidth: width, clientHeight: height } = this.canvas;
    // Stretches the square around the pixel over the whole target.
    const [sx, sy, tx, ty] = [width, height, width - 2 * x, 2 * y - height].map((length) => length / PICK_PIXELS);
    const toClip = multiply([sx, 0, 0, 0, 0, sy, 0, 0, 0, 0, 1, 0, tx, ty, 0, 1], camera.matrix(width / height));
    parts.setPoses(picture.poses);
    gl.clearColor(0, 0, 0, 0);
    const uniform = this.begin(this.itemProgram, this.itemTarget, [PICK_PIXELS, PICK_PIXELS], toClip, camera.target);
    this.drawMarkers(uniform, picture);
    const marker = this.nearestId();
    if (marker) return marker;
    gl.clear(gl.DEPTH_BUFFER_BIT);
    parts.draw("solid");
    parts.draw("glass");
    return this.nearestId();
  }

  /** The id that is nearest the middle of the item target. */
  nearestId() {
    const bytes = new Uint8Array(4 * PICK_PIXELS ** 2);
    this.gl.readPixels(0, 0, PICK_PIXELS, PICK_PIXELS, this.gl.RGBA, this.gl.UNSIGNED_BYTE, bytes);
    const middle = (PICK_PIXELS - 1) / 2;
    const distance = (/** @type {number} */ i) => Math.hypot((i % PICK_PIXELS) - middle, Math.floor(i / PICK_PIXELS) - middle);
    const hits = [...new Uint32Array(bytes.buffer).entries()].filter(([, id]) => id);
    return hits.sort(([a], [b]) => distance(a) - distance(b))[0]?.[1] ?? 0;
  }

  /**
   * Clears a target for a pass, and returns the look-up of its uniforms.
   * @param {WebGLProgram} program @param {WebGLFramebuffer | null} framebuffer @param {number[]} size
   * @param {number[]} toClip @param {number[]} target
   */
  begin(program, framebuffer, size, toClip, target) {
    const { gl } = this;
    const uniform = (/** @type {string} */ name) => gl.getUniformLocation(program, name);
    gl.bindFramebuffer(gl.FRAMEBUFFER, framebuffer);
    gl.viewport(0, 0, size[0], size[1]);
    gl.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT);
    gl.useProgram(program);
    gl.uniformMatrix4fv(uniform("toClip"), false, toClip);
    gl.uniform3fv(uniform("target"), target);
    return uniform;
  }
}
