//! The form that a simulation produces: block-diagonal M, and J as one block a group and body.

use linkwork_math::{Mat3, Vec3};

use crate::{Group, ProblemError, with_row_count};

/// One 6 × 6 block of M, diag(m E, I), with its inverse. World axes, about the centre of mass.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct BodyMass {
    /// m, kg.
    pub mass: f64,
    /// 1 / m.
    pub inverse_mass: f64,
    /// I, kg m².
    pub inertia: Mat3,
    /// I⁻¹.
    pub inverse_inertia: Mat3,
}

impl BodyMass {
    /// From a positive mass and a symmetric positive definite inertia, whose lower triangle is read.
    #[inline]
    pub fn new(mass: f64, inertia: &Mat3) -> Result<Self, ProblemError> {
        let i = inertia;
        let (xx, yy, zz, xy, xz, yz) = (i.m11, i.m22, i.m33, i.m21, i.m31, i.m32);
        // I = L D Lᵀ. Cofactors would lose the small moment of a thin rod to cancellation.
        let d0 = 1.0 / xx;
        let (l10, l20) = (xy * d0, xz * d0);
        let d1 = 1.0 / (yy - l10 * xy);
        let yz_reduced = yz - l20 * xy;
        let l21 = yz_reduced * d1;
        let d2 = 1.0 / (zz - l20 * xz - l21 * yz_reduced);
        let inverse_mass = 1.0 / mass;
        if ![inverse_mass, d0, d1, d2].iter().all(|&x| x > 0.0 && x < f64::INFINITY) {
            return Err(not_positive(mass));
        }
        let k = l10 * l21 - l20;
        let (ixz, iyz) = (k * d2, -l21 * d2);
        let ixy = -l10 * d1 - l21 * ixz;
        let (ixx, iyy) = (d0 + l10 * l10 * d1 + k * ixz, d1 - l21 * iyz);
        Ok(Self {
            mass,
            inverse_mass,
            inertia: Mat3::new(xx, xy, xz, xy, yy, yz, xz, yz, zz),
            inverse_inertia: Mat3::new(ixx, ixy, ixz, ixy, iyy, iyz, ixz, iyz, d2),
        })
    }

    /// From a positive mass and principal moments, each with its inverse, and the principal axes as
    /// the columns of a rotation. Nothing is checked.
    #[doc(hidden)]
    #[inline(always)]
    pub fn from_principal(mass: [f64; 2], moments: [&Vec3; 2], axes: &Mat3) -> Self {
        let ([mass, inverse_mass], [moments, inverses]) = (mass, moments);
        let (inertia, inverse_inertia) =
            (from_principal(axes, moments), from_principal(axes, inverses));
        Self { mass, inverse_mass, inertia, inverse_inertia }
    }

    /// M⁻¹ x: the change of (v, ω) under an impulse and angular impulse.
    #[inline]
    pub fn response(&self, x: &[f64; 6]) -> [f64; 6] {
        let w = self.inverse_inertia * Vec3::new(x[3], x[4], x[5]);
        let m = self.inverse_mass;
        [m * x[0], m * x[1], m * x[2], w.x, w.y, w.z]
    }
}

/// R diag(λ) Rᵀ.
#[inline(always)]
fn from_principal(axes: &Mat3, values: &Vec3) -> Mat3 {
    let entry = |i: usize, j: usize| {
        let term = |k: usize| axes[(i, k)] * axes[(j, k)] * values[k];
        term(0) + term(1) + term(2)
    };
    let (xy, xz, yz) = (entry(0, 1), entry(0, 2), entry(1, 2));
    Mat3::new(entry(0, 0), xy, xz, xy, entry(1, 1), yz, xz, yz, entry(2, 2))
}

#[cold]
fn not_positive(mass: f64) -> ProblemError {
    let cause = format!("the mass ({mass}) and the inertia must be finite and positive definite");
    ProblemError::invalid("body", cause)
}

