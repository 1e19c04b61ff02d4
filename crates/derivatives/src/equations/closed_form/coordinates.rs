//! Coordinates that are linear in the tree's freedoms: its own, and sums of them such as fixed tendons.

use linkwork_integration::Joint;
use linkwork_integration::trace::Phase;
use nalgebra::DMatrix;

use super::spatial::log_slope;
use crate::equations::mechanism::{Mechanism, vector};
use crate::equations::solution::Solution;
use crate::equations::{Block, Expansion, Output, Outputs};

pub(super) struct Coordinates {
    /// For each coordinate, its freedoms with their coefficients.
    sums: Vec<Vec<(usize, f64)>>,
    /// For each, its value where all freedoms are zero, and the first freedom of its ball joint.
    constants: Vec<f64>,
    balls: Vec<Option<usize>>,
    /// Each locked row, with the coordinate that it holds at zero.
    locks: Vec<(usize, usize)>,
}

impl Coordinates {
    /// There are none if any coordinate is not linear, or any other joint locks a row.
    pub fn new(mechanism: &Mechanism) -> Option<Self> {
        let count = mechanism.coordinates.len();
        let (sums, constants, balls) =
            (vec![Vec::new(); count], vec![0.0; count], vec![None; count]);
        let mut all = Self { sums, constants, balls, locks: Vec::new() };
        for (index, (outline, joint)) in mechanism.joints.iter().enumerate() {
            let Some(first) = outline.place else {
                all.add_coupling(mechanism, index, joint)?;
                continue;
            };
            let has_ball = joint.constraint()?.mobilizer()?.ball.is_some();
            let is_forward = || mechanism.body_of[first] == outline.bodies[1] as usize;
            let is_limited = joint.coordinates.iter().any(|own| own.limits.is_some());
            if has_ball && (is_limited || !is_forward()) {
                return None;
            }
            for (k, j) in outline.coordinates.clone().zip(first..) {
                all.sums[k] = vec![(j, 1.0)];
                all.balls[k] =
                    mechanism.balls.iter().copied().find(|&own| (own..own + 3).contains(&j));
            }
        }
        let has_slack = |rest: [f64; 2]| rest[0] < rest[1];
        (!mechanism.coordinates.iter().any(|own| has_slack(own.properties.rest))).then_some(all)
    }

    fn add_coupling(&mut self, mechanism: &Mechanism, index: usize, joint: &Joint) -> Option<()> {
        let mut curves = joint.as_coupling()?.terms.iter().flat_map(|term| term.1.iter().skip(2));
        if curves.any(|coefficient| *coefficient != 0.0) {
            return None;
        }
        let (outline, origin) = (&mechanism.joints[index].0, self.constants.clone());
        let k = outline.coordinates.start;
        for (term, value, slope) in mechanism.model.coupling_terms(index, &origin) {
            if self.balls[term].is_some() || self.sums[term].is_empty() {
                return None;
            }
            let scaled: Vec<_> = self.sums[term].iter().map(|&(j, c)| (j, c * slope)).collect();
            self.sums[k].extend(scaled);
            self.constants[k] += value;
        }
        self.locks.extend(outline.rows.clone().map(|row| (row, k)));
        Some(())
    }

    /// A coordinate's freedoms, with their coefficients.
    #[inline]
    pub fn sum(&self, k: usize) -> &[(usize, f64)] {
        &self.sums[k]
    }

    /// The locked rows, as the columns of a matrix over `nv` freedoms.
    pub fn locked_rows(&self, nv: usize) -> DMatrix<f64> {
        let mut rows = DMatrix::zeros(nv, self.locks.len());
        for (row, &(_, k)) in self.locks.iter().enumerate() {
            self.sums[k].iter().for_each(|&(j, c)| rows[(j, row)] += c);
        }
        rows
    }

    /// A coordinate's rate where the freedoms have these.
    #[inline]
    pub fn rate(&self, k: usize, rates: &[f64]) -> f64 {
        self.sums[k].iter().map(|&(j, c)| c * rates[j]).sum()
    }

