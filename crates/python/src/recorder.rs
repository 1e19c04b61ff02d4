//! `Recorder`: a run written as CSV, a replay page or glTF.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use linkwork::integration::{Simulation, StepReport};
use linkwork::replay::{CsvWriter, Recording};
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::arguments::choice;
use crate::failure::{Result, caught, os_error};

type Out = BufWriter<File>;
type Finish = fn(&Recording, &mut Out) -> io::Result<()>;

enum Sink {
    Rows(CsvWriter<Out>),
    Replay(Box<Recording>, Out, Finish),
}

/// One open file. It is finished when it is closed or dropped.
pub struct Output {
    path: PathBuf,
    sink: Mutex<Option<Sink>>,
}

impl Output {
    pub fn create(path: PathBuf, simulation: &Simulation, forces: bool) -> Result<Self> {
        let formats: [(_, Option<Finish>); 3] = [
            ("csv", None),
            ("html", Some(|recording, out| recording.write_html(out))),
            ("glb", Some(|recording, out| recording.write_glb(out))),
        ];
        let ending = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        let finish = choice("the ending of path", &ending, &formats)?;
        let sink = File::create(&path).map(BufWriter::new).and_then(|out| match finish {
            Some(finish) => Ok(Sink::Replay(Recording::new(simulation).into(), out, finish)),
            None if forces => CsvWriter::with_forces(out, simulation).map(Sink::Rows),
            None => CsvWriter::new(out, simulation).map(Sink::Rows),
        });
        let sink = sink.map_err(|error| os_error(&path, &error))?;
        Ok(Self { path, sink: Mutex::new(Some(sink)) })
    }

    fn sink(&self) -> MutexGuard<'_, Option<Sink>> {
        self.sink.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn is_open(&self) -> bool {
        self.sink().is_some()
    }

    pub fn record(&self, simulation: &Simulation, report: &StepReport) -> Result<()> {
        match &mut *self.sink() {
            Some(Sink::Rows(csv)) => {
                csv.record(simulation).map_err(|e| os_error(&self.path, &e))?
            }
            Some(Sink::Replay(recording, ..)) => recording.record(simulation, report),
            None => {}
        }
        Ok(())
    }

    fn close(&self) -> Result<()> {
        let finished = caught(|| match self.sink().take() {
            Some(Sink::Rows(csv)) => csv.finish().map(drop),
            Some(Sink::Replay(recording, mut out, finish)) => {
                finish(&recording, &mut out).and_then(|()| out.flush())
            }
            None => Ok(()),
        });
        finished?.map_err(|error| os_error(&self.path, &error))
    }
}

impl Drop for Output {
    fn drop(&mut self) {
        if let Err(failure) = self.close() {
            Python::try_attach(|py| failure.0.write_unraisable(py, None));
        }
    }
}

/// Records every step of a simulation until it is closed. Use it in a `with` block, which finishes
/// the file even after an exception or Ctrl-C.
#[pyclass(module = "linkwork", frozen)]
pub struct Recorder(pub Arc<Output>);

#[pymethods]
impl Recorder {
    /// Stops recording and finishes the file.
    fn close(&self, py: Python) -> Result<()> {
        py.detach(|| self.0.close())
    }

    fn __enter__(this: Py<Self>) -> Py<Self> {
        this
    }

    #[pyo3(signature = (*_exception))]
    fn __exit__(&self, py: Python, _exception: &Bound<PyTuple>) -> Result<()> {
        self.close(py)
    }
}
