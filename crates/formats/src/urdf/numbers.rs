//! Numeric attributes. Slips that Bullet and Gazebo let pass are read if they have one meaning.

use linkwork_math::nalgebra::Quaternion;
use linkwork_math::{Pose, Quat, Vec3};

use crate::text::quoted;
use crate::xml::Element;
use crate::{ErrorKind, Result, Warning, number};

/// No length, mass or inertia in SI units is larger, and products of these stay finite.
const LARGEST: f64 = 1e30;

const VECTORS: [&str; 5] = ["xyz", "rpy", "size", "scale", "normal"];
const SCALARS: [&str; 16] = [
    "value",
    "lower",
    "upper",
    "effort",
    "damping",
    "friction",
    "radius",
    "length",
    "multiplier",
    "offset",
    "ixx",
    "ixy",
    "ixz",
    "iyy",
    "iyz",
    "izz",
];

/// The `<origin>` child: a position, and turns about the fixed x, y and z axes in that order or,
/// since URDF 1.1, a quaternion.
pub(super) fn origin(holder: Element) -> Result<Pose> {
    let Some(origin) = holder.child("origin") else { return Ok(Pose::identity()) };
    let rotation = match (vector(origin, "rpy")?, origin.attribute("quat_xyzw")) {
        (Some(rpy), _) => Quat::from_euler_angles(rpy.x, rpy.y, rpy.z),
        (None, Some(_)) => quaternion(origin)?,
        (None, None) => Quat::identity(),
    };
    Ok(Pose::from_parts(vector(origin, "xyz")?.unwrap_or_default().into(), rotation))
}

fn quaternion(origin: Element) -> Result<Quat> {
    let [x, y, z, w] = origin.array("quat_xyzw")?.unwrap_or_default();
    let unit = Quat::try_new(Quaternion::new(w, x, y, z), 1e-14).filter(|q| q.norm() > 0.5);
    unit.ok_or_else(|| origin.invalid("quat_xyzw is zero or too large, and so is no rotation"))
}

pub(super) fn vector(element: Element, name: &str) -> Result<Option<Vec3>> {
    Ok(array::<3>(element, name, moderate)?.map(Vec3::from))
}

pub(super) fn scalar(element: Element, name: &str) -> Result<Option<f64>> {
    Ok(array(element, name, moderate)?.map(|[value]| value))
}

/// A number that may be infinite.
pub(super) fn bound(element: Element, name: &str) -> Result<Option<f64>> {
    Ok(array(element, name, number::parse_bound)?.map(|[value]| value))
}

/// A number that is zero where it is absent.
pub(super) fn non_negative(element: Element, name: &str) -> Result<f64> {
    match scalar(element, name)?.unwrap_or(0.0) {
        value if value >= 0.0 => Ok(value),
        _ => Err(element.invalid(format!("{name} must not be negative"))),
    }
}

/// A warning for each slip in the links and joints.
pub(super) fn slips(robot: Element) -> Vec<Warning> {
    let described = robot.children().filter(|child| matches!(child.tag(), "link" | "joint"));
    let mut warnings = Vec::new();
    for element in described.flat_map(Element::descendants) {
        if element.attribute("rpy").and(element.attribute("quat_xyzw")).is_some() {
            warnings.push(element.warning("it has both rpy and quat_xyzw; rpy is used"));
        }
        warnings.extend(element.attributes().filter_map(|(name, text)| {
            let meant = quoted(&corrected(name, text)?);
            Some(element.warning(format!("{name}={} is read as {meant}", quoted(text))))
        }));
    }
    warnings
}

type Parsed = std::result::Result<f64, String>;

fn moderate(token: &str) -> Parsed {
    let value = number::parse(token)?;
    if value.abs() > LARGEST {
        return Err(format!("{} is past the limit of {LARGEST:e}", quoted(token)));
    }
    Ok(value)
}

fn array<const N: usize>(
    element: Element,
    name: &str,
    parse: fn(&str) -> Parsed,
) -> Result<Option<[f64; N]>> {
    let Some(text) = element.attribute(name) else { return Ok(None) };
    let values = number::parse_list(corrected(name, text).as_deref().unwrap_or(text), parse)
        .map_err(|cause| element.error(ErrorKind::Syntax, format!("{name}: {cause}")))?;
    let wrong_count = |found: Vec<f64>| {
        let wanted = if N == 1 { "one number" } else { "three numbers" };
        element.invalid(format!("{name} needs {wanted} but has {}", found.len()))
    };
    values.try_into().map(Some).map_err(wrong_count)
}

/// What a malformed attribute can only have meant.
fn corrected(name: &str, text: &str) -> Option<String> {
    let count = if VECTORS.contains(&name) { 3 } else { SCALARS.contains(&name).then_some(1)? };
    let mut words: Vec<&str> = text.split_whitespace().collect();
    let is_complete = |words: &[&str]| {
        words.len() == count && words.iter().all(|word| number::parse_bound(word).is_ok())
    };
    if is_complete(&words) {
        return None;
    }
    // $(optenv NAME DEFAULT) outlives xacro in some files, and stands for its default.
    if words.first() == Some(&"$(optenv") {
        words = text.trim_end().strip_suffix(')')?.split_whitespace().skip(2).collect();
    }
    for word in &mut words {
        // A comma after a number separates it; one inside it would be a decimal comma.
        *word = word.strip_suffix(',').filter(|_| count == 3).unwrap_or(word);
        *word = word.strip_suffix(['.', 'f']).filter(|rest| rest.contains('.')).unwrap_or(word);
    }
    match (name, words.as_slice()) {
        ("scale", &[uniform]) => words = vec![uniform; 3],
        ("scale", [_, _, _, "1"]) | ("rpy", [_, _, _, "0"]) => words.truncate(3),
        _ => {}
    }
    is_complete(&words).then(|| words.join(" "))
}
