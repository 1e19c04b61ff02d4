//! How fast the joints' loads make a mechanism vibrate.
//!
//! A small bob on a long arm, or a light hub under a heavy one, turns with all that it carries. So the
//! geometric stiffness K counts against the inertia of the motions that the joints allow: the highest
//! frequency is ω² = max vᵀ K v / vᵀ M v over J v = 0.

use linkwork_math::{Mat3, Twist, Vec3};
use linkwork_solvers::Cholesky;

use crate::Error;
use crate::step::data::Data;
use crate::step::project::Projection;

/// The limit that the estimate is held against has a margin, so a rough one will do.
const ITERATIONS: usize = 3;

#[derive(Default)]
pub(super) struct Vibration {
    projection: Option<Box<Projection>>,
    /// Each moving body's angular velocity in the fastest mode so far.
    mode: Vec<Vec3>,
}

impl Vibration {
    /// Estimates ω² by power iteration, and stops once it is above `enough`.
    pub fn squared_frequency(
        &mut self,
        data: &mut Data,
        stiffness: impl Fn(usize) -> Mat3,
        enough: f64,
    ) -> Result<f64, Error> {
        let projection = Projection::in_slot(&mut self.projection, &Cholesky::new());
        projection.prepare_responses(data)?;
        // Multiples of the golden angle, so that no symmetry of the mechanism hides a mode.
        let scattered =
            |body: usize| Vec3::from_fn(|k, _| (2.399963 * (3 * body + k) as f64).cos());
        self.mode.clear();
        self.mode.extend((0..data.plan.moving()).map(scattered));
        let mut estimate = 0.0;
        for _ in 0..ITERATIONS {
            let torque = |body: usize| stiffness(body) * self.mode[body];
            let response = projection.respond_to_torques(data, torque)?;
            // vᵀ M v is the work of the torques.
            let (mut elastic, mut kinetic) = (0.0, 0.0);
            for (body, (mode, velocity)) in self.mode.iter_mut().zip(response).enumerate() {
                let (spin, stiffness) = (Twist::from(*velocity).angular, stiffness(body));
                elastic += spin.dot(&(stiffness * spin));
                kinetic += spin.dot(&(stiffness * *mode));
                *mode = spin;
            }
            estimate = elastic / kinetic.abs().max(f64::MIN_POSITIVE);
            if estimate > enough || estimate == 0.0 {
                break;
            }
        }
        projection.system.release();
        Ok(estimate)
    }
}
