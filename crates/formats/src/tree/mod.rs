//! From a file's tree of links to a model's bodies, joints and frames.
//!
//! Links with no joint are fused into their parent, and massless moving links are folded into a
//! compound joint. Every link keeps a frame of its name. Nothing here recurses.

mod constraint;
mod plan;

use std::path::Path;

use linkwork_integration::{
    Body, BodyId, CoordinateId, Frame, FrameAxis, FrameId, FrameKind, JointId, ModelBuilder,
};
use linkwork_math::{MassProperties, Pose, Vec3};

use crate::text::quoted;
use crate::{Error, ErrorKind, Result, Warning};
use plan::Plan;

/// One link of a file.
pub(crate) struct Link<'a> {
    pub name: String,
    /// An earlier link, or `None` for the world.
    pub parent: Option<usize>,
    /// In the parent link's frame, with every joint at its reference.
    pub pose: Pose,
    /// In the order in which they apply, from the parent.
    pub joints: Vec<Joint>,
    /// In the link's frame; may be zero.
    pub mass: MassProperties,
    /// What holds the link if it has no joints.
    pub mount: Mount,
    /// Whether something, such as a colliding shape, needs the link to be part of a body.
    pub needs_body: bool,
    /// The file and line, for messages.
    pub place: (&'a Path, usize),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Mount {
    /// Fused into its parent.
    Parent,
    /// A fixed body, which unlike the world can be kept from touching its children.
    Fixed,
    /// A kinematic body.
    Kinematic,
}

/// One elementary motion of a link. The anchor and the axis are in the link's frame.
#[derive(Clone, Debug)]
pub(crate) struct Joint {
    pub name: String,
    pub kind: JointKind,
    pub anchor: Vec3,
    pub axis: Vec3,
    /// What a hinge or a slide reads in the file's pose.
    pub reference: f64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum JointKind {
    Hinge,
    Slide,
    Ball,
    Free,
}

impl JointKind {
    fn coordinate_count(self) -> usize {
        match self {
            Self::Hinge | Self::Slide => 1,
            Self::Ball => 3,
            Self::Free => 0,
        }
    }
}

/// When a body touches the body that it is jointed to. It always touches the world.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum ParentContact {
    Never,
    /// Only where a massless link lies between the two, as in MuJoCo.
    AcrossMasslessLinks,
    Always,
}

/// Where a link went.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Placement {
    pub body: BodyId,
    /// The link's frame in the body's.
    pub pose: Pose,
    /// A folded link lies along a joint that starts at `body`, and is at `pose` only at the start.
    pub is_folded: bool,
    /// The link's own frame; the world has none.
    pub frame: Option<FrameId>,
}

/// The model's handles for each link.
pub(crate) struct Tree {
    placements: Vec<Placement>,
    coordinates: Vec<Vec<Vec<CoordinateId>>>,
}

impl Tree {
    pub(crate) fn placement(&self, link: usize) -> Placement {
        self.placements[link]
    }

    /// One for a hinge or a slide, three for a ball and none for a free joint.
    pub(crate) fn coordinates(&self, link: usize, joint: usize) -> &[CoordinateId] {
        &self.coordinates[link][joint]
    }
}

impl Link<'_> {
    pub(crate) fn error(&self, cause: impl std::fmt::Display) -> Error {
        let cause = format!("link {}: {cause}", quoted(&self.name));
        Error::new(ErrorKind::Invalid, cause).in_file(self.place.0).at_line(self.place.1)
    }

    fn warning(&self, message: String) -> Warning {
        let message = format!("link {} {message}", quoted(&self.name));
        Warning::new(message).in_file(self.place.0).at_line(self.place.1)
    }

    fn is_free(&self) -> bool {
        self.joints.iter().any(|joint| joint.kind == JointKind::Free)
    }
}

/// Adds the links' bodies, joints and frames to `builder`.
pub(crate) fn build(
    links: &[Link],
    contact: ParentContact,
    builder: &mut ModelBuilder,
    warnings: &mut Vec<Warning>,
) -> Result<Tree> {
    let plan = Plan::new(links, warnings);
    let mut tree = Tree {
        placements: add_bodies(links, &plan, builder)?,
        coordinates: vec![Vec::new(); links.len()],
    };
    for (index, link) in links.iter().enumerate() {
        if link.is_free() {
            tree.coordinates[index] = vec![Vec::new(); link.joints.len()];
        } else if !link.joints.is_empty() && !plan.folded[index] {
            let chain = plan.chain(index);
            let joint = add_joint(links, &plan, &chain, &tree, contact, builder);
            tree.record(links, &chain, joint.map_err(|error| link.error(error))?);
        }
    }
    for (index, link) in links.iter().enumerate() {
        let frame = builder.add_frame(tree.link_frame(links, &plan, index));
        tree.placements[index].frame = Some(frame.map_err(|error| link.error(error))?);
    }
    Ok(tree)
}

