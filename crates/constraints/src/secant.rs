//! The two-pose Jacobian of any function of poses: a discrete gradient that keeps momentum.
//!
//! The motion between the poses is split exactly into body 0's own and each other body's relative to
//! it. In those terms the gradient is the mean of the two ends', plus Gonzalez's rank-one correction
//! for what that misses of the change. Each three-vector of the motion takes a share of the
//! correction by the size of its gradient. A function of relative poses has no gradient along
//! body 0's motion, so its rows exert no net force or torque.

use linkwork_math::{Mat3, Vec3};

use crate::{Constraint, Context, Jacobian, Unit};

/// A linear and an angular part: of a motion, or of the row that multiplies it.
type Pair = [Vec3; 2];

/// The two-pose Jacobian of a constraint's error.
pub(crate) fn of_error(constraint: &(impl Constraint + ?Sized), at: &Context, out: &mut Jacobian) {
    let (units, ends) = (constraint.rows(), ends(at));
    with_scratch::<_, 12>(2 * units.len(), 0.0, |values| {
        let (before, change) = values.split_at_mut(units.len());
        constraint.error(&ends[0], before);
        constraint.error(&ends[1], change);
        change.iter_mut().zip(before).for_each(|(change, before)| *change -= *before);
        let jacobian = |context: &Context, out: &mut Jacobian| constraint.jacobian(context, out);
        write(constraint.body_count(), &ends, &jacobian, units, Some(change), out);
    });
}

/// The two-pose Jacobian of a constraint's coordinates.
pub(crate) fn of_coordinates(
    constraint: &(impl Constraint + ?Sized),
    at: &Context,
    out: &mut Jacobian,
) {
    let (units, ends) = (constraint.coordinates(), ends(at));
    with_scratch::<_, 18>(3 * units.len(), 0.0, |values| {
        let (before, rest) = values.split_at_mut(units.len());
        let (after, change) = rest.split_at_mut(units.len());
        constraint.coordinate_values(&ends[0], before);
        constraint.coordinate_values(&ends[1], after);
        constraint.displacement(before, after, change);
        let jacobian =
            |context: &Context, out: &mut Jacobian| constraint.coordinate_jacobian(context, out);
        let change = constraint.has_exact_rates().then_some(&*change);
        write(constraint.body_count(), &ends, &jacobian, units, change, out);
    });
}

/// The old and the new poses, both at the middle time, so that only motion changes φ.
fn ends<'a>(context: &Context<'a>) -> [Context<'a>; 2] {
    let end = context.with_time(context.time() - 0.5 * context.step(), context.step());
    [end.at_start_poses(), end]
}

/// Runs `work` on `len` copies of `fill`, which are on the stack if there are at most `FEW`.
pub(crate) fn with_scratch<T: Copy, const FEW: usize>(
    len: usize,
    fill: T,
    work: impl FnOnce(&mut [T]),
) {
    match [fill; FEW].get_mut(..len) {
        Some(scratch) => work(scratch),
        None => work(&mut vec![fill; len]),
    }
}

/// Writes the rows that turn the motion between `ends` into `change`, or without one the mean rows.
fn write(
    bodies: usize,
    ends: &[Context; 2],
    jacobian: &dyn Fn(&Context, &mut Jacobian),
    units: &[Unit],
    change: Option<&[f64]>,
    out: &mut Jacobian,
) {
    let rows = units.len();
    if rows == 0 {
        return;
    }
    with_scratch::<_, 24>(2 * rows * bodies, [0.0; 6], |entries| {
        let (before, after) = entries.split_at_mut(rows * bodies);
        jacobian(&ends[0], &mut Jacobian::new(before, rows));
        jacobian(&ends[1], &mut Jacobian::new(after, rows));
        with_scratch::<_, 4>(bodies, Part::default(), |parts| {
            let split = Split::new(ends, parts);
            for row in 0..rows {
                split.average([&before[row..], &after[row..]], rows, parts);
                if let Some(change) = change.filter(|_| units[row] != Unit::Velocity) {
                    split.correct(change[row], parts);
                }
                split.write(parts, row, out);
            }
        });
    });
}

/// Body 0's motion in the world, or another body's relative to it in body 0's axes.
#[derive(Clone, Copy, Default)]
struct Part {
    motion: Pair,
    /// Scales the relative Cayley vector: 1 / (1 + w₀ · w / 4).
    turn_scale: f64,
    /// The gradient of the current row.
    gradient: Pair,
    /// Its squared size, summed over both ends.
    weight: [f64; 2],
}

