//! Static equilibrium.

mod balance;
mod easing;
mod search;
mod tangent;

use linkwork_integration::{Dynamics, Motion, Simulation};

pub(crate) use self::balance::{Balance, Hold};
use crate::mechanism::Mechanism;
use crate::reactions::Kinetics;
use crate::{Error, Linearized, Reactions, Result, rows};

/// A prescribed motion that is still now but not after this time is only turning round, s.
const MOMENT: f64 = 1e-3;
/// A hard limit that is passed by more than this is at odds with the other rows, m or rad.
const OVERRUN: f64 = 1e-6;

/// A pose at which a mechanism stays at rest, with its inputs and the time as they are.
#[derive(Clone, Debug)]
pub struct Equilibrium {
    qpos: Vec<f64>,
    iterations: usize,
    reactions: Reactions,
    pub(crate) linearized: Linearized,
    /// The freedom along which the forces have no derivative, in words.
    kink: Option<String>,
}

/// Puts a simulation at rest in the [stable equilibrium](Equilibrium::stable) that it would settle in.
pub fn equilibrate(simulation: &mut Simulation) -> Result<Equilibrium> {
    let equilibrium = Equilibrium::stable(simulation)?;
    equilibrium.apply(simulation)?;
    Ok(equilibrium)
}

impl Equilibrium {
    /// Follows the forces from the simulation's pose, as a heavily damped motion would, until they
    /// balance. It is an error if they never do, or do so at an unstable pose.
    pub fn stable(simulation: &Simulation) -> Result<Self> {
        let equilibrium = Self::find(simulation, false)?;
        equilibrium.linearized.expect_stable()?;
        Ok(equilibrium)
    }

    /// An equilibrium near the simulation's pose, by Newton's method. It need not be stable.
    pub fn nearest(simulation: &Simulation) -> Result<Self> {
        Self::find(simulation, true)
    }

    fn find(simulation: &Simulation, is_any: bool) -> Result<Self> {
        let (balance, iterations) = search::run(at_rest(simulation)?, is_any)?;
        let Balance { mechanism: Mechanism { simulation, .. }, equations, supports, .. } = &balance;
        let is_passed = |own: &&rows::Group| {
            matches!(own.source, rows::Source::Stop(..))
                && !own.is_soft()
                && own.rows[0].gap < -OVERRUN
        };
        if let Some(passed) = rows::supports(simulation)?.iter().find(is_passed) {
            let what = passed.role().describe(simulation.model());
            return Err(Error::unsolved(format!(
                "no pose obeys both {what} and the other constraints"
            )));
        }
        let reactions = Reactions::new(simulation, equations, supports, &Kinetics::default())?;
        let (linearized, kink) = Linearized::new(&balance)?;
        Ok(Self { qpos: simulation.qpos()?, iterations, reactions, linearized, kink })
    }

    /// Puts a simulation of the same model in the state of this equilibrium.
    pub fn apply(&self, simulation: &mut Simulation) -> Result<()> {
        Ok(simulation.set_state(self.linearized.mechanism.simulation.state())?)
    }

    /// The pose.
    pub fn qpos(&self) -> &[f64] {
        &self.qpos
    }

    /// The number of steps that the search took.
    pub fn iterations(&self) -> usize {
        self.iterations
    }

    /// The forces that hold the mechanism.
    pub fn reactions(&self) -> &Reactions {
        &self.reactions
    }

    /// Whether no small motion grows exponentially. A neutral equilibrium counts as stable.
    pub fn is_stable(&self) -> Result<bool> {
        match self.linearized.expect_stable() {
            Err(Error::Unstable { .. }) => Ok(false),
            other => other.map(|()| true),
        }
    }

    /// The equations of small motions about it. There are none where a force has a kink.
    pub fn linearized(&self) -> Result<&Linearized> {
        let cause = "meets a force that has a kink at this equilibrium, as a slack spring or a \
                     saturating servo has, so there is no one stiffness or damping";
        self.kink.as_ref().map_or(Ok(&self.linearized), |at| Err(Error::unsupported(at, cause)))
    }
}

/// The mechanism with no velocities, and with the activations that its controls lead to.
fn at_rest(simulation: &Simulation) -> Result<Mechanism> {
    let (mut mechanism, model) = (Mechanism::new(simulation)?, simulation.model());
    let restless =
        |item: String| Err(Error::unsupported(item, "keeps moving, so there is no state of rest"));
    for (id, body) in model.bodies() {
        if body.motion == Motion::Kinematic && simulation.velocity(id)? != Default::default() {
            return restless(format!("the kinematic body {:?}", body.name));
        }
    }
    let mut act = Vec::new();
    let inputs = simulation.controls().zip(simulation.activations());
    for ((_, actuator), (control, activation)) in model.actuators().zip(inputs) {
        match actuator.settled_activation(control, activation) {
            _ if actuator.dynamics == Dynamics::Instant => {}
            Some(settled) => act.push(settled),
            None => return restless(format!("the activation of actuator {:?}", actuator.name)),
        }
    }
    let copy = &mut mechanism.simulation;
    copy.set_act(&act)?;
    copy.set_qvel(&vec![0.0; model.nv()])?;
    let mut later = copy.clone();
    later.set_time(copy.time() + MOMENT)?;
    for at in [&*copy, &later] {
        for group in [rows::closures(at)?, rows::springs(at)?].concat() {
            if group.rates(at)?.iter().any(|rate| rate.abs() > 1e-9) {
                return restless(group.role().describe(model));
            }
        }
    }
    Ok(mechanism)
}
