//! Where a tree's links are, and how its freedoms move them.

use linkwork_constraints::{BodyPose, Context, stacked_jacobian};
use linkwork_math::{Pose, Quat, Twist, Vec3};

use crate::Tree;
use crate::lanes::{Lanes, Portable, Simd, Wide, with_simd};
use crate::series::half_sin_cos;
use crate::spatial::Six;
use crate::tree::{Kind, Link, NONE};
use crate::wide::{Rigid, Screw};

/// A pivot or a centre of mass, on the way out from a root.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Station {
    /// From the origin, and from the last pivot before it.
    pub point: Lanes,
    pub reach: Lanes,
    /// The freedom of that pivot, or the number of freedoms plus the index of a root if there is none.
    /// Before a root's first pivot, the origin stands in for one.
    pub from: u32,
}

/// A link's mass in world axes.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Placed {
    /// From the origin.
    pub center: Vec3,
    pub station: Station,
    pub mass: f64,
    /// About the centre, by columns.
    pub inertia: [Lanes; 3],
}

impl Placed {
    /// The momentum of a twist.
    #[inline(always)]
    pub fn momentum<S: Simd>(&self, twist: Screw<S>) -> Screw<S> {
        let (simd, spin) = (twist.linear.0, twist.angular);
        let center = simd.load(&self.station.point);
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
    /// One for each freedom.
    pub(crate) stations: Vec<Station>,
    /// The sine and the cosine of half of each coordinate.
    halves: Vec<[Lanes; 2]>,
    /// One for each link.
    pub(crate) placed: Vec<Placed>,
    /// Each link's orientation, up to its sign, and its last pivot.
    ends: Vec<[Lanes; 2]>,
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
        self.place_with(tree, coordinates, poses, |_, _| None);
    }

    /// The same, where `turn_ball` may give the orientation of a link on a ball joint from its parent's.
    #[inline(always)]
    pub(crate) fn place_with(
        &mut self,
        tree: &Tree,
        coordinates: &[f64],
        poses: &mut [BodyPose],
        turn_ball: impl Fn(&Link, &Quat) -> Option<Quat>,
    ) {
        self.subspaces.resize(tree.freedoms.len(), Six::ZERO);
        self.stations.resize(tree.freedoms.len(), Station::default());
        self.placed.resize(tree.links.len(), Placed::default());
        self.ends.resize(tree.links.len(), [Lanes::ZERO; 2]);
        self.inertias.resize(tree.freedoms.len(), Rigid::default());
        self.origin = tree.links.first().map_or(Vec3::zeros(), |link| match link.parent {
            NONE => *poses[link.body as usize].center(),
            parent => poses[parent as usize].point(&link.anchor),
        });
        self.halves.resize(tree.freedoms.len().div_ceil(4), [Lanes::ZERO; 2]);
        with_simd!(|simd| {
            for (halves, angles) in self.halves.iter_mut().zip(coordinates.chunks(4)) {
                let [sin, cos] = half_sin_cos(Wide(
                    simd,
                    std::array::from_fn(|k| angles.get(k).copied().unwrap_or(0.0)),
                ));
                *halves = [sin.lanes(), cos.lanes()];
            }
            // Each pass is short enough for the processor to overlap its work on several links.
            for (index, link) in tree.links.iter().enumerate() {
                self.ends[index] = if link.parent == NONE {
                    self.place_free(link, &poses[link.body as usize])
                } else if link.general.is_some() {
                    self.write_pose(simd, tree, link.parent_link as usize, poses);
                    self.place_general(link, coordinates, poses)
                } else {
                    self.place_on_axes(simd, (tree, link), coordinates, poses, &turn_ball)
                };
            }
            for index in 0..tree.links.len() {
                self.write_pose(simd, tree, index, poses);
            }
            for (index, link) in tree.links.iter().enumerate() {
                self.weigh(simd, tree, index, &poses[link.body as usize]);
            }
        })
    }

