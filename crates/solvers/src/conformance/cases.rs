//! Small problems whose velocities are known in closed form or by construction.

use linkwork_assembly::nalgebra_sparse::{CscMatrix, CsrMatrix};
use linkwork_assembly::{BodyMass, Law, Problem, ProblemError};
use nalgebra::{DMatrix, Matrix3};

pub(super) struct Case {
    pub(super) name: &'static str,
    pub(super) problem: Problem,
    /// `None` if there is no solution.
    pub(super) velocities: Option<Vec<f64>>,
}

type Built = Result<Case, ProblemError>;

pub(super) fn all() -> Result<Vec<Case>, ProblemError> {
    let up = Law::UNILATERAL;
    let capped = Law::Bounded { lower: -1.0, upper: 0.5 };
    let full = Law::Cone { sliding: 0.5, torsional: 0.1, rolling: 0.05 };
    let (cone, any) = (Law::coulomb(0.5), Law::Equality);
    // A body of 2 kg and 0.5 kg m² that meets a floor at 1 m/s takes a normal impulse of 2 N s.
    let cases = [
        body("no rows", [1., 2., 3., 4., 5., 6.], &[], Some([1., 2., 3., 4., 5., 6.])),
        body("resting contact", [-1., 2., 0., 0., 0., 0.], &[(up, &[0], 0.0)], Some(along(1, 2.0))),
        body("opening contact", along(0, 1.0), &[(up, &[0], 0.0)], Some(along(0, 1.0))),
        body("saturated drive", along(0, 0.0), &[(capped, &[0], 3.0)], Some(along(0, 0.25))),
        body("repeated rows", along(0, 1.0), &[(any, &[0, 0][..], 2.0); 2], Some(along(0, 2.0))),
        body("sticking", [-1., 0.3, 0.2, 0., 0., 0.], &[(cone, &[0, 1, 2], 0.0)], Some([0.0; 6])),
        body(
            "sliding askew",
            [-1.0, 3.0, 4.0, 0.0, 0.0, 0.0],
            &[(cone, &[0, 1, 2], 0.0)],
            Some([0.0, 2.7, 3.6, 0.0, 0.0, 0.0]),
        ),
        body(
            "spinning",
            [-1.0, 0.1, 0.0, 2.0, 1.0, 0.0],
            &[(full, &[0, 1, 2, 3], 0.0)],
            Some([0.0, 0.0, 0.0, 1.6, 1.0, 0.0]),
        ),
        body(
            "rolling",
            [-1.0, 0.0, 0.0, 0.1, 0.6, -0.8],
            &[(full, &[0, 1, 2, 3, 4, 5], 0.0)],
            Some([0.0, 0.0, 0.0, 0.0, 0.48, -0.64]),
        ),
        // The nearest point of the cone to the momentum's change (2, −2.4, −3.2) is 3.2 (1, −0.3, −0.4).
        body(
            "convex sliding",
            [-1.0, 1.2, 1.6, 0.0, 0.0, 0.0],
            &[(cone.relaxed(), &[0, 1, 2], 0.0)],
            Some([0.6, 0.72, 0.96, 0.0, 0.0, 0.0]),
        ),
        body("joints that disagree", [0.0; 6], &[(any, &[0], 1.0), (any, &[0], -1.0)], None),
        squeezed(),
        mechanism("joints", false),
        mechanism("joints and limits", true),
        sparse_mass(),
        asymmetric_lcp(),
    ];
    cases.into_iter().collect()
}

fn along(axis: usize, size: f64) -> [f64; 6] {
    std::array::from_fn(|k| if k == axis { size } else { 0.0 })
}

/// One body. Each group has a law, the velocity that each of its rows picks out, and a bias.
fn body(
    name: &'static str,
    free: [f64; 6],
    groups: &[(Law, &[usize], f64)],
    expected: Option<[f64; 6]>,
) -> Built {
    let mut problem = Problem::new();
    problem.add_body(BodyMass::new(2.0, &(Matrix3::identity() * 0.5))?, free.into())?;
    for &(law, axes, bias) in groups {
        let rows: Vec<_> = axes.iter().map(|&axis| along(axis, 1.0)).collect();
        let (bias, compliance) = (vec![bias; rows.len()], vec![0.0; rows.len()]);
        problem.add_group(law, &bias, &compliance, [(0, &rows[..])])?;
    }
    Ok(Case { name, problem, velocities: expected.map(Vec::from) })
}

