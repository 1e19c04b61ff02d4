//! Fixed and spatial tendons.

use linkwork_integration::collision::Shape;
use linkwork_integration::constraints::{Cable, Constraint, Obstacle, Wrap};
use linkwork_integration::{BodyId, CoordinateId, Coupling, Joint, Motion};
use linkwork_math::Vec3;

use super::{Assembly, refused};
use crate::Result;
use crate::mjcf::read::{Attributes, Instance};
use crate::xml::Element;

/// The distinct bodies of one constraint.
#[derive(Default)]
struct Slots(Vec<BodyId>);

impl Slots {
    fn of<T>(&mut self, (body, item): (BodyId, T)) -> (usize, T) {
        let slot = self.0.iter().position(|&known| known == body).unwrap_or(self.0.len());
        if slot == self.0.len() {
            self.0.push(body);
        }
        (slot, item)
    }

    fn join(self, name: String, constraint: impl Constraint) -> Joint {
        Joint::new(name, &self.0, constraint)
    }
}

impl<'a> Assembly<'a, '_> {
    pub(super) fn add_tendons(&mut self) -> Result<()> {
        let spring_pose = self.configure(|joint| joint.spring_reference);
        for (index, tendon) in self.extras.tendons.iter().enumerate() {
            let (attributes, name) =
                (tendon.attributes, self.instance_name(tendon, "tendon", index)?);
            let sum = match attributes.element.tag() {
                "fixed" => Some(self.fixed(tendon)?),
                _ => self.spatial(tendon, &name)?,
            };
            let length = sum.map(|sum| self.builder.add_joint(Joint::coupling(name, sum)));
            let length =
                length.transpose().map_err(refused(attributes.element))?.map(CoordinateId::from);
            self.tendons.push(length);
            let Some(length) = length else { continue };
            let rest = match attributes.list("springlength")?.as_deref() {
                None | Some([-1.0] | [-1.0, -1.0]) => [self.measure(length, &spring_pose); 2],
                Some(&[rest]) => [rest; 2],
                Some(&[lower, upper]) if lower <= upper => [lower, upper],
                Some(_) => {
                    return Err(
                        attributes.invalid("springlength", "needs one number, or two in order")
                    );
                }
            };
            self.set_mechanics(length, attributes, rest)?;
            let range = attributes.limits("limited", "range")?.filter(|_| self.settings.limits);
            self.set_limits(length, attributes, range)?;
            let is_cable = attributes.element.tag() == "spatial" && rest[0] == 0.0 && rest[1] > 0.0;
            if is_cable && self.coordinate(length, attributes)?.damping > 0.0 {
                self.warnings.add(attributes.element, "its damping acts even while it is slack");
            }
        }
        Ok(())
    }

    fn fixed(&self, tendon: &Instance<'a>) -> Result<Coupling> {
        let mut terms = Vec::new();
        for term in tendon.spec.sources.children(tendon.attributes.element) {
            if term.tag() == "joint" {
                term.required("coef")?;
                let joint = self.scalar_joint(tendon.scope, term, "joint")?;
                terms.push((joint, Attributes::from(term).number("coef", 0.0)?));
            }
        }
        Ok(Coupling::linear(terms))
    }

    pub(super) fn scalar_joint(
        &self,
        scope: usize,
        user: Element,
        key: &str,
    ) -> Result<CoordinateId> {
        let joint = &self.joints[self.tree.names.require(scope, user, key)?];
        joint.scalar().ok_or_else(|| user.invalid(format!("{key} must be a hinge or a slide")))
    }

    /// Adds each piece of the path whose length can change, and returns the sum of all pieces.
    fn spatial(&mut self, tendon: &Instance<'a>, name: &str) -> Result<Option<Coupling>> {
        let element = tendon.attributes.element;
        let mut path = tendon.spec.sources.children(element);
        path.retain(|step| matches!(step.tag(), "site" | "geom" | "pulley"));
        if !path.iter().any(|step| step.tag() == "site") {
            return Err(element.invalid("its path has no site"));
        }
        let (mut terms, mut constant, mut share) = (Vec::new(), 0.0, 1.0);
        for (k, &step) in path.iter().enumerate() {
            if step.tag() == "pulley" {
                let divisor = step.number("divisor")?.filter(|&divisor| divisor > 0.0);
                share =
                    1.0 / divisor.ok_or_else(|| step.invalid("it needs a divisor above zero"))?;
            } else if let Some(piece) = self.piece(tendon, &path, k, format!("{name}.{k}"))? {
                if piece.bodies().len() > 1 && piece.bodies().iter().any(|&body| self.moves(body)) {
                    terms.push((
                        self.builder.add_joint(piece).map_err(refused(element))?.into(),
                        share,
                    ));
                } else {
                    constant += share * self.measure_at_start(&piece);
                    let is_mocap = |&id: &_| {
                        self.builder.body(id).is_ok_and(|own| own.motion == Motion::Kinematic)
                    };
                    if piece.bodies().len() > 1 && piece.bodies().iter().any(is_mocap) {
                        let message = "a piece between a mocap body and another that no force \
                            moves keeps its starting length";
                        self.warnings.add(element, message);
                    }
                }
            }
        }
        let mut sum = Coupling::linear(terms);
        let Some((_, first)) = sum.terms.first_mut() else { return Ok(None) };
        first[0] = constant;
        Ok(Some(sum))
    }

    /// The straight piece that starts at step `k`, or the wrapped one around it.
    fn piece(
        &self,
        tendon: &Instance,
        path: &[Element],
        k: usize,
        name: String,
    ) -> Result<Option<Joint>> {
        let tag = |k: usize| path.get(k).map_or("pulley", |step| step.tag());
        let (step, mut slots) = (path[k], Slots::default());
        let mut point = |step| self.point(tendon, step, "site").map(|point| slots.of(point));
        match (tag(k.wrapping_sub(1)), step.tag(), tag(k + 1)) {
            (_, "site", "site") => {
                let cable = Cable::new(vec![point(step)?, point(path[k + 1])?]);
                Ok(Some(slots.join(name, cable)))
            }
            ("site", "geom", "site") => {
                let ends = [point(path[k - 1])?, point(path[k + 1])?];
                let wrap = self.wrap(tendon, step, ends, &mut slots)?;
                Ok(Some(slots.join(name, wrap)))
            }
            (_, "geom", _) => Err(step.invalid("in a tendon, it must lie between two sites")),
            ("pulley", _, "pulley") => Err(step.invalid("each branch of a tendon needs two sites")),
            _ => Ok(None),
        }
    }

    fn point(&self, tendon: &Instance, step: Element, key: &str) -> Result<(BodyId, Vec3)> {
        let (body, pose) = self.site(self.tree.names.require(tendon.scope, step, key)?)?;
        Ok((body, pose.translation.vector))
    }

    fn wrap(
        &self,
        tendon: &Instance,
        step: Element,
        ends: [(usize, Vec3); 2],
        slots: &mut Slots,
    ) -> Result<Wrap> {
        let index = self.tree.names.require(tendon.scope, step, "geom")?;
        let geom = &self.geoms[index];
        let (obstacle, radius) = match geom.shape {
            Some(Shape::Sphere { radius }) => (Obstacle::Sphere, radius),
            Some(Shape::Cylinder { radius, .. }) => (Obstacle::Cylinder, radius),
            _ => return Err(step.invalid("a tendon can wrap only a sphere or a cylinder")),
        };
        let frame = slots.of(self.place(self.tree.geoms[index].body, &geom.pose));
        let wrap = Wrap::new(ends, frame, obstacle, radius);
        if Attributes::from(step).reference("sidesite").is_none() {
            return Ok(wrap);
        }
        let (slot, side) = slots.of(self.point(tendon, step, "sidesite")?);
        Ok(wrap.on_side(slot, side))
    }
}
