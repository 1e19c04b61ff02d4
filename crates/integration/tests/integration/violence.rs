//! Motion at the edge of what a step can follow stays closed and gains no energy.

use linkwork_integration::collision::Shape;
use linkwork_integration::math::{Pose, Twist, Vec3};
use linkwork_integration::{Body, BodyId, ModelBuilder, Simulation};

use crate::support::*;

/// Runs for `seconds`, and requires that the energy never passes its start by more than `slack`.
#[track_caller]
fn assert_no_gain(mut simulation: Simulation, seconds: f64, slack: f64) {
    let limit = simulation.energy().total() + slack;
    watch(&mut simulation, seconds, |now, _| {
        assert!(now.energy().total() < limit, "t = {}", now.time())
    });
}

fn hang_load(builder: &mut ModelBuilder, link: BodyId, point: Vec3, mass: f64) {
    let load = Body::moving("load", diagonal(mass, 1e-3 * mass, 1e-3 * mass, 1e-3 * mass));
    let load = builder.add_body(load.at(point.into())).unwrap();
    add_ball(builder, "hook", [link, load], point);
}

#[test]
fn a_folded_chain_snaps_taut_under_a_falling_load() {
    for rate in [60.0, 240.0] {
        let (mut builder, mut parent) = (ModelBuilder::new("snap"), BodyId::WORLD);
        let point = |k: usize| Vec3::new(0.09 * (k % 2) as f64, 0.0, -0.03 * k as f64);
        for k in 0..20 {
            let link = add_rod(&mut builder, 0.1, point(k), point(k + 1));
            add_ball(&mut builder, "joint", [parent, link], point(k));
            parent = link;
        }
        hang_load(&mut builder, parent, point(20), 1e4);
        assert_no_gain(start(builder, 1.0 / rate), 1.5, 0.01 * 1e4 * G);
    }
}

#[test]
fn a_loaded_arm_falls_onto_all_its_limits() {
    for rate in [60.0, 240.0] {
        let (mut builder, mut parent) = (ModelBuilder::new("arm"), BodyId::WORLD);
        let point = |k: usize| Vec3::x() * (0.1 * k as f64);
        for k in 0..20 {
            let link = add_rod(&mut builder, 0.1, point(k), point(k + 1));
            let joint = hinge(&builder, "joint", [parent, link], point(k));
            builder.add_joint(joint.with_limits(-0.1, 0.1)).unwrap();
            parent = link;
        }
        hang_load(&mut builder, parent, point(20), 100.0);
        assert_no_gain(start(builder, 1.0 / rate), 3.0, 0.01 * 100.0 * G);
    }
}

#[test]
fn a_wheel_on_a_tumbling_body_counts_its_turns_at_any_speed() {
    for speed in [300.0, 1000.0] {
        let mut builder = weightless("wheel");
        let frame = builder.add_body(Body::moving("frame", diagonal(5.0, 0.1, 0.2, 0.25))).unwrap();
        let wheel =
            builder.add_body(Body::moving("wheel", diagonal(1.0, 0.01, 0.02, 0.01))).unwrap();
        let axle =
            builder.add_joint(hinge(&builder, "axle", [frame, wheel], Vec3::zeros())).unwrap();
        let mut simulation = start(builder, 1.0 / 240.0);
        simulation
            .place_root(
                frame,
                Pose::identity(),
                Twist::new(Vec3::zeros(), Vec3::new(0.5, 0.0, 0.5)),
            )
            .unwrap();
        simulation.set_rates([(axle.into(), speed)]).unwrap();
        run(&mut simulation, 1.0);
        assert_near(simulation.coordinate(axle).unwrap(), speed, 0.1);
    }
}

#[test]
fn a_top_that_turns_by_radians_a_step_gains_no_energy() {
    let mut builder = ModelBuilder::new("top");
    let lean = Pose::rotation(Vec3::x() * 0.4);
    let spin = Twist::new(Vec3::zeros(), lean.rotation * Vec3::z() * 150.0);
    let top = Body::moving("top", diagonal(1.0, 0.0025, 0.0025, 0.005)).with_velocity(spin);
    let top = builder.add_body(top.at(lean * at(0.0, 0.0, 0.1))).unwrap();
    add_ball(&mut builder, "tip", [BodyId::WORLD, top], Vec3::zeros());
    assert_no_gain(start(builder, 1.0 / 60.0), 5.0, 0.1);
}

#[test]
fn a_chain_pinned_taut_stays_put_and_reports_every_open_step() {
    let model = chain(8, Vec3::x(), None);
    let mut builder = model.to_builder();
    add_ball(
        &mut builder,
        "far end",
        [BodyId::WORLD, model.bodies().last().unwrap().0],
        Vec3::x() * 0.8,
    );
    let mut simulation = start(builder, 1.0 / 240.0);
    for _ in 0..120 {
        let report = simulation.step().unwrap();
        assert!(!report.converged() || report.gap.largest() <= 1e-8, "{report:?}");
        assert!(simulation.energy().total().abs() < 0.01 * 0.8 * G, "{report:?}");
    }
}

#[test]
fn a_stack_at_rest_is_solved_by_its_warm_start() {
    let mut builder = ModelBuilder::new("stack");
    add_floor(&mut builder);
    for level in 0..10 {
        add_solid(
            &mut builder,
            "box",
            Shape::cuboid(0.5, 0.5, 0.5),
            1.0,
            at(0.0, 0.0, 0.5 + f64::from(level)),
        );
    }
    let (mut simulation, mut steps_with_work) = (start(builder, 1.0 / 240.0), 0);
    watch(&mut simulation, 4.0, |_, report| steps_with_work += usize::from(report.iterations > 0));
    assert!(steps_with_work < 96, "{steps_with_work} of 960");
}

#[test]
fn a_chain_that_a_weak_solver_lets_tear_is_not_thrown() {
    let mut simulation = Simulation::new(&chain(30, Vec3::x(), Some(1e5)));
    simulation.set_solver(std::sync::Arc::new(linkwork_integration::solvers::Pgs::with_sweeps(20)));
    for _ in 0..480 {
        simulation.step().unwrap();
        assert!(simulation.energy().total() < 0.01 * 1e5 * G);
    }
}
