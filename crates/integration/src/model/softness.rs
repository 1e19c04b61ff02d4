//! How contacts, limits and joints give way.

use std::str::FromStr;

use crate::Error;
use crate::error::{Check, finite, not_negative, positive, require};

/// Which rows are soft. Those that have a [`Compliance`] always are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Softness {
    /// No others, but for [targets](crate::Joint::is_target).
    #[default]
    Hard,
    /// Also those that have an [`Impedance`], as all of an MJCF file's contacts, limits and equalities do.
    File,
}

impl Softness {
    /// `hard` or `file`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Hard => "hard",
            Self::File => "file",
        }
    }
}

impl FromStr for Softness {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let found = [Self::Hard, Self::File].into_iter().find(|own| own.name() == name);
        found.ok_or_else(|| Error::invalid("softness", format!("is {name:?}, not hard or file")))
    }
}

/// A spring and a damper in place of a rigid row. At the deflection r its force is −k r − c ṙ.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Compliance {
    /// k, in N/m or N m/rad.
    pub stiffness: f64,
    /// c, in N s/m or N m s/rad.
    pub damping: f64,
}

impl Compliance {
    /// From k and c, of which one must be above zero.
    pub const fn new(stiffness: f64, damping: f64) -> Self {
        Self { stiffness, damping }
    }

    /// Two that carry one load. Each damper sees its own spring's share of the deflection.
    pub(crate) fn in_series(self, other: Self) -> Self {
        let total = self.stiffness + other.stiffness;
        let share = if total > 0.0 {
            other.stiffness / total
        } else {
            other.damping / (self.damping + other.damping)
        };
        let damping = self.damping * share.powi(2) + other.damping * (1.0 - share).powi(2);
        Self::new(self.stiffness * share, damping)
    }

    pub(crate) fn check(&self) -> Check {
        not_negative("the stiffness", self.stiffness)?;
        not_negative("the damping", self.damping)?;
        require(self.stiffness + self.damping > 0.0, "a compliance needs stiffness or damping")
    }
}

/// Softness as MJCF states it: by the motion that a row aims for, whatever mass it carries.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Impedance {
    /// `solref`: a time constant and a damping ratio, or −stiffness and −damping for a unit mass.
    pub reference: [f64; 2],
    /// `solimp`: the impedance at no deflection and at a full one, that width, and the midpoint and the
    /// power of the curve between them.
    pub curve: [f64; 5],
    /// The row's inverse mass at the starting pose. A step fills it in from the model's masses.
    pub(crate) inverse_mass: f64,
    /// The deflection that a unit of the row counts as: half of a weld's `torquescale`, and otherwise 1.
    pub scale: f64,
    /// `refsafe`: whether the time constant is raised to two steps.
    pub is_step_limited: bool,
    /// `solmix`: whether two materials act in series. Otherwise their numbers are averaged.
    pub mixes_in_series: bool,
    /// The `impratio` of a pyramidal cone, whose edges make a contact stiffer. The cone here stays round.
    pub pyramid: Option<f64>,
}

impl Default for Impedance {
    /// MJCF's defaults.
    fn default() -> Self {
        Self {
            reference: [0.02, 1.0],
            curve: [0.9, 0.95, 0.001, 0.5, 2.0],
            inverse_mass: 0.0,
            scale: 1.0,
            is_step_limited: true,
            mixes_in_series: false,
            pyramid: None,
        }
    }
}

impl Impedance {
    /// The stiffness and the damping for a unit mass, with a time constant of at least `shortest`.
    pub(crate) fn gains(&self, shortest: f64) -> [f64; 2] {
        match self.reference {
            [time, ratio] if time > 0.0 => {
                let time = time.max(shortest);
                [(time * ratio).powi(-2), 2.0 / time]
            }
            [stiffness, damping] => [-stiffness, -damping],
        }
    }

