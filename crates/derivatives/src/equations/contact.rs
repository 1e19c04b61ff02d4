//! How a contact's point, normal and gap move with its bodies.
//!
//! Two shapes that are about to close have their contact where they would meet, so that depends on their
//! velocities too.

use std::collections::BTreeMap;

use linkwork_integration::collision::{
    Contact as Found, Detector, Filter, Scene, SceneBuilder, Shape, Sweep,
};
use linkwork_integration::constraints::{BodyPose, ContactRows};
use linkwork_integration::math::{Pose, Twist, Vec3, quat_from_rotation_vector, rotation_vector};
use linkwork_integration::trace::Trace;
use linkwork_integration::{Model, Motion};
use nalgebra::{SMatrix, SVector, Vector6};

use super::mechanism::Mechanism;

/// The displacement, or the travel in one step, by which collision detection is differenced, m or rad.
const NUDGE: f64 = 1e-8;
/// A wider one, for a displacement whose slopes are ragged at that size.
const WIDE_NUDGE: f64 = 1e-6;
/// A twist that favours no axis and no feature.
const MIXED: [f64; 6] = [0.9, 0.7, 1.1, 1.3, 0.6, 0.8];
/// Slopes to one side are taken if they foretell a nudge to the other side to this share.
const FORETOLD: f64 = 1e-5;
/// A point that is further away than this after a nudge is another one, m.
const SAME_POINT: f64 = 1e-3;
/// Slopes to either side that differ by more than this share belong to different features.
const KINK: f64 = 1e-2;

/// A change of the point, the normal and the gap.
pub(crate) type Change = SVector<f64, 7>;
/// Those for the six parts of a twist.
type Slopes = SMatrix<f64, 7, 6>;

/// The rates of a contact's point, of its axes' turning, and of its gap.
#[derive(Clone, Copy)]
pub(crate) struct Rates {
    pub shift: Vec3,
    pub turn: Vec3,
    pub opening: f64,
}

impl std::ops::AddAssign for Rates {
    fn add_assign(&mut self, other: Self) {
        self.shift += other.shift;
        self.turn += other.turn;
        self.opening += other.opening;
    }
}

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
    slopes: Slopes,
    pivot: Vec3,
    /// The same by each body's velocity about `pivot`, with that velocity, if those have a say.
    approach: Option<Box<[(Slopes, Twist); 2]>>,
    /// Whether the nearest features are about to change.
    pub is_on_switch: bool,
}

impl Manifold {
    /// The contact where the bodies have these poses and velocities, with its axes. `change` is added beforehand.
    pub fn at(
        &self,
        poses: &[BodyPose],
        velocities: &[Twist],
        change: &Change,
    ) -> (Found, [Vec3; 3]) {
        let moved = [0, 1].map(|k| poses[self.found.bodies[k]].pose() * self.frames[k].inverse());
        let carried = moved[self.reference];
        let relative = carried.inv_mul(&moved[1 - self.reference]);
        let shift = relative.transform_point(&self.pivot.into()).coords - self.pivot;
        let twist = Twist::new(shift, rotation_vector(&relative.rotation));
        let mut change = respond(&self.slopes, &twist) + change;
        for ((slopes, known), body) in
            self.approach.as_deref().into_iter().flatten().zip(self.found.bodies)
        {
            let pivot = carried.transform_point(&self.pivot.into()).coords;
            let Twist { linear, angular } =
                velocities[body].shifted(&(pivot - poses[body].center()));
            let [linear, angular] =
                [linear, angular].map(|own| carried.inverse_transform_vector(&own));
            change += respond(slopes, &(Twist::new(linear, angular) - *known));
        }
        let Rates { shift, turn, opening } = self.split(&change);
        let axes = self.axes.map(|axis| carried.rotation * (axis + turn.cross(&axis)));
        let mut found = self.found;
        found.point = carried.transform_point(&(found.point + shift).into()).coords;
        (found.normal, found.gap) = (axes[0], found.gap + opening);
        (found, axes)
    }

