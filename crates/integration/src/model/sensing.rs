//! A model's sites and sensors: adding, checking and finding them.

use std::ops::Range;

use linkwork_constraints::Unit;
use linkwork_math::{Pose, Vec3};

use super::handles::Table;
use super::sensor::Takes;
use crate::error::{about, finite, require};
use crate::{
    ActuatorId, ColliderId, Error, Frame, FrameId, FrameKind, Model, ModelBuilder, Sensor,
    SensorId, Target,
};

/// A model's sensors, and what only they depend on.
#[derive(Clone, Debug)]
pub(crate) struct Sensing {
    pub sensors: Table<SensorId, Sensor>,
    pub magnetic_field: Vec3,
}

impl Default for Sensing {
    fn default() -> Self {
        Self { sensors: Table::default(), magnetic_field: Vec3::new(0.0, -0.5, 0.0) }
    }
}

fn is_site(frame: &Frame) -> bool {
    frame.link_mass.is_none() && frame.kind != FrameKind::Geom && !frame.name.is_empty()
}

fn find<'a>(
    kind: &'static str,
    name: &str,
    frames: impl Iterator<Item = (FrameId, &'a Frame)> + Clone,
) -> Result<FrameId, Error> {
    let found = frames.clone().find(|(_, frame)| frame.name == name).map(|(id, _)| id);
    found.ok_or_else(|| Error::unknown_name(kind, name, frames.map(|(_, f)| f.name.as_str())))
}

impl ModelBuilder {
    /// Adds a sensor. Its numbers follow those of the sensors added before it.
    pub fn add_sensor(&mut self, sensor: Sensor) -> Result<SensorId, Error> {
        self.check_sensor(&sensor)?;
        Ok(self.sensing.sensors.add(sensor))
    }

    /// Removes a sensor.
    pub fn remove_sensor(&mut self, sensor: SensorId) -> Result<(), Error> {
        self.sensing.sensors.remove(sensor)
    }

    /// Sets the field that magnetometers read, in world axes. It starts as (0, −0.5, 0).
    pub fn set_magnetic_field(&mut self, field: Vec3) -> Result<(), Error> {
        about("model", &self.name, finite("the magnetic field", &field))?;
        self.sensing.magnetic_field = field;
        Ok(())
    }

    /// A frame at `pose` in a link's frame, which moves with that link. It has yet to be added.
    pub fn frame_on(&self, link: FrameId, name: &str, pose: &Pose) -> Result<Frame, Error> {
        let (parent, link) = (Some(link), self.frames.get(link)?);
        Ok(Frame {
            parent,
            path: link.path.clone(),
            ..Frame::new(name, link.body, link.pose * pose)
        })
    }

    /// The first link of this name. A body that has no link gets one only when the model is built.
    pub fn link_named(&self, name: &str) -> Result<FrameId, Error> {
        find("body", name, self.frames.iter().filter(|(_, frame)| frame.link_mass.is_some()))
    }

    /// The first site of this name.
    pub fn site_named(&self, name: &str) -> Result<FrameId, Error> {
        find("site", name, self.frames.iter().filter(|(_, frame)| is_site(frame)))
    }

    /// The first collider of this name.
    pub fn collider_named(&self, name: &str) -> Result<ColliderId, Error> {
        self.colliders.named(name, |collider| &collider.name)
    }

    /// The first actuator of this name.
    pub fn actuator_named(&self, name: &str) -> Result<ActuatorId, Error> {
        self.actuators.named(name, |actuator| &actuator.name)
    }

    /// The first sensor of this name.
    pub fn sensor_named(&self, name: &str) -> Result<SensorId, Error> {
        self.sensing.sensors.named(name, |sensor| &sensor.name)
    }

    fn check_target(&self, target: Target) -> Result<(), Error> {
        match target {
            Target::None => Ok(()),
            Target::Body(id) => self.bodies.index(id).map(drop),
            Target::Frame(id) => self.frames.index(id).map(drop),
            Target::Collider(id) => self.colliders.index(id).map(drop),
            Target::Coordinate(id) => self.coordinate(id).map(drop),
            Target::Actuator(id) => self.actuators.index(id).map(drop),
        }
    }

