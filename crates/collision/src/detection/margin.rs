//! How two shapes may move relative to each other before the next detection.

use linkwork_math::{Vec3, quat_from_rotation_vector};

use super::convex::Frame;
use super::manifold::Point;
use crate::Sweep;

/// Added to every slack, so that surfaces which touch to round-off always count as touching.
pub const TOUCHING: f64 = 1e-10;
/// Beyond this distance, squares and cubes of lengths could overflow.
const FARTHEST: f64 = 1e30;
/// A larger rotation, rad, bends paths too much for a margin, and counts as slack in every direction.
const LARGEST_TURN: f64 = 0.5;
/// So does one that moves no surface by more than this, m, as at rest or when a ball spins.
const SLIGHT: f64 = 1e-7;
/// A mover's reach is this many times its travel, which leaves room for the bend of relative paths
/// and for slack that is a share of them.
const HEADROOM: f64 = 1.5;

/// A ball around some shapes of one body.
#[derive(Clone, Copy, Debug)]
pub struct Extent {
    /// In the body's frame.
    pub center: Vec3,
    /// It is infinite for a plane.
    pub radius: f64,
    /// How far the surfaces move for each radian that they turn about the centre. It leaves out the
    /// round part of spheres and capsules, which turning leaves where it was.
    pub turning_radius: f64,
}

/// An [`Extent`] where it is now, with its body's sweep.
#[derive(Clone, Copy, Debug, Default)]
pub struct Mover {
    pub center: Vec3,
    pub sweep: Sweep,
    /// The reach of a pair's margin is at most the sum of this for its movers. It is NaN if a number
    /// is out of range.
    pub reach: f64,
    radius: f64,
    turning_radius: f64,
    /// The angle of the sweep's rotation, or zero if that counts as slack.
    angle: f64,
    /// The turning radius about the pivot.
    arm: f64,
}

impl Mover {
    /// For an extent whose centre is at `center` in the world.
    #[inline(always)]
    pub fn new(extent: &Extent, center: Vec3, sweep: &Sweep) -> Self {
        let Extent { radius, turning_radius, .. } = *extent;
        let mut sweep = *sweep;
        let (mut angle, mut arm) = (0.0, 0.0);
        if sweep.rotation != Vec3::zeros() {
            (angle, arm) = (sweep.rotation.norm(), (center - sweep.pivot).norm() + turning_radius);
            if angle > LARGEST_TURN || angle * arm < SLIGHT {
                sweep.slack += angle.min(2.0) * arm;
                if angle * arm < SLIGHT {
                    sweep.rotation = Vec3::zeros();
                }
                angle = 0.0;
            }
        }
        let travel = sweep.translation.norm() + angle * arm;
        let size = center.abs().sum() + travel;
        let reach = HEADROOM * travel + sweep.slack.max(0.0) + TOUCHING + 1e-14 * size;
        let reach = if size + reach < FARTHEST { reach } else { f64::NAN };
        Self { center, sweep, reach, radius, turning_radius, angle, arm }
    }

    /// How far its surfaces may get from where the translation alone takes them.
    #[inline]
    pub fn slack(&self) -> f64 {
        let Sweep { translation, slack, relative_slack, .. } = &self.sweep;
        let turning = self.angle * self.arm;
        slack.max(0.0) + turning + relative_slack * (translation.abs().sum() + turning) + TOUCHING
    }

    /// Its sweep without a rotation that counts as slack.
    #[inline]
    fn tame(&self) -> Sweep {
        let rotation = if self.angle == 0.0 { Vec3::zeros() } else { self.sweep.rotation };
        Sweep { rotation, ..self.sweep }
    }
}

impl Sweep {
    /// The velocity, per sweep, of the body's point that is at `point` after a `share` of the sweep.
    #[inline]
    fn velocity(&self, point: &Vec3, share: f64) -> Vec3 {
        self.translation + self.rotation.cross(&(point - self.pivot - self.translation * share))
    }

    /// The rigid motion of a `share` of the sweep.
    fn motion(&self, share: f64) -> Frame {
        let rotation = quat_from_rotation_vector(&(self.rotation * share));
        let rotation = rotation.to_rotation_matrix().into_inner();
        Frame { rotation, position: self.pivot + self.translation * share - rotation * self.pivot }
    }
}

/// Half the centripetal and Coriolis terms of the small one's path in the large one's frame, if they
/// turn by these angles.
#[inline(always)]
fn bend([small, large]: [&Mover; 2], [small_angle, large_angle]: [f64; 2]) -> f64 {
    let lever = (small.center - large.sweep.pivot).norm() + small.turning_radius;
    let (travel, spin) =
        (small.sweep.translation - large.sweep.translation, small_angle * small.arm);
    0.5 * small_angle * spin + large_angle * (0.5 * large_angle * lever + travel.norm() + spin)
}

/// How the second shape of a pair may move relative to the first. To first order, a point x moves by
/// d(x) = translation + rotation × (x − center).
#[derive(Clone, Copy, Debug)]
pub struct Margin<'a> {
    pub translation: Vec3,
    rotation: Vec3,
    center: Vec3,
    /// The most that the rotation adds to the translation.
    turning: f64,
    /// How far the true path may be from the expected one.
    pub slack: f64,
    /// Which shape is the smaller. It is followed as seen from the other.
    pub follows: usize,
    /// Whether the rotation is followed, or counts as slack.
    is_turning: bool,
    movers: [&'a Mover; 2],
}

