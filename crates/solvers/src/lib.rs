//! Direct and iterative solvers for joints and frictional contact.