    /// Writes the pose of a link that was placed on axes.
    #[inline(always)]
    fn write_pose<S: Simd>(&self, simd: S, tree: &Tree, index: usize, poses: &mut [BodyPose]) {
        let Some(link) = tree.links.get(index) else { return };
        if link.parent != NONE && link.general.is_none() {
            let ([turn, pivot], pose) = (&self.ends[index], &mut poses[link.body as usize]);
            let turn = simd.load(turn);
            let center = simd.load(pivot) + turn.rotate(simd.vector(&link.arm));
            let turn = turn.beside(simd.quaternion(pose.orientation()));
            let center = self.origin + center.lanes().vector();
            *pose = BodyPose::from_center(center, turn.quaternion(), link.mass.center);
        }
    }

    /// Turns a link's inertia into world axes, R I Rᵀ, and joins up its stations.
    #[inline(always)]
    fn weigh<S: Simd>(&mut self, simd: S, tree: &Tree, index: usize, pose: &BodyPose) {
        let link = &tree.links[index];
        let (mut from, mut last) = match self.placed.get(link.parent_link as usize) {
            Some(Placed { station, .. }) => {
                (station.from, simd.load(&station.point) - simd.load(&station.reach))
            }
            None => ((tree.freedoms.len() + index) as u32, simd.splat(0.0)),
        };
        for (station, j) in self.stations[link.freedoms()].iter_mut().zip(link.first..) {
            (station.reach, station.from) = ((simd.load(&station.point) - last).lanes(), from);
            (from, last) = (j, simd.load(&station.point));
        }
        let (placed, own, rotation) =
            (&mut self.placed[index], &link.mass.inertia.data.0, &pose.rotation().data.0);
        (placed.center, placed.mass) = (pose.center() - self.origin, link.mass.mass);
        let center = simd.vector(&placed.center);
        placed.station = Station { point: center.lanes(), reach: (center - last).lanes(), from };

        let axes = [
            simd.vector(&rotation[0].into()),
            simd.vector(&rotation[1].into()),
            simd.vector(&rotation[2].into()),
        ];
        let half = [weighted(axes, own[0]), weighted(axes, own[1]), weighted(axes, own[2])];
        for k in 0..3 {
            placed.inertia[k] =
                weighted(half, [rotation[0][k], rotation[1][k], rotation[2][k]]).lanes();
        }
        let rigid = Rigid::new(placed.mass, center, &placed.inertia);
        match &mut self.inertias[link.freedoms()] {
            [between @ .., last] => {
                between.fill(Rigid::default());
                *last = rigid;
            }
            [] if link.node > 0 => self.inertias[link.node as usize - 1].add(simd, &rigid),
            [] => {}
        }
    }

    fn place_free(&mut self, link: &Link, pose: &BodyPose) -> [Lanes; 2] {
        let (first, center) = (link.first as usize, pose.center() - self.origin);
        for k in 0..3 {
            let axis = Vec3::ith(k, 1.0);
            (self.subspaces[first + k], self.stations[first + k].point) =
                (Six::new(&axis, &Vec3::zeros()), Lanes::of(&center));
            self.set_turning(first + 3 + k, &center, &axis);
        }
        [Lanes(pose.orientation().coords.into()), Lanes::of(&center)]
    }

    #[inline(always)]
    pub(crate) fn set_turning(&mut self, freedom: usize, pivot: &Vec3, axis: &Vec3) {
        (self.subspaces[freedom], self.stations[freedom].point) =
            (Six::new(&pivot.cross(axis), axis), Lanes::of(pivot));
    }

