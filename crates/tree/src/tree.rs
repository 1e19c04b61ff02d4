//! Bodies that hang from each other by joints, as a list of single freedoms.

use std::ops::Range;
use std::sync::Arc;

use linkwork_constraints::{Axis, BodyPose, Constraint, Mobilizer};
use linkwork_math::{MassProperties, Pose, Quat, Twist, Vec3};

use crate::lanes::{Lanes, Portable, Simd};

/// Stands for no link and no body.
pub(crate) const NONE: u32 = u32::MAX;

/// Why a body cannot be added to a [`Tree`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum TreeError {
    /// The body is in the tree already, as a link or as a base.
    #[error(
        "body {0} is in the tree already; add each body once, and before those that it carries"
    )]
    Repeated(usize),
    /// The joint's coordinates do not place one body from the other.
    #[error(
        "the joint of body {0} has neither a mobilizer nor a relative pose for its coordinates"
    )]
    NotPlaced(usize),
}

/// What one freedom does to the bodies beyond it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub(crate) enum Kind {
    Slide,
    Hinge,
    /// The first of a ball joint's three, whose axes turn with the link or stay with its parent.
    Ball {
        turns_axes: bool,
    },
    /// The first of a joint that has no mobilizer.
    General,
    /// A later one of those.
    Rest,
}

/// Vectors are in the parent's frame, with the link's coordinates at zero.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Freedom {
    pub kind: Kind,
    /// Which of its joint's coordinates it is.
    pub coordinate: u8,
    pub axis: Vec3,
    /// The same in the link's frame.
    pub own_axis: Vec3,
    /// From the last freedom's pivot, or from the link's anchor, to this one's.
    pub offset: Vec3,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Family {
    pub parent: u32,
    pub first_child: u32,
    pub next_sibling: u32,
    /// Whether it is the first, and the last, of three of one link that can be eliminated together.
    pub begins_three: bool,
    pub ends_three: bool,
}

/// A body with the joint that carries it.
#[derive(Clone, Debug)]
pub(crate) struct Link {
    pub body: u32,
    /// The body that it hangs from, if any, and that body's link, if it is not a base.
    pub parent: u32,
    pub parent_link: u32,
    /// The first link of its tree.
    pub root: u32,
    pub first: u32,
    pub count: u32,
    /// The node that it moves with. Node 0 is the bases, and node j + 1 is all beyond freedom j.
    pub node: u32,
    pub mass: MassProperties,
    /// The largest diagonal entry of its inertia.
    pub largest_moment: f64,
    /// The inverses of its mass and of its mean moment.
    pub inverse_masses: [f64; 2],
    /// The first pivot in the parent's frame: from its origin, or from its last pivot if it is a link.
    pub anchor: Vec3,
    /// From the last pivot to the centre of mass, in the body's frame.
    pub arm: Vec3,
    /// The body's orientation in its parent's, at zero coordinates.
    pub rest: Quat,
    /// If its joint is one hinge, the same after half a turn: (axis, 0) ∘ `rest`.
    pub half_turned: Option<Lanes>,
    /// Whether its orientation is given, and does not follow from coordinates.
    pub has_ball: bool,
    /// Which of its joint's two bodies it is.
    pub slot: u8,
    /// The joint, if it has no mobilizer.
    pub general: Option<Arc<dyn Constraint>>,
}

impl Link {
    #[inline(always)]
    pub fn freedoms(&self) -> Range<usize> {
        self.first as usize..(self.first + self.count) as usize
    }

    /// The joint's two bodies in its own order.
    pub fn joint_bodies(&self) -> [u32; 2] {
        if self.slot == 1 { [self.parent, self.body] } else { [self.body, self.parent] }
    }
}

/// A forest of links, each free or hanging by a joint from another link or from a *base*: a body whose
/// motion is given. Bodies are the caller's indices into its lists of poses and velocities.
///
/// Each joint adds one *freedom* for each of its coordinates, with the same rate. A free link adds six:
/// the velocity of its centre of mass and its angular velocity, in world axes.
#[derive(Clone, Debug, Default)]
pub struct Tree {
    pub(crate) links: Vec<Link>,
    pub(crate) freedoms: Vec<Freedom>,
    /// For each freedom, the node that carries it.
    pub(crate) parents: Vec<u32>,
    /// For each body, its link. It is `NONE − 1` for a base.
    pub(crate) link_of: Vec<u32>,
    /// For each freedom, the one that carries it and those that it carries.
    pub(crate) family: Vec<Family>,
    /// For each freedom, its link's own inertia along it, padded with ones.
    pub(crate) inertias: Vec<[f64; 4]>,
    /// The node of each link.
    pub(crate) nodes: Vec<u32>,
    /// The kind of each freedom, and the links that hang from no other.
    pub(crate) moves: Vec<Kind>,
    pub(crate) roots: Vec<u32>,
}

