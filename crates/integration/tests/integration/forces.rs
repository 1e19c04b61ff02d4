//! The forces and matrices that users read.

use std::f64::consts::FRAC_PI_2;

use linkwork_integration::collision::Shape;
use linkwork_integration::constraints::{Context, Fixed};
use linkwork_integration::math::{Twist, Vec3, Wrench};
use linkwork_integration::{
    Body, BodyId, Collider, Force, Joint, Load, Material, ModelBuilder, Role,
};
use nalgebra::DMatrix;

use crate::support::*;

#[test]
fn a_welded_tower_stands_still_and_its_base_carries_it_all() {
    let (mut builder, mut below, mut welds) =
        (ModelBuilder::new("tower"), BodyId::WORLD, Vec::new());
    for level in 0..11 {
        let (mass, floor) = (if level == 10 { 100.0 } else { 1.0 }, f64::from(level));
        let body = builder
            .add_body(Body::moving("cube", cube(mass)).at(at(0.0, 0.0, floor + 0.5)))
            .unwrap();
        let [a, b] = builder.joint_frames([below, body], &at(0.0, 0.0, floor)).unwrap();
        welds
            .push(builder.add_joint(Joint::new("weld", &[below, body], Fixed::new(a, b))).unwrap());
        below = body;
    }
    let mut simulation = start(builder, 1.0 / 60.0);
    run(&mut simulation, 5.0);
    assert_close(position(&simulation, below), Vec3::z() * 10.5, 1e-9);
    assert_close(
        simulation.joint_forces(welds[0]).unwrap().constraint.force,
        Vec3::z() * 1079.1,
        1e-7,
    );
}

#[test]
fn a_pivot_carries_a_quarter_of_the_weight_at_release_and_two_and_a_half_times_it_at_the_bottom() {
    let mut builder = ModelBuilder::new("rod");
    let (_, joint) = add_pendulum(&mut builder, 1.0, |joint| joint);
    let mut simulation = start(builder, 1e-4);
    simulation.step().unwrap();
    assert_close(simulation.joint_forces(joint).unwrap().total().force, Vec3::z() * 2.4525, 1e-4);
    while simulation.coordinate(joint).unwrap() < FRAC_PI_2 {
        simulation.step().unwrap();
    }
    let forces = simulation.joint_forces(joint).unwrap();
    assert_near(forces.total().force.norm(), 24.525, 1e-3);
    // The joint's frame has turned with the rod, whose x now points down.
    assert_close(forces.in_joint_frame().total().force, Vec3::x() * -24.525, 0.05);

    simulation.set_effort(joint, 1.0).unwrap();
    simulation.step().unwrap();
    let forces = simulation.joint_forces(joint).unwrap();
    assert_close(forces.drive.torque, Vec3::y(), 1e-9);
    assert_near(forces.total().torque.y, 1.0, 1e-9);
    assert_near(
        simulation.joint_forces_on(joint, BodyId::WORLD).unwrap().total().torque.y,
        -1.0,
        1e-6,
    );
}

#[test]
fn the_wrenches_on_a_hanging_beam_balance_every_body() {
    let mut builder = ModelBuilder::new("beam");
    let beam = add_rod(&mut builder, 10.0, -Vec3::z(), Vec3::x() - Vec3::z());
    let joints = [Vec3::zeros(), Vec3::x()].map(|top| {
        let rod = add_rod(&mut builder, 1.0, top, top - Vec3::z());
        [
            add_ball(&mut builder, "upper", [BodyId::WORLD, rod], top),
            add_ball(&mut builder, "lower", [rod, beam], top - Vec3::z()),
        ]
    });
    let mut simulation = start(builder, 1.0 / 240.0);
    run(&mut simulation, 1.0);
    for [upper, lower] in joints {
        assert_close(
            simulation.joint_forces(upper).unwrap().total().force,
            Vec3::z() * 58.86,
            1e-7,
        );
        assert_close(
            simulation.joint_forces(lower).unwrap().total().force,
            Vec3::z() * 49.05,
            1e-7,
        );
    }
    for (id, body) in simulation.model().bodies().skip(1) {
        let mut sum = Wrench::new(Vec3::z() * -G * body.mass.mass, Vec3::zeros());
        for forces in
            joints.as_flattened().iter().flat_map(|&joint| simulation.joint_forces_on(joint, id))
        {
            sum += forces
                .total()
                .shifted(&(position(&simulation, id) - forces.frame.translation.vector));
        }
        assert_near(sum.force.norm() + sum.torque.norm(), 0.0, 1e-7);
    }
}

