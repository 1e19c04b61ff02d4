//! What surfaces are made of.

use linkwork_math::Vec3;

use super::softness;
use crate::error::{Check, finite, not_negative, require};
use crate::{Compliance, Impedance};

/// The greatest reach or margin, m. The search for contacts gives up on lengths that could overflow.
const FARTHEST: f64 = 1e9;

/// How a surface grips, bounces and gives way.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Material {
    /// Coulomb's μ in sliding, and at rest unless there is a `static_friction`.
    pub friction: f64,
    /// The greatest torque about the normal for a unit normal force, m.
    pub torsional_friction: f64,
    /// The greatest torque against rolling for a unit normal force, m.
    pub rolling_friction: f64,
    /// The share of the speed of impact that a hard contact gives back, from 0 to 1.
    pub restitution: f64,
    /// The most rows that a contact has: 1 (no friction), 3 (sliding), 4 (and torsional) or 6 (and
    /// rolling). Friction with a zero coefficient takes no rows in any case.
    pub max_rows: usize,
    /// Where two materials differ in priority, the higher one decides alone.
    pub priority: i32,
    /// μ of a contact that is not sliding. It is at least `friction`.
    pub static_friction: Option<f64>,
    /// A direction that has another μ. `friction` then holds across it.
    pub anisotropy: Option<Anisotropy>,
    /// The spring and damper at each point of contact, along the normal.
    pub compliance: Option<Compliance>,
    /// Its softness under [`Softness::File`](crate::Softness::File), if it has no compliance.
    pub impedance: Option<Impedance>,
    /// How far out from the surface the `impedance` begins to push, m.
    pub margin: f64,
    /// The force with which each point of contact can pull, N.
    pub adhesion: f64,
    /// How far out from the surface adhesion acts, that of actuators included, m.
    pub reach: f64,
}

/// Sliding friction that differs along one direction, as on a skate. Its limit is an ellipse.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Anisotropy {
    /// μ along the direction.
    pub friction: f64,
    /// The direction in the body's frame, which each contact projects onto its plane. With `None` it is
    /// MJCF's first tangent: the world's y axis, or z where the normal is within 60° of y.
    pub axis: Option<Vec3>,
    /// In the material of a contact or a pair, whether that body is the second collider's.
    pub is_on_second: bool,
}

impl Anisotropy {
    /// The coefficient `friction` along `axis` of the body's frame.
    pub const fn new(axis: Vec3, friction: f64) -> Self {
        Self { friction, axis: Some(axis), is_on_second: false }
    }
}

impl Default for Material {
    fn default() -> Self {
        Self::with_friction(0.5)
    }
}

impl Material {
    /// A material with sliding friction alone.
    pub const fn with_friction(friction: f64) -> Self {
        Self {
            friction,
            torsional_friction: 0.0,
            rolling_friction: 0.0,
            restitution: 0.0,
            max_rows: 6,
            priority: 0,
            static_friction: None,
            anisotropy: None,
            compliance: None,
            impedance: None,
            margin: 0.0,
            adhesion: 0.0,
            reach: 0.0,
        }
    }

    /// The same material, with a spring and a damper at each point of contact.
    #[must_use]
    pub const fn with_compliance(self, compliance: Compliance) -> Self {
        Self { compliance: Some(compliance), ..self }
    }

    /// Whether a contact of this material is a spring.
    #[cfg(feature = "collision")]
    pub(crate) fn is_soft(&self, softness: crate::Softness) -> bool {
        super::Spring::choose(self.compliance, &self.impedance, softness).is_some()
    }

    /// The material of a contact between two. The one of higher priority decides. Otherwise it has the
    /// larger of each coefficient, the sum of the adhesions, and the compliances in series. Margins
    /// and reaches add up in any case.
    #[must_use]
    pub fn combined(&self, other: &Self) -> Self {
        let mut both = self.rigid_with(other);
        let (own, others) = (
            self.anisotropy.map(|own| Anisotropy { is_on_second: false, ..own }),
            other.anisotropy.map(|own| Anisotropy { is_on_second: true, ..own }),
        );
        if self.priority == other.priority {
            let against = |grain: Anisotropy, plain: &Self| Anisotropy {
                friction: grain.friction.max(plain.friction),
                ..grain
            };
            both.anisotropy =
                own.map(|own| against(own, other)).or(others.map(|own| against(own, self)));
            both.static_friction = either(self.static_friction, other.static_friction, f64::max)
                .map(|largest| largest.max(both.friction));
            both.compliance = either(self.compliance, other.compliance, Compliance::in_series);
            both.impedance = either(self.impedance, other.impedance, Impedance::mixed);
            both.adhesion = self.adhesion + other.adhesion;
        } else {
            both.anisotropy = if self.priority > other.priority { own } else { others };
        }
        Self { margin: self.margin + other.margin, reach: self.reach + other.reach, ..both }
    }

    /// The part of [`combined`](Self::combined) that every contact needs: the fields up to the priority.
    #[inline(always)]
    pub(crate) fn rigid_with(&self, other: &Self) -> Self {
        if self.priority != other.priority {
            return if self.priority > other.priority { *self } else { *other };
        }
        Self {
            friction: self.friction.max(other.friction),
            torsional_friction: self.torsional_friction.max(other.torsional_friction),
            rolling_friction: self.rolling_friction.max(other.rolling_friction),
            restitution: self.restitution.max(other.restitution),
            max_rows: self.max_rows.max(other.max_rows),
            ..*self
        }
    }

    /// The sliding, torsional and rolling coefficients that `max_rows` leaves in force.
    #[inline]
    pub(crate) fn coefficients(&self) -> [f64; 3] {
        [(3, self.friction), (4, self.torsional_friction), (6, self.rolling_friction)]
            .map(|(rows, coefficient)| if self.max_rows >= rows { coefficient } else { 0.0 })
    }

    /// μ along the anisotropy, or in every direction if there is none.
    pub(crate) fn friction_along(&self) -> f64 {
        self.anisotropy.map_or(self.friction, |own| own.friction)
    }

    pub(crate) fn check(&self) -> Check {
        not_negative("friction", self.friction)?;
        not_negative("torsional friction", self.torsional_friction)?;
        not_negative("rolling friction", self.rolling_friction)?;
        require((0.0..=1.0).contains(&self.restitution), "restitution must be from 0 to 1")?;
        require([1, 3, 4, 6].contains(&self.max_rows), "a contact has 1, 3, 4 or 6 rows")?;
        if let Some(at_rest) = self.static_friction {
            not_negative("static friction", at_rest)?;
            let cause = format!("static friction {at_rest} is below the sliding {}", self.friction);
            require(at_rest >= self.friction, &cause)?;
        }
        not_negative("the friction along an axis", self.friction_along())?;
        let mut axes = self.anisotropy.iter().filter_map(|own| own.axis);
        let is_direction = axes.all(|axis| axis.norm_squared().is_normal());
        require(is_direction, "the axis of friction must be finite and not zero")?;
        softness::check(&self.compliance, &self.impedance)?;
        finite("the margin", [&self.margin])?;
        not_negative("adhesion", self.adhesion)?;
        not_negative("the reach of adhesion", self.reach)?;
        require(
            self.reach.max(self.margin.abs()) <= FARTHEST,
            "the reach and the margin must be within 1e9 m",
        )
    }
}

/// Two values merged, or the only one.
fn either<T: Copy>(a: Option<T>, b: Option<T>, merge: fn(T, T) -> T) -> Option<T> {
    a.zip(b).map(|(a, b)| merge(a, b)).or(a).or(b)
}
