//! Makes a character follow a clip with its joint torques.

mod assist;
mod clearance;
mod deviation;
mod playback;
mod report;

use linkwork_integration::{Error, Simulation};
use linkwork_math::{Clip, Pose, Quat, Twist, Vec3, Wrench, rotation_vector};

use crate::character::{Muscle, floor_height};
use crate::{Balance, Character};
use assist::{Assist, Momentum};
pub use deviation::Deviation;
use deviation::joint_errors;
use playback::Playback;
pub use report::TrackingReport;

/// The clip counts as standing while its centre of mass is slower than this, in statures a second.
const STANDING_SPEED: f64 = 0.1;

/// How a clip is followed.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TrackerOptions {
    /// Whether a bounded wrench on the root helps, as it does by default. Without it only joint
    /// torques act, and they also work to keep the balance.
    pub assist: bool,
    /// Whether the clip repeats past its end, or its last pose is held. With `None` it repeats if
    /// it ends in the pose in which it began.
    pub repeat: Option<bool>,
}

impl Default for TrackerOptions {
    fn default() -> Self {
        Self { assist: true, repeat: None }
    }
}

/// Drives every joint of a [`Character`] along a clip by torque-limited implicit PD.
///
/// Call [`start`](Self::start) once, and then [`apply`](Self::apply) before each step.
#[derive(Clone, Debug)]
pub struct Tracker {
    character: Character,
    playback: Playback,
    assist: Option<Assist>,
    balance: Balance,
    report: TrackingReport,
    /// The assist of the last step.
    help: Wrench,
    /// The clip's world poses at the start and the end of the step.
    now: Vec<Pose>,
    next: Vec<Pose>,
    lifting_turns: Vec<Vec3>,
}

impl Tracker {
    /// A tracker for any clip that has the character's skeleton.
    pub fn new(
        character: &Character,
        clip: &Clip,
        options: &TrackerOptions,
    ) -> Result<Self, Error> {
        let parents = character.segments.iter().map(|s| s.muscle.as_ref().map(|m| m.parent));
        if !parents.eq(clip.joints().iter().map(|joint| joint.parent)) {
            return Err(Error::invalid("the clip", "its skeleton is not the character's"));
        }
        let feet: Vec<_> = character.feet().collect();
        let assist = options.assist.then(|| Assist::new(character));
        let playback = Playback::new(clip.clone(), floor_height(clip), options.repeat);
        Ok(Self {
            character: character.clone(),
            balance: Balance::new(character.model(), character.root(), &feet)?,
            report: TrackingReport::new(assist.as_ref(), playback.repeats()),
            playback,
            assist,
            help: Wrench::ZERO,
            now: Vec::new(),
            next: Vec::new(),
            lifting_turns: Vec::new(),
        })
    }

    /// Gives the character the clip's pose and velocity at the simulation's time, no lower than
    /// the model starts, and clears the report.
    pub fn start(&mut self, simulation: &mut Simulation) -> Result<(), Error> {
        let h = self.sample(simulation);
        let (mut values, mut rates) = (Vec::new(), Vec::new());
        for (index, muscle) in self.muscles() {
            let (rotation, rate) = self.target(index, muscle, h);
            let value = rotation_vector(&rotation);
            values.extend((0..3).map(|k| (muscle.joint.coordinate(k), value[k])));
            rates.extend((0..3).map(|k| (muscle.joint.coordinate(k), rate[k])));
        }
        let (root, mut pose) = (self.character.root(), self.now[0]);
        pose.translation.z =
            pose.translation.z.max(simulation.model().body(root)?.pose.translation.z);
        simulation.set_coordinates(values)?;
        simulation.place_root(root, pose, twist(&self.now[0], &self.next[0], h))?;
        simulation.set_rates(rates)?;
        self.help = Wrench::ZERO;
        self.report = TrackingReport::new(self.assist.as_ref(), self.playback.repeats());
        Ok(())
    }

