//! What a step says about itself.

use linkwork_solvers::Status;

use crate::{ActuatorId, ColliderId, CoordinateId, JointId, LoadId, Model};

/// What a row of a step's problem is there for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Role {
    /// It locks a motion of this joint.
    Joint(JointId),
    /// It is this coordinate's armature, damping and spring.
    Passive(CoordinateId),
    /// It is this coordinate's drive.
    Drive(CoordinateId),
    /// It is this coordinate's dry friction.
    Friction(CoordinateId),
    /// It is one of this coordinate's limits.
    Limit(CoordinateId),
    /// It is this actuator's implicit force.
    Actuator(ActuatorId),
    /// It belongs to a contact of these colliders.
    Contact([ColliderId; 2]),
    /// It would ease these colliders apart, if joints and other contacts let it.
    Overlap([ColliderId; 2]),
    /// It is one of this load's springs, or this load is too stiff for the step without them.
    Load(LoadId),
}

impl Role {
    /// The role in words, with the names that it has in `model`.
    pub fn describe(&self, model: &Model) -> String {
        let of = |what: &str, id: &CoordinateId| {
            format!("the {what} of {:?}", model.coordinate(*id).map_or("", |q| &q.name))
        };
        match self {
            Self::Joint(id) => format!("joint {:?}", model.joint(*id).map_or("", |j| &j.name)),
            Self::Load(id) => {
                let load = model.loads().find(|(other, _)| other == id);
                format!("the stiffness of load {:?}", load.map_or("", |(_, load)| &load.name))
            }
            Self::Passive(id) => of("armature, damping or spring", id),
            Self::Drive(id) => of("drive", id),
            Self::Friction(id) => of("dry friction", id),
            Self::Limit(id) => of("limit", id),
            Self::Actuator(id) => {
                format!("actuator {:?}", model.actuator(*id).map_or("", |a| &a.name))
            }
            Self::Contact(colliders) | Self::Overlap(colliders) => {
                let body = |id| model.collider(id).and_then(|collider| model.body(collider.body));
                let [a, b] = colliders.map(|id| body(id).map_or("", |body| &body.name));
                match self {
                    Self::Overlap(_) => {
                        format!("an overlap of {a:?} and {b:?} that nothing can undo")
                    }
                    _ => format!("a contact of {a:?} and {b:?}"),
                }
            }
        }
    }
}

/// How open the joints are.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Gap {
    /// The largest distance by which a joint is open, m.
    pub linear: f64,
    /// The largest angle by which a joint is open, rad.
    pub angular: f64,
    /// The joint with the larger of the two.
    pub joint: Option<JointId>,
}

impl Gap {
    /// The larger of the two gaps.
    pub fn largest(&self) -> f64 {
        self.linear.max(self.angular)
    }

    pub(crate) fn include(&mut self, other: &Self) {
        if other.largest() > self.largest() {
            self.joint = other.joint;
        }
        self.linear = self.linear.max(other.linear);
        self.angular = self.angular.max(other.angular);
    }
}

/// The row that gave way the most, in a step that had no exact solution or no budget left to find it.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct GaveWay {
    /// What the row is there for.
    pub row: Role,
    /// How far it gave, m or rad: its residual times the length of the step.
    pub distance: f64,
}

/// The outcome of one step: the worst of all islands, and their total work.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct StepReport {
    /// Converged only if every solve met its tolerance and the joints closed.
    pub status: Status,
    /// The largest residual that a solver left, m/s or rad/s.
    pub residual: f64,
    /// The row with that residual.
    pub worst_row: Option<Role>,
    /// How open the joints are at the end of the step.
    pub gap: Gap,
    /// The deepest overlap of two colliders at its start, m.
    pub penetration: f64,
    /// Calls of the solver.
    pub solves: usize,
    /// The solver's iterations.
    pub iterations: usize,
    /// The solver's factorisations.
    pub factorizations: usize,
    /// The solver's estimate of its multiplications, which [`Options::budget`](crate::Options::budget)
    /// limits.
    pub operations: u64,
    /// What gave way, if anything did. Such a step has not converged.
    pub gave_way: Option<GaveWay>,
    /// The most parts into which an island split the step.
    pub substeps: usize,
}

impl StepReport {
    /// Whether every solve met its tolerance and the joints closed.
    pub fn converged(&self) -> bool {
        self.status == Status::Converged
    }

    pub(crate) fn include_give(&mut self, other: GaveWay) {
        if self.gave_way.is_none_or(|own| other.distance > own.distance) {
            self.gave_way = Some(other);
        }
    }

    pub(crate) fn include(&mut self, other: &Self) {
        self.status = self.status.max(other.status);
        if other.residual > self.residual {
            (self.residual, self.worst_row) = (other.residual, other.worst_row);
        }
        self.gap.include(&other.gap);
        self.solves += other.solves;
        self.iterations += other.iterations;
        self.factorizations += other.factorizations;
        self.operations += other.operations;
        other.gave_way.into_iter().for_each(|other| self.include_give(other));
        self.substeps = self.substeps.max(other.substeps);
    }
}
