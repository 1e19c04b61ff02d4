//! The meshes that MuJoCo generates from `builtin` and `params`.

use std::f64::consts::{PI, TAU};

use linkwork_math::Vec3;

use super::mesh::Surface;
use crate::text::quoted;
use crate::xml::Element;
use crate::{ErrorKind, Result};

const MAX_RESOLUTION: f64 = 500.0;

/// A convex shape comes with no triangles, which stands for its hull.
pub(super) fn generate(element: Element, kind: &str) -> Result<Surface> {
    let parameters = element.numbers("params")?.unwrap_or_default();
    let count = |n: f64, least: f64, most: f64| match (least..=most).contains(&n) {
        true => Ok(n as u32),
        false => Err(element.invalid(format!("params must start with {least} to {most}, not {n}"))),
    };
    Ok(match (kind, parameters.as_slice()) {
        ("sphere", &[subdivisions]) => icosphere(count(subdivisions, 0.0, 4.0)?),
        ("cone", &[sides, radius]) => {
            let ring = circle(count(sides, 3.0, MAX_RESOLUTION)?, 0.0, 1.0);
            let edge =
                |[x, y]: [f64; 2]| [Vec3::new(x, y, -1.0), Vec3::new(x * radius, y * radius, 1.0)];
            (ring.flat_map(edge).collect(), Vec::new())
        }
        ("supersphere", &[resolution, east, north]) => {
            let n = count(resolution, 3.0, MAX_RESOLUTION)?;
            let meridian = circle(2 * n, -PI / 2.0, north).take(n as usize + 1);
            revolve(&meridian.collect::<Vec<_>>(), circle(n, -PI, east))
        }
        ("supertorus", &[resolution, radius, around, along]) => {
            let n = count(resolution, 3.0, MAX_RESOLUTION)?;
            let section = circle(n, 0.0, around).map(|[r, z]| [1.0 + radius * r, radius * z]);
            let mut section: Vec<_> = section.collect();
            section.push(section[0]);
            revolve(&section, circle(n, 0.0, along))
        }
        ("sphere" | "cone" | "supersphere" | "supertorus", _) => {
            return Err(element.invalid(format!("params has the wrong count for a {kind}")));
        }
        _ => {
            let cause = format!("the built-in mesh {} is not generated; use a file", quoted(kind));
            return Err(element.error(ErrorKind::Unsupported, cause));
        }
    })
}

/// Points of the superellipse (cosᵉ, sinᵉ), at equal steps from the angle `start`.
fn circle(count: u32, start: f64, exponent: f64) -> impl Iterator<Item = [f64; 2]> {
    (0..count).map(move |k| {
        let (sin, cos) = (start + TAU * f64::from(k) / f64::from(count)).sin_cos();
        [cos, sin].map(|x| x.abs().powf(exponent).copysign(x))
    })
}

/// Sweeps a profile of (radius, height) round a closed plan.
fn revolve(profile: &[[f64; 2]], plan: impl Iterator<Item = [f64; 2]>) -> Surface {
    let place = |[x, y]: [f64; 2]| profile.iter().map(move |[r, z]| Vec3::new(r * x, r * y, *z));
    let vertices: Vec<_> = plan.flat_map(place).collect();
    let (all, height) = (vertices.len() as u32, profile.len() as u32);
    let quads = (0..all).filter(|a| a % height != height - 1).map(|a| (a, (a + height) % all));
    (vertices, quads.flat_map(|(a, b)| [[a, b, b + 1], [a, b + 1, a + 1]]).collect())
}

fn icosphere(subdivisions: u32) -> Surface {
    let golden = (1.0 + 5f64.sqrt()) / 2.0;
    let rectangle = [(-1.0, golden), (1.0, golden), (-1.0, -golden), (1.0, -golden)];
    let corners = rectangle.map(|(a, b)| [[a, b, 0.0], [0.0, a, b], [b, 0.0, a]].map(Vec3::from));
    let corners = corners.as_flattened();
    // The faces are the anticlockwise triples of corners that are an edge's length, 2, apart.
    let mut faces = Vec::new();
    for (i, &a) in corners.iter().enumerate() {
        let near = || corners[i + 1..].iter().filter(move |&other| (other - a).norm() < 2.1);
        for (&b, &c) in near().flat_map(|b| near().map(move |c| (b, c))) {
            if (b - c).norm() < 2.1 && a.dot(&b.cross(&c)) > 1.0 {
                faces.push([a, b, c].map(|corner| corner.normalize()));
            }
        }
    }
    for _ in 0..subdivisions {
        let quarter = |[a, b, c]: [Vec3; 3]| {
            let [ab, bc, ca] = [a + b, b + c, c + a].map(|sum| sum.normalize());
            [[a, ab, ca], [b, bc, ab], [c, ca, bc], [ab, bc, ca]]
        };
        faces = faces.into_iter().flat_map(quarter).collect();
    }
    let triangles = (0..faces.len() as u32).map(|k| [3 * k, 3 * k + 1, 3 * k + 2]).collect();
    (faces.into_flattened(), triangles)
}
