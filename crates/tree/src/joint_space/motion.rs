//! What depends on the rates as well as the pose: bias forces, and the rates of Jacobians.

use linkwork_constraints::{Context, stacked_jacobian};
use linkwork_math::{Twist, Vec3, quat_from_rotation_vector};
use nalgebra::{DVector, Matrix6xX};

use super::{Carrier, Configuration};
use crate::lanes::{Simd, with_simd};
use crate::spatial::Six;
use crate::tree::{Kind, Link, NONE};
use crate::wide::Screw;

/// The motion over which a joint without a mobilizer is differenced, m or rad. Near the cube root of
/// the rounding error, it leaves ten digits.
const DIFFERENCE: f64 = 5e-6;

/// A [`Configuration`] in motion.
#[derive(Clone, Debug)]
pub struct Motion<'a> {
    configuration: &'a Configuration,
    /// Ṡ, by freedom.
    subspace_rates: Vec<Six>,
    /// By link: its twist, and its acceleration at q̈ = 0.
    links: Vec<[Six; 2]>,
}

/// v × s: the rate of a twist that is fixed in a body whose twist is v.
#[inline(always)]
fn swept<S: Simd>(v: Screw<S>, s: Screw<S>) -> Screw<S> {
    let linear = v.angular.cross(s.linear) + v.linear.cross(s.angular);
    Screw { linear, angular: v.angular.cross(s.angular) }
}

/// v ×* p: the same for a momentum.
#[inline(always)]
fn swept_momentum<S: Simd>(v: Screw<S>, p: Screw<S>) -> Screw<S> {
    let angular = v.angular.cross(p.angular) + v.linear.cross(p.linear);
    Screw { linear: v.angular.cross(p.linear), angular }
}

impl<'a> Motion<'a> {
    /// The tree at these rates. Each base keeps the velocity that `velocities` gives its centre of mass.
    pub fn new(configuration: &'a Configuration, rates: &[f64], velocities: &[Twist]) -> Self {
        let Configuration { tree, places, .. } = configuration;
        let links = Vec::with_capacity(tree.links.len());
        let subspace_rates = vec![Six::ZERO; places.len()];
        let mut motion = Self { configuration, subspace_rates, links };
        with_simd!(|simd| {
            for link in &tree.links {
                motion.add_link(simd, link, rates, velocities);
            }
        });
        motion
    }

    /// Its parent has been added.
    #[inline(always)]
    fn add_link<S: Simd>(&mut self, simd: S, link: &Link, rates: &[f64], velocities: &[Twist]) {
        let Configuration { tree, kinematics, places, poses, .. } = self.configuration;
        let (start, mut drift) = match self.links.get(link.parent_link as usize) {
            Some([twist, drift]) => (twist.load(simd), drift.load(simd)),
            None => {
                // A base's twist about the origin changes as its centre moves on.
                let base = velocities.get(link.parent as usize).unwrap_or(&Twist::ZERO);
                let drift = Six::new(&base.linear.cross(&base.angular), &Vec3::zeros());
                (kinematics.carried(link, poses, velocities).load(simd), drift.load(simd))
            }
        };
        let mut end = start;
        for j in link.freedoms() {
            end = end.plus(kinematics.subspaces[j].load(simd), simd.splat(rates[places[j]]));
        }
        if link.general.is_some() {
            let own = &mut self.subspace_rates[link.freedoms()];
            self.configuration.difference(link, &(end - start).store(), own);
        }
        // `carrier` is the twist of the frame in which the axis at hand is fixed.
        let (mut twist, mut carrier) = (start, start);
        for j in link.freedoms() {
            carrier = match tree.freedoms[j].kind {
                Kind::Ball { turns_axes } if turns_axes || link.parent == NONE => end,
                Kind::Rest => carrier,
                _ => twist,
            };
            let (subspace, rate) =
                (kinematics.subspaces[j].load(simd), simd.splat(rates[places[j]]));
            let change = self.subspace_rates[j].load(simd) + swept(carrier, subspace);
            self.subspace_rates[j] = change.store();
            (drift, twist) = (drift.plus(change, rate), twist.plus(subspace, rate));
        }
        self.links.push([end.store(), drift.store()]);
    }

