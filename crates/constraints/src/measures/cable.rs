//! The length of a path through points on several bodies.

use linkwork_math::Vec3;

use crate::parts::{check_point, units};
use crate::{Constraint, Context, Jacobian, Saved, Unit};

/// Measures the length of a path through points on any number of bodies. It has no rows.
///
/// An upper limit on it is a rope, and an actuator on it is a tendon. Each point is a pair of the
/// body's index among this constraint's bodies and a position in that body's frame. A body may
/// hold several points.
#[derive(Clone, Debug)]
pub struct Cable {
    branches: Vec<Branch>,
    body_count: usize,
}

#[derive(Clone, Debug)]
struct Branch {
    divisor: f64,
    points: Vec<(usize, Vec3)>,
}

impl Cable {
    /// A path through `points`, in order.
    pub fn new(points: Vec<(usize, Vec3)>) -> Self {
        Self::from_branches([(1.0, points)])
    }

    /// Paths joined by pulleys. Each is a divisor and its points, and adds its length over that
    /// divisor to the whole.
    pub fn from_branches(branches: impl IntoIterator<Item = (f64, Vec<(usize, Vec3)>)>) -> Self {
        let branches: Vec<_> =
            branches.into_iter().map(|(divisor, points)| Branch { divisor, points }).collect();
        let points = branches.iter().flat_map(|branch| &branch.points);
        let body_count = points.map(|(body, _)| body.saturating_add(1)).max().unwrap_or(0);
        Self { branches, body_count }
    }

    /// The two ends of each straight piece, and its divisor.
    fn segments(&self) -> impl Iterator<Item = (&[(usize, Vec3)], f64)> {
        self.branches.iter().flat_map(|b| b.points.windows(2).map(|ends| (ends, b.divisor)))
    }
}

/// From the first of two points to the second.
fn chord(context: &Context, ends: &[(usize, Vec3)]) -> Vec3 {
    context.body(ends[1].0).point(&ends[1].1) - context.body(ends[0].0).point(&ends[0].1)
}

// q = Σ |pᵢ₊₁ − pᵢ| / divisor
// q̇ = Σ n · (ṗᵢ₊₁ − ṗᵢ) / divisor, with n along the piece, or zero where it has no length
impl Constraint for Cable {
    fn rows(&self) -> &[Unit] {
        &[]
    }

    fn error(&self, _: &Context, _: &mut [f64]) {}

    fn jacobian(&self, _: &Context, _: &mut Jacobian) {}

    fn body_count(&self) -> usize {
        self.body_count
    }

    fn validate(&self) -> Result<(), String> {
        if self.branches.is_empty() {
            return Err("a cable needs at least one branch".into());
        }
        for (index, Branch { divisor, points }) in self.branches.iter().enumerate() {
            if !(divisor.is_normal() && *divisor > 0.0) {
                return Err(format!(
                    "the divisor of branch {index} must be finite and positive, not {divisor}"
                ));
            }
            if points.len() < 2 {
                return Err(format!("branch {index} needs two points, but has {}", points.len()));
            }
            for (i, (_, point)) in points.iter().enumerate() {
                check_point(&format!("point {i} of branch {index}"), point)?;
            }
        }
        Ok(())
    }

    fn coordinates(&self) -> &[Unit] {
        units(1, 0)
    }

    fn coordinate_values(&self, context: &Context, values: &mut [f64]) {
        values[0] = self.segments().map(|(ends, by)| chord(context, ends).norm() / by).sum();
    }

    fn coordinate_jacobian(&self, context: &Context, jacobian: &mut Jacobian) {
        self.coordinates_with_jacobian(context, &mut [0.0], jacobian);
    }

    fn coordinates_with_jacobian(
        &self,
        context: &Context,
        values: &mut [f64],
        jacobian: &mut Jacobian,
    ) -> bool {
        values[0] = 0.0;
        for Branch { divisor, points } in &self.branches {
            for [(first, from), (second, to)] in points.array_windows() {
                let (a, b) = (context.body(*first), context.body(*second));
                let arms = [a.arm(from), b.arm(to)];
                let chord = (b.center() + arms[1]) - (a.center() + arms[0]);
                let length = chord.norm();
                let pull = chord * if length > 1e-14 { 1.0 / (length * divisor) } else { 0.0 };
                jacobian.add_point(0, *first, &-pull, &arms[0]);
                jacobian.add_point(0, *second, &pull, &arms[1]);
                values[0] += length / divisor;
            }
        }
        true
    }

    fn counts_turns(&self) -> bool {
        false
    }

    // |d⁺| − |d| = (d⁺ + d) · (d⁺ − d) / (|d⁺| + |d|) for each chord d.
    fn secant_coordinate_jacobian(&self, context: &Context, jacobian: &mut Jacobian) {
        for (ends, divisor) in self.segments() {
            let (old, new) = (chord(&context.at_start_poses(), ends), chord(context, ends));
            let pull = (old + new) / ((old.norm() + new.norm()).max(1e-14) * divisor);
            for ((body, point), pull) in ends.iter().zip([-pull, pull]) {
                jacobian.add_point(0, *body, &pull, &context.mean_arm(*body, point));
            }
        }
    }

    fn save(&self) -> Option<Saved> {
        let mut parameters = Vec::new();
        for Branch { divisor, points } in &self.branches {
            parameters.extend([*divisor, points.len() as f64]);
            parameters.extend(points.iter().flat_map(|(body, p)| [*body as f64, p.x, p.y, p.z]));
        }
        Some(Saved::new("cable", parameters))
    }
}
