//! Geometric stiffness: how a load resists the turning of the body that it acts on.

use linkwork_math::{Mat3, Vec3};

/// Collects each body's rotational stiffness K, in N m/rad and world axes.
#[derive(Debug)]
pub struct Stiffness<'a> {
    totals: &'a mut [Mat3],
    bodies: &'a [u32],
}

impl<'a> Stiffness<'a> {
    /// Adds the stiffness of a constraint's body k to `totals[bodies[k]]`.
    #[inline(always)]
    pub fn new(totals: &'a mut [Mat3], bodies: &'a [u32]) -> Self {
        Self { totals, bodies }
    }

    /// A force of size `force` at `arm` from the centre of mass: K += |f| |r| (E − r̂ r̂ᵀ).
    #[inline(always)]
    pub fn add_force(&mut self, body: usize, force: f64, arm: &Vec3) {
        let squared = arm.norm_squared();
        if squared > f64::MIN_POSITIVE {
            let scaled = arm * (force.abs() / squared.sqrt());
            let total = &mut self.totals[self.bodies[body] as usize];
            let (xx, yy, zz) = (scaled.x * arm.x, scaled.y * arm.y, scaled.z * arm.z);
            let (xy, xz, yz) = (scaled.x * arm.y, scaled.x * arm.z, scaled.y * arm.z);
            *total += Mat3::new(yy + zz, -xy, -xz, -xy, xx + zz, -yz, -xz, -yz, xx + yy);
        }
    }

    /// A torque of size `torque` whose axis turns with the body: K += |τ| E.
    #[inline(always)]
    pub fn add_torque(&mut self, body: usize, torque: f64) {
        let total = &mut self.totals[self.bodies[body] as usize];
        for k in 0..3 {
            total[(k, k)] += torque.abs();
        }
    }
}
