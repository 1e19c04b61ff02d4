use super::*;

#[test]
fn a_rod_falls_onto_its_limit_and_stays() {
    let mut model = ModelBuilder::new("rod");
    let (_, hinge) = add_rod(&mut model, BodyId::WORLD, 0.0, |hinge| hinge.with_limits(-1.0, 0.5));
    let mut simulation = start(model, 1.0 / 240.0);
    run_without_gain(&mut simulation, 1.0, 1e-9, |s| {
        assert!(s.coordinate(hinge).unwrap() < 0.5 + 1e-9)
    });
    assert_near(simulation.coordinate(hinge).unwrap(), 0.5, 1e-9);
    assert_near(simulation.energy().kinetic, 0.0, 1e-15);
    assert_near(simulation.coordinate_forces(hinge).unwrap().limit, -0.5 * G * 0.5_f64.cos(), 1e-6);
}

#[test]
fn a_chain_that_flails_against_its_limits_never_gains_energy() {
    let (mut model, mut parent, mut hinges) =
        (ModelBuilder::new("chain"), BodyId::WORLD, Vec::new());
    for k in 0..5 {
        let range = if k == 0 { 4.0 } else { 0.4 };
        let limited = |hinge: Joint| {
            hinge.with_limits(-range, range).with_armature(0.01).with_spring(1.0, 0.0)
        };
        let (rod, hinge) = add_rod(&mut model, parent, f64::from(k), limited);
        parent = rod;
        hinges.push(hinge);
    }
    let mut widest = 0.0_f64;
    run_without_gain(&mut start(model, 1.0 / 60.0), 10.0, 1e-7, |s| {
        widest = hinges[1..]
            .iter()
            .fold(widest, |widest, &q| widest.max(s.coordinate(q).unwrap().abs()));
    });
    assert_near(widest, 0.4, 1e-9);
}

#[test]
fn dry_friction_stops_a_rod_for_good() {
    let mut model = weightless();
    let (_, hinge) = add_rod(&mut model, BodyId::WORLD, 0.0, |hinge| hinge.with_friction(0.7));
    let mut simulation = start(model, 1.0 / 240.0);
    simulation.set_rates([(hinge.into(), 2.0)]).unwrap();
    run_without_gain(&mut simulation, 2.0, 1e-12, |_| ());
    // The work of friction equals the kinetic energy, I ω² / 2.
    assert_near(simulation.coordinate(hinge).unwrap(), (2.0 / 3.0) / 0.7, 1e-5);
    assert_near(simulation.energy().kinetic, 0.0, 1e-15);
}

#[test]
fn a_start_beyond_a_limit_eases_back_without_speed() {
    let mut model = weightless();
    let (_, hinge) = add_rod(&mut model, BodyId::WORLD, 0.0, |hinge| hinge.with_limits(0.5, 1.0));
    let mut simulation = start(model, 1.0 / 240.0);
    run_without_gain(&mut simulation, 1.0, 1e-12, |_| ());
    assert_near(simulation.coordinate(hinge).unwrap(), 0.5, 1e-4);
}
