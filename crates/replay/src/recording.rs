//! A run held in memory, for the formats that cannot be streamed.

use linkwork_integration::{BodyId, Simulation, StepReport};
use linkwork_math::nalgebra::Quaternion;
use linkwork_math::{Pose, Quat};

use crate::cast::Cast;
use crate::contacts::{Loads, Manifolds};
use crate::mesh::{double, single};
use crate::probes::{self, Probe, Step};
use crate::series::{Chart, Series, Table};
use crate::timeline::{Entry, Timeline};

const FRAMES_A_SECOND: f64 = 60.0;
const FRAME_BYTES: usize = 32 << 20;

/// Position, then rotation as x, y, z, w.
pub(crate) type PackedPose = [f32; 7];

/// The shapes of a model, its motion, its forces, and how well each step was solved.
///
/// Memory is bounded: a recording that outgrows its budget drops every second frame and carries on
/// at half the rate. The first and the latest state are always kept.
#[derive(Clone, Debug)]
pub struct Recording {
    pub(crate) title: String,
    pub(crate) subtitle: String,
    /// When the run stopped early, and why.
    pub(crate) stop: Option<(f64, String)>,
    /// When each chapter starts, with its title and a line of detail.
    pub(crate) chapters: Vec<(f64, String, String)>,
    pub(crate) cast: Cast,
    pub(crate) frames: Timeline<Frame>,
    /// The curves of the whole run, and those of the cast's subjects.
    pub(crate) overview: Table,
    pub(crate) readings: Table,
    pub(crate) loads: Timeline<Loads>,
    /// False if the states were only posed, so that they have no forces.
    is_simulated: bool,
    /// What is added to the simulation's time, so that the recording's never goes back.
    time_offset: f64,
}

/// What is drawn at one time.
#[derive(Clone, Debug)]
pub(crate) struct Frame {
    pub time: f64,
    /// In the order of the cast, which may have grown since.
    pub poses: Vec<Option<PackedPose>>,
    /// Likewise, where the bodies should be.
    pub ghost: Vec<Option<PackedPose>>,
    /// Since the frame before.
    pub manifolds: Manifolds,
}

impl Frame {
    fn of(simulation: &Simulation, cast: &Cast, time: f64, has_forces: bool) -> Self {
        let poses = cast.members.iter().map(|member| simulation.pose(member.id).ok());
        let poses = poses.map(|pose| pose.as_ref().map(pack)).collect();
        let manifolds = has_forces.then(|| Manifolds::of(simulation, cast, time));
        Self { time, poses, ghost: Vec::new(), manifolds: manifolds.unwrap_or_default() }
    }
}

impl Entry for Frame {
    fn absorb(&mut self, later: Self) {
        (self.time, self.poses, self.ghost) = (later.time, later.poses, later.ghost);
        self.manifolds.absorb(later.manifolds);
    }

    fn cost(&self) -> usize {
        256 + size_of_val(&*self.poses) + size_of_val(&*self.ghost) + self.manifolds.bytes()
    }
}

impl Recording {
    /// Starts with the present state. It keeps about 60 frames a simulated second, in 32 MiB.
    pub fn new(simulation: &Simulation) -> Self {
        let step = simulation.options().timestep;
        let method = format!(
            "{} solver · {} integrator · {} Hz",
            simulation.solver().name(),
            simulation.integrator().name(),
            (1e3 / step).round() / 1e3,
        );
        let every = (1.0 / (FRAMES_A_SECOND * step)).round() as u32;
        Self::start(simulation, &method, true).every(every.into())
    }

    /// Starts a sequence of poses that are not simulated, such as a planned path, with the present
    /// one at time 0. Add the others with [`record_pose`](Self::record_pose).
    pub fn of_poses(simulation: &Simulation) -> Self {
        Self::start(simulation, "posed, not simulated", false)
    }