    /// Sets the drives and the assist for the next step, and adds the present state to the report.
    pub fn apply(&mut self, simulation: &mut Simulation) -> Result<(), Error> {
        let h = self.sample(simulation);
        let root = simulation.pose(self.character.root())?;
        clearance::lifting_turns(
            &self.character,
            [&self.now, &self.next],
            h,
            &root,
            &mut self.lifting_turns,
        );
        for (index, muscle) in self.muscles() {
            let (rotation, rate) = self.target(index, muscle, h);
            let lift = self.now[index].rotation.inverse() * self.lifting_turns[index];
            let ahead = rotation * Quat::from_scaled_axis(rate * h + lift);
            muscle.gains.drive_ball(simulation, muscle.joint, &ahead, &rate)?;
        }
        let wanted = Momentum::between(&self.character, &self.now, &self.next, h);
        let mut help = Wrench::ZERO;
        if let Some(assist) = &self.assist {
            let actual = simulation.totals_of(self.character.segments.iter().map(|s| s.body))?;
            help = assist.wrench(&actual, &wanted, &(self.now[0].rotation / root.rotation), h);
            simulation.apply_wrench(self.character.root(), help)?;
        } else {
            self.keep_balance(simulation, &wanted)?;
        }
        let [mean_error, max_error] = joint_errors(&self.character, &self.now, simulation)?;
        self.help = help;
        self.report.add_step(mean_error, max_error, &help);
        self.report.add_posture(&root, &self.now[0], self.character.stature());
        Ok(())
    }

    /// How well the clip has been followed since the start.
    pub fn report(&self) -> &TrackingReport {
        &self.report
    }

    /// How far the present state is from the clip.
    pub fn deviation(&self, simulation: &Simulation) -> Result<Deviation, Error> {
        let mut poses = Vec::new();
        self.playback.world_poses(simulation.time(), &mut poses);
        Deviation::new(&self.character, poses, simulation, self.help)
    }

    /// Reads the clip at both ends of the next step, and returns the step's length.
    fn sample(&mut self, simulation: &Simulation) -> f64 {
        let (time, h) = (simulation.time(), simulation.options().timestep);
        self.playback.world_poses(time, &mut self.now);
        self.playback.world_poses(time + h, &mut self.next);
        h
    }

    fn muscles(&self) -> impl Iterator<Item = (usize, &Muscle)> {
        let segments = self.character.segments.iter().enumerate();
        segments.filter_map(|(index, segment)| Some((index, segment.muscle.as_ref()?)))
    }

    /// A joint's rotation in the clip now, and its rate over the step.
    fn target(&self, index: usize, muscle: &Muscle, h: f64) -> (Quat, Vec3) {
        let [now, next] =
            [&self.now, &self.next].map(|p| muscle.rotation(&p[muscle.parent], &p[index]));
        (now, rotation_vector(&(now.inverse() * next)) / h)
    }

    /// While the clip stands, the centre of mass is steered over the middle of the planted soles,
    /// where a push from any side has the most room. While it moves, only its velocity is followed.
    fn keep_balance(&self, simulation: &mut Simulation, wanted: &Momentum) -> Result<(), Error> {
        let (stature, velocity) = (self.character.stature(), wanted.linear / wanted.mass);
        let (mut sum, mut weight) = (Vec3::zeros(), 0.0);
        for (segment, in_clip) in self.character.segments.iter().zip(&self.now) {
            let Some(corners) = segment.sole else { continue };
            let sole = (corners.iter().sum::<Vec3>() / 4.0).into();
            if in_clip.transform_point(&sole).z < 0.02 * stature {
                sum += simulation.pose(segment.body)?.transform_point(&sole).coords
                    * segment.mass.mass;
                weight += segment.mass.mass;
            }
        }
        let stands = weight > 0.0 && velocity.norm() < STANDING_SPEED * stature;
        let bodies = self.character.segments.iter().map(|segment| segment.body);
        let target = if stands { sum / weight } else { simulation.totals_of(bodies)?.center };
        self.balance.efforts(simulation, target, velocity)?.apply(simulation)
    }
}

impl Muscle {
    /// The ball joint's rotation when its two bodies are at these poses.
    fn rotation(&self, parent: &Pose, child: &Pose) -> Quat {
        (parent.rotation * self.neutral).inverse() * child.rotation
    }
}

/// The constant velocity, in world axes, that takes a frame from one pose to another in `h`.
fn twist(from: &Pose, to: &Pose, h: f64) -> Twist {
    let linear = to.translation.vector - from.translation.vector;
    Twist::new(linear / h, rotation_vector(&(to.rotation / from.rotation)) / h)
}
