//! Follows a model through its edits, and turns what is new in it into things to draw.

use std::collections::{HashMap, HashSet};
use std::f64::consts::PI;

use linkwork_collision::Shape;
use linkwork_integration::constraints::{Constraint, Unit};
use linkwork_integration::{
    BodyId, Collider, ColliderId, FrameId, Joint, JointId, Model, Motion, SensorId, SensorKind,
};
use linkwork_math::{Pose, Quat, Vec3};

use crate::bounds::FLOOR_COLOR;
use crate::scenery::Scenery;
use crate::sensors;

/// The colour of a shape that was given none. It is replaced, so that neighbours can be told apart.
const UNSET_COLOR: [f32; 4] = [0.5, 0.5, 0.5, 1.0];
const FIXED_COLOR: [f32; 4] = [0.66, 0.69, 0.73, 1.0];
const BODY_COLORS: [[f32; 4]; 5] = [
    [0.25, 0.47, 0.82, 1.0],
    [0.94, 0.62, 0.25, 1.0],
    [0.27, 0.66, 0.62, 1.0],
    [0.86, 0.42, 0.38, 1.0],
    [0.55, 0.47, 0.78, 1.0],
];
const PIVOT_COLOR: [f32; 4] = [1.0, 0.8, 0.15, 1.0];
const HINGE_COLOR: [f32; 4] = [0.15, 0.17, 0.22, 1.0];
const SLIDE_COLOR: [f32; 4] = [0.15, 0.7, 0.35, 1.0];

/// A body that has been in the model at some time.
#[derive(Clone, Debug)]
pub(crate) struct Member {
    pub id: BodyId,
    pub name: String,
    pub is_fixed: bool,
}

/// Something other than a body that can be picked by name.
#[derive(Clone, Debug)]
pub(crate) struct Subject {
    pub kind: &'static str,
    pub name: String,
    /// The numbers of its bodies.
    pub bodies: Vec<u32>,
    /// Where it is on the last of them, if it stays in one place.
    pub point: Option<Vec3>,
}

/// What a subject is in the model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Key {
    Link(FrameId),
    Joint(JointId),
    Sensor(SensorId),
}

/// Every body but the world, with its shapes and its joints' markers.
#[derive(Clone, Debug)]
pub(crate) struct Cast {
    pub members: Vec<Member>,
    pub subjects: Vec<Subject>,
    pub scenery: Scenery,
    model: Model,
    places: HashMap<BodyId, usize>,
    colliders: HashSet<ColliderId>,
    /// Each subject's place among them.
    keys: HashMap<Key, usize>,
}

impl Cast {
    pub fn new(model: &Model) -> Self {
        let (members, subjects, places, colliders, keys) = Default::default();
        let (scenery, own) = (Scenery::new(), model.clone());
        let mut cast = Self { members, subjects, scenery, model: own, places, colliders, keys };
        cast.add_what_is_new(model);
        cast
    }

    /// Returns whether the model has changed.
    pub fn follow(&mut self, model: &Model) -> bool {
        let has_changed = !self.model.is_same(model);
        if has_changed {
            self.model = model.clone();
            self.add_what_is_new(model);
        }
        has_changed
    }

    pub fn place_of(&self, body: BodyId) -> Option<usize> {
        self.places.get(&body).copied()
    }

    /// The page counts members from 1, and the world is 0.
    pub fn number_of(&self, body: BodyId) -> u32 {
        self.place_of(body).map_or(0, |place| place as u32 + 1)
    }

    pub fn subject_of(&self, key: Key) -> Option<usize> {
        self.keys.get(&key).copied()
    }

    fn add_what_is_new(&mut self, model: &Model) {
        for (id, body) in model.bodies().filter(|(id, _)| *id != BodyId::WORLD) {
            self.places.entry(id).or_insert_with(|| {
                let is_fixed = body.motion == Motion::Fixed;
                self.members.push(Member { id, name: body.name.clone(), is_fixed });
                self.members.len() - 1
            });
        }
        for (id, link) in model.frames().filter(|(_, frame)| frame.link_mass.is_some()) {
            if model.body(link.body).is_ok_and(|body| body.name != link.name) {
                let point = link.path.is_empty().then_some(link.pose.translation.vector);
                self.add_subject(Key::Link(id), "body", &link.name, &[link.body], point);
            }
        }
        for (id, collider) in model.colliders() {
            if self.colliders.insert(id) {
                self.add_collider(collider);
            }
        }
        if self.scenery.parts.iter().all(|part| part.body.is_none()) {
            self.add_stand_ins(model);
        }
        let size = self.scenery.detail();
        for (id, joint) in model.joints() {
            if !self.keys.contains_key(&Key::Joint(id)) {
                let point = self.add_markers(self.subjects.len(), joint, size);
                let kind = if point.is_some() { "joint" } else { "coupling" };
                self.add_subject(Key::Joint(id), kind, &joint.name, joint.bodies(), point);
            }
        }
        for (id, sensor) in model.sensors().filter(|(_, sensor)| sensor.kind != SensorKind::Blank) {
            let (body, point) = sensors::mount(model, sensor).unzip();
            self.add_subject(
                Key::Sensor(id),
                "sensor",
                &sensor.name,
                body.as_slice(),
                point.flatten(),
            );
        }
    }

