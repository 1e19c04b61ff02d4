//! Where a tree's links are, and how its freedoms move them.

use linkwork_constraints::{BodyPose, Context, stacked_jacobian};
use linkwork_math::{Pose, Quat, Twist, Vec3};
use nalgebra::Quaternion;

use crate::Tree;
use crate::lanes::{Lanes, Portable, Simd, Wide, with_simd};
use crate::spatial::{Matrix, Six};
use crate::tree::{Kind, Link, NONE};
use crate::wide::{Rigid, Screw};

/// A link's mass in world axes.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Placed {
    /// From the origin.
    pub center: Vec3,
    pub mass: f64,
    /// About the centre, by columns.
    pub inertia: [Lanes; 3],
}

impl Placed {
    /// The momentum of a twist.
    #[inline(always)]
    pub fn momentum<S: Simd>(&self, twist: Screw<S>) -> Screw<S> {
        let (simd, spin) = (twist.linear.0, twist.angular);
        let center = simd.load(&Lanes::of(&self.center));
        let linear = (twist.linear + spin.cross(center)) * simd.splat(self.mass);
        Screw { linear, angular: spin.combine(&self.inertia) + center.cross(linear) }
    }
}

/// The motion subspaces and the inertias of a [`Tree`] at one pose. They are in world axes about one
/// point near the first root, so that the sweeps along the tree need no transforms.
#[derive(Clone, Debug, Default)]
pub struct Kinematics {
    pub(crate) origin: Vec3,
    /// S: the twist of each freedom at unit rate.
    pub(crate) subspaces: Vec<Six>,
    /// A point of each freedom's axis, from the origin.
    pub(crate) pivots: Vec<Vec3>,
    /// One for each link.
    pub(crate) placed: Vec<Placed>,
    /// For each freedom, the inertia of the links that move with it and with no later one.
    pub(crate) inertias: Vec<Rigid>,
}

impl Kinematics {
    /// Memory for any tree.
    pub fn new() -> Self {
        Self::default()
    }

    /// Forward kinematics. It reads the poses of bases and free links, the orientations of links on
    /// ball joints, and the entry of `coordinates` for every other freedom; and it writes the poses
    /// of the links. Placing them again changes no bit.
    ///
    /// # Panics
    /// If a list is too short for the tree.
    pub fn place(&mut self, tree: &Tree, coordinates: &[f64], poses: &mut [BodyPose]) {
        self.place_with(tree, coordinates, poses, |_, _| {});
    }

    /// The same, calling `prepare` on each link once its parent is in place.
    #[inline(always)]
    pub(crate) fn place_with(
        &mut self,
        tree: &Tree,
        coordinates: &[f64],
        poses: &mut [BodyPose],
        prepare: impl Fn(&Link, &mut [BodyPose]),
    ) {
        self.subspaces.resize(tree.freedoms.len(), Six::ZERO);
        self.pivots.resize(tree.freedoms.len(), Vec3::zeros());
        self.placed.resize(tree.links.len(), Placed::default());
        self.origin = tree.links.first().map_or(Vec3::zeros(), |link| match link.parent {
            NONE => *poses[link.body as usize].center(),
            parent => poses[parent as usize].point(&link.anchor),
        });
        for link in &tree.links {
            prepare(link, poses);
            if link.parent == NONE {
                self.place_free(link, &poses[link.body as usize]);
            } else if link.general.is_some() {
                self.place_general(link, coordinates, poses);
            } else {
                self.place_on_axes(tree, link, coordinates, poses);
            }
        }
        self.weigh(tree, poses);
    }

    /// Turns the links' inertias into world axes: R I Rᵀ.
    fn weigh(&mut self, tree: &Tree, poses: &[BodyPose]) {
        self.inertias.clear();
        self.inertias.resize(tree.freedoms.len(), Rigid::default());
        with_simd!(|simd| for (link, placed) in tree.links.iter().zip(&mut self.placed) {
            let (pose, own) = (&poses[link.body as usize], &link.mass.inertia.data.0);
            let (rotation, mut axes) = (&pose.rotation().data.0, [simd.splat(0.0); 3]);
            for k in 0..3 {
                axes[k] = simd.load(&Lanes::of(&rotation[k].into()));
            }
            let mut half = axes;
            for k in 0..3 {
                half[k] = weighted(axes, own[k]);
            }
            for k in 0..3 {
                placed.inertia[k] =
                    weighted(half, [rotation[0][k], rotation[1][k], rotation[2][k]]).lanes();
            }
            (placed.center, placed.mass) = (pose.center() - self.origin, link.mass.mass);
            if let Some(sum) = self.inertias.get_mut((link.node as usize).wrapping_sub(1)) {
                sum.add(placed.mass, simd.load(&Lanes::of(&placed.center)), &placed.inertia);
            }
        })
    }

    fn place_free(&mut self, link: &Link, pose: &BodyPose) {
        let (first, center) = (link.first as usize, pose.center() - self.origin);
        for k in 0..3 {
            let axis = Vec3::ith(k, 1.0);
            self.subspaces[first + k] = Six::new(&axis, &Vec3::zeros());
            self.set_turning(first + 3 + k, &center, &axis);
        }
    }

    #[inline(always)]
    pub(crate) fn set_turning(&mut self, freedom: usize, pivot: &Vec3, axis: &Vec3) {
        (self.subspaces[freedom], self.pivots[freedom]) =
            (Six::new(&pivot.cross(axis), axis), *pivot);
    }

