//! The equality rows of rigid bodies, solved directly.

use linkwork_assembly::{BodySystem, Law, Problem, Residual, Solution, with_row_count};

use super::layout::{Layout, NO_TILE};
use super::rows::BlockRows;
use super::strips::Strips;
use crate::error::SolveError;
use crate::factorization::Backend;
use crate::linear::TileMatrix;
use crate::simd::{Lanes, Simd, Tile, ZERO, ZERO_TILE, vectorized};

/// The factors of the equality rows. Inequality rows are ignored.
#[derive(Default)]
pub(crate) struct Joints {
    jacobian: Strips,
    layout: Layout,
    analysed: bool,
    loaded: bool,
    factored: bool,
    /// Row velocities by tile, from the last [`measure`](Self::measure).
    errors: Vec<Lanes>,
    /// Impulses by tile, from the last [`correct`](Self::correct).
    change: Vec<Lanes>,
    /// Factorisations since this was last taken.
    pub factorizations: usize,
    /// Their multiplications.
    pub operations: u64,
}

impl Joints {
    pub fn new(backend: &Backend) -> Self {
        Self { layout: Layout::new(backend), ..Self::default() }
    }

    /// Whether the factors are tiles that can be read. The joints must have been measured.
    pub fn is_tiled(&self) -> bool {
        self.layout.linear.is_tiled()
    }

    /// Forgets the numbers, but not the analysis.
    pub fn invalidate(&mut self) {
        (self.loaded, self.factored) = (false, false);
    }

    fn load(&mut self, problem: &Problem, system: &BodySystem) {
        if std::mem::replace(&mut self.loaded, true) {
            return;
        }
        if self.jacobian.load(problem, system, false) || !self.analysed {
            self.layout.analyse(&self.jacobian, &[]);
            self.analysed = true;
        }
        self.errors.resize(self.size(), ZERO);
        self.change.resize(self.size(), ZERO);
    }

    pub fn factor(&mut self, problem: &Problem, system: &BodySystem) -> Result<(), SolveError> {
        self.load(problem, system);
        if !self.factored && self.size() > 0 {
            vectorized!(|s| self.layout.assemble(s, &self.jacobian, problem, system));
            self.operations += self.layout.linear.factor()?;
            (self.factored, self.factorizations) = (true, self.factorizations + 1);
        }
        Ok(())
    }

    /// Whether some rows may repeat others, or nearly so. The joints must be factored.
    pub fn may_be_redundant(&self) -> bool {
        self.size() > 0 && (!self.is_tiled() || self.layout.linear.matrix.has_weak_pivots)
    }

    /// The number of tiles.
    pub fn size(&self) -> usize {
        self.layout.linear.matrix.pattern.size()
    }

    /// The residual of the equality rows.
    pub fn measure(
        &mut self,
        problem: &Problem,
        system: &BodySystem,
        solution: &Solution,
    ) -> Residual {
        self.load(problem, system);
        if self.size() > self.jacobian.strips.len() {
            self.errors.fill(ZERO);
        }
        vectorized!(|s| self.measure_with(s, problem, system, solution))
    }

    #[inline(always)]
    fn measure_with(
        &mut self,
        s: impl Simd,
        problem: &Problem,
        system: &BodySystem,
        solution: &Solution,
    ) -> Residual {
        let (velocities, bias) = (solution.velocities.as_chunks().0, problem.bias());
        let (compliance, impulses) =
            (&problem.compliance()[..bias.len()], &solution.impulses[..bias.len()]);
        let (mut tiles, errors) = (self.layout.strip_tiles.iter(), &mut self.errors[..]);
        // The largest error in each lane with its group, and a sum that shows any NaN.
        let (mut worst, mut total, mut label) = ((ZERO, ZERO), ZERO, ZERO);
        for group in problem.groups() {
            if matches!(group.law(), Law::Equality) {
                with_row_count!(group.rows().len(), |N| {
                    let mut sums = [ZERO_TILE; 2];
                    for (body, block) in system.sized_blocks::<N>(group) {
                        for (sum, rows) in sums.iter_mut().zip(block.chunks(3)) {
                            BlockRows::new(rows).add_terms(s, &velocities[body], sum);
                        }
                    }
                    let own = group.rows().start..group.rows().start + N;
                    let (c, p, b) = (&compliance[own.clone()], &impulses[own.clone()], &bias[own]);
                    for strip in 0..N.div_ceil(3) {
                        let at = 3 * strip;
                        let soft = s.mul(Lanes::load(&c[at..]), Lanes::load(&p[at..]));
                        let u =
                            s.add(s.column_sums(&sums[strip]), s.sub(soft, Lanes::load(&b[at..])));
                        errors[next_tile(&mut tiles)] = u;
                        (worst, total) = (s.greater((s.abs(u), label), worst), s.add(total, u));
                    }
                });
            }
            label = s.add(label, Lanes([1.0; 4]));
        }
        if !total.sum().is_finite() {
            return problem.residual(solution);
        }
        let mut residual = Residual::default();
        for lane in 0..3 {
            if worst.0[lane] > residual.value {
                (residual.value, residual.worst_group) =
                    (worst.0[lane], Some(worst.1[lane] as usize));
            }
        }
        residual
    }

