//! The outputs of each phase at any variables, for any model that has the step's structure.

use linkwork_integration::constraints::{BodyPose, Context, Unit};
use linkwork_integration::math::{Twist, Vec3, Wrench};
use linkwork_integration::trace::{Hold, Laws, Phase, PlacedContact, Posture, Row};
use linkwork_integration::{Error, Model};

use super::contact::Change;
use super::mechanism::{Instant, Line, Mechanism, mean_twist, rate_along, write_lines};
use super::solution::{Solution, is_lone};
use super::{BLOCKS, Block, Output, Outputs};

/// The time before and after an instant at which φ is taken for ∂φ/∂t, s.
const INTERVAL: f64 = 1e-4;

/// How far each block's variables are from the solution. An empty list stands for zeros.
pub(crate) type Offsets = [Vec<f64>; BLOCKS];

/// A model whose equations are evaluated: the step's own, or one with another parameter.
pub(crate) struct Subject {
    pub mechanism: Mechanism,
    pub laws: Laws,
    /// The step's two ends in this model, unless it is the step's own.
    pub ends: Option<[Posture; 2]>,
    /// How its contacts differ from the step's. It may be empty.
    pub changes: Vec<Change>,
}

impl Subject {
    pub fn new(model: &Model) -> Result<Self, Error> {
        let (mechanism, laws) = (Mechanism::new(model)?, Laws::new(model));
        Ok(Self { mechanism, laws, ends: None, changes: Vec::new() })
    }

    /// The outputs of a phase under these impulses.
    pub fn evaluate(
        &mut self,
        solution: &Solution,
        phase: Phase,
        impulses: &Outputs<f64>,
        offsets: &Offsets,
    ) -> Outputs<f64> {
        let Self { mechanism, laws, ends, changes } = self;
        let motion = Motion::new(solution, (mechanism, laws), ends, changes, offsets);
        let mut sheet = Sheet {
            outputs: Outputs::new(solution.counts),
            wrenches: vec![Wrench::ZERO; mechanism.bodies.len()],
            holds: vec![Hold::Hard; mechanism.units.len()],
            impulses,
        };
        laws.set_bodies(motion.start.poses(), &motion.velocities);
        if !mechanism.closures.is_empty() {
            let start = [&motion.start.values[..], &motion.start_rates()];
            laws.holds(solution.trace, start, &mut sheet.holds);
        }
        let end = match phase {
            Phase::Closing => motion.close(&mut sheet),
            Phase::Step | Phase::Bounce => motion.step(&mut sheet, laws, phase == Phase::Bounce),
            Phase::Easing => motion.ease(&mut sheet),
            Phase::Projection => motion.project(&mut sheet, laws),
        };
        let tree = &end.as_ref().unwrap_or(&motion.start).tree;
        let balance = tree.forces(sheet.wrenches.into_iter().enumerate());
        balance.iter().enumerate().for_each(|(j, own)| sheet.outputs[Output::Balance(j)] = *own);
        sheet.outputs
    }

    /// How far from the step's own end the rates lead.
    pub fn advance(&self, solution: &Solution, offsets: &Offsets) -> Vec<f64> {
        let (Self { mechanism, laws, .. }, motion) = (self, self.motion(solution, offsets));
        let (trace, easing) = (solution.trace, motion.rates(&solution.easing, Block::Easing));
        let twists = mechanism.twists(&motion.start.tree, &easing, &[]);
        let shares: Vec<f64> =
            (0..trace.islands.len()).map(|k| laws.easing_share(k, &twists)).collect();
        let share = |body: usize| trace.island_of[body].map_or(0.0, |island| shares[island]);
        let mut rates = motion.mean_rates.clone();
        for (j, &body) in mechanism.body_of.iter().enumerate().filter(|own| !is_lone(trace, *own.1))
        {
            rates[j] += share(body) * easing[j];
        }
        let mut end = mechanism.moved(&motion.posture, &rates, solution.h);
        for &(body, _) in mechanism.free.iter().filter(|own| is_lone(trace, own.0)) {
            end.poses[body] = end.poses[body].after(&twists[body], share(body) * solution.h);
        }
        mechanism.rates_between(&motion.ends[1], &end, 1.0)
    }

