//! Motion that the step resolves keeps its energy and its momentum.

use linkwork::math::Vec3;

use super::*;

const ALL_SOLVERS: [&str; 5] = ["auto", "cholesky", "newton", "admm", "pgs"];

/// The first coordinate's value and rate.
fn first_coordinate(simulation: &Simulation) -> (f64, f64) {
    let id = simulation.model().coordinates().next().unwrap().0;
    (simulation.coordinate(id).unwrap(), simulation.rate(id).unwrap())
}

#[test]
fn a_small_bob_on_a_long_arm_keeps_swinging() {
    for solver in ALL_SOLVERS {
        let (mut simulation, mut widest) = (case("pendulum", solver), 0.0_f64);
        each_step(&mut simulation, 17.0, |_, _| {});
        each_step(&mut simulation, 3.0, |now, _| {
            widest = widest.max((first_coordinate(now).0.to_degrees() - 90.0).abs())
        });
        assert!((89.0..91.0).contains(&widest), "{solver}: {widest}");
    }
}

#[test]
fn a_rotor_and_a_light_hub_keep_their_speed() {
    for (name, speed) in [("rotor", 30.0), ("hub", 1.0)] {
        let error = |solver| {
            let mut simulation = case(name, solver);
            each_step(&mut simulation, 5.0, |_, _| {});
            (format!("{name} {solver}"), (first_coordinate(&simulation).1 / speed - 1.0).abs())
        };
        assert_below(0.005, ["auto", "cholesky", "newton", "admm"].map(error));
    }
}

#[test]
fn free_and_jointed_bodies_keep_their_angular_momentum() {
    for (name, seconds, limit) in [("bola", 5.0, 0.005), ("tumble", 10.0, 0.001)] {
        let error = |solver| {
            let (mut simulation, mut most) = (case(name, solver), 0.0_f64);
            let first = simulation.totals().angular_momentum;
            each_step(&mut simulation, seconds, |now, _| {
                most = most.max((now.totals().angular_momentum - first).norm())
            });
            (format!("{name} {solver}"), most / first.norm())
        };
        assert_below(limit, SOLVERS.map(error));
    }
}

/// The lowest and the highest energy of a run, from the first and over the peak kinetic energy.
fn energy_range(mut simulation: Simulation, seconds: f64) -> [f64; 2] {
    let (first, mut range, mut peak) = (aligned_energy(&simulation), [0.0_f64; 2], 0.0_f64);
    each_step(&mut simulation, seconds, |now, report| {
        assert!(report.converged(), "{report:?}");
        let change = aligned_energy(now) - first;
        (range, peak) =
            ([range[0].min(change), range[1].max(change)], peak.max(now.energy().kinetic));
    });
    range.map(|change| change / peak)
}

