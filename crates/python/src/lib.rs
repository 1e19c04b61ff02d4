//! The native half of the Python package `linkwork`. Its types are in `_linkwork.pyi`.

// Keyword arguments are Python's builders.
#![allow(clippy::too_many_arguments)]

mod analysis;
mod arguments;
mod batch;
mod builder;
mod control;
mod derivatives;
mod engine;
mod failure;
mod held;
mod joint_space;
mod members;
mod model;
mod parameters;
mod poses;
mod problem;
mod readout;
mod recorder;
mod report;
mod results;
mod scripts;
mod sensors;
mod shape;
mod simulation;
mod softness;

#[pyo3::pymodule]
mod _linkwork {
    #[pymodule_export]
    use crate::{
        batch::Batch,
        builder::ModelBuilder,
        control::{Balance, Linkage, Pd, Target, Tracker, VelocityMotor, inverse_kinematics},
        derivatives::{Derivatives, Trajectory},
        model::{Model, State, scenes, unpickle_model, unpickle_state},
        problem::{Problem, unpickle_problem},
        recorder::Recorder,
        report::StepReport,
        scripts::check_jacobian,
        shape::Shape,
        simulation::{Simulation, unpickle_simulation},
    };

    #[pymodule_export]
    #[allow(non_upper_case_globals)]
    const __version__: &str = env!("CARGO_PKG_VERSION");
}
