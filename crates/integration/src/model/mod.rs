//! The constant description of a mechanism.

mod actuator;
mod body;
mod builder;
mod bushing;
mod collider;
mod fingerprint;
#[cfg(feature = "collision")]
mod geometry;
mod handles;
mod hierarchy;
mod joint;
mod joint_space;
mod keyframe;
mod layout;
mod load;
mod material;
mod muscle;
#[cfg(feature = "collision")]
mod outline;
mod parameters;
mod sensing;
mod sensor;
mod softness;
#[cfg_attr(not(feature = "collision"), allow(dead_code))]
mod surfaces;
mod tree;

use std::fmt;
use std::sync::{Arc, OnceLock};

use linkwork_math::Vec3;

pub use actuator::{Actuator, Adhesion, Dynamics};
pub use body::{Body, Frame, FrameAxis, FrameKind, Motion};
pub use builder::ModelBuilder;
pub use collider::{Collider, ContactPair};
pub(crate) use fingerprint::{FNV_START, Fingerprint, fnv};
pub use handles::{
    ActuatorId, BodyId, ColliderId, CoordinateId, FrameId, JointId, LoadId, SensorId,
};
pub(crate) use hierarchy::Hierarchy;
pub use joint::{Coordinate, Coupling, Joint};
pub(crate) use joint::{Relation, polynomial};
pub use joint_space::{JointAddress, JointKind};
pub(crate) use joint_space::{JointSpace, check_vector, quaternion_entries};
pub use keyframe::Keyframe;
pub(crate) use layout::{Inertial, Layout, Tracking};
pub use load::{Force, Load};
pub use material::{Anisotropy, Material};
pub use muscle::Muscle;
#[cfg(feature = "collision")]
pub use outline::JointOutline;
#[cfg(feature = "collision")]
pub use parameters::ParameterKind;
pub use sensor::{Reduction, Sensor, SensorDatum, SensorKind, Target};
pub(crate) use softness::Spring;
pub use softness::{Compliance, Impedance, Softness};
pub(crate) use tree::{Branch, Place};

use crate::Error;
use crate::simulation::InverseMasses;

/// Bodies, joints, shapes and actuators: everything that stays the same during a run. Clones share
/// one copy, so any number of simulations on any threads can use a model.
#[derive(Clone)]
pub struct Model(Arc<Compiled>);

struct Compiled {
    parts: ModelBuilder,
    layout: Layout,
    #[cfg(feature = "collision")]
    geometry: Arc<geometry::Geometry>,
    branches: OnceLock<Vec<Branch>>,
    places: OnceLock<Vec<Option<Place>>>,
    joint_space: OnceLock<JointSpace>,
    hierarchy: OnceLock<Hierarchy>,
    inverse_masses: OnceLock<InverseMasses>,
    /// Whether a sensor needs [`State::last_step`](crate::State).
    records_steps: bool,
    fingerprint: OnceLock<[Fingerprint; 2]>,
}

impl fmt::Debug for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (bodies, joints) = (self.bodies().len(), self.joints().len());
        write!(f, "Model({:?}, {bodies} bodies, {joints} joints)", self.name())
    }
}

macro_rules! accessors {
    ($($all:ident, $one:ident $(, $named:ident)?: $id:ident => $item:ident;)*) => {$(
        #[doc = concat!("Every [`", stringify!($item), "`], in the order added.")]
        pub fn $all(&self) -> impl ExactSizeIterator<Item = ($id, &$item)> + Clone {
            self.parts().$all.iter()
        }

        #[doc = concat!("One [`", stringify!($item), "`].")]
        pub fn $one(&self, id: $id) -> Result<&$item, Error> {
            self.parts().$all.get(id)
        }

        $(#[doc = concat!("The first [`", stringify!($item), "`] of this name.")]
        pub fn $named(&self, name: &str) -> Result<$id, Error> {
            self.parts().$all.named(name, |item| &item.name)
        })?
    )*};
}

impl Model {
    pub(crate) fn compile(parts: ModelBuilder) -> Result<Self, Error> {
        Self::compile_like(parts, None)
    }

    /// Shares the collision scene of `like`, whose shapes and centres of mass must be those of `parts`.
    #[cfg_attr(not(feature = "collision"), expect(unused_variables))]
    fn compile_like(parts: ModelBuilder, like: Option<&Self>) -> Result<Self, Error> {
        Ok(Self(Arc::new(Compiled {
            layout: Layout::new(&parts)?,
            #[cfg(feature = "collision")]
            geometry: match like {
                Some(model) => model.0.geometry.clone(),
                None => geometry::Geometry::new(&parts)?.into(),
            },
            records_steps: parts.sensing.sensors.items.iter().any(|s| s.kind.needs_last_step()),
            parts,
            hierarchy: OnceLock::new(),
            inverse_masses: OnceLock::new(),
            branches: OnceLock::new(),
            places: OnceLock::new(),
            joint_space: OnceLock::new(),
            fingerprint: OnceLock::new(),
        })))
    }

    #[inline]
    pub(crate) fn layout(&self) -> &Layout {
        &self.0.layout
    }

    #[cfg(feature = "collision")]
    #[inline]
    pub(crate) fn geometry(&self) -> &geometry::Geometry {
        &self.0.geometry
    }

