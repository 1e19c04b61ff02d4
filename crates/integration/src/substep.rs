//! The general stages, from which a scheme of one's own can be made.

use linkwork_assembly::{BodyMass, Problem, Solution};
use linkwork_constraints::BodyPose;
use linkwork_math::Twist;
use linkwork_solvers::Status;

use crate::step::data::Data;
use crate::step::implicit::general::General;
use crate::step::implicit::passes::{Passes, Turning};
use crate::step::rows::view::Rule;
use crate::{Affine, BodyId, Error};

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Stage {
    Started,
    Predicted,
    Assembled,
    Advanced,
    Committed,
}

/// An [`Island`](crate::Island)'s advance by one length of time h, in stages that leave the scheme to
/// the caller. Its unknown is the mean velocity u: x⁺ = x + h u and R⁺ = exp(h u) R. Passes of
///
/// [`predict`](Self::predict) → [`assemble`](Self::assemble) → [`solve`](Self::solve) →
/// [`advance`](Self::advance)
///
/// improve a *trial* u until it settles, and [`commit`](Self::commit) accepts it. A substep that is
/// dropped before that changes nothing. A stage that is called out of order returns an error.
///
/// Lists of velocities have six numbers for each moving body, (v, ω) of its centre of mass in world
/// axes, and then the rate of each coordinate that the island tracks, which reads zero unless
/// something acts on it. A scheme can treat all alike.
pub struct Substep<'a> {
    data: &'a mut Data,
    passes: &'a mut Passes,
    general: &'a mut General,
    h: f64,
    stage: Stage,
}

impl<'a> Substep<'a> {
    pub(crate) fn new(
        data: &'a mut Data,
        passes: &'a mut Passes,
        general: &'a mut General,
        h: f64,
    ) -> Self {
        passes.start(data, h, Turning::Exponential);
        Self { data, passes, general, h, stage: Stage::Started }
    }

    /// The moving bodies, in the order of every list.
    pub fn bodies(&self) -> impl ExactSizeIterator<Item = BodyId> {
        self.data.moving_bodies().map(|body| self.data.model.parts().bodies.handle(body))
    }

    /// The time of [`poses`](Self::poses).
    pub fn time(&self) -> f64 {
        self.data.now.time
    }

    /// Makes the step report `status`, unless it has a worse one.
    pub fn flag(&mut self, status: Status) {
        self.data.flag(status);
    }

    /// The moving bodies' poses at the start, or at the end once it is committed.
    pub fn poses(&self) -> &[BodyPose] {
        &self.data.now.poses[..self.data.plan.moving()]
    }

    /// The velocities at the same instant.
    pub fn velocities(&self) -> Vec<f64> {
        let mut velocities = Vec::new();
        self.data.velocities(&mut velocities);
        velocities
    }

    /// The trial u. The first is the velocities at the start.
    pub fn mean_velocities(&mut self) -> Result<Vec<f64>, Error> {
        self.require(Stage::Started, "mean_velocities")?;
        let (Passes { trial, travel, .. }, moving) = (&mut *self.passes, self.data.plan.moving());
        travel.about(self.data, Rule::midpoint(self.h), &trial.values);
        let of_bodies = trial.velocities[..moving].iter().flat_map(|&v| <[f64; 6]>::from(v));
        Ok(of_bodies.chain(travel.mean_rates().iter().copied()).collect())
    }

    /// States the scheme, and evaluates its balance of momentum at the trial:
    ///
    /// M · `change`(u) = h f(`velocity`(u)) + Jᵀ p.
    ///
    /// M, J and all forces belong to the time t + `theta` h, and to the poses that u has reached by
    /// then. `change` is h times the acceleration at that time, and `velocity` the velocity. Contacts keep
    /// the normals found at the start of the whole step, and their gaps advance to first order.
    pub fn predict(&mut self, theta: f64, change: Affine, velocity: Affine) -> Result<(), Error> {
        self.require(Stage::Started, "predict")?;
        let is_sound = |of: Affine| {
            let fits = of.offset.is_empty() || of.offset.len() == self.data.velocity_count();
            fits && of.gain > 0.0 && (of.gain + of.offset.iter().sum::<f64>()).is_finite()
        };
        if !((0.0..=1.0).contains(&theta) && is_sound(change) && is_sound(velocity)) {
            return Err(misuse(
                "predict needs θ from 0 to 1, gains above zero, and a finite offset for each velocity",
            ));
        }
        self.stage = Stage::Started;
        self.general.predict(
            self.passes,
            self.data,
            Rule { theta, h: self.h },
            change,
            velocity,
        )?;
        self.stage = Stage::Predicted;
        Ok(())
    }

    /// Each moving body's Newton matrix, gain · M + θ h² K with K the joints' geometric stiffness, and
    /// its v*, one Newton step from the trial with no row acting. They may be changed between `predict`,
    /// which overwrites both, and `assemble`. `commit` and `project` use the model's masses.
    pub fn bodies_mut(&mut self) -> Result<&mut [(BodyMass, Twist)], Error> {
        if self.stage != Stage::Predicted {
            return Err(misuse("must call bodies_mut between predict and assemble"));
        }
        Ok(&mut self.general.bodies)
    }

    /// Poses the problem whose solution is the next trial. Its rows ask that joints be closed, and
    /// stops and contacts not passed, at t + h. It starts from the forces last found.
    pub fn assemble(&mut self) -> Result<(), Error> {
        if self.stage != Stage::Predicted {
            return Err(misuse("must call predict before each assemble"));
        }
        self.stage = Stage::Started;
        self.general.assemble(self.passes, self.data, self.h)?;
        self.stage = Stage::Assembled;
        Ok(())
    }

    /// The problem last assembled.
    pub fn problem(&self) -> &Problem {
        &self.passes.system.problem
    }

