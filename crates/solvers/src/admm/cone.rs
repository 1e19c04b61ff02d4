//! A friction cone as a convex set, with one disc each for sliding, spin and rolling.

use linkwork_assembly::Law;

fn norm(values: &[f64]) -> f64 {
    values.iter().map(|x| x * x).sum::<f64>().sqrt()
}

/// The De Saxcé term Σ μ ‖uₜ‖ of a group's normal row; zero for a law without friction.
pub(super) fn de_saxce(law: &Law, u: &[f64]) -> f64 {
    law.discs(u.len()).map(|(rows, mu)| mu * norm(&u[rows])).sum()
}

/// Moves p to the nearest admissible point, in the norm with these weights. The rows of one disc
/// share a weight.
pub(super) fn project(law: &Law, weights: &[f64], p: &mut [f64]) {
    // The normal part n minimises w₀ (n − p₀)² + Σ w max(0, ‖pₜ‖ − μ n)². Newton's method from
    // below releases a disc at each step or stops, so it is exact after one step a disc.
    let mut normal = p[0];
    for _ in law.discs(p.len()) {
        let (mut pull, mut stiffness) = (weights[0] * p[0], weights[0]);
        for (rows, mu) in law.discs(p.len()) {
            let (weight, length) = (weights[rows.start], norm(&p[rows]));
            if length > mu * normal {
                pull += weight * mu * length;
                stiffness += weight * mu * mu;
            }
        }
        normal = pull / stiffness;
    }
    p[0] = normal;
    law.project(p);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_admissible_point_is_nearer_than_the_projection() {
        let law = Law::Cone { sliding: 0.8, torsional: 0.3, rolling: 1.5 };
        let weights = [1.0, 3.0, 3.0, 0.2, 7.0, 7.0];
        let mut random = fastrand::Rng::with_seed(0);
        let mut point = || -> [f64; 6] { std::array::from_fn(|_| 4.0 * random.f64() - 2.0) };
        for _ in 0..2000 {
            let (start, mut other) = (point(), point());
            let mut nearest = start;
            project(&law, &weights, &mut nearest);
            law.project(&mut other);
            let terms =
                (0..6).map(|k| weights[k] * (start[k] - nearest[k]) * (other[k] - nearest[k]));
            assert!(terms.sum::<f64>() < 1e-12);
        }
    }
}
