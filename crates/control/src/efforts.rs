//! Forces and torques on coordinates, which controllers return and which add up.

use std::collections::BTreeMap;
use std::ops::{Add, AddAssign};

use linkwork_integration::{CoordinateId, Error, Model, Simulation};

/// A force or torque for each of some coordinates. Each acts equally and oppositely on the joint's
/// two bodies.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Efforts(BTreeMap<CoordinateId, f64>);

impl Efforts {
    /// No efforts.
    pub fn new() -> Self {
        Self::default()
    }

    /// From one force for each entry of `qvel`. Those of a free body must be zero, since no joint
    /// acts there.
    pub fn from_forces(model: &Model, forces: &[f64]) -> Result<Self, Error> {
        if forces.len() != model.nv() {
            let cause = format!("there are {}, but the model takes {}", forces.len(), model.nv());
            return Err(Error::invalid("efforts", cause));
        }
        let mut efforts = Self::new();
        for joint in model.joint_addresses() {
            for (k, &force) in forces[joint.qvel.clone()].iter().enumerate() {
                if let Some(first) = joint.coordinate {
                    efforts.accumulate(first.joint().coordinate(first.index() + k), force);
                } else if force != 0.0 {
                    let cause = format!("those of the free body {:?} must be zero", joint.name);
                    return Err(Error::invalid("efforts", cause));
                }
            }
        }
        Ok(efforts)
    }

    /// The efforts on the joint tree, as one force for each entry of `qvel`.
    pub fn to_forces(&self, model: &Model) -> Vec<f64> {
        let mut forces = vec![0.0; model.nv()];
        for joint in model.joint_addresses() {
            let Some(first) = joint.coordinate else { continue };
            for (k, force) in forces[joint.qvel.clone()].iter_mut().enumerate() {
                *force = self.get(first.joint().coordinate(first.index() + k));
            }
        }
        forces
    }

    /// Adds to a coordinate's effort.
    pub fn accumulate(&mut self, coordinate: impl Into<CoordinateId>, effort: f64) {
        *self.0.entry(coordinate.into()).or_default() += effort;
    }

    /// A coordinate's effort, zero if it has none.
    pub fn get(&self, coordinate: impl Into<CoordinateId>) -> f64 {
        self.0.get(&coordinate.into()).copied().unwrap_or(0.0)
    }

    /// Each coordinate with its effort.
    pub fn iter(&self) -> impl Iterator<Item = (CoordinateId, f64)> {
        self.0.iter().map(|(&coordinate, &effort)| (coordinate, effort))
    }

    /// Sets the efforts, which last until they are set again. On a coordinate that has a drive,
    /// the effort becomes the drive's feedforward force and so counts against its limit.
    pub fn apply(&self, simulation: &mut Simulation) -> Result<(), Error> {
        for (coordinate, effort) in self.iter() {
            let name = &simulation.model().coordinate(coordinate)?.name;
            if !effort.is_finite() {
                return Err(Error::invalid(format!("the effort on {name:?}"), "must be finite"));
            }
        }
        for (coordinate, effort) in self.iter() {
            match simulation.drive(coordinate)? {
                Some(mut drive) => {
                    drive.feedforward = effort;
                    simulation.set_drive(coordinate, Some(drive))?;
                    simulation.set_effort(coordinate, 0.0)?;
                }
                None => simulation.set_effort(coordinate, effort)?,
            }
        }
        Ok(())
    }
}

impl AddAssign for Efforts {
    fn add_assign(&mut self, other: Self) {
        other.iter().for_each(|(coordinate, effort)| self.accumulate(coordinate, effort));
    }
}

impl Add for Efforts {
    type Output = Self;

    fn add(mut self, other: Self) -> Self {
        self += other;
        self
    }
}

impl FromIterator<(CoordinateId, f64)> for Efforts {
    fn from_iter<I: IntoIterator<Item = (CoordinateId, f64)>>(items: I) -> Self {
        let mut efforts = Self::new();
        items.into_iter().for_each(|(coordinate, effort)| efforts.accumulate(coordinate, effort));
        efforts
    }
}
