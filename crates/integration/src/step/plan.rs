//! An island's structure, in its own indices. It is rebuilt only when its members change.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use linkwork_constraints::{Constraint, Unit};

use crate::model::{Inertial, Spring, Tracking, polynomial};
use crate::span::{Runs, Span};
use crate::{Coordinate, Error, Model, Motion, Softness, State};

/// How a row that a joint locks is held.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Lock {
    Hard,
    Soft(Spring),
    /// Its joint is switched off.
    Off,
}

#[derive(Clone)]
pub(crate) struct PlannedJoint {
    /// `None` for a coupling.
    pub constraint: Option<Arc<dyn Constraint>>,
    /// Its index in the model.
    pub index: u32,
    /// Its part of [`Plan::slots`].
    pub slots: Span,
    /// Its place among the island's locked rows.
    pub rows: Span,
    /// Its place among the island's coordinates; empty if they are tracked on demand.
    pub coordinates: Span,
    /// Where its coordinates' Jacobian starts.
    pub first_coordinate_entry: u32,
    /// Where a coupling's terms start in [`Plan::terms`].
    first_term: u32,
    pub tracking: Tracking,
    /// Whether all its locked rows are.
    pub is_hard: bool,
}

impl PlannedJoint {
    #[inline]
    pub fn coordinate_entries(&self) -> Range<usize> {
        let first = self.first_coordinate_entry as usize;
        first..first + self.coordinates.len() * self.slots.len()
    }
}

#[derive(Clone)]
pub(crate) struct PlannedCoordinate {
    /// Its index in the model.
    pub index: usize,
    /// Its joint in the island.
    pub joint: usize,
    /// With the limits and the rest range moved by −offset, as the stored values are.
    pub properties: Coordinate,
    pub has_soft_limits: bool,
    /// Whether it has any passive force, limit or friction.
    pub takes_rows: bool,
}

/// An actuator's index in the model, and its coordinate in the island.
#[derive(Clone)]
pub(crate) struct PlannedActuator {
    pub index: usize,
    pub coordinate: usize,
}

/// A load's index in the model, and its part of [`Plan::slots`].
#[derive(Clone)]
pub(crate) struct PlannedLoad {
    pub index: usize,
    pub slots: Span,
}

#[derive(Clone, Default)]
pub(crate) struct Plan {
    /// The mechanisms that make up the island, ascending, and each one's first body.
    pub mechanisms: Vec<u32>,
    first_bodies: Vec<u32>,
    /// Each body's index in the model: the moving ones, then those that joints and loads hold on to.
    pub bodies: Vec<u32>,
    /// The place of each body that is not a moving one, by its index in the model.
    held: BTreeMap<usize, usize>,
    moving: usize,
    /// Those of the whole model.
    inertials: Arc<[Inertial]>,
    /// The largest mass of a moving body.
    pub heaviest: f64,
    pub has_kinematic: bool,
    pub has_limits: bool,
    pub has_springs: bool,
    /// Whether a load has springs, which are rows.
    pub has_stiff_loads: bool,
    /// Whether a limit has restitution.
    pub has_lively_stops: bool,
    pub joints: Vec<PlannedJoint>,
    /// The joints with coordinates in the island.
    pub tracked: Vec<usize>,
    /// Those of them that have three hinges which are not perpendicular.
    pub slanted: Vec<usize>,
    /// The bodies of every joint and load, one after another.
    pub slots: Vec<u32>,
    /// One for each locked row.
    pub units: Vec<Unit>,
    /// The same, but empty if all are hard.
    pub locks: Vec<Lock>,
    /// Where those rows lie among the model's.
    pub model_rows: Runs,
    /// The consecutive hard rows of one joint that are lengths, and those that are angles, each with
    /// the joint's index in the model.
    pub gap_rows: [Vec<(Span, u32)>; 2],
    pub coordinates: Vec<PlannedCoordinate>,
    pub actuators: Vec<PlannedActuator>,
    pub loads: Vec<PlannedLoad>,
    /// The coordinate of each term of each coupling.
    terms: Vec<u32>,
    pub coordinate_entry_count: usize,
}

impl Plan {
    /// The number of moving bodies, which come first.
    #[inline]
    pub fn moving(&self) -> usize {
        self.moving
    }

    /// Those of the moving bodies.
    #[inline]
    pub fn inertials(&self) -> impl ExactSizeIterator<Item = &Inertial> {
        let all = &self.inertials[..];
        self.bodies[..self.moving].iter().map(move |&body| &all[body as usize])
    }

    /// That of a body, if it is a moving one.
    #[inline]
    pub fn inertial(&self, body: usize) -> Option<&Inertial> {
        self.bodies[..self.moving].get(body).map(|&body| &self.inertials[body as usize])
    }

