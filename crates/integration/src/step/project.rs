//! Corrections outside a step's dynamics: they move poses or velocities by the least that the
//! bodies' masses allow.

use linkwork_assembly::{Form, Law};
use linkwork_constraints::Unit;
use linkwork_math::{Twist, Vec3, Wrench};
use linkwork_solvers::{Settings, Solver};

use super::data::Data;
use super::jacobians::{At, Jacobians};
use super::rows::assembler::Assembler;
use super::rows::contact::overlaps;
use super::rows::coordinate::{STOPS, start_clearance};
use super::rows::easing::{self, LARGEST_TURN, SLOP};
use super::rows::joint::{Aim, INTERVAL, driven_rate};
use super::rows::view::{Rule, Travel};
use super::source::Source;
use super::system::System;
use super::trace::Phase;
use super::trial::Trial;
use crate::{Error, Gap};

/// Whether bodies overlap, or a coordinate is beyond its stop, by enough to be eased back.
pub(crate) fn needs_easing(data: &Data) -> bool {
    let is_overrun = |q: usize| {
        STOPS.iter().any(|stop| start_clearance(data, q, stop.0) < -SLOP)
            && !data.plan.coordinates[q].has_soft_limits
    };
    data.contacts.iter().any(|contact| overlaps(data, contact, SLOP))
        || (data.plan.has_limits && (0..data.plan.coordinates.len()).any(is_overrun))
}

/// The memory of one kind of correction. Each kind has its own, so that the solver keeps its
/// analysis of that problem.
pub(crate) struct Projection {
    pub system: System,
    pub jacobians: Jacobians,
    trial: Trial,
    travel: Travel,
    /// φ a moment later.
    later_errors: Vec<f64>,
}

