//! What an integrator remembers from one step to the next.

/// Two numbers for each velocity of the model.
#[derive(Clone, Debug, Default)]
pub(crate) struct Memory {
    /// The hash of the integrator's name.
    pub owner: u64,
    /// Both are empty if no body has any.
    pub bodies: Vec<Option<[[f64; 2]; 6]>>,
    pub coordinates: Vec<[f64; 2]>,
}
