//! Building and editing a model.

use std::collections::BTreeMap;

use linkwork_constraints::{Prescribed, Profile, Transmission};
use linkwork_math::{Pose, Vec3};

use super::handles::Table;
use super::sensing::Sensing;
use crate::error::{about, finite, not_negative, positive, require};
use crate::{
    Actuator, ActuatorId, Adhesion, Body, BodyId, Collider, ColliderId, ContactPair, Coordinate,
    CoordinateId, Error, Frame, FrameId, Joint, JointId, Keyframe, Load, LoadId, Material, Model,
    Motion,
};

/// A model in the making. Each item is checked as it is added.
#[derive(Clone, Debug)]
pub struct ModelBuilder {
    pub(crate) name: String,
    pub(crate) gravity: Vec3,
    pub(crate) timestep: f64,
    pub(crate) bodies: Table<BodyId, Body>,
    pub(crate) frames: Table<FrameId, Frame>,
    pub(crate) colliders: Table<ColliderId, Collider>,
    pub(crate) joints: Table<JointId, Joint>,
    pub(crate) actuators: Table<ActuatorId, Actuator>,
    pub(crate) loads: Table<LoadId, Load>,
    pub(crate) exclusions: Vec<[BodyId; 2]>,
    pub(crate) collider_exclusions: Vec<[ColliderId; 2]>,
    pub(crate) pairs: Vec<ContactPair>,
    pub(crate) keyframes: Vec<Keyframe>,
    /// See [`mark_corrected`](Self::mark_corrected).
    pub(crate) is_corrected: bool,
    pub(crate) sensing: Sensing,
    /// The name and the mass that each body had before `body_mut` lent it out.
    changed_bodies: BTreeMap<BodyId, (String, f64)>,
    /// While a running simulation is edited, where its bodies are. Ascending.
    pub(crate) current_poses: Vec<(BodyId, Pose)>,
}

impl ModelBuilder {
    /// A model of the world body alone, with 9.81 m/s² of gravity along −z and a step of 1/240 s.
    pub fn new(name: impl Into<String>) -> Self {
        let mut bodies = Table::default();
        bodies.add(Body::fixed("world"));
        Self {
            name: name.into(),
            gravity: Vec3::new(0.0, 0.0, -9.81),
            timestep: 1.0 / 240.0,
            bodies,
            frames: Table::default(),
            colliders: Table::default(),
            joints: Table::default(),
            actuators: Table::default(),
            loads: Table::default(),
            exclusions: Vec::new(),
            collider_exclusions: Vec::new(),
            pairs: Vec::new(),
            keyframes: Vec::new(),
            is_corrected: false,
            sensing: Sensing::default(),
            changed_bodies: BTreeMap::new(),
            current_poses: Vec::new(),
        }
    }

    /// For a file reader: the release that wrote version 1 snapshots took wrong numbers from this
    /// file, so such a snapshot is recognised by the model's names and structure alone.
    #[doc(hidden)]
    pub fn mark_corrected(&mut self) {
        self.is_corrected = true;
    }

    /// Sets the acceleration of gravity, m/s².
    pub fn set_gravity(&mut self, gravity: Vec3) -> Result<(), Error> {
        about("model", &self.name, finite("gravity", &gravity))?;
        self.gravity = gravity;
        Ok(())
    }

    /// Sets the step that simulations of this model start with, s.
    pub fn set_timestep(&mut self, timestep: f64) -> Result<(), Error> {
        about("model", &self.name, positive("the time step", timestep))?;
        self.timestep = timestep;
        Ok(())
    }

    /// Adds a body.
    pub fn add_body(&mut self, body: Body) -> Result<BodyId, Error> {
        about("body", &body.name, body.check())?;
        Ok(self.bodies.add(body))
    }

    /// Adds a named frame.
    pub fn add_frame(&mut self, frame: Frame) -> Result<FrameId, Error> {
        self.check_frame(&frame)?;
        Ok(self.frames.add(frame))
    }

