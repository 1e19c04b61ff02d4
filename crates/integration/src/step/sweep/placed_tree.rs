//! The tree at one pose, with the problem that is posed on it.

use linkwork_constraints::BodyPose;
use linkwork_math::Twist;
use linkwork_tree::{Kinematics, Measure, Outcome, Start, Sweep, Trial};

use super::forest::Forest;
use super::gauge::Gauge;
use super::gradients::Gradients;
use super::writer::{Contents, Purpose, Writer};
use crate::Error;
use crate::step::data::Data;
use crate::step::trace::Phase;

/// The Newton steps that each of a solve's two methods may take, unless the options name a number.
const BUDGET: usize = 300;

#[derive(Default)]
pub(super) struct PlacedTree {
    pub forest: Forest,
    pub sweep: Sweep,
    pub contents: Contents,
    kinematics: Kinematics,
    gradients: Gradients,
    /// Where the kinematics were placed: by freedom, and by body.
    coordinates: Vec<f64>,
    pub poses: Vec<BodyPose>,
    /// The same at the end of the step, and after it at its start.
    other_coordinates: Vec<f64>,
    other_poses: Vec<BodyPose>,
    end_time: f64,
    numbers: Vec<f64>,
}

impl PlacedTree {
    pub fn rebuild(&mut self, data: &Data) {
        self.forest.rebuild(data);
        self.forget_place();
        self.coordinates.resize(self.forest.tree.freedom_count(), 0.0);
    }

    pub fn forget_place(&mut self) {
        self.poses.clear();
    }

    /// Places the tree at the start of a step, unless the last step left it there.
    pub fn place(&mut self, data: &Data, h: f64) {
        self.other_coordinates.clone_from(&self.coordinates);
        self.forest.read_coordinates(data, &mut self.other_coordinates);
        if self.other_coordinates != self.coordinates
            || self.poses.is_empty()
            || !self.forest.tree.has_same_inputs(&self.poses, &data.now.poses)
        {
            self.coordinates.clone_from(&self.other_coordinates);
            self.poses.clone_from(&data.now.poses);
            self.kinematics.place(&self.forest.tree, &self.coordinates, &mut self.poses);
            // Later it may be a step old, since it only chooses the sign of each link's next quaternion.
            self.other_poses.clone_from(&self.poses);
            self.gradients.forget();
        }
        self.end_time = data.now.time + h;
        let moving = data.plan.moving();
        if !self.gradients.is_empty() && self.poses[moving..] != data.now.poses[moving..] {
            self.gradients.forget();
        }
        self.poses[moving..].copy_from_slice(&data.now.poses[moving..]);
        self.other_poses[moving..].copy_from_slice(&data.now.poses[moving..]);
        if data.plan.has_kinematic {
            BodyPose::move_all(
                &self.poses[moving..],
                &data.now.velocities[moving..],
                h,
                &mut self.other_poses[moving..],
            );
        }
    }

    /// Runs `work` on the sweep, with the tree where it is placed.
    #[inline]
    pub fn with<T>(&mut self, data: &Data, work: impl FnOnce(&mut Sweep, &Start) -> T) -> T {
        let Self { forest, kinematics, coordinates, poses, sweep, .. } = self;
        work(sweep, &Start::new(&forest.tree, kinematics, coordinates, poses, &data.now.velocities))
    }

    /// Runs `write` to add to the problem that was started.
    #[inline]
    pub fn write<T>(
        &mut self,
        data: &Data,
        purpose: Purpose,
        h: f64,
        write: impl FnOnce(&mut Writer) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let Self { forest, kinematics, coordinates, poses, sweep, contents, gradients, .. } = self;
        let start = &Start::new(&forest.tree, kinematics, coordinates, poses, &data.now.velocities);
        write(&mut Writer {
            sweep,
            contents,
            gradients,
            data,
            forest,
            start,
            moment: data.moment(poses, data.now.time),
            purpose,
            h,
        })
    }

    /// Solves that problem to `tolerance`, or further if loops need it.
    pub fn solve(
        &mut self,
        data: &Data,
        purpose: Purpose,
        mut tolerance: f64,
        h: f64,
    ) -> Option<Outcome> {
        let Self {
            forest,
            kinematics,
            coordinates,
            poses,
            other_poses,
            sweep,
            contents,
            numbers,
            end_time: time,
            ..
        } = self;
        if !forest.closures.is_empty() {
            // A residual r in each of three rows opens a joint by √3 h r.
            tolerance = tolerance.min(0.5 * data.gap_tolerance(h) / h);
        }
        let mut gauge = Gauge { data, forest, ends: other_poses, numbers, time: *time, h };
        let mut measure = |trial: &mut Trial| {
            gauge.measure(trial, &contents.measured, purpose == Purpose::Easing)
        };
        let measure = (!contents.measured.is_empty()).then_some::<Measure>(&mut measure);
        let start = Start::new(&forest.tree, kinematics, coordinates, poses, &data.now.velocities);
        sweep.solve(&start, tolerance, data.options.iterations.unwrap_or(BUDGET), measure)
    }

