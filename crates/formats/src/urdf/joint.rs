//! A `<joint>`: its motion, limits, dynamics and the joint that it mimics.

use linkwork_math::{Pose, Quat, Vec3, perpendiculars};

use super::numbers::{bound, non_negative, origin, scalar, vector};
use crate::text::quoted;
use crate::tree::{self, JointKind};
use crate::xml::Element;
use crate::{Result, Warning};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Fixed,
    Revolute,
    Continuous,
    Prismatic,
    Planar,
    Spherical,
    Floating,
}

/// q = multiplier × q of `joint` + offset.
#[derive(Clone, Copy)]
pub(super) struct Mimic<'a> {
    pub joint: &'a str,
    pub multiplier: f64,
    pub offset: f64,
}

pub(super) struct Joint<'a> {
    pub element: Element<'a>,
    pub name: &'a str,
    pub kind: Kind,
    pub parent: &'a str,
    pub child: &'a str,
    origin: Pose,
    axis: Vec3,
    pub range: Option<[f64; 2]>,
    /// The largest force or torque, if the file gives a positive one.
    pub effort: Option<f64>,
    pub damping: f64,
    pub friction: f64,
    pub mimic: Option<Mimic<'a>>,
}

impl<'a> Joint<'a> {
    pub(super) fn read(element: Element<'a>, warnings: &mut Vec<Warning>) -> Result<Self> {
        let link = |tag| match element.child(tag) {
            Some(end) => end.required("link"),
            None => Err(element.invalid(format!("it has no <{tag}>"))),
        };
        let dynamics = |name| match element.child("dynamics") {
            Some(dynamics) => non_negative(dynamics, name),
            None => Ok(0.0),
        };
        let kind = kind(element)?;
        let mut joint = Self {
            element,
            name: element.required("name")?,
            kind,
            parent: link("parent")?,
            child: link("child")?,
            origin: origin(element)?,
            axis: axis(element, kind)?,
            range: None,
            effort: None,
            damping: dynamics("damping")?,
            friction: dynamics("friction")?,
            mimic: None,
        };
        if joint.has_one_coordinate() {
            joint.read_limit(warnings)?;
            joint.mimic = element.child("mimic").map(mimic).transpose()?;
        } else if kind != Kind::Fixed {
            let unused = ["limit", "mimic"].into_iter();
            let unused = unused.chain((kind == Kind::Floating).then_some("dynamics"));
            for tag in unused.filter(|tag| element.child(tag).is_some()) {
                warnings.push(element.warning(format!("<{tag}> is ignored on this type of joint")));
            }
        }
        Ok(joint)
    }

    pub(super) fn has_one_coordinate(&self) -> bool {
        matches!(self.kind, Kind::Revolute | Kind::Continuous | Kind::Prismatic)
    }

    fn read_limit(&mut self, warnings: &mut Vec<Warning>) -> Result<()> {
        let limit = self.element.child("limit");
        let bound = |name| limit.map_or(Ok(None), |limit| bound(limit, name));
        self.effort = bound("effort")?.filter(|effort| *effort > 0.0 && effort.is_finite());
        if self.kind == Kind::Continuous {
            return Ok(());
        }
        let (lower, upper) = (bound("lower")?, bound("upper")?);
        let range = [lower.unwrap_or(0.0), upper.unwrap_or(0.0)];
        let unlimited_because = match range {
            _ if lower.is_none() && upper.is_none() => "it has no lower or upper limit",
            // CAD exporters write zeros in every field that the user left empty.
            [0.0, 0.0] if self.effort.is_none() => "its limits and effort are all zero",
            [lower, upper] if lower > upper => "its lower limit is above its upper limit",
            _ => {
                self.range = Some(range);
                return Ok(());
            }
        };
        warnings.push(self.element.warning(format!("{unlimited_because}, so it moves freely")));
        Ok(())
    }

    /// The child link's frame in the parent's, when the joint's one coordinate is `q`.
    pub(super) fn pose_at(&self, q: f64) -> Pose {
        let mut pose = self.origin;
        match self.kind {
            Kind::Revolute | Kind::Continuous => {
                pose.rotation *= Quat::from_scaled_axis(self.axis * q)
            }
            Kind::Prismatic => pose.translation.vector += pose.rotation * self.axis * q,
            _ => {}
        }
        pose
    }

    /// The joint's elementary motions, for a child that is built at the coordinate `q`.
    pub(super) fn motions(&self, q: f64) -> Vec<tree::Joint> {
        let motion = |suffix: &str, kind, axis| tree::Joint {
            name: format!("{}{suffix}", self.name),
            kind,
            anchor: Vec3::zeros(),
            axis,
            reference: q,
        };
        match self.kind {
            Kind::Fixed => vec![],
            Kind::Revolute | Kind::Continuous => vec![motion("", JointKind::Hinge, self.axis)],
            Kind::Prismatic => vec![motion("", JointKind::Slide, self.axis)],
            Kind::Spherical => vec![motion("", JointKind::Ball, self.axis)],
            Kind::Floating => vec![motion("", JointKind::Free, self.axis)],
            Kind::Planar => {
                let [x, y] = perpendiculars(&self.axis);
                vec![
                    motion("_x", JointKind::Slide, x),
                    motion("_y", JointKind::Slide, y),
                    motion("_angle", JointKind::Hinge, self.axis),
                ]
            }
        }
    }
}

fn kind(joint: Element) -> Result<Kind> {
    Ok(match joint.required("type")?.trim() {
        "fixed" => Kind::Fixed,
        "revolute" => Kind::Revolute,
        "continuous" => Kind::Continuous,
        "prismatic" => Kind::Prismatic,
        "planar" => Kind::Planar,
        "spherical" | "ball" => Kind::Spherical,
        "floating" => Kind::Floating,
        other => {
            return Err(joint.invalid(format!(
                "the type {} is none of fixed, revolute, continuous, prismatic, planar, \
                 spherical and floating",
                quoted(other)
            )));
        }
    })
}

fn axis(joint: Element, kind: Kind) -> Result<Vec3> {
    let used = !matches!(kind, Kind::Fixed | Kind::Spherical | Kind::Floating);
    let Some(element) = joint.child("axis").filter(|_| used) else { return Ok(Vec3::x()) };
    let axis = vector(element, "xyz")?.unwrap_or_else(Vec3::x);
    axis.try_normalize(1e-100)
        .ok_or_else(|| element.invalid(format!("the axis of {joint} is zero")))
}

fn mimic(element: Element<'_>) -> Result<Mimic<'_>> {
    Ok(Mimic {
        joint: element.required("joint")?,
        multiplier: scalar(element, "multiplier")?.unwrap_or(1.0),
        offset: scalar(element, "offset")?.unwrap_or(0.0),
    })
}
