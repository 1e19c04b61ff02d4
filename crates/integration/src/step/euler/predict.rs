//! The masses that a step solves with, and the velocities that the bodies would have if no row acted.

use linkwork_assembly::BodyMass;
use linkwork_math::{Mat3, Twist, Vec3, Wrench};

use super::gyroscopic::{half_impulse, is_isotropic};
use super::vibration::Vibration;
use crate::Error;
use crate::step::data::{Data, make_room};
use crate::step::loads::{GeometricStiffness, Loads};
use crate::step::system::System;
use crate::step::trial::{Trial, squared_length};

/// A step is stable while h² k stays below about four times the inertia that it solves with.
const MARGIN: f64 = 4.0;
/// The (ω h)² up to which a judged island keeps its own inertia. The rest of the margin is for the
/// estimate's error and for loads that grow.
const RESOLVED: f64 = 2.5;
/// Judging an island's [`Vibration`] takes a factorisation. In a larger one than this, such as a chain
/// or a net, each body is judged by its own inertia alone.
const MOST_JUDGED_BODIES: usize = 24;
/// The (ω h)² of a common swing or spin up to which added inertia keeps its momentum: 36 steps a turn.
const SLOW_SPIN: f64 = 0.03;
/// A gyroscopic term that turns the angular momentum by more than this in half a step is felt, rad.
const WOBBLE: f64 = 0.03;

/// The rotational inertia that a step solves with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Inertia {
    /// The bodies' own, I.
    Physical,
    /// Ĩ = I + w h² K, with K the geometric stiffness under the last step's joint forces. The weight
    /// w = max(0, 1 − I_max / (h² k)) takes only the part that the step is too long to resolve.
    /// It is zero too where the joints make the bodies turn with enough other mass. The added inertia
    /// starts with the bodies' common spin, so it damps only their turning against each other.
    Stiffened,
}

#[derive(Default)]
pub(crate) struct Predictor {
    pub loads: Loads,
    stiffness: GeometricStiffness,
    vibration: Vibration,
    /// Each moving body's principal angular momentum, and the half of the gyroscopic term that v* has.
    pub momenta: Vec<Vec3>,
    pub drifts: Vec<Vec3>,
    /// Each moving body's h² k that was allowed for; empty unless stiffness was added.
    allowances: Vec<f64>,
    /// Each moving body's w h² K, or nothing if all are zero, and the spin that it starts with.
    added: Vec<Mat3>,
    common_spin: Vec3,
    /// The force of each locked row in a solution.
    forces: Vec<f64>,
}

impl Predictor {
    /// Sizes the memory that only some steps use.
    pub fn make_room(&mut self, data: &Data) {
        make_room(&mut self.forces, data.plan.units.len());
        make_room(&mut self.added, data.plan.moving());
    }

    /// Starts a problem with the bodies' masses and v* = v + h M⁻¹ (f − C). The trial velocities
    /// become a guess at the solution: as if the last steps' torques went on.
    pub fn predict(
        &mut self,
        data: &mut Data,
        h: f64,
        inertia: Inertia,
        trial: &mut Trial,
        system: &mut System,
    ) -> Result<(), Error> {
        let is_stiffened = inertia == Inertia::Stiffened && !data.plan.units.is_empty();
        let headroom = if is_stiffened { self.judge_loads(data, h)? } else { None };
        let (data, plan, now) = (&*data, &data.plan, &data.now);
        self.added.clear();
        if is_stiffened && headroom.is_none() {
            self.add_inertia(data, h);
        }
        let start = data.moment(&now.poses, now.time);
        let loads = self.loads.sum(data, &start, &now.velocities);
        self.allowances.clear();
        system.clear();
        self.momenta.clear();
        self.drifts.clear();
        // A loop of its own, so that the processor overlaps the long sums of several bodies.
        for (body, inertial) in plan.inertials().enumerate() {
            let spin = inertial.in_principal_axes(&now.poses[body], &now.velocities[body].angular);
            let momentum = inertial.moments.component_mul(&spin);
            self.momenta.push(momentum);
            self.drifts.push(match is_isotropic(inertial) {
                true => Vec3::zeros(),
                false => half_impulse(inertial, &(momentum + now.torques[body].lasting() * h), h),
            });
        }
        trial.reset_all_but_moving(data);
        for (body, inertial) in plan.inertials().enumerate() {
            let axes = inertial.world_axes(&now.poses[body]);
            let (velocity, momentum) =
                (&now.velocities[body], self.momenta[body] + self.drifts[body]);
            let guess = (momentum + now.torques[body].expected() * h)
                .component_mul(&inertial.inverse_moments);
            trial.velocities[body] = Twist::new(velocity.linear, axes * guess);

            let mut mass = inertial.body_mass(&axes);
            let mut momentum = axes * momentum;
            if is_stiffened {
                let size = 0.5 * self.stiffness.of_bodies[body].trace();
                let allowance = h * h * size * headroom.unwrap_or(1.0);
                self.allowances.push(allowance.max(inertial.largest_moment));
            }
            if let Some(added) = self.added.get(body).filter(|own| own.trace() > 0.0) {
                mass = BodyMass::new(inertial.mass, &(mass.inertia + added))
                    .map_err(|_| data.non_finite(body))?;
                momentum += added * self.common_spin;
            }
            let load = loads.get(body).copied().unwrap_or(Wrench::ZERO);
            let linear = velocity.linear + (inertial.gravity + load.force * mass.inverse_mass) * h;
            let angular = mass.inverse_inertia * (momentum + load.torque * h);
            if !(linear.sum() + angular.sum()).is_finite() {
                return Err(data.non_finite(body));
            }
            system.problem.add_body(mass, Twist::new(linear, angular))?;
        }
        Ok(())
    }

