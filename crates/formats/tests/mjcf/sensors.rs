//! Sites and sensors from files, against closed forms.

use linkwork_formats::model;
use linkwork_integration::{Simulation, State};
use linkwork_math::Vec3;

use crate::{load, run, try_load, warns_of};

const G: f64 = 9.81;

fn read(simulation: &Simulation, name: &str) -> Vec<f64> {
    simulation.sensor(simulation.model().sensor_named(name).unwrap()).unwrap()
}

#[track_caller]
fn expect(simulation: &Simulation, name: &str, expected: &[f64], tolerance: f64) {
    let found = read(simulation, name);
    let is_near = found.iter().zip(expected).all(|(a, b)| (a - b).abs() <= tolerance);
    assert!(is_near && found.len() == expected.len(), "{name} is {found:?}, not {expected:?}");
}

/// A body of 2 kg and 0.1 kg m², whose centre is 0.5 m from its hinge. It starts level.
const PENDULUM: &str = "<option timestep='1e-4'/><worldbody><body name='arm'>
    <joint name='hinge' axis='0 1 0'/><inertial pos='.5 0 0' mass='2' diaginertia='.1 .1 .1'/>
    <site name='pivot'/><site name='tip' pos='1 0 0'/></body></worldbody>
    <sensor><accelerometer name='imu' site='tip'/><force name='force' site='pivot'/>
    <torque name='torque' site='pivot'/><jointpos name='angle' joint='hinge'/>
    <gyro name='gyro' site='tip' cutoff='2'/></sensor>";

#[test]
fn a_pendulum_feels_its_swing() {
    let loaded = load(PENDULUM);
    expect(&Simulation::new(&loaded.model), "imu", &[0.0; 3], 0.0);
    let simulation = run(&loaded, 0.4);
    let (sin, cos) = read(&simulation, "angle")[0].sin_cos();
    let (spin_squared, turning) = (2.0 * G * sin / 0.6, G * cos / 0.6);
    let proper = |r: f64| [-r * spin_squared - G * sin, 0.0, G * cos - r * turning];
    expect(&simulation, "imu", &proper(1.0), 0.03);
    expect(&simulation, "force", &proper(0.5).map(|a| 2.0 * a), 0.03);
    expect(&simulation, "torque", &[0.0; 3], 1e-2);
    expect(&simulation, "gyro", &[0.0, 2.0, 0.0], 1e-9);
}

#[test]
fn sensors_survive_model_files_and_snapshots() {
    let loaded = load(PENDULUM);
    let simulation = run(&loaded, 0.01);
    let copy = model::from_bytes(&model::to_bytes(&loaded.model).unwrap(), &mut ()).unwrap();
    assert!(copy.sensors().eq(loaded.model.sensors()) && copy.frames().eq(loaded.model.frames()));
    let mut restored = Simulation::new(&copy);
    restored.set_state(&State::from_bytes(&copy, &simulation.state().to_bytes()).unwrap()).unwrap();
    assert_eq!(restored.sensordata().unwrap(), simulation.sensordata().unwrap());
    assert!(read(&restored, "imu")[2] < -1.0);
}

#[test]
fn a_cantilever_of_fused_links_bears_what_lies_beyond_each_cut() {
    let loaded = load(
        "<worldbody><body name='root'><joint name='stop' axis='0 1 0' range='-10 0'/>
        <geom size='.1' pos='.5 0 0' mass='3'/><site name='root'/>
        <body name='end' pos='1 0 0'><geom size='.1' pos='.5 0 0' mass='2'/><site name='cut'/></body>
        </body></worldbody><sensor><force name='f0' site='root'/><torque name='t0' site='root'/>
        <force name='f1' site='cut'/><torque name='t1' site='cut'/><subtreecom name='c' body='end'/>
        <jointlimitfrc name='stop' joint='stop'/><jointlimitvel name='v' joint='stop'/></sensor>",
    );
    let mut simulation = run(&loaded, 0.1);
    expect(&simulation, "f0", &[0.0, 0.0, 5.0 * G], 1e-5);
    expect(&simulation, "t0", &[0.0, -4.5 * G, 0.0], 1e-5);
    expect(&simulation, "f1", &[0.0, 0.0, 2.0 * G], 1e-5);
    expect(&simulation, "t1", &[0.0, -G, 0.0], 1e-5);
    expect(&simulation, "c", &[1.5, 0.0, 0.0], 1e-7);
    expect(&simulation, "stop", &[4.5 * G], 1e-5);
    expect(&simulation, "v", &[0.0], 1e-6);
    let body = loaded.model.body_named("root").unwrap();
    simulation.apply_force(body, Vec3::new(0.0, 0.0, -10.0), Vec3::new(0.5, 0.0, 0.0)).unwrap();
    simulation.step().unwrap();
    expect(&simulation, "f0", &[0.0, 0.0, 5.0 * G + 10.0], 1e-5);
    expect(&simulation, "f1", &[0.0, 0.0, 2.0 * G], 1e-5);
}

#[test]
fn a_loop_closure_takes_its_share_from_a_force_sensor() {
    let loaded = load(
        "<worldbody><body name='beam'><joint type='slide' axis='0 0 1'/><joint axis='0 1 0'/>
        <geom size='.1' mass='4'/><site name='root'/></body></worldbody>
        <equality><connect body1='beam' anchor='0 0 .5'/></equality>
        <sensor><force name='force' site='root'/></sensor>",
    );
    expect(&run(&loaded, 0.1), "force", &[0.0; 3], 1e-5);
}