    /// Notes the impulses of the present problem, if the step is traced.
    #[inline]
    pub fn note(&self, Data { notes, plan, .. }: &mut Data, phase: Phase, h: f64) {
        if !notes.is_on {
            return;
        }
        notes.is_swept = true;
        self.sweep.impulses(|row, own| notes.add(phase, plan, self.contents.sources[row], own));
        for &(source, freedom, [at_rest, resistance]) in &self.contents.forces {
            let impulse = h * at_rest - resistance * self.sweep.rates()[freedom as usize];
            notes.add(phase, plan, source, &[impulse]);
        }
    }

    /// Lists the moving bodies' velocities in the present problem.
    #[inline]
    pub fn velocities(&mut self, data: &Data, velocities: &mut Vec<Twist>) {
        velocities.resize(data.plan.moving(), Twist::ZERO);
        self.with(data, |sweep, start| sweep.velocities(start, velocities));
    }

    /// Each coordinate's rate in the present problem. One that has no part in it keeps its `last`, or zero.
    #[inline(always)]
    pub fn coordinate_rates(&self, last: &[f64]) -> impl Iterator<Item = f64> {
        let (rates, lines) = (self.sweep.rates(), &self.contents.lines[..]);
        self.forest.freedoms.iter().enumerate().map(move |(k, freedom)| match freedom {
            Some(own) => rates[usize::from(own.index)],
            None => {
                lines[k].map_or(last.get(k).copied().unwrap_or(0.0), |line| self.sweep.speed(line))
            }
        })
    }

    /// After the projection, writes the forces of the tree's rows.
    pub fn bearings(&mut self, data: &Data, rate: f64, forces: &mut [f64]) {
        let Self { forest, kinematics, coordinates, poses, sweep, .. } = self;
        let end = Start::new(&forest.tree, kinematics, coordinates, poses, &data.now.velocities);
        sweep.bearings(&end, |body, impulse| {
            forest.bear(data, poses, body, &(impulse * rate), forces)
        });
    }

    /// Writes each limited coordinate's value at the end of the step that was solved, without easing.
    /// Returns how far the worst of them is beyond a hard stop.
    pub fn end_values(&mut self, data: &Data, h: f64, values: &mut Vec<f64>) -> f64 {
        let Self {
            forest,
            kinematics,
            coordinates,
            poses,
            other_poses,
            sweep,
            numbers,
            end_time,
            ..
        } = self;
        let start = Start::new(&forest.tree, kinematics, coordinates, poses, &data.now.velocities);
        let mut gauge = Gauge { data, forest, ends: other_poses, numbers, time: *end_time, h };
        values.clone_from(&data.now.values);
        let trial = sweep.trial(&start, forest.has_measured_limits);
        let (rates, mut overrun) = (trial.rates(), 0.0);
        for (k, (value, planned)) in values.iter_mut().zip(&data.plan.coordinates).enumerate() {
            let Some([lower, upper]) = planned.properties.limits else { continue };
            *value = forest
                .integral_of(k)
                .map_or_else(|| gauge.value(&trial, k), |own| *value + h * rates[own]);
            if (*value < lower - overrun || *value > upper + overrun) && !planned.has_soft_limits {
                overrun = (lower - *value).max(*value - upper);
            }
        }
        overrun
    }

    /// After a step, the velocities that its mean rates give the bodies at the poses that it began with.
    pub fn instant_velocities(&self, poses: &[BodyPose], velocities: &[Twist]) -> Vec<Twist> {
        let (mut kinematics, mut poses, mut velocities) =
            (Kinematics::new(), poses.to_vec(), velocities.to_vec());
        kinematics.place(&self.forest.tree, &self.other_coordinates, &mut poses);
        kinematics.velocities(&self.forest.tree, self.sweep.step_rates(), &poses, &mut velocities);
        velocities
    }

    /// Places the tree at the end of the step, and writes the coordinates' values there.
    pub fn advance(&mut self, data: &Data, easing: f64, values: &mut [f64]) {
        let Self {
            forest,
            kinematics,
            coordinates,
            poses,
            other_coordinates,
            other_poses,
            sweep,
            ..
        } = self;
        let start = Start::new(&forest.tree, kinematics, coordinates, poses, &data.now.velocities);
        sweep.advance(&start, easing, other_coordinates, other_poses);
        std::mem::swap(coordinates, other_coordinates);
        std::mem::swap(poses, other_poses);
        kinematics.place(&forest.tree, coordinates, poses);

        for &[coordinate, freedom] in &forest.integrals {
            values[coordinate as usize] = coordinates[freedom as usize];
        }
        self.gradients.measure(data, &data.moment(poses, data.now.time), &forest.measured, values);
    }
}
