//! Collects warnings, so that a remark that fits a thousand elements is made once.

use std::collections::HashMap;

use crate::Warning;
use crate::text::quoted;
use crate::xml::Element;

/// How many further elements a warning names before it only counts them.
const NAMED: usize = 4;

#[derive(Default)]
pub(super) struct Warnings<'a> {
    /// Whether something that has a state in MuJoCo was left out, so that keyframes may not fit.
    pub is_partial: bool,
    /// Whether a mesh that collides or is weighed has polygons that a fan does not cover.
    pub has_concave_faces: bool,
    groups: Vec<Group<'a>>,
    by_message: HashMap<(&'a str, String), usize>,
}

struct Group<'a> {
    message: String,
    elements: Vec<Element<'a>>,
}

impl<'a> Warnings<'a> {
    pub(super) fn add(&mut self, element: Element<'a>, message: impl Into<String>) {
        let message = message.into();
        let next = self.groups.len();
        let index = *self.by_message.entry((element.tag(), message.clone())).or_insert(next);
        if index == next {
            self.groups.push(Group { message, elements: Vec::new() });
        }
        self.groups[index].elements.push(element);
    }

    pub(super) fn finish(self) -> Vec<Warning> {
        self.groups.into_iter().map(Group::into_warning).collect()
    }
}

impl Group<'_> {
    fn into_warning(mut self) -> Warning {
        // Replicas and attached copies share their element.
        let mut seen = std::collections::HashSet::new();
        self.elements.retain(|element| seen.insert(element.id()));
        let (first, others) = (self.elements[0], &self.elements[1..]);
        let label = |other: &Element| match other.attribute("name") {
            Some(name) => quoted(name),
            None => format!("line {}", other.line()),
        };
        let named = others.iter().take(NAMED).map(label).collect::<Vec<_>>().join(", ");
        let also = match others.len() {
            0 => String::new(),
            1..=NAMED => format!(" (also {named})"),
            count => format!(" (also {named} and {} more)", count - NAMED),
        };
        first.warning(self.message + &also)
    }
}