    #[inline(always)]
    fn place_on_axes<S: Simd>(
        &mut self,
        simd: S,
        (tree, link): (&Tree, &Link),
        q: &[f64],
        poses: &[BodyPose],
        turn_ball: &impl Fn(&Link, &Quat) -> Option<Quat>,
    ) -> [Lanes; 2] {
        let (mut turn, mut pivot) = match self.ends.get(link.parent_link as usize) {
            Some([turn, pivot]) => {
                let turn = simd.load(turn);
                (turn, simd.load(pivot) + turn.rotate(simd.vector(&link.anchor)))
            }
            None => {
                let base = &poses[link.parent as usize];
                let pivot = (base.center() - self.origin) + base.arm(&link.anchor);
                (simd.quaternion(base.orientation()), simd.vector(&pivot))
            }
        };
        let (rest, mut frame, mut given) = (simd.quaternion(&link.rest), turn, turn);
        if let Some(half_turned) = &link.half_turned {
            let j = link.first as usize;
            let (axis, [sin, cos]) =
                (turn.rotate(simd.vector(&tree.freedoms[j].axis)), &self.halves[j / 4]);
            let own = (rest * simd.splat(cos.0[j % 4]))
                .plus(simd.load(half_turned), simd.splat(sin.0[j % 4]));
            self.subspaces[j] = Six([pivot.cross(axis).lanes(), axis.lanes()]);
            self.stations[j].point = pivot.lanes();
            return [turn.compose(own).lanes(), pivot.lanes()];
        }
        if link.has_ball {
            let turned = turn_ball(link, &turn.quaternion());
            given = simd.quaternion(&turned.unwrap_or(*poses[link.body as usize].orientation()));
        }
        let own =
            self.subspaces[link.freedoms()].iter_mut().zip(&mut self.stations[link.freedoms()]);
        for (k, ((subspace, station), (freedom, q))) in
            own.zip(tree.freedoms[link.freedoms()].iter().zip(&q[link.freedoms()])).enumerate()
        {
            if k > 0 {
                pivot = pivot + frame.rotate(simd.vector(&freedom.offset));
            }
            if let Kind::Ball { turns_axes } = freedom.kind {
                turn = given.compose(rest * Wide(simd, [-1.0, -1.0, -1.0, 1.0]));
                frame = if turns_axes { turn } else { frame };
            } else if freedom.kind == Kind::Slide {
                frame = turn;
            }
            let local = simd.vector(&freedom.axis);
            let axis = frame.rotate(local);
            station.point = pivot.lanes();
            if freedom.kind == Kind::Slide {
                (*subspace, pivot) =
                    (Six([axis.lanes(), Lanes::ZERO]), pivot.plus(axis, simd.splat(*q)));
                continue;
            }
            *subspace = Six([pivot.cross(axis).lanes(), axis.lanes()]);
            if freedom.kind == Kind::Hinge {
                let j = link.first as usize + k;
                let (sin, cos) = (self.halves[j / 4][0].0[j % 4], self.halves[j / 4][1].0[j % 4]);
                turn = turn.turned(local * simd.splat(sin), simd.splat(cos));
                frame = turn;
            }
        }
        [if link.has_ball { given } else { turn.compose(rest) }.lanes(), pivot.lanes()]
    }

    /// S solves [J; J_q] S = [0; E].
    fn place_general(
        &mut self,
        link: &Link,
        coordinates: &[f64],
        poses: &mut [BodyPose],
    ) -> [Lanes; 2] {
        let Some(joint) = link.general.as_deref() else { return [Lanes::ZERO; 2] };
        let (own, body) = (&coordinates[link.freedoms()], link.body as usize);
        let mut pose = link.general_pose(&poses[link.parent as usize], own);
        let turn = Portable
            .quaternion(&pose.rotation)
            .beside(Portable.quaternion(poses[body].orientation()));
        pose.rotation = turn.quaternion();
        poses[body] = BodyPose::new(&pose, link.mass.center);

        let bodies = link.joint_bodies();
        let context = Context::new(poses, &bodies).with_last_coordinates(own);
        let inverse =
            stacked_jacobian(joint, &context, link.slot.into()).and_then(|j| j.try_inverse());
        let (inverse, center) = (inverse.unwrap_or_default(), poses[body].center() - self.origin);
        for (j, column) in link.freedoms().zip(&inverse.data.0[6 - own.len()..]) {
            (self.subspaces[j], self.stations[j].point) =
                (Six::from_twist(&(*column).into(), &center), Lanes::of(&center));
        }
        [turn.lanes(), Lanes::of(&center)]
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

/// Σ weights[k] · vectors[k].
#[inline(always)]
fn weighted<S: Simd>([a, b, c]: [Wide<S>; 3], weights: [f64; 3]) -> Wide<S> {
    (a * a.0.splat(weights[0])).plus(b, a.0.splat(weights[1])).plus(c, a.0.splat(weights[2]))
}
