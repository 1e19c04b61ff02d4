//! The constant description of a mechanism.

mod actuator;
mod body;
mod builder;
mod collider;
mod handles;
mod joint;
mod keyframe;
mod load;

use std::sync::Arc;

use linkwork_math::Vec3;

pub use actuator::{Actuator, Dynamics};
pub use body::{Body, Frame, FrameAxis, Motion};
pub use builder::ModelBuilder;
pub use collider::{Collider, ContactPair, Material};
pub use handles::{ActuatorId, BodyId, ColliderId, CoordinateId, FrameId, JointId, LoadId};
pub(crate) use joint::polynomial;
pub use joint::{Coordinate, Coupling, Joint, Relation};
pub use keyframe::Keyframe;
pub use load::{Force, Load};

use crate::Error;

/// Bodies, joints, shapes and actuators: everything that stays the same during a run. Clones share
/// one copy, so any number of simulations on any threads can use a model.
#[derive(Clone, Debug)]
pub struct Model(Arc<Compiled>);

#[derive(Debug)]
struct Compiled {
    parts: ModelBuilder,
}

macro_rules! accessors {
    ($($all:ident, $one:ident, $named:ident: $id:ident => $item:ident;)*) => {$(
        #[doc = concat!("Every [`", stringify!($item), "`], in the order added.")]
        pub fn $all(&self) -> impl ExactSizeIterator<Item = ($id, &$item)> + Clone {
            self.parts().$all.iter()
        }

        #[doc = concat!("One [`", stringify!($item), "`].")]
        pub fn $one(&self, id: $id) -> Result<&$item, Error> {
            self.parts().$all.get(id)
        }

        #[doc = concat!("The first [`", stringify!($item), "`] of this name.")]
        pub fn $named(&self, name: &str) -> Result<$id, Error> {
            self.parts().$all.named(name, |item| &item.name)
        }
    )*};
}

impl Model {
    pub(crate) fn compile(parts: ModelBuilder) -> Result<Self, Error> {
        Ok(Self(Arc::new(Compiled { parts })))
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
        frames, frame, frame_named: FrameId => Frame;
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
        found.ok_or_else(|| Error::UnknownName { kind: "coordinate", name: name.to_owned() })
    }

    /// The named starting states.
    pub fn keyframes(&self) -> &[Keyframe] {
        &self.parts().keyframes
    }

    /// The pairs of bodies that were told not to touch.
    pub fn exclusions(&self) -> &[[BodyId; 2]] {
        &self.parts().exclusions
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
