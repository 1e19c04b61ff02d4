//! Single-precision L D⁻¹ U of a sparse matrix of 6 × 6 blocks, where D is the diagonal of both
//! L and U. L and Uᵀ undergo the same updates, so they are stored as [`Pair`]s.
//!
//! Each column is filled, updated by the earlier ones in their order, and eliminated while it is in
//! the cache. No sum depends on which thread has a column, so neither does any bit of the answer.

use std::ops::Range;
use std::sync::OnceLock;

use super::pair::{Pair, Spread, Twin, add_product, doubled};
use super::tasks::Tasks;
use super::{Graph, Pattern};
use crate::buffers::span;
use crate::simd::{Octet, Single, vectorized};
use crate::team::{Queue, Team, reduce, wait};

/// A linear system, given column by column.
pub(crate) trait Entries: Sync {
    /// Adds a column's entries to its slots, which hold those of the identity. Returns its part of
    /// the right-hand side.
    fn fill(&self, s: impl Single, column: usize, pairs: &mut [Pair]) -> [f32; 6];
}

/// What a column has besides its blocks.
#[derive(Clone, Copy, Default)]
struct Pivot {
    /// −D⁻¹.
    scales: [f32; 6],
    /// −D⁻¹ L⁻¹ b after the forward pass.
    known: [f32; 6],
}

/// Consecutive columns, with their first one's number and slot.
struct Run<Pairs, Pivots> {
    first: [usize; 2],
    pairs: Pairs,
    pivots: Pivots,
}

type Open<'a> = Run<&'a mut [Pair], &'a mut [Pivot]>;
type Finished<'a> = Run<&'a [Pair], &'a [Pivot]>;

/// The memory for solving structurally symmetric systems of one pattern.
#[derive(Default)]
pub(crate) struct PairedMatrix {
    pub pattern: Pattern,
    /// Planned when threads first come.
    tasks: Tasks,
    is_planned: bool,
    /// One for each slot.
    pairs: Vec<Pair>,
    pivots: Vec<Pivot>,
    solution: Vec<Twin>,
    /// For each row, its position in the column being factored.
    positions: Vec<u32>,
}

impl PairedMatrix {
    /// Orders a graph whose nodes have one tile each, and lays out its factor.
    pub fn analyse(&mut self, graph: &mut Graph) {
        self.pattern.analyse(graph);
        self.is_planned = false;
        self.pairs.resize(self.pattern.slots(), Pair::default());
        self.pivots.resize(self.pattern.size(), Pivot::default());
        self.solution.resize(self.pattern.size(), Twin::default());
        self.positions.resize(self.pattern.size(), 0);
    }

    /// One column's part of the last solution.
    #[inline(always)]
    pub fn solution(&self, column: usize) -> [f32; 6] {
        std::array::from_fn(|k| self.solution[column].as_flattened()[2 * k])
    }

    /// Factors a system and solves it.
    pub fn solve(&mut self, team: Option<&dyn Team>, entries: &impl Entries) {
        if team.is_some() && !std::mem::replace(&mut self.is_planned, true) {
            self.tasks.plan(&self.pattern);
        }
        if let Some(team) = team.filter(|_| self.tasks.list.len() > 1) {
            self.forward_together(team, entries);
            return self.backward_together(team);
        }
        let Self { pattern, pairs, pivots, solution, positions, .. } = self;
        let mut all = Run { first: [0; 2], pairs: &mut pairs[..], pivots: &mut pivots[..] };
        forward(pattern, entries, &mut all, (&[], &[]), positions);
        backward(pattern, pairs, pivots, 0..solution.len(), solution, &[]);
    }

    fn forward_together(&mut self, team: &dyn Team, entries: &impl Entries) {
        let Self { pattern, tasks, pairs, pivots, .. } = self;
        let (mut pairs, mut pivots) = (&mut pairs[..], &mut pivots[..]);
        let finished: Vec<_> = tasks.list.iter().map(|_| OnceLock::new()).collect();
        let mut runs = Vec::with_capacity(finished.len());
        for ((columns, is_subtree), result) in tasks.list.iter().zip(&finished) {
            let slots =
                pattern.diagonal(columns.start as u32)..pattern.diagonal(columns.end as u32);
            let run = Run {
                first: [columns.start, slots.start],
                pairs: pairs.split_off_mut(..slots.len()).unwrap_or_default(),
                pivots: pivots.split_off_mut(..columns.len()).unwrap_or_default(),
            };
            runs.push((!is_subtree, run, result));
        }
        // Whatever a task waits for has been taken before it.
        runs.sort_by_key(|run| run.0);
        let queue = Queue::new(runs.into_iter());
        team.run(&|_| {
            let mut positions = vec![0; pattern.size()];
            while let Some((_, mut run, result)) = queue.take(false) {
                forward(pattern, entries, &mut run, (&tasks.owners, &finished), &mut positions);
                _ = result.set(Run { first: run.first, pairs: &*run.pairs, pivots: &*run.pivots });
            }
        });
    }

