//! `solve` and `compare`.

use serde_json::Value;

use crate::{Desk, assert_near};

#[test]
fn a_dumped_step_is_solved_to_the_weight_of_its_box() {
    let desk = Desk::new();
    desk.run("run box.xml --time 0.1 --dump-problem 5 a.problem --dump-problem 5 a.hdf5", 0);
    for file in ["a.problem", "a.hdf5"] {
        for solver in ["auto", "pgs", "newton", "admm"] {
            let report = desk.json(&format!("solve {file} --solver {solver}"), 0);
            assert_eq!(report["status"], "converged");
            assert_near(report["error"].clone(), 0.0, 1e-8);
            assert!(report["iterations"].as_u64().unwrap() > 0 && report["seconds"].is_f64());
            let normals = report["impulses"].as_array().unwrap().iter().step_by(3);
            assert_near(normals.flat_map(Value::as_f64).sum::<f64>(), 3.0 * 9.81 * 0.002, 1e-5);
        }
    }
    desk.fails("solve a.problem --solver cholesky", 1, &["cholesky", "newton"]);
    desk.fails("run a.problem", 2, &["linkwork solve"]);
}

#[test]
fn a_solve_that_does_not_converge_says_so() {
    let desk = Desk::new();
    desk.run("run stack-20 --time 0.01 --dump-problem 1 a.problem", 0);
    let report = desk.json("solve a.problem --solver pgs --iterations 2", 1);
    assert_eq!((&report["status"], &report["iterations"]), (&"iteration_limit".into(), &2.into()));
    assert!(report["error"].as_f64().unwrap() > 1e-8);

    let text = desk.read("a.problem");
    desk.write("cut.problem", &text[..text.len() / 2]);
    desk.fails("solve cut.problem", 2, &["cut.problem", "line"]);
    desk.fails("solve toys.xml", 2, &["toys.xml"]);
}

#[test]
fn a_solver_that_fails_is_a_row_of_the_comparison() {
    let desk = Desk::new();
    let results = desk.json("compare box.xml --time 0.1 --out a.html", 0);
    let runs = results["runs"].as_array().unwrap();
    assert_eq!(runs.len(), 8);
    for run in runs {
        assert_eq!(run["failure"].is_string(), run["solver"] == "cholesky", "{run}");
    }
    let page = desk.read("a.html");
    assert!(page.contains("Convergence") && page.contains("Work against precision"));

    desk.run("run box.xml --time 0.1 --dump-problem 1 a.problem", 0);
    let table = desk.text("compare a.problem --solver cholesky,newton --out a.html");
    let rows: Vec<&str> = table.lines().collect();
    assert!(rows[1].contains("failed") && rows[2].ends_with("converged"), "{table}");
    assert_eq!(desk.read("a.html").matches("<svg").count(), 2);
    desk.fails("compare a.problem --dt 0.1", 2, &["saved problem"]);
}

#[test]
fn a_comparison_shows_the_textbook_scheme_tearing_a_heavy_chain() {
    let results = Desk::new().json("compare heavy-chain --time 1 --integrator stable,textbook", 0);
    let gap = |row: usize| results["runs"][row]["max_joint_gap"].as_f64().unwrap();
    assert!(gap(0) <= 1e-8 && gap(1) > 1e-3);
    assert_eq!((&results["best"], &results["runs"][1]["sound"]), (&0.into(), &false.into()));
}

#[test]
fn a_broken_file_is_diagnosed_as_what_it_was_meant_to_be() {
    let desk = Desk::new();
    for (text, cause) in [
        ("", "HDF5"),
        ("version https://git-lfs.github.com/spec/v1", "LFS"),
        ("linkwork-problem 3", "version"),
    ] {
        desk.write("a.hdf5", text);
        desk.fails("solve a.hdf5", 2, &[cause]);
    }
}

#[test]
fn a_dump_never_replaces_a_model_file() {
    let desk = Desk::new();
    desk.write("a.lwm", "kept");
    desk.fails("run box.xml --dump-problem 1 a.lwm", 2, &["replace"]);
}

#[test]
fn every_command_that_solves_takes_a_factorization() {
    let desk = Desk::new();
    let line = "run box.xml --time 0.1 --factorization dense --dump-problem 5 a.problem";
    for report in [desk.json(line, 0), desk.json("solve a.problem --factorization dense", 0)] {
        assert_eq!([&report["solver"], &report["factorization"]], ["auto", "dense"]);
    }
    let results =
        desk.json("compare box.xml --time 0.1 --solver newton,pgs --factorization tiles,dense", 0);
    let runs = results["runs"].as_array().unwrap().iter();
    let names: Vec<_> = runs.map(|run| [&run["solver"], &run["factorization"]]).collect();
    assert_eq!(names, [["newton", "tiles"], ["newton", "dense"], ["pgs", "auto"]]);
    desk.fails("run box.xml --solver pgs --factorization dense", 2, &["pgs", "factors no matrix"]);
    desk.fails("run box.xml --budget 0", 2, &["--budget"]);
}
