// The meshes, parts and poses on the graphics card, and the calls that draw them, instanced.
import { PART_FLOATS } from "./data.js";
import { makeTexture, uploadBuffer } from "./gl.js";
import { POSE_TEXTURE_WIDTH } from "./shaders.js";
import { unpackMeshes } from "./surfaces.js";
/** @import { Batch, Replay } from "./data.js" */

/** Room for the poses of a replay, as the card takes them. @type {(replay: Replay) => Float32Array} */
export const makePoses = (replay) => new Float32Array(4 * POSE_TEXTURE_WIDTH * Math.ceil((2 * (replay.bodies.length + 1)) / POSE_TEXTURE_WIDTH));

export class Parts {
  /** @param {WebGL2RenderingContext} gl @param {Replay} replay */
  constructor(gl, replay) {
    this.gl = gl;
    this.batches = replay.batches;
    const { vertices, indices } = unpackMeshes(replay);
    uploadBuffer(gl, gl.ELEMENT_ARRAY_BUFFER, indices);
    uploadBuffer(gl, gl.ARRAY_BUFFER, vertices);
    for (let attribute = 0; attribute < 6; attribute++) {
      gl.enableVertexAttribArray(attribute);
      if (attribute < 2) gl.vertexAttribPointer(attribute, 3, gl.FLOAT, false, 24, 12 * attribute);
      else gl.vertexAttribDivisor(attribute, 1);
    }
    this.stored = uploadBuffer(gl, gl.ARRAY_BUFFER, replay.floats("parts"));
    this.arrows = gl.createBuffer();
    this.poseRows = makePoses(replay).length / (4 * POSE_TEXTURE_WIDTH);
    makeTexture(gl, 0, gl.RGBA32F, [POSE_TEXTURE_WIDTH, this.poseRows], gl.NEAREST);
  }

  /** @param {Float32Array} poses */
  setPoses(poses) {
    const { gl } = this;
    gl.activeTexture(gl.TEXTURE0);
    gl.texSubImage2D(gl.TEXTURE_2D, 0, 0, 0, POSE_TEXTURE_WIDTH, this.poseRows, gl.RGBA, gl.FLOAT, poses);
  }

  /** @param {Batch["layer"]} layer */
  draw(layer) {
    this.gl.bindBuffer(this.gl.ARRAY_BUFFER, this.stored);
    for (const batch of this.batches) if (batch.layer === layer) this.drawBatch(batch);
  }

  /** @param {Float32Array} arrows Parts for the arrow mesh. */
  drawArrows(arrows) {
    const { gl } = this;
    const batch = this.batches.find(({ layer }) => layer === "arrow");
    if (!batch || !arrows.length) return;
    gl.bindBuffer(gl.ARRAY_BUFFER, this.arrows);
    gl.bufferData(gl.ARRAY_BUFFER, arrows, gl.STREAM_DRAW);
    this.drawBatch({ ...batch, firstPart: 0, partCount: arrows.length / PART_FLOATS });
  }

  /** Draws parts from the bound buffer. @param {Batch} batch */
  drawBatch(batch) {
    const { gl } = this;
    const stride = 4 * PART_FLOATS;
    for (let k = 0; k < 4; k++) gl.vertexAttribPointer(2 + k, 4, gl.FLOAT, false, stride, stride * batch.firstPart + 16 * k);
    gl.drawElementsInstanced(gl.TRIANGLES, batch.indexCount, gl.UNSIGNED_INT, 4 * batch.firstIndex, batch.partCount);
  }
}
