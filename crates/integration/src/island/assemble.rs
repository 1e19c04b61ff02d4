//! Stacking the step's problem, and its rows for drives, friction, limits and actuators.

use linkwork_assembly::Law;
use linkwork_constraints::{SoftRow, Stop};

use super::evaluate::At;
use super::joint_rows::Purpose;
use super::system::{Rows, Source};
use super::{Island, Stage};
use crate::Error;
use crate::model::Tracking;
use crate::state::Part;

/// A stop gets a row if its coordinate could reach it within the step at twice its present rate
/// plus this one, in rad/s or m/s. [`Island::overran_stop`] catches the rest.
const SURPRISE_RATE: f64 = 10.0;
/// How many corrections may move a coordinate back towards a stop that it has cleared.
const PATIENT_CORRECTIONS: usize = 3;

pub(super) const STOPS: [(Stop, Part); 2] =
    [(Stop::Lower, Part::LowerStop), (Stop::Upper, Part::UpperStop)];

/// What the rows of joints ask for.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Bias {
    /// To close the joints at the end of the step: b = J v − φ / h, with v and φ those of the
    /// step taken at the velocities that [`Island::predict`] guessed.
    Closed,
    /// b = −α φ / h with φ at the start of the step, and a compliance β on every joint row.
    Baumgarte {
        /// α.
        alpha: f64,
        /// β.
        beta: f64,
    },
}

impl Island {
    /// Adds the rows of every joint, limit, drive and contact, and starts the solution from the last
    /// step's forces. It follows [`predict`](Self::predict).
    pub fn assemble(&mut self, h: f64, bias: Bias) -> Result<(), Error> {
        if self.stage != Stage::Predicted {
            return Err(Error::invalid("integrator", "must call predict before each assemble"));
        }
        self.linearize(At::Start);
        if self.plan.has_limits {
            self.find_near_stops(h);
        }
        if bias == Bias::Closed && !self.plan.joints.is_empty() {
            self.move_trial(h);
        } else if bias != Bias::Closed {
            self.reset_trial();
        }
        self.measure_coordinates(|in_every_pass| in_every_pass);
        self.measure_errors();
        self.add_step_rows(h, bias)?;
        self.warm_start(h);
        self.stage = Stage::Assembled;
        Ok(())
    }

    pub(super) fn add_step_rows(&mut self, h: f64, bias: Bias) -> Result<(), Error> {
        for joint in 0..self.plan.joints.len() {
            self.add_joint_rows(joint, h, Purpose::Step(bias))?;
            if self.plan.joints[joint].tracking >= Tracking::Rows {
                self.add_coordinate_rows(joint, h, bias)?;
            }
        }
        self.add_actuator_rows(h)?;
        self.add_contact_rows(h)?;
        self.system.prepare(self.solver.as_ref())
    }

    /// The rate that kinematic bodies give each row.
    #[inline(always)]
    pub(super) fn known_rates<const N: usize>(&self, rows: &Rows) -> [f64; N] {
        if !self.plan.has_kinematic {
            return [0.0; N];
        }
        rows.rates_from(&self.now.velocities, self.plan.moving())
    }

    /// The rate that the moving bodies give each row at the trial.
    #[inline(always)]
    pub(super) fn guessed_rates<const N: usize>(&self, rows: &Rows) -> [f64; N] {
        rows.rates(&self.trial.velocities[..self.plan.moving()])
    }

    /// Whether a stop gets a row in this step.
    #[inline]
    pub(super) fn is_in_reach(&self, coordinate: usize, stop: Stop, h: f64) -> bool {
        let Some(limits) = &self.plan.coordinates[coordinate].properties.limits else {
            return false;
        };
        let clearance = stop.clearance(self.now.values[coordinate], limits);
        let approach = (-stop.inward() * self.now.coordinates[coordinate].rate).max(0.0);
        clearance <= h * (2.0 * approach + SURPRISE_RATE)
            || (self.guarded[coordinate] && clearance.is_finite())
    }

    fn find_near_stops(&mut self, h: f64) {
        for &joint in &self.plan.tracked {
            let is_near = |q: usize| STOPS.iter().any(|(stop, _)| self.is_in_reach(q, *stop, h));
            self.is_near_stop[joint] = self.plan.joints[joint].coordinates.range().any(is_near);
        }
    }

    /// How far inside a stop the trial is. A coordinate that starts beyond it may stay there, since
    /// pushing it back within the step would throw the bodies.
    #[inline]
    pub(super) fn trial_clearance(&self, coordinate: usize, stop: Stop) -> f64 {
        let Some(limits) = &self.plan.coordinates[coordinate].properties.limits else {
            return f64::INFINITY;
        };
        let overrun = stop.clearance(self.now.values[coordinate], limits).min(0.0);
        let clearance = stop.clearance(self.trial.values[coordinate], limits) - overrun;
        // Near gimbal lock a row can understate its coordinate's motion, and passes would swing across
        // the stop for ever. Late ones therefore stay about where they are, once inside.
        if clearance > 0.0 && self.corrections > PATIENT_CORRECTIONS {
            1e-3 * clearance
        } else {
            clearance
        }
    }

