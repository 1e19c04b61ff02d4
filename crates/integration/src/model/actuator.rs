//! Motors and servos: from a control value to a force on a coordinate.

use super::muscle::time_constant;
use crate::error::{Check, finite, ordered, positive, require};
use crate::state::ActuatorState;
use crate::{BodyId, CoordinateId, FrameId, Muscle};

/// How an actuator's activation a follows its control u.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Dynamics {
    /// a = u.
    Instant,
    /// ȧ = u.
    Integrator,
    /// ȧ = (u − a) / τ with this τ in seconds, integrated exactly.
    Filter(f64),
    /// A muscle's filter, with u clamped to 0..=1.
    Muscle {
        /// The time constant of rising, s.
        rise: f64,
        /// The time constant of falling, s.
        fall: f64,
        /// The width in u − a over which one blends into the other.
        blend: f64,
    },
}

/// The surfaces by which an actuator pulls on whatever is within their [reach](crate::Material::reach).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Adhesion {
    /// The body that has them.
    pub body: BodyId,
    /// If that is fused from several links, the one whose colliders count.
    pub link: Option<FrameId>,
}

impl Adhesion {
    /// All surfaces of a body.
    pub const fn new(body: BodyId) -> Self {
        Self { body, link: None }
    }
}

/// An actuator of length l = gear · q. Its force is
/// f = (gain₀ + gain₁ l + gain₂ l̇) a + bias₀ + bias₁ l + bias₂ l̇, and it puts gear · f on q.
/// Negative bias₁ and bias₂ are integrated implicitly, so a servo is stable at any gain.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Actuator {
    /// For look-up and messages.
    pub name: String,
    /// The coordinate q that it drives.
    pub coordinate: CoordinateId,
    /// dl/dq.
    pub gear: f64,
    /// The gain's constant, length and speed terms.
    pub gain: [f64; 3],
    /// The bias's constant, length and speed terms.
    pub bias: [f64; 3],
    /// A muscle whose force is added to f.
    pub muscle: Option<Muscle>,
    /// How the activation follows the control.
    pub dynamics: Dynamics,
    /// Controls are clamped to this range.
    pub control_range: [f64; 2],
    /// The activation is clamped to this range.
    pub activation_range: [f64; 2],
    /// The force f is clamped to this range.
    pub force_range: [f64; 2],
    /// Surfaces whose contacts share f as a pull. The gear is then zero, so that q plays no part.
    pub adhesion: Option<Adhesion>,
    /// Whether it only keeps its place among the controls. The gear is then zero, and q may be any.
    #[doc(hidden)]
    pub is_idle: bool,
}

impl Actuator {
    /// A motor: it puts gear · u on the coordinate.
    pub fn motor(name: impl Into<String>, coordinate: impl Into<CoordinateId>, gear: f64) -> Self {
        const UNLIMITED: [f64; 2] = [f64::NEG_INFINITY, f64::INFINITY];
        Self {
            name: name.into(),
            coordinate: coordinate.into(),
            gear,
            gain: [1.0, 0.0, 0.0],
            bias: [0.0; 3],
            muscle: None,
            dynamics: Dynamics::Instant,
            control_range: UNLIMITED,
            activation_range: UNLIMITED,
            force_range: UNLIMITED,
            adhesion: None,
            is_idle: false,
        }
    }

    /// A position servo: f = kp (u − q) − kd q̇.
    pub fn servo(
        name: impl Into<String>,
        coordinate: impl Into<CoordinateId>,
        kp: f64,
        kd: f64,
    ) -> Self {
        Self { gain: [kp, 0.0, 0.0], bias: [0.0, -kp, -kd], ..Self::motor(name, coordinate, 1.0) }
    }

    /// The activation that acts during a step.
    #[inline(always)]
    pub(crate) fn acting(&self, control: f64, activation: f64) -> f64 {
        let [least, most] = self.control_range;
        if matches!(self.dynamics, Dynamics::Instant) {
            control.clamp(least, most)
        } else {
            activation
        }
    }

    /// That activation, and the one that a step of length `h` ends with.
    #[inline(always)]
    pub(crate) fn activate(&self, control: f64, activation: f64, h: f64) -> (f64, f64) {
        let acting = self.acting(control, activation);
        let is_instant = matches!(self.dynamics, Dynamics::Instant);
        (acting, if is_instant { acting } else { self.follow(control, activation, h) })
    }

    fn follow(&self, control: f64, activation: f64, h: f64) -> f64 {
        let control = control.clamp(self.control_range[0], self.control_range[1]);
        let next = match self.dynamics {
            Dynamics::Instant => control,
            Dynamics::Integrator => activation + h * control,
            Dynamics::Filter(tau) => activation - (control - activation) * (-h / tau).exp_m1(),
            Dynamics::Muscle { rise, fall, blend } => {
                let control = control.clamp(0.0, 1.0);
                let tau = time_constant([rise, fall, blend], control, activation);
                activation - (control - activation) * (-h / tau).exp_m1()
            }
        };
        next.clamp(self.activation_range[0], self.activation_range[1])
    }

    /// Where the activation ends if the control stays as it is. There is no such value for an
    /// integrator that has a control and no bound.
    #[doc(hidden)]
    pub fn settled_activation(&self, control: f64, activation: f64) -> Option<f64> {
        const FOR_EVER: f64 = 1e200;
        Some(self.activate(control, activation, FOR_EVER).1).filter(|end| end.abs() < 1e100)
    }

    /// c₀, c₁ and c₂ of f = c₀ + c₁ l + c₂ l̇ at this activation, near this length and speed.
    #[inline(always)]
    pub(crate) fn force_law(&self, activation: f64, length: f64, speed: f64) -> [f64; 3] {
        let mut law = [0, 1, 2].map(|k| self.gain[k] * activation + self.bias[k]);
        if let Some(muscle) = &self.muscle {
            let (force, by_speed) = muscle.force(length, speed, activation);
            law[0] += force - by_speed * speed;
            law[2] += by_speed;
        }
        law
    }

    /// f of an actuator of adhesion, which has no length and cannot push.
    pub(crate) fn pull(&self, state: &ActuatorState) -> f64 {
        let activation = self.acting(state.control, state.activation);
        let [least, most] = self.force_range;
        self.force_law(activation, 0.0, 0.0)[0].clamp(least, most).max(0.0)
    }

    pub(crate) fn check(&self) -> Check {
        require(
            self.adhesion.is_none() || self.gear == 0.0,
            "with adhesion the gear must be zero",
        )?;
        require(
            !self.is_idle || self.gear == 0.0,
            "the actuator is disabled or can move nothing, so its gear must be zero",
        )?;
        finite("the gear", [&self.gear])?;
        finite("the gain", &self.gain)?;
        finite("the bias", &self.bias)?;
        match self.dynamics {
            Dynamics::Filter(tau) => positive("the time constant", tau)?,
            Dynamics::Muscle { rise, fall, blend } => {
                positive("the time constant", rise).and(positive("the time constant", fall))?;
                finite("the width of the blend", [&blend])?;
            }
            Dynamics::Instant | Dynamics::Integrator => {}
        }
        self.muscle.as_ref().map_or(Ok(()), Muscle::check)?;
        ordered("the control range", self.control_range)?;
        ordered("the activation range", self.activation_range)?;
        ordered("the force range", self.force_range)
    }
}
