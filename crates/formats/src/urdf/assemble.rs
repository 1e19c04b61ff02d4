//! Builds the model of a `<robot>`.

use std::collections::{BTreeSet, HashMap};

use linkwork_integration::collision::{Filter, Shape};
use linkwork_integration::{
    Actuator, BodyId, Collider, Coupling, Joint as ModelJoint, Material, ModelBuilder,
};
use linkwork_math::{Pose, Vec3};

use super::geometry::{Geometry, Shapes};
use super::joint::{Joint, Kind};
use super::locate::Locator;
use super::part::{Part, Surroundings};
use super::robot::{self, Link};
use super::{Options, audit, clearance, numbers};
use crate::text::quoted;
use crate::tree::{self, JointKind, Mount, ParentContact, Tree};
use crate::xml::Element;
use crate::{Loaded, Result, Warning};

/// How far above the floor a free robot's lowest point starts, m.
const DROP_HEIGHT: f64 = 1e-3;
const DEFAULT_COLOR: [f32; 4] = [0.7, 0.7, 0.72, 1.0];

type BuildResult = std::result::Result<(), linkwork_integration::Error>;

struct Robot<'a> {
    element: Element<'a>,
    options: &'a Options,
    links: Vec<Link<'a>>,
    parts: Vec<Part>,
    statics: Vec<bool>,
    /// Each link's joint coordinate at the start: zero, unless it mimics with an offset.
    start: Vec<f64>,
    /// The links' poses at the start, and with every joint inside its limits.
    rest_poses: [Vec<Pose>; 2],
    has_concave_faces: bool,
}

pub(super) fn model(element: Element, options: &Options) -> Result<Loaded> {
    audit::check_root(element)?;
    let mut warnings = audit::ignored(element);
    warnings.extend(numbers::slips(element));
    let robot = Robot::read(element, options, &mut warnings)?;
    let mut builder = ModelBuilder::new(element.attribute("name").unwrap_or("robot"));
    if robot.has_concave_faces || element.descendants().any(|e| e.attribute("quat_xyzw").is_some())
    {
        builder.mark_corrected();
    }
    let tree = tree::build(&robot.tree_links(), ParentContact::Never, &mut builder, &mut warnings)?;
    for (index, link) in robot.links.iter().enumerate() {
        let shapes = robot.add_shapes(index, &tree, &mut builder, &mut warnings);
        shapes.map_err(|error| link.element.invalid(error))?;
        if let Some(joint) = &link.joint {
            let mechanics = robot.add_mechanics(index, joint, &tree, &mut builder);
            mechanics.map_err(|error| joint.element.invalid(error))?;
        }
    }
    warnings.extend(robot.starts_outside_limits());
    if options.contacts && options.self_contacts {
        robot.exclude_resting_overlaps(&tree, &mut builder, &mut warnings)?;
    }
    if options.free_base {
        robot.add_floor(&mut builder).map_err(|error| element.invalid(error))?;
    }
    warnings.sort_by_key(Warning::line);
    Ok(Loaded { model: builder.build().map_err(|error| element.invalid(error))?, warnings })
}

/// Which links cannot move. With a free base the roots float, except one that only stands for the
/// world and has a floating child.
fn static_links(links: &[Link], options: &Options) -> Vec<bool> {
    let is_held_by = |link: &Link, kind| link.joint.as_ref().is_some_and(|j| j.kind == kind);
    let floating = links.iter().filter(|link| is_held_by(link, Kind::Floating));
    let has_floating_child: BTreeSet<usize> = floating.filter_map(|link| link.parent).collect();
    let mut statics: Vec<bool> = Vec::with_capacity(links.len());
    for (index, link) in links.iter().enumerate() {
        let is_world = link.name == "world" || link.element.child("inertial").is_none();
        statics.push(match link.parent {
            Some(parent) => statics[parent] && is_held_by(link, Kind::Fixed),
            None => !options.free_base || (is_world && has_floating_child.contains(&index)),
        });
    }
    statics
}

