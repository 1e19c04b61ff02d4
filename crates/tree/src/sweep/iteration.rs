//! The iteration that solves a [`Balance`]: active-set steps, and proximal ones where those cycle.

use linkwork_constraints::BodyPose;

use super::balance::{Balance, Chunks};
use super::proximal::{self, FIRST_SOFTNESS};
use super::rows::{SOFTNESS, for_each_group};
use crate::Start;
use crate::lanes::Lanes;
use crate::spatial::Six;
use crate::tree::Kind;

/// The most that a link or a joint may turn in a step, rad. The series of a displacement end there.
const LARGEST_TURN: f64 = 0.5;
/// The [softness](SOFTNESS) that contacts start with. Several points of one face are redundant, and
/// stiffer ones would load each other so unevenly that the active set takes longer to find.
const CONTACT_SOFTNESS: f64 = 3e-5;
/// Active-set steps allowed that leave more than `SLOW` of the least error so far.
const PATIENCE: usize = 6;
const SLOW: f64 = 0.6;
/// How often the proximal method renews the linear model before it takes the step for too long.
const MOST_RENEWALS: usize = 20;
/// Stiff rows cost a solve digits, so that it leaves up to this share of its correction undone.
const ROUND_OFF: f64 = 1e-6;

/// How a solve ended.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Outcome {
    /// Whether the residual is within the tolerance.
    pub is_converged: bool,
    /// The largest error of any row or link, m/s or rad/s.
    pub residual: f64,
    /// If that is over the tolerance, the number of the row that gives way most.
    pub worst_row: Option<usize>,
    /// Newton steps.
    pub iterations: usize,
    /// Inward passes over the inertias, whole or partial.
    pub factorizations: usize,
}

/// The end of a step at the present rates, for the rows whose velocity is measured there.
pub struct Trial<'a> {
    pub(super) start: &'a Start<'a>,
    pub(super) balance: &'a mut Balance,
    /// If they are not the balance's own.
    pub(super) rates: Option<&'a [f64]>,
}

impl Trial<'_> {
    /// The mean rate of each freedom.
    pub fn rates(&self) -> &[f64] {
        self.rates.unwrap_or(self.balance.rates.as_flattened())
    }

    /// The pose of a body, if it is a link.
    pub fn pose(&self, body: usize) -> Option<BodyPose> {
        let placed = &self.start.kinematics.placed[self.start.tree.link(body)?];
        Some(self.balance.motions.applied(placed, &self.start.poses[body]))
    }

    /// Sets the bias of the k-th row that was put on a line.
    pub fn set_bias(&mut self, k: usize, bias: f64) {
        let rows = &mut self.balance.rows;
        rows.coupled[k / 4].bias.0[k % 4] = bias - rows.targets[k].known;
    }

    /// Changes that bias so that J x − bias is `velocity`.
    pub fn set_velocity(&mut self, k: usize, velocity: f64) {
        let group = &mut self.balance.rows.coupled[k / 4];
        group.bias.0[k % 4] = group.speed.0[k % 4] - velocity;
    }
}

/// Sets the velocities of the rows that are not linear in the rates.
pub type Measure<'a> = &'a mut dyn FnMut(&mut Trial);

/// Why active-set steps did not converge.
enum Failure {
    /// The rows' laws are not met, or an iterate was far off.
    Cycles,
    /// They are, but the linear model does not settle.
    Drifts,
}

/// A point to return to.
#[derive(Default)]
struct Checkpoint {
    rates: Chunks,
    twists: Vec<Six>,
    momenta: Vec<Six>,
    /// The speeds, impulses and errors of the single rows, and the impulses of the discs.
    rows: Vec<[Lanes; 3]>,
    friction: Vec<[f64; 2]>,
}

impl Checkpoint {
    fn save(&mut self, balance: &Balance) {
        self.rates.clone_from(&balance.rates);
        self.twists.clone_from(&balance.twists);
        self.momenta.clone_from(&balance.momenta);
        self.rows.clear();
        self.rows
            .extend(balance.rows.groups().map(|group| [group.speed, group.impulse, group.error]));
        self.friction.clear();
        self.friction.extend(balance.rows.contacts.discs.iter().map(|disc| disc.impulse));
    }

