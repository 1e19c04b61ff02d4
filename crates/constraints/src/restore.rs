//! Rebuilds the built-in constraints from plain data.

use linkwork_math::{Pose, Quat, Vec3, Wrench};
use nalgebra::Quaternion;

use crate::{
    Axis, Ball, Cable, Compound, Constraint, Deflection, Distance, Fixed, Hinge, Obstacle,
    Prescribed, Profile, RotationAngle, Saved, Slider, SwingTwist, Transmission, Universal, Wrap,
};

/// Why saved data is not a built-in constraint.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum RestoreError {
    /// The kind is a user's own, or comes from a newer version.
    #[error("{0:?} is not a built-in kind of constraint")]
    UnknownKind(String),
    /// The parameters do not describe a valid constraint of that kind.
    #[error("a saved {kind} is invalid: {cause}")]
    #[non_exhaustive]
    Invalid {
        /// The kind that was named.
        kind: String,
        /// What is wrong.
        cause: String,
    },
}

/// The built-in constraint whose [`Constraint::save`] gave `saved`. It computes the same bits.
pub fn restore(saved: &Saved) -> Result<Box<dyn Constraint>, RestoreError> {
    let invalid = |cause| RestoreError::Invalid { kind: saved.kind.clone(), cause };
    let mut reader = Reader(&saved.parameters);
    let constraint = reader.constraint(&saved.kind).map_err(invalid)?;
    let constraint = constraint.ok_or_else(|| RestoreError::UnknownKind(saved.kind.clone()))?;
    if !reader.0.is_empty() {
        return Err(invalid(format!("it has {} parameters too many", reader.0.len())));
    }
    constraint.validate().map_err(invalid)?;
    Ok(constraint)
}

/// The parameters that are still to be read.
struct Reader<'a>(&'a [f64]);

impl Reader<'_> {
    fn constraint(&mut self, kind: &str) -> Result<Option<Box<dyn Constraint>>, String> {
        Ok(Some(match kind {
            "ball" => Box::new(Ball::new(self.pose()?, self.pose()?)),
            "fixed" => Box::new(Fixed::new(self.pose()?, self.pose()?)),
            "hinge" => Box::new(Hinge::new(self.pose()?, self.pose()?, self.vector()?)),
            "slider" => Box::new(Slider::new(self.pose()?, self.pose()?, self.vector()?)),
            "universal" => {
                Box::new(Universal::new(self.pose()?, self.pose()?, self.vector()?, self.vector()?))
            }
            "distance" => Box::new(Distance::new(self.vector()?, self.vector()?, self.number()?)),
            "compound" => {
                Box::new(Compound::new(self.pose()?, self.pose()?, self.rest(Self::axis)?))
            }
            "compound-ball" => {
                let (frame_0, frame_1, ball) = (self.pose()?, self.pose()?, self.vector()?);
                Box::new(Compound::new(frame_0, frame_1, self.rest(Self::axis)?).with_ball(ball))
            }
            "swing-twist" => Box::new(SwingTwist::new(self.pose()?, self.pose()?, self.vector()?)),
            "rotation-angle" => Box::new(RotationAngle::new(self.pose()?, self.pose()?)),
            "deflection" => {
                Box::new(Deflection::new(self.pose()?, self.pose()?, self.rest(Self::weights)?))
            }
            "cable" => Box::new(Cable::from_branches(self.rest(Self::branch)?)),
            "wrap" => Box::new(self.wrap()?),
            "thrust" => {
                let (frames, force, torque) = (self.frames()?, self.vector()?, self.vector()?);
                let in_second = [self.index()? != 0, self.index()? != 0];
                Box::new(Transmission::thrust(frames, force, torque, in_second))
            }
            "offset" => {
                Box::new(Transmission::offset(self.frames()?, self.vector()?, self.vector()?))
            }
            "slider-crank" => Box::new(Transmission::slider_crank(self.frames()?, self.number()?)),
            _ => {
                return kind
                    .strip_prefix(Prescribed::PREFIX)
                    .map_or(Ok(None), |of| self.driver(of));
            }
        }))
    }

    /// A [`Prescribed`] on a joint of this kind.
    fn driver(&mut self, kind: &str) -> Result<Option<Box<dyn Constraint>>, String> {
        if kind.starts_with(Prescribed::PREFIX) {
            return Err("it drives another prescribed motion".into());
        }
        let (coordinate, offset) = (self.index()?, self.number()?);
        let (curve, count) = (self.index()?, self.index()?);
        let profile = self.0.split_off(..count).and_then(|all| Profile::from_numbers(curve, all));
        let profile = profile.ok_or("its profile is of no known kind")?;
        let Some(joint) = self.constraint(kind)? else { return Ok(None) };
        Ok(Some(Box::new(Prescribed::new(joint.into(), coordinate, profile).with_offset(offset))))
    }

    fn number(&mut self) -> Result<f64, String> {
        self.0.split_off_first().copied().ok_or_else(|| "it has too few parameters".into())
    }

    fn index(&mut self) -> Result<usize, String> {
        let number = self.number()?;
        let index = number as u32;
        if f64::from(index) == number {
            return Ok(index as usize);
        }
        Err(format!("{number} is not a count or an index"))
    }

    fn vector(&mut self) -> Result<Vec3, String> {
        Ok(Vec3::new(self.number()?, self.number()?, self.number()?))
    }

    fn pose(&mut self) -> Result<Pose, String> {
        let (origin, vector, w) = (self.vector()?, self.vector()?, self.number()?);
        Ok(Pose::from_parts(origin.into(), Quat::new_unchecked(Quaternion::from_parts(w, vector))))
    }

    fn weights(&mut self) -> Result<[f64; 6], String> {
        Ok(Wrench::new(self.vector()?, self.vector()?).into())
    }

    fn frames(&mut self) -> Result<[Pose; 2], String> {
        Ok([self.pose()?, self.pose()?])
    }

    fn wrap(&mut self) -> Result<Wrap, String> {
        let obstacle = match self.index()? {
            0 => Obstacle::Sphere,
            1 => Obstacle::Cylinder,
            other => return Err(format!("{other} is not a kind of obstacle")),
        };
        let (radius, frame) = (self.number()?, (self.index()?, self.pose()?));
        let ends = [(self.index()?, self.vector()?), (self.index()?, self.vector()?)];
        let wrap = Wrap::new(ends, frame, obstacle, radius);
        Ok(if self.0.is_empty() { wrap } else { wrap.on_side(self.index()?, self.vector()?) })
    }

    fn axis(&mut self) -> Result<Axis, String> {
        match (self.index()?, self.vector()?, self.vector()?) {
            (0, _, direction) => Ok(Axis::slide(direction)),
            (1, point, direction) => Ok(Axis::hinge(point, direction)),
            (other, ..) => Err(format!("{other} is not a kind of axis")),
        }
    }

    fn branch(&mut self) -> Result<(f64, Vec<(usize, Vec3)>), String> {
        let (divisor, count) = (self.number()?, self.index()?);
        let points = (0..count).map(|_| Ok((self.index()?, self.vector()?)));
        Ok((divisor, points.collect::<Result<_, String>>()?))
    }

    /// Items up to the end of the parameters.
    fn rest<T>(&mut self, item: fn(&mut Self) -> Result<T, String>) -> Result<Vec<T>, String> {
        std::iter::from_fn(|| (!self.0.is_empty()).then(|| item(self))).collect()
    }
}
