//! How far the inequality rows of a mechanism move for a unit impulse, while its joints hold.
//!
//! The diagonal of J M⁻¹ Jᵀ is that of loose bodies. A finger with armature, or a light link on a
//! heavy arm, responds thousands of times less. The true response is the variance of a row's
//! velocity when every body and every soft joint row is given noise in proportion to its own
//! compliance, and the joints are then solved. A few samples give its size.

use linkwork_assembly::{BodySystem, Law, Problem, Solution};

use crate::buffers::refill;
use crate::error::SolveError;
use crate::mass_root::MassRoot;
use crate::space::Joints;

/// A row that joints lock has no response of its own, so it keeps this share of its free one.
pub(super) const LOCKED_SHARE: f64 = 1e-4;
/// The estimate is usually within a factor of two.
const SAMPLES: usize = 8;

#[derive(Default)]
pub(super) struct Responses {
    /// One for each row, with its compliance. An equality has its free response.
    pub rows: Vec<f64>,
    noise: Vec<f64>,
    sample: Solution,
}

impl Responses {
    /// Takes the diagonal of J M⁻¹ Jᵀ + C.
    pub fn set_free(&mut self, problem: &Problem) {
        self.rows.clear();
        for group in problem.groups() {
            self.rows.extend_from_slice(&problem.diagonal(group)[..group.rows().len()]);
        }
    }

    /// Estimates them through the joints, whose last measurement it overwrites.
    pub fn estimate(
        &mut self,
        problem: &Problem,
        system: &BodySystem,
        joints: &mut Joints,
    ) -> Result<(), SolveError> {
        let Self { rows, noise, sample } = self;
        let mut random = fastrand::Rng::with_seed(0);
        let mut sign = move || if random.bool() { 1.0 } else { -1.0 };
        refill(rows, problem.row_count(), 0.0);
        for _ in 0..SAMPLES {
            refill(&mut sample.impulses, problem.row_count(), 0.0);
            sample.velocities.clear();
            for mass in system.masses() {
                sample.velocities.extend(MassRoot::new(mass).velocity(&[(); 6].map(|()| sign())));
            }
            noise.clear();
            noise.extend(problem.compliance().iter().map(|c| sign() * c.sqrt()));
            joints.measure(problem, system, sample);
            joints.remeasure(noise, problem.bias());
            joints.correct(problem, system, sample)?;
            for group in problem.groups().iter().filter(|group| *group.law() != Law::Equality) {
                for (row, u) in group.rows().zip(problem.row_velocities(group, sample)) {
                    rows[row] += (u + problem.bias()[row]).powi(2) / SAMPLES as f64;
                }
            }
        }
        for group in problem.groups() {
            let least = if *group.law() == Law::Equality { 1.0 } else { LOCKED_SHARE };
            for (row, free) in group.rows().zip(problem.diagonal(group)) {
                rows[row] = (rows[row] + problem.compliance()[row]).max(least * free).min(free);
            }
        }
        Ok(())
    }
}
