//! Where a tree's links are, and how its freedoms move them.

use linkwork_constraints::{BodyPose, Context, stacked_jacobian};
use linkwork_math::{Mat3, Pose, Quat, Twist, Vec3};
use nalgebra::Quaternion;

use crate::Tree;
use crate::spatial::{Matrix, Six};
use crate::tree::{Kind, Link, NONE};

/// A link's mass in world axes.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Placed {
    /// From the origin.
    pub center: Vec3,
    /// About the centre.
    pub inertia: Mat3,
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
        for (index, link) in tree.links.iter().enumerate() {
            prepare(link, poses);
            if link.parent == NONE {
                self.place_free(link, &poses[link.body as usize]);
            } else if link.general.is_some() {
                self.place_general(link, coordinates, poses);
            } else {
                self.place_on_axes(tree, link, coordinates, poses);
            }
            let pose = &poses[link.body as usize];
            let inertia = turned(pose.rotation(), &link.mass.inertia);
            self.placed[index] = Placed { center: pose.center() - self.origin, inertia };
        }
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
    pub(crate) fn inertia(&self, tree: &Tree, link: usize) -> Matrix {
        let Placed { center, inertia } = &self.placed[link];
        Matrix::rigid(tree.links[link].mass.mass, center, inertia)
    }

    /// The momentum of a link with this twist.
    #[inline(always)]
    pub(crate) fn momentum(&self, tree: &Tree, link: usize, twist: &Six) -> Six {
        let Placed { center, inertia } = &self.placed[link];
        let Twist { linear, angular } = twist.twist_at(center);
        let linear = linear * tree.links[link].mass.mass;
        Six::new(&linear, &(inertia * angular + center.cross(&linear)))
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

/// R I Rᵀ for a symmetric I.
#[inline(always)]
fn turned(rotation: &Mat3, inertia: &Mat3) -> Mat3 {
    let (r, half) = (&rotation.data.0, (rotation * inertia).data.0);
    let entry =
        |i: usize, j: usize| half[0][i] * r[0][j] + half[1][i] * r[1][j] + half[2][i] * r[2][j];
    let (xy, xz, yz) = (entry(0, 1), entry(0, 2), entry(1, 2));
    Mat3::new(entry(0, 0), xy, xz, xy, entry(1, 1), yz, xz, yz, entry(2, 2))
}
