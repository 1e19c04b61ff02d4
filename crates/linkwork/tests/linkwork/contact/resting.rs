//! Stacks, piles, and starts that cannot be right.

use std::sync::Arc;

use linkwork::solvers::{Admm, Auto, Newton, Pgs, Solver};

use super::*;

#[test]
fn stacks_stand_at_any_mass_ratio() {
    for name in ["stack-20", "pyramid-210", "heavy-stack", "heavy-stack-1e6"] {
        for rate in [240.0, 60.0] {
            let (mut simulation, top) = scene(name);
            simulation.set_timestep(1.0 / rate).unwrap();
            let drift = drift(&mut simulation, top, 5.0);
            println!("{name} at {rate} Hz drifts {drift:.1e} m");
            assert!(drift <= 1e-5);
        }
    }
}

#[test]
fn a_resting_box_reads_its_weight_with_every_solver() {
    let solvers: [Arc<dyn Solver>; 4] = [
        Arc::new(Auto::new()),
        Arc::new(Pgs::new()),
        Arc::new(Newton::new()),
        Arc::new(Admm::new()),
    ];
    for solver in solvers {
        let mut world = World::floor();
        let cube = world.add(CUBE, 1.0, at(0.0, 0.0, 0.5));
        let mut simulation = world.start();
        simulation.set_solver(solver.clone());
        run(&mut simulation, 0.5);
        let wrench = simulation.contact_wrench(cube).unwrap();
        // A residual of 1e-6 m/s is a force of m · 1e-6 / h.
        assert!(
            (wrench.force - Vec3::z() * G).norm() < 1e-6 / H && wrench.torque.norm() < 1e-6 / H,
            "{}",
            solver.name()
        );
    }
}

#[test]
fn a_heavy_cube_does_not_sink_into_a_light_one() {
    let mut world = World::floor();
    let [light, heavy] =
        [(1.0, 0.5), (100.0, 1.5)].map(|(mass, z)| world.add(CUBE, mass, at(0.0, 0.0, z)));
    let mut simulation = world.start();
    assert!(drift(&mut simulation, heavy, 2.0) < 1e-6);
    let load = |pair| {
        simulation.contacts().filter(|c| c.bodies == pair).map(|c| c.wrench.force.z).sum::<f64>()
    };
    assert!(
        (load([light, heavy]) - 981.0).abs() < 1e-2
            && (load([BodyId::WORLD, light]) - 990.81).abs() < 1e-2
    );
}

#[test]
#[ignore = "slow"]
fn a_poured_pile_converges_and_rests_without_overlap() {
    let (mut simulation, _) = scene("pile");
    let steps = 960;
    let unconverged = (0..steps).filter(|_| !simulation.step().unwrap().converged()).count();
    let (overlap, energy) = (overlap(&simulation), simulation.energy());
    println!("{unconverged} of {steps} steps unconverged, {overlap:.1e} m of overlap, {energy:?}");
    assert!(unconverged * 100 <= steps && overlap <= 1e-4 && energy.kinetic < 0.05);
    for (body, _) in simulation.model().bodies().skip(1) {
        let place = position(&simulation, body);
        assert!(place.xy().amax() < 0.5 && (0.0..0.8).contains(&place.z), "{place:?}");
    }
}

#[test]
#[ignore = "slow"]
fn a_pile_that_falls_in_long_steps_has_the_budget_for_its_substeps() {
    let (mut simulation, _) = scene("pile");
    let mut options = simulation.options();
    options.timestep = 1.0 / 60.0;
    simulation.set_options(options).unwrap();
    let reports: Vec<_> = (0..48).map(|_| simulation.step().unwrap()).collect();
    assert!(reports.iter().any(|report| report.substeps >= 16));
    assert_eq!(reports.iter().filter(|report| !report.converged()).count(), 0);
}

#[test]
fn a_pile_that_starts_deeply_overlapped_eases_apart() {
    let mut world = World::floor();
    let shapes = [
        Shape::cuboid(0.1, 0.1, 0.1),
        Shape::sphere(0.1),
        Shape::capsule(0.07, 0.1),
        Shape::cylinder(0.1, 0.1),
    ];
    let mut rng = fastrand::Rng::with_seed(1);
    let mut random = || Vec3::from_fn(|_, _| rng.f64() - 0.5);
    let bodies: Vec<_> = (0..12)
        .map(|i| {
            world.add(
                shapes[i % 4].clone(),
                1.0,
                Pose::new(random() * 0.2 + Vec3::z() * 0.15, random() * 4.0),
            )
        })
        .collect();
    let mut simulation = world.start();
    assert!(simulation.step().unwrap().penetration > 0.1);
    for _ in 0..720 {
        simulation.step().unwrap();
        // A fall from the top of the eased pile gives no more than this.
        assert!(bodies.iter().all(|&body| simulation.velocity(body).unwrap().linear.norm() < 3.5));
    }
    assert!(overlap(&simulation) < 1e-4, "{}", overlap(&simulation));
}

#[test]
fn a_body_wedged_between_fixed_walls_stays_calm_and_reports_its_overlap() {
    let mut world = World::floor();
    [-0.95, 0.95]
        .into_iter()
        .for_each(|x| world.fix(Shape::cuboid(0.5, 2.0, 2.0), at(x, 0.0, 0.0)));
    let cube = world.add(CUBE, 1.0, at(0.0, 0.0, 0.5));
    let mut simulation = world.start();
    for _ in 0..120 {
        let report = simulation.step().unwrap();
        assert!(report.penetration >= 0.05 - 1e-9 && report.iterations < 10_000, "{report:?}");
        assert!(
            (position(&simulation, cube) - Vec3::z() * 0.5).norm() < 0.06
                && simulation.energy().kinetic < 1e-3
        );
    }
}

#[test]
fn a_body_crushed_by_a_moving_wall_has_no_solution_and_says_so() {
    let mut world = World::floor();
    let cube = world.add(CUBE, 1.0, at(0.0, 0.0, 0.5));
    let press = Body::kinematic("press")
        .at(at(0.0, 0.0, 1.5))
        .with_velocity(Twist::new(Vec3::z() * -0.1, Vec3::zeros()));
    let press = world.builder.add_body(press).unwrap();
    world.builder.add_collider(Collider::new(press, Shape::cuboid(2.0, 2.0, 0.5))).unwrap();
    let mut simulation = world.start();
    for _ in 0..24 {
        let report = simulation.step().unwrap();
        assert!(
            !report.converged() && report.residual > 0.01 && report.iterations < 10_000,
            "{report:?}"
        );
        assert!((position(&simulation, cube) - Vec3::z() * 0.5).norm() < 0.05);
    }
}
