// Gives bare triangles their normals: smooth across shallow edges and sharp at creases.

/** Faces that meet at more than about 35° keep a sharp edge. */
const CREASE_COSINE = 0.82;
/** A vertex with more faces than this is drawn flat, which keeps smoothing linear in time. */
const MOST_SMOOTHED_FACES = 64;

/** Four floats a triangle: its unit normal, and twice its area. @type {(points: number[], corners: number[]) => Float32Array} */
function faceNormals(points, corners) {
  const faces = new Float32Array((4 * corners.length) / 3);
  for (let face = 0; 3 * face < corners.length; face++) {
    const edge = (/** @type {number} */ to, /** @type {number} */ k) => points[3 * corners[3 * face + to] + k] - points[3 * corners[3 * face] + k];
    const x = edge(1, 1) * edge(2, 2) - edge(1, 2) * edge(2, 1);
    const y = edge(1, 2) * edge(2, 0) - edge(1, 0) * edge(2, 2);
    const z = edge(1, 0) * edge(2, 1) - edge(1, 1) * edge(2, 0);
    const area = Math.sqrt(x * x + y * y + z * z);
    faces.set(area ? [x / area, y / area, z / area, area] : [0, 0, 1, 0], 4 * face);
  }
  return faces;
}

/**
 * Calls `addVertex` once for each normal that a point has, and returns what it gave for each corner.
 * @param {number[]} points Three numbers each. @param {number[]} corners Three points a triangle.
 * @param {(point: number, normal: number[]) => number} addVertex
 */
export function crease(points, corners, addVertex) {
  const faces = faceNormals(points, corners);
  /** The corners at each point. @type {number[][]} */
  const fans = Array.from({ length: points.length / 3 }, () => []);
  corners.forEach((point, corner) => fans[point].push(corner));
  const faceOf = (/** @type {number} */ corner) => 4 * Math.floor(corner / 3);
  const indices = new Uint32Array(corners.length);
  fans.forEach((fan, point) => {
    const isSmoothed = fan.length <= MOST_SMOOTHED_FACES;
    /** The vertices so far, by their sums. @type {Map<number, number>} */
    const known = new Map();
    for (const corner of fan) {
      const own = faceOf(corner);
      let [x, y, z] = [0, 0, 0];
      for (const neighbour of isSmoothed ? fan : [corner]) {
        const other = faceOf(neighbour);
        const cosine = faces[own] * faces[other] + faces[own + 1] * faces[other + 1] + faces[own + 2] * faces[other + 2];
        const weight = cosine > CREASE_COSINE ? faces[other + 3] : 0;
        x += weight * faces[other];
        y += weight * faces[other + 1];
        z += weight * faces[other + 2];
      }
      const key = x + Math.E * y + Math.PI * z;
      const length = Math.sqrt(x * x + y * y + z * z);
      indices[corner] = known.get(key) ?? addVertex(point, length ? [x / length, y / length, z / length] : [0, 0, 1]);
      known.set(key, indices[corner]);
    }
  });
  return indices;
}
