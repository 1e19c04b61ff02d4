//! Joint positions that bring frames to their targets, by damped least squares within the limits.

use linkwork_integration::{Error, FrameId, JointKind, Model, Simulation};
use linkwork_math::nalgebra::{DMatrix, DVector};
use linkwork_math::{Quat, Vec3, rotation_vector};

/// The damping λ² starts at this share of the largest entry of JᵀJ, and stays above the second.
const FIRST_DAMPING: f64 = 1e-2;
const LEAST_DAMPING: f64 = 1e-12;
/// Beyond this share a step is lost in rounding, so the error has reached a minimum.
const MOST_DAMPING: f64 = 1e12;
/// The most that a joint turns in one iteration, rad. A Jacobian holds no further.
const LONGEST_TURN: f64 = 0.5;
/// A step that promises less than this share of the squared error has stalled.
const LEAST_PROMISE: f64 = 1e-13;
/// How often a search that stalls starts again. The k-th time, joints turn by up to k times [`NUDGE`], rad.
const RETRIES: usize = 4;
const NUDGE: f64 = 0.5;

/// Where a frame should be in the world. What is `None` is left free.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct IkTarget {
    /// A link, a site or any other frame.
    pub frame: FrameId,
    /// Of its origin.
    pub position: Option<Vec3>,
    /// Of its axes.
    pub orientation: Option<Quat>,
}

impl IkTarget {
    /// A target for one frame.
    pub fn new(frame: FrameId, position: Option<Vec3>, orientation: Option<Quat>) -> Self {
        Self { frame, position, orientation }
    }
}

/// Levenberg–Marquardt on the targets' errors e: each iteration solves (JᵀJ + λ²) δ = Jᵀe for the
/// joints that no limit holds, and λ falls while the error does as J predicts. It finds the solution nearby.
/// Where it stalls, as with a straight arm, it starts again from a nudged pose. It
/// takes no notice of contacts, loops and couplings.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct InverseKinematics {
    /// The names of the [joints](Model::joint_addresses) that may move. With `None` all but the free
    /// ones may.
    pub joints: Option<Vec<String>>,
    /// The error within which a target is met, m and rad.
    pub tolerance: f64,
    /// The most iterations.
    pub iterations: usize,
    /// The distance that weighs as much as a radian where the targets cannot all be met, m.
    pub length: f64,
}

/// The best pose that was found.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct IkSolution {
    /// For [`Simulation::set_qpos`].
    pub qpos: Vec<f64>,
    /// Whether every target is met.
    pub converged: bool,
    /// The greatest distance of a frame from its target, m.
    pub position_error: f64,
    /// The greatest angle, rad.
    pub orientation_error: f64,
    /// The iterations that were taken.
    pub iterations: usize,
}

impl Default for InverseKinematics {
    fn default() -> Self {
        Self { joints: None, tolerance: 1e-6, iterations: 200, length: 0.3 }
    }
}

/// A freedom that may move: its entry of `qvel` and, for a hinge or a slide, that of `qpos`.
struct Unknown {
    column: usize,
    entry: usize,
    range: [f64; 2],
    is_angle: bool,
}

impl InverseKinematics {
    /// Searches from the simulation's pose, which it does not change.
    pub fn solve(
        &self,
        simulation: &Simulation,
        targets: &[IkTarget],
    ) -> Result<IkSolution, Error> {
        self.check(targets)?;
        let (model, mut trial) = (simulation.model(), simulation.clone());
        let unknowns = self.unknowns(model)?;
        let mut place = |mut qpos: Vec<f64>| {
            unknowns
                .iter()
                .for_each(|u| qpos[u.entry] = qpos[u.entry].clamp(u.range[0], u.range[1]));
            trial.set_qpos(&qpos)?;
            self.linearize(&trial, targets, &unknowns, qpos)
        };
        let is_met = |pose: &Linearized| pose.worst.iter().all(|&error| error <= self.tolerance);
        let advance = |qpos: &[f64], step: &DVector<f64>| {
            let mut motion = vec![0.0; model.nv()];
            unknowns.iter().zip(step).for_each(|(unknown, &delta)| motion[unknown.column] = delta);
            model.advance_qpos(qpos, &motion)
        };
        let (mut best, mut iterations) = (place(simulation.qpos()?)?, 0);
        for retry in 0..=RETRIES {
            if is_met(&best) || iterations == self.iterations {
                break;
            }
            let (mut pose, mut damping) = (best.clone(), FIRST_DAMPING);
            if retry > 0 {
                pose = place(advance(&best.qpos, &best.nudge(&unknowns, retry))?)?;
            }
            while !is_met(&pose) && iterations < self.iterations && damping < MOST_DAMPING {
                iterations += 1;
                let Some(step) = pose.step(&unknowns, damping) else { break };
                let squared = pose.errors.norm_squared();
                let promised = squared - (&pose.errors - &pose.jacobian * &step).norm_squared();
                if promised <= LEAST_PROMISE * squared {
                    break;
                }
                let next = place(advance(&pose.qpos, &step)?)?;
                let gained = squared - next.errors.norm_squared();
                damping =
                    (damping * if gained > 0.5 * promised { 0.3 } else { 4.0 }).max(LEAST_DAMPING);
                if gained > 0.0 {
                    pose = next;
                }
            }
            // A pose further off must be better by more than the tolerance.
            if retry == 0
                || is_met(&pose)
                || pose.errors.norm() < best.errors.norm() - self.tolerance
            {
                best = pose;
            }
        }
        let (converged, [position_error, orientation_error]) = (is_met(&best), best.worst);
        Ok(IkSolution { qpos: best.qpos, converged, position_error, orientation_error, iterations })
    }

