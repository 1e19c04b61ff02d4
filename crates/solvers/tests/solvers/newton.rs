use fastrand::Rng;
use linkwork_solvers::assembly::{Law, Problem};
use linkwork_solvers::{Auto, Newton, Settings, Solver, check_conformance};

use crate::heap::allocations;
use crate::mechanisms::{FALL, Mechanism, Vec3, frame, packing, solved, stack, vector};
use crate::random::{any_law, distance, tree, values};

const SOLVERS: [&dyn Solver; 2] = [&Newton::new(), &Auto::new()];

/// The same problem as sparse M and J, and as W alone.
fn other_forms(problem: &Problem) -> [Problem; 2] {
    let groups: Vec<_> = problem.groups().iter().map(|g| (*g.law(), g.rows().len())).collect();
    let (mass, jacobian) = (problem.mass_matrix().unwrap(), problem.jacobian().unwrap());
    let (free, bias) = (problem.free_velocities().to_vec(), problem.bias().to_vec());
    let sparse = Problem::sparse(mass, (&jacobian).into(), free, bias, &groups).unwrap();
    let (w, q) = problem.condensed();
    [
        sparse.with_compliance(problem.compliance()).unwrap(),
        Problem::explicit(w, &q, &groups).unwrap(),
    ]
}

/// A tree of hinges with limits, whose bodies touch the ground at random points.
fn robot(rng: &mut Rng, bodies: usize, scale: f64) -> Problem {
    let mut robot = Mechanism::default();
    for body in 0..bodies {
        robot.body(scale * 10f64.powf(rng.f64()), vector(rng), values(rng));
        if body > 0 {
            let (parent, point, axis) = (Some(rng.usize(..body)), vector(rng), vector(rng));
            robot.hinge(body, parent, point, axis);
            robot.rows(Law::UNILATERAL, (body, parent), (point, -rng.f64()), &[], &[axis]);
        }
        if rng.bool() {
            robot.contact(body, None, vector(rng), Vec3::z(), 0.5);
        }
    }
    robot.problem
}

#[test]
fn newton_and_auto_conform() {
    for solver in SOLVERS {
        let outcome = check_conformance(solver);
        assert!(outcome.is_ok() && outcome.skipped.is_empty(), "{outcome}");
    }
}

#[test]
fn a_stack_carries_any_weight_at_any_scale() {
    for solver in SOLVERS {
        for (boxes, top, scale) in [(1, 1.0, 1.0), (20, 1.0, 1e-6), (6, 1e3, 1e6), (6, 1e6, 1.0)] {
            let mut masses = vec![scale; boxes];
            masses[boxes - 1] *= top;
            let (solution, _) = solved(solver, &stack(&masses, -FALL * Vec3::z(), 0.5), 1e-9);
            let carried: f64 = solution.impulses[..12].iter().step_by(3).sum();
            assert!((carried / (FALL * masses.iter().sum::<f64>()) - 1.0).abs() < 1e-6);
            assert!(solution.velocities.iter().all(|v| v.abs() < 1e-7));
        }
    }
}

#[test]
fn a_box_on_a_slope_sticks_or_slides_as_coulomb_says() {
    for solver in SOLVERS {
        for (degrees, azimuth) in [(20.0, 0.0), (26.0, 1.0), (27.0, 2.0), (35.0, 0.0), (35.0, 0.5)]
        {
            let ((sin, cos), (y, x)) = (f64::to_radians(degrees).sin_cos(), f64::sin_cos(azimuth));
            let problem = stack(&[2.0], FALL * Vec3::new(sin * x, sin * y, -cos), 0.5);
            let speed = FALL * (sin - 0.5 * cos).max(0.0);
            let expected = [speed * x, speed * y, 0.0, 0.0, 0.0, 0.0];
            assert!(distance(&solved(solver, &problem, 1e-11).0.velocities, &expected) < 1e-9);
        }
    }
}

#[test]
fn every_law_is_solved_in_every_form() {
    let mut rng = Rng::with_seed(3);
    for bodies in [1, 2, 5, 9, 30, 70].into_iter().cycle().take(60) {
        let problem = tree(&mut rng, bodies, any_law);
        for solver in SOLVERS {
            solved(solver, &problem, 1e-9);
        }
        for form in other_forms(&problem) {
            let impulses = solved(&Newton::new(), &form, 1e-9).0.impulses;
            assert!(problem.residual(&problem.warm_start(&impulses).unwrap()).value < 1e-8);
        }
    }
}

