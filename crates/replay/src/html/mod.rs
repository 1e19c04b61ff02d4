//! The replay page: the viewer's sources, a JSON header, and compressed arrays.
//!
//! `viewer/data.js` reads the data, and describes each field.

mod arrays;
mod catalogue;
mod geometry;
mod surfaces;

use std::io::{self, Write};

use serde_json::json;

use crate::mesh::single;
use crate::recording::{PackedPose, Recording};
use arrays::Arrays;

const FORMAT_VERSION: u32 = 2;
const PAGE: &str = include_str!("../../viewer/page.html");
const STYLE: &str = include_str!("../../viewer/style.css");

macro_rules! modules {
    ($($name:literal)*) => { &[$(include_str!(concat!("../../viewer/", $name, ".js"))),*] };
}

/// Each after those that it imports.
const MODULES: &[&str] = modules!(
    "vector" "dom" "numbers" "times" "format1" "data" "normals" "surfaces" "motion" "contacts"
    "items" "charts" "camera" "shaders" "gl" "parts" "renderer" "arrows" "legend" "pointer" "stage"
    "clock" "span" "axes" "plot" "panel" "finder" "chapters" "keys" "main"
);

impl Recording {
    /// Writes one page that plays the recording in a browser and needs no network.
    pub fn write_html(&self, mut out: impl Write) -> io::Result<()> {
        let (mut arrays, bounds) = (Arrays::default(), self.bounds());
        let parts = self.parts_with_floor(&bounds);
        let (batches, surfaces) = geometry::add(&mut arrays, &self.cast, &parts);
        self.add_poses(&mut arrays, "poses", Self::track);
        if self.frames.entries().iter().any(|frame| !frame.ghost.is_empty()) {
            self.add_poses(&mut arrays, "ghost", Self::ghost_track);
        }
        self.add_contacts(&mut arrays);
        self.add_loads(&mut arrays);
        catalogue::add(&mut arrays, self);
        let chapters = self.chapters.iter();
        let chapters = chapters.map(
            |(start, title, detail)| json!({ "start": start, "title": title, "detail": detail }),
        );
        let header = json!({
            "version": FORMAT_VERSION,
            "title": self.title,
            "subtitle": self.subtitle,
            "stop": self.stop.as_ref().map(|(time, cause)| json!({ "time": time, "cause": cause })),
            "chapters": chapters.collect::<Vec<_>>(),
            "bodies": self.cast.members.iter().map(|member| &member.name).collect::<Vec<_>>(),
            "batches": batches,
            "surfaces": surfaces,
            "travel": { "centre": single(bounds.centre), "size": single(bounds.size) },
            "extent": bounds.extent,
            "detail": self.cast.scenery.detail(),
            "times": self.frames.entries().iter().map(|frame| frame.time).collect::<Vec<_>>(),
            "arrays": arrays.places(),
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

    fn add_poses(
        &self,
        arrays: &mut Arrays,
        name: &'static str,
        track: fn(&Self, usize) -> Vec<Option<PackedPose>>,
    ) {
        let tracks: Vec<_> = (0..self.cast.members.len()).map(|body| track(self, body)).collect();
        let frames = 0..self.frames.entries().len();
        let poses = frames.flat_map(|frame| tracks.iter().map(move |track| track[frame]));
        arrays.floats(name, poses.flat_map(|pose| pose.unwrap_or([f32::NAN; 7])));
    }

    fn add_contacts(&self, arrays: &mut Arrays) {
        let frames = self.frames.entries();
        let manifolds = || frames.iter().flat_map(|frame| &frame.manifolds.0);
        arrays.starts("manifoldStarts", frames.iter().map(|frame| frame.manifolds.0.len()));
        arrays.words("manifoldPairs", manifolds().flat_map(|(pair, _)| *pair));
        arrays.floats("manifoldTimes", manifolds().map(|(_, manifold)| manifold.time as f32));
        arrays.starts("pointStarts", manifolds().map(|(_, manifold)| manifold.points.len()));
        arrays.floats("contacts", manifolds().flat_map(|(_, manifold)| manifold.points.concat()));
    }

    fn add_loads(&self, arrays: &mut Arrays) {
        let loads = self.loads.entries();
        arrays.starts("loadStarts", loads.iter().map(|entry| entry.forces.len()));
        arrays.words("loadPairs", loads.iter().flat_map(|e| e.forces.keys().flatten().copied()));
        arrays.floats("loads", loads.iter().flat_map(|entry| entry.forces.values().copied()));
    }
}

/// Joins the viewer's modules into one. Each of their imports is a single line.
fn bundle() -> String {
    let lines = MODULES.iter().flat_map(|module| module.lines());
    let kept = lines.filter(|line| !line.starts_with("import "));
    kept.flat_map(|line| [line.strip_prefix("export ").unwrap_or(line), "\n"]).collect()
}
