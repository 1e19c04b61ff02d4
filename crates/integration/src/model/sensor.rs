//! What a sensor measures, and of what.

use crate::error::{Check, not_negative, require};
use crate::{ActuatorId, BodyId, ColliderId, CoordinateId, Error, FrameId};

/// The most numbers that one sensor gives.
const MOST_NUMBERS: usize = 1 << 24;

/// What a sensor is on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Target {
    /// Nothing in particular.
    None,
    /// A body's own frame, or its first link.
    Body(BodyId),
    /// A link, a site or any other frame.
    Frame(FrameId),
    /// A collider, or its frame.
    Collider(ColliderId),
    /// A coordinate of a joint or a tendon; for a ball joint, the first of its three.
    Coordinate(CoordinateId),
    /// An actuator.
    Actuator(ActuatorId),
}

macro_rules! targets {
    ($($variant:ident: $id:ty),*) => {$(
        impl From<$id> for Target {
            fn from(id: $id) -> Self {
                Self::$variant(id.into())
            }
        }
    )*};
}
targets!(Body: BodyId, Frame: FrameId, Collider: ColliderId, Actuator: ActuatorId);
targets!(Coordinate: CoordinateId, Coordinate: crate::JointId);

/// The targets that a kind of sensor takes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Takes {
    Nothing,
    /// A body, a frame or a collider.
    Place,
    /// The same, and perhaps another as the reference.
    Places,
    /// A place that is fixed in its body.
    Mount,
    /// A site.
    Zone,
    /// Up to two places.
    Sides,
    Coordinate,
    Ball,
    Actuator,
}

/// Defines an enum whose variants have the words that MJCF uses for them.
macro_rules! named {
    ($(#[$doc:meta])* $type:ident = $noun:literal { $($(#[$own:meta])* $variant:ident = $($word:literal)|+,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum $type {
            $($(#[$own])* $variant,)*
        }

        impl $type {
            /// Its word, as MJCF has it.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => [$($word),+][0],)*
                }
            }
        }

        impl std::str::FromStr for $type {
            type Err = Error;

            fn from_str(word: &str) -> Result<Self, Error> {
                match word {
                    $($($word)|+ => Ok(Self::$variant),)*
                    _ => Err(Error::unknown_name($noun, word, [$($($word),+),*])),
                }
            }
        }
    };
}

named! {
    /// What a [`Sensor`] measures. The first six are in the axes of the sensor's frame.
    SensorKind = "kind of sensor" {
        /// Acceleration less gravity.
        Accelerometer = "accelerometer",
        /// Angular velocity.
        Gyro = "gyro",
        /// Velocity.
        Velocimeter = "velocimeter",
        /// The model's magnetic field.
        Magnetometer = "magnetometer",
        /// The force on the frame's link from the link above.
        Force = "force",
        /// The torque on the frame's link from the link above, about the frame.
        Torque = "torque",
        /// The sum of the normal forces on a site's link within the site's shape.
        Touch = "touch",
        /// The chosen data of the contacts between the target and the reference.
        Contact = "contact",
        /// The chosen data of what lies along the frame's z axis.
        Rangefinder = "rangefinder",
        /// The time.
        Clock = "clock",
        /// A coordinate's value.
        JointPosition = "jointpos" | "tendonpos",
        /// A coordinate's rate.
        JointVelocity = "jointvel" | "tendonvel",
        /// The force that all actuators put on a coordinate, through tendons too.
        JointActuatorForce = "jointactuatorfrc",
        /// The sum of the forces of the actuators on a coordinate, before their gears.
        TendonActuatorForce = "tendonactuatorfrc",
        /// A ball joint's rotation, as w, x, y, z.
        BallOrientation = "ballquat",
        /// A ball joint's three rates.
        BallVelocity = "ballangvel",
        /// How far a coordinate is inside its limits, if that is negative.
        LimitPosition = "jointlimitpos" | "tendonlimitpos",
        /// The rate at which a coordinate leaves the limit that it is at.
        LimitVelocity = "jointlimitvel" | "tendonlimitvel",
        /// The size of a limit's force.
        LimitForce = "jointlimitfrc" | "tendonlimitfrc",
        /// An actuator's length.
        ActuatorPosition = "actuatorpos",
        /// The rate of that length.
        ActuatorVelocity = "actuatorvel",
        /// An actuator's force before its gear.
        ActuatorForce = "actuatorfrc",
        /// A frame's origin, in the reference or else the world, as for the next six.
        FramePosition = "framepos",
        /// A frame's orientation, as w, x, y, z.
        FrameOrientation = "framequat",
        /// A frame's x axis.
        FrameXAxis = "framexaxis",
        /// A frame's y axis.
        FrameYAxis = "frameyaxis",
        /// A frame's z axis.
        FrameZAxis = "framezaxis",
        /// The velocity of a frame's origin.
        FrameVelocity = "framelinvel",
        /// A frame's angular velocity.
        FrameAngularVelocity = "frameangvel",
        /// The acceleration of a frame's origin less gravity, in world axes.
        FrameAcceleration = "framelinacc",
        /// A frame's angular acceleration, in world axes.
        FrameAngularAcceleration = "frameangacc",
        /// The centre of mass of a link and all below it.
        SubtreeCenter = "subtreecom",
        /// The velocity of that centre.
        SubtreeVelocity = "subtreelinvel",
        /// The angular momentum about that centre.
        SubtreeAngularMomentum = "subtreeangmom",
        /// Zeros, one a slot, which keep the place of a sensor that is not computed.
        Blank = "blank",
    }
}

