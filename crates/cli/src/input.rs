//! Loads what a command names: a scene, a model file or a problem.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use linkwork::formats::{Warning, fclib};
use linkwork::integration::Model;
use linkwork::scenes::{self, BuildError};
use linkwork::{LoadOptions, ProblemFile, ProblemFileError};

use crate::args::ModelArgs;
use crate::failure::Failure;
use crate::output::ending;
use crate::terminal;

/// A model, and its warnings, which have been printed. A file wins over a scene of its name.
pub fn model(args: &ModelArgs) -> Result<(Model, Vec<String>), Failure> {
    model_with(args, LoadOptions::default())
}

/// As [`model`], with the options that no flag sets.
pub fn model_with(
    args: &ModelArgs,
    mut options: LoadOptions,
) -> Result<(Model, Vec<String>), Failure> {
    let path = args.model.as_path();
    let is_bare_name = path.components().count() == 1 && path.extension().is_none();
    if is_bare_name && (path.is_dir() || !path.exists()) {
        return match scenes::build(&path.to_string_lossy()) {
            Ok(model) if args.free_base || args.no_self_contacts => {
                let warnings = vec!["a built-in scene ignores the flags for URDF".to_owned()];
                terminal::warn(&warnings);
                Ok((model, warnings))
            }
            Ok(model) => Ok((model, Vec::new())),
            Err(BuildError::UnknownScene(name)) => Err(Failure::Input(format!(
                "{name:?} is neither a file nor a built-in scene; `linkwork scenes` lists those"
            ))),
            Err(error) => Err(Failure::input(error)),
        };
    }
    if is_problem(path) {
        return Err(meant_for(path, "a saved problem", "solve"));
    }
    if ending(path) == "bvh" {
        return Err(meant_for(path, "a motion clip", "track"));
    }
    if let Some(folder) = args.package_path.iter().find(|folder| !folder.is_dir()) {
        return Err(Failure::flag("--package-path", format!("{} is no folder", folder.display())));
    }
    options.concave = args.concave;
    options.contacts = !args.no_contacts;
    options.free_base = args.free_base;
    options.self_contacts = !args.no_self_contacts;
    options.package_paths.clone_from(&args.package_path);
    let loaded = linkwork::load(path, &options)?;
    Ok((loaded.model, printed(&loaded.warnings)))
}

/// A problem, and its warnings, which have been printed.
pub fn problem(path: &Path) -> Result<(ProblemFile, Vec<String>), Failure> {
    let file = ProblemFile::load(path).map_err(|error| match error {
        ProblemFileError::Fclib(error) => Failure::File(error),
        other => Failure::input(other),
    })?;
    let warnings = printed(&file.warnings);
    Ok((file, warnings))
}

/// Whether a file starts as a saved problem does. A pipe is not looked into.
pub fn is_problem(path: &Path) -> bool {
    let mut head = Vec::new();
    let is_read = path.is_file()
        && File::open(path).and_then(|file| file.take(32).read_to_end(&mut head)).is_ok();
    is_read && (String::from_utf8_lossy(&head).contains("linkwork-problem") || fclib::is_hdf5(path))
}

/// Prints warnings, and returns their text.
pub fn printed(warnings: &[Warning]) -> Vec<String> {
    let warnings: Vec<String> = warnings.iter().map(Warning::to_string).collect();
    terminal::warn(&warnings);
    warnings
}

fn meant_for(path: &Path, what: &str, command: &str) -> Failure {
    Failure::Input(format!("{} is {what}, not a model; use `linkwork {command}`", path.display()))
}