    /// Whether a locked row is.
    #[inline]
    pub fn is_hard(&self, row: usize) -> bool {
        matches!(self.locks.get(row), None | Some(Lock::Hard))
    }

    /// The joints on whose coordinates something may act.
    #[inline]
    pub fn joints_with_rows(&self) -> impl Iterator<Item = &PlannedJoint> {
        let tracked = self.tracked.iter().map(|&index| &self.joints[index]);
        tracked.filter(|joint| joint.tracking >= Tracking::Rows)
    }

    /// A moving body's index in the island.
    #[inline]
    pub fn local(&self, model: &Model, body: usize) -> Option<usize> {
        let layout = model.layout();
        let member = self.mechanisms.binary_search(&layout.mechanism_of[body]?).ok()?;
        Some((self.first_bodies[member] + layout.place_in_mechanism[body]) as usize)
    }

    /// The island's joint and coordinate for a tracked coordinate of the model.
    fn locate(&self, model: &Model, id: crate::CoordinateId) -> (usize, usize) {
        let index = model.parts().joints.index(id.joint()).unwrap_or(0);
        let joint = self.joints.partition_point(|joint| (joint.index as usize) < index);
        (joint, self.joints[joint].coordinates.start() + id.index())
    }

    /// Each term of a coupling: its coordinate in the island, and its coefficients.
    #[inline]
    pub fn polynomials<'a>(
        &'a self,
        model: &'a Model,
        joint: &PlannedJoint,
    ) -> impl Iterator<Item = (usize, &'a [f64])> + use<'a> {
        let own = model.parts().joints.items[joint.index as usize].terms().iter();
        self.terms[joint.first_term as usize..]
            .iter()
            .zip(own)
            .map(|(&k, term)| (k as usize, &term.1[..]))
    }

    /// Each term of a coupling: its coordinate in the island, and its value and slope at `values`.
    pub fn terms<'a>(
        &'a self,
        model: &'a Model,
        joint: &PlannedJoint,
        values: &'a [f64],
    ) -> impl Iterator<Item = (usize, f64, f64)> + 'a {
        self.polynomials(model, joint).map(move |(coordinate, coefficients)| {
            let q = values[coordinate] + self.coordinates[coordinate].properties.offset;
            let (value, slope) = polynomial(coefficients, q);
            (coordinate, value, slope)
        })
    }

    /// Each term of a coupling: its coordinate in the island, and the slope of its chord between two
    /// sets of values, which is its tangent if they are equal.
    pub fn slopes<'a>(
        &'a self,
        model: &'a Model,
        joint: &PlannedJoint,
        ends: [&'a [f64]; 2],
    ) -> impl Iterator<Item = (usize, f64)> + 'a {
        self.polynomials(model, joint).map(move |(coordinate, coefficients)| {
            let offset = self.coordinates[coordinate].properties.offset;
            let [a, b] = ends.map(|values| values[coordinate] + offset);
            let horner = |(value, slope): (f64, f64), c: &f64| (value * a + c, slope * b + value);
            (coordinate, coefficients.iter().rfold((0.0, 0.0), horner).1)
        })
    }

    pub fn rebuild(
        &mut self,
        model: &Model,
        mechanisms: &[u32],
        state: &State,
        softness: Softness,
    ) -> Result<(), Error> {
        let (parts, layout) = (model.parts(), model.layout());
        let members = || mechanisms.iter().map(|&index| &layout.mechanisms[index as usize]);
        self.clear();
        self.mechanisms.extend(mechanisms);
        for mechanism in members() {
            self.first_bodies.push(self.bodies.len() as u32);
            self.bodies.extend(&mechanism.bodies);
        }
        (self.moving, self.inertials) = (self.bodies.len(), layout.inertials.clone());

        self.heaviest = self.inertials().fold(0.0, |most, body| body.mass.max(most));

        // In the model's order, so that a coupling comes after its terms.
        let mut joints: Vec<u32> = members().flat_map(|m| &m.joints).copied().collect();
        joints.sort_unstable();
        self.joints.reserve_exact(joints.len());
        joints.into_iter().for_each(|index| self.add_joint(model, index as usize, state, softness));
        if !self.locks.is_empty() {
            self.locks.resize(self.units.len(), Lock::Hard);
        }

        for index in members().flat_map(|m| &m.actuators).map(|&index| index as usize) {
            let (_, coordinate) = self.locate(model, parts.actuators.items[index].coordinate);
            self.actuators.push(PlannedActuator { index, coordinate });
        }
        for index in members().flat_map(|m| &m.loads).map(|&index| index as usize) {
            let first = self.slots.len();
            for &body in &parts.loads.items[index].bodies {
                self.add_slot(model, parts.bodies.index(body)?);
            }
            self.has_stiff_loads |= parts.loads.items[index].force.spring_count() > 0;
            self.loads.push(PlannedLoad { index, slots: (first..self.slots.len()).into() });
        }
        Ok(())
    }

    fn clear(&mut self) {
        self.mechanisms.clear();
        self.first_bodies.clear();
        self.bodies.clear();
        self.held.clear();
        self.model_rows.clear();
        self.gap_rows.iter_mut().for_each(Vec::clear);
        self.joints.clear();
        self.tracked.clear();
        self.slanted.clear();
        self.slots.clear();
        self.units.clear();
        self.locks.clear();
        self.coordinates.clear();
        self.actuators.clear();
        self.loads.clear();
        self.terms.clear();
        self.has_stiff_loads = false;
        (self.has_lively_stops, self.has_springs) = (false, false);
        (self.has_kinematic, self.has_limits, self.coordinate_entry_count) = (false, false, 0);
    }

    fn add_slot(&mut self, model: &Model, body: usize) {
        let local = self.local(model, body).unwrap_or_else(|| {
            *self.held.entry(body).or_insert_with(|| {
                self.has_kinematic |= model.parts().bodies.items[body].motion == Motion::Kinematic;
                self.bodies.push(body as u32);
                self.bodies.len() - 1
            })
        });
        self.slots.push(local as u32);
    }

    fn add_rows(&mut self, model: &Model, joint: usize, is_active: bool, softness: Softness) {
        let item = &model.parts().joints.items[joint];
        for alike in item.rows().chunk_by(|a, b| a == b) {
            let kind = [Unit::Length, Unit::Angle].iter().position(|&unit| unit == alike[0]);
            let inverse_mass = || model.inverse_masses().of_joints[joint][kind.unwrap_or(0)];
            let lock = if is_active {
                item.spring(alike[0], softness).map(|own| Lock::Soft(own.weighed(inverse_mass)))
            } else {
                Some(Lock::Off)
            };
            if let Some(lock) = lock {
                self.locks.resize(self.units.len(), Lock::Hard);
                self.locks.resize(self.units.len() + alike.len(), lock);
            } else if let Some(kind) = kind {
                self.gap_rows[kind].push((Span::new(self.units.len(), alike.len()), joint as u32));
            }
            self.units.extend(alike);
        }
    }

    fn add_joint(&mut self, model: &Model, index: usize, state: &State, softness: Softness) {
        let (joint, layout) = (&model.parts().joints.items[index], &model.layout().joints[index]);
        let tracking =
            if state.driven[index] { layout.tracking.max(Tracking::Rows) } else { layout.tracking };
        let (first_slot, first_row) = (self.slots.len(), self.units.len());
        let first_coordinate = self.coordinates.len();
        model
            .layout()
            .bodies_of(index)
            .iter()
            .for_each(|&body| self.add_slot(model, body as usize));
        self.add_rows(model, index, state.active[index], softness);
        self.model_rows.push(Span::new(first_row, layout.rows.len()), layout.rows.start());
        if tracking > Tracking::OnDemand {
            self.tracked.push(self.joints.len());
            self.slanted.extend(layout.is_slanted.then_some(self.joints.len()));
            for (index, q) in layout.coordinates.range().zip(&joint.coordinates) {
                let shift = |range: [f64; 2]| range.map(|bound| bound - q.offset);
                let (limits, rest) = (q.limits.map(shift), shift(q.rest));
                self.has_limits |= limits.is_some();
                self.has_springs |= q.stiffness > 0.0;
                let has_soft_limits = limits.is_some() && q.limit_spring(softness).is_some();
                let restitution = if has_soft_limits { 0.0 } else { q.restitution };
                self.has_lively_stops |= limits.is_some() && restitution > 0.0;
                let properties =
                    Coordinate { name: String::new(), limits, rest, restitution, ..*q };
                self.coordinates.push(PlannedCoordinate {
                    index,
                    joint: self.joints.len(),
                    properties,
                    has_soft_limits,
                    takes_rows: q.takes_rows(),
                });
            }
        }
        let first_term = self.terms.len() as u32;
        for (id, _) in joint.terms().iter().filter(|_| tracking > Tracking::OnDemand) {
            self.terms.push(self.locate(model, *id).1 as u32);
        }
        let planned = PlannedJoint {
            first_term,
            constraint: joint.constraint().cloned(),
            index: index as u32,
            slots: (first_slot..self.slots.len()).into(),
            rows: (first_row..self.units.len()).into(),
            coordinates: (first_coordinate..self.coordinates.len()).into(),
            first_coordinate_entry: self.coordinate_entry_count as u32,
            tracking,
            is_hard: self.locks.len() <= first_row,
        };
        if tracking >= Tracking::Rows {
            self.coordinate_entry_count = planned.coordinate_entries().end;
        }
        self.joints.push(planned);
    }
}