    pub(super) fn check_sensor(&self, sensor: &Sensor) -> Result<(), Error> {
        let Sensor { target, reference, .. } = *sensor;
        self.check_target(target).and(self.check_target(reference))?;
        let is_place = |t| matches!(t, Target::Body(_) | Target::Frame(_) | Target::Collider(_));
        let frame = if let Target::Frame(id) = target { Some(self.frames.get(id)?) } else { None };
        let takes = sensor.kind.takes();
        let (fits, needed) = match (takes, target) {
            (Takes::Nothing, _) => (target == Target::None, "nothing"),
            (Takes::Place | Takes::Places, _) => {
                (is_place(target), "a body, a frame or a collider")
            }
            (Takes::Mount, _) => (
                is_place(target) && frame.is_none_or(|frame| frame.path.is_empty()),
                "a body, or a frame or a collider that is fixed in one",
            ),
            (Takes::Zone, _) => (frame.is_some_and(|frame| frame.zone().is_some()), "a site"),
            (Takes::Sides, _) => (
                is_place(target) || target == Target::None,
                "a body, a frame, a collider or nothing",
            ),
            (Takes::Coordinate, _) => (matches!(target, Target::Coordinate(_)), "a coordinate"),
            (Takes::Ball, Target::Coordinate(id)) => {
                let units = &self.joint(id.joint())?.coordinate_units()[id.index()..];
                (units == [Unit::Angle; 3], "a ball joint")
            }
            (Takes::Ball, _) => (false, "a ball joint"),
            (Takes::Actuator, _) => (matches!(target, Target::Actuator(_)), "an actuator"),
        };
        let may_refer = matches!(takes, Takes::Places | Takes::Sides) && is_place(reference);
        let check = require(fits, &format!("{} must be on {needed}", sensor.kind.name()))
            .and(require(may_refer || reference == Target::None, "it cannot have that reference"));
        about("sensor", &sensor.name, check.and(sensor.check()))
    }

    pub(super) fn remove_orphaned_sensors(&mut self) {
        let mut sensors = std::mem::take(&mut self.sensing.sensors);
        sensors.retain(|s| self.check_target(s.target).and(self.check_target(s.reference)).is_ok());
        self.sensing.sensors = sensors;
    }

    pub(super) fn forget_removed_links(&mut self) {
        for index in 0..self.frames.items.len() {
            let parent = self.frames.items[index].parent;
            self.frames.items[index].parent = parent.filter(|&link| self.frames.contains(link));
        }
        for link in self.joints.items.iter_mut().flat_map(|joint| &mut joint.links) {
            *link = link.filter(|&link| self.frames.contains(link));
        }
        for collider in &mut self.colliders.items {
            collider.link = collider.link.filter(|&link| self.frames.contains(link));
        }
    }
}

impl Model {
    /// Every [`Sensor`], in the order of their numbers.
    pub fn sensors(&self) -> impl ExactSizeIterator<Item = (SensorId, &Sensor)> + Clone {
        self.parts().sensing.sensors.iter()
    }

    /// One [`Sensor`].
    pub fn sensor(&self, id: SensorId) -> Result<&Sensor, Error> {
        self.parts().sensing.sensors.get(id)
    }

    /// The first [`Sensor`] of this name.
    pub fn sensor_named(&self, name: &str) -> Result<SensorId, Error> {
        self.parts().sensor_named(name)
    }

    /// The length of [`Simulation::sensordata`](crate::Simulation::sensordata).
    pub fn sensor_size(&self) -> usize {
        self.sensors().map(|(_, sensor)| sensor.size()).sum()
    }

    /// Where a sensor's numbers are in [`Simulation::sensordata`](crate::Simulation::sensordata).
    pub fn sensor_range(&self, id: SensorId) -> Result<Range<usize>, Error> {
        let earlier = self.sensors().take_while(|entry| entry.0 != id);
        let start: usize = earlier.map(|(_, sensor)| sensor.size()).sum();
        Ok(start..start + self.sensor(id)?.size())
    }

    /// The field that magnetometers read, in world axes.
    pub fn magnetic_field(&self) -> Vec3 {
        self.parts().sensing.magnetic_field
    }

    /// The named frames that are neither links nor geoms.
    pub fn sites(&self) -> impl Iterator<Item = (FrameId, &Frame)> + Clone {
        self.frames().filter(|(_, frame)| is_site(frame))
    }

    /// The first of the [`sites`](Self::sites) that has this name.
    pub fn site_named(&self, name: &str) -> Result<FrameId, Error> {
        self.parts().site_named(name)
    }

    /// The first [`Frame`] of this name. Sites and geoms have names of their own in a
    /// model file, so any other frame comes before them.
    pub fn frame_named(&self, name: &str) -> Result<FrameId, Error> {
        let named = self.frames().filter(|(_, frame)| frame.name == name);
        let found = named.min_by_key(|(_, f)| (f.kind == FrameKind::Geom, f.zone().is_some()));
        let names = || self.frames().map(|(_, frame)| frame.name.as_str());
        found.map(|(id, _)| id).ok_or_else(|| Error::unknown_name("frame", name, names()))
    }

    /// The frame of the geom of this name: its collider, unless a [`FrameKind::Geom`] stands for it.
    pub fn geom_named(&self, name: &str) -> Result<Target, Error> {
        let frames = self.frames().filter(|(_, frame)| frame.kind == FrameKind::Geom);
        let geoms = (frames.map(|(id, frame)| (Target::from(id), frame.name.as_str())))
            .chain(self.colliders().map(|(id, collider)| (id.into(), collider.name.as_str())));
        let found =
            geoms.clone().find(|geom| geom.1 == name && !name.is_empty()).map(|geom| geom.0);
        found.ok_or_else(|| Error::unknown_name("geom", name, geoms.map(|geom| geom.1)))
    }
}