impl Tree {
    /// An empty tree.
    pub fn new() -> Self {
        Self::default()
    }

    /// Empties the tree, and keeps its memory.
    pub fn clear(&mut self) {
        self.links.clear();
        self.freedoms.clear();
        self.parents.clear();
        self.link_of.clear();
        self.family.clear();
        self.inertias.clear();
        self.nodes.clear();
        self.moves.clear();
        self.roots.clear();
    }

    /// The number of freedoms.
    #[inline]
    pub fn freedom_count(&self) -> usize {
        self.freedoms.len()
    }

    /// The freedoms of a link's joint, each with the index of its coordinate in that joint.
    pub fn freedoms_of(&self, body: usize) -> impl Iterator<Item = (usize, usize)> {
        let freedoms = self.link(body).map_or(0..0, |link| self.links[link].freedoms());
        freedoms.map(|freedom| (freedom, self.freedoms[freedom].coordinate.into()))
    }

    /// Whether a freedom belongs to a ball joint or a free link, whose pose is given directly.
    /// Otherwise its coordinate is the integral of its rate.
    pub fn is_posed(&self, body: usize, freedom: usize) -> bool {
        self.link(body).map(|link| &self.links[link]).is_some_and(|link| {
            link.parent == NONE || (link.has_ball && self.freedoms[freedom].kind != Kind::Slide)
        })
    }

    #[inline(always)]
    pub(crate) fn link(&self, body: usize) -> Option<usize> {
        self.link_of.get(body).map(|&link| link as usize).filter(|&link| link < self.links.len())
    }

    /// Whether [`Kinematics::place`](crate::Kinematics::place) would read the same from both lists of poses.
    #[inline]
    pub fn has_same_inputs(&self, first: &[BodyPose], second: &[BodyPose]) -> bool {
        let is_same = |body: u32| first.get(body as usize) == second.get(body as usize);
        self.roots.iter().all(|&root| is_same(self.links[root as usize].parent))
            && self.links.iter().all(|link| !link.has_ball || is_same(link.body))
    }

    /// The rate of a link's joint, if that is one hinge. With its axis a in the parent and b in the
    /// link, which differ only while it is open, q̇ = 2 (a + b) · (ω₁ − ω₀) / |a + b|².
    #[inline]
    pub fn hinge_rate(&self, body: usize, poses: &[BodyPose], velocities: &[Twist]) -> Option<f64> {
        let link = &self.links[self.link(body)?];
        let [Freedom { kind: Kind::Hinge, axis, own_axis, .. }] = &self.freedoms[link.freedoms()]
        else {
            return None;
        };
        let parent = link.parent as usize;
        let sum = poses[parent].rotation() * axis + poses[body].rotation() * own_axis;
        let spin = velocities[body].angular - velocities[parent].angular;
        (sum.norm_squared() > 1.0).then(|| 2.0 * sum.dot(&spin) / sum.norm_squared())
    }

    /// Whether two bodies are links that hang from one root.
    #[inline]
    pub fn joins(&self, bodies: [usize; 2]) -> bool {
        let [first, second] = bodies.map(|body| self.link(body).map(|link| self.links[link].root));
        first.is_some() && first == second
    }

    /// The length of a list by link: whole fours, with at least one entry to spare.
    #[inline(always)]
    pub(crate) fn padded_links(&self) -> usize {
        self.links.len() / 4 * 4 + 4
    }

    /// The freedoms from a node to its root.
    #[inline(always)]
    pub(crate) fn path(&self, node: u32) -> impl Iterator<Item = usize> {
        let freedom = |node: u32| (node as usize).checked_sub(1);
        std::iter::successors(freedom(node), move |&last| freedom(self.parents[last]))
    }

