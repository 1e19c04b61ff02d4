//! Compound joints with a closed form: slides, followed by a rotation about one point or by two
//! hinges that pass each other.

use linkwork_math::{Vec3, Wrench};

use super::Axis;
use crate::parts::{
    Frames, Guide, Lock, OneAxis, Point, Spherical, ThreeAxes, TwoAxes, add_torque_stiffness,
    last_coordinate,
};
use crate::{Context, Jacobian, Stiffness};

/// Lines that pass closer than this meet, m.
const MEETING_DISTANCE: f64 = 1e-13;

#[derive(Clone, Debug)]
enum Position {
    Point(Point),
    /// The anchors are the feet of the common normal of two hinges: φ = p₀ + γ a × b − p₁.
    Skew(Point, TwoAxes, f64),
    Guide(Guide),
}

#[derive(Clone, Debug)]
enum Orientation {
    Lock(Lock),
    One(OneAxis),
    Two(TwoAxes),
    Three(ThreeAxes),
    Ball(Spherical),
}

#[derive(Clone, Debug)]
pub(super) struct ClosedForm {
    position: Position,
    orientation: Orientation,
    slides: usize,
}

impl ClosedForm {
    /// The closed form of `axes`, followed by a ball at `ball` if there is one.
    pub fn find(frames: &Frames, axes: &[Axis], ball: Option<Vec3>) -> Option<Self> {
        let slides = axes.iter().take_while(|axis| !axis.is_hinge()).count();
        let hinges = &axes[slides..];
        if slides > 3 || !hinges.iter().all(Axis::is_hinge) {
            return None;
        }
        let (pivot, orientation) = match (hinges, ball) {
            ([], Some(pivot)) => (pivot, Orientation::Ball(Spherical(frames.rotations()))),
            ([], None) => (Vec3::zeros(), Orientation::Lock(Lock::new(frames))),
            ([a], None) => (a.point(), Orientation::One(OneAxis::new(frames, &a.direction()))),
            ([a, b], None) => {
                let cross = TwoAxes::new(frames, &a.direction(), &b.direction());
                let Some(pivot) = meeting_point(hinges) else {
                    return Self::skew(frames, a, b, cross).filter(|_| slides == 0);
                };
                (pivot, Orientation::Two(cross))
            }
            ([a, b, c], None) => {
                let gimbal = ThreeAxes::new(frames, &[a, b, c].map(Axis::direction));
                (meeting_point(hinges)?, Orientation::Three(gimbal))
            }
            _ => return None,
        };
        let position = if slides == 0 {
            Position::Point(Point(frames.points(&pivot)))
        } else {
            let in_parent = |axis: &Axis| frames.directions(&axis.direction())[0];
            let directions: Vec<_> = axes[..slides].iter().map(in_parent).collect();
            Position::Guide(Guide::new(frames.points(&pivot), &directions))
        };
        Some(Self { position, orientation, slides })
    }

    fn skew(frames: &Frames, a: &Axis, b: &Axis, cross: TwoAxes) -> Option<Self> {
        let normal = a.direction().cross(&b.direction());
        // The common normal of nearly parallel lines is far away, and would scale the rows badly.
        if normal.norm() < 0.1 {
            return None;
        }
        let feet = Point([frames.points(&foot(a, b))[0], frames.points(&foot(b, a))[1]]);
        let gamma = (b.point() - a.point()).dot(&normal) / normal.norm_squared();
        let position = Position::Skew(feet, cross, gamma);
        Some(Self { position, orientation: Orientation::Two(cross), slides: 0 })
    }

    /// The number of linear rows.
    pub fn lengths(&self) -> usize {
        3 - self.slides
    }

    #[inline]
    pub fn error(&self, context: &Context, error: &mut [f64]) {
        match &self.position {
            Position::Point(point) => point.error(context, error),
            Position::Skew(feet, cross, gamma) => {
                let [a, b] = cross.axes(context);
                let gap = feet.separation(context) + a.cross(&b) * *gamma;
                error[..3].copy_from_slice(gap.as_slice());
            }
            Position::Guide(guide) => guide.error(context, error),
        }
        let error = &mut error[self.lengths()..];
        match &self.orientation {
            Orientation::Lock(lock) => lock.error(context, error),
            Orientation::One(turn) => turn.error(context, error),
            Orientation::Two(cross) => error[0] = cross.error(context),
            Orientation::Three(_) | Orientation::Ball(_) => {}
        }
    }

