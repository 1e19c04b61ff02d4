//! Where the motion takes place, for the camera and the floor.

use linkwork_math::{Pose, Vec3};

use crate::recording::{Frame, Recording, unpack};
use crate::scenery::{Layer, Part, SQUARE, Scenery};

/// The boxes are taken from about this many frames, evenly spread.
const FRAMES_MEASURED: usize = 200;
pub(crate) const FLOOR_COLOR: [f32; 4] = [0.86, 0.87, 0.89, 1.0];

pub(crate) struct Bounds {
    /// The box that the whole motion fills, with the scenery near it.
    pub centre: Vec3,
    pub size: Vec3,
    /// The usual diagonal of the box around the moving bodies.
    pub extent: f64,
    /// The height of the lowest thing drawn.
    pub bottom: f64,
}

/// The lowest and the highest corner of a box along the world's axes.
#[derive(Clone, Copy)]
struct Corners(Vec3, Vec3);

impl Corners {
    fn of(scenery: &Scenery, part: &Part, body: &Pose) -> Self {
        let [centre, half] = scenery.box_of(part);
        let pose = body * part.pose;
        let centre = pose.translation.vector + pose.rotation * centre;
        let half = pose.rotation.to_rotation_matrix().matrix().abs() * half;
        Self(centre - half, centre + half)
    }

    fn join(self, other: Self) -> Self {
        Self(self.0.inf(&other.0), self.1.sup(&other.1))
    }

    fn diagonal(self) -> f64 {
        (self.1 - self.0).norm()
    }
}

impl Recording {
    pub(crate) fn bounds(&self) -> Bounds {
        let scenery = &self.cast.scenery;
        let solids = || scenery.parts.iter().filter(|part| part.layer <= Layer::Glass);
        let is_fixed = |part: &&Part| part.body.is_none_or(|body| self.cast.members[body].is_fixed);
        let place = |part: &Part, frame: &Frame| {
            let pose = match part.body {
                Some(body) => unpack((*frame.poses.get(body)?)?),
                None => Pose::identity(),
            };
            Some(Corners::of(scenery, part, &pose))
        };
        let frames = self.frames.entries();
        let measured = frames.iter().step_by(frames.len().div_ceil(FRAMES_MEASURED));
        let moving: Vec<Corners> = measured
            .chain(frames.last())
            .filter_map(|frame| {
                let placed = solids().filter(|p| !is_fixed(p)).filter_map(|p| place(p, frame));
                placed.reduce(Corners::join).filter(|all| (1e-12..1e9).contains(&all.diagonal()))
            })
            .collect();
        let fixed: Vec<_> =
            solids().filter(is_fixed).filter_map(|p| place(p, &frames[0])).collect();

        let boxes = if moving.is_empty() { &fixed } else { &moving };
        let unit = Corners(Vec3::repeat(-0.5), Vec3::repeat(0.5));
        let travel = boxes.iter().copied().reduce(Corners::join).unwrap_or(unit);
        // A bin is part of the picture; a terrain far larger than the motion is not.
        let near = fixed.iter().filter(|f| f.join(travel).diagonal() < 2.0 * travel.diagonal());
        let Corners(low, high) = near.copied().fold(travel, Corners::join);
        let usual = median(moving.iter().map(|corners| corners.diagonal()));
        let first = moving.first().map_or(0.0, |corners| corners.diagonal());
        Bounds {
            centre: (low + high) / 2.0,
            size: high - low,
            extent: usual.map_or((high - low).norm(), |usual| usual.max(first)),
            bottom: fixed.iter().fold(low.z, |z, corners| z.min(corners.0.z)),
        }
    }

    /// The scenery's parts, and a floor below everything if it has no plane.
    pub(crate) fn parts_with_floor(&self, bounds: &Bounds) -> Vec<Part> {
        let mut parts = self.cast.scenery.parts.clone();
        if parts.iter().all(|part| part.layer != Layer::Plane) {
            parts.push(Part {
                body: None,
                pose: Pose::translation(0.0, 0.0, bounds.bottom - 0.05 * bounds.extent),
                mesh: SQUARE,
                scale: Vec3::repeat(1.0),
                color: FLOOR_COLOR,
                layer: Layer::Plane,
                subject: None,
            });
        }
        parts
    }
}

impl Scenery {
    /// The half thickness of a typical moving part, which sets the size of markers.
    pub fn detail(&self) -> f64 {
        let moving = self.parts.iter().filter(|p| p.body.is_some() && p.layer <= Layer::Glass);
        let halves = moving.map(|part| self.box_of(part)[1]);
        median(halves.map(|half| half.min().max(half.max() / 8.0))).unwrap_or(0.05)
    }
}

fn median(values: impl Iterator<Item = f64>) -> Option<f64> {
    let mut values: Vec<f64> = values.collect();
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied()
}