    fn backward_together(&mut self, team: &dyn Team) {
        let Self { pattern, tasks, pairs, pivots, solution, .. } = self;
        for (columns, _) in tasks.list.iter().rev().filter(|task| !task.1) {
            let (own, later) = solution[columns.start..].split_at_mut(columns.len());
            backward(pattern, pairs, pivots, columns.clone(), own, later);
        }
        let (top, mut rest, mut subtrees) = (solution.clone(), &mut solution[..], Vec::new());
        for (columns, is_subtree) in &tasks.list {
            let own = rest.split_off_mut(..columns.len()).filter(|_| *is_subtree);
            subtrees.extend(own.map(|own| (columns, own)));
        }
        let work = |(columns, own): (&Range<usize>, &mut [Twin])| {
            backward(pattern, pairs, pivots, columns.clone(), own, &top[columns.end..])
        };
        reduce(Some(team), subtrees.into_iter(), work, |(), ()| ());
    }
}

/// Factors a run of columns and substitutes forward. `others` has the task of each earlier column,
/// and each task's result.
#[inline(never)]
fn forward(
    pattern: &Pattern,
    entries: &impl Entries,
    run: &mut Open,
    others: (&[u32], &[OnceLock<Finished>]),
    positions: &mut [u32],
) {
    let (Pattern { column_start, rows, left, left_start, .. }, first) = (pattern, run.first);
    vectorized!(|s| for column in first[0]..first[0] + run.pivots.len() {
        let slots = span(column_start, column);
        let (pairs, own) = run.pairs.split_at_mut(slots.start - first[1]);
        let (own, done) =
            (&mut own[..slots.len()], Run { first, pairs: &*pairs, pivots: &*run.pivots });
        own.fill(Pair::default());
        own[0] = Pair::IDENTITY;
        let mut rest = doubled(entries.fill(s, column, own));
        for (position, &row) in rows[slots].iter().enumerate() {
            positions[row as usize] = position as u32;
        }
        for &(earlier, slot) in &left[span(left_start, column)] {
            let (earlier, slot) = (earlier as usize, slot as usize);
            let from = if earlier >= first[0] {
                &done
            } else {
                wait(&others.1[others.0[earlier] as usize])
            };
            let rows = &rows[slot..column_start[earlier + 1] as usize];
            let (below, pivot) = (
                &from.pairs[slot - from.first[1]..][..rows.len()],
                &from.pivots[earlier - from.first[0]],
            );
            // Subtracts L D⁻¹ U of that column from this one and its row.
            let mut factors = [Spread::default(); 6];
            for (k, factor) in factors.iter_mut().enumerate() {
                let part = below[0].column(k);
                add_product(s, &mut rest, &part, [pivot.known[k]; 4]);
                *factor = Spread::new(s, &multipliers(s, &part, pivot.scales[k]));
            }
            for (pair, &row) in below.iter().zip(rows) {
                own[positions[row as usize] as usize].add_outer(s, &pair.columns(), &factors);
            }
        }
        run.pivots[column - first[0]] = finish_column(s, own, rest);
    })
}

/// Eliminates within a column of blocks, and in what is left of its right-hand side.
#[inline(always)]
fn finish_column(s: impl Single, pairs: &mut [Pair], mut rest: Twin) -> Pivot {
    let (mut columns, mut factors) = (pairs[0].columns(), [Twin::default(); 6]);
    let mut pivot = Pivot::default();
    for k in 0..6 {
        let scale = -1.0 / columns[k][k / 2][k % 2 * 2];
        (pivot.scales[k], pivot.known[k]) = (scale, scale * rest[k / 2][k % 2 * 2]);
        add_product(s, &mut rest, &columns[k], [pivot.known[k]; 4]);
        factors[k] = multipliers(s, &columns[k], scale);
        eliminate(s, &mut columns, k, &factors[k]);
    }
    pairs[0].set_columns(&columns);
    for pair in &mut pairs[1..] {
        let mut columns = pair.columns();
        for k in 0..5 {
            eliminate(s, &mut columns, k, &factors[k]);
        }
        pair.set_columns(&columns);
    }
    pivot
}

/// Solves D⁻¹ U x = D⁻¹ L⁻¹ b for some columns' `x`, given that of the `later` ones.
#[inline(never)]
fn backward(
    pattern: &Pattern,
    pairs: &[Pair],
    pivots: &[Pivot],
    columns: Range<usize>,
    x: &mut [Twin],
    later: &[Twin],
) {
    let (Pattern { column_start, rows, .. }, Range { start, end }) = (pattern, columns);
    vectorized!(|s| for column in (start..end).rev() {
        let (slots, mut sums) = (span(column_start, column), [Octet::default(); 3]);
        for slot in (slots.start + 1..slots.end).rev() {
            let row = rows[slot] as usize;
            let known = if row < end { &x[row - start] } else { &later[row - end] };
            for (sum, octets) in sums.iter_mut().zip(&pairs[slot].0) {
                for (known, octet) in known.iter().zip(octets) {
                    *sum = s.fused_wide(*sum, known, *octet);
                }
            }
        }
        let (Pivot { scales, known }, mut solved) = (&pivots[column], [0.0; 6]);
        for k in (0..6).rev() {
            let (row, sum) = (pairs[slots.start].column(k), sums[k / 2][k % 2]);
            let mut total = sum[1] + sum[3];
            for j in (k + 1..6).rev() {
                total += row[j / 2][j % 2 * 2 + 1] * solved[j];
            }
            solved[k] = scales[k] * total - known[k];
        }
        x[column - start] = doubled(solved);
    })
}

