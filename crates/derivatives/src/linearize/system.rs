//! One phase's linear equations: the balance on each freedom, and the law of each row that holds.

use std::ops::Range;

use linkwork_integration::trace::{Phase, Row};
use nalgebra::Vector2;

use super::elimination::Equations;
use super::laws::{Friction, Input, Sloped, Table, is_force};
use super::modes::{Clamp, Disc, ramp};
use super::{Findings, Impulse, Slots};
use crate::equations::mechanism::Mechanism;
use crate::equations::solution::Solution;
use crate::equations::{Block, Expansion, Output};
use crate::tape::{Slot, Tape};

/// How far a row that holds gives way, as a share of its inverse mass. It makes redundant rows' impulses unique.
const SOFTNESS: f64 = 1e-9;
/// A relaxed row that holds by less than this share is left out.
const FAINTEST: f64 = 1e-7;
/// A row within this many of the solver's tolerances of changing its mode is on a switch.
const NEAR: f64 = 3.0;
/// Points whose directions of sliding differ by less than this slide as one, rad.
const PARALLEL: f64 = 1e-2;
/// The rows of sliding, torsional and rolling friction.
const DISCS: [Range<usize>; 3] = [1..3, 3..4, 4..6];

/// How a row responds, and its unknown if it has one.
#[derive(Clone, Copy)]
struct Mode {
    clamp: Clamp,
    inverse_mass: f64,
    /// The impulse of the relaxed law.
    load: f64,
    is_held: bool,
    /// A row on one freedom has none. It acts as a stiff damper, which only adds to that freedom's pivot.
    unknown: Option<usize>,
}

/// The same for a disc of friction.
struct Grip {
    friction: usize,
    kind: usize,
    disc: Disc,
    inverse_mass: f64,
    first_unknown: usize,
}

#[derive(Default)]
pub(super) struct System {
    equations: Equations,
    /// One over each freedom's own inertia.
    inverse_inertias: Vec<f64>,
    modes: Vec<Mode>,
    grips: Vec<Grip>,
    /// The unknown impulses, which come before the freedoms.
    count: usize,
    /// A sum of slots.
    form: Vec<(Slot, f64)>,
    /// Sums that are wanted once the unknowns are solved for.
    later: Vec<(Slot, Slot, f64)>,
}

/// What a phase's equations are made of.
#[derive(Clone, Copy)]
pub(super) struct Parts<'a> {
    pub mechanism: &'a Mechanism,
    pub solution: &'a Solution<'a>,
    pub phase: Phase,
    pub expansion: &'a Expansion,
    pub table: &'a Table,
    pub smoothing: f64,
}

impl Parts<'_> {
    fn unknown(&self) -> Block {
        match self.phase {
            Phase::Closing => Block::Start,
            Phase::Step => Block::Mean,
            Phase::Bounce => Block::Rebound,
            Phase::Easing => Block::Easing,
            Phase::Projection => Block::Final,
        }
    }

    #[inline]
    fn is_free(&self, freedom: usize) -> bool {
        !matches!(self.phase, Phase::Bounce | Phase::Easing)
            || self.solution.takes_part(self.phase, self.mechanism.body_of[freedom])
    }

    #[inline]
    fn direction(&self, output: Output) -> impl Iterator<Item = (usize, f64)> {
        self.expansion.directions[output].iter().copied().filter(|entry| self.is_free(entry.0))
    }

    /// The speed to which the phase was solved.
    fn tolerance(&self) -> f64 {
        self.solution.trace.options.tolerance.unwrap_or(1e-6).max(1e-10)
    }
}

