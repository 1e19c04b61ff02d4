use fastrand::Rng;
use linkwork_assembly::math::{Mat3, Twist};
use linkwork_assembly::nalgebra::{DMatrix, DVector, dmatrix};
use linkwork_assembly::{BodyMass, Islands, Law, Problem};

use crate::{forms, mixed, values};

#[test]
fn every_form_agrees_with_dense_algebra() {
    for seed in 0..10 {
        let forms = forms(seed);
        let bodies = &forms[0];
        let j = DMatrix::from(&bodies.jacobian().unwrap());
        let inverse = DMatrix::from(&bodies.mass_matrix().unwrap()).try_inverse().unwrap();
        let vector = DVector::from_column_slice;
        let delassus = &j * inverse * j.transpose();
        let w = &delassus + DMatrix::from_diagonal(&vector(bodies.compliance()));
        let p = values::<15>(&mut Rng::with_seed(seed));
        let u = &w * vector(&p) + &j * vector(bodies.free_velocities()) - vector(bodies.bias());
        for problem in &forms {
            let shifted = &delassus + DMatrix::identity(15, 15) * 0.25;
            assert!((DMatrix::from(&problem.delassus(0.25)) - shifted).amax() < 1e-12);
            assert!((DMatrix::from(&problem.condensed().0) - &w).amax() < 1e-12);
            let mut found = Vec::new();
            let residual = problem.evaluate(&problem.warm_start(&p).unwrap(), &mut found);
            assert!((vector(&found) - &u).amax() < 1e-12);
            let reference = bodies.residual(&bodies.warm_start(&p).unwrap());
            assert!((residual.value - reference.value).abs() < 1e-12);
            for group in problem.groups() {
                let (first, block) = (group.rows().start, problem.diagonal_block(group));
                for (i, k) in group.rows().flat_map(|i| group.rows().map(move |k| (i, k))) {
                    assert!((block[i - first][k - first] - w[(i, k)]).abs() < 1e-12);
                }
            }
        }
    }
}

#[test]
fn blocks_land_in_their_bodys_columns() {
    let mut problem = Problem::new();
    for mass in [1.0, 4.0] {
        let mass = BodyMass::new(mass, &(Mat3::identity() * 0.5)).unwrap();
        problem.add_body(mass, Twist::default()).unwrap();
    }
    let row = [[1.0, 0.0, 0.0, 0.0, 0.0, 3.0]];
    problem.add_group(Law::Equality, &[0.0], &[0.0], [(1, &row[..])]).unwrap();
    let jacobian = problem.jacobian().unwrap();
    assert_eq!(jacobian.triplet_iter().collect::<Vec<_>>(), [(0, 6, &1.0), (0, 11, &3.0)]);
    assert_eq!(problem.delassus(0.0).values(), [0.25 + 18.0]);
}

#[test]
fn bad_values_are_named() {
    let named = |error: linkwork_assembly::ProblemError, field: &str| {
        assert!(error.to_string().starts_with(field), "{error}");
    };
    let mut problem = mixed(0);
    problem.validate().unwrap();
    named(problem.warm_start(&[0.0]).unwrap_err(), "impulses");
    named(mixed(0).with_compliance(&[-1.0; 15]).unwrap().validate().unwrap_err(), "compliance");
    problem.add_group(Law::Equality, &[0.0], &[0.0], [(2, &[[f64::NAN; 6]][..])]).unwrap();
    named(problem.validate().unwrap_err(), "J of group 5 and body 2");
    problem.bias_mut()[3] = f64::INFINITY;
    named(problem.validate().unwrap_err(), "bias: entry 3");
    named(problem.add_group(Law::coulomb(-1.0), &[0.0; 3], &[0.0; 3], []).unwrap_err(), "law");
    let stale = [(9, &[[0.0; 6]][..])];
    named(problem.add_group(Law::Equality, &[0.0], &[0.0], stale).unwrap_err(), "blocks");
    named(BodyMass::new(1.0, &Mat3::zeros()).unwrap_err(), "body");
    named(Problem::lcp(&dmatrix![1.0, 2.0], &[0.0]).unwrap_err(), "columns of A");
    for mass in [dmatrix![1.0, 0.5; 0.0, 1.0], dmatrix![1.0, 2.0; 2.0, 1.0], DMatrix::zeros(2, 2)] {
        let jacobian = (&DMatrix::zeros(0, 2)).into();
        named(
            Problem::sparse((&mass).into(), jacobian, vec![0.0; 2], vec![], &[]).unwrap_err(),
            "M",
        );
    }
}

#[test]
fn islands_are_named_by_their_lowest_body() {
    let mut islands = Islands::new(6);
    [(4, 5), (1, 3), (5, 3), (0, 9)].into_iter().for_each(|(a, b)| islands.connect(a, b));
    let found: Vec<_> = (0..7).filter_map(|body| islands.island_of(body)).collect();
    assert_eq!(found, [0, 1, 2, 1, 1, 1]);
}
