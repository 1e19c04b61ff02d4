//! Problems, their matrices and their files, against dense algebra and closed forms.

mod file;
mod laws;
mod matrices;
mod rank;

use fastrand::Rng;
use linkwork_assembly::math::Mat3;
use linkwork_assembly::{BodyMass, Law, Problem};

fn values<const N: usize>(rng: &mut Rng) -> [f64; N] {
    std::array::from_fn(|_| 2.0 * rng.f64() - 1.0)
}

/// Four bodies under every law, with groups that touch none to three of them.
fn mixed(seed: u64) -> Problem {
    let (rng, mut problem) = (&mut Rng::with_seed(seed), Problem::new());
    for _ in 0..4 {
        let root = Mat3::from_row_slice(&values::<9>(rng));
        let mass = BodyMass::new(0.1 + rng.f64(), &(root * root.transpose() + Mat3::identity()));
        problem.add_body(mass.unwrap(), values::<6>(rng).into()).unwrap();
    }
    let cone = Law::Cone { sliding: 0.3, torsional: 0.02, rolling: 0.01 };
    let capped = Law::Bounded { lower: f64::NEG_INFINITY, upper: 0.5 };
    let groups: [(Law, usize, &[usize]); 5] = [
        (Law::Equality, 3, &[1, 0]),
        (cone, 6, &[2]),
        (capped, 2, &[3, 0, 2]),
        (Law::coulomb(0.5), 3, &[1, 3]),
        (Law::UNILATERAL, 1, &[]),
    ];
    for (law, rows, bodies) in groups {
        let entries: Vec<_> = (0..rows * bodies.len()).map(|_| values::<6>(rng)).collect();
        let blocks = bodies.iter().copied().zip(entries.chunks(rows));
        let (bias, compliance) = (values::<6>(rng), values::<6>(rng).map(|c| c.max(0.0)));
        problem.add_group(law, &bias[..rows], &compliance[..rows], blocks).unwrap();
    }
    problem
}

/// One problem in each of the three forms.
fn forms(seed: u64) -> [Problem; 3] {
    let bodies = mixed(seed);
    let groups: Vec<_> = bodies.groups().iter().map(|g| (*g.law(), g.rows().len())).collect();
    let (mass, jacobian) = (bodies.mass_matrix().unwrap(), (&bodies.jacobian().unwrap()).into());
    let (free, bias) = (bodies.free_velocities().to_vec(), bodies.bias().to_vec());
    let sparse = Problem::sparse(mass, jacobian, free, bias, &groups);
    let explicit = Problem::explicit(bodies.delassus(0.0), &bodies.free_row_velocities(), &groups);
    let [sparse, explicit] =
        [sparse, explicit].map(|form| form.unwrap().with_compliance(bodies.compliance()).unwrap());
    [bodies, sparse, explicit]
}