    #[inline]
    pub fn jacobian(&self, context: &Context, jacobian: &mut Jacobian) {
        match &self.position {
            Position::Point(point) => point.jacobian(context, jacobian),
            Position::Skew(feet, cross, gamma) => {
                let ([a, b], [r0, r1]) = (cross.axes(context), feet.arms(context));
                for (row, e) in [Vec3::x(), Vec3::y(), Vec3::z()].iter().enumerate() {
                    jacobian.set(row, 0, e, &(r0.cross(e) + a.cross(&b.cross(e)) * *gamma));
                    jacobian.set(row, 1, &-e, &(e.cross(&r1) + b.cross(&e.cross(&a)) * *gamma));
                }
            }
            Position::Guide(guide) => guide.jacobian(context, jacobian),
        }
        match &self.orientation {
            Orientation::Lock(lock) => lock.jacobian(context, self.lengths(), jacobian),
            Orientation::One(turn) => turn.jacobian(context, self.lengths(), jacobian),
            Orientation::Two(cross) => cross.jacobian(context, self.lengths(), jacobian),
            Orientation::Three(_) | Orientation::Ball(_) => {}
        }
    }

    #[inline]
    pub fn coordinate_values(&self, context: &Context, values: &mut [f64]) {
        if let Position::Guide(guide) = &self.position {
            guide.travel(context, values);
        }
        let first = self.slides;
        match &self.orientation {
            Orientation::Lock(_) => {}
            Orientation::One(turn) => {
                values[first] = turn.angle(context, last_coordinate(context, first));
            }
            Orientation::Two(cross) => cross.angles(context, first, values),
            Orientation::Three(gimbal) => gimbal.angles(context, first, values),
            Orientation::Ball(ball) => {
                values[first..first + 3].copy_from_slice(ball.rotation_vector(context).as_slice());
            }
        }
    }

    #[inline]
    pub fn coordinate_jacobian(&self, context: &Context, jacobian: &mut Jacobian) {
        if let Position::Guide(guide) = &self.position {
            guide.travel_jacobian(context, jacobian);
        }
        match &self.orientation {
            Orientation::Lock(_) => {}
            Orientation::One(turn) => turn.angle_jacobian(context, self.slides, jacobian),
            Orientation::Two(cross) => cross.angle_jacobian(context, self.slides, jacobian),
            Orientation::Three(gimbal) => gimbal.angle_jacobian(context, self.slides, jacobian),
            Orientation::Ball(ball) => ball.rate_jacobian(context, self.slides, jacobian),
        }
    }

    #[inline]
    pub fn row_forces(&self, context: &Context, load: &Wrench, forces: &mut [f64]) {
        let torque = match &self.position {
            Position::Point(point) => point.bear(context, load, forces),
            Position::Skew(feet, cross, gamma) => {
                let [a, b] = cross.axes(context);
                feet.bear(context, load, forces) + b.cross(&load.force.cross(&a)) * *gamma
            }
            Position::Guide(guide) => guide.bear(context, load, forces),
        };
        let forces = &mut forces[self.lengths()..];
        match &self.orientation {
            Orientation::Lock(lock) => lock.bear(&torque, forces),
            Orientation::One(turn) => turn.bear(context, &torque, forces),
            Orientation::Two(cross) => forces[0] = cross.bear(context, &torque),
            Orientation::Three(_) | Orientation::Ball(_) => {}
        }
    }

    #[inline]
    pub fn stiffness(&self, context: &Context, forces: &[f64], stiffness: &mut Stiffness) {
        let (forces, torques) = forces.split_at(self.lengths());
        match &self.position {
            Position::Point(point) | Position::Skew(point, ..) => {
                point.stiffness(context, forces, stiffness);
            }
            Position::Guide(guide) => guide.stiffness(context, forces, stiffness),
        }
        if !torques.is_empty() {
            add_torque_stiffness(torques, stiffness);
        }
    }
}

/// The point of `line` that is nearest to `other`.
fn foot(line: &Axis, other: &Axis) -> Vec3 {
    let normal = line.direction().cross(&other.direction());
    let along = (other.point() - line.point()).cross(&other.direction()).dot(&normal);
    line.point() + line.direction() * (along / normal.norm_squared())
}

/// The point that two or more hinges all pass through.
fn meeting_point(hinges: &[Axis]) -> Option<Vec3> {
    let point = foot(&hinges[0], &hinges[1]);
    let misses = |hinge: &Axis| (point - hinge.point()).cross(&hinge.direction()).norm();
    hinges.iter().all(|hinge| misses(hinge) < MEETING_DISTANCE).then_some(point)
}
