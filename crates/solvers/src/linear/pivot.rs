//! The factors of one diagonal tile, and what becomes of a pivot that has vanished.

use crate::simd::{Lanes, Simd, Tile};

/// A constraint's pivot is round-off below this share of its row's diagonal.
const REDUNDANT: f64 = 1e-12;
/// The same, as a share of the squared length of the row combination that produced the pivot.
/// Small earlier pivots make that combination long, and its round-off large.
const AMPLIFIED: f64 = 3e-14;
/// The least pivot, as a share of its diagonal, of a constraint on bodies not yet eliminated.
const PENALTY: f64 = 1e-10;

/// A tile as l d u, with unit triangles. An explicit inverse would lose its small eigenvalues.
///
/// It takes the tile's own place. With (l₁₀, l₂₀, l₂₁) from l⁻¹ and (u₀₁, u₀₂, u₁₂) from u⁻¹, the three
/// vectors are (u₀₁, l₁₀, l₂₀, d₀), (u₀₂, u₁₂, l₂₁, d₁) and (1/d₀, 1/d₁, 1/d₂, d₂). A row that was
/// dropped has zeros for both d and 1/d.
#[derive(Clone, Copy)]
pub(super) struct Pivot(pub Tile);

impl Pivot {
    /// Factors a tile. `scale` is each row's typical diagonal: negative for a constraint, positive
    /// for a body. `probe` enters as a random vector reduced by the earlier columns and leaves
    /// reduced by this one. `holds_bodies(z)` says whether the combination z of this tile's columns
    /// still acts on a body, so that a zero pivot does not make it redundant.
    #[inline(always)]
    pub fn new(
        a: &Tile,
        symmetric: bool,
        scale: &Lanes,
        probe: &mut Lanes,
        holds_bodies: impl Fn([f64; 3], f64) -> bool,
    ) -> Self {
        let (a10, a20, a21) = (a[0][1], a[0][2], a[1][2]);
        let (a01, a02, a12) = if symmetric { (a10, a20, a21) } else { (a[1][0], a[2][0], a[2][1]) };
        let (d0, i0) = settle(a[0][0], scale[0], probe[0], [1.0, 0.0, 0.0], &holds_bodies);
        let (l10, l20, u01, u02) = (a10 * i0, a20 * i0, a01 * i0, a02 * i0);
        let probe1 = probe[1] - l10 * probe[0];
        let (d1, i1) =
            settle(a[1][1] - l10 * a01, scale[1], probe1, [-u01, 1.0, 0.0], &holds_bodies);
        let (b21, b12) = (a21 - l20 * a01, a12 - u02 * a10);
        let (l21, u12) = (b21 * i1, b12 * i1);
        let (l_corner, u_corner) = (l21 * l10 - l20, u12 * u01 - u02);
        let probe2 = probe[2] - l20 * probe[0] - l21 * probe1;
        let last = a[2][2] - l20 * a02 - l21 * b12;
        let (d2, i2) = settle(last, scale[2], probe2, [u_corner, -u12, 1.0], &holds_bodies);
        *probe = Lanes::new(probe[0], probe1, probe2);
        Self([
            Lanes([-u01, -l10, l_corner, d0]),
            Lanes([u_corner, -u12, -l21, d1]),
            Lanes([i0, i1, i2, d2]),
        ])
    }

    /// (l₁₀, l₂₀, l₂₁).
    #[inline(always)]
    pub fn lower(&self) -> [f64; 3] {
        [self.0[0][1], self.0[0][2], self.0[1][2]]
    }

    #[inline(always)]
    pub fn d(&self) -> Lanes {
        Lanes::new(self.0[0][3], self.0[1][3], self.0[2][3])
    }

    /// 1 / d.
    #[inline(always)]
    pub fn inverse(&self, s: impl Simd) -> Lanes {
        s.mul(self.0[2], Lanes::new(1.0, 1.0, 1.0))
    }

    /// l⁻¹ x.
    #[inline(always)]
    pub fn solve_lower(&self, s: impl Simd, x: Lanes) -> Lanes {
        let first = s.mul(self.0[0], Lanes::new(0.0, 1.0, 1.0));
        let second = s.mul(self.0[1], Lanes::new(0.0, 0.0, 1.0));
        s.add_scaled(s.add_scaled(x, first, x[0]), second, x[1])
    }

    /// u⁻¹ x.
    #[inline(always)]
    pub fn solve_upper(&self, s: impl Simd, x: Lanes) -> Lanes {
        let second = s.mul(self.0[0], Lanes::new(1.0, 0.0, 0.0));
        let third = s.mul(self.0[1], Lanes::new(1.0, 1.0, 0.0));
        s.add_scaled(s.add_scaled(x, second, x[1]), third, x[2])
    }

    /// A u⁻¹ d⁻¹: a tile of L.
    #[inline(always)]
    pub fn reduce_lower(&self, s: impl Simd, a: &Tile) -> Tile {
        self.reduce(s, a, [self.0[0][0], self.0[1][0], self.0[1][1]])
    }

    /// A l⁻ᵀ d⁻¹: a tile of Uᵀ.
    #[inline(always)]
    pub fn reduce_upper(&self, s: impl Simd, a: &Tile) -> Tile {
        self.reduce(s, a, self.lower())
    }

    #[inline(always)]
    fn reduce(&self, s: impl Simd, a: &Tile, [t01, t02, t12]: [f64; 3]) -> Tile {
        let last = s.add_scaled(s.add_scaled(a[2], a[0], t02), a[1], t12);
        s.scale_columns(&[a[0], s.add_scaled(a[1], a[0], t01), last], &self.0[2])
    }
}

/// The pivot to use in place of `d`, and its inverse.
#[inline(always)]
fn settle(
    d: f64,
    scale: f64,
    probe: f64,
    combination: [f64; 3],
    holds_bodies: &impl Fn([f64; 3], f64) -> bool,
) -> (f64, f64) {
    let noise = AMPLIFIED * probe * probe;
    if d.abs() > PENALTY * scale.abs() + noise {
        return (d, 1.0 / d);
    }
    let size = scale.abs();
    if scale > 0.0 || holds_bodies(combination, REDUNDANT * size + noise) {
        let d = (PENALTY * size + noise).copysign(scale);
        (d, 1.0 / d)
    } else if -d > REDUNDANT * size + noise {
        (d, 1.0 / d)
    } else {
        // The row repeats earlier ones. It gets no impulse, so none can grow in the null space.
        (0.0, 0.0)
    }
}
