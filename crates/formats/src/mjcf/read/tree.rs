//! Flattens `<worldbody>` into lists of bodies, joints, geoms and sites, without recursion.

use linkwork_math::{Pose, Vec3};

use super::names::{Names, Origin, Scope};
use super::sources::MAX_FILE_DEPTH;
use super::{Attributes, Instance, Kind, Space, Spec};
use crate::mjcf::warnings::Warnings;
use crate::text::quoted;
use crate::xml::Element;
use crate::{ErrorKind, Result};

/// The most elements that the body tree may hold once replicas and attachments are copied.
const MAX_PARTS: usize = 2_000_000;

/// A body of the file. The first is the world, and a parent comes before its children.
pub(in crate::mjcf) struct Body<'a> {
    pub element: Element<'a>,
    pub spec: &'a Spec<'a>,
    pub scope: usize,
    pub name: String,
    pub parent: usize,
    /// In the parent's frame.
    pub pose: Pose,
    pub world_pose: Pose,
    /// The `<inertial>` element, and the frame that it is written in.
    pub inertial: Option<(Element<'a>, Pose)>,
}

/// A joint, geom, site or camera.
pub(in crate::mjcf) struct Part<'a> {
    pub attributes: Attributes<'a>,
    pub spec: &'a Spec<'a>,
    pub scope: usize,
    pub name: String,
    pub body: usize,
    /// The frame that its position and axes are written in, in its body's frame.
    pub frame: Pose,
}

pub(in crate::mjcf) struct Tree<'a> {
    pub bodies: Vec<Body<'a>>,
    pub joints: Vec<Part<'a>>,
    pub geoms: Vec<Part<'a>>,
    pub sites: Vec<Part<'a>>,
    pub cameras: Vec<Part<'a>>,
    pub names: Names<'a>,
}

/// The elements outside the body tree, each once for every copy of what it names.
pub(in crate::mjcf) struct Extras<'a> {
    pub tendons: Vec<Instance<'a>>,
    pub equalities: Vec<Instance<'a>>,
    pub actuators: Vec<Instance<'a>>,
    pub contacts: Vec<Instance<'a>>,
    pub sensors: Vec<Instance<'a>>,
}

/// What an element inherits from those around it.
#[derive(Clone, Copy)]
struct Place<'a> {
    body: usize,
    frame: Pose,
    class: &'a str,
    scope: usize,
    /// How many times the enclosing replicates repeat it.
    copies: usize,
    attachments: usize,
}

enum Task<'a> {
    Visit(Element<'a>),
    /// The replica with this number, which starts at this offset.
    Replica(Element<'a>, usize, Vec3),
}

struct Walk<'a> {
    specs: &'a [Spec<'a>],
    tree: Tree<'a>,
    /// Last in, first out, which gives MuJoCo's depth-first order.
    pending: Vec<(Task<'a>, Place<'a>)>,
    work: usize,
}

impl<'a> Tree<'a> {
    /// The tree of the first of `specs`; the others are the models that it may attach.
    pub fn read(specs: &'a [Spec<'a>]) -> Result<Self> {
        let (spec, identity) = (&specs[0], Pose::identity());
        let mut names = Names::default();
        let (prefix, suffix) = Default::default();
        let scope = names
            .open(Scope { spec, origin: Origin::Model, outer: 0, prefix, suffix }, spec.root)?;
        let world = Body {
            element: spec.root,
            spec,
            scope,
            name: "world".into(),
            parent: 0,
            pose: identity,
            world_pose: identity,
            inertial: None,
        };
        let tree = Self {
            bodies: vec![world],
            joints: vec![],
            geoms: vec![],
            sites: vec![],
            cameras: vec![],
            names,
        };
        let mut walk = Walk { specs, tree, pending: Vec::new(), work: 0 };
        let place =
            Place { body: 0, frame: identity, class: "main", scope, copies: 1, attachments: 0 };
        walk.schedule(spec.entries("worldbody"), place);
        while let Some((task, place)) = walk.pending.pop() {
            match task {
                Task::Visit(element) => walk.visit(element, place)?,
                Task::Replica(element, number, at) => walk.replica(element, number, at, place)?,
            }
        }
        Ok(walk.tree)
    }

    /// Resolves the other sections against the tree, and gives the tendons their names.
    pub fn read_extras(&mut self, warnings: &mut Warnings<'a>) -> Result<Extras<'a>> {
        let mut tendons = self.names.instances("tendon", Kind::Tendon, warnings)?;
        tendons.retain(|tendon| matches!(tendon.attributes.element.tag(), "fixed" | "spatial"));
        for (index, tendon) in tendons.iter().enumerate() {
            self.names.define(Space::Tendon, tendon.scope, tendon.attributes.element, index)?;
        }
        let mut actuators = self.names.instances("actuator", Kind::Actuator, warnings)?;
        actuators.retain(|actuator| {
            let tag = actuator.attributes.element.tag();
            tag == "plugin" || Kind::of_default(tag) == Some(Kind::Actuator)
        });
        let equalities = self.names.instances("equality", Kind::Equality, warnings)?;
        let contacts = self.names.instances("contact", Kind::Pair, warnings)?;
        for (index, actuator) in actuators.iter().enumerate() {
            self.names.define(
                Space::Actuator,
                actuator.scope,
                actuator.attributes.element,
                index,
            )?;
        }
        let sensors = self.names.instances("sensor", Kind::Sensor, warnings)?;
        Ok(Extras { tendons, equalities, actuators, contacts, sensors })
    }

    /// Each copy of a model that is in the tree, as its scope and its spec.
    pub fn models(&self) -> impl Iterator<Item = (usize, &'a Spec<'a>)> {
        let scopes = self.names.scopes.iter().enumerate();
        scopes.filter(|(_, s)| s.origin != Origin::Replica).map(|(i, s)| (i, s.spec))
    }

    /// Whether `scope` is `outer`, or was opened inside it.
    pub fn is_within(&self, mut scope: usize, outer: usize) -> bool {
        while scope > outer {
            scope = self.names.scopes[scope].outer;
        }
        scope == outer
    }
}

