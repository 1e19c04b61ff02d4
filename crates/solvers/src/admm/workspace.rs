//! The iteration of [`Admm`](super::Admm), and its memory.

use linkwork_assembly::{Form, Law, MAX_GROUP_ROWS, Problem, Solution};

use crate::best::{Best, copy, expect_fit, not_prepared};
use crate::buffers::refill;
use crate::factorization::Backend;
use crate::space::{BodySpace, Gain, ImpulseSpace, Point, Space};
use crate::{Report, Settings, SolveError, Status, Workspace};

const ITERATIONS: usize = 3000;
/// ρ in R = ρ diag(W): at first, and its least and greatest values.
const PENALTY: [f64; 3] = [0.1, 1e-8, 1e3];
/// η as a share of R.
const PROXIMAL: f64 = 1e-6;
/// The penalty changes when the primal and dual residuals differ by more than this factor.
const IMBALANCE: f64 = 3.0;

#[derive(Default)]
pub(super) struct AdmmWorkspace {
    /// The rows and velocities of the problem last prepared.
    shape: Option<[usize; 2]>,
    bodies: BodySpace,
    impulses: ImpulseSpace,
    splitting: Splitting,
}

#[derive(Default)]
struct Splitting {
    /// diag(W), with one value for the rows of a disc.
    scales: Vec<f64>,
    penalty: f64,
    factored: bool,
    gains: Vec<Gain>,
    /// f, with its velocities.
    free: Solution,
    /// u(f).
    row_velocities: Vec<f64>,
    y: Vec<f64>,
    z: Vec<f64>,
    rhs: Vec<f64>,
    step: Point,
    best: Best,
}

impl AdmmWorkspace {
    pub fn new(backend: &Backend) -> Self {
        Self {
            bodies: BodySpace::new(backend),
            impulses: ImpulseSpace::new(backend),
            ..Self::default()
        }
    }
}

impl Workspace for AdmmWorkspace {
    fn prepare(&mut self, problem: &Problem) -> Result<(), SolveError> {
        self.shape = Some([problem.row_count(), problem.free_velocities().len()]);
        match problem.form() {
            Form::Bodies(system) => {
                let is_jointed = problem.groups().iter().any(|group| *group.law() == Law::Equality);
                self.bodies.load(problem, system, is_jointed);
            }
            _ => self.impulses.load(problem),
        }
        self.splitting.load(problem);
        Ok(())
    }

    fn solve(
        &mut self,
        problem: &Problem,
        settings: &Settings,
        solution: &mut Solution,
    ) -> Result<Report, SolveError> {
        if self.shape != Some([problem.row_count(), problem.free_velocities().len()]) {
            return Err(not_prepared());
        }
        expect_fit(problem, solution)?;
        let Self { bodies, impulses, splitting, .. } = self;
        match problem.form() {
            Form::Bodies(system) => {
                splitting.run(&mut bodies.of(problem, system), problem, settings, solution)
            }
            _ => splitting.run(&mut impulses.of(problem), problem, settings, solution),
        }
    }
}

impl Splitting {
    fn load(&mut self, problem: &Problem) {
        (self.penalty, self.factored) = (PENALTY[0], false);
        self.scales.clear();
        for group in problem.groups() {
            let (mut w, rows) = (problem.diagonal(group), group.rows().len());
            for (disc, _) in group.law().discs(rows) {
                let mean = 0.5 * (w[disc.start] + w[disc.end - 1]);
                w[disc].fill(mean);
            }
            self.scales.extend(w[..rows].iter().map(|&w| if w > 0.0 { w } else { 1.0 }));
        }
        let alone = |row| Gain { partner: row, normal: row, ..Gain::default() };
        self.gains.clear();
        self.gains.extend((0..problem.row_count() as u32).map(alone));
        refill(&mut self.rhs, problem.row_count(), 0.0);
        refill(&mut self.step.p, problem.row_count(), 0.0);
        refill(&mut self.step.u, problem.row_count(), 0.0);
        refill(&mut self.step.v, problem.free_velocities().len(), 0.0);
    }

    fn run(
        &mut self,
        space: &mut impl Space,
        problem: &Problem,
        settings: &Settings,
        solution: &mut Solution,
    ) -> Result<Report, SolveError> {
        let mut residual = problem.evaluate(solution, &mut self.row_velocities);
        self.best.reset(solution, residual);
        self.start(problem, solution);
        let limit = settings.iterations.unwrap_or(ITERATIONS);
        let (mut iterations, mut factorizations, mut history) = (0, 0, Vec::new());
        let (mut next_change, mut previous) = (2, f64::INFINITY);
        while iterations < limit && residual.value.is_finite() {
            // Past the tolerance, go on towards the target only while iterations gain quickly.
            let enough = residual.value <= settings.target || residual.value > 0.7 * previous;
            if residual.value <= settings.tolerance && enough {
                break;
            }
            if !self.factored {
                self.set_gains(problem);
                space.factor(&self.gains)?;
                (self.factored, factorizations) = (true, factorizations + 1);
            }
            self.solve_dynamics(space, problem);
            let imbalance = self.obey_laws(problem, solution);
            (previous, residual) = (residual.value, problem.residual(solution));
            self.best.offer(solution, residual);
            iterations += 1;
            if settings.history {
                history.push(residual.value);
            }
            if iterations >= next_change && self.adapt(imbalance) {
                // Ever rarer changes let the iteration settle.
                next_change = iterations + 3 + iterations / 10;
            }
        }
        let mut report = Report::new(self.best.restore(solution), settings.tolerance, iterations);
        if report.status == Status::IterationLimit && iterations < limit {
            report.status = Status::Stalled;
        }
        (report.factorizations, report.history) = (factorizations, history);
        Ok(report)
    }

