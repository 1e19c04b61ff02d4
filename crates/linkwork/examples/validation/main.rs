//! Prints the tables of `docs/validation.md`, and fails if a figure misses its bound.

mod conservation;
mod references;
mod repetition;

use std::error::Error;

use linkwork::integration::Mobility;

/// Prints one table, and says whether all of it is within bounds.
type Table = fn() -> Result<bool, Box<dyn Error>>;

fn main() -> Result<(), Box<dyn Error>> {
    if let [_, scene, snapshot] = &std::env::args().collect::<Vec<_>>()[..] {
        return repetition::resume(scene, snapshot.as_ref());
    }
    let mut is_valid = true;
    for table in [energy as Table, momentum, mechanisms, repeatability] {
        is_valid &= table()?;
        println!();
    }
    if is_valid { Ok(()) } else { Err("a figure is out of bounds".into()) }
}

fn energy() -> Result<bool, Box<dyn Error>> {
    println!(
        "| Scene | Rate, Hz | Time, s | Energy drift, J | Share of peak kinetic | Joint gap | Solves a step |"
    );
    println!("|---|---|---|---|---|---|---|");
    let mut runs = Vec::new();
    for (name, rate, duration) in conservation::SCENES {
        runs.push((name, conservation::scene(name)?, rate, duration, f64::INFINITY));
    }
    runs.push(("Double four-bar", references::double_four_bar()?.start, 100.0, 10.0, 1e-6));
    let mut is_valid = true;
    for (name, simulation, rate, duration, most_joules) in runs {
        let drift = conservation::drift(simulation, rate, duration)?;
        let (joules, share) = (drift.energy, drift.energy / drift.peak_kinetic);
        let (gap, solves) = (drift.gap, drift.solves_per_step);
        println!(
            "| {name} | {rate} | {duration} | {joules:.0e} | {share:.0e} | {gap:.0e} | {solves:.1} |"
        );
        is_valid &=
            joules <= most_joules && share <= 1e-7 && gap <= 1e-9 && drift.unconverged_steps == 0;
    }
    Ok(is_valid)
}

fn momentum() -> Result<bool, Box<dyn Error>> {
    println!("| Scene | Drift of linear momentum | Drift of angular momentum |\n|---|---|---|");
    let [linear, angular] = conservation::floating_ragdoll(1)?;
    println!("| Floating ragdoll | {linear:.0e} | {angular:.0e} |");
    Ok(linear <= 1e-9 && angular <= 1e-9)
}

fn mechanisms() -> Result<bool, Box<dyn Error>> {
    use references::{andrews, bricard, double_four_bar, heavy_top, slider_crank};
    println!(
        "| Mechanism | Rows | Redundant | Step, s | Error | Order | Error of generalized-alpha | Order |\n|---|---|---|---|---|---|---|---|"
    );
    let mut is_valid = true;
    for mut reference in [andrews()?, double_four_bar()?, bricard()?, slider_crank()?, heavy_top()?]
    {
        let Mobility { rows, redundant_rows: redundant, .. } = reference.start.mobility()?;
        let (name, step, (error, order)) =
            (reference.name, reference.step, reference.error_and_order()?);
        print!("| {name} | {rows} | {redundant} | {step:e} | {error:.1e} | {order:.2} |");
        is_valid &= error <= 1e-5 && order >= 1.9;
        reference.start.set_integrator(linkwork::integrator_named("generalized-alpha")?);
        let (error, order) = reference.error_and_order()?;
        println!(" {error:.1e} | {order:.2} |");
        is_valid &= error <= 1e-5 && order >= 1.9;
    }
    Ok(is_valid)
}

fn repeatability() -> Result<bool, Box<dyn Error>> {
    println!("| Scene | Two threads against one | Resumed in a new process |\n|---|---|---|");
    let mut is_valid = true;
    for name in ["ragdolls-20", "pile-40", "sagnet-10"] {
        let repeats = repetition::repeats(name)?;
        let [threads, resumed] = repeats.map(|same| if same { "same bits" } else { "different" });
        println!("| {name} | {threads} | {resumed} |");
        is_valid &= repeats == [true; 2];
    }
    Ok(is_valid)
}
