//! A muscle's scale, from the range of its length and the inertia that it moves.

use std::collections::HashMap;

use linkwork_integration::Muscle;

use super::Assembly;
use super::law::Law;
use super::transmissions::Drive;
use crate::mjcf::read::Attributes;
use crate::{ErrorKind, Result};

/// How many values of each joint are tried in the search for a length range.
const SAMPLES: usize = 17;
/// Bounds the number of bodies posed in all those searches.
const MAX_POSES: usize = 50_000_000;

impl<'a> Assembly<'a, '_> {
    pub(super) fn muscle(
        &mut self,
        attributes: Attributes<'a>,
        law: &Law,
        drive: Drive,
    ) -> Result<Muscle> {
        let [first, last, force, scale, shortest, longest, speed, _, eccentric, _] = law.gain;
        let [lower, upper] = match attributes.limits("", "lengthrange")? {
            Some(range) => range,
            None => self.length_range(attributes, drive)?,
        };
        if !(first < last && lower < upper) {
            return Err(attributes
                .element
                .invalid("a muscle's range and lengthrange must both rise"));
        }
        let force = match force {
            0.0.. => force,
            _ => {
                scale
                    / (self.response(drive.coordinate, attributes.element)?.acceleration
                        * drive.gear.abs())
            }
        };
        let optimal = (upper - lower) / (last - first);
        let mut muscle = Muscle::new(force, optimal, lower - first * optimal);
        (muscle.active_range, muscle.max_speed) = ([shortest, longest], speed);
        muscle.passive_force = if law.bias_type == "muscle" { law.bias[7] } else { 0.0 };
        muscle.eccentric_force = eccentric;
        Ok(muscle)
    }

    fn length_range(&mut self, attributes: Attributes<'a>, drive: Drive) -> Result<[f64; 2]> {
        let message =
            "its lengthrange is estimated from the joints' ranges; MuJoCo finds it by simulation";
        self.warnings.add(attributes.element, message);
        let spanned = self.spanned_joints(drive);
        self.poses_tried += 4 * SAMPLES * spanned.len() * self.tree.bodies.len();
        if self.poses_tried > MAX_POSES {
            let cause = "there are too many muscles to estimate; give each its lengthrange";
            return Err(attributes.element.error(ErrorKind::Limit, cause));
        }
        let [a, b] = [-1.0, 1.0].map(|sign| self.extreme(drive, &spanned, sign) * drive.gear);
        if !(a - b).is_finite() {
            return Err(attributes
                .element
                .invalid("it spans no limited joint, so it needs a lengthrange"));
        }
        Ok([a.min(b), a.max(b)])
    }

    /// The greatest length, or with `sign` −1 the least, found by moving one joint at a time.
    fn extreme(&self, drive: Drive, spanned: &[usize], sign: f64) -> f64 {
        let (mut values, mut best) = (HashMap::new(), f64::NEG_INFINITY);
        for joint in spanned.iter().chain(spanned).map(|&joint| &self.joints[joint]) {
            let Some([lower, upper]) = joint.range else { continue };
            let tried = (0..SAMPLES).map(|k| {
                let value = lower + (upper - lower) * k as f64 / (SAMPLES - 1) as f64;
                values.insert(joint.scalar(), value);
                let pose = self.configure(|joint| {
                    values.get(&joint.scalar()).copied().unwrap_or(joint.reference)
                });
                (sign * self.measure(drive.coordinate, &pose), value)
            });
            let (length, value) = tried.max_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or_default();
            values.insert(joint.scalar(), value);
            best = length;
        }
        sign * best
    }

    /// The hinges and slides that have some of the drive's bodies below them, but not all.
    fn spanned_joints(&self, drive: Drive) -> Vec<usize> {
        let wrenches = self.wrenches(drive.coordinate, 1.0);
        let mut below = vec![0; self.tree.bodies.len()];
        for (body, _) in &wrenches {
            below[self.placements.iter().position(|link| link.body == *body).unwrap_or(0)] += 1;
        }
        for (index, body) in self.tree.bodies.iter().enumerate().skip(1).rev() {
            below[body.parent] += below[index];
        }
        let is_spanned = |&joint: &usize| {
            self.joints[joint].scalar().is_some()
                && (1..wrenches.len()).contains(&below[self.tree.joints[joint].body])
        };
        (0..self.joints.len()).filter(is_spanned).collect()
    }
}
