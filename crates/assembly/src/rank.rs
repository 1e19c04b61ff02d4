//! The rank of the equality rows, by sparse Householder QR that eliminates one body at a time.
//!
//! Reflections do not square the condition number as J Jᵀ would. Taking the least connected body
//! first makes the work linear on a tree.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use nalgebra_sparse::CsrMatrix;

use crate::{Law, Problem};

/// What is left of a unit row counts as zero below this. It is well above a closed joint's gap.
const TOLERANCE: f64 = 1e-7;

/// How many of the rigid equality rows constrain something.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Rank {
    /// The rank of those rows of J: the freedoms that they remove.
    pub independent: usize,
    /// The rows that only repeat others, whose impulses are therefore not unique.
    pub redundant: usize,
}

impl Problem {
    /// The rank of the equality rows that have no compliance: of J, or of W if there is no J.
    pub fn equality_rank(&self) -> Rank {
        let matrix = CsrMatrix::from(&self.jacobian().unwrap_or_else(|| self.delassus(0.0)));
        let mut graph = Graph::new(matrix.ncols().div_ceil(6));
        let mut count = 0;
        for group in self.groups().iter().filter(|group| *group.law() == Law::Equality) {
            let rows: Vec<_> = group.rows().filter(|&row| self.compliance()[row] == 0.0).collect();
            count += rows.len();
            graph.insert(Front::from_rows(&matrix, &rows));
        }
        let independent = graph.rank();
        Rank { independent, redundant: count - independent }
    }
}

/// Dense rows over six columns for each of a few bodies.
#[derive(Default)]
struct Front {
    /// In increasing order.
    bodies: Vec<usize>,
    rows: Vec<Vec<f64>>,
}

impl Front {
    fn over(bodies: impl Iterator<Item = usize>) -> Self {
        let mut bodies: Vec<_> = bodies.collect();
        bodies.sort_unstable();
        bodies.dedup();
        Self { bodies, rows: Vec::new() }
    }

    /// Some rows of a matrix, each scaled to unit length.
    fn from_rows(matrix: &CsrMatrix<f64>, rows: &[usize]) -> Self {
        let rows: Vec<_> = rows.iter().map(|&row| matrix.row(row)).collect();
        let mut front = Self::over(rows.iter().flat_map(|row| row.col_indices()).map(|k| k / 6));
        for row in &rows {
            let length = row.values().iter().map(|x| x * x).sum::<f64>().sqrt();
            let entries = row.col_indices().iter().zip(row.values());
            front.push(entries.map(|(&k, x)| (k, x / length)));
        }
        front
    }

    /// Where a column of the matrix is among this front's.
    fn place(&self, column: usize) -> usize {
        6 * self.bodies.partition_point(|&body| body < column / 6) + column % 6
    }

    fn push(&mut self, entries: impl Iterator<Item = (usize, f64)>) {
        let mut row = vec![0.0; 6 * self.bodies.len()];
        entries.for_each(|(column, x)| row[self.place(column)] = x);
        self.rows.push(row);
    }

    fn merge(parts: &[Self]) -> Self {
        let mut front = Self::over(parts.iter().flat_map(|part| part.bodies.iter().copied()));
        for part in parts {
            let columns = part.bodies.iter().flat_map(|body| 6 * body..6 * body + 6);
            let places: Vec<_> = columns.map(|column| front.place(column)).collect();
            for row in &part.rows {
                let mut wide = vec![0.0; 6 * front.bodies.len()];
                places.iter().zip(row).for_each(|(&place, &x)| wide[place] = x);
                front.rows.push(wide);
            }
        }
        front
    }

    /// Reflects the rows until a body's columns are zero, and takes out the rows that held them.
    fn split_off(&mut self, body: usize) -> Vec<Vec<f64>> {
        let first = self.place(6 * body);
        let mut pivots = Vec::new();
        for _ in 0..6 {
            let norm = |k: usize| self.rows.iter().map(|row| row[k] * row[k]).sum::<f64>().sqrt();
            let norms = (first..first + 6).map(|k| (norm(k), k));
            match norms.max_by(|a, b| a.0.total_cmp(&b.0)) {
                Some((norm, column)) if norm > TOLERANCE => pivots.push(self.reflect(column, norm)),
                _ => break,
            }
        }
        pivots
    }

    /// Gathers a column of length `norm` into the last row, and removes that row.
    fn reflect(&mut self, column: usize, norm: f64) -> Vec<f64> {
        let mut mirror: Vec<_> = self.rows.iter().map(|row| row[column]).collect();
        let last = mirror.len() - 1;
        mirror[last] += norm.copysign(mirror[last]);
        let scale = 1.0 / (norm * mirror[last].abs());
        let mut image = vec![0.0; 6 * self.bodies.len()];
        for (row, m) in self.rows.iter().zip(&mirror) {
            image.iter_mut().zip(row).for_each(|(sum, x)| *sum += scale * m * x);
        }
        for (row, m) in self.rows.iter_mut().zip(&mirror) {
            row.iter_mut().zip(&image).for_each(|(x, sum)| *x -= m * sum);
        }
        self.rows.swap_remove(last)
    }

    /// Removes a body, and returns the number of independent rows that went with it.
    fn eliminate(&mut self, body: usize) -> usize {
        let rank = self.split_off(body).len();
        let first = self.place(6 * body);
        self.bodies.remove(first / 6);
        self.rows.iter_mut().for_each(|row| drop(row.drain(first..first + 6)));
        if self.rows.len() > 12 * self.bodies.len() {
            // No more rows than columns can be independent.
            let bodies = self.bodies.clone();
            self.rows = bodies.into_iter().flat_map(|body| self.split_off(body)).collect();
        }
        rank
    }
}

/// The fronts that are left, and the bodies that they touch.
struct Graph {
    /// A front that has been merged into another is empty.
    fronts: Vec<Front>,
    fronts_of: Vec<Vec<usize>>,
    /// For each body, the other bodies in its fronts, with repeats.
    degrees: Vec<usize>,
    queue: BinaryHeap<Reverse<(usize, usize)>>,
}

impl Graph {
    fn new(bodies: usize) -> Self {
        let (fronts_of, degrees) = (vec![Vec::new(); bodies], vec![0; bodies]);
        Self { fronts: Vec::new(), fronts_of, degrees, queue: BinaryHeap::new() }
    }

    fn insert(&mut self, mut front: Front) {
        front.rows.retain(|row| row.iter().any(|x| x.abs() > 1e-3 * TOLERANCE));
        for &body in &front.bodies {
            if !front.rows.is_empty() {
                self.fronts_of[body].push(self.fronts.len());
                self.degrees[body] += front.bodies.len() - 1;
            }
            self.queue.push(Reverse((self.degrees[body], body)));
        }
        self.fronts.push(front);
    }

    fn rank(mut self) -> usize {
        let mut rank = 0;
        while let Some(Reverse((degree, body))) = self.queue.pop() {
            if degree != self.degrees[body] || self.fronts_of[body].is_empty() {
                continue;
            }
            let indices = std::mem::take(&mut self.fronts_of[body]).into_iter();
            let parts: Vec<_> = indices.map(|k| std::mem::take(&mut self.fronts[k])).collect();
            for part in &parts {
                part.bodies.iter().for_each(|&other| self.degrees[other] -= part.bodies.len() - 1);
            }
            let mut front = Front::merge(&parts);
            if !front.bodies.is_empty() {
                rank += front.eliminate(body);
                self.insert(front);
            }
        }
        rank
    }
}
