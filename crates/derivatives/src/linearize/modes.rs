//! The slopes of the projections that state the laws, with their corners rounded by `smoothing`.
//!
//! A row obeys w p = clamp(z), with z = w p − u. Here p is its impulse, u the speed by which it misses
//! its aim, and w its inverse mass, so that all are speeds. With smoothing s, max(z, 0) becomes
//! (z + √(z² + 4 s²)) / 2, which is the central path of interior-point methods: (w p) · u = s².

use nalgebra::{Matrix2, Vector2};

/// The rounded max(z, 0).
pub(super) fn ramp(z: f64, smoothing: f64) -> f64 {
    0.5 * (z + z.hypot(2.0 * smoothing))
}

/// Its slope.
#[inline]
fn rise(z: f64, smoothing: f64) -> f64 {
    if smoothing == 0.0 || z.is_infinite() {
        return f64::from(z > 0.0);
    }
    0.5 * (1.0 + z / z.hypot(2.0 * smoothing))
}

/// The slopes of clamp(z, bounds).
#[derive(Clone, Copy)]
pub(super) struct Clamp {
    /// By z: 1 for a row that holds, and 0 for one at a bound.
    pub held: f64,
    pub by_bounds: [f64; 2],
    /// How far z is from the nearer bound.
    pub margin: f64,
}

impl Clamp {
    #[inline]
    pub fn new(z: f64, [lower, upper]: [f64; 2], smoothing: f64) -> Self {
        let (below, above) = (rise(lower - z, smoothing), rise(z - upper, smoothing));
        let held = if lower < upper { (1.0 - below - above).max(0.0) } else { 0.0 };
        Self { held, by_bounds: [below, above], margin: (z - lower).abs().min((z - upper).abs()) }
    }
}

/// The slopes of the projection of z onto a disc.
#[derive(Clone, Copy)]
pub(super) struct Disc {
    /// By z: the identity while it sticks. While it slides, only the direction follows z.
    pub held: Matrix2<f64>,
    pub by_radius: Vector2<f64>,
    pub margin: f64,
}

impl Disc {
    pub fn new(z: Vector2<f64>, radius: f64, smoothing: f64) -> Self {
        let size = z.norm();
        let Clamp { held: along, by_bounds: [below, above], margin } =
            Clamp::new(size, [-radius, radius], smoothing);
        if size <= 1e-6 * smoothing {
            return Self { held: Matrix2::identity() * along, by_radius: Vector2::zeros(), margin };
        }
        // The rounded clamp, (√((r + ρ)² + 4 s²) − √((r − ρ)² + 4 s²)) / 2, divided by r.
        let root = |own: f64| own.hypot(2.0 * smoothing);
        let across = if along == 1.0 {
            1.0
        } else {
            2.0 * radius / (root(size + radius) + root(size - radius))
        };
        let direction = z / size;
        let held =
            Matrix2::identity() * across + direction * direction.transpose() * (along - across);
        Self { held, by_radius: direction * (above - below), margin }
    }
}
