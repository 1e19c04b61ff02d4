//! Default classes.

use std::collections::HashMap;

use super::{Attributes, Sources};
use crate::text::quoted;
use crate::xml::Element;
use crate::{ErrorKind, Result};

const MAX_CLASSES: usize = 20_000;
/// Bounds both the nesting of classes and the work of reading one attribute.
const MAX_LAYERS: usize = 200;

/// The kinds of element that inherit defaults.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::mjcf) enum Kind {
    Mesh,
    Material,
    Joint,
    Geom,
    Site,
    Pair,
    Equality,
    Tendon,
    Camera,
    Sensor,
    Actuator,
}

impl Kind {
    /// The kind that a child of `<default>` sets.
    pub(super) fn of_default(tag: &str) -> Option<Self> {
        Some(match tag {
            "mesh" => Self::Mesh,
            "material" => Self::Material,
            "joint" => Self::Joint,
            "geom" => Self::Geom,
            "site" => Self::Site,
            "camera" => Self::Camera,
            "pair" => Self::Pair,
            "equality" => Self::Equality,
            "tendon" => Self::Tendon,
            "general" | "motor" | "position" | "velocity" | "intvelocity" | "damper"
            | "cylinder" | "muscle" | "adhesion" | "pid" | "dcmotor" | "orientation" => {
                Self::Actuator
            }
            _ => return None,
        })
    }
}

/// For each kind, the elements that a class inherits and then its own.
type Class<'a> = [Vec<Element<'a>>; Kind::Actuator as usize + 1];

pub(super) struct Defaults<'a> {
    classes: HashMap<&'a str, Class<'a>>,
}

impl<'a> Defaults<'a> {
    pub(super) fn read(sources: &'a Sources, sections: &[Element<'a>]) -> Result<Self> {
        let mut defaults = Self { classes: HashMap::from([("main", Class::default())]) };
        for &section in sections {
            let main = defaults.classes["main"].clone();
            defaults.add(sources, section, main, 0)?;
        }
        Ok(defaults)
    }

    fn add(
        &mut self,
        sources: &'a Sources,
        element: Element<'a>,
        mut class: Class<'a>,
        depth: usize,
    ) -> Result<()> {
        let children = sources.children(element);
        // A class has one actuator, so where its own layers begin is marked by its `<default>`.
        let is_actuator = |child: &Element| Kind::of_default(child.tag()) == Some(Kind::Actuator);
        if depth > 0 && children.iter().any(is_actuator) {
            class[Kind::Actuator as usize].push(element);
        }
        for &child in &children {
            if let Some(kind) = Kind::of_default(child.tag()) {
                class[kind as usize].push(child);
            }
        }
        if depth.max(class.iter().map(Vec::len).sum()) > MAX_LAYERS
            || self.classes.len() >= MAX_CLASSES
        {
            let cause = format!(
                "past the limit of {MAX_CLASSES} classes, or of {MAX_LAYERS} inherited defaults"
            );
            return Err(element.error(ErrorKind::Limit, cause));
        }
        if depth == 0 {
            // Old files give the top class a name of their own.
            let alias = Attributes::from(element).reference("class");
            self.classes.extend(alias.into_iter().chain(["main"]).map(|n| (n, class.clone())));
        } else {
            let name = element.required("class")?;
            if self.classes.insert(name, class.clone()).is_some() {
                return Err(element.invalid(format!("the class {} is defined twice", quoted(name))));
            }
        }
        let mut nested = children.into_iter().filter(|child| child.tag() == "default");
        nested.try_for_each(|child| self.add(sources, child, class.clone(), depth + 1))
    }

    /// The class that an element's attribute `key` names, or else `inherited`.
    pub(super) fn class(
        &self,
        element: Element<'a>,
        key: &str,
        inherited: &'a str,
    ) -> Result<&'a str> {
        match Attributes::from(element).reference(key) {
            Some(name) if !self.classes.contains_key(name) => {
                Err(element.invalid(format!("there is no default class named {}", quoted(name))))
            }
            name => Ok(name.unwrap_or(inherited)),
        }
    }

    pub(super) fn apply(
        &'a self,
        element: Element<'a>,
        kind: Kind,
        inherited: &'a str,
    ) -> Result<Attributes<'a>> {
        let class = self.classes.get(self.class(element, "class", inherited)?);
        Ok(Attributes { element, defaults: class.map_or(&[], |class| &class[kind as usize]) })
    }
}
