//! Seeded random problems, and a dense solve to compare with.

use fastrand::Rng;
use linkwork_solvers::assembly::{BodyMass, Law, Problem};
use nalgebra::{DMatrix, DVector, Matrix3};

pub fn values<const N: usize>(rng: &mut Rng) -> [f64; N] {
    std::array::from_fn(|_| 2.0 * rng.f64() - 1.0)
}

/// A tree of bodies. Each hangs from an earlier one, or from the world, by one group of `law`.
pub fn tree(
    rng: &mut Rng,
    bodies: usize,
    mut law: impl FnMut(&mut Rng) -> (Law, usize),
) -> Problem {
    let mut problem = Problem::new();
    for body in 0..bodies {
        let root = Matrix3::from_row_slice(&values::<9>(rng));
        let inertia = root * root.transpose() + Matrix3::identity();
        let mass = BodyMass::new(0.5 + 2.0 * rng.f64(), &inertia).unwrap();
        problem.add_body(mass, values::<6>(rng).into()).unwrap();
        let (law, rows) = law(rng);
        let mut block = || (0..rows).map(|_| values::<6>(rng)).collect::<Vec<_>>();
        let (own, other) = (block(), block());
        let parent = rng.usize(..=body);
        let blocks = [(body, &own[..]), (parent, &other[..])];
        let blocks = blocks.into_iter().take(if parent == body { 1 } else { 2 });
        let compliance = vec![if rng.u8(..4) == 0 { rng.f64() } else { 0.0 }; rows];
        problem.add_group(law, &values::<6>(rng)[..rows], &compliance, blocks).unwrap();
    }
    problem
}

pub fn joint(rng: &mut Rng) -> (Law, usize) {
    (Law::Equality, rng.usize(1..=5))
}

pub fn any_law(rng: &mut Rng) -> (Law, usize) {
    let cone = Law::Cone { sliding: 0.3, torsional: 0.1, rolling: 0.05 };
    match rng.u8(..5) {
        0 => (Law::Equality, rng.usize(1..=3)),
        1 => (Law::UNILATERAL, rng.usize(1..=2)),
        2 => (Law::Bounded { lower: -0.2, upper: 0.1 }, rng.usize(1..=3)),
        3 => (cone, 3),
        _ => (cone, 4),
    }
}

/// The velocities of a problem of independent equalities, by LU on J M⁻¹ Jᵀ + C.
pub fn dense_velocities(problem: &Problem) -> Vec<f64> {
    let j = DMatrix::from(&problem.jacobian().unwrap());
    let response = DMatrix::from(&problem.mass_matrix().unwrap()).lu().solve(&j.transpose());
    let response = response.unwrap();
    let w = &j * &response + DMatrix::from_diagonal(&DVector::from(problem.compliance().to_vec()));
    let free = DVector::from(problem.free_velocities().to_vec());
    let impulses = w.lu().solve(&(DVector::from(problem.bias().to_vec()) - j * &free)).unwrap();
    (free + response * impulses).as_slice().to_vec()
}

pub fn distance(a: &[f64], b: &[f64]) -> f64 {
    assert_eq!(a.len(), b.len());
    a.iter().zip(b).map(|(a, b)| (a - b).powi(2)).sum::<f64>().sqrt()
}
