//! Names, and the copies of tendons, actuators and the like that replicas and attachments bring.

use std::collections::HashMap;

use linkwork_integration::Error;

use super::{Attributes, Kind, Spec};
use crate::mjcf::warnings::Warnings;
use crate::text::quoted;
use crate::xml::Element;
use crate::{ErrorKind, Result};

const MAX_NAME_BYTES: usize = 1000;
/// Bounds the search for the replicas that each tendon, actuator or equality belongs to.
const MAX_TRIALS: usize = 20_000_000;

/// Names are unique within each of these.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(in crate::mjcf) enum Space {
    Body,
    Joint,
    Geom,
    Site,
    Tendon,
    Actuator,
    Camera,
}

impl Space {
    /// The space in which the value of an attribute is a name.
    pub fn of_attribute(element: Element, attribute: &str) -> Option<Self> {
        let kind = match attribute {
            "objname" => element.attribute("objtype")?,
            "refname" => element.attribute("reftype")?,
            _ => attribute,
        };
        Some(match kind {
            "actuator" => Self::Actuator,
            "camera" => Self::Camera,
            "body" | "body1" | "body2" | "xbody" | "subtree1" | "subtree2" => Self::Body,
            "joint" | "joint1" | "joint2" | "jointinparent" => Self::Joint,
            "geom" | "geom1" | "geom2" => Self::Geom,
            "site" | "site1" | "site2" | "refsite" | "sidesite" | "cranksite" | "slidersite" => {
                Self::Site
            }
            "tendon" | "tendon1" | "tendon2" => Self::Tendon,
            _ => return None,
        })
    }

    fn noun(self) -> &'static str {
        ["body", "joint", "geom", "site", "tendon", "actuator", "camera"][self as usize]
    }
}

/// Why a scope exists.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Origin {
    /// It holds the whole of a model: the main one, or one that is attached.
    Model,
    /// It holds one attached body or frame, so most of its model's names are not in it.
    Subtree,
    /// It holds one replica, and also sees the names of the scope around it.
    Replica,
}

/// One copy of a model or of a part of it, and what is added to its names.
pub(super) struct Scope<'a> {
    pub spec: &'a Spec<'a>,
    pub origin: Origin,
    /// The scope in which this one was opened.
    pub outer: usize,
    pub prefix: String,
    pub suffix: String,
}

/// One copy of an element outside the body tree.
#[derive(Clone, Copy)]
pub(in crate::mjcf) struct Instance<'a> {
    pub attributes: Attributes<'a>,
    pub spec: &'a Spec<'a>,
    pub scope: usize,
}

impl<'a> Instance<'a> {
    /// The name of its plugin and that plugin's settings, which are given in place or by an instance
    /// under `<extension>`.
    pub fn plugin(&self) -> (Option<&'a str>, Vec<Element<'a>>) {
        let (spec, element) = (self.spec, self.attributes.element);
        let shared = element.attribute("instance").and_then(|name| {
            spec.entries("extension").into_iter().find_map(|plugin| {
                let mut instances = spec.sources.children(plugin).into_iter();
                Some((plugin, instances.find(|found| found.attribute("name") == Some(name))?))
            })
        });
        let (plugin, holder) = shared.unwrap_or((element, element));
        (plugin.attribute("plugin"), spec.sources.children(holder))
    }
}

#[derive(Default)]
pub(in crate::mjcf) struct Names<'a> {
    pub(super) scopes: Vec<Scope<'a>>,
    indices: HashMap<(Space, String), usize>,
}

impl<'a> Names<'a> {
    pub(super) fn open(&mut self, scope: Scope<'a>, element: Element) -> Result<usize> {
        if scope.prefix.len() + scope.suffix.len() > MAX_NAME_BYTES {
            let cause = format!("past the limit of {MAX_NAME_BYTES} bytes added to a name");
            return Err(element.error(ErrorKind::Limit, cause));
        }
        self.scopes.push(scope);
        Ok(self.scopes.len() - 1)
    }

    fn decorate(&self, scope: usize, name: &str) -> String {
        [&self.scopes[scope].prefix, name, &self.scopes[scope].suffix].concat()
    }

    pub fn prefix(&self, scope: usize) -> &str {
        &self.scopes[scope].prefix
    }

    /// An element's full name, which is empty if it has none.
    pub fn name(&self, scope: usize, element: Element) -> Result<String> {
        let name = Attributes::from(element).reference("name");
        if name.is_some_and(|name| name.len() > MAX_NAME_BYTES) {
            let cause = format!("past the limit of {MAX_NAME_BYTES} bytes in a name");
            return Err(element.error(ErrorKind::Limit, cause));
        }
        Ok(name.map(|name| self.decorate(scope, name)).unwrap_or_default())
    }

    /// Gives an element's name the number `index`, and returns the full name.
    pub fn define(
        &mut self,
        space: Space,
        scope: usize,
        element: Element,
        index: usize,
    ) -> Result<String> {
        let name = self.name(scope, element)?;
        if matches!(space, Space::Actuator | Space::Camera) {
            // Only sensors name these, so a name that is used twice need not be an error.
            self.indices.entry((space, name.clone())).or_insert(index);
            return Ok(name);
        }
        let reserved = space == Space::Body && name == "world";
        if reserved
            || !name.is_empty() && self.indices.insert((space, name.clone()), index).is_some()
        {
            let cause = format!("another {} is already named {}", space.noun(), quoted(&name));
            return Err(element.invalid(cause));
        }
        Ok(name)
    }

