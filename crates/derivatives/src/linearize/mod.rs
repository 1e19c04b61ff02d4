//! From a traced step to its linear map.
//!
//! With the modes of its rows fixed, each phase's converged equations g(y, inputs) = 0 give
//! δy = −(∂g/∂y)⁻¹ ∂g. The phases are written one after another onto one [`Tape`].

mod elimination;
mod laws;
mod modes;
mod system;

use linkwork_integration::trace::{Phase, Row, Trace};
use linkwork_integration::{Dynamics, Error, Model, Role};

use self::laws::{Scene, Table};
use self::system::{Parts, System};
use crate::equations::balance::{Offsets, Subject};
use crate::equations::closed_form::{self, ClosedForm, Openings};
use crate::equations::contact::Probe;
use crate::equations::mechanism::Mechanism;
use crate::equations::solution::Solution;
use crate::equations::{BLOCKS, Block, Expansion, Output, differences};
use crate::parameters::Variation;
use crate::tape::{Slot, Tape};
use crate::{Approximation, Caveats, Settings, coverage};

/// A relaxed problem has the contacts that this many times the smoothing would close within the step.
const REACH: f64 = 100.0;
/// Equations that the step misses by more than this many of its tolerances are not those that it solved.
const MISMATCH: f64 = 100.0;

/// What a step is differentiated for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    /// The next state, after any change of this one.
    State,
    /// The same with every contact and every impulse.
    Sensors,
    /// The next state, after a change that an earlier step made. That leaves no loop to close.
    Sequel,
}

/// The slot of the change of one impulse.
pub(crate) struct Impulse {
    pub phase: Phase,
    pub row: Row,
    pub component: usize,
    pub slot: Slot,
}

/// Where the variables are on the tape. Its inputs are the state, the controls and the parameters.
#[derive(Default)]
pub(crate) struct Slots {
    /// The first of each block that is not constant.
    pub blocks: [Option<Slot>; BLOCKS],
    /// By actuator, for those that have one.
    activations: Vec<Option<Slot>>,
    first_control: Slot,
    /// How far the next activations lie beyond the present ones.
    activation_stride: u32,
    /// Every impulse, if sensors need them.
    pub impulses: Option<Vec<Impulse>>,
}

impl Slots {
    fn parameter(&self, index: usize) -> Slot {
        self.blocks[Block::Parameter as usize].unwrap_or(0) + index as u32
    }

    fn next_activation(&self, actuator: u32) -> Option<Slot> {
        self.activations[actuator as usize].map(|slot| slot + self.activation_stride)
    }

    /// Appends `scale` times the change of an output to a sum of slots.
    #[inline]
    fn add_output(
        &self,
        form: &mut Vec<(Slot, f64)>,
        expansion: &Expansion,
        output: Output,
        scale: f64,
    ) {
        if scale != 0.0 {
            for term in &expansion.terms[output] {
                if let Some(first) = self.blocks[term.block as usize] {
                    form.push((first + term.index, scale * term.factor));
                }
            }
        }
    }
}

/// What came to light about a step.
#[derive(Default)]
struct Findings {
    switches: Vec<Row>,
    /// The most by which the solution misses the equations, m/s or rad/s, in the easing and elsewhere.
    residuals: [f64; 2],
    /// Whether the equations have other solutions.
    is_ambiguous: bool,
}

impl Findings {
    fn note_switch(&mut self, row: Row) {
        self.switches.push(row);
    }

    #[inline]
    fn note_residual(&mut self, phase: Phase, residual: f64) {
        let worst = &mut self.residuals[usize::from(phase == Phase::Easing)];
        *worst = worst.max(residual.abs());
    }
}

/// The memory for differentiating the steps of one model.
pub(crate) struct Linearizer {
    pub subject: Subject,
    pub variations: Vec<Variation>,
    smoothing: f64,
    closed_form: Option<ClosedForm>,
    openings: Option<Openings>,
    probe: Probe,
    expansion: Expansion,
    table: Table,
    system: System,
    pub tape: Tape,
    pub slots: Slots,
    /// The slots of the next state.
    pub outputs: Vec<Slot>,
    /// The sizes of the state, the controls and the parameters.
    pub sizes: [usize; 3],
}

