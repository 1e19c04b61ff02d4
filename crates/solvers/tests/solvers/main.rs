//! Every solver against closed forms and dense solves.

mod conformance;
mod heap;
mod pgs;
mod random;
