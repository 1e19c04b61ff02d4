//! Softness and surfaces in model files, snapshots and edits.

use linkwork::formats::model;
use linkwork::integration::State;
use linkwork::math::Pose;

use super::*;

const EVERYTHING: &str = include_str!("cases/everything.xml");

fn everything(text: &str) -> Model {
    mjcf::from_str(text, "everything.xml", &mjcf::Options::default()).unwrap().model
}

/// The file with what only linkwork reads.
fn customized() -> String {
    let extras = [
        custom("geom/puck/compliance", "4000 30"),
        custom("geom/belt/static_friction", "1.5"),
        custom("geom/belt/anisotropy", "1 1 0 .3"),
        custom("joint/swing/compliance", "9000 20 80 1"),
        custom("joint/lift/limit_compliance", "7000 10"),
        custom("equality/mount/bushing", "500 600 700 5 6 7 1 2 3 .1 .2 .3"),
    ];
    EVERYTHING.replace("</mujoco>", &(extras.concat() + "</mujoco>"))
}

#[test]
fn a_saved_model_and_its_snapshot_carry_on_to_the_same_bits() {
    let model = everything(&customized());
    let reloaded = model::from_bytes(&model::to_bytes(&model).unwrap(), &mut ()).unwrap();
    for scheme in SCHEMES {
        let mut simulation = start(&model, scheme, Softness::File);
        simulation.set_controls(&[0.5, 0.1]).unwrap();
        simulation.set_active(model.joint_named("spare").unwrap(), true).unwrap();
        simulation
            .move_to(model.body_named("target").unwrap(), Pose::translation(2.1, 0.0, 1.0))
            .unwrap();
        simulation.pace_moves(80);
        run(&mut simulation, 0.1);

        let (mut resumed, mut edited) =
            (start(&reloaded, scheme, Softness::File), simulation.clone());
        resumed
            .set_state(&State::from_bytes(&reloaded, &simulation.state().to_bytes()).unwrap())
            .unwrap();
        edited.edit(|_| Ok(())).unwrap();
        [&mut simulation, &mut resumed, &mut edited].into_iter().for_each(|own| run(own, 0.1));
        assert!(resumed.state().to_bytes() == simulation.state().to_bytes(), "{scheme:?}");
        assert!(edited.is_active(model.joint_named("spare").unwrap()).unwrap());
        assert_near(&edited, position(&edited, "target").x, 2.1, 1e-12);
    }
}

#[test]
fn a_snapshot_knows_a_model_with_other_softness() {
    let text = customized();
    let snapshot = Simulation::new(&everything(&text)).state().to_bytes();
    for (old, new) in [
        ("4000 30", "4000 31"),
        ("\"1.5\"", "\"1.6\""),
        ("1 1 0 .3", "1 0 0 .3"),
        ("80 1", "81 1"),
        ("7000", "7001"),
        ("500 600", "500 601"),
        ("solref=\".01 1\"", "solref=\".011 1\""),
        ("surfacevel=\".2", "surfacevel=\".3"),
        ("adhesion=\".5\"", "adhesion=\".6\""),
        ("gain=\"3\"", "gain=\"4\""),
        ("active=\"false\"", "active=\"true\""),
        ("friction=\".1 .7\"", "friction=\".2 .7\""),
    ] {
        assert!(
            State::from_bytes(&everything(&text.replace(old, new)), &snapshot).is_err(),
            "{new}"
        );
    }
}

/// Release 0.1.0 saved it after 25 steps. It left out the inactive equality and all the rest of this.
#[test]
fn a_version_1_snapshot_opens_in_the_model_as_it_is_read_now() {
    let model = everything(EVERYTHING);
    let mut simulation = Simulation::new(&model);
    simulation
        .set_state(&State::from_bytes(&model, include_bytes!("cases/everything-1.state")).unwrap())
        .unwrap();
    assert_near(&simulation, simulation.time(), 0.05, 1e-12);
    assert_near(&simulation, position(&simulation, "slider").z, 1.0 - 0.5 * G * 0.05 * 0.052, 1e-9);
    assert!(!simulation.is_active(model.joint_named("spare").unwrap()).unwrap());
    run(&mut simulation, 0.1);
}

/// The customized file after 25 steps, with "spare" switched on and the target about to move.
#[test]
fn the_samples_of_version_2_open_whole() {
    // A snapshot opens only in a model with all the same softness and surfaces.
    for model in [
        model::from_bytes(include_bytes!("cases/everything-2.lwm"), &mut ()).unwrap(),
        everything(&customized()),
    ] {
        let mut simulation = start(&model, SCHEMES[0], Softness::File);
        simulation
            .set_state(
                &State::from_bytes(&model, include_bytes!("cases/everything-2.state")).unwrap(),
            )
            .unwrap();
        assert_near(&simulation, simulation.time(), 0.05, 1e-12);
        assert_eq!(simulation.controls().collect::<Vec<_>>(), [0.5, 0.1]);
        assert!(simulation.is_active(model.joint_named("spare").unwrap()).unwrap());
        run(&mut simulation, 0.1);
        assert_near(&simulation, position(&simulation, "target").x, 2.001, 1e-12);
    }
}

/// `sensed.xml` with a wheel whose angle is prescribed as 2 t. It took 50 steps of `generalized-alpha`
/// with a control of 3, and then the crate's mass went from 2 to 4.
#[test]
fn the_samples_of_version_2_keep_sensors_prescribed_joints_and_a_schemes_memory() {
    let model = model::from_bytes(include_bytes!("cases/sensed-2.lwm"), &mut ()).unwrap();
    let mut simulation = start(&model, SCHEMES[4], Softness::Hard);
    simulation
        .set_state(&State::from_bytes(&model, include_bytes!("cases/sensed-2.state")).unwrap())
        .unwrap();
    let expect = |simulation: &Simulation, t: f64, mass: f64| {
        let (a, wheel) = (3.0 - G, model.body_named("wheel").unwrap());
        let offset = [-2.7, 0.2, -0.9 - 0.5 * a * t * t];
        let expected =
            [&[t, mass * G, 0.0, 0.0, 5.0, a * t, 3.0], &offset[..], &[4.0, 0.0, 0.0, 1.0]];
        let (found, expected) = (simulation.sensordata().unwrap(), expected.concat());
        assert_eq!(found.len(), expected.len());
        found.into_iter().zip(expected).for_each(|(a, b)| assert_near(simulation, a, b, 1e-4));
        assert_near(simulation, simulation.pose(wheel).unwrap().rotation.angle(), 2.0 * t, 1e-7);
    };
    // The touch is still that of the last step.
    expect(&simulation, 0.1, 2.0);
    run(&mut simulation, 0.1);
    expect(&simulation, 0.2, 4.0);
}
