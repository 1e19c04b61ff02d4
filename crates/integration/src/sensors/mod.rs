//! Reading sensors. Poses and velocities are the present ones. Forces and accelerations are the last
//! step's, in the axes that the bodies had when it began.

mod contacts;
mod coordinates;
mod frames;
mod subtrees;

use std::cell::OnceCell;

use linkwork_math::{Quat, Vec3};

use crate::model::Hierarchy;
use crate::queries::Rays;
use crate::{Error, Model, Sensor, SensorDatum, SensorId, SensorKind, Simulation, Target};

impl Simulation {
    /// The numbers of every sensor, one after another in the model's order.
    pub fn sensordata(&self) -> Result<Vec<f64>, Error> {
        let (reader, mut out) = (Reader::new(self), Vec::with_capacity(self.model().sensor_size()));
        self.model().sensors().try_for_each(|(id, _)| reader.read(id, &mut out))?;
        Ok(out)
    }

    /// The numbers of one sensor.
    pub fn sensor(&self, sensor: SensorId) -> Result<Vec<f64>, Error> {
        let mut out = Vec::new();
        Reader::new(self).read(sensor, &mut out).map(|()| out)
    }

    /// What the sensors that a changed model takes over read of the last step, for its state to keep.
    pub(crate) fn readings_for(&self, changed: &Model) -> Vec<Vec<f64>> {
        let reader = Reader::new(self);
        let reading = |(id, sensor): (SensorId, &Sensor)| {
            let mut out = Vec::new();
            let is_kept = sensor.kind.is_of_last_step()
                && self.model().sensor(id).is_ok_and(|old| old == sensor);
            if is_kept && reader.read(id, &mut out).is_ok() { out } else { Vec::new() }
        };
        changed.sensors().filter(|_| self.steps() > 0).map(reading).collect()
    }
}

/// A simulation, and the work that its sensors share.
struct Reader<'a> {
    simulation: &'a Simulation,
    model: &'a Model,
    rays: OnceCell<Rays<'a>>,
}

impl<'a> Reader<'a> {
    fn new(simulation: &'a Simulation) -> Self {
        Self { simulation, model: simulation.model(), rays: OnceCell::new() }
    }

    fn hierarchy(&self) -> &'a Hierarchy {
        self.model.hierarchy()
    }

    fn link(&self, target: Target) -> Result<usize, Error> {
        self.hierarchy().link(self.model, target)
    }

    /// Appends a sensor's numbers.
    fn read(&self, id: SensorId, out: &mut Vec<f64>) -> Result<(), Error> {
        use SensorKind::*;
        let sensors = &self.model.parts().sensing.sensors;
        let index = sensors.index(id)?;
        let (sensor, kept) =
            (&sensors.items[index], self.simulation.state().kept_readings.get(index));
        if let Some(kept) = kept.filter(|kept| !kept.is_empty()) {
            out.extend(kept);
            return Ok(());
        }
        let (start, Sensor { kind, target, cutoff, .. }) = (out.len(), sensor);
        let has_stepped = !self.simulation.state().last_step.is_empty();
        match (kind, *target) {
            (Blank, _) => {}
            _ if kind.needs_last_step() && !has_stepped => {}
            (Clock, _) => out.push(self.simulation.time()),
            (_, Target::Coordinate(id)) => coordinates::of_coordinate(self, *kind, id, out)?,
            (_, Target::Actuator(id)) => out.push(coordinates::of_actuator(self, *kind, id)?),
            (Touch, _) => out.push(contacts::touch(self, *target)?),
            (Contact, _) => contacts::report(self, sensor, out)?,
            (Rangefinder, _) => self.range(sensor, out)?,
            (Force, _) => out.extend(&subtrees::load_from_above(self, *target)?.force),
            (Torque, _) => out.extend(&subtrees::load_from_above(self, *target)?.torque),
            (SubtreeCenter | SubtreeVelocity | SubtreeAngularMomentum, _) => {
                out.extend(&subtrees::total(self, *kind, *target)?)
            }
            _ => frames::read(self, sensor, out)?,
        }
        out.resize(start + sensor.size(), 0.0);
        let is_unit = matches!(kind, BallOrientation | FrameOrientation)
            || matches!(kind, FrameXAxis | FrameYAxis | FrameZAxis);
        if *cutoff > 0.0 && !is_unit && *kind != Contact {
            out[start..].iter_mut().for_each(|number| *number = number.clamp(-cutoff, *cutoff));
        }
        Ok(())
    }

    fn range(&self, sensor: &Sensor, out: &mut Vec<f64>) -> Result<(), Error> {
        let (pose, link) = (self.simulation.pose_of(sensor.target)?, self.link(sensor.target)?);
        let (origin, direction) = (pose.translation.vector, pose.rotation * Vec3::z());
        let rays = self.rays.get_or_init(|| Rays::new(self.simulation));
        let is_other = |collider: usize| self.hierarchy().link_of_collider[collider] != link;
        let hit = rays.cast(&origin, &direction, is_other);
        for datum in &sensor.data {
            match (datum, hit) {
                (SensorDatum::Distance, _) => out.push(hit.map_or(-1.0, |hit| hit.distance)),
                (SensorDatum::Origin, _) => out.extend(&origin),
                (_, None) => out.extend([0.0; 3]),
                (SensorDatum::Point, Some(hit)) => out.extend(&(origin + direction * hit.distance)),
                (SensorDatum::Normal, Some(hit)) => out.extend(&hit.normal),
                (_, Some(_)) => out.extend(&direction),
            }
        }
        Ok(())
    }
}

fn wxyz(q: &Quat) -> [f64; 4] {
    [q.w, q.i, q.j, q.k]
}