    /// Adds a subject, unless it is there already.
    fn add_subject(
        &mut self,
        key: Key,
        kind: &'static str,
        name: &str,
        bodies: &[BodyId],
        point: Option<Vec3>,
    ) {
        if !self.keys.contains_key(&key) {
            let bodies = bodies.iter().map(|&body| self.number_of(body)).collect();
            self.keys.insert(key, self.subjects.len());
            self.subjects.push(Subject { kind, name: name.to_owned(), bodies, point });
        }
    }

    fn add_collider(&mut self, collider: &Collider) {
        let place = self.place_of(collider.body);
        let color = match (&collider.shape, place) {
            _ if collider.color != UNSET_COLOR => collider.color,
            (Shape::Plane, _) => FLOOR_COLOR,
            (_, Some(i)) if !self.members[i].is_fixed => BODY_COLORS[i % BODY_COLORS.len()],
            _ => FIXED_COLOR,
        };
        let subject = collider.link.and_then(|link| self.subject_of(Key::Link(link)));
        let first = self.scenery.parts.len();
        self.scenery.add(place, collider.pose, &collider.shape, color);
        self.scenery.parts[first..].iter_mut().for_each(|part| part.subject = subject);
    }

    /// Draws the bodies of a model without shapes as balls of their own mean inertia, 2/5 m r².
    fn add_stand_ins(&mut self, model: &Model) {
        for (id, body) in model.bodies().filter(|(_, body)| body.motion == Motion::Moving) {
            let radius = (2.5 * body.mass.inertia.trace() / 3.0 / body.mass.mass).sqrt();
            self.add_collider(
                &Collider::new(id, Shape::sphere(radius)).at(body.mass.center.into()),
            );
        }
    }

    /// A ball at the joint's frame on its child, and a rod along each hinge or slide. Returns
    /// where the ball is. A tendon has none.
    fn add_markers(&mut self, subject: usize, joint: &Joint, size: f64) -> Option<Vec3> {
        let (constraint, child) = (joint.constraint()?, joint.bodies().last()?);
        let has_axes = has_axes(joint);
        if joint.rows().is_empty() && !has_axes {
            return None;
        }
        let place = self.place_of(*child);
        let frame = constraint.frame(joint.bodies().len() - 1);
        self.scenery.add_marker(subject, place, frame, &Shape::sphere(0.4 * size), PIVOT_COLOR);
        for (k, unit) in constraint.coordinates().iter().enumerate().filter(|_| has_axes) {
            if let Some(pose) = axis_pose(constraint.as_ref(), k, &frame) {
                let color = if *unit == Unit::Angle { HINGE_COLOR } else { SLIDE_COLOR };
                self.scenery.add_marker(
                    subject,
                    place,
                    pose,
                    &Shape::cylinder(0.13 * size, 1.5 * size),
                    color,
                );
            }
        }
        Some(frame.translation.vector)
    }
}

/// Whether a joint's coordinates are those of hinges and slides. Those of a tendon do not place the
/// child, and those of a ball joint are one rotation vector.
pub(crate) fn has_axes(joint: &Joint) -> bool {
    let zeros = vec![0.0; joint.coordinates.len()];
    joint.constraint().is_some_and(|constraint| {
        constraint.relative_pose(&zeros).is_some()
            && constraint.save().is_none_or(|saved| saved.kind != "ball")
    })
}

/// A frame of the child near `frame`, whose z lies on the axis of coordinate `k` at rest.
fn axis_pose(constraint: &dyn Constraint, k: usize, frame: &Pose) -> Option<Pose> {
    let moved_to = |q: f64| {
        let mut coordinates = vec![0.0; constraint.coordinates().len()];
        let rest = constraint.relative_pose(&coordinates)?;
        coordinates[k] = q;
        Some(rest.inverse() * constraint.relative_pose(&coordinates)?)
    };
    let origin = frame.translation.vector;
    let (point, direction) = match constraint.coordinates()[k] {
        // Half a turn takes any point to the opposite side of the axis.
        Unit::Angle => {
            let opposite = (moved_to(PI)? * frame).translation.vector;
            ((origin + opposite) / 2.0, moved_to(1.0)?.rotation.scaled_axis())
        }
        _ => (origin, moved_to(1.0)?.translation.vector),
    };
    let along = Quat::rotation_between(&Vec3::z(), &direction).unwrap_or_default();
    Some(Pose::from_parts(point.into(), along))
}
