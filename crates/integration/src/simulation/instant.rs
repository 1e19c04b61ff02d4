//! What acts on the bodies at the present instant, without taking a step.

use linkwork_constraints::ContactRows;
use linkwork_math::Wrench;
use nalgebra::DVector;

use super::collide::{Collisions, expect_room};
use super::threads::Threads;
use super::{CoordinateForces, Simulation};
use crate::error::finite;
use crate::model::Spring;
use crate::step::data::{Data, Moment};
use crate::step::loads::Loads;
use crate::step::rows::coordinate_view::CoordinateView;
use crate::step::rows::sink::{ForceLaw, RateLaw, Sink};
use crate::step::rows::view::{Rule, Travel, View};
use crate::step::rows::{actuator, coordinate};
use crate::step::source::Source;
use crate::{BodyId, Compliance, Contact, Error};

/// The forces that follow from the present poses, velocities and inputs alone. Gravity is not among
/// them, nor is whatever depends on the accelerations: armature, dry friction, limits and contacts.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct AppliedForces {
    /// For each of the model's coordinates, its `drive` and its `passive` force.
    pub coordinates: Vec<CoordinateForces>,
    /// Each actuator's part of that drive, gear included.
    pub actuators: Vec<f64>,
    /// The loads and the applied wrenches on moving bodies, about their centres of mass.
    pub bodies: Vec<(BodyId, Wrench)>,
}

/// A contact at the present poses, which carries no force yet.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct FoundContact {
    /// Where it is, and between what.
    pub contact: Contact,
    /// Its rows, with the friction that holds at the present velocities.
    pub rows: ContactRows,
    /// The spring and the damper along its normal, if its materials have them.
    pub compliance: Option<Compliance>,
}

/// The sink that evaluates each force law at its coordinate's present rate.
struct Present<'a> {
    data: &'a Data,
    forces: AppliedForces,
}

impl Present<'_> {
    fn evaluate(&mut self, coordinate: usize, law: ForceLaw) -> (f64, &mut CoordinateForces) {
        let force = law.impulse - law.resistance * self.data.now.coordinates[coordinate].rate;
        let index = self.data.plan.coordinates[coordinate].index;
        (force.clamp(law.bounds[0], law.bounds[1]), &mut self.forces.coordinates[index])
    }
}

impl Sink for Present<'_> {
    fn force(&mut self, source: Source, coordinate: usize, law: ForceLaw) -> Result<(), Error> {
        let (force, sums) = self.evaluate(coordinate, law);
        sums.drive += force;
        if let Source::Actuator(local) = source {
            self.forces.actuators[self.data.plan.actuators[local as usize].index] = force;
        }
        Ok(())
    }

    fn rate(&mut self, _: Source, _: usize, _: RateLaw) -> Result<(), Error> {
        Ok(())
    }
}

impl Simulation {
    /// The forces of springs, dampers, efforts, drives, actuators and loads as they are now.
    pub fn applied_forces(&self) -> Result<AppliedForces, Error> {
        let (model, velocities) = (self.model(), self.reported_velocities());
        self.project(|_, data| {
            let mut values = data.now.values.clone();
            for joint in data.plan.tracked.iter().map(|&index| &data.plan.joints[index]) {
                data.moment(&data.now.poses, self.time()).measure_values(data, joint, &mut values);
                let id = model.parts().joints.handle(joint.index as usize);
                for (k, local) in joint.coordinates.range().enumerate() {
                    data.now.coordinates[local].rate =
                        self.rate_with(id.coordinate(k), velocities)?;
                }
            }
            data.now.values = values;
            let data = &*data;

            // With θ = 0 and h = 1, a law's impulse is its force at the start.
            let mut travel = Travel::default();
            travel.set_rates((0.0, &[]), (1.0, &[]));
            let mut view: View = travel.about_start(data, Rule { theta: 0.0, h: 1.0 });
            view.smoothness = 0.0;
            let forces = AppliedForces {
                coordinates: vec![CoordinateForces::default(); model.layout().coordinate_count],
                actuators: vec![0.0; model.actuators().len()],
                bodies: Vec::new(),
            };
            let mut present = Present { data, forces };
            for q in CoordinateView::all(data) {
                let (force, sums) = present.evaluate(q.index, coordinate::passive(&view, &q));
                sums.passive = force;
                coordinate::add_laws(&view, &q, &mut present)?;
            }
            actuator::add_laws(&view, &mut present)?;

            let own: Vec<_> = data.plan.bodies.iter().map(|&k| velocities[k as usize]).collect();
            let now = Moment { step: 0.0, ..data.moment(&data.now.poses, self.time()) };
            let bodies = data.moving_bodies().map(|body| model.parts().bodies.handle(body));
            let bodies = bodies.zip(Loads::default().sum(data, &now, &own).to_vec()).collect();
            Ok(AppliedForces { bodies, ..present.forces })
        })
    }

    /// The force on each entry of `qvel` that does the same work as these wrenches, which are about
    /// their bodies' centres of mass and in world axes.
    pub fn generalized_forces(
        &self,
        wrenches: impl IntoIterator<Item = (BodyId, Wrench)>,
    ) -> Result<DVector<f64>, Error> {
        let indexed = wrenches.into_iter().map(|(id, load)| Ok((self.body_index(id)?, load)));
        let indexed = indexed.collect::<Result<Vec<_>, Error>>()?;
        Ok(self.with_configuration(|tree| tree.forces(indexed)))
    }

    /// The contacts that touch now, or could within a step at the present velocities.
    pub fn find_contacts(&self) -> Result<Vec<FoundContact>, Error> {
        let mut found = Collisions::default();
        found.collide(&self.state, &self.options, &Threads::One);
        expect_room(self.model(), &found.contacts)?;
        self.project(|_, data| {
            for (k, (contact, own)) in found.contacts.iter().zip(&found.properties).enumerate() {
                data.add_contact(&self.state, k, contact, own);
            }
            let described = found.contacts.iter().zip(&data.contacts).map(|(contact, own)| {
                let compliance = data.spring(own).and_then(Spring::compliance);
                let contact = Contact { wrench: Wrench::ZERO, ..*contact };
                FoundContact { contact, rows: own.rows, compliance }
            });
            Ok(described.collect())
        })
    }

    /// Sets the clock, s. The next step first closes the joints that move with time.
    pub fn set_time(&mut self, time: f64) -> Result<(), Error> {
        finite("it", [&time]).map_err(|cause| Error::invalid("time", cause))?;
        self.begin_pose_edit();
        (self.state.variables.time, self.state.time_excess) = (time, 0.0);
        Ok(())
    }
}