impl<'a> Robot<'a> {
    fn read(
        element: Element<'a>,
        options: &'a Options,
        warnings: &mut Vec<Warning>,
    ) -> Result<Self> {
        let links = robot::links(element, warnings)?;
        let gazebo = element.children().filter(|child| child.tag() == "gazebo");
        let frictions: HashMap<_, _> =
            gazebo.filter_map(|g| g.attribute("reference").zip(g.child("mu1"))).collect();
        let locator = Locator::new(element.file(), &options.package_paths);
        let mut shapes = Shapes::new(element, locator, options.warn_of_hollows && options.contacts);
        let (mut parts, statics) = (Vec::new(), static_links(&links, options));
        for (link, &is_static) in links.iter().zip(&statics) {
            let gazebo_friction = frictions.get(link.name).copied();
            let surroundings = Surroundings { options, gazebo_friction, is_static };
            parts.push(Part::read(link.element, &surroundings, &mut shapes, warnings)?);
        }
        let start = robot::coordinates(&links, |_| 0.0)?;
        let nearest_allowed =
            |joint: &Joint| joint.range.map_or(0.0, |[lo, hi]| hi.min(lo.max(0.0)));
        let settled = robot::coordinates(&links, nearest_allowed)?;
        let rest_poses = [&start, &settled].map(|q| clearance::link_poses(&links, q));
        let has_concave_faces = shapes.has_concave_faces();
        Ok(Self { element, options, links, parts, statics, start, rest_poses, has_concave_faces })
    }

    fn tree_links(&self) -> Vec<tree::Link<'a>> {
        let lowest = self.rest_poses.iter().map(|poses| clearance::lowest(&self.parts, poses));
        let height = DROP_HEIGHT - lowest.fold(f64::MAX, f64::min);
        let height = if self.options.free_base { height } else { 0.0 };
        let convert = |(index, (link, part)): (usize, (&Link<'a>, &Part))| {
            let (pose, joints, mount) = match &link.joint {
                Some(joint) => (
                    joint.pose_at(self.start[index]),
                    joint.motions(self.start[index]),
                    Mount::Parent,
                ),
                None => {
                    let free = (!self.statics[index]).then(|| tree::Joint {
                        name: link.name.to_owned(),
                        kind: JointKind::Free,
                        anchor: Vec3::zeros(),
                        axis: Vec3::z(),
                        reference: 0.0,
                    });
                    (Pose::translation(0.0, 0.0, height), Vec::from_iter(free), Mount::Fixed)
                }
            };
            tree::Link {
                name: link.name.to_owned(),
                parent: link.parent,
                pose,
                joints,
                mass: part.mass,
                mount,
                needs_body: !part.collisions.is_empty() && self.options.contacts,
                place: (link.element.file(), link.element.line()),
            }
        };
        self.links.iter().zip(&self.parts).enumerate().map(convert).collect()
    }

    /// Collision shapes are drawn only on a link that has no visual ones.
    fn add_shapes(
        &self,
        index: usize,
        tree: &Tree,
        builder: &mut ModelBuilder,
        warnings: &mut Vec<Warning>,
    ) -> BuildResult {
        let (link, part, placement) =
            (&self.links[index], &self.parts[index], tree.placement(index));
        if placement.is_folded {
            if !(part.visuals.is_empty() && part.collisions.is_empty()) {
                let message = "it has no mass and is part of a compound joint, so it is not drawn";
                warnings.push(link.element.warning(message));
            }
            return Ok(());
        }
        let collider = |geometry: &Geometry| {
            let mut collider = Collider::new(placement.body, geometry.shape.clone());
            (collider.name, collider.link) = (link.name.to_owned(), placement.frame);
            collider.color = geometry.color.unwrap_or(DEFAULT_COLOR);
            collider.at(placement.pose * geometry.pose).with_material(part.material)
        };
        for mut collider in part.collisions.iter().map(collider) {
            let mask = u32::from(self.options.self_contacts);
            collider.filter = self.options.contacts.then_some(Filter::new(1, mask));
            if !part.visuals.is_empty() {
                collider.color[3] = 0.0;
            }
            builder.add_collider(collider)?;
        }
        for collider in part.visuals.iter().map(collider) {
            builder.add_collider(collider.visual_only())?;
        }
        Ok(())
    }

