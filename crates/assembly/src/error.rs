//! Why a problem could not be built.

/// A problem whose parts do not fit together.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum ProblemError {
    /// A field has the wrong size, or a value that it cannot take.
    #[error("{field}: {cause}")]
    #[non_exhaustive]
    Invalid {
        /// The field at fault.
        field: String,
        /// What is wrong with it.
        cause: String,
    },
}

impl ProblemError {
    #[cold]
    pub(crate) fn invalid(field: impl Into<String>, cause: impl Into<String>) -> Self {
        Self::Invalid { field: field.into(), cause: cause.into() }
    }

    /// The same cause, under the name that the caller knows the field by.
    #[cold]
    pub(crate) fn within(self, field: impl Into<String>) -> Self {
        match self {
            Self::Invalid { cause, .. } => Self::invalid(field, cause),
        }
    }
}
