use fastrand::Rng;
use linkwork_integration::constraints::{
    Axis, Ball, Cable, Compound, Constraint, Distance, Fixed, Slider, SwingTwist, Universal,
};
use linkwork_integration::math::Twist;

use super::*;

fn vector(rng: &mut Rng) -> Vec3 {
    Vec3::from_fn(|_, _| 2.0 * rng.f64() - 1.0)
}

fn add_tumbler(model: &mut ModelBuilder, rng: &mut Rng) -> BodyId {
    let mass = MassProperties::cuboid(40.0, &(vector(rng) * 0.1).add_scalar(0.2));
    let body =
        Body::moving("tumbler", mass.transformed(&Pose::new(vector(rng) * 0.1, vector(rng))));
    let body = body.at(Pose::new(vector(rng) * 0.5, vector(rng)));
    model.add_body(body.with_velocity(Twist::new(vector(rng), vector(rng) * 2.0))).unwrap()
}

/// One of each kind of joint between two bodies, closed where they are.
fn joints(model: &ModelBuilder, bodies: [BodyId; 2], rng: &mut Rng) -> Vec<Arc<dyn Constraint>> {
    let [f0, f1] = model.joint_frames(bodies, &Pose::new(vector(rng) * 0.3, vector(rng))).unwrap();
    let [x, y, z] = [Vec3::x(), Vec3::y(), Vec3::z()];
    let (point, slide) = (f0 * Pose::translation(0.5, 0.0, 0.0), Axis::slide);
    let compound = |axes: &[Axis]| Arc::new(Compound::new(f0, f1, axes.to_vec()));
    let (meeting, offset) =
        (|axis| Axis::hinge(Vec3::zeros(), axis), |axis: Vec3| Axis::hinge(axis.yzx() * 0.1, axis));
    vec![
        Arc::new(Ball::new(f0, f1)),
        Arc::new(Hinge::new(f0, f1, x)),
        Arc::new(Slider::new(f0, f1, x)),
        Arc::new(Universal::new(f0, f1, x, y)),
        Arc::new(Fixed::new(f0, f1)),
        Arc::new(Distance::new(point.translation.vector, f1.translation.vector, 0.5)),
        Arc::new(Cable::new(vec![(0, x), (1, y), (1, z), (0, -x)])),
        Arc::new(SwingTwist::new(f0, f1, x)),
        compound(&[meeting(x), meeting(y), meeting(z)]),
        compound(&[offset(y), offset(x)]),
        compound(&[slide(x), slide(z), meeting(y)]),
        compound(&[offset(x), slide(y), offset(z)]),
        Arc::new(Compound::new(f0, f1, vec![slide(x)]).with_ball(z * 0.1)),
    ]
}

/// Runs for 2 s after a first step, which makes the velocities obey the joints.
#[track_caller]
fn assert_conserved(model: ModelBuilder, is_free: bool, label: &str) {
    let mut simulation = start(model, 0.01);
    let momentum = simulation.totals();
    simulation.step().unwrap();
    let (energy, mut peak, mut drift) = (simulation.energy().total(), 0.0_f64, 0.0_f64);
    run(&mut simulation, 2.0, |s| {
        (peak, drift) =
            (peak.max(s.energy().kinetic), drift.max((s.energy().total() - energy).abs()));
        let linear = (s.totals().linear_momentum - momentum.linear_momentum).norm();
        let angular = (s.totals().angular_momentum - momentum.angular_momentum).norm();
        assert!(!is_free || linear.max(angular) < 1e-9, "{label}: {linear:e} and {angular:e}");
    });
    assert!(peak > 0.01 && drift < 1e-9 * peak, "{label}: {drift:e} of {peak}");
}

#[test]
fn every_joint_keeps_energy_and_momentum_with_armature_and_springs() {
    for (kind, variant) in (0..13).flat_map(|kind| (0..3).map(move |variant| (kind, variant))) {
        let (mut model, rng) = (weightless(), &mut Rng::with_seed(3 * kind as u64 + variant));
        let bodies = [(); 2].map(|()| add_tumbler(&mut model, rng));
        let joint = Joint::shared("joint", &bodies, joints(&model, bodies, rng).swap_remove(kind));
        let rest = if kind == 6 { 4.0 } else { 0.0 };
        let joint = match variant {
            0 => joint.with_spring(3.0, rest),
            1 => joint.with_spring(30.0, rest).with_armature(0.05),
            _ => joint,
        };
        model.add_joint(joint).unwrap();
        assert_conserved(model, true, &format!("joint {kind}, variant {variant}"));
    }
}

#[test]
fn a_loop_of_mixed_joints_keeps_its_energy() {
    for seed in 0..4 {
        let (is_free, rng) = (seed % 2 == 0, &mut Rng::with_seed(seed));
        let mut model = if is_free { weightless() } else { ModelBuilder::new("loop") };
        let mut bodies = [(); 5].map(|()| add_tumbler(&mut model, rng)).to_vec();
        bodies.push(if is_free { bodies[0] } else { BodyId::WORLD });
        for (pair, kind) in bodies.windows(2).zip([0, 1, 3, 0, 0]) {
            let joint = joints(&model, [pair[0], pair[1]], rng).swap_remove(kind);
            model.add_joint(Joint::shared("joint", pair, joint)).unwrap();
        }
        if !is_free {
            let ends = [BodyId::WORLD, bodies[0]];
            let rod = joints(&model, ends, rng).swap_remove(5);
            model.add_joint(Joint::shared("closure", &ends, rod)).unwrap();
        }
        assert_conserved(model, is_free, &format!("seed {seed}"));
    }
}

#[test]
fn couplings_and_slack_springs_keep_energy() {
    for is_locked in [true, false] {
        let mut model = ModelBuilder::new("coupled");
        let (upper, shoulder) = add_rod(&mut model, BodyId::WORLD, 0.0, |hinge| hinge);
        let (_, elbow) = add_rod(&mut model, upper, 1.0, |hinge| hinge);
        let mut coupling = Coupling::follow(elbow.into(), shoulder.into(), &[0.0, 0.5, -0.3, 0.05]);
        coupling.locked = is_locked;
        let mut tendon = Joint::coupling("tendon", coupling).with_spring(20.0, 0.0);
        tendon.coordinates[0].rest = [-0.1, 0.2];
        model.add_joint(tendon).unwrap();
        assert_conserved(model, false, &format!("locked: {is_locked}"));
    }
}

#[test]
fn a_spring_too_stiff_for_the_step_keeps_its_energy() {
    let mut model = ModelBuilder::new("stiff");
    let (upper, _) = add_rod(&mut model, BodyId::WORLD, 0.0, |hinge| hinge);
    add_rod(&mut model, upper, 1.0, |hinge| hinge.with_spring(1e6, 1e-3));
    assert_conserved(model, false, "stiff");
}

#[test]
fn a_step_of_many_turns_is_halved_and_keeps_its_energy() {
    let mut model = weightless();
    let spin = Twist::new(Vec3::zeros(), Vec3::new(30.0, 100.0, 20.0));
    model
        .add_body(Body::moving("top", with_moments(1.0, [1.0, 2.0, 2.5])).with_velocity(spin))
        .unwrap();
    let mut simulation = start(model, 0.5);
    let energy = simulation.energy().total();
    let report = simulation.step().unwrap();
    assert!(report.converged() && report.substeps > 1, "{report:?}");
    assert_near(simulation.energy().total(), energy, 1e-9 * energy);
}
