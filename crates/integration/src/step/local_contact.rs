//! A contact as an island sees it.

use linkwork_constraints::{BodyPose, ContactRows};
use linkwork_math::{Twist, Vec3, Wrench};

use crate::ColliderId;
use crate::model::Spring;

/// What the collision stage knows of a contact beyond its public record.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ContactProperties {
    /// The bodies' indices in the model.
    pub bodies: [usize; 2],
    /// Sliding, torsional and rolling friction.
    pub coefficients: [f64; 3],
    pub restitution: f64,
    /// The force of adhesion, N.
    #[cfg_attr(not(feature = "collision"), allow(dead_code))]
    pub pull: f64,
}

/// What a contact that is soft or adheres has beyond the others.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Surface {
    pub spring: Option<Spring>,
    /// The force that draws its bodies together, N. The contact's own rows bear that as a load.
    pub pull: f64,
    /// The part of it that does not press the surfaces into each other.
    pub cohesion: f64,
    /// What was taken off the contact's gap, m.
    #[cfg_attr(not(feature = "collision"), expect(dead_code))]
    pub margin: f64,
}

#[derive(Clone)]
pub(crate) struct LocalContact {
    /// Its index among the step's contacts; `usize::MAX` for one that was found in a substep.
    pub index: usize,
    pub colliders: [ColliderId; 2],
    /// The bodies in the island; `u32::MAX` for one that cannot be moved.
    pub bodies: [u32; 2],
    /// From each centre of mass to the point.
    pub arms: [Vec3; 2],
    pub rows: ContactRows,
    /// The relative velocity at the point that kinematic bodies and running surfaces account for.
    pub known: Twist,
    /// The gap at the start of the substep, to first order.
    pub gap: f64,
    pub restitution: f64,
    pub wrench: Wrench,
    /// Its place among the island's surfaces; `u32::MAX` if it has none.
    pub surface: u32,
}

impl LocalContact {
    /// The rate at which the gap opens.
    #[inline]
    pub fn separation(&self, velocities: &[Twist]) -> f64 {
        self.rows.normal().dot(&self.velocity(velocities))
    }

    /// The velocity of the second surface over the first.
    #[inline(always)]
    pub fn velocity(&self, velocities: &[Twist]) -> Vec3 {
        let at_point = |k: usize| {
            velocities
                .get(self.bodies[k] as usize)
                .map_or(Vec3::zeros(), |v| v.shifted(&self.arms[k]).linear)
        };
        at_point(1) - at_point(0) + self.known.linear
    }

    /// The gap after the time `h` at these velocities.
    #[inline]
    pub fn gap_after(&self, velocities: &[Twist], h: f64) -> f64 {
        self.gap + h * self.separation(velocities)
    }

    /// The force last recorded in each of its rows.
    #[inline]
    pub fn last_forces(&self) -> [f64; 6] {
        self.rows.forces(&self.wrench)
    }

    /// Records the impulses of its rows over the time `h`.
    #[inline]
    pub fn record(&mut self, impulses: &[f64], h: f64) {
        self.wrench = self.rows.wrench(impulses) * (1.0 / h);
    }

    /// Makes the arms of two moving bodies meet when those are at `poses`, so that the contact's
    /// impulse keeps angular momentum.
    pub fn join_arms(&mut self, poses: &[BodyPose]) {
        if !self.bodies.contains(&u32::MAX) {
            let [a, b] = [0, 1].map(|k| poses[self.bodies[k] as usize].center() + self.arms[k]);
            self.arms[0] += (b - a) * 0.5;
            self.arms[1] -= (b - a) * 0.5;
        }
    }
}
