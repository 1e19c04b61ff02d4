//! The comparison harness, with methods written outside the library.

use std::cell::Cell;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::Duration;

use linkwork::compare::Comparison;
use linkwork::integration::{Error, Island, Stable};
use linkwork::prelude::*;
use linkwork::solvers::{Auto, Workspace};

struct Panicking;

impl Solver for Panicking {
    fn name(&self) -> &str {
        "<mine>"
    }

    fn workspace(&self) -> Box<dyn Workspace> {
        panic!("not written yet")
    }
}

struct TwoHalves;

impl Integrator for TwoHalves {
    fn name(&self) -> &str {
        "halves"
    }

    fn step(&self, island: &mut Island, h: f64) -> Result<(), Error> {
        (0..2).try_for_each(|_| Stable::new().step(island, h / 2.0))
    }
}

fn pendulum() -> Simulation {
    Simulation::new(&scenes::build("pendulum").unwrap())
}

#[test]
fn own_methods_are_rows_even_if_they_panic() {
    let results = Comparison::new()
        .solver(Arc::new(Panicking))
        .solver(Arc::new(Auto::new()))
        .method(Arc::new(Auto::new()), Arc::new(TwoHalves))
        .with_curves()
        .run(&pendulum(), 60);
    let [panicking, whole, halves] = &results.runs[..] else { panic!("{results:?}") };
    assert_eq!(panicking.failure.as_deref(), Some("panicked: not written yet"));
    assert!(results.solves[0].outcome.is_err() && results.solves[1].outcome.is_ok());

    let mut alone = pendulum();
    let energy = alone.energy().total();
    (0..60).for_each(|_| assert!(alone.step().is_ok()));
    assert_eq!(whole.energy_change, alone.energy().total() - energy);
    // The scheme is of first order.
    assert!((halves.energy_change / whole.energy_change - 0.5).abs() < 0.05);

    let mut page = Vec::new();
    results.write_html(&mut page).unwrap();
    let page = String::from_utf8(page).unwrap();
    assert!(page.contains("&lt;mine&gt;") && page.contains("auto, halves"));
    assert_eq!(page.matches("<svg").count(), 6);
    assert!(whole.is_sound() && !panicking.is_sound() && results.best() != Some(0));
}

#[test]
fn a_run_that_is_cut_short_says_why() {
    let comparison = || Comparison::new().solver(Arc::new(Auto::new()));
    let run = comparison().with_time_limit(Duration::ZERO).run(&pendulum(), 1000).runs.remove(0);
    assert_eq!(run.failure.as_deref(), Some("out of time"));

    let calls = Cell::new(0);
    let stop_at_five = |_| match calls.replace(calls.get() + 1) {
        4 => ControlFlow::Break(()),
        _ => ControlFlow::Continue(()),
    };
    let run = comparison().with_progress(stop_at_five).run(&pendulum(), 1000).runs.remove(0);
    assert_eq!((run.summary.steps, run.failure.as_deref()), (5, Some("interrupted")));
}
