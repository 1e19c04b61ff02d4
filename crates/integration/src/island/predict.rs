//! The velocities that the bodies would have if no row acted.

use linkwork_assembly::BodyMass;
use linkwork_constraints::Context;
use linkwork_math::{Twist, Vec3, Wrench};

use super::{Island, Stage};
use crate::Error;
use crate::model::Inertial;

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

impl Island {
    /// Starts a problem with the bodies' masses and v* = v + h M⁻¹ (f − C), for a step of length `h`.
    /// The trial velocities become a guess at the solution: as if the last steps' torques went on.
    pub fn predict(&mut self, h: f64, inertia: Inertia) -> Result<(), Error> {
        let has_loads = self.sum_loads();
        let is_stiffened = inertia == Inertia::Stiffened && !self.plan.units.is_empty();
        if is_stiffened {
            self.sum_stiffness();
        }
        self.allowances.clear();
        self.system.clear();
        self.momenta.clear();
        // A loop of its own, so that the processor overlaps the long sums of several bodies.
        let bodies = self.plan.inertials().zip(&self.now.poses).zip(&self.now.velocities);
        self.momenta.extend(bodies.zip(&self.now.torques).map(
            |(((inertial, pose), velocity), torque)| {
                gyroscopic_step(
                    inertial,
                    &inertial.in_principal_axes(pose, &velocity.angular),
                    &(torque.last * h),
                    h,
                )
            },
        ));
        let moving = self.plan.moving();
        self.trial.velocities[moving..].copy_from_slice(&self.now.velocities[moving..]);
        for (body, inertial) in self.plan.inertials().enumerate() {
            let axes = inertial.world_axes(&self.now.poses[body]);
            let (velocity, momentum) = (&self.now.velocities[body], self.momenta[body]);
            let guess = (momentum + self.now.torques[body].expected() * h)
                .component_mul(&inertial.inverse_moments);
            self.trial.velocities[body] = Twist::new(velocity.linear, axes * guess);

            let mut mass = inertial.body_mass(&axes);
            if is_stiffened {
                let stiffness = &self.scratch.stiffness[body];
                let size = 0.5 * stiffness.trace();
                self.allowances.push((h * h * size).max(inertial.largest_moment));
                if h * h * size > inertial.largest_moment {
                    let tensor =
                        mass.inertia + stiffness * (h * h - inertial.largest_moment / size);
                    mass =
                        BodyMass::new(inertial.mass, &tensor).map_err(|_| self.non_finite(body))?;
                }
            }
            let load = if has_loads { self.scratch.wrenches[body] } else { Wrench::ZERO };
            let linear = velocity.linear + (inertial.gravity + load.force * mass.inverse_mass) * h;
            let angular = mass.inverse_inertia * (axes * momentum + load.torque * h);
            if !(linear.sum() + angular.sum()).is_finite() {
                return Err(self.non_finite(body));
            }
            self.system.problem.add_body(mass, Twist::new(linear, angular))?;
        }
        (self.stage, self.corrections, self.free_energy) = (Stage::Predicted, 0, None);
        Ok(())
    }

    /// Starts a problem with the bodies' own masses at the start of the step, and with v* zero or
    /// their present velocity.
    pub(super) fn add_bodies(&mut self, at_rest: bool) -> Result<(), Error> {
        self.system.clear();
        for (body, inertial) in self.plan.inertials().enumerate() {
            let mass = inertial.body_mass(&inertial.world_axes(&self.now.poses[body]));
            let velocity = if at_rest { Twist::ZERO } else { self.now.velocities[body] };
            self.system.problem.add_body(mass, velocity)?;
        }
        Ok(())
    }

    /// Sums applied wrenches and loads on each body, and says whether there are any.
    pub(super) fn sum_loads(&mut self) -> bool {
        let (plan, now, scratch) = (&self.plan, &self.now, &mut self.scratch);
        if plan.loads.is_empty() && now.applied.is_empty() {
            return false;
        }
        scratch.wrenches.clone_from(&now.applied);
        scratch.wrenches.resize(plan.bodies.len(), Wrench::ZERO);
        for load in &plan.loads {
            let slots = &plan.slots[load.slots.range()];
            scratch.load_velocities.clear();
            scratch.load_velocities.extend(slots.iter().map(|&body| now.velocities[body as usize]));
            scratch.load_wrenches.clear();
            scratch.load_wrenches.resize(slots.len(), Wrench::ZERO);
            let context =
                Context::new(&now.poses, slots).with_time(now.time, self.options.timestep);
            let force = &self.model.parts().loads.items[load.index].force;
            force.wrenches(&context, &scratch.load_velocities, &mut scratch.load_wrenches);
            for (&body, wrench) in slots.iter().zip(&scratch.load_wrenches) {
                scratch.wrenches[body as usize] += *wrench;
            }
        }
        true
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
