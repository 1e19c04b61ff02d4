//! Every solver against closed forms and dense solves.

mod admm;
mod cholesky;
mod conformance;
mod convex;
mod factorizations;
mod heap;
mod lemke;
mod mechanisms;
mod newton;
mod pgs;
mod pile;
mod random;
mod soft;
