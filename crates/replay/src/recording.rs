//! A run held in memory, for the formats that cannot be streamed.

use linkwork_integration::{Simulation, StepReport};
use linkwork_math::nalgebra::Quaternion;
use linkwork_math::{Pose, Quat};

use crate::cast::Cast;
use crate::mesh::{double, single};
use crate::timeline::{Entry, Timeline};

const FRAMES_A_SECOND: f64 = 60.0;
const FRAME_BYTES: usize = 32 << 20;
/// More samples than a plot has pixels.
const SAMPLES: usize = 4096;

/// Position, then rotation as x, y, z, w.
pub(crate) type PackedPose = [f32; 7];

/// The shapes of a model, its motion, and how well each step was solved.
///
/// Memory is bounded: a recording that outgrows its budget drops every second frame and carries on
/// at half the rate. The first and the latest state are always kept.
#[derive(Clone, Debug)]
pub struct Recording {
    pub(crate) title: String,
    pub(crate) subtitle: String,
    pub(crate) cast: Cast,
    pub(crate) frames: Timeline<Frame>,
    pub(crate) samples: Timeline<Sample>,
    /// What is added to the simulation's time, so that the recording's never goes back.
    time_offset: f64,
}

/// What is drawn at one time.
#[derive(Clone, Debug)]
pub(crate) struct Frame {
    pub time: f64,
    /// In the order of the cast, which may have grown since.
    pub poses: Vec<Option<PackedPose>>,
    /// The point and the force of each loaded contact.
    pub contacts: Vec<[f32; 6]>,
}

impl Frame {
    fn of(simulation: &Simulation, cast: &Cast, time: f64) -> Self {
        let poses = cast.members.iter().map(|member| simulation.pose(member.id).ok());
        let contacts = simulation.contacts().filter_map(|contact| {
            // Of the two opposite forces, the one that holds something up is the easier to read.
            let force = contact.wrench.force * contact.wrench.force.z.signum();
            let ([x, y, z], [fx, fy, fz]) = (single(contact.point), single(force));
            (force.norm() > 1e-12).then_some([x, y, z, fx, fy, fz])
        });
        let mut contacts: Vec<_> = contacts.collect();
        contacts.shrink_to_fit();
        Self { time, poses: poses.map(|pose| pose.as_ref().map(pack)).collect(), contacts }
    }
}

impl Entry for Frame {
    fn absorb(&mut self, later: Self) {
        *self = later;
    }

    fn cost(&self) -> usize {
        256 + size_of_val(self.poses.as_slice()) + size_of_val(self.contacts.as_slice())
    }
}

/// What is plotted: the energies at `time`, and the worst errors since the sample before.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Sample {
    pub time: f64,
    pub energy: f64,
    pub kinetic: f64,
    pub gap: f64,
    pub penetration: f64,
    pub residual: f64,
    pub unconverged: bool,
}

impl Sample {
    fn of(simulation: &Simulation, report: &StepReport, time: f64) -> Self {
        let energy = simulation.energy();
        Self {
            time,
            energy: energy.total(),
            kinetic: energy.kinetic,
            gap: report.gap.linear,
            penetration: report.penetration,
            residual: report.residual,
            unconverged: !report.converged(),
        }
    }
}

impl Entry for Sample {
    fn absorb(&mut self, later: Self) {
        *self = Self {
            gap: self.gap.max(later.gap),
            penetration: self.penetration.max(later.penetration),
            residual: self.residual.max(later.residual),
            unconverged: self.unconverged || later.unconverged,
            ..later
        };
    }

    fn cost(&self) -> usize {
        1
    }
}

impl Recording {
    /// Starts with the present state. It keeps about 60 frames a simulated second, in 32 MiB.
    pub fn new(simulation: &Simulation) -> Self {
        let (model, time, step) =
            (simulation.model(), simulation.time(), simulation.options().timestep);
        let cast = Cast::new(model);
        let every = (1.0 / (FRAMES_A_SECOND * step)).round() as u32;
        let subtitle = format!(
            "{} · {} solver · {} integrator · {} Hz",
            match cast.members.len() {
                1 => "1 body".to_owned(),
                bodies => format!("{bodies} bodies"),
            },
            simulation.solver().name(),
            simulation.integrator().name(),
            (1e3 / step).round() / 1e3,
        );
        Self {
            title: model.name().to_owned(),
            subtitle,
            frames: Timeline::new(Frame::of(simulation, &cast, time), every.into(), FRAME_BYTES),
            samples: Timeline::new(
                Sample::of(simulation, &StepReport::default(), time),
                1,
                SAMPLES,
            ),
            cast,
            time_offset: 0.0,
        }
    }

    /// The same recording, keeping a frame of every `steps` steps from now on.
    #[must_use]
    pub fn every(mut self, steps: u64) -> Self {
        self.frames.set_stride(steps);
        self
    }

    /// The same recording, with room for about this many bytes of frames.
    #[must_use]
    pub fn with_budget(mut self, bytes: usize) -> Self {
        self.frames.budget = bytes;
        self
    }

    /// Takes in one step. Call it after each, so that the plots miss no peak.
    ///
    /// Bodies may come and go between calls. If the simulation was set back in time, the recording
    /// carries on one step later.
    pub fn record(&mut self, simulation: &Simulation, report: &StepReport) {
        let last = self.frames.last().time;
        if simulation.time() + self.time_offset <= last {
            self.time_offset = last + simulation.options().timestep - simulation.time();
        }
        let time = simulation.time() + self.time_offset;
        self.cast.follow(simulation.model());
        self.frames.push(Frame::of(simulation, &self.cast, time));
        self.samples.push(Sample::of(simulation, report, time));
    }

    /// The steps from one frame to the next. It doubles each time the budget is used up.
    pub fn steps_per_frame(&self) -> u64 {
        self.frames.stride()
    }

    /// One body's pose in every frame. Each quaternion has the sign that is nearer the one before,
    /// so that interpolation takes the short way.
    pub(crate) fn track(&self, body: usize) -> Vec<Option<PackedPose>> {
        let mut last = [0.0; 7];
        let continuous = |frame: &Frame| {
            let mut pose = (*frame.poses.get(body)?)?;
            if (3..7).map(|i| pose[i] * last[i]).sum::<f32>() < 0.0 {
                pose[3..].iter_mut().for_each(|x| *x = -*x);
            }
            last = pose;
            Some(pose)
        };
        self.frames.entries().iter().map(continuous).collect()
    }
}

pub(crate) fn pack(pose: &Pose) -> PackedPose {
    let [x, y, z] = single(pose.translation.vector);
    let q = &pose.rotation;
    [x, y, z, q.i as f32, q.j as f32, q.k as f32, q.w as f32]
}

pub(crate) fn unpack([x, y, z, rotation @ ..]: PackedPose) -> Pose {
    let rotation = Quat::new_unchecked(Quaternion::from(rotation.map(f64::from)));
    Pose::from_parts(double([x, y, z]).into(), rotation)
}
