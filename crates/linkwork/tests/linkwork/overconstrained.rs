//! Scenes with no exact solution, or with one that round-off hides.

use std::f64::consts::PI;
use std::fmt::Write;

use linkwork::formats::mjcf;
use linkwork::integration::{Role, Simulation};
use linkwork::math::{Twist, Vec3};

use crate::each_step;

fn simulation(world: &str, rest: &str) -> Simulation {
    let text = format!(
        r#"<mujoco><option timestep="0.004"/><worldbody>{world}</worldbody>{rest}</mujoco>"#
    );
    Simulation::new(&mjcf::from_str(&text, "test.xml", &Default::default()).unwrap().model)
}

fn top_speed(simulation: &Simulation) -> f64 {
    let bodies = simulation.model().bodies();
    bodies.map(|(body, _)| simulation.velocity(body).unwrap().linear.norm()).fold(0.0, f64::max)
}

/// Balls 0.1 m apart, with ball joints midway between them and to the world around the rim.
fn net(side: i32, sag: f64) -> Simulation {
    let wave = |k: i32| (PI * (f64::from(k) + 0.5) / f64::from(side)).sin();
    let at = |i, j| Vec3::new(0.1 * f64::from(i), 0.1 * f64::from(j), -sag * wave(i) * wave(j));
    let (mut world, mut joints) = (String::new(), String::new());
    for (i, j) in (0..side * side).map(|k| (k / side, k % side)) {
        let [x, y, z] = at(i, j).into();
        let ball = r#"<freejoint/><geom size=".04" mass=".1" contype="0" conaffinity="0"/>"#;
        write!(world, r#"<body name="{i} {j}" pos="{x} {y} {z}">{ball}</body>"#).unwrap();
        for (k, l) in [(i + 1, j), (i, j + 1), (i - 1, j), (i, j - 1)] {
            let other = match (0..side).contains(&k) && (0..side).contains(&l) {
                true if k + l < i + j => continue,
                true => format!(r#"body2="{k} {l}""#),
                false => String::new(),
            };
            let [x, y, z] = (0.5 * (at(k, l) - at(i, j))).into();
            write!(joints, r#"<connect body1="{i} {j}" {other} anchor="{x} {y} {z}"/>"#).unwrap();
        }
    }
    simulation(&world, &format!("<equality>{joints}</equality>"))
}

#[test]
fn a_net_with_no_freedom_holds_together() {
    for (side, sag, most_gap) in [(20, 0.05, 1e-6), (10, 0.0, 1e-4)] {
        let mut simulation = net(side, sag);
        let bodies: Vec<_> = simulation.model().bodies().map(|(body, _)| body).collect();
        let heights = |simulation: &Simulation| -> Vec<f64> {
            bodies.iter().map(|&body| simulation.pose(body).unwrap().translation.z).collect()
        };
        let start = heights(&simulation);
        each_step(&mut simulation, 0.4, |simulation, report| {
            assert!(report.gap.linear < most_gap && top_speed(simulation) < 0.5, "{report:?}");
            assert!(
                heights(simulation).iter().zip(&start).all(|(z, start)| (z - start).abs() < 0.01)
            );
        });
    }
}

#[test]
fn a_press_crushes_a_heap_without_throwing_it_and_says_what_gave_way() {
    let mut world = r#"<geom type="plane" size="9 9 1"/>
        <body name="press" mocap="true" pos="0 0 .52"><geom type="box" size=".5 .5 .2"/></body>"#
        .to_owned();
    for (x, y) in [(1.0, 0.0), (-1.0, 0.0), (0.0, 1.0), (0.0, -1.0)] {
        let (a, b) = (-0.24 * x, -0.24 * y);
        write!(world, r#"<geom type="plane" size="9 9 1" pos="{a} {b} 0" zaxis="{x} {y} 0"/>"#)
            .unwrap();
    }
    for k in 0..18 {
        let place = |n: i32| 0.155 * f64::from(n % 3 - 1) + 0.002 * f64::from(k * n + k).sin();
        let (x, y, z) = (place(k), place(k / 3), 0.075 + 0.155 * f64::from(k / 9));
        write!(world, r#"<body pos="{x} {y} {z}"><freejoint/><geom size=".075"/></body>"#).unwrap();
    }
    let mut simulation = simulation(&world, "");
    let press = simulation.model().bodies().find(|(_, body)| body.name == "press").unwrap().0;
    simulation.set_velocity(press, Twist::new(-0.5 * Vec3::z(), Vec3::zeros())).unwrap();
    let mut gives = Vec::new();
    each_step(&mut simulation, 0.2, |simulation, report| {
        assert!(top_speed(simulation) < 5.0, "{report:?}");
        assert!(report.gave_way.is_none() || !report.converged());
        gives.extend(report.gave_way);
    });
    // No contact need give by more than the press moves in a step.
    assert!(gives.len() > 10, "{gives:?}");
    assert!(
        gives
            .iter()
            .all(|give| matches!(give.row, Role::Contact(_)) && give.distance < 0.5 * 0.004)
    );
}

#[test]
fn a_small_budget_lets_a_stack_sink_slightly_and_says_so() {
    let cube = |z: f64| {
        format!(r#"<body pos="0 0 {z}"><freejoint/><geom type="box" size=".1 .1 .1"/></body>"#)
    };
    let world =
        format!(r#"<geom type="plane" size="9 9 1"/>{}"#, [0.1, 0.3, 0.5].map(cube).concat());
    let mut simulation = simulation(&world, "");
    let mut options = simulation.options();
    options.budget = Some(1);
    simulation.set_options(options).unwrap();
    let first = simulation.step().unwrap();
    assert!(first.gave_way.is_some_and(|give| give.distance < 1e-5), "{first:?}");
    each_step(&mut simulation, 0.5, |simulation, report| {
        assert!(report.penetration < 1e-3 && top_speed(simulation) < 0.01, "{report:?}");
    });
}

#[test]
fn bodies_in_one_place_are_refused_by_name() {
    let balls = r#"<replicate count="150"><body><freejoint/><geom size=".01"/></body></replicate>"#;
    let mut simulation = simulation(balls, "");
    let error = simulation.step().unwrap_err().to_string();
    assert!(error.contains("overlaps 149 other bodies"), "{error}");
    assert_eq!(simulation.steps(), 0);
}
