//! Meshes, the parts that place them, and the batches that draw those.

use serde_json::{Value, json};

use super::arrays::Arrays;
use super::surfaces::Surfaces;
use crate::cast::Cast;
use crate::mesh::{Mesh, single};
use crate::recording::pack;
use crate::scenery::{Layer, Part};

/// Adds the meshes and the parts. Returns the header's batches and its surfaces.
pub(super) fn add(arrays: &mut Arrays, cast: &Cast, parts: &[Part]) -> (Vec<Value>, Vec<Value>) {
    let arrow = Mesh::arrow();
    let meshes: Vec<&Mesh> = cast.scenery.meshes.iter().chain([&arrow]).collect();
    let (first_indices, surfaces) = add_meshes(arrays, &meshes);

    let mut parts: Vec<&Part> = parts.iter().collect();
    parts.sort_by_key(|part| (part.layer, part.mesh));
    arrays.floats("parts", parts.iter().flat_map(|part| part_floats(part, cast)));

    let mut first_part = 0;
    let runs = parts.chunk_by(|a, b| (a.layer, a.mesh) == (b.layer, b.mesh));
    let runs = runs.map(|run| (layer_name(run[0].layer), run[0].mesh, run.len()));
    let batch = |(layer, mesh, part_count): (&str, usize, usize)| {
        first_part += part_count;
        json!({
            "layer": layer,
            "firstIndex": first_indices[mesh],
            "indexCount": 3 * meshes[mesh].triangles.len(),
            "firstPart": first_part - part_count,
            "partCount": part_count,
        })
    };
    (runs.chain([("arrow", meshes.len() - 1, 0)]).map(batch).collect(), surfaces)
}

/// Primitives are stored as they are drawn. The viewer unpacks surfaces and puts them after those.
/// Returns where each mesh's indices then start, and each surface's description.
fn add_meshes(arrays: &mut Arrays, meshes: &[&Mesh]) -> (Vec<usize>, Vec<Value>) {
    let mut first_indices = vec![0; meshes.len()];
    let (mut vertices, mut indices) = (Vec::new(), Vec::new());
    for (mesh, first) in meshes.iter().zip(&mut first_indices).filter(|m| !m.0.is_surface) {
        let first_vertex = (vertices.len() / 6) as u32;
        *first = indices.len();
        indices.extend(mesh.triangles.iter().flatten().map(|index| first_vertex + index));
        for (position, normal) in mesh.positions.iter().zip(&mesh.normals) {
            vertices.extend(position.iter().chain(normal));
        }
    }
    let (mut end, mut surfaces, mut grids) = (indices.len(), Surfaces::default(), Vec::new());
    for (mesh, first) in meshes.iter().zip(&mut first_indices).filter(|m| m.0.is_surface) {
        (*first, end) = (end, end + 3 * mesh.triangles.len());
        let (origin, cell) = surfaces.add(mesh);
        grids.push(json!({ "triangles": mesh.triangles.len(), "origin": origin, "cell": cell }));
    }
    arrays.floats("vertices", vertices);
    arrays.words("indices", indices);
    arrays.bytes("surfaceCodes", surfaces.codes);
    arrays.bytes("surfaceOffsets", surfaces.offsets);
    (first_indices, grids)
}

fn layer_name(layer: Layer) -> &'static str {
    match layer {
        Layer::Solid => "solid",
        Layer::Glass => "glass",
        Layer::Plane => "plane",
        Layer::Joint => "joint",
    }
}

fn part_floats(part: &Part, cast: &Cast) -> [f32; 16] {
    let [x, y, z, i, j, k, w] = pack(&part.pose);
    let body = part.body.map_or(0, |body| body + 1) as f32;
    let item = part.subject.map_or(0, |subject| cast.members.len() + subject + 1) as f32;
    let ([sx, sy, sz], [r, g, b, a]) = (single(part.scale), part.color);
    [x, y, z, body, i, j, k, w, sx, sy, sz, item, r, g, b, a]
}
