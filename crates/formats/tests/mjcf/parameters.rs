//! A model with changed parameters must move as one that was loaded with them.

use linkwork_integration::{Model, Simulation, Softness, State};

use crate::load;

/// Each path, its value in the file, and another. The file has `{0}` for the first, and so on.
const CHANGES: [(&str, &str, &str); 21] = [
    ("gravity", "0 0 -9.81", "1 0 -8"),
    ("body/base/mass", "2", "3"),
    ("body/arm/tool/mass", "0.5", "1.5"),
    ("body/arm/tool/center", "0.05 0 0", "0.02 0.03 0"),
    ("body/base/inertia", "0.02 0.03 0.04", "0.04 0.03 0.05"),
    ("body/base/position", "0 0 0.11", "0.1 0 0.15"),
    ("body/arm/position", "0.1 0 0.1", "0 0.05 0.15"),
    ("body/arm/tool/position", "0.2 0 0", "0.25 0.05 0"),
    ("body/step/position", "0 0 -0.1", "0 0 -0.095"),
    ("geom/base/friction", "0.3", "0.05"),
    ("geom/base/size", "0.2 0.2 0.1", "0.25 0.15 0.105"),
    ("joint/hinge/damping", "0", "0.2"),
    ("joint/hinge/armature", "0.01", "0.05"),
    ("joint/hinge/friction", "0", "0.1"),
    ("joint/hinge/stiffness", "1", "5"),
    ("joint/hinge/range", "-2 2", "-0.05 0.05"),
    ("joint/wrist/damping", "0", "0.05"),
    ("actuator/servo/gain", "4 0 0", "8 0 0"),
    ("actuator/servo/bias", "0 -4 0", "0.1 -8 -0.1"),
    ("actuator/servo/gear", "1", "2"),
    ("actuator/servo/range", "-1 1", "-0.2 0.2"),
];

const FILE: &str = "<compiler angle='radian'/><option gravity='{0}'/><worldbody>
    <body name='step' pos='{8}'><geom type='box' size='2 2 .1' friction='0'/></body>
    <body name='base' pos='{5}' euler='0 0 .3'><freejoint/>
      <inertial pos='0 0 0' mass='{1}' diaginertia='{4}'/>
      <geom name='base' type='box' size='{10}' friction='{9}'/>
      <body name='arm' pos='{6}' euler='.2 0 0'><inertial pos='.1 0 0' mass='.4' diaginertia='.01 .01 .01'/>
        <joint name='hinge' axis='0 1 0' pos='-.02 0 0' damping='{11}' armature='{12}'
          frictionloss='{13}' stiffness='{14}' range='{15}'/>
        <body name='arm/tool' pos='{7}' euler='0 0 .5'><site name='tip' pos='.1 0 0'/>
          <inertial pos='{3}' mass='{2}' diaginertia='.002 .003 .004'/>
          <body name='hand' pos='0 0 .1'><joint name='wrist' type='ball' damping='{16}'/>
            <inertial pos='.03 0 0' mass='.1' diaginertia='.001 .001 .001'/></body>
    </body></body></body></worldbody>
    <actuator><general name='servo' joint='hinge' gainprm='{17}' biastype='affine' biasprm='{18}'
      gear='{19}' ctrlrange='{20}'/></actuator>
    <sensor><framepos objtype='site' objname='tip'/><framequat objtype='xbody' objname='hand'/>
      <force site='tip'/><framepos objtype='body' objname='arm/tool' reftype='body' refname='base'/>
      </sensor>";

fn loaded_with(changed: impl Fn(usize) -> bool) -> Model {
    let fill = |text: String, (k, (_, usual, other)): (usize, (&str, &str, &str))| {
        text.replace(&format!("{{{k}}}"), if changed(k) { other } else { usual })
    };
    load(&CHANGES.into_iter().enumerate().fold(FILE.to_owned(), fill)).model
}

fn numbers(text: &str) -> Vec<f64> {
    text.split(' ').map(|word| word.parse().unwrap()).collect()
}

fn outcome(mut simulation: Simulation) -> Vec<f64> {
    simulation.set_controls(&[0.5]).unwrap();
    (0..100).for_each(|_| _ = simulation.step().unwrap());
    simulation.sensordata().unwrap()
}

fn softened(mut simulation: Simulation, softness: Softness) -> Simulation {
    let mut options = simulation.options();
    options.softness = softness;
    simulation.set_options(options).unwrap();
    simulation
}

fn apart(first: &[f64], second: &[f64]) -> f64 {
    assert_eq!(first.len(), second.len());
    first.iter().zip(second).map(|(a, b)| a - b).fold(0.0, f64::hypot)
}

