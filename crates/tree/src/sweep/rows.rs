//! The rows that act on a tree: on one freedom, along a line, and contacts.

use std::ops::Range;

use super::contacts::Contacts;
use super::laws::{Group, RowLaw};
use crate::factors::Factors;
use crate::lanes::{Lanes, Simd, Wide, with_simd, worse};
use crate::spatial::Six;
use crate::tree::NONE;
use crate::{Kinematics, Tree};

/// How far a held row gives way in an active-set step, as a share of its inverse mass. It keeps
/// redundant rows solvable, and each further step removes its effect.
pub(crate) const SOFTNESS: f64 = 1e-8;

/// A row of J, over a connected set of freedoms and as the wrenches that it puts on links.
#[derive(Clone, Default)]
pub(crate) struct Line {
    pub entries: Range<usize>,
    pub wrenches: Range<usize>,
    /// The speed that the bases give it.
    pub known: f64,
    pub inverse_mass: f64,
}

/// Rows on four consecutive freedoms, at most one on each.
pub(crate) struct Layer {
    pub rows: Group,
    /// Which four, and the next layer on them.
    pub chunk: usize,
    next: u32,
}

#[derive(Default)]
pub(crate) struct Rows {
    pub layers: Vec<Layer>,
    /// For each four freedoms, the first layer on them.
    first_layers: Vec<u32>,
    /// The rows along lines, and the line of each.
    pub coupled: Vec<Group>,
    pub targets: Vec<Line>,
    pub lines: Vec<Line>,
    pub entries: Vec<(u32, f64)>,
    pub wrenches: Vec<(u32, Six)>,
    pub contacts: Contacts,
    pub count: u32,
    /// Whether the gains differ from those last factored.
    pub is_changed: bool,
    diagonal: Vec<[f64; 4]>,
    /// The gains of the rows along lines that the blocks have kept.
    kept_gains: Vec<Lanes>,
}

/// Runs the body on every group of single rows, without a closure.
macro_rules! for_each_group {
    ($group:ident in $rows:expr => $body:expr) => {{
        for layer in &mut $rows.layers {
            let $group = &mut layer.rows;
            $body;
        }
        for $group in &mut $rows.coupled {
            $body;
        }
        for $group in &mut $rows.contacts.normals {
            $body;
        }
    }};
}
pub(crate) use for_each_group;

impl Rows {
    pub fn clear(&mut self, freedoms: usize) {
        self.layers.clear();
        self.first_layers.clear();
        self.first_layers.resize(freedoms.div_ceil(4), NONE);
        self.coupled.clear();
        self.targets.clear();
        self.lines.clear();
        self.entries.clear();
        self.wrenches.clear();
        self.contacts.clear();
        self.kept_gains.clear();
        (self.count, self.is_changed) = (0, true);
    }

    #[inline(always)]
    pub fn add_on_freedom(&mut self, freedom: usize, law: &RowLaw, impulse: f64) {
        let (chunk, lane, number) = (freedom / 4, freedom % 4, self.count);
        let mut index = self.first_layers[chunk];
        self.count += 1;
        while let Some(layer) = self.layers.get_mut(index as usize) {
            if layer.rows.numbers[lane] == NONE {
                return layer.rows.set(lane, number, law, impulse);
            }
            index = layer.next;
        }
        self.add_layer(chunk).set(lane, number, law, impulse);
    }

    #[inline(never)]
    fn add_layer(&mut self, chunk: usize) -> &mut Group {
        let next = std::mem::replace(&mut self.first_layers[chunk], self.layers.len() as u32);
        &mut self.layers.push_mut(Layer { rows: Group::UNUSED, chunk, next }).rows
    }

    pub fn add_on_line(&mut self, line: usize, mut law: RowLaw, impulse: f64) {
        let (k, line) = (self.targets.len(), &self.lines[line]);
        law.bias -= line.known;
        self.coupled.resize(k / 4 + 1, Group::UNUSED);
        self.coupled[k / 4].set(k % 4, self.count, &law, impulse);
        self.coupled[k / 4].inverse_mass.0[k % 4] = line.inverse_mass;
        self.targets.push(line.clone());
        self.count += 1;
    }

    #[inline(always)]
    pub fn entries_of(&self, row: usize) -> &[(u32, f64)] {
        &self.entries[self.targets[row].entries.clone()]
    }

    /// Every group of single rows.
    pub fn groups(&self) -> impl Iterator<Item = &Group> {
        self.layers
            .iter()
            .map(|layer| &layer.rows)
            .chain(&self.coupled)
            .chain(&self.contacts.normals)
    }

    /// Starts from the guessed impulses, where the freedoms have these inertias and resistances.
    pub fn begin(&mut self, inertias: &[[f64; 4]], resistances: &[[f64; 4]]) {
        with_simd!(|simd| {
            for Layer { rows, chunk, .. } in &mut self.layers {
                let inertia = Wide(simd, inertias[*chunk]) + Wide(simd, resistances[*chunk]);
                rows.inverse_mass = simd.splat(1.0).div(inertia).lanes();
            }
            for_each_group!(group in self => group.begin(simd))
        })
    }

    /// Sets how far held rows give way, as a share of their inverse mass: contacts, and the others.
    pub fn soften(&mut self, contacts: f64, others: f64) {
        self.contacts.discs.iter_mut().for_each(|disc| disc.soften(contacts));
        with_simd!(|simd| {
            for_each_group!(group in self => group.soften(simd, others));
            for group in &mut self.contacts.normals {
                group.soften(simd, contacts);
            }
        })
    }