/// The exact linear map from the bodies' motions (Δx, w) to their parts:
/// R̄₀ᵀ (Δd − w₀ × d̄) and R̄₀⁻¹ (w − w₀) / (1 + w₀ · w / 4), with d = x − x₀ and bars for means.
struct Split<'a> {
    ends: &'a [Context<'a>; 2],
    mean_rotation: Mat3,
    inverse_rotation: Mat3,
}

impl<'a> Split<'a> {
    fn new(ends: &'a [Context<'a>; 2], parts: &mut [Part]) -> Self {
        let mean_rotation = (ends[0].body(0).rotation() + ends[1].body(0).rotation()) * 0.5;
        let inverse_rotation = mean_rotation.try_inverse().unwrap_or_default();
        let split = Self { ends, mean_rotation, inverse_rotation };
        let base = ends[1].motion(0);
        parts[0].motion = [base.linear, base.angular];
        for (k, part) in parts.iter_mut().enumerate().skip(1) {
            let own = ends[1].motion(k);
            let shift = own.linear - base.shifted(&split.mean_offset(k)).linear;
            part.turn_scale = 1.0 / (1.0 + 0.25 * base.angular.dot(&own.angular));
            let turn = inverse_rotation * (own.angular - base.angular) * part.turn_scale;
            part.motion = [mean_rotation.tr_mul(&shift), turn];
        }
        split
    }

    /// d̄ of body `k`.
    #[inline(always)]
    fn mean_offset(&self, k: usize) -> Vec3 {
        let offset = |end: &Context| end.body(k).center() - end.body(0).center();
        (offset(&self.ends[0]) + offset(&self.ends[1])) * 0.5
    }

    /// Sets each part's gradient to its mean over both ends. Body k's entries are at `k · stride`.
    fn average(&self, entries: [&[[f64; 6]]; 2], stride: usize, parts: &mut [Part]) {
        for part in parts.iter_mut() {
            (part.gradient, part.weight) = Default::default();
        }
        for (end, entries) in self.ends.iter().zip(entries) {
            let (base, mut net) = (end.body(0), Pair::default());
            for k in (0..parts.len()).rev() {
                let [force, torque] =
                    [0, 3].map(|i| Vec3::from_row_slice(&entries[k * stride][i..][..3]));
                net[0] += force;
                net[1] += torque + (end.body(k).center() - base.center()).cross(&force);
                let gradient =
                    if k == 0 { net } else { [force, torque].map(|x| base.rotation().tr_mul(&x)) };
                for i in 0..2 {
                    parts[k].gradient[i] += gradient[i] * 0.5;
                    parts[k].weight[i] += gradient[i].norm_squared();
                }
            }
        }
    }

    /// Adds to the gradient, along the motion, what it misses of `change`.
    fn correct(&self, change: f64, parts: &mut [Part]) {
        let sum = |term: &dyn Fn(&Part, usize) -> f64| -> f64 {
            parts.iter().map(|part| term(part, 0) + term(part, 1)).sum()
        };
        let miss = change - sum(&|part, i| part.gradient[i].dot(&part.motion[i]));
        // Round-off must not be mistaken for curvature, and divided by a motion that is as small.
        if miss.abs() <= f64::EPSILON * (1.0 + self.ends[1].body(0).center().amax()) {
            return;
        }
        let size = sum(&|part, i| part.weight[i] * (part.motion[i].norm_squared() + 1e-16));
        for part in parts.iter_mut().filter(|_| size > 0.0) {
            for i in 0..2 {
                part.gradient[i] += part.motion[i] * (miss * part.weight[i] / size);
            }
        }
    }

    /// Carries the gradient back through the map, to columns for each body's own motion.
    fn write(&self, parts: &[Part], row: usize, out: &mut Jacobian) {
        let mut base = parts[0].gradient;
        for (k, part) in parts.iter().enumerate().skip(1) {
            let force = self.mean_rotation * part.gradient[0];
            let torque = self.inverse_rotation.tr_mul(&part.gradient[1]) * part.turn_scale;
            out.set(row, k, &force, &torque);
            base[0] -= force;
            base[1] -= torque + self.mean_offset(k).cross(&force);
        }
        out.set(row, 0, &base[0], &base[1]);
    }
}