impl System {
    /// Writes the phase's solution onto the tape, unless its matrix is singular.
    pub fn solve(
        &mut self,
        parts: Parts,
        tape: &mut Tape,
        slots: &mut Slots,
        findings: &mut Findings,
    ) -> Option<()> {
        self.measure_inertias(parts, findings);
        self.find_modes(parts, findings);
        let (count, nv) = (self.count, parts.mechanism.nv());
        let first = self.equations.start(tape, count + nv);
        slots.blocks[parts.unknown() as usize] = Some(first + count as u32);
        for (block, first) in slots.blocks.iter().enumerate() {
            let Some(first) = *first else { continue };
            let rows = parts.expansion.matrices.get(block).chunks(nv.max(1)).enumerate();
            for (j, row) in rows.filter(|own| parts.is_free(own.0)) {
                self.equations.add_all(tape, count + j, first, row);
            }
        }
        for j in 0..nv {
            if !parts.is_free(j) {
                self.equations.add(tape, count + j, first + (count + j) as u32, 1.0);
                continue;
            }
            for term in &parts.expansion.terms[Output::Balance(j)] {
                if let Some(block) = slots.blocks[term.block as usize] {
                    self.equations.add(tape, count + j, block + term.index, term.factor);
                }
            }
        }
        for index in 0..self.modes.len() {
            self.add_row(parts, index, first, tape, slots);
        }
        for index in 0..self.grips.len() {
            self.add_grip(parts, index, first, tape, slots);
        }
        let solved = self.equations.solve(tape);
        self.later.drain(..).for_each(|(to, from, factor)| tape.add(to, from, factor));
        solved
    }

    fn measure_inertias(&mut self, parts: Parts, findings: &mut Findings) {
        let (block, expansion, nv) = (parts.unknown(), parts.expansion, parts.mechanism.nv());
        let own = |j: usize| {
            let terms = expansion.terms[Output::Balance(j)].iter();
            let terms = terms.filter(|term| term.block == block && term.index as usize == j);
            let entry = expansion.matrices.get(block as usize).get(j * nv + j);
            terms.map(|term| &term.factor).chain(entry).sum::<f64>().abs()
        };
        self.inverse_inertias.clear();
        self.inverse_inertias.extend((0..nv).map(own));
        for row in parts.table.rows.iter().filter(|own| matches!(own.row, Row::Passive(_))) {
            parts
                .direction(row.outputs[1])
                .for_each(|(j, entry)| self.inverse_inertias[j] += row.law.slope * entry * entry);
        }
        self.inverse_inertias.iter_mut().for_each(|own| *own = own.recip());
        for (j, inverse) in
            self.inverse_inertias.iter().enumerate().filter(|own| parts.is_free(own.0))
        {
            findings.note_residual(parts.phase, expansion.values[Output::Balance(j)] * inverse);
        }
    }

    /// About the speed that a row's unit impulse gives it. It is zero if the row moves nothing.
    fn inverse_mass(&self, parts: Parts, output: Output) -> f64 {
        parts.direction(output).map(|(j, entry)| entry * entry * self.inverse_inertias[j]).sum()
    }

    /// Tells from the solution which rows hold, and numbers their impulses.
    fn find_modes(&mut self, parts: Parts, findings: &mut Findings) {
        let (tolerance, least) = (
            parts.tolerance(),
            self.inverse_inertias.iter().fold(f64::INFINITY, |least, own| own.min(least)),
        );
        self.modes.clear();
        self.grips.clear();
        self.count = 0;
        for own in &parts.table.rows {
            let (reach, p) = (self.inverse_mass(parts, own.outputs[1]), own.impulse);
            let (is_force, w) = (is_force(own.row), reach.max(least));
            let (mut miss, scale) = match is_force {
                true => (w * own.miss(&own.law), w),
                false => (own.miss(&own.law), w + own.law.compliance),
            };
            let bounds = own.law.bounds.map(|bound| scale * bound);
            if reach > 0.0 {
                findings.note_residual(
                    parts.phase,
                    scale * p - (scale * p - miss).clamp(bounds[0], bounds[1]),
                );
            }
            // The impulse has the last word, should the step have solved other equations.
            if (scale * p - bounds[0]).min(bounds[1] - scale * p) > 100.0 * tolerance {
                miss = 0.0;
            }
            // A point that touches without load is redundant, and would take over as the others let go.
            let tie = if matches!(own.row, Row::Contact(_)) && p == 0.0 { tolerance } else { 0.0 };
            let z = scale * p - miss + tie;
            let smoothing = if is_force { 0.0 } else { parts.smoothing };
            let mut clamp = Clamp::new(z, bounds, smoothing);
            if matches!(own.row, Row::LowerStop(_) | Row::UpperStop(_))
                && p == 0.0
                && smoothing == 0.0
            {
                clamp.held = 0.0;
            }
            let is_near = clamp.margin < NEAR * tolerance && bounds[0] < bounds[1];
            if reach > 0.0 && (is_near || own.has_kink && clamp.held > 0.5) {
                findings.note_switch(own.row);
            }
            let is_held = !is_force && reach > 0.0 && clamp.held > FAINTEST;
            let is_simple = matches!(own.outputs[1], Output::Speed(_))
                && parts.expansion.directions[own.outputs[1]].len() == 1;
            let unknown = (is_held && !is_simple).then_some(self.count);
            self.count += usize::from(unknown.is_some());
            let load = if smoothing > 0.0 { ramp(z, smoothing) / scale } else { p };
            self.modes.push(Mode { clamp, inverse_mass: scale, load, is_held, unknown });
        }
        for (index, friction) in parts.table.frictions.iter().enumerate() {
            if self.modes[friction.normal].unknown.is_some() {
                (0..3).for_each(|kind| self.find_grip(parts, (index, kind), least, findings));
            }
        }
        findings.is_ambiguous |= parts.smoothing == 0.0 && self.is_ambiguous(parts);
    }

