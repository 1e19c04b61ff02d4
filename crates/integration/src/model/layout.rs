//! What is worked out once from a model: indices, offsets and the sets of connected bodies.

use std::sync::Arc;

use linkwork_assembly::{BodyMass, Islands};
use linkwork_constraints::BodyPose;
use linkwork_constraints::Constraint;
use linkwork_math::{Mat3, Quat, Vec3, principal_axes};

use super::Relation;
use super::surfaces::Surfaces;
use crate::span::Span;
use crate::{Body, Coordinate, CoordinateId, Error, ModelBuilder, Motion};

/// A moving body's constants, in the form that a step uses.
#[derive(Clone, Debug)]
pub(crate) struct Inertial {
    pub mass: f64,
    /// The principal moments, and the axes as columns in the body's frame unless they are its own.
    pub moments: Vec3,
    axes: Option<Box<Mat3>>,
    pub inverse_moments: Vec3,
    pub middle_moment: f64,
    pub largest_moment: f64,
    /// The acceleration that gravity gives it.
    pub gravity: Vec3,
}

impl Inertial {
    fn new(body: &Body, gravity: &Vec3) -> Self {
        let inertia = &body.mass.inertia;
        let is_aligned = *inertia == Mat3::from_diagonal(&inertia.diagonal());
        let (moments, axes) = if is_aligned {
            (inertia.diagonal(), Quat::identity())
        } else {
            principal_axes(inertia)
        };
        let is_moving = body.motion == Motion::Moving;
        Self {
            mass: body.mass.mass,
            moments,
            axes: (!is_aligned).then(|| Box::new(axes.to_rotation_matrix().into_inner())),
            inverse_moments: moments.map(f64::recip),
            middle_moment: moments.x.max(moments.y).min(moments.x.min(moments.y).max(moments.z)),
            largest_moment: moments.max(),
            gravity: if is_moving { gravity * body.gravity_scale } else { Vec3::zeros() },
        }
    }

    /// Its block of M, given its principal axes in the world.
    #[inline(always)]
    pub fn body_mass(&self, axes: &Mat3) -> BodyMass {
        BodyMass::from_principal(
            [self.mass, 1.0 / self.mass],
            [&self.moments, &self.inverse_moments],
            axes,
        )
    }

    /// The principal axes in the body's frame, as columns.
    #[inline]
    pub fn axes(&self) -> Mat3 {
        self.axes.as_deref().copied().unwrap_or_else(Mat3::identity)
    }

    /// The principal axes in the world, as columns.
    #[inline(always)]
    pub fn world_axes(&self, pose: &BodyPose) -> Mat3 {
        match &self.axes {
            Some(axes) => pose.rotation() * **axes,
            None => *pose.rotation(),
        }
    }

    /// A vector of the world in principal axes.
    #[inline(always)]
    pub fn in_principal_axes(&self, pose: &BodyPose, vector: &Vec3) -> Vec3 {
        let local = pose.rotation().transpose() * vector;
        match &self.axes {
            Some(axes) => axes.transpose() * local,
            None => local,
        }
    }
}

/// How much a step computes of a joint's coordinates.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Tracking {
    /// Nothing: they are computed when read.
    OnDemand,
    /// Their values at its end, to count turns.
    Values,
    /// Their Jacobian rows too, since something acts on them.
    Rows,
    /// Their values in every pass too, since a locked or limited coupling needs them.
    EveryPass,
}

#[derive(Clone, Debug)]
pub(crate) struct JointLayout {
    /// Its part of [`Layout::joint_bodies`]. A coupling has those of all its terms.
    pub bodies: Span,
    /// Its place among all locked rows.
    pub rows: Span,
    /// Its place among all coordinates.
    pub coordinates: Span,
    pub tracking: Tracking,
    /// Whether it has three hinges that cannot give its child every orientation.
    pub is_slanted: bool,
}