impl Projection {
    /// The one in `slot`, which is made when it is first needed.
    pub fn in_slot<'a>(slot: &'a mut Option<Box<Self>>, solver: &dyn Solver) -> &'a mut Self {
        slot.get_or_insert_with(|| {
            let (jacobians, trial, travel, later_errors) = Default::default();
            Box::new(Self { system: System::new(solver), jacobians, trial, travel, later_errors })
        })
    }

    /// One frictionless solve for the velocities that would ease everything apart, applied to the
    /// poses alone.
    pub fn ease(&mut self, data: &mut Data, h: f64) -> Result<(), Error> {
        self.pose(data, h, Aim::Displacement)?;
        for coordinate in 0..data.plan.coordinates.len() {
            for (side, cause) in STOPS {
                if let Some(law) =
                    easing::stop(data, coordinate, start_clearance(data, coordinate, side), side, h)
                {
                    let rows = self.jacobians.row(&data.plan, coordinate);
                    let source = Source::Coordinate(coordinate as u32, cause);
                    self.system.push_row(source, side.law(), law.rate, law.compliance, &rows)?;
                }
            }
        }
        for (local, contact) in data.contacts.iter().enumerate() {
            let terms = easing::contact(data, contact, h).map(|term| [term; 6]);
            self.system.push_contact(local, contact, 1, Law::UNILATERAL, terms.each_ref())?;
        }
        let mut settings = Settings::with_tolerance(easing::tolerance(data, h));
        settings.iterations = data.options.iterations;
        self.solve(data, &settings)?;
        if data.notes.is_on {
            let solved = self.system.solution.velocities.as_chunks::<6>().0.iter();
            data.notes.add_twists(Phase::Easing, &data.plan, solved.map(|&own| own.into()));
            data.notes.add_system(Phase::Easing, &data.plan, &self.system, h);
        }
        self.system.release();

        let share = self.limit(data, h, easing::reach(h))?;
        self.displace(data, h);
        if data.plan.joints.is_empty() {
            // A rod's spin would otherwise leave its axis, and gain energy from the larger moment.
            let poses = data.now.poses.iter().zip(&self.trial.poses);
            for (velocity, (from, to)) in data.now.velocities.iter_mut().zip(poses) {
                velocity.angular = to.rotation() * from.rotation().tr_mul(&velocity.angular);
            }
        }
        self.trial.accept(data);
        easing::report_stuck(data, &self.trial.velocities, share, h);
        Ok(())
    }

    /// Closes the joints after a step of length `h`.
    pub fn close_after_step(&mut self, data: &mut Data, h: f64) -> Result<(), Error> {
        // What is left of a gap becomes velocity in the next step.
        self.close(data, 1e-3 * data.gap_tolerance(h), 8)?;
        data.hold_loose_gaps(&self.trial.gap, &self.trial.errors);
        Ok(())
    }

    /// Closes the joints by Newton's method, and returns the gap that remains.
    pub fn close(
        &mut self,
        data: &mut Data,
        tolerance: f64,
        most_steps: usize,
    ) -> Result<Gap, Error> {
        self.trial.reset(data);
        self.trial.measure_all(data);
        self.trial.accept(data);
        for _ in 0..most_steps {
            let gap = data.report.gap.largest();
            if gap <= tolerance || !gap.is_finite() {
                break;
            }
            self.pose(data, 1.0, Aim::Displacement)?;
            let mut settings =
                Settings::with_tolerance((1e-3 * gap).min(gap * gap).max(0.1 * tolerance));
            settings.iterations = data.options.iterations;
            self.solve(data, &settings)?;
            self.limit(data, 1.0, [LARGEST_TURN, 10.0 * gap.max(0.1)])?;

            // Near a singular pose the full correction overshoots.
            let misfit = |trial: &Trial| {
                let hard = trial.errors.iter().enumerate().filter(|own| data.plan.is_hard(own.0));
                hard.map(|(_, e)| e * e).sum::<f64>()
            };
            let before = misfit(&self.trial);
            let improves = |share: f64| {
                self.displace(data, share);
                misfit(&self.trial) < before
            };
            if !std::iter::successors(Some(1.0), |share| Some(0.25 * share)).take(8).any(improves) {
                self.displace(data, 0.0);
                break;
            }
            self.trial.accept(data);
        }
        self.system.release();
        Ok(data.report.gap)
    }

    /// Poses the problem whose solution is the nearest velocities that obey the joints.
    pub fn pose_velocities(&mut self, data: &Data) -> Result<(), Error> {
        self.pose(data, 1.0, Aim::Velocities)?;
        self.trial.time = data.now.time + INTERVAL;
        self.trial.measure_errors(data);
        self.later_errors.clone_from(&self.trial.errors);
        self.trial.time = data.now.time - INTERVAL;
        self.trial.measure_errors(data);
        let System { problem, locked_rows, .. } = &mut self.system;
        for (row, place) in locked_rows.iter().flat_map(|(own, rows)| own.zip(rows)) {
            if data.plan.units[row] != Unit::Velocity {
                problem.bias_mut()[place] +=
                    driven_rate(self.later_errors[row], self.trial.errors[row]);
            }
        }
        Ok(())
    }

    /// Poses the problem whose solution is the nearest to `vector`, a list like the velocities, that
    /// obeys J v = 0.
    pub fn pose_vector(&mut self, data: &Data, vector: &[f64]) -> Result<(), Error> {
        self.pose(data, 1.0, Aim::Velocities)?;
        let (System { problem, sources, .. }, (twists, rates)) =
            (&mut self.system, vector.split_at(6 * data.plan.moving()));
        problem.free_velocities_mut().copy_from_slice(twists);
        problem.bias_mut().fill(0.0);
        // The bias of an armature's row is the rate of its rotor.
        for (index, source) in sources.iter().enumerate() {
            let (locked, first) = match *source {
                Source::Joint { joint, locked, .. } => {
                    (locked as usize, data.plan.joints[joint as usize].coordinates.start())
                }
                Source::Coordinate(coordinate, _) => (0, coordinate as usize),
                _ => continue,
            };
            let rows = problem.groups()[index].rows();
            problem.bias_mut()[rows][locked..]
                .iter_mut()
                .zip(&rates[first..])
                .for_each(|(bias, rate)| *bias = *rate);
        }
        Ok(())
    }

    /// Lists the solution as [`Data::velocities`] would.
    pub fn solved_velocities(&mut self, data: &Data, list: &mut Vec<f64>) {
        list.clone_from(&self.system.solution.velocities);
        self.trial.take_velocities(list);
        list.resize(data.velocity_count(), 0.0);
        for k in data.plan.joints_with_rows().flat_map(|joint| joint.coordinates.range()) {
            let row = self.jacobians.row(&data.plan, k);
            list[6 * data.plan.moving() + k] = row.rates::<1>(&self.trial.velocities)[0];
        }
    }

    /// Readies the solver for [`respond_to_torques`](Self::respond_to_torques).
    pub fn prepare_responses(&mut self, data: &Data) -> Result<(), Error> {
        self.pose(data, 1.0, Aim::Velocities)?;
        self.system.problem.bias_mut().fill(0.0);
        self.system.prepare(data.solver.as_ref())
    }

    /// The velocities that an angular impulse on each moving body gives the mechanism at rest.
    pub fn respond_to_torques(
        &mut self,
        data: &mut Data,
        torque: impl Fn(usize) -> Vec3,
    ) -> Result<&[[f64; 6]], Error> {
        let (problem, mut scale) = (&mut self.system.problem, f64::MIN_POSITIVE);
        for body in 0..data.plan.moving() {
            let Form::Bodies(bodies) = problem.form() else { break };
            let spin = bodies.masses()[body].inverse_inertia * torque(body);
            problem.free_velocities_mut()[6 * body..][..6]
                .copy_from_slice(&<[f64; 6]>::from(Twist::new(Vec3::zeros(), spin)));
            scale = scale.max(spin.amax());
        }
        self.system.cold_start();
        self.system.solve(data, &Settings::with_tolerance(1e-12 * scale))?;
        Ok(self.system.solution.velocities.as_chunks().0)
    }

    /// Makes an impulse on one moving body the problem's only right-hand side.
    pub fn strike(&mut self, body: usize, impulse: &Wrench) {
        let problem = &mut self.system.problem;
        let Form::Bodies(bodies) = problem.form() else { return };
        let response = bodies.masses()[body].response(&(*impulse).into());
        problem.bias_mut().fill(0.0);
        problem.free_velocities_mut().fill(0.0);
        problem.free_velocities_mut()[6 * body..][..6].copy_from_slice(&response);
    }

    /// Solves the problem posed to round-off, and returns each moving body's velocity.
    pub fn solve_for_velocities(
        &mut self,
        data: &mut Data,
    ) -> Result<impl Iterator<Item = Twist> + use<'_>, Error> {
        let problem = &self.system.problem;
        let right_side = problem.free_velocities().iter().chain(problem.bias());
        let scale = right_side.fold(0.0, |most, v| v.abs().max(most));
        self.solve(data, &Settings::with_tolerance((1e-12 * scale).max(f64::MIN_POSITIVE)))?;
        Ok(self.system.solution.velocities.as_chunks::<6>().0.iter().map(|&v| Twist::from(v)))
    }

    /// Starts a problem with the bodies' own masses and the joints' rows at the present poses. v* is
    /// zero for a displacement, and otherwise the present velocities.
    fn pose(&mut self, data: &Data, h: f64, aim: Aim) -> Result<(), Error> {
        let Self { system, jacobians, trial, travel, .. } = self;
        trial.reset(data);
        trial.measure_errors(data);
        jacobians.evaluate(data, trial, At::Start);
        system.clear();
        for (body, inertial) in data.plan.inertials().enumerate() {
            let mass = inertial.body_mass(&inertial.world_axes(&data.now.poses[body]));
            let free =
                if aim == Aim::Displacement { Twist::ZERO } else { data.now.velocities[body] };
            system.problem.add_body(mass, free)?;
        }
        let view = travel.about_start(data, Rule::euler(h));
        let mut assembler = Assembler { view, aim, trial, jacobians, system };
        (0..data.plan.joints.len()).try_for_each(|joint| assembler.add_joint(joint))
    }

    /// Solves the problem posed, from a cold start.
    pub fn solve(&mut self, data: &mut Data, settings: &Settings) -> Result<(), Error> {
        self.system.prepare(data.solver.as_ref())?;
        self.system.cold_start();
        self.system.solve(data, settings).map(drop)
    }

    /// Makes the solution the trial's velocities, scaled down so that in the time `h` no body turns
    /// or travels further than allowed. Returns the scale.
    fn limit(&mut self, data: &Data, h: f64, reach: [f64; 2]) -> Result<f64, Error> {
        self.trial.take_velocities(&self.system.solution.velocities);
        let (moving, held) = self.trial.velocities.split_at_mut(data.plan.moving());
        held.fill(Twist::ZERO);
        if let Some(body) = moving.iter().position(|velocity| !velocity.is_finite()) {
            return Err(data.non_finite(body));
        }
        Ok(easing::limit(moving, h, reach))
    }

    /// Moves the trial poses by `h` times the trial's velocities, while time stands still.
    fn displace(&mut self, data: &Data, h: f64) {
        self.trial.move_by(data, h);
        self.trial.time = data.now.time;
        self.trial.measure_all(data);
    }
}
