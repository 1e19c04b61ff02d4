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
            assert_eq!(problem.to_text(warm.as_deref()).unwrap(), sample);
        }
    }
}

#[test]
fn a_file_cut_anywhere_is_refused() {
    for sample in SAMPLES {
        for length in 0..sample.len() - 1 {
            assert!(Problem::from_text(&sample[..length]).is_err(), "{}", &sample[..length]);
        }
    }
}

#[test]
fn errors_name_the_line_and_the_field() {
    let edits = [
        (0, "problem 1", "problem 2", "line 1: version: is 2"),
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
