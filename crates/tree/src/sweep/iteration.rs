//! The iteration that solves a [`Balance`]: active-set steps, and proximal ones where those cycle.

use linkwork_constraints::BodyPose;

use super::balance::Balance;
use super::proximal::{self, FIRST_SOFTNESS};
use super::rows::Worst;
use crate::Start;
use crate::spatial::Six;

/// The most that a link or a joint may turn in a step, rad. The series of a displacement end there.
const LARGEST_TURN: f64 = 0.5;
/// Active-set steps allowed without gaining on the least residual.
const PATIENCE: usize = 3;
/// Stiff rows cost a solve digits, so that it leaves at least this share of its correction undone.
const ROUND_OFF: f64 = 1e-5;
/// The drift of the linear model must shrink by this factor with every step.
const SLOWEST_CONTRACTION: f64 = 0.6;

/// How a solve ended.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Outcome {
    /// The largest error of any row or link, m/s or rad/s.
    pub residual: f64,
    /// The number of the row with the largest error, if there are rows.
    pub worst_row: Option<usize>,
    /// Newton steps.
    pub iterations: usize,
    /// Inward passes over the inertias.
    pub factorizations: usize,
}

/// The end of a step at the present rates, for the rows whose velocity is measured there.
pub struct Trial<'a> {
    start: &'a Start<'a>,
    balance: &'a mut Balance,
    rates: &'a [f64],
}

impl Trial<'_> {
    /// The mean rate of each freedom.
    pub fn rates(&self) -> &[f64] {
        self.rates
    }

    /// The pose of a body, if it is a link.
    pub fn pose(&self, body: usize) -> Option<BodyPose> {
        let motion = &self.balance.motions[self.start.tree.link(body)?];
        Some(self.start.poses[body].moved(&motion.shift, &motion.turn))
    }

    /// Changes the bias of the k-th row that was put on a line, so that J x − bias is `velocity`.
    pub fn set_velocity(&mut self, k: usize, velocity: f64) {
        if let Some(row) = self.balance.rows.coupled.get_mut(k) {
            row.law.law.bias = row.law.speed - velocity;
        }
    }
}

/// Sets the velocities of the rows that are not linear in the rates.
pub type Measure<'a> = &'a mut dyn FnMut(&mut Trial);

/// A point to return to.
#[derive(Default)]
pub(crate) struct Checkpoint {
    rates: Vec<f64>,
    twists: Vec<Six>,
    momenta: Vec<Six>,
    impulses: Vec<f64>,
}

impl Checkpoint {
    fn save(&mut self, balance: &mut Balance) {
        self.rates.clone_from(&balance.rates);
        self.twists.clone_from(&balance.twists);
        self.momenta.clone_from(&balance.momenta);
        self.impulses.clear();
        balance.rows.for_each(|row, discs| {
            self.impulses.push(row.impulse);
            self.impulses.extend(discs.iter().flat_map(|disc| disc.impulse));
        });
    }

    fn restore(&self, balance: &mut Balance) {
        balance.rates.clone_from(&self.rates);
        balance.twists.clone_from(&self.twists);
        balance.momenta.clone_from(&self.momenta);
        let mut impulses = self.impulses.iter().copied();
        balance.rows.for_each(|row, discs| {
            let all = discs.iter_mut().flat_map(|disc| &mut disc.impulse);
            [&mut row.impulse]
                .into_iter()
                .chain(all)
                .zip(&mut impulses)
                .for_each(|(to, p)| *to = p);
        });
        balance.rows.set_row_speeds(&balance.rates);
        balance.rows.set_contact_speeds(&balance.twists);
    }
}

#[derive(Default)]
pub(crate) struct Memory {
    /// The rates that the iteration began with, and those at which rows are measured.
    first_rates: Vec<f64>,
    total_rates: Vec<f64>,
    balanced: Vec<Six>,
    last: Checkpoint,
    best: Checkpoint,
}

pub(crate) struct Iteration<'a, 'b> {
    pub balance: &'a mut Balance,
    pub memory: &'a mut Memory,
    pub start: &'a Start<'a>,
    /// The same, with the velocities that the bases have in a linear model.
    pub instant: &'a Start<'a>,
    pub measure: Option<Measure<'b>>,
    /// The rates of a step that this solve only corrects. Its own model is then linear.
    pub corrects: Option<&'a [f64]>,
    pub h: f64,
    pub tolerance: f64,
    pub budget: usize,
}

impl Iteration<'_, '_> {
    /// Returns nothing if the step is too long for the linear model.
    pub fn run(&mut self) -> Option<Outcome> {
        (self.balance.solves, self.balance.factorizations) = (0, 0);
        self.memory.first_rates.clone_from(&self.balance.rates);
        let speed = self.begin()?;
        let worst = self.active_set_steps(self.h * speed).or_else(|| self.proximal_steps())?;
        let is_short =
            self.balance.rates.iter().zip(&self.start.tree.freedoms).all(|(rate, freedom)| {
                freedom.kind == crate::tree::Kind::Slide || self.h * rate.abs() <= LARGEST_TURN
            });
        (is_short && worst.error.is_finite()).then_some(Outcome {
            residual: worst.error,
            worst_row: (self.balance.rows.count() > 0).then_some(worst.number as usize),
            iterations: self.balance.solves,
            factorizations: self.balance.factorizations,
        })
    }