#[test]
fn each_parameter_reads_and_acts_as_the_file_does() {
    let usual = loaded_with(|_| false);
    let unchanged = outcome(Simulation::new(&usual));
    for (index, (path, _, other)) in CHANGES.into_iter().enumerate() {
        let (loaded, change) = (loaded_with(|k| k == index), [(path, numbers(other))]);
        let changed = usual.with_parameters(change.clone()).unwrap();
        let read = changed.parameter(path).unwrap();
        assert!(apart(&read, &loaded.parameter(path).unwrap()) < 1e-14, "{path}");
        assert!(path.ends_with("inertia") || apart(&read, &change[0].1) < 1e-14, "{path}");
        let mut running = Simulation::new(&usual);
        running.set_parameters(change).unwrap();
        assert!(
            apart(&outcome(Simulation::new(&loaded)), &unchanged) > 1e-4,
            "{path} changes nothing"
        );
        for softness in [Softness::Hard, Softness::File] {
            let expected = outcome(softened(Simulation::new(&loaded), softness));
            for simulation in [Simulation::new(&changed), running.clone()] {
                let found = outcome(softened(simulation, softness));
                assert!(apart(&found, &expected) < 1e-6, "{path}: {found:?} {expected:?}");
            }
        }
    }
}

#[test]
fn changes_add_up_to_the_model_of_the_file() {
    let changes = CHANGES.map(|(path, _, other)| (path, numbers(other)));
    let changed = loaded_with(|_| false).with_parameters(changes).unwrap();
    let (loaded, state) = (loaded_with(|_| true), Simulation::new(&changed).state().clone());
    assert!((changed.total_mass() - loaded.total_mass()).abs() < 1e-14);
    Simulation::new(&loaded).set_state(&state).unwrap();
}

#[test]
fn a_change_during_a_run_keeps_the_state() {
    let mut moving = Simulation::new(&loaded_with(|_| false));
    (0..50).for_each(|_| _ = moving.step().unwrap());
    for (path, _, other) in CHANGES {
        let mut changed = moving.clone();
        changed.set_parameters([(path, numbers(other))]).unwrap();
        assert!(apart(&changed.qpos().unwrap(), &moving.qpos().unwrap()) < 1e-8, "{path}");
        assert!(apart(&changed.qvel().unwrap(), &moving.qvel().unwrap()) < 1e-8, "{path}");
        assert_eq!(changed.time(), moving.time());
        changed.step().unwrap();
    }
}

#[test]
fn a_bad_path_or_value_is_refused_and_changes_nothing() {
    let mut simulation = Simulation::new(&loaded_with(|_| false));
    for (path, value, cause) in [
        ("gravty", "0 0 1", "nearest is \"gravity\""),
        ("body/bsae/mass", "1", "nearest is \"body/base/mass\""),
        ("bodies/arm/tol/mas", "1", "nearest is \"body/arm/tool/mass\""),
        ("geom/base", "1", "nearest is \"geom/base/size\""),
        ("gravity", "1", "takes 3 numbers, not 1"),
        ("body/base/mass", "0", "must be positive"),
        ("body/arm/tool/mass", "-0.1", "not negative"),
        ("body/base/center", "0 0 NaN", "finite"),
        ("body/arm/tool/inertia", "1 1 -1e-3", "negative"),
        ("geom/base/friction", "-1", "not negative"),
        ("geom/base/restitution", "2", "from 0 to 1"),
        ("geom/base/size", "1 1 0", "half extent"),
        ("joint/hinge/range", "1 -1", "from a lower"),
        ("joint/wrist/range", "0 1", "several coordinates"),
        ("actuator/servo/gain", "1 2 3 4", "takes 3 numbers"),
    ] {
        let changes = [("joint/hinge/damping", vec![7.0]), (path, numbers(value))];
        let message = simulation.set_parameters(changes).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
        assert_eq!(simulation.model().parameter("joint/hinge/damping").unwrap(), [0.0]);
    }
}

/// The depths are MuJoCo 4.2's. It takes 1 / m for a simple slider, and otherwise the mean of three axes.
#[test]
fn a_soft_ball_sinks_as_deep_as_one_that_was_loaded_with_its_mass() {
    for (joint, height, depth) in [
        ("<freejoint/>", 0.0, 3.672e-4),
        ("<joint type='slide'/>", 0.0, 3.672e-4),
        ("<joint type='slide'/>", 0.01, 1.420e-4),
        ("<joint type='slide' pos='0 0 1'/>", 0.0, 1.420e-4),
    ] {
        let light = load(&format!(
            "<worldbody><geom type='plane' size='1 1 1' pos='0 0 -.1'/><body name='a'>{joint}
            <inertial pos='0 0 0' mass='1' diaginertia='1 1 1'/><geom size='.1'/></body></worldbody>"
        ));
        let mut simulation = softened(Simulation::new(&light.model), Softness::File);
        simulation.step().unwrap();
        let changes = [("body/a/mass", vec![30.0]), ("body/a/center", vec![0.0, 0.0, height])];
        simulation.set_parameters(changes).unwrap();
        (0..500).for_each(|_| _ = simulation.step().unwrap());
        let found = -simulation.pose(light.model.body_named("a").unwrap()).unwrap().translation.z;
        assert!((found - depth).abs() < 1e-6, "{joint} {height}: {found}");
    }
}