#[test]
fn a_cable_relieves_a_force_sensor() {
    let loaded = load(
        "<worldbody><site name='hook' pos='1 0 1'/><body><joint axis='0 1 0'/><site name='root'/>
        <geom size='.1' pos='.75 0 0' mass='4'/><site name='end' pos='1 0 0'/></body></worldbody>
        <tendon><spatial name='cable' range='0 1'><site site='hook'/><site site='end'/></spatial></tendon>
        <sensor><force name='force' site='root'/><tendonlimitfrc name='pull' tendon='cable'/></sensor>",
    );
    let simulation = run(&loaded, 0.1);
    expect(&simulation, "pull", &[3.0 * G], 1e-5);
    expect(&simulation, "force", &[0.0, 0.0, G], 1e-5);
}

#[test]
fn a_resting_box_feels_its_weight() {
    let loaded = load(
        "<worldbody><geom name='floor' type='plane' size='1 1 1'/><body name='box' pos='0 0 .1'>
        <freejoint/><geom name='box' type='box' size='.2 .2 .1' mass='3'/>
        <site name='all' type='box' size='.2 .2 .1'/><site name='top' pos='0 0 .1' zaxis='0 0 -1'/>
        <site name='half' type='box' size='.15 .3 .02' pos='.15 0 -.1'/></body></worldbody>
        <sensor><touch name='all' site='all'/><touch name='half' site='half'/>
        <touch name='top' site='top'/><accelerometer name='imu' site='all'/>
        <force name='free' site='all'/><rangefinder name='range' site='top'/>
        <contact name='on' geom1='floor' body2='box' data='found force pos' reduce='netforce'/>
        <contact name='back' subtree1='box' data='force normal' reduce='netforce'/>
        <contact name='zone' site='half' num='3' data='found normal'/>
        <contact name='down' geom1='box' data='dist normal tangent' reduce='mindist'/></sensor>",
    );
    let mut simulation = run(&loaded, 0.2);
    expect(&simulation, "all", &[3.0 * G], 1e-4);
    expect(&simulation, "half", &[1.5 * G], 1e-4);
    expect(&simulation, "top", &[0.0], 0.0);
    expect(&simulation, "imu", &[0.0, 0.0, G], 1e-4);
    expect(&simulation, "free", &[0.0; 3], 1e-4);
    expect(&simulation, "range", &[0.2], 1e-6);
    expect(&simulation, "on", &[4.0, 0.0, 0.0, 3.0 * G, 0.0, 0.0, 0.0], 1e-3);
    expect(&simulation, "back", &[0.0, 0.0, -3.0 * G, 1.0, 0.0, 0.0], 1e-4);
    expect(
        &simulation,
        "zone",
        &[2.0, 0.0, 0.0, 1.0, 2.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0],
        1e-9,
    );
    expect(&simulation, "down", &[0.0, 0.0, 0.0, -1.0, 0.0, -1.0, 0.0], 1e-6);
    let body = loaded.model.body_named("box").unwrap();
    simulation.apply_force(body, Vec3::new(0.0, 0.0, 60.0), Vec3::new(0.0, 0.0, 0.1)).unwrap();
    simulation.step().unwrap();
    expect(&simulation, "imu", &[0.0, 0.0, 20.0], 1e-4);
}

#[test]
fn a_sensor_that_is_not_computed_keeps_its_place_and_is_warned_of() {
    let loaded = load(
        "<extension><plugin plugin='mujoco.sensor.touch_grid'/></extension>
        <worldbody><site name='s'/></worldbody><sensor><user dim='4'/><e_potential/>
        <plugin plugin='mujoco.sensor.touch_grid' objtype='site' objname='s'>
        <config key='size' value='2 3'/><config key='nchannel' value='3'/></plugin>
        <clock name='clock'/></sensor>",
    );
    let clock = loaded.model.sensor_named("clock").unwrap();
    assert_eq!(loaded.model.sensor_range(clock).unwrap(), 23..24);
    assert_eq!(loaded.warnings.len(), 3);
    assert!(warns_of(&loaded, "keeps its place"));
}

#[test]
fn a_bad_sensor_is_refused_with_its_cause() {
    for (sensor, cause) in [
        ("<gyro site='ium'/>", "the nearest is \"imu\""),
        ("<gyro/>", "site is missing"),
        ("<gyro site='imu' cutoff='-1'/>", "cutoff must not be negative"),
        ("<ballquat joint='hinge'/>", "must be a ball joint"),
        ("<framepos objtype='joint' objname='hinge'/>", "not one of"),
        ("<contact data='force found'/>", "in that order"),
        ("<contact num='2000000000'/>", "more than"),
        ("<contact site='imu' body1='world'/>", "only one of"),
    ] {
        let body = "<body><joint name='hinge'/><geom size='1'/><site name='imu'/></body>";
        let error = try_load(&format!("<worldbody>{body}</worldbody><sensor>{sensor}</sensor>"));
        let message = error.err().unwrap().to_string();
        assert!(message.contains(cause), "{message}");
    }
}
