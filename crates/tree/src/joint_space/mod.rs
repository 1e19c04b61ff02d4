//! A tree in joint space: M(q) q̈ + b(q, q̇) = τ, and the Jacobians of its points.

mod motion;
mod response;

use std::sync::Arc;

use linkwork_constraints::BodyPose;
use linkwork_math::{MassProperties, Pose, Quat, Twist, Vec3, Wrench, quat_from_rotation_vector};
use nalgebra::{DMatrix, DVector, Matrix6xX};

pub use self::motion::Motion;
use crate::lanes::{Simd, with_simd};
use crate::spatial::Six;
use crate::tree::{Kind, Link, NONE};
use crate::wide::{Rigid, Screw};
use crate::{Kinematics, Tree};

/// What a point moves with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Carrier {
    /// This body.
    Body(usize),
    /// The massless link just beyond the freedom at this place, part way along a compound joint.
    Freedom(usize),
}

/// A [`Tree`] at one pose, seen in joint space.
///
/// Vectors have one entry for each freedom, at a place that the caller chooses. A free link's six
/// follow MJCF: the velocity of its frame's origin in world axes, then its angular velocity in its
/// own. Twists and wrenches are in world axes, linear part first.
///
/// Methods panic if a list is too short for the tree.
#[derive(Clone, Debug)]
pub struct Configuration {
    tree: Arc<Tree>,
    /// By freedom.
    places: Arc<[usize]>,
    coordinates: Vec<f64>,
    kinematics: Kinematics,
    poses: Vec<BodyPose>,
    /// Scratch memory for the mass matrix.
    composites: Vec<Rigid>,
}

impl Configuration {
    /// Memory for a tree whose freedom j lies at `places[j]` in vectors. [`place`](Self::place) it
    /// before anything else.
    pub fn new(tree: Arc<Tree>, places: Arc<[usize]>) -> Self {
        let (coordinates, kinematics, poses, composites) = Default::default();
        Self { tree, places, coordinates, kinematics, poses, composites }
    }

    /// Forward kinematics. Bases and free links are at their `poses`, and the rest follow from
    /// `coordinates`, in which a ball joint has its rotation vector.
    pub fn place(&mut self, coordinates: &[f64], poses: &[BodyPose]) {
        let Self { tree, places, coordinates: own, kinematics, poses: placed, .. } = self;
        own.clear();
        own.extend(places.iter().map(|&place| coordinates[place]));
        poses.clone_into(placed);
        kinematics
            .place_with(tree, own, placed, |link, parent| Some(turn_ball(tree, link, own, parent)));
        for link in tree.links.iter().filter(|link| link.parent == NONE) {
            let pose = &placed[link.body as usize];
            let pivot = pose.point(&Vec3::zeros()) - kinematics.origin;
            for (freedom, axis) in link.freedoms().skip(3).zip(pose.rotation().column_iter()) {
                kinematics.set_turning(freedom, &pivot, &axis.into_owned());
            }
        }
    }

    /// Whether placing it again would leave every link where it is.
    pub fn is_at(&self, coordinates: &[f64], poses: &[BodyPose]) -> bool {
        let is_unmoved = |&root: &u32| {
            let link = &self.tree.links[root as usize];
            let given = if link.parent == NONE { link.body } else { link.parent } as usize;
            self.poses[given] == poses[given]
        };
        let is_same = |(own, &place): (&f64, &usize)| own.to_bits() == coordinates[place].to_bits();
        self.poses.len() == poses.len()
            && self.coordinates.iter().zip(&*self.places).all(is_same)
            && self.tree.roots.iter().all(is_unmoved)
    }

    /// The tree.
    pub fn tree(&self) -> &Arc<Tree> {
        &self.tree
    }

    /// Every body's pose.
    pub fn poses(&self) -> &[BodyPose] {
        &self.poses
    }

    /// The point of the world about which [`subspaces`](Self::subspaces) are given.
    pub fn origin(&self) -> &Vec3 {
        &self.kinematics.origin
    }

    /// Each freedom's place, with the twist that its unit rate gives to all beyond it.
    #[inline]
    pub fn subspaces(&self) -> impl Iterator<Item = (usize, Twist)> {
        let twists = self.kinematics.subspaces.iter();
        self.places.iter().copied().zip(twists.map(|own| Twist::new(own.linear(), own.angular())))
    }