    /// The line of each speed of a phase, and the instant at which those hold.
    pub fn lines(&self, solution: &Solution, phase: Phase) -> (Instant, Vec<(Output, Line)>) {
        let (mechanism, offsets) = (&self.mechanism, Offsets::default());
        let motion = self.motion(solution, &offsets);
        let contacts = motion.contacts.iter().enumerate().flat_map(|(c, own)| {
            let poses = motion.start.poses();
            (0..6).map(move |row| (Output::Contact(c, row), contact_line(own, row, poses)))
        });
        let contacts: Vec<_> = contacts.collect();
        let at =
            if phase == Phase::Projection { motion.at_end(&motion.ends[1]) } else { motion.start };
        let coordinates = mechanism.lines(&at);
        let locked = (0..).map(Output::Locked).zip(mechanism.locked_lines(&at, &coordinates));
        (at, (0..).map(Output::Speed).zip(coordinates).chain(locked).chain(contacts).collect())
    }

    /// The bodies' poses and velocities at the start, and the contacts there.
    pub fn start(
        &self,
        solution: &Solution,
        offsets: &Offsets,
    ) -> (Vec<BodyPose>, Vec<Twist>, Vec<PlacedContact>) {
        let motion = self.motion(solution, offsets);
        (motion.start.poses().to_vec(), motion.velocities, motion.contacts)
    }

    fn motion<'a>(&'a self, solution: &'a Solution, offsets: &'a Offsets) -> Motion<'a> {
        Motion::new(solution, (&self.mechanism, &self.laws), &self.ends, &self.changes, offsets)
    }
}

/// The outputs so far, and what each body gains beyond its impulses, about its centre.
struct Sheet<'a> {
    outputs: Outputs<f64>,
    wrenches: Vec<Wrench>,
    holds: Vec<Hold>,
    impulses: &'a Outputs<f64>,
}

impl Sheet<'_> {
    fn apply(&mut self, line: &Line, impulse: f64) {
        line.iter().for_each(|&(body, wrench)| self.wrenches[body] -= wrench * impulse);
    }

    /// Applies a row's impulse, and sets its speed.
    fn add_row(&mut self, output: Output, line: &Line, speed: f64) {
        self.apply(line, self.impulses[output]);
        self.outputs[output] = speed;
    }

    /// The same for a locked row, with its speed and its compliance unless it is free.
    fn add_locked(&mut self, row: usize, line: &Line, law: Option<[f64; 2]>) {
        let [speed, compliance] = law.unwrap_or([0.0, f64::INFINITY]);
        self.add_row(Output::Locked(row), line, speed);
        self.outputs[Output::Give(row)] = compliance;
    }
}

/// The start of a step and the way to its end, before any easing.
struct Motion<'a> {
    solution: &'a Solution<'a>,
    mechanism: &'a Mechanism,
    ends: &'a [Posture],
    offsets: &'a Offsets,
    posture: Posture,
    start: Instant,
    lines: Vec<Line>,
    velocities: Vec<Twist>,
    contacts: Vec<PlacedContact>,
    mean_rates: Vec<f64>,
}