    /// Adds `scale` times a coordinate's sum of some variables to an output.
    #[inline(always)]
    fn add(
        &self,
        out: &mut Expansion,
        output: Output,
        k: usize,
        (block, list, scale): (Block, &[f64], f64),
    ) {
        for &(j, c) in &self.sums[k] {
            out.values[output] += scale * c * list[j];
            out.add(output, block, j, scale * c);
        }
    }

    /// Applies the impulse of a row along a coordinate.
    #[inline]
    fn add_row(&self, out: &mut Expansion, output: Output, k: usize, impulses: &Outputs<f64>) {
        for &(j, c) in &self.sums[k] {
            out.values[Output::Balance(j)] -= c * impulses[output];
            out.directions[output].push((j, c));
        }
    }

    /// Adds the outputs of the step or of the easing.
    pub fn expand(
        &self,
        out: &mut Expansion,
        solution: &Solution,
        (phase, impulses): (Phase, &Outputs<f64>),
    ) {
        let (start, h) = (&solution.trace.ends[0], solution.h);
        let (solved, elapsed) = match phase {
            Phase::Easing => ((Block::Easing, &solution.easing[..], 1.0), h),
            _ => ((Block::Mean, &solution.mean[..], 1.0), 0.0),
        };
        for (k, ball) in self.balls.iter().enumerate() {
            self.add_row(out, Output::Speed(k), k, impulses);
            self.add(out, Output::Speed(k), k, solved);
            self.add(out, Output::Travel(k), k, solved);
            self.add(out, Output::Rate(k), k, (Block::Velocity, &solution.trace.qvel[0], 1.0));
            self.add(out, Output::Value(k), k, (Block::Mean, &solution.mean, elapsed));
            out.values[Output::Value(k)] += self.constants[k];
            if let Some(first) = *ball {
                let (j, slope) = (self.sums[k][0].0, log_slope(&-vector(&start.values, first)));
                out.values[Output::Value(k)] += start.values[j];
                (0..3).for_each(|i| {
                    out.add(Output::Value(k), Block::Start, first + i, slope[(j - first, i)])
                });
            } else {
                self.add(out, Output::Value(k), k, (Block::Start, &start.values, 1.0));
            }
        }
        for &(row, k) in &self.locks {
            let output = Output::Locked(row);
            self.add_row(out, output, k, impulses);
            out.values[output] += self.constants[k] / h;
            self.add(out, output, k, (Block::Start, &start.values, h.recip()));
            self.add(out, output, k, (Block::Mean, &solution.mean, elapsed / h));
            self.add(out, output, k, solved);
        }
    }

    /// Adds the outputs of the projection, in which rotors had the mean rates. Each island's smoothness
    /// must be there already.
    pub fn expand_projection(
        &self,
        out: &mut Expansion,
        mechanism: &Mechanism,
        solution: &Solution,
        impulses: &Outputs<f64>,
    ) {
        let (trace, last) = (solution.trace, &solution.trace.qvel[1]);
        for (k, own) in mechanism.coordinates.iter().enumerate() {
            let relief = 0.5 * solution.h * solution.h * own.properties.stiffness;
            let island =
                self.sums[k].first().and_then(|own| trace.island_of[mechanism.body_of[own.0]]);
            let Some(smoothness) = island.map(Output::Smoothness) else { continue };
            let inertia = own.properties.armature + relief * out.values[smoothness];
            let gain = self.rate(k, last) - self.rate(k, &solution.mean);
            for &(j, c) in &self.sums[k] {
                self.add(out, Output::Balance(j), k, (Block::Final, last, c * inertia));
                self.add(out, Output::Balance(j), k, (Block::Mean, &solution.mean, -c * inertia));
                out.add_multiple(Output::Balance(j), smoothness, c * relief * gain);
            }
        }
        for &(row, k) in &self.locks {
            self.add_row(out, Output::Locked(row), k, impulses);
            self.add(out, Output::Locked(row), k, (Block::Final, last, 1.0));
        }
    }
}
