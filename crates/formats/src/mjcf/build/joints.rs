//! What a `<joint>` allows, and the limits, springs and friction on it.

use linkwork_integration::constraints::RotationAngle;
use linkwork_integration::{self as model, BodyId, Coordinate, CoordinateId};
use linkwork_math::{Pose, Vec3};

use super::{Assembly, refused};
use crate::Result;
use crate::mjcf::read::{Attributes, Part};
use crate::tree::{self, JointKind};

pub(super) struct Joint {
    pub kind: JointKind,
    /// In the body's frame.
    pub anchor: Vec3,
    pub axis: Vec3,
    /// In metres or radians: its value in the file's pose, where its spring is slack, its range.
    pub reference: f64,
    pub spring_reference: f64,
    pub range: Option<[f64; 2]>,
    /// A free joint has six only if it has mechanics of its own.
    pub coordinates: Vec<CoordinateId>,
    /// The angle of a ball joint that has a range.
    pub ball_limit: Option<CoordinateId>,
    has_mechanics: bool,
}

impl Joint {
    pub(super) fn read(part: &Part) -> Result<Self> {
        let attributes = part.attributes;
        let kind = match attributes.keyword("type", &["hinge", "slide", "ball", "free"])? {
            _ if attributes.element.tag() == "freejoint" => JointKind::Free,
            Some("free") => JointKind::Free,
            Some("ball") => JointKind::Ball,
            Some("slide") => JointKind::Slide,
            _ => JointKind::Hinge,
        };
        let is_scalar = matches!(kind, JointKind::Hinge | JointKind::Slide);
        let unit = if kind == JointKind::Slide { 1.0 } else { part.spec.compiler.angle_unit };
        let scalar =
            |name| attributes.number(name, 0.0).map(|x| if is_scalar { x * unit } else { 0.0 });
        let axis = match attributes.array("axis")? {
            Some(axis) if is_scalar => attributes.unit_vector("axis", axis.into())?,
            _ => Vec3::z(),
        };
        let range = match kind {
            JointKind::Free => None,
            _ => attributes.limits("limited", "range")?,
        };
        let mut has_mechanics = false;
        for name in ["armature", "damping", "stiffness", "frictionloss", "springdamper"] {
            has_mechanics |= attributes.list(name)?.into_iter().flatten().any(|x| x != 0.0);
        }
        let anchor = Vec3::from(attributes.array("pos")?.unwrap_or_default());
        let anchor = part.frame.translation.vector + part.frame.rotation * anchor;
        Ok(Self {
            kind,
            anchor: if kind == JointKind::Free { Vec3::zeros() } else { anchor },
            axis: part.frame.rotation * axis,
            reference: scalar("ref")?,
            spring_reference: scalar("springref")?,
            range: range.map(|range| range.map(|end| end * unit)),
            coordinates: Vec::new(),
            ball_limit: None,
            has_mechanics,
        })
    }

    /// The elementary motions of the joint of a body at `pose` in the world. A free joint with
    /// mechanics of its own becomes slides along the world's axes and a ball.
    pub(super) fn motions(&self, name: &str, pose: &Pose) -> Vec<tree::Joint> {
        let Self { kind, anchor, axis, reference, .. } = *self;
        let whole = tree::Joint { name: name.to_owned(), kind, anchor, axis, reference };
        if kind != JointKind::Free || !self.has_mechanics {
            return vec![whole];
        }
        let slides = [0, 1, 2].map(|i| tree::Joint {
            name: format!("{name}.{}", ["x", "y", "z"][i]),
            kind: JointKind::Slide,
            axis: pose.rotation.inverse() * Vec3::ith(i, 1.0),
            ..whole
        });
        slides.into_iter().chain([tree::Joint { kind: JointKind::Ball, ..whole }]).collect()
    }

    /// The coordinate of a hinge or a slide.
    pub(super) fn scalar(&self) -> Option<CoordinateId> {
        (self.coordinates.len() == 1).then(|| self.coordinates[0])
    }
}

