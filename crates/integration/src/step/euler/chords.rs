//! Contacts between the links of one mechanism.
//!
//! A step's velocities are chords. Two links that turn together therefore seem to approach along a fixed
//! normal, and with few freedoms between them no impulse could stop that. So such a contact does not
//! count the part δ of the velocities that only follows the joints' curves:
//!
//! ```text
//! δ = the least that the masses allow with J δ = b − b₀
//! ```
//!
//! b is the joints' bias in the step, and b₀ is what they ask of the velocities at its start.

use linkwork_math::{Twist, Wrench};
use linkwork_solvers::{Cholesky, Settings};

use crate::Error;
use crate::step::data::Data;
use crate::step::jacobians::Rows;
use crate::step::local_contact::LocalContact;
use crate::step::project::Projection;
use crate::step::rows::easing::SLOP;
use crate::step::system::System;

/// A false approach below this is under any tolerance, m/s.
const UNSEEN: f64 = 1e-10;

#[derive(Default)]
pub(super) struct Chords {
    projection: Option<Box<Projection>>,
    /// b₀, in the rows of the projection.
    start_bias: Vec<f64>,
    /// The contacts within a mechanism that may close, ascending, each with what δ adds to its rows.
    inner: Vec<(usize, [f64; 6])>,
}

impl Chords {
    /// Finds the contacts that need this, if the bodies move at about these velocities.
    #[inline]
    pub fn begin(&mut self, data: &Data, velocities: &[Twist], h: f64) -> Result<(), Error> {
        self.inner.clear();
        if data.plan.units.is_empty() {
            return Ok(());
        }
        let mechanism =
            |body: u32| data.model.layout().mechanism_of[data.plan.bodies[body as usize] as usize];
        let is_inner = |contact: &LocalContact| {
            let [a, b] = contact.bodies;
            a.max(b) != u32::MAX && mechanism(a) == mechanism(b) && {
                let bend = squared_turn(contact, velocities, h)
                    * (contact.arms[0].norm() + contact.arms[1].norm());
                bend > h * UNSEEN && contact.gap.min(contact.gap_after(velocities, h)) < SLOP + bend
            }
        };
        let contacts = data.contacts.iter().enumerate().filter(|own| is_inner(own.1));
        self.inner.extend(contacts.map(|own| (own.0, [0.0; 6])));
        if !self.inner.is_empty() {
            let projection = Projection::in_slot(&mut self.projection, &Cholesky::new());
            projection.pose_velocities(data)?;
            let system = &mut projection.system;
            system.problem.bias().clone_into(&mut self.start_bias);
            system.problem.bias_mut().fill(0.0);
            system.problem.free_velocities_mut().fill(0.0);
            system.prepare(data.solver.as_ref())?;
        }
        Ok(())
    }

    /// Brings the bias of those contacts up to date with that of the joints.
    #[inline]
    pub fn follow(&mut self, data: &mut Data, step: &mut System) -> Result<(), Error> {
        let Some(projection) = self.projection.as_mut().filter(|_| !self.inner.is_empty()) else {
            return Ok(());
        };
        let own = &mut projection.system;
        let places = own.locked_rows.iter().flat_map(|run| run.1);
        let rows = step.locked_rows.iter().flat_map(|(own, rows)| own.zip(rows));
        for (place, (_, row)) in places.zip(rows.filter(|own| data.plan.is_hard(own.0))) {
            own.problem.bias_mut()[place] = step.problem.bias()[row] - self.start_bias[place];
        }
        own.cold_start();
        own.solve(data, &Settings::with_tolerance(1e-3 * data.tolerance()))?;
        let curving = own.solution.velocities.as_chunks::<6>().0;
        for (k, excess) in &mut self.inner {
            let contact = &data.contacts[*k];
            let at = |side: usize| {
                Twist::from(curving[contact.bodies[side] as usize]).shifted(&contact.arms[side])
            };
            let relative = at(1) - at(0);
            let new = contact.rows.components(&relative.linear, &relative.angular);
            let change = std::array::from_fn(|row| new[row] - excess[row]);
            shift(data, step, *k, &change);
            *excess = new;
        }
        Ok(())
    }

    /// Gives a problem that was assembled again the biases last found.
    pub fn restore(&self, data: &Data, step: &mut System) {
        self.inner.iter().for_each(|(k, excess)| shift(data, step, *k, excess));
    }

    /// Whether the joints give one of those contacts less freedom than the step's turn would seem to.
    pub fn is_locked(
        &mut self,
        data: &mut Data,
        velocities: &[Twist],
        h: f64,
    ) -> Result<bool, Error> {
        let Some(projection) = &mut self.projection else { return Ok(false) };
        let own = &mut projection.system;
        for &(k, _) in &self.inner {
            let contact = data.contacts[k].clone();
            own.problem.bias_mut().fill(0.0);
            let mut rows = [[0.0; 6]; 2];
            (0..2).for_each(|side| {
                contact.rows.jacobian(side, &contact.arms[side], &mut rows[side..=side])
            });
            let row = Rows { slots: &contact.bodies, entries: &rows, stride: 1, rows: 0..1 };
            own.add_impulse(&row, 1.0);
            let speed = |list: &[f64]| {
                let of = |side: usize| {
                    Twist::from(list.as_chunks::<6>().0[contact.bodies[side] as usize])
                };
                (0..2).map(|side| Wrench::from(rows[side]).power(&of(side))).sum::<f64>()
            };
            let unhindered = speed(own.problem.free_velocities());
            own.cold_start();
            own.solve(data, &Settings::with_tolerance(1e-9 * unhindered))?;
            own.problem.free_velocities_mut().fill(0.0);
            if speed(&own.solution.velocities)
                < 0.01 * squared_turn(&contact, velocities, h) * unhindered
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The speed at which δ seems to open a contact.
    pub fn false_speed(&self, contact: usize) -> f64 {
        let place = self.inner.binary_search_by_key(&contact, |own| own.0);
        place.map_or(0.0, |place| self.inner[place].1[0])
    }

    /// Takes that speed out of the gaps, which have moved by it over the time `h`.
    #[inline]
    pub fn finish(&mut self, data: &mut Data, h: f64) {
        if let Some(projection) = self.projection.as_mut().filter(|_| !self.inner.is_empty()) {
            projection.system.release();
        }
        self.inner.drain(..).for_each(|(k, excess)| data.contacts[k].gap -= h * excess[0]);
    }
}

/// The square of the larger angle by which a contact's two moving bodies turn in the time `h`.
fn squared_turn(contact: &LocalContact, velocities: &[Twist], h: f64) -> f64 {
    let [a, b] = contact.bodies.map(|body| velocities[body as usize].angular.norm_squared());
    h * h * a.max(b)
}

fn shift(data: &Data, step: &mut System, contact: usize, change: &[f64; 6]) {
    let group = step.sources.len() - data.contacts.len() + contact;
    let rows = step.problem.groups()[group].rows();
    step.problem.bias_mut()[rows].iter_mut().zip(change).for_each(|(bias, more)| *bias += more);
}