    fn restore(&self, balance: &mut Balance) {
        balance.rates.clone_from(&self.rates);
        balance.twists.clone_from(&self.twists);
        balance.momenta.clone_from(&self.momenta);
        let mut rows = self.rows.iter().copied();
        for_each_group!(group in balance.rows => [group.speed, group.impulse, group.error] = rows.next().unwrap_or_default());
        let contacts = &mut balance.rows.contacts;
        contacts
            .discs
            .iter_mut()
            .zip(&self.friction)
            .for_each(|(disc, impulse)| disc.impulse = *impulse);
        contacts.list.iter_mut().for_each(|contact| contact.is_live = true);
    }
}

#[derive(Default)]
pub(crate) struct Memory {
    /// The rates that the iteration began with, and those at which rows are measured.
    first_rates: Chunks,
    total_rates: Chunks,
    /// The momenta of the linear model, which balance the impulses exactly.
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
    pub corrects: Option<&'a Chunks>,
    pub h: f64,
    pub tolerance: f64,
    pub budget: usize,
}

impl Iteration<'_, '_> {
    /// Returns nothing if the step is too long for the linear model.
    pub fn run(&mut self) -> Option<Outcome> {
        (self.balance.solves, self.balance.factorizations) = (0, 0);
        self.memory.first_rates.clone_from(&self.balance.rates);
        self.balance.rows.begin(&self.start.tree.inertias, &self.balance.resistances);
        let speed = self.begin()?;
        let residual = match self.active_set_steps(self.h * speed) {
            Ok(residual) => residual,
            Err(Failure::Cycles) => self.proximal_steps()?,
            Err(Failure::Drifts) => return None,
        };
        let mut freedoms = self.balance.rates.as_flattened().iter().zip(&self.start.tree.moves);
        let is_short = freedoms
            .all(|(rate, kind)| self.h * rate.abs() <= LARGEST_TURN || *kind == Kind::Slide);
        (is_short && residual.is_finite()).then(|| Outcome {
            is_converged: residual <= self.tolerance,
            residual,
            worst_row: (residual > self.tolerance).then(|| self.balance.rows.worst()).flatten(),
            iterations: self.balance.solves,
            factorizations: self.balance.factorizations,
        })
    }

    /// Evaluates everything at the rates. Returns the greatest speed that the linear model depends on.
    fn begin(&mut self) -> Option<f64> {
        self.balance.rows.set_speeds(&self.balance.rates);
        self.balance.set_inner_twists(self.start);
        if self.corrects.is_some() {
            self.balance.set_instant(self.instant);
            self.measure_rows();
            return Some(0.0);
        }
        let travel = self.balance.set_travel(self.start, self.h);
        self.measure_rows();
        (travel.turn <= LARGEST_TURN).then_some(travel.speed)
    }

    /// Renews the linear model at the rates. Returns the drift from the old one.
    fn evaluate(&mut self) -> Option<f64> {
        let travel = self.corrects.is_none().then(|| self.balance.set_travel(self.start, self.h));
        self.measure_rows();
        travel.map_or(Some(0.0), |travel| (travel.turn <= LARGEST_TURN).then_some(travel.drift))
    }

    fn measure_rows(&mut self) {
        let Some(measure) = &mut self.measure else { return };
        let total = &mut self.memory.total_rates;
        let rates = self.corrects.map(|step| {
            total.clone_from(&self.balance.rates);
            let own = total.as_flattened_mut().iter_mut();
            own.zip(step.as_flattened()).for_each(|(total, rate)| *total += rate);
            self.balance.motions.set(self.start, total, self.h);
            total.as_flattened()
        });
        measure(&mut Trial { start: self.start, balance: self.balance, rates });
    }

    /// Evaluates at rates that the momenta have followed, and returns the drift and the rows' error.
    /// If those end the solve, the momenta stay in balance.
    fn verify(&mut self) -> Option<[f64; 2]> {
        self.memory.balanced.clone_from(&self.balance.momenta);
        let (drift, error) = (self.evaluate()?, self.balance.rows.assess(&self.balance.twists));
        if drift.max(error) <= self.tolerance {
            std::mem::swap(&mut self.memory.balanced, &mut self.balance.momenta);
        }
        Some([drift, error])
    }

