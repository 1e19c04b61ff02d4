//! The slopes of each law by what it reads, from the engine's own statement of that law.
//!
//! A law is a few operations on one coordinate or one contact. So all of them are differenced at once,
//! by a nudge that is small enough to stay on one side of a corner.

use std::ops::Range;

use linkwork_integration::trace::{LawInputs, Laws, ListedLaw, Phase, Row, RowLaw};

use crate::equations::balance::Subject;
use crate::equations::mechanism::Mechanism;
use crate::equations::solution::Solution;
use crate::equations::{Output, Outputs};
use crate::parameters::Variation;

/// About 7·10⁻⁹, and a power of two so that adding it is exact.
const NUDGE: f64 = 1.0 / (1u64 << 27) as f64;
/// Slopes to either side that differ by more than this share mean that the law is at a corner.
const KINK: f64 = 1e-3;
/// A law that changes by more than this in a nudge has jumped, as an explicit soft row does when it opens, m/s.
const JUMP: f64 = 100.0;
/// The share of a law's terms that round-off leaves in their difference.
const ROUND_OFF: f64 = 1e-13;

/// What a law depends on, besides its own row's speed and impulse.
#[derive(Clone, Copy)]
pub(super) enum Input {
    Output(Output),
    Control,
    Activation,
    Parameter(usize),
    /// A parameter, through the lower or the upper bound.
    Bound(usize, usize),
}

/// An input that all laws are given more of at once. The coordinates of a [`group`] take turns.
#[derive(Clone, Copy)]
enum Nudge {
    Value(usize),
    Rate,
    Smoothness,
    Control,
    Activation,
}

/// A row with its law, at the solution.
pub(super) struct Sloped {
    pub row: Row,
    /// The output that is its speed, and the one that has its direction.
    pub outputs: [Output; 2],
    pub law: RowLaw,
    pub speed: f64,
    pub impulse: f64,
    /// Those of its [`miss`](Self::miss).
    pub slopes: Vec<(Input, f64)>,
    /// Whether the law itself has a corner here, as at the end of a control's range.
    pub has_kink: bool,
}

impl Sloped {
    /// The left side of a law for this row.
    #[inline]
    pub fn miss(&self, law: &RowLaw) -> f64 {
        law.slope * self.speed - law.bias + law.compliance * self.impulse
    }

    /// Most laws ignore most inputs.
    #[inline]
    fn is_unmoved_by(&self, laws: [&RowLaw; 2]) -> bool {
        let terms = |law: &RowLaw| [law.bias, law.slope, law.compliance];
        laws.into_iter().all(|law| terms(law) == terms(&self.law))
    }

    /// Adds the slope by an input, from the laws after a change of it to either side. At a corner it
    /// takes the steeper side, which is the one on which a control acts or a gap closes.
    #[inline]
    fn add_slope(&mut self, input: Input, sides: [(&RowLaw, f64); 2]) {
        let here = self.miss(&self.law);
        let changes = sides.map(|(law, change)| (self.miss(law) - here, change));
        self.has_kink |= changes.iter().any(|own| own.0.abs() > JUMP);
        let slope = |(miss, change): (f64, f64)| {
            if change == 0.0 || miss.abs() > JUMP { f64::NAN } else { miss / change }
        };
        let [a, b] = changes.map(slope);
        if a == 0.0 && b == 0.0 {
            return;
        }
        let steeper = if a.abs() >= b.abs() || b.is_nan() { a } else { b };
        let size = self.law.bias.abs() + (self.law.slope * self.speed).abs() + self.impulse.abs();
        let is_smooth =
            (a - b).abs() <= KINK * steeper.abs() + ROUND_OFF * size / (sides[0].1 - sides[1].1);
        self.has_kink |= !is_smooth && !(a - b).is_nan();
        self.slopes.push((input, if is_smooth { 0.5 * (a + b) } else { steeper }));
    }

    /// The same for a parameter, which may also move the bounds.
    fn add_variation(&mut self, index: usize, sides: [(&RowLaw, f64); 2]) {
        self.add_slope(Input::Parameter(index), sides);
        for k in 0..2 {
            let slope = (sides[0].0.bounds[k] - sides[1].0.bounds[k]) / (sides[0].1 - sides[1].1);
            if slope.is_finite() && slope != 0.0 {
                self.slopes.push((Input::Bound(index, k), slope));
            }
        }
    }

