//! Newton steps on the impulses, with W = J M⁻¹ Jᵀ formed explicitly. This serves the problems that
//! have no rigid bodies.

use linkwork_assembly::{Form, Law, Problem, Solution};
use nalgebra_sparse::{CscMatrix, CsrMatrix};

use super::{Gain, Point, Space};
use crate::buffers::refill;
use crate::error::SolveError;
use crate::factorization::{Backend, LinearSystem};
use crate::linear::Graph;
use crate::simd::{Lanes, ZERO, vectorized};

#[derive(Clone, Copy, Default)]
struct Row {
    tile: u32,
    lane: usize,
    equality: bool,
    /// The row's diagonal of W + C.
    diagonal: f64,
    /// What its equation is multiplied by, so that all are of the size of −W.
    weight: f64,
}

#[derive(Default)]
pub(crate) struct ImpulseSpace {
    /// W, without the compliance.
    w: Option<CscMatrix<f64>>,
    rows: Vec<Row>,
    graph: Graph,
    linear: LinearSystem,
    unknowns: Vec<Lanes>,
    scratch: Solution,
}

impl ImpulseSpace {
    pub fn new(backend: &Backend) -> Self {
        Self { linear: LinearSystem::new(backend), ..Self::default() }
    }

    pub fn load(&mut self, problem: &Problem) {
        let w = &*self.w.insert(problem.delassus(0.0));
        self.graph.clear();
        self.rows.clear();
        for group in problem.groups() {
            let (equality, mut tile) = (matches!(group.law(), Law::Equality), 0);
            for (index, &diagonal) in
                problem.diagonal(group)[..group.rows().len()].iter().enumerate()
            {
                if index % 3 == 0 {
                    tile = self.graph.add_node(1, false);
                }
                self.rows.push(Row { tile, lane: index % 3, equality, diagonal, weight: 1.0 });
            }
            self.graph.connect(tile, self.rows[group.rows().start].tile);
        }
        for (row, column, _) in w.triplet_iter() {
            self.graph.connect(self.rows[row].tile, self.rows[column].tile);
        }
        self.linear.analyse(&mut self.graph);
        self.rows.iter_mut().for_each(|row| row.tile = self.linear.matrix.pattern.tile(row.tile));
    }

    /// The space of the problem last loaded.
    pub fn of<'a>(&'a mut self, problem: &'a Problem) -> impl Space {
        Loaded { space: self, problem }
    }
}

fn times<'a>(matrix: &'a CsrMatrix<f64>, x: &'a [f64]) -> impl Iterator<Item = f64> {
    matrix
        .row_iter()
        .map(|row| row.col_indices().iter().zip(row.values()).map(|(&k, j)| j * x[k]).sum())
}

struct Loaded<'a> {
    space: &'a mut ImpulseSpace,
    problem: &'a Problem,
}

impl Space for Loaded<'_> {
    fn factor(&mut self, gains: &[Gain]) -> Result<u64, SolveError> {
        let ImpulseSpace { w, rows, linear, .. } = self.space;
        let matrix = &mut linear.matrix;
        matrix.clear(false);
        matrix.scales.fill(ZERO);
        let place = |row: &Row| (row.tile, row.lane);
        for (index, gain) in gains.iter().enumerate() {
            let row = &mut rows[index];
            let size = if row.diagonal > 0.0 { row.diagonal } else { 1.0 };
            row.weight = if row.equality { -1.0 } else { -size / (1.0 + gain.own * size) };
            let row = *row;
            let own = if row.equality { self.problem.compliance()[index] } else { 1.0 };
            matrix.add_entry(place(&row), place(&row), row.weight * own);
            matrix.add_entry(
                place(&row),
                place(&rows[gain.normal as usize]),
                -row.weight * gain.lead,
            );
            matrix.scales[row.tile as usize][row.lane] = -row.diagonal.abs();
        }
        for (at, column, &w) in w.iter().flat_map(CscMatrix::triplet_iter) {
            let (row, column, gain) = (&rows[at], &rows[column], &gains[at]);
            let own = if row.equality { 1.0 } else { gain.own };
            if own != 0.0 {
                matrix.add_entry(place(row), place(column), row.weight * own * w);
            }
            if gain.cross != 0.0 {
                let partner = &rows[gain.partner as usize];
                matrix.add_entry(place(partner), place(column), partner.weight * gain.cross * w);
            }
        }
        linear.factor()
    }

    fn solve(&mut self, _: &[Gain], rhs: &[f64], step: &mut Point) {
        let (ImpulseSpace { rows, linear, unknowns, scratch, .. }, problem) =
            (&mut *self.space, self.problem);
        refill(unknowns, linear.matrix.pattern.size(), ZERO);
        for (row, &a) in rows.iter().zip(rhs) {
            unknowns[row.tile as usize][row.lane] = if row.equality { a } else { row.weight * a };
        }
        vectorized!(|s| linear.solve(s, unknowns));
        step.p
            .iter_mut()
            .zip(&*rows)
            .for_each(|(p, row)| *p = unknowns[row.tile as usize][row.lane]);
        refill(&mut scratch.impulses, rows.len(), 0.0);
        refill(&mut scratch.velocities, step.v.len(), 0.0);
        problem
            .groups()
            .iter()
            .for_each(|group| problem.apply(group, &step.p[group.rows()], scratch));
        step.v.copy_from_slice(&scratch.velocities);
        match problem.form() {
            Form::Sparse(system) => {
                step.u.iter_mut().zip(times(system.jacobian(), &step.v)).for_each(|(u, s)| *u = s);
            }
            _ => step.u.copy_from_slice(&step.v),
        }
        let soft = problem.compliance().iter().zip(&step.p);
        step.u.iter_mut().zip(soft).for_each(|(u, (c, p))| *u += c * p);
    }
}