#[test]
fn joints_limits_and_contacts_are_solved_together() {
    let mut rng = Rng::with_seed(4);
    for case in 0..150 {
        let problem = robot(&mut rng, [3, 6, 12, 20, 80][case % 5], [1e-6, 1.0, 1e6][case % 3]);
        for solver in SOLVERS {
            solved(solver, &problem, 1e-9);
        }
    }
}

#[test]
fn a_jammed_packing_of_light_and_heavy_bodies_converges() {
    let mut rng = Rng::with_seed(6);
    for _ in 0..8 {
        let problem = packing(&mut rng, 4, Law::coulomb(0.5), 1.0);
        for solver in SOLVERS {
            solved(solver, &problem, 1e-8);
        }
    }
}

#[test]
fn a_squeezed_body_gets_an_honest_answer_in_bounded_time() {
    for bodies in [1_usize, 30] {
        let mut row = Mechanism::default();
        for body in 0..bodies {
            row.body(1.0, Vec3::x() * body as f64, [0.0; 6]);
            let (pair, point) = ((body, body.checked_sub(1)), Vec3::x() * (body as f64 - 0.5));
            row.rows(Law::coulomb(0.5), pair, (point, 0.1), &frame(Vec3::x()), &[]);
        }
        let wall = (Vec3::x() * (bodies as f64 - 0.5), 0.1);
        row.rows(Law::coulomb(0.5), (bodies - 1, None), wall, &frame(-Vec3::x()), &[]);
        for solver in SOLVERS {
            let (solution, report) = solver.solve(&row.problem, &Settings::default()).unwrap();
            assert!(!report.converged() && report.residual.value <= 0.1, "{report:?}");
            assert!(solution.impulses.iter().all(|p| p.abs() < 1e3), "{:?}", solution.impulses);
        }
    }
}

#[test]
fn a_good_warm_start_costs_no_factors_and_a_repeat_no_memory() {
    let problems =
        [stack(&[1.0; 8], -FALL * Vec3::z(), 0.5), robot(&mut Rng::with_seed(5), 9, 1.0)];
    for (problem, solver) in problems.iter().flat_map(|p| SOLVERS.map(|s| (p, s))) {
        let (mut workspace, settings) = (solver.workspace(), Settings::with_tolerance(1e-9));
        let mut solution = problem.cold_start();
        let mut step = || {
            solution.impulses.fill(0.0);
            problem.update_velocities(&mut solution);
            for warm in [false, true] {
                workspace.prepare(problem).unwrap();
                let report = workspace.solve(problem, &settings, &mut solution).unwrap();
                assert!(report.converged() && (!warm || report.factorizations == 0));
            }
        };
        step();
        assert_eq!(allocations(step), 0);
    }
}

/// A workspace knows the solution that it last returned, and lends its memory when released.
#[test]
fn further_right_hand_sides_get_the_answers_of_fresh_solves() {
    let (mut rng, settings) = (Rng::with_seed(8), Settings::with_tolerance(1e-11));
    let mut workspaces = [Auto::new().workspace(), Auto::new().workspace()];
    for round in 0..20 {
        let (mut mechanism, mut parent) = (Mechanism::default(), None);
        for _ in 0..2 + round % 5 {
            let body =
                mechanism.body(1.0 + rng.f64(), vector(&mut rng), [0.0, 0.0, -FALL, 0.0, 0.0, 0.0]);
            mechanism.ball(body, parent, vector(&mut rng));
            mechanism.contact(body, None, vector(&mut rng), vector(&mut rng).normalize(), 0.0);
            parent = Some(body);
        }
        let (mut problem, workspace) = (mechanism.problem, &mut workspaces[round % 2]);
        let mut solution = problem.cold_start();
        workspace.prepare(&problem).unwrap();
        for pass in 0..4 {
            problem.bias_mut().iter_mut().for_each(|bias| *bias += 0.01 * (rng.f64() - 0.5));
            if pass == 2 {
                problem.apply(&problem.groups()[0], &[0.1, 0.0, 0.0], &mut solution);
            }
            let report = workspace.solve(&problem, &settings, &mut solution).unwrap();
            let (fresh, _) = solved(&Newton::new(), &problem, 1e-11);
            assert!(report.converged() && distance(&solution.velocities, &fresh.velocities) < 1e-8);
        }
        workspace.release();
    }
}