impl<'a> Motion<'a> {
    fn new(
        solution: &'a Solution,
        (mechanism, laws): (&'a Mechanism, &Laws),
        ends: &'a Option<[Posture; 2]>,
        changes: &[Change],
        offsets: &'a Offsets,
    ) -> Self {
        let (trace, zeros) = (solution.trace, vec![0.0; mechanism.nv()]);
        let ends = ends.as_ref().unwrap_or(&trace.ends);
        let displaced = |block| mechanism.moved(&ends[0], &plus(&zeros, offsets, block), 1.0);
        let posture = displaced(Block::Start);
        let start =
            mechanism.instant(&posture, (&[], trace.last_values()), [trace.time(), solution.h]);
        // Closing the loops moves the bodies, and leaves their velocities as they were given.
        let given = solution.may_be_open.then(|| mechanism.place(&displaced(Block::Given)));
        let rates = plus(&trace.qvel[0], offsets, Block::Velocity);
        let velocities =
            mechanism.twists(given.as_ref().unwrap_or(&start.tree), &rates, trace.velocities());
        let change = |c: usize| changes.get(c).copied().unwrap_or_else(Change::zeros);
        let contacts = solution.contacts.iter().enumerate().map(|(c, own)| {
            let (found, axes) = own.at(start.poses(), &velocities, &change(c));
            laws.place(own.index, &found, axes, start.poses())
        });
        let contacts = contacts.collect();
        let (lines, mean_rates) =
            (mechanism.lines(&start), plus(&solution.mean, offsets, Block::Mean));
        Self {
            solution,
            mechanism,
            ends,
            offsets,
            posture,
            start,
            lines,
            velocities,
            contacts,
            mean_rates,
        }
    }

    fn rates(&self, solved: &[f64], block: Block) -> Vec<f64> {
        plus(solved, self.offsets, block)
    }

    /// Each coordinate's rate at the start.
    fn start_rates(&self) -> Vec<f64> {
        self.lines.iter().map(|line| rate_along(line, &self.velocities)).collect()
    }

    /// The instant at the end of the step, with the links in this posture and the bases at their end.
    fn at_end(&self, posture: &Posture) -> Instant {
        let (mut posture, Solution { trace, h, .. }) = (posture.clone(), self.solution);
        for body in (0..posture.poses.len()).filter(|&body| trace.island_of[body].is_none()) {
            posture.poses[body] = self.ends[1].poses[body];
        }
        self.mechanism.instant(
            &posture,
            (self.start.poses(), &self.start.values),
            [trace.time() + h, *h],
        )
    }

    fn after(&self, rates: &[f64]) -> Instant {
        self.at_end(&self.mechanism.moved(&self.posture, rates, self.solution.h))
    }

    /// Each body's mean velocity on the way to `end`.
    fn mean_twists(&self, end: &Instant) -> Vec<Twist> {
        let mut twists = self.velocities.clone();
        for body in self.mechanism.moving() {
            twists[body] =
                mean_twist(&self.start.poses()[body], &end.poses()[body], self.solution.h);
        }
        twists
    }

    /// What a bounce adds to each body's velocity.
    fn rebounds(&self) -> Vec<Twist> {
        self.mechanism.twists(
            &self.start.tree,
            &self.rates(&self.solution.rebound, Block::Rebound),
            &[],
        )
    }

    /// The velocities that lines see. In a sweep they are those of the first instant.
    fn line_twists(&self, solved: &[Twist]) -> Vec<Twist> {
        let mut twists =
            self.mechanism.twists(&self.start.tree, &self.mean_rates, &self.velocities);
        let full = self.mechanism.moving().filter(|&body| !self.solution.is_swept(body));
        full.for_each(|body| twists[body] = solved[body]);
        twists
    }

    /// The momentum with which a link of a sweep travels at this mean velocity.
    fn swept_momentum(&self, body: usize, twist: &Twist) -> Wrench {
        let own = self.mechanism.momentum(body, &self.start.poses()[body], twist);
        Wrench::new(own.force, bent(&own.torque, &(twist.angular * self.solution.h)))
    }

    fn gyroscopic(&self, laws: &Laws, body: usize, end: &Instant, solved: &Twist) -> [Vec3; 2] {
        let poses = [&self.start.poses()[body], &end.poses()[body]];
        laws.gyroscopic(
            self.solution.trace,
            body,
            poses,
            [&self.velocities[body].angular, &solved.angular],
        )
    }

    /// The least displacement, weighted by mass, from the given position to one that closes the loops.
    fn close(&self, sheet: &mut Sheet) -> Option<Instant> {
        let (mechanism, zeros) = (self.mechanism, vec![0.0; self.mechanism.nv()]);
        let [to, from] = [Block::Start, Block::Given].map(|block| self.rates(&zeros, block));
        let rates: Vec<f64> = to.iter().zip(from).map(|(to, from)| to - from).collect();
        let twists = mechanism.twists(&self.start.tree, &rates, &[]);
        for body in mechanism.moving() {
            sheet.wrenches[body] =
                mechanism.momentum(body, &self.start.poses()[body], &twists[body]);
        }
        self.add_correction(sheet, &self.start, &twists, 1.0);
        None
    }

    /// Adds the locked rows to a correction of the poses, which reaches `end` by these twists in the time `h`.
    fn add_correction(&self, sheet: &mut Sheet, end: &Instant, twists: &[Twist], h: f64) {
        self.add_closures(sheet, end, |unit, hold, line, error| match (hold, unit) {
            (Hold::Off, _) => None,
            (Hold::Soft { holding, .. }, _) => Some([rate_along(line, twists), holding]),
            (Hold::Hard, Unit::Velocity) => Some([rate_along(line, twists), 0.0]),
            (Hold::Hard, _) => Some([error / h, 0.0]),
        });
    }

    /// Adds the locked rows with their lines at the start, and φ at another instant.
    fn add_closures(
        &self,
        sheet: &mut Sheet,
        end: &Instant,
        law: impl Fn(Unit, Hold, &Line, f64) -> Option<[f64; 2]>,
    ) {
        let lines = self.mechanism.locked_lines(&self.start, &self.lines);
        for (row, (line, error)) in lines.iter().zip(self.mechanism.errors(end, 0.0)).enumerate() {
            sheet.add_locked(
                row,
                line,
                law(self.mechanism.units[row], sheet.holds[row], line, error),
            );
        }
    }

    /// Each body travels with the momentum that it had, with gravity's, the loads' and the rows'.
    fn step(&self, sheet: &mut Sheet, laws: &mut Laws, is_bounce: bool) -> Option<Instant> {
        let (mechanism, h, poses) = (self.mechanism, self.solution.h, self.start.poses());
        let end = self.after(&self.mean_rates);
        let arrival = self.mean_twists(&end);
        let rebounds = if is_bounce { self.rebounds() } else { vec![Twist::ZERO; poses.len()] };
        let solved: Vec<Twist> = arrival.iter().zip(&rebounds).map(|(a, b)| *a + *b).collect();
        for body in mechanism.moving() {
            let fall = mechanism.model.gravity() * (h * mechanism.bodies[body].gravity_scale);
            let free = self.velocities[body] + Twist::new(fall, Vec3::zeros());
            let travel = if self.solution.is_swept(body) {
                self.swept_momentum(body, &solved[body])
            } else {
                let [drift, _] = self.gyroscopic(laws, body, &end, &solved[body]);
                mechanism.momentum(body, &poses[body], &solved[body])
                    - Wrench::new(Vec3::zeros(), drift)
            };
            sheet.wrenches[body] = travel - mechanism.momentum(body, &poses[body], &free);
        }
        self.add_loads(sheet, &solved);

        let (along_lines, rates) = (self.line_twists(&solved), self.start_rates());
        for (k, line) in self.lines.iter().enumerate() {
            sheet.add_row(Output::Speed(k), line, rate_along(line, &along_lines));
            let travel = (end.values[k] - self.start.values[k]) / h;
            sheet.outputs[Output::Travel(k)] = travel + rate_along(line, &rebounds);
            sheet.outputs[Output::Value(k)] = self.start.values[k];
            sheet.outputs[Output::Rate(k)] = rates[k];
        }
        for island in 0..self.solution.trace.islands.len() {
            sheet.outputs[Output::Smoothness(island)] = laws.smoothness(island, &rates);
        }
        self.add_closures(sheet, &end, |unit, hold, line, error| match (hold, unit) {
            (Hold::Off, _) => None,
            (Hold::Soft { end, compliance, .. }, _) => {
                Some([(error - end) / h + rate_along(line, &rebounds), compliance])
            }
            (Hold::Hard, Unit::Velocity) => Some([rate_along(line, &along_lines) + error, 0.0]),
            (Hold::Hard, _) => Some([error / h + rate_along(line, &rebounds), 0.0]),
        });
        for (c, contact) in self.contacts.iter().enumerate() {
            let twists = if mechanism.joins(contact.found.bodies) { &along_lines } else { &solved };
            self.add_contact(sheet, c, twists);
            for (row, direction) in contact.directions.iter().enumerate() {
                let Twist { linear, angular } = &contact.running;
                sheet.outputs[Output::Contact(c, row)] +=
                    direction.dot(if row < 3 { linear } else { angular });
            }
            if contact.pull > 0.0 {
                sheet.apply(&contact_line(contact, 0, poses), -h * contact.pull);
            }
            sheet.outputs[Output::Opening(c)] = self.opening(c, &self.velocities);
            if is_bounce && !self.solution.is_soft[c] {
                sheet.outputs[Output::Contact(c, 0)] -= self.least_rebound(laws, c, &arrival);
            } else {
                sheet.outputs[Output::Gap(c)] = contact.found.gap;
            }
        }
        None
    }

    fn add_contact(&self, sheet: &mut Sheet, c: usize, twists: &[Twist]) {
        for row in 0..6 {
            let line = contact_line(&self.contacts[c], row, self.start.poses());
            sheet.add_row(Output::Contact(c, row), &line, rate_along(&line, twists));
        }
    }

    /// The rate at which a contact's gap opens.
    fn opening(&self, c: usize, twists: &[Twist]) -> f64 {
        rate_along(&contact_line(&self.contacts[c], 0, self.start.poses()), twists)
    }

    /// The speed at which a contact must open in a bounce.
    fn least_rebound(&self, laws: &Laws, c: usize, arrival: &[Twist]) -> f64 {
        let (known, h, mut found) =
            (&self.solution.contacts[c], self.solution.h, self.contacts[c].found);
        let left = found.gap + h * self.opening(c, arrival);
        let is_pushed =
            self.solution.impulse(Phase::Step, Row::Contact(known.index as u32))[0] != 0.0;
        // An overlap has no say in the rebound, however small it is.
        found.gap = if known.found.gap > 0.0 { found.gap } else { 0.0 };
        laws.least_rebound(known.index, (&found, self.start.poses()), is_pushed, left)
    }

    /// The applied wrenches and the loads, whose springs are implicit: p = −h² k J v⁺ − h c J (v⁺ − v).
    fn add_loads(&self, sheet: &mut Sheet, solved: &[Twist]) {
        let (model, Solution { trace, h, .. }) = (&self.mechanism.model, self.solution);
        sheet.wrenches.iter_mut().zip(trace.applied()).for_each(|(sum, own)| *sum -= *own * *h);
        for (_, load) in model.loads() {
            let bodies = load.bodies.iter().filter_map(|&body| model.index_of_body(body).ok());
            let slots: Vec<u32> = bodies.clone().map(|body| body as u32).collect();
            let context = Context::new(self.start.poses(), &slots).with_time(trace.time(), *h);
            let velocities: Vec<Twist> = bodies.clone().map(|body| self.velocities[body]).collect();
            let mut wrenches = vec![Wrench::ZERO; slots.len()];
            load.force.wrenches(&context, &velocities, &mut wrenches);
            sheet.apply(&bodies.zip(wrenches).collect(), *h);

            let count = load.force.spring_count();
            let (mut lines, mut springs) = (vec![Line::new(); count], vec![[0.0; 2]; count]);
            write_lines(&slots, &mut lines, |rows| {
                load.force.springs(&context, rows, &mut springs)
            });
            for (line, [k, c]) in lines.iter().zip(springs) {
                let [before, after] =
                    [&self.velocities[..], solved].map(|own| rate_along(line, own));
                sheet.apply(line, -h * (h * k * after + c * (after - before)));
            }
        }
    }

    /// The least rates, weighted by mass, that ease back what the step left overlapping.
    fn ease(&self, sheet: &mut Sheet) -> Option<Instant> {
        let (mechanism, Solution { trace, h, .. }) = (self.mechanism, self.solution);
        let (end, rates) =
            (self.after(&self.mean_rates), self.rates(&self.solution.easing, Block::Easing));
        let (arrival, twists) =
            (self.mean_twists(&end), mechanism.twists(&self.start.tree, &rates, &[]));
        for body in mechanism.moving() {
            let at = if is_lone(trace, body) { &end } else { &self.start };
            sheet.wrenches[body] = mechanism.momentum(body, &at.poses()[body], &twists[body]);
        }
        for (k, line) in self.lines.iter().enumerate() {
            sheet.add_row(Output::Speed(k), line, rate_along(line, &twists));
            sheet.outputs[Output::Travel(k)] = sheet.outputs[Output::Speed(k)];
            sheet.outputs[Output::Value(k)] = end.values[k];
        }
        let along_lines = self.line_twists(&arrival);
        let total: Vec<f64> = self.mean_rates.iter().zip(&rates).map(|(a, b)| a + b).collect();
        self.add_correction(sheet, &self.after(&total), &twists, *h);
        for (c, contact) in self.contacts.iter().enumerate() {
            self.add_contact(sheet, c, &twists);
            let solved =
                if mechanism.joins(contact.found.bodies) { &along_lines } else { &arrival };
            sheet.outputs[Output::Gap(c)] = contact.found.gap + h * self.opening(c, solved);
        }
        None
    }

    /// The velocities at the end that obey the joints, and are nearest to the momenta that the step left.
    fn project(&self, sheet: &mut Sheet, laws: &mut Laws) -> Option<Instant> {
        let (mechanism, solution, trace) = (self.mechanism, self.solution, self.solution.trace);
        let before = self.after(&self.mean_rates);
        let mut solved = self.mean_twists(&before);
        solved.iter_mut().zip(self.rebounds()).for_each(|(twist, rebound)| *twist += rebound);
        let displacement = self.rates(&vec![0.0; mechanism.nv()], Block::End);
        let end = self.at_end(&mechanism.moved(&self.ends[1], &displacement, 1.0));

        let mut rotors: Vec<_> =
            mechanism.coordinates.iter().map(|own| own.properties.armature).collect();
        if mechanism.has_springs {
            laws.add_reliefs(trace, [&self.start.values, &self.start_rates()], &mut rotors);
        }
        let mut left = solved.clone();
        for body in mechanism.moving().filter(|&body| !solution.is_swept(body)) {
            [_, left[body].angular] = self.gyroscopic(laws, body, &before, &solved[body]);
        }
        for (island, own) in trace.islands.iter().enumerate() {
            if !own.is_swept && solution.shares[island].is_some() {
                laws.ease(island, [before.poses(), end.poses()], &mut left);
            }
        }
        let twists = mechanism.twists(
            &end.tree,
            &self.rates(&trace.qvel[1], Block::Final),
            &self.velocities,
        );
        for body in mechanism.moving() {
            let pose = &end.poses()[body];
            let supply = match solution.is_swept(body) {
                true => (self.swept_momentum(body, &solved[body]))
                    .shifted(&(pose.center() - self.start.poses()[body].center())),
                // Without easing this shift stays zero. It gives the equation the form of a sweep's.
                false if !solution.takes_part(Phase::Easing, body) => mechanism
                    .momentum(body, pose, &left[body])
                    .shifted(&(pose.center() - before.poses()[body].center())),
                false => mechanism.momentum(body, pose, &left[body]),
            };
            sheet.wrenches[body] = mechanism.momentum(body, pose, &twists[body]) - supply;
        }

        let (lines, along_lines) = (mechanism.lines(&end), self.line_twists(&solved));
        for ((first, last), inertia) in self.lines.iter().zip(&lines).zip(rotors) {
            let lost = rate_along(first, &along_lines) - rate_along(last, &twists);
            sheet.apply(last, inertia * lost);
        }
        let [later, earlier] = [INTERVAL, -INTERVAL].map(|time| mechanism.errors(&end, time));
        let [first, last] = [&self.start, &before].map(|at| mechanism.errors(at, 0.0));
        for (row, line) in mechanism.locked_lines(&end, &lines).iter().enumerate() {
            let driven = match mechanism.units[row] {
                Unit::Velocity => 0.5 * (later[row] + earlier[row]),
                _ => (later[row] - earlier[row]) / (2.0 * INTERVAL),
            };
            let speed = rate_along(line, &twists) + driven;
            // A soft row is free, but for any inertia of its own, which had the step's mean rate.
            let law = match sheet.holds[row] {
                Hold::Hard => Some([speed, 0.0]),
                Hold::Soft { inertia, .. } if inertia > 0.0 => {
                    Some([speed - (last[row] - first[row]) / solution.h, inertia.recip()])
                }
                _ => None,
            };
            sheet.add_locked(row, line, law);
        }
        Some(end)
    }
}

/// `(E + [θ]/2 + [θ]²/12) I ω`: the angular momentum of a link of a sweep that turns by θ.
pub(crate) fn bent(momentum: &Vec3, turn: &Vec3) -> Vec3 {
    momentum + turn.cross(&(momentum * 0.5 + turn.cross(momentum) / 12.0))
}

fn plus(solved: &[f64], offsets: &Offsets, block: Block) -> Vec<f64> {
    let mut sum = solved.to_vec();
    sum.iter_mut().zip(&offsets[block as usize]).for_each(|(sum, offset)| *sum += offset);
    sum
}

fn contact_line(contact: &PlacedContact, row: usize, poses: &[BodyPose]) -> Line {
    let (found, axis, zero) = (&contact.found, contact.directions[row], Vec3::zeros());
    let wrench = if row < 3 { Wrench::new(axis, zero) } else { Wrench::new(zero, axis) };
    let on = |body: usize, sign: f64| {
        (body, wrench.shifted(&(poses[body].center() - found.point)) * sign)
    };
    vec![on(found.bodies[0], -1.0), on(found.bodies[1], 1.0)]
}
