//! The laws of a traced step, as numbers, at inputs of the caller's choice.

use std::sync::Arc;

use linkwork_collision::Contact as Found;
use linkwork_constraints::{BodyPose, ContactRows};
use linkwork_math::{Twist, Vec3};
use linkwork_solvers::{Auto, Solver};

use super::{Phase, Row, row_of};
use crate::simulation::trace::{Trace, described};
use crate::step::blows::OPEN;
use crate::step::compensation::compensated;
use crate::step::data::Data;
use crate::step::euler::gyroscopic::{half_impulse, half_impulse_about, is_isotropic};
use crate::step::exchange::gather;
use crate::step::plan::Lock;
use crate::step::rows::coordinate::{self, STOPS, start_clearance, stops_in_reach};
use crate::step::rows::coordinate_view::CoordinateView;
use crate::step::rows::sink::{ForceLaw, RateLaw, Sink, UNBOUNDED};
use crate::step::rows::view::{Rule, Travel};
use crate::step::rows::{actuator, contact, easing, soft, surface};
use crate::step::soft_gauge::{SoftGauge, Velocities};
use crate::step::source::Source;
use crate::{Contact, Error, Model, Softness};

/// One row's law: slope · speed − bias + compliance · p is zero while p is within its bounds.
#[derive(Clone, Copy, Debug, Default)]
#[allow(missing_docs)]
pub struct RowLaw {
    pub slope: f64,
    pub bias: f64,
    pub compliance: f64,
    pub bounds: [f64; 2],
}

/// A law, with its row and the index of the coordinate that it acts on.
pub type ListedLaw = (Row, usize, RowLaw);

/// What the laws of coordinates read. Lists are by coordinate of the model, and by island.
#[derive(Clone, Copy)]
#[allow(missing_docs)]
pub struct LawInputs<'a> {
    pub values: &'a [f64],
    pub rates: &'a [f64],
    pub smoothness: &'a [f64],
    /// These are added to every control and every activation.
    pub control: f64,
    pub activation: f64,
    /// Whether the laws of actuators are all that is wanted.
    pub only_actuators: bool,
}

/// How a locked row is held.
#[derive(Clone, Copy, PartialEq)]
pub enum Hold {
    /// Exactly.
    Hard,
    /// By (φ⁺ − end) / h + compliance · p = 0.
    #[allow(missing_docs)]
    Soft {
        end: f64,
        compliance: f64,
        /// Its compliance while poses are corrected, and the inertia that a projection gives it.
        holding: f64,
        inertia: f64,
    },
    /// Not at all.
    Off,
}

/// A contact at some poses, with what its surfaces add.
#[derive(Clone, Copy)]
#[allow(missing_docs)]
pub struct PlacedContact {
    pub found: Found,
    /// Those of its three linear rows, and of its three angular ones.
    pub directions: [Vec3; 6],
    /// How the second surface runs past the first.
    pub running: Twist,
    /// The force of adhesion, N.
    pub pull: f64,
}

/// The islands of a traced step, in a model that may have other parameters.
pub struct Laws {
    model: Model,
    islands: Vec<Data>,
    /// Each contact's island, and its place there.
    contacts: Vec<(usize, usize)>,
    records: Vec<Contact>,
    travel: Travel,
    /// What the islands' plans depend on: the softness, and which joints are driven and active.
    planned_for: (Softness, [Vec<bool>; 2]),
}

impl Laws {
    /// Memory for the steps of a model.
    pub fn new(model: &Model) -> Self {
        let (islands, contacts, records, travel, planned_for) = Default::default();
        Self { model: model.clone(), islands, contacts, records, travel, planned_for }
    }

