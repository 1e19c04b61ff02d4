//! A body in an island without joints, which takes the full rows.
//!
//! Its equations differ from those of a sweep's free link only in the gyroscopic term. In the body's own
//! axes that difference depends on two angular velocities and nothing else.

use linkwork_integration::constraints::BodyPose;
use linkwork_integration::math::{Pose, Vec3, quat_from_rotation_vector};
use linkwork_integration::trace::{Laws, Phase};

use crate::equations::balance::bent;
use crate::equations::mechanism::{Mechanism, vector};
use crate::equations::solution::{Solution, is_lone};
use crate::equations::{Block, Expansion, Output};

/// The change of an angular velocity, rad/s.
const NUDGE: f64 = 1e-3;

/// Adds that difference to the balance of the step or of the projection.
pub(super) fn expand(
    out: &mut Expansion,
    (mechanism, laws): (&Mechanism, &Laws),
    solution: &Solution,
    phase: Phase,
) {
    let (trace, pose) = (solution.trace, BodyPose::new(&Pose::identity(), Vec3::zeros()));
    for &(body, first) in mechanism.free.iter().filter(|own| is_lone(trace, own.0)) {
        let (inertia, first) = (&mechanism.bodies[body].mass.inertia, first + 3);
        let excess = |[given, mean]: [Vec3; 2]| {
            let [drift, last] = laws.gyroscopic(trace, body, [&pose; 2], [&given, &mean]);
            let (momentum, turn) = (inertia * mean, mean * solution.h);
            match phase {
                Phase::Projection => {
                    quat_from_rotation_vector(&-turn) * bent(&momentum, &turn) - inertia * last
                }
                _ => momentum - drift - bent(&momentum, &turn),
            }
        };
        let spins = [vector(&trace.qvel[0], first), vector(&solution.mean, first)];
        (first..).zip(&excess(spins)).for_each(|(j, own)| out.values[Output::Balance(j)] += own);
        for (which, block) in [Block::Velocity, Block::Mean].into_iter().enumerate() {
            for axis in 0..3 {
                let [ahead, behind] = [NUDGE, -NUDGE].map(|nudge| {
                    let mut nudged = spins;
                    nudged[which][axis] += nudge;
                    excess(nudged)
                });
                for (j, slope) in (first..).zip(&((ahead - behind) / (2.0 * NUDGE))) {
                    out.add(Output::Balance(j), block, first + axis, *slope);
                }
            }
        }
    }
}
