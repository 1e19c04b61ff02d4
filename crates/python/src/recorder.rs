//! `Recorder`: a run written as CSV, a replay page or glTF, or shown in a notebook.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use linkwork::integration::{Simulation, StepReport};
use linkwork::replay::{CsvWriter, Recording};
use pyo3::exceptions::PyKeyboardInterrupt;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::arguments::choice;
use crate::failure::{Result, caught, os_error, value_error};

type Out = BufWriter<File>;
type Finish = fn(&Recording, &mut Out) -> io::Result<()>;

enum Sink {
    Rows(CsvWriter<Out>),
    /// A file that is written from the recording, at the end.
    Replay(Out, Finish),
    Memory,
}

struct Contents {
    /// `None` once it is closed.
    sink: Option<Sink>,
    /// `None` for a CSV file. It outlives the sink, so that it can still be shown.
    recording: Option<Recording>,
}

/// One recording, and its file if it has one. That is finished when it is closed or dropped.
pub struct Output {
    path: PathBuf,
    /// The process that writes the file.
    owner: u32,
    contents: Mutex<Contents>,
}

fn create(path: &Path) -> Result<Out> {
    File::create(path).map(BufWriter::new).map_err(|error| os_error(path, &error))
}

fn ending(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

const REPLAYS: [(&str, Finish); 2] = [
    ("html", |recording, out| recording.write_html(out)),
    ("glb", |recording, out| recording.write_glb(out)),
];

impl Output {
    /// Starts to record the steps of a simulation.
    pub fn of_steps(path: Option<PathBuf>, simulation: &Simulation, forces: bool) -> Result<Self> {
        let endings = [("csv", true), ("html", false), ("glb", false)];
        match path {
            Some(path) if choice("the ending of path", &ending(&path), &endings)? => {
                let start = if forces { CsvWriter::with_forces } else { CsvWriter::new };
                let csv = start(create(&path)?, simulation).map_err(|e| os_error(&path, &e))?;
                let contents = Contents { sink: Some(Sink::Rows(csv)), recording: None };
                Ok(Self { path, owner: std::process::id(), contents: contents.into() })
            }
            _ => Self::of_recording(path, Recording::new(simulation)),
        }
    }

    pub fn of_recording(path: Option<PathBuf>, recording: Recording) -> Result<Self> {
        let sink = match &path {
            Some(path) => {
                let finish = choice("the ending of path", &ending(path), &REPLAYS)?;
                Sink::Replay(create(path)?, finish)
            }
            None => Sink::Memory,
        };
        let contents = Contents { sink: Some(sink), recording: Some(recording) };
        Ok(Self {
            path: path.unwrap_or_default(),
            owner: std::process::id(),
            contents: contents.into(),
        })
    }

    /// In a forked child the file counts as closed. Dropping it would write the parent's buffer again.
    fn contents(&self) -> MutexGuard<'_, Contents> {
        let mut contents = self.contents.lock().unwrap_or_else(PoisonError::into_inner);
        let has_file = matches!(contents.sink, Some(Sink::Rows(_) | Sink::Replay(..)));
        if has_file && self.owner != std::process::id() {
            std::mem::forget(contents.sink.take());
        }
        contents
    }

    pub fn is_open(&self) -> bool {
        self.contents().sink.is_some()
    }

    pub fn record(&self, simulation: &Simulation, report: &StepReport) -> Result<()> {
        let Contents { sink, recording } = &mut *self.contents();
        match (sink, recording) {
            (Some(Sink::Rows(csv)), _) => {
                csv.record(simulation).map_err(|e| os_error(&self.path, &e))?
            }
            (Some(_), Some(recording)) => recording.record(simulation, report),
            _ => {}
        }
        Ok(())
    }

    /// Makes the page of an open recording name the exception that stopped the run.
    pub fn mark_stopped(&self, py: Python, error: &PyErr) {
        let is_interrupt = error.is_instance_of::<PyKeyboardInterrupt>(py);
        let cause = if is_interrupt { "interrupted".to_owned() } else { error.to_string() };
        // A step on another thread may hold the lock while it waits for Python.
        py.detach(|| {
            if let Contents { sink: Some(_), recording: Some(recording) } = &mut *self.contents() {
                recording.mark_stopped(cause);
            }
        });
    }

    pub fn close(&self) -> Result<()> {
        let Contents { sink, recording } = &mut *self.contents();
        let finished = caught(|| match (sink.take(), recording) {
            (Some(Sink::Rows(csv)), _) => csv.finish().map(drop),
            (Some(Sink::Replay(mut out, finish)), Some(recording)) => {
                finish(recording, &mut out).and_then(|()| out.flush())
            }
            _ => Ok(()),
        });
        finished?.map_err(|error| os_error(&self.path, &error))
    }

    fn page(&self) -> Result<Option<String>> {
        let (contents, mut page) = (self.contents(), Vec::new());
        let Some(recording) = &contents.recording else { return Ok(None) };
        caught(|| recording.write_html(&mut page))?.map_err(PyErr::from)?;
        String::from_utf8(page).map(Some).map_err(value_error)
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
/// the file even after an exception or Ctrl-C. In a notebook it displays itself as the replay page.
#[pyclass(module = "linkwork", frozen)]
pub struct Recorder(pub Arc<Output>);

#[pymethods]
impl Recorder {
    /// Stops recording and finishes the file.
    fn close(&self, py: Python) -> Result<()> {
        py.detach(|| self.0.close())
    }

    /// The replay page of what has been recorded so far, as a `.html` file would hold it.
    fn html(&self, py: Python) -> Result<String> {
        let cause = "a CSV recording has no page; record to a .html file, or with no path";
        py.detach(|| self.0.page())?.ok_or_else(|| value_error(cause))
    }

    /// The page in a frame of its own, which keeps its scripts and styles from the notebook's.
    fn _repr_html_(&self, py: Python) -> Result<Option<String>> {
        let Some(page) = py.detach(|| self.0.page())? else { return Ok(None) };
        let page = py.import("html")?.call_method1("escape", (page,))?;
        let frame = r#"title="linkwork replay" sandbox="allow-scripts" width="100%" height="560""#;
        Ok(Some(format!(r#"<iframe {frame} style="border: 0" srcdoc="{page}"></iframe>"#)))
    }

    fn __enter__(this: Py<Self>) -> Py<Self> {
        this
    }

    #[pyo3(signature = (*_exception))]
    fn __exit__(&self, py: Python, _exception: &Bound<PyTuple>) -> Result<()> {
        if let Some(exception) = _exception.iter().nth(1).filter(|value| !value.is_none()) {
            self.0.mark_stopped(py, &PyErr::from_value(exception));
        }
        self.close(py)
    }
}