    /// Adds a body that no joint places. Its mass is in its own frame.
    pub fn add_free(&mut self, body: usize, mass: &MassProperties) -> Result<(), TreeError> {
        let mut link = self.new_link(body, NONE, mass)?;
        link.has_ball = true;
        let ball = [Kind::Ball { turns_axes: false }, Kind::Rest, Kind::Rest];
        for (k, kind) in [Kind::Slide; 3].into_iter().chain(ball).enumerate() {
            let inertia = if k < 3 { mass.mass } else { mass.inertia.trace() / 3.0 };
            let (axis, offset) = (Vec3::ith(k % 3, 1.0), Vec3::zeros());
            self.push_freedom(
                Freedom { kind, coordinate: k as u8, axis, own_axis: axis, offset },
                inertia,
            );
        }
        self.push(link);
        Ok(())
    }

    /// Adds `bodies[slot]`, which a joint of `bodies` carries. The other is a link added before, or
    /// else becomes a base. The sweeps are fastest if links are added breadth first.
    pub fn add_jointed(
        &mut self,
        bodies: [usize; 2],
        slot: usize,
        joint: &Arc<dyn Constraint>,
        mass: &MassProperties,
    ) -> Result<(), TreeError> {
        if joint.coordinates().len() > 6
            || !(adds_up(joint.as_ref()) || joint.mobilizer().is_some())
        {
            return Err(TreeError::NotPlaced(bodies[slot.min(1)]));
        }
        self.add_posed(bodies, slot, joint, mass)
    }

    /// The same for a tree that is placed but never stepped, as in a
    /// [`Configuration`](crate::Configuration). There a joint's coordinates need not be the integrals
    /// of their rates.
    pub fn add_posed(
        &mut self,
        bodies: [usize; 2],
        slot: usize,
        joint: &Arc<dyn Constraint>,
        mass: &MassProperties,
    ) -> Result<(), TreeError> {
        let slot = slot.min(1);
        let (body, parent) = (bodies[slot], bodies[1 - slot]);
        let mut link = self.new_link(body, parent as u32, mass)?;
        link.slot = slot as u8;
        let count = joint.coordinates().len();
        let fits = |mobilizer: &Mobilizer| match mobilizer.ball {
            Some(_) => {
                mobilizer.axes.len() + 3 == count && !mobilizer.axes.iter().any(Axis::is_hinge)
            }
            None => mobilizer.axes.len() == count,
        };
        if joint.body_count() != 2 || joint.rows().len() + count != 6 {
            return Err(TreeError::NotPlaced(body));
        } else if let Some(mobilizer) = joint.mobilizer().filter(fits) {
            self.add_axes(&mut link, &mobilizer);
        } else if joint.relative_pose(&[0.0; 6][..count]).is_some() {
            link.general = Some(joint.clone());
            let [axis, own_axis, offset] = [Vec3::zeros(); 3];
            for coordinate in 0..count as u8 {
                let kind = if coordinate == 0 { Kind::General } else { Kind::Rest };
                let inertia = mass.mass.min(mass.inertia.trace());
                self.push_freedom(Freedom { kind, coordinate, axis, own_axis, offset }, inertia);
            }
        } else {
            return Err(TreeError::NotPlaced(body));
        }
        self.push(link);
        Ok(())
    }

    fn new_link(&self, body: usize, parent: u32, mass: &MassProperties) -> Result<Link, TreeError> {
        if body == parent as usize || self.link_of.get(body).is_some_and(|&link| link != NONE) {
            return Err(TreeError::Repeated(body));
        }
        let parent_link = self.link(parent as usize);
        Ok(Link {
            body: body as u32,
            parent,
            parent_link: parent_link.map_or(NONE, |link| link as u32),
            root: parent_link.map_or(self.links.len() as u32, |link| self.links[link].root),
            first: self.freedoms.len() as u32,
            count: 0,
            node: parent_link.map_or(0, |link| self.links[link].node),
            mass: *mass,
            inverse_masses: [1.0 / mass.mass, 3.0 / mass.inertia.trace()],
            largest_moment: mass.inertia.diagonal().max(),
            anchor: Vec3::zeros(),
            arm: Vec3::zeros(),
            rest: Quat::identity(),
            half_turned: None,
            has_ball: false,
            slot: 1,
            general: None,
        })
    }