fn is_slanted(constraint: &dyn Constraint) -> bool {
    let mobilizer = (constraint.coordinates().len() >= 3).then(|| constraint.mobilizer()).flatten();
    let hinges = mobilizer.iter().flat_map(|own| &own.axes).filter(|axis| axis.is_hinge());
    let axes: Vec<_> = hinges.map(|hinge| hinge.direction()).collect();
    matches!(axes[..], [a, b, c] if a.dot(&b).abs() + b.dot(&c).abs() > 1e-3)
}

/// Moving bodies that joints and loads connect, with all that acts on them. Indices ascend.
#[derive(Clone, Debug, Default)]
pub(crate) struct Mechanism {
    pub bodies: Vec<u32>,
    pub joints: Vec<u32>,
    pub actuators: Vec<u32>,
    pub loads: Vec<u32>,
}

#[derive(Debug, Default)]
pub(crate) struct Layout {
    pub inertials: Arc<[Inertial]>,
    pub joints: Vec<JointLayout>,
    pub joint_bodies: Vec<u32>,
    pub row_count: usize,
    pub coordinate_count: usize,
    pub mechanisms: Vec<Mechanism>,
    /// For each body, its mechanism if it is a moving one.
    pub mechanism_of: Vec<Option<u32>>,
    /// For each moving body, its place in its mechanism.
    pub place_in_mechanism: Vec<u32>,
    pub kinematic_bodies: Vec<u32>,
    pub surfaces: Surfaces,
    /// Each actuator after its coordinate, in ascending order.
    actuated: Vec<(usize, usize)>,
}

impl Layout {
    pub fn new(parts: &ModelBuilder) -> Result<Self, Error> {
        let inertials = parts.bodies.items.iter().map(|body| Inertial::new(body, &parts.gravity));
        let mut layout = Self { inertials: inertials.collect(), ..Self::default() };
        layout.surfaces = Surfaces::new(parts)?;
        layout.place_joints(parts)?;
        layout.raise_tracking(parts)?;
        layout.find_mechanisms(parts)?;
        Ok(layout)
    }

    /// The number of coordinates up to the last one that has rows whatever the user does.
    pub fn coordinates_with_rows(&self) -> usize {
        let last = self.joints.iter().rfind(|joint| joint.tracking >= Tracking::Rows);
        last.map_or(0, |joint| joint.coordinates.range().end)
    }

    pub fn bodies_of(&self, joint: usize) -> &[u32] {
        &self.joint_bodies[self.joints[joint].bodies.range()]
    }

    pub fn actuators_on(&self, coordinate: usize) -> impl Iterator<Item = usize> {
        let from = &self.actuated[self.actuated.partition_point(|entry| entry.0 < coordinate)..];
        from.iter().take_while(move |entry| entry.0 == coordinate).map(|entry| entry.1)
    }

    fn place_joints(&mut self, parts: &ModelBuilder) -> Result<(), Error> {
        for joint in &parts.joints.items {
            let first_body = self.joint_bodies.len();
            for &body in joint.bodies() {
                self.joint_bodies.push(parts.bodies.index(body)? as u32);
            }
            for (term, _) in joint.terms() {
                for slot in self.joints[parts.joints.index(term.joint())?].bodies.range() {
                    if !self.joint_bodies[first_body..].contains(&self.joint_bodies[slot]) {
                        self.joint_bodies.push(self.joint_bodies[slot]);
                    }
                }
            }
            let is_limited = joint.coordinates.iter().any(|coordinate| coordinate.limits.is_some());
            let tracking = match &joint.relation {
                Relation::Coupling(coupling) if coupling.locked || is_limited => {
                    Tracking::EveryPass
                }
                _ if joint.coordinates.iter().any(Coordinate::takes_rows) => Tracking::Rows,
                Relation::Bodies { constraint, .. }
                    if constraint.counts_turns() && !joint.coordinates.is_empty() =>
                {
                    Tracking::Values
                }
                _ => Tracking::OnDemand,
            };
            let rows = self.row_count..self.row_count + joint.rows().len();
            let coordinates =
                self.coordinate_count..self.coordinate_count + joint.coordinates.len();
            (self.row_count, self.coordinate_count) = (rows.end, coordinates.end);
            let [bodies, rows, coordinates] =
                [first_body..self.joint_bodies.len(), rows, coordinates].map(Span::from);
            let is_slanted = joint.constraint().is_some_and(|own| is_slanted(own.as_ref()));
            self.joints.push(JointLayout { bodies, rows, coordinates, tracking, is_slanted });
        }
        Ok(())
    }