    fn add_coordinate_rows(&mut self, index: usize, h: f64, bias: Bias) -> Result<(), Error> {
        let coordinates = self.plan.joints[index].coordinates.range();
        self.measure_drive_errors(index);
        for (k, coordinate) in coordinates.enumerate() {
            let state = self.now.coordinates[coordinate];
            self.add_explicit_force(coordinate, h * state.effort);
            if let Some(drive) = state.drive {
                let force = drive.force_at_rest(self.scratch.numbers[k]);
                let (source, limit) =
                    (Source::Coordinate(coordinate as u32, Part::Drive), drive.max_force);
                let slope = drive.damping + h * drive.stiffness;
                let explicit =
                    self.add_force(source, coordinate, force, slope, [-limit, limit], h)?;
                let last = &mut self.now.coordinates[coordinate].forces[Part::Drive as usize];
                *last = explicit.unwrap_or(*last);
            }

            let rows = self.plan.coordinate_row(&self.coordinate_jacobians, coordinate);
            let (known, source) = (self.known_rates::<1>(&rows)[0], |part| {
                Source::Coordinate(coordinate as u32, part)
            });
            let grip = h * self.plan.coordinates[coordinate].properties.friction;
            if grip > 0.0 {
                let law = Law::Bounded { lower: -grip, upper: grip };
                self.system.push_row(source(Part::Friction), law, -known, 0.0, &rows)?;
            }
            for (stop, part) in STOPS {
                if self.is_near_stop[index] && self.is_in_reach(coordinate, stop, h) {
                    let rate = match bias {
                        Bias::Closed => self.guessed_rates::<1>(&rows)[0],
                        Bias::Baumgarte { .. } => -known,
                    };
                    let bias = rate - stop.inward() * self.trial_clearance(coordinate, stop) / h;
                    self.system.push_row(source(part), stop.law(), bias, 0.0, &rows)?;
                }
            }
        }
        Ok(())
    }

    /// Leaves in the scratch numbers how far each coordinate of a joint is from its drive's target.
    fn measure_drive_errors(&mut self, index: usize) {
        let joint = &self.plan.joints[index];
        let (states, values) = (
            &self.now.coordinates[joint.coordinates.range()],
            &self.now.values[joint.coordinates.range()],
        );
        if states.iter().all(|state| state.drive.is_none()) {
            return;
        }
        self.scratch.numbers.resize(2 * states.len(), 0.0);
        let (errors, targets) = self.scratch.numbers.split_at_mut(states.len());
        for (k, coordinate) in self.plan.coordinates[joint.coordinates.range()].iter().enumerate() {
            targets[k] = states[k]
                .drive
                .map_or(values[k], |drive| drive.target - coordinate.properties.offset);
            errors[k] = targets[k] - values[k];
        }
        if let Some(constraint) = &joint.constraint {
            constraint.displacement(values, targets, errors);
        }
    }

    fn add_actuator_rows(&mut self, h: f64) -> Result<(), Error> {
        for local in 0..self.plan.actuators.len() {
            let (planned, state) = (&self.plan.actuators[local], &self.now.actuators[local]);
            let (actuator, coordinate) =
                (&self.model.parts().actuators.items[planned.index], planned.coordinate);
            let q =
                self.now.values[coordinate] + self.plan.coordinates[coordinate].properties.offset;
            let (gear, rate) = (actuator.gear, self.now.coordinates[coordinate].rate);
            let (activation, _) = actuator.activate(state.control, state.activation, h);
            // f = constant + by_length · l + by_speed · l̇, where the terms that resist are implicit.
            let [constant, by_length, by_speed] =
                actuator.force_law(activation, gear * q, gear * rate);
            let force = gear * (constant + gear * (by_length * q + by_speed.max(0.0) * rate));
            let slope = -gear * gear * (by_speed.min(0.0) + h * by_length.min(0.0));
            let [a, b] =
                actuator.force_range.map(|bound| if gear == 0.0 { 0.0 } else { gear * bound });
            let explicit = self.add_force(
                Source::Actuator(local as u32),
                coordinate,
                force,
                slope,
                [a.min(b), a.max(b)],
                h,
            )?;
            let last = &mut self.now.actuators[local].force;
            *last = explicit.unwrap_or(*last);
        }
        Ok(())
    }

    /// Puts clamp(force − slope · q̇⁺, range) on a coordinate: as a row, or, with no slope, directly.
    /// In that case it returns the force.
    pub(super) fn add_force(
        &mut self,
        source: Source,
        coordinate: usize,
        force: f64,
        slope: f64,
        range: [f64; 2],
        h: f64,
    ) -> Result<Option<f64>, Error> {
        let Some(row) = SoftRow::new(h * force, h * slope) else {
            let force = force.clamp(range[0], range[1]);
            self.add_explicit_force(coordinate, h * force);
            return Ok(Some(force));
        };
        let is_unlimited = range == [f64::NEG_INFINITY, f64::INFINITY];
        let law = if is_unlimited {
            Law::Equality
        } else {
            Law::Bounded { lower: h * range[0], upper: h * range[1] }
        };
        let rows = self.plan.coordinate_row(&self.coordinate_jacobians, coordinate);
        let bias = row.bias - self.known_rates::<1>(&rows)[0];
        self.system.push_row(source, law, bias, row.compliance, &rows).map(|()| None)
    }

    /// v* += M⁻¹ Jᵀ p for an impulse on a coordinate.
    #[inline(always)]
    pub(super) fn add_explicit_force(&mut self, coordinate: usize, impulse: f64) {
        if impulse != 0.0 {
            let row = self.plan.coordinate_row(&self.coordinate_jacobians, coordinate);
            self.system.add_impulse(&row, impulse);
        }
    }
}
