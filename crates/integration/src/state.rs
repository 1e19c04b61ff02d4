//! Everything that changes during a run.

use linkwork_constraints::{BodyPose, Drive};
use linkwork_math::{Pose, Twist, Vec3, Wrench};

use crate::last_step::BodyStep;
use crate::memory::Memory;
use crate::torque::Torque;
use crate::{BodyId, Collider, ColliderId, Model};

/// A point at which two colliders touch, or may touch within the step.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Contact {
    /// The two colliders.
    pub colliders: [ColliderId; 2],
    /// Their bodies.
    pub bodies: [BodyId; 2],
    /// Tells apart the points of one pair, from one step to the next.
    pub feature: u32,
    /// Where it was when the step began, in the world.
    pub point: Vec3,
    /// The unit normal, from the first body to the second.
    pub normal: Vec3,
    /// The distance between the surfaces when the step began; negative where they overlap.
    pub gap: f64,
    /// The load on the second body about the point, in world axes. The first bears the opposite.
    pub wrench: Wrench,
    /// From each body's centre of mass to the point, when the step began.
    pub arms: [Vec3; 2],
}

impl Contact {
    /// The load on each of the two bodies about its centre of mass, in world axes.
    pub fn body_wrenches(&self) -> [Wrench; 2] {
        [-self.wrench.shifted(&-self.arms[0]), self.wrench.shifted(&-self.arms[1])]
    }

    /// How the second collider's surface runs past the first's: along the plane, and about the normal.
    pub(crate) fn running(&self, colliders: [&Collider; 2], poses: [&BodyPose; 2]) -> Twist {
        let of = |k: usize| {
            let Twist { linear, angular } = colliders[k].surface_velocity;
            if colliders[k].surface_velocity == Twist::ZERO {
                return Twist::ZERO;
            }
            let frame = poses[k].pose() * colliders[k].pose;
            let arm = poses[k].center() + self.arms[k] - frame.translation.vector;
            Twist::new(frame.rotation * linear, frame.rotation * angular).shifted(&arm)
        };
        let (Twist { linear, angular }, normal) = (of(1) - of(0), self.normal);
        Twist::new(linear - normal * normal.dot(&linear), normal * normal.dot(&angular))
    }
}

/// The causes of force on a coordinate that can have a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cause {
    Passive,
    Drive,
    Friction,
    LowerStop,
    UpperStop,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct CoordinateState {
    /// q̇ as the last step's row measured it, which is the momentum of the armature.
    pub rate: f64,
    /// The force that the user set.
    pub effort: f64,
    pub drive: Option<Drive>,
    /// The last step's force of each [`Cause`].
    pub forces: [f64; 5],
    /// The effort that acted in the last step.
    pub last_effort: f64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct ActuatorState {
    pub control: f64,
    pub activation: f64,
    /// The last step's force on the coordinate: gear · f.
    pub force: f64,
}

/// The variables of a whole model, or of one island.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Variables {
    pub time: f64,
    pub poses: Vec<BodyPose>,
    /// Of the centres of mass.
    pub velocities: Vec<Twist>,
    pub torques: Vec<Torque>,
    /// Loads that the user applied for the next step, about the centres of mass. May be empty.
    pub applied: Vec<Wrench>,
    /// The last step's force of each locked row.
    pub row_forces: Vec<f64>,
    /// Each coordinate without its offset. Those tracked only on demand are out of date.
    pub values: Vec<f64>,
    /// In a [`State`], it may end early where the rest have no rows and no inputs.
    pub coordinates: Vec<CoordinateState>,
    pub actuators: Vec<ActuatorState>,
}

impl Variables {
    #[inline]
    pub fn coordinate(&self, index: usize) -> CoordinateState {
        self.coordinates.get(index).copied().unwrap_or_default()
    }