    /// Whether a link slides and turns on more than three points. Their loads are then not unique, and nor
    /// is their friction. The full rows choose much as the derivatives do, but a sweep does not.
    fn is_ambiguous(&self, parts: Parts) -> bool {
        let sliding = || {
            let all = self
                .grips
                .iter()
                .filter(|own| own.kind == 0 && own.disc.by_radius != Vector2::zeros());
            all.map(|own| {
                let contact = &parts.solution.contacts[parts.table.frictions[own.friction].contact];
                (contact.found.bodies, own.disc.by_radius)
            })
        };
        sliding().any(|(bodies, direction)| {
            let others = || sliding().filter(|other| other.0 == bodies);
            others().count() > 3
                && bodies.iter().any(|&body| parts.solution.is_swept(body))
                && others().any(|other| (other.1 - direction).norm() > PARALLEL)
        })
    }

    fn find_grip(
        &mut self,
        parts: Parts,
        (index, kind): (usize, usize),
        least: f64,
        findings: &mut Findings,
    ) {
        let Friction { normal, contact, laws, coefficients, slopes } =
            &parts.table.frictions[index];
        if coefficients[kind] == 0.0 && (kind > 0 || slopes.is_empty()) {
            return;
        }
        let (rows, row) = (DISCS[kind].clone(), parts.table.rows[*normal].row);
        let reach: f64 =
            rows.clone().map(|k| self.inverse_mass(parts, Output::Contact(*contact, k))).sum();
        let (w, all) =
            ((reach / rows.len() as f64).max(least), parts.solution.impulse(parts.phase, row));
        let [mut p, mut miss] = [Vector2::zeros(); 2];
        for (i, k) in rows.clone().enumerate() {
            p[i] = w * all[k];
            miss[i] = parts.expansion.values[Output::Contact(*contact, k)] - laws[k].bias
                + laws[k].compliance * all[k];
        }
        let (limit, tolerance) = (w * coefficients[kind] * all[0], parts.tolerance());
        findings.note_residual(parts.phase, (p - (p - miss).cap_magnitude(limit.max(0.0))).norm());
        if p.norm() < limit - 100.0 * tolerance {
            miss.fill(0.0);
        }
        let disc =
            Disc::new(p - miss, w * coefficients[kind] * self.modes[*normal].load, parts.smoothing);
        if disc.margin < NEAR * tolerance && coefficients[kind] > 0.0 {
            findings.note_switch(row);
        }
        self.grips.push(Grip {
            friction: index,
            kind,
            disc,
            inverse_mass: w,
            first_unknown: self.count,
        });
        self.count += rows.len();
    }

    #[inline]
    fn add_form(&mut self, tape: &mut Tape, equation: usize, scale: f64) {
        for &(slot, factor) in &self.form {
            self.equations.add(tape, equation, slot, scale * factor);
        }
    }

    /// Puts the impulse in `form` on the freedoms, and keeps it if it is wanted.
    fn apply(
        &mut self,
        parts: Parts,
        (row, component): (Row, usize),
        direction: Output,
        tape: &mut Tape,
        slots: &mut Slots,
    ) {
        let slot = match row {
            Row::Activation(k) => slots.next_activation(k).filter(|_| parts.phase == Phase::Step),
            _ => {
                parts
                    .direction(direction)
                    .for_each(|(j, entry)| self.add_form(tape, self.count + j, -entry));
                let impulse = |slot| Impulse { phase: parts.phase, row, component, slot };
                slots.impulses.as_mut().map(|all| all.push_mut(impulse(tape.allocate(1))).slot)
            }
        };
        if let Some(to) = slot {
            self.later.extend(self.form.iter().map(|&(from, factor)| (to, from, factor)));
        }
    }