impl<'a> Walk<'a> {
    fn schedule(&mut self, elements: Vec<Element<'a>>, place: Place<'a>) {
        self.pending.extend(elements.into_iter().rev().map(|e| (Task::Visit(e), place)));
    }

    fn spec(&self, place: Place) -> &'a Spec<'a> {
        self.tree.names.scopes[place.scope].spec
    }

    /// Counts `done` elements, and refuses if `foreseen` more would be past the limit.
    fn count(&mut self, element: Element, done: usize, foreseen: usize) -> Result<()> {
        self.work += done;
        if self.work.max(foreseen) > MAX_PARTS {
            let cause = format!("past the limit of {MAX_PARTS} elements in the body tree");
            return Err(element.error(ErrorKind::Limit, cause));
        }
        Ok(())
    }

    fn visit(&mut self, element: Element<'a>, place: Place<'a>) -> Result<()> {
        self.count(element, 1, 0)?;
        match element.tag() {
            "body" => self.body(element, place),
            "frame" => self.frame(element, place),
            "replicate" => self.replica(element, 0, Vec3::zeros(), place),
            "attach" => self.attach(element, place),
            "joint" | "freejoint" | "inertial" if place.body == 0 => {
                Err(element.invalid("it must be inside a <body>, not the world"))
            }
            "joint" | "freejoint" => self.part(element, place, Kind::Joint),
            "geom" => self.part(element, place, Kind::Geom),
            "site" => self.part(element, place, Kind::Site),
            "camera" => self.part(element, place, Kind::Camera),
            "inertial" => {
                match self.tree.bodies[place.body].inertial.replace((element, place.frame)) {
                    Some(_) => Err(element.invalid("a body can have only one")),
                    None => Ok(()),
                }
            }
            _ => Ok(()),
        }
    }

    fn body(&mut self, element: Element<'a>, place: Place<'a>) -> Result<()> {
        let (spec, scope, index) = (self.spec(place), place.scope, self.tree.bodies.len());
        let pose = place.frame * spec.compiler.pose(element.into())?;
        let mut world_pose = self.tree.bodies[place.body].world_pose * pose;
        world_pose.rotation.renormalize();
        let name = self.tree.names.define(Space::Body, scope, element, index)?;
        let (parent, inertial) = (place.body, None);
        let body = Body { element, spec, scope, name, parent, pose, world_pose, inertial };
        self.tree.bodies.push(body);
        let frame = if spec.compiler.global { world_pose.inverse() } else { Pose::identity() };
        self.enter(element, Place { body: index, frame, ..place })
    }

    fn frame(&mut self, element: Element<'a>, place: Place<'a>) -> Result<()> {
        let frame = place.frame * self.spec(place).compiler.pose(element.into())?;
        self.enter(element, Place { frame, ..place })
    }

    fn enter(&mut self, element: Element<'a>, place: Place<'a>) -> Result<()> {
        let spec = self.spec(place);
        let class = spec.defaults.class(element, "class", place.class)?;
        let class = spec.defaults.class(element, "childclass", class)?;
        self.schedule(spec.sources.children(element), Place { class, ..place });
        Ok(())
    }

