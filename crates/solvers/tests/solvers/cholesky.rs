use fastrand::Rng;
use linkwork_solvers::assembly::{Law, Problem};
use linkwork_solvers::{Auto, Cholesky, Newton, Settings, Solver, Status, check_conformance};
use nalgebra::{DMatrix, DVector};

use crate::heap::allocations;
use crate::mechanisms::{FALL, Mechanism, Vec3, solved, stack, vector};
use crate::random::{dense_velocities, distance, joint, tree, values};

/// The nearest velocities with J v = 0, by Gram-Schmidt with pivoting on the rows of J M^-½.
fn projected_velocities(problem: &Problem) -> Vec<f64> {
    let root = DMatrix::from(&problem.mass_matrix().unwrap()).diagonal().map(f64::sqrt);
    let jacobian = DMatrix::from(&problem.jacobian().unwrap());
    let scaled = jacobian.row_iter().map(|row| row.transpose().component_div(&root).normalize());
    let mut rows: Vec<DVector<f64>> = scaled.collect();
    let mut y = DVector::from(problem.free_velocities().to_vec()).component_mul(&root);
    while let Some(longest) = rows.iter().max_by(|a, b| a.norm().total_cmp(&b.norm()))
        && longest.norm() > 1e-9
    {
        let unit = longest.normalize();
        rows.iter_mut().chain([&mut y]).for_each(|row| *row -= &unit * unit.dot(row));
    }
    y.component_div(&root).as_slice().to_vec()
}

/// A chain that hangs straight down from the world, with `last` kilograms at its end.
fn chain(links: usize, last: f64) -> Problem {
    let mut chain = Mechanism::default();
    for link in 0..links {
        let (top, mass) = (-(link as f64), if link + 1 == links { last } else { 1.0 });
        chain.body(mass, Vec3::z() * (top - 0.5), [0.0, 0.0, -FALL, 0.0, 0.0, 0.0]);
        chain.ball(link, link.checked_sub(1), Vec3::z() * top);
    }
    chain.problem
}

#[test]
fn cholesky_conforms() {
    let outcome = check_conformance(&Cholesky::new());
    assert!(outcome.is_ok(), "{outcome}");
}

#[test]
fn random_trees_match_a_dense_solve() {
    let mut rng = Rng::with_seed(1);
    for bodies in (1..25).cycle().take(100) {
        let problem = tree(&mut rng, bodies, joint);
        for solver in [&Cholesky::new() as &dyn Solver, &Newton::new(), &Auto::new()] {
            let (solution, report) = solved(solver, &problem, 1e-10);
            assert!(distance(&solution.velocities, &dense_velocities(&problem)) < 1e-8);
            assert_eq!(report.factorizations, 1);
        }
    }
}

#[test]
fn redundant_loops_and_hubs_match_a_projection_at_any_scale() {
    let mut rng = Rng::with_seed(2);
    for case in 0..600 {
        let (mut mechanism, bodies) = (Mechanism::default(), 2 + case % 13);
        let (scale, axis) = ([1e-6, 1.0, 1e6][case % 3], vector(&mut rng));
        for _ in 0..bodies {
            mechanism.body(scale * 30f64.powf(rng.f64()), vector(&mut rng), values(&mut rng));
        }
        for index in 0..bodies + rng.usize(1..4) {
            let a = if index < bodies { index } else { rng.usize(..bodies) };
            let b = Some(if case % 4 == 0 { 0 } else { rng.usize(..=a) }).filter(|&b| b != a);
            match case % 5 {
                0 => mechanism.ball(a, b, vector(&mut rng)),
                1 => mechanism.hinge(a, b, vector(&mut rng), vector(&mut rng)),
                _ => mechanism.hinge(a, b, vector(&mut rng), axis),
            }
        }
        let (solution, _) = solved(&Cholesky::new(), &mechanism.problem, 1e-9);
        let error = distance(&solution.velocities, &projected_velocities(&mechanism.problem));
        assert!(error < 1e-6, "case {case}: {error}");
        assert!(solution.impulses.iter().all(|p| p.abs() < 1e7 * scale), "case {case}");
    }
}

#[test]
fn the_top_of_a_long_or_heavy_chain_carries_all_its_weight() {
    for (links, last) in [(100_000, 1.0), (30, 1e6), (1000, 1e6)] {
        let (solution, report) = solved(&Cholesky::new(), &chain(links, last), 1e-10);
        let weight = FALL * (links as f64 - 1.0 + last);
        assert!((solution.impulses[0] / weight - 1.0).abs() < 1e-7 && report.iterations <= 3);
    }
}

#[test]
fn a_hub_shares_its_momentum_with_every_spoke() {
    let (mut wheel, spokes) = (Mechanism::default(), 20_000);
    wheel.body(1.0, Vec3::zeros(), [0.0, 0.0, 1.0, 0.0, 0.0, 0.0]);
    for spoke in 1..=spokes {
        let angle = std::f64::consts::TAU * spoke as f64 / spokes as f64;
        let centre = Vec3::new(angle.cos(), angle.sin(), 0.0);
        wheel.body(1.0, centre, [0.0; 6]);
        wheel.ball(spoke, Some(0), centre);
    }
    let (solution, _) = solved(&Cholesky::new(), &wheel.problem, 1e-12);
    assert!((solution.velocities[2] * (spokes + 1) as f64 - 1.0).abs() < 1e-7);
}

#[test]
fn contradictory_rows_stall_with_small_impulses() {
    let mut mechanism = Mechanism::default();
    mechanism.body(1.0, Vec3::zeros(), [0.0; 6]);
    for speed in [1.0, 1.001] {
        mechanism.rows(Law::Equality, (0, None), (Vec3::y(), speed), &[Vec3::x()], &[]);
    }
    let (solution, report) =
        Cholesky::new().solve(&mechanism.problem, &Settings::default()).unwrap();
    assert_eq!(report.status, Status::Stalled);
    assert!(report.residual.value < 0.0011 && solution.impulses.iter().all(|p| p.abs() < 1.0));
}

#[test]
fn inequalities_are_refused_with_the_solvers_to_use() {
    let problem = stack(&[1.0], -Vec3::z(), 0.5);
    let error = Cholesky::new().solve(&problem, &Settings::default()).unwrap_err().to_string();
    assert!(error.contains("auto") && error.contains("pgs"), "{error}");
}

#[test]
fn factors_and_memory_are_reused() {
    let (mut problem, mut workspace) = (chain(50, 10.0), Cholesky::new().workspace());
    let mut solution = problem.cold_start();
    let mut step = || {
        workspace.prepare(&problem).unwrap();
        for pass in 0..3 {
            problem.bias_mut()[4] += 0.1;
            let report = workspace.solve(&problem, &Settings::default(), &mut solution).unwrap();
            assert_eq!((report.factorizations, report.iterations), (usize::from(pass == 0), 1));
        }
    };
    step();
    assert_eq!(allocations(step), 0);
}
