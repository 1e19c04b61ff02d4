//! What the laws read: the island, a time rule, and a guess at where the coordinates end.

use linkwork_math::Vec3;

use super::coordinate_view::CoordinateView;
use crate::Coordinate;
use crate::step::data::Data;
use crate::step::plan::PlannedJoint;

/// When forces act in a step of length h. With q̇ the mean rate, the displacement over h, a force
/// acts at q + θ h q̇ and at the rate q̇, and the step ends with the rate q̇₀ + (q̇ − q̇₀) / θ.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Rule {
    pub theta: f64,
    pub h: f64,
}

impl Rule {
    #[inline]
    pub fn euler(h: f64) -> Self {
        Self { theta: 1.0, h }
    }

    #[inline]
    pub fn midpoint(h: f64) -> Self {
        Self { theta: 0.5, h }
    }
}

/// The memory of a [`View`]: for each coordinate, what takes its whole joint to work out.
#[derive(Default)]
pub(crate) struct Travel {
    /// Empty in a view about the start.
    mean_rates: Vec<f64>,
    /// Empty if each spring's force follows from its own coordinate.
    springs: Vec<f64>,
    drive_errors: Vec<f64>,
    targets: Vec<f64>,
    later_errors: Vec<f64>,
    /// A gain and each coordinate's offset for [`View::change`] and [`View::speed`], if they are
    /// not the rule's own.
    rates: Option<[(f64, Vec<f64>); 2]>,
}

/// A read-only view of a step. Laws that are not linear give their tangent at its guess.
#[derive(Clone, Copy)]
pub(crate) struct View<'a> {
    pub data: &'a Data,
    pub rule: Rule,
    /// The share of the rule's damping that springs are spared.
    pub smoothness: f64,
    /// The guess: each coordinate's value at the end of the step.
    ends: &'a [f64],
    /// These are as in its [`Travel`].
    mean_rates: &'a [f64],
    springs: &'a [f64],
    drive_errors: &'a [f64],
    rates: Option<&'a [(f64, Vec<f64>); 2]>,
}

impl Travel {
    /// A view whose guess is that the coordinates stay where they are.
    #[inline(always)]
    pub fn about_start<'a>(&'a mut self, data: &'a Data, rule: Rule) -> View<'a> {
        self.mean_rates.clear();
        self.springs.clear();
        if data.now.coordinates.iter().any(|state| state.drive.is_some()) {
            data.plan
                .joints_with_rows()
                .for_each(|joint| self.measure_drive_errors(data, joint, None));
        }
        if !data.plan.has_springs {
            return self.view(data, rule, &data.now.values);
        }
        for joint in data.plan.joints_with_rows().filter(|joint| joint.coordinates.len() >= 3) {
            self.measure_start_springs(data, joint);
        }
        View { smoothness: smoothness(data, rule.h), ..self.view(data, rule, &data.now.values) }
    }

