// Draws the parts of a replay, instanced, with one shadow map.
import { PART_FLOATS } from "./data.js";
import { DEPTH_SHADER, POSE_TEXTURE_WIDTH, SHADOW_TEXELS, SKY, SURFACE_SHADER, VERTEX_SHADER } from "./shaders.js";
import { addScaled, lookAt, multiply, normalized, orthographic } from "./vector.js";
/** @import { Batch, Replay } from "./data.js" */
/** @import { Camera } from "./camera.js" */

const SUN = normalized([-0.3, -0.5, 0.85]);

/** @type {(gl: WebGL2RenderingContext, fragmentSource: string) => WebGLProgram} */
function linkProgram(gl, fragmentSource) {
  const program = gl.createProgram();
  for (const kind of [gl.VERTEX_SHADER, gl.FRAGMENT_SHADER]) {
    const shader = /** @type {WebGLShader} */ (gl.createShader(kind));
    gl.shaderSource(shader, kind === gl.VERTEX_SHADER ? VERTEX_SHADER : fragmentSource);
    gl.compileShader(shader);
    if (!gl.getShaderParameter(shader, gl.COMPILE_STATUS)) throw new Error(`${gl.getShaderInfoLog(shader)}`);
    gl.attachShader(program, shader);
  }
  gl.linkProgram(program);
  if (!gl.getProgramParameter(program, gl.LINK_STATUS)) throw new Error(`${gl.getProgramInfoLog(program)}`);
  return program;
}

/** @type {(gl: WebGL2RenderingContext, target: number, data: ArrayBufferView) => WebGLBuffer} */
function uploadBuffer(gl, target, data) {
  const buffer = gl.createBuffer();
  gl.bindBuffer(target, buffer);
  gl.bufferData(target, data, gl.STATIC_DRAW);
  return buffer;
}

/** @type {(gl: WebGL2RenderingContext, unit: number, format: number, size: number[], filter: number) => WebGLTexture} */
function makeTexture(gl, unit, format, size, filter) {
  const texture = gl.createTexture();
  gl.activeTexture(gl.TEXTURE0 + unit);
  gl.bindTexture(gl.TEXTURE_2D, texture);
  gl.texStorage2D(gl.TEXTURE_2D, 1, format, size[0], size[1]);
  gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MIN_FILTER, filter);
  gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MAG_FILTER, filter);
  return texture;
}

export class Renderer {
  /** @param {HTMLCanvasElement} canvas @param {Replay} replay */
  constructor(canvas, replay) {
    const gl = canvas.getContext("webgl2", { alpha: false, preserveDrawingBuffer: true });
    if (!gl) throw new Error("this browser has no WebGL2, or it is turned off");
    this.gl = gl;
    this.canvas = canvas;
    this.replay = replay;
    this.depthProgram = linkProgram(gl, DEPTH_SHADER);
    this.surfaceProgram = linkProgram(gl, SURFACE_SHADER);

    uploadBuffer(gl, gl.ELEMENT_ARRAY_BUFFER, replay.words("indices"));
    uploadBuffer(gl, gl.ARRAY_BUFFER, replay.floats("vertices"));
    for (let attribute = 0; attribute < 6; attribute++) {
      gl.enableVertexAttribArray(attribute);
      if (attribute < 2) gl.vertexAttribPointer(attribute, 3, gl.FLOAT, false, 24, 12 * attribute);
      else gl.vertexAttribDivisor(attribute, 1);
    }
    this.parts = uploadBuffer(gl, gl.ARRAY_BUFFER, replay.floats("parts"));
    this.arrows = gl.createBuffer();

    const shadowMap = makeTexture(gl, 1, gl.DEPTH_COMPONENT24, [SHADOW_TEXELS, SHADOW_TEXELS], gl.LINEAR);
    gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_COMPARE_MODE, gl.COMPARE_REF_TO_TEXTURE);
    this.shadowTarget = gl.createFramebuffer();
    gl.bindFramebuffer(gl.FRAMEBUFFER, this.shadowTarget);
    gl.framebufferTexture2D(gl.FRAMEBUFFER, gl.DEPTH_ATTACHMENT, gl.TEXTURE_2D, shadowMap, 0);