    /// Adds a shape to a body.
    pub fn add_collider(&mut self, collider: Collider) -> Result<ColliderId, Error> {
        self.check_collider(&collider)?;
        Ok(self.colliders.add(collider))
    }

    /// Adds a joint, which must act on at least one moving body.
    pub fn add_joint(&mut self, mut joint: Joint) -> Result<JointId, Error> {
        self.check_joint(&joint, self.joints.items.len())?;
        joint.name_coordinates();
        Ok(self.joints.add(joint))
    }

    /// Adds a joint that makes a coordinate follow a profile. Its one
    /// [multiplier](crate::Simulation::multipliers) is the force that this takes.
    pub fn prescribe(
        &mut self,
        name: impl Into<String>,
        coordinate: impl Into<CoordinateId>,
        profile: Profile,
    ) -> Result<JointId, Error> {
        let id = coordinate.into();
        let (joint, offset) = (self.joints.get(id.joint())?, self.coordinate(id)?.offset);
        let cause = "is a coupling, which cannot be prescribed; prescribe one of its terms";
        let refuse = || Error::invalid(format!("joint {:?}", joint.name), cause);
        let driver =
            Prescribed::new(joint.constraint().ok_or_else(refuse)?.clone(), id.index(), profile);
        let driver = Joint::new(name, joint.bodies(), driver.with_offset(offset));
        self.add_joint(Joint { bodies_collide: true, closes_loop: true, ..driver })
    }

    /// Adds an actuator. Controls are given in the order in which actuators were added.
    pub fn add_actuator(&mut self, actuator: Actuator) -> Result<ActuatorId, Error> {
        self.check_actuator(&actuator)?;
        Ok(self.actuators.add(actuator))
    }

    /// Adds an actuator by which the contacts of some surfaces pull with `gain` times its control in all,
    /// N. Every actuator has a coordinate, so this adds a joint of the same name that holds nothing.
    pub fn add_adhesion(
        &mut self,
        name: &str,
        surfaces: Adhesion,
        gain: f64,
    ) -> Result<ActuatorId, Error> {
        about("actuator", name, not_negative("the gain", gain))?;
        self.check_adhesion(surfaces)?;
        let host = [surfaces.body]
            .into_iter()
            .chain(self.bodies.iter().map(|own| own.0))
            .find(|&body| self.moves(&[body]).unwrap_or(false));
        let host =
            host.ok_or_else(|| Error::invalid(format!("actuator {name:?}"), "no body can move"))?;
        let idle =
            Transmission::thrust([Pose::identity(); 2], Vec3::zeros(), Vec3::zeros(), [false; 2]);
        let joint = self.add_joint(Joint::new(name, &[BodyId::WORLD, host], idle))?;
        let (gain, adhesion) = ([gain, 0.0, 0.0], Some(surfaces));
        self.add_actuator(Actuator { gain, adhesion, ..Actuator::motor(name, joint, 0.0) })
    }

    /// Adds a force on bodies.
    pub fn add_load(&mut self, load: Load) -> Result<LoadId, Error> {
        about("load", &load.name, require(self.moves(&load.bodies)?, NOTHING_MOVES))?;
        Ok(self.loads.add(load))
    }

    /// Adds a named starting state.
    pub fn add_keyframe(&mut self, keyframe: Keyframe) -> Result<(), Error> {
        about("keyframe", &keyframe.name, keyframe.check())?;
        keyframe.bodies.iter().try_for_each(|entry| self.bodies.index(entry.0).map(drop))?;
        keyframe.coordinates.iter().try_for_each(|entry| self.coordinate(entry.0).map(drop))?;
        keyframe.actuators.iter().try_for_each(|entry| self.actuators.index(entry.0).map(drop))?;
        self.keyframes.push(keyframe);
        Ok(())
    }

