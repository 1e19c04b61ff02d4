//! Bodies and the joints between them, by way of the tree of links that every format shares.

use linkwork_integration::BodyId;
use linkwork_integration::collision::Filter;
use linkwork_integration::constraints::{Axis, Compound, Constraint};
use linkwork_math::{MassProperties, Pose};

use super::joints::Joint;
use super::{Assembly, by_body, name_or, refused};
use crate::mjcf::read::{Attributes, Body, Space};
use crate::tree::{self, JointKind, Link, Mount, ParentContact, Placement};
use crate::{Result, Warning};

impl<'a> Assembly<'a, '_> {
    /// Returns the warnings about bodies that had to be given mass.
    pub(super) fn add_links(&mut self) -> Result<Vec<Warning>> {
        let (attached, order) = (self.attached_bodies(), self.joint_order());
        let mut joints = order.into_iter().enumerate().peekable();
        let (mut links, mut link_of) = (Vec::new(), vec![None]);
        let mut spans = vec![(0, 0..0); self.joints.len()];
        let mut split_bodies = Vec::new();
        for (index, body) in self.tree.bodies.iter().enumerate().skip(1) {
            let mut link = self.bare_link(index, link_of[body.parent], attached[index])?;
            while let Some((number, joint)) =
                joints.next_if(|&(_, j)| self.tree.joints[j].body == index)
            {
                self.check_joint(joint, &link)?;
                if !can_follow(&link.joints, &self.joints[joint]) {
                    links.push(split_off(&mut link, links.len()));
                    split_bodies.push(index);
                }
                let (first, name) =
                    (link.joints.len(), name_or(&self.tree.joints[joint].name, "joint", number));
                link.joints.extend(self.joints[joint].motions(&name, &body.world_pose));
                spans[joint] = (links.len(), first..link.joints.len());
            }
            link_of.push(Some(links.len()));
            links.push(link);
        }

        let contact = match self.settings.filter_parents {
            true => ParentContact::AcrossMasslessLinks,
            false => ParentContact::Always,
        };
        let mut repairs = Vec::new();
        let built = tree::build(&links, contact, &mut self.builder, &mut repairs)?;
        for (joint, (link, span)) in self.joints.iter_mut().zip(spans) {
            joint.coordinates = span.flat_map(|k| built.coordinates(link, k)).copied().collect();
        }
        let world = Placement {
            body: BodyId::WORLD,
            pose: Pose::identity(),
            is_folded: false,
            frame: None,
        };
        self.placements =
            link_of.iter().map(|link| link.map_or(world, |l| built.placement(l))).collect();
        for index in split_bodies.into_iter().filter(|_| self.settings.filter_parents) {
            let body = &self.tree.bodies[index];
            let bodies = [body.parent, index].map(|body| self.placements[body].body);
            if bodies[0] != BodyId::WORLD {
                self.builder.exclude_contact(bodies).map_err(refused(body.element))?;
            }
        }
        Ok(repairs)
    }

    pub(super) fn joint_order(&self) -> Vec<usize> {
        by_body(&self.tree.joints).into_iter().map(|(index, _)| index).collect()
    }

    fn bare_link(&self, index: usize, parent: Option<usize>, needs_body: bool) -> Result<Link<'a>> {
        let body = &self.tree.bodies[index];
        let is_mocap = Attributes::from(body.element).flag("mocap", false)?;
        if is_mocap && body.parent != 0 {
            return Err(body.element.invalid("a mocap body must be a child of the world"));
        }
        Ok(Link {
            name: name_or(&body.name, "body", index),
            parent,
            pose: body.pose,
            joints: Vec::new(),
            mass: self.inertias[index].properties(),
            mount: if is_mocap { Mount::Kinematic } else { Mount::Parent },
            needs_body,
            place: (body.element.file(), body.element.line()),
        })
    }

    fn check_joint(&self, joint: usize, link: &Link) -> Result<()> {
        let (part, is_free) =
            (&self.tree.joints[joint], self.joints[joint].kind == JointKind::Free);
        let follows_free = link.joints.iter().any(|other| other.kind == JointKind::Free);
        let cause = if link.mount == Mount::Kinematic {
            "a mocap body cannot have a joint"
        } else if follows_free || is_free && !link.joints.is_empty() {
            "a free joint must be its body's only joint"
        } else if is_free && !self.is_fused_into_world(self.tree.bodies[part.body].parent)? {
            "only a child of the world can be free, or with fusestatic one of a static body"
        } else {
            return Ok(());
        };
        Err(part.attributes.element.invalid(cause))
    }

    /// Whether this is the world, or a static body that the compiler's `fusestatic` merges with it.
    fn is_fused_into_world(&self, mut body: usize) -> Result<bool> {
        while body != 0 {
            let Body { spec, element, parent, .. } = self.tree.bodies[body];
            if !spec.settings("compiler").flag("fusestatic", false)?
                || Attributes::from(element).flag("mocap", false)?
                || self.tree.joints.iter().any(|joint| joint.body == body)
            {
                return Ok(false);
            }
            body = parent;
        }
        Ok(true)
    }

    /// Whether each body collides or is named by something that pushes on it.
    fn attached_bodies(&self) -> Vec<bool> {
        let (tree, extras) = (self.tree, self.extras);
        let mut attached = vec![false; tree.bodies.len()];
        for (part, geom) in tree.geoms.iter().zip(&self.geoms) {
            attached[part.body] |= geom.filter != Filter::NONE;
        }
        let lists = [&extras.tendons, &extras.equalities, &extras.actuators, &extras.contacts];
        let pushing =
            lists.into_iter().flatten().filter(|i| i.attributes.element.tag() != "exclude");
        for (space, index) in pushing.flat_map(|instance| tree.names.targets(instance)) {
            match space {
                Space::Body => attached[index] = true,
                Space::Geom => attached[tree.geoms[index].body] = true,
                Space::Site => attached[tree.sites[index].body] = true,
                Space::Joint | Space::Tendon | Space::Actuator | Space::Camera => {}
            }
        }
        attached
    }
}

/// Whether one compound joint can hold these motions: their axes must be independent, and a ball
/// must come last, after slides only.
fn can_follow(earlier: &[tree::Joint], next: &Joint) -> bool {
    let axis = |kind, anchor, direction| match kind {
        JointKind::Hinge => Some(Axis::hinge(anchor, direction)),
        JointKind::Slide => Some(Axis::slide(direction)),
        JointKind::Ball | JointKind::Free => None,
    };
    let axes: Option<Vec<_>> = earlier.iter().map(|j| axis(j.kind, j.anchor, j.axis)).collect();
    let is_valid = |mut axes: Vec<Axis>| {
        axes.extend(axis(next.kind, next.anchor, next.axis));
        let compound = Compound::new(Pose::identity(), Pose::identity(), axes);
        let is_ball = next.kind == JointKind::Ball;
        if is_ball { compound.with_ball(next.anchor) } else { compound }.validate().is_ok()
    };
    earlier.is_empty() || axes.is_some_and(is_valid)
}

/// Moves a link's joints so far to a massless link above it, which will be at `index`.
fn split_off<'a>(link: &mut Link<'a>, index: usize) -> Link<'a> {
    Link {
        name: format!("{}#{}", link.name, link.joints[0].name),
        parent: link.parent.replace(index),
        pose: std::mem::take(&mut link.pose),
        joints: std::mem::take(&mut link.joints),
        mass: MassProperties::ZERO,
        needs_body: true,
        ..*link
    }
}
