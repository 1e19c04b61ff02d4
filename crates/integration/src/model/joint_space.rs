//! The layout of `qpos` and `qvel`: the tree's coordinates and its free bodies, as MJCF orders them.

use std::ops::Range;
use std::sync::Arc;

use linkwork_constraints::Unit;
use linkwork_math::{Quat, Vec3, quat_from_rotation_vector, rotation_vector};
use linkwork_tree::Tree;
use nalgebra::{Quaternion, Vector4};

use super::{Branch, Tracking};
use crate::error::finite;
use crate::{BodyId, CoordinateId, Dynamics, Error, Joint, Model};

/// What a [`JointAddress`] holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum JointKind {
    /// A body's origin and its quaternion (w, x, y, z) in the world. The rates are the origin's
    /// velocity in world axes, and the angular velocity in the body's own.
    Free,
    /// A quaternion, the child's joint frame in the parent's. The rates are the relative angular
    /// velocity in the child's joint frame.
    Ball,
    /// An angle, which counts turns.
    Hinge,
    /// A length.
    Slide,
}

/// Where one joint, in MJCF's sense, lies in `qpos` and `qvel`. A compound joint has several.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct JointAddress {
    /// Its coordinate's name. A free body goes by its own.
    pub name: String,
    /// What its entries mean.
    pub kind: JointKind,
    /// The body that it moves.
    pub body: BodyId,
    /// Its first coordinate. A free body has none, unless it has armature, damping or the like.
    pub coordinate: Option<CoordinateId>,
    /// Its entries of `qpos`.
    pub qpos: Range<usize>,
    /// Its entries of `qvel`, and its columns of a Jacobian.
    pub qvel: Range<usize>,
    /// The limits of a hinge or a slide, infinite where it has none.
    pub range: [f64; 2],
    /// What its entry of `qpos` has beyond the joint's own coordinate.
    pub(crate) offset: f64,
}

impl JointAddress {
    /// The quaternion that ends a free or a ball joint's entries, at unit length.
    pub(crate) fn rotation(&self, qpos: &[f64]) -> Result<Quat, Error> {
        let given = Vector4::from_column_slice(&qpos[self.qpos.end - 4..self.qpos.end]);
        // One that is of unit length to rounding keeps its bits.
        let is_unit = (given.norm_squared() - 1.0).abs() <= 4.0 * f64::EPSILON;
        let unit = if is_unit { given } else { (given / given.amax()).normalize() };
        if !unit.sum().is_finite() {
            return Err(Error::invalid(
                "qpos",
                format!("the quaternion of {:?} is zero", self.name),
            ));
        }
        Ok(Quat::new_unchecked(Quaternion::new(unit[0], unit[1], unit[2], unit[3])))
    }

    /// How many of its entries, from the first, are plain numbers and no quaternion.
    fn scalars(&self) -> usize {
        self.qvel.len() - 3 * (self.qpos.len() - self.qvel.len())
    }
}

pub(crate) fn quaternion_entries(turn: &Quat) -> [f64; 4] {
    [turn.w, turn.i, turn.j, turn.k]
}

/// The whole model as one tree. Lists are by entry of `qvel`.
#[derive(Default)]
pub(crate) struct JointSpace {
    pub addresses: Vec<JointAddress>,
    pub tree: Arc<Tree>,
    /// The entry of each of the tree's freedoms.
    pub places: Arc<[usize]>,
    /// Each joint of the tree, with its first entry.
    pub joints: Vec<(usize, usize)>,
    /// The body that each of those joints places.
    pub bodies: Vec<usize>,
    /// For each of their coordinates, its entry and its place among all coordinates.
    pub coordinates: Vec<[usize; 2]>,
    /// Those of the joints whose coordinates a step does not keep up to date.
    pub untracked: Vec<(usize, usize)>,
    pub armatures: Vec<f64>,
    /// Whether no other joint locks anything, so that every `qpos` closes all joints.
    pub is_open_chain: bool,
}

