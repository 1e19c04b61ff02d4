//! Keeps a legged body's centre of mass over its feet, with joint torques alone.

use linkwork_integration::{BodyId, Error, Model, Simulation};
use linkwork_math::Vec3;

use crate::{Efforts, Linkage};

/// The greatest level force for a unit load on the feet. More would only make them hop or slip.
const MAX_SLOPE: f64 = 0.3;

/// Centre-of-mass feedback. The level force f = m (kp (c* − c) + kd (ċ* − ċ)) acts virtually on the
/// trunk, at the centre of mass, shared among the legs whose feet bear weight. It adds to a
/// controller that holds the posture.
#[derive(Clone, Debug)]
pub struct Balance {
    /// kp, 1/s².
    pub stiffness: f64,
    /// kd, 1/s.
    pub damping: f64,
    trunk: BodyId,
    /// Each foot, with the tree that grows from it.
    legs: Vec<(BodyId, Linkage)>,
    bodies: Vec<BodyId>,
}

impl Balance {
    /// Feedback for the robot that has this trunk and these feet, with kp = 40 and kd = 10.
    pub fn new(model: &Model, trunk: BodyId, feet: &[BodyId]) -> Result<Self, Error> {
        let legs = feet.iter().map(|&foot| Ok((foot, Linkage::new(model, foot)?)));
        let legs = legs.collect::<Result<_, Error>>()?;
        let bodies = Linkage::new(model, trunk)?.bodies().collect();
        Ok(Self { stiffness: 40.0, damping: 10.0, trunk, legs, bodies })
    }

    /// The efforts that steer the centre of mass to lie over `target` and move at `velocity`, both
    /// in the world. They are zero while no foot bears weight.
    pub fn efforts(
        &self,
        simulation: &Simulation,
        target: Vec3,
        velocity: Vec3,
    ) -> Result<Efforts, Error> {
        let now = simulation.totals_of(self.bodies.iter().copied())?;
        let force = (target - now.center) * (now.mass * self.stiffness)
            + (velocity * now.mass - now.linear_momentum) * self.damping;
        let up = -simulation.model().gravity().try_normalize(0.0).unwrap_or_default();
        let level = force - up * up.dot(&force);
        let load = |foot| Ok(simulation.contact_wrench(foot)?.force.dot(&up).max(0.0));
        let loads: Vec<f64> =
            self.legs.iter().map(|leg| load(leg.0)).collect::<Result<_, Error>>()?;
        let total = loads.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        let level = level.cap_magnitude(MAX_SLOPE * total);
        let mut efforts = Efforts::new();
        for ((_, leg), load) in self.legs.iter().zip(loads) {
            efforts +=
                leg.virtual_force(simulation, self.trunk, level * (load / total), now.center)?;
        }
        Ok(efforts)
    }
}
