//! A length of cable that goes round a ball or a cylinder.

use linkwork_math::{Pose, Vec3, perpendiculars};

use crate::{Constraint, Context, Jacobian, Saved, Unit};

/// What a [`Wrap`] goes round.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Obstacle {
    /// A ball about the frame's origin.
    Sphere,
    /// An endless cylinder along the frame's z.
    Cylinder,
}

/// The length of the shortest path between two points that stays out of an obstacle. It locks
/// nothing, and its one coordinate is that length.
///
/// Each point and frame is given with the place of its body among the constraint's bodies.
#[derive(Clone, Debug, PartialEq)]
pub struct Wrap {
    ends: [(usize, Vec3); 2],
    frame: (usize, Pose),
    obstacle: Obstacle,
    radius: f64,
    side: Option<(usize, Vec3)>,
}

/// A length, and its gradient with respect to each end.
type Path = (f64, [Vec3; 2]);

impl Wrap {
    /// The path between `ends`, round an obstacle of this radius at `frame`.
    pub fn new(
        ends: [(usize, Vec3); 2],
        frame: (usize, Pose),
        obstacle: Obstacle,
        radius: f64,
    ) -> Self {
        Self { ends, frame, obstacle, radius, side: None }
    }

    /// Keeps the path on the side where this point is. A point inside the obstacle makes it a
    /// ring that the path must go through.
    #[must_use]
    pub fn on_side(self, body: usize, point: Vec3) -> Self {
        Self { side: Some((body, point)), ..self }
    }

    /// The path, with its gradients in world axes.
    fn path(&self, context: &Context) -> Path {
        let frame = context.body(self.frame.0).pose() * self.frame.1;
        let local = |(body, point): (usize, Vec3)| {
            frame.rotation.inverse() * (context.body(body).point(&point) - frame.translation.vector)
        };
        let ([a, b], side) = (self.ends.map(local), self.side.map(local));
        let normal = match self.obstacle {
            Obstacle::Cylinder => Vec3::z(),
            Obstacle::Sphere => [b, side.unwrap_or(b)]
                .iter()
                .find_map(|other| a.cross(other).try_normalize(1e-12 * a.norm() * other.norm()))
                .unwrap_or_else(|| perpendiculars(&a.normalize())[0]),
        };
        let flat = |point: Vec3| point - normal * normal.dot(&point);
        let (ends, rise) = ([flat(a), flat(b)], normal.dot(&(b - a)));
        let bent = match side {
            _ if ends.iter().any(|end| end.norm() <= self.radius) => None,
            Some(side) if side.norm() < self.radius => self.through(ends, &normal),
            _ => self.around(ends, side.map(flat), &normal),
        };
        let (length, gradients) = match bent {
            // Unrolled, a path on a cylinder is the hypotenuse of its plan and its rise.
            Some((plan, [first, second])) => {
                let (length, up) = (plan.hypot(rise), normal * rise);
                (length, [(first * plan - up) / length, (second * plan + up) / length])
            }
            None => {
                let along = (b - a).try_normalize(0.0).unwrap_or_default();
                ((b - a).norm(), [-along, along])
            }
        };
        (length, gradients.map(|gradient| frame.rotation * gradient))
    }

    /// Two tangents and the arc between them, if the straight path will not do.
    fn around(&self, [a, b]: [Vec3; 2], side: Option<Vec3>, normal: &Vec3) -> Option<Path> {
        let winding = match side {
            Some(side) => angle(&a, &side, normal) + angle(&side, &b, normal),
            None => angle(&a, &b, normal),
        };
        let [from_a, from_b] = [a, b].map(|end| (self.radius / end.norm()).acos());
        let arc = winding.abs() - from_a - from_b;
        (arc > 0.0).then(|| {
            let first = a - self.rim(&a, from_a.copysign(winding), normal);
            let second = b - self.rim(&b, -from_b.copysign(winding), normal);
            let length = first.norm() + second.norm() + self.radius * arc;
            (length, [first.normalize(), second.normalize()])
        })
    }