    /// Starts z at the part of the warm start's u + Γ(u) that its impulses allow.
    fn start(&mut self, problem: &Problem, solution: &Solution) {
        copy(solution, &mut self.free);
        self.y.clone_from(&solution.impulses);
        self.z.clone_from(&self.row_velocities);
        for group in problem.groups() {
            let (w, z) = (&self.scales[group.rows()], &mut self.z[group.rows()]);
            z[0] += de_saxce(group.law(), z);
            let y = &mut self.y[group.rows()];
            let mut moved = [0.0; MAX_GROUP_ROWS];
            (0..y.len()).for_each(|k| moved[k] = y[k] - z[k] / w[k]);
            group.law().project_weighted(w, &mut moved[..y.len()]);
            (0..y.len()).for_each(|k| z[k] += w[k] * (moved[k] - y[k]));
            group.law().project_weighted(w, y);
        }
    }

    fn set_gains(&mut self, problem: &Problem) {
        for group in problem.groups().iter().filter(|group| *group.law() != Law::Equality) {
            for row in group.rows() {
                let penalty = self.penalty * self.scales[row] * (1.0 + PROXIMAL);
                self.gains[row].own = 1.0 / (penalty + problem.compliance()[row]);
            }
        }
    }

    /// Updates f.
    fn solve_dynamics(&mut self, space: &mut impl Space, problem: &Problem) {
        let (f, u) = (&self.free.impulses, &self.row_velocities);
        for group in problem.groups() {
            if *group.law() == Law::Equality {
                self.rhs[group.rows()].copy_from_slice(&u[group.rows()]);
                continue;
            }
            let mut correction = de_saxce(group.law(), &self.z[group.rows()]);
            for row in group.rows() {
                let pull = self.penalty * self.scales[row] * (f[row] - self.y[row]);
                let wanted = self.z[row] - u[row] - std::mem::take(&mut correction) - pull;
                self.rhs[row] = self.gains[row].own * wanted;
            }
        }
        space.solve(&self.gains, &self.rhs, &mut self.step);
        let add = |x: &mut [f64], dx: &[f64]| x.iter_mut().zip(dx).for_each(|(x, dx)| *x += dx);
        add(&mut self.free.impulses, &self.step.p);
        add(&mut self.free.velocities, &self.step.v);
        add(&mut self.row_velocities, &self.step.u);
    }

    /// Updates y and z, and sets `solution` to y. Returns the primal residual, in the norm of R,
    /// over the dual one, in that of W⁻¹.
    fn obey_laws(&mut self, problem: &Problem, solution: &mut Solution) -> f64 {
        copy(&self.free, solution);
        let (mut primal, mut dual) = (0.0, 0.0);
        for group in problem.groups().iter().filter(|group| *group.law() != Law::Equality) {
            let (f, w) = (&self.free.impulses[group.rows()], &self.scales[group.rows()]);
            let (y, z) = (&mut self.y[group.rows()], &mut self.z[group.rows()]);
            let (mut new, mut change) = ([0.0; MAX_GROUP_ROWS], [0.0; MAX_GROUP_ROWS]);
            (0..f.len()).for_each(|k| new[k] = f[k] - z[k] / (self.penalty * w[k]));
            group.law().project_weighted(w, &mut new[..f.len()]);
            for k in 0..f.len() {
                change[k] = new[k] - f[k];
                z[k] += self.penalty * w[k] * change[k];
                primal += w[k] * change[k].powi(2);
                dual += w[k] * (self.penalty * (new[k] - y[k])).powi(2);
                y[k] = new[k];
            }
            problem.apply(group, &change[..f.len()], solution);
            solution.impulses[group.rows()].copy_from_slice(y);
        }
        (self.penalty * primal / dual).sqrt()
    }

    /// Moves the penalty towards balancing the two residuals. Returns whether it changed.
    fn adapt(&mut self, imbalance: f64) -> bool {
        if imbalance.is_nan() || (1.0 / IMBALANCE..=IMBALANCE).contains(&imbalance) {
            return false;
        }
        let factor = imbalance.sqrt().clamp(0.1, 10.0);
        let penalty = (self.penalty * factor).clamp(PENALTY[1], PENALTY[2]);
        self.factored = std::mem::replace(&mut self.penalty, penalty) == penalty;
        !self.factored
    }
}

/// The De Saxcé term Σ μ ‖uₜ‖ of a group's normal row. Only Coulomb's law has one.
fn de_saxce(law: &Law, u: &[f64]) -> f64 {
    if !matches!(law, Law::Cone { .. }) {
        return 0.0;
    }
    let norm = |values: &[f64]| values.iter().map(|x| x * x).sum::<f64>().sqrt();
    law.discs(u.len()).map(|(rows, mu)| mu * norm(&u[rows])).sum()
}
