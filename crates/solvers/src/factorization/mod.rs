//! The extension point for sparse linear systems, its built-in back ends, and their use by solvers.

mod auto;
mod dense;
mod export;
#[cfg(feature = "faer")]
mod faer;
mod interface;
mod system;
mod tiles;

use std::sync::Arc;

pub use auto::AutoFactorization;
pub use dense::Dense;
pub use interface::{Factorization, Factors};
pub(crate) use system::{Backend, LinearSystem, Redundancy};
pub use tiles::Tiles;

#[cfg(feature = "faer")]
pub use self::faer::Faer;

/// Every built-in factorisation, the default one first.
pub fn built_in_factorizations() -> Vec<Arc<dyn Factorization>> {
    vec![
        Arc::new(AutoFactorization::new()),
        Arc::new(Tiles::new()),
        #[cfg(feature = "faer")]
        Arc::new(Faer::new()),
        Arc::new(Dense::new()),
    ]
}
