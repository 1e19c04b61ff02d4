//! The tree against the joints' own errors and Jacobians.

mod joints;