    /// Keeps two bodies from touching.
    pub fn exclude_contact(&mut self, bodies: [BodyId; 2]) -> Result<(), Error> {
        self.moves(&bodies)?;
        self.exclusions.push(bodies);
        Ok(())
    }

    /// Keeps two colliders from touching, while the rest of their bodies still may.
    pub fn exclude_colliders(&mut self, colliders: [ColliderId; 2]) -> Result<(), Error> {
        colliders.iter().try_for_each(|&collider| self.colliders.index(collider).map(drop))?;
        self.collider_exclusions.push(colliders);
        Ok(())
    }

    /// Makes two colliders touch with `material`, whatever their filters and exclusions say.
    pub fn add_contact_pair(
        &mut self,
        colliders: [ColliderId; 2],
        material: Material,
    ) -> Result<(), Error> {
        let (a, b) = (self.colliders.get(colliders[0])?, self.colliders.get(colliders[1])?);
        let check =
            require(a.body != b.body, "both colliders are on one body").and(material.check());
        about("contact pair of", &a.name, check)?;
        self.pairs.push(ContactPair { colliders, material });
        Ok(())
    }

    /// A body added before.
    pub fn body(&self, body: BodyId) -> Result<&Body, Error> {
        self.bodies.get(body)
    }

    /// A frame added before.
    pub fn frame(&self, frame: FrameId) -> Result<&Frame, Error> {
        self.frames.get(frame)
    }

    /// A joint added before.
    pub fn joint(&self, joint: JointId) -> Result<&Joint, Error> {
        self.joints.get(joint)
    }

    /// A body, to change. [`build`](Self::build) checks it again.
    pub fn body_mut(&mut self, body: BodyId) -> Result<&mut Body, Error> {
        about("body", "world", require(body != BodyId::WORLD, "cannot be changed"))?;
        let item = self.bodies.get_mut(body)?;
        self.changed_bodies.entry(body).or_insert_with(|| (item.name.clone(), item.mass.mass));
        Ok(item)
    }

    /// A collider, to change. [`build`](Self::build) checks it again.
    pub fn collider_mut(&mut self, collider: ColliderId) -> Result<&mut Collider, Error> {
        self.colliders.get_mut(collider)
    }

    /// A joint, to change. [`build`](Self::build) checks it again.
    pub fn joint_mut(&mut self, joint: JointId) -> Result<&mut Joint, Error> {
        self.joints.get_mut(joint)
    }

    /// Puts another collider in one's place, if it passes the checks.
    pub fn replace_collider(&mut self, id: ColliderId, collider: Collider) -> Result<(), Error> {
        self.check_collider(&collider)?;
        self.colliders.get_mut(id).map(|own| *own = collider)
    }

    /// Puts another joint in one's place, if it passes the checks.
    pub fn replace_joint(&mut self, id: JointId, joint: Joint) -> Result<(), Error> {
        self.check_joint(&joint, self.joints.index(id)?)?;
        self.joints.get_mut(id).map(|own| *own = joint)
    }

    /// An actuator, to change. [`build`](Self::build) checks it again.
    pub fn actuator_mut(&mut self, actuator: ActuatorId) -> Result<&mut Actuator, Error> {
        self.actuators.get_mut(actuator)
    }

    /// The frame that is at `world` when the model starts (or now, inside
    /// [`Simulation::edit`](crate::Simulation::edit)), as each of two bodies sees it. A joint built
    /// from these starts closed, with its coordinates at zero.
    pub fn joint_frames(&self, bodies: [BodyId; 2], world: &Pose) -> Result<[Pose; 2], Error> {
        let local = |body: BodyId| {
            let start = &self.bodies.get(body)?.pose;
            let current = self.current_poses.binary_search_by_key(&body, |entry| entry.0);
            Ok::<_, Error>(current.map_or(start, |k| &self.current_poses[k].1).inv_mul(world))
        };
        Ok([local(bodies[0])?, local(bodies[1])?])
    }

