//! Every solver against closed forms and dense solves.

mod cholesky;
mod conformance;
mod heap;
mod mechanisms;
mod newton;
mod pgs;
mod random;
