//! One step of a tree with its rows, in joint space.

mod balance;
mod iteration;
mod laws;
mod lines;
mod loading;
mod proximal;
mod rows;

use linkwork_constraints::{BodyPose, ContactRows};
use linkwork_math::{Twist, Vec3, Wrench, quat_from_rotation_vector};

use self::balance::Balance;
use self::iteration::{Iteration, Memory};
pub use self::iteration::{Measure, Outcome, Trial};
pub use self::laws::RowLaw;
use self::laws::{Bounded, Disc};
pub use self::lines::Direction;
use self::loading::Loading;
use self::rows::{Contact, Row};
use crate::Start;
use crate::spatial::Six;
use crate::tree::NONE;

/// Solves one step of symplectic Euler for the mean rates x of a [`Tree`](crate::Tree)'s freedoms. The
/// tree's joints hold by construction, so they take no rows.
///
/// A step is up to three problems. Each is started, given its forces and rows, and [solved](Self::solve):
///
/// 1. [`start_step`](Self::start_step): the rates at which the links' momenta balance. Then
///    [`accept`](Self::accept).
/// 2. [`start_easing`](Self::start_easing), if needed: rates that only add to the displacement. Then
///    [`advance`](Self::advance) in any case, and place the tree at its new pose.
/// 3. [`start_projection`](Self::start_projection): the rates that have those momenta at the new pose.
///
/// Rows are numbered in the order in which they are added. Methods panic if they are given another
/// tree than the step began with, or an index that it lacks.
#[derive(Default)]
pub struct Sweep {
    balance: Balance,
    memory: Memory,
    loading: Loading,
    h: f64,
    phase: Phase,
    /// What the accepted step found: its rates, and each link's momentum about `origin`.
    step_rates: Vec<f64>,
    step_momenta: Vec<Six>,
    origin: Vec3,
    /// What each link's joint has passed to it, about its centre of mass.
    bearings: Vec<Wrench>,
    joint_impulses: Vec<Six>,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Phase {
    #[default]
    Step,
    Easing,
    Projection,
}

impl Sweep {
    /// Memory for any tree.
    pub fn new() -> Self {
        Self::default()
    }

    /// Starts a step of length `h`. `load` gives each link's wrench about its centre, with gravity.
    /// The links' velocities need not obey the joints, since only their momenta count.
    #[inline]
    pub fn start_step(&mut self, start: &Start, h: f64, load: impl Fn(usize) -> Wrench) {
        (self.h, self.phase) = (h, Phase::Step);
        self.balance.clear(start);
        let Start { tree, kinematics, poses, velocities, .. } = *start;
        for (index, (link, placed)) in tree.links.iter().zip(&kinematics.placed).enumerate() {
            let (velocity, load) = (&velocities[link.body as usize], load(link.body as usize));
            let momentum =
                Wrench::new(velocity.linear * link.mass.mass, placed.inertia * velocity.angular);
            self.balance.supply[index] = Six::from_wrench(&(momentum + load * h), &placed.center);

            // The first guess is exact for velocities that obey joints with perpendicular axes.
            let twist = Six::from_twist(velocity, &placed.center);
            let mut relative = match link.parent_link {
                NONE => twist - kinematics.carried(link, poses, velocities),
                parent => twist - self.balance.twists[parent as usize],
            };
            self.balance.twists[index] = twist;
            for j in link.freedoms().rev() {
                let subspace = &kinematics.subspaces[j];
                let rate = match subspace.angular() == Vec3::zeros() {
                    true => subspace.linear().dot(&relative.linear()),
                    false => subspace.angular().dot(&relative.angular()),
                };
                self.balance.rates[j] = if link.general.is_some() { 0.0 } else { rate };
                relative -= *subspace * rate;
            }
        }
    }

    /// Improves the first guess at a freedom's rate.
    #[inline]
    pub fn guess(&mut self, freedom: usize, rate: f64) {
        self.balance.rates[freedom] = rate;
    }

    /// Puts the impulse `impulse` − `resistance` · x on a freedom. It takes no row.
    #[inline]
    pub fn add_force(&mut self, freedom: usize, impulse: f64, resistance: f64) {
        self.balance.impulses[freedom] += impulse;
        self.balance.resistances[freedom] += resistance;
    }

    /// The direction Σ coefficient · x of some freedoms.
    pub fn along_freedoms(
        &mut self,
        start: &Start,
        terms: impl IntoIterator<Item = (usize, f64)>,
    ) -> Direction {
        lines::of_freedoms(&mut self.balance, start, terms)
    }

