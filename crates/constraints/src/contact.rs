//! The rows of one contact point.
//!
//! Constraint: the next gap φ + h nᵀ(u₁ − u₀) ≥ 0, with uᵢ = vᵢ + ωᵢ × rᵢ at the point.
//! Rows: u₁ − u₀ along n, t₁ and t₂, then ω₁ − ω₀ along the same three directions.
//!
//! Where friction has an ellipse for its limit, the row along t₂ is scaled by the ratio of its axes. The
//! limit is then a disc in the rows' own impulses, and the force still dissipates the most that it can.

use linkwork_assembly::Law;
use linkwork_math::{Vec3, Wrench, perpendiculars};

/// The directions and the law of a contact's rows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ContactRows {
    /// n, t₁, t₂.
    axes: [Vec3; 3],
    law: Law,
    count: usize,
    /// The length of the row along t₂, from 0 to 1.
    ratio: f64,
}

impl ContactRows {
    /// A contact whose unit `normal` points from body 0 to body 1, with its sliding, torsional and
    /// rolling coefficients. It has as few rows as those allow: 1, 3, 4 or 6.
    #[inline]
    pub fn new(normal: &Vec3, coefficients: [f64; 3]) -> Self {
        let [sliding, torsional, rolling] = coefficients;
        let count = match coefficients.map(|coefficient| coefficient > 0.0) {
            [_, _, true] => 6,
            [_, true, _] => 4,
            [true, _, _] => 3,
            _ => 1,
        };
        let law =
            if count == 1 { Law::UNILATERAL } else { Law::Cone { sliding, torsional, rolling } };
        let [t1, t2] = perpendiculars(normal);
        Self { axes: [*normal, t1, t2], law, count, ratio: 1.0 }
    }

    /// A contact with one coefficient of sliding along the unit `tangent` and another across it, and with
    /// the torsional and the rolling one.
    pub fn elliptic(
        normal: &Vec3,
        tangent: &Vec3,
        [along, across]: [f64; 2],
        [torsional, rolling]: [f64; 2],
    ) -> Self {
        let t1 = if along >= across { *tangent } else { normal.cross(tangent) };
        let ratio = if along == across { 1.0 } else { along.min(across) / along.max(across) };
        let round = Self::new(normal, [along.max(across), torsional, rolling]);
        Self { axes: [*normal, t1, normal.cross(&t1)], ratio, ..round }
    }

    /// The linear direction of the rows 0 to 2, or the angular one of the rows 3 to 5.
    #[inline(always)]
    pub fn direction(&self, row: usize) -> Vec3 {
        if row == 2 { self.axes[2] * self.ratio } else { self.axes[row % 3] }
    }

    /// The unit normal.
    #[inline]
    pub fn normal(&self) -> &Vec3 {
        &self.axes[0]
    }

    /// The unit normal and the two tangents.
    #[inline]
    pub fn axes(&self) -> &[Vec3; 3] {
        &self.axes
    }

    /// The law of the rows.
    #[inline]
    pub fn law(&self) -> Law {
        self.law
    }

    /// The number of rows.
    #[inline]
    pub fn count(&self) -> usize {
        self.count
    }

    /// Writes the columns of `body` (0 or 1), whose centre of mass is `arm` short of the point, for
    /// as many rows as `block` has.
    #[inline(always)]
    pub fn jacobian(&self, body: usize, arm: &Vec3, block: &mut [[f64; 6]]) {
        let sign = if body == 0 { -1.0 } else { 1.0 };
        for (k, row) in block.iter_mut().enumerate() {
            let n = self.direction(k) * sign;
            *row =
                if k < 3 { Wrench::from_force_at(n, arm) } else { Wrench::new(Vec3::zeros(), n) }
                    .into();
        }
    }

    /// The six components of a linear and an angular vector along the rows.
    #[inline]
    pub fn components(&self, linear: &Vec3, angular: &Vec3) -> [f64; 6] {
        std::array::from_fn(|k| self.direction(k).dot(if k < 3 { linear } else { angular }))
    }

    /// The row forces that make this load on body 1, about the point.
    #[inline]
    pub fn forces(&self, load: &Wrench) -> [f64; 6] {
        let mut forces = self.components(&load.force, &load.torque);
        if self.ratio < 1.0 && self.ratio > 0.0 {
            forces[2] /= self.ratio * self.ratio;
        }
        forces
    }

    /// The load on body 1, about the point, that these row forces make.
    #[inline]
    pub fn wrench(&self, forces: &[f64]) -> Wrench {
        let mut parts = [Vec3::zeros(); 2];
        forces.iter().take(6).enumerate().for_each(|(k, f)| parts[k / 3] += self.direction(k) * *f);
        Wrench::new(parts[0], parts[1])
    }
}
