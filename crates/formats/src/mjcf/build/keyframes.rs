//! Keyframes, from MuJoCo's flat vectors.

use std::collections::HashSet;

use linkwork_integration::Keyframe;
use linkwork_math::{Pose, Quat, Twist, Vec3, rotation_vector};

use super::actuators::Control;
use super::{Assembly, name_or, refused};
use crate::mjcf::read::Attributes;
use crate::tree::JointKind;
use crate::{ErrorKind, Result};

/// Bounds the keyframes times the size of the model, since each may hold the whole state.
const MAX_ENTRIES: usize = 50_000_000;

/// One of a key's vectors. Where it ends early, the rest is as the model starts.
struct Vector<'a> {
    key: Attributes<'a>,
    name: &'static str,
    values: Vec<f64>,
    used: usize,
}

impl<'a> Vector<'a> {
    fn read(key: Attributes<'a>, name: &'static str) -> Result<Self> {
        Ok(Self { key, name, values: key.list(name)?.unwrap_or_default(), used: 0 })
    }

    fn next<const N: usize>(&mut self, defaults: [f64; N]) -> [f64; N] {
        self.used += N;
        std::array::from_fn(|k| self.values.get(self.used - N + k).copied().unwrap_or(defaults[k]))
    }

    fn position(&mut self, start: &Pose) -> Vec3 {
        self.next(start.translation.vector.into()).into()
    }

    fn rotation(&mut self, q: &Quat) -> Result<Quat> {
        // MuJoCo reads a zero quaternion in a state as no rotation.
        match self.next([q.w, q.i, q.j, q.k]) {
            [0.0, 0.0, 0.0, 0.0] => Ok(Quat::identity()),
            entries => self.key.unit_quaternion(self.name, entries),
        }
    }

    fn finish(self) -> Result<()> {
        if self.values.len() > self.used {
            let cause =
                format!("has {} numbers, but the model takes {}", self.values.len(), self.used);
            return Err(self.key.invalid(self.name, cause));
        }
        Ok(())
    }
}

impl Assembly<'_, '_> {
    pub(super) fn add_keyframes(&mut self, controls: &[Control]) -> Result<()> {
        let (order, mut count) = (self.joint_order(), 0);
        // Replicas of an attached model share its keyframes, which set the first of them.
        let mut seen = HashSet::new();
        for (scope, spec) in self.tree.models() {
            let prefix = self.tree.names.prefix(scope);
            if !seen.insert((prefix, spec.root.id())) {
                continue;
            }
            for element in spec.entries("keyframe").into_iter().filter(|key| key.tag() == "key") {
                let name =
                    Attributes::from(element).reference("name").map(|name| [prefix, name].concat());
                let mut keyframe = Keyframe::new(name_or(&name.unwrap_or_default(), "key", count));
                count += 1;
                if count * (self.tree.bodies.len() + order.len() + controls.len()) > MAX_ENTRIES {
                    let cause = format!("past the limit of {MAX_ENTRIES} entries in keyframes");
                    return Err(element.error(ErrorKind::Limit, cause));
                }
                let key = Attributes::from(element);
                keyframe.time = key.number("time", 0.0)?;
                let read = self
                    .read_joints(&mut keyframe, key, scope, &order)
                    .and_then(|()| self.read_mocap(&mut keyframe, key, scope))
                    .and_then(|()| self.read_controls(&mut keyframe, key, scope, controls));
                match read {
                    Ok(()) => self.builder.add_keyframe(keyframe).map_err(refused(element))?,
                    // It may describe parts of its model that are not attached, or not simulated.
                    Err(error) if scope != 0 || self.warnings.is_partial => {
                        self.warnings.add(element, format!("left out: {}", error.cause()));
                    }
                    Err(error) => return Err(error),
                }
            }
        }
        Ok(())
    }

    fn read_joints(
        &self,
        keyframe: &mut Keyframe,
        key: Attributes,
        scope: usize,
        order: &[usize],
    ) -> Result<()> {
        let (mut positions, mut rates) = (Vector::read(key, "qpos")?, Vector::read(key, "qvel")?);
        let parts = order.iter().map(|&index| (&self.tree.joints[index], &self.joints[index]));
        for (part, joint) in parts.filter(|(part, _)| self.tree.is_within(part.scope, scope)) {
            let (values, rates): (Vec<f64>, Vec<f64>) = match joint.kind {
                JointKind::Hinge | JointKind::Slide => {
                    (positions.next([joint.reference]).into(), rates.next([0.0]).into())
                }
                JointKind::Ball => {
                    let turn = rotation_vector(&positions.rotation(&Quat::identity())?);
                    (turn.as_slice().into(), rates.next([0.0; 3]).into())
                }
                JointKind::Free => {
                    let start = &self.tree.bodies[part.body].world_pose;
                    let pose = Pose::from_parts(
                        positions.position(start).into(),
                        positions.rotation(&start.rotation)?,
                    );
                    // The linear velocity is in the world's axes, and the angular one in the body's.
                    let (linear, angular) = (rates.next([0.0; 3]), rates.next([0.0; 3]));
                    if joint.coordinates.is_empty() {
                        let twist = Twist::new(linear.into(), pose.rotation * Vec3::from(angular));
                        keyframe.bodies.push((self.placements[part.body].body, pose, twist));
                    }
                    let travel = pose.translation.vector - start.translation.vector;
                    let turn = rotation_vector(&(start.rotation.inverse() * pose.rotation));
                    ([travel.as_slice(), turn.as_slice()].concat(), [linear, angular].concat())
                }
            };
            let entries = joint.coordinates.iter().zip(values).zip(rates);
            keyframe.coordinates.extend(entries.map(|((&id, value), rate)| (id, value, rate)));
        }
        positions.finish().and(rates.finish())
    }

    fn read_mocap(&self, keyframe: &mut Keyframe, key: Attributes, scope: usize) -> Result<()> {
        let (mut positions, mut rotations) =
            (Vector::read(key, "mpos")?, Vector::read(key, "mquat")?);
        for (body, placement) in self.tree.bodies.iter().zip(&self.placements).skip(1) {
            if self.tree.is_within(body.scope, scope)
                && Attributes::from(body.element).flag("mocap", false)?
            {
                let pose = Pose::from_parts(
                    positions.position(&body.pose).into(),
                    rotations.rotation(&body.pose.rotation)?,
                );
                keyframe.bodies.push((placement.body, pose, Twist::ZERO));
            }
        }
        positions.finish().and(rotations.finish())
    }

    fn read_controls(
        &self,
        keyframe: &mut Keyframe,
        key: Attributes,
        scope: usize,
        all: &[Control],
    ) -> Result<()> {
        let (mut controls, mut activations) =
            (Vector::read(key, "ctrl")?, Vector::read(key, "act")?);
        for control in all.iter().filter(|control| self.tree.is_within(control.scope, scope)) {
            let [value] = controls.next([0.0]);
            let [activation] = if control.has_activation { activations.next([0.0]) } else { [0.0] };
            keyframe.actuators.extend(control.id.map(|id| (id, value, activation)));
        }
        controls.finish().and(activations.finish())
    }
}