named! {
    /// One item of what a contact sensor or a rangefinder reports.
    SensorDatum = "sensor datum" {
        /// The number of contacts that match.
        Found = "found",
        /// The force on the second side, along the normal, the tangent and their cross product.
        Force = "force",
        /// The torque on the second side, in the same axes.
        Torque = "torque",
        /// A contact's gap, or the distance along a ray, which is −1 for a miss.
        Distance = "dist" | "depth",
        /// The point of the contact or the hit, in the world.
        Point = "pos" | "point",
        /// The normal from the first side to the second, or out of the surface that was hit.
        Normal = "normal",
        /// A contact's first tangent.
        Tangent = "tangent",
        /// The second side's velocity relative to the first, in the axes of the force.
        Velocity = "linvel",
        /// The same for the angular velocity.
        AngularVelocity = "angvel",
        /// The direction of a ray that hit.
        Direction = "dir",
        /// The origin of a ray.
        Origin = "origin",
    }
}

named! {
    /// Which contacts fill a contact sensor's slots.
    Reduction = "reduction" {
        /// The first ones.
        First = "none",
        /// Those of least gap.
        Deepest = "mindist",
        /// Those of greatest force.
        Strongest = "maxforce",
        /// One that stands for all, at their force-weighted centre and in world axes.
        Net = "netforce",
    }
}

impl SensorKind {
    pub(crate) fn takes(self) -> Takes {
        use SensorKind::*;
        match self {
            Clock | Blank => Takes::Nothing,
            Gyro | Velocimeter | Magnetometer | Force | Torque | Rangefinder => Takes::Place,
            SubtreeCenter | SubtreeVelocity | SubtreeAngularMomentum => Takes::Place,
            FramePosition | FrameOrientation | FrameXAxis | FrameYAxis => Takes::Places,
            FrameZAxis | FrameVelocity | FrameAngularVelocity => Takes::Places,
            Accelerometer | FrameAcceleration | FrameAngularAcceleration => Takes::Mount,
            Touch => Takes::Zone,
            Contact => Takes::Sides,
            JointPosition | JointVelocity | JointActuatorForce => Takes::Coordinate,
            TendonActuatorForce | LimitPosition | LimitVelocity | LimitForce => Takes::Coordinate,
            BallOrientation | BallVelocity => Takes::Ball,
            ActuatorPosition | ActuatorVelocity | ActuatorForce => Takes::Actuator,
        }
    }

