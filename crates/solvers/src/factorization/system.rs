//! A solver's sparse matrix, with whichever back end factors it.
//!
//! The tile kernels can find redundant rows themselves. Any other back end is given A + δ D, where D has
//! the diagonal of the constraints' rows, and each solve then takes the shift out again.

use std::any::Any;
use std::sync::Arc;

use super::auto::{AutoFactorization, faster_than_tiles};
use super::export::Export;
use super::interface::Factorization;
use super::tiles::Tiles;
use crate::error::SolveError;
use crate::linear::{Graph, TileMatrix};
use crate::simd::{Lanes, Simd, ZERO, vectorized};

/// δ: far above round-off, and below the least eigenvalue of a chain that bears 10⁶ times its links.
const SHIFT: f64 = 1e-10;
/// If the shift changed a solution by less than this share, no row is near to redundant.
const UNAFFECTED: f64 = 1e-6;

#[derive(Clone, Default)]
pub(crate) enum Backend {
    #[default]
    Auto,
    Tiles,
    Other(Arc<dyn Factorization>),
}

impl Backend {
    /// Recognises the back ends that work on tiles, which saves them a copy of the matrix.
    pub fn of(factorization: Arc<dyn Factorization>) -> Self {
        match &*factorization as &dyn Any {
            any if any.is::<AutoFactorization>() => Self::Auto,
            any if any.is::<Tiles>() => Self::Tiles,
            _ => Self::Other(factorization),
        }
    }

    /// Whether a solver may also use its small dense and single-precision kernels.
    pub fn is_built_in(&self) -> bool {
        !matches!(self, Self::Other(_))
    }
}

/// What the tile kernels do about redundant rows.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Redundancy {
    /// They drop a row whose pivot is within its estimated round-off. That estimate is sound among
    /// constraints, but where many bodies are unknowns too it grows until it condemns good pivots.
    #[default]
    Dropped,
    /// They take the shifted matrix, as other back ends do.
    Shifted,
    /// There are none.
    Absent,
}

#[derive(Default)]
pub(crate) struct LinearSystem {
    /// Assembled by the owner between [`analyse`](Self::analyse) and [`factor`](Self::factor).
    pub matrix: TileMatrix,
    backend: Backend,
    pub redundancy: Redundancy,
    /// Present if this pattern may go to another back end than the tile kernels.
    export: Option<Box<Export>>,
    /// Whether the last matrix did.
    is_exported: bool,
    /// δ of the last matrix.
    shift: f64,
    term: Vec<Lanes>,
}

impl LinearSystem {
    pub fn new(backend: &Backend) -> Self {
        Self { backend: backend.clone(), ..Self::default() }
    }

    /// Orders a graph and lays out its matrix.
    pub fn analyse(&mut self, graph: &mut Graph) {
        self.matrix.analyse(graph);
        let may_export = other_backend(&self.backend, &self.matrix, true).is_some();
        self.export = may_export.then(|| Box::new(Export::new(&self.matrix.pattern, graph)));
    }

    /// Whether factoring always leaves the factors in the [`matrix`](Self::matrix).
    pub fn is_tiled(&self) -> bool {
        self.export.is_none()
    }

    /// Factors the matrix, and returns the number of multiplications that the tile kernels take.
    pub fn factor(&mut self) -> Result<u64, SolveError> {
        let is_symmetric = self.matrix.upper.is_empty();
        let other = self.export.as_mut().and_then(|export| {
            other_backend(&self.backend, &self.matrix, is_symmetric).map(|other| (export, other))
        });
        self.is_exported = other.is_some();
        let is_shifted = self.is_exported || self.redundancy == Redundancy::Shifted;
        self.shift = if is_shifted { SHIFT } else { 0.0 };
        self.matrix.has_full_rank = self.redundancy != Redundancy::Dropped;
        if self.shift > 0.0 {
            self.matrix.shift_constraints(self.shift);
        }
        match other {
            Some((export, other)) => export.factor(other, &self.matrix)?,
            None => self.matrix.factor(),
        }
        Ok(self.matrix.pattern.operations(3) * if is_symmetric { 1 } else { 2 })
    }

    /// Overwrites a right-hand side with the solution.
    #[inline(always)]
    pub fn solve(&mut self, s: impl Simd, x: &mut [Lanes]) {
        if self.shift == 0.0 { self.matrix.solve(s, x) } else { self.solve_shifted(x) }
    }

    /// With T = (A + δ D)⁻¹ δ D, the solution is (E + T + T² + …) y, where y solves the shifted
    /// system. On redundant rows T = E and the series diverges. E + T − 5 T² + 3 T³ agrees with it
    /// for small T and has a double zero at T = E, so those rows build up no impulses.
    #[inline(never)]
    fn solve_shifted(&mut self, x: &mut [Lanes]) {
        self.substitute(x);
        let mut term = std::mem::take(&mut self.term);
        term.clear();
        term.extend_from_slice(x);
        let whole = self.constraint_size(x);
        for weight in [1.0, -5.0, 3.0] {
            for (term, scale) in term.iter_mut().zip(&self.matrix.scales) {
                *term = *term * ZERO.if_above(*scale, *scale, ZERO) * Lanes::splat(self.shift);
            }
            self.substitute(&mut term);
            x.iter_mut().zip(&term).for_each(|(x, term)| *x = *x + *term * Lanes::splat(weight));
            if weight == 1.0 && self.constraint_size(&term) <= UNAFFECTED * whole {
                break;
            }
        }
        self.term = term;
    }

    fn substitute(&mut self, x: &mut [Lanes]) {
        match &mut self.export {
            Some(export) if self.is_exported => export.solve(x),
            _ => vectorized!(|s| self.matrix.solve(s, x)),
        }
    }

    /// The length of the constraints' unknowns, in the norm of their diagonal.
    fn constraint_size(&self, x: &[Lanes]) -> f64 {
        let squares =
            x.iter().zip(&self.matrix.scales).map(|(&x, &scale)| x * x * (ZERO - scale).max(ZERO));
        squares.fold(ZERO, |sum, square| sum + square).sum().sqrt()
    }
}

/// The back end that takes this matrix in place of the tile kernels, if any does.
fn other_backend<'a>(
    backend: &'a Backend,
    matrix: &TileMatrix,
    is_symmetric: bool,
) -> Option<&'a dyn Factorization> {
    match backend {
        Backend::Auto if is_symmetric => faster_than_tiles(&matrix.pattern),
        Backend::Auto | Backend::Tiles => None,
        Backend::Other(factorization) => Some(&**factorization),
    }
}
