//! The result of reading a model file.

use linkwork_integration::Model;

use crate::Warning;

/// A model, and everything in its file that was ignored, approximated or repaired.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Loaded {
    /// The model.
    pub model: Model,
    /// What differs from the file.
    pub warnings: Vec<Warning>,
}
