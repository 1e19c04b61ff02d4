//! The default back end, which chooses between the others.

use nalgebra_sparse::CscMatrix;
use nalgebra_sparse::pattern::SparsityPattern;

use super::interface::{Factorization, Factors};
use super::tiles::TileFactors;
use crate::error::SolveError;
use crate::linear::Pattern;

/// The [density](Pattern::density) above which faer factors a symmetric matrix faster than the tile
/// kernels do, as the example `factorization_table` measures it.
const DENSE: usize = 170;

/// [`Tiles`](crate::Tiles), except that with the feature `faer` a symmetric matrix with large, dense
/// fill goes to faer. The choice depends on the pattern alone, so results repeat.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct AutoFactorization;

impl AutoFactorization {
    /// The factorisation.
    pub const fn new() -> Self {
        Self
    }
}

/// The back end that beats the tile kernels on symmetric matrices with this fill, if any does.
pub(super) fn faster_than_tiles(fill: &Pattern) -> Option<&'static dyn Factorization> {
    #[cfg(feature = "faer")]
    let supernodal: Option<&dyn Factorization> = Some(&super::faer::Faer);
    #[cfg(not(feature = "faer"))]
    let supernodal = None;
    supernodal.filter(|_| fill.density() > DENSE)
}

impl Factorization for AutoFactorization {
    fn name(&self) -> &str {
        "auto"
    }

    fn analyse(&self, pattern: &SparsityPattern) -> Result<Box<dyn Factors>, SolveError> {
        let tiles = TileFactors::new(pattern)?;
        let Some(other) = faster_than_tiles(&tiles.matrix.pattern) else {
            return Ok(Box::new(tiles));
        };
        let factors = [Box::new(tiles), other.analyse(pattern)?];
        Ok(Box::new(BySymmetry { factors, is_symmetric: false }))
    }
}

struct BySymmetry {
    /// For unsymmetric matrices, and for symmetric ones.
    factors: [Box<dyn Factors>; 2],
    is_symmetric: bool,
}

impl Factors for BySymmetry {
    fn factor(&mut self, matrix: &CscMatrix<f64>, is_symmetric: bool) -> Result<(), SolveError> {
        self.is_symmetric = is_symmetric;
        self.factors[usize::from(is_symmetric)].factor(matrix, is_symmetric)
    }

    fn solve(&mut self, x: &mut [f64]) {
        self.factors[usize::from(self.is_symmetric)].solve(x);
    }
}
