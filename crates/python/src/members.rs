//! What a `Batch` does for each member: its share of an argument, pushes, and rollouts.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{RecvTimeoutError, channel};

use linkwork::integration::{Batch, Model, Rollout, Simulation};
use linkwork::math::Vec3;
use pyo3::prelude::*;

use crate::arguments::{Any, Optional, array, shape_of};
use crate::engine::{SLICE, guarded};
use crate::failure::{Failure, Result, value_error};

/// An argument with a row for each member, or with one row that all share.
pub struct Rows {
    values: Vec<f64>,
    width: usize,
    is_shared: bool,
}

impl Rows {
    pub fn new(name: &str, value: &Any, size: usize, width: usize) -> Result<Self> {
        let is_shared = shape_of(name, value)?.len() == 1;
        let values = array(name, value, &[size, width][usize::from(is_shared)..])?;
        Ok(Self { values, width, is_shared })
    }

    pub fn optional(
        name: &str,
        value: Optional,
        size: usize,
        width: usize,
    ) -> Result<Option<Self>> {
        value.map(|value| Self::new(name, value, size, width)).transpose()
    }

    /// Rows of `qpos`, checked so that no member is moved unless all can be.
    pub fn of_qpos(value: &Any, size: usize, model: &Model) -> Result<Self> {
        let rows = Self::new("qpos", value, size, model.nq())?;
        let still = vec![0.0; model.nv()];
        (0..size).try_for_each(|k| model.advance_qpos(rows.row(k), &still).map(drop))?;
        Ok(rows)
    }

    pub fn row(&self, member: usize) -> &[f64] {
        &self.values[if self.is_shared { 0 } else { member * self.width }..][..self.width]
    }

    pub fn vector(&self, member: usize) -> Vec3 {
        Vec3::from_column_slice(self.row(member))
    }
}

/// Rolls the batch out without the GIL, while this thread watches for Ctrl-C.
pub fn roll_out(
    py: Python,
    batch: &mut Batch,
    has_scripts: bool,
    steps: usize,
    controls: &[f64],
) -> Result<Rollout<Failure>> {
    let must_stop = AtomicBool::new(false);
    let advance = |member: &mut Simulation| match must_stop.load(Ordering::Relaxed) {
        true => Err(value_error("the rollout was interrupted")),
        false => guarded(member, has_scripts, |member| Ok(member.step()?)),
    };
    py.detach(|| {
        std::thread::scope(|scope| {
            let (sender, receiver) = channel();
            scope.spawn(move || {
                let rollout =
                    crate::failure::caught(|| batch.rollout_with(steps, controls, advance));
                // Nobody is waiting after an interrupt.
                sender.send(rollout).ok();
            });
            loop {
                match receiver.recv_timeout(SLICE) {
                    Ok(rollout) => return Ok(rollout??),
                    Err(RecvTimeoutError::Timeout) => Python::attach(|py| py.check_signals())
                        .inspect_err(|_| must_stop.store(true, Ordering::Relaxed))?,
                    Err(error) => return Err(value_error(error)),
                }
            }
        })
    })
}