    /// An actuator needs its coordinate's row, and a coupling needs of its terms what is needed of it.
    fn raise_tracking(&mut self, parts: &ModelBuilder) -> Result<(), Error> {
        let raise = |joints: &mut [JointLayout], coordinate: CoordinateId, tracking: Tracking| {
            let joint = &mut joints[parts.joints.index(coordinate.joint())?];
            joint.tracking = joint.tracking.max(tracking);
            Ok::<(), Error>(())
        };
        for actuator in &parts.actuators.items {
            raise(&mut self.joints, actuator.coordinate, Tracking::Rows)?;
        }
        for (index, joint) in parts.joints.items.iter().enumerate().rev() {
            let tracking = self.joints[index].tracking;
            joint.terms().iter().try_for_each(|term| raise(&mut self.joints, term.0, tracking))?;
        }
        Ok(())
    }

    fn find_mechanisms(&mut self, parts: &ModelBuilder) -> Result<(), Error> {
        let motion = |body: usize| parts.bodies.items[body].motion;
        let mut islands = Islands::new(parts.bodies.items.len());
        // Connects the moving ones among some bodies, and returns the first of them.
        let mut connect = |bodies: &mut dyn Iterator<Item = usize>| {
            let mut moving = bodies.filter(|&body| motion(body) == Motion::Moving);
            let first = moving.next().unwrap_or(0);
            moving.for_each(|body| islands.connect(first, body));
            first
        };
        let joint_anchors: Vec<usize> = (0..self.joints.len())
            .map(|joint| connect(&mut self.bodies_of(joint).iter().map(|&body| body as usize)))
            .collect();
        let load_anchors: Vec<usize> = (parts.loads.items.iter())
            .map(|load| connect(&mut load.bodies.iter().flat_map(|&body| parts.bodies.index(body))))
            .collect();

        for body in 0..parts.bodies.items.len() {
            let (mut mechanism, mut place) = (None, 0);
            if motion(body) == Motion::Kinematic {
                self.kinematic_bodies.push(body as u32);
            } else if motion(body) == Motion::Moving {
                let lowest = islands.island_of(body).unwrap_or(body);
                let index = self.mechanism_of.get(lowest).copied().flatten().unwrap_or_else(|| {
                    self.mechanisms.push(Mechanism::default());
                    self.mechanisms.len() as u32 - 1
                });
                let bodies = &mut self.mechanisms[index as usize].bodies;
                (mechanism, place) = (Some(index), bodies.len() as u32);
                bodies.push(body as u32);
            }
            self.mechanism_of.push(mechanism);
            self.place_in_mechanism.push(place);
        }

        let mut file = |anchor: usize, item: usize, list: fn(&mut Mechanism) -> &mut Vec<u32>| {
            if let Some(mechanism) = self.mechanism_of[anchor] {
                list(&mut self.mechanisms[mechanism as usize]).push(item as u32);
            }
        };
        joint_anchors.iter().enumerate().for_each(|(k, &body)| file(body, k, |m| &mut m.joints));
        load_anchors.iter().enumerate().for_each(|(k, &body)| file(body, k, |m| &mut m.loads));
        for (k, actuator) in parts.actuators.items.iter().enumerate() {
            let joint = parts.joints.index(actuator.coordinate.joint())?;
            file(joint_anchors[joint], k, |m| &mut m.actuators);
            self.actuated
                .push((self.joints[joint].coordinates.start() + actuator.coordinate.index(), k));
        }
        self.actuated.sort_unstable();
        Ok(())
    }
}