    /// Whether both are clones of one model.
    pub fn is_same(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    /// For each body, where it is in the forest, unless it is a root or a base.
    pub(crate) fn places(&self) -> &[Option<Place>] {
        self.0.places.get_or_init(|| tree::places_of(self.branches(), self.layout()))
    }

    pub(crate) fn branches(&self) -> &[Branch] {
        self.0.branches.get_or_init(|| tree::branches(self.parts(), self.layout()))
    }

    #[inline]
    pub(crate) fn joint_space(&self) -> &JointSpace {
        self.0.joint_space.get_or_init(|| JointSpace::new(self))
    }

    pub(crate) fn hierarchy(&self) -> &Hierarchy {
        self.0.hierarchy.get_or_init(|| Hierarchy::new(self))
    }

    pub(crate) fn inverse_masses(&self) -> &InverseMasses {
        self.0.inverse_masses.get_or_init(|| InverseMasses::new(self))
    }

    #[inline]
    pub(crate) fn records_steps(&self) -> bool {
        self.0.records_steps
    }

    /// As snapshots of this version store it.
    pub(crate) fn fingerprint(&self, version: u64) -> Fingerprint {
        let all = || Fingerprint::of_each_version(self.parts(), self.layout());
        self.0.fingerprint.get_or_init(all)[version as usize - 1]
    }

    /// The index of a coordinate's joint, and the coordinate's place among all coordinates.
    #[inline]
    pub(crate) fn locate(&self, id: CoordinateId) -> Result<(usize, usize), Error> {
        self.parts().coordinate(id)?;
        let joint = self.parts().joints.index(id.joint())?;
        Ok((joint, self.layout().joints[joint].coordinates.start() + id.index()))
    }

    /// The coordinates that place bodies, in the order added: the q of joint space. The others
    /// belong to loop closures, tendons and couplings, and follow from these.
    pub fn tree_coordinates(&self) -> Vec<CoordinateId> {
        let of_joint = |&(joint, _): &(usize, usize)| {
            let id = self.parts().joints.handle(joint);
            (0..self.layout().joints[joint].coordinates.len()).map(move |k| id.coordinate(k))
        };
        self.joint_space().joints.iter().flat_map(of_joint).collect()
    }

    /// The joints of the tree, parents first, each with the body that it places.
    pub fn tree_joints(&self) -> impl DoubleEndedIterator<Item = (JointId, BodyId)> {
        self.branches().iter().map(|branch| {
            let joints = &self.parts().joints;
            (joints.handle(branch.joint), joints.items[branch.joint].bodies()[branch.slot])
        })
    }

    /// The moving bodies that no joint of the tree places: free bodies and floating bases.
    pub fn roots(&self) -> Vec<BodyId> {
        let mut is_root: Vec<bool> =
            self.layout().mechanism_of.iter().map(Option::is_some).collect();
        for branch in self.branches() {
            is_root[self.layout().bodies_of(branch.joint)[branch.slot] as usize] = false;
        }
        self.bodies().zip(is_root).filter(|(_, is_root)| *is_root).map(|((id, _), _)| id).collect()
    }

    #[inline]
    pub(crate) fn parts(&self) -> &ModelBuilder {
        &self.0.parts
    }

    /// A builder that holds this model's items under the same handles.
    pub fn to_builder(&self) -> ModelBuilder {
        self.parts().clone()
    }

    /// The model's name.
    pub fn name(&self) -> &str {
        &self.parts().name
    }

    /// The acceleration of gravity, m/s².
    pub fn gravity(&self) -> Vec3 {
        self.parts().gravity
    }

    /// The step that simulations of this model start with, s.
    pub fn timestep(&self) -> f64 {
        self.parts().timestep
    }

    accessors! {
        bodies, body, body_named: BodyId => Body;
        frames, frame: FrameId => Frame;
        colliders, collider, collider_named: ColliderId => Collider;
        joints, joint, joint_named: JointId => Joint;
        actuators, actuator, actuator_named: ActuatorId => Actuator;
        loads, load, load_named: LoadId => Load;
    }

    /// Every coordinate of every joint, in the order added.
    pub fn coordinates(&self) -> impl Iterator<Item = (CoordinateId, &Coordinate)> + Clone {
        self.joints().flat_map(|(id, joint)| {
            joint.coordinates.iter().enumerate().map(move |(k, item)| (id.coordinate(k), item))
        })
    }

    /// One coordinate.
    pub fn coordinate(&self, id: impl Into<CoordinateId>) -> Result<&Coordinate, Error> {
        self.parts().coordinate(id.into())
    }

    /// The first coordinate of this name.
    pub fn coordinate_named(&self, name: &str) -> Result<CoordinateId, Error> {
        let found = self.coordinates().find(|(_, item)| item.name == name).map(|(id, _)| id);
        let names = self.coordinates().map(|(_, item)| item.name.as_str());
        found.ok_or_else(|| Error::unknown_name("coordinate", name, names))
    }

    /// The named starting states.
    pub fn keyframes(&self) -> &[Keyframe] {
        &self.parts().keyframes
    }

    /// The pairs of bodies that were told not to touch.
    pub fn exclusions(&self) -> &[[BodyId; 2]] {
        &self.parts().exclusions
    }

    /// The pairs of colliders that were told not to touch.
    pub fn collider_exclusions(&self) -> &[[ColliderId; 2]] {
        &self.parts().collider_exclusions
    }

    /// The pairs of colliders that were told to touch.
    pub fn contact_pairs(&self) -> &[ContactPair] {
        &self.parts().pairs
    }

    /// The mass of every link, kg.
    pub fn total_mass(&self) -> f64 {
        self.frames().filter_map(|(_, frame)| frame.link_mass).fold(0.0, |sum, mass| sum + mass)
    }
}
