//! What MJCF has no attribute for. It is given as `<numeric name="linkwork/KIND/NAME/FIELD">` in the
//! section `<custom>`, so that MuJoCo still loads the file.

use linkwork_integration::constraints::Constraint;
use linkwork_integration::{Anisotropy, Compliance, CoordinateId, Joint, JointId};
use linkwork_math::Vec3;
use linkwork_math::nalgebra::{Matrix6, Vector6};

use super::{Assembly, refused};
use crate::Result;
use crate::text::quoted;
use crate::xml::Element;

const FIELDS: &str = "a geom has compliance (2 numbers), static_friction (1) and anisotropy (4); \
    a joint has compliance (2 or 4) and limit_compliance (2); a tendon has limit_compliance; \
    an equality has compliance, and a weld has bushing (12 or 72)";

impl Assembly<'_, '_> {
    pub(super) fn apply_custom(&mut self) -> Result<()> {
        for entry in self.tree.bodies[0].spec.entries("custom") {
            let Some(path) = entry.attribute("name").and_then(|own| own.strip_prefix("linkwork/"))
            else {
                continue;
            };
            let (kind, rest) = path.split_once('/').unwrap_or_default();
            let (name, field) = rest.rsplit_once('/').unwrap_or_default();
            let numbers = entry.numbers("data")?.unwrap_or_default();
            let is_known = match kind {
                "geom" => self.customize_geom(entry, name, field, &numbers)?,
                "joint" | "tendon" | "equality" => {
                    self.customize_joint(entry, [kind, name, field], &numbers)?
                }
                _ => false,
            };
            if !is_known {
                return Err(
                    entry.invalid(format!("its name or its count of numbers is wrong: {FIELDS}"))
                );
            }
        }
        Ok(())
    }

    fn customize_geom(
        &mut self,
        entry: Element,
        name: &str,
        field: &str,
        numbers: &[f64],
    ) -> Result<bool> {
        let index = self.tree.geoms.iter().position(|part| part.name == name);
        let found =
            index.and_then(|index| Some((self.colliders[index]?, self.tree.geoms[index].body)));
        let (id, link) = found.ok_or_else(|| missing(entry, "geom", name))?;
        let material = &mut self.builder.collider_mut(id).map_err(refused(entry))?.material;
        match (field, numbers) {
            ("compliance", &[k, c]) => material.compliance = Some(Compliance::new(k, c)),
            ("static_friction", &[mu]) => material.static_friction = Some(mu),
            ("anisotropy", &[x, y, z, mu]) => {
                let axis = self.placements[link].pose.rotation * Vec3::new(x, y, z);
                material.anisotropy = Some(Anisotropy::new(axis, mu));
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn customize_joint(
        &mut self,
        entry: Element,
        [kind, name, field]: [&str; 3],
        numbers: &[f64],
    ) -> Result<bool> {
        let [locked, limited] =
            self.coordinates_named(kind, name).ok_or_else(|| missing(entry, kind, name))?;
        let spring = |k: usize| Some(Compliance::new(numbers[k], numbers[k + 1]));
        let id = if field == "limit_compliance" { limited } else { locked };
        let joint = self.builder.joint_mut(id.joint()).map_err(refused(entry))?;
        match (kind, field, numbers.len()) {
            ("joint" | "tendon", "limit_compliance", 2) => {
                joint.coordinates[id.index()].limit_compliance = spring(0)
            }
            ("joint" | "equality", "compliance", 2) => joint.compliance = [spring(0), None],
            ("joint" | "equality", "compliance", 4) => joint.compliance = [spring(0), spring(2)],
            ("equality", "bushing", 12 | 72) if joint.rows().len() == 6 && joint.is_active => {
                let matrix = |own: &[f64]| match own.len() {
                    6 => Matrix6::from_diagonal(&Vector6::from_row_slice(own)),
                    _ => Matrix6::from_row_slice(own),
                };
                let (stiffness, damping) = numbers.split_at(numbers.len() / 2);
                let Some(weld): Option<&dyn Constraint> = joint.constraint().map(|own| &**own)
                else {
                    return Ok(false);
                };
                let (bodies, frames) =
                    ([0, 1].map(|k| joint.bodies()[k]), [0, 1].map(|k| weld.frame(k)));
                *joint = Joint::bushing(name, bodies, frames, &matrix(stiffness), &matrix(damping))
                    .map_err(refused(entry))?;
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// A coordinate of the model's joint that locks rows for an item, and the one that has its limits.
    fn coordinates_named(&self, kind: &str, name: &str) -> Option<[CoordinateId; 2]> {
        let is_named = |id: &JointId| self.builder.joint(*id).is_ok_and(|own| own.name == name);
        match kind {
            "tendon" => {
                self.tendons.iter().flatten().find(|id| is_named(&id.joint())).map(|&id| [id; 2])
            }
            "equality" => {
                self.equalities.iter().flatten().copied().find(is_named).map(|id| [id.into(); 2])
            }
            _ => {
                let index = self.tree.joints.iter().position(|part| part.name == name);
                index.and_then(|index| {
                    let first = *self.joints[index].coordinates.first()?;
                    Some([first, self.joints[index].ball_limit.unwrap_or(first)])
                })
            }
        }
    }
}

fn missing(entry: Element, kind: &str, name: &str) -> crate::Error {
    entry.invalid(format!("the model has no {kind} {}", quoted(name)))
}