    /// The direction of a row that puts these wrenches on bodies, about their centres of mass.
    pub fn along_bodies(
        &mut self,
        start: &Start,
        wrenches: impl IntoIterator<Item = (usize, Wrench)>,
    ) -> Direction {
        lines::of_bodies(&mut self.balance, start, wrenches, self.phase != Phase::Easing)
    }

    /// Adds a row, with a guess at its impulse.
    #[inline]
    pub fn add_row(&mut self, start: &Start, direction: Direction, mut law: RowLaw, impulse: f64) {
        let Balance { rows, resistances, .. } = &mut self.balance;
        let number = rows.count();
        let (list, target, inverse_mass) = match direction {
            Direction::Freedom(j) => {
                (&mut rows.singles, j, 1.0 / (start.tree.freedoms[j].inertia + resistances[j]))
            }
            Direction::Line(line) => {
                law.bias -= rows.lines[line].known;
                (&mut rows.coupled, line, rows.lines[line].inverse_mass)
            }
        };
        list.push(Row {
            law: Bounded::new(law, inverse_mass, impulse, 0.0),
            target: target as u32,
            number,
        });
    }

    /// Adds a contact at `point` of the world as one row. A body that is no link counts as at rest.
    /// `bias` and the guess `impulses` have an entry for each of its `rows`; with one entry it has no
    /// friction.
    #[allow(clippy::too_many_arguments, reason = "they are the parts of a contact")]
    pub fn add_contact(
        &mut self,
        start: &Start,
        bodies: [usize; 2],
        point: &Vec3,
        rows: &ContactRows,
        bias: &[f64],
        compliance: f64,
        impulses: &[f64],
    ) {
        let Start { tree, kinematics, .. } = *start;
        let (links, point) = (bodies.map(|body| tree.link(body)), point - kinematics.origin);
        let mut inverse_masses = [0.0; 2];
        for link in links.into_iter().flatten() {
            let (mass, arm) = (&tree.links[link].mass, point - kinematics.placed[link].center);
            let turning = 3.0 / mass.inertia.trace();
            inverse_masses[0] += 1.0 / mass.mass + (2.0 / 3.0) * arm.norm_squared() * turning;
            inverse_masses[1] += turning;
        }
        let axis = |row: usize| match row {
            0..3 => Six::new(&rows.axes()[row], &point.cross(&rows.axes()[row])),
            _ => Six::new(&Vec3::zeros(), &rows.axes()[row - 3]),
        };
        let all = &mut self.balance.rows;
        let first_disc = all.discs.len();
        for (own, mu) in rows.law().discs(bias.len()).filter(|(_, mu)| *mu > 0.0) {
            let (first, is_wide) = (own.start, own.len() == 2);
            let pair =
                |values: &[f64]| [values[first], if is_wide { values[first + 1] } else { 0.0 }];
            let response = inverse_masses[first / 3];
            all.discs.push(Disc {
                axes: [axis(first), if is_wide { axis(first + 1) } else { Six::ZERO }],
                first_row: first,
                mu,
                bias: pair(bias),
                compliance,
                scale: response,
                impulse: pair(impulses),
                anchor: pair(impulses),
                response,
                ..Disc::default()
            });
        }
        let law = RowLaw::new([0.0, f64::INFINITY], bias[0], compliance);
        all.contacts.push(Contact {
            axis: axis(0),
            normal: Bounded::new(law, inverse_masses[0], impulses[0], 0.0),
            links: links.map(|link| link.unwrap_or(tree.links.len()) as u32),
            nodes: links.map(|link| link.map_or(0, |link| tree.links[link].node)),
            discs: first_disc..all.discs.len(),
            number: all.count(),
        });
    }

    /// Iterates until every error is within `tolerance`, or for about `budget` Newton steps. `measure`
    /// is for the rows whose velocity is a displacement over the step. It returns nothing if the step
    /// turns a link too far for the iteration.
    pub fn solve(
        &mut self,
        start: &Start,
        tolerance: f64,
        budget: usize,
        measure: Option<Measure>,
    ) -> Option<Outcome> {
        let Self { balance, memory, step_rates, h, phase, .. } = self;
        let corrects = (*phase != Phase::Step).then_some(&step_rates[..]);
        // Bases have had their motion in the step itself.
        let still = (*phase == Phase::Easing).then_some(Start { velocities: &[], ..*start });
        let instant = still.as_ref().unwrap_or(start);
        Iteration { balance, memory, start, instant, measure, corrects, h: *h, tolerance, budget }
            .run()
    }

    /// The rate of each freedom in the present problem.
    #[inline]
    pub fn rates(&self) -> &[f64] {
        &self.balance.rates
    }

    /// J x in a direction.
    #[inline]
    pub fn speed(&self, direction: Direction) -> f64 {
        lines::speed(&self.balance, direction)
    }

