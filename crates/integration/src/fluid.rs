//! Drag and lift in a uniform fluid that the bodies do not disturb: MuJoCo's two models.

use std::f64::consts::PI;
use std::sync::Arc;

use linkwork_constraints::{Context, Saved};
use linkwork_math::nalgebra::Quaternion;
use linkwork_math::{Pose, Quat, Twist, Vec3, Wrench};

use crate::error::{about, finite, not_negative, positive, valid_pose};
use crate::{Error, Force};

/// The medium around the bodies.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Fluid {
    /// ρ, kg/m³.
    pub density: f64,
    /// Dynamic viscosity β, Pa s.
    pub viscosity: f64,
    /// The fluid's own velocity, m/s.
    pub wind: Vec3,
}

impl Fluid {
    /// From its density, its viscosity and its velocity.
    pub fn new(density: f64, viscosity: f64, wind: Vec3) -> Self {
        Self { density, viscosity, wind }
    }
}

/// What a fluid does to one part of a body: a [`Force`] for a [`Load`](crate::Load) on that body.
#[derive(Clone, Debug, PartialEq)]
pub struct Drag {
    fluid: Fluid,
    /// The part's centre and axes in the body's frame.
    frame: Pose,
    half_extents: Vec3,
    ellipsoid: Option<Ellipsoid>,
    /// The mass and the moments about the part's axes that the drag slows.
    inertia: Option<(f64, Vec3)>,
}

#[derive(Clone, Debug, PartialEq)]
struct Ellipsoid {
    coefficients: [f64; 5],
    added_mass: Vec3,
    added_inertia: Vec3,
}

/// In the part's axes, the wrench is `lift` − (`linear` ∘ v, `angular` ∘ ω).
struct Response {
    linear: Vec3,
    angular: Vec3,
    lift: Wrench,
}

impl Drag {
    /// Quadratic drag on each face of a box at `frame` in the body, and Stokes drag on the ball of
    /// its mean size.
    pub fn cuboid(fluid: Fluid, frame: Pose, half_extents: Vec3) -> Result<Self, Error> {
        let check = not_negative("the density", fluid.density)
            .and(not_negative("the viscosity", fluid.viscosity))
            .and(finite("the wind", &fluid.wind))
            .and(valid_pose(&frame))
            .and(half_extents.iter().try_for_each(|&size| not_negative("a size", size)));
        about("load", "drag", check)?;
        Ok(Self { fluid, frame, half_extents, ellipsoid: None, inertia: None })
    }

    /// Drag, lift and the velocity terms of added mass on an ellipsoid. The coefficients are those
    /// of blunt, slender and angular drag, and of Kutta and Magnus lift.
    pub fn ellipsoid(
        fluid: Fluid,
        frame: Pose,
        radii: Vec3,
        coefficients: [f64; 5],
    ) -> Result<Self, Error> {
        let check = radii.iter().try_for_each(|&radius| positive("a radius", radius));
        about("load", "drag", check.and(finite("a coefficient", &coefficients)))?;
        let ellipsoid = Some(Ellipsoid::new(fluid.density, &radii, coefficients));
        Ok(Self { ellipsoid, ..Self::cuboid(fluid, frame, radii)? })
    }

    /// The same drag, capped at what stops this mass and these moments within one step. Drag is
    /// explicit, so without the cap a light part in a dense fluid needs short steps.
    #[must_use]
    pub fn capped(self, mass: f64, moments: Vec3) -> Self {
        Self { inertia: Some((mass.abs(), moments.abs())), ..self }
    }

    fn response(&self, motion: &Twist) -> Response {
        let (r, Fluid { density, viscosity, .. }) = (&self.half_extents, self.fluid);
        let mut response = match &self.ellipsoid {
            Some(ellipsoid) => ellipsoid.response(density, r, motion),
            None => Response {
                linear: cyclic(r, |_, b, c| 2.0 * density * b * c)
                    .component_mul(&motion.linear.abs()),
                angular: cyclic(r, |a, b, c| 0.5 * density * a * (b.powi(4) + c.powi(4)))
                    .component_mul(&motion.angular.abs()),
                lift: Wrench::ZERO,
            },
        };
        response.linear.add_scalar_mut(6.0 * PI * viscosity * r.mean());
        response.angular.add_scalar_mut(8.0 * PI * viscosity * r.mean().powi(3));
        response
    }
}

