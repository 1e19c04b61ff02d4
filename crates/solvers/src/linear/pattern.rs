//! Where the tiles of a factor are.

use super::Graph;
use crate::buffers::{bucket, refill, span};

/// The lower triangle of a factor, by columns of tiles in elimination order. A *slot* is a
/// position in that storage. Each column starts with its diagonal tile.
#[derive(Default)]
pub(crate) struct Pattern {
    /// The first tile of each node of the graph.
    first_tile: Vec<u32>,
    pub(super) column_start: Vec<u32>,
    /// The row of each slot.
    pub(super) rows: Vec<u32>,
    /// For each row, the column and slot of its tiles left of the diagonal.
    pub(super) left: Vec<(u32, u32)>,
    pub(super) left_start: Vec<u32>,
    /// The sum of the squares of the columns' lengths.
    work: usize,
}

impl Pattern {
    /// Orders a graph and lays out its factor.
    pub(super) fn analyse(&mut self, graph: &mut Graph) {
        graph.eliminate();
        refill(&mut self.first_tile, graph.order.len(), 0);
        let mut size = 0;
        for node in graph.steps.iter().map(|&step| graph.order[step as usize]) {
            self.first_tile[node as usize] = size;
            size += graph.tiles(node);
        }
        self.rows.clear();
        refill(&mut self.column_start, 1, 0);
        for index in 0..graph.steps.len() {
            let step = graph.steps[index] as usize;
            let (node, below) = (graph.order[step], span(&graph.fill_start, step));
            graph.fill[below.clone()].sort_unstable_by_key(|&n| self.first_tile[n as usize]);
            let start = self.rows.len();
            for &other in std::iter::once(&node).chain(&graph.fill[below]) {
                let first = self.first_tile[other as usize];
                self.rows.extend(first..first + graph.tiles(other));
            }
            let end = self.rows.len();
            self.column_start.push(end as u32);
            for skipped in 1..graph.tiles(node) as usize {
                self.rows.extend_from_within(start + skipped..end);
                self.column_start.push(self.rows.len() as u32);
            }
        }
        self.work =
            self.column_start.windows(2).map(|ends| ((ends[1] - ends[0]) as usize).pow(2)).sum();
        let (rows, start) = (&self.rows, &self.column_start);
        let tiles = (0..size).flat_map(|column| {
            let below = start[column as usize] + 1..start[column as usize + 1];
            below.map(move |slot| (rows[slot as usize], (column, slot)))
        });
        bucket(size as usize, tiles, &mut self.left_start, &mut self.left);
    }

    /// The length in tiles of the column that a typical tile is in.
    pub fn density(&self) -> usize {
        self.work / self.rows.len().max(1)
    }

    /// The multiplications of a symmetric factorisation, with tiles of this many rows.
    pub fn operations(&self, rows: u64) -> u64 {
        self.work as u64 * rows.pow(3) / 2
    }

    /// The number of slots.
    pub fn slots(&self) -> usize {
        self.rows.len()
    }

    /// The tiles of one column of the whole matrix, from the top: each one's row and slot. Those above
    /// the diagonal have the slot of their mirror image.
    pub fn column(&self, column: usize) -> impl Iterator<Item = (usize, usize)> + Clone {
        let above = self.left[span(&self.left_start, column)].iter().copied();
        let below = span(&self.column_start, column).map(|slot| (self.rows[slot], slot as u32));
        above.chain(below).map(|(row, slot)| (row as usize, slot as usize))
    }

    /// For each slot, whether the matrix of the graph last analysed has a tile there before any fill.
    pub fn unfilled(&self, graph: &Graph) -> Vec<bool> {
        let mut is_used = vec![false; self.slots()];
        let tiles = |node: u32| self.tile(node)..self.tile(node) + graph.tiles(node);
        let loops = (0..self.first_tile.len() as u32).map(|node| (node, node));
        for (a, b) in loops.chain(graph.edges.iter().copied()) {
            for (i, j) in tiles(a).flat_map(|i| tiles(b).map(move |j| (i, j))) {
                is_used[self.slot(i.max(j), i.min(j))] = true;
            }
        }
        is_used
    }

    /// The number of tiles along the diagonal.
    #[inline]
    pub fn size(&self) -> usize {
        self.column_start.len().saturating_sub(1)
    }

    /// The first tile of a node.
    #[inline]
    pub fn tile(&self, node: u32) -> u32 {
        self.first_tile[node as usize]
    }

    /// The slot of a tile that the graph has, with `row` ≥ `column`.
    #[inline]
    pub fn slot(&self, row: u32, column: u32) -> usize {
        let slots = span(&self.column_start, column as usize);
        slots.start + self.rows[slots].partition_point(|&other| other < row)
    }

    /// The slot of a tile with `row` ≥ `column`, if the factor has one.
    pub fn find(&self, row: u32, column: u32) -> Option<usize> {
        let (slot, end) = (self.slot(row, column), self.column_start[column as usize + 1] as usize);
        (slot < end && self.rows[slot] == row).then_some(slot)
    }

    /// The slot of a diagonal tile.
    #[inline]
    pub fn diagonal(&self, tile: u32) -> usize {
        self.column_start[tile as usize] as usize
    }
}