    fn check(&self, targets: &[IkTarget]) -> Result<(), Error> {
        let is_finite = |target: &IkTarget| {
            let turn = target.orientation.iter().flat_map(|turn| &turn.coords);
            target.position.iter().flatten().chain(turn).all(|x| x.is_finite())
        };
        let cause = match () {
            _ if !targets.iter().all(is_finite) => "every target must be finite",
            _ if !(self.tolerance > 0.0 && self.tolerance.is_finite()) => {
                "the tolerance must be above zero"
            }
            _ if !(self.length > 0.0 && self.length.is_finite()) => "the length must be above zero",
            _ => return Ok(()),
        };
        Err(Error::invalid("inverse kinematics", cause))
    }

    fn unknowns(&self, model: &Model) -> Result<Vec<Unknown>, Error> {
        self.joints.iter().flatten().try_for_each(|name| model.joint_address(name).map(drop))?;
        let moving = model.joint_addresses().iter().filter(|joint| match &self.joints {
            Some(names) => names.contains(&joint.name),
            None => joint.kind != JointKind::Free,
        });
        let unknowns = moving.flat_map(|joint| {
            joint.qvel.clone().map(|column| Unknown {
                column,
                entry: joint.qpos.start,
                range: joint.range,
                is_angle: joint.kind != JointKind::Slide && joint.qvel.end - column <= 3,
            })
        });
        Ok(unknowns.collect())
    }

    fn linearize(
        &self,
        simulation: &Simulation,
        targets: &[IkTarget],
        unknowns: &[Unknown],
        qpos: Vec<f64>,
    ) -> Result<Linearized, Error> {
        let mut jacobian = DMatrix::zeros(6 * targets.len(), unknowns.len());
        let (mut errors, mut worst) = (DVector::zeros(6 * targets.len()), [0.0_f64; 2]);
        for (index, target) in targets.iter().enumerate() {
            let (pose, own) =
                (simulation.frame_pose(target.frame)?, simulation.jacobian(target.frame)?);
            let shift = target.position.map(|position| position - pose.translation.vector);
            let turn =
                target.orientation.map(|to| rotation_vector(&(to * pose.rotation.inverse())));
            for (part, (error, weight)) in
                [(shift, 1.0), (turn, self.length)].into_iter().enumerate()
            {
                let (Some(error), row) = (error, 6 * index + 3 * part) else { continue };
                worst[part] = worst[part].max(error.norm());
                errors.fixed_rows_mut::<3>(row).copy_from(&(error * weight));
                for (k, unknown) in unknowns.iter().enumerate() {
                    let column = own.fixed_view::<3, 1>(3 * part, unknown.column) * weight;
                    jacobian.fixed_view_mut::<3, 1>(row, k).copy_from(&column);
                }
            }
        }
        Ok(Linearized { qpos, jacobian, errors, worst })
    }
}

/// The weighted errors at one pose, and their Jacobian over the unknowns.
#[derive(Clone)]
struct Linearized {
    qpos: Vec<f64>,
    jacobian: DMatrix<f64>,
    errors: DVector<f64>,
    /// The greatest distance and the greatest angle.
    worst: [f64; 2],
}

impl Linearized {
    /// An uneven turn of the joints that move the targets. Near a limit, it leads away from that.
    fn nudge(&self, unknowns: &[Unknown], retry: usize) -> DVector<f64> {
        DVector::from_fn(unknowns.len(), |k, _| {
            let Unknown { entry, range: [lower, upper], is_angle, .. } = unknowns[k];
            // Multiples of the golden ratio spread evenly, and never repeat.
            let share = (0.618_034 * (k + 1 + retry * unknowns.len()) as f64).fract() * 2.0 - 1.0;
            let size = (NUDGE * retry as f64).min(0.5 * (upper - lower));
            let turn = size * 0.5 * (share + share.signum());
            match () {
                _ if !is_angle || self.jacobian.column(k).amax() <= 1e-12 => 0.0,
                _ if (lower..=upper).contains(&(self.qpos[entry] + turn)) => turn,
                _ => -turn,
            }
        })
    }

    /// There is none if no joint can lower the error.
    fn step(&self, unknowns: &[Unknown], damping: f64) -> Option<DVector<f64>> {
        let (mut jacobian, descent) = (self.jacobian.clone(), self.jacobian.tr_mul(&self.errors));
        for (k, unknown) in unknowns.iter().enumerate() {
            if self.qpos[unknown.entry] == unknown.range[usize::from(descent[k] > 0.0)] {
                jacobian.column_mut(k).fill(0.0);
            }
        }
        let mut normal = jacobian.tr_mul(&jacobian);
        let added = damping * normal.amax();
        (0..unknowns.len()).for_each(|k| normal[(k, k)] += added);
        let step = normal.cholesky()?.solve(&jacobian.tr_mul(&self.errors));
        let turns = unknowns.iter().zip(&step).filter(|(unknown, _)| unknown.is_angle);
        let longest = turns.fold(LONGEST_TURN, |most, (_, turn)| most.max(turn.abs()));
        let step = step * (LONGEST_TURN / longest);
        (added > 0.0 && step.sum().is_finite()).then_some(step)
    }
}
