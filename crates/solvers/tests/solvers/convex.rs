//! The convex relaxation of friction.

use fastrand::Rng;
use linkwork_solvers::assembly::{Law, Problem};
use linkwork_solvers::{Admm, Auto, Cholesky, Lemke, Newton, Pgs, Settings, Solver};

use crate::random::{any_law, distance, tree};

#[test]
fn both_solvers_meet_the_optimality_conditions() {
    let mut rng = Rng::with_seed(5);
    for _ in 0..20 {
        let problem = tree(&mut rng, 6, any_law).relaxed();
        let settings = Settings::with_tolerance(1e-10);
        let (swept, report) = Pgs::with_sweeps(100_000).solve(&problem, &settings).unwrap();
        let (split, other) = Admm::new().solve(&problem, &settings).unwrap();
        assert!(report.converged() && other.converged(), "{report:?} {other:?}");
        assert!(distance(&swept.velocities, &split.velocities) < 1e-7);
        for group in problem.groups().iter().filter(|g| matches!(g.law(), Law::ConvexCone { .. })) {
            let (p, u) = (&split.impulses[group.rows()], problem.row_velocities(group, &split));
            let norm = |x: &[f64]| x.iter().map(|x| x * x).sum::<f64>().sqrt();
            let slip: f64 = group.law().discs(p.len()).map(|(rows, mu)| mu * norm(&u[rows])).sum();
            assert!(u[0] > slip - 1e-8, "u is outside the dual cone");
            assert!(p.iter().zip(u).map(|(p, u)| p * u).sum::<f64>().abs() < 1e-8);
        }
    }
}

#[test]
fn it_survives_a_file_and_other_solvers_refuse_it_by_name() {
    let problem = tree(&mut Rng::with_seed(1), 2, |_| (Law::coulomb(0.5), 3)).relaxed();
    let (problem, _) = Problem::from_text(&problem.to_text(None).unwrap()).unwrap();
    assert_eq!(*problem.groups()[1].law(), Law::coulomb(0.5).relaxed());
    for solver in [&Auto::new() as &dyn Solver, &Newton::new(), &Cholesky::new(), &Lemke::new()] {
        let error = solver.solve(&problem, &Settings::default()).unwrap_err().to_string();
        let name = solver.name();
        assert_eq!(
            error,
            format!(
                "the {name} solver cannot solve the convex relaxation of friction; use pgs or admm"
            )
        );
    }
    assert!(Auto::new().workspace().prepare(&problem).is_err());
}