#[test]
fn an_impulse_moves_a_rods_tip_at_four_when_free_and_three_when_hinged() {
    for (is_hinged, speed) in [(false, 4.0), (true, 3.0)] {
        let mut builder = weightless("rod");
        let (rod, joint) = add_pendulum(&mut builder, 1.0, |joint| joint);
        if !is_hinged {
            builder.remove_joint(joint).unwrap();
        }
        let mut simulation = start(builder, 1e-3);
        assert_near(simulation.inverse_mass_at(rod, Vec3::x()).unwrap().m33, speed, 1e-10);

        let jacobian = DMatrix::from(&simulation.point_jacobian(rod, Vec3::x()).unwrap());
        let mass = DMatrix::from(&simulation.linearize().unwrap().problem.mass_matrix().unwrap());
        assert_near(
            (&jacobian * mass.try_inverse().unwrap() * jacobian.transpose())[(2, 2)],
            4.0,
            1e-10,
        );

        simulation.apply_impulse(rod, Vec3::z(), Vec3::x()).unwrap();
        assert_close(
            simulation.velocity(rod).unwrap().shifted(&(Vec3::x() * 0.5)).linear,
            Vec3::z() * speed,
            1e-10,
        );
    }
}

#[test]
fn armature_takes_its_share_of_an_impulse() {
    let mut builder = weightless("rod");
    let (rod, joint) = add_pendulum(&mut builder, 1.0, |joint| joint.with_armature(1.0));
    let mut simulation = start(builder, 1e-3);
    simulation.apply_impulse(rod, -Vec3::z(), Vec3::x()).unwrap();
    assert_near(simulation.rate(joint).unwrap(), 0.75, 1e-10);
    run(&mut simulation, 1.0);
    assert_near(simulation.rate(joint).unwrap(), 0.75, 1e-6);
    assert_near(simulation.energy().kinetic, 0.5 * 0.75, 1e-6);
}

#[test]
fn an_applied_force_acts_for_one_step() {
    let mut builder = weightless("cube");
    let body = builder.add_body(Body::moving("cube", cube(6.0))).unwrap();
    let mut simulation = start(builder, 0.01);
    simulation.apply_force(body, Vec3::x() * 600.0, Vec3::y()).unwrap();
    simulation.apply_torque(body, Vec3::z() * 100.0).unwrap();
    run(&mut simulation, 0.05);
    let totals = simulation.totals_of([body]).unwrap();
    assert_close(totals.linear_momentum, Vec3::x() * 6.0, 1e-12);
    assert_close(totals.angular_momentum, Vec3::z() * -5.0, 1e-12);
}

#[derive(Debug)]
struct Tether;

impl Force for Tether {
    fn wrenches(&self, context: &Context, _: &[Twist], wrenches: &mut [Wrench]) {
        wrenches[0].force = context.body(0).center() * -4.0;
    }

    fn potential_energy(&self, context: &Context) -> f64 {
        2.0 * context.body(0).center().norm_squared()
    }
}

#[test]
fn a_users_force_drives_its_oscillator_and_counts_in_the_energy() {
    let mut builder = weightless("tether");
    let body = builder.add_body(Body::moving("cube", cube(1.0)).at(at(1.0, 0.0, 0.0))).unwrap();
    builder.add_load(Load::new("tether", &[body], Tether)).unwrap();
    let mut simulation = start(builder, 1e-4);
    run(&mut simulation, 1.0);
    assert_near(position(&simulation, body).x, 2f64.cos(), 2e-4);
    assert_near(simulation.energy().total(), 2.0, 4e-4);
}