fn add_bodies(links: &[Link], plan: &Plan, builder: &mut ModelBuilder) -> Result<Vec<Placement>> {
    let world =
        Placement { body: BodyId::WORLD, pose: Pose::identity(), is_folded: false, frame: None };
    let mut placements: Vec<Placement> = Vec::with_capacity(links.len());
    for (index, link) in links.iter().enumerate() {
        if plan.leader[index] != Some(index) || plan.folded[index] {
            let parent = link.parent.map_or(world, |parent| placements[parent]);
            let is_folded = parent.is_folded || plan.folded[index];
            placements.push(Placement { pose: parent.pose * link.pose, is_folded, ..parent });
            continue;
        }
        let mut body = match link.mount {
            _ if !link.joints.is_empty() => Body::moving(&link.name, MassProperties::ZERO),
            Mount::Kinematic => Body::kinematic(&link.name),
            Mount::Fixed | Mount::Parent => Body::fixed(&link.name),
        };
        (body.mass, body.pose) = (plan.masses[index], plan.world_poses[index]);
        let body = builder.add_body(body).map_err(|error| link.error(error))?;
        placements.push(Placement { body, ..world });
    }
    Ok(placements)
}

/// Joins the last link of `chain` to the body above the first.
fn add_joint(
    links: &[Link],
    plan: &Plan,
    chain: &[usize],
    tree: &Tree,
    contact: ParentContact,
    builder: &mut ModelBuilder,
) -> std::result::Result<JointId, linkwork_integration::Error> {
    let last = chain[chain.len() - 1];
    let parent = links[chain[0]].parent.map_or(BodyId::WORLD, |link| tree.placements[link].body);
    let bodies = [parent, tree.placements[last].body];
    // Everything is measured in the child's frame, which keeps far-off links exact.
    let child_in_parent = links[last].parent.map(|link| tree.placements[link].pose);
    let child_in_parent = child_in_parent.unwrap_or_default() * links[last].pose;
    let mut motions = Vec::new();
    for &index in chain {
        let to_child = plan.world_poses[last].inv_mul(&plan.world_poses[index]);
        let to_child = if index == last { Pose::identity() } else { to_child };
        motions.extend(links[index].joints.iter().map(|joint| joint.moved(&to_child)));
    }
    let mut joint = constraint::joint(&motions, bodies, &child_in_parent)?;
    joint.bodies_collide = match contact {
        ParentContact::Never => false,
        ParentContact::AcrossMasslessLinks => chain.len() > 1,
        ParentContact::Always => true,
    };
    builder.add_joint(joint)
}

impl Joint {
    fn moved(&self, pose: &Pose) -> Self {
        let anchor = pose.rotation * self.anchor + pose.translation.vector;
        Self { anchor, axis: pose.rotation * self.axis, ..self.clone() }
    }
}

impl Tree {
    /// Shares out a joint's coordinates among the links of its chain.
    fn record(&mut self, links: &[Link], chain: &[usize], joint: JointId) {
        let mut ids = (0..).map(|index| joint.coordinate(index));
        for &link in chain {
            let counts = links[link].joints.iter().map(|joint| joint.kind.coordinate_count());
            self.coordinates[link] = counts.map(|n| ids.by_ref().take(n).collect()).collect();
        }
    }

    fn link_frame(&self, links: &[Link], plan: &Plan, index: usize) -> Frame {
        let (link, Placement { body, pose, is_folded, .. }) =
            (&links[index], self.placements[index]);
        let mut frame = Frame::link(&link.name, body, pose, link.mass.mass);
        frame.parent = link.parent.and_then(|parent| self.placements[parent].frame);
        frame.kind = FrameKind::Link(link.mass);
        let leader = plan.leader[index].filter(|_| is_folded);
        for passed in leader.map_or_else(Vec::new, |leader| plan.chain(leader)) {
            for (joint, ids) in links[passed].joints.iter().zip(&self.coordinates[passed]) {
                let joint = joint.moved(&self.placements[passed].pose);
                frame.path.push(FrameAxis::new(ids[0], joint.anchor, joint.axis));
            }
        }
        frame
    }
}
