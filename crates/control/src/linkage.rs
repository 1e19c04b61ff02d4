//! Statics of a tree: the joint efforts τ = Jᵀ w that stand for wrenches w on its bodies.

use std::collections::BTreeMap;

use linkwork_integration::constraints::{BodyPose, Context, stacked_jacobian};
use linkwork_integration::{BodyId, Error, JointId, Model, Motion, Simulation};
use linkwork_math::nalgebra::Vector6;
use linkwork_math::{Vec3, Wrench};

use crate::Efforts;

/// The joints that lead out from a base, which is taken to stay still: the world for an arm, or a
/// planted foot for a legged robot. Joints that close loops are left out, and get no effort.
#[derive(Clone, Debug)]
pub struct Linkage {
    base: BodyId,
    /// Each after the one that leads to its inner body.
    branches: Vec<Branch>,
    branch_to: BTreeMap<BodyId, usize>,
}

#[derive(Clone, Copy, Debug)]
struct Branch {
    joint: JointId,
    /// The body farther from the base, and its place in the joint.
    body: BodyId,
    slot: usize,
    inner: Option<usize>,
}

impl Linkage {
    /// The tree that grows from `base`. If that is not a moving body, all such bodies are the base.
    pub fn new(model: &Model, base: BodyId) -> Result<Self, Error> {
        let mut joints_of: BTreeMap<BodyId, Vec<Branch>> = BTreeMap::new();
        let mut tree_joints: Vec<_> = model.tree_coordinates().iter().map(|c| c.joint()).collect();
        tree_joints.sort_unstable();
        for (id, joint) in model.joints() {
            let is_loose = joint.closes_loop || joint.is_target || !joint.is_active;
            let is_weld = joint.rows().len() == 6 && !is_loose;
            if let (&[parent, child], true) =
                (joint.bodies(), is_weld || tree_joints.binary_search(&id).is_ok())
            {
                for (from, body, slot) in [(parent, child, 1), (child, parent, 0)] {
                    joints_of.entry(from).or_default().push(Branch {
                        joint: id,
                        body,
                        slot,
                        inner: None,
                    });
                }
            }
        }
        let mut bases = vec![base];
        if model.body(base)?.motion != Motion::Moving {
            bases =
                model.bodies().filter(|(_, b)| b.motion != Motion::Moving).map(|b| b.0).collect();
        }
        let mut linkage = Self { base, branches: Vec::new(), branch_to: BTreeMap::new() };
        let mut pending: Vec<_> = bases.into_iter().map(|body| (body, None)).collect();
        while let Some((body, inner)) = pending.pop() {
            for branch in joints_of.get(&body).into_iter().flatten() {
                let is_new = branch.body != base && !linkage.branch_to.contains_key(&branch.body);
                if is_new && model.body(branch.body)?.motion == Motion::Moving {
                    pending.push((branch.body, Some(linkage.branches.len())));
                    linkage.branch_to.insert(branch.body, linkage.branches.len());
                    linkage.branches.push(Branch { inner, ..*branch });
                }
            }
        }
        Ok(linkage)
    }

    /// The base, and every body beyond it.
    pub(crate) fn bodies(&self) -> impl Iterator<Item = BodyId> {
        [self.base].into_iter().chain(self.branches.iter().map(|branch| branch.body))
    }

    /// The efforts that carry the weight of every body beyond the base.
    pub fn gravity_compensation(&self, simulation: &Simulation) -> Result<Efforts, Error> {
        let model = simulation.model();
        let lift = |branch: &Branch| {
            let body = model.body(branch.body)?;
            Ok(Wrench::new(-model.gravity() * body.mass.mass * body.gravity_scale, Vec3::zeros()))
        };
        self.efforts(simulation, self.branches.iter().map(lift).collect::<Result<_, Error>>()?)
    }

    /// The efforts that act as `force` would at `point` of `body`, both in the world. If the body
    /// rests against something there, it presses on it with that force.
    pub fn virtual_force(
        &self,
        simulation: &Simulation,
        body: BodyId,
        force: Vec3,
        point: Vec3,
    ) -> Result<Efforts, Error> {
        let arm = point - body_pose(simulation, body)?.center();
        self.virtual_wrench(simulation, body, Wrench::from_force_at(force, &arm))
    }

    /// The efforts that act as `wrench` would on `body`, about its centre of mass in world axes.
    pub fn virtual_wrench(
        &self,
        simulation: &Simulation,
        body: BodyId,
        wrench: Wrench,
    ) -> Result<Efforts, Error> {
        let mut wrenches = vec![Wrench::ZERO; self.branches.len()];
        match self.branch_to.get(&body) {
            Some(&branch) => wrenches[branch] = wrench,
            None if body == self.base => {}
            None => {
                let item = format!("body {:?}", simulation.model().body(body)?.name);
                return Err(Error::invalid(item, "no joints lead to it from the linkage's base"));
            }
        }
        self.efforts(simulation, wrenches)
    }

    /// Passes each branch's wrench, about its body's centre of mass, in towards the base.
    fn efforts(
        &self,
        simulation: &Simulation,
        mut wrenches: Vec<Wrench>,
    ) -> Result<Efforts, Error> {
        let mut efforts = Efforts::new();
        for (index, branch) in self.branches.iter().enumerate().rev() {
            let passed_on = branch.resolve(simulation, &wrenches[index], &mut efforts)?;
            if let Some(inner) = branch.inner {
                wrenches[inner] += passed_on;
            }
        }
        Ok(efforts)
    }
}

impl Branch {
    /// Writes `wrench` as a sum of the joint's six rows, free and locked, keeps the free ones'
    /// share, and returns the wrench about the inner body's centre of mass.
    fn resolve(
        &self,
        simulation: &Simulation,
        wrench: &Wrench,
        efforts: &mut Efforts,
    ) -> Result<Wrench, Error> {
        let joint = simulation.model().joint(self.joint)?;
        let free = joint.coordinates.len();
        let Some(constraint) = joint.constraint().filter(|_| *wrench != Wrench::ZERO) else {
            (0..free).for_each(|k| efforts.accumulate(self.joint.coordinate(k), 0.0));
            return Ok(Wrench::ZERO);
        };
        let poses =
            [body_pose(simulation, joint.bodies()[0])?, body_pose(simulation, joint.bodies()[1])?];
        let mut values = [0.0; 6];
        for (k, coordinate) in joint.coordinates.iter().enumerate() {
            values[k] = simulation.coordinate(self.joint.coordinate(k))? - coordinate.offset;
        }
        let context = Context::new(&poses, &[0, 1]).with_last_coordinates(&values[..free]);
        let load = Vector6::from(<[f64; 6]>::from(*wrench));
        let rows = stacked_jacobian(constraint.as_ref(), &context, self.slot);
        let shares = rows.and_then(|rows| rows.transpose().lu().solve(&load)).ok_or_else(|| {
            Error::invalid(format!("joint {:?}", joint.name), "is at a singular pose")
        })?;
        (0..free).for_each(|k| efforts.accumulate(self.joint.coordinate(k), shares[6 - free + k]));
        Ok(wrench.shifted(&(poses[1 - self.slot].center() - poses[self.slot].center())))
    }
}

fn body_pose(simulation: &Simulation, body: BodyId) -> Result<BodyPose, Error> {
    Ok(BodyPose::new(&simulation.pose(body)?, simulation.model().body(body)?.mass.center))
}