    /// Its rates when the body on one side moves with a twist about `origin`.
    #[inline]
    pub fn rates(&self, side: usize, twist: &Twist, origin: &Vec3) -> Rates {
        let own = self.split(&respond(&self.slopes, &twist.shifted(&(self.pivot - origin))));
        if side != self.reference {
            return own;
        }
        let shift = twist.shifted(&(self.found.point - origin)).linear - own.shift;
        Rates { shift, turn: twist.angular - own.turn, opening: -own.opening }
    }

    /// The side whose frame the geometry is seen from, if the bodies' velocities have a say in it.
    #[inline]
    pub fn watcher(&self) -> Option<usize> {
        self.approach.as_ref().map(|_| self.reference)
    }

    /// The same rates when the bodies' velocities change by these twists, as the watcher sees them.
    pub fn rates_by_approach(&self, twists: [Twist; 2], origin: &Vec3) -> Rates {
        let sides = self.approach.as_deref().into_iter().flatten().zip(twists);
        self.split(
            &sides
                .map(|(own, twist)| respond(&own.0, &twist.shifted(&(self.pivot - origin))))
                .sum(),
        )
    }

    #[inline]
    fn split(&self, change: &Change) -> Rates {
        let tilt = Vec3::new(change[3], change[4], change[5]);
        Rates { shift: change.xyz(), turn: self.axes[0].cross(&tilt), opening: change[6] }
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

    /// The slope between the contacts after a nudge forward and one back. At a corner it is the lesser side's.
    fn central_slope(&mut self, sides: &[Vec<Found>; 2], nudge: f64) -> Option<Change> {
        let sides = [0, 1].map(|k| Some(self.change_to(&sides[k])? / [nudge, -nudge][k]));
        match sides {
            [Some(a), Some(b)] if (a - b).amax() <= KINK * (1.0 + a.amax()) => Some((a + b) * 0.5),
            _ => {
                self.is_on_switch = true;
                sides.into_iter().flatten().min_by(|a, b| a.amax().total_cmp(&b.amax()))
            }
        }
    }

    /// The slopes from the contacts after each forward nudge, if they foretell those after one `back`.
    fn forward_slopes(&self, ahead: &[Vec<Found>; 6], back: &[Found]) -> Option<Slopes> {
        let mut slopes = Slopes::zeros();
        for (column, others) in ahead.iter().enumerate() {
            slopes.set_column(column, &(self.change_to(others)? / NUDGE));
        }
        let miss = self.change_to(back)? / NUDGE + respond(&slopes, &MIXED.into());
        (miss.amax() <= FORETOLD * (1.0 + slopes.amax())).then_some(slopes)
    }

    /// A column of the slopes if the point were fixed in the other body.
    fn as_corner(&self, column: usize) -> Change {
        let velocity = unit_twist(column).shifted(&(self.found.point - self.pivot)).linear;
        let opening =
            self.found.normal.dot(&velocity) * if self.reference == 0 { 1.0 } else { -1.0 };
        Change::from([velocity.x, velocity.y, velocity.z, 0.0, 0.0, 0.0, opening])
    }
}

#[inline]
fn respond(slopes: &Slopes, twist: &Twist) -> Change {
    slopes * Vector6::from(<[f64; 6]>::from(*twist))
}

fn unit_twist(column: usize) -> Twist {
    Twist::from(std::array::from_fn(|k| f64::from(k == column)))
}

/// The slopes of a pair's contacts by the twist with which they are `nudged`. Seven nudges do where they
/// are smooth. Elsewhere it takes central ones of this `size`, and a column that those lose is `guessed`.
fn find_slopes(
    pair: &mut [&mut Manifold],
    size: f64,
    mut nudged: impl FnMut(Twist) -> Vec<Found>,
    guessed: fn(&Manifold, usize) -> Change,
) -> Vec<Slopes> {
    let ahead = std::array::from_fn(|column| nudged(unit_twist(column) * NUDGE));
    let back = nudged(Twist::from(MIXED) * -NUDGE);
    if let Some(slopes) = pair.iter().map(|own| own.forward_slopes(&ahead, &back)).collect() {
        return slopes;
    }
    let mut all = vec![Slopes::zeros(); pair.len()];
    for column in 0..6 {
        let sides = [size, -size].map(|nudge| nudged(unit_twist(column) * nudge));
        for (own, slopes) in pair.iter_mut().zip(&mut all) {
            let slope = own.central_slope(&sides, size).unwrap_or_else(|| guessed(own, column));
            slopes.set_column(column, &slope);
        }
    }
    all
}

/// Collision detection near the start of a step.
#[derive(Default)]
pub(crate) struct Probe {
    detector: Detector,
    frames: Vec<Pose>,
    sweeps: Vec<Sweep>,
    found: Vec<Found>,
    /// Each pair of colliders that was nudged, alone, so that the rest cost nothing.
    pairs: BTreeMap<[u32; 2], (Scene, Detector)>,
}

/// The scene that has only the two colliders of a contact.
fn scene_of(mechanism: &Mechanism, found: &Found) -> Scene {
    let (mut scene, model, colliders) = (SceneBuilder::new(), &mechanism.model, found.id.colliders);
    for (index, body) in colliders.into_iter().zip(found.bodies) {
        scene.body(body, mechanism.bodies[body].motion != Motion::Moving);
        if let Ok(own) = model.collider(model.collider_at(index)) {
            scene.collider(index as usize, body, &own.shape, &own.pose, Filter::NONE);
        }
    }
    // The model's own scene was built from the same colliders, so this cannot fail.
    scene.pair(colliders[0] as usize, colliders[1] as usize).build().unwrap_or_default()
}

impl Probe {
    /// Goes to these poses. Every body reaches further than its sweep by `slack`.
    pub fn place(&mut self, poses: &[BodyPose], sweeps: &[Sweep], slack: f64) {
        self.frames.clear();
        self.frames.extend(poses.iter().map(BodyPose::pose));
        sweeps.clone_into(&mut self.sweeps);
        self.sweeps.iter_mut().for_each(|sweep| sweep.slack += slack);
    }

