//! The replay page: the viewer's sources, a JSON header, and arrays of 32-bit words.
//!
//! The arrays are little-endian, joined, compressed with zlib and written in base64.
//! `viewer/data.js` reads them.

use std::collections::BTreeMap;
use std::io::{self, Write};

use base64::Engine;
use serde_json::{Value, json};

use crate::mesh::{Mesh, single};
use crate::recording::{Recording, Sample, pack};
use crate::scenery::{Layer, Part};

const FORMAT_VERSION: u32 = 1;
const PAGE: &str = include_str!("../viewer/page.html");
const STYLE: &str = include_str!("../viewer/style.css");
/// Each after those that it imports.
const MODULES: [&str; 8] = [
    include_str!("../viewer/vector.js"),
    include_str!("../viewer/data.js"),
    include_str!("../viewer/camera.js"),
    include_str!("../viewer/shaders.js"),
    include_str!("../viewer/renderer.js"),
    include_str!("../viewer/arrows.js"),
    include_str!("../viewer/plots.js"),
    include_str!("../viewer/main.js"),
];

impl Recording {
    /// Writes one page that plays the recording in a browser and needs no network.
    pub fn write_html(&self, mut out: impl Write) -> io::Result<()> {
        let mut arrays = Arrays::default();
        let bounds = self.bounds();
        let batches = self.add_geometry(&mut arrays, &self.parts_with_floor(&bounds));
        self.add_motion(&mut arrays);
        self.add_samples(&mut arrays);
        let header = json!({
            "version": FORMAT_VERSION,
            "title": self.title,
            "subtitle": self.subtitle,
            "bodies": self.cast.members.iter().map(|member| &member.name).collect::<Vec<_>>(),
            "batches": batches,
            "travel": { "centre": single(bounds.centre), "size": single(bounds.size) },
            "extent": bounds.extent,
            "detail": self.cast.scenery.detail(),
            "times": self.frames.entries().iter().map(|frame| frame.time).collect::<Vec<_>>(),
            "sampleTimes": self.samples.entries().iter().map(|s| s.time).collect::<Vec<_>>(),
            "arrays": arrays.places,
        });

        // One pass over the template, so that nothing in a name is taken for a placeholder.
        for piece in PAGE.split("{{").flat_map(|piece| piece.splitn(2, "}}")) {
            let text = match piece {
                "style" => STYLE,
                "script" => &bundle(),
                // Without a literal `<`, no name can end the script element.
                "header" => &header.to_string().replace('<', "\\u003c"),
                "arrays" => &arrays.encode(),
                markup => markup,
            };
            out.write_all(text.as_bytes())?;
        }
        out.flush()
    }

    /// Adds meshes and parts, and returns the batches that draw them.
    fn add_geometry(&self, arrays: &mut Arrays, parts: &[Part]) -> Vec<Value> {
        let arrow = Mesh::arrow();
        let (mut vertices, mut indices, mut ranges) = (Vec::new(), Vec::new(), Vec::new());
        for mesh in self.cast.scenery.meshes.iter().chain([&arrow]) {
            let first_vertex = (vertices.len() / 6) as u32;
            ranges.push((indices.len(), 3 * mesh.triangles.len()));
            indices.extend(mesh.triangles.iter().flatten().map(|index| first_vertex + index));
            for (position, normal) in mesh.positions.iter().zip(&mesh.normals) {
                vertices.extend(position.iter().chain(normal));
            }
        }
        arrays.floats("vertices", vertices);
        arrays.words("indices", indices);

        let mut parts: Vec<&Part> = parts.iter().collect();
        parts.sort_by_key(|part| (part.layer, part.mesh));
        arrays.floats("parts", parts.iter().flat_map(|part| part_floats(part)));

        let mut first_part = 0;
        let runs = parts.chunk_by(|a, b| (a.layer, a.mesh) == (b.layer, b.mesh));
        let runs = runs.map(|run| (layer_name(run[0].layer), run[0].mesh, run.len()));
        let batch = |(layer, mesh, part_count): (&str, usize, usize)| {
            first_part += part_count;
            json!({
                "layer": layer,
                "firstIndex": ranges[mesh].0,
                "indexCount": ranges[mesh].1,
                "firstPart": first_part - part_count,
                "partCount": part_count,
            })
        };
        runs.chain([("arrow", ranges.len() - 1, 0)]).map(batch).collect()
    }

    fn add_motion(&self, arrays: &mut Arrays) {
        let frames = self.frames.entries();
        let tracks: Vec<_> = (0..self.cast.members.len()).map(|body| self.track(body)).collect();
        let poses = (0..frames.len()).flat_map(|frame| tracks.iter().map(move |t| t[frame]));
        arrays.floats("poses", poses.flat_map(|pose| pose.unwrap_or([f32::NAN; 7])));
        let contacts = frames.iter().flat_map(|frame| frame.contacts.iter().flatten());
        arrays.floats("contacts", contacts.copied());
        let ends = frames.iter().scan(0, |end, frame| {
            *end += frame.contacts.len() as u32;
            Some(*end)
        });
        arrays.words("contactStarts", [0].into_iter().chain(ends));
    }

    fn add_samples(&self, arrays: &mut Arrays) {
        let mut add = |name, value: fn(&Sample) -> f64| {
            arrays.floats(name, self.samples.entries().iter().map(|sample| value(sample) as f32));
        };
        add("energy", |sample| sample.energy);
        add("kinetic", |sample| sample.kinetic);
        add("gap", |sample| sample.gap);
        add("penetration", |sample| sample.penetration);
        add("residual", |sample| sample.residual);
        add("unconverged", |sample| f64::from(sample.unconverged));
    }
}

fn layer_name(layer: Layer) -> &'static str {
    match layer {
        Layer::Solid => "solid",
        Layer::Glass => "glass",
        Layer::Plane => "plane",
        Layer::Joint => "joint",
    }
}

fn part_floats(part: &Part) -> [f32; 16] {
    let [x, y, z, i, j, k, w] = pack(&part.pose);
    let body = part.body.map_or(0, |body| body + 1) as f32;
    let ([sx, sy, sz], [r, g, b, a]) = (single(part.scale), part.color);
    [x, y, z, body, i, j, k, w, sx, sy, sz, 0.0, r, g, b, a]
}

/// Joins the viewer's modules into one. Each of their imports is a single line.
fn bundle() -> String {
    let lines = MODULES.iter().flat_map(|module| module.lines());
    let kept = lines.filter(|line| !line.starts_with("import "));
    kept.flat_map(|line| [line.strip_prefix("export ").unwrap_or(line), "\n"]).collect()
}

#[derive(Default)]
struct Arrays {
    bytes: Vec<u8>,
    /// Start and length, in words.
    places: BTreeMap<&'static str, [usize; 2]>,
}

impl Arrays {
    fn words(&mut self, name: &'static str, words: impl IntoIterator<Item = u32>) {
        let start = self.bytes.len() / 4;
        self.bytes.extend(words.into_iter().flat_map(u32::to_le_bytes));
        self.places.insert(name, [start, self.bytes.len() / 4 - start]);
    }

    fn floats(&mut self, name: &'static str, floats: impl IntoIterator<Item = f32>) {
        self.words(name, floats.into_iter().map(f32::to_bits));
    }

    fn encode(&self) -> String {
        let packed = miniz_oxide::deflate::compress_to_vec_zlib(&self.bytes, 3);
        base64::engine::general_purpose::STANDARD.encode(packed)
    }
}
