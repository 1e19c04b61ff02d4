//! The law that a soft row has during one substep.

/// ṙ − rate + compliance · p = 0.
#[derive(Clone, Copy, Default)]
pub(crate) struct SoftLaw {
    pub rate: f64,
    pub compliance: f64,
    /// The row's own inertia, which only an impedance has.
    pub inertia: f64,
    /// Whether its spring and its damper act wholly at the start of the step.
    pub is_explicit: bool,
}

/// The law of a soft locked row: (φ⁺ − end) / h + compliance · p = 0.
#[derive(Clone, Copy, Default)]
pub(crate) struct SoftLock {
    /// φ at the end of the step if the row bore nothing.
    pub end: f64,
    /// φ̇ at the start.
    pub start_rate: f64,
    /// What time and the curvature of the path add to J v in its mean rate.
    pub drift: f64,
    pub law: SoftLaw,
}

impl SoftLock {
    /// The row's mean rate in a step in which it took this impulse.
    pub fn mean_rate(&self, impulse: f64) -> f64 {
        self.law.rate - self.law.compliance * impulse
    }
}