impl<'a> Assembly<'a, '_> {
    pub(super) fn add_joint_mechanics(&mut self) -> Result<()> {
        for (index, part) in self.tree.joints.iter().enumerate() {
            let Joint { kind, spring_reference, range, .. } = self.joints[index];
            let range = range.filter(|_| self.settings.limits);
            for id in self.joints[index].coordinates.clone() {
                self.set_mechanics(id, part.attributes, [spring_reference; 2])?;
                if kind != JointKind::Ball {
                    self.set_limits(id, part.attributes, range)?;
                }
            }
            if let (JointKind::Ball, Some([_, angle])) = (kind, range) {
                self.limit_ball(index, angle - part.attributes.number("margin", 0.0)?)?;
            }
        }
        Ok(())
    }

    pub(super) fn coordinate(
        &mut self,
        id: CoordinateId,
        cause: Attributes,
    ) -> Result<&mut Coordinate> {
        let joint = self.builder.joint_mut(id.joint()).map_err(refused(cause.element))?;
        Ok(&mut joint.coordinates[id.index()])
    }

    /// The armature, damping, spring and dry friction that joints and tendons share.
    pub(super) fn set_mechanics(
        &mut self,
        id: CoordinateId,
        attributes: Attributes<'a>,
        rest: [f64; 2],
    ) -> Result<()> {
        let stiffness =
            self.linear_term(attributes, "stiffness")? * f64::from(self.settings.springs);
        let damping = self.linear_term(attributes, "damping")? * f64::from(self.settings.dampers);
        let friction =
            attributes.non_negative("frictionloss", 0.0)? * f64::from(self.settings.dry_friction);
        let coordinate = self.coordinate(id, attributes)?;
        coordinate.armature = attributes.non_negative("armature", 0.0)?;
        (coordinate.stiffness, coordinate.rest) = (stiffness, rest);
        (coordinate.damping, coordinate.friction) = (damping, friction);
        Ok(())
    }

    /// The first coefficient of a polynomial spring or damper.
    pub(super) fn linear_term(&mut self, attributes: Attributes<'a>, name: &str) -> Result<f64> {
        let [linear, quadratic, cubic] = attributes.leading(name, [0.0; 3])?;
        if quadratic != 0.0 || cubic != 0.0 {
            self.warnings.add(attributes.element, format!("only the linear term of {name} acts"));
        }
        if name == "damping" && linear < 0.0 {
            self.warnings.add(attributes.element, "negative damping adds energy, and is left out");
            return Ok(0.0);
        }
        attributes.check_non_negative(name, linear)
    }

    /// A limit in MuJoCo pushes back from `margin` before its end, so a hard one belongs there.
    pub(super) fn set_limits(
        &mut self,
        id: CoordinateId,
        attributes: Attributes,
        range: Option<[f64; 2]>,
    ) -> Result<()> {
        let margin = attributes.number("margin", 0.0)?;
        self.coordinate(id, attributes)?.limits = range.map(|[lower, upper]| {
            let margin = margin.min((upper - lower) / 2.0);
            [lower + margin, (upper - margin).max(lower + margin)]
        });
        Ok(())
    }

    /// The two bodies of a ball joint, each with the child's frame as it is in the file's pose.
    pub(super) fn ball_frames(&self, index: usize) -> Result<[(BodyId, Pose); 2]> {
        let part = &self.tree.joints[index];
        let refused = refused(part.attributes.element);
        let owner =
            self.builder.joint(self.joints[index].coordinates[0].joint()).map_err(&refused)?;
        let bodies = [owner.bodies()[0], owner.bodies()[1]];
        let frames = self.builder.joint_frames(bodies, &self.tree.bodies[part.body].world_pose);
        frames.map(|frames| [0, 1].map(|k| (bodies[k], frames[k]))).map_err(refused)
    }

    /// Bounds the angle of a ball joint's rotation, whatever its axis.
    fn limit_ball(&mut self, index: usize, angle: f64) -> Result<()> {
        let ([(a, first), (b, second)], part) =
            (self.ball_frames(index)?, &self.tree.joints[index]);
        let name = format!("{}.angle", super::name_or(&part.name, "joint", index));
        let limit = model::Joint::new(name, &[a, b], RotationAngle::new(first, second));
        let limit = limit.with_limits(f64::NEG_INFINITY, angle.max(0.0));
        let limit = self.builder.add_joint(limit).map_err(refused(part.attributes.element))?;
        self.joints[index].ball_limit = Some(limit.into());
        Ok(())
    }

    /// `springdamper` asks for a time constant and a damping ratio, given the inertia at rest.
    pub(super) fn tune_spring_dampers(&mut self) -> Result<()> {
        for (index, part) in self.tree.joints.iter().enumerate() {
            let [time, ratio] = part.attributes.array("springdamper")?.unwrap_or_default();
            if time <= 0.0 || ratio <= 0.0 {
                continue;
            }
            let (ids, mut total) = (self.joints[index].coordinates.clone(), 0.0);
            for &id in &ids {
                total += self.response(id, part.attributes.element)?.inverse_inertia;
            }
            let inertia = ids.len() as f64 / total;
            let (springs, dampers) = (self.settings.springs, self.settings.dampers);
            let replaced = self.linear_term(part.attributes, "damping")? * f64::from(dampers);
            for id in ids {
                let coordinate = self.coordinate(id, part.attributes)?;
                let of_actuators = coordinate.damping - replaced;
                coordinate.stiffness = f64::from(springs) * inertia / (time * ratio).powi(2);
                coordinate.damping = of_actuators + f64::from(dampers) * 2.0 * inertia / time;
            }
        }
        Ok(())
    }
}