    /// Evaluates everything at the rates. Returns the greatest speed that the linear model depends on.
    fn begin(&mut self) -> Option<f64> {
        self.balance.rows.set_row_speeds(&self.balance.rates);
        if self.corrects.is_some() {
            self.balance.set_instant(self.instant);
            self.balance.rows.set_contact_speeds(&self.balance.twists);
            self.measure_rows();
            return Some(0.0);
        }
        let travel = self.balance.set_travel(self.start, self.h);
        self.measure_rows();
        (travel.turn <= LARGEST_TURN).then_some(travel.speed)
    }

    /// Brings the links up to date after a full step. Returns the drift from the linear model.
    fn evaluate(&mut self) -> Option<f64> {
        if self.corrects.is_some() {
            self.balance.extrapolate(self.start, 1.0);
            self.measure_rows();
            return Some(0.0);
        }
        let travel = self.balance.set_travel(self.start, self.h);
        self.measure_rows();
        (travel.turn <= LARGEST_TURN).then_some(travel.drift)
    }

    fn measure_rows(&mut self) {
        let Some(measure) = &mut self.measure else { return };
        let rates = &mut self.memory.total_rates;
        rates.clone_from(&self.balance.rates);
        if let Some(step) = self.corrects {
            rates.iter_mut().zip(step).for_each(|(total, rate)| *total += rate);
            self.start.displace(rates, self.h, &mut self.balance.motions);
        }
        measure(&mut Trial { start: self.start, balance: self.balance, rates });
    }

    /// Full Newton steps, which also renew the linear model. They usually end the solve in two or three.
    /// `contraction` bounds the drift that a step leaves, as a share of its size.
    fn active_set_steps(&mut self, mut contraction: f64) -> Option<Worst> {
        let singles = self.balance.rows.assess_singles();
        self.balance.rows.assess_others(singles);
        let (mut least, mut setbacks) = (f64::INFINITY, 0);
        while self.balance.solves < self.budget && setbacks <= PATIENCE {
            if self.balance.rows.is_changed {
                self.balance.factor(self.start);
            }
            let size = self.balance.find_direction(self.start);
            self.balance.advance(1.0);
            let singles = self.balance.rows.assess_singles();
            let expected = (2.0 * contraction).max(ROUND_OFF) * size;
            if self.measure.is_none() && singles.error.max(expected) <= self.tolerance {
                let worst = self.balance.rows.assess_others(singles);
                if worst.error <= self.tolerance {
                    self.balance.extrapolate(self.start, 1.0);
                    return Some(Worst { error: worst.error.max(expected), ..worst });
                }
            }
            let drift = if self.measure.is_some() {
                self.balance.extrapolate(self.start, 1.0);
                self.verify()?
            } else {
                self.evaluate()?
            };
            contraction = drift / size.max(f64::MIN_POSITIVE);
            let worst = self.balance.rows.assess_others(singles);
            let error = worst.error.max(drift).max(ROUND_OFF * size);
            if self.measure.is_some() && error <= self.tolerance {
                return self.end_balanced(Worst { error, ..worst });
            }
            setbacks += usize::from(error > SLOWEST_CONTRACTION * least);
            least = least.min(error);
        }
        None
    }

    /// The same, after the links have followed by the linear model. Its momenta balance the impulses
    /// exactly, so they are kept for the case that the solve ends here.
    fn verify(&mut self) -> Option<f64> {
        self.memory.balanced.clone_from(&self.balance.momenta);
        self.balance.changes.fill(Six::ZERO);
        self.evaluate()
    }

    fn end_balanced(&mut self, worst: Worst) -> Option<Worst> {
        std::mem::swap(&mut self.memory.balanced, &mut self.balance.momenta);
        Some(worst)
    }

    /// Starts again, and solves a series of softer problems. If that runs out of steps, the best
    /// answer is still in balance, and its worst rows give way.
    fn proximal_steps(&mut self) -> Option<Worst> {
        self.balance.rates.clone_from(&self.memory.first_rates);
        self.begin()?;
        proximal::measure_responses(self.balance, self.start);
        let (mut softness, mut last_drift) = (FIRST_SOFTNESS, f64::INFINITY);
        let mut best: Option<Worst> = None;
        let budget = self.balance.solves + self.budget;
        while self.balance.solves < budget {
            self.memory.last.save(self.balance);
            let solved;
            (solved, softness) =
                proximal::solve(self.balance, self.start, softness, budget - self.balance.solves);
            let Some(linear) = solved else {
                self.memory.last.restore(self.balance);
                continue;
            };
            if linear.error > self.tolerance.max(0.1 * last_drift) {
                self.keep_if_best(&mut best, linear);
                continue;
            }
            let drift = self.verify()?;
            let singles = self.balance.rows.assess_singles();
            let mut worst = self.balance.rows.assess_others(singles);
            worst.error = worst.error.max(drift);
            if worst.error <= self.tolerance {
                return self.end_balanced(worst);
            } else if drift > self.tolerance.max(last_drift) {
                return None;
            }
            last_drift = drift;
            self.keep_if_best(&mut best, worst);
        }
        best.inspect(|_| self.memory.best.restore(self.balance))
    }

    fn keep_if_best(&mut self, best: &mut Option<Worst>, worst: Worst) {
        if best.is_none_or(|best| worst.error < best.error) {
            *best = Some(worst);
            self.memory.best.save(self.balance);
        }
    }
}
