//! Restitution: with friction, in a row, and at limits.

use super::*;

fn speeds(simulation: &Simulation) -> Vec<f64> {
    let bodies = simulation.model().bodies().skip(1);
    bodies.map(|(id, _)| simulation.velocity(id).unwrap().linear.x).collect()
}

#[track_caller]
fn assert_speeds(mut start: Simulation, restitution: f64, expected: &[f64]) {
    set_restitution(&mut start, restitution);
    for integrator in linkwork::built_in_integrators() {
        let mut simulation = start.clone();
        simulation.set_integrator(integrator.clone());
        each_step(&mut simulation, 0.3, |_, report| assert!(report.converged()));
        let found = speeds(&simulation);
        let is_right = found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-4);
        assert!(is_right, "{}: {found:?}", integrator.name());
    }
}

/// Balls in a row along x, of which the first `thrown` come at 2 m/s.
fn row(count: usize, thrown: usize, gap: f64) -> Simulation {
    let ball = |k: usize| {
        let x = k as f64 * (0.1 + gap) - if k < thrown { 0.1013 } else { 0.0 };
        format!(r#"<body pos="{x} 0 0"><freejoint/><geom size=".05" mass="1"/></body>"#)
    };
    let balls: String = (0..count).map(ball).collect();
    let rates = "2 0 0 0 0 0 ".repeat(thrown) + &"0 0 0 0 0 0 ".repeat(count - thrown);
    let text = format!(
        r#"<mujoco><option gravity="0 0 0"/><worldbody>{balls}</worldbody>
           <keyframe><key name="go" qvel="{rates}"/></keyframe></mujoco>"#
    );
    start(&text, "auto")
}

#[test]
fn a_blow_passes_along_a_row_of_balls() {
    for solver in ["auto", "newton", "pgs", "admm"] {
        assert_speeds(case("cradle", solver), 1.0, &[0.0, 0.0, 0.0, 0.0, 2.0]);
    }
    for gap in [0.0, 1e-4, 1e-3, 1e-2] {
        assert_speeds(row(6, 1, gap), 1.0, &[0.0, 0.0, 0.0, 0.0, 0.0, 2.0]);
        assert_speeds(row(5, 2, gap), 1.0, &[0.0, 0.0, 0.0, 2.0, 2.0]);
    }
    // Each of two impacts passes on (1 + e) / 2, and the first two balls then meet again.
    assert_speeds(row(3, 1, 0.0), 0.8, &[0.182, 0.198, 1.62]);
}

#[test]
fn a_bar_that_bounces_with_friction_gains_no_energy() {
    let gains = [0.95, 1.0].map(|restitution| {
        let mut simulation = case("bounce", "auto");
        set_restitution(&mut simulation, restitution);
        (format!("e = {restitution}"), gain(simulation, 10.0))
    });
    assert_below(0.02, gains);
}

#[test]
fn each_bounce_on_a_limit_keeps_the_square_of_the_restitution() {
    let text = r#"<mujoco><worldbody><body><joint type="slide" range="-1 1"/>
        <geom size=".1" mass="1"/></body></worldbody></mujoco>"#;
    // The midpoint rule takes the rate at the start of the step, which is short by up to g h.
    let methods =
        [("auto", "stable", 1e-3), ("newton", "stable", 1e-3), ("auto", "conserving", 0.02)];
    for (solver, integrator, limit) in methods {
        for restitution in [0.0_f64, 0.5, 1.0] {
            let (mut simulation, mut heights) = (start(text, solver), Vec::new());
            simulation.set_integrator(linkwork::integrator_named(integrator).unwrap());
            set_restitution(&mut simulation, restitution);
            each_step(&mut simulation, 3.0, |now, _| heights.push(now.totals().center.z + 1.0));
            let peaks =
                heights.windows(3).filter(|z| z[0] + 1e-7 < z[1] && z[1] >= z[2]).map(|z| z[1]);
            let peaks: Vec<f64> = peaks.chain([0.0; 2]).take(2).collect();
            let expected = [restitution.powi(2), restitution.powi(4)];
            assert!(
                peaks
                    .iter()
                    .zip(expected)
                    .all(|(found, expected)| (found - expected).abs() < limit),
                "{solver}, {integrator}, {restitution}: {peaks:?}"
            );
            assert!(restitution == 1.0 || heights.last().unwrap().abs() < 1e-6);
        }
    }
}

#[test]
fn the_restitution_of_a_limit_is_checked_and_saved() {
    let mut simulation = case("gimbal-limits", "auto");
    let plain = simulation.state().to_bytes();
    set_restitution(&mut simulation, 0.25);
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("lively.lwm");
    linkwork::formats::model::save(simulation.model(), &path).unwrap();
    let model = linkwork::formats::model::load(&path).unwrap();
    assert!(model.coordinates().all(|(_, q)| q.restitution == 0.25));
    assert!(linkwork::integration::State::from_bytes(&model, &plain).is_err());

    let (mut builder, joint) = (model.to_builder(), model.joints().next().unwrap().0);
    builder.joint_mut(joint).unwrap().coordinates[0].restitution = 1.5;
    assert!(builder.build().unwrap_err().to_string().contains("restitution"));
}
