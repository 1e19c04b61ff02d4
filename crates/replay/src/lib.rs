#![doc = include_str!("../README.md")]

mod bounds;
mod cast;
mod contacts;
mod csv;
mod gltf;
mod html;
mod mesh;
mod plot;
mod probes;
mod recording;
mod report;
mod scenery;
mod sensors;
mod series;
mod timeline;

pub use csv::CsvWriter;
pub use linkwork_integration as integration;
pub use plot::{Axis, Plot};
pub use recording::Recording;
pub use report::{Emphasis, ReportPage};
