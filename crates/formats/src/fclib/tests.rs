use hdf5_pure::FileBuilder;
use linkwork_assembly::math::Mat3;
use linkwork_assembly::nalgebra::DMatrix;
use linkwork_assembly::{BodyMass, Law};

use super::*;
use crate::mutate::mutated;

type Fields = Vec<(&'static str, Vec<f64>)>;

/// One sliding contact. W = [2 1 0; 0 1 0; 0 0 1] is stored by rows, with spare room at the end.
fn local() -> Fields {
    vec![
        ("W/m", vec![3.0]),
        ("W/n", vec![3.0]),
        ("W/nz", vec![-2.0]),
        ("W/p", vec![0.0, 2.0, 3.0, 4.0]),
        ("W/i", vec![1.0, 0.0, 1.0, 2.0, -7.0]),
        ("W/x", vec![1.0, 2.0, 1.0, 1.0, f64::NAN]),
        ("vectors/mu", vec![0.5]),
        ("vectors/q", vec![-3.0, 4.0, 0.0]),
    ]
}

fn with(mut fields: Fields, changes: &[(&'static str, &[f64])]) -> Fields {
    fields.retain(|field| changes.iter().all(|change| change.0 != field.0));
    fields.extend(changes.iter().filter(|c| !c.1.is_empty()).map(|c| (c.0, c.1.to_vec())));
    fields
}

fn file(root: &str, fields: &Fields) -> Vec<u8> {
    let mut file = FileBuilder::new();
    let mut root = file.create_group(root);
    root.create_dataset("spacedim").with_i32_data(&[3]);
    for name in ["W", "M", "H", "vectors"] {
        let mut group = root.create_group(name);
        for (path, values) in fields {
            if let Some(field) = path.strip_prefix(&format!("{name}/")) {
                group.create_dataset(field).with_f64_data(values);
            }
        }
        root.add_group(group.finish());
    }
    file.add_group(root.finish());
    file.finish().unwrap()
}

#[test]
fn every_storage_of_a_matrix_gives_the_same_problem() {
    let by_columns: [(_, &[f64]); 4] = [
        ("W/nz", &[-1.0]),
        ("W/p", &[0.0, 1.0, 3.0, 4.0]),
        ("W/i", &[0.0, 0.0, 1.0, 2.0]),
        ("W/x", &[2.0, 1.0, 1.0, 1.0]),
    ];
    let triplets: [(_, &[f64]); 4] = [
        ("W/nz", &[5.0]),
        ("W/i", &[0.0, 0.0, 1.0, 2.0, 0.0]),
        ("W/p", &[0.0, 1.0, 1.0, 2.0, 0.0]),
        ("W/x", &[1.5, 1.0, 1.0, 1.0, 0.5]),
    ];
    for fields in [local(), with(local(), &by_columns), with(local(), &triplets)] {
        let problem = read::read(file("fclib_local", &fields)).unwrap().problem;
        assert!(error(&problem, &[2.0, -1.0, 0.0]).unwrap() < 1e-15);
        // −û = (1, −4, 0) projects to (2.4, −1.2, 0), and ‖q‖ = 5.
        assert!((error(&problem, &[0.0; 3]).unwrap() - 7.2_f64.sqrt() / 5.0).abs() < 1e-15);
    }
}

#[test]
fn an_asymmetric_mass_is_used_as_stored_with_a_warning() {
    for [above, below] in [[1.0, 1.0], [1.0, 0.0], [0.0, 1.0], [1.0, -0.5]] {
        let mass = DMatrix::from_row_slice(3, 3, &[2., above, 0., below, 2., 0., 0., 0., 4.]);
        let mut fields = vec![("vectors/mu", vec![0.5]), ("vectors/w", vec![0.0, 1.0, 0.0])];
        fields.push(("vectors/f", vec![1.0, 2.0, 3.0]));
        let entries = (0..9).filter(|&k| mass[k] != 0.0);
        let list = |value: &dyn Fn(usize) -> f64| entries.clone().map(value).collect::<Vec<_>>();
        fields.extend([("M/i", list(&|k| (k % 3) as f64)), ("M/p", list(&|k| (k / 3) as f64))]);
        fields.extend([("M/x", list(&|k| mass[k])), ("M/nz", vec![entries.count() as f64])]);
        fields.extend(["M/m", "M/n", "H/m", "H/n", "H/nz"].map(|name| (name, vec![3.0])));
        fields.extend(["H/i", "H/p"].map(|name| (name, vec![0.0, 1.0, 2.0])));
        fields.push(("H/x", vec![1.0; 3]));
        let loaded = read::read(file("fclib_global", &fields)).unwrap();
        assert_eq!(loaded.warnings.len(), usize::from(above != below));
        let (w, q) = loaded.problem.condensed();
        assert!((&mass * DMatrix::from(&w) - DMatrix::identity(3, 3)).amax() < 1e-15);
        let f = &mass * DMatrix::from_column_slice(3, 1, &[q[0], q[1] - 1.0, q[2]]);
        assert!((0..3).all(|k| (f[k] - (k + 1) as f64).abs() < 1e-15));
    }
}

/// A body with a joint row, a contact and a one-sided row.
fn mechanism() -> Problem {
    let mut problem = Problem::new();
    let mass = BodyMass::new(2.0, &Mat3::new(1.0, 0.2, 0.0, 0.2, 1.5, 0.1, 0.0, 0.1, 2.0)).unwrap();
    problem.add_body(mass, [1.0, -2.0, 0.5, 0.3, 0.0, 1.0].into()).unwrap();
    let mut random = fastrand::Rng::with_seed(0);
    for (law, rows) in [(Law::Equality, 1), (Law::coulomb(0.3), 3), (Law::UNILATERAL, 1)] {
        let block: Vec<_> = (0..rows).map(|_| std::array::from_fn(|_| random.f64())).collect();
        problem
            .add_group(law, &[0.1, 0.2, 0.3][..rows], &[0.0; 3][..rows], [(0, &block[..])])
            .unwrap();
    }
    problem
}

#[test]
fn both_forms_come_back_as_the_same_problem() {
    let (problem, folder) = (mechanism(), tempfile::tempdir().unwrap());
    let path = folder.path().join("problem.hdf5");
    let impulses = [0.3, 1.0, -0.2, 0.4, 0.7];
    for global in [false, true] {
        let rows = if global { save_global(&problem, &path) } else { save_local(&problem, &path) };
        let rows = rows.unwrap();
        assert_eq!(rows, [Some(1), Some(2), Some(3), Some(4), None, None, Some(0)]);
        let copy = load(&path).unwrap().problem;
        assert!(is_hdf5(&path) && copy.jacobian().is_some() == global);
        let moved: Vec<_> = rows.iter().map(|row| row.map_or(0.0, |row| impulses[row])).collect();
        let (before, after) = (error(&problem, &impulses).unwrap(), error(&copy, &moved).unwrap());
        assert!(before > 0.1 && (before - after).abs() < 1e-14, "{before} {after}");
    }
}

#[test]
fn what_fclib_cannot_hold_is_refused_and_nothing_is_written() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("problem.hdf5");
    let soft = mechanism().with_compliance(&[0.1; 5]).unwrap();
    assert!(save_global(&soft, &path).unwrap_err().cause().contains("compliance"));
    let mut driven = mechanism();
    driven.add_group(Law::Bounded { lower: -1.0, upper: 1.0 }, &[0.0], &[0.0], []).unwrap();
    assert!(save_local(&driven, &path).unwrap_err().cause().contains("group 3"));
    assert!(!path.exists());
}

#[test]
fn an_inconsistent_file_names_its_field() {
    let faults: [(_, &[f64], _); 9] = [
        ("W/m", &[2e9], "W/m: is 2000000000"),
        ("W/nz", &[2e9], "W/i: has 5 entries"),
        ("W/nz", &[-3.0], "W/nz: is -3"),
        ("W/p", &[0.0, 3.0, 2.0, 4.0], "W/p: must start"),
        ("W/p", &[0.0, 2.0, 3.0, 4e15], "W/i: has 5 entries"),
        ("W/i", &[0.0, 3.0, 1.0, 2.0], "W/i: entry 1 is 3"),
        ("W/x", &[], "W/x: is missing"),
        ("vectors/mu", &[-0.5], "vectors/mu: entry 0 is negative"),
        ("vectors/q", &[0.0, f64::NAN, 0.0], "vectors/q: entry 1 is NaN"),
    ];
    for (name, values, expected) in faults {
        let error = read::read(file("fclib_local", &with(local(), &[(name, values)]))).unwrap_err();
        assert!(error.cause().starts_with(&format!("/fclib_local/{expected}")), "{error}");
    }
}

#[test]
fn a_damaged_file_is_refused_or_valid() {
    let problem = mechanism();
    let sample = write::global(&problem, &write::Layout::new(&problem).unwrap()).unwrap();
    for length in (0..sample.len()).step_by(7) {
        assert!(read::read(sample[..length].to_vec()).is_err(), "cut at {length}");
    }
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..2000 {
        if let Ok(loaded) = read::read(mutated(&sample, &mut random)) {
            loaded.problem.validate().unwrap();
        }
    }
}
