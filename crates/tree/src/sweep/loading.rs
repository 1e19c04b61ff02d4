//! Whether a step resolves the vibration that the joints' loads cause.
//!
//! A force f at the arm r and a torque τ give a link the rotational stiffness
//! K = |f| |r| (E − r̂ r̂ᵀ) + |τ| E. The step takes K explicitly, so it needs H − h² K positive definite,
//! with H its Newton matrix. That leaves a margin of four to the limit of stability.

use linkwork_constraints::Stiffness;
use linkwork_math::{Mat3, Vec3};

use super::balance::Balance;
use crate::Start;
use crate::spatial::Six;
use crate::tree::{Kind, Link, NONE};

#[derive(Default)]
pub(super) struct Loading {
    /// By link: h² |K| less the inertia that is at hand, and h² K.
    excess: Vec<f64>,
    stiffness: Vec<Mat3>,
}

impl Loading {
    /// `impulses` are those that the joints pass to their links.
    pub fn is_too_heavy(
        &mut self,
        balance: &mut Balance,
        start: &Start,
        impulses: &[Six],
        h: f64,
    ) -> bool {
        !self.is_clearly_light(balance, start, impulses, h)
            && !self.is_definite(balance, start, impulses, h)
    }

    /// A test on scalars that spares most steps the factorisation. What a link's own inertia cannot
    /// carry goes to its parent, with the joint's armature and damping in series.
    fn is_clearly_light(
        &mut self,
        balance: &Balance,
        start: &Start,
        impulses: &[Six],
        h: f64,
    ) -> bool {
        self.excess.clear();
        self.excess.resize(start.tree.links.len(), 0.0);
        for (index, link) in start.tree.links.iter().enumerate().rev() {
            let ([force, torque], arms) = joint_load(start, index, link, &impulses[index]);
            let [own, parents] = arms.map(|arm| h * (force * arm.norm() + torque));
            let excess = self.excess[index] + own - link.largest_moment;
            let turning = link.freedoms().filter(|&j| start.tree.freedoms[j].kind != Kind::Slide);
            let compliance = turning.fold(0.0, |most, j| {
                balance.resistances.as_flattened()[j].max(1e-300).recip().max(most)
            });
            if excess * compliance >= 1.0 || excess.is_nan() {
                return false;
            } else if let Some(parent) = self.excess.get_mut(link.parent_link as usize) {
                *parent += parents + excess / (1.0 - excess * compliance);
            }
        }
        true
    }

    /// By Sylvester's criterion, on the pivots.
    fn is_definite(
        &mut self,
        balance: &mut Balance,
        start: &Start,
        impulses: &[Six],
        h: f64,
    ) -> bool {
        let Start { tree, kinematics, .. } = *start;
        self.stiffness.clear();
        self.stiffness.resize(tree.links.len() + 1, Mat3::zeros());
        for (index, link) in tree.links.iter().enumerate() {
            let ([force, torque], arms) = joint_load(start, index, link, &impulses[index]);
            let links = [index as u32, link.parent_link.min(tree.links.len() as u32)];
            let mut stiffness = Stiffness::new(&mut self.stiffness, &links);
            for (k, arm) in arms.iter().enumerate() {
                stiffness.add_force(k, h * force, arm);
                stiffness.add_torque(k, h * torque);
            }
        }
        balance.factors.clear(tree);
        balance.rows.contacts.forget_factors();
        for (link, stiffness) in
            tree.links.iter().zip(&self.stiffness).filter(|(link, _)| link.node > 0)
        {
            balance.factors.add_inertia(link.node, false).add_rotational(&-stiffness);
        }
        balance.rows.factor(tree, kinematics, &mut balance.factors, &balance.resistances, false)
    }
}

/// The sizes of the force and the torque at a link's joint, and the arms to it from the link's centre
/// and its parent's.
#[inline(always)]
fn joint_load(start: &Start, index: usize, link: &Link, impulse: &Six) -> ([f64; 2], [Vec3; 2]) {
    if link.parent == NONE {
        return ([0.0; 2], [Vec3::zeros(); 2]);
    }
    let (placed, arm) =
        (&start.kinematics.placed, start.poses[link.body as usize].direction(&-link.arm));
    let pivot = placed[index].center + arm;
    let parents =
        placed.get(link.parent_link as usize).map_or(Vec3::zeros(), |parent| pivot - parent.center);
    let load = impulse.wrench_about(&arm);
    ([load.force.norm(), load.torque.norm()], [arm, parents])
}
