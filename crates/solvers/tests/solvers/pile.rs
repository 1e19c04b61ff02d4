//! `auto` on many bodies that only touch, where it starts in single precision.

use fastrand::Rng;
use linkwork_solvers::assembly::{Law, Problem};
use linkwork_solvers::{Auto, Newton, Settings, Solver, Status};

use crate::heap::allocations;
use crate::mechanisms::{FALL, Mechanism, Vec3, packing, solved, stack};
use crate::random::distance;

/// The same problem with rows that give way by this share of their own response.
fn softened(problem: Problem, share: f64) -> Problem {
    let rows = problem.groups().iter().flat_map(|group| group.rows().map(move |_| group));
    let compliance: Vec<f64> = rows.map(|group| share * problem.diagonal(group)[0]).collect();
    problem.with_compliance(&compliance).unwrap()
}

#[test]
fn packings_converge_at_any_friction_and_scale() {
    let mut rng = Rng::with_seed(1);
    for mu in [0.0, 0.1, 0.5, 0.9] {
        for (side, scale) in [(3, 1e-9), (4, 1.0), (5, 1e9)] {
            solved(&Auto::new(), &packing(&mut rng, side, Law::coulomb(mu), scale), 1e-8);
        }
    }
}

/// Without friction the problem is convex, and its velocities are unique.
#[test]
fn frictionless_packings_move_as_in_double_precision() {
    let mut rng = Rng::with_seed(2);
    for law in [Law::UNILATERAL, Law::coulomb(0.0)] {
        for share in [0.0, 1e-3] {
            let problem = softened(packing(&mut rng, 5, law, 1.0), share);
            let (found, report) = solved(&Auto::new(), &problem, 1e-10);
            let expected = solved(&Newton::new(), &problem, 1e-10).0;
            assert!(report.factorizations > 0);
            assert!(distance(&found.velocities, &expected.velocities) < 1e-7);
        }
    }
}

#[test]
fn a_tower_on_a_slope_slides_as_one_body() {
    // A low friction keeps it from toppling, and all that the upper boxes need is as much.
    let (mu, sin, cos) = (0.02, 0.03_f64.sin(), 0.03_f64.cos());
    let problem = stack(&[1.0; 12], FALL * Vec3::new(0.6 * sin, 0.8 * sin, -cos), mu);
    let speed = FALL * (sin - mu * cos);
    let expected = [0.6 * speed, 0.8 * speed, 0.0, 0.0, 0.0, 0.0].repeat(12);
    assert!(distance(&solved(&Auto::new(), &problem, 1e-10).0.velocities, &expected) < 1e-7);
}

#[test]
fn a_tower_too_stiff_for_single_precision_is_still_solved() {
    let mut masses = [1.0; 150];
    masses[149] = 5e3;
    let solution = solved(&Auto::new(), &stack(&masses, -FALL * Vec3::z(), 0.5), 1e-9).0;
    let carried: f64 = solution.impulses[..12].iter().step_by(3).sum();
    assert!((carried / (FALL * masses.iter().sum::<f64>()) - 1.0).abs() < 1e-6);
}

/// Rows of unit cubes, each resting by four corners on each of the two below it.
fn pyramid(rows: usize) -> Problem {
    let mut pyramid = Mechanism::default();
    for (row, column) in (0..rows).flat_map(|row| (0..rows - row).map(move |column| (row, column)))
    {
        let base = Vec3::new(1.05 * (column as f64 + 0.5 * row as f64), 0.0, row as f64);
        let body = pyramid.body(1.0, base + 0.5 * Vec3::z(), [0.0, 0.0, -FALL, 0.0, 0.0, 0.0]);
        for (x, side) in [(-0.5, 1), (-0.025, 1), (0.025, 0), (0.5, 0)] {
            let below = (row > 0).then(|| body - (rows - row) - side);
            for y in [-0.5, 0.5] {
                pyramid.contact(body, below, base + Vec3::new(x, y, 0.0), Vec3::z(), 0.5);
            }
        }
    }
    pyramid.problem
}