    /// Whether it reports on the last step, and not on the present state.
    pub(crate) fn is_of_last_step(self) -> bool {
        use SensorKind::*;
        self.needs_last_step()
            || matches!(self, ActuatorForce | JointActuatorForce | TendonActuatorForce | LimitForce)
    }

    /// Whether it reads how the bodies lay and moved during the last step.
    pub(crate) fn needs_last_step(self) -> bool {
        matches!(self.takes(), Takes::Mount | Takes::Zone | Takes::Sides)
            || matches!(self, Self::Force | Self::Torque)
    }
}

/// A measurement, which is computed only when it is read.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Sensor {
    /// For look-up and recordings.
    pub name: String,
    /// What it measures.
    pub kind: SensorKind,
    /// What it is on. For contacts, the first side, or a site whose shape must hold them.
    pub target: Target,
    /// The frame that a frame's pose or velocity is seen from. For contacts, the second side.
    pub reference: Target,
    /// If positive, the greatest size of each number. Axes, quaternions and contacts ignore it.
    pub cutoff: f64,
    /// What a contact sensor or a rangefinder reports, in order.
    pub data: Vec<SensorDatum>,
    /// How many contacts it reports.
    pub slots: usize,
    /// Which contacts those are.
    pub reduction: Reduction,
    /// Whether each side of a contact takes in all the links below it.
    pub subtrees: [bool; 2],
}

impl Sensor {
    /// A sensor with no reference and no cutoff. A contact sensor reports the number of contacts,
    /// and a rangefinder the distance.
    pub fn new(name: impl Into<String>, kind: SensorKind, target: impl Into<Target>) -> Self {
        let data = match kind {
            SensorKind::Contact => vec![SensorDatum::Found],
            SensorKind::Rangefinder => vec![SensorDatum::Distance],
            _ => Vec::new(),
        };
        Self {
            name: name.into(),
            kind,
            target: target.into(),
            reference: Target::None,
            cutoff: 0.0,
            data,
            slots: 1,
            reduction: Reduction::First,
            subtrees: [false; 2],
        }
    }

    /// The same sensor with a reference frame, or the second side of its contacts.
    #[must_use]
    pub fn relative_to(self, reference: impl Into<Target>) -> Self {
        Self { reference: reference.into(), ..self }
    }

    /// How many numbers it gives.
    pub fn size(&self) -> usize {
        use SensorKind::*;
        let is_scalar = |datum| matches!(datum, SensorDatum::Found | SensorDatum::Distance);
        let slot: usize = match self.kind {
            Contact | Rangefinder => {
                self.data.iter().map(|&d| if is_scalar(d) { 1 } else { 3 }).sum()
            }
            BallOrientation | FrameOrientation => 4,
            kind => match kind.takes() {
                Takes::Nothing | Takes::Zone | Takes::Coordinate | Takes::Actuator => 1,
                _ => 3,
            },
        };
        slot.saturating_mul(self.slots)
    }

    pub(crate) fn check(&self) -> Check {
        use SensorDatum::*;
        not_negative("the cutoff", self.cutoff)?;
        let is_contact = self.kind == SensorKind::Contact;
        let has_slots = is_contact && self.slots > 0 || self.kind == SensorKind::Blank;
        require(has_slots || self.slots == 1, "it must have one slot, or for contacts more")?;
        require(self.size() <= MOST_NUMBERS, "it has more than 2²⁴ numbers")?;
        let is_ray = self.kind == SensorKind::Rangefinder;
        require(!(is_contact || is_ray) || !self.data.is_empty(), "it reports no data")?;
        let is_offered = |datum: &&SensorDatum| match datum {
            Distance | Point | Normal => is_contact || is_ray,
            Direction | Origin => is_ray,
            Velocity | AngularVelocity => is_contact && self.reduction != Reduction::Net,
            Found | Force | Torque | Tangent => is_contact,
        };
        let odd = self.data.iter().find(|datum| !is_offered(datum));
        odd.map_or(Ok(()), |datum| Err(format!("it cannot report {:?}", datum.name())))
    }
}
