//! Whether a step resolves the vibration that the joints' loads cause.
//!
//! A force f at the arm r and a torque τ give a link the rotational stiffness
//! K = |f| |r| (E − r̂ r̂ᵀ) + |τ| E. The step takes K explicitly, so it needs H − h² K positive definite,
//! with H its Newton matrix. That leaves a margin of four to the limit of stability.

use linkwork_constraints::Stiffness;
use linkwork_math::Mat3;

use super::balance::Balance;
use crate::lanes::{Portable, Simd, Wide, with_simd};
use crate::spatial::Six;
use crate::tree::{Kind, Link};
use crate::wide::Screw;
use crate::{Kinematics, Start};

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
        let Start { tree, kinematics, .. } = *start;
        let resistances = &balance.resistances.as_flattened()[..tree.moves.len()];
        with_simd!(|simd| 'test: {
            for (index, link) in tree.links.iter().enumerate().rev() {
                let ([force, torque], [own, parents]) =
                    joint_load(simd, kinematics, index, link, &impulses[index]);
                let (first, second) = (
                    (force * force).pair_sums(torque * torque),
                    (own * own).pair_sums(parents * parents),
                );
                let [force, torque, own, parents] = first.half_sums(second).1.map(f64::sqrt);
                let excess = self.excess[index] + h * (force * own + torque) - link.largest_moment;
                let mut least = f64::MAX.sqrt();
                for j in link.freedoms() {
                    least = if tree.moves[j] != Kind::Slide && resistances[j] < least {
                        resistances[j]
                    } else {
                        least
                    };
                }
                if excess >= least || excess.is_nan() {
                    break 'test false;
                } else if let Some(parent) = self.excess.get_mut(link.parent_link as usize) {
                    *parent += h * (force * parents + torque) + excess * least / (least - excess);
                }
            }
            true
        })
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
            let (load, arms) = joint_load(Portable, kinematics, index, link, &impulses[index]);
            let ([force, torque], arms) = (
                load.map(|part| part.lanes().vector().norm()),
                arms.map(|arm| arm.lanes().vector()),
            );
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

/// The force and the torque at a link's joint, and the arms to it from the link's centre and its parent's.
#[inline(always)]
fn joint_load<S: Simd>(
    simd: S,
    kinematics: &Kinematics,
    index: usize,
    link: &Link,
    impulse: &Six,
) -> ([Wide<S>; 2], [Wide<S>; 2]) {
    let (station, Screw { linear, angular }) =
        (&kinematics.placed[index].station, impulse.load(simd));
    let arm = -simd.load(&station.reach);
    let parents = match kinematics.placed.get(link.parent_link as usize) {
        Some(parent) => simd.load(&station.point) + arm - simd.load(&parent.station.point),
        None => simd.splat(0.0),
    };
    ([linear, angular - arm.cross(linear)], [arm, parents])
}