    /// Goes to the start of a step. Stops are listed if they may act, or in any case with `all_stops`.
    pub fn load(&mut self, trace: &Trace, all_stops: bool) -> Result<(), Error> {
        let (state, h) = (&trace.state, trace.options.timestep);
        let (softness, [driven, active]) = &self.planned_for;
        if (*softness, driven, active) != (trace.options.softness, &state.driven, &state.active) {
            self.planned_for =
                (trace.options.softness, [state.driven.clone(), state.active.clone()]);
            self.islands.clear();
        }
        self.islands.resize_with(trace.islands.len(), || {
            Data::new(&self.model, &(Arc::new(Auto::new()) as Arc<dyn Solver>), &trace.options)
        });
        for (data, island) in self.islands.iter_mut().zip(&trace.islands) {
            if data.plan.mechanisms != island.mechanisms {
                data.set_members(&island.mechanisms, state)?;
            }
            data.options = trace.options;
            gather(data, state);
            for k in 0..data.guarded.len() {
                let index = data.plan.coordinates[k].index as u32;
                let is_pushed = |entry: &(Phase, Row, _)| matches!(entry.1, Row::LowerStop(own) | Row::UpperStop(own) if own == index);
                data.guarded[k] = all_stops
                    || stops_in_reach(data, k, h).next().is_some()
                    || island.has_pushed_stops && trace.impulses.iter().any(is_pushed);
            }
        }
        self.contacts.clear();
        let (contacts, properties) = described(&self.model, trace, &trace.contacts);
        for (index, (contact, own)) in contacts.iter().zip(&properties).enumerate() {
            let island = own.bodies.iter().find_map(|&body| trace.island_of[body]).unwrap_or(0);
            self.contacts.push((island, self.islands[island].contacts.len()));
            self.islands[island].add_contact(state, index, contact, own);
        }
        self.records = contacts;
        Ok(())
    }

    /// A contact that was found with these axes at these poses.
    pub fn place(
        &self,
        index: usize,
        found: &Found,
        axes: [Vec3; 3],
        poses: &[BodyPose],
    ) -> PlacedContact {
        let (island, local) = self.contacts[index];
        let (data, own) = (&self.islands[island], &self.islands[island].contacts[local]);
        let mut placed = PlacedContact {
            found: *found,
            directions: std::array::from_fn(|k| axes[k % 3]),
            running: Twist::ZERO,
            pull: data.surfaces.get(own.surface as usize).map_or(0.0, |own| own.pull),
        };
        if self.is_plain(index) {
            return placed;
        }
        let (parts, poses) = (self.model.parts(), found.bodies.map(|body| &poses[body]));
        let (normal, arms) = (found.normal, poses.map(|pose| found.point - pose.center()));
        let colliders = found.id.colliders.map(|k| &parts.colliders.items[k as usize]);
        placed.running = Contact { normal, arms, ..self.records[index] }.running(colliders, poses);
        let anisotropy = self.model.geometry().material(parts, found.id.colliders).anisotropy;
        let axis = anisotropy.and_then(|own| surface::direction(&own, poses, &normal));
        if let Some(axis) = axis.filter(|_| own.rows.count() >= 3) {
            let is_along = axis.dot(&own.rows.axes()[1]).abs() > 0.5;
            let first = if is_along { axis } else { normal.cross(&axis) };
            placed.directions =
                std::array::from_fn(|k| [normal, first, normal.cross(&first)][k % 3]);
            placed.directions[2] *= own.rows.direction(2).norm();
        }
        placed
    }

    /// Whether a contact neither runs nor adheres, and has a round cone.
    pub fn is_plain(&self, index: usize) -> bool {
        if !self.model.layout().surfaces.are_special(Softness::Hard) {
            return true;
        }
        let (parts, (island, local)) = (self.model.parts(), self.contacts[index]);
        let (data, own) = (&self.islands[island], &self.islands[island].contacts[local]);
        let colliders = own.colliders.map(|id| parts.colliders.index(id).unwrap_or(0));
        colliders.iter().all(|&k| parts.colliders.items[k].surface_velocity == Twist::ZERO)
            && self
                .model
                .geometry()
                .material(parts, colliders.map(|k| k as u32))
                .anisotropy
                .is_none()
            && data.surfaces.get(own.surface as usize).is_none_or(|own| own.pull == 0.0)
    }

