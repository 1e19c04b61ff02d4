//! Problems with no solution, budgets, and mechanisms that strain the pivots.

use fastrand::Rng;
use linkwork_solvers::assembly::{BodyMass, Law, Problem};
use linkwork_solvers::{Auto, Newton, Settings, Solver, Status};
use nalgebra::Matrix3;

use crate::mechanisms::{FALL, Mechanism, Vec3, frame, packing, solved, vector};

fn yielding() -> Settings {
    let mut settings = Settings::default();
    settings.gives_way = true;
    settings
}

/// A body between a floor and a press that comes down at 1 m/s, and another that only rests.
fn crushed() -> Problem {
    let (mut scene, falling) = (Mechanism::default(), [0.0, 0.0, -FALL, 0.0, 0.0, 0.0]);
    for body in 0..2 {
        scene.body(2.0, Vec3::zeros(), falling);
        scene.contact(body, None, -Vec3::z(), Vec3::z(), 0.5);
    }
    scene.rows(Law::coulomb(0.5), (0, None), (Vec3::z(), 1.0), &frame(-Vec3::z()), &[]);
    scene.problem
}

#[test]
fn rows_that_contradict_each_other_share_the_error_and_the_rest_hold() {
    for solver in [&Auto::new() as &dyn Solver, &Newton::new()] {
        let (solution, report) = solver.solve(&crushed(), &yielding()).unwrap();
        assert!(report.gave_way && report.status == Status::Stalled, "{report:?}");
        assert!(report.iterations < 50 && report.residual.worst_group != Some(1), "{report:?}");
        assert!((report.residual.value - 0.5).abs() < 1e-3, "{report:?}");
        assert!((solution.velocities[2] + 0.5).abs() < 1e-3);
        assert!(solution.velocities[8].abs() < 1e-3 * FALL);
        assert!(solution.impulses.iter().all(|p| p.abs() < 100.0), "{solution:?}");
    }
}

/// A smooth, narrow wedge that closes slowly would shoot its body out at 50 m/s. Another body is
/// crushed very slightly, so there is no solution, and the iterate that is nearest to one is that shot.
#[test]
fn a_jam_that_has_no_solution_throws_nothing() {
    let (mut scene, closing, slope) = (Mechanism::default(), 0.05, 1e-3);
    for (body, speed, lean) in [(0, closing, slope), (1, 1e-4, 0.0)] {
        scene.body(2.0, Vec3::zeros(), [0.0; 6]);
        for side in [-1.0, 1.0] {
            let normal = Vec3::new(lean, 0.0, side).normalize();
            scene.rows(Law::coulomb(0.0), (body, None), (-normal, speed), &frame(normal), &[]);
        }
    }
    let (solution, report) = Auto::new().solve(&scene.problem, &yielding()).unwrap();
    assert!(report.gave_way, "{report:?}");
    assert!(solution.velocities[0] < 0.1 * closing / slope, "{solution:?}");
}

#[test]
fn what_has_a_solution_never_gives_way() {
    let problem = packing(&mut Rng::with_seed(1), 4, Law::coulomb(0.5), 1.0);
    let (solution, report) = Auto::new().solve(&problem, &yielding()).unwrap();
    assert!(!report.gave_way);
    assert_eq!(solution, solved(&Auto::new(), &problem, 1e-6).0);
}

#[test]
fn a_budget_bounds_the_work_and_leaves_a_passive_answer() {
    let problem = packing(&mut Rng::with_seed(2), 5, Law::coulomb(0.5), 1.0);
    let whole = solved(&Newton::new(), &problem, 1e-6).1.operations;
    let mut settings = Settings::default();
    settings.budget = Some(whole / 4);
    let (_, cut) = Newton::new().solve(&problem, &settings).unwrap();
    assert!(cut.status == Status::IterationLimit && cut.operations < whole / 2, "{cut:?}");

    (settings.budget, settings.gives_way) = (Some(0), true);
    let (solution, report) = Auto::new().solve(&problem, &settings).unwrap();
    assert!(report.gave_way && report.status == Status::IterationLimit, "{report:?}");
    assert!(report.residual.value < 0.3 * problem.residual(&problem.cold_start()).value);
    let mass = problem.mass_matrix().unwrap();
    let energy = |v: &[f64]| mass.triplet_iter().map(|(i, j, m)| m * v[i] * v[j]).sum::<f64>();
    assert!(energy(&solution.velocities) < energy(problem.free_velocities()));
}

/// A tree of ever lighter links. Each hinge has armature, dry friction and a bounded servo, so
/// every body is an unknown of the sparse Newton matrix.
fn hand(rng: &mut Rng, links: usize) -> Problem {
    let mut hand = Mechanism::default();
    for link in 0..links {
        let parent = (link > 0).then(|| if link % 4 == 0 { rng.usize(..link) } else { link - 1 });
        let size = 0.01 + 0.2 * 0.9_f64.powi(link as i32);
        let centre =
            parent.map_or(Vec3::zeros(), |parent| hand.centres[parent]) + size * vector(rng);
        let mass = 2e3 * size.powi(3);
        let mass = BodyMass::new(mass, &(Matrix3::identity() * mass * size * size / 6.0)).unwrap();
        hand.centres.push(centre);
        hand.problem.add_body(mass, [0.0, 0.0, -FALL, 0.0, 0.0, 0.0].into()).unwrap();
        let (pivot, axis) = (centre + size * vector(rng), vector(rng).normalize());
        hand.hinge(link, parent, pivot, axis);
        for (limit, speed) in [(f64::INFINITY, 0.0), (4e-4, 0.0), (0.01, 20.0 * (rng.f64() - 0.5))]
        {
            let law = if limit.is_finite() {
                Law::Bounded { lower: -limit, upper: limit }
            } else {
                Law::Equality
            };
            hand.rows(law, (link, parent), (pivot, speed), &[], &[axis]);
        }
    }
    let compliance = [0.0, 0.0, 0.0, 0.0, 0.0, 100.0, 0.0, 50.0].repeat(links);
    hand.problem.with_compliance(&compliance).unwrap()
}

#[test]
fn hands_with_friction_and_servos_in_every_joint_converge() {
    let mut rng = Rng::with_seed(3);
    for links in [40, 40, 150, 150, 150, 150] {
        let (_, report) = solved(&Auto::new(), &hand(&mut rng, links), 1e-6);
        assert!(report.iterations < 150, "{links} links: {report:?}");
    }
}
