//! `solref` and `solimp`.

use linkwork_integration::{CoordinateId, Impedance, Joint, Motion};

use super::{Assembly, refused};
use crate::Result;
use crate::mjcf::read::{Attributes, Instance};
use crate::tree::JointKind;

impl<'a> Assembly<'a, '_> {
    /// Gives colliders, limits and equalities their impedances.
    pub(super) fn add_impedances(&mut self) -> Result<()> {
        for (index, part) in self.tree.geoms.iter().enumerate() {
            let Some(id) = self.colliders[index] else { continue };
            let impedance = self.contact_impedance(part.attributes)?;
            let collider =
                self.builder.collider_mut(id).map_err(refused(part.attributes.element))?;
            collider.material.impedance = Some(impedance);
        }
        for (index, part) in self.tree.joints.iter().enumerate() {
            let limited = self.joints[index].ball_limit.or(self.joints[index].scalar());
            self.soften_limits(limited, part.attributes)?;
            let slide =
                self.joints[index].scalar().filter(|_| self.joints[index].kind == JointKind::Slide);
            if let Some(id) = slide.filter(|_| self.is_simple(part.body)) {
                self.builder
                    .joint_mut(id.joint())
                    .map_err(refused(part.attributes.element))?
                    .is_simple = true;
            }
        }
        for (index, tendon) in self.extras.tendons.iter().enumerate() {
            self.soften_limits(self.tendons[index], tendon.attributes)?;
        }
        for (index, equality) in self.extras.equalities.iter().enumerate() {
            let Some(id) = self.equalities[index] else { continue };
            let refused = refused(equality.attributes.element);
            let mut joint = self.builder.joint(id).map_err(&refused)?.clone();
            self.soften_equality(&mut joint, equality)?;
            self.builder.replace_joint(id, joint).map_err(refused)?;
        }
        Ok(())
    }

    /// Whether a body is childless, only slides along its own axes from its origin, has those as its
    /// principal axes, and hangs from the world or from a child of it that has no joint.
    fn is_simple(&self, body: usize) -> bool {
        let (bodies, parent) = (&self.tree.bodies, self.tree.bodies[body].parent);
        let joints = |body: usize| {
            let all = self.tree.joints.iter().zip(&self.joints);
            all.filter(move |(part, _)| part.body == body).map(|(_, joint)| joint)
        };
        let is_plain_slide = |joint: &super::Joint| {
            let is_aligned = joint.axis.iter().filter(|x| x.abs() > 1e-14).count() == 1;
            joint.kind == JointKind::Slide && joint.anchor.amax() < 1e-6 && is_aligned
        };
        bodies[parent].parent == 0
            && self.inertias[body].reported_frame().rotation.angle() < 2e-6
            && joints(body).all(is_plain_slide)
            && joints(parent).next().is_none()
            && bodies.iter().all(|other| other.parent != body)
    }

    /// That of a geom or a pair.
    pub(super) fn contact_impedance(&mut self, own: Attributes<'a>) -> Result<Impedance> {
        match self.settings.friction.is_some() {
            true => self.impedance(self.option(), ["o_solref", "o_solimp"]),
            false => self.impedance(own, ["solref", "solimp"]),
        }
    }

    pub(super) fn option(&self) -> Attributes<'a> {
        self.tree.bodies[0].spec.settings("option")
    }

    fn impedance(&mut self, attributes: Attributes<'a>, names: [&str; 2]) -> Result<Impedance> {
        let mut own = self.settings.impedance;
        let reference = attributes.leading(names[0], own.reference)?;
        if (reference[0] > 0.0) == (reference[1] > 0.0) {
            own.reference = reference;
        } else {
            let message = format!("{} mixes its two formats, so the default is used", names[0]);
            self.warnings.add(attributes.source(names[0]).unwrap_or(attributes.element), message);
        }
        own.curve = attributes.leading(names[1], own.curve)?;
        Ok(own)
    }

    fn soften_limits(
        &mut self,
        id: Option<CoordinateId>,
        attributes: Attributes<'a>,
    ) -> Result<()> {
        let Some(id) = id else { return Ok(()) };
        if self.coordinate(id, attributes)?.limits.is_some() {
            let impedance = self.impedance(attributes, ["solreflimit", "solimplimit"])?;
            self.coordinate(id, attributes)?.limit_impedance = Some(impedance);
        }
        Ok(())
    }

    fn soften_equality(&mut self, joint: &mut Joint, equality: &Instance<'a>) -> Result<()> {
        let attributes = equality.attributes;
        if joint.as_coupling().is_none() {
            joint.links = self.joined_links(equality)?.map(|link| self.placements[link].frame);
        }
        let names = ["solref", "solimp"];
        joint.impedance[0] = Some(self.impedance(attributes, names)?);
        if joint.rows().len() == 6 {
            // MuJoCo's error is `torquescale` times the vector part of a quaternion: half the angle.
            let mut angular = self.impedance(attributes, names)?;
            angular.scale = 0.5 * attributes.number("torquescale", 1.0)?.abs();
            joint.impedance[1] = Some(angular);
        }
        let is_mocap =
            |&body: &_| self.builder.body(body).is_ok_and(|own| own.motion == Motion::Kinematic);
        joint.is_target = joint.bodies().iter().any(is_mocap);
        Ok(())
    }

    /// The two bodies of the file that a connect or a weld names.
    fn joined_links(&self, equality: &Instance) -> Result<[usize; 2]> {
        let find = |key| self.tree.names.find(equality.scope, equality.attributes.element, key);
        let link = |site, body| match find(site)? {
            Some(site) => Ok(self.tree.sites[site].body),
            None => find(body).map(|body| body.unwrap_or(0)),
        };
        Ok([link("site1", "body1")?, link("site2", "body2")?])
    }
}