    /// Writes how each locked row is held, where the coordinates start with these values and rates. It
    /// leaves the entries of an island whose rows are all hard.
    pub fn holds(&mut self, trace: &Trace, [values, rates]: [&[f64]; 2], out: &mut [Hold]) {
        let islands = self.islands.iter_mut().zip(&trace.islands);
        for (data, island) in islands.filter(|own| !own.0.plan.locks.is_empty()) {
            set_coordinates(data, values, rates);
            let velocities = if island.is_swept { Velocities::Present } else { Velocities::Mean };
            SoftGauge::default().measure(
                data,
                Rule::euler(trace.options.timestep).into(),
                velocities,
            );
            for (own, row) in data.plan.model_rows.iter().flat_map(|(own, rows)| own.zip(rows)) {
                out[row] = match data.plan.locks.get(own) {
                    Some(Lock::Soft(_)) => {
                        let lock = &data.soft_locks[own];
                        let (compliance, holding) = (lock.law.compliance, soft::holding(data));
                        let inertia = if island.is_swept { lock.law.inertia } else { 0.0 };
                        Hold::Soft { end: lock.end, compliance, holding, inertia }
                    }
                    Some(Lock::Off) => Hold::Off,
                    _ => Hold::Hard,
                };
            }
        }
    }

    /// Adds to each coordinate's entry the inertia that a sweep's springs give its rate.
    pub fn add_reliefs(&mut self, trace: &Trace, [values, rates]: [&[f64]; 2], out: &mut [f64]) {
        for (data, _) in self.islands.iter_mut().zip(&trace.islands).filter(|own| own.1.is_swept) {
            set_coordinates(data, values, rates);
            let view = self.travel.about_start(data, Rule::euler(trace.options.timestep));
            for (k, planned) in data.plan.coordinates.iter().enumerate() {
                out[planned.index] += coordinate::relief(&view, &CoordinateView::new(data, k));
            }
        }
    }

    /// Lists the laws of coordinates and actuators. Their order does not depend on the inputs.
    pub fn list(&mut self, trace: &Trace, phase: Phase, at: LawInputs, out: &mut Vec<ListedLaw>) {
        let (all, h) = (&trace.state.variables, trace.options.timestep);
        out.clear();
        for (data, &smoothness) in self.islands.iter_mut().zip(at.smoothness) {
            set_coordinates(data, at.values, at.rates);
            for (planned, state) in data.plan.actuators.iter().zip(&mut data.now.actuators) {
                state.control = all.actuators[planned.index].control + at.control;
                state.activation = all.actuators[planned.index].activation + at.activation;
            }
            let mut list = List { data, out };
            // The list takes every law, so this cannot fail.
            let _ = match phase {
                Phase::Easing => list.add_easing(h),
                _ => list.add_step(&mut self.travel, smoothness, at.only_actuators),
            };
        }
    }

    /// A contact's six laws and its three coefficients of friction, if it has this gap and opens faster
    /// by `opening` at the start. Its speeds include those of kinematic bodies.
    pub fn contact(
        &self,
        phase: Phase,
        index: usize,
        [gap, opening]: [f64; 2],
    ) -> ([RowLaw; 6], [f64; 3]) {
        let (island, local) = self.contacts[index];
        let (data, mut own) = (&self.islands[island], self.islands[island].contacts[local].clone());
        let h = data.options.timestep;
        own.gap = gap - data.surfaces.get(own.surface as usize).map_or(0.0, |own| own.margin);
        own.known.linear += own.rows.normal() * opening;
        let (law, mut coefficients) = (contact::law(data, &own, Rule::euler(h)), [0.0; 3]);
        let known = own.rows.components(&own.known.linear, &own.known.angular);
        let mut laws: [RowLaw; 6] = std::array::from_fn(|k| RowLaw {
            slope: 1.0,
            bias: law.bias[k] + known[k],
            compliance: law.compliance[k],
            bounds: [0.0, f64::INFINITY],
        });
        if phase == Phase::Easing {
            [laws[0].bias, laws[0].compliance] = easing::contact(data, &own, h);
        } else {
            let discs = law.law.discs(own.rows.count());
            coefficients.iter_mut().zip(discs).for_each(|(mu, disc)| *mu = disc.1);
        }
        (laws, coefficients)
    }

