//! Seeded mechanisms.

use fastrand::Rng;
use linkwork::math::{Pose, Vec3};

use super::*;
use crate::seeds;

fn between(rng: &mut Rng, low: f64, high: f64) -> f64 {
    low + (high - low) * rng.f64()
}

fn three(rng: &mut Rng, low: f64, high: f64) -> String {
    [(); 3].map(|()| between(rng, low, high).to_string()).join(" ")
}

/// A pendulum, a rotor or a four-bar with bobs of 1 mm to 10 cm, at 100 or more steps a turn.
fn swinging(seed: u64) -> String {
    let rng = &mut Rng::with_seed(seed);
    let (size, arm) = (10.0_f64.powf(between(rng, -3.0, -1.0)), between(rng, 0.5, 1.5));
    let mut bob = |x: f64, z: f64| {
        let mass = between(rng, 0.2, 5.0);
        format!(
            r#"<geom pos="{x} 0 {z}" size="{size}" mass="{mass}" contype="0" conaffinity="0"/>"#
        )
    };
    let hinge = r#"<joint axis="0 1 0"/>"#;
    let (bodies, rest) = match seed % 3 {
        0 => (format!("<body>{hinge}{}</body>", bob(arm, 0.0)), String::new()),
        1 => (
            format!(r#"<body><joint axis="0 0 1"/>{}</body>"#, bob(arm, 0.0)),
            format!(r#"<keyframe><key name="go" qvel="{}"/></keyframe>"#, between(rng, 1.0, 15.0)),
        ),
        // A crank of 0.4 arms that starts level, a coupler and a rocker.
        _ => (
            format!(
                r#"<body>{hinge}{}<body name="coupler" pos="{} 0 0">{hinge}{}</body></body>
                   <body name="rocker" pos="{} 0 0">{hinge}{}</body>"#,
                bob(0.4 * arm, 0.0),
                0.4 * arm,
                bob(0.4 * arm, -0.5 * arm),
                1.2 * arm,
                bob(0.0, -0.5 * arm),
            ),
            format!(
                r#"<equality><connect body1="rocker" body2="coupler" anchor="0 0 {}"/></equality>"#,
                -arm
            ),
        ),
    };
    format!(
        r#"<mujoco><option timestep="{}"/><worldbody>{bodies}</worldbody>{rest}</mujoco>"#,
        1.0 / 240.0
    )
}

#[test]
fn pendulums_rotors_and_four_bars_keep_their_energy() {
    let error = |seed: u64| {
        let mut simulation = start(&swinging(seed), SOLVERS[seed as usize % 2]);
        let (first, mut peak, mut most) = (simulation.energy().total(), 0.0_f64, 0.0_f64);
        each_step(&mut simulation, 20.0, |now, _| {
            let energy = now.energy();
            (peak, most) = (peak.max(energy.kinetic), most.max((energy.total() - first).abs()));
        });
        (format!("seed {seed}"), most / peak)
    };
    assert_below(0.03, seeds(12, 200).map(error));
}

/// A chain of two to six solids above a floor, on joints of every kind with and without limits and
/// armature. The hinges of one body are perpendicular, but for `skew`.
fn passive(rng: &mut Rng, skew: f64) -> String {
    let (count, mut bodies) = (rng.usize(2..=6), String::new());
    for link in 0..count {
        let place = match link {
            0 => "0 0 1".to_owned(),
            _ => format!(
                "{} {} {}",
                between(rng, 0.25, 0.35),
                between(rng, -0.25, 0.25),
                between(rng, -0.1, 0.1)
            ),
        };
        bodies += &format!(r#"<body pos="{place}">"#);
        let armature =
            if rng.u8(0..4) == 0 { 10.0_f64.powf(between(rng, -3.0, -1.0)) } else { 0.0 };
        let mut joints = String::new();
        match rng.usize(0..6) {
            _ if link == 0 && rng.bool() => joints += "<freejoint/>",
            0 => {
                joints += &format!(
                    r#"<joint type="slide" axis="{}" range="-.1 .1"/>"#,
                    three(rng, -1.0, 1.0)
                )
            }
            1 => joints += &format!(r#"<joint type="ball" range="0 {}"/>"#, between(rng, 0.5, 1.5)),
            2 => joints += r#"<joint type="ball"/>"#,
            kind => {
                let frame = Pose::rotation(Vec3::from_fn(|_, _| between(rng, -2.0, 2.0)));
                for k in 0..kind - 2 {
                    let range = format!(
                        r#"range="{} {}""#,
                        between(rng, -1.3, -0.2),
                        between(rng, 0.2, 1.3)
                    );
                    let range = if rng.bool() { &range[..] } else { "" };
                    let lean = Vec3::from_fn(|_, _| between(rng, -skew, skew));
                    let [x, y, z] = (frame * Vec3::ith(k, 1.0) + lean).into();
                    joints += &format!(r#"<joint axis="{x} {y} {z}" {range}/>"#);
                }
            }
        }
        bodies += &joints.replace("<joint", &format!(r#"<joint armature="{armature}""#));
        bodies += &format!(
            r#"<geom type="{}" size="{}" pos="{}" euler="{}" density="{}" friction="{}"/>"#,
            ["sphere", "capsule", "box", "ellipsoid", "cylinder"][rng.usize(0..5)],
            three(rng, 0.02, 0.1),
            three(rng, -0.05, 0.05),
            three(rng, -3.0, 3.0),
            between(rng, 100.0, 2500.0),
            rng.f64(),
        );
    }
    format!(
        r#"<mujoco><compiler angle="radian"/><option timestep="{}"/>
           <worldbody><geom type="plane" size="50 50 1"/>{bodies}{}</worldbody></mujoco>"#,
        1.0 / 240.0,
        "</body>".repeat(count),
    )
}

#[test]
fn passive_mechanisms_with_limits_contacts_and_restitution_gain_no_energy() {
    let figure = |seed: u64| {
        let text = passive(&mut Rng::with_seed(seed), if seed % 5 == 4 { 1.0 } else { 0.0 });
        let mut simulation = start(&text, SOLVERS[seed as usize % 2]);
        set_restitution(&mut simulation, [0.0, 0.5, 1.0][seed as usize % 3]);
        (format!("seed {seed}"), gain_of(aligned_energy, simulation, 3.0))
    };
    // In 1154 a step near gimbal lock gains more than can be taken back, and must say so.
    assert_below(0.02, seeds(120, 2400).chain([1154]).map(figure));
}

/// Two thin rods on a ball joint. A blow from the floor can spin one by radians a step.
#[test]
fn tossed_flails_gain_no_energy() {
    let figure = |seed: u64| {
        let rng = &mut Rng::with_seed(seed);
        let (thin, long) = (between(rng, 0.002, 0.005), between(rng, 0.05, 0.25));
        let rod = format!(r#"type="capsule" size="{thin} {long}""#);
        let text = format!(
            r#"<mujoco><option timestep="{}"/><worldbody><geom type="plane" size="9 9 1"/>
               <body pos="0 0 1.2" euler="{}"><freejoint/><geom {rod}/><body pos="0 0 {long}">
               <joint type="ball"/><geom {rod} pos="0 0 {long}"/></body></body></worldbody>
               <keyframe><key name="go" qvel="{} {} {}"/></keyframe></mujoco>"#,
            1.0 / 240.0,
            three(rng, -180.0, 180.0),
            three(rng, -4.0, 4.0),
            three(rng, -25.0, 25.0),
            three(rng, -25.0, 25.0),
        );
        (format!("seed {seed}"), gain(start(&text, SOLVERS[seed as usize % 2]), 1.5))
    };
    assert_below(0.02, seeds(40, 400).map(figure));
}
