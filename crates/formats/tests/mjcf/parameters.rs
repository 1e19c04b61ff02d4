//! A model with changed parameters must move as one that was loaded with them.

use linkwork_integration::{Model, Simulation};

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
      <force site='tip'/></sensor>";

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
        let expected = outcome(Simulation::new(&loaded));
        assert!(apart(&expected, &unchanged) > 1e-4, "{path} changes nothing");
        for found in [outcome(Simulation::new(&changed)), outcome(running)] {
            assert!(apart(&found, &expected) < 1e-6, "{path}: {found:?} {expected:?}");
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
