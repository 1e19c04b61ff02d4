//! How a contact's point, normal and gap move with its bodies.

use linkwork_integration::collision::{Contact as Found, Detector, Shape, Sweep};
use linkwork_integration::constraints::{BodyPose, ContactRows};
use linkwork_integration::math::{Pose, Twist, Vec3, quat_from_rotation_vector, rotation_vector};
use linkwork_integration::{Model, Motion};
use nalgebra::{SMatrix, SVector, Vector6};

use super::mechanism::Mechanism;

/// The displacement by which collision detection is differenced, m or rad.
const NUDGE: f64 = 1e-6;
/// A point that is further away than this after a nudge is another one, m.
const SAME_POINT: f64 = 1e-3;
/// Slopes to either side that differ by more than this share belong to different features.
const KINK: f64 = 1e-2;

/// A change of the point, the normal and the gap.
pub(crate) type Change = SVector<f64, 7>;

/// A contact's geometry, to first order in the displacement of one body relative to the other.
pub(crate) struct Manifold {
    /// Its place among the step's contacts.
    pub index: usize,
    pub found: Found,
    pub axes: [Vec3; 3],
    /// The bodies' frames, and which of the two the geometry is seen from.
    frames: [Pose; 2],
    reference: usize,
    /// By the other body's twist about `pivot`.
    slopes: SMatrix<f64, 7, 6>,
    pivot: Vec3,
    /// Whether the nearest features are about to change.
    pub is_on_switch: bool,
}

impl Manifold {
    /// The contact where the bodies have these poses, with its axes. `change` is added beforehand.
    pub fn at(&self, poses: &[BodyPose], change: &Change) -> (Found, [Vec3; 3]) {
        let moved = [0, 1].map(|k| poses[self.found.bodies[k]].pose() * self.frames[k].inverse());
        let carried = moved[self.reference];
        let relative = carried.inv_mul(&moved[1 - self.reference]);
        let shift = relative.transform_point(&self.pivot.into()).coords - self.pivot;
        let twist = Twist::new(shift, rotation_vector(&relative.rotation));
        let (shift, turn, opening) = self.split(&(self.respond(&twist) + change));
        let axes = self.axes.map(|axis| carried.rotation * (axis + turn.cross(&axis)));
        let mut found = self.found;
        found.point = carried.transform_point(&(found.point + shift).into()).coords;
        (found.normal, found.gap) = (axes[0], found.gap + opening);
        (found, axes)
    }

    /// The rates of the point, of the axes' turning and of the gap, when the body on one side moves with
    /// a twist about `origin`.
    #[inline]
    pub fn rates(&self, side: usize, twist: &Twist, origin: &Vec3) -> (Vec3, Vec3, f64) {
        let (shift, turn, opening) =
            self.split(&self.respond(&twist.shifted(&(self.pivot - origin))));
        if side != self.reference {
            return (shift, turn, opening);
        }
        (twist.shifted(&(self.found.point - origin)).linear - shift, twist.angular - turn, -opening)
    }

    #[inline]
    fn respond(&self, twist: &Twist) -> Change {
        self.slopes * Vector6::from(<[f64; 6]>::from(*twist))
    }

    #[inline]
    fn split(&self, change: &Change) -> (Vec3, Vec3, f64) {
        let tilt = Vec3::new(change[3], change[4], change[5]);
        (change.xyz(), self.axes[0].cross(&tilt), change[6])
    }

    /// How the nearest of some contacts differs from this one, if it is the same point.
    fn change_to(&self, others: &[Found]) -> Option<Change> {
        let own = &self.found;
        let change = |other: &Found| {
            let (shift, tilt) = (other.point - own.point, other.normal - own.normal);
            Change::from([shift.x, shift.y, shift.z, tilt.x, tilt.y, tilt.z, other.gap - own.gap])
        };
        let changes =
            others.iter().filter(|other| other.id.colliders == own.id.colliders).map(change);
        changes.min_by(|a, b| a.norm().total_cmp(&b.norm())).filter(|own| own.norm() < SAME_POINT)
    }

    /// The closed form where a plane meets a ball or a corner, which moves with the other body.
    fn set_slopes_on_plane(&mut self, model: &Model) -> Option<()> {
        let [a, b] = self.found.id.colliders.map(|k| model.collider(model.collider_at(k)).ok());
        let shapes = [&a?.shape, &b?.shape];
        let plane = shapes.iter().position(|shape| matches!(shape, Shape::Plane))?;
        let radius = match shapes[1 - plane] {
            Shape::Sphere { radius } | Shape::Capsule { radius, .. } => *radius,
            Shape::Box { .. } | Shape::ConvexHull(_) | Shape::TriangleMesh(_) => 0.0,
            _ => return None,
        };
        let up = self.found.normal * if plane == 0 { 1.0 } else { -1.0 };
        (self.reference, self.pivot) =
            (plane, self.found.point + up * (0.5 * self.found.gap + radius));
        let halfway = SMatrix::<f64, 3, 3>::identity() - up * up.transpose() * 0.5;
        self.slopes.fixed_view_mut::<3, 3>(0, 0).copy_from(&halfway);
        self.slopes.fixed_view_mut::<1, 3>(6, 0).copy_from(&up.transpose());
        Some(())
    }

