//! Problems with the geometry of real joints and contacts.

use fastrand::Rng;
use linkwork_solvers::assembly::{BodyMass, Law, Problem, Solution};
use linkwork_solvers::{Report, Settings, Solver};
use nalgebra::{Matrix3, Vector3};

use crate::random::values;

pub type Vec3 = Vector3<f64>;

/// The speed that gravity adds in one step.
pub const FALL: f64 = 9.81 / 240.0;

#[derive(Default)]
pub struct Mechanism {
    pub problem: Problem,
    pub centres: Vec<Vec3>,
}

impl Mechanism {
    /// Adds a body with the inertia of a unit cube.
    pub fn body(&mut self, mass: f64, centre: Vec3, velocity: [f64; 6]) -> usize {
        self.centres.push(centre);
        let mass = BodyMass::new(mass, &(Matrix3::identity() * mass / 6.0)).unwrap();
        self.problem.add_body(mass, velocity.into()).unwrap()
    }

    /// Adds rows on the motion of `a` relative to `b` or the world: of a point along the `linear`
    /// directions, then about the `angular` ones. The first row asks for `speed`.
    pub fn rows(
        &mut self,
        law: Law,
        (a, b): (usize, Option<usize>),
        (point, speed): (Vec3, f64),
        linear: &[Vec3],
        angular: &[Vec3],
    ) {
        let block = |body: usize, sign: f64| {
            let arm = point - self.centres[body];
            let rows = linear.iter().map(|d| (*d, arm.cross(d)));
            let rows = rows.chain(angular.iter().map(|d| (Vec3::zeros(), *d)));
            let rows = rows.map(|(v, w)| [v.x, v.y, v.z, w.x, w.y, w.z].map(|x| sign * x));
            (body, rows.collect::<Vec<_>>())
        };
        let blocks: Vec<_> = [block(a, 1.0)].into_iter().chain(b.map(|b| block(b, -1.0))).collect();
        let zeros = vec![0.0; linear.len() + angular.len()];
        let bias = [&[speed], &zeros[1..]].concat();
        let blocks = blocks.iter().map(|(body, rows)| (*body, &rows[..]));
        self.problem.add_group(law, &bias, &zeros, blocks).unwrap();
    }

    pub fn ball(&mut self, a: usize, b: Option<usize>, point: Vec3) {
        self.rows(Law::Equality, (a, b), (point, 0.0), &frame(Vec3::z()), &[]);
    }

    pub fn hinge(&mut self, a: usize, b: Option<usize>, point: Vec3, axis: Vec3) {
        self.rows(Law::Equality, (a, b), (point, 0.0), &frame(Vec3::z()), &frame(axis)[1..]);
    }

    pub fn contact(&mut self, a: usize, b: Option<usize>, point: Vec3, normal: Vec3, mu: f64) {
        self.rows(Law::coulomb(mu), (a, b), (point, 0.0), &frame(normal), &[]);
    }
}

pub fn frame(axis: Vec3) -> [Vec3; 3] {
    let axis = axis.normalize();
    let across = axis.cross(&if axis.x.abs() < 0.7 { Vec3::x() } else { Vec3::y() }).normalize();
    [axis, across, axis.cross(&across)]
}

pub fn vector(rng: &mut Rng) -> Vec3 {
    values::<3>(rng).into()
}

/// Unit cubes on the ground, one on another, on four corners each.
pub fn stack(masses: &[f64], gravity: Vec3, mu: f64) -> Problem {
    let (mut stack, v) = (Mechanism::default(), gravity);
    for (level, &mass) in masses.iter().enumerate() {
        let z = level as f64;
        stack.body(mass, Vec3::new(0.0, 0.0, z + 0.5), [v.x, v.y, v.z, 0.0, 0.0, 0.0]);
        for (x, y) in [(0.5, 0.5), (-0.5, 0.5), (-0.5, -0.5), (0.5, -0.5)] {
            stack.contact(level, level.checked_sub(1), Vec3::new(x, y, z), Vec3::z(), mu);
        }
    }
    stack.problem
}

/// A cube of `side`³ falling bodies of 1 to 100 times `mass`, each nearly touching its neighbours
/// or the walls at a skew normal.
pub fn packing(rng: &mut Rng, side: usize, law: Law, mass: f64) -> Problem {
    let (mut packing, rows) = (Mechanism::default(), if law == Law::UNILATERAL { 1 } else { 3 });
    let turns = if matches!(law, Law::Cone { rolling, .. } if rolling > 0.0) { 3 } else { 0 };
    for body in 0..side * side * side {
        let place = [body % side, body / side % side, body / side / side];
        let (centre, mut velocity) = (Vec3::from(place.map(|k| k as f64)), values(rng));
        velocity[2] -= 3.0;
        packing.body(mass * 100f64.powf(rng.f64()), centre, velocity.map(|v| 0.01 * v));
        for (axis, stride) in [1, side, side * side].into_iter().enumerate() {
            let normal = (Vec3::ith(axis, 1.0) + 0.4 * vector(rng)).normalize();
            let pair = (body, (place[axis] > 0).then(|| body - stride));
            let touch = (centre - 0.5 * normal, -1e-3 * rng.f64());
            packing.rows(law, pair, touch, &frame(normal)[..rows], &frame(normal)[..turns]);
        }
    }
    packing.problem
}

/// Solves from cold, and checks that it converged to impulses and velocities that agree.
#[track_caller]
pub fn solved(solver: &dyn Solver, problem: &Problem, tolerance: f64) -> (Solution, Report) {
    let (solution, report) = solver.solve(problem, &Settings::with_tolerance(tolerance)).unwrap();
    assert!(report.converged(), "{}: {report:?}", solver.name());
    let rebuilt = problem.warm_start(&solution.impulses).unwrap();
    assert!(crate::random::distance(&rebuilt.velocities, &solution.velocities) < 1e-6);
    (solution, report)
}
