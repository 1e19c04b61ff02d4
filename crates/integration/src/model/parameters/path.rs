//! What a parameter's path names.

use crate::{Actuator, ActuatorId, CoordinateId, Error, Model};

const KINDS: [&str; 4] = ["body", "geom", "joint", "actuator"];

pub(super) enum Parameter {
    Gravity,
    /// A link, by its index among the frames.
    Link(usize, LinkField),
    /// The colliders of one name, of which there is at least one.
    Geom(Vec<usize>, GeomField),
    /// One coordinate, or all those of a joint.
    Joint(Vec<CoordinateId>, JointField),
    Actuator(ActuatorId, ActuatorField),
}

macro_rules! fields {
    ($($type:ident = $kind:literal { $($variant:ident = $word:literal),* })*) => {$(
        #[derive(Clone, Copy, PartialEq, Eq)]
        pub(super) enum $type {
            $($variant),*
        }

        impl $type {
            fn named(word: &str) -> Result<Self, Error> {
                match word {
                    $($word => Ok(Self::$variant),)*
                    _ => Err(Error::unknown_name(concat!($kind, " parameter"), word, [$($word),*])),
                }
            }
        }
    )*};
}

fields! {
    LinkField = "body" { Mass = "mass", Center = "center", Inertia = "inertia", Position = "position" }
    GeomField = "geom" { Friction = "friction", Restitution = "restitution", Size = "size" }
    JointField = "joint" {
        Damping = "damping", Armature = "armature", Friction = "friction", Stiffness = "stiffness",
        Range = "range"
    }
    ActuatorField = "actuator" {
        Gain = "gain", Bias = "bias", Gear = "gear", Range = "range", ForceRange = "force_range"
    }
}

impl ActuatorField {
    pub fn of(self, actuator: &mut Actuator) -> &mut [f64] {
        match self {
            Self::Gain => &mut actuator.gain,
            Self::Bias => &mut actuator.bias,
            Self::Gear => std::slice::from_mut(&mut actuator.gear),
            Self::Range => &mut actuator.control_range,
            Self::ForceRange => &mut actuator.force_range,
        }
    }
}

impl Parameter {
    /// A name may itself hold slashes. If the path names nothing, the error offers a whole path.
    pub fn at(model: &Model, path: &str) -> Result<Self, Error> {
        let mut pieces = match path.split_once('/') {
            Some((kind, rest)) => {
                rest.rsplit_once('/').map_or([kind, rest, ""], |(a, b)| [kind, a, b])
            }
            None if path == "gravity" => return Ok(Self::Gravity),
            None => return Err(unknown(path, Some("gravity".to_owned()))),
        }
        .map(str::to_owned);
        if !KINDS.contains(&pieces[0].as_str()) {
            // The kind may have been left out.
            let mut whole = KINDS.iter().map(|kind| format!("{kind}/{path}"));
            if let Some(meant) = whole.find(|whole| Self::at(model, whole).is_ok()) {
                return Err(unknown(path, Some(meant)));
            }
        }
        // Each pass mends the kind, the name or the field.
        for pass in 0..=pieces.len() {
            let (place, nearest) = match Self::of(model, &pieces) {
                Ok(parameter) if pass == 0 => return Ok(parameter),
                Ok(_) => return Err(unknown(path, Some(pieces.join("/")))),
                Err((place, Error::UnknownName { nearest: Some(nearest), .. })) => (place, nearest),
                Err((_, error @ Error::Invalid { .. })) if pass == 0 => return Err(error),
                Err(_) => break,
            };
            pieces[place] = nearest;
        }
        Err(unknown(path, None))
    }

    /// An error comes with the place of the piece that caused it.
    fn of(model: &Model, [kind, name, field]: &[String; 3]) -> Result<Self, (usize, Error)> {
        let (parts, in_name, in_field) = (model.parts(), |error| (1, error), |error| (2, error));
        Ok(match kind.as_str() {
            "body" => {
                let link = parts.link_named(name).and_then(|id| parts.frames.index(id));
                Self::Link(link.map_err(in_name)?, LinkField::named(field).map_err(in_field)?)
            }
            "geom" => {
                let field = GeomField::named(field).map_err(in_field)?;
                Self::Geom(colliders(model, name, field).map_err(in_name)?, field)
            }
            "joint" => {
                let field = JointField::named(field).map_err(in_field)?;
                Self::Joint(coordinates(model, name, field).map_err(in_name)?, field)
            }
            "actuator" => {
                let id = model.actuator_named(name).map_err(in_name)?;
                let field = ActuatorField::named(field).map_err(in_field)?;
                let is_law = matches!(field, ActuatorField::Gain | ActuatorField::Bias);
                if is_law && model.actuator(id).is_ok_and(|own| own.muscle.is_some()) {
                    let cause = "is a muscle, whose force follows its curves and no gain or bias";
                    return Err(in_field(Error::invalid(format!("actuator {name:?}"), cause)));
                }
                Self::Actuator(id, field)
            }
            _ => return Err((0, Error::unknown_name("", kind, KINDS))),
        })
    }
}

fn unknown(path: &str, nearest: Option<String>) -> Error {
    Error::UnknownName { kind: "parameter", name: path.to_owned(), nearest }
}

/// All the shapes of a URDF link have its name and one surface, but each its own size.
fn colliders(model: &Model, name: &str, field: GeomField) -> Result<Vec<usize>, Error> {
    let names = model.colliders().map(|(_, collider)| collider.name.as_str());
    let named = names.clone().enumerate().filter(|entry| entry.1 == name && !name.is_empty());
    let most = if field == GeomField::Size { 1 } else { usize::MAX };
    let found: Vec<usize> = named.map(|entry| entry.0).take(most).collect();
    if found.is_empty() { Err(Error::unknown_name("geom", name, names)) } else { Ok(found) }
}

/// The coordinate of this name, or else those of a joint that has several: `NAME.0`, `NAME.x` and so
/// on. The range of a ball joint from MJCF is that of its `NAME.angle`.
fn coordinates(model: &Model, name: &str, field: JointField) -> Result<Vec<CoordinateId>, Error> {
    let with = |suffixes: &[&str]| -> Vec<CoordinateId> {
        let fits = |own: &str| own.strip_prefix(name).is_some_and(|rest| suffixes.contains(&rest));
        model.coordinates().filter(|(_, item)| fits(&item.name)).map(|entry| entry.0).collect()
    };
    if let Some(&own) = with(&[""]).first() {
        return Ok(vec![own]);
    }
    match (with(&[".0", ".1", ".2", ".3", ".4", ".5", ".x", ".y", ".z"]), field) {
        (several, _) if several.is_empty() => model.coordinate_named(name).map(|id| vec![id]),
        (_, JointField::Range) => {
            Some(with(&[".angle"])).filter(|angle| !angle.is_empty()).ok_or_else(|| {
                Error::invalid(
                    format!("joint {name:?}"),
                    "has several coordinates, and no range of its own",
                )
            })
        }
        (several, _) => Ok(several),
    }
}