    /// The velocity of a link's centre of mass in the present problem. In a step it is the mean one.
    #[inline]
    pub fn velocity(&self, start: &Start, body: usize) -> Option<Twist> {
        let link = start.tree.link(body)?;
        Some(self.balance.twists[link].twist_at(&start.kinematics.placed[link].center))
    }

    /// Visits each row's number and impulses. A contact has six.
    #[inline]
    pub fn impulses(&self, mut visit: impl FnMut(usize, &[f64])) {
        let rows = &self.balance.rows;
        rows.singles
            .iter()
            .chain(&rows.coupled)
            .for_each(|row| visit(row.number as usize, &[row.law.impulse]));
        for contact in &rows.contacts {
            let mut impulses = [contact.normal.impulse, 0.0, 0.0, 0.0, 0.0, 0.0];
            for disc in &rows.discs[contact.discs.clone()] {
                (0..2).for_each(|k| impulses[disc.first_row + k] += disc.impulse[k]);
            }
            visit(contact.number as usize, &impulses);
        }
    }

    /// Keeps the step that was solved, unless its joints are loaded so heavily that the links would
    /// vibrate faster than it resolves.
    pub fn accept(&mut self, start: &Start) -> bool {
        self.balance.joint_impulses(start, &mut self.joint_impulses);
        if self.loading.is_too_heavy(&mut self.balance, start, &self.joint_impulses, self.h) {
            return false;
        }
        self.bearings.clear();
        let placed = self.joint_impulses.iter().zip(&start.kinematics.placed);
        self.bearings.extend(placed.map(|(impulse, placed)| impulse.wrench_about(&placed.center)));
        self.step_rates.clone_from(&self.balance.rates);
        self.step_momenta.clone_from(&self.balance.momenta);
        self.origin = start.kinematics.origin;
        true
    }

    /// Starts the problem of the least rates, weighted by mass, that satisfy some rows.
    pub fn start_easing(&mut self, start: &Start) {
        self.phase = Phase::Easing;
        self.balance.clear(start);
        self.balance.rates.fill(0.0);
        self.balance.supply.fill(Six::ZERO);
    }

    /// Writes what [`Kinematics::place`](crate::Kinematics::place) reads of the links at the end of
    /// the step. `easing` is the share of the easing's rates that is added to the step's.
    pub fn advance(
        &mut self,
        start: &Start,
        easing: f64,
        coordinates: &mut [f64],
        poses: &mut [BodyPose],
    ) {
        let (Balance { rates, motions, .. }, h) = (&mut self.balance, self.h);
        let share = if self.phase == Phase::Easing { easing } else { 0.0 };
        for (j, rate) in rates.iter_mut().enumerate() {
            *rate = self.step_rates[j] + share * *rate;
            coordinates[j] = start.coordinates[j] + h * *rate;
        }
        let mut is_displaced = false;
        for (index, link) in start.tree.links.iter().enumerate().filter(|(_, link)| link.has_ball) {
            let (shift, turn) = if link.parent == NONE {
                let part = |first: usize| Vec3::from_column_slice(&rates[first..first + 3]) * h;
                (
                    part(link.first as usize),
                    quat_from_rotation_vector(&part(link.first as usize + 3)),
                )
            } else {
                if !std::mem::replace(&mut is_displaced, true) {
                    start.displace(rates, h, motions);
                }
                (motions[index].shift, motions[index].turn)
            };
            poses[link.body as usize] = start.poses[link.body as usize].moved(&shift, &turn);
        }
    }

    /// The mean rate of each freedom in the accepted step.
    #[inline]
    pub fn step_rates(&self) -> &[f64] {
        &self.step_rates
    }

    /// Starts the problem of the rates with which the links, placed at `end`, have the momentum that
    /// the step left them.
    pub fn start_projection(&mut self, end: &Start) {
        self.phase = Phase::Projection;
        self.balance.clear(end);
        self.balance.rates.clone_from(&self.step_rates);
        let shift = self.origin - end.kinematics.origin;
        for (supply, momentum) in self.balance.supply.iter_mut().zip(&self.step_momenta) {
            *supply = Six::from_wrench(&Wrench::new(momentum.linear(), momentum.angular()), &shift);
        }
    }

    /// After the projection, visits each link's body with the impulse that its joint passed to it in
    /// the whole step, about its centre of mass.
    #[inline]
    pub fn bearings(&mut self, end: &Start, mut visit: impl FnMut(usize, Wrench)) {
        self.balance.joint_impulses(end, &mut self.joint_impulses);
        for (index, link) in end.tree.links.iter().enumerate() {
            let last =
                self.joint_impulses[index].wrench_about(&end.kinematics.placed[index].center);
            visit(link.body as usize, self.bearings[index] + last);
        }
    }
}