impl Force for Drag {
    fn wrenches(&self, context: &Context, velocities: &[Twist], wrenches: &mut [Wrench]) {
        let ([velocity, ..], [wrench, ..]) = (velocities, wrenches) else { return };
        let body = context.body(0);
        let (arm, axes) =
            (body.arm(&self.frame.translation.vector), body.orientation() * self.frame.rotation);
        let v = axes.inverse() * (velocity.shifted(&arm).linear - self.fluid.wind);
        let w = axes.inverse() * velocity.angular;
        let Response { mut linear, mut angular, lift } = self.response(&Twist::new(v, w));
        if let Some((mass, moments)) = self.inertia.filter(|_| context.step() > 0.0) {
            linear = linear.inf(&Vec3::repeat(mass / context.step()));
            angular = angular.inf(&(moments / context.step()));
        }
        let force = axes * (lift.force - linear.component_mul(&v));
        let torque = axes * (lift.torque - angular.component_mul(&w));
        *wrench = Wrench::new(force, torque + arm.cross(&force));
    }

    fn save(&self) -> Option<Saved> {
        let (Fluid { density, viscosity, wind }, frame) = (self.fluid, self.frame);
        let (mass, moments) = self.inertia.unwrap_or_default();
        let mut numbers = vec![density, viscosity, frame.rotation.w];
        numbers.extend([self.inertia.is_some().into(), mass]);
        let (origin, turn) = (frame.translation.vector, frame.rotation.imag());
        numbers.extend([wind, origin, turn, self.half_extents, moments].iter().flatten());
        numbers.extend(self.ellipsoid.iter().flat_map(|ellipsoid| ellipsoid.coefficients));
        Some(Saved::new("drag", numbers))
    }
}

/// A constant force in world axes at a point of a body, such as buoyancy.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Lift {
    point: Vec3,
    force: Vec3,
}

impl Lift {
    /// `force` at `point` of the body's frame.
    pub fn new(point: Vec3, force: Vec3) -> Self {
        Self { point, force }
    }
}

impl Force for Lift {
    fn wrenches(&self, context: &Context, _: &[Twist], wrenches: &mut [Wrench]) {
        wrenches[0] = Wrench::from_force_at(self.force, &context.body(0).arm(&self.point));
    }

    fn potential_energy(&self, context: &Context) -> f64 {
        -self.force.dot(&context.body(0).point(&self.point))
    }

    fn save(&self) -> Option<Saved> {
        Some(Saved::new("lift", self.point.iter().chain(&self.force).copied().collect()))
    }
}

/// The built-in force whose [`Force::save`] gave `saved`, or `None` if its kind is not built in.
pub fn restore_force(saved: &Saved) -> Result<Option<Arc<dyn Force>>, Error> {
    let numbers = &saved.parameters[..];
    let vector = |first: usize| Vec3::from_column_slice(&numbers[first..first + 3]);
    let force: Arc<dyn Force> = match (saved.kind.as_str(), numbers) {
        ("lift", [_, _, _, _, _, _]) => Arc::new(Lift::new(vector(0), vector(3))),
        ("drag", &[density, viscosity, w, is_capped, mass, ..])
            if [20, 25].contains(&numbers.len()) =>
        {
            let [wind, origin, turn, size, moments] = [5, 8, 11, 14, 17].map(vector);
            let turn = Quat::new_unchecked(Quaternion::from_parts(w, turn));
            let (fluid, frame) =
                (Fluid::new(density, viscosity, wind), Pose::from_parts(origin.into(), turn));
            let drag = match numbers[20..].try_into() {
                Ok(coefficients) => Drag::ellipsoid(fluid, frame, size, coefficients)?,
                Err(_) => Drag::cuboid(fluid, frame, size)?,
            };
            Arc::new(if is_capped == 0.0 { drag } else { drag.capped(mass, moments) })
        }
        ("lift" | "drag", _) => {
            return Err(Error::invalid(
                &saved.kind,
                format!("cannot have {} parameters", numbers.len()),
            ));
        }
        _ => return Ok(None),
    };
    Ok(Some(force))
}

/// f(rᵢ, rⱼ, rₖ) for each cyclic order of the axes.
fn cyclic(r: &Vec3, f: impl Fn(f64, f64, f64) -> f64) -> Vec3 {
    Vec3::new(f(r.x, r.y, r.z), f(r.y, r.z, r.x), f(r.z, r.x, r.y))
}

impl Ellipsoid {
    /// The added masses and moments of potential flow, after Lamb and Tuckerman.
    fn new(density: f64, radii: &Vec3, coefficients: [f64; 5]) -> Self {
        let displaced = density * 4.0 / 3.0 * PI * radii.product();
        let kappa = cyclic(&(radii / radii.max()), shape_factor);
        let added_inertia = Vec3::from_fn(|i, _| {
            let (j, k) = ((i + 1) % 3, (i + 2) % 3);
            let (b, c, spread) = (radii[j].powi(2), radii[k].powi(2), kappa[k] - kappa[j]);
            let divisor = (2.0 * (b - c) - (b + c) * spread).abs().max(1e-12 * (b + c));
            displaced / 5.0 * (b - c).powi(2) * spread.abs() / divisor
        });
        let added_mass = kappa.map(|kappa| displaced * kappa / (2.0 - kappa).max(1e-12));
        Self { coefficients, added_mass, added_inertia }
    }