    /// Gives the bodies other poses and velocities at the start. The lists are by body of the model.
    pub fn set_bodies(&mut self, poses: &[BodyPose], velocities: &[Twist]) {
        for Data { plan, now, .. } in &mut self.islands {
            for (local, &body) in plan.bodies.iter().enumerate() {
                now.poses[local] = poses[body as usize];
                now.velocities[local] = velocities[body as usize];
            }
        }
    }

    /// The share of Euler's damping that an island's springs are spared at these rates.
    pub fn smoothness(&mut self, island: usize, rates: &[f64]) -> f64 {
        let data = &mut self.islands[island];
        for (planned, state) in data.plan.coordinates.iter().zip(&mut data.now.coordinates) {
            state.rate = rates[planned.index];
        }
        self.travel.about_start(data, Rule::euler(data.options.timestep)).smoothness
    }

    /// The speed at which a contact must open in a bounce: its rebound if it `was_pushed`, and otherwise as
    /// much as keeps it from closing further than the gap that is `left`.
    pub fn least_rebound(
        &self,
        index: usize,
        (found, poses): (&Found, &[BodyPose]),
        was_pushed: bool,
        left: f64,
    ) -> f64 {
        let (island, local) = self.contacts[index];
        let (data, mut own) = (&self.islands[island], self.islands[island].contacts[local].clone());
        own.arms = found.bodies.map(|body| found.point - poses[body].center());
        (own.rows, own.gap) = (ContactRows::new(&found.normal, [0.0; 3]), found.gap);
        let h = data.options.timestep;
        match (own.restitution > 0.0, was_pushed) {
            (true, true) => contact::rebound_speed(data, &own, Rule::euler(h)).unwrap_or(0.0),
            (false, true) => 0.0,
            (true, false) if left > contact::SKIN => -OPEN,
            (_, false) => -left.max(0.0) / h,
        }
    }

    /// The gyroscopic term of a body on the full rows, from its poses at both ends of the step and its
    /// angular velocities at the start and in the solution. Returns the impulse that the solve is
    /// given, and the angular velocity at the end. All are in world axes.
    pub fn gyroscopic(
        &self,
        trace: &Trace,
        body: usize,
        [start, end]: [&BodyPose; 2],
        spins: [&Vec3; 2],
    ) -> [Vec3; 2] {
        let (inertial, h) = (&self.model.layout().inertials[body], trace.options.timestep);
        if is_isotropic(inertial) {
            return [Vec3::zeros(), *spins[1]];
        }
        let [first, spin] = spins.map(|spin| inertial.in_principal_axes(start, spin));
        let lasting = trace.state.variables.torques[body].lasting() * h;
        let drift = half_impulse(inertial, &(inertial.moments.component_mul(&first) + lasting), h);
        let momentum = inertial.moments.component_mul(&spin) - drift;
        let last = momentum + half_impulse_about(inertial, &momentum, &spin, h) * 2.0;
        let last = last.component_mul(&inertial.inverse_moments);
        [inertial.world_axes(start) * drift, inertial.world_axes(end) * last]
    }

    /// The share of an easing's velocities that an island takes.
    pub fn easing_share(&self, island: usize, velocities: &[Twist]) -> f64 {
        let (data, h) = (&self.islands[island], self.islands[island].options.timestep);
        let mut own: Vec<Twist> = data.moving_bodies().map(|body| velocities[body]).collect();
        easing::limit(&mut own, h, easing::reach(h))
    }