    fn part(&mut self, element: Element<'a>, place: Place<'a>, kind: Kind) -> Result<()> {
        let (spec, Place { body, frame, scope, .. }) = (self.spec(place), place);
        let attributes = match element.tag() {
            "freejoint" => element.into(),
            _ => spec.defaults.apply(element, kind, place.class)?,
        };
        let (space, list) = match kind {
            Kind::Joint => (Space::Joint, &mut self.tree.joints),
            Kind::Geom => (Space::Geom, &mut self.tree.geoms),
            Kind::Camera => (Space::Camera, &mut self.tree.cameras),
            _ => (Space::Site, &mut self.tree.sites),
        };
        let name = self.tree.names.define(space, scope, element, list.len())?;
        list.push(Part { attributes, spec, scope, name, body, frame });
        Ok(())
    }

    /// Replica k is turned by k times the Euler angles, and offset in the frame of replica k − 1.
    fn replica(
        &mut self,
        element: Element<'a>,
        k: usize,
        at: Vec3,
        place: Place<'a>,
    ) -> Result<()> {
        let (spec, attributes) = (self.spec(place), Attributes::from(element));
        element.required("count")?;
        let count = match attributes.integer("count", 0)? {
            count @ 1.. => count as usize,
            count => {
                return Err(attributes.invalid("count", format!("must be positive, not {count}")));
            }
        };
        let copies = place.copies.saturating_mul(count);
        self.count(element, 1, copies.saturating_mul(element.descendants().len() + 1))?;
        let angles: [f64; 3] = attributes.array("euler")?.unwrap_or_default();
        let rotation = spec.compiler.euler(angles.map(|angle| angle * k as f64));
        if k + 1 < count {
            let offset = Vec3::from(attributes.array("offset")?.unwrap_or_default());
            self.pending.push((Task::Replica(element, k + 1, at + rotation * offset), place));
        }
        let outer = &self.tree.names.scopes[place.scope];
        let (separator, digits) = (attributes.text("sep").unwrap_or(""), count.to_string().len());
        let scope = Scope {
            spec,
            origin: Origin::Replica,
            outer: place.scope,
            prefix: outer.prefix.clone(),
            suffix: format!("{separator}{k:0digits$}{}", outer.suffix),
        };
        let scope = self.tree.names.open(scope, element)?;
        let frame = place.frame * Pose::from_parts(at.into(), rotation);
        self.enter(element, Place { frame, scope, copies, ..place })
    }

    fn attach(&mut self, element: Element<'a>, place: Place<'a>) -> Result<()> {
        if place.attachments >= MAX_FILE_DEPTH {
            let cause = format!("past the limit of {MAX_FILE_DEPTH} nested attachments: a cycle?");
            return Err(element.error(ErrorKind::Limit, cause));
        }
        let (own, attributes) = (self.spec(place), Attributes::from(element));
        let root = own.asset(attributes, "model")?.and_then(|model| own.sources.target(model));
        let spec = self.specs.iter().find(|spec| Some(spec.root.id()) == root.map(Element::id));
        let wanted = ["body", "frame"].into_iter().find_map(|tag| {
            let name = attributes.reference(tag)?;
            (tag != "body" || name != "world").then_some((tag, name))
        });
        let (origin, elements, class) = match (wanted, spec) {
            (Some((tag, name)), _) => {
                let (found, class) = self.search(spec.unwrap_or(own), element, tag, name)?;
                (Origin::Subtree, vec![found], class)
            }
            (None, Some(spec)) => (Origin::Model, spec.entries("worldbody"), "main"),
            (None, None) => return Err(element.invalid("it needs a model, a body or a frame")),
        };
        let outer = &self.tree.names.scopes[place.scope];
        let prefix = [&outer.prefix, element.required("prefix")?].concat();
        let scope = Scope {
            spec: spec.unwrap_or(own),
            origin,
            outer: place.scope,
            prefix,
            suffix: outer.suffix.clone(),
        };
        let scope = self.tree.names.open(scope, element)?;
        self.schedule(
            elements,
            Place { class, scope, attachments: place.attachments + 1, ..place },
        );
        Ok(())
    }

    /// The body or frame of `spec` that `attach` names, and the class that it inherits there.
    fn search(
        &mut self,
        spec: &'a Spec<'a>,
        attach: Element,
        tag: &str,
        name: &str,
    ) -> Result<(Element<'a>, &'a str)> {
        let mut pending: Vec<_> =
            spec.entries("worldbody").into_iter().map(|e| (e, "main")).collect();
        while let Some((element, class)) = pending.pop() {
            if element.tag() == tag && element.attribute("name") == Some(name) {
                return Ok((element, class));
            }
            self.count(attach, 1, 0)?;
            let class = spec.defaults.class(element, "childclass", class)?;
            pending.extend(spec.sources.children(element).into_iter().map(|child| (child, class)));
        }
        Err(attach.invalid(format!("the model has no {tag} named {}", quoted(name))))
    }
}