    /// Finds the added inertia A of each body, and the spin Ω with Σ A (ω − Ω) = 0. Starting from A Ω, it
    /// exerts no net torque, so a chain that swings or spins as one keeps its momentum.
    fn add_inertia(&mut self, data: &Data, h: f64) {
        let (mut whole, mut momentum) = (Mat3::zeros(), Vec3::zeros());
        for (body, inertial) in data.plan.inertials().enumerate() {
            let stiffness = &self.stiffness.of_bodies[body];
            let size = 0.5 * stiffness.trace();
            if h * h * size > inertial.largest_moment {
                let added = stiffness * (h * h - inertial.largest_moment / size);
                self.added.resize(body, Mat3::zeros());
                self.added.push(added);
                whole += added;
                momentum += added * data.now.velocities[body].angular;
            }
        }
        if self.added.is_empty() {
            return;
        }
        // A straight chain has no added inertia about its own axis.
        let regular = whole + Mat3::identity() * (1e-9 * whole.trace());
        let spin = regular.try_inverse().unwrap_or_else(Mat3::zeros) * momentum;
        // The energy that A carries, over the bodies' own, is (ω h)² for the common motion. A lags its load
        // by a step, which would pump up a swing. A loss of the same order outweighs that, and spares
        // the load that a steady spin accounts for.
        let (swing, turn) =
            (0.5 * spin.dot(&momentum) / orbital_energy(data), h * h * spin.norm_squared());
        let is_slow = swing <= SLOW_SPIN && turn <= SLOW_SPIN;
        self.common_spin =
            if is_slow { spin * (1.0 - (swing - turn).max(0.0)) } else { Vec3::zeros() };
    }

    /// The angular momentum and the energy that a body's added inertia starts with.
    pub fn lent(&self, body: usize) -> (Vec3, f64) {
        let momentum = self.added.get(body).map_or_else(Vec3::zeros, |own| own * self.common_spin);
        (momentum, 0.5 * momentum.dot(&self.common_spin))
    }

    /// Sums K under the last step's forces. If some bodies' own inertia is too small for it, but the
    /// step resolves it all the same, returns the factor by which the loads may still grow.
    fn judge_loads(&mut self, data: &mut Data, h: f64) -> Result<Option<f64>, Error> {
        let (plan, now) = (&data.plan, &data.now);
        self.stiffness.sum(plan, &data.moment(&now.poses, now.time), &now.row_forces);
        if !is_judged(data) {
            return Ok(None);
        }
        let (all, mut suspects) = (&self.stiffness.of_bodies, [false; MOST_JUDGED_BODIES]);
        for (body, inertial) in plan.inertials().enumerate() {
            suspects[body] = 0.5 * h * h * all[body].trace() > inertial.largest_moment;
        }
        if !suspects.contains(&true) {
            return Ok(None);
        }
        let stiffness =
            |body: usize| if suspects[body] { all[body] * (h * h) } else { Mat3::zeros() };
        let squared = self.vibration.squared_frequency(data, stiffness, RESOLVED)?;
        // A load that has grown more than this is judged again, as it may act in other places.
        Ok((squared <= RESOLVED).then(|| squared.recip().min(MARGIN)))
    }

    /// Whether any body's gyroscopic term is large for the step.
    pub fn wobbles(&self) -> bool {
        let mut bodies = self.drifts.iter().zip(&self.momenta);
        bodies.any(|(drift, all)| drift.norm_squared() > WOBBLE * WOBBLE * all.norm_squared())
    }

    /// Whether a solution loads the joints far more than the added inertia allowed for.
    pub fn underrated_load(&mut self, data: &Data, system: &System, h: f64) -> bool {
        let now = &data.now;
        // A cheap test that most steps fail, which saves them a second sum.
        let has_jumped = |(rows, impulses): (std::ops::Range<usize>, &[f64])| {
            squared_length(impulses) > (MARGIN * h).powi(2) * squared_length(&now.row_forces[rows])
        };
        if self.allowances.is_empty() || !system.locked_impulses().any(has_jumped) {
            return false;
        }
        self.forces.clear();
        self.forces.resize(now.row_forces.len(), 0.0);
        for (rows, impulses) in system.locked_impulses() {
            self.forces[rows].iter_mut().zip(impulses).for_each(|(f, p)| *f = p / h);
        }
        self.stiffness.sum(&data.plan, &data.moment(&now.poses, now.time), &self.forces);
        let mut bodies = self.stiffness.of_bodies.iter().zip(&self.allowances);
        bodies.any(|(needed, allowed)| 0.5 * h * h * needed.trace() > MARGIN * allowed)
            && self.forces.iter().all(|force| force.is_finite())
    }
}

/// Whether the island is small enough to have its [`Vibration`] judged.
pub(crate) fn is_judged(data: &Data) -> bool {
    data.plan.moving() <= MOST_JUDGED_BODIES
}

/// The kinetic energy of the bodies' centres, less that of their drift if the island floats.
fn orbital_energy(data: &Data) -> f64 {
    let (mut twice, mut mass, mut momentum) = (0.0, 0.0, Vec3::zeros());
    for (inertial, velocity) in data.plan.inertials().zip(&data.now.velocities) {
        twice += inertial.mass * velocity.linear.norm_squared();
        (mass, momentum) = (mass + inertial.mass, momentum + velocity.linear * inertial.mass);
    }
    let floats = data.plan.bodies.len() == data.plan.moving();
    0.5 * (twice - if floats { momentum.norm_squared() / mass } else { 0.0 }).max(0.0)
}