    /// Changes the velocities of an island on the full rows as its easing from one list of poses to
    /// another does.
    pub fn ease(&mut self, island: usize, [from, to]: [&[BodyPose]; 2], velocities: &mut [Twist]) {
        self.set_bodies(from, velocities);
        let data = &mut self.islands[island];
        let displace = |Data { plan, now, .. }: &mut Data| {
            for (local, &body) in plan.bodies[..plan.moving()].iter().enumerate() {
                let (to, spin) = (to[body as usize], &mut now.velocities[local].angular);
                if plan.joints.is_empty() {
                    *spin = to.rotation() * now.poses[local].rotation().tr_mul(spin);
                }
                now.poses[local] = to;
            }
            Ok(())
        };
        let _ = if data.is_disturbed() { displace(data) } else { compensated(data, displace) };
        data.moving_bodies().zip(&data.now.velocities).for_each(|(k, own)| velocities[k] = *own);
    }
}

/// The lists are by coordinate of the model.
#[inline]
fn set_coordinates(data: &mut Data, values: &[f64], rates: &[f64]) {
    for (k, planned) in data.plan.coordinates.iter().enumerate() {
        data.now.values[k] = values[planned.index];
        data.now.coordinates[k].rate = rates[planned.index];
    }
}

struct List<'a> {
    data: &'a Data,
    out: &'a mut Vec<ListedLaw>,
}

impl List<'_> {
    fn add_step(
        &mut self,
        travel: &mut Travel,
        smoothness: f64,
        only_actuators: bool,
    ) -> Result<(), Error> {
        let (data, h) = (self.data, self.data.options.timestep);
        let mut view = travel.about_start(data, Rule::euler(h));
        view.smoothness = smoothness;
        for q in CoordinateView::all(data).take_while(|_| !only_actuators) {
            if q.properties.is_passive() {
                let source = Source::Coordinate(q.index as u32, crate::state::Cause::Passive);
                self.force(source, q.index, coordinate::passive(&view, &q))?;
            }
            coordinate::add_laws(&view, &q, self)?;
        }
        actuator::add_laws(&view, self)?;
        for (planned, state) in data.plan.actuators.iter().zip(&data.now.actuators) {
            let item = &data.model.parts().actuators.items[planned.index];
            if item.dynamics != crate::Dynamics::Instant {
                let (_, bias) = item.activate(state.control, state.activation, h);
                let law = RowLaw { slope: 0.0, bias, compliance: 1.0, bounds: UNBOUNDED };
                let coordinate = data.plan.coordinates[planned.coordinate].index;
                self.out.push((Row::Activation(planned.index as u32), coordinate, law));
            }
        }
        Ok(())
    }

    fn add_easing(&mut self, h: f64) -> Result<(), Error> {
        for k in 0..self.data.plan.coordinates.len() {
            for (side, cause) in STOPS {
                let clearance = start_clearance(self.data, k, side);
                let near = clearance.min(0.5 * easing::LARGEST_TURN);
                let law =
                    easing::stop(self.data, k, near, side, h).filter(|_| clearance.is_finite());
                law.map_or(Ok(()), |law| self.rate(Source::Coordinate(k as u32, cause), k, law))?;
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn push(&mut self, source: Source, coordinate: usize, law: RowLaw) -> Result<(), Error> {
        if let Some(row) = row_of(&self.data.plan, source) {
            self.out.push((row, self.data.plan.coordinates[coordinate].index, law));
        }
        Ok(())
    }
}

impl Sink for List<'_> {
    #[inline(always)]
    fn force(&mut self, source: Source, coordinate: usize, law: ForceLaw) -> Result<(), Error> {
        let ForceLaw { impulse: bias, resistance: slope, bounds, .. } = law;
        self.push(source, coordinate, RowLaw { slope, bias, compliance: 1.0, bounds })
    }

    #[inline(always)]
    fn rate(&mut self, source: Source, coordinate: usize, law: RateLaw) -> Result<(), Error> {
        if source.stop().is_some() && !self.data.guarded[coordinate] {
            return Ok(());
        }
        let RateLaw { rate: bias, compliance, bounds } = law;
        self.push(source, coordinate, RowLaw { slope: 1.0, bias, compliance, bounds })
    }
}