    /// The places of the freedoms that move a body, from its own to its root's.
    pub fn path(&self, body: usize) -> impl Iterator<Item = usize> {
        let node = self.tree.link(body).map_or(0, |link| self.tree.links[link].node);
        self.tree.path(node).map(|freedom| self.places[freedom])
    }

    /// Sets the velocity of each jointed link's centre of mass. Bases and free links keep theirs.
    pub fn carry(&self, rates: &[f64], velocities: &mut [Twist]) {
        let Self { tree, kinematics, places, poses, .. } = self;
        with_simd!(|simd| {
            for (link, placed) in tree.links.iter().zip(&kinematics.placed) {
                if link.parent == NONE {
                    continue;
                }
                let (parent, from) =
                    (velocities[link.parent as usize], &poses[link.parent as usize]);
                let (center, spin) =
                    (simd.load(&placed.station.point), simd.vector(&parent.angular));
                let arm = simd.vector(&(from.center() - kinematics.origin));
                let linear = simd.vector(&parent.linear) + arm.cross(spin);
                let mut twist = Screw { linear, angular: spin };
                for j in link.freedoms() {
                    let subspace = kinematics.subspaces[j].load(simd);
                    twist = twist.plus(subspace, simd.splat(rates[places[j]]));
                }
                let linear = twist.linear + twist.angular.cross(center);
                velocities[link.body as usize] =
                    Twist::new(linear.lanes().vector(), twist.angular.lanes().vector());
            }
        })
    }

    /// M, by composite rigid bodies: Mᵢⱼ = Sᵢᵀ Iᶜ Sⱼ, with the inertia Iᶜ of all that both move.
    pub fn mass_matrix(&mut self, armatures: &[f64]) -> DMatrix<f64> {
        let Self { tree, kinematics, places, composites: inertias, .. } = self;
        let size = places.len();
        let mut matrix = DMatrix::zeros(size, size);
        inertias.clone_from(&kinematics.inertias);
        with_simd!(|simd| {
            let (entries, inertias) = (matrix.as_mut_slice(), &mut inertias[..size]);
            let (subspaces, places) = (&kinematics.subspaces[..size], &places[..size]);
            let (family, size) = (&tree.family[..size], subspaces.len());
            for j in (0..size).rev() {
                let (inner, outer) = inertias.split_at_mut(j);
                if let Some(carrier) = inner.get_mut(family[j].parent as usize) {
                    carrier.add(simd, &outer[0]);
                }
                let (momentum, own) = (outer[0].load(simd).times(&subspaces[j]), places[j]);
                let mut i = j;
                while i < size {
                    let (entry, place) = (subspaces[i].load(simd).dot(momentum).first(), places[i]);
                    (entries[own * size + place], entries[place * size + own]) = (entry, entry);
                    i = family[i].parent as usize;
                }
                entries[own * size + own] += armatures[own];
            }
        });
        matrix
    }

    /// A mass that is given in a body's frame, in world axes about the origin.
    fn placed(&self, body: usize, mass: &MassProperties) -> MassProperties {
        let pose = &self.poses[body];
        let origin = pose.point(&Vec3::zeros()) - self.kinematics.origin;
        mass.transformed(&Pose::from_parts(origin.into(), *pose.orientation()))
    }

    /// The matrix that takes the rates to the velocity of a point, and its carrier's angular one.
    pub fn jacobian(&self, carrier: Carrier, point: &Vec3) -> Matrix6xX<f64> {
        let arm = point - self.kinematics.origin;
        self.columns(carrier, |j| self.kinematics.subspaces[j].twist_at(&arm))
    }

    /// One more than the last freedom that moves a carrier, or zero if none does.
    fn node(&self, carrier: Carrier) -> u32 {
        let node = match carrier {
            Carrier::Body(body) => self.tree.link(body).map(|link| self.tree.links[link].node),
            Carrier::Freedom(place) => {
                self.places.iter().position(|&other| other == place).map(|j| j as u32 + 1)
            }
        };
        node.unwrap_or(0)
    }