    /// As [`measure`](Self::measure), if only the bias has changed since then. Returns the value alone.
    pub fn remeasure(&mut self, bias: &[f64], last_bias: &[f64]) -> f64 {
        vectorized!(|s| {
            let (mut worst, mut total) = ((ZERO, ZERO), ZERO);
            for (strip, &tile) in self.jacobian.strips.iter().zip(&self.layout.strip_tiles) {
                let change =
                    s.sub(Lanes::load(&last_bias[strip.rows()]), Lanes::load(&bias[strip.rows()]));
                let u = s.add(self.errors[tile as usize], change);
                self.errors[tile as usize] = u;
                (worst, total) = (s.greater((s.abs(u), ZERO), worst), s.add(total, u));
            }
            if total.sum().is_finite() {
                worst.0[0].max(worst.0[1]).max(worst.0[2])
            } else {
                f64::INFINITY
            }
        })
    }

    /// Adds the impulses that cancel the errors last measured.
    pub fn correct(
        &mut self,
        problem: &Problem,
        system: &BodySystem,
        solution: &mut Solution,
    ) -> Result<(), SolveError> {
        self.factor(problem, system)?;
        if self.size() > 0 {
            std::mem::swap(&mut self.errors, &mut self.change);
            vectorized!(|s| self.layout.linear.solve(s, &mut self.change));
            self.apply(problem, system, solution);
        }
        Ok(())
    }

    /// The first half of [`correct`](Self::correct), with the matrix K = L D Lᵀ. It leaves L⁻¹ of the
    /// errors as the [`correction`](Self::correction).
    #[inline(always)]
    pub(super) fn begin_correction(&mut self, s: impl Simd) {
        std::mem::swap(&mut self.errors, &mut self.change);
        self.layout.linear.matrix.forward(s, &mut self.change);
    }

    /// The same for joints that hold already.
    pub(super) fn begin_empty_correction(&mut self) {
        self.change.fill(ZERO);
    }

    /// The correction in progress, and the factors.
    #[inline(always)]
    pub(super) fn correction(&mut self) -> (&mut [Lanes], &TileMatrix) {
        (&mut self.change, &self.layout.linear.matrix)
    }

    /// The second half of [`correct`](Self::correct).
    pub(super) fn end_correction(
        &mut self,
        problem: &Problem,
        system: &BodySystem,
        solution: &mut Solution,
    ) {
        vectorized!(|s| self.layout.linear.matrix.backward(s, &mut self.change));
        self.apply(problem, system, solution);
    }

    /// Takes back the last [`correct`](Self::correct).
    pub fn undo(&mut self, problem: &Problem, system: &BodySystem, solution: &mut Solution) {
        self.change.iter_mut().for_each(|change| change.0 = change.0.map(|x| -x));
        self.apply(problem, system, solution);
    }

    fn apply(&mut self, problem: &Problem, system: &BodySystem, solution: &mut Solution) {
        let (masses, changes) = (system.masses(), &self.change[..]);
        let velocities = &mut solution.velocities.as_chunks_mut().0[..masses.len()];
        let (mut tiles, impulses) = (self.layout.strip_tiles.iter(), &mut solution.impulses[..]);
        vectorized!(|s| {
            for group in problem.groups() {
                if !matches!(group.law(), Law::Equality) {
                    continue;
                }
                with_row_count!(group.rows().len(), |N| {
                    let mut change = [ZERO; 2];
                    let own = &mut impulses[group.rows().start..group.rows().start + N];
                    for (change, own) in change.iter_mut().zip(own.chunks_mut(3)) {
                        *change = changes[next_tile(&mut tiles)];
                        s.add(Lanes::load(own), *change).store(own);
                    }
                    for (body, block) in system.sized_blocks::<N>(group) {
                        let mut wrench = BlockRows::new(block).impulse(s, &change[0]);
                        if let Some(rest @ [_, ..]) = block.get(3..) {
                            wrench.add(s, &BlockRows::new(rest).impulse(s, &change[1]));
                        }
                        wrench.accelerate(s, &masses[body], &mut velocities[body]);
                    }
                });
            }
        });
    }

    /// Adds to `rhs` what four impulses on one body, one in each lane, do to its equations, and marks
    /// those tiles. Replaces the impulses with the body's own response, which is zero if the matrix
    /// holds that body.
    #[inline(always)]
    pub(super) fn add_loads(
        &self,
        s: impl Simd,
        system: &BodySystem,
        (body, loads): (usize, &mut [Tile; 2]),
        rhs: &mut [Tile],
        filled: &mut [bool],
    ) {
        let first = self.layout.body_tiles[body];
        if first != NO_TILE {
            rhs[first as usize..][..2].copy_from_slice(&std::mem::take(loads));
            filled[first as usize..][..2].fill(true);
            return;
        }
        let mass = &system.masses()[body];
        let [x, y, z] = mass.inverse_inertia.data.0;
        *loads = [
            s.scale_columns(&loads[0], &Lanes([mass.inverse_mass; 4])),
            [s.times(&loads[1], x), s.times(&loads[1], y), s.times(&loads[1], z)],
        ];
        for &(block, tile) in self.layout.attached(body) {
            let rows = self.jacobian.blocks[block as usize].rows(system);
            s.add_tile(&mut rhs[tile as usize], &rows.times_four(s, loads));
            filled[tile as usize] = true;
        }
    }

    #[inline(always)]
    pub(super) fn matrix(&self) -> &TileMatrix {
        &self.layout.linear.matrix
    }
}

#[inline(always)]
fn next_tile(tiles: &mut std::slice::Iter<u32>) -> usize {
    tiles.next().map_or(usize::MAX, |&tile| tile as usize)
}
