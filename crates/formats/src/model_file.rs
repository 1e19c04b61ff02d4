//! A model file in any format.

use std::path::{Path, PathBuf};

use quick_xml::Reader;
use quick_xml::events::Event;

use crate::{Loaded, Result, Warning, mjcf, text, urdf};

/// How [`load`] reads a file, whatever its format turns out to be.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LoadOptions {
    /// MJCF and URDF: whether shapes collide. If not, a missing collision mesh is only a warning.
    pub contacts: bool,
    /// See [`urdf::Options::free_base`]. With another format, setting it is a warning.
    pub free_base: bool,
    /// See [`urdf::Options::self_contacts`]. With another format, clearing it is a warning.
    pub self_contacts: bool,
    /// See [`urdf::Options::package_paths`].
    pub package_paths: Vec<PathBuf>,
    /// See [`mjcf::Options::concave`]. A `.lwm` file keeps the shapes that it was saved with.
    pub concave: bool,
    /// See [`mjcf::Options::warn_of_hollows`].
    pub warn_of_hollows: bool,
}

impl Default for LoadOptions {
    fn default() -> Self {
        let urdf::Options {
            contacts,
            free_base,
            self_contacts,
            package_paths,
            concave,
            warn_of_hollows,
        } = Default::default();
        Self { contacts, free_base, self_contacts, package_paths, concave, warn_of_hollows }
    }
}

/// Reads MJCF, URDF or linkwork's own model file, told apart by their contents or, failing that,
/// by the file's ending.
pub fn load(path: impl AsRef<Path>, options: &LoadOptions) -> Result<Loaded> {
    let LoadOptions { contacts, free_base, self_contacts, package_paths, concave, warn_of_hollows } =
        options.clone();
    let path = path.as_ref();
    let ending = path.extension().unwrap_or_default().to_ascii_lowercase();
    let without_urdf_options = |mut loaded: Loaded| {
        if free_base || !self_contacts {
            let message =
                "a free base and self-contacts are options of URDF; this file decides both";
            loaded.warnings.push(Warning::new(message).in_file(path));
        }
        loaded
    };
    #[cfg(feature = "model")]
    if ending == "lwm" || crate::model::is_model_file(path) {
        let model = crate::model::load(path)?;
        let message = "a model file keeps the shapes that it was saved with, concave or not";
        let warnings = Vec::from_iter(concave.then(|| Warning::new(message).in_file(path)));
        return Ok(without_urdf_options(Loaded { model, warnings }));
    }
    let text = text::read_text(path)?;
    let is_urdf = match root_tag(&text).as_deref() {
        Some("robot") => true,
        Some("mujoco") => false,
        _ => ending == "urdf" || ending == "xacro",
    };
    if is_urdf {
        let options = urdf::Options {
            contacts,
            free_base,
            self_contacts,
            package_paths,
            concave,
            warn_of_hollows,
        };
        return urdf::from_str(&text, path, &options);
    }
    mjcf::from_str(&text, path, &mjcf::Options { contacts, concave, warn_of_hollows })
        .map(without_urdf_options)
}

fn root_tag(text: &str) -> Option<String> {
    let mut reader = Reader::from_str(text);
    loop {
        match reader.read_event().ok()? {
            Event::Start(tag) | Event::Empty(tag) => return Some(tag.name().as_ref().to_owned()),
            Event::Eof => return None,
            _ => {}
        }
    }
}