    /// Seen from its second body, a joint has the same axes in reverse order and sense.
    fn add_axes(&mut self, link: &mut Link, mobilizer: &Mobilizer) {
        let is_forward = link.slot == 1;
        let [near, far]: [Pose; 2] =
            [1 - link.slot, link.slot].map(|k| mobilizer.frames[k as usize]);
        let (rest, count) = (near * far.inverse(), mobilizer.axes.len());
        let center = rest.transform_point(&link.mass.center.into()).coords;
        let axes = mobilizer.axes.iter().enumerate().map(|(k, axis)| match axis.is_hinge() {
            true => (Kind::Hinge, k, Some(axis.point()), axis.direction()),
            false => (Kind::Slide, k, None, axis.direction()),
        });
        let ball = mobilizer.ball.into_iter().flat_map(|point| {
            let kinds = [Kind::Ball { turns_axes: is_forward }, Kind::Rest, Kind::Rest];
            (0..3).map(move |k| (kinds[k], count + k, Some(point), Vec3::ith(k, 1.0)))
        });
        let ordered: Vec<_> =
            if is_forward { axes.chain(ball).collect() } else { ball.chain(axes.rev()).collect() };

        let in_parent = |point: Vec3| near.transform_point(&point.into()).coords;
        link.anchor =
            ordered.iter().find_map(|entry| entry.2).map_or(near.translation.vector, in_parent);
        let mut last = link.anchor;
        for (kind, coordinate, point, direction) in ordered {
            let axis = near.rotation * direction * if is_forward { 1.0 } else { -1.0 };
            let pivot = point.map_or(last, in_parent);
            let own = rest.rotation.inverse() * axis;
            let turning = own.dot(&(link.mass.inertia * own))
                + link.mass.mass * axis.cross(&(center - pivot)).norm_squared();
            let inertia = if kind == Kind::Slide { link.mass.mass } else { turning };
            let (coordinate, offset) = (coordinate as u8, pivot - last);
            self.push_freedom(Freedom { kind, coordinate, axis, own_axis: own, offset }, inertia);
            last = pivot;
        }
        link.arm = rest.rotation.inverse() * (center - last);
        if let Some(parent) = self.links.get(link.parent_link as usize) {
            link.anchor += parent.arm - parent.mass.center;
        }
        (link.rest, link.has_ball) = (rest.rotation, mobilizer.ball.is_some());
        if let [Freedom { kind: Kind::Hinge, axis, .. }] = &self.freedoms[link.first as usize..] {
            let turned = Portable.vector(axis).compose(Portable.quaternion(&link.rest));
            link.half_turned = Some(turned.lanes());
        }
    }

    fn push_freedom(&mut self, freedom: Freedom, inertia: f64) {
        self.inertias.resize(self.freedoms.len() / 4 + 1, [1.0; 4]);
        self.inertias.as_flattened_mut()[self.freedoms.len()] = inertia;
        self.freedoms.push(freedom);
    }

    /// Completes a link whose freedoms are in place.
    fn push(&mut self, mut link: Link) {
        link.count = self.freedoms.len() as u32 - link.first;
        for freedom in link.freedoms() {
            let parent = std::mem::replace(&mut link.node, freedom as u32 + 1);
            let siblings = self.family.get_mut((parent as usize).wrapping_sub(1));
            let next_sibling = siblings
                .map_or(NONE, |them| std::mem::replace(&mut them.first_child, freedom as u32));
            let place = freedom - link.first as usize;
            self.family.push(Family {
                begins_three: place.is_multiple_of(3) && place + 3 <= link.count as usize,
                ends_three: place % 3 == 2,
                parent: parent.wrapping_sub(1),
                first_child: NONE,
                next_sibling,
            });
            self.parents.push(parent);
        }
        self.nodes.push(link.node);
        self.moves.extend(link.freedoms().map(|j| self.freedoms[j].kind));
        if link.parent_link == NONE {
            self.roots.push(self.links.len() as u32);
        }
        let base =
            (link.parent != NONE && link.parent_link == NONE).then_some((link.parent, NONE - 1));
        for (body, entry) in base.into_iter().chain([(link.body, self.links.len() as u32)]) {
            self.link_of.resize(self.link_of.len().max(body as usize + 1), NONE);
            self.link_of[body as usize] = entry;
        }
        self.links.push(link);
    }
}

/// Whether a joint's coordinates are the integrals of their rates, as a rotation vector's are not.
fn adds_up(joint: &dyn Constraint) -> bool {
    let count = joint.coordinates().len();
    let (from, to) = ([0.3, -0.2, 0.5, 0.1, -0.4, 0.6], [-0.1, 0.4, 0.2, 0.6, 0.3, -0.5]);
    let mut moves = [0.0; 6];
    joint.displacement(&from[..count], &to[..count], &mut moves[..count]);
    (0..count).all(|k| moves[k] == to[k] - from[k])
}