impl JointSpace {
    /// Joints keep their order, and each free body comes before the joints of later bodies.
    pub fn new(model: &Model) -> Self {
        let (parts, layout, mut space) = (model.parts(), model.layout(), Self::default());
        let placed = |branch: &Branch| layout.bodies_of(branch.joint)[branch.slot] as usize;
        let roots: Vec<usize> =
            model.roots().iter().flat_map(|&id| parts.bodies.index(id)).collect();
        let mut branches = model.branches().to_vec();
        branches.sort_unstable_by_key(|branch| branch.joint);
        let (mut first_of, mut waiting) =
            (vec![0; parts.bodies.items.len()], roots.iter().peekable());
        for branch in branches.iter().map(Some).chain([None]) {
            while let Some(&root) =
                waiting.next_if(|&&root| branch.is_none_or(|b| root < placed(b)))
            {
                first_of[root] = space.armatures.len();
                let name = &parts.bodies.items[root].name;
                space.push(name, JointKind::Free, parts.bodies.handle(root), None);
                space.armatures.extend([0.0; 6]);
            }
            if let Some(branch) = branch {
                first_of[placed(branch)] = space.armatures.len();
                space.bodies.push(placed(branch));
                space.add_joint(model, branch.joint, parts.bodies.handle(placed(branch)));
            }
        }

        let (mut tree, mut places) = (Tree::new(), Vec::new());
        let links = roots.iter().map(|&root| (root, None));
        let mut by_depth: Vec<_> = model.branches().iter().map(|b| (placed(b), Some(b))).collect();
        by_depth.sort_by_key(|link| model.places()[link.0].map(|place| place.depth));
        for (body, branch) in links.chain(by_depth) {
            let mass = &parts.bodies.items[body].mass;
            let joint = branch.and_then(|b| Some((b, parts.joints.items[b.joint].constraint()?)));
            let added = match joint {
                None => tree.add_free(body, mass),
                Some((branch, constraint)) => {
                    let bodies = [0, 1].map(|slot| layout.bodies_of(branch.joint)[slot] as usize);
                    tree.add_posed(bodies, branch.slot, constraint, mass)
                }
            };
            added.expect("the forest has each body once, on a joint that places it");
            places.extend(tree.freedoms_of(body).map(|(_, k)| first_of[body] + k));
        }
        let locking = parts.joints.items.iter().map(|joint| joint.rows().len());
        let in_tree = branches.iter().map(|branch| parts.joints.items[branch.joint].rows().len());
        let is_open_chain = locking.sum::<usize>() == in_tree.sum();
        Self { tree: tree.into(), places: places.into(), is_open_chain, ..space }
    }

    fn add_joint(&mut self, model: &Model, index: usize, body: BodyId) {
        let (joint, id) = (&model.parts().joints.items[index], model.parts().joints.handle(index));
        let (layout, first) = (&model.layout().joints[index], self.armatures.len());
        self.joints.push((index, first));
        self.untracked.extend((layout.tracking < Tracking::Values).then_some((index, first)));
        self.coordinates.extend((first..).zip(layout.coordinates.range()).map(<[_; 2]>::from));
        self.armatures.extend(joint.coordinates.iter().map(|coordinate| coordinate.armature));
        let scalars = joint.coordinates.len() - if ends_in_ball(joint) { 3 } else { 0 };
        let ball =
            joint.coordinates.get(scalars).map(|q| q.name.strip_suffix(".0").unwrap_or(&q.name));
        // MJCF's free joint, if it has mechanics, is read as the slides NAME.x, .y and .z, and a ball.
        let is_free = |name: &&str| {
            let slides = ["x", "y", "z"].map(|axis| format!("{name}.{axis}"));
            joint.bodies() == [BodyId::WORLD, body]
                && joint.coordinates[..scalars].iter().map(|q| &q.name).eq(&slides)
        };
        if let Some(name) = ball.filter(is_free) {
            self.push(name, JointKind::Free, body, Some(id.into()));
            return;
        }
        for (k, coordinate) in joint.coordinates[..scalars].iter().enumerate() {
            let is_angle = joint.coordinate_units()[k] == Unit::Angle;
            let kind = if is_angle { JointKind::Hinge } else { JointKind::Slide };
            let address = self.push(&coordinate.name, kind, body, Some(id.coordinate(k)));
            address.range = coordinate.limits.unwrap_or(address.range);
            address.offset = coordinate.offset;
        }
        if let Some(name) = ball {
            self.push(name, JointKind::Ball, body, Some(id.coordinate(scalars)));
        }
    }