    /// The impedance d at a deflection of this size.
    pub(crate) fn at(&self, deflection: f64) -> f64 {
        let [first, last, width, middle, power] = self.curve;
        let (x, middle, power) = ((deflection / width).min(1.0), inside(middle), power.max(1.0));
        let rise = match () {
            _ if width <= 0.0 => 0.5,
            _ if x == 1.0 => 1.0,
            _ if x <= middle => middle * (x / middle).powf(power),
            _ => 1.0 - (1.0 - middle) * ((1.0 - x) / (1.0 - middle)).powf(power),
        };
        inside(first) + rise * (inside(last) - inside(first))
    }

    /// d at a full deflection.
    pub(crate) fn at_full_width(&self) -> f64 {
        inside(self.curve[1])
    }

    /// That of a contact between two materials of equal priority.
    pub(crate) fn mixed(self, other: Self) -> Self {
        let (a, b) = (self.reference, other.reference);
        let is_timed = a[0] > 0.0 && b[0] > 0.0;
        let mut curve: [f64; 5] = std::array::from_fn(|k| 0.5 * (self.curve[k] + other.curve[k]));
        if !(self.mixes_in_series || other.mixes_in_series) {
            let mix = |k: usize| if is_timed { 0.5 * (a[k] + b[k]) } else { a[k].min(b[k]) };
            return Self { reference: [0, 1].map(mix), curve, ..self };
        }
        let harmonic = |x: f64, y: f64| if x * y > 0.0 { 2.0 * x * y / (x + y) } else { 0.0 };
        (0..2).for_each(|k| curve[k] = harmonic(self.curve[k], other.curve[k]));
        let ([k1, c1], [k2, c2]) = (self.gains(0.0), other.gains(0.0));
        let k = harmonic(k1, k2);
        // The damping ratios count by each surface's share of the strain energy.
        let c = match (k1 > 0.0, k2 > 0.0) {
            (true, true) => k.sqrt() * (k2 * c1 / k1.sqrt() + k1 * c2 / k2.sqrt()) / (k1 + k2),
            (true, false) => c2,
            (false, true) => c1,
            (false, false) => harmonic(c1, c2),
        };
        let reference = if is_timed { [2.0 / c, 0.5 * c / k.sqrt()] } else { [-k, -c] };
        Self { reference, curve, ..self }
    }

    pub(crate) fn check(&self) -> Check {
        finite("solref", &self.reference)?;
        finite("solimp", &self.curve)?;
        let [first, second] = self.reference.map(|entry| entry > 0.0);
        require(first == second, "both numbers of solref must be above zero, or neither")?;
        positive("the scale of a deflection", self.scale)?;
        self.pyramid.map_or(Ok(()), |ratio| positive("impratio", ratio))
    }
}

/// A share that stays as clear of 0 and 1 as in MuJoCo.
fn inside(share: f64) -> f64 {
    share.clamp(1e-4, 1.0 - 1e-4)
}

/// What makes a row soft.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Spring {
    Compliance(Compliance),
    Impedance(Impedance),
}

impl Spring {
    /// The one in force of the two that an item may have.
    #[inline]
    pub fn choose(
        compliance: Option<Compliance>,
        impedance: &Option<Impedance>,
        softness: Softness,
    ) -> Option<Self> {
        let of_file = || impedance.filter(|_| softness == Softness::File).map(Self::Impedance);
        compliance.map(Self::Compliance).or_else(of_file)
    }

    /// The same for a row of this inverse mass, which only an impedance asks for.
    pub fn weighed(self, inverse_mass: impl FnOnce() -> f64) -> Self {
        match self {
            Self::Impedance(own) => {
                Self::Impedance(Impedance { inverse_mass: inverse_mass(), ..own })
            }
            Self::Compliance(_) => self,
        }
    }

    /// Its stiffness and damping, if it has them in physical units.
    pub fn compliance(&self) -> Option<Compliance> {
        if let Self::Compliance(own) = self { Some(*own) } else { None }
    }
}

/// Checks the two that an item may have.
pub(super) fn check(compliance: &Option<Compliance>, impedance: &Option<Impedance>) -> Check {
    compliance.iter().try_for_each(Compliance::check)?;
    impedance.iter().try_for_each(Impedance::check)
}
