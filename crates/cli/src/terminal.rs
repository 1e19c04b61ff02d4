//! Standard output, standard error, the progress bar and Ctrl-C.

use std::io::{self, ErrorKind, Write};
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::failure::Failure;

/// `timeout` and some terminals send one interrupt twice, so a second one counts only after this.
const INTERRUPT_ECHO: Duration = Duration::from_secs(1);

static INTERRUPTED_AT: OnceLock<Instant> = OnceLock::new();

/// Prints a result. A reader that has gone away, as `head` does, is no failure.
pub fn print(text: &str) -> Result<(), Failure> {
    let mut out = io::stdout().lock();
    match writeln!(out, "{text}").and_then(|()| out.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Failure::Failed(format!("cannot write to standard output: {error}")))
        }
        _ => Ok(()),
    }
}

/// Prints to standard error. If that fails, there is nowhere left to say so.
pub fn note(text: &str) {
    let _ = writeln!(io::stderr(), "{text}");
}

pub fn warn(warnings: &[String]) {
    warnings.iter().for_each(|warning| note(&format!("warning: {}", printable(warning))));
}

/// Spells out the control characters in text from a file, which a terminal would obey.
pub fn printable(text: &str) -> String {
    let spell = |c: char| if c.is_control() { c.escape_default().collect() } else { c.to_string() };
    text.chars().map(spell).collect()
}

/// Lines up cells in columns.
pub fn table<Row: AsRef<[String]>>(rows: &[Row]) -> String {
    let rows: Vec<Vec<String>> =
        rows.iter().map(|row| row.as_ref().iter().map(|cell| printable(cell)).collect()).collect();
    let mut widths = vec![0; rows.iter().map(Vec::len).max().unwrap_or(0)];
    for row in &rows {
        for (width, cell) in widths.iter_mut().zip(row) {
            *width = cell.chars().count().min(48).max(*width);
        }
    }
    let line = |row: &Vec<String>| {
        let cells = row.iter().zip(&widths).map(|(cell, &width)| format!("{cell:width$}  "));
        cells.collect::<String>().trim_end().to_owned()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}

/// Lines up values after their labels.
pub fn fields<const N: usize>(rows: [(&str, String); N]) -> String {
    table(&rows.map(|(label, value)| [format!("{label:14}"), value]))
}

/// A bar on standard error, drawn only if that is a terminal.
pub fn progress_bar(length: u64) -> ProgressBar {
    let style = ProgressStyle::with_template("{wide_bar} {percent:>3}% {eta} left");
    let style = style.unwrap_or_else(|_| ProgressStyle::default_bar());
    ProgressBar::new(length).with_style(style).with_finish(ProgressFinish::AndClear)
}

/// From now on Ctrl-C only sets [`interrupted`]. Pressing it again ends the process.
pub fn catch_interrupts() {
    let handler = || {
        if INTERRUPTED_AT.get_or_init(Instant::now).elapsed() > INTERRUPT_ECHO {
            std::process::exit(130);
        }
    };
    if let Err(error) = ctrlc::set_handler(handler) {
        warn(&[format!("Ctrl-C will not finish the recordings: {error}")]);
    }
}

pub fn interrupted() -> bool {
    INTERRUPTED_AT.get().is_some()
}
