//! Any scheme in which the change of velocity, and the velocity at which forces act, are affine in
//! the mean velocity u:
//!
//! ```text
//! x⁺ = x + h u        R⁺ = exp(h u) R
//! M (change of u) = h f(velocity of u) + Jᵀ p, with M, f and J the share θ of the way to x⁺
//! ```

use linkwork_assembly::{BodyMass, Solution};
use linkwork_constraints::Unit;
use linkwork_math::{Twist, Wrench};

use super::passes::Passes;
use crate::Error;
use crate::step::data::{Data, Moment};
use crate::step::jacobians::At;
use crate::step::project::Projection;
use crate::step::rows::assembler::Assembler;
use crate::step::rows::joint::Aim;
use crate::step::rows::soft::Timing;
use crate::step::rows::view::Rule;
use crate::step::soft_gauge::Velocities;
use crate::step::source::Source;
use crate::step::trial::Trial;

/// gain · u + offset, for a list u that is laid out as [`Substep::velocities`](crate::Substep::velocities) is.
#[derive(Clone, Copy, Debug)]
pub struct Affine<'a> {
    pub(crate) gain: f64,
    pub(crate) offset: &'a [f64],
}

impl<'a> Affine<'a> {
    /// u itself.
    pub const IDENTITY: Self = Self::new(1.0, &[]);

    /// An empty `offset` stands for zeros.
    pub const fn new(gain: f64, offset: &'a [f64]) -> Self {
        Self { gain, offset }
    }

    fn of_body(&self, body: usize, mean: &Twist) -> Twist {
        *mean * self.gain
            + self.offset.as_chunks::<6>().0.get(body).map_or(Twist::ZERO, |&o| o.into())
    }

    fn of_coordinates(&self, data: &Data) -> (f64, &'a [f64]) {
        (self.gain, self.offset.get(6 * data.plan.moving()..).unwrap_or_default())
    }
}

#[derive(Default)]
pub(crate) struct General {
    /// The masses and v* of the next problem.
    pub bodies: Vec<(BodyMass, Twist)>,
    theta: f64,
    /// The poses at which forces act. Once the Jacobians are taken, it has the end's errors and values.
    instant: Trial,
    /// The velocities at which forces act, and that function's gain and offset.
    velocities: Vec<Twist>,
    gain: f64,
    offset: Solution,
    errors: Vec<f64>,
    projection: Option<Box<Projection>>,
}

impl General {
    /// Takes one Newton step from the trial on each body's balance of momentum, with the mass
    /// M̃ = (the change's gain) M + θ h² K.
    pub fn predict(
        &mut self,
        passes: &mut Passes,
        data: &Data,
        Rule { theta, h }: Rule,
        change: Affine,
        velocity: Affine,
    ) -> Result<(), Error> {
        let (plan, trial, instant) = (&data.plan, &passes.trial, &mut self.instant);
        instant.reset(data);
        instant.velocities.clone_from(&trial.velocities);
        instant.move_by(data, theta * h);
        instant.values.iter_mut().zip(&trial.values).for_each(|(q, end)| *q += theta * (end - *q));
        self.velocities.clone_from(&trial.velocities);
        for (body, mean) in self.velocities[..plan.moving()].iter_mut().enumerate() {
            *mean = velocity.of_body(body, mean);
        }
        (self.theta, self.gain) = (theta, velocity.gain);
        self.offset.velocities.clear();
        self.offset.velocities.extend(velocity.offset);
        self.offset.velocities.resize(6 * plan.moving(), 0.0);
        passes.travel.set_rates(change.of_coordinates(data), velocity.of_coordinates(data));

        let moment =
            Moment { start_poses: &instant.poses, ..data.moment(&instant.poses, instant.time) };
        passes.stiffness.sum(plan, &moment, &data.now.row_forces);
        let loads = passes.loads.sum(data, &moment, &self.velocities);
        self.bodies.clear();
        for (body, inertial) in plan.inertials().enumerate() {
            let inertia = inertial.body_mass(&inertial.world_axes(&instant.poses[body])).inertia;
            let tensor = inertia * change.gain + passes.stiffness.of_bodies[body] * (theta * h * h);
            let mass = BodyMass::new(change.gain * inertial.mass, &tensor)
                .map_err(|_| data.non_finite(body))?;
            let (mean, spin) = (trial.velocities[body], self.velocities[body].angular);
            let (gained, load) =
                (change.of_body(body, &mean), loads.get(body).copied().unwrap_or(Wrench::ZERO));
            let force = (inertial.gravity * h - gained.linear) * inertial.mass + load.force * h;
            let torque =
                (load.torque - spin.cross(&(inertia * spin))) * h - inertia * gained.angular;
            let free = mean + Twist::new(force * mass.inverse_mass, mass.inverse_inertia * torque);
            if !free.is_finite() {
                return Err(data.non_finite(body));
            }
            self.bodies.push((mass, free));
        }
        Ok(())
    }

