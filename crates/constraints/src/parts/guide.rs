//! Rows that keep body 1's anchor on a line or a plane of body 0, and its travel along them.
//!
//! ```text
//! φ = n · (p₁ − p₀), with n fixed in body 0
//! φ̇ = n · (v₁ + ω₁ × r₁ − v₀ − ω₀ × r), with r from body 0's centre to p₁
//! J = [−n, −r × n, n, r₁ × n]
//! ```

use linkwork_math::{Mat3, Vec3, Wrench, perpendiculars};

use super::{Point, magnitude};
use crate::{Context, Jacobian, Stiffness};

/// One to three slides. It writes the first rows and the first coordinates.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Guide {
    anchors: Point,
    /// In body 0: the vectors n that measure each slide, then the normals to them all.
    measures: [Vec3; 3],
    slides: usize,
}

impl Guide {
    /// From the unit directions of the slides in body 0.
    pub fn new(anchors: [Vec3; 2], directions: &[Vec3]) -> Self {
        let basis = match *directions {
            [d] => [d, perpendiculars(&d)[0], perpendiculars(&d)[1]],
            [d, e] => [d, e, d.cross(&e).normalize()],
            _ => [directions[0], directions[1], directions[2]],
        };
        let dual = Mat3::from_columns(&basis).try_inverse().unwrap_or_default();
        let measures = [0, 1, 2].map(|i| dual.row(i).transpose());
        Self { anchors: Point(anchors), measures, slides: directions.len() }
    }

    #[inline]
    pub fn error(&self, context: &Context, error: &mut [f64]) {
        self.measure(&self.measures[self.slides..], context, error);
    }

    #[inline]
    pub fn jacobian(&self, context: &Context, jacobian: &mut Jacobian) {
        self.rates(&self.measures[self.slides..], context, jacobian);
    }

    #[inline]
    pub fn travel(&self, context: &Context, values: &mut [f64]) {
        self.measure(&self.measures[..self.slides], context, values);
    }

    #[inline]
    pub fn travel_jacobian(&self, context: &Context, jacobian: &mut Jacobian) {
        self.rates(&self.measures[..self.slides], context, jacobian);
    }

    /// Writes the forces that carry a load on body 1, and returns its torque about p₁.
    #[inline]
    pub fn bear(&self, context: &Context, load: &Wrench, forces: &mut [f64]) -> Vec3 {
        let local = context.body(0).rotation().tr_mul(&load.force);
        forces.iter_mut().zip(&self.measures[self.slides..]).for_each(|(f, n)| *f = n.dot(&local));
        load.shifted(&context.body(1).arm(&self.anchors.0[1])).torque
    }

    #[inline]
    pub fn stiffness(&self, context: &Context, forces: &[f64], stiffness: &mut Stiffness) {
        for (body, arm) in self.arms(context).iter().enumerate() {
            stiffness.add_force(body, magnitude(forces), arm);
        }
    }

    /// From each centre of mass to p₁, where the force acts.
    #[inline(always)]
    fn arms(&self, context: &Context) -> [Vec3; 2] {
        let r1 = context.body(1).arm(&self.anchors.0[1]);
        [context.body(1).center() - context.body(0).center() + r1, r1]
    }

    #[inline(always)]
    fn measure(&self, measures: &[Vec3], context: &Context, values: &mut [f64]) {
        let offset = context.body(0).rotation().tr_mul(&-self.anchors.separation(context));
        for (value, n) in values.iter_mut().zip(measures) {
            *value = n.dot(&offset);
        }
    }

    #[inline(always)]
    fn rates(&self, measures: &[Vec3], context: &Context, jacobian: &mut Jacobian) {
        let [r, r1] = self.arms(context);
        for (row, n) in measures.iter().enumerate() {
            let n = context.body(0).direction(n);
            jacobian.set_point(row, 0, &-n, &r);
            jacobian.set_point(row, 1, &n, &r1);
        }
    }
}
