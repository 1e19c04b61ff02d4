//! Finds the files that a URDF names, without ROS.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

/// ROS finds packages at any depth below its search path; this search stops after so many folders.
const MAX_SEARCHED_FOLDERS: usize = 20_000;

pub(super) struct Locator {
    /// The URDF's folder and those above it, nearest first.
    ancestors: Vec<PathBuf>,
    /// Folders given by the caller, which win over all others.
    given: Vec<PathBuf>,
    from_environment: Vec<PathBuf>,
    /// Every package below `given` and `from_environment`, listed when first needed.
    nested: Option<Vec<PathBuf>>,
}

impl Locator {
    pub(super) fn new(file: &Path, package_paths: &[PathBuf]) -> Self {
        let folder = file.parent().filter(|p| !p.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let folder = folder.canonicalize().unwrap_or_else(|_| folder.to_owned());
        let listed = |variable| {
            let value = std::env::var_os(variable).unwrap_or_default();
            std::env::split_paths(&value).filter(|p| !p.as_os_str().is_empty()).collect::<Vec<_>>()
        };
        let mut from_environment = listed("ROS_PACKAGE_PATH");
        from_environment.extend(listed("AMENT_PREFIX_PATH").iter().map(|p| p.join("share")));
        let ancestors = folder.ancestors().map(Path::to_owned).collect();
        Self { ancestors, given: package_paths.to_vec(), from_environment, nested: None }
    }

    /// The file behind a plain path, or a `package://`, `model://`, `file://` or `$(find …)` one.
    pub(super) fn find(&mut self, name: &str) -> Option<PathBuf> {
        let name = name.trim().replace('\\', "/");
        let unescaped = percent_encoding::percent_decode_str(&name).decode_utf8_lossy();
        self.find_exact(&name).or_else(|| self.find_exact(&unescaped))
    }

    fn find_exact(&mut self, name: &str) -> Option<PathBuf> {
        let name = name.strip_prefix("file://").unwrap_or(name);
        let in_package = (name.strip_prefix("package://").or(name.strip_prefix("model://")))
            .map(|rest| rest.trim_start_matches('/').split_once('/').unwrap_or(("", rest)))
            .or_else(|| name.strip_prefix("$(find ")?.split_once(')'));
        match in_package {
            Some((package, rest)) => self.in_package(package.trim(), rest.trim_start_matches('/')),
            None => self.ancestors.iter().chain(&self.given).find_map(|p| existing(p.join(name))),
        }
    }

    fn in_package(&mut self, package: &str, rest: &str) -> Option<PathBuf> {
        let itself = |p: &PathBuf| p.ends_with(package).then(|| existing(p.join(rest))).flatten();
        let near = |p: &PathBuf| itself(p).or_else(|| existing(p.join(package).join(rest)));
        let mut roots = self.given.iter().chain(&self.ancestors).chain(&self.from_environment);
        roots.find_map(near).or_else(|| {
            let searched = self.given.iter().chain(&self.from_environment);
            let nested = self.nested.get_or_insert_with(|| packages_below(searched));
            // Last, the package may be a folder that was renamed, as a download often is.
            let mut renamed = self.given.iter().chain(&self.ancestors);
            nested.iter().find_map(itself).or_else(|| renamed.find_map(|p| existing(p.join(rest))))
        })
    }
}

/// The folders that hold a `package.xml`, shallowest first.
fn packages_below<'a>(roots: impl Iterator<Item = &'a PathBuf>) -> Vec<PathBuf> {
    let (mut pending, mut packages) = (roots.cloned().collect::<VecDeque<_>>(), Vec::new());
    for _ in 0..MAX_SEARCHED_FOLDERS {
        let Some(folder) = pending.pop_front() else { break };
        if folder.join("package.xml").is_file() {
            packages.push(folder);
        } else {
            pending.extend(entries(&folder).into_iter().filter(|entry| entry.is_dir()));
        }
    }
    packages
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    let listing = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let mut entries: Vec<_> = listing.map(|entry| entry.path()).collect();
    entries.sort();
    entries
}

/// The file, or one beside it whose name differs only in case, as files made on Windows may.
fn existing(path: PathBuf) -> Option<PathBuf> {
    if path.is_file() {
        return Some(path);
    }
    let name = path.file_name()?;
    let matches = |entry: &PathBuf| entry.file_name().is_some_and(|n| n.eq_ignore_ascii_case(name));
    entries(path.parent()?).into_iter().find(|entry| matches(entry) && entry.is_file())
}
