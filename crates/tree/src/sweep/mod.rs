//! One step of a tree with its rows, in joint space.

mod balance;
mod contacts;
mod friction;
mod iteration;
mod laws;
mod lines;
mod loading;
mod proximal;
mod rows;

use linkwork_constraints::BodyPose;
use linkwork_math::{Twist, Vec3, Wrench, quat_from_rotation_vector};

use self::balance::{Balance, Chunks};
pub use self::contacts::ContactLaw;
use self::iteration::{Iteration, Memory};
pub use self::iteration::{Measure, Outcome, Trial};
pub use self::laws::RowLaw;
pub use self::lines::Direction;
use self::loading::Loading;
use crate::displacement::Displacements;
use crate::lanes::{Simd, with_simd};
use crate::spatial::Six;
use crate::tree::{Kind, NONE};
use crate::wide::Screw;
use crate::{Start, Tree};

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
/// Rows are numbered in the order in which they are added. Every method must be given the tree that
/// the step began with. Lists of rates are padded with zeros to a multiple of four.
#[derive(Default)]
pub struct Sweep {
    balance: Box<Balance>,
    memory: Box<Memory>,
    loading: Loading,
    sums: lines::Sums,
    h: f64,
    phase: Phase,
    /// What the accepted step found: its rates, and each link's momentum with and without the rows
    /// and joints, about `origin`.
    step_rates: Chunks,
    step_momenta: Vec<Six>,
    step_supply: Vec<Six>,
    origin: Vec3,
    /// What each link's joint has passed to it in the step and in the projection, about its centre.
    bearings: [Vec<Six>; 2],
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

    /// Exchanges the memory in which problems are solved, so that many trees can take turns with one that
    /// stays in the cache. What a sweep keeps of its accepted step stays with it.
    pub fn swap_workspace(&mut self, other: &mut Self) {
        std::mem::swap(&mut self.balance, &mut other.balance);
        std::mem::swap(&mut self.memory, &mut other.memory);
    }

    /// Starts a step of length `h`. `loads` has each body's wrench about its centre, with gravity. The
    /// links' velocities need not obey the joints, since only their momenta count.
    pub fn start_step(&mut self, start: &Start, h: f64, loads: &[Wrench]) {
        (self.h, self.phase) = (h, Phase::Step);
        self.balance.clear(start);
        self.balance.travellers.set(&start.kinematics.placed, Displacements::still(start.tree));
        let (Start { tree, kinematics, velocities, .. }, supply) =
            (*start, &mut self.balance.supply);
        with_simd!(|simd| for ((link, placed), supply) in
            tree.links.iter().zip(&kinematics.placed).zip(supply)
        {
            let (velocity, load) = (&velocities[link.body as usize], &loads[link.body as usize]);
            let linear = simd.vector(&velocity.linear) * simd.splat(placed.mass);
            let own =
                Screw { linear, angular: simd.vector(&velocity.angular).combine(&placed.inertia) };
            let sum = own.plus(Six::new(&load.force, &load.torque).load(simd), simd.splat(h));
            *supply = Screw {
                angular: sum.angular + simd.load(&placed.station.point).cross(sum.linear),
                ..sum
            }
            .store();
        })
    }

    /// Guesses the rates of a link's joint from the velocities. That is exact if those obey the joint and
    /// its axes are perpendicular.
    pub fn guess_from_velocities(&mut self, start: &Start, body: usize) {
        let Start { tree, kinematics, poses, velocities, .. } = *start;
        let Some(index) = tree.link(body).filter(|&link| tree.links[link].general.is_none()) else {
            return;
        };
        let (link, rates) = (&tree.links[index], self.balance.rates.as_flattened_mut());
        if link.parent == NONE {
            return rates[link.freedoms()].copy_from_slice(&<[f64; 6]>::from(velocities[body]));
        }
        let twist = Six::from_twist(&velocities[body], &kinematics.placed[index].center);
        let mut relative = twist - kinematics.carried(link, poses, velocities);
        for j in link.freedoms().rev() {
            let subspace = kinematics.subspaces[j];
            rates[j] = match tree.moves[j] {
                Kind::Slide => subspace.linear().dot(&relative.linear()),
                _ => subspace.angular().dot(&relative.angular()),
            };
            relative -= subspace * rates[j];
        }
    }

