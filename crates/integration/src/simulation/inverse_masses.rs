//! The inverse masses by which an [`Impedance`](crate::Impedance) scales its rows: means of the diagonal of J M⁻¹ Jᵀ at
//! the model's starting pose, as MJCF defines them. They are worked out when a soft row first asks.

use linkwork_math::{Mat3, Vec3};

use super::Simulation;
use crate::{CoordinateId, Error, Joint, JointId, Model};

/// A centre of mass within this distance of its link's origin is at it, m.
const CENTERED: f64 = 1e-6;

pub(crate) struct InverseMasses {
    /// For each collider, that of its link's centre of mass.
    #[cfg_attr(not(feature = "collision"), allow(dead_code))]
    pub of_colliders: Vec<f64>,
    /// For each joint that has an impedance, that of its lengths and that of its angles.
    pub of_joints: Vec<[f64; 2]>,
    /// For each coordinate whose limits have one.
    pub of_limits: Vec<f64>,
}

impl InverseMasses {
    /// Where the tree is singular there is none, and zero stands for it.
    pub fn new(model: &Model) -> Self {
        let start = Start::new(Simulation::new(model));
        let known = |value: f64| if value.is_finite() { value.max(0.0) } else { 0.0 };
        let of_joint = |(_, joint): (JointId, &Joint)| match joint.impedance {
            [None, None] => [0.0; 2],
            _ => start.of_joint(joint).unwrap_or_default().map(known),
        };
        let of_limit = |(id, own): (_, &crate::Coordinate)| {
            let found = own.limit_impedance.and_then(|_| start.of_coordinate(id).ok());
            found.map_or(0.0, known)
        };
        let links = model.hierarchy().link_of_collider.iter();
        Self {
            of_colliders: links.map(|&link| known(start.of_links[link][0])).collect(),
            of_joints: model.joints().map(of_joint).collect(),
            of_limits: model.coordinates().map(of_limit).collect(),
        }
    }
}

/// A model at its starting pose.
struct Start {
    simulation: Simulation,
    /// For each link and then the world, that of its centre of mass and that of its rotation.
    of_links: Vec<[f64; 2]>,
    /// For each entry of `qvel`.
    diagonal: Vec<f64>,
}

impl Start {
    fn new(simulation: Simulation) -> Self {
        let model = simulation.model();
        let (space, frames) = (model.joint_space(), &model.parts().frames.items);
        let center = |(id, frame): (_, &crate::Frame)| {
            let local = match frame.kind {
                crate::FrameKind::Link(own) => own.center.into(),
                _ => frame
                    .pose
                    .inverse_transform_point(&model.body(frame.body).ok()?.mass.center.into()),
            };
            Some((simulation.carrier(id).ok()?, (simulation.frame_pose(id).ok()? * local).coords))
        };
        let centers: Vec<_> = model.frames().map(center).chain([None]).collect();
        let (mut of_links, mut diagonal) = simulation.with_configuration(|tree| {
            let responses = tree.responses(&space.armatures);
            let at =
                |own: &Option<(_, Vec3)>| own.map_or([0.0; 2], |own| responses.at(own.0, &own.1));
            (centers.iter().map(at).collect::<Vec<_>>(), responses.diagonal)
        });
        for (&(joint, first), &body) in space.joints.iter().zip(&space.bodies) {
            let (joint, link) =
                (&model.parts().joints.items[joint], model.hierarchy().first_link[body]);
            let Some(own) = frames.get(link).map(crate::Frame::own_mass) else { continue };
            let products = own.inertia - Mat3::from_diagonal(&own.inertia.diagonal());
            let is_aligned = products.amax() <= CENTERED * own.inertia.amax();
            if joint.is_simple && own.center.amax() < CENTERED && is_aligned {
                of_links[link] = [own.mass.recip(), 0.0];
                diagonal[first..][..joint.coordinates.len()].fill(own.mass.recip());
            }
        }
        Self { simulation, of_links, diagonal }
    }

    /// The sum for a coupling's terms, or for the links that a constraint joins.
    fn of_joint(&self, joint: &Joint) -> Result<[f64; 2], Error> {
        let (model, mut sums) = (self.simulation.model(), [0.0; 2]);
        for (term, _) in joint.terms() {
            sums[0] += self.of_coordinate(*term)?;
        }
        for (slot, &body) in joint.bodies().iter().enumerate() {
            let link = joint.links.get(slot).copied().flatten();
            let link = model.hierarchy().link(model, link.map_or(body.into(), Into::into))?;
            (0..2).for_each(|k| sums[k] += self.of_links[link][k]);
        }
        Ok(sums)
    }

    fn of_coordinate(&self, id: CoordinateId) -> Result<f64, Error> {
        let (model, space) = (self.simulation.model(), self.simulation.model().joint_space());
        if let Some(place) = space.place_of(model, id)? {
            return Ok(self.diagonal[place]);
        }
        // The angle of a ball joint has no axis at the start, so it takes the mean of the three.
        let joint = model.joint(id.joint())?;
        let saved = joint.constraint().and_then(|own| own.save());
        if saved.is_some_and(|own| own.kind == "rotation-angle")
            && let Some(ball) = space.addresses.iter().rfind(|own| own.body == joint.bodies()[1])
        {
            return Ok(
                self.diagonal[ball.qvel.clone()].iter().sum::<f64>() / ball.qvel.len() as f64
            );
        }
        let row = self.simulation.coordinate_row(id)?;
        Ok(self.simulation.with_configuration(|tree| {
            let forces = tree.forces(row);
            tree.solve(&space.armatures, forces.as_slice()).map_or(0.0, |own| own.dot(&forces))
        }))
    }
}