    /// Lets a hard row that only pushes close its gap within the step, even from an overlap.
    fn close_gap(&mut self, gap: Output, h: f64) {
        if self.slopes.iter().all(|own| !matches!(own.0, Input::Output(output) if output == gap)) {
            self.slopes.push((Input::Output(gap), h.recip()));
        }
    }
}

/// Whether a row's impulse follows from its speed, so that it is no unknown.
pub(super) fn is_force(row: Row) -> bool {
    matches!(
        row,
        Row::Passive(_) | Row::Effort(_) | Row::Drive(_) | Row::Actuator(_) | Row::Activation(_)
    )
}

/// The law of a row that a model lacks.
fn absent(row: Row) -> RowLaw {
    match is_force(row) {
        true => RowLaw {
            compliance: 1.0,
            bounds: [f64::NEG_INFINITY, f64::INFINITY],
            ..RowLaw::default()
        },
        false => RowLaw { slope: 1.0, ..RowLaw::default() },
    }
}

/// A contact's friction at the solution.
pub(super) struct Friction {
    /// The place of its normal among the rows, and among the solution's contacts.
    pub normal: usize,
    pub contact: usize,
    pub laws: [RowLaw; 6],
    pub coefficients: [f64; 3],
    /// The slopes of the sliding coefficient by parameters.
    pub slopes: Vec<(usize, f64)>,
}

/// The laws of one phase.
#[derive(Default)]
pub(super) struct Table {
    pub rows: Vec<Sloped>,
    pub frictions: Vec<Friction>,
    /// The laws after a nudge to either side.
    sides: [Vec<ListedLaw>; 2],
    /// The coordinates' values and rates, and the islands' smoothness.
    readings: [Vec<f64>; 3],
    nudged: Vec<f64>,
    spare: Vec<Vec<(Input, f64)>>,
}

/// One phase of a step, with its outputs at the solution.
#[derive(Clone, Copy)]
pub(super) struct Scene<'a> {
    pub solution: &'a Solution<'a>,
    pub phase: Phase,
    pub values: &'a Outputs<f64>,
}

impl Table {
    pub fn fill(
        &mut self,
        scene: Scene,
        subject: &mut Subject,
        variations: &mut [Variation],
        is_relaxed: bool,
    ) {
        self.spare.extend(self.rows.drain(..).map(|own| own.slopes));
        self.frictions.clear();
        if !matches!(scene.phase, Phase::Closing | Phase::Projection) {
            self.add_coordinates(scene, subject, variations);
            self.add_contacts(scene, &subject.laws, variations);
        }
        for own in self.rows.iter_mut().filter(|_| is_relaxed && scene.phase == Phase::Step) {
            match (own.row, own.outputs[1]) {
                (Row::LowerStop(_) | Row::UpperStop(_), Output::Speed(k)) => {
                    own.close_gap(Output::Value(k), scene.solution.h)
                }
                (_, Output::Contact(c, _)) => own.close_gap(Output::Gap(c), scene.solution.h),
                _ => {}
            }
        }
        let mechanism = &subject.mechanism;
        for row in
            mechanism.closures.iter().flat_map(|&joint| mechanism.joints[joint].0.rows.clone())
        {
            let compliance = scene.values[Output::Give(row)];
            if compliance.is_finite() {
                let bounds = [f64::NEG_INFINITY, f64::INFINITY];
                let law = RowLaw { slope: 1.0, bias: 0.0, compliance, bounds };
                let own = self.push(scene, Row::Locked(row as u32), [Output::Locked(row); 2], law);
                own.slopes.push((Input::Output(Output::Give(row)), own.impulse));
            }
        }
    }

    fn push(&mut self, scene: Scene, row: Row, outputs: [Output; 2], law: RowLaw) -> &mut Sloped {
        let impulse = match row {
            Row::Activation(_) => law.bias,
            _ => scene.solution.impulse(scene.phase, row)[0],
        };
        let (speed, mut slopes) = (scene.values[outputs[0]], self.spare.pop().unwrap_or_default());
        slopes.clear();
        self.rows.push_mut(Sloped { row, outputs, law, speed, impulse, slopes, has_kink: false })
    }