#[test]
fn the_last_problem_maps_its_rows_and_holds_its_solution() {
    let mut builder = ModelBuilder::new("two islands");
    let (_, free) = add_pendulum(&mut builder, 1.0, |joint| joint.with_damping(1.0));
    let (_, stopped) = add_pendulum(&mut builder, 1.0, |joint| joint.with_limits(-1.0, 0.0));
    let mut simulation = start(builder, 0.01);
    assert!(simulation.last_problem().is_err());
    simulation.step().unwrap();
    let last = simulation.last_problem().unwrap();
    let expected = [
        &[Role::Joint(free); 5][..],
        &[Role::Passive(free.into())],
        &[Role::Joint(stopped); 5],
        &[Role::Limit(stopped.into())],
    ];
    assert_eq!(last.rows, expected.concat());
    assert!(last.problem.residual(&last.solution).value < 1e-6);
    assert_near(last.solution.impulses[11], -0.01 * G / 2.0, 1e-8);
}

#[test]
fn a_sliding_ball_feels_no_torque_about_its_centre() {
    let mut builder = ModelBuilder::new("slide");
    let ice = Material::with_friction(0.0);
    builder.add_collider(Collider::new(BodyId::WORLD, Shape::Plane).with_material(ice)).unwrap();
    let ball =
        Body::moving("ball", cube(1.0)).with_velocity(Twist::new(Vec3::x() * 10.0, Vec3::zeros()));
    let ball = builder.add_body(ball.at(at(0.0, 0.0, 0.1))).unwrap();
    builder.add_collider(Collider::new(ball, Shape::sphere(0.1)).with_material(ice)).unwrap();
    let mut simulation = start(builder, 1.0 / 240.0);
    run(&mut simulation, 0.1);
    assert_close(simulation.contact_wrench(ball).unwrap().force, Vec3::z() * G, 1e-7);
    assert_close(simulation.contact_wrench(ball).unwrap().torque, Vec3::zeros(), 1e-9);
}

#[test]
fn the_forces_of_split_steps_add_up_to_the_impulse() {
    let mut builder = ModelBuilder::new("drop");
    add_floor(&mut builder);
    let case = add_solid(&mut builder, "case", Shape::sphere(0.1), 1.0, at(0.0, 0.0, 1.03));
    let rotor = Body::moving("rotor", cube(1.0))
        .with_velocity(Twist::new(Vec3::zeros(), Vec3::y() * 200.0));
    let rotor = builder.add_body(rotor.at(at(0.0, 0.0, 1.03))).unwrap();
    builder.add_joint(hinge(&builder, "axle", [case, rotor], Vec3::z() * 1.03)).unwrap();
    let (mut simulation, mut impulse) = (start(builder, 1.0 / 60.0), 0.0);
    watch(&mut simulation, 1.0, |now, report| {
        assert!(report.substeps > 1);
        impulse += now.contact_wrench(case).unwrap().force.z / 60.0;
    });
    assert_near(impulse, 2.0 * G, 1e-6);
    assert_eq!(simulation.time(), 1.0);
}

#[test]
fn a_blow_that_a_joint_takes_whole_gives_no_energy() {
    let mut builder = weightless("rod");
    let (rod, _) = add_pendulum(&mut builder, 1.0, |joint| joint);
    let mut simulation = start(builder, 1e-3);
    simulation.apply_impulse(rod, Vec3::x(), Vec3::x()).unwrap();
    assert_near(simulation.energy().kinetic, 0.0, 1e-20);
}

#[test]
fn a_new_effort_leaves_the_last_steps_results_alone() {
    let mut builder = ModelBuilder::new("rod");
    let (_, joint) = add_pendulum(&mut builder, 1.0, |joint| joint);
    let mut simulation = start(builder, 1e-3);
    simulation.step().unwrap();
    simulation.set_effort(joint, 3.0).unwrap();
    assert_eq!(simulation.coordinate_forces(joint).unwrap().drive, 0.0);
    assert_eq!(simulation.last_problem().unwrap().rows.len(), 5);
}