    /// Removes a body, with everything that refers to it.
    pub fn remove_body(&mut self, body: BodyId) -> Result<(), Error> {
        self.body_mut(body)?;
        self.bodies.remove(body).map(|()| self.remove_orphans())
    }

    /// Removes a joint, with the couplings and actuators on its coordinates.
    pub fn remove_joint(&mut self, joint: JointId) -> Result<(), Error> {
        self.joints.remove(joint).map(|()| self.remove_orphans())
    }

    /// Removes a collider.
    pub fn remove_collider(&mut self, collider: ColliderId) -> Result<(), Error> {
        self.colliders.remove(collider).map(|()| self.remove_orphans())
    }

    /// Removes an actuator.
    pub fn remove_actuator(&mut self, actuator: ActuatorId) -> Result<(), Error> {
        self.actuators.remove(actuator).map(|()| self.remove_orphans())
    }

    /// Removes a load.
    pub fn remove_load(&mut self, load: LoadId) -> Result<(), Error> {
        self.loads.remove(load)
    }

    /// Finishes the model.
    pub fn build(mut self) -> Result<Model, Error> {
        self.bodies.items.iter().try_for_each(|body| about("body", &body.name, body.check()))?;
        self.colliders.items.iter().try_for_each(|collider| self.check_collider(collider))?;
        self.joints
            .items
            .iter()
            .enumerate()
            .try_for_each(|(k, joint)| self.check_joint(joint, k))?;
        self.actuators.items.iter().try_for_each(|actuator| self.check_actuator(actuator))?;
        self.frames.items.iter().try_for_each(|frame| self.check_frame(frame))?;
        self.sensing.sensors.items.iter().try_for_each(|sensor| self.check_sensor(sensor))?;
        self.joints.items.iter_mut().for_each(Joint::name_coordinates);
        self.update_changed_links()?;
        self.add_missing_links()?;
        self.current_poses = Vec::new();
        Model::compile(self)
    }

    pub(crate) fn coordinate(&self, id: CoordinateId) -> Result<&Coordinate, Error> {
        let joint = self.joints.get(id.joint())?;
        joint.coordinates.get(id.index()).ok_or_else(|| {
            let cause =
                format!("has {} coordinates, so none at {}", joint.coordinates.len(), id.index());
            Error::invalid(format!("joint {:?}", joint.name), cause)
        })
    }

    /// Whether any of these bodies is a moving one.
    fn moves(&self, bodies: &[BodyId]) -> Result<bool, Error> {
        bodies
            .iter()
            .try_fold(false, |any, &body| Ok(any | (self.body(body)?.motion == Motion::Moving)))
    }

    fn check_frame(&self, frame: &Frame) -> Result<(), Error> {
        self.bodies.index(frame.body)?;
        frame.parent.iter().try_for_each(|&link| self.frames.index(link).map(drop))?;
        frame.path.iter().try_for_each(|axis| self.coordinate(axis.coordinate).map(drop))?;
        about("frame", &frame.name, frame.check())
    }

    fn check_collider(&self, collider: &Collider) -> Result<(), Error> {
        let body = self.body(collider.body)?;
        collider.link.iter().try_for_each(|&link| self.frames.index(link).map(drop))?;
        match collider.name.as_str() {
            "" => about("a collider of body", &body.name, collider.check()),
            name => about("collider", name, collider.check()),
        }
    }

    /// Checks a joint that is, or will be, at `place` among the joints.
    fn check_joint(&self, joint: &Joint, place: usize) -> Result<(), Error> {
        let moves = self.moves(joint.bodies())? || !joint.terms().is_empty();
        about("joint", &joint.name, joint.check().and(require(moves, NOTHING_MOVES)))?;
        joint.links.iter().flatten().try_for_each(|&link| self.frames.index(link).map(drop))?;
        for (term, _) in joint.terms() {
            self.coordinate(*term)?;
            let is_earlier = self.joints.index(term.joint())? < place;
            about("joint", &joint.name, require(is_earlier, "couples a joint added after it"))?;
        }
        Ok(())
    }