    fn push_on(&mut self, scene: Scene, (row, k, law): ListedLaw) {
        let own = self.push(scene, row, [Output::Speed(k); 2], law);
        if matches!(row, Row::LowerStop(_) | Row::UpperStop(_)) {
            // A stop holds its coordinate's travel, unless the full rows' first pass was close enough.
            let (by_speed, travel) = (own.miss(&law), scene.values[Output::Travel(k)]);
            if own.impulse == 0.0 || (by_speed + travel - own.speed).abs() <= by_speed.abs() {
                (own.outputs[0], own.speed) = (Output::Travel(k), travel);
            }
        }
    }

    fn add_coordinates(
        &mut self,
        scene: Scene,
        subject: &mut Subject,
        variations: &mut [Variation],
    ) {
        let [_, coordinates, _, islands, _] = scene.solution.counts;
        let outputs = [Output::Value, Output::Rate, Output::Smoothness];
        for ((list, output), count) in
            self.readings.iter_mut().zip(outputs).zip([coordinates, coordinates, islands])
        {
            list.clear();
            list.extend((0..count).map(|k| scene.values[output(k)]));
        }
        let mut here = std::mem::take(&mut self.sides[0]);
        subject.laws.list(scene.solution.trace, scene.phase, inputs(&self.readings), &mut here);
        here.iter().for_each(|own| self.push_on(scene, *own));
        let has = |wanted: fn(&Row) -> bool| here.iter().any(|own| wanted(&own.0));
        let others = [
            (Nudge::Rate, scene.phase != Phase::Easing),
            (Nudge::Control, has(|row| matches!(row, Row::Actuator(_)))),
            (Nudge::Activation, has(|row| matches!(row, Row::Activation(_)))),
            (Nudge::Smoothness, self.readings[2].iter().any(|own| *own > 0.0)),
        ];
        let turns = here.iter().map(|own| group(&subject.mechanism, own.1).len()).max();
        self.sides[0] = here;
        if let Some(turns) = turns {
            let others = others.into_iter().filter(|own| own.1).map(|own| own.0);
            (0..turns)
                .map(Nudge::Value)
                .chain(others)
                .for_each(|nudge| self.vary(scene, subject, nudge));
        }
        for (index, variation) in variations.iter_mut().enumerate() {
            self.vary_parameter(scene, index, variation);
        }
    }

    /// Adds every law's slope by one kind of input.
    fn vary(&mut self, scene: Scene, Subject { mechanism, laws, .. }: &mut Subject, nudge: Nudge) {
        let (Self { rows, sides, readings, nudged, .. }, trace) = (self, scene.solution.trace);
        let only_actuators = matches!(nudge, Nudge::Control | Nudge::Activation);
        for (side, change) in sides.iter_mut().zip([NUDGE, -NUDGE]) {
            let mut at = LawInputs { only_actuators, ..inputs(readings) };
            match nudge {
                Nudge::Value(turn) => {
                    let is_due = |k: usize| group(mechanism, k).start + turn == k;
                    at.values = refill(nudged, at.values, |k| if is_due(k) { change } else { 0.0 });
                }
                Nudge::Rate => at.rates = refill(nudged, at.rates, |_| change),
                Nudge::Smoothness => at.smoothness = refill(nudged, at.smoothness, |_| change),
                Nudge::Control => at.control = change,
                Nudge::Activation => at.activation = change,
            }
            laws.list(trace, scene.phase, at, side);
        }
        let is_listed =
            |row| !only_actuators || matches!(row, Row::Actuator(_) | Row::Activation(_));
        let rows = rows.iter_mut().filter(|own| is_listed(own.row));
        for (own, (&(_, k, ref ahead), (_, _, behind))) in rows.zip(sides[0].iter().zip(&sides[1]))
        {
            if own.is_unmoved_by([ahead, behind]) {
                continue;
            }
            let input = match nudge {
                Nudge::Value(turn) => {
                    group(mechanism, k).nth(turn).map(Output::Value).map(Input::Output)
                }
                Nudge::Rate => Some(Input::Output(Output::Rate(k))),
                Nudge::Smoothness => {
                    let island = mechanism.carrier_of(k).and_then(|body| trace.island_of[body]);
                    island.map(Output::Smoothness).map(Input::Output)
                }
                Nudge::Control => Some(Input::Control),
                Nudge::Activation => Some(Input::Activation),
            };
            if let Some(input) = input {
                own.add_slope(input, [(ahead, NUDGE), (behind, -NUDGE)]);
            }
        }
    }

