//! The one measure of error that every solver reports.

use crate::{Form, Group, Law, Problem, Solution, with_row_count};

/// How far a solution is from obeying its problem's laws.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Residual {
    /// The largest error of any row, in that row's velocity unit (m/s or rad/s). It is infinite if
    /// any value is not finite.
    pub value: f64,
    /// The index of the group with that row.
    pub worst_group: Option<usize>,
}

impl Problem {
    /// The largest of |w (p − project(p − u / w))| over all rows, with w the row's
    /// [diagonal](Self::diagonal) (the mean over a friction disc). That is |u| on a row that holds.
    pub fn residual(&self, solution: &Solution) -> Residual {
        self.measure(solution, |_| true, |_| ())
    }

    /// The [residual](Self::residual) of the groups that are not equalities.
    pub fn inequality_residual(&self, solution: &Solution) -> Residual {
        self.measure(solution, |law| !matches!(law, Law::Equality), |_| ())
    }

    /// The [residual](Self::residual), leaving u = J v − b + C p of every row in `row_velocities`.
    pub fn evaluate(&self, solution: &Solution, row_velocities: &mut Vec<f64>) -> Residual {
        row_velocities.clear();
        self.measure(solution, |_| true, |u| row_velocities.extend_from_slice(u))
    }

    #[inline]
    fn measure(
        &self,
        solution: &Solution,
        counts: impl Fn(&Law) -> bool,
        mut visit: impl FnMut(&[f64]),
    ) -> Residual {
        let mut worst = Residual::default();
        if solution.impulses.len() != self.row_count()
            || solution.velocities.len() != self.free_velocities().len()
        {
            worst.value = f64::INFINITY;
            return worst;
        }
        for (index, group) in
            self.groups().iter().enumerate().filter(|(_, group)| counts(group.law()))
        {
            let value = with_row_count!(group.rows().len(), |N| {
                self.group_residual::<N>(group, solution, &mut visit)
            });
            if value > worst.value {
                worst = Residual { value, worst_group: Some(index) };
            }
        }
        worst
    }

    #[inline(always)]
    fn group_residual<const N: usize>(
        &self,
        group: &Group,
        solution: &Solution,
        visit: &mut impl FnMut(&[f64]),
    ) -> f64 {
        let own = |values: &[f64]| values[group.rows().start..].as_chunks::<N>().0[0];
        let mut u: [f64; N] = if let Form::Bodies(system) = self.form() {
            self.sized_row_velocities(system, group, solution)
        } else {
            let u = self.row_velocities(group, solution);
            std::array::from_fn(|k| u[k])
        };
        visit(&u);
        // Checked first, because a slack row would hide an infinite velocity.
        if !u.iter().sum::<f64>().is_finite() {
            return f64::INFINITY;
        }
        if !matches!(group.law(), Law::Equality) {
            discount_slack_rows(group.law(), own(&solution.impulses), own(&self.scale), &mut u);
        }
        u.iter().fold(0.0, |worst, e| if e.abs() > worst { e.abs() } else { worst })
    }
}

/// Turns row velocities into errors: a row that the projection moves has w (p − projected).
#[inline(always)]
fn discount_slack_rows<const N: usize>(law: &Law, p: [f64; N], mut w: [f64; N], u: &mut [f64; N]) {
    if matches!(law, Law::Cone { .. } | Law::ConvexCone { .. }) {
        for first in [1, 4] {
            if first + 1 < N {
                w[first] = 0.5 * (w[first] + w[first + 1]);
                w[first + 1] = w[first];
            }
        }
    }
    // A row that moves nothing has no scale of its own.
    let w = w.map(|w| if w > 0.0 { w } else { 1.0 });
    let trial: [f64; N] = std::array::from_fn(|k| p[k] - u[k] / w[k]);
    let mut projected = trial;
    match law {
        // Its rows are coupled, so the projection must be in the norm of the weights.
        Law::ConvexCone { .. } => law.project_weighted(&w, &mut projected),
        _ => law.project(&mut projected),
    }
    for k in 0..N {
        u[k] = if projected[k] == trial[k] { u[k] } else { w[k] * (p[k] - projected[k]) };
    }
}
