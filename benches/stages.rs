//! Criterion benchmarks of collision detection, assembly, each solver and the whole step.
#![allow(missing_docs, reason = "criterion's macros make public items")]

use criterion::{BatchSize, Criterion, criterion_group, criterion_main};
use linkwork::collision::{Detector, SceneBuilder, Sweep};
use linkwork::integration::{Motion, Simulation};
use linkwork::math::{Pose, Vec3};
use linkwork::scenes;
use linkwork::solvers::{Admm, Auto, Cholesky, Newton, Pgs, Settings, Solver};

/// A scene after 0.75 s, when chains swing, ragdolls land and the pile pours.
fn under_way(name: &str) -> Simulation {
    let mut simulation = Simulation::new(&scenes::build(name).expect("a built-in scene"));
    let mut options = simulation.options();
    options.threads = Some(1);
    simulation.set_options(options).expect("valid options");
    for _ in 0..180 {
        simulation.step().expect("a step");
    }
    simulation
}

fn detection(criterion: &mut Criterion) {
    for name in ["ragdoll", "ragdolls-100", "pyramid-210", "pile"] {
        let simulation = std::cell::LazyCell::new(|| under_way(name));
        criterion.bench_function(&format!("detection/{name}"), |bencher| {
            let model = simulation.model();
            let index = |body| model.bodies().position(|(id, _)| id == body).expect("a body");
            let mut builder = SceneBuilder::new();
            for (i, (_, body)) in model.bodies().enumerate() {
                builder.body(i, body.motion != Motion::Moving);
            }
            for (i, (_, collider)) in model.colliders().enumerate() {
                if let Some(filter) = collider.filter {
                    builder.collider(
                        i,
                        index(collider.body),
                        &collider.shape,
                        &collider.pose,
                        filter,
                    );
                }
            }
            for (_, joint) in model.joints() {
                builder.exclude(index(joint.bodies()[0]), index(joint.bodies()[1]));
            }
            let scene = builder.build().expect("valid shapes");
            let poses: Vec<Pose> =
                model.bodies().map(|(id, _)| simulation.pose(id).expect("a body")).collect();
            let sweeps = vec![Sweep::new(Vec3::zeros(), 5e-4); poses.len()];
            let (mut detector, mut contacts) = (Detector::default(), Vec::new());
            bencher.iter(|| detector.detect(&scene, &poses, &sweeps, &mut contacts));
        });
    }
}

fn assembly(criterion: &mut Criterion) {
    for name in ["chain-100", "sagnet-10", "ragdoll"] {
        let simulation = under_way(name);
        let linearize = || simulation.linearize().expect("a problem").problem;
        criterion
            .bench_function(&format!("assembly/rows/{name}"), |bencher| bencher.iter(linearize));
        let problem = linearize();
        criterion.bench_function(&format!("assembly/delassus/{name}"), |bencher| {
            bencher.iter(|| problem.delassus(0.0))
        });
    }
}

/// Each solver from a cold start, on the problem of one step, with its workspace reused.
fn solvers(criterion: &mut Criterion) {
    let solvers: [&dyn Solver; 5] =
        [&Auto::new(), &Cholesky::new(), &Pgs::new(), &Newton::new(), &Admm::new()];
    for name in ["chain-100", "sagnet-10", "ragdoll", "stack-20"] {
        let problem = under_way(name).last_problem().expect("a problem").problem;
        for solver in solvers
            .iter()
            .filter(|solver| problem.groups().iter().all(|g| solver.supports(g.law())))
        {
            let mut workspace = solver.workspace();
            let mut solve = |mut solution| {
                workspace.prepare(&problem).expect("a supported problem");
                workspace.solve(&problem, &Settings::default(), &mut solution).expect("a solve")
            };
            criterion.bench_function(&format!("solve/{}/{name}", solver.name()), |bencher| {
                bencher.iter_batched(|| problem.cold_start(), &mut solve, BatchSize::SmallInput);
            });
        }
    }
}

/// The same ten steps each time, so that the work does not drift as a scene settles.
fn steps(criterion: &mut Criterion) {
    for name in [
        "chain-100",
        "heavy-1e6",
        "fourbar",
        "sagnet-10",
        "ragdoll",
        "stack-20",
        "pyramid-210",
        "pile",
    ] {
        let mut prepared = None;
        criterion.bench_function(&format!("ten steps/{name}"), |bencher| {
            let (start, simulation) = prepared.get_or_insert_with(|| {
                let simulation = under_way(name);
                (simulation.state().clone(), simulation)
            });
            let mut run = || {
                simulation.set_state(start).expect("its own state");
                let clock = std::time::Instant::now();
                (0..10).try_for_each(|_| simulation.step().map(drop)).expect("a step");
                clock.elapsed()
            };
            bencher.iter_custom(|repeats| (0..repeats).map(|_| run()).sum());
        });
    }
}

criterion_group! {
    name = stages;
    config = Criterion::default()
        .sample_size(20)
        .warm_up_time(std::time::Duration::from_millis(300))
        .measurement_time(std::time::Duration::from_secs(1));
    targets = detection, assembly, solvers, steps
}
criterion_main!(stages);
