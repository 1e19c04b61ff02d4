//! A length of cable that goes round a ball or a cylinder.

use std::f64::consts::TAU;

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
    /// The frame's z, in its body.
    axis: Vec3,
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
        Self { ends, frame, axis: frame.1.rotation * Vec3::z(), obstacle, radius, side: None }
    }

    /// Keeps the path on the side where this point is. A point inside the obstacle makes it a
    /// ring that the path must go through.
    #[must_use]
    pub fn on_side(self, body: usize, point: Vec3) -> Self {
        Self { side: Some((body, point)), ..self }
    }

    #[inline(always)]
    fn end_points(&self, context: &Context) -> [Vec3; 2] {
        let [(first, from), (second, to)] = &self.ends;
        [context.body(*first).point(from), context.body(*second).point(to)]
    }

    /// The path between those points, worked out in world axes about the obstacle's centre.
    fn path(&self, context: &Context, [from, to]: &[Vec3; 2]) -> Path {
        let carrier = context.body(self.frame.0);
        let center = carrier.point(&self.frame.1.translation.vector);
        let side = self.side.map(|(body, point)| context.body(body).point(&point) - center);
        let (a, b) = (from - center, to - center);
        let normal = match self.obstacle {
            Obstacle::Cylinder => carrier.direction(&self.axis),
            Obstacle::Sphere => [b, side.unwrap_or(b)]
                .iter()
                .find_map(|other| a.cross(other).try_normalize(1e-12 * a.norm() * other.norm()))
                .unwrap_or_else(|| perpendiculars(&a.normalize())[0]),
        };
        let flat = |point: Vec3| point - normal * normal.dot(&point);
        let (ends, rise) = ([flat(a), flat(b)], normal.dot(&(b - a)));
        let bent = match side {
            _ if ends.iter().any(|end| end.norm_squared() <= self.radius.powi(2)) => None,
            Some(side) if side.norm_squared() < self.radius.powi(2) => self.through(ends, &normal),
            _ => self.around(ends, side.map(flat), &normal),
        };
        match bent {
            // Unrolled, a path on a cylinder is the hypotenuse of its plan and its rise.
            Some((plan, [first, second])) => {
                let (length, up) = ((plan * plan + rise * rise).sqrt(), normal * rise);
                (length, [(first * plan - up) / length, (second * plan + up) / length])
            }
            None => {
                let length = (b - a).norm();
                let along = (b - a) * if length > 0.0 { 1.0 / length } else { 0.0 };
                (length, [-along, along])
            }
        }
    }

    /// Two tangents and the arc between them, if the straight path will not do.
    fn around(&self, [a, b]: [Vec3; 2], side: Option<Vec3>, normal: &Vec3) -> Option<Path> {
        let turning = |from: &Vec3, to: &Vec3| normal.dot(&from.cross(to));
        let (direct, radius) = (turning(&a, &b), self.radius);
        // The path winds the short way from a to b, unless the way by the side is the other.
        let by_side = side.map(|side| [turning(&a, &side), turning(&side, &b)]);
        let sense = by_side
            .filter(|[first, second]| first * second > 0.0)
            .map_or(direct, |both| both[0])
            .signum();

        // The arc is the winding less the angle from each end to its point of tangency. These are their
        // cosines and sines, times |a| |b|.
        let squares = [a, b].map(|end| end.norm_squared());
        let [first, second] = squares.map(|square| (square - radius * radius).sqrt());
        let (winding, ends) = (
            [a.dot(&b), sense * direct],
            [radius * radius - first * second, radius * (first + second)],
        );
        let (cos, sin) = (
            winding[0] * ends[0] + winding[1] * ends[1],
            winding[1] * ends[0] - winding[0] * ends[1],
        );
        (sin > 0.0 || winding[1] < 0.0).then(|| {
            let arc = sin.atan2(cos);
            let arc = if arc < 0.0 { arc + TAU } else { arc };
            let along_a = (a * first - normal.cross(&a) * (sense * radius)) / squares[0];
            let along_b = (b * second + normal.cross(&b) * (sense * radius)) / squares[1];
            (first + second + radius * arc, [along_a, along_b])
        })
    }

    /// The shortest path that touches the circle, if the straight one misses it.
    fn through(&self, [a, b]: [Vec3; 2], normal: &Vec3) -> Option<Path> {
        let nearest = a + (b - a) * (a.dot(&(a - b)) / (b - a).norm_squared()).clamp(0.0, 1.0);
        if nearest.norm() <= self.radius {
            return None;
        }
        // The two pulls along the rim balance somewhere between the ends' directions. Newton's method
        // finds the place, and bisection keeps it between them.
        let (sense, radius) = (normal.dot(&a.cross(&b)).signum(), self.radius);
        let (mut low, mut high, mut direction) =
            (a.normalize(), b.normalize(), nearest.normalize());
        let mut path = None;
        for _ in 0..60 {
            let (legs, tangent) = (
                [a - direction * radius, b - direction * radius],
                normal.cross(&direction) * sense,
            );
            let lengths = legs.map(|leg| leg.norm());
            let pulls = [legs[0] / lengths[0], legs[1] / lengths[1]];
            let [first, second] = pulls.map(|pull| pull.dot(&tangent));
            let bending = (1.0 - first * first) / lengths[0] + (1.0 - second * second) / lengths[1];
            let turn =
                (first + second) / (direction.dot(&(pulls[0] + pulls[1])) + radius * bending);
            path = Some((lengths[0] + lengths[1], pulls));
            if turn.abs() < 1e-13 {
                break;
            }
            *(if first + second > 0.0 { &mut low } else { &mut high }) = direction;
            let next = direction + tangent * turn;
            let is_between = [low.cross(&next), next.cross(&high)]
                .iter()
                .all(|own| own.dot(normal) * sense >= 0.0);
            direction = if is_between { next } else { low + high }.normalize();
        }
        path
    }

    fn points(&self) -> impl Iterator<Item = (usize, Vec3)> {
        self.ends.into_iter().chain(self.side)
    }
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
        values[0] = self.path(context, &self.end_points(context)).0;
    }

    fn coordinate_jacobian(&self, context: &Context, jacobian: &mut Jacobian) {
        self.coordinates_with_jacobian(context, &mut [0.0], jacobian);
    }

    // The length depends only on where the ends are in the obstacle's frame, so the obstacle
    // takes the opposite of each end's pull, along the same line.
    fn coordinates_with_jacobian(
        &self,
        context: &Context,
        values: &mut [f64],
        jacobian: &mut Jacobian,
    ) -> bool {
        let points = self.end_points(context);
        let (length, gradients) = self.path(context, &points);
        for ((body, _), (point, gradient)) in self.ends.iter().zip(points.iter().zip(gradients)) {
            for (body, pull) in [(*body, gradient), (self.frame.0, -gradient)] {
                jacobian.add_point(0, body, &pull, &(point - context.body(body).center()));
            }
        }
        values[0] = length;
        true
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
