//! The default settings hold the joints of every benchmark scene, and of a real humanoid.

use std::path::Path;

use linkwork::prelude::*;

use crate::each_step;

fn start(model: &Model, rate: f64) -> Simulation {
    let mut simulation = Simulation::new(model);
    simulation.set_timestep(1.0 / rate).unwrap();
    simulation
}

/// The greatest distance between the two anchors of a joint that has no slide, from the poses alone.
fn anchor_gap(simulation: &Simulation) -> f64 {
    let gap = |joint: &Joint| {
        let constraint = joint.constraint().unwrap();
        let anchor = |k: usize| simulation.pose(joint.bodies()[k]).unwrap() * constraint.frame(k);
        (anchor(0).translation.vector - anchor(1).translation.vector).norm()
    };
    simulation.model().joints().map(|(_, joint)| gap(joint)).fold(0.0, f64::max)
}

#[test]
fn chains_nets_and_loops_stay_closed() {
    let at_240_hz = [
        ("chain-10", 5.0),
        ("chain-100", 5.0),
        ("chain-1000", 5.0),
        ("sagnet-10", 3.0),
        ("sagnet-30", 3.0),
        ("fourbar", 10.0),
    ];
    let heavy =
        [("heavy-1e3", 240.0), ("heavy-1e3", 60.0), ("heavy-1e6", 240.0), ("heavy-1e6", 60.0)];
    let runs = at_240_hz.map(|(name, seconds)| (name, seconds, 240.0)).into_iter();
    for (name, seconds, rate) in runs.chain(heavy.map(|(name, rate)| (name, 5.0, rate))) {
        each_step(&mut start(&scenes::build(name).unwrap(), rate), seconds, |now, report| {
            let is_closed = anchor_gap(now) <= 1e-8 && report.gap.angular <= 1e-8;
            assert!(report.converged() && is_closed, "{name} at {rate} Hz: {report:?}");
        });
    }
}

#[test]
fn a_flat_taut_net_stays_finite_and_reports_every_open_step() {
    each_step(&mut start(&scenes::build("net-10").unwrap(), 240.0), 0.25, |now, report| {
        assert!(now.energy().kinetic < 1.0, "{report:?}");
        assert!(anchor_gap(now) <= 1e-8 || !report.converged());
    });
}

#[test]
fn the_four_bar_keeps_its_energy_throughout() {
    let mut simulation = start(&scenes::build("fourbar").unwrap(), 240.0);
    let (energy, mut peak, mut worst) = (simulation.energy().total(), 0.0_f64, 0.0_f64);
    each_step(&mut simulation, 10.0, |now, _| {
        peak = peak.max(now.energy().kinetic);
        worst = worst.max((now.energy().total() - energy).abs());
    });
    println!("the energy strays by {:.2}% of the peak kinetic energy", 100.0 * worst / peak);
    assert!(worst <= 0.03 * peak);
}

#[test]
#[ignore = "needs Gymnasium's models in LINKWORK_SHARED"]
fn the_humanoid_falls_and_rests_without_gaining_energy() {
    let shared = std::env::var_os("LINKWORK_SHARED").expect("LINKWORK_SHARED names the corpus");
    let path = Path::new(&shared).join("models/gymnasium/humanoid.xml");
    let model = load(path, &LoadOptions::default()).unwrap().model;
    let knees = ["left_knee", "right_knee"].map(|name| model.coordinate_named(name).unwrap());
    let mut simulation = start(&model, 240.0);
    let (mut least, mut rise) = (f64::INFINITY, 0.0_f64);
    each_step(&mut simulation, 10.0, |now, report| {
        assert!(report.converged() && report.gap.largest() <= 1e-8 && report.penetration <= 5e-3);
        let is_inside = |&knee| now.coordinate(knee).unwrap() <= (-2f64).to_radians() + 1e-4;
        if least.is_finite() || knees.iter().all(is_inside) {
            least = least.min(now.energy().total());
            rise = rise.max(now.energy().total() - least);
        }
    });
    let (kinetic, height) = (simulation.energy().kinetic, simulation.totals().center.z);
    println!("the energy rises by at most {rise:.1e} J; it ends with {kinetic:.1e} J of motion");
    assert!(rise <= 1e-6);
    assert!(kinetic < 1e-3 && height < 0.2);
}

/// On landing, a light link is caught between the limits of heavy neighbours.
#[test]
fn limits_do_not_throw_a_mechanism_that_lands() {
    let loaded = linkwork::formats::mjcf::from_str(
        include_str!("limited.xml"),
        "limited",
        &Default::default(),
    );
    let mut simulation = start(&loaded.unwrap().model, 240.0);
    let first = simulation.energy().total();
    let mut last = first;
    for _ in 0..480 {
        simulation.step().unwrap();
        let energy = simulation.energy().total();
        assert!(energy < last + 0.1 * first, "{last} J became {energy} J");
        last = energy;
    }
}
