//! The masses that a step solves with, and the velocities that the bodies would have if no row acted.

use linkwork_assembly::BodyMass;
use linkwork_math::{Twist, Vec3, Wrench};

use crate::Error;
use crate::model::Inertial;
use crate::step::data::Data;
use crate::step::loads::{GeometricStiffness, Loads};
use crate::step::system::System;
use crate::step::trial::{Trial, squared_length};

/// A step is stable while h² k stays below about four times the inertia that it solves with.
const MARGIN: f64 = 4.0;

/// The rotational inertia that a step solves with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Inertia {
    /// The bodies' own, I.
    Physical,
    /// Ĩ = I + w h² K, with K the geometric stiffness under the last step's joint forces. The weight
    /// w = max(0, 1 − I_max / (h² k)) takes only the part that the step is too long to resolve.
    Stiffened,
}

#[derive(Default)]
pub(crate) struct Predictor {
    pub loads: Loads,
    stiffness: GeometricStiffness,
    /// Each moving body's principal angular momentum after the gyroscopic term alone.
    pub momenta: Vec<Vec3>,
    /// Each moving body's h² k that was allowed for; empty unless stiffness was added.
    allowances: Vec<f64>,
    /// The force of each locked row in a solution.
    pub forces: Vec<f64>,
}

impl Predictor {
    /// Starts a problem with the bodies' masses and v* = v + h M⁻¹ (f − C). The trial velocities
    /// become a guess at the solution: as if the last steps' torques went on.
    pub fn predict(
        &mut self,
        data: &Data,
        h: f64,
        inertia: Inertia,
        trial: &mut Trial,
        system: &mut System,
    ) -> Result<(), Error> {
        let (plan, now) = (&data.plan, &data.now);
        let start = data.moment(&now.poses, now.time);
        let loads = self.loads.sum(data, &start, &now.velocities);
        let is_stiffened = inertia == Inertia::Stiffened && !plan.units.is_empty();
        if is_stiffened {
            self.stiffness.sum(plan, &start, &now.row_forces);
        }
        self.allowances.clear();
        system.clear();
        self.momenta.clear();
        // A loop of its own, so that the processor overlaps the long sums of several bodies.
        let bodies = plan.inertials().zip(&now.poses).zip(&now.velocities);
        self.momenta.extend(bodies.zip(&now.torques).map(
            |(((inertial, pose), velocity), torque)| {
                let spin = inertial.in_principal_axes(pose, &velocity.angular);
                gyroscopic_step(inertial, &spin, &(torque.last * h), h)
            },
        ));
        trial.reset_all_but_moving(data);
        for (body, inertial) in plan.inertials().enumerate() {
            let axes = inertial.world_axes(&now.poses[body]);
            let (velocity, momentum) = (&now.velocities[body], self.momenta[body]);
            let guess = (momentum + now.torques[body].expected() * h)
                .component_mul(&inertial.inverse_moments);
            trial.velocities[body] = Twist::new(velocity.linear, axes * guess);

            let mut mass = inertial.body_mass(&axes);
            if is_stiffened {
                let stiffness = &self.stiffness.of_bodies[body];
                let size = 0.5 * stiffness.trace();
                self.allowances.push((h * h * size).max(inertial.largest_moment));
                if h * h * size > inertial.largest_moment {
                    let tensor =
                        mass.inertia + stiffness * (h * h - inertial.largest_moment / size);
                    mass =
                        BodyMass::new(inertial.mass, &tensor).map_err(|_| data.non_finite(body))?;
                }
            }
            let load = loads.get(body).copied().unwrap_or(Wrench::ZERO);
            let linear = velocity.linear + (inertial.gravity + load.force * mass.inverse_mass) * h;
            let angular = mass.inverse_inertia * (axes * momentum + load.torque * h);
            if !(linear.sum() + angular.sum()).is_finite() {
                return Err(data.non_finite(body));
            }
            system.problem.add_body(mass, Twist::new(linear, angular))?;
        }
        Ok(())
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

/// The angular momentum D Ω + h A × Ω_mid after the gyroscopic term, in principal axes.
///
/// Euler's equation is D Ω̇ = A × Ω + τ, where A = (D − c E) Ω for any c. Holding A fixed and taking
/// the midpoint rule makes the term do no work, and c = the middle moment makes that exact for an
/// axisymmetric body. `expected` is a guess at h τ: without it, Ω_mid would leave a hinge's axis
/// and the hinge would take energy in bringing it back.
#[inline(always)]
fn gyroscopic_step(inertial: &Inertial, spin: &Vec3, expected: &Vec3, h: f64) -> Vec3 {
    let moments = &inertial.moments;
    let (d0, d1, d2) = (moments.x, moments.y, moments.z);
    let unevenness = moments.add_scalar(-inertial.middle_moment) * (0.5 * h);
    let momentum = moments.component_mul(spin);
    let half_impulse = unevenness.component_mul(spin).cross(spin) + expected * 0.5;
    let a =
        unevenness.component_mul(&(spin + half_impulse.component_mul(&inertial.inverse_moments)));
    // (D − [a]) Ω_mid = D Ω + h τ / 2, solved by its adjugate.
    let (right, scaled) = (momentum + expected * 0.5, moments.component_mul(&a));
    let minors = Vec3::new(d1 * d2, d0 * d2, d0 * d1);
    let adjugate = minors.component_mul(&right) + a * a.dot(&right) + scaled.cross(&right);
    momentum + a.cross(&adjugate) * (2.0 / (d0 * minors.x + scaled.dot(&a)))
}
