use std::f64::consts::FRAC_PI_2;

use linkwork_integration::constraints::{Constraint, Context, Drive, Jacobian, Slider, Unit};
use linkwork_integration::math::{Twist, Wrench};

use super::*;

#[test]
fn a_rod_keeps_its_period_and_reaches_level_after_a_hundred_swings() {
    let (mut model, step) = (ModelBuilder::new("rod"), 1.0 / 240.0);
    let (_, hinge) = add_rod(&mut model, BodyId::WORLD, 0.0, |hinge| hinge);
    let mut simulation = start(model, step);
    let times = crossings(&mut simulation, 194.0, |s| s.coordinate(hinge).unwrap() - FRAC_PI_2);
    // Second order: (h ω)² with ω² = 3 g at the bottom is 5e-4, and a twelfth of it is 4e-5.
    assert_near((times[200] - times[0]) / 100.0, 1.93333, 1e-4);
    let mut highest = f64::INFINITY;
    run(&mut simulation, 2.0, |s| highest = highest.min(s.coordinate(hinge).unwrap()));
    // The turning point falls within half a step of a sample.
    assert_near(highest, 0.0, 0.5 * 1.5 * G * (0.5 * step).powi(2));
}

#[test]
fn a_body_spun_about_its_middle_axis_flips_on_time() {
    let mut model = weightless();
    let spin = Twist::new(Vec3::zeros(), Vec3::new(0.1, 5.0, 0.1));
    let body = Body::moving("body", with_moments(1.0, [1.0, 2.0, 3.0])).with_velocity(spin);
    let body = model.add_body(body).unwrap();
    let mut simulation = start(model, 1e-3);
    let flips = crossings(&mut simulation, 20.0, |s| {
        assert_near(s.energy().total(), 25.02, 1e-9);
        assert_near((s.totals().angular_momentum - Vec3::new(0.1, 10.0, 0.3)).norm(), 0.0, 1e-9);
        (s.pose(body).unwrap().rotation.inverse() * s.velocity(body).unwrap().angular).y
    });
    assert_eq!(flips.len(), 6);
    flips.windows(2).for_each(|pair| assert_near(pair[1] - pair[0], 3.42957, 2e-5));
}

#[test]
fn a_motor_turns_two_free_discs_in_inverse_proportion_to_their_inertia() {
    let mut model = weightless();
    let [heavy, light] = [3.0, 1.0].map(|i| {
        model.add_body(Body::moving("disc", with_moments(1.0, [i / 2.0, i / 2.0, i]))).unwrap()
    });
    let hinge = Hinge::new(Pose::identity(), Pose::identity(), Vec3::z());
    let hinge = model.add_joint(Joint::new("motor", &[heavy, light], hinge)).unwrap();
    let mut simulation = start(model, 1.0 / 240.0);
    simulation.set_drive(hinge, Some(Drive::position(1.0, 20.0, 8.0))).unwrap();
    run(&mut simulation, 8.0, |s| assert_near(s.totals().angular_momentum.norm(), 0.0, 1e-12));
    let angle = |body| simulation.pose(body).unwrap().rotation.scaled_axis().z;
    assert_near(angle(light), 0.75, 1e-5);
    assert_near(angle(heavy), -0.25, 1e-5);
}

#[test]
fn a_torque_accelerates_a_rod_and_its_armature() {
    for (armature, acceleration) in [(0.0, 3.0), (1.0, 0.75)] {
        assert_second_order(0.005, 2e-3, |step| {
            let mut model = weightless();
            let (_, hinge) =
                add_rod(&mut model, BodyId::WORLD, 0.0, |hinge| hinge.with_armature(armature));
            let mut simulation = start(model, step);
            simulation.set_effort(hinge, 1.0).unwrap();
            run(&mut simulation, 3.0, |_| ());
            simulation.coordinate(hinge).unwrap() - 4.5 * acceleration
        });
    }
}

/// A weightless 1 kg block on a slider along x.
fn block(adjust: impl FnOnce(Joint) -> Joint) -> (ModelBuilder, BodyId, JointId) {
    let mut model = weightless();
    let block = model.add_body(Body::moving("block", with_moments(1.0, [0.1; 3]))).unwrap();
    let slider = Slider::new(Pose::identity(), Pose::identity(), Vec3::x());
    let slider = model.add_joint(adjust(Joint::new("slider", &[BodyId::WORLD, block], slider)));
    (model, block, slider.unwrap())
}

/// The force 5 (1 − x) − 2 ẋ.
#[derive(Debug)]
struct Dashpot;

impl Force for Dashpot {
    fn wrenches(&self, context: &Context, velocities: &[Twist], wrenches: &mut [Wrench]) {
        wrenches[0].force.x =
            5.0 * (1.0 - context.body(0).center().x) - 2.0 * velocities[0].linear.x;
    }
}

