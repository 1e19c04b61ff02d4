//! Decides which links become bodies, and what those weigh.

use linkwork_math::nalgebra::Vector6;
use linkwork_math::{MassProperties, Mat3, Pose, Vec3, principal_axes};

use super::{JointKind, Link, Mount};
use crate::Warning;

/// A body needs mass and inertia in every direction. Where the file gives none, it gets this share
/// of what is near: too little to change the motion, and enough to keep ten digits in a solve.
const LEAST_SHARE: f64 = 1e-6;
/// A moment below this share of a body's inertia about its joint counts as none.
const SINGULAR_SHARE: f64 = 1e-10;

/// A *group* is a link that is not fused, its *leader*, with all the links fused into it.
pub(super) struct Plan {
    pub world_poses: Vec<Pose>,
    /// Each link's leader, or `None` if it is fused into the world.
    pub leader: Vec<Option<usize>>,
    /// For a leader, its group's mass in its own frame.
    pub masses: Vec<MassProperties>,
    /// For a leader, whether its group is folded into its only child's joint.
    pub folded: Vec<bool>,
    /// For a leader, the leader of the group above.
    above: Vec<Option<usize>>,
}

impl Plan {
    pub(super) fn new(links: &[Link], warnings: &mut Vec<Warning>) -> Self {
        let mut plan = Self::fuse(links);
        plan.fold(links);
        plan.complete_masses(links, warnings);
        plan
    }

    /// The folded leaders directly above `last`, outermost first, and then `last`.
    pub(super) fn chain(&self, last: usize) -> Vec<usize> {
        let folded_above = |&link: &usize| self.above[link].filter(|&above| self.folded[above]);
        let mut chain: Vec<_> = std::iter::successors(Some(last), folded_above).collect();
        chain.reverse();
        chain
    }

    fn fuse(links: &[Link]) -> Self {
        let count = links.len();
        let mut plan = Self {
            world_poses: vec![Pose::identity(); count],
            leader: vec![None; count],
            masses: vec![MassProperties::ZERO; count],
            folded: vec![false; count],
            above: vec![None; count],
        };
        let mut in_leader = vec![Pose::identity(); count];
        for (index, link) in links.iter().enumerate() {
            let through = |poses: &[Pose]| link.parent.map_or(link.pose, |p| poses[p] * link.pose);
            plan.world_poses[index] = through(&plan.world_poses);
            plan.world_poses[index].rotation.renormalize_fast();
            plan.above[index] = link.parent.and_then(|parent| plan.leader[parent]);
            if link.joints.is_empty() && link.mount == Mount::Parent {
                (plan.leader[index], in_leader[index]) = (plan.above[index], through(&in_leader));
            } else {
                plan.leader[index] = Some(index);
            }
            if let Some(leader) = plan.leader[index] {
                plan.masses[leader] =
                    plan.masses[leader] + link.mass.transformed(&in_leader[index]);
            }
        }
        plan
    }

    fn fold(&mut self, links: &[Link]) {
        let mut children = vec![0_usize; links.len()];
        let mut needs_body = vec![false; links.len()];
        let mut carries_mass: Vec<bool> = self.masses.iter().map(|mass| mass.mass > 0.0).collect();
        for (index, link) in links.iter().enumerate().rev() {
            let Some(leader) = self.leader[index] else { continue };
            needs_body[leader] |= link.needs_body || link.mass.mass > 0.0;
            if let Some(above) = self.above[index].filter(|_| leader == index) {
                children[above] += 1;
                carries_mass[above] |= carries_mass[index];
            }
        }
        for (index, link) in links.iter().enumerate() {
            let Some(above) = self.above[index].filter(|_| !link.joints.is_empty()) else {
                continue;
            };
            let mut kinds = links[above].joints.iter().map(|joint| joint.kind).peekable();
            let has_axes = kinds.peek().is_some() && kinds.all(|kind| kind.coordinate_count() == 1);
            if has_axes && !needs_body[above] && children[above] == 1 && carries_mass[index] {
                let mut chain = self.chain(above);
                chain.push(index);
                self.folded[above] =
                    is_compound(links, &chain) && self.are_independent(links, &chain);
            }
        }
    }

    /// Whether a pose determines the coordinates of these links' joints, near the file's pose.
    fn are_independent(&self, links: &[Link], chain: &[usize]) -> bool {
        let mut basis: Vec<Vector6<f64>> = Vec::new();
        let mut extends_basis = |linear: Vec3, angular: Vec3| {
            let screw = Vector6::from_iterator(linear.iter().chain(&angular).copied()).normalize();
            let rest = basis.iter().fold(screw, |rest, known| rest - known * known.dot(&rest));
            rest.try_normalize(1e-3).map(|new| basis.push(new)).is_some()
        };
        chain.iter().all(|&index| {
            let pose = self.world_poses[chain[0]].inv_mul(&self.world_poses[index]);
            links[index].joints.iter().map(|joint| joint.moved(&pose)).all(|joint| {
                let mut turn = |axis: Vec3| extends_basis(joint.anchor.cross(&axis), axis);
                match joint.kind {
                    JointKind::Hinge => turn(joint.axis),
                    JointKind::Slide => extends_basis(joint.axis, Vec3::zeros()),
                    _ => [Vec3::x(), Vec3::y(), Vec3::z()].into_iter().all(turn),
                }
            })
        })
    }

    fn complete_masses(&mut self, links: &[Link], warnings: &mut Vec<Warning>) {
        let moving = (0..links.len()).filter(|&i| !links[i].joints.is_empty() && !self.folded[i]);
        let masses = moving.clone().map(|index| self.masses[index].mass);
        let lightest = masses.filter(|&mass| mass > 0.0).reduce(f64::min).unwrap_or(1.0);
        for index in moving {
            let (link, mass) = (&links[index], &mut self.masses[index]);
            if mass.mass == 0.0 {
                // That of a ball some 15 cm in radius.
                let least = LEAST_SHARE * lightest;
                *mass = MassProperties::new(least, Vec3::zeros(), Mat3::identity() * least * 0.01);
                warnings.push(link.warning(format!(
                    "moves but has no mass, and cannot be folded into a joint; it is given \
                     {least:.1e} kg"
                )));
            } else if let Some(least) = raise_singular_moments(mass, &link.joints[0].anchor) {
                warnings.push(link.warning(format!(
                    "has no inertia about some axis; it is given {least:.1e} kg m² there"
                )));
            }
        }
    }
}

/// Whether these links' joints are hinges and slides, or slides and then a ball.
fn is_compound(links: &[Link], chain: &[usize]) -> bool {
    let has = |kind| chain.iter().flat_map(|&link| &links[link].joints).any(|j| j.kind == kind);
    !(has(JointKind::Free) || has(JointKind::Ball) && has(JointKind::Hinge))
}

/// Makes an ideal point or rod a thin solid, and returns its new least moment.
fn raise_singular_moments(mass: &mut MassProperties, anchor: &Vec3) -> Option<f64> {
    let (moments, axes) = principal_axes(&mass.inertia);
    let scale = mass.inertia_about(anchor).amax();
    if moments.min() > SINGULAR_SHARE * scale {
        return None;
    }
    let least = LEAST_SHARE * if scale > 0.0 { scale } else { mass.mass };
    let moments = moments.sup(&Vec3::repeat(least));
    *mass = MassProperties::from_principal(mass.mass, mass.center, &moments, &axes);
    Some(least)
}
