//! Equality constraints, as joints that close loops.

use linkwork_integration::constraints::{Ball, Fixed};
use linkwork_integration::{BodyId, CoordinateId, Coupling, Joint};
use linkwork_math::{Pose, Vec3};

use super::probe::Configuration;
use super::{Assembly, refused};
use crate::Result;
use crate::mjcf::read::Instance;

impl Assembly<'_, '_> {
    /// Adds those that start active, or the others.
    pub(super) fn add_equalities(&mut self, are_active: bool) -> Result<()> {
        let start = self.configure(|joint| joint.reference);
        for (index, equality) in self.extras.equalities.iter().enumerate() {
            let (element, name) =
                (equality.attributes.element, self.instance_name(equality, "equality", index)?);
            let joint = match element.tag() {
                _ if equality.attributes.flag("active", true)? != are_active => continue,
                "connect" | "weld" => self.closure(equality, name)?,
                "joint" | "tendon" => self.coupling(equality, name, &start)?,
                _ => continue,
            };
            match joint {
                _ if !self.settings.equalities => {}
                None => {
                    self.warnings.add(element, "what it joins cannot move apart, so it is left out")
                }
                Some(mut joint) => {
                    (joint.closes_loop, joint.bodies_collide) = (true, true);
                    joint.is_active = are_active;
                    self.equalities[index] =
                        Some(self.builder.add_joint(joint).map_err(refused(element))?);
                }
            }
        }
        Ok(())
    }

    fn closure(&self, equality: &Instance, name: String) -> Result<Option<Joint>> {
        let (attributes, element) = (equality.attributes, equality.attributes.element);
        let site = |key| self.site(self.tree.names.require(equality.scope, element, key)?);
        let has_sites = attributes.reference("site1").or(attributes.reference("site2")).is_some();
        let [(a, first), (b, second)] =
            if has_sites { [site("site1")?, site("site2")?] } else { self.anchors(equality)? };
        if a == b || !(self.moves(a) || self.moves(b)) {
            return Ok(None);
        }
        let is_rigid = element.tag() == "weld" && attributes.number("torquescale", 1.0)? != 0.0;
        Ok(Some(match is_rigid {
            true => Joint::new(name, &[a, b], Fixed::new(first, second)),
            false => Joint::new(name, &[a, b], Ball::new(first, second)),
        }))
    }

    /// The two frames that must coincide. A connect's anchor is on its first body, and a weld's
    /// on its second; the other frame is where that one is at the start, unless `relpose` says.
    fn anchors(&self, equality: &Instance) -> Result<[(BodyId, Pose); 2]> {
        let (attributes, element) = (equality.attributes, equality.attributes.element);
        let first = self.tree.names.require(equality.scope, element, "body1")?;
        let second = self.tree.names.find(equality.scope, element, "body2")?.unwrap_or(0);
        if first == second {
            return Err(element.invalid("it joins a body to itself"));
        }
        let anchor = Pose::from(Vec3::from(attributes.array("anchor")?.unwrap_or_default()));
        let second_in_first =
            self.tree.bodies[first].world_pose.inv_mul(&self.tree.bodies[second].world_pose);
        let frames = match attributes.array::<7>("relpose")?.unwrap_or_default() {
            _ if element.tag() == "connect" => {
                element.required("anchor")?;
                [anchor, second_in_first.inv_mul(&anchor)]
            }
            [_, _, _, 0.0, 0.0, 0.0, 0.0] => [second_in_first * anchor, anchor],
            [x, y, z, rotation @ ..] => {
                let rotation = attributes.unit_quaternion("relpose", rotation)?;
                [Pose::from_parts(Vec3::new(x, y, z).into(), rotation), anchor]
            }
        };
        Ok([self.place(first, &frames[0]), self.place(second, &frames[1])])
    }

    /// y − y₀ = Σ aₖ (x − x₀)ᵏ, where y₀ and x₀ are the values at the start.
    fn coupling(
        &self,
        equality: &Instance,
        name: String,
        start: &Configuration,
    ) -> Result<Option<Joint>> {
        let (attributes, element) = (equality.attributes, equality.attributes.element);
        let side = |key: &str| -> Result<Option<CoordinateId>> {
            Ok(match element.tag() {
                "joint" => Some(self.scalar_joint(equality.scope, element, key)?),
                _ => self.tendons[self.tree.names.require(equality.scope, element, key)?],
            })
        };
        let [first, second] = [1, 2].map(|k| format!("{}{k}", element.tag()));
        let follower = side(&first)?;
        let leader = attributes.reference(&second).map_or(Ok(None), |_| side(&second))?;
        let polynomial = attributes.leading("polycoef", [0.0, 1.0, 0.0, 0.0, 0.0])?;
        let mut coupling = Coupling::default();
        let constant = if leader.is_some() { 0.0 } else { polynomial[0] };
        coupling.terms.extend(follower.map(|y| (y, vec![-self.measure(y, start) - constant, 1.0])));
        coupling.terms.extend(
            leader.map(|x| (x, shifted(polynomial, self.measure(x, start)).map(|c| -c).to_vec())),
        );
        coupling.locked = true;
        Ok((!coupling.terms.is_empty()).then(|| Joint::coupling(name, coupling)))
    }
}

/// The coefficients of p(x − origin), by Horner's rule.
fn shifted<const N: usize>(mut coefficients: [f64; N], origin: f64) -> [f64; N] {
    for done in 0..N {
        for k in (done..N - 1).rev() {
            coefficients[k] -= origin * coefficients[k + 1];
        }
    }
    coefficients
}