#[test]
fn what_stands_still_is_solved_to_the_target() {
    let mut settings = Settings::default();
    settings.target = 1e-9;
    for problem in [stack(&[1.0; 20], -FALL * Vec3::z(), 0.5), pyramid(10), pyramid(20)] {
        let report = Auto::new().solve(&problem, &settings).unwrap().1;
        assert!(report.residual.value <= 1e-9, "{report:?}");
    }
}

#[test]
fn a_solve_cut_short_keeps_its_limit_and_reports_its_true_residual() {
    let problem = packing(&mut Rng::with_seed(3), 5, Law::coulomb(0.5), 1.0);
    for limit in 1..6 {
        let mut settings = Settings::with_tolerance(1e-12);
        (settings.iterations, settings.history) = (Some(limit), true);
        let (solution, report) = Auto::new().solve(&problem, &settings).unwrap();
        assert_eq!(report.status, Status::IterationLimit);
        assert_eq!((report.iterations, report.history.len()), (limit, limit));
        assert_eq!(report.residual, problem.residual(&solution));
        assert!(report.residual.value <= report.history[0]);
    }
}

#[test]
fn a_workspace_forgets_earlier_piles_and_needs_no_new_memory_for_a_repeat() {
    let mut rng = Rng::with_seed(4);
    let piles = [5, 3, 4].map(|side| packing(&mut rng, side, Law::coulomb(0.5), 1.0));
    let (mut workspace, settings) = (Auto::new().workspace(), Settings::default());
    for problem in &piles {
        let mut solutions = [problem.cold_start(), problem.cold_start()];
        let counts = solutions.each_mut().map(|solution| {
            allocations(|| {
                workspace.prepare(problem).unwrap();
                workspace.solve(problem, &settings, solution).unwrap();
            })
        });
        let fresh = Auto::new().solve(problem, &settings).unwrap().0;
        assert!(solutions.iter().all(|solution| *solution == fresh));
        assert_eq!(counts[1], 0);
    }
}

/// It takes about four times the steps, and twelve times if a step leaves out how the limits of spin
/// and rolling follow the load.
#[test]
fn strong_rolling_friction_follows_its_load() {
    let steps = |law| -> usize {
        let mut rng = Rng::with_seed(5);
        let mut one = || solved(&Auto::new(), &packing(&mut rng, 4, law, 1.0), 1e-8).1.iterations;
        (0..12).map(|_| one()).sum()
    };
    let sliding = steps(Law::coulomb(0.3));
    let rolling = steps(Law::Cone { sliding: 0.3, torsional: 0.2, rolling: 0.2 });
    assert!(rolling < 7 * sliding, "{rolling} against {sliding}");
}

/// A packing with a hinge and a bounded drive between its first bodies, and one heavy body.
fn with_a_mechanism(problem: Problem) -> Problem {
    let bodies = problem.free_velocities().len() / 6;
    let centres = (0..bodies).map(|x| Vec3::x() * x as f64).collect();
    let mut pile = Mechanism { problem, centres };
    pile.hinge(1, Some(0), Vec3::x() * 0.5, Vec3::z());
    let drive = Law::Bounded { lower: -0.01, upper: 0.02 };
    pile.rows(drive, (1, Some(0)), (Vec3::zeros(), 0.1), &[], &[Vec3::z(), Vec3::y()]);
    let heavy = pile.body(1e7, Vec3::zeros(), [0.0, 0.0, -FALL, 0.0, 0.0, 0.0]);
    pile.contact(heavy, None, -Vec3::z(), Vec3::z(), 0.0);
    pile.problem
}

#[test]
fn joints_bounds_and_rolling_friction_are_solved_in_a_pile() {
    let mut rng = Rng::with_seed(7);
    let rolling = Law::Cone { sliding: 0.3, torsional: 0.02, rolling: 0.01 };
    for law in [Law::coulomb(0.0), Law::coulomb(0.3), rolling] {
        let problem = with_a_mechanism(packing(&mut rng, 5, law, 1.0));
        let (found, _) = solved(&Auto::new(), &problem, 1e-9);
        if law == Law::coulomb(0.0) {
            let expected = solved(&Newton::new(), &problem, 1e-9).0;
            assert!(distance(&found.velocities, &expected.velocities) < 1e-6);
        }
    }
}