impl Linearizer {
    pub fn new(model: &Model, settings: &Settings) -> Result<Self, Error> {
        let (subject, variations) =
            (Subject::new(model)?, Variation::all(model, &settings.parameters)?);
        let (mechanism, nv) = (&subject.mechanism, model.nv());
        let sizes = [2 * nv + model.na(), model.actuators().len(), variations.len()];
        let mut next = 2 * nv as u32..;
        let activations = model
            .actuators()
            .map(|(_, own)| (own.dynamics != Dynamics::Instant).then(|| next.next()).flatten());
        let slots = Slots {
            activations: activations.collect(),
            first_control: sizes[0] as u32,
            ..Slots::default()
        };
        let (closed_form, smoothing) = (ClosedForm::new(mechanism), settings.smoothing);
        let (probe, expansion, table, system, tape, outputs) = Default::default();
        Ok(Self {
            subject,
            variations,
            smoothing,
            closed_form,
            openings: None,
            probe,
            expansion,
            table,
            system,
            tape,
            slots,
            outputs,
            sizes,
        })
    }

    pub fn model(&self) -> &Model {
        &self.subject.mechanism.model
    }

    /// Writes a step onto the tape.
    pub fn linearize<'a>(
        &mut self,
        trace: &'a mut Trace,
        purpose: Purpose,
    ) -> Result<(Solution<'a>, Caveats), Error> {
        coverage::check(&self.subject.mechanism, trace)?;
        let for_sensors = purpose == Purpose::Sensors;
        let (mut solution, mut findings) = (self.load(trace, for_sensors)?, Findings::default());
        solution.may_be_open =
            purpose != Purpose::Sequel && !self.subject.mechanism.closures.is_empty();
        let (nv, [states, controls, parameters]) = (self.subject.mechanism.nv(), self.sizes);
        self.tape.clear(states + controls + parameters);
        self.slots.blocks = [None; BLOCKS];
        for (block, first) in [
            (Block::Given, 0),
            (Block::Start, 0),
            (Block::Velocity, nv),
            (Block::Parameter, states + controls),
        ] {
            self.slots.blocks[block as usize] = Some(first as u32);
        }
        let activations = self.tape.allocate(states - 2 * nv);
        self.slots.activation_stride = activations - 2 * nv as u32;
        self.slots.impulses = for_sensors.then(Vec::new);

        let Subject { mechanism, laws, .. } = &mut self.subject;
        solution.are_closures_hard = mechanism.are_closures_hard(solution.trace, laws);
        let closed_form = self.closed_form.as_mut().filter(|_| solution.are_closures_hard);
        let closed_form =
            closed_form.and_then(|own| own.prepare(mechanism, &solution).then_some(&*own));
        self.openings = closed_form.filter(|_| solution.may_be_open).and_then(ClosedForm::openings);
        let is_closed_form =
            closed_form.is_some() && solution.may_be_open == self.openings.is_some();
        if let Some(openings) = &self.openings {
            self.slots.blocks[Block::Start as usize] = Some(openings.close(&mut self.tape));
        }
        // A relaxed step closes its gaps itself, so that it leaves nothing to ease.
        let phases = [
            (Phase::Closing, solution.may_be_open && !is_closed_form),
            (Phase::Step, true),
            (Phase::Bounce, solution.has_bounced.contains(&true)),
            (Phase::Easing, self.smoothing == 0.0 && solution.shares.iter().any(Option::is_some)),
        ];
        for (phase, _) in phases.into_iter().filter(|own| own.1) {
            self.solve(&solution, phase, is_closed_form, &mut findings)?;
        }
        self.advance(&solution, is_closed_form);
        self.solve(&solution, Phase::Projection, is_closed_form, &mut findings)?;

        let firsts =
            [Block::End, Block::Final].map(|block| self.slots.blocks[block as usize].unwrap_or(0));
        self.outputs.clear();
        self.outputs.extend(firsts.into_iter().flat_map(|first| first..first + nv as u32));
        self.outputs.extend(activations..activations + (states - 2 * nv) as u32);
        let caveats = caveats(&self.subject.mechanism, solution.trace, findings);
        Ok((solution, caveats))
    }

    /// Takes every model to the start of the step.
    fn load<'a>(
        &mut self,
        trace: &'a mut Trace,
        all_contacts: bool,
    ) -> Result<Solution<'a>, Error> {
        let (is_relaxed, met) = (self.smoothing > 0.0, trace.contacts.len());
        let Self { subject, variations, probe, smoothing, .. } = self;
        probe.place(
            &trace.ends[0].poses,
            &trace.sweeps,
            0.5 * REACH * *smoothing * trace.options.timestep,
        );
        if is_relaxed {
            probe.add_near(&subject.mechanism.model, &mut trace.contacts);
        }
        subject.laws.load(trace, is_relaxed)?;
        let mut solution = Solution::new(
            trace,
            (&subject.mechanism, &subject.laws),
            probe,
            all_contacts || is_relaxed,
        );
        solution.met = met;
        for side in variations.iter_mut().flat_map(|own| &mut own.sides) {
            side.load(&subject.mechanism, &solution, probe, is_relaxed)?;
        }
        Ok(solution)
    }

    fn solve(
        &mut self,
        solution: &Solution,
        phase: Phase,
        is_closed_form: bool,
        findings: &mut Findings,
    ) -> Result<(), Error> {
        let Self { subject, variations, expansion, table, .. } = self;
        let impulses = solution.impulses(phase, &subject.mechanism);
        expansion.reset(solution.counts);
        match self.closed_form.as_ref().filter(|_| is_closed_form) {
            Some(own) => own.expand(
                (&subject.mechanism, &subject.laws),
                solution,
                (phase, &impulses),
                expansion,
            ),
            None => differences::expand(subject, solution, (phase, &impulses), expansion),
        }
        if let Some(openings) = &self.openings {
            openings.expand(subject, solution, (phase, &impulses), expansion);
        }
        for (index, variation) in variations.iter_mut().enumerate() {
            variation.add_slopes(index, expansion, |own| {
                own.evaluate(solution, phase, &impulses, &Offsets::default()).items
            });
        }
        // Laws see the bodies through the outputs alone.
        for side in variations.iter_mut().flat_map(|own| &mut own.sides) {
            side.subject
                .laws
                .set_bodies(&solution.trace.ends[0].poses, solution.trace.velocities());
        }
        table.fill(
            Scene { solution, phase, values: &expansion.values },
            subject,
            variations,
            self.smoothing > 0.0,
        );
        let parts = Parts {
            mechanism: &subject.mechanism,
            solution,
            phase,
            expansion,
            table,
            smoothing: self.smoothing,
        };
        self.system.solve(parts, &mut self.tape, &mut self.slots, findings).ok_or_else(|| {
            let cause = "its equations are singular, as at gimbal lock, so it has no derivatives";
            Error::invalid(format!("the step from t = {} s", solution.trace.time()), cause)
        })
    }

    /// Writes the position at the end, which follows from the rates.
    fn advance(&mut self, solution: &Solution, is_closed_form: bool) {
        let Self { subject, variations, expansion, tape, slots, .. } = self;
        expansion.reset(solution.counts);
        match is_closed_form {
            true => closed_form::expand_advance(&subject.mechanism, solution, expansion),
            false => differences::expand_advance(subject, solution, expansion),
        }
        for (index, variation) in variations.iter_mut().enumerate() {
            variation
                .add_slopes(index, expansion, |own| own.advance(solution, &Offsets::default()));
        }
        let (nv, mut form) = (subject.mechanism.nv(), Vec::new());
        let first = tape.allocate(nv);
        for j in 0..nv {
            slots.add_output(&mut form, expansion, Output::Balance(j), 1.0);
            form.drain(..).for_each(|(from, factor)| tape.add(first + j as u32, from, factor));
        }
        slots.blocks[Block::End as usize] = Some(first);
    }
}