    this.poseRows = Math.ceil((2 * (replay.bodies.length + 1)) / POSE_TEXTURE_WIDTH);
    /** What `draw` shows; the caller fills it with `posesAt`. */
    this.poses = new Float32Array(4 * POSE_TEXTURE_WIDTH * this.poseRows);
    makeTexture(gl, 0, gl.RGBA32F, [POSE_TEXTURE_WIDTH, this.poseRows], gl.NEAREST);
    gl.enable(gl.DEPTH_TEST);
    gl.blendFunc(gl.SRC_ALPHA, gl.ONE_MINUS_SRC_ALPHA);
  }

  /** @param {Camera} camera @param {boolean} joints @param {Float32Array} arrows Parts for the arrow mesh. */
  draw(camera, joints, arrows) {
    const { gl } = this;
    gl.texSubImage2D(gl.TEXTURE_2D, 0, 0, 0, POSE_TEXTURE_WIDTH, this.poseRows, gl.RGBA, gl.FLOAT, this.poses);
    // The shadow map covers what the camera sees, so shadows stay sharp at any zoom.
    const reach = 0.9 * camera.distance;
    const depth = 4 * Math.max(reach, camera.size);
    const toLight = multiply(orthographic(reach, 2 * depth), lookAt(addScaled([0, 0, 0], SUN, depth), [0, 0, 0]));
    this.begin(this.depthProgram, this.shadowTarget, toLight, camera.target);
    this.drawLayer("solid");
    const uniform = this.drawSurfaces(camera, toLight, (2 * reach) / SHADOW_TEXELS);

    // Markers are drawn over the bodies that would hide them.
    gl.clear(gl.DEPTH_BUFFER_BIT);
    gl.uniform1f(uniform("shadowTexel"), 0);
    if (joints) this.drawLayer("joint");
    gl.bindBuffer(gl.ARRAY_BUFFER, this.arrows);
    gl.bufferData(gl.ARRAY_BUFFER, arrows, gl.STREAM_DRAW);
    const arrow = this.replay.batches.find((batch) => batch.layer === "arrow");
    if (arrow && arrows.length) this.drawBatch({ ...arrow, firstPart: 0, partCount: arrows.length / PART_FLOATS });
  }

  /** @param {Camera} camera @param {number[]} toLight @param {number} shadowTexel */
  drawSurfaces(camera, toLight, shadowTexel) {
    const { gl, canvas } = this;
    const uniform = this.begin(this.surfaceProgram, null, camera.matrix(canvas.width / canvas.height), camera.target);
    gl.uniform1i(uniform("shadowMap"), 1);
    gl.uniformMatrix4fv(uniform("toLight"), false, toLight);
    gl.uniform3fv(uniform("eye"), camera.eye);
    gl.uniform3fv(uniform("sun"), SUN);
    gl.uniform1f(uniform("shadowTexel"), shadowTexel);
    gl.uniform1f(uniform("tile"), 0.5 * 10 ** Math.round(Math.log10(camera.size / 2.5)));
    this.drawLayer("solid");

    // Planes and glass are seen only from outside.
    gl.enable(gl.CULL_FACE);
    gl.uniform1f(uniform("planeReach"), 4 * Math.max(camera.distance, camera.size));
    this.drawLayer("plane");
    gl.uniform1f(uniform("planeReach"), 0);
    gl.enable(gl.BLEND);
    gl.depthMask(false);
    this.drawLayer("glass");
    gl.depthMask(true);
    gl.disable(gl.BLEND);
    gl.disable(gl.CULL_FACE);
    return uniform;
  }

  /**
   * Clears a target for a pass, and returns the look-up of its uniforms.
   * @param {WebGLProgram} program @param {WebGLFramebuffer | null} framebuffer
   * @param {number[]} toClip @param {number[]} target
   */
  begin(program, framebuffer, toClip, target) {
    const { gl } = this;
    const uniform = (/** @type {string} */ name) => gl.getUniformLocation(program, name);
    gl.bindFramebuffer(gl.FRAMEBUFFER, framebuffer);
    if (framebuffer) gl.viewport(0, 0, SHADOW_TEXELS, SHADOW_TEXELS);
    else gl.viewport(0, 0, gl.drawingBufferWidth, gl.drawingBufferHeight);
    gl.clearColor(SKY[0], SKY[1], SKY[2], 1);
    gl.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT);
    gl.useProgram(program);
    gl.uniformMatrix4fv(uniform("toClip"), false, toClip);
    gl.uniform3fv(uniform("target"), target);
    return uniform;
  }

  /** @param {Batch["layer"]} layer */
  drawLayer(layer) {
    this.gl.bindBuffer(this.gl.ARRAY_BUFFER, this.parts);
    for (const batch of this.replay.batches) if (batch.layer === layer) this.drawBatch(batch);
  }

  /** Draws parts from the bound buffer. @param {Batch} batch */
  drawBatch(batch) {
    const { gl } = this;
    const stride = 4 * PART_FLOATS;
    for (let k = 0; k < 4; k++) gl.vertexAttribPointer(2 + k, 4, gl.FLOAT, false, stride, stride * batch.firstPart + 16 * k);
    gl.drawElementsInstanced(gl.TRIANGLES, batch.indexCount, gl.UNSIGNED_INT, 4 * batch.firstIndex, batch.partCount);
  }
}