#[test]
fn a_damped_oscillator_is_second_order_however_it_is_written() {
    let exact = 1.0 - (-1.0_f64).exp() * (2.0_f64.cos() + 0.5 * 2.0_f64.sin());
    for way in ["passive", "load", "servo", "drive"] {
        assert_second_order(0.01, 1e-4, |step| {
            let passive = |slider: Joint| slider.with_spring(5.0, 1.0).with_damping(2.0);
            let (mut model, body, slider) =
                block(|slider| if way == "passive" { passive(slider) } else { slider });
            match way {
                "load" => drop(model.add_load(Load::new("dashpot", &[body], Dashpot))),
                "servo" => drop(model.add_actuator(Actuator::servo("servo", slider, 5.0, 2.0))),
                _ => {}
            }
            let mut simulation = start(model, step);
            match way {
                "servo" => simulation.set_controls(&[1.0]).unwrap(),
                "drive" => {
                    simulation.set_drive(slider, Some(Drive::position(1.0, 5.0, 2.0))).unwrap()
                }
                _ => {}
            }
            run(&mut simulation, 1.0, |_| ());
            simulation.coordinate(slider).unwrap() - exact
        });
    }
}

/// The force cos t.
#[derive(Debug)]
struct Tide;

impl Force for Tide {
    fn wrenches(&self, context: &Context, _: &[Twist], wrenches: &mut [Wrench]) {
        wrenches[0].force.x = context.time().cos();
    }
}

#[test]
fn a_force_that_varies_in_time_is_second_order() {
    assert_second_order(0.01, 1e-4, |step| {
        let (mut model, body, slider) = block(|slider| slider);
        model.add_load(Load::new("tide", &[body], Tide)).unwrap();
        let mut simulation = start(model, step);
        run(&mut simulation, 2.0, |_| ());
        simulation.coordinate(slider).unwrap() - (1.0 - 2.0_f64.cos())
    });
}

/// Holds a body's centre in the plane through the z axis at the azimuth t.
#[derive(Debug)]
struct TurningPlane;

fn plane_normal(context: &Context) -> Vec3 {
    Vec3::new(-context.time().sin(), context.time().cos(), 0.0)
}

impl Constraint for TurningPlane {
    fn rows(&self) -> &[Unit] {
        &[Unit::Length]
    }

    fn body_count(&self) -> usize {
        1
    }

    fn error(&self, context: &Context, error: &mut [f64]) {
        error[0] = plane_normal(context).dot(context.body(0).center());
    }

    fn jacobian(&self, context: &Context, jacobian: &mut Jacobian) {
        jacobian.set(0, 0, &plane_normal(context), &Vec3::zeros());
    }
}

#[test]
fn a_bead_is_flung_outwards_by_a_timed_joint_or_a_kinematic_body() {
    for is_timed in [true, false] {
        assert_second_order(0.01, 1e-4, |step| {
            let (mut model, at) = (weightless(), Pose::translation(1.0, 0.0, 0.0));
            let bead =
                model.add_body(Body::moving("bead", with_moments(1.0, [0.1; 3])).at(at)).unwrap();
            let joint = if is_timed {
                Joint::new("plane", &[bead], TurningPlane)
            } else {
                let arm =
                    Body::kinematic("arm").with_velocity(Twist::new(Vec3::zeros(), Vec3::z()));
                let slider = Slider::new(at, Pose::identity(), Vec3::x());
                Joint::new("slider", &[model.add_body(arm).unwrap(), bead], slider)
            };
            model.add_joint(joint).unwrap();
            let mut simulation = start(model, step);
            run(&mut simulation, 1.0, |_| ());
            simulation.pose(bead).unwrap().translation.vector.norm() - 1.0_f64.cosh()
        });
    }
}

#[test]
fn the_pivot_force_is_that_of_the_middle_of_the_step() {
    let mut model = ModelBuilder::new("rod");
    let (_, hinge) = add_rod(&mut model, BodyId::WORLD, 0.0, |hinge| hinge);
    let mut forces = Vec::new();
    run(&mut start(model, 1e-3), 0.6, |s| {
        forces.push(s.joint_forces(hinge).unwrap().total().force.norm())
    });
    assert_near(forces[0], 0.25 * G, 1e-3);
    assert_near(forces.iter().copied().fold(0.0, f64::max), 2.5 * G, 1e-3);
}

#[test]
fn a_hinge_between_fast_discs_keeps_count_of_its_turns() {
    let mut model = weightless();
    let discs = [-600.0, 600.0].map(|rate| {
        let disc = Body::moving("disc", with_moments(1.0, [0.5, 0.5, 1.0]));
        model.add_body(disc.with_velocity(Twist::new(Vec3::zeros(), Vec3::z() * rate))).unwrap()
    });
    let hinge = Hinge::new(Pose::identity(), Pose::identity(), Vec3::z());
    let hinge = model.add_joint(Joint::new("axle", &discs, hinge)).unwrap();
    let mut simulation = start(model, 1.0 / 240.0);
    run(&mut simulation, 1.0, |_| ());
    // Each step is halved, and each half turns a disc by 2 atan(h ω / 2).
    let each = 480.0 * 2.0 * (300.0_f64 / 480.0).atan();
    assert_near(simulation.coordinate(hinge).unwrap(), 2.0 * each, 1e-8);
}