    /// Full Newton steps, which also renew the linear model. They usually end the solve in two or three.
    /// `contraction` bounds the drift that a step leaves, as a share of its size.
    fn active_set_steps(&mut self, mut contraction: f64) -> Result<f64, Failure> {
        let (mut least, mut setbacks, mut unseen) = (f64::INFINITY, 0, 0.0);
        let (mut softness, mut failure) = (CONTACT_SOFTNESS, Failure::Cycles);
        self.balance.rows.soften(softness, SOFTNESS);
        self.balance.rows.assess(&self.balance.twists);
        while self.balance.solves < self.budget && setbacks <= PATIENCE {
            if self.balance.rows.is_changed {
                self.balance.factor(self.start);
            }
            let size = self.balance.find_direction(self.start);
            if size == f64::INFINITY {
                break;
            }
            self.balance.advance(self.start, 1.0);
            unseen += size;
            if self.corrects.is_none() {
                // The step itself turns the links, even if they start at rest.
                contraction = contraction.max(0.5 * self.h * size);
            }
            let [drift, error] = if self.measure.is_some() {
                self.balance.extrapolate(self.start, 1.0);
                self.verify().ok_or(Failure::Cycles)?
            } else if 2.0 * contraction * unseen <= self.tolerance {
                self.balance.extrapolate(self.start, 1.0);
                [2.0 * contraction * unseen, self.balance.rows.assess(&self.balance.twists)]
            } else {
                // The momenta are now off balance by the drift, so another step must follow.
                let drift = self.evaluate().ok_or(Failure::Cycles)?;
                contraction = drift / std::mem::take(&mut unseen);
                [drift.max(2.0 * self.tolerance), self.balance.rows.assess(&self.balance.twists)]
            };
            let residual = error.max(drift).max(ROUND_OFF * size);
            if residual <= self.tolerance {
                return Ok(residual);
            } else if !self.balance.rows.is_changed
                && error > drift.max(0.1 * least)
                && softness > SOFTNESS
            {
                // The active set stands, but a light link under a heavy load gives way too much.
                softness = SOFTNESS;
                self.balance.rows.soften(softness, SOFTNESS);
                self.balance.rows.assess(&self.balance.twists);
            }
            setbacks += usize::from(residual > SLOW * least || residual.is_infinite());
            least = least.min(residual);
            failure = if error <= self.tolerance { Failure::Drifts } else { Failure::Cycles };
        }
        Err(failure)
    }

    /// Starts again, and solves a series of softer problems. If that runs out of steps, the best
    /// answer is still in balance, and its worst rows give way.
    fn proximal_steps(&mut self) -> Option<f64> {
        self.balance.rates.clone_from(&self.memory.first_rates);
        self.begin()?;
        proximal::measure_responses(self.balance, self.start);
        let (mut softness, mut last_drift, mut best) =
            (FIRST_SOFTNESS, f64::INFINITY, f64::INFINITY);
        let (budget, mut renewals, mut last) =
            (self.balance.solves + self.budget, 0, f64::INFINITY);
        while self.balance.solves < budget {
            self.memory.last.save(self.balance);
            let (solved, used);
            used = softness;
            (solved, softness) =
                proximal::solve(self.balance, self.start, softness, budget - self.balance.solves);
            let Some(mut residual) = solved else {
                self.memory.last.restore(self.balance);
                continue;
            };
            // Stiffer rows help only while the residual falls, and it may be the linear model that keeps it up.
            let has_stalled = residual > SLOW * last && residual < last / SLOW;
            softness = if residual > last / SLOW {
                softness.max(3.0 * used).min(FIRST_SOFTNESS)
            } else {
                softness
            };
            last = residual;
            if residual <= self.tolerance.max(0.1 * last_drift)
                || (has_stalled && last_drift > self.tolerance)
            {
                let [drift, error] = self.verify()?;
                residual = drift.max(error);
                if residual <= self.tolerance {
                    return Some(residual);
                }
                (last_drift, renewals) = (drift, renewals + 1);
                if renewals > MOST_RENEWALS && drift > self.tolerance {
                    return None;
                }
            }
            // Where there is no solution, impulses grow for ever for next to no gain.
            if residual < 0.9 * best {
                best = residual;
                self.memory.best.save(self.balance);
            }
        }
        (best < f64::INFINITY).then(|| self.memory.best.restore(self.balance)).map(|()| best)
    }
}