    pub fn assemble(&mut self, passes: &mut Passes, data: &mut Data, h: f64) -> Result<(), Error> {
        let Passes { trial, system, jacobians, travel, loads, start_errors, soft_gauge, .. } =
            passes;
        let (instant, theta) = (&mut self.instant, self.theta);
        data.contacts.iter_mut().for_each(|contact| contact.join_arms(&instant.poses));
        // Soft rows keep no memory, so a scheme that has some takes their acceleration as even.
        let rule = Rule { theta, h };
        let timing = if self.gain == 1.0 {
            rule.into()
        } else {
            Timing { rule, change: 2.0, speed: 2.0 * theta }
        };
        soft_gauge.measure(data, timing, Velocities::Present);
        system.clear();
        for (mass, free) in &self.bodies {
            system.problem.add_body(*mass, *free)?;
        }
        loads.add_newton_rows(data, system, [theta * h * h, self.gain * h], &trial.velocities)?;
        jacobians.evaluate(data, instant, At::Trial(0.0));
        instant.values.clone_from(&trial.values);
        instant.errors.clone_from(&trial.errors);
        // The mean of these and the end's errors is the error at θ.
        self.errors.clear();
        let ends = start_errors.iter().zip(&trial.errors);
        self.errors.extend(ends.map(|(start, end)| end + 2.0 * (1.0 - theta) * (start - end)));
        let (view, aim) =
            (travel.about(data, Rule { theta, h }, &trial.values), Aim::ClosedByMean(&self.errors));
        Assembler { view, aim, trial: instant, jacobians, system }.add_all()?;

        // Rows on velocities hold for the velocity at which forces act: J (gain · u + offset) = b.
        if data.plan.units.contains(&Unit::Velocity) {
            self.offset.impulses.resize(system.problem.row_count(), 0.0);
            for (index, source) in system.sources.iter().enumerate() {
                let Source::Joint { first_row, locked, .. } = *source else { continue };
                let group = &system.problem.groups()[index];
                let (first, misses) =
                    (group.rows().start, system.problem.row_velocities(group, &self.offset));
                let units = &data.plan.units[first_row as usize..][..locked as usize];
                for k in (0..units.len()).filter(|&k| units[k] == Unit::Velocity) {
                    system.problem.bias_mut()[first + k] = -misses[k] / self.gain;
                }
            }
        }
        system.warm_start(data, h);
        Ok(())
    }

    /// Removes from `vector` what violates J v = 0 at the present poses, by the least that the masses
    /// allow.
    pub fn project(&mut self, data: &mut Data, vector: &mut Vec<f64>) -> Result<(), Error> {
        let projection = Projection::in_slot(&mut self.projection, data.solver.as_ref());
        projection.pose_vector(data, vector)?;
        projection.solve_for_velocities(data).map(drop)?;
        projection.system.release();
        projection.solved_velocities(data, vector);
        // Kinematic bodies have no part in a vector of the moving ones.
        for k in data.plan.joints_with_rows().flat_map(|joint| joint.coordinates.range()) {
            let known = projection.jacobians.row(&data.plan, k).known_rates::<1>(data)[0];
            vector[6 * data.plan.moving() + k] -= known;
        }
        Ok(())
    }
}
