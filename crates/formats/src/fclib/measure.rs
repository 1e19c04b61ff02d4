//! The error by which FCLIB judges a solution.

use linkwork_assembly::{Law, MAX_GROUP_ROWS, Problem, ProblemError};

/// ‖r − P(r − û)‖ / ‖q‖ for the impulses r, where û = u + (μ ‖uₜ‖, 0, 0) and P projects on each
/// friction cone. If q is zero the error is not divided. A group with another law uses
/// [`Law::project`] and û = u.
pub fn error(problem: &Problem, impulses: &[f64]) -> Result<f64, ProblemError> {
    let solution = problem.warm_start(impulses)?;
    let mut distance: f64 = 0.0;
    for group in problem.groups() {
        let (r, u) = (&impulses[group.rows()], problem.row_velocities(group, &solution));
        let mut z = [0.0; MAX_GROUP_ROWS];
        (0..r.len()).for_each(|k| z[k] = r[k] - u[k]);
        match (*group.law(), r.len()) {
            (Law::Cone { sliding, .. }, 3) => {
                z[0] -= sliding * u[1].hypot(u[2]);
                project_on_cone(sliding, &mut z);
            }
            (law, rows) => law.project(&mut z[..rows]),
        }
        distance = r.iter().zip(z).fold(distance, |sum, (r, z)| sum.hypot(r - z));
    }
    let scale = problem.free_row_velocities().into_iter().fold(0.0, f64::hypot);
    Ok(if scale > 0.0 { distance / scale } else { distance })
}

/// Moves z to the nearest point with ‖zₜ‖ ≤ μ zₙ.
fn project_on_cone(mu: f64, z: &mut [f64]) {
    let tangent = z[1].hypot(z[2]);
    if mu * tangent <= -z[0] {
        z.fill(0.0);
    } else if tangent > mu * z[0] {
        z[0] = (z[0] + mu * tangent) / (1.0 + mu * mu);
        let shrink = mu * z[0] / tangent;
        z[1..].iter_mut().for_each(|z| *z *= shrink);
    }
}