    /// That problem's bias, which may be changed before `solve`. If that leaves joints open by more
    /// than the gap tolerance, the passes never count as settled, nor the step as converged.
    pub fn bias_mut(&mut self) -> Result<&mut [f64], Error> {
        self.require(Stage::Assembled, "bias_mut")?;
        Ok(self.passes.system.problem.bias_mut())
    }

    /// The impulses p and mean velocities found so far.
    pub fn solution(&self) -> &Solution {
        &self.passes.system.solution
    }

    /// Solves the problem, to round-off unless the options name a tolerance.
    pub fn solve(&mut self) -> Result<Status, Error> {
        self.require(Stage::Assembled, "solve")?;
        self.passes.solve(self.data, self.h)
    }

    /// Makes the solution the trial. Returns how much that changed it, in multiples of what round-off
    /// and the solver's residual explain, or the joints' gap in multiples of its tolerance if that is
    /// more. At 1 or less, the passes have settled. Infinity means that the pass diverged: call
    /// `predict` again, or drop the substep.
    pub fn advance(&mut self) -> Result<f64, Error> {
        self.require(Stage::Assembled, "advance")?;
        let change = self.passes.advance(self.data, self.h);
        self.stage = if change.is_finite() { Stage::Advanced } else { Stage::Started };
        Ok(change)
    }

    /// Moves the trial to where the passes so far suggest that they will settle. It saves passes, as
    /// long as they all state the same scheme.
    pub fn extrapolate(&mut self) -> Result<(), Error> {
        self.require(Stage::Advanced, "extrapolate")?;
        self.passes.extrapolate(self.data, self.h);
        self.stage = Stage::Started;
        Ok(())
    }

    /// The largest angle by which a body with a joint turns in the trial.
    pub fn largest_turn(&self) -> f64 {
        self.passes.trial.largest_turn(self.data, self.h)
    }

    /// The largest angle by which a body's angular momentum turns in the trial, as seen from that
    /// body: h |ω × I ω| / |I ω|. It is zero for spin about a principal axis.
    pub fn largest_wobble(&self) -> f64 {
        let bodies = self.data.plan.inertials().zip(&self.data.now.poses);
        let rates =
            bodies.zip(&self.passes.trial.velocities).map(|((inertial, pose), velocity)| {
                let spin = inertial.in_principal_axes(pose, &velocity.angular);
                let direction = inertial.moments.component_mul(&spin).try_normalize(0.0);
                direction.map_or(0.0, |momentum| spin.cross(&momentum).norm())
            });
        self.h * rates.fold(0.0, f64::max)
    }

    /// Whether a contact, a limit or dry friction takes an impulse in the solution.
    pub fn is_nonsmooth(&self) -> bool {
        self.stage >= Stage::Assembled && self.passes.is_nonsmooth()
    }

    /// Accepts the trial's poses with these end velocities. One more solve, at the end poses, then
    /// makes the velocities obey the joints and the laws of impact and friction. The forces kept are
    /// the impulses of both solves over h.
    pub fn commit(&mut self, velocities: &[f64]) -> Result<(), Error> {
        self.require(Stage::Advanced, "commit")?;
        if velocities.len() != self.data.velocity_count()
            || !velocities.iter().sum::<f64>().is_finite()
        {
            return Err(misuse("commit needs a finite number for each velocity"));
        }
        self.stage = Stage::Committed;
        self.passes.commit(self.data, self.h, |_, data| data.set_velocities(velocities))
    }

    /// Removes from a list like the velocities whatever violates J v = 0 at [`poses`](Self::poses), by
    /// the least that the masses allow.
    pub fn project(&mut self, vector: &mut Vec<f64>) -> Result<(), Error> {
        if vector.len() != self.data.velocity_count() || !vector.iter().sum::<f64>().is_finite() {
            return Err(misuse("project needs a finite number for each velocity"));
        }
        self.general.project(self.data, vector)
    }

    /// What the substep before this one [remembered](Self::remember). There is nothing at first, after
    /// the user has set a pose or a velocity or applied an impulse, after a commit that remembered
    /// nothing, and when a body without memory has joined the island.
    pub fn memory(&self) -> Option<&[[f64; 2]]> {
        (!self.data.memory.is_empty()).then_some(&self.data.memory)
    }

    /// Keeps two numbers for each velocity until the next substep. It follows `commit`. They are part
    /// of the [`State`](crate::State), and only an integrator of the same name gets them back.
    pub fn remember(&mut self, memory: impl IntoIterator<Item = [f64; 2]>) -> Result<(), Error> {
        if self.stage != Stage::Committed {
            return Err(misuse("called remember before commit"));
        }
        let (count, kept) = (self.data.velocity_count(), &mut self.data.memory);
        kept.clear();
        kept.extend(memory.into_iter().take(count + 1));
        if kept.len() != count || !kept.as_flattened().iter().sum::<f64>().is_finite() {
            kept.clear();
            return Err(misuse("remember needs two finite numbers for each velocity"));
        }
        Ok(())
    }

    fn require(&self, stage: Stage, caller: &str) -> Result<(), Error> {
        let when = match stage {
            _ if self.stage == Stage::Committed => "after commit",
            _ if self.stage >= stage => return Ok(()),
            Stage::Started | Stage::Predicted => "before predict",
            Stage::Assembled => "before assemble",
            Stage::Advanced | Stage::Committed => "before advance",
        };
        Err(misuse(format!("called {caller} {when}")))
    }
}

impl Drop for Substep<'_> {
    fn drop(&mut self) {
        if self.stage != Stage::Committed {
            self.passes.abandon(self.data);
        }
    }
}

fn misuse(cause: impl Into<String>) -> Error {
    Error::invalid("integrator", cause)
}