    fn push(
        &mut self,
        name: &str,
        kind: JointKind,
        body: BodyId,
        coordinate: Option<CoordinateId>,
    ) -> &mut JointAddress {
        let (nq, nv) = self.addresses.last().map_or((0, 0), |last| (last.qpos.end, last.qvel.end));
        let (qpos, qvel) = match kind {
            JointKind::Free => (nq..nq + 7, nv..nv + 6),
            JointKind::Ball => (nq..nq + 4, nv..nv + 3),
            JointKind::Hinge | JointKind::Slide => (nq..nq + 1, nv..nv + 1),
        };
        let (name, range) = (name.to_owned(), [f64::NEG_INFINITY, f64::INFINITY]);
        let address = JointAddress { name, kind, body, coordinate, qpos, qvel, range, offset: 0.0 };
        self.addresses.push_mut(address)
    }

    /// The entry of a coordinate, if it is one of the tree's.
    pub fn place_of(&self, model: &Model, id: CoordinateId) -> Result<Option<usize>, Error> {
        let (joint, _) = model.locate(id)?;
        let found = self.joints.binary_search_by_key(&joint, |entry| entry.0);
        Ok(found.ok().map(|k| self.joints[k].1 + id.index()))
    }
}

/// Whether a joint's last three coordinates are a rotation vector, which counts no turns.
fn ends_in_ball(joint: &Joint) -> bool {
    joint.coordinate_units().ends_with(&[Unit::Angle; 3])
        && joint.constraint().is_some_and(|constraint| !constraint.counts_turns())
}

/// Refuses a vector of the wrong length, or with an entry that is not finite.
pub(crate) fn check_vector(name: &str, values: &[f64], length: usize) -> Result<(), Error> {
    if values.len() != length {
        let cause = format!("has {} entries, but the model takes {length}", values.len());
        return Err(Error::invalid(name, cause));
    }
    finite("every entry", values).map_err(|cause| Error::invalid(name, cause))
}

impl Model {
    /// The joints of `qpos` and `qvel`, in order. For a model read from MJCF they are MuJoCo's.
    pub fn joint_addresses(&self) -> &[JointAddress] {
        &self.joint_space().addresses
    }

    /// The first of them that has this name.
    pub fn joint_address(&self, name: &str) -> Result<&JointAddress, Error> {
        let found = self.joint_addresses().iter().find(|address| address.name == name);
        let names = self.joint_addresses().iter().map(|address| address.name.as_str());
        found.ok_or_else(|| Error::unknown_name("joint", name, names))
    }

    /// The length of `qpos`.
    pub fn nq(&self) -> usize {
        self.joint_addresses().last().map_or(0, |last| last.qpos.end)
    }

    /// The length of `qvel`: the freedoms of the joint tree.
    pub fn nv(&self) -> usize {
        self.joint_space().armatures.len()
    }

    /// The length of `act`: the actuators whose activation lags their control.
    pub fn na(&self) -> usize {
        self.actuators().filter(|(_, actuator)| actuator.dynamics != Dynamics::Instant).count()
    }

    /// Where `qpos` ends after a unit of time at the constant rates `motion`.
    pub fn advance_qpos(&self, qpos: &[f64], motion: &[f64]) -> Result<Vec<f64>, Error> {
        check_vector("qpos", qpos, self.nq())?;
        check_vector("motion", motion, self.nv())?;
        let mut end = Vec::with_capacity(qpos.len());
        for address in self.joint_addresses() {
            let (moves, turn) = motion[address.qvel.clone()].split_at(address.scalars());
            end.extend(qpos[address.qpos.clone()].iter().zip(moves).map(|(q, dq)| q + dq));
            if !turn.is_empty() {
                let turn = quat_from_rotation_vector(&Vec3::from_column_slice(turn));
                end.extend(quaternion_entries(&(address.rotation(qpos)? * turn)));
            }
        }
        Ok(end)
    }

    /// The shortest motion with which [`advance_qpos`](Self::advance_qpos) leads from one `qpos` to
    /// another.
    pub fn qpos_difference(&self, from: &[f64], to: &[f64]) -> Result<Vec<f64>, Error> {
        [from, to].iter().try_for_each(|qpos| check_vector("qpos", qpos, self.nq()))?;
        let mut motion = Vec::with_capacity(self.nv());
        for address in self.joint_addresses() {
            motion.extend(address.qpos.clone().take(address.scalars()).map(|k| to[k] - from[k]));
            if motion.len() < address.qvel.end {
                motion.extend(&rotation_vector(
                    &(address.rotation(from)?.inverse() * address.rotation(to)?),
                ));
            }
        }
        Ok(motion)
    }
}
