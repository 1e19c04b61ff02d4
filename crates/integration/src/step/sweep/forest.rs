//! An island's spanning trees, and what is left over as rows.

use linkwork_constraints::{BodyPose, Context};
use linkwork_math::Wrench;
use linkwork_tree::Tree;

use crate::model::Tracking;
use crate::step::data::Data;
use crate::step::plan::Lock;

/// The sweep takes islands of up to this many freedoms, however they are tied together.
const FEW_FREEDOMS: usize = 96;
/// It takes up to this many if loops and free bodies account for few rows and freedoms. Beyond either
/// bound its dense blocks, or the digits that one origin costs a long chain, favour the full rows.
const MOST_FREEDOMS: usize = 256;
const FEW_TIES: usize = 24;

/// A joint of the tree: its index in the island, and which of its two bodies it places.
#[derive(Clone, Copy)]
struct TreeJoint {
    joint: usize,
    slot: usize,
}

/// The freedom that has a coordinate's rate.
#[derive(Clone, Copy)]
pub(super) struct Freedom {
    pub index: u16,
    /// Whether the coordinate is that rate's integral, as a ball joint's are not.
    pub is_integral: bool,
}

#[derive(Default)]
pub(super) struct Forest {
    pub tree: Tree,
    /// Whether the sweep suits the island at all. If not, the rest may be incomplete.
    pub is_suited: bool,
    /// One for each coordinate.
    pub freedoms: Vec<Option<Freedom>>,
    /// The coordinates that are integrals of freedoms, each with its freedom.
    pub integrals: Vec<[u32; 2]>,
    /// The joints whose coordinates are measured from poses or from other coordinates.
    pub measured: Vec<usize>,
    /// Whether any of those has limits.
    pub has_measured_limits: bool,
    /// The coordinates outside the tree whose laws read their rate, and that have no momentum to keep it.
    pub rate_readers: Vec<usize>,
    /// The joints outside the tree that lock rows.
    pub closures: Vec<usize>,
    /// The links whose rates are not among the island's coordinates.
    pub unrated: Vec<usize>,
    /// For each moving body, the joint that places it.
    bearings: Vec<Option<TreeJoint>>,
    /// The links that need coordinates which the island does not keep.
    untracked: Vec<usize>,
    order: Vec<(u32, usize)>,
}

impl Forest {
    pub fn rebuild(&mut self, data: &Data) {
        let plan = &data.plan;
        self.is_suited = 6 * plan.moving() <= MOST_FREEDOMS + plan.units.len();
        if !self.is_suited {
            return;
        }
        self.tree.clear();
        self.untracked.clear();
        self.integrals.clear();
        self.freedoms.clear();
        self.freedoms.resize(plan.coordinates.len(), None);
        self.bearings.clear();
        self.bearings.resize(plan.moving(), None);

        // Breadth first, so that the processor overlaps the work on several limbs.
        let places = data.model.places();
        self.order.clear();
        self.order.extend(
            data.moving_bodies().map(|body| places[body].map_or(0, |own| own.depth)).zip(0..),
        );
        self.order.sort_unstable();
        (0..plan.moving()).for_each(|k| self.add_link(data, self.order[k].1));

        let is_bearing = |joint: usize| {
            let mut bodies = plan.slots[plan.joints[joint].slots.range()].iter();
            bodies.any(|&body| matches!(self.bearings.get(body as usize), Some(Some(own)) if own.joint == joint))
        };
        let locks = |joint: usize| {
            plan.joints[joint].rows.range().any(|row| plan.locks.get(row) != Some(&Lock::Off))
        };
        self.closures.clear();
        self.closures.extend((0..plan.joints.len()).filter(|&k| locks(k) && !is_bearing(k)));
        let is_measured = |joint: &&usize| {
            self.freedoms[plan.joints[**joint].coordinates.range()]
                .iter()
                .any(|own| own.is_none_or(|own| !own.is_integral))
        };
        self.measured.clear();
        self.measured.extend(plan.tracked.iter().filter(is_measured));

        let mut measured = self
            .measured
            .iter()
            .flat_map(|&k| &plan.coordinates[plan.joints[k].coordinates.range()]);
        self.has_measured_limits = measured.any(|own| own.properties.limits.is_some());
        let reads_rate = |&k: &usize| {
            let own = &plan.coordinates[k];
            let is_actuated = || data.model.layout().actuators_on(own.index).next().is_some();
            self.freedoms[k].is_none()
                && own.properties.armature == 0.0
                && (own.properties.limits.is_some()
                    || is_actuated()
                    || !plan.joints[own.joint].is_hard)
        };
        self.rate_readers.clear();
        self.rate_readers.extend((0..plan.coordinates.len()).filter(reads_rate));
        let is_rated = |own: TreeJoint| plan.joints[own.joint].tracking >= Tracking::Rows;
        self.unrated.clear();
        self.unrated
            .extend((0..plan.moving()).filter(|&body| !self.bearings[body].is_some_and(is_rated)));

        let free = self.bearings.iter().filter(|own| own.is_none()).count();
        let ties =
            6 * free + self.closures.iter().map(|&k| plan.joints[k].rows.len()).sum::<usize>();
        let most = if ties <= FEW_TIES { MOST_FREEDOMS } else { FEW_FREEDOMS };
        self.is_suited = free < plan.moving() && self.tree.freedom_count() <= most;
    }

