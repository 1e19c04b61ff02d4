//! Energy, momentum and centre of mass. They use the step's own velocities, which are the ones that
//! the integrators conserve.

use linkwork_constraints::Context;
use linkwork_math::{Twist, Vec3};

use super::Simulation;
use crate::{BodyId, Error};

/// Mechanical energy, J.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Energy {
    /// Of motion.
    pub kinetic: f64,
    /// Of position. That of gravity is zero at the world's origin.
    pub potential: f64,
}

impl Energy {
    /// Kinetic plus potential.
    pub fn total(&self) -> f64 {
        self.kinetic + self.potential
    }
}

/// Sums over a set of moving bodies.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Totals {
    /// kg.
    pub mass: f64,
    /// The centre of mass in the world; the origin if there is no mass.
    pub center: Vec3,
    /// kg m/s.
    pub linear_momentum: Vec3,
    /// About `center`, kg m²/s.
    pub angular_momentum: Vec3,
    /// The bodies' own energy: their motion and gravity, without armature and springs.
    pub energy: Energy,
}

impl Simulation {
    /// The energy of the whole model: bodies, armature, springs, compliant joints, limits and
    /// contacts, and conservative loads.
    pub fn energy(&self) -> Energy {
        let (model, all) = (self.model(), &self.state.variables);
        let mut energy = self.sum_bodies(0..all.poses.len()).energy;
        for (index, (id, item)) in model.coordinates().enumerate() {
            if item.stiffness > 0.0 {
                let stretch = self.coordinate(id).map_or(0.0, |q| item.stretch(q));
                energy.potential += 0.5 * item.stiffness * stretch * stretch;
            }
            if item.armature > 0.0 {
                let is_known = self.state.flags.rates_known && !self.state.flags.struck;
                let rate = if is_known {
                    all.coordinate(index).rate
                } else {
                    self.rate_with(id, self.energy_velocities()).unwrap_or(0.0)
                };
                energy.kinetic += 0.5 * item.armature * rate * rate;
            }
        }
        energy.potential += self.strain_energy().iter().sum::<f64>();
        for (_, load) in model.loads() {
            let bodies: Vec<u32> = load
                .bodies
                .iter()
                .flat_map(|&body| self.body_index(body))
                .map(|index| index as u32)
                .collect();
            energy.potential += load
                .force
                .potential_energy(&Context::new(&all.poses, &bodies).with_time(all.time, 0.0));
        }
        energy
    }

    /// The mass, centre, momentum and energy of all moving bodies.
    pub fn totals(&self) -> Totals {
        self.sum_bodies(0..self.state.variables.poses.len())
    }

    /// The same for the moving ones among `bodies`.
    pub fn totals_of(&self, bodies: impl IntoIterator<Item = BodyId>) -> Result<Totals, Error> {
        let indices: Result<Vec<usize>, Error> =
            bodies.into_iter().map(|body| self.body_index(body)).collect();
        Ok(self.sum_bodies(indices?.into_iter()))
    }

    pub(super) fn energy_velocities(&self) -> &[Twist] {
        if self.state.flags.struck {
            self.reported_velocities()
        } else {
            &self.state.variables.velocities
        }
    }

    fn sum_bodies(&self, bodies: impl Iterator<Item = usize> + Clone) -> Totals {
        let (layout, all) = (self.model().layout(), &self.state.variables);
        let bodies = bodies.filter(|&body| layout.mechanism_of[body].is_some());
        let mut totals = Totals::default();
        for body in bodies.clone() {
            totals.mass += layout.inertials[body].mass;
            totals.center += all.poses[body].center() * layout.inertials[body].mass;
        }
        totals.center /= totals.mass.max(f64::MIN_POSITIVE);
        for body in bodies {
            let (inertial, pose, velocity) =
                (&layout.inertials[body], &all.poses[body], &self.energy_velocities()[body]);
            let axes = inertial.world_axes(pose);
            let linear = velocity.linear * inertial.mass;
            let angular = axes * inertial.moments.component_mul(&axes.tr_mul(&velocity.angular));
            totals.linear_momentum += linear;
            totals.angular_momentum += angular + (pose.center() - totals.center).cross(&linear);
            totals.energy.kinetic +=
                0.5 * (linear.dot(&velocity.linear) + angular.dot(&velocity.angular));
            totals.energy.potential -= inertial.mass * inertial.gravity.dot(pose.center());
        }
        totals
    }
}