/// How much of a finished column each later one gets: L takes its shares from U, and U from L.
#[inline(always)]
fn multipliers(s: impl Single, column: &Twin, scale: f32) -> Twin {
    let mut shares = *column;
    for share in &mut shares {
        *share = s.product(s.exchanged(*share), [scale; 4]);
    }
    shares
}

/// Adds column k of a block to its later ones.
#[inline(always)]
fn eliminate(s: impl Single, columns: &mut [Twin; 6], k: usize, shares: &Twin) {
    let source = columns[k];
    for later in 1..6 {
        if later > k {
            let share = s.spread(shares[later / 2])[later % 2];
            add_product(s, &mut columns[later], &source, share);
        }
    }
}

#[cfg(test)]
mod tests {
    use nalgebra::DMatrix;

    use super::*;

    const BLOCKS: u32 = 60;

    /// A dense system whose last column is the right-hand side, and the rows that each column keeps.
    struct System(DMatrix<f32>, Vec<Vec<usize>>);

    impl Entries for System {
        fn fill(&self, s: impl Single, column: usize, pairs: &mut [Pair]) -> [f32; 6] {
            for (pair, row) in pairs.iter_mut().zip(&self.1[column]) {
                for k in 0..6 {
                    let (mut both, mut unit) = (Twin::default(), [0.0; 6]);
                    for i in 0..6 {
                        let (i6, j6) = (6 * row + i, 6 * column + k);
                        both[i / 2][i % 2 * 2..][..2]
                            .copy_from_slice(&[self.0[(i6, j6)], self.0[(j6, i6)]]);
                    }
                    unit[k] = 1.0;
                    pair.add_outer(s, &[both], &[Spread::new(s, &doubled(unit))]);
                }
            }
            std::array::from_fn(|k| self.0[(6 * column + k, self.0.nrows())])
        }
    }

    /// A random asymmetric system, which the identity gives a strong diagonal.
    fn random_system(rng: &mut fastrand::Rng, edges: usize) -> (PairedMatrix, System) {
        let edges: Vec<_> = (0..edges).map(|_| (rng.u32(..BLOCKS), rng.u32(..BLOCKS))).collect();
        let (mut graph, mut matrix) = (Graph::default(), PairedMatrix::default());
        (0..BLOCKS).for_each(|_| _ = graph.add_node(1, false));
        edges.iter().for_each(|&(a, b)| graph.connect(a, b));
        matrix.analyse(&mut graph);
        let (pattern, size) = (&matrix.pattern, 6 * BLOCKS as usize);
        let mut dense = DMatrix::from_fn(size, size + 1, |_, j| f32::from(j == size) * rng.f32());
        for (a, b) in edges {
            let [a, b] = [a, b].map(|node| 6 * pattern.tile(node) as usize);
            for corner in [(a, b), (b, a), (a, a)] {
                dense.view_mut(corner, (6, 6)).apply(|entry| *entry += 0.1 * (rng.f32() - 0.5));
            }
        }
        let rows = |column| pattern.rows[span(&pattern.column_start, column)].iter();
        let rows =
            (0..pattern.size()).map(|j| rows(j).map(|&row| row as usize).collect()).collect();
        (matrix, System(dense, rows))
    }

    struct Three;

    impl Team for Three {
        fn run(&self, work: &(dyn Fn(bool) + Sync)) {
            std::thread::scope(|scope| {
                (0..2).for_each(|_| _ = scope.spawn(|| work(true)));
                work(false)
            })
        }
    }

    #[test]
    fn it_agrees_with_a_dense_solve_in_the_same_bits_on_any_threads() {
        let (mut rng, mut shared) = (fastrand::Rng::with_seed(1), 0);
        for edges in [30, 100, 150, 200] {
            let (mut matrix, system) = random_system(&mut rng, edges);
            let [alone, together] = [None, Some(&Three as &dyn Team)].map(|team| {
                matrix.solution.fill(Twin::default());
                matrix.solve(team, &system);
                (0..BLOCKS as usize).flat_map(|j| matrix.solution(j)).collect::<Vec<_>>()
            });
            assert_eq!(alone, together);
            shared += usize::from(matrix.tasks.list.len() > 10);
            let (dense, size) = (system.0.cast::<f64>(), alone.len());
            let square = dense.columns(0, size) + DMatrix::identity(size, size);
            let expected = square.lu().solve(&dense.column(size)).unwrap();
            for (found, expected) in alone.iter().zip(&expected) {
                assert!((f64::from(*found) - expected).abs() < 1e-5);
            }
        }
        assert!(shared >= 2);
    }
}