    /// The index of what `name` means in `scope`, and the scope that has it.
    fn look_up(&self, space: Space, mut scope: usize, name: &str) -> Option<(usize, usize)> {
        loop {
            if let Some(&index) = self.indices.get(&(space, self.decorate(scope, name))) {
                return Some((index, scope));
            }
            match self.scopes[scope].origin {
                Origin::Replica => scope = self.scopes[scope].outer,
                _ if space == Space::Body && name == "world" => return Some((0, scope)),
                _ => return None,
            }
        }
    }

    /// The index of what an attribute such as `body1` or `joint` names, if it is given.
    pub fn find(&self, scope: usize, element: Element, attribute: &str) -> Result<Option<usize>> {
        let name = Attributes::from(element).reference(attribute);
        let (Some(space), Some(name)) = (Space::of_attribute(element, attribute), name) else {
            return Ok(None);
        };
        match self.look_up(space, scope, name) {
            Some((index, _)) => Ok(Some(index)),
            None => {
                let mut known: Vec<_> = self
                    .indices
                    .keys()
                    .filter(|key| key.0 == space)
                    .map(|key| key.1.as_str())
                    .collect();
                known.sort_unstable();
                let offer = match Error::unknown_name("", &self.decorate(scope, name), known) {
                    Error::UnknownName { nearest: Some(nearest), .. } => {
                        format!("; the nearest is {}", quoted(&nearest))
                    }
                    _ => String::new(),
                };
                Err(element.invalid(format!(
                    "there is no {} named {}{offer}",
                    space.noun(),
                    quoted(name)
                )))
            }
        }
    }

    pub fn require(&self, scope: usize, element: Element, attribute: &str) -> Result<usize> {
        let missing = || element.invalid(format!("attribute {attribute} is missing"));
        self.find(scope, element, attribute)?.ok_or_else(missing)
    }

    /// Every copy of the children of `section`, in MuJoCo's order. An element is copied into each
    /// scope that holds something that it names and sees all the rest.
    pub fn instances(
        &self,
        section: &str,
        kind: Kind,
        warnings: &mut Warnings<'a>,
    ) -> Result<Vec<Instance<'a>>> {
        let mut instances = Vec::new();
        // For each model's scope, its elements that name something in a replica.
        let mut deferred = vec![Vec::new(); self.scopes.len()];
        let mut placed = std::collections::HashSet::new();
        let mut trials = 0;
        for (scope, &Scope { spec, origin, .. }) in self.scopes.iter().enumerate() {
            let home = self.home(scope);
            let elements =
                if home == scope { spec.entries(section) } else { deferred[home].clone() };
            for element in elements {
                trials += 1 + element.descendants().len();
                if trials > MAX_TRIALS {
                    let cause = format!("past the limit of {MAX_TRIALS} copies of references");
                    return Err(element.error(ErrorKind::Limit, cause));
                }
                if self.belongs(spec, scope, element) {
                    let attributes = spec.with_defaults(element, kind)?;
                    instances.push(Instance { attributes, spec, scope });
                    placed.insert((home, element.id()));
                } else if origin != Origin::Replica {
                    deferred[scope].push(element);
                }
            }
        }
        for (scope, elements) in deferred.into_iter().enumerate() {
            for element in elements.into_iter().filter(|e| !placed.contains(&(scope, e.id()))) {
                self.report_unplaced(scope, element, warnings)?;
            }
        }
        Ok(instances)
    }

    /// An unknown name is an error, unless it may belong to a part that is not in the model.
    fn report_unplaced(
        &self,
        scope: usize,
        element: Element<'a>,
        warnings: &mut Warnings<'a>,
    ) -> Result<()> {
        let Scope { spec, origin: Origin::Model, .. } = self.scopes[scope] else { return Ok(()) };
        if warnings.is_partial {
            warnings.add(element, "left out: it names what may be part of a deformable body");
            return Ok(());
        }
        references(spec, element)
            .try_for_each(|(holder, key, ..)| self.find(scope, holder, key).map(drop))
    }

    /// Everything that an element and its children name.
    pub fn targets(&self, instance: &Instance<'a>) -> impl Iterator<Item = (Space, usize)> {
        references(instance.spec, instance.attributes.element).filter_map(|(_, _, space, name)| {
            Some((space, self.look_up(space, instance.scope, name)?.0))
        })
    }

    /// The scope of the model that a replica is part of.
    fn home(&self, mut scope: usize) -> usize {
        while self.scopes[scope].origin == Origin::Replica {
            scope = self.scopes[scope].outer;
        }
        scope
    }

    fn belongs(&self, spec: &'a Spec<'a>, scope: usize, element: Element<'a>) -> bool {
        let mut is_local = self.scopes[scope].origin == Origin::Model;
        for (_, _, space, name) in references(spec, element) {
            match self.look_up(space, scope, name) {
                Some((_, holder)) => is_local |= holder == scope,
                None => return false,
            }
        }
        is_local
    }
}

/// Each name in an element or its children: the element, the attribute, the space and the name.
fn references<'a>(
    spec: &'a Spec<'a>,
    element: Element<'a>,
) -> impl Iterator<Item = (Element<'a>, &'a str, Space, &'a str)> {
    [element].into_iter().chain(spec.sources.children(element)).flat_map(|holder| {
        let named = holder.attributes().filter(|(_, name)| !name.is_empty());
        named.filter_map(move |(key, name)| {
            Some((holder, key, Space::of_attribute(holder, key)?, name))
        })
    })
}
