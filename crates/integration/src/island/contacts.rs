//! An island's contacts: their rows, and bouncing.

use linkwork_assembly::{Law, with_row_count};
use linkwork_constraints::ContactRows;
use linkwork_math::{Twist, Vec3, Wrench};

use super::correct::DEEP;
use super::system::{Source, System};
use super::{Island, Stage};
use crate::{ColliderId, Contact, Error, State};

/// A gap below this counts as closed, m. Otherwise round-off would change a resting stack's problem
/// at every step, and a joint's tolerance would take the load off one wheel of a rigid cart.
const SKIN: f64 = 1e-7;

/// What the collision stage knows of a contact beyond its public record.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Touch {
    /// The bodies' indices in the model.
    pub bodies: [usize; 2],
    /// Sliding, torsional and rolling friction.
    pub coefficients: [f64; 3],
    pub restitution: f64,
}

pub(super) struct LocalContact {
    /// Its index among the step's contacts.
    pub index: usize,
    pub colliders: [ColliderId; 2],
    /// The bodies in the island; `u32::MAX` for one that cannot be moved.
    pub bodies: [u32; 2],
    /// From each centre of mass to the point.
    pub arms: [Vec3; 2],
    pub rows: ContactRows,
    /// The relative velocity at the point that a kinematic body accounts for.
    pub known: Twist,
    /// The gap at the start of the step's current part, to first order.
    pub gap: f64,
    pub restitution: f64,
    pub wrench: Wrench,
}

impl LocalContact {
    /// The rate at which the gap opens.
    #[inline]
    pub fn separation(&self, velocities: &[Twist]) -> f64 {
        let at_point = |k: usize| {
            velocities
                .get(self.bodies[k] as usize)
                .map_or(Vec3::zeros(), |v| v.shifted(&self.arms[k]).linear)
        };
        self.rows.normal().dot(&(at_point(1) - at_point(0) + self.known.linear))
    }
}

impl System {
    /// Adds the rows of the island's contact `local`, which may close at the speed `approach`.
    #[inline]
    pub(super) fn push_contact(
        &mut self,
        local: usize,
        contact: &LocalContact,
        approach: f64,
        compliance: f64,
    ) -> Result<(), Error> {
        let mut bias = [0.0; 6];
        if contact.known != Twist::ZERO {
            bias = contact.rows.components(&-contact.known.linear, &-contact.known.angular);
        }
        bias[0] -= approach;
        with_row_count!(contact.rows.count(), |N| {
            let bias = std::array::from_fn(|k| bias[k]);
            self.push_contact_rows::<N>(local, contact, contact.rows.law(), bias, compliance)
        })
    }

    /// Adds the first `N` rows of the island's contact `local`.
    #[inline(always)]
    pub(super) fn push_contact_rows<const N: usize>(
        &mut self,
        local: usize,
        contact: &LocalContact,
        law: Law,
        bias: [f64; N],
        compliance: f64,
    ) -> Result<(), Error> {
        let blocks = (0..2).filter(|&k| contact.bodies[k] != u32::MAX).map(|k| {
            let mut block = [[0.0; 6]; N];
            contact.rows.jacobian(k, &contact.arms[k], &mut block);
            (contact.bodies[k] as usize, block)
        });
        self.problem.add_sized_group(law, bias, [compliance; N], blocks)?;
        self.sources.push(Source::Contact(local as u32));
        Ok(())
    }
}

impl Island {
    #[inline]
    pub(crate) fn add_contact(
        &mut self,
        state: &State,
        index: usize,
        contact: &Contact,
        touch: &Touch,
    ) {
        let all = &state.variables;
        let arms = contact.arms;
        let bodies = touch
            .bodies
            .map(|body| self.plan.local(&self.model, body).map_or(u32::MAX, |local| local as u32));
        let known = |k: usize| match bodies[k] {
            u32::MAX => all.velocities[touch.bodies[k]].shifted(&arms[k]),
            _ => Twist::ZERO,
        };
        self.contacts.push(LocalContact {
            index,
            colliders: contact.colliders,
            bodies,
            arms,
            rows: ContactRows::new(&contact.normal, touch.coefficients),
            known: known(1) - known(0),
            gap: contact.gap,
            restitution: touch.restitution,
            wrench: contact.wrench,
        });
    }

