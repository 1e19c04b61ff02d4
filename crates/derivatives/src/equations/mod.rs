//! The smooth part of a step's equations, in joint space.
//!
//! Each [phase](linkwork_integration::trace::Phase) of a step balances momentum on the tree's freedoms,
//! under the impulses of some rows. At fixed impulses, its [`Output`]s are smooth functions of a few
//! [`Block`]s of variables: the balance itself, the rows' speeds, and whatever their laws read.
//!
//! - [`balance`] evaluates those functions, and [`differences`] finds their slopes from that.
//! - [`closed_form`] gives the same slopes much faster, for what most robots are made of.

pub(crate) mod balance;
pub(crate) mod closed_form;
pub(crate) mod contact;
pub(crate) mod differences;
mod impulses;
pub(crate) mod mechanism;
pub(crate) mod solution;

/// A group of variables. All but the last have one for each freedom.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Block {
    /// The position and the velocity that the step is given.
    Given,
    Velocity,
    /// The position once the loops are closed.
    Start,
    /// The mean rates, what a bounce adds to the velocities, and the rates of the easing.
    Mean,
    Rebound,
    Easing,
    /// The position and the velocity at the end.
    End,
    Final,
    Parameter,
}

pub(crate) const BLOCKS: usize = Block::Parameter as usize + 1;

/// A factor times the change of one variable.
#[derive(Clone, Copy)]
pub(crate) struct Term {
    pub block: Block,
    pub index: u32,
    pub factor: f64,
}

/// A number that a phase's equations need.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Output {
    /// The momentum that a freedom gains beyond its impulses, which the solution makes zero.
    Balance(usize),
    /// A coordinate's rate in the solution, and its change over the step divided by h.
    Speed(usize),
    Travel(usize),
    /// The value and the rate that a coordinate's laws read.
    Value(usize),
    Rate(usize),
    /// The speed by which a locked row misses its aim, and its compliance. That is infinite if it is free.
    Locked(usize),
    Give(usize),
    /// The speed of one of a contact's six rows.
    Contact(usize, usize),
    /// The gap that a contact's law reads, and the rate at which it opens at the start.
    Gap(usize),
    Opening(usize),
    /// How well an island's step resolves its springs.
    Smoothness(usize),
}

/// One item for each [`Output`].
#[derive(Clone, Default)]
pub(crate) struct Outputs<T> {
    pub items: Vec<T>,
    /// Where those of coordinates, locked rows, islands and contacts start.
    firsts: [usize; 4],
}

/// How many freedoms, coordinates, locked rows, islands and contacts a step has.
pub(crate) type Counts = [usize; 5];

impl<T: Clone + Default> Outputs<T> {
    pub fn new(counts: Counts) -> Self {
        let mut outputs = Self::default();
        outputs.reset(counts, |_| {});
        outputs
    }

    /// Makes room for a step, and calls `clear` on each item that was there before.
    pub fn reset(&mut self, counts: Counts, clear: impl FnMut(&mut T)) {
        let [freedoms, coordinates, locked, islands, contacts] = counts;
        let first_locked = freedoms + 4 * coordinates;
        let first_contact = first_locked + 2 * locked + islands;
        self.firsts = [freedoms, first_locked, first_locked + 2 * locked, first_contact];
        self.items.iter_mut().for_each(clear);
        self.items.resize(self.items.len().max(first_contact + 8 * contacts), T::default());
    }
}

impl<T> Outputs<T> {
    #[inline(always)]
    fn place(&self, output: Output) -> usize {
        let [coordinates, locked, islands, contacts] = self.firsts;
        match output {
            Output::Balance(j) => j,
            Output::Speed(k) => coordinates + 4 * k,
            Output::Travel(k) => coordinates + 4 * k + 1,
            Output::Value(k) => coordinates + 4 * k + 2,
            Output::Rate(k) => coordinates + 4 * k + 3,
            Output::Locked(row) => locked + 2 * row,
            Output::Give(row) => locked + 2 * row + 1,
            Output::Smoothness(island) => islands + island,
            Output::Contact(c, row) => contacts + 8 * c + row,
            Output::Gap(c) => contacts + 8 * c + 6,
            Output::Opening(c) => contacts + 8 * c + 7,
        }
    }
}

impl<T> std::ops::Index<Output> for Outputs<T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, output: Output) -> &T {
        &self.items[self.place(output)]
    }
}

impl<T> std::ops::IndexMut<Output> for Outputs<T> {
    #[inline(always)]
    fn index_mut(&mut self, output: Output) -> &mut T {
        let place = self.place(output);
        &mut self.items[place]
    }
}

/// Slopes of the balance by whole blocks, each by rows. Those that are not in use are empty.
#[derive(Default)]
pub(crate) struct Matrices([Vec<f64>; BLOCKS]);

impl Matrices {
    /// Those of some blocks, no two the same, over `nv` freedoms.
    pub fn of<const N: usize>(&mut self, blocks: [Block; N], nv: usize) -> [&mut [f64]; N] {
        let all = self.0.get_disjoint_mut(blocks.map(|block| block as usize));
        all.expect("the blocks differ").map(|own| {
            own.resize(nv * nv, 0.0);
            &mut own[..]
        })
    }

    /// That of the block with this index, which is empty unless it is in use.
    #[inline]
    pub fn get(&self, block: usize) -> &[f64] {
        &self.0[block]
    }
}

/// A phase's outputs to first order about the solution.
#[derive(Default)]
pub(crate) struct Expansion {
    pub values: Outputs<f64>,
    pub terms: Outputs<Vec<Term>>,
    /// These add to the terms of the balance.
    pub matrices: Matrices,
    /// For the speed of each row, the impulse on each freedom that its unit impulse makes.
    pub directions: Outputs<Vec<(usize, f64)>>,
}

impl Expansion {
    pub fn reset(&mut self, counts: Counts) {
        self.values.reset(counts, |value| *value = 0.0);
        self.terms.reset(counts, Vec::clear);
        self.matrices.0.iter_mut().for_each(Vec::clear);
        self.directions.reset(counts, Vec::clear);
    }

    #[inline(always)]
    pub fn add(&mut self, output: Output, block: Block, index: usize, factor: f64) {
        if factor != 0.0 {
            self.terms[output].push(Term { block, index: index as u32, factor });
        }
    }

    /// Adds a multiple of one output's terms to another's.
    pub fn add_multiple(&mut self, to: Output, from: Output, scale: f64) {
        if scale != 0.0 {
            let terms = std::mem::take(&mut self.terms[from]);
            self.terms[to]
                .extend(terms.iter().map(|own| Term { factor: scale * own.factor, ..*own }));
            self.terms[from] = terms;
        }
    }
}
