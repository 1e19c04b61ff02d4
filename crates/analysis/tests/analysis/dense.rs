//! Lagrange's equations in minimal coordinates, from nothing but poses and an energy.

use nalgebra::{DMatrix, DVector, Matrix6xX};

use crate::support::*;

pub type Vector = DVector<f64>;

pub struct Dense<'a> {
    /// Each with its centre at its frame's origin.
    pub masses: Vec<MassProperties>,
    pub poses: &'a dyn Fn(&Vector) -> Vec<Pose>,
    /// The energy of the springs.
    pub elastic: &'a dyn Fn(&Vector) -> f64,
}

/// The derivative at zero, to sixth order.
pub fn slope(function: impl Fn(f64) -> Vector) -> Vector {
    const H: f64 = 4e-3;
    let difference = |k: f64| function(k * H) - function(-k * H);
    (difference(1.0) * 45.0 - difference(2.0) * 9.0 + difference(3.0)) / (60.0 * H)
}

pub fn jacobian(x: &Vector, function: impl Fn(&Vector) -> Vector) -> DMatrix<f64> {
    let moved = |k: usize, by: f64| x.map_with_location(|i, _, x| if i == k { x + by } else { x });
    DMatrix::from_columns(&Vec::from_iter(
        (0..x.len()).map(|k| slope(|by| function(&moved(k, by)))),
    ))
}

impl Dense<'_> {
    fn body_jacobians(&self, x: &Vector) -> Vec<Matrix6xX<f64>> {
        let start = (self.poses)(x);
        let all = jacobian(x, |x| {
            let moves = (self.poses)(x).into_iter().zip(&start).flat_map(|(now, start)| {
                let turn = (now.rotation * start.rotation.inverse()).imag() * 2.0;
                <[f64; 6]>::from(Twist::new(now.translation.vector, turn))
            });
            Vec::from_iter(moves).into()
        });
        (0..start.len()).map(|k| all.fixed_rows::<6>(6 * k).into()).collect()
    }

    pub fn mass(&self, x: &Vector) -> DMatrix<f64> {
        let bodies = self.body_jacobians(x).into_iter().zip((self.poses)(x)).zip(&self.masses);
        let parts = bodies.map(|((j, pose), mass)| {
            let (linear, angular) = (j.fixed_rows::<3>(0), j.fixed_rows::<3>(3));
            linear.tr_mul(&linear) * mass.mass
                + angular.tr_mul(&(mass.transformed(&pose).inertia * angular))
        });
        parts.sum()
    }

    /// ∂V/∂x.
    pub fn gradient(&self, x: &Vector) -> Vector {
        let energy = |x: &Vector| {
            let heights = (self.poses)(x).into_iter().zip(&self.masses);
            let weight: f64 = heights.map(|(pose, mass)| mass.mass * G * pose.translation.z).sum();
            vec![weight + (self.elastic)(x)].into()
        };
        jacobian(x, energy).row(0).transpose()
    }

    /// The equilibrium near `x`, with ω² in ascending order and the shapes.
    pub fn modes(&self, mut x: Vector) -> (Vector, Vec<f64>, Vec<Vector>) {
        let stiffness = |x: &Vector| jacobian(x, |x| self.gradient(x));
        for _ in 0..8 {
            x -= stiffness(&x).lu().solve(&self.gradient(&x)).unwrap();
        }
        let root = self.mass(&x).cholesky().unwrap().l().try_inverse().unwrap();
        let solved = (&root * stiffness(&x) * root.transpose()).symmetric_eigen();
        let shapes = solved.eigenvectors.column_iter().map(|own| root.tr_mul(&own));
        let mut pairs: Vec<_> = solved.eigenvalues.iter().copied().zip(shapes).collect();
        pairs.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (squares, shapes) = pairs.into_iter().unzip();
        (x, squares, shapes)
    }

    /// d/dt (M ẋ) − ∂T/∂x + ∂V/∂x.
    pub fn forces(&self, [x, v, a]: [&Vector; 3]) -> Vector {
        let change = slope(|t| self.mass(&(x + v * t)) * (v + a * t));
        let kinetic = jacobian(x, |x| vec![0.5 * v.dot(&(self.mass(x) * v))].into());
        change - kinetic.row(0).transpose() + self.gradient(x)
    }
}
