//! The one measure of error that every solver reports.

use crate::{Group, Law, MAX_GROUP_ROWS, Problem, Solution};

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
        self.measure(solution, |_| ())
    }

    /// The [residual](Self::residual), leaving u = J v − b + C p of every row in `row_velocities`.
    pub fn evaluate(&self, solution: &Solution, row_velocities: &mut Vec<f64>) -> Residual {
        row_velocities.clear();
        self.measure(solution, |u| row_velocities.extend(u.iter().copied()))
    }

    #[inline]
    fn measure(&self, solution: &Solution, mut visit: impl FnMut(&[f64])) -> Residual {
        let mut worst = Residual::default();
        if solution.impulses.len() != self.row_count()
            || solution.velocities.len() != self.free_velocities().len()
        {
            worst.value = f64::INFINITY;
            return worst;
        }
        for (index, group) in self.groups().iter().enumerate() {
            let u = self.row_velocities(group, solution);
            visit(&u[..group.rows().len()]);
            let value = self.group_residual(group, solution, u);
            if value > worst.value {
                worst = Residual { value, worst_group: Some(index) };
            }
        }
        worst
    }

    #[inline]
    fn group_residual(&self, group: &Group, solution: &Solution, mut errors: [f64; 6]) -> f64 {
        // Checked first, because a slack row would hide an infinite velocity.
        if !errors.iter().sum::<f64>().is_finite() {
            return f64::INFINITY;
        }
        if !matches!(group.law(), Law::Equality) {
            let (rows, impulses) = (group.rows(), &solution.impulses[group.rows()]);
            discount_slack_rows(group.law(), impulses, &self.scale[rows], &mut errors);
        }
        errors.iter().fold(0.0, |worst, e| if e.abs() > worst { e.abs() } else { worst })
    }
}

/// Turns row velocities into errors: a row that the projection moves has w (p − projected).
#[inline]
fn discount_slack_rows(law: &Law, impulses: &[f64], diagonal: &[f64], u: &mut [f64; 6]) {
    let rows = impulses.len();
    let mut w = [1.0; MAX_GROUP_ROWS];
    w.iter_mut().zip(diagonal).for_each(|(w, d)| *w = *d);
    for (disc, _) in law.discs(rows) {
        let (first, last) = (disc.start, disc.end - 1);
        w[first] = 0.5 * (w[first] + w[last]);
        w[last] = w[first];
    }
    let mut trial = [0.0; MAX_GROUP_ROWS];
    for k in 0..rows {
        // A row that moves nothing has no scale of its own.
        w[k] = if w[k] > 0.0 { w[k] } else { 1.0 };
        trial[k] = impulses[k] - u[k] / w[k];
    }
    let mut projected = trial;
    law.project(&mut projected[..rows]);
    for k in (0..rows).filter(|&k| projected[k] != trial[k]) {
        u[k] = w[k] * (impulses[k] - projected[k]);
    }
}
