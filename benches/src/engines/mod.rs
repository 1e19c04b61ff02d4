//! The three engines behind one interface.

mod mjcf;
mod mujoco;
mod ours;
mod rapier;

use std::time::Duration;

use linkwork::constraints::Constraint;
use linkwork::integration::{BodyId, Joint, Model};
use linkwork::math::{Pose, Vec3};
pub use mjcf::to_mjcf;
pub use mujoco::{MuJoCo, Source, Tuning};
pub use ours::Linkwork;
pub use rapier::Rapier;

use crate::Result;

pub trait Engine {
    /// Takes steps and returns the time that they took. With `observe` it also measures the gap and
    /// the penetration after each, outside that time.
    fn advance(&mut self, steps: usize, observe: bool) -> Result<Duration>;

    /// How the observed steps went.
    fn accuracy(&mut self) -> Result<Accuracy>;

    /// Returns to the start.
    fn restart(&mut self) -> Result<()>;
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Accuracy {
    /// The worst of all steps, m.
    pub joint_gap: f64,
    /// The worst of all steps, m.
    pub penetration: f64,
    /// How far the last body is from where it started, m.
    pub drift: f64,
    /// Kinetic plus potential energy, now less at the start, J.
    pub energy_change: f64,
    /// Only linkwork reports these two.
    pub unconverged_steps: usize,
    pub fingerprint: u64,
}

/// Actuator controls that change every [`Self::HOLD`] steps. Past the last, they stay as they are.
#[derive(Clone, Default)]
pub struct Controls(Vec<Vec<f64>>);

impl Controls {
    const HOLD: usize = 10;

    /// Seeded, and uniform over each actuator's range.
    pub fn random(model: &Model, steps: usize) -> Self {
        let mut rng = fastrand::Rng::with_seed(1);
        let ranges: Vec<_> =
            model.actuators().map(|(_, actuator)| actuator.control_range).collect();
        let mut draw = || ranges.iter().map(|[low, high]| low + (high - low) * rng.f64()).collect();
        Self((0..steps.div_ceil(Self::HOLD)).map(|_| draw()).collect())
    }

    fn starting_at(&self, step: usize) -> Option<&[f64]> {
        self.0.get(step / Self::HOLD).filter(|_| step.is_multiple_of(Self::HOLD)).map(Vec::as_slice)
    }
}

/// A joint that both peers have: a ball, or a hinge if it has an axis.
struct Pivot {
    bodies: [BodyId; 2],
    frames: [Pose; 2],
    axis: Option<Vec3>,
}

impl Pivot {
    fn new(joint: &Joint) -> Result<Self> {
        let unsupported = || format!("joint {:?} is not a plain ball or hinge", joint.name);
        let constraint: &dyn Constraint = joint.constraint().ok_or_else(unsupported)?.as_ref();
        let saved = constraint.save().ok_or_else(unsupported)?;
        let axis = match (saved.kind.as_str(), &saved.parameters[..]) {
            _ if joint.coordinates.iter().any(|q| q.limits.is_some() || q.damping != 0.0) => {
                return Err(unsupported().into());
            }
            ("ball", _) => None,
            ("hinge", &[.., x, y, z]) => Some(Vec3::new(x, y, z).normalize()),
            _ => return Err(unsupported().into()),
        };
        Ok(Self {
            bodies: joint.bodies().try_into()?,
            frames: [0, 1].map(|k| constraint.frame(k)),
            axis,
        })
    }
}

#[cfg(test)]
mod tests {
    use linkwork::scenes;

    use super::*;

    /// A wrong mass, frame or axis in the conversion would make Rapier swing differently.
    #[test]
    fn rapier_follows_linkwork_when_it_takes_small_steps() -> Result<()> {
        for scene in ["pendulum", "fourbar", "chain-10", "sagnet-4", "incline-35-skew", "pile-4"] {
            let mut builder = scenes::build(scene)?.to_builder();
            builder.set_timestep(1e-4)?;
            let model = builder.build()?;
            let mut engines: [Box<dyn Engine>; 2] =
                [Box::new(Linkwork::new(&model, Some(1))?), Box::new(Rapier::new(&model, None)?)];
            let [ours, theirs] = engines.each_mut().map(|engine| {
                engine.advance(2300, true).and_then(|_| engine.accuracy()).expect("a run")
            });
            assert!(
                (ours.drift - theirs.drift).abs() < 0.01 * ours.drift + 1e-9,
                "{scene}: {ours:?} {theirs:?}"
            );
            assert!(theirs.joint_gap < 1e-4 && theirs.penetration < 5e-3, "{scene}: {theirs:?}");
        }
        Ok(())
    }

    #[test]
    fn the_mjcf_for_mujoco_loads_as_the_same_mechanism() -> Result<()> {
        use linkwork::formats::mjcf::{Options, from_str};
        for scene in ["fourbar", "heavy-1e3", "sagnet-4", "incline-35-skew", "pile-4"] {
            let model = scenes::build(scene)?;
            let loaded = from_str(&to_mjcf(&model)?, scene, &Options::default())?.model;
            let [built, loaded] = [model, loaded].map(|model| {
                let mut engine = Linkwork::new(&model, Some(1)).expect("an engine");
                engine.advance(60, true).and_then(|_| engine.accuracy()).expect("a run")
            });
            assert!((built.drift - loaded.drift).abs() < 1e-6, "{scene}: {built:?} {loaded:?}");
        }
        Ok(())
    }
}
