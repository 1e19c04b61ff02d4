//! The spanning forest of joints along which coordinates place bodies.

use linkwork_assembly::Islands;

use super::layout::Layout;
use crate::{Joint, ModelBuilder, Motion};

/// A joint of the forest, which places its body at `slot` (usually the child, 1) from the other.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Branch {
    pub joint: usize,
    pub slot: usize,
}

/// The branch that places a body, and the number of branches from its root.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Place {
    pub branch: Branch,
    pub depth: u32,
}

pub(crate) fn places_of(branches: &[Branch], layout: &Layout) -> Vec<Option<Place>> {
    let mut places: Vec<Option<Place>> = vec![None; layout.inertials.len()];
    for &branch in branches {
        let [from, to] = [1 - branch.slot, branch.slot]
            .map(|slot| layout.bodies_of(branch.joint)[slot] as usize);
        places[to] = Some(Place { branch, depth: 1 + places[from].map_or(0, |own| own.depth) });
    }
    places
}

/// The forest's joints, each after the one that places the body it starts from.
pub(crate) fn branches(parts: &ModelBuilder, layout: &Layout) -> Vec<Branch> {
    let count = parts.bodies.items.len();
    let is_moving = |body: &usize| parts.bodies.items[*body].motion == Motion::Moving;
    let mut trees = Islands::new(count);
    (0..count).filter(|body| !is_moving(body)).for_each(|body| trees.connect(0, body));

    let mut neighbours: Vec<Vec<Branch>> = vec![Vec::new(); count];
    let mut is_child = vec![false; count];
    for (joint, _) in parts.joints.items.iter().enumerate().filter(|(_, joint)| places(joint)) {
        let [parent, child] = [0, 1].map(|slot| layout.bodies_of(joint)[slot] as usize);
        if trees.island_of(parent) != trees.island_of(child) {
            trees.connect(parent, child);
            neighbours[parent].push(Branch { joint, slot: 1 });
            neighbours[child].push(Branch { joint, slot: 0 });
            is_child[child] = true;
        }
    }

    // A tree grows from a body that cannot move if it has one, or else from one that is no child.
    let anchored = (0..count).filter(|body| !is_moving(body));
    let roots = anchored.chain((0..count).filter(|&body| !is_child[body]));
    let (mut order, mut is_placed, mut stack) = (Vec::new(), vec![false; count], Vec::new());
    for root in roots {
        if !std::mem::replace(&mut is_placed[root], true) {
            stack.push(root);
        }
        while let Some(body) = stack.pop() {
            for &branch in &neighbours[body] {
                let next = layout.bodies_of(branch.joint)[branch.slot] as usize;
                if !std::mem::replace(&mut is_placed[next], true) {
                    order.push(branch);
                    stack.push(next);
                }
            }
        }
    }
    order
}

/// Whether a joint's coordinates fix the relative pose of its two bodies.
fn places(joint: &Joint) -> bool {
    let freedoms = joint.coordinates.len();
    !joint.closes_loop
        && joint.is_active
        && !joint.is_target
        && joint.bodies().len() == 2
        && joint.rows().len() + freedoms == 6
        && joint.constraint().is_some_and(|c| c.relative_pose(&[0.0; 6][..freedoms]).is_some())
}