/// A body that two fixed walls both push out.
fn squeezed() -> Built {
    let mut case = body("squeezed body", [0.0; 6], &[(Law::UNILATERAL, &[0], 1.0)], None)?;
    case.problem.add_group(Law::UNILATERAL, &[1.0], &[0.0], [(0, &[along(0, -1.0)][..])])?;
    Ok(case)
}

/// Sets the bias so that `impulses` give `row_velocities`, which makes them the answer.
fn answered_by(
    name: &'static str,
    mut problem: Problem,
    impulses: &[f64],
    row_velocities: &[f64],
) -> Built {
    let (answer, mut found) = (problem.warm_start(impulses)?, Vec::new());
    problem.evaluate(&answer, &mut found);
    for (row, bias) in problem.bias_mut().iter_mut().enumerate() {
        *bias += found[row] - row_velocities[row];
    }
    Ok(Case { name, problem, velocities: Some(answer.velocities) })
}

/// Three bodies with full inertias, a soft row, and a row that touches them all.
fn mechanism(name: &'static str, limits: bool) -> Built {
    let mut count = 0.0_f64;
    let mut scattered = || -> [f64; 6] {
        std::array::from_fn(|_| {
            count += 1.0;
            (count * count).sin()
        })
    };
    let mut problem = Problem::new();
    for mass in [1.0, 3.0, 0.5] {
        let inertia = Matrix3::new(1.0, 0.2, -0.1, 0.2, 0.8, 0.3, -0.1, 0.3, 1.2) * mass;
        problem.add_body(BodyMass::new(mass, &inertia)?, scattered().into())?;
    }
    let (up, capped) = (Law::UNILATERAL, Law::Bounded { lower: -0.5, upper: 0.25 });
    // Law, bodies, compliance, and the answer's impulses and row velocities.
    type Planned<'a> = (Law, &'a [usize], f64, &'a [f64], &'a [f64]);
    let groups: [Planned; 6] = [
        (Law::Equality, &[0], 0.0, &[1.0, -2.0, 0.5], &[0.0; 3]),
        (Law::Equality, &[0, 1], 0.0, &[0.3, 1.0, -1.0], &[0.0; 3]),
        (Law::Equality, &[2, 1], 0.7, &[-0.4, 0.9], &[0.0; 2]),
        (Law::Equality, &[1, 2, 0], 0.0, &[0.6], &[0.0]),
        (up, &[1, 2], 0.0, &[0.8, 0.0], &[0.0, 0.5]),
        (capped, &[2], 0.2, &[-0.5, 0.1, 0.25], &[0.3, 0.0, -0.6]),
    ];
    let (mut impulses, mut row_velocities) = (Vec::new(), Vec::new());
    for &(law, bodies, compliance, p, u) in &groups[..if limits { 6 } else { 4 }] {
        let rows: Vec<_> = (0..bodies.len() * p.len()).map(|_| scattered()).collect();
        let blocks = bodies.iter().copied().zip(rows.chunks(p.len()));
        problem.add_group(law, &vec![0.0; p.len()], &vec![compliance; p.len()], blocks)?;
        impulses.extend(p);
        row_velocities.extend(u);
    }
    answered_by(name, problem, &impulses, &row_velocities)
}

fn sparse_mass() -> Built {
    let band = |i: usize, j: usize| [4.0, -1.0, 0.0, 0.0][i.abs_diff(j)];
    let mass = CscMatrix::from(&DMatrix::from_fn(4, 4, band));
    let jacobian = DMatrix::from_row_slice(2, 4, &[1.0, -1.0, 0.0, 0.0, 0.0, 0.5, 1.0, 2.0]);
    let (free, groups) = (vec![1.0, 0.0, -1.0, 2.0], [(Law::Equality, 1); 2]);
    let problem = Problem::sparse(mass, CsrMatrix::from(&jacobian), free, vec![0.0; 2], &groups)?;
    answered_by("sparse mass matrix", problem, &[1.5, -0.5], &[0.0; 2])
}

fn asymmetric_lcp() -> Built {
    let a = DMatrix::from_row_slice(3, 3, &[2.0, 0.5, 0.0, 0.3, 2.0, -0.4, 0.1, -0.6, 1.5]);
    answered_by("asymmetric LCP", Problem::lcp(&a, &[0.0; 3])?, &[1.0, 0.0, 2.0], &[0.0, 0.7, 0.0])
}