    fn add_link(&mut self, data: &Data, body: usize) {
        let (plan, index) = (&data.plan, data.plan.bodies[body] as usize);
        let mass = &data.model.parts().bodies.items[index].mass;
        self.bearings[body] = data.model.places()[index].and_then(|place| {
            let joint =
                plan.joints.partition_point(|joint| (joint.index as usize) < place.branch.joint);
            let bodies = [0, 1].map(|k| plan.slots[plan.joints[joint].slots.start() + k] as usize);
            self.tree
                .add_jointed(
                    bodies,
                    place.branch.slot,
                    plan.joints[joint]
                        .constraint
                        .as_ref()
                        .filter(|_| plan.joints[joint].is_hard)?,
                    mass,
                )
                .ok()?;
            Some(TreeJoint { joint, slot: place.branch.slot })
        });
        // A joint that is soft, or that the tree refuses, stays as rows. A free body that is new to it
        // cannot be refused.
        let Some(bearing) = self.bearings[body] else {
            return drop(self.tree.add_free(body, mass));
        };
        let coordinates = plan.joints[bearing.joint].coordinates;
        for (index, k) in self.tree.freedoms_of(body) {
            let is_integral = !self.tree.is_posed(body, index);
            if !coordinates.is_empty() {
                self.freedoms[coordinates.start() + k] =
                    Some(Freedom { index: index as u16, is_integral });
                self.integrals.extend(
                    is_integral.then_some([(coordinates.start() + k) as u32, index as u32]),
                );
            } else if is_integral && self.untracked.last() != Some(&body) {
                self.untracked.push(body);
            }
        }
    }

    /// The freedom whose integral a coordinate is.
    #[inline]
    pub fn integral_of(&self, coordinate: usize) -> Option<usize> {
        self.freedoms[coordinate].filter(|own| own.is_integral).map(|own| own.index.into())
    }

    /// Writes the tree's coordinates at the start of the step, by freedom. Those that it does not read
    /// stay as they are.
    #[inline]
    pub fn read_coordinates(&self, data: &Data, coordinates: &mut [f64]) {
        let values = &data.now.values[..];
        self.integrals
            .iter()
            .for_each(|&[k, freedom]| coordinates[freedom as usize] = values[k as usize]);
        for &body in &self.untracked {
            let Some(joint) = self.bearings[body].map(|own| &data.plan.joints[own.joint]) else {
                continue;
            };
            let (Some(constraint), mut values) = (&joint.constraint, [0.0; 6]) else { continue };
            let context = data.moment(&data.now.poses, data.now.time).context(&data.plan, joint);
            constraint.coordinate_values(&context, &mut values[..constraint.coordinates().len()]);
            self.tree.freedoms_of(body).for_each(|(freedom, k)| coordinates[freedom] = values[k]);
        }
    }

    /// Writes the row forces with which a body's joint puts `load` on it, at these poses.
    #[inline(always)]
    pub fn bear(
        &self,
        data: &Data,
        poses: &[BodyPose],
        body: usize,
        load: &Wrench,
        forces: &mut [f64],
    ) {
        let Some(TreeJoint { joint, slot }) = self.bearings[body] else { return };
        let joint = &data.plan.joints[joint];
        let context = Context::new(poses, &data.plan.slots[joint.slots.range()])
            .with_last_coordinates(&data.now.values[joint.coordinates.range()]);
        let on_second = match slot {
            1 => *load,
            _ => -load.shifted(&(context.body(1).center() - context.body(0).center())),
        };
        if let Some(constraint) = &joint.constraint {
            constraint.row_forces(&context, &on_second, &mut forces[joint.rows.range()]);
        }
    }
}