    /// Gives the contacts new places among the step's.
    pub(crate) fn renumber_contacts(&mut self, indices: &[u32]) {
        self.contacts
            .iter_mut()
            .zip(indices)
            .for_each(|(contact, &index)| contact.index = index as usize);
    }

    /// Whether a kinematic body in motion touches or holds the island.
    pub(crate) fn is_disturbed(&self) -> bool {
        let held = &self.now.velocities[self.plan.moving()..];
        held.iter()
            .chain(self.contacts.iter().map(|contact| &contact.known))
            .any(|v| *v != Twist::ZERO)
    }

    /// A contact may close its gap within the step. One that overlaps may stay so, since pushing it
    /// apart within the step would throw the bodies.
    pub(super) fn add_contact_rows(&mut self, h: f64) -> Result<(), Error> {
        for (local, contact) in self.contacts.iter().enumerate() {
            let approach = if contact.gap > SKIN { contact.gap / h } else { 0.0 };
            // Joints may leave a deep overlap no way to stay as it is, and then hard rows have no solution.
            let is_wedged = contact.gap < -DEEP && !self.plan.units.is_empty();
            let compliance = if is_wedged { self.trace_of_compliance() } else { 0.0 };
            self.system.push_contact(local, contact, approach, compliance)?;
        }
        Ok(())
    }

    /// Solves again for the velocities that the step ends with, so that each contact that was struck
    /// gives back its restitution times the speed of impact. The trial poses stay.
    pub fn bounce(&mut self, h: f64) -> Result<(), Error> {
        self.require(Stage::Advanced, "bounce")?;
        let first_group = self.system.sources.len() - self.contacts.len();
        let normal_row =
            |island: &Self, k: usize| island.system.problem.groups()[first_group + k].rows().start;
        let rebound = |island: &Self, k: usize| {
            let contact = &island.contacts[k];
            let is_struck = contact.restitution > 0.0
                && island.system.solution.impulses[normal_row(island, k)] > 0.0;
            if is_struck { island.rebound_speed(contact, h) } else { None }
        };
        if (0..self.contacts.len()).all(|k| rebound(self, k).is_none()) {
            return Ok(());
        }
        for k in 0..self.contacts.len() {
            let contact = &self.contacts[k];
            let remaining = contact.gap + h * contact.separation(&self.trial.velocities);
            let speed = rebound(self, k).unwrap_or(-remaining.max(0.0) / h);
            let (row, known) =
                (normal_row(self, k), contact.rows.normal().dot(&contact.known.linear));
            self.system.problem.bias_mut()[row] = speed - known;
        }
        self.solve(h).map(drop)
    }

    /// The speed at which a struck contact separates, unless it arrived too slowly to tell from rest.
    ///
    /// Velocities lag poses by half a step. With u the speed of approach and g the part of gravity
    /// that closes the gap φ, the speed at the surface is s = √(u (u + g h) + 2 g φ), and leaving at
    /// e s + g h / 2 reaches exactly e² of the height.
    fn rebound_speed(&self, contact: &LocalContact, h: f64) -> Option<f64> {
        const SLOWEST_IMPACT: f64 = 1e-3;
        let gravity = |k: usize| {
            self.plan
                .inertial(contact.bodies[k] as usize)
                .map_or(Vec3::zeros(), |body| body.gravity)
        };
        let closing = contact.rows.normal().dot(&(gravity(0) - gravity(1)));
        let approach = -contact.separation(&self.now.velocities);
        let squared = approach * (approach + closing * h) + 2.0 * closing * contact.gap.max(0.0);
        let is_impact =
            approach > SLOWEST_IMPACT + 2.0 * h * self.model.gravity().norm() && squared > 0.0;
        is_impact.then(|| (contact.restitution * squared.sqrt() + 0.5 * closing * h).max(0.0))
    }
}