/// Tension makes these links vibrate far faster than any step resolves, but they swing slowly as one.
#[test]
fn a_weight_on_a_light_chain_keeps_swinging_and_is_not_pumped_up() {
    for (links, mass, degrees) in [(3, 100.0, 50), (6, 1e4, 50), (12, 10.0, 80), (30, 1e3, 20)] {
        let link = |mass: f64| {
            format!(
                r#"<joint type="ball"/><geom size=".003" pos="0 0 -.05" mass="{mass}" contype="0"/>"#
            )
        };
        let chain = format!(r#"{}<body pos="0 0 -.1">"#, link(0.1)).repeat(links - 1) + &link(mass);
        let text = format!(
            r#"<mujoco><worldbody><body euler="0 {degrees} 0">{chain}{}</worldbody></mujoco>"#,
            "</body>".repeat(links)
        );
        for (solver, rate, seconds, loss) in
            [("newton", 240.0, 20.0, 0.06), ("auto", 60.0, 30.0, 0.4)]
        {
            let mut simulation = start(&text, solver);
            simulation.set_timestep(1.0 / rate).unwrap();
            let [low, high] = energy_range(simulation, seconds);
            assert!(low > -loss && high < 0.01, "{links} links at {rate} Hz: {low} to {high}");
        }
    }
}

#[test]
fn three_small_bobs_in_a_row_keep_spinning() {
    let text = r#"<mujoco><option gravity="0 0 0"/><default><geom size=".002" mass="1"/></default><worldbody>
        <body><freejoint/><geom pos="-.5 0 0"/><body><joint type="ball"/><geom pos=".5 0 0"/>
        <body pos="1 0 0"><joint type="ball"/><geom pos=".5 0 0"/></body></body></body></worldbody>
        <keyframe><key name="go" qvel="0 0 0 0 0 20 0 0 0 0 0 0"/></keyframe></mujoco>"#;
    let error = |solver| {
        let mut simulation = start(text, solver);
        let first = simulation.totals().angular_momentum;
        each_step(&mut simulation, 5.0, |_, _| {});
        (String::from(solver), (simulation.totals().angular_momentum - first).norm() / first.norm())
    };
    assert_below(0.005, SOLVERS.map(error));
}

#[test]
fn passive_mechanisms_gain_no_energy() {
    let cases =
        [("passive-1", 3.0), ("passive-2", 3.0), ("gimbal-spring", 5.0), ("gimbal-limits", 5.0)];
    let gains = |(name, seconds)| {
        SOLVERS.map(|solver| (format!("{name} {solver}"), gain(case(name, solver), seconds)))
    };
    assert_below(0.02, cases.into_iter().flat_map(gains));
}

/// Each start passes the lock at another distance, some of them far within one step's turn.
#[test]
fn a_gimbal_gains_no_energy_however_it_passes_its_lock() {
    let figure = |seed: u64| {
        let name = ["gimbal-spring", "gimbal-limits"][seed as usize / 2 % 2];
        let mut simulation = case(name, SOLVERS[seed as usize % 2]);
        let first = simulation.model().coordinates().next().unwrap().0;
        simulation.set_rates([(first, fastrand::Rng::with_seed(seed).f64().powi(2))]).unwrap();
        (format!("{name}, seed {seed}"), gain(simulation, 5.0))
    };
    assert_below(0.02, crate::seeds(24, 200).map(figure));
}

#[test]
fn a_heap_of_ragdolls_gains_no_energy() {
    assert_below(0.02, [("heap".into(), gain(case("ragdoll-heap", "auto"), 1.25))]);
}

#[test]
fn a_spinning_egg_gains_no_energy_and_stays_on_the_floor() {
    let mut simulation = case("egg", "auto");
    simulation.set_integrator(linkwork::integrator_named("conserving").unwrap());
    assert_below(0.02, [("egg".into(), gain(simulation.clone(), 20.0))]);
    let egg = simulation.model().body_named("b").unwrap();
    each_step(&mut simulation, 20.0, |now, report| {
        let pose = now.pose(egg).unwrap();
        let down = pose.rotation.inverse() * Vec3::z();
        let depth = down.component_mul(&Vec3::new(0.03, 0.02, 0.02)).norm() - pose.translation.z;
        assert!(report.converged() && depth < 5e-4, "{depth} m at {} s", now.time());
    });
}

#[test]
fn a_muscle_pulls_alike_under_every_integrator_and_solver() {
    let [coarse, fine] = [2e-3, 5e-4].map(|h| {
        let mut angles = Vec::new();
        for integrator in linkwork::built_in_integrators() {
            for solver in ALL_SOLVERS {
                let mut simulation = case("muscle", solver);
                simulation.set_integrator(integrator.clone());
                simulation.set_timestep(h).unwrap();
                simulation.set_controls(&[1.0]).unwrap();
                each_step(&mut simulation, 0.3, |_, report| assert!(report.converged()));
                angles.push(first_coordinate(&simulation).0);
            }
        }
        angles.sort_by(f64::total_cmp);
        [angles[0], angles[angles.len() - 1]]
    });
    assert!(coarse.iter().all(|angle| (angle + 0.566).abs() < 0.002), "{coarse:?}");
    assert!(fine[1] - fine[0] < (coarse[1] - coarse[0]) / 3.0, "{coarse:?}, {fine:?}");
}

/// The outer axes of this gimbal can be no less than 30° and no more than 90° apart.
#[test]
fn a_gimbal_with_slanted_axes_bounces_off_the_edge_of_its_reach() {
    let text = r#"<mujoco><option gravity="0 0 0"/><worldbody><body name="b"><joint axis="0 0 1"/>
        <joint axis=".8660254 0 .5"/><joint axis=".75 .5 .4330127"/>
        <geom type="box" size=".1 .2 .3" mass="1"/></body></worldbody>
        <keyframe><key name="go" qvel="1 3 0"/></keyframe></mujoco>"#;
    for solver in SOLVERS {
        let (mut simulation, mut edges) = (start(text, solver), 0);
        let (body, first) =
            (simulation.model().body_named("b").unwrap(), simulation.energy().total());
        each_step(&mut simulation, 10.0, |now, report| {
            let apart = (now.pose(body).unwrap() * Vec3::new(0.75, 0.5, 0.4330127)).z.acos();
            let beyond = (apart - 60_f64.to_radians()).abs() - 30_f64.to_radians();
            assert!(beyond < if report.converged() { 1.1e-3 } else { 0.01 }, "{solver}: {beyond}");
            assert!((now.energy().total() / first - 1.0).abs() < 0.02, "{solver}: {}", now.time());
            edges += usize::from(beyond > -1e-3);
        });
        assert!(edges >= 4, "{solver}: {edges}");
    }
}

/// A cantilever of ten links on springs, which its weight bends a little.
fn beam(stiffness: f64) -> String {
    let link = format!(
        r#"<body pos=".1 0 0"><joint axis="0 1 0" stiffness="{stiffness}"/>
           <geom type="box" size=".05 .005 .005" pos=".05 0 0" mass=".1" contype="0" conaffinity="0"/>"#
    );
    let (opened, closed) = (link.repeat(10), "</body>".repeat(10));
    format!(r#"<mujoco><option timestep=".004"/><worldbody>{opened}{closed}</worldbody></mujoco>"#)
}

#[test]
fn a_beam_keeps_ringing_in_its_first_mode() {
    for solver in SOLVERS {
        // The period is about 57 steps, while the highest mode takes less than one.
        let (mut simulation, mut heights) = (start(&beam(750.0), solver), Vec::new());
        each_step(&mut simulation, 1.0, |now, _| heights.push(now.totals().center.z));
        let swing = |part: &[f64]| {
            part.iter().fold(f64::MIN, |a, &b| a.max(b))
                - part.iter().fold(f64::MAX, |a, &b| a.min(b))
        };
        let kept = swing(&heights[185..]) / swing(&heights[..65]);
        println!("{solver} keeps {kept}");
        assert!((0.95..1.01).contains(&kept), "{solver}: {kept}");
    }
}

#[test]
fn a_spring_too_stiff_for_the_step_settles_at_once() {
    let text = r#"<mujoco><option gravity="0 0 0"/><worldbody><body>
        <joint type="slide" stiffness="1e9" springref=".1"/><geom size=".1" mass="1"/></body></worldbody></mujoco>"#;
    for solver in SOLVERS {
        each_step(&mut start(text, solver), 0.1, |now, _| {
            assert!((first_coordinate(now).0 - 0.1).abs() < 1e-4, "{solver} at {}", now.time())
        });
    }
}
