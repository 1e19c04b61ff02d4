use fastrand::Rng;
use linkwork_assembly::Problem;

use crate::{forms, values};

const SAMPLES: [&str; 3] = [
    include_str!("../samples/bodies-1.problem"),
    include_str!("../samples/sparse-1.problem"),
    include_str!("../samples/explicit-1.problem"),
];

#[test]
fn every_form_comes_back_bit_for_bit() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("step.problem");
    let mut warm = values::<15>(&mut Rng::with_seed(1));
    warm[..3].copy_from_slice(&[5e-324, -0.0, 1.797e308]);
    for problem in forms(1) {
        problem.save(&path, Some(&warm)).unwrap();
        let loaded = Problem::load(&path).unwrap();
        assert_eq!(format!("{loaded:?}"), format!("{:?}", (problem, Some(warm))));
    }
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);
    assert!(Problem::new().save(folder.path().join("absent/file"), None).is_err());
}

#[test]
fn version_1_samples_hold_their_answers() {
    for sample in SAMPLES {
        let edited = format!("\u{FEFF}# a note\r\n{}", sample.replace('\n', " \r\n\r\n"));
        for text in [sample, &edited] {
            let (problem, warm) = Problem::from_text(text).unwrap();
            let answer = problem.warm_start(warm.as_ref().unwrap()).unwrap();
            assert!(problem.residual(&answer).value < 1e-15);
            assert!(problem.residual(&problem.cold_start()).value >= 1.0);
            let saved = problem.to_text(warm.as_deref()).unwrap();
            assert_eq!(without_checksum(&saved).replace("problem 2", "problem 1"), sample);
        }
    }
}

fn without_checksum(text: &str) -> String {
    text.split_inclusive('\n').filter(|line| !line.starts_with("checksum")).collect()
}

const VERSION_2: &str = include_str!("../samples/bodies-2.problem");

/// Coulomb's law would stop the fall with half that impulse. Here the body also leaves at μ times its slip.
#[test]
fn the_sample_of_convex_friction_holds_its_answer() {
    let (problem, warm) = Problem::from_text(include_str!("../samples/convex-2.problem")).unwrap();
    let answer = problem.warm_start(&warm.unwrap()).unwrap();
    assert!(problem.residual(&answer).value < 1e-15);
    assert_eq!(answer.velocities[..3], [2.0, 0.0, 1.0]);
}

#[test]
fn no_flipped_bit_changes_a_problem_in_silence() {
    let original = format!("{:?}", Problem::from_text(SAMPLES[0]).unwrap());
    assert_eq!(format!("{:?}", Problem::from_text(VERSION_2).unwrap()), original);
    for bit in 0..8 * VERSION_2.len() {
        let mut bytes = VERSION_2.as_bytes().to_vec();
        bytes[bit / 8] ^= 1 << (bit % 8);
        if let Ok(read) = Problem::from_text(&String::from_utf8_lossy(&bytes)) {
            assert_eq!(format!("{read:?}"), original, "bit {bit}");
        }
    }
}

#[test]
fn a_file_may_be_laid_out_anew_and_is_edited_by_dropping_its_checksum() {
    let spaced = VERSION_2.replace(' ', " \t").replace('\n', " \r\n# a note\r\n");
    Problem::from_text(&spaced).unwrap();
    let edited = VERSION_2.replace("bias 0.0", "bias 0.5");
    let error = Problem::from_text(&edited).unwrap_err().to_string();
    assert!(error.starts_with("line 15: checksum") && error.contains("delete this"), "{error}");
    assert_eq!(Problem::from_text(&without_checksum(&edited)).unwrap().0.bias()[0], 0.5);
}

#[cfg(unix)]
#[test]
fn saving_follows_a_link_and_keeps_permissions() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let folder = tempfile::tempdir().unwrap();
    let [plain, file, link] = ["plain", "file", "link"].map(|name| folder.path().join(name));
    let mode = |path| std::fs::metadata(path).unwrap().permissions().mode() & 0o777;
    std::fs::write(&plain, "").unwrap();
    Problem::new().save(&file, None).unwrap();
    assert_eq!(mode(&file), mode(&plain));
    std::fs::set_permissions(&file, PermissionsExt::from_mode(0o640)).unwrap();
    symlink(&file, &link).unwrap();
    Problem::lcp(&nalgebra::dmatrix![1.0], &[1.0]).unwrap().save(&link, None).unwrap();
    assert!(link.is_symlink());
    assert_eq!((Problem::load(&file).unwrap().0.row_count(), mode(&file)), (1, 0o640));
}

#[test]
fn a_file_cut_anywhere_is_refused() {
    for sample in SAMPLES.into_iter().chain([VERSION_2]) {
        for length in 0..sample.len() - 1 {
            assert!(Problem::from_text(&sample[..length]).is_err(), "{}", &sample[..length]);
        }
    }
}

#[test]
fn errors_name_the_line_and_the_field() {
    let edits = [
        (0, "problem 1", "problem 3", "line 1: version: is 3"),
        (0, "bias 0.0", "bias 0,5", "line 3: bias: \"0,5\" is not a number"),
        (0, "bias 0.0", "bias NaN", "line 3: bias: entry 0 is NaN"),
        (0, " 0.25", "", "line 4: compliance: there are 3, where 4"),
        (0, "groups 2", "groups 99999999999999", "line 8: group: is expected here"),
        (0, "cone 0.5", "cone -0.5", "line 6: law: friction"),
        (0, "body 2.0", "body -2.0", "line 9: body: the mass (-2)"),
        (0, "block 0", "block 1", "line 11: block: 1 is not below 1"),
        (1, "J 0 1", "J 0 4000000000", "line 13: J: 4000000000 is not below 2"),
        (2, "entries 3", "entries 18446744073709551614", "line 12: W: is expected here"),
    ];
    for (sample, old, new, expected) in edits {
        let error = Problem::from_text(&SAMPLES[sample].replacen(old, new, 1)).unwrap_err();
        assert!(error.to_string().starts_with(expected), "{error}");
    }
}

#[test]
fn a_damaged_file_is_refused_or_valid() {
    let awkward = ["0", "1", "7", "-1", "1e308", "nan", "inf", "4294967296", "", "\n", "é"];
    let (rng, mut refused) = (&mut Rng::with_seed(0), 0);
    for sample in SAMPLES.iter().cycle().take(6000) {
        let mut words: Vec<_> = sample.split_inclusive([' ', '\n']).map(String::from).collect();
        let at = rng.usize(..words.len());
        words[at] = words[at].replace(words[at].trim(), awkward[rng.usize(..awkward.len())]);
        match Problem::from_text(&words.concat()) {
            Ok((problem, _)) => problem.validate().unwrap(),
            Err(_) => refused += 1,
        }
    }
    assert!((3000..6000).contains(&refused), "{refused}");
}