    /// A view whose guess is that the coordinates end at `ends`.
    pub fn about<'a>(&'a mut self, data: &'a Data, rule: Rule, ends: &'a [f64]) -> View<'a> {
        self.mean_rates.clear();
        self.mean_rates.resize(ends.len(), 0.0);
        self.springs.resize(ends.len(), 0.0);
        for joint in data.plan.joints_with_rows() {
            let own = || joint.coordinates.range();
            let (start, end, moves) =
                (&data.now.values[own()], &ends[own()], &mut self.mean_rates[own()]);
            displacement(joint, start, end, moves);
            let spring = |k: usize| &data.plan.coordinates[own().start + k].properties;
            let forces = &mut self.springs[own()];
            self.targets.clear();
            self.targets
                .extend(start.iter().zip(end).map(|(from, to)| from + rule.theta * (to - from)));
            spring_forces(rule.theta, joint, spring, [start, &self.targets, end], moves, forces);
            moves.iter_mut().for_each(|distance| *distance /= rule.h);
            self.measure_drive_errors(data, joint, Some((rule.theta, end)));
        }
        self.view(data, rule, ends)
    }

    #[inline(always)]
    fn view<'a>(&'a self, data: &'a Data, rule: Rule, ends: &'a [f64]) -> View<'a> {
        let Self { mean_rates, springs, drive_errors, rates, .. } = self;
        View {
            data,
            rule,
            smoothness: 0.0,
            ends,
            mean_rates,
            springs,
            drive_errors,
            rates: rates.as_ref(),
        }
    }

    /// The springs of a rotation vector act on each other's rows.
    fn measure_start_springs(&mut self, data: &Data, joint: &PlannedJoint) {
        let (own, values) = (|| joint.coordinates.range(), &data.now.values);
        let has_springs = data.plan.coordinates[own()].iter().any(|q| q.properties.stiffness > 0.0);
        if let Some(constraint) = joint.constraint.as_ref().filter(|_| has_springs) {
            if self.springs.is_empty() {
                self.springs
                    .extend((0..values.len()).map(|k| start_spring(&CoordinateView::new(data, k))));
            }
            constraint.forces_along_rows(&values[own()], &mut self.springs[own()]);
        }
    }

    /// Replaces the rule's [`View::change`] and [`View::speed`], each by a gain and offsets.
    pub fn set_rates(&mut self, change: (f64, &[f64]), speed: (f64, &[f64])) {
        for (own, (gain, offsets)) in
            self.rates.get_or_insert_default().iter_mut().zip([change, speed])
        {
            own.0 = gain;
            offsets.clone_into(&mut own.1);
        }
    }

    pub fn forget_rates(&mut self) {
        self.rates = None;
    }

    /// How far each coordinate is from its drive's target: at the start, or a share of the way from
    /// there to an end.
    #[inline]
    fn measure_drive_errors(
        &mut self,
        data: &Data,
        joint: &PlannedJoint,
        end: Option<(f64, &[f64])>,
    ) {
        let own = || joint.coordinates.range();
        let (states, start) = (&data.now.coordinates[own()], &data.now.values[own()]);
        if states.iter().all(|state| state.drive.is_none()) {
            return;
        }
        self.targets.clear();
        self.targets.extend(data.plan.coordinates[own()].iter().enumerate().map(|(k, planned)| {
            states[k].drive.map_or(start[k], |drive| drive.target - planned.properties.offset)
        }));
        self.drive_errors.resize(data.now.values.len(), 0.0);
        let errors = &mut self.drive_errors[own()];
        displacement(joint, start, &self.targets, errors);
        if let Some((share, end)) = end {
            self.later_errors.resize(end.len(), 0.0);
            displacement(joint, end, &self.targets, &mut self.later_errors);
            errors
                .iter_mut()
                .zip(&self.later_errors)
                .for_each(|(e, later)| *e += share * (later - *e));
        }
    }

    /// Each coordinate's mean rate on its way to the last guess at its end.
    pub fn mean_rates(&self) -> &[f64] {
        &self.mean_rates
    }
}

impl View<'_> {
    /// A coordinate's mean rate on its way to the guess, unless that is the start.
    #[inline(always)]
    pub fn guessed_rate(&self, coordinate: usize) -> Option<f64> {
        self.mean_rates.get(coordinate).copied()
    }

    /// h times a coordinate's acceleration when forces act, as gain · q̇ + offset.
    #[inline(always)]
    pub fn change(&self, q: &CoordinateView) -> [f64; 2] {
        match self.rates {
            Some([(gain, offsets), _]) => [*gain, offsets.get(q.index).copied().unwrap_or(0.0)],
            None => {
                let gain = 1.0 / self.rule.theta;
                [gain, -gain * q.state.rate]
            }
        }
    }

    /// A coordinate's rate when forces act, as gain · q̇ + offset.
    #[inline(always)]
    pub fn speed(&self, q: &CoordinateView) -> [f64; 2] {
        match self.rates {
            Some([_, (gain, offsets)]) => [*gain, offsets.get(q.index).copied().unwrap_or(0.0)],
            None => [1.0, 0.0],
        }
    }

    /// θ h times the guessed rate: how far the coordinate has moved when forces act.
    #[inline(always)]
    pub fn lead(&self, q: &CoordinateView) -> f64 {
        self.guessed_rate(q.index).map_or(0.0, |rate| self.rule.theta * self.rule.h * rate)
    }

    /// A coordinate's value when forces act, with its offset.
    #[inline(always)]
    pub fn value(&self, q: &CoordinateView) -> f64 {
        q.value + self.rule.theta * (self.ends[q.index] - q.value) + q.properties.offset
    }

    /// The force of a coordinate's spring.
    #[inline(always)]
    pub fn spring(&self, q: &CoordinateView) -> f64 {
        self.springs.get(q.index).copied().unwrap_or_else(|| start_spring(q))
    }

    /// How far a coordinate that has a drive is from its target when forces act.
    #[inline(always)]
    pub fn drive_error(&self, q: &CoordinateView) -> f64 {
        self.drive_errors[q.index]
    }
}

