//! `solref` and `solimp`. Each needs its row's inverse mass in the file's pose, so they come last.

use linkwork_integration::{CoordinateId, Impedance, Joint, Motion};

use super::mobility::InverseMasses;
use super::{Assembly, refused};
use crate::Result;
use crate::mjcf::read::{Attributes, Instance};

impl<'a> Assembly<'a, '_> {
    /// Gives colliders, limits and equalities their impedances.
    pub(super) fn add_impedances(&mut self, masses: &InverseMasses) -> Result<()> {
        for (index, part) in self.tree.geoms.iter().enumerate() {
            let Some(id) = self.colliders[index] else { continue };
            let impedance =
                self.contact_impedance(part.attributes, masses.of_links[part.body][0])?;
            let collider =
                self.builder.collider_mut(id).map_err(refused(part.attributes.element))?;
            collider.material.impedance = Some(impedance);
        }
        for (index, part) in self.tree.joints.iter().enumerate() {
            let limited = self.joints[index].ball_limit.or(self.joints[index].scalar());
            self.soften_limits(limited, part.attributes, |_, _| Ok(masses.of_joints[index]))?;
        }
        for (index, tendon) in self.extras.tendons.iter().enumerate() {
            let inverse_mass = |own: &mut Self, id| own.inverse_mass(id, tendon.attributes.element);
            self.soften_limits(self.tendons[index], tendon.attributes, inverse_mass)?;
        }
        for (index, equality) in self.extras.equalities.iter().enumerate() {
            let Some(id) = self.equalities[index] else { continue };
            let refused = refused(equality.attributes.element);
            let mut joint = self.builder.joint(id).map_err(&refused)?.clone();
            self.soften_equality(&mut joint, equality, masses)?;
            self.builder.replace_joint(id, joint).map_err(refused)?;
        }
        Ok(())
    }

    /// That of a geom or a pair.
    pub(super) fn contact_impedance(
        &mut self,
        own: Attributes<'a>,
        inverse_mass: f64,
    ) -> Result<Impedance> {
        match self.settings.friction.is_some() {
            true => self.impedance(self.option(), ["o_solref", "o_solimp"], inverse_mass),
            false => self.impedance(own, ["solref", "solimp"], inverse_mass),
        }
    }

    pub(super) fn option(&self) -> Attributes<'a> {
        self.tree.bodies[0].spec.settings("option")
    }

    fn impedance(
        &mut self,
        attributes: Attributes<'a>,
        names: [&str; 2],
        inverse_mass: f64,
    ) -> Result<Impedance> {
        let mut own = self.settings.impedance;
        let reference = attributes.leading(names[0], own.reference)?;
        if (reference[0] > 0.0) == (reference[1] > 0.0) {
            own.reference = reference;
        } else {
            let message = format!("{} mixes its two formats, so the default is used", names[0]);
            self.warnings.add(attributes.source(names[0]).unwrap_or(attributes.element), message);
        }
        own.curve = attributes.leading(names[1], own.curve)?;
        // A pose at which the tree is singular gives no inverse mass.
        own.inverse_mass = if inverse_mass.is_finite() { inverse_mass.max(0.0) } else { 0.0 };
        Ok(own)
    }

    fn soften_limits(
        &mut self,
        id: Option<CoordinateId>,
        attributes: Attributes<'a>,
        inverse_mass: impl FnOnce(&mut Self, CoordinateId) -> Result<f64>,
    ) -> Result<()> {
        let Some(id) = id else { return Ok(()) };
        if self.coordinate(id, attributes)?.limits.is_some() {
            let inverse_mass = inverse_mass(self, id)?;
            let impedance =
                self.impedance(attributes, ["solreflimit", "solimplimit"], inverse_mass)?;
            self.coordinate(id, attributes)?.limit_impedance = Some(impedance);
        }
        Ok(())
    }

    fn soften_equality(
        &mut self,
        joint: &mut Joint,
        equality: &Instance<'a>,
        masses: &InverseMasses,
    ) -> Result<()> {
        let (attributes, element) = (equality.attributes, equality.attributes.element);
        let mut sums = [0.0; 2];
        if let Some(coupling) = joint.as_coupling() {
            for &(term, _) in &coupling.terms {
                sums[0] += self.inverse_mass(term, element)?;
            }
        } else {
            for link in self.joined_links(equality)? {
                (0..2).for_each(|k| sums[k] += masses.of_links[link][k]);
            }
        }
        let names = ["solref", "solimp"];
        joint.impedance[0] = Some(self.impedance(attributes, names, sums[0])?);
        if joint.rows().len() == 6 {
            // MuJoCo's error is `torquescale` times the vector part of a quaternion: half the angle.
            let mut angular = self.impedance(attributes, names, sums[1])?;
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