#[test]
fn a_sensor_on_an_inertial_frame_follows_the_principal_axes() {
    let with = |inertia: &str| {
        let text = format!(
            "<worldbody><body name='b' euler='10 20 30'><joint/><inertial pos='.1 0 0' mass='1' {inertia}/>
            </body></worldbody><sensor><framexaxis objtype='body' objname='b'/>
            <framezaxis objtype='body' objname='b'/></sensor>"
        );
        load(&text).model
    };
    let turned = "diaginertia='2 3 4' euler='40 0 20'";
    let doubled =
        with(turned).parameter("body/b/inertia").unwrap().iter().map(|x| 2.0 * x).collect();
    for (values, file) in [
        (numbers("3 4 2"), "diaginertia='3 4 2'"),
        (numbers("3 .1 .2 .1 4 .3 .2 .3 2"), "fullinertia='3 4 2 .1 .2 .3'"),
        (doubled, turned),
    ] {
        let changed = with(turned).with_parameters([("body/b/inertia", values)]).unwrap();
        let [found, expected] =
            [changed, with(file)].map(|own| Simulation::new(&own).sensordata().unwrap());
        assert!(apart(&found, &expected) < 1e-9, "{file}: {found:?} {expected:?}");
    }
}

#[test]
fn a_change_leaves_the_readings_of_the_last_step_until_the_next() {
    let text = "<worldbody><body name='b'><joint name='j'/><site name='s' pos='.1 0 0'/>
        <inertial pos='0 0 0' mass='1' diaginertia='1 1 1'/></body></worldbody>
        <actuator><motor name='a' joint='j'/></actuator>
        <sensor><force site='s'/><torque site='s'/><accelerometer site='s'/><actuatorfrc actuator='a'/></sensor>";
    let mut simulation = Simulation::new(&load(text).model);
    simulation.set_controls(&[0.5]).unwrap();
    simulation.step().unwrap();
    let before = simulation.sensordata().unwrap();
    for (path, value) in [
        ("body/b/mass", "10"),
        ("gravity", "0 0 -2"),
        ("body/b/center", "0 .1 0"),
        ("body/b/position", "1 0 0"),
        ("actuator/a/gear", "3"),
    ] {
        simulation.set_parameters([(path, numbers(value))]).unwrap();
        let state = State::from_bytes(simulation.model(), &simulation.state().to_bytes()).unwrap();
        simulation.set_state(&state).unwrap();
        assert_eq!(simulation.sensordata().unwrap(), before, "{path}");
    }
    simulation.step().unwrap();
    let after = simulation.sensordata().unwrap();
    assert!(apart(&[before[2], after[2], after[8]], &[9.81, 20.0, 2.0]) < 1e-9, "{after:?}");
}

#[test]
fn what_an_actuator_does_not_have_is_refused_by_name() {
    let text = "<option actuatorgroupdisable='1'/>
        <worldbody><site name='s'/><body><joint name='j'/><geom size='.1'/></body></worldbody>
        <actuator><motor name='idle' site='s'/><motor name='off' joint='j' group='1'/>
        <muscle name='flexor' joint='j' lengthrange='-2 2'/><motor name='slack' joint='j' gear='0'/></actuator>";
    let model = load(text).model;
    for (name, field) in [("idle", "gear"), ("off", "gear"), ("flexor", "gain"), ("flexor", "bias")]
    {
        let error =
            model.with_parameters([(format!("actuator/{name}/{field}"), [1.0])]).unwrap_err();
        assert!(error.to_string().contains(name), "{error}");
    }
    assert!(model.parameter("actuator/flexor/gain").unwrap_err().to_string().contains("muscle"));
    model.with_parameters([("actuator/slack/gear", [1.0])]).unwrap();
}

#[test]
fn a_piece_of_tendon_that_would_not_follow_a_mocap_body_is_warned_of() {
    let text = "<worldbody><site name='a'/><body mocap='true'><site name='b' pos='1 0 0'/></body>
        <body><freejoint/><geom size='.1'/><site name='c' pos='0 1 0'/></body></worldbody>
        <tendon><spatial><site site='a'/><site site='b'/><site site='c'/></spatial></tendon>";
    assert!(load(text).warnings[0].to_string().contains("keeps its starting length"));
    assert!(load(&text.replace("<site site='a'/>", "")).warnings.is_empty());
}