    fn vary_parameter(&mut self, scene: Scene, index: usize, variation: &mut Variation) {
        let mut lists = std::mem::take(&mut self.sides);
        for (side, list) in variation.sides.iter_mut().zip(&mut lists) {
            // An island's first spring makes its smoothness jump from zero.
            let (laws, at) = (&mut side.subject.laws, inputs(&self.readings));
            let own = |(island, &known): (usize, &f64)| {
                if known == 0.0 { laws.smoothness(island, at.rates) } else { known }
            };
            let smoothness: Vec<_> = at.smoothness.iter().enumerate().map(own).collect();
            laws.list(
                scene.solution.trace,
                scene.phase,
                LawInputs { smoothness: &smoothness, ..at },
                list,
            );
            // A parameter that leaves zero may bring a law of its own.
            for (place, &(row, k, _)) in list.iter().enumerate() {
                if self.rows.get(place).into_iter().chain(&self.rows).all(|own| own.row != row) {
                    self.push_on(scene, (row, k, absent(row)));
                }
            }
        }
        for (place, own) in self.rows.iter_mut().enumerate() {
            let laws = lists.each_ref().map(|list| {
                let mut all = list.get(place).into_iter().chain(list);
                all.find(|other| other.0 == own.row).map_or(absent(own.row), |other| other.2)
            });
            own.add_variation(index, [0, 1].map(|k| (&laws[k], variation.sides[k].change)));
        }
        self.sides = lists;
    }

    fn add_contacts(&mut self, scene: Scene, laws: &Laws, variations: &[Variation]) {
        for (contact, manifold) in scene.solution.contacts.iter().enumerate() {
            let (gap, normal) = (scene.values[Output::Gap(contact)], self.rows.len());
            let law = |laws: &Laws, gap, opening| {
                laws.contact(scene.phase, manifold.index, [gap, opening])
            };
            let (here, coefficients) = law(laws, gap, 0.0);
            let own = self.push(
                scene,
                Row::Contact(manifold.index as u32),
                [Output::Contact(contact, 0); 2],
                here[0],
            );
            own.has_kink = manifold.is_on_switch;
            let [ahead, behind] = [NUDGE, -NUDGE].map(|change| law(laws, gap + change, 0.0).0[0]);
            own.add_slope(
                Input::Output(Output::Gap(contact)),
                [(&ahead, NUDGE), (&behind, -NUDGE)],
            );
            if scene.solution.is_soft[contact] && scene.phase != Phase::Easing {
                let [ahead, behind] = [NUDGE, -NUDGE].map(|change| law(laws, gap, change).0[0]);
                own.add_slope(
                    Input::Output(Output::Opening(contact)),
                    [(&ahead, NUDGE), (&behind, -NUDGE)],
                );
            }
            let mut slopes = Vec::new();
            for (index, Variation { sides }) in variations.iter().enumerate() {
                let [(a, first), (b, second)] =
                    sides.each_ref().map(|side| law(&side.subject.laws, gap, 0.0));
                own.add_variation(index, [(&a[0], sides[0].change), (&b[0], sides[1].change)]);
                // Two equal coefficients each count for half, so that together they count once.
                let slope = (first[0] - second[0]) / (sides[0].change - sides[1].change);
                slopes.extend((slope != 0.0).then_some((index, slope)));
                own.has_kink |= slope != 0.0
                    && sides
                        .iter()
                        .zip([first, second])
                        .any(|(side, mu)| side.change != 0.0 && mu == coefficients);
            }
            if coefficients != [0.0; 3] || !slopes.is_empty() {
                self.frictions.push(Friction { normal, contact, laws: here, coefficients, slopes });
            }
        }
    }
}

fn inputs([values, rates, smoothness]: &[Vec<f64>; 3]) -> LawInputs<'_> {
    LawInputs { values, rates, smoothness, control: 0.0, activation: 0.0, only_actuators: false }
}

/// The coordinates whose values a law on this one may read. A ball joint's act on each other.
#[inline]
fn group(mechanism: &Mechanism, coordinate: usize) -> Range<usize> {
    let all = mechanism.joints[mechanism.coordinates[coordinate].joint].0.coordinates.clone();
    if all.len() >= 3 { all } else { coordinate..coordinate + 1 }
}

fn refill<'a>(list: &'a mut Vec<f64>, from: &[f64], change: impl Fn(usize) -> f64) -> &'a [f64] {
    list.clear();
    list.extend(from.iter().enumerate().map(|(k, value)| value + change(k)));
    list
}
