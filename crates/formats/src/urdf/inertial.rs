//! A link's `<inertial>`, repaired where no rigid body could have it.

use linkwork_math::{MassProperties, Mat3, Vec3, principal_axes};

use super::geometry::Geometry;
use super::numbers::{origin, scalar};
use crate::xml::Element;
use crate::{Result, Warning};

/// Files round their numbers, so a tensor may miss being physical by this share of its size.
const ROUNDING: f64 = 1e-6;

/// The link's mass in its own frame. It is zero, or positive with a physical inertia.
pub(super) fn read(
    link: Element,
    shapes: &[Geometry],
    warnings: &mut Vec<Warning>,
) -> Result<MassProperties> {
    let Some(inertial) = link.child("inertial") else { return Ok(MassProperties::ZERO) };
    let mass = match inertial.child("mass") {
        Some(mass) => mass.required("value").and_then(|_| scalar(mass, "value"))?.unwrap_or(0.0),
        None => 0.0,
    };
    if mass < 0.0 {
        let line = inertial.child("mass").unwrap_or(inertial);
        return Err(line.invalid(format!("the mass of {link} is negative: {mass}")));
    }
    let tensor = inertial.child("inertia").map_or(Ok(Mat3::zeros()), tensor)?;
    let written = MassProperties::new(mass, Vec3::zeros(), tensor).transformed(&origin(inertial)?);
    if mass == 0.0 {
        if tensor != Mat3::zeros() {
            warnings.push(link.warning("it has an inertia but no mass, so the inertia is ignored"));
        }
        return Ok(MassProperties::ZERO);
    }
    let Some((inertia, how)) = repaired(&written, shapes) else { return Ok(written) };
    let [a, b, c]: [f64; 3] = principal_axes(&tensor).0.into();
    warnings.push(link.warning(format!(
        "no solid has the principal moments of inertia {a:.3e}, {b:.3e}, {c:.3e}; {how}"
    )));
    Ok(MassProperties::new(mass, written.center, inertia))
}

fn tensor(element: Element) -> Result<Mat3> {
    let entry = |name| Ok(scalar(element, name)?.unwrap_or(0.0));
    let entries: Result<Vec<f64>> = ["ixx", "ixy", "ixz", "ixy", "iyy", "iyz", "ixz", "iyz", "izz"]
        .into_iter()
        .map(entry)
        .collect();
    Ok(Mat3::from_row_slice(&entries?))
}

/// A replacement for an impossible inertia, and the words for it. Ideal points and rods that have
/// no shape are left as they are, since they may be fixed to something solid.
fn repaired(written: &MassProperties, shapes: &[Geometry]) -> Option<(Mat3, &'static str)> {
    let (moments, axes) = principal_axes(&written.inertia);
    let slack = ROUNDING * moments.amax();
    if moments.y <= 0.0 || moments.z < -slack {
        let solid: MassProperties = shapes.iter().map(Geometry::solid).sum();
        if solid.validate().is_ok() {
            let how = "they are replaced by those of the link's shapes at uniform density";
            return Some((solid.with_mass(written.mass).inertia, how));
        }
    }
    if moments.z >= 0.0 && moments.x <= moments.y + moments.z + slack {
        return None;
    }
    // The nearest point to the moments on the plane where the largest is the sum of the others.
    let moments = moments.sup(&Vec3::zeros());
    let excess = (moments.x - moments.y - moments.z).max(0.0);
    let nearest = moments + Vec3::new(-1.0, 1.0, 1.0) * (excess / 3.0);
    let nearest = MassProperties::from_principal(written.mass, written.center, &nearest, &axes);
    Some((nearest.inertia, "they are repaired to the nearest that are possible"))
}
