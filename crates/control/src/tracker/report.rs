//! How well a clip was followed, and with how much help.

use linkwork_math::{Pose, Vec3, Wrench};

use super::assist::Assist;

/// Figures over all the steps so far.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct TrackingReport {
    /// The steps that the figures cover.
    pub steps: u64,
    /// The angle between a joint's rotation and the clip's, averaged over joints and steps, rad.
    pub mean_joint_error: f64,
    /// The largest such angle, rad.
    pub max_joint_error: f64,
    /// The largest distance of the root from where the clip has it, m.
    pub max_root_error: f64,
    /// Whether the root has always been tilted less than 45° from the clip's, and less than a fifth
    /// of the stature below it.
    pub upright: bool,
    /// Whether the clip repeats past its end. If not, its last pose is held.
    pub repeats: bool,
    /// The mean size of the assist's force, N.
    pub mean_assist_force: f64,
    /// Its largest size, N.
    pub peak_assist_force: f64,
    /// Its bound, N; zero with the assist off.
    pub assist_force_limit: f64,
    /// The mean size of the assist's torque, N m.
    pub mean_assist_torque: f64,
    /// Its largest size, N m.
    pub peak_assist_torque: f64,
    /// Its bound, N m; zero with the assist off.
    pub assist_torque_limit: f64,
}

impl TrackingReport {
    pub(super) fn new(assist: Option<&Assist>, repeats: bool) -> Self {
        let (assist_force_limit, assist_torque_limit) =
            assist.map_or((0.0, 0.0), |a| (a.max_force, a.max_torque));
        Self { upright: true, repeats, assist_force_limit, assist_torque_limit, ..Self::default() }
    }

    pub(super) fn add_step(&mut self, mean_error: f64, max_error: f64, help: &Wrench) {
        self.steps += 1;
        let share = 1.0 / self.steps as f64;
        let include = |mean: &mut f64, value: f64| *mean += (value - *mean) * share;
        include(&mut self.mean_joint_error, mean_error);
        include(&mut self.mean_assist_force, help.force.norm());
        include(&mut self.mean_assist_torque, help.torque.norm());
        self.max_joint_error = self.max_joint_error.max(max_error);
        self.peak_assist_force = self.peak_assist_force.max(help.force.norm());
        self.peak_assist_torque = self.peak_assist_torque.max(help.torque.norm());
    }

    pub(super) fn add_posture(&mut self, root: &Pose, wanted: &Pose, stature: f64) {
        let miss = wanted.translation.vector - root.translation.vector;
        let [up, wanted_up] = [root, wanted].map(|pose| pose.rotation.inverse() * Vec3::z());
        self.max_root_error = self.max_root_error.max(miss.norm());
        self.upright &=
            miss.z < 0.2 * stature && up.angle(&wanted_up) < std::f64::consts::FRAC_PI_4;
    }
}