/// M and J of rigid bodies. Body i owns velocities 6i..6i + 6, ordered (v, ω).
#[derive(Clone, Debug, Default, PartialEq)]
pub struct BodySystem {
    pub(crate) masses: Vec<BodyMass>,
    /// The bodies of every group, one group after another.
    pub(crate) touched: Vec<u32>,
    /// For each group and each of its bodies, that body's six columns of the group's rows.
    pub(crate) entries: Vec<[f64; 6]>,
}

impl BodySystem {
    /// The blocks of M, one a body.
    #[inline]
    pub fn masses(&self) -> &[BodyMass] {
        &self.masses
    }

    /// The blocks of J in one of this problem's groups: each body that the group touches, with
    /// that body's six columns of each row.
    #[inline]
    pub fn blocks(
        &self,
        group: &Group,
    ) -> impl ExactSizeIterator<Item = (usize, &[[f64; 6]])> + Clone + use<'_> {
        let (rows, count) = (group.len as usize, group.body_count as usize);
        let bodies = &self.touched[group.first_body as usize..][..count];
        let entries = &self.entries[group.first_entry as usize..][..count * rows];
        let block = move |slot: usize| &entries[slot * rows..][..rows];
        bodies.iter().enumerate().map(move |(slot, &body)| (body as usize, block(slot)))
    }

    /// [`blocks`](Self::blocks) of a group that has `N` rows, for loops that unroll.
    #[inline(always)]
    pub fn sized_blocks<const N: usize>(
        &self,
        group: &Group,
    ) -> impl Iterator<Item = (usize, &[[f64; 6]; N])> + use<'_, N> {
        let (bodies, first) = (self.bodies(group), group.first_entry as usize);
        let blocks = self.entries[first..first + N * bodies.len()].as_chunks().0;
        bodies.iter().map(|&body| body as usize).zip(blocks)
    }

    /// The bodies that one of this problem's groups touches.
    #[inline(always)]
    pub fn bodies(&self, group: &Group) -> &[u32] {
        let first = group.first_body as usize;
        &self.touched[first..first + group.body_count as usize]
    }

    /// The [`blocks`](Self::blocks) of every group, one after another.
    #[doc(hidden)]
    #[inline(always)]
    pub fn entries(&self) -> &[[f64; 6]] {
        &self.entries
    }

    /// J v over a group of N rows.
    #[inline(always)]
    pub(crate) fn row_speeds<const N: usize>(&self, group: &Group, velocities: &[f64]) -> [f64; N] {
        let (velocities, mut speeds) = (velocities.as_chunks::<6>().0, [0.0; N]);
        for (body, block) in self.sized_blocks::<N>(group) {
            let velocity = &velocities[body];
            for k in 0..N {
                speeds[k] += dot(&block[k], velocity);
            }
        }
        speeds
    }

    /// v += M⁻¹ Jᵀ p over a group's rows.
    #[inline]
    pub(crate) fn apply(&self, group: &Group, impulses: &[f64], velocities: &mut [f64]) {
        let velocities = velocities.as_chunks_mut::<6>().0;
        with_row_count!(group.rows().len(), |N| {
            let impulses: [f64; N] = std::array::from_fn(|k| *impulses.get(k).unwrap_or(&0.0));
            for (body, block) in self.sized_blocks::<N>(group) {
                let mut total = block[0].map(|j| j * impulses[0]);
                for (p, row) in impulses.iter().zip(block).skip(1) {
                    (0..6).for_each(|k| total[k] += row[k] * p);
                }
                let (change, velocity) =
                    (self.masses[body].response(&total), &mut velocities[body]);
                (0..6).for_each(|k| velocity[k] += change[k]);
            }
        });
    }

    /// out += the diagonal of J M⁻¹ Jᵀ over a group's rows.
    #[inline]
    pub(crate) fn add_diagonal(&self, group: &Group, out: &mut [f64]) {
        for (body, block) in self.blocks(group) {
            let mass = &self.masses[body];
            for (w, row) in out.iter_mut().zip(block) {
                *w += dot(row, &mass.response(row));
            }
        }
    }
}

#[inline]
pub(crate) fn dot(a: &[f64; 6], b: &[f64; 6]) -> f64 {
    (a[0] * b[0] + a[2] * b[2] + a[4] * b[4]) + (a[1] * b[1] + a[3] * b[3] + a[5] * b[5])
}
