//! Cutting a polygon in space into triangles.

use linkwork_math::{Vec3, perpendiculars};

use crate::{Error, ErrorKind, Result};

/// Ear clipping takes quadratic time at worst.
const MAX_CORNERS: usize = 100_000;

/// Twice the area of each triangle from the first corner, along its normal.
fn fan(corners: &[Vec3]) -> impl Iterator<Item = Vec3> {
    (2..corners.len()).map(|i| (corners[i - 1] - corners[0]).cross(&(corners[i] - corners[0])))
}

/// Whether the triangles from the first corner cover the polygon once: none faces backwards, beyond
/// what rounding does to three corners in a line.
pub(super) fn is_fan(corners: &[Vec3]) -> bool {
    let normal: Vec3 = fan(corners).sum();
    !fan(corners).any(|part| part.dot(&normal) < -1e-6 * normal.norm_squared())
}

/// Triangles that face as the outer rim does. Each index of `holes` starts the rim of a hole.
pub(super) fn triangulate(corners: &[Vec3], holes: &[usize]) -> Result<Vec<[usize; 3]>> {
    if corners.len() > MAX_CORNERS {
        let cause = format!("a concave polygon is past the limit of {MAX_CORNERS} corners");
        return Err(Error::new(ErrorKind::Limit, cause));
    }
    let rim = &corners[..holes.first().copied().unwrap_or(corners.len())];
    let Some(normal) = fan(rim).sum::<Vec3>().try_normalize(0.0) else { return Ok(Vec::new()) };
    let [u, v] = perpendiculars(&normal);
    let flat: Vec<_> =
        corners.iter().map(|p| p - corners[0]).map(|p| [p.dot(&u), p.dot(&v)]).collect();
    if !flat.as_flattened().iter().all(|x| x.is_finite()) {
        return Err(super::syntax("a polygon has a non-finite corner"));
    }
    let mut indices = Vec::new();
    earcut::Earcut::new().earcut(flat, holes, &mut indices);
    let turned = |&[a, b, c]: &[usize; 3]| {
        let own = (corners[b] - corners[a]).cross(&(corners[c] - corners[a]));
        if own.dot(&normal) < 0.0 { [a, c, b] } else { [a, b, c] }
    };
    Ok(indices.as_chunks().0.iter().map(turned).collect())
}
