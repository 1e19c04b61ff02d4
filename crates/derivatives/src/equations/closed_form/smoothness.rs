//! How well a step resolves each island's springs.

use linkwork_integration::math::Vec3;

use super::coordinates::Coordinates;
use super::frame::{Frame, Movement};
use super::spatial::{Six, carry_wrench, parts};
use super::topology::Topology;
use crate::equations::mechanism::Mechanism;
use crate::equations::solution::Solution;
use crate::equations::{Block, Expansion, Output};

/// Adds each island's smoothness 1 − (e / K)², with e = h² Σ k q̇² and K twice the kinetic energy. That
/// of an island that floats leaves out its drift.
pub(super) fn expand(
    out: &mut Expansion,
    (mechanism, topology, coordinates): (&Mechanism, &Topology, &Coordinates),
    solution: &Solution,
    start: &Frame,
) {
    let (trace, rates) = (solution.trace, &solution.trace.qvel[0]);
    let Movement { twists, lags, .. } =
        start.movement(topology, Block::Velocity, rates, Six::zeros());
    let (Frame { subspaces, composites, .. }, momenta) = (start, start.momenta(topology, &twists));
    for island in 0..trace.islands.len() {
        let is_own = |j: &usize| trace.island_of[mechanism.body_of[*j]] == Some(island);
        // Half the slopes of e and of K by each rate.
        let mut slopes = vec![[0.0; 2]; rates.len()];
        for (k, own) in mechanism.coordinates.iter().enumerate() {
            let (own, rate) = (&own.properties, coordinates.rate(k, rates));
            for &(j, c) in coordinates.sum(k).iter().filter(|entry| is_own(&entry.0)) {
                slopes[j][0] += c * rate * solution.h * solution.h * own.stiffness;
                slopes[j][1] += c * rate * own.armature;
            }
        }
        let freedoms = || (0..rates.len()).filter(is_own);
        let roots = || freedoms().filter(|&j| topology.parents[j].is_none());
        let mut drift = Vec3::zeros();
        if roots().all(|j| mechanism.free.iter().any(|own| own.0 == mechanism.body_of[j])) {
            let mass: f64 = roots().map(|j| composites[j].mass).sum();
            drift = roots().map(|j| parts(&momenta[j]).0).sum::<Vec3>() / mass;
        }
        for j in freedoms() {
            let push = parts(&composites[j].times(&subspaces[j])).0;
            slopes[j][1] += subspaces[j].dot(&momenta[j]) - drift.dot(&push);
        }
        let [elastic, kinetic] =
            [0, 1].map(|k| freedoms().map(|j| slopes[j][k] * rates[j]).sum::<f64>());
        if elastic == 0.0 || elastic >= kinetic {
            continue;
        }
        let (output, ratio) = (Output::Smoothness(island), elastic / kinetic);
        let gain = 4.0 * ratio / kinetic;
        out.values[output] = 1.0 - ratio * ratio;
        for j in freedoms() {
            let push =
                parts(&(carry_wrench(&subspaces[j], &momenta[j]) - composites[j].times(&lags[j])))
                    .0;
            out.add(
                output,
                Block::Start,
                j,
                -gain * ratio * (lags[j].dot(&momenta[j]) + drift.dot(&push)),
            );
            out.add(output, Block::Velocity, j, gain * (ratio * slopes[j][1] - slopes[j][0]));
        }
    }
}