impl<'a> Margin<'a> {
    #[inline(always)]
    pub fn between(first: &'a Mover, second: &'a Mover) -> Self {
        let translation = second.sweep.translation - first.sweep.translation;
        let slack = first.sweep.slack + second.sweep.slack + TOUCHING;
        let share = first.sweep.relative_slack.max(second.sweep.relative_slack);
        let follows = usize::from(second.radius <= first.radius);
        let straight = |turning: f64| {
            let relative = if share > 0.0 { share * (translation.norm() + turning) } else { 0.0 };
            Self {
                translation,
                rotation: Vec3::zeros(),
                center: Vec3::zeros(),
                turning: 0.0,
                slack: slack + turning + relative,
                follows,
                is_turning: false,
                movers: [first, second],
            }
        };
        if first.angle + second.angle == 0.0 {
            return straight(0.0);
        }
        let (small, large) = if follows == 1 { (second, first) } else { (first, second) };
        let bend = bend([small, large], [small.angle, large.angle]);
        let (from, to) = (first.tame(), second.tame());
        let rotation = to.rotation - from.rotation;
        let translation = to.velocity(&small.center, 0.0) - from.velocity(&small.center, 0.0);
        let turning = rotation.norm() * small.turning_radius;
        let relative = Self {
            translation,
            rotation,
            center: small.center,
            turning: turning + bend,
            slack: slack + bend + share * (translation.norm() + turning),
            follows,
            is_turning: true,
            movers: [first, second],
        };
        match relative.reach() <= first.reach + second.reach {
            true => relative,
            false => straight(small.angle * small.arm + large.angle * large.arm),
        }
    }

    /// A margin that covers this one with its translation and slack alone, in the axes of `frame`.
    pub fn straightened(&self, frame: &Frame) -> Self {
        Self {
            translation: frame.vector_in(&self.translation),
            rotation: Vec3::zeros(),
            turning: 0.0,
            slack: self.spread(),
            is_turning: false,
            ..*self
        }
    }

    /// How far a point may get from where the translation alone takes it.
    #[inline]
    pub fn spread(&self) -> f64 {
        self.turning + self.slack
    }

    /// The largest gap along `normal` that could close anywhere.
    #[inline]
    pub fn along(&self, normal: &Vec3) -> f64 {
        (-normal.dot(&self.translation)).max(0.0) + self.spread()
    }

    /// The largest gap in any direction that could close.
    #[inline]
    pub fn reach(&self) -> f64 {
        self.translation.norm() + self.spread()
    }

    /// By how much a point's gap is expected to close, to first order and apart from the slack.
    #[inline]
    fn closing(&self, point: &Point) -> f64 {
        let turned = self.rotation.cross(&(point.position - self.center));
        -point.normal.dot(&(self.translation + turned))
    }

    /// The rate, per sweep, at which the gap of a point that was found [`after`](Self::after) a `share`
    /// of the sweep closes. It includes any rotation that counts as slack.
    #[inline]
    pub fn approach(&self, point: &Point, share: f64) -> f64 {
        let [from, to] = self.movers.map(|mover| mover.sweep.velocity(&point.position, share));
        point.normal.dot(&(from - to))
    }

    /// The b with which a share s of the sweep takes a gap up to b s² from its tangent.
    pub fn bend(&self) -> f64 {
        let movers = [self.movers[self.follows], self.movers[1 - self.follows]];
        bend(movers, movers.map(|mover| mover.sweep.rotation.norm()))
    }

    /// Whether either shape turns, even if that counts as slack.
    #[inline]
    pub fn has_rotation(&self) -> bool {
        self.movers.iter().any(|mover| mover.sweep.rotation != Vec3::zeros())
    }

    /// Whether the gaps that could close differ from point to point.
    #[inline]
    pub fn is_turning(&self) -> bool {
        self.is_turning
    }

    /// Whether a point's gap could close.
    #[inline]
    pub fn admits(&self, point: &Point) -> bool {
        point.gap <= self.slack || point.gap <= self.closing(point) + self.slack
    }

    /// Where the followed shape ends up from `start`, if the other is held still.
    pub fn end(&self, start: &Frame) -> Frame {
        if self.is_turning {
            let (small, large) = (self.movers[self.follows], self.movers[1 - self.follows]);
            return large.tame().motion(1.0).frame_in(&small.tame().motion(1.0).frame_out(start));
        }
        let sign = if self.follows == 1 { 1.0 } else { -1.0 };
        Frame { position: start.position + self.translation * sign, ..*start }
    }

    /// Where both shapes are after a `share` of the sweep, and the margin there.
    pub fn after(&self, share: f64, starts: [&Frame; 2]) -> ([Frame; 2], Self) {
        let frames = [0, 1].map(|k| self.movers[k].sweep.motion(share).frame_out(starts[k]));
        (frames, Self { center: self.center + self.travel(share), ..*self })
    }

    /// How far the followed shape's pivot moves in a `share` of the sweep.
    pub fn travel(&self, share: f64) -> Vec3 {
        self.movers[self.follows].sweep.translation * share
    }

    /// For the pair in the other order.
    #[inline]
    pub fn reversed(&self) -> Self {
        Self {
            translation: -self.translation,
            rotation: -self.rotation,
            follows: 1 - self.follows,
            movers: [self.movers[1], self.movers[0]],
            ..*self
        }
    }
}
