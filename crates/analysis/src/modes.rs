//! Natural frequencies and mode shapes.

use std::f64::consts::TAU;

use linkwork_integration::Simulation;
use linkwork_integration::math::Vec3;
use nalgebra::DVector;

use crate::mechanism::{body_pose, moving_bodies};
use crate::spectrum::{eigenvalues, eigenvector};
use crate::{Equilibrium, Linearized, Result};

/// A mode is shown turning nothing by more than this, rad, and moving nothing by more than this share
/// of the mechanism's span.
const SHOWN_TURN: f64 = 0.25;
const SHOWN_SHARE: f64 = 0.15;

/// One natural motion about an equilibrium.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Mode {
    /// The frequency without damping, Hz. It is zero for a motion that nothing resists.
    pub frequency: f64,
    /// The motion of each entry of `qvel`, scaled to a modal mass of 1.
    pub shape: Vec<f64>,
    /// The mode's own damping as a share of the critical one; zero where the frequency is. It leaves
    /// out how dampers couple the modes, which the [poles](Linearized::poles) do not.
    pub damping_ratio: f64,
    /// The freedom that has most of the motion, in words.
    pub leader: String,
}

/// The modes of a mechanism, and the equilibrium that they are about.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Modes {
    /// By ascending frequency.
    pub modes: Vec<Mode>,
    /// The equilibrium, with its reactions and its linearised equations.
    pub equilibrium: Equilibrium,
}

/// The modes about the [stable equilibrium](Equilibrium::stable) that a simulation would settle in.
pub fn modes(simulation: &Simulation) -> Result<Modes> {
    let equilibrium = Equilibrium::stable(simulation)?;
    Ok(Modes { modes: solve(equilibrium.linearized()?)?, equilibrium })
}

/// Solves K x = ω² M x. Forces that are not conservative can make pairs of modes complex while
/// damping keeps them stable; such a pair gets its real frequency, and two shapes from its plane.
fn solve(linearized: &Linearized) -> Result<Vec<Mode>> {
    let modal = linearized.modal()?;
    let count = modal.stiffness.nrows();
    let squares = match modal.is_conservative {
        true => modal.stiffness.diagonal().iter().map(|&square| square.into()).collect(),
        false => eigenvalues(&modal.stiffness)?,
    };
    let mode = |(k, square): (usize, nalgebra::Complex<f64>)| {
        let mut own = DVector::from_fn(count, |i, _| f64::from(i == k));
        if !modal.is_conservative {
            let vector = eigenvector(&modal.stiffness, square, &own.add_scalar(1e-8))?;
            let phase = vector[if vector[k].norm_sqr() > 1e-2 { k } else { vector.icamax() }];
            own = vector.map(|entry| (entry / phase).re).normalize();
        }
        let is_neutral = !modal.is_conservative && square.re.abs() < 1e-12 * modal.stiffness.amax();
        let rate = if is_neutral { 0.0 } else { nalgebra::ComplexField::sqrt(square).re };
        let damping = own.dot(&(&modal.damping * &own));
        let mut shape = linearized.basis() * (&modal.shapes * own);
        shape *= shape[shape.component_div(&linearized.mechanism.units).iamax()].signum();
        Ok(Mode {
            frequency: rate / TAU,
            damping_ratio: if rate > 0.0 { 0.5 * damping / rate } else { 0.0 },
            leader: linearized.leader(&shape),
            shape: shape.as_slice().to_vec(),
        })
    };
    let mut modes = squares.into_iter().enumerate().map(mode).collect::<Result<Vec<_>>>()?;
    modes.sort_by(|a, b| a.frequency.total_cmp(&b.frequency));
    Ok(modes)
}

impl Modes {
    /// The frequencies, Hz.
    pub fn frequencies(&self) -> Vec<f64> {
        self.modes.iter().map(|mode| mode.frequency).collect()
    }

    /// The `qpos` of `count` instants of one cycle of a mode, at an amplitude that is plain to see and
    /// with the loops closed.
    pub fn cycle(&self, mode: &Mode, count: usize) -> Result<Vec<Vec<f64>>> {
        let (mechanism, shape) =
            (&self.equilibrium.linearized.mechanism, DVector::from(mode.shape.clone()));
        let mut moving = mechanism.simulation.clone();
        moving.set_qvel(&mode.shape)?;
        let (mut speed, mut low, mut high) =
            (0.0_f64, Vec3::repeat(f64::MAX), Vec3::repeat(f64::MIN));
        for body in moving_bodies(mechanism.model()) {
            let center = *body_pose(&moving, body)?.center();
            (low, high) = (low.inf(&center), high.sup(&center));
            speed = speed.max(moving.velocity(body)?.linear.norm());
        }
        let span = (high - low).norm() + 4.0 * mechanism.size;
        let mut amplitude =
            (SHOWN_TURN / mechanism.turn_of(&shape)?).min(SHOWN_SHARE * span / speed);
        let cycle = |amplitude: f64| -> Result<Vec<_>> {
            let swings = (0..count).map(|k| amplitude * (TAU * k as f64 / count as f64).sin());
            swings.map(|swing| Ok(mechanism.moved(&(&shape * swing))?.simulation.qpos()?)).collect()
        };
        // A loop may not close that far from the equilibrium.
        for _ in 0..4 {
            match cycle(amplitude) {
                Ok(poses) => return Ok(poses),
                Err(_) => amplitude /= 4.0,
            }
        }
        cycle(amplitude)
    }
}
