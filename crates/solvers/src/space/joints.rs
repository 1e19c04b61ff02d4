//! The equality rows of rigid bodies, solved directly.

use linkwork_assembly::{BodySystem, Problem, Residual, Solution};

use super::layout::{Layout, NO_TILE};
use super::strips::Strips;
use crate::linear::simd::{Lanes, Simd, ZERO, vectorized};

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
}

impl Joints {
    /// Forgets the numbers, but not the analysis.
    pub fn invalidate(&mut self) {
        (self.loaded, self.factored) = (false, false);
    }

    fn load(&mut self, problem: &Problem, system: &BodySystem) {
        if std::mem::replace(&mut self.loaded, true) {
            return;
        }
        if vectorized!(|_s| self.jacobian.load(problem, system, false)) || !self.analysed {
            self.layout.analyse(&self.jacobian, &[]);
            self.analysed = true;
        }
        self.errors.resize(self.size(), ZERO);
        self.change.resize(self.size(), ZERO);
    }

    pub fn factor(&mut self, problem: &Problem, system: &BodySystem) {
        self.load(problem, system);
        if !std::mem::replace(&mut self.factored, true) && self.size() > 0 {
            vectorized!(|s| self.layout.assemble(s, &self.jacobian, problem, system.masses()));
            self.layout.matrix.factor();
            self.factorizations += 1;
        }
    }

    /// The number of tiles.
    pub fn size(&self) -> usize {
        self.layout.matrix.pattern.size()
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
        vectorized!(|s| self.measure_with(s, problem, solution))
    }

    #[inline(always)]
    fn measure_with(&mut self, s: impl Simd, problem: &Problem, solution: &Solution) -> Residual {
        let (velocities, mut worst) = (solution.velocities.as_chunks().0, Residual::default());
        let bias = problem.bias();
        let (compliance, impulses) =
            (&problem.compliance()[..bias.len()], &solution.impulses[..bias.len()]);
        for (strip, &tile) in self.jacobian.strips.iter().zip(&self.layout.strip_tiles) {
            let rows = strip.rows();
            let soft =
                s.mul(Lanes::load(&compliance[rows.clone()]), Lanes::load(&impulses[rows.clone()]));
            let offset = s.sub(soft, Lanes::load(&bias[rows]));
            let u = s.add(self.jacobian.times(s, strip, velocities), offset);
            self.errors[tile as usize] = u;
            let within = |lane: usize| u[lane].abs() <= worst.value;
            if !(within(0) & within(1) & within(2)) && worst.value < f64::INFINITY {
                let largest = u[0].abs().max(u[1].abs()).max(u[2].abs());
                worst.value = if u.sum().is_nan() { f64::INFINITY } else { largest };
                worst.worst_group = Some(strip.group as usize);
            }
        }
        worst
    }

    /// Adds the impulses that cancel the errors last measured.
    pub fn correct(&mut self, problem: &Problem, system: &BodySystem, solution: &mut Solution) {
        self.factor(problem, system);
        if self.size() > 0 {
            std::mem::swap(&mut self.errors, &mut self.change);
            vectorized!(|s| self.layout.matrix.solve(s, &mut self.change));
            self.apply(system, solution);
        }
    }

    /// The first half of [`correct`](Self::correct). Sets `scaled` to D⁻¹ L⁻¹ of the errors.
    #[inline(always)]
    pub(super) fn begin_correction(&mut self, s: impl Simd, scaled: &mut [Lanes]) {
        std::mem::swap(&mut self.errors, &mut self.change);
        let mut change = std::mem::take(&mut self.change);
        self.half_solve::<false>(s, &mut change, scaled);
        self.change = change;
    }

    /// Adds a multiple of a row's [half solve](Self::half_solve) to a correction in progress.
    #[inline(always)]
    pub(super) fn add_to_correction(&mut self, s: impl Simd, half: &[Lanes], impulse: f64) {
        for (sum, part) in self.change.iter_mut().zip(half) {
            *sum = s.add_scaled(*sum, *part, impulse);
        }
    }

    /// The second half of [`correct`](Self::correct).
    pub(super) fn end_correction(&mut self, system: &BodySystem, solution: &mut Solution) {
        vectorized!(|s| self.layout.matrix.backward(s, &mut self.change));
        self.apply(system, solution);
    }

    /// Takes back the last [`correct`](Self::correct).
    pub fn undo(&mut self, system: &BodySystem, solution: &mut Solution) {
        self.change.iter_mut().for_each(|change| change.0 = change.0.map(|x| -x));
        self.apply(system, solution);
    }

    fn apply(&mut self, system: &BodySystem, solution: &mut Solution) {
        vectorized!(|s| {
            for (index, &tile) in self.layout.strip_tiles.iter().enumerate() {
                let (strip, change) = (self.jacobian.strips[index], &self.change[tile as usize]);
                let impulses = &mut solution.impulses[strip.rows()];
                s.add(Lanes::load(impulses), *change).store(impulses);
                self.jacobian.push(s, &strip, change);
            }
            self.jacobian.flush(system.masses(), solution.velocities.as_chunks_mut().0);
        });
    }

    /// Adds to `rhs` what a unit impulse along one row does to one body's equations. Returns the
    /// body's own response, which is zero if the matrix holds that body.
    #[inline(always)]
    pub(super) fn add_load(
        &self,
        s: impl Simd,
        system: &BodySystem,
        (body, row): (usize, &[f64; 6]),
        rhs: &mut [Lanes],
    ) -> [f64; 6] {
        let first = self.layout.body_tiles[body];
        if first != NO_TILE {
            rhs[first as usize] = Lanes::load(&row[..3]);
            rhs[first as usize + 1] = Lanes::load(&row[3..]);
            return [0.0; 6];
        }
        let response = system.masses()[body].response(row);
        for &(block, tile) in self.layout.attached(body) {
            let target = &mut rhs[tile as usize];
            *target = s.add(*target, self.jacobian.blocks[block as usize].times(s, &response));
        }
        response
    }

    /// With the matrix K = L D Lᵀ, turns b into L⁻¹ b and sets `scaled` to D⁻¹ L⁻¹ b. The product
    /// of one such pair's first with another's second is bᵀ K⁻¹ b′.
    #[inline(always)]
    pub(super) fn half_solve<const SPARSE: bool>(
        &self,
        s: impl Simd,
        rhs: &mut [Lanes],
        scaled: &mut [Lanes],
    ) {
        if !rhs.is_empty() {
            self.layout.matrix.forward::<SPARSE>(s, rhs);
        }
        for (tile, (scaled, x)) in scaled.iter_mut().zip(rhs).enumerate() {
            *scaled = s.mul(*x, self.layout.matrix.inverse_pivots(tile));
        }
    }
}
