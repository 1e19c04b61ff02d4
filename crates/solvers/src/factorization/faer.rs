//! faer as a back end. Only its low-level routines are called, since each generic one that is
//! instantiated lengthens the build.

use faer::dyn_stack::{MemBuffer, MemStack, StackReq};
use faer::perm::PermRef;
use faer::sparse::linalg::cholesky::simplicial::prefactorize_symbolic_cholesky;
use faer::sparse::linalg::cholesky::supernodal::{
    self, SupernodalLdltRef, SymbolicSupernodalCholesky,
};
use faer::sparse::linalg::lu::simplicial::{self, SimplicialLu};
use faer::sparse::{SparseColMatRef, SymbolicSparseColMatRef};
use faer::{Conj, MatMut, Par};
use nalgebra_sparse::CscMatrix;
use nalgebra_sparse::pattern::SparsityPattern;

use super::interface::{Factorization, Factors, expect_square, not_analysed};
use crate::error::SolveError;

/// faer's supernodal L D Lᵀ for a symmetric matrix, and its simplicial L U with partial pivoting for
/// any other, both in the order given.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Faer;

impl Faer {
    /// The factorisation.
    pub const fn new() -> Self {
        Self
    }
}

impl Factorization for Faer {
    fn name(&self) -> &str {
        "faer"
    }

    fn analyse(&self, pattern: &SparsityPattern) -> Result<Box<dyn Factors>, SolveError> {
        let size = expect_square(pattern)?;
        if *pattern != pattern.transpose() {
            return Err(SolveError::Usage(
                "a matrix to factor must have a symmetric pattern".into(),
            ));
        }
        let mut scratch =
            reserve(supernodal::factorize_supernodal_symbolic_cholesky_scratch::<usize>(size))?;
        let (stack, mut parents, mut counts) =
            (MemStack::new(&mut scratch), vec![0; size], vec![0; size]);
        let structure = borrowed(pattern);
        let tree = prefactorize_symbolic_cholesky(&mut parents, &mut counts, structure, stack);
        let symbolic = supernodal::factorize_supernodal_symbolic_cholesky(
            structure,
            tree,
            &counts,
            stack,
            Default::default(),
        )
        .map_err(|_| out_of_memory())?;
        let scratch = reserve(StackReq::any_of(&[
            supernodal::factorize_supernodal_numeric_ldlt_scratch::<usize, f64>(
                &symbolic,
                Par::Seq,
                Default::default(),
            ),
            symbolic.solve_in_place_scratch::<f64>(1, Par::Seq),
            simplicial::factorize_simplicial_numeric_lu_scratch::<usize, f64>(size, size),
            simplicial::solve_in_place_scratch::<usize, f64>(size, 1, Par::Seq),
        ]))?;
        Ok(Box::new(FaerFactors {
            pattern: pattern.clone(),
            held: Held::Nothing,
            symbolic,
            ldlt: Vec::new(),
            lu: SimplicialLu::new(),
            pivots: [vec![0; size], vec![0; size]],
            identity: (0..size).collect(),
            scratch,
        }))
    }
}

/// Which factors are those of the last matrix.
enum Held {
    Nothing,
    Ldlt,
    Lu,
}

struct FaerFactors {
    pattern: SparsityPattern,
    held: Held,
    symbolic: SymbolicSupernodalCholesky<usize>,
    ldlt: Vec<f64>,
    lu: SimplicialLu<usize, f64>,
    /// The permutation of the rows of L U, and its inverse.
    pivots: [Vec<usize>; 2],
    identity: Vec<usize>,
    scratch: MemBuffer,
}

impl Factors for FaerFactors {
    fn factor(&mut self, matrix: &CscMatrix<f64>, is_symmetric: bool) -> Result<(), SolveError> {
        if *matrix.pattern() != self.pattern {
            return Err(not_analysed());
        }
        let matrix = SparseColMatRef::new(borrowed(&self.pattern), matrix.values());
        let stack = MemStack::new(&mut self.scratch);
        self.held = if is_symmetric {
            self.ldlt.resize(self.symbolic.len_val(), 0.0);
            supernodal::factorize_supernodal_numeric_ldlt(
                &mut self.ldlt,
                matrix,
                Default::default(),
                &self.symbolic,
                Par::Seq,
                stack,
                Default::default(),
            )
            .map_or(Held::Nothing, |_| Held::Ldlt)
        } else {
            let ([rows, inverse], order) = (&mut self.pivots, &self.identity);
            let order = PermRef::new_checked(order, order, order.len());
            simplicial::factorize_simplicial_numeric_lu(
                rows,
                inverse,
                &mut self.lu,
                matrix,
                order,
                stack,
            )
            .map_or(Held::Nothing, |()| Held::Lu)
        };
        Ok(())
    }

    fn solve(&mut self, x: &mut [f64]) {
        let (size, stack) = (self.identity.len(), MemStack::new(&mut self.scratch));
        match self.held {
            Held::Ldlt if x.len() == size => {
                let x = MatMut::from_column_major_slice_mut(x, size, 1);
                SupernodalLdltRef::new(&self.symbolic, &self.ldlt).solve_in_place_with_conj(
                    Conj::No,
                    x,
                    Par::Seq,
                    stack,
                );
            }
            Held::Lu if x.len() == size => {
                let x = MatMut::from_column_major_slice_mut(x, size, 1);
                let rows = PermRef::new_checked(&self.pivots[0], &self.pivots[1], size);
                let columns = PermRef::new_checked(&self.identity, &self.identity, size);
                self.lu.solve_in_place_with_conj(rows, columns, Conj::No, x, Par::Seq, stack);
            }
            _ => x.fill(f64::NAN),
        }
    }
}

fn borrowed(pattern: &SparsityPattern) -> SymbolicSparseColMatRef<'_, usize> {
    let (size, starts) = (pattern.major_dim(), pattern.major_offsets());
    SymbolicSparseColMatRef::new_checked(size, size, starts, None, pattern.minor_indices())
}

fn reserve(needed: StackReq) -> Result<MemBuffer, SolveError> {
    MemBuffer::try_new(needed).map_err(|_| out_of_memory())
}

fn out_of_memory() -> SolveError {
    SolveError::Other("there is not the memory for faer to factor this matrix".into())
}
