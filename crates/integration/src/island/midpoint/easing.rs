//! Easing overlaps apart without changing a free island's angular momentum.

use linkwork_math::{MassProperties, Mat3, Twist, Vec3};

use crate::Error;
use crate::island::Island;
use crate::island::predict::world_inertia;

impl Island {
    /// Like [`ease_apart`](Self::ease_apart). Moving bodies that keep their velocities changes their
    /// angular momentum, so an island that floats free is then given the spin that makes up for it.
    pub fn ease_apart_keeping_momentum(&mut self, h: f64) -> Result<(), Error> {
        if !self.needs_easing() || !self.floats_free() {
            return self.ease_apart(h);
        }
        let (_, before) = self.mass_and_momentum();
        self.ease_apart(h)?;
        let (whole, after) = self.mass_and_momentum();
        let spin = whole.inertia.try_inverse().unwrap_or_else(Mat3::zeros) * (before - after);
        for (velocity, pose) in self.now.velocities.iter_mut().zip(&self.now.poses) {
            *velocity += Twist::new(Vec3::zeros(), spin).shifted(&(pose.center() - whole.center));
        }
        Ok(())
    }

    /// Whether nothing that cannot move holds or touches the island.
    fn floats_free(&self) -> bool {
        let moving = self.plan.moving();
        let is_inner = |bodies: &[u32]| {
            bodies.len() > 1 && bodies.iter().all(|&body| (body as usize) < moving)
        };
        self.plan.bodies.len() == moving
            && self.plan.joints.iter().all(|joint| is_inner(&self.plan.slots[joint.slots.clone()]))
            && self.contacts.iter().all(|contact| is_inner(&contact.bodies))
    }

    /// The moving bodies as one, and their angular momentum about its centre of mass.
    fn mass_and_momentum(&self) -> (MassProperties, Vec3) {
        let parts = || {
            self.plan.inertials.iter().zip(&self.now.poses).map(|(inertial, pose)| {
                let inertia = world_inertia(&(pose.rotation() * inertial.axes), &inertial.moments);
                MassProperties::new(inertial.mass, *pose.center(), inertia)
            })
        };
        let whole: MassProperties = parts().sum();
        let momenta = parts().zip(&self.now.velocities).map(|(part, velocity)| {
            part.inertia * velocity.angular
                + (part.center - whole.center).cross(&velocity.linear) * part.mass
        });
        (whole, momenta.sum())
    }
}