    /// The first guess at each freedom's rate, which is zero until it is set.
    #[inline]
    pub fn guesses(&mut self) -> &mut [f64] {
        self.balance.rates.as_flattened_mut()
    }

    /// Puts the impulse `impulse` − `resistance` · x on a freedom. It takes no row.
    #[inline]
    pub fn add_force(&mut self, freedom: usize, impulse: f64, resistance: f64) {
        self.balance.impulses.as_flattened_mut()[freedom] += impulse;
        self.balance.resistances.as_flattened_mut()[freedom] += resistance;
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
    pub fn along_bodies(&mut self, start: &Start, wrenches: &[(usize, Wrench)]) -> Direction {
        lines::of_bodies(
            &mut self.balance,
            &mut self.sums,
            start,
            wrenches,
            self.phase != Phase::Easing,
        )
    }

    /// Adds a row, with a guess at its impulse.
    #[inline(always)]
    pub fn add_row(&mut self, direction: Direction, law: RowLaw, impulse: f64) {
        match direction {
            Direction::Freedom(j) => self.balance.rows.add_on_freedom(j, &law, impulse),
            Direction::Line(line) => self.balance.rows.add_on_line(line, law, impulse),
        }
    }

    /// Adds a contact at `point` of the world as one row, with a guess at its impulses. A body that is
    /// no link counts as at rest.
    pub fn add_contact(
        &mut self,
        start: &Start,
        bodies: [usize; 2],
        point: &Vec3,
        law: &ContactLaw,
        impulses: &[f64],
    ) {
        let rows = &mut self.balance.rows;
        rows.contacts.add(start, rows.count, bodies, point, law, impulses);
        rows.count += 1;
    }

    /// Iterates until every error is within `tolerance`. Each of its two methods takes at most `budget`
    /// Newton steps. `measure` is for the rows whose velocity is a displacement over the step. It returns
    /// nothing if the step is too long for the linear model, or the answer is not finite.
    pub fn solve(
        &mut self,
        start: &Start,
        tolerance: f64,
        budget: usize,
        measure: Option<Measure>,
    ) -> Option<Outcome> {
        let Self { balance, memory, step_rates, h, phase, .. } = self;
        let corrects = (*phase != Phase::Step).then_some(&*step_rates);
        // Bases have had their motion in the step itself.
        let still = (*phase == Phase::Easing).then_some(Start { velocities: &[], ..*start });
        let instant = still.as_ref().unwrap_or(start);
        Iteration { balance, memory, start, instant, measure, corrects, h: *h, tolerance, budget }
            .run()
    }

    /// The end of the step that was solved. Its poses are right only if they are asked for.
    pub fn trial<'a>(&'a mut self, start: &'a Start, with_poses: bool) -> Trial<'a> {
        if with_poses {
            self.balance.motions.set(start, &self.balance.rates, self.h);
        }
        Trial { start, balance: &mut self.balance, rates: None }
    }

    /// The rate of each freedom in the present problem.
    #[inline]
    pub fn rates(&self) -> &[f64] {
        self.balance.rates.as_flattened()
    }

    /// J x in a direction.
    #[inline]
    pub fn speed(&self, direction: Direction) -> f64 {
        lines::speed(&self.balance, direction)
    }

    /// Writes the velocity of each link's centre of mass in the present problem. In a step it is the mean one.
    pub fn velocities(&self, start: &Start, velocities: &mut [Twist]) {
        let links = start.tree.links.iter().zip(&start.kinematics.placed).zip(&self.balance.twists);
        with_simd!(|simd| for ((link, placed), twist) in links {
            let Screw { linear, angular } = twist.load(simd);
            let linear = linear + angular.cross(simd.load(&placed.station.point));
            velocities[link.body as usize] =
                Twist::new(linear.lanes().vector(), angular.lanes().vector());
        })
    }

    /// For each contact between links of one tree, its place among the contacts and the speed at which
    /// it opens. That is the speed of an instant, and not that of the links' mean velocities.
    #[inline]
    pub fn inner_speeds(&self) -> impl Iterator<Item = (usize, f64)> {
        self.balance.rows.contacts.inner_speeds()
    }

    /// Visits each row's number and impulses. A contact has six.
    #[inline]
    pub fn impulses(&self, mut visit: impl FnMut(usize, &[f64])) {
        let rows = &self.balance.rows;
        for group in rows.layers.iter().map(|layer| &layer.rows).chain(&rows.coupled) {
            for (&number, &impulse) in group.numbers.iter().zip(&group.impulse.0) {
                if number != NONE {
                    visit(number as usize, &[impulse]);
                }
            }
        }
        for (k, contact) in rows.contacts.list.iter().enumerate() {
            let normals = &rows.contacts.normals[k / 4];
            let mut impulses = [normals.impulse.0[k % 4], 0.0, 0.0, 0.0, 0.0, 0.0];
            for disc in &rows.contacts.discs[contact.discs.clone()] {
                (0..2).for_each(|row| impulses[disc.first_row + row] += disc.impulse[row]);
            }
            visit(normals.numbers[k % 4] as usize, &impulses);
        }
    }

    /// Keeps the step that was solved, unless its joints are loaded so heavily that the links would
    /// vibrate faster than it resolves.
    pub fn accept(&mut self, start: &Start) -> bool {
        self.balance.joint_impulses(start, &mut self.bearings[0]);
        if self.loading.is_too_heavy(&mut self.balance, start, &self.bearings[0], self.h) {
            return false;
        }
        self.step_rates.clone_from(&self.balance.rates);
        self.step_momenta.clone_from(&self.balance.momenta);
        self.step_supply.clone_from(&self.balance.supply);
        self.origin = start.kinematics.origin;
        true
    }

    /// Starts the problem of the least rates, weighted by mass, that satisfy some rows.
    pub fn start_easing(&mut self, start: &Start) {
        self.phase = Phase::Easing;
        self.balance.clear(start);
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
        let (Balance { rates, motions, .. }, h) = (&mut *self.balance, self.h);
        let share = if self.phase == Phase::Easing { easing } else { 0.0 };
        let steps = self.step_rates.as_flattened().iter().zip(start.coordinates);
        for ((rate, end), (step, from)) in
            rates.as_flattened_mut().iter_mut().zip(coordinates).zip(steps)
        {
            *rate = if share == 0.0 { *step } else { step + share * *rate };
            *end = from + h * *rate;
        }
        let mut is_displaced = false;
        for (index, link) in start.tree.links.iter().enumerate().filter(|(_, link)| link.has_ball) {
            let (from, own) =
                (&start.poses[link.body as usize], &rates.as_flattened()[link.freedoms()]);
            poses[link.body as usize] = if link.parent == NONE {
                let [shift, turn] =
                    [&own[..3], &own[3..]].map(|part| Vec3::from_column_slice(part) * h);
                from.moved(&shift, &quat_from_rotation_vector(&turn))
            } else {
                if !std::mem::replace(&mut is_displaced, true) {
                    motions.set(start, rates, h);
                }
                motions.applied(&start.kinematics.placed[index], from)
            };
        }
    }

    /// The mean rate of each freedom in the accepted step.
    #[inline]
    pub fn step_rates(&self) -> &[f64] {
        self.step_rates.as_flattened()
    }

    /// What acted on a link in the accepted step: all joints, rows and forces together, and its own joint
    /// alone. Both are impulses about its centre of mass, which was at `center`.
    pub fn step_impulses(&self, tree: &Tree, body: usize, center: &Vec3) -> Option<[Wrench; 2]> {
        let link = tree.link(body)?;
        let gained = *self.step_momenta.get(link)? - self.step_supply[link];
        Some([
            gained.wrench_about(&(center - self.origin)),
            self.bearings[0][link].wrench_about(&Vec3::zeros()),
        ])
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
        let [step, projection] = &mut self.bearings;
        self.balance.joint_impulses(end, projection);
        for (link, (first, second)) in end.tree.links.iter().zip(step.iter().zip(projection)) {
            let sum = *first + *second;
            visit(link.body as usize, Wrench::new(sum.linear(), sum.angular()));
        }
    }
}