    fn detect(&mut self, model: &Model) -> &[Found] {
        model.detect(&mut self.detector, (&self.frames, &self.sweeps), |_| true, &mut self.found);
        &self.found
    }

    /// Appends the contacts within reach that a list lacks.
    pub fn add_near(&mut self, model: &Model, contacts: &mut Vec<Found>) {
        if !self.sweeps.is_empty() {
            for near in self.detect(model) {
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
        trace: &Trace,
        contacts: impl Iterator<Item = (usize, Found)>,
    ) -> Vec<Manifold> {
        let manifold = |(index, found): (usize, Found)| Manifold {
            index,
            found,
            axes: *ContactRows::new(&found.normal, [0.0; 3]).axes(),
            frames: found.bodies.map(|body| trace.ends[0].poses[body].pose()),
            reference: usize::from(mechanism.bodies[found.bodies[1]].motion != Motion::Moving),
            slopes: Slopes::zeros(),
            pivot: found.point,
            approach: None,
            is_on_switch: false,
        };
        let (mut all, mut curved) = (Vec::from_iter(contacts.map(manifold)), Vec::new());
        for own in &mut all {
            if own.set_slopes_on_plane(&mechanism.model).is_none() {
                curved.push(own);
            }
        }
        curved.sort_by_key(|own| own.found.id.colliders);
        for pair in curved.chunk_by_mut(|a, b| a.found.id.colliders == b.found.id.colliders) {
            let scene = || (scene_of(mechanism, &pair[0].found), Detector::default());
            self.pairs.entry(pair[0].found.id.colliders).or_insert_with(scene);
            self.difference(pair);
            self.difference_approach(trace, pair);
        }
        all
    }

    /// The contacts of two colliders once one's body is displaced about `pivot`, and travels further.
    fn nudged(
        &mut self,
        colliders: [u32; 2],
        body: usize,
        pivot: &Vec3,
        [shift, travel]: [Twist; 2],
    ) -> Vec<Found> {
        let (frame, sweep) = (self.frames[body], self.sweeps[body]);
        let turn =
            Pose::rotation_wrt_point(quat_from_rotation_vector(&shift.angular), (*pivot).into());
        self.frames[body] = Pose::from(shift.linear) * turn * frame;
        // The centre moves along, in a field of velocities that stays as it is.
        let (own, arm) = (&mut self.sweeps[body], sweep.pivot - pivot);
        let way = shift.shifted(&arm).linear;
        own.pivot += way;
        own.translation += sweep.rotation.cross(&way) + travel.shifted(&arm).linear;
        own.rotation += travel.angular;
        let mut found = Vec::new();
        if let Some((scene, detector)) = self.pairs.get_mut(&colliders) {
            detector.detect(scene, &self.frames, &self.sweeps, &mut found);
        }
        (self.frames[body], self.sweeps[body]) = (frame, sweep);
        found
    }

    /// Finds the slopes of the contacts between two colliders by nudging one of those.
    fn difference(&mut self, pair: &mut [&mut Manifold]) {
        let Manifold { pivot, reference, found, .. } = *pair[0];
        let (colliders, body) = (found.id.colliders, found.bodies[1 - reference]);
        pair.iter_mut().for_each(|own| own.pivot = pivot);
        let nudged = |shift| self.nudged(colliders, body, &pivot, [shift, Twist::ZERO]);
        let slopes = find_slopes(pair, WIDE_NUDGE, nudged, Manifold::as_corner);
        pair.iter_mut().zip(slopes).for_each(|(own, slopes)| own.slopes = slopes);
    }

    /// The same by their velocities. Most contacts ignore those, which one nudge shows.
    fn difference_approach(&mut self, trace: &Trace, pair: &mut [&mut Manifold]) {
        let Manifold { pivot, reference, found: Found { id, bodies, .. }, .. } = *pair[0];
        let mut nudged = |side: usize, travel: Twist| {
            self.nudged(id.colliders, bodies[side], &pivot, [Twist::ZERO, travel])
        };
        let others = nudged(1 - reference, Twist::from(MIXED) * NUDGE);
        if pair.iter().all(|own| own.change_to(&others).is_none_or(|own| own == Change::zeros())) {
            return;
        }
        let unknown = bodies.map(|body| {
            let arm = pivot - trace.ends[0].poses[body].center();
            (Slopes::zeros(), trace.velocities()[body].shifted(&arm))
        });
        for side in (0..2).filter(|&side| trace.island_of[bodies[side]].is_some()) {
            let slopes = find_slopes(pair, NUDGE, |own| nudged(side, own), |_, _| Change::zeros());
            for (own, slopes) in pair.iter_mut().zip(slopes) {
                let approach = own.approach.get_or_insert_with(|| Box::new(unknown));
                approach[side].0 = slopes * trace.options.timestep;
            }
        }
    }

    /// How each contact differs in a model with other colliders or centres, where the bodies' frames are
    /// the same. A body turns about its centre in `poses`.
    pub fn changes(
        &mut self,
        model: &Model,
        poses: &[BodyPose],
        manifolds: &[Manifold],
    ) -> Option<Vec<Change>> {
        let sweeps = self.sweeps.clone();
        for (own, pose) in self.sweeps.iter_mut().zip(poses) {
            own.translation += own.rotation.cross(&(pose.center() - own.pivot));
            own.pivot = *pose.center();
        }
        let found = if manifolds.is_empty() { &[] } else { self.detect(model) };
        let changes = manifolds.iter().map(|own| own.change_to(found)).collect();
        self.sweeps = sweeps;
        changes
    }
}