    fn response(&self, density: f64, r: &Vec3, motion: &Twist) -> Response {
        let [blunt, slender, spin, kutta, magnus] = self.coefficients;
        let (v, w) = (&motion.linear, &motion.angular);
        // The normal of the section that the flow sees, and that section's projected area.
        let normal = cyclic(r, |_, b, c| (b * c).powi(2)).component_mul(v);
        let (along, squared) = (normal.dot(v), normal.norm_squared());
        let (area, circulation) = if along > 0.0 && squared > 0.0 {
            let area = PI * (squared / along).sqrt();
            (area, normal.cross(v) * (kutta * area * along / (v.norm() * squared)))
        } else {
            (0.0, Vec3::zeros())
        };
        let largest_area = PI * r.product() / r.min();
        let swept = cyclic(r, |a, b, c| 8.0 / 15.0 * PI * a * b.max(c).powi(4));
        let moments = swept.map(|moment| spin * moment + slender * (swept.max() - moment));
        let momentum = self.added_mass.component_mul(v);
        let vorticity = circulation + w * (magnus * 4.0 / 3.0 * PI * r.product());
        Response {
            linear: Vec3::repeat(
                density * v.norm() * (blunt * area + slender * (largest_area - area)),
            ),
            angular: Vec3::repeat(density * moments.component_mul(w).norm()),
            lift: Wrench::new(
                momentum.cross(w) + vorticity.cross(v) * density,
                momentum.cross(v) + self.added_inertia.component_mul(w).cross(w),
            ),
        }
    }
}

/// κ = ∫₀^∞ a b c / √((a² + λ)³ (b² + λ) (c² + λ)) dλ, for radii of at most one. The integrand is
/// smooth in ln λ and dies away at both ends, so the trapezoidal rule is exact to rounding.
fn shape_factor(a: f64, b: f64, c: f64) -> f64 {
    const STEP: f64 = 0.5;
    let term = |k: i32| {
        let lambda = (f64::from(k) * STEP).exp();
        lambda / ((a * a + lambda).powi(3) * (b * b + lambda) * (c * c + lambda)).sqrt()
    };
    a * b * c * STEP * (-120..50).map(term).sum::<f64>()
}

#[cfg(test)]
mod tests {
    use linkwork_constraints::BodyPose;

    use super::*;

    fn wrench(drag: &Drag, velocity: Twist, step: f64) -> Wrench {
        let (poses, mut out) = ([BodyPose::new(&Pose::identity(), Vec3::zeros())], [Wrench::ZERO]);
        drag.wrenches(&Context::new(&poses, &[0]).with_time(0.0, step), &[velocity], &mut out);
        out[0]
    }

    #[test]
    fn a_box_in_the_wind_feels_half_rho_area_v_squared_at_its_centre() {
        let fluid = Fluid::new(1.2, 0.0, Vec3::x() * 10.0);
        let drag = Drag::cuboid(fluid, Pose::translation(0.0, 0.0, 2.0), Vec3::new(9.0, 0.5, 1.5));
        let Wrench { force, torque } = wrench(&drag.unwrap(), Twist::ZERO, 0.0);
        assert!((force - Vec3::x() * 180.0).norm() + (torque - Vec3::y() * 360.0).norm() < 1e-12);
    }

    #[test]
    fn a_slow_ball_follows_stokes_and_the_cap_only_stops_it() {
        let (honey, radii) = (Fluid::new(0.0, 10.0, Vec3::zeros()), Vec3::repeat(0.1));
        let drag = Drag::ellipsoid(honey, Pose::identity(), radii, [1.0; 5]).unwrap();
        let drag = drag.capped(0.1, Vec3::repeat(1.0));
        let motion = Twist::new(Vec3::x(), Vec3::zeros());
        assert!((wrench(&drag, motion, 1e-3).force.x + 6.0 * PI).abs() < 1e-12);
        assert!((wrench(&drag, motion, 0.1).force.x + 1.0).abs() < 1e-12);
    }

    #[test]
    fn a_ball_adds_half_the_mass_that_it_displaces() {
        let ball = Ellipsoid::new(1000.0, &Vec3::repeat(0.1), [0.0; 5]);
        assert!((ball.added_mass - Vec3::repeat(2.0 / 3.0 * PI)).norm() < 1e-12);
        assert!((cyclic(&Vec3::new(1.0, 0.3, 0.002), shape_factor).sum() - 2.0).abs() < 1e-12);
    }
}