    /// (1 − σ) w δp + σ δu = w δbound, where σ is the share by which the row holds.
    fn add_row(
        &mut self,
        parts: Parts,
        index: usize,
        first: Slot,
        tape: &mut Tape,
        slots: &mut Slots,
    ) {
        let (own, Mode { clamp, inverse_mass: w, is_held, unknown, .. }) =
            (&parts.table.rows[index], self.modes[index]);
        let give = (1.0 - clamp.held + SOFTNESS) * w + clamp.held * own.law.compliance;
        // A force's law is stated in impulses, and that of any other row in speeds.
        let (held, unit) = match is_held {
            true => (clamp.held / give, w / give),
            false => (if is_force(own.row) { clamp.held } else { 0.0 }, 1.0),
        };
        self.form.clear();
        add_miss(&mut self.form, own, parts.expansion, slots, -held);
        for &(input, slope) in &own.slopes {
            if let Input::Bound(parameter, side) = input {
                self.form.push((slots.parameter(parameter), unit * clamp.by_bounds[side] * slope));
            }
        }
        if let Some(unknown) = unknown {
            let slot = first + unknown as u32;
            self.form.push((slot, -1.0));
            self.add_form(tape, unknown, -give);
            self.form.clear();
            self.form.push((slot, 1.0));
        }
        self.apply(parts, (own.row, 0), own.outputs[1], tape, slots);
    }

    /// (E − Π) w δp + Π δu = w t δ(μ p_normal), where Π and t are the slopes of the projection.
    fn add_grip(
        &mut self,
        parts: Parts,
        index: usize,
        first: Slot,
        tape: &mut Tape,
        slots: &mut Slots,
    ) {
        let Grip { friction, kind, disc, inverse_mass: w, first_unknown } = self.grips[index];
        let Friction { normal, contact, laws, coefficients, slopes } =
            &parts.table.frictions[friction];
        let (Mode { load, unknown, .. }, rows) = (&self.modes[*normal], DISCS[kind].clone());
        let (load, pressure) = (*load, first + unknown.unwrap_or(0) as u32);
        for (i, row) in rows.clone().enumerate() {
            self.form.clear();
            for (k, other) in rows.clone().enumerate() {
                let (held, identity) = (disc.held[(i, k)], f64::from(i == k));
                slots.add_output(
                    &mut self.form,
                    parts.expansion,
                    Output::Contact(*contact, other),
                    held,
                );
                let give =
                    (identity - held + identity * SOFTNESS) * w + held * laws[other].compliance;
                self.form.push((first + (first_unknown + k) as u32, give));
            }
            let lead = -w * disc.by_radius[i];
            self.form.push((pressure, lead * coefficients[kind]));
            let by_parameters = slopes.iter().filter(|_| kind == 0);
            self.form
                .extend(by_parameters.map(|&(k, slope)| (slots.parameter(k), lead * load * slope)));
            self.add_form(tape, first_unknown + i, 1.0);
            self.form.clear();
            self.form.push((first + (first_unknown + i) as u32, 1.0));
            self.apply(
                parts,
                (parts.table.rows[*normal].row, row),
                Output::Contact(*contact, row),
                tape,
                slots,
            );
        }
    }
}

/// Adds `scale` times the change of a law's left side at a fixed impulse.
fn add_miss(
    form: &mut Vec<(Slot, f64)>,
    own: &Sloped,
    expansion: &Expansion,
    slots: &Slots,
    scale: f64,
) {
    if scale == 0.0 {
        return;
    }
    slots.add_output(form, expansion, own.outputs[0], scale * own.law.slope);
    for &(input, slope) in &own.slopes {
        let slot = match (input, own.row) {
            (Input::Output(output), _) => {
                slots.add_output(form, expansion, output, scale * slope);
                None
            }
            (Input::Control, Row::Actuator(k) | Row::Activation(k)) => {
                Some(slots.first_control + k)
            }
            (Input::Activation, Row::Actuator(k) | Row::Activation(k)) => {
                slots.activations[k as usize]
            }
            (Input::Parameter(k), _) => Some(slots.parameter(k)),
            _ => None,
        };
        form.extend(slot.map(|slot| (slot, scale * slope)));
    }
}