    fn start(simulation: &Simulation, method: &str, is_simulated: bool) -> Self {
        let (cast, report) = (Cast::new(simulation.model()), StepReport::default());
        let (time, overview) = match is_simulated {
            true => (
                simulation.time(),
                [probes::overview(), probes::of_ledger(simulation.ledger())].concat(),
            ),
            false => (0.0, Vec::new()),
        };
        let (frame, step) =
            (Frame::of(simulation, &cast, time, is_simulated), Step::new(simulation, &report));
        let bodies = match cast.members.len() {
            1 => "1 body".to_owned(),
            bodies => format!("{bodies} bodies"),
        };
        Self {
            title: simulation.model().name().to_owned(),
            subtitle: format!("{bodies} · {method}"),
            stop: None,
            chapters: Vec::new(),
            overview: Table::new(overview, &step, time),
            readings: Table::new(series_of(simulation, &cast, is_simulated), &step, time),
            loads: Timeline::for_plots(Loads::of(&frame.manifolds, time)),
            frames: Timeline::new(frame, 1, FRAME_BYTES),
            cast,
            is_simulated,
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
        self.take(simulation, report, simulation.time() + self.time_offset);
    }

    /// Takes in the present pose, `seconds` after the one before. If that is not a positive number,
    /// it is one step after it.
    pub fn record_pose(&mut self, simulation: &Simulation, seconds: f64) {
        let is_usable = seconds.is_finite() && seconds > 0.0;
        let seconds = if is_usable { seconds } else { simulation.options().timestep };
        self.take(simulation, &StepReport::default(), self.frames.last().time + seconds);
    }

    fn take(&mut self, simulation: &Simulation, report: &StepReport, time: f64) {
        if self.cast.follow(simulation.model()) {
            self.readings.extend(series_of(simulation, &self.cast, self.is_simulated));
        }
        let frame = Frame::of(simulation, &self.cast, time, self.is_simulated);
        self.loads.push(Loads::of(&frame.manifolds, time));
        self.frames.push(frame);
        let step = Step::new(simulation, report);
        self.overview.extend(probes::of_ledger(simulation.ledger().filter(|_| self.is_simulated)));
        self.overview.record(&step, time);
        self.readings.record(&step, time);
    }

    /// Gives a curve of your own its value at the latest state. Curves with the same `title` and
    /// `unit` share a plot.
    pub fn plot(&mut self, title: &str, unit: &str, label: &str, value: f64) {
        self.overview.give(Chart::linear(title, unit), label, value);
    }

    /// Says where some bodies should be at the latest state. The page draws a ghost of them there.
    pub fn set_ghost(&mut self, poses: impl IntoIterator<Item = (BodyId, Pose)>) {
        let mut ghost = vec![None; self.cast.members.len()];
        for (body, pose) in poses {
            if let Some(place) = self.cast.place_of(body) {
                ghost[place] = Some(pack(&pose));
            }
        }
        self.frames.last_mut().ghost = ghost;
    }

    /// Starts a chapter at the latest state. The page lists the chapters, and plays one over and over.
    pub fn start_chapter(&mut self, title: impl Into<String>, detail: impl Into<String>) {
        self.chapters.push((self.frames.last().time, title.into(), detail.into()));
    }

    /// Makes the page say that the run stopped at the latest state, and why.
    pub fn mark_stopped(&mut self, cause: impl Into<String>) {
        self.stop = Some((self.frames.last().time, cause.into()));
    }

    /// The steps from one frame to the next. It doubles each time the budget is used up.
    pub fn steps_per_frame(&self) -> u64 {
        self.frames.stride()
    }

    /// One body's pose in every frame.
    pub(crate) fn track(&self, body: usize) -> Vec<Option<PackedPose>> {
        continuous(self.frames.entries().iter().map(|frame| *frame.poses.get(body)?))
    }

    /// The pose of one body's ghost in every frame.
    pub(crate) fn ghost_track(&self, body: usize) -> Vec<Option<PackedPose>> {
        continuous(self.frames.entries().iter().map(|frame| *frame.ghost.get(body)?))
    }
}

/// Poses that are not simulated have coordinates, but no rates or forces.
fn series_of(simulation: &Simulation, cast: &Cast, is_simulated: bool) -> Vec<Series> {
    let mut series = probes::of_subjects(simulation.model(), cast);
    series.retain(|series| is_simulated || matches!(series.probe, Some(Probe::Coordinate(_))));
    series
}

/// Gives each quaternion the sign that is nearer the one before, so that interpolation takes the
/// short way.
fn continuous(poses: impl Iterator<Item = Option<PackedPose>>) -> Vec<Option<PackedPose>> {
    let mut last = [0.0; 7];
    let mut follow = |mut pose: PackedPose| {
        if (3..7).map(|i| pose[i] * last[i]).sum::<f32>() < 0.0 {
            pose[3..].iter_mut().for_each(|x| *x = -*x);
        }
        last = pose;
        pose
    };
    poses.map(|pose| pose.map(&mut follow)).collect()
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
