//! The account of a run's energy.

/// The share of the peak kinetic energy above which a remainder is worth a warning.
const TRUSTED_SHARE: f64 = 0.05;

/// Where the energy has come from and gone since [`start_ledger`](crate::Simulation::start_ledger), J:
///
/// ```text
/// change of energy = work() − losses() + remainder
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Ledger {
    /// The work of actuators, drives, efforts, and joints that move with time.
    pub actuators: f64,
    /// The work of applied forces and of [`Load`](crate::Load)s, beyond their potential energy.
    pub loads: f64,
    /// The work of kinematic bodies, through joints and contacts, and of running surfaces.
    pub kinematic: f64,
    /// What changes between steps added: impulses, and edits of the state or the model.
    pub edits: f64,
    /// The loss to friction, in contacts and joints.
    pub friction: f64,
    /// The loss to the dampers of coordinates and of soft joints.
    pub damping: f64,
    /// The loss at limits and along the normals of contacts.
    pub impacts: f64,
    /// The change of energy that none of these explain, which is the method's error.
    pub remainder: f64,
    /// The greatest kinetic energy so far.
    pub peak_kinetic: f64,
    /// The work of lifting every body by the depth of an overlap that goes unnoticed.
    pub(crate) resolution: f64,
}

impl Ledger {
    /// The work that was put in.
    pub fn work(&self) -> f64 {
        self.actuators + self.loads + self.kinematic + self.edits
    }

    /// The energy that the model's own laws took out.
    pub fn losses(&self) -> f64 {
        self.friction + self.damping + self.impacts
    }

    /// Each field with its name.
    #[doc(hidden)]
    pub fn entries(&self) -> [(&'static str, f64); 9] {
        [
            ("actuators", self.actuators),
            ("loads", self.loads),
            ("kinematic", self.kinematic),
            ("edits", self.edits),
            ("friction", self.friction),
            ("damping", self.damping),
            ("impacts", self.impacts),
            ("remainder", self.remainder),
            ("peak_kinetic", self.peak_kinetic),
        ]
    }

    /// Whether the remainder is negligible. At present that is within 5% of the peak kinetic energy, or
    /// too small to lift the bodies by 0.05 mm.
    pub fn is_balanced(&self) -> bool {
        self.remainder.abs() <= (TRUSTED_SHARE * self.peak_kinetic).max(self.resolution)
    }
}
