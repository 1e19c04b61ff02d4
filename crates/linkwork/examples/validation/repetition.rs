//! Whether a run repeats bit for bit on more threads, and in another process.

use std::error::Error;
use std::path::Path;
use std::process::Command;

use linkwork::integration::Simulation;
use linkwork::scenes;

/// Steps before the snapshot, by when these scenes are in contact, and again after it.
const STEPS: usize = 240;

fn start(name: &str, threads: usize) -> Result<Simulation, Box<dyn Error>> {
    let mut simulation = Simulation::new(&scenes::build(name)?);
    let mut options = simulation.options();
    options.threads = Some(threads);
    simulation.set_options(options)?;
    Ok(simulation)
}

/// The state after more steps.
fn advance(simulation: &mut Simulation) -> Result<Vec<u8>, Box<dyn Error>> {
    (0..STEPS).try_for_each(|_| simulation.step().map(drop))?;
    Ok(simulation.state().to_bytes())
}

/// Whether a scene ends in the same state on two threads as on one, and when this program is started
/// again to resume it from a snapshot.
pub fn repeats(name: &str) -> Result<[bool; 2], Box<dyn Error>> {
    let (folder, mut alone, mut shared) = (tempfile::tempdir()?, start(name, 1)?, start(name, 2)?);
    let snapshot = folder.path().join("snapshot");
    let halfway_agrees = advance(&mut alone)? == advance(&mut shared)?;
    alone.save(&snapshot)?;
    let end = advance(&mut alone)?;
    let resumed = Command::new(std::env::current_exe()?).arg(name).arg(&snapshot).status()?;
    Ok([
        halfway_agrees && advance(&mut shared)? == end,
        resumed.success() && std::fs::read(&snapshot)? == end,
    ])
}

/// Continues a scene from a snapshot, and replaces that with the state that it ends in.
pub fn resume(name: &str, snapshot: &Path) -> Result<(), Box<dyn Error>> {
    let mut simulation = start(name, 1)?;
    simulation.restore(snapshot)?;
    Ok(std::fs::write(snapshot, advance(&mut simulation)?)?)
}