    /// Lengthens the list of coordinates if it must.
    pub fn coordinate_mut(&mut self, index: usize) -> &mut CoordinateState {
        self.coordinates.resize(self.coordinates.len().max(index + 1), CoordinateState::default());
        &mut self.coordinates[index]
    }
}

/// A kinematic body on its way to a pose.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Move {
    pub body: usize,
    pub pose: Pose,
    /// How many steps are left.
    pub steps: u64,
}

/// What is known about the variables.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Flags {
    /// Poses were set since the last step, so joints may be open and coordinates out of date.
    pub poses_edited: bool,
    /// The coordinates' rates are a step's own. Otherwise they are J v.
    pub rates_known: bool,
    /// The velocities belong to the middle of a step, or miss the joints' answer to an impulse, so
    /// they are projected onto the joints when read.
    pub unprojected: bool,
    /// An impulse was applied since the last step, so the joints have yet to take their share.
    pub struck: bool,
    /// The last step left a joint visibly open.
    pub loose: bool,
    /// The velocities are untouched since a step of an integrator that needs a consistent start.
    pub consistent: bool,
}

/// A complete snapshot of a simulation, warm starts included. With the same model, options, solver
/// and integrator, it continues to the same bits.
#[derive(Clone, Debug)]
pub struct State {
    pub(crate) model: Model,
    pub(crate) steps: u64,
    /// What rounding has added to the time, which the next step takes off again.
    pub(crate) time_excess: f64,
    pub(crate) variables: Variables,
    pub(crate) flags: Flags,
    pub(crate) memory: Memory,
    /// The joints on which the user has ever set an effort or a drive, with their terms.
    pub(crate) driven: Vec<bool>,
    /// For each joint, whether its rows hold.
    pub(crate) active: Vec<bool>,
    /// At most one for each body.
    pub(crate) moves: Vec<Move>,
    /// For how long each body has been still, if sleeping is on. May be empty.
    pub(crate) rest_times: Vec<f64>,
    /// For each mechanism, for how many steps the tree sweep has refused it.
    pub(crate) refusals: Vec<u32>,
    /// Ordered by colliders and feature.
    pub(crate) contacts: Vec<Contact>,
    /// One entry a body, if a step was taken and the model has sensors that need it.
    pub(crate) last_step: Vec<BodyStep>,
    /// If the model has changed since the last step, what each sensor of that step read before. The
    /// other sensors' entries are empty.
    pub(crate) kept_readings: Vec<Vec<f64>>,
}

impl State {
    /// The state in which a model starts.
    pub(crate) fn new(model: &Model) -> Self {
        let (bodies, layout) = (&model.parts().bodies.items, model.layout());
        let poses: Vec<_> = bodies.iter().map(|b| BodyPose::new(&b.pose, b.mass.center)).collect();
        let at_center =
            |body: &crate::Body| body.velocity.shifted(&(body.pose.rotation * body.mass.center));
        let variables = Variables {
            time: 0.0,
            poses,
            velocities: bodies.iter().map(at_center).collect(),
            torques: vec![Torque::default(); bodies.len()],
            applied: Vec::new(),
            row_forces: vec![0.0; layout.row_count],
            values: vec![0.0; layout.coordinate_count],
            coordinates: vec![CoordinateState::default(); layout.coordinates_with_rows()],
            actuators: vec![ActuatorState::default(); model.actuators().len()],
        };
        Self {
            model: model.clone(),
            steps: 0,
            time_excess: 0.0,
            variables,
            flags: Flags { poses_edited: true, ..Flags::default() },
            driven: vec![false; layout.joints.len()],
            active: model.joints().map(|(_, joint)| joint.is_active).collect(),
            moves: Vec::new(),
            rest_times: Vec::new(),
            refusals: vec![0; layout.mechanisms.len()],
            memory: Memory::default(),
            contacts: Vec::new(),
            last_step: Vec::new(),
            kept_readings: Vec::new(),
        }
    }

    /// The model that this is a state of.
    pub fn model(&self) -> &Model {
        &self.model
    }
}