/// From 0 to 1, how well a step of length `h` resolves the springs' present motion: 1 − (ω h)⁴, with
/// Rayleigh's quotient ω² = Σ k q̇² / vᵀ M v. At rest it is 0.
fn smoothness(data: &Data, h: f64) -> f64 {
    let (mut elastic, mut kinetic) = (0.0, 0.0);
    for (planned, state) in data.plan.coordinates.iter().zip(&data.now.coordinates) {
        elastic += h * h * planned.properties.stiffness * state.rate * state.rate;
        kinetic += planned.properties.armature * state.rate * state.rate;
    }
    if elastic == 0.0 {
        return 0.0;
    }
    let (mut mass, mut momentum) = (0.0, Vec3::zeros());
    for (body, inertial) in data.plan.inertials().enumerate() {
        let velocity = &data.now.velocities[body];
        let spin = inertial.in_principal_axes(&data.now.poses[body], &velocity.angular);
        kinetic += inertial.mass * velocity.linear.norm_squared();
        kinetic += inertial.moments.component_mul(&spin).dot(&spin);
        (mass, momentum) = (mass + inertial.mass, momentum + velocity.linear * inertial.mass);
    }
    // Nothing holds an island that floats, so its drift is no part of a vibration.
    if data.plan.bodies.len() == data.plan.moving() {
        kinetic -= momentum.norm_squared() / mass;
    }
    if elastic < kinetic { 1.0 - (elastic / kinetic).powi(2) } else { 0.0 }
}

#[inline(always)]
fn start_spring(q: &CoordinateView) -> f64 {
    -q.properties.stiffness * q.properties.stretch(q.value)
}

#[inline]
fn displacement(joint: &PlannedJoint, from: &[f64], to: &[f64], out: &mut [f64]) {
    match &joint.constraint {
        Some(constraint) => constraint.displacement(from, to, out),
        None => out[0] = to[0] - from[0],
    }
}

/// Writes the force of each of a joint's springs as it moves from `start` to `end` by `moves`. At
/// θ = ½ their work is exactly the energy that they give up.
fn spring_forces<'a>(
    theta: f64,
    joint: &PlannedJoint,
    spring: impl Fn(usize) -> &'a Coordinate,
    [start, between, end]: [&[f64]; 3],
    moves: &[f64],
    forces: &mut [f64],
) {
    for (k, force) in forces.iter_mut().enumerate() {
        let (from, to) = (spring(k).stretch(start[k]), spring(k).stretch(end[k]));
        let crosses_slack = spring(k).rest[0] < spring(k).rest[1] && from * to <= 0.0 && from != to;
        let taut_share = if crosses_slack { (to - from) / (end[k] - start[k]) } else { 1.0 };
        *force = -spring(k).stiffness * (from + theta * (to - from)) * taut_share;
    }
    let Some(constraint) = joint.constraint.as_ref().filter(|_| forces.iter().any(|f| *f != 0.0))
    else {
        return;
    };
    // A rotation vector changes by more than the turn that it measures. At θ = ½ a small force along
    // the turn makes up the work that is still missing once the forces are those of its rows.
    let owed: f64 = (0..moves.len()).map(|k| forces[k] * (end[k] - start[k])).sum();
    constraint.forces_along_rows(between, forces);
    let squared: f64 = moves.iter().map(|x| x * x).sum();
    if theta == 0.5 && squared > 1e-16 {
        let missing = owed - forces.iter().zip(moves).map(|(f, x)| f * x).sum::<f64>();
        forces.iter_mut().zip(moves).for_each(|(f, x)| *f += x * (missing / squared));
    }
}
