//! What one `<link>` is made of: its mass, shapes and surface.

use linkwork_integration::Material;
use linkwork_math::MassProperties;

use super::geometry::{Geometry, MeshUse, Shapes};
use super::numbers::non_negative;
use super::{Options, inertial};
use crate::xml::Element;
use crate::{Error, ErrorKind, Result, Warning, number};

/// Gazebo's and MuJoCo's, for the many files that give none.
const DEFAULT_FRICTION: f64 = 1.0;

pub(super) struct Part {
    pub mass: MassProperties,
    pub collisions: Vec<Geometry>,
    pub visuals: Vec<Geometry>,
    pub material: Material,
}

/// What reading a link needs to know besides the link.
pub(super) struct Surroundings<'a> {
    pub options: &'a Options,
    /// The `<mu1>` that a `<gazebo>` element gives the link.
    pub gazebo_friction: Option<Element<'a>>,
    /// Whether the link is fixed to the world.
    pub is_static: bool,
}

impl Part {
    pub(super) fn read(
        link: Element,
        surroundings: &Surroundings,
        shapes: &mut Shapes,
        warnings: &mut Vec<Warning>,
    ) -> Result<Self> {
        let (mut collisions, mut visuals) = (Vec::new(), Vec::new());
        for element in link.children() {
            let (list, usage, is_needed) = match element.tag() {
                "visual" => (&mut visuals, MeshUse::Surface, false),
                "collision" => {
                    let usage = collision_use(link, element, surroundings, warnings);
                    (&mut collisions, usage, surroundings.options.contacts)
                }
                _ => continue,
            };
            let names_mesh = element.descendants().any(|child| child.tag() == "mesh");
            match shapes.read(element, usage, warnings) {
                Ok(geometry) => list.extend(geometry),
                Err(error) if is_needed && names_mesh => return Err(with_remedy(&error, element)),
                Err(error) if is_needed => return Err(error),
                Err(error) if names_mesh || error.kind() == ErrorKind::Unsupported => {
                    warnings
                        .push(element.warning(format!("left out of {link}: {}", error.cause())));
                }
                Err(error) => return Err(error),
            }
        }
        let solids = if collisions.is_empty() { &visuals } else { &collisions };
        let mass = inertial::read(link, solids, warnings)?;
        Ok(Self { mass, collisions, visuals, material: material(link, surroundings)? })
    }
}

/// Bullet's `concave="yes"` keeps a mesh's triangles, which only scenery can do.
fn collision_use(
    link: Element,
    collision: Element,
    &Surroundings { options, is_static, .. }: &Surroundings,
    warnings: &mut Vec<Warning>,
) -> MeshUse {
    if options.concave && options.contacts {
        return if is_static { MeshUse::Scenery } else { MeshUse::Decomposed };
    }
    let flag = collision.attribute("concave").or(link.attribute("concave"));
    let is_concave = flag.is_some_and(|flag| !matches!(flag, "no" | "false" | "0"));
    if is_concave && !is_static {
        warnings.push(
            link.warning(
                "it moves, so its concave mesh collides as a convex hull without --concave",
            ),
        );
    }
    if is_concave && is_static { MeshUse::Surface } else { MeshUse::Convex }
}

fn with_remedy(error: &Error, collision: Element) -> Error {
    let remedy = match error.kind() {
        ErrorKind::Io => {
            "give its package's folder with --package-path or ROS_PACKAGE_PATH, or turn contacts \
             off with --no-contacts"
        }
        _ => "to load the robot without this mesh, turn contacts off with --no-contacts",
    };
    let error_with_remedy = Error::new(error.kind(), format!("{}; {remedy}", error.cause()));
    error_with_remedy.in_file(collision.file()).at_line(error.line().unwrap_or(collision.line()))
}

/// From Bullet's `<contact>`, or else Gazebo's `<mu1>`.
fn material(link: Element, surroundings: &Surroundings) -> Result<Material> {
    let setting = |tag| {
        let element = link.child("contact").and_then(|contact| contact.child(tag));
        element.map(|element| non_negative(element, "value")).transpose()
    };
    let gazebo = surroundings.gazebo_friction.map(|mu| {
        match number::parse(mu.attribute("value").unwrap_or(mu.text())) {
            Ok(value) if value >= 0.0 => Ok(value),
            Ok(_) => Err(mu.invalid("friction must not be negative")),
            Err(cause) => Err(mu.error(ErrorKind::Syntax, cause)),
        }
    });
    let friction = setting("lateral_friction")?.or(gazebo.transpose()?);
    let mut material = Material::with_friction(friction.unwrap_or(DEFAULT_FRICTION));
    material.torsional_friction = setting("spinning_friction")?.unwrap_or(0.0);
    material.rolling_friction = setting("rolling_friction")?.unwrap_or(0.0);
    material.restitution = setting("restitution")?.unwrap_or(0.0).min(1.0);
    Ok(material)
}
