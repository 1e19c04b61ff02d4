//! The generalized-α method of Chung and Hulbert, with the joints closed at the end of each step.

use super::settling::{Outcome, settle, step_in_halves};
use crate::error::{about, require};
use crate::{Affine, Error, Integrator, Island, Substep};

/// Damping in world axes feeds a body that spins off its principal axes, by the cube of that wobble in a
/// step. Beyond this angle, rad, the step is halved.
const MOST_WOBBLE: f64 = 0.2;

/// Second order, and damps only vibration that is too fast for the step. For stiff mechanisms.
///
/// Such vibration shrinks by the *spectral radius* ρ at each step: 1 damps nothing, and 0 removes it
/// at once. The scheme remembers an acceleration a:
///
/// ```text
/// x⁺ = x + h v + h² ((½ − β) a + β a⁺)        v⁺ = v + h ((1 − γ) a + γ a⁺)
/// M (αₘ a + (1 − αₘ) a⁺) = f + Jᵀ λ, at the time t + (1 − α_f) h
/// αₘ = (2ρ − 1) / (ρ + 1)     α_f = ρ / (ρ + 1)     γ = ½ + α_f − αₘ     β = (γ + ½)² / 4
/// ```
///
/// The first step, and any in which a contact, a limit or dry friction pushes, has no smooth
/// acceleration to go by. It is the θ-method with the same ρ, which is first order.
#[derive(Clone, Debug, PartialEq)]
pub struct GeneralizedAlpha {
    radius: f64,
    name: String,
}

impl Default for GeneralizedAlpha {
    fn default() -> Self {
        Self { radius: Self::DEFAULT_RADIUS, name: Self::NAME.to_owned() }
    }
}

impl GeneralizedAlpha {
    const NAME: &str = "generalized-alpha";
    const DEFAULT_RADIUS: f64 = 0.8;

    /// With a spectral radius from 0 to 1. The default is 0.8, and any other is part of the scheme's
    /// name, as in `generalized-alpha:0.5`.
    pub fn new(spectral_radius: f64) -> Result<Self, Error> {
        let check = require(
            (0.0..=1.0).contains(&spectral_radius),
            "the spectral radius must be from 0 to 1",
        );
        about("integrator", Self::NAME, check)?;
        if spectral_radius == Self::DEFAULT_RADIUS {
            return Ok(Self::default());
        }
        Ok(Self { radius: spectral_radius, name: format!("{}:{spectral_radius}", Self::NAME) })
    }

    /// ρ.
    pub fn spectral_radius(&self) -> f64 {
        self.radius
    }

    fn attempt(&self, island: &mut Island, h: f64, most_turn: f64) -> Result<Outcome, Error> {
        let smooth = self.smooth_step(&mut island.substep(h)?, h, most_turn)?;
        smooth.map_or_else(|| self.theta_step(&mut island.substep(h)?, h, most_turn), Ok)
    }

    /// The scheme proper, unless there is no smooth acceleration.
    fn smooth_step(
        &self,
        step: &mut Substep,
        h: f64,
        most_turn: f64,
    ) -> Result<Option<Outcome>, Error> {
        let Some(memory) = step.memory() else { return Ok(None) };
        let (v, a): (_, Vec<f64>) = (step.velocities(), memory.iter().map(|[a, _]| *a).collect());
        let (alpha_m, theta) =
            ((2.0 * self.radius - 1.0) / (self.radius + 1.0), 1.0 / (self.radius + 1.0));
        let gamma = 1.5 - theta - alpha_m;
        let beta = 0.25 * (gamma + 0.5).powi(2);

        // With u the mean velocity, h a⁺ = u / β + rest.
        let rest = each(v.len(), |k| -(v[k] + (0.5 - beta) * h * a[k]) / beta);
        let change = each(v.len(), |k| alpha_m * h * a[k] + (1.0 - alpha_m) * rest[k]);
        let gained = each(v.len(), |k| (1.0 - gamma) * h * a[k] + gamma * rest[k]);
        let velocity = each(v.len(), |k| v[k] + theta * gained[k]);
        let (change, velocity) = (
            Affine::new((1.0 - alpha_m) / beta, &change),
            Affine::new(theta * gamma / beta, &velocity),
        );
        match passes(step, theta, [change, velocity], most_turn)? {
            Outcome::Settled if step.is_nonsmooth() => return Ok(None),
            Outcome::Settled => {}
            failure => return Ok(Some(failure)),
        }
        let u = step.mean_velocities()?;
        step.commit(&each(v.len(), |k| v[k] + gained[k] + gamma / beta * u[k]))?;

        // Across the joints, a⁺ would ring after a jump. There it takes the step's mean acceleration.
        let end = step.velocities();
        let mean = each(v.len(), |k| (end[k] - v[k]) / h);
        let mut excess = each(v.len(), |k| (u[k] / beta + rest[k]) / h - mean[k]);
        step.project(&mut excess)?;
        step.remember(mean.iter().zip(excess).map(|(mean, excess)| [mean + excess, 0.0]))?;
        Ok(Some(Outcome::Settled))
    }

    /// u = v + θ (v⁺ − v), with θ = 1 / (1 + ρ).
    fn theta_step(&self, step: &mut Substep, h: f64, most_turn: f64) -> Result<Outcome, Error> {
        let (v, gain) = (step.velocities(), 1.0 + self.radius);
        let offset = each(v.len(), |k| -gain * v[k]);
        let outcome =
            passes(step, 1.0 / gain, [Affine::new(gain, &offset), Affine::IDENTITY], most_turn)?;
        if outcome == Outcome::Settled {
            let (u, is_smooth) = (step.mean_velocities()?, !step.is_nonsmooth());
            step.commit(&each(v.len(), |k| v[k] + gain * (u[k] - v[k])))?;
            if is_smooth {
                let end = step.velocities();
                step.remember(end.iter().zip(&v).map(|(end, start)| [(end - start) / h, 0.0]))?;
            }
        }
        Ok(outcome)
    }
}

fn each(count: usize, entry: impl Fn(usize) -> f64) -> Vec<f64> {
    (0..count).map(entry).collect()
}

fn passes(
    step: &mut Substep,
    theta: f64,
    [change, velocity]: [Affine; 2],
    most_turn: f64,
) -> Result<Outcome, Error> {
    let outcome = settle(|is_first| {
        if !is_first {
            step.extrapolate()?;
        }
        step.predict(theta, change, velocity)?;
        step.assemble()?;
        Ok((step.solve()?, step.advance()?))
    })?;
    let wobbles = most_turn.is_finite() && theta > 0.5 && step.largest_wobble() > MOST_WOBBLE;
    let is_too_long = wobbles || step.largest_turn() > most_turn;
    Ok(if outcome == Outcome::Settled && is_too_long { Outcome::Diverged } else { outcome })
}

impl Integrator for GeneralizedAlpha {
    fn name(&self) -> &str {
        &self.name
    }

    fn step(&self, island: &mut Island, h: f64) -> Result<(), Error> {
        let is_done =
            step_in_halves(island, h, &|island, h, most_turn| self.attempt(island, h, most_turn))?;
        if is_done { island.ease_apart(h) } else { Ok(()) }
    }

    fn needs_consistent_start(&self) -> bool {
        true
    }
}
