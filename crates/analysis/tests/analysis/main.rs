//! The analyses, against closed forms, a dense computation in minimal coordinates, and stepped motion.

mod accelerations;
mod contacts;
mod dense;
mod modes;
mod prescribed;
mod soft;
mod statics;
mod stewart;
mod support;
mod trajectories;
