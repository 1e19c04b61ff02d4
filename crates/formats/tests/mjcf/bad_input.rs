//! A bad file gets an error that names its line and cause, and never a panic.

use linkwork_formats::ErrorKind;
use linkwork_formats::mjcf::{self, Options};

use crate::{load, mutate, sample_models, try_load, warns_of};

const ARM: &str = "<worldbody><body name='b'><joint name='j'/><geom name='g' size='1'/>\
    <site name='s'/></body></worldbody>";

fn assert_refused(sections: &str, cause: &str) {
    let error = try_load(sections).err().unwrap_or_else(|| panic!("{sections} loads"));
    assert!(error.cause().contains(cause), "{error} does not say {cause:?}");
    assert_eq!((error.file(), error.line()), (Some("test.xml".as_ref()), Some(2)), "{error}");
}

#[test]
fn a_bad_part_of_a_body_is_named() {
    for (part, cause) in [
        ("<geom size='-1'/>", "size"),
        ("<geom type='box' size='1 1'/>", "size of a box"),
        ("<geom size='1e200'/>", "too large"),
        ("<geom size='nan'/>", "not a finite number"),
        ("<geom size='0,5'/>", "decimal comma"),
        ("<geom size='${radius}'/>", "xacro"),
        ("<geom size='1' mass='-1'/>", "mass must not be negative"),
        ("<geom size='1' density='inf'/>", "not a finite number"),
        ("<geom size='1' friction='-1'/>", "friction must not be negative"),
        ("<geom size='1' condim='2'/>", "not 1, 3, 4 or 6"),
        ("<geom size='1' pos='1 2'/>", "pos needs 3 numbers but has 2"),
        ("<geom size='1' quat='0 0 0 0'/>", "zero quaternion"),
        ("<geom size='1' euler='0 0 0' zaxis='0 0 1'/>", "cannot both be given"),
        ("<geom size='1' xyaxes='1 0 0 2 0 0'/>", "zero axis"),
        ("<geom type='capsule' size='1' fromto='1 1 1 1 1 1'/>", "zero axis"),
        ("<geom type='cube' size='1'/>", "not one of sphere"),
        ("<geom type='mesh' mesh='hull'/>", "\"hull\" is not among the assets"),
        ("<geom size='1' class='limb'/>", "no default class named \"limb\""),
        ("<geom name='g' size='1'/>", "already named \"g\""),
        ("<geom type='plane' size='1 1 1'/>", "a plane cannot"),
        ("<joint axis='0 0 0'/>", "zero axis"),
        ("<joint axis='1 0 0' stiffness='-1'/>", "stiffness must not be negative"),
        ("<joint axis='1 0 0' limited='true' range='1 -1'/>", "range must rise"),
        ("<freejoint/>", "only joint"),
        ("<inertial mass='-2' pos='0 0 0' diaginertia='1 1 1'/>", "mass must not be negative"),
        ("<inertial mass='2' pos='0 0 0' fullinertia='1 1 1 2 0 0'/>", "negative principal moment"),
        ("<body><freejoint/><geom size='1'/></body>", "child of the world"),
        ("<body mocap='true'/>", "child of the world"),
        ("<replicate count='0'/>", "must be positive"),
        ("<geom size='1></body>", "broken XML"),
    ] {
        assert_refused(&ARM.replace("</body>", &format!("\n{part}</body>")), cause);
    }
}

#[test]
fn a_bad_section_is_named() {
    for (section, cause) in [
        ("<option timestep='0'/>", "timestep must be above zero"),
        ("<option density='-1'/>", "must not be negative"),
        ("<compiler angle='grad'/>", "not one of degree, radian"),
        ("<compiler eulerseq='xy'/>", "three of"),
        ("<default><geom mass='-1'/></default>", "mass must not be negative"),
        ("<include file='absent.xml'/>", "no file absent.xml"),
        ("<actuator><motor joint='knee'/></actuator>", "no joint named \"knee\""),
        ("<actuator><motor/></actuator>", "exactly one of"),
        ("<actuator><position joint='j' inheritrange='1'/></actuator>", "that has a range"),
        ("<tendon><fixed><joint joint='hip' coef='1'/></fixed></tendon>", "no joint named"),
        ("<tendon><spatial><site site='s'/></spatial></tendon>", "needs two sites"),
        ("<equality><weld body1='b' body2='c'/></equality>", "no body named \"c\""),
        ("<equality><connect body1='b'/></equality>", "anchor is missing"),
        ("<contact><pair geom1='g' geom2='h'/></contact>", "no geom named \"h\""),
        ("<keyframe><key qpos='1 2'/></keyframe>", "qpos has 2 numbers, but the model takes 1"),
    ] {
        assert_refused(&format!("{ARM}\n{section}"), cause);
    }
}

#[test]
fn another_format_is_not_taken_for_an_empty_model() {
    let error = mjcf::from_str("<robot/>", "r.xml", &Options::default()).unwrap_err();
    assert_eq!((error.kind(), error.cause().contains("URDF")), (ErrorKind::Syntax, true));
}

#[test]
fn whatever_is_not_simulated_is_a_warning_by_name() {
    let loaded = load(
        "<worldbody><body name='b'><joint name='j' stiffness='1 2' dampening='1'/>
           <geom name='belt' size='1' surfacevel='1 0 0 0 0 0' margin='0.1' solref='0.02 1'/>
           <flexcomp name='cloth' count='3 3 1'/><gizmo/></body></worldbody>
         <equality><joint name='lock' joint1='j' active='false'/></equality>
         <actuator><adhesion name='cup' body='b' ctrlrange='0 1'/><plugin name='pid' joint='j'/>
           <motor name='late' joint='j' delay='0.1'/></actuator>",
    );
    for words in [
        "\"j\">: only the linear term of stiffness",
        "\"dampening\" is unknown",
        "\"belt\">: note: solref",
        "\"cloth\">: deformable",
        "<gizmo>",
        "\"pid\">: its force law",
        "\"late\">: delay",
    ] {
        assert!(warns_of(&loaded, words), "{words} is not in {:#?}", loaded.warnings);
    }
    assert_eq!(loaded.model.actuators().len(), 3);
    assert_eq!(load(ARM).warnings, []);
}

#[test]
fn damaged_files_load_or_fail_cleanly() {
    let (mut random, mut outcomes) = (fastrand::Rng::with_seed(7), [0, 0]);
    for path in sample_models() {
        let sample = std::fs::read(&path).unwrap();
        for _ in 0..500 {
            let text = String::from_utf8_lossy(&mutate::mutated(&sample, &mut random)).into_owned();
            let result = mjcf::from_str(&text, &path, &Options::default());
            outcomes[usize::from(result.is_ok())] += 1;
            if let Err(error) = result {
                assert!(error.file().is_some() && error.line().is_some(), "{error}");
            }
        }
    }
    assert!(outcomes.iter().all(|&count| count > 300), "{outcomes:?}");
}