    /// A joint's limits, damping and friction, and its motor or the coupling that it follows.
    fn add_mechanics(
        &self,
        index: usize,
        joint: &Joint,
        tree: &Tree,
        builder: &mut ModelBuilder,
    ) -> BuildResult {
        let leader = self.links[index].leader;
        for id in (0..joint.motions(0.0).len()).flat_map(|k| tree.coordinates(index, k)) {
            let coordinate = &mut builder.joint_mut(id.joint())?.coordinates[id.index()];
            (coordinate.damping, coordinate.friction) = (joint.damping, joint.friction);
            // A follower's own limits often contradict its leader's, and ROS ignores them.
            coordinate.limits = joint.range.filter(|_| leader.is_none());
        }
        if !joint.has_one_coordinate() {
            return Ok(());
        }
        let own = tree.coordinates(index, 0)[0];
        if let Some((leader, mimic)) = leader.zip(joint.mimic) {
            let line = [mimic.offset, mimic.multiplier];
            let coupling = Coupling::follow(own, tree.coordinates(leader, 0)[0], &line);
            builder.add_joint(ModelJoint::coupling(format!("{} mimic", joint.name), coupling))?;
        } else {
            let mut motor = Actuator::motor(joint.name, own, 1.0);
            let effort = joint.effort.unwrap_or(f64::INFINITY);
            motor.force_range = [-effort, effort];
            builder.add_actuator(motor)?;
        }
        Ok(())
    }

    fn starts_outside_limits(&self) -> impl Iterator<Item = Warning> {
        self.links.iter().filter_map(|link| {
            let joint = link.joint.as_ref()?;
            let [lower, upper] = joint.range?;
            let message = match link.leader.zip(joint.mimic) {
                Some((leader, mimic)) => {
                    let reached = self.links[leader].joint.as_ref()?.range;
                    let allowed = |q: f64| {
                        (lower - 1e-6..=upper + 1e-6)
                            .contains(&(mimic.multiplier * q + mimic.offset))
                    };
                    let is_kept = reached.is_some_and(|range| range.into_iter().all(allowed));
                    (!is_kept).then(|| "it mimics another, so its own limits are ignored".into())
                }
                None => (lower > 0.0 || upper < 0.0).then(|| {
                    format!("it starts at 0, outside its limits {lower} to {upper}, and eases in")
                }),
            };
            message.map(|message: String| joint.element.warning(message))
        })
    }

    /// Coarse collision shapes often overlap by design, and would push on each other for ever.
    fn exclude_resting_overlaps(
        &self,
        tree: &Tree,
        builder: &mut ModelBuilder,
        warnings: &mut Vec<Warning>,
    ) -> Result<()> {
        let bodies = |links: [usize; 2]| {
            let [a, b] = links.map(|link| tree.placement(link).body);
            [a.min(b), a.max(b)]
        };
        // A link held by a floating joint is an object of its own, which may rest on the robot.
        let (mut object, mut settled) = (Vec::new(), BTreeSet::new());
        for (index, link) in self.links.iter().enumerate() {
            let held = link.joint.as_ref().is_some_and(|joint| joint.kind != Kind::Floating);
            let parent = link.parent.filter(|_| held);
            object.push(parent.map_or(index, |parent| object[parent]));
            settled.extend([bodies([index; 2]), bodies([index, parent.unwrap_or(index)])]);
        }
        let touching = clearance::touching(&self.parts, &self.rest_poses);
        let mut names = Vec::new();
        for [a, b] in touching.map_err(|error| self.element.invalid(error))? {
            if object[a] == object[b] && settled.insert(bodies([a, b])) {
                builder.exclude_contact(bodies([a, b])).map_err(|e| self.element.invalid(e))?;
                names.push(format!(
                    "{} and {}",
                    quoted(self.links[a].name),
                    quoted(self.links[b].name)
                ));
            }
        }
        if !names.is_empty() {
            let names = names.join("; ");
            let message = format!("these links overlap at rest, so they never collide: {names}");
            warnings.push(self.element.warning(message));
        }
        Ok(())
    }

    /// The floor yields to the friction of whatever stands on it.
    fn add_floor(&self, builder: &mut ModelBuilder) -> BuildResult {
        let mut floor = Collider::new(BodyId::WORLD, Shape::Plane);
        (floor.name, floor.material) = ("floor".to_owned(), Material::with_friction(1.0));
        floor.material.priority = -1;
        floor.filter = floor.filter.filter(|_| self.options.contacts);
        builder.add_collider(floor).map(drop)
    }
}
