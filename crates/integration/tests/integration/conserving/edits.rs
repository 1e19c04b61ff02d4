use linkwork_integration::math::Twist;

use super::*;

/// The kinetic energy is that of the rod's rate alone, so nothing is hidden from the velocities.
#[track_caller]
fn assert_turning_at(simulation: &mut Simulation, hinge: JointId, rate: f64) {
    run(simulation, 0.01, |s| {
        assert_near(s.rate(hinge).unwrap(), rate, 1e-6);
        assert_near(s.energy().kinetic, rate * rate / 6.0, 1e-6);
    });
}

#[test]
fn a_hinge_absorbs_its_share_of_an_impulse_or_a_new_velocity() {
    let mut model = weightless();
    let (rod, hinge) = add_rod(&mut model, BodyId::WORLD, 0.0, |hinge| hinge);
    let mut simulation = start(model, 1e-3);
    assert_turning_at(&mut simulation, hinge, 0.0);
    let mut other = simulation.clone();

    simulation.apply_impulse(rod, Vec3::new(1.0, 1.0, -1.0), Vec3::x()).unwrap();
    assert_turning_at(&mut simulation, hinge, 3.0);
    other.set_velocity(rod, Twist::new(Vec3::new(1.0, 0.0, -1.0), Vec3::zeros())).unwrap();
    assert_turning_at(&mut other, hinge, 1.5);
}

#[test]
fn it_takes_over_from_another_integrator() {
    let mut model = weightless();
    let (_, hinge) = add_rod(&mut model, BodyId::WORLD, 0.0, |hinge| hinge);
    let mut simulation = start(model, 0.05);
    simulation.set_rates([(hinge.into(), 3.0)]).unwrap();
    simulation.step().unwrap();
    simulation.set_integrator(Arc::new(Stable::new()));
    simulation.step().unwrap();
    simulation.set_integrator(Arc::new(Conserving::new()));
    simulation.set_timestep(1e-3).unwrap();
    let rate = simulation.rate(hinge).unwrap();
    assert_turning_at(&mut simulation, hinge, rate);
}

#[test]
fn a_restored_state_continues_to_the_same_bits() {
    let mut model = ModelBuilder::new("double pendulum");
    let (upper, _) = add_rod(&mut model, BodyId::WORLD, 0.0, |hinge| hinge.with_armature(0.1));
    let (lower, _) = add_rod(&mut model, upper, 1.0, |hinge| hinge.with_limits(-1.0, 1.0));
    let mut original = start(model.clone(), 0.01);
    run(&mut original, 1.0, |_| ());
    let mut restored = start(model, 0.01);
    restored.set_state(original.state()).unwrap();
    run(&mut original, 2.0, |s| drop(s.velocity(lower)));
    run(&mut restored, 2.0, |_| ());
    assert_eq!(restored.pose(lower).unwrap(), original.pose(lower).unwrap());
}

type Stages = fn(&mut Island, f64) -> Result<(), Error>;

struct OutOfOrder(Stages);

impl Integrator for OutOfOrder {
    fn name(&self) -> &str {
        "out of order"
    }

    fn step(&self, island: &mut Island, h: f64) -> Result<(), Error> {
        self.0(island, h)
    }
}

#[test]
fn stages_out_of_order_are_errors() {
    let mistakes: [Stages; 4] = [
        |island, h| island.assemble_midpoint(h),
        |island, h| {
            island.predict(h, Inertia::Physical).and_then(|()| island.solve_midpoint(h).map(drop))
        },
        |island, h| {
            island.start_midpoint(h);
            island.commit_midpoint(h)
        },
        |island, h| {
            island.start_midpoint(h);
            island.commit(h)
        },
    ];
    for mistake in mistakes {
        let mut model = weightless();
        add_rod(&mut model, BodyId::WORLD, 0.0, |hinge| hinge);
        let mut simulation = start(model, 0.01);
        simulation.set_integrator(Arc::new(OutOfOrder(mistake)));
        assert!(simulation.step().unwrap_err().to_string().contains("before"));
    }
}
