//! The scaling of velocities that makes the mass matrix the identity.

use linkwork_assembly::BodyMass;

/// One body's block of S, where M⁻¹ = S Sᵀ, from m and I = L D Lᵀ: diag(E / √m, L⁻ᵀ / √D).
#[derive(Clone, Copy, Debug)]
pub(crate) struct MassRoot {
    linear: f64,
    /// L₁₀, L₂₀ and L₂₁.
    lower: [f64; 3],
    angular: [f64; 3],
}

impl MassRoot {
    pub fn new(body: &BodyMass) -> Self {
        let i = &body.inertia;
        let d0 = 1.0 / i.m11;
        let (l10, l20) = (i.m21 * d0, i.m31 * d0);
        let d1 = 1.0 / (i.m22 - l10 * i.m21);
        let reduced = i.m32 - l20 * i.m21;
        let l21 = reduced * d1;
        let d2 = 1.0 / (i.m33 - l20 * i.m31 - l21 * reduced);
        let angular = [d0, d1, d2].map(f64::sqrt);
        Self { linear: body.inverse_mass.sqrt(), lower: [l10, l20, l21], angular }
    }

    /// Sᵀ x.
    #[inline(always)]
    pub fn scale_row(&self, x: &[f64; 6]) -> [f64; 6] {
        let (m, [l10, l20, l21], d) = (self.linear, self.lower, self.angular);
        let second = x[4] - l10 * x[3];
        let third = x[5] - l20 * x[3] - l21 * second;
        [m * x[0], m * x[1], m * x[2], d[0] * x[3], d[1] * second, d[2] * third]
    }

    /// S y.
    pub fn velocity(&self, y: &[f64; 6]) -> [f64; 6] {
        let (m, [l10, l20, l21], d) = (self.linear, self.lower, self.angular);
        let third = d[2] * y[5];
        let second = d[1] * y[4] - l21 * third;
        [m * y[0], m * y[1], m * y[2], d[0] * y[3] - l10 * second - l20 * third, second, third]
    }
}
