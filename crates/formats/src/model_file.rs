//! A model file in either format.

use std::path::Path;

use quick_xml::Reader;
use quick_xml::events::Event;

use crate::{Loaded, Result, Warning, mjcf, text, urdf};

/// Reads MJCF or URDF, told apart by the root element or, failing that, by the file's ending.
/// A file that ends in `.lwm` is read as linkwork's own model file, which takes no options.
///
/// Of the options, MJCF has a use only for `contacts`. Setting another is a warning.
pub fn load(path: impl AsRef<Path>, options: &urdf::Options) -> Result<Loaded> {
    let path = path.as_ref();
    let ending = path.extension().unwrap_or_default().to_ascii_lowercase();
    #[cfg(feature = "model")]
    if ending == "lwm" {
        return crate::model::load(path).map(|model| Loaded { model, warnings: Vec::new() });
    }
    let text = text::read_text(path)?;
    let is_urdf = match root_tag(&text).as_deref() {
        Some("robot") => true,
        Some("mujoco") => false,
        _ => ending == "urdf" || ending == "xacro",
    };
    if is_urdf {
        return urdf::from_str(&text, path, options);
    }
    let mut loaded = mjcf::from_str(&text, path, &mjcf::Options { contacts: options.contacts })?;
    if options.free_base || !options.self_contacts {
        let message =
            "a free base and self-contacts are options of URDF; this MJCF file decides both";
        loaded.warnings.push(Warning::new(message).in_file(path));
    }
    Ok(loaded)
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