    /// b: the forces that keep the rates constant against gravity and the Coriolis terms, by the
    /// recursive Newton–Euler algorithm.
    pub fn bias_forces(&self, gravity: &Vec3) -> DVector<f64> {
        self.forces(gravity, &[])
    }

    /// M q̈ + b.
    pub fn inverse_dynamics(
        &self,
        gravity: &Vec3,
        armatures: &[f64],
        accelerations: &[f64],
    ) -> DVector<f64> {
        let mut forces = self.forces(gravity, accelerations);
        for (place, force) in forces.iter_mut().enumerate() {
            *force += armatures[place] * accelerations[place];
        }
        forces
    }

    /// M q̈ + b without armature. An empty `qacc` stands for zeros.
    fn forces(&self, gravity: &Vec3, qacc: &[f64]) -> DVector<f64> {
        let Configuration { tree, kinematics, places, .. } = self.configuration;
        let lift = Six::new(&-gravity, &Vec3::zeros());
        with_simd!(|simd| {
            // By link, the acceleration that gravity and q̈ add.
            let mut added = Vec::<Six>::new();
            let mut wrenches = Vec::with_capacity(tree.links.len());
            let links = tree.links.iter().zip(&kinematics.placed).zip(&self.links);
            for ((link, placed), [twist, drift]) in links {
                let mut own = added.get(link.parent_link as usize).unwrap_or(&lift).load(simd);
                if !qacc.is_empty() {
                    for j in link.freedoms() {
                        let subspace = kinematics.subspaces[j].load(simd);
                        own = own.plus(subspace, simd.splat(qacc[places[j]]));
                    }
                    added.push(own.store());
                }
                let turning = swept_momentum(twist.load(simd), placed.momentum(twist.load(simd)));
                wrenches.push((placed.momentum(own + drift.load(simd)) + turning).store());
            }
            self.configuration.pass_inward(wrenches)
        })
    }

    /// The time derivative of [`Configuration::jacobian`], for a point that has this velocity.
    pub fn jacobian_rate(&self, carrier: Carrier, point: &Vec3, velocity: &Vec3) -> Matrix6xX<f64> {
        let kinematics = &self.configuration.kinematics;
        self.configuration.columns(carrier, |j| {
            let mut rate = self.subspace_rates[j].twist_at(&(point - kinematics.origin));
            rate.linear += kinematics.subspaces[j].angular().cross(velocity);
            rate
        })
    }
}

impl Configuration {
    /// Writes Ṡ of a joint without a mobilizer, with its parent held still, by a central difference.
    fn difference(&self, link: &Link, relative: &Six, rates: &mut [Six]) {
        let (body, origin) = (&self.poses[link.body as usize], self.kinematics.origin);
        let velocity = relative.twist_at(&(body.center() - origin));
        let time = DIFFERENCE / velocity.linear.amax().max(velocity.angular.amax());
        let Some(joint) = link.general.as_deref().filter(|_| time.is_finite()) else { return };
        for time in [time, -time] {
            let turn = quat_from_rotation_vector(&(velocity.angular * time));
            let poses =
                [self.poses[link.parent as usize], body.moved(&(velocity.linear * time), &turn)];
            let bodies = if link.slot == 1 { [0, 1] } else { [1, 0] };
            let context = Context::new(&poses, &bodies)
                .with_last_coordinates(&self.coordinates[link.freedoms()]);
            let stacked = stacked_jacobian(joint, &context, link.slot.into());
            let inverse = stacked.and_then(|matrix| matrix.try_inverse()).unwrap_or_default();
            for (column, rate) in inverse.data.0[6 - rates.len()..].iter().zip(&mut *rates) {
                let subspace = Six::from_twist(&(*column).into(), &(poses[1].center() - origin));
                *rate += subspace * (0.5 / time);
            }
        }
    }
}
