//! The table of a set of robots.

use linkwork_benches::Result;
use linkwork_benches::table::{Table, figure, magnitude};

use crate::robot::Entry;
use crate::trial::{Trial, mean};

const COLUMNS: &[&str] = &[
    "Robot",
    "linkwork, µs",
    "MuJoCo, µs",
    "Ratio",
    "Iterations",
    "Unconverged",
    "Slowest step",
    "Joint gap, m",
    "Failed runs",
    "Notes",
];

/// Prints a row for each robot as it finishes, and one for all. Returns how many could not be run.
pub fn print(
    title: &'static str,
    entries: &[Entry],
    run: impl Fn(Entry) -> Result<Trial>,
) -> usize {
    let (mut table, mut trials) = (Table::new(title, COLUMNS), Vec::new());
    for &entry in entries {
        match run(entry) {
            Ok(trial) => {
                print_row(&mut table, entry.name, &trial);
                trials.push(trial);
            }
            Err(error) => {
                table.row(&[entry.name, "", "", "", "", "", "", "", "", &error.to_string()])
            }
        }
    }
    if trials.len() > 2 {
        print_summary(&mut table, &trials);
    }
    entries.len() - trials.len()
}

fn cell(value: Option<f64>, format: impl Fn(f64) -> String) -> String {
    value.map(format).unwrap_or_default()
}

/// The slowest step, in MuJoCo's mean steps.
fn slowest(trial: &Trial) -> Option<f64> {
    Some(trial.health.slowest / mean(&trial.theirs)?)
}

fn print_row(table: &mut Table, name: &str, trial: &Trial) {
    let health = &trial.health;
    let microseconds = |seconds: f64| figure(1e6 * seconds);
    let (seed, step) = health.slowest_at;
    let longest = slowest(trial).map_or(format!("{} µs", microseconds(health.slowest)), figure);
    let distances = trial.distances.map(|[a, b]| format!("goes {a:.2} m, and {b:.2} m in MuJoCo"));
    let blow_up = trial.mujoco_blew_up.then(|| "MuJoCo became unstable".to_owned());
    let notes: Vec<_> = [distances, blow_up, health.remark.clone()].into_iter().flatten().collect();
    table.row(&[
        name,
        &cell(mean(&trial.ours), microseconds),
        &cell(mean(&trial.theirs), microseconds),
        &cell(trial.ratio(), |ratio| format!("{ratio:.2}")),
        &format!("{:.1}", health.iterations as f64 / health.steps as f64),
        &format!("{} of {}", health.unconverged, health.steps),
        &format!("{longest} (seed {seed}, step {step})"),
        &magnitude(health.joint_gap),
        &health.failures.to_string(),
        &notes.join("; "),
    ]);
}

fn print_summary(table: &mut Table, trials: &[Trial]) {
    let mut ratios: Vec<f64> = trials.iter().filter_map(Trial::ratio).collect();
    ratios.sort_by(f64::total_cmp);
    let total = |count: fn(&Trial) -> usize| trials.iter().map(count).sum::<usize>();
    let most = |value: fn(&Trial) -> Option<f64>| trials.iter().filter_map(value).reduce(f64::max);
    let (unconverged, steps) = (total(|t| t.health.unconverged), total(|t| t.health.steps));
    let spread = |worst: f64| {
        let median = 0.5 * (ratios[(ratios.len() - 1) / 2] + ratios[ratios.len() / 2]);
        format!("median {median:.2}, worst {worst:.2}")
    };
    table.row(&[
        "all",
        "",
        "",
        &cell(most(Trial::ratio), spread),
        "",
        &format!("{unconverged} of {steps} ({:.3}%)", 100.0 * unconverged as f64 / steps as f64),
        &cell(most(slowest), figure),
        &cell(most(|t| Some(t.health.joint_gap)), magnitude),
        &total(|t| t.health.failures).to_string(),
    ]);
}