    #[inline(always)]
    fn place_on_axes(&mut self, tree: &Tree, link: &Link, q: &[f64], poses: &mut [BodyPose]) {
        let (parent, last) =
            (&poses[link.parent as usize], *poses[link.body as usize].orientation());
        let mut turn = *parent.orientation();
        let mut pivot = (parent.center() - self.origin) + parent.arm(&link.anchor);
        for j in link.freedoms() {
            let freedom = &tree.freedoms[j];
            let axis = if j == link.first as usize {
                parent.direction(&freedom.axis)
            } else {
                pivot += turn * freedom.offset;
                turn * freedom.axis
            };
            match freedom.kind {
                Kind::Slide => {
                    self.subspaces[j] = Six::new(&axis, &Vec3::zeros());
                    pivot += axis * q[j];
                }
                Kind::Hinge => {
                    self.set_turning(j, &pivot, &axis);
                    let (sin, cos) = (0.5 * q[j]).sin_cos();
                    turn *= Quat::new_unchecked(Quaternion::from_parts(cos, freedom.axis * sin));
                }
                Kind::Ball { turns_axes } => {
                    let before = std::mem::replace(&mut turn, last * link.rest.inverse());
                    let frame = if turns_axes { turn } else { before };
                    (j..j + 3).for_each(|k| {
                        self.set_turning(k, &pivot, &(frame * tree.freedoms[k].axis))
                    });
                }
                Kind::General | Kind::Rest => {}
            }
        }
        let orientation = if link.has_ball { last } else { beside(turn * link.rest, &last) };
        let center = self.origin + (pivot + orientation * link.arm);
        poses[link.body as usize] = BodyPose::from_center(center, orientation, link.mass.center);
    }

    /// S solves [J; J_q] S = [0; E].
    fn place_general(&mut self, link: &Link, coordinates: &[f64], poses: &mut [BodyPose]) {
        let Some(joint) = link.general.as_deref() else { return };
        let (own, body) = (&coordinates[link.freedoms()], link.body as usize);
        let mut pose = link.general_pose(&poses[link.parent as usize], own);
        pose.rotation = beside(pose.rotation, poses[body].orientation());
        poses[body] = BodyPose::new(&pose, link.mass.center);

        let bodies = link.joint_bodies();
        let context = Context::new(poses, &bodies).with_last_coordinates(own);
        let inverse =
            stacked_jacobian(joint, &context, link.slot.into()).and_then(|j| j.try_inverse());
        let (inverse, center) = (inverse.unwrap_or_default(), poses[body].center() - self.origin);
        for (j, column) in link.freedoms().zip(&inverse.data.0[6 - own.len()..]) {
            (self.subspaces[j], self.pivots[j]) =
                (Six::from_twist(&(*column).into(), &center), center);
        }
    }

    /// A link's 6 × 6 inertia.
    #[inline(always)]
    pub(crate) fn inertia(&self, link: usize) -> Matrix {
        let (placed, mut rigid, mut matrix) = (&self.placed[link], Rigid::default(), Matrix::ZERO);
        rigid.add(placed.mass, Portable.load(&Lanes::of(&placed.center)), &placed.inertia);
        rigid.load(Portable).store(&mut matrix);
        matrix
    }

    /// The momentum of a link with this twist.
    #[inline(always)]
    pub(crate) fn momentum(&self, link: usize, twist: &Six) -> Six {
        self.placed[link].momentum(twist.load(Portable)).store()
    }

    /// Sets each link's entry of `velocities` to that of its centre of mass at these `rates`. Those of
    /// the bases are read.
    ///
    /// # Panics
    /// If a list is too short for the tree.
    pub fn velocities(
        &self,
        tree: &Tree,
        rates: &[f64],
        poses: &[BodyPose],
        velocities: &mut [Twist],
    ) {
        for (link, placed) in tree.links.iter().zip(&self.placed) {
            let mut twist = self.carried(link, poses, velocities);
            link.freedoms().for_each(|j| twist += self.subspaces[j] * rates[j]);
            velocities[link.body as usize] = twist.twist_at(&placed.center);
        }
    }

    /// The twist of a link's parent.
    #[inline(always)]
    pub(crate) fn carried(&self, link: &Link, poses: &[BodyPose], velocities: &[Twist]) -> Six {
        velocities.get(link.parent as usize).map_or(Six::ZERO, |velocity| {
            Six::from_twist(velocity, &(poses[link.parent as usize].center() - self.origin))
        })
    }
}

impl Link {
    /// The pose of a link whose joint has no mobilizer.
    pub(crate) fn general_pose(&self, parent: &BodyPose, coordinates: &[f64]) -> Pose {
        let relative = self.general.as_ref().and_then(|joint| joint.relative_pose(coordinates));
        let relative = relative.unwrap_or_default();
        parent.pose() * if self.slot == 1 { relative } else { relative.inverse() }
    }
}

/// The one of q and −q that is nearer to `last`, so that recorded quaternions do not jump.
#[inline(always)]
fn beside(turn: Quat, last: &Quat) -> Quat {
    Quat::new_unchecked(turn.into_inner() * 1f64.copysign(turn.coords.dot(&last.coords)))
}

/// Σ weights[k] · vectors[k].
#[inline(always)]
fn weighted<S: Simd>([a, b, c]: [Wide<S>; 3], weights: [f64; 3]) -> Wide<S> {
    (a * a.0.splat(weights[0])).plus(b, a.0.splat(weights[1])).plus(c, a.0.splat(weights[2]))
}
