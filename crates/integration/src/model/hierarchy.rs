//! The tree of links, in which fused and massless links keep their places.

use std::ops::Range;

use linkwork_math::MassProperties;

use crate::{BodyId, Error, Model, Target};

/// A link is known by its index among the frames, and the world by the index after the last.
#[derive(Debug)]
pub(crate) struct Hierarchy {
    /// For each body, its link that is above all its others.
    pub first_link: Vec<usize>,
    /// For each frame, the link that it is, or that it is on.
    pub link_of_frame: Vec<usize>,
    pub link_of_collider: Vec<usize>,
    /// For each link, the one above it.
    pub parents: Vec<usize>,
    /// For each body, the joint of the tree that places it.
    pub placed_by: Vec<Option<usize>>,
    /// The loop closures and the cables, whose loads bypass the joints of the tree.
    pub ties: Vec<usize>,
    /// The links depth first, and each one's subtree as a part of that list.
    order: Vec<usize>,
    spans: Vec<Range<usize>>,
}

impl Hierarchy {
    pub fn new(model: &Model) -> Self {
        let (parts, layout) = (model.parts(), model.layout());
        let (frames, world) = (&parts.frames.items, parts.frames.items.len());
        let body_of = |id: BodyId| parts.bodies.index(id).unwrap_or(0);
        let mut first_link = vec![world; parts.bodies.items.len()];
        for (index, frame) in frames.iter().enumerate().rev() {
            if frame.link_mass.is_some() && frame.path.is_empty() && frame.body != BodyId::WORLD {
                first_link[body_of(frame.body)] = index;
            }
        }
        let (mut above, mut placed_by) = (vec![0; first_link.len()], vec![None; first_link.len()]);
        let mut is_branch = vec![false; layout.joints.len()];
        for branch in model.branches() {
            let bodies = layout.bodies_of(branch.joint);
            let [from, to] = [1 - branch.slot, branch.slot].map(|slot| bodies[slot] as usize);
            (above[to], placed_by[to], is_branch[branch.joint]) = (from, Some(branch.joint), true);
        }

        // The link that was named counts only while it is on the body that the joints say.
        let link_on = |body: usize, named: Option<_>| {
            let named = named.and_then(|id| parts.frames.index(id).ok());
            let fits =
                |&k: &usize| frames[k].link_mass.is_some() && body_of(frames[k].body) == body;
            named.filter(fits).unwrap_or(first_link[body])
        };
        let parent = |(index, frame): (usize, &crate::Frame)| {
            let body = body_of(frame.body);
            link_on(if first_link[body] == index { above[body] } else { body }, frame.parent)
        };
        let parents: Vec<usize> = frames.iter().enumerate().map(parent).collect();
        let own_link = |k: usize| if frames[k].link_mass.is_some() { k } else { parents[k] };
        let link_of_frame: Vec<usize> = (0..world).map(own_link).collect();
        let colliders = parts.colliders.items.iter();
        let link_of_collider = colliders.map(|c| link_on(body_of(c.body), c.link)).collect();
        let ties = ties(model, &is_branch);
        let (order, spans) = depth_first(&parents, &link_of_frame);
        Self { first_link, link_of_frame, link_of_collider, parents, placed_by, ties, order, spans }
    }

    /// A link and all below it, each after its parent.
    pub fn subtree(&self, link: usize) -> &[usize] {
        &self.order[self.spans[link].clone()]
    }

    /// The rigid pieces of a subtree, each as its body's index and its mass in that body's frame: whole
    /// bodies, and the links that hang below `top` within its own body.
    pub fn pieces(
        &self,
        model: &Model,
        top: usize,
    ) -> impl Iterator<Item = (usize, MassProperties)> {
        let parts = model.parts();
        self.subtree(top).iter().filter_map(move |&link| {
            let frame = parts.frames.items.get(link)?;
            let body = parts.bodies.index(frame.body).ok()?;
            match self.first_link[body] {
                first if first == link => Some((body, parts.bodies.items[body].mass)),
                first if body != 0 && self.holds(top, first) => None,
                _ => Some((body, frame.own_mass().transformed(&frame.pose))),
            }
        })
    }

    /// Whether `link` is in the subtree of `top`.
    pub fn holds(&self, top: usize, link: usize) -> bool {
        self.spans[top].contains(&self.spans[link].start)
    }

    /// The link that a body, a frame or a collider belongs to; for anything else, the world.
    pub fn link(&self, model: &Model, target: Target) -> Result<usize, Error> {
        Ok(match target {
            Target::Body(id) => self.first_link[model.parts().bodies.index(id)?],
            Target::Frame(id) => self.link_of_frame[model.parts().frames.index(id)?],
            Target::Collider(id) => self.link_of_collider[model.parts().colliders.index(id)?],
            _ => self.first_link[0],
        })
    }
}

/// A coupling is a tie if all its terms are, as with the pieces of a tendon. The measures that only
/// give a limit or an actuator its coordinate count as part of the tree's own joints.
fn ties(model: &Model, is_branch: &[bool]) -> Vec<usize> {
    const MEASURES: [&str; 5] =
        ["rotation-angle", "swing-twist", "thrust", "offset", "slider-crank"];
    let (joints, mut is_tie) = (&model.parts().joints, Vec::new());
    for (joint, is_branch) in joints.items.iter().zip(is_branch) {
        is_tie.push(match joint.constraint() {
            Some(own) => {
                !is_branch && own.save().is_none_or(|saved| !MEASURES.contains(&&*saved.kind))
            }
            None => joint
                .terms()
                .iter()
                .all(|term| joints.index(term.0.joint()).is_ok_and(|k| is_tie[k])),
        });
    }
    (0..is_tie.len()).filter(|&joint| is_tie[joint]).collect()
}

fn depth_first(parents: &[usize], link_of_frame: &[usize]) -> (Vec<usize>, Vec<Range<usize>>) {
    let world = parents.len();
    let mut children = vec![Vec::new(); world + 1];
    for link in (0..world).rev().filter(|&frame| link_of_frame[frame] == frame) {
        children[parents[link]].push(link);
    }
    let (mut order, mut spans, mut waiting) = (Vec::new(), vec![0..0; world + 1], vec![world]);
    while let Some(link) = waiting.pop() {
        spans[link] = order.len()..order.len() + 1;
        order.push(link);
        waiting.extend(&children[link]);
    }
    for &link in order[1..].iter().rev() {
        spans[parents[link]].end = spans[parents[link]].end.max(spans[link].end);
    }
    (order, spans)
}