    /// A matrix that is zero but for the freedoms that move a carrier.
    fn columns(&self, carrier: Carrier, column: impl Fn(usize) -> Twist) -> Matrix6xX<f64> {
        let mut matrix = Matrix6xX::zeros(self.places.len());
        for j in self.tree.path(self.node(carrier)) {
            matrix.set_column(self.places[j], &<[f64; 6]>::from(column(j)).into());
        }
        matrix
    }

    /// The matrix that takes the rates to the momentum of some pieces about their centre of mass. Each
    /// is a body, with a mass in that body's frame. Also returns the mass of all.
    pub fn momentum_matrix(&self, pieces: &[(usize, MassProperties)]) -> (Matrix6xX<f64>, f64) {
        let Self { tree, kinematics, places, .. } = self;
        let (mut whole, mut beyond) =
            (MassProperties::ZERO, vec![MassProperties::ZERO; tree.links.len()]);
        for (body, piece) in pieces {
            let piece = self.placed(*body, piece);
            whole = whole + piece;
            if let Some(link) = tree.link(*body) {
                beyond[link] = beyond[link] + piece;
            }
        }
        let mut matrix = Matrix6xX::zeros(places.len());
        for (index, link) in tree.links.iter().enumerate().rev() {
            let moved = beyond[index];
            for j in link.freedoms() {
                let Twist { linear, angular } = kinematics.subspaces[j].twist_at(&moved.center);
                let momentum = Wrench::new(linear * moved.mass, moved.inertia * angular)
                    .shifted(&(whole.center - moved.center));
                matrix.set_column(places[j], &<[f64; 6]>::from(momentum).into());
            }
            if let Some(parent) = beyond.get_mut(link.parent_link as usize) {
                *parent = *parent + moved;
            }
        }
        (matrix, whole.mass)
    }

    /// τ = Σ Jᵀ w, for wrenches on bodies about their centres of mass.
    pub fn forces(&self, loads: impl IntoIterator<Item = (usize, Wrench)>) -> DVector<f64> {
        let mut wrenches = vec![Six::ZERO; self.tree.links.len()];
        for (body, wrench) in loads {
            if let Some(link) = self.tree.link(body) {
                wrenches[link] += Six::from_wrench(&wrench, &self.kinematics.placed[link].center);
            }
        }
        self.pass_inward(wrenches)
    }

    /// Each freedom takes its share of the wrenches on all the links that it moves.
    #[inline(always)]
    fn pass_inward(&self, mut wrenches: Vec<Six>) -> DVector<f64> {
        let mut forces = DVector::zeros(self.places.len());
        for (index, link) in self.tree.links.iter().enumerate().rev() {
            let wrench = wrenches[index];
            for j in link.freedoms() {
                forces[self.places[j]] = self.kinematics.subspaces[j].dot(&wrench);
            }
            if let Some(parent) = wrenches.get_mut(link.parent_link as usize) {
                *parent += wrench;
            }
        }
        forces
    }

    /// M⁻¹ τ, by one articulated-body sweep. There is none where M is singular, as at gimbal lock.
    pub fn solve(&self, armatures: &[f64], forces: &[f64]) -> Option<DVector<f64>> {
        let Self { tree, kinematics, places, .. } = self;
        let by_freedom = |values: &[f64]| places.iter().map(|&k| values[k]).collect::<Vec<_>>();
        let (mut factors, mut values) = (crate::factors::Factors::default(), by_freedom(forces));
        factors.clear(tree);
        if !factors.factor(tree, kinematics, &by_freedom(armatures)) {
            return None;
        }
        factors.solve(tree, kinematics, &mut values, &mut vec![Six::ZERO; places.len() + 1]);
        let mut solution = DVector::zeros(places.len());
        places.iter().zip(values).for_each(|(&place, value)| solution[place] = value);
        Some(solution)
    }
}

/// The orientation that its coordinates give a link on a ball joint.
fn turn_ball(tree: &Tree, link: &Link, coordinates: &[f64], parent: &Quat) -> Quat {
    let turning = link.freedoms().filter(|&j| tree.freedoms[j].kind != Kind::Slide);
    let turn: Vec3 = turning.map(|j| tree.freedoms[j].axis * coordinates[j]).sum();
    let mut orientation = parent * quat_from_rotation_vector(&turn) * link.rest;
    orientation.renormalize_fast();
    orientation
}