    /// Sets one column from the changes after a nudge forward and one back.
    fn set_column(&mut self, column: usize, changes: [Option<Change>; 2]) {
        let sides = [changes[0].map(|own| own / NUDGE), changes[1].map(|own| own / -NUDGE)];
        let slope = match sides {
            [Some(a), Some(b)] if (a - b).amax() <= KINK * (1.0 + a.amax()) => (a + b) * 0.5,
            _ => {
                self.is_on_switch = true;
                let least =
                    sides.into_iter().flatten().min_by(|a, b| a.amax().total_cmp(&b.amax()));
                least.unwrap_or_else(|| self.as_corner(column))
            }
        };
        self.slopes.set_column(column, &slope);
    }

    /// A column of the slopes if the point were fixed in the other body.
    fn as_corner(&self, column: usize) -> Change {
        let velocity = unit_twist(column).shifted(&(self.found.point - self.pivot)).linear;
        let opening =
            self.found.normal.dot(&velocity) * if self.reference == 0 { 1.0 } else { -1.0 };
        Change::from([velocity.x, velocity.y, velocity.z, 0.0, 0.0, 0.0, opening])
    }
}

fn unit_twist(column: usize) -> Twist {
    Twist::from(std::array::from_fn(|k| f64::from(k == column)))
}

/// Collision detection near the start of a step.
#[derive(Default)]
pub(crate) struct Probe {
    detector: Detector,
    frames: Vec<Pose>,
    sweeps: Vec<Sweep>,
    found: Vec<Found>,
}

impl Probe {
    /// Goes to these poses. Every body reaches further than its sweep by `slack`.
    pub fn place(&mut self, poses: &[BodyPose], sweeps: &[Sweep], slack: f64) {
        self.frames.clear();
        self.frames.extend(poses.iter().map(BodyPose::pose));
        sweeps.clone_into(&mut self.sweeps);
        self.sweeps.iter_mut().for_each(|sweep| sweep.slack += slack);
    }

    fn detect(&mut self, model: &Model, wanted: impl Fn([usize; 2]) -> bool + Sync) -> &[Found] {
        model.detect(&mut self.detector, (&self.frames, &self.sweeps), wanted, &mut self.found);
        &self.found
    }

    /// Appends the contacts within reach that a list lacks.
    pub fn add_near(&mut self, model: &Model, contacts: &mut Vec<Found>) {
        if !self.sweeps.is_empty() {
            for near in self.detect(model, |_| true) {
                let is_same = |known: &Found| {
                    known.id.colliders == near.id.colliders
                        && (known.point - near.point).norm() < SAME_POINT
                };
                if !contacts.iter().any(is_same) {
                    contacts.push(*near);
                }
            }
        }
    }

    /// The geometry of some contacts, each given with its index.
    pub fn manifolds(
        &mut self,
        mechanism: &Mechanism,
        contacts: impl Iterator<Item = (usize, Found)>,
    ) -> Vec<Manifold> {
        let (mut all, mut curved) = (Vec::new(), Vec::new());
        for (index, found) in contacts {
            let mut manifold = Manifold {
                index,
                found,
                axes: *ContactRows::new(&found.normal, [0.0; 3]).axes(),
                frames: found.bodies.map(|body| self.frames[body]),
                reference: usize::from(mechanism.bodies[found.bodies[1]].motion != Motion::Moving),
                slopes: SMatrix::zeros(),
                pivot: found.point,
                is_on_switch: false,
            };
            if manifold.set_slopes_on_plane(&mechanism.model).is_none() {
                curved.push((found.bodies, all.len()));
            }
            all.push(manifold);
        }
        curved.sort_unstable();
        for pair in curved.chunk_by(|a, b| a.0 == b.0) {
            self.difference(&mechanism.model, pair, &mut all);
        }
        all
    }

    /// Finds the slopes of the contacts between two bodies by nudging one of those.
    fn difference(&mut self, model: &Model, pair: &[([usize; 2], usize)], all: &mut [Manifold]) {
        let (bodies, Manifold { pivot, reference, .. }) = (pair[0].0, &all[pair[0].1]);
        let (body, pivot) = (bodies[1 - reference], *pivot);
        let frame = self.frames[body];
        for column in 0..6 {
            let sides = [NUDGE, -NUDGE].map(|nudge| {
                let Twist { linear, angular } = unit_twist(column) * nudge;
                let turn =
                    Pose::rotation_wrt_point(quat_from_rotation_vector(&angular), pivot.into());
                self.frames[body] = Pose::from(linear) * turn * frame;
                self.detect(model, |[a, b]| [a, b] == bodies || [b, a] == bodies).to_vec()
            });
            for &(_, place) in pair {
                let own = &mut all[place];
                own.pivot = pivot;
                own.set_column(column, [own.change_to(&sides[0]), own.change_to(&sides[1])]);
            }
        }
        self.frames[body] = frame;
    }

    /// How each contact differs in a model with other colliders, where the bodies' frames are the same.
    pub fn changes(&mut self, model: &Model, manifolds: &[Manifold]) -> Option<Vec<Change>> {
        let found = if manifolds.is_empty() { &[] } else { self.detect(model, |_| true) };
        manifolds.iter().map(|own| own.change_to(found)).collect()
    }
}