    /// The shortest path that touches the circle, if the straight one misses it.
    fn through(&self, [a, b]: [Vec3; 2], normal: &Vec3) -> Option<Path> {
        let nearest = a + (b - a) * (a.dot(&(a - b)) / (b - a).norm_squared()).clamp(0.0, 1.0);
        if nearest.norm() <= self.radius {
            return None;
        }
        // The two pulls along the rim balance somewhere between the ends' directions.
        let (span, mut low, mut high) = (angle(&a, &b, normal), 0.0, 1.0);
        let legs = |share: f64| [a, b].map(|end| end - self.rim(&a, share * span, normal));
        for _ in 0..52 {
            let middle = 0.5 * (low + high);
            let [first, second] = legs(middle);
            let pull = (first.normalize() + second.normalize()).dot(&normal.cross(&(a - first)));
            *(if pull * span > 0.0 { &mut low } else { &mut high }) = middle;
        }
        let [first, second] = legs(low);
        Some((first.norm() + second.norm(), [first.normalize(), second.normalize()]))
    }

    /// The point of the circle that is `turn` beyond the direction of `from`.
    fn rim(&self, from: &Vec3, turn: f64, normal: &Vec3) -> Vec3 {
        (from * turn.cos() + normal.cross(from) * turn.sin()) * (self.radius / from.norm())
    }

    fn points(&self) -> impl Iterator<Item = (usize, Vec3)> {
        self.ends.into_iter().chain(self.side)
    }
}

/// The signed angle from `a` to `b` about `normal`.
fn angle(a: &Vec3, b: &Vec3, normal: &Vec3) -> f64 {
    normal.dot(&a.cross(b)).atan2(a.dot(b))
}

impl Constraint for Wrap {
    fn rows(&self) -> &[Unit] {
        &[]
    }

    fn error(&self, _: &Context, _: &mut [f64]) {}

    fn jacobian(&self, _: &Context, _: &mut Jacobian) {}

    fn body_count(&self) -> usize {
        self.points().map(|(body, _)| body).fold(self.frame.0, usize::max).saturating_add(1)
    }

    fn validate(&self) -> Result<(), String> {
        if !(self.radius > 0.0 && self.radius.is_finite()) {
            return Err(format!("the radius must be finite and above zero, not {}", self.radius));
        }
        let is_finite = self.save().is_some_and(|s| s.parameters.iter().all(|x| x.is_finite()));
        if is_finite { Ok(()) } else { Err("its points must be finite".into()) }
    }

    fn coordinates(&self) -> &[Unit] {
        &[Unit::Length]
    }

    fn coordinate_values(&self, context: &Context, values: &mut [f64]) {
        values[0] = self.path(context).0;
    }

    // The length depends only on where the ends are in the obstacle's frame, so the obstacle
    // takes the opposite of each end's pull, along the same line.
    fn coordinate_jacobian(&self, context: &Context, jacobian: &mut Jacobian) {
        for ((body, point), gradient) in self.ends.into_iter().zip(self.path(context).1) {
            let point = context.body(body).point(&point);
            for (body, pull) in [(body, gradient), (self.frame.0, -gradient)] {
                jacobian.add_point(0, body, &pull, &(point - context.body(body).center()));
            }
        }
    }

    fn counts_turns(&self) -> bool {
        false
    }

    fn save(&self) -> Option<Saved> {
        let mut parameters = vec![f64::from(self.obstacle as u8), self.radius];
        parameters.push(self.frame.0 as f64);
        parameters
            .extend(self.frame.1.translation.vector.iter().chain(&self.frame.1.rotation.coords));
        parameters.extend(self.points().flat_map(|(body, p)| [body as f64, p.x, p.y, p.z]));
        Some(Saved::new("wrap", parameters))
    }
}