fn caveats(mechanism: &Mechanism, trace: &Trace, findings: Findings) -> Caveats {
    let mut switches: Vec<Role> = Vec::new();
    for role in findings.switches.iter().filter_map(|&row| coverage::role(mechanism, trace, row)) {
        if !switches.contains(&role) {
            switches.push(role);
        }
    }
    // Easing is solved only roughly, unless the options name a tolerance.
    let has_passes = trace.islands.iter().any(|own| own.has_joints && !own.is_swept);
    let tolerance = trace.options.tolerance.unwrap_or(if has_passes { 0.0 } else { 1e-6 });
    let allowed = MISMATCH * tolerance.max(1e-8).max(trace.report.residual);
    let [residual, of_easing] = findings.residuals;
    let is_missed = residual > allowed || of_easing > allowed.max(1e-5 / trace.options.timestep);
    let approximation = match () {
        _ if trace.islands.iter().any(|own| own.substeps > 1) => Some(Approximation::Substeps),
        _ if has_passes && is_missed
            || mechanism.locking_islands(trace).any(|island| !trace.islands[island].is_swept) =>
        {
            Some(Approximation::FullRows)
        }
        _ if findings.is_ambiguous => Some(Approximation::RedundantPoints),
        _ if !is_missed => None,
        _ if trace.twists.iter().any(|own| own.0 == Phase::Bounce) => Some(Approximation::Impact),
        _ => Some(Approximation::Correction),
    };
    Caveats { is_converged: trace.report.converged(), switches, approximation }
}
