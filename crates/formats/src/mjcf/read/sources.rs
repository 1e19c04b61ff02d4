//! Loads the files of a model: the main one, its includes, and the models that it attaches.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use crate::text::{self, MAX_TEXT_BYTES, quoted};
use crate::xml::{Document, Element};
use crate::{ErrorKind, Result};

const MAX_FILES: usize = 10_000;
/// How deeply includes and attached models may nest.
pub(super) const MAX_FILE_DEPTH: usize = 64;

/// Every document of a model.
pub(in crate::mjcf) struct Sources {
    documents: Vec<Document>,
    /// The documents that are whole models and not includes, the main one first.
    models: Vec<usize>,
    /// The document that each `<include>` and `<model>` element stands for.
    targets: HashMap<usize, usize>,
}

impl Sources {
    pub(in crate::mjcf) fn load(text: &str, file: &Path) -> Result<Self> {
        let sources = Self { documents: vec![], models: vec![], targets: HashMap::new() };
        let mut loader = Loader {
            sources,
            open: vec![identity(file)],
            models: HashMap::new(),
            files: 1,
            bytes: text.len() as u64,
        };
        let main = loader.add_model(Document::parse(text, file)?)?;
        let mut sources = loader.sources;
        sources.models.retain(|&model| model != main);
        sources.models.insert(0, main);
        Ok(sources)
    }

    /// The root of each model, the main one first.
    pub(super) fn models(&self) -> impl Iterator<Item = Element<'_>> {
        self.models.iter().map(|&index| self.documents[index].root())
    }

    /// The root of the file that an `<include>` or a `<model>` names.
    pub(super) fn target(&self, element: Element) -> Option<Element<'_>> {
        self.targets.get(&element.id()).map(|&index| self.documents[index].root())
    }

    /// An element's children, with each include replaced by its contents.
    pub(in crate::mjcf) fn children<'a>(&'a self, element: Element<'a>) -> Vec<Element<'a>> {
        let mut children = Vec::new();
        for child in element.children() {
            match (child.tag() == "include").then(|| self.target(child)).flatten() {
                Some(root) => children.extend(self.children(root)),
                None => children.push(child),
            }
        }
        children
    }
}

struct Loader {
    sources: Sources,
    /// The chain of files that leads to the one being read.
    open: Vec<PathBuf>,
    models: HashMap<PathBuf, usize>,
    files: usize,
    bytes: u64,
}

impl Loader {
    fn add_model(&mut self, document: Document) -> Result<usize> {
        let root = document.root();
        if !matches!(root.tag(), "mujoco" | "mujocoinclude") {
            let hint = if root.tag() == "robot" { "; this is a URDF file" } else { "" };
            let cause = format!("the root element of an MJCF file is <mujoco>{hint}");
            return Err(root.error(ErrorKind::Syntax, cause));
        }
        let folder = folder_of(root).to_owned();
        let index = self.add(document, &folder, &mut HashSet::new())?;
        self.sources.models.push(index);
        Ok(index)
    }

    /// Adds a document and all that it names, for the model whose main file is in `folder`.
    fn add(
        &mut self,
        document: Document,
        folder: &Path,
        included: &mut HashSet<PathBuf>,
    ) -> Result<usize> {
        for element in document.root().descendants() {
            let is_model = match element.tag() {
                "include" => false,
                "model" => true,
                _ => continue,
            };
            let name = portable(element.required("file")?);
            let candidates = [folder.join(&name), folder_of(element).join(&name)];
            let path = candidates.iter().find(|path| path.is_file()).ok_or_else(|| {
                let cause = format!("there is no file {}", candidates[0].display());
                element.error(ErrorKind::Io, cause)
            })?;
            let key = identity(path);
            let name = quoted(element.required("file")?);
            if self.open.contains(&key) {
                return Err(element.invalid(format!("{name} includes itself, which is a cycle")));
            }
            if !is_model && !included.insert(key.clone()) {
                let remedy = "to use a part twice, write <attach> or <replicate>";
                return Err(element.invalid(format!("{name} is already included; {remedy}")));
            }
            self.open.push(key.clone());
            let index = match (is_model, self.models.get(&key)) {
                (true, Some(&index)) => index,
                (true, None) => {
                    let index = self.read(element, path).and_then(|model| self.add_model(model))?;
                    self.models.insert(key, index);
                    index
                }
                (false, _) => {
                    self.read(element, path).and_then(|d| self.add(d, folder, included))?
                }
            };
            self.open.pop();
            self.sources.targets.insert(element.id(), index);
        }
        self.sources.documents.push(document);
        Ok(self.sources.documents.len() - 1)
    }

    fn read(&mut self, element: Element, path: &Path) -> Result<Document> {
        let past = |limit: String| {
            Err(element.error(ErrorKind::Limit, format!("past the limit of {limit}")))
        };
        self.files += 1;
        if self.files > MAX_FILES {
            return past(format!("{MAX_FILES} files"));
        }
        if self.open.len() > MAX_FILE_DEPTH {
            return past(format!("{MAX_FILE_DEPTH} nested files"));
        }
        let text = text::read_text(path)?;
        self.bytes += text.len() as u64;
        if self.bytes > MAX_TEXT_BYTES {
            return past(format!("{} MiB of XML", MAX_TEXT_BYTES >> 20));
        }
        Document::parse(&text, path)
    }
}

/// A path that is the same however the file is reached.
fn identity(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

pub(super) fn folder_of(element: Element<'_>) -> &Path {
    element.file().parent().unwrap_or(Path::new(""))
}

/// A path from a file, which may have been written on Windows.
pub(super) fn portable(path: &str) -> PathBuf {
    path.replace('\\', "/").into()
}
