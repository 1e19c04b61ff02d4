//! Names whatever a file holds that is not simulated, once for each kind.

use std::collections::BTreeMap;

use crate::number::has_macro;
use crate::xml::Element;
use crate::{ErrorKind, Result, Warning};

/// The children that are read, or that have no bearing on the motion.
fn known_children(tag: &str) -> Option<&'static [&'static str]> {
    Some(match tag {
        "robot" => &["link", "joint", "material", "sensor"],
        "link" => &["inertial", "visual", "collision", "contact", "material", "sensor"],
        "inertial" => &["origin", "mass", "inertia"],
        "collision" => &["origin", "geometry", "material"],
        "contact" => &["lateral_friction", "spinning_friction", "rolling_friction", "restitution"],
        "joint" => {
            &["origin", "parent", "child", "axis", "limit", "dynamics", "mimic", "calibration"]
        }
        _ => return None,
    })
}

/// The attributes that are read, on elements where a misspelt one would change the motion.
fn known_attributes(tag: &str) -> Option<&'static [&'static str]> {
    Some(match tag {
        "origin" => &["xyz", "rpy", "quat_xyzw"],
        "axis" => &["xyz"],
        "inertia" => &["ixx", "ixy", "ixz", "iyy", "iyz", "izz"],
        "limit" => &["lower", "upper", "effort"],
        "dynamics" => &["damping", "friction"],
        "mimic" => &["joint", "multiplier", "offset"],
        "collision" => &["name", "concave"],
        _ => return None,
    })
}

/// Refuses a file that is not a URDF, or that xacro has yet to expand.
pub(super) fn check_root(robot: Element) -> Result<()> {
    if robot.tag() != "robot" {
        return Err(robot.error(ErrorKind::Syntax, "the root of a URDF file must be <robot>"));
    }
    let has_links = robot.child("link").is_some();
    let unexpanded = |element: &Element| match element.tag().strip_prefix("xacro:") {
        // Definitions that nothing uses are harmless.
        Some("property" | "arg" | "macro") => !has_links,
        Some(_) => true,
        None => {
            ["name", "link", "type"].iter().any(|a| element.attribute(a).is_some_and(has_macro))
        }
    };
    let described = robot.children().filter(|child| matches!(child.tag(), "link" | "joint"));
    match robot.children().chain(described.flat_map(Element::descendants)).find(unexpanded) {
        Some(element) => Err(element.error(
            ErrorKind::Unsupported,
            "this is unexpanded xacro; run `xacro FILE > robot.urdf` and load the result",
        )),
        None => Ok(()),
    }
}

pub(super) fn ignored(robot: Element) -> Vec<Warning> {
    let mut kinds: BTreeMap<String, (Element, usize)> = BTreeMap::new();
    let mut pending = vec![robot];
    while let Some(element) = pending.pop() {
        let mut note = |kind: String, at| {
            let (first, count) = kinds.entry(kind).or_insert((at, 0));
            *first = std::cmp::min_by_key(*first, at, |element| element.line());
            *count += 1;
        };
        let tag = element.tag();
        if let Some(known) = known_attributes(tag) {
            for (name, _) in element.attributes().filter(|(name, _)| !known.contains(name)) {
                note(format!("the attribute {name} of <{tag}>"), element);
            }
        }
        let Some(known) = known_children(tag) else { continue };
        for child in element.children() {
            if known.contains(&child.tag()) {
                pending.push(child);
            } else if child.tag() == "gazebo" {
                let unread = |e: &Element| !matches!(e.tag(), "mu1" | "material" | "sensor");
                child
                    .children()
                    .filter(unread)
                    .for_each(|e| note(format!("<{}> in <gazebo>", e.tag()), e));
            } else {
                note(format!("<{}> in <{tag}>", child.tag()), child);
            }
        }
    }
    let warning = |(kind, (first, count)): (String, (Element, usize))| {
        let places = if count == 1 { String::new() } else { format!(", in {count} places") };
        let message = format!("{kind} is not simulated{places}");
        Warning::new(message).in_file(first.file()).at_line(first.line())
    };
    kinds.into_iter().map(warning).collect()
}
