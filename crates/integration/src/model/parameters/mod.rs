//! A model's numbers by path, such as `body/trunk/mass`.

mod links;
mod path;

use linkwork_collision::Shape;
use linkwork_math::Vec3;

use crate::error::{Check, about, finite, require};
use crate::{CoordinateId, Error, Model, ModelBuilder};
use path::{ActuatorField, GeomField, JointField, LinkField, Parameter};

const UNLIMITED: [f64; 2] = [f64::NEG_INFINITY, f64::INFINITY];

/// What a parameter is, as far as its derivatives care.
#[derive(Clone, Copy, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum ParameterKind {
    Mass,
    Inertia,
    /// It moves or reshapes colliders, or the centre about which they turn.
    Geometry,
    Other,
}

impl Model {
    #[doc(hidden)]
    pub fn parameter_kind(&self, path: &str) -> Result<ParameterKind, Error> {
        Ok(match Parameter::at(self, path)? {
            Parameter::Link(_, LinkField::Mass) => ParameterKind::Mass,
            Parameter::Link(_, LinkField::Inertia) => ParameterKind::Inertia,
            Parameter::Link(_, LinkField::Center | LinkField::Position)
            | Parameter::Geom(_, GeomField::Size) => ParameterKind::Geometry,
            _ => ParameterKind::Other,
        })
    }

    /// The numbers at a path, which is `gravity` or KIND/NAME/FIELD.
    ///
    /// | Kind | Fields |
    /// |---|---|
    /// | `body` | `mass`, `center`, `inertia` (nine numbers), `position` (in the link above) |
    /// | `geom` | `friction`, `restitution`, `size` |
    /// | `joint` | `damping`, `armature`, `friction`, `stiffness`, `range` |
    /// | `actuator` | `gain`, `bias`, `gear`, `range` (of the control), `force_range` |
    pub fn parameter(&self, path: &str) -> Result<Vec<f64>, Error> {
        let parts = self.parts();
        let refuse = |cause| Error::invalid(format!("parameter {path:?}"), cause);
        Ok(match Parameter::at(self, path)? {
            Parameter::Gravity => parts.gravity.as_slice().to_vec(),
            Parameter::Link(link, field) => links::read(self, link, field)?,
            Parameter::Geom(colliders, field) => {
                let mut collider = parts.colliders.items[colliders[0]].clone();
                match field {
                    GeomField::Friction => vec![collider.material.friction],
                    GeomField::Restitution => vec![collider.material.restitution],
                    GeomField::Size => sizes(&mut collider.shape)
                        .map_err(refuse)?
                        .into_iter()
                        .map(|x| *x)
                        .collect(),
                }
            }
            Parameter::Joint(coordinates, field) => {
                let item = parts.coordinate(coordinates[0])?;
                match field {
                    JointField::Damping => vec![item.damping],
                    JointField::Armature => vec![item.armature],
                    JointField::Friction => vec![item.friction],
                    JointField::Stiffness => vec![item.stiffness],
                    JointField::Range => item.limits.unwrap_or(UNLIMITED).to_vec(),
                }
            }
            Parameter::Actuator(id, field) => field.of(&mut self.actuator(id)?.clone()).to_vec(),
        })
    }

    /// This model with other numbers at some [paths](Self::parameter), set in order. It shares this
    /// one's meshes and hulls, and has the same handles.
    ///
    /// Only what a path names changes: a mass leaves the inertia as it is, and a size the mass.
    pub fn with_parameters(
        &self,
        changes: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<[f64]>)>,
    ) -> Result<Self, Error> {
        let mut draft = Draft { model: self, parts: self.to_builder(), is_reshaped: false };
        for (path, values) in changes {
            let (path, values) = (path.as_ref(), values.as_ref());
            about("parameter", path, draft.set(Parameter::at(self, path)?, values))?;
        }
        Self::compile_like(draft.parts, (!draft.is_reshaped).then_some(self))
    }
}

/// A model's parts while they are being changed.
struct Draft<'a> {
    model: &'a Model,
    parts: ModelBuilder,
    /// Whether a collider has changed its shape, or its place beside its body's centre of mass.
    is_reshaped: bool,
}

impl Draft<'_> {
    fn set(&mut self, parameter: Parameter, values: &[f64]) -> Check {
        match parameter {
            Parameter::Gravity => {
                self.parts.gravity = Vec3::from(exactly(values)?);
                finite("gravity", values)
            }
            Parameter::Link(link, field) => links::set(self, link, field, values),
            Parameter::Geom(colliders, field) => {
                colliders.into_iter().try_for_each(|index| self.set_geom(index, field, values))
            }
            Parameter::Joint(coordinates, field) => {
                coordinates.into_iter().try_for_each(|id| self.set_coordinate(id, field, values))
            }
            Parameter::Actuator(id, field) => {
                let actuator = self.parts.actuator_mut(id).map_err(|error| error.to_string())?;
                let own = field.of(actuator);
                // As in MJCF, a gain or a bias may give only its first terms.
                let is_law = matches!(field, ActuatorField::Gain | ActuatorField::Bias);
                let count = if is_law { values.len().clamp(1, own.len()) } else { own.len() };
                has_count(values, count)?;
                own[..count].copy_from_slice(values);
                actuator.check()
            }
        }
    }

    fn set_geom(&mut self, index: usize, field: GeomField, values: &[f64]) -> Check {
        let collider = &mut self.parts.colliders.items[index];
        match field {
            GeomField::Friction => [collider.material.friction] = exactly(values)?,
            GeomField::Restitution => [collider.material.restitution] = exactly(values)?,
            GeomField::Size => {
                let own = sizes(&mut collider.shape)?;
                has_count(values, own.len())?;
                own.into_iter().zip(values).for_each(|(size, value)| *size = *value);
                collider.shape.validate().map_err(|error| error.to_string())?;
                self.is_reshaped = true;
            }
        }
        collider.material.check()
    }

    fn set_coordinate(&mut self, id: CoordinateId, field: JointField, values: &[f64]) -> Check {
        let joint = self.parts.joint_mut(id.joint()).map_err(|error| error.to_string())?;
        let item = &mut joint.coordinates[id.index()];
        match field {
            JointField::Damping => [item.damping] = exactly(values)?,
            JointField::Armature => [item.armature] = exactly(values)?,
            JointField::Friction => [item.friction] = exactly(values)?,
            JointField::Stiffness => [item.stiffness] = exactly(values)?,
            JointField::Range => item.limits = Some(exactly(values)?).filter(|r| *r != UNLIMITED),
        }
        joint.check()
    }
}

/// A primitive's sizes, in MJCF's order.
fn sizes(shape: &mut Shape) -> Result<Vec<&mut f64>, String> {
    match shape {
        Shape::Sphere { radius } => Ok(vec![radius]),
        Shape::Capsule { radius, half_length } | Shape::Cylinder { radius, half_length } => {
            Ok(vec![radius, half_length])
        }
        Shape::Box { half_extents: sizes } | Shape::Ellipsoid { radii: sizes } => {
            Ok(sizes.iter_mut().collect())
        }
        _ => Err("only a sphere, capsule, cylinder, box or ellipsoid has a size".to_owned()),
    }
}

fn has_count(values: &[f64], count: usize) -> Check {
    let plural = if count == 1 { "" } else { "s" };
    require(values.len() == count, &format!("takes {count} number{plural}, not {}", values.len()))
}

fn exactly<const N: usize>(values: &[f64]) -> Result<[f64; N], String> {
    has_count(values, N).map(|()| std::array::from_fn(|k| values[k]))
}