    fn check_actuator(&self, actuator: &Actuator) -> Result<(), Error> {
        self.coordinate(actuator.coordinate)?;
        actuator.adhesion.map_or(Ok(()), |surfaces| self.check_adhesion(surfaces))?;
        about("actuator", &actuator.name, actuator.check())
    }

    fn check_adhesion(&self, Adhesion { body, link }: Adhesion) -> Result<(), Error> {
        self.bodies.index(body)?;
        link.map_or(Ok(()), |link| self.frames.index(link).map(drop))
    }

    fn add_missing_links(&mut self) -> Result<(), Error> {
        let mut has_link = vec![false; self.bodies.items.len()];
        for frame in self.frames.items.iter().filter(|frame| frame.link_mass.is_some()) {
            has_link[self.bodies.index(frame.body)?] |= frame.path.is_empty();
        }
        for ((id, body), _) in self.bodies.iter().zip(has_link).skip(1).filter(|(_, has)| !has) {
            self.frames.add(Frame::link(&body.name, id, Pose::identity(), body.mass.mass));
        }
        Ok(())
    }

    /// A link that stood for a whole body follows a change of that body's name or mass.
    fn update_changed_links(&mut self) -> Result<(), Error> {
        let changed = std::mem::take(&mut self.changed_bodies);
        for frame in &mut self.frames.items {
            let was_whole = |(name, mass): &(String, f64)| {
                frame.name == *name && frame.link_mass == Some(*mass)
            };
            if changed.get(&frame.body).is_some_and(was_whole) {
                let body = self.bodies.get(frame.body)?;
                (frame.name, frame.link_mass) = (body.name.clone(), Some(body.mass.mass));
            }
        }
        Ok(())
    }

    /// Removes whatever refers to something that is gone.
    fn remove_orphans(&mut self) {
        let all_exist = |bodies: &[BodyId]| bodies.iter().all(|&body| self.bodies.contains(body));
        self.joints.retain(|joint| all_exist(joint.bodies()));
        // Couplings may rest on couplings, so removing one can orphan the next.
        loop {
            let is_orphan =
                |joint: &Joint| joint.terms().iter().any(|t| !self.joints.contains(t.0.joint()));
            let Some((orphan, _)) = self.joints.iter().find(|(_, joint)| is_orphan(joint)) else {
                break;
            };
            self.joints.remove(orphan).ok();
        }
        let exists = |coordinate: CoordinateId| self.joints.contains(coordinate.joint());
        self.frames.retain(|f| all_exist(&[f.body]) && f.path.iter().all(|a| exists(a.coordinate)));
        self.colliders.retain(|collider| all_exist(&[collider.body]));
        let has_surfaces = |own: Adhesion| {
            all_exist(&[own.body]) && own.link.is_none_or(|link| self.frames.contains(link))
        };
        self.actuators
            .retain(|own| exists(own.coordinate) && own.adhesion.is_none_or(has_surfaces));
        self.loads.retain(|load| all_exist(&load.bodies));
        self.exclusions.retain(|bodies| all_exist(bodies));
        self.collider_exclusions.retain(|ids| ids.iter().all(|&id| self.colliders.contains(id)));
        self.pairs.retain(|pair| pair.colliders.iter().all(|&id| self.colliders.contains(id)));
        for keyframe in &mut self.keyframes {
            keyframe.bodies.retain(|entry| all_exist(&[entry.0]));
            keyframe.coordinates.retain(|entry| exists(entry.0));
            keyframe.actuators.retain(|entry| self.actuators.contains(entry.0));
        }
        self.remove_orphaned_sensors();
        self.forget_removed_links();
    }
}

const NOTHING_MOVES: &str = "none of its bodies can move";