    /// Linearises for an active-set step, and returns the largest error.
    pub fn assess(&mut self, twists: &[Six]) -> f64 {
        with_simd!(|simd| {
            let [mut worst, mut moved] = [simd.splat(0.0); 2];
            for_each_group!(group in self => {
                let [error, change] = group.assess(simd);
                (worst, moved) = (worst.widened(error), moved.max(change.abs()));
            });
            self.is_changed |= moved.sum().first() != 0.0;
            worse(
                worst.largest(),
                self.contacts.assess_friction(simd, twists, &mut self.is_changed),
            )
        })
    }

    /// The number of the row with the largest error in the last [`assess`](Self::assess).
    pub fn worst(&self) -> Option<usize> {
        let rows = self.groups().flat_map(|group| group.error.0.into_iter().zip(group.numbers));
        rows.filter(|row| row.1 != NONE)
            .max_by(|a, b| a.0.total_cmp(&b.0))
            .map(|row| row.1 as usize)
    }

    /// Sets the speeds of the rows that are linear in the rates.
    pub fn set_speeds(&mut self, rates: &[[f64; 4]]) {
        self.layers.iter_mut().for_each(|layer| layer.rows.speed = Lanes(rates[layer.chunk]));
        for (group, lines) in self.coupled.iter_mut().zip(self.targets.chunks(4)) {
            for (speed, line) in group.speed.0.iter_mut().zip(lines) {
                *speed = along(&self.entries[line.entries.clone()], rates.as_flattened());
            }
        }
    }

    /// Adds Jᵀ aim, by freedom and by node.
    #[inline(always)]
    pub fn add_aims<S: Simd>(&self, simd: S, impulses: &mut [[f64; 4]], wrenches: &mut [Six]) {
        for layer in &self.layers {
            impulses[layer.chunk] =
                (Wide(simd, impulses[layer.chunk]) + simd.load(&layer.rows.aim)).1;
        }
        let (entries, impulses) = (&self.entries[..], impulses.as_flattened_mut());
        for (group, lines) in self.coupled.iter().zip(self.targets.chunks(4)) {
            for (aim, line) in group.aim.0.into_iter().zip(lines) {
                for &(freedom, entry) in &entries[line.entries.clone()] {
                    impulses[freedom as usize] += entry * aim;
                }
            }
        }
        self.contacts.add_aims(simd, wrenches);
    }

    /// Takes the impulses of the full step along a direction, given by freedom and by node.
    #[inline(always)]
    pub fn follow<S: Simd>(&mut self, simd: S, steps: &[[f64; 4]], changes: &[Six]) {
        let entries = &self.entries[..];
        for (group, lines) in self.coupled.iter_mut().zip(self.targets.chunks(4)) {
            for (change, line) in group.change.0.iter_mut().zip(lines) {
                *change = along(&entries[line.entries.clone()], steps.as_flattened());
            }
        }
        self.contacts.follow(simd, changes);
        for layer in &mut self.layers {
            layer.rows.change = Lanes(steps[layer.chunk]);
            layer.rows.follow(simd);
        }
        for group in &mut self.coupled {
            group.follow(simd);
        }
    }

    /// Renews the factors with the rows' gains. Without `has_leads`, friction limits count as fixed.
    /// Returns whether every pivot that changed is positive.
    pub fn factor(
        &mut self,
        tree: &Tree,
        kinematics: &Kinematics,
        factors: &mut Factors,
        resistances: &[[f64; 4]],
        has_leads: bool,
    ) -> bool {
        self.is_changed = false;
        self.diagonal.clear();
        self.diagonal.extend_from_slice(resistances);
        factors.untie();
        with_simd!(|simd| {
            for layer in &self.layers {
                self.diagonal[layer.chunk] =
                    (Wide(simd, self.diagonal[layer.chunk]) + simd.load(&layer.rows.gain)).1;
            }
            let gains = self.coupled.iter().map(|group| group.gain);
            let is_kept = gains.clone().eq(self.kept_gains.iter().copied());
            if !is_kept {
                self.kept_gains.clear();
                self.kept_gains.extend(gains);
                factors.blocks.forget_lines();
            }
            let held = self.kept_gains.iter().flat_map(|gains| gains.0).zip(&self.targets);
            let held = held.filter(|(gain, _)| *gain > 0.0);
            let held = held.map(|(gain, line)| (&self.entries[line.entries.clone()], gain));
            factors.blocks.tie_lines(tree, held.clone());
            self.contacts.add_gains(simd, tree, factors, has_leads);
            factors.blocks.arrange(simd, tree, held);
            if factors.blocks.has_ties() {
                self.contacts.couple(simd, tree, kinematics, factors, has_leads);
            }
            factors.factor(tree, kinematics, self.diagonal.as_flattened())
        })
    }

    /// Takes from each link's wrench what contacts and lines put on that link.
    #[inline(always)]
    pub fn subtract_impulses<S: Simd>(&self, simd: S, wrenches: &mut [Six]) {
        for (k, line) in self.targets.iter().enumerate() {
            let impulse = simd.splat(self.coupled[k / 4].impulse.0[k % 4]);
            for (link, wrench) in &self.wrenches[line.wrenches.clone()] {
                wrenches[*link as usize] =
                    wrenches[*link as usize].load(simd).minus(wrench.load(simd), impulse).store();
            }
        }
        self.contacts.subtract_impulses(simd, wrenches);
    }
}

/// J x of a line's entries.
#[inline(always)]
pub(crate) fn along(entries: &[(u32, f64)], rates: &[f64]) -> f64 {
    entries.iter().fold(0.0, |sum, &(freedom, entry)| sum + entry * rates[freedom as usize])
}
