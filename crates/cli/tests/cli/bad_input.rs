use crate::{Desk, TOYS};

#[test]
fn a_fault_in_a_file_is_named_with_its_line() {
    let desk = Desk::new();
    for (good, bad, line, cause) in [
        (r#"mass="2""#, r#"mass="-2""#, 6, "mass"),
        (r#"mass="2""#, r#"mass="nan""#, 6, "mass"),
        (r#"size="0.5""#, r#"size="-0.5""#, 11, "size"),
        (r#"size="0.5""#, r#"size="inf""#, 11, "size"),
        (r#"axis="0 0 1""#, r#"axis="0 0 0""#, 10, "axis"),
        (r#"joint="axle""#, r#"joint="axel""#, 14, "axel"),
        (r#"timestep="0.01""#, r#"timestep="0""#, 2, "step"),
        ("</worldbody>", "</world>", 13, "XML"),
    ] {
        desk.write("bad.xml", TOYS.replace(good, bad));
        for command in ["run", "check", "compare"] {
            let place = format!("bad.xml, line {line}:");
            desk.fails(&format!("{command} bad.xml"), 2, &[&place, cause, bad]);
        }
    }
    desk.write("empty.xml", "");
    for name in ["empty.xml", "missing.xml", "no-such-scene", "."] {
        desk.fails(&format!("run {name}"), 2, &[name]);
    }
}

#[test]
fn a_bad_flag_is_named() {
    let desk = Desk::new();
    for flags in [
        "--dt 0",
        "--dt -1/240",
        "--dt 1/0",
        "--dt nan",
        "--dt 0,01",
        "--dt 1e-300",
        "--time -1",
        "--time inf",
        "--solver magic",
        "--integrator magic",
        "--integrator generalized-alpha:2",
        "--tolerance 0",
        "--iterations 0",
        "--threads 0",
        "--threads 100000",
        "--every 0",
        "--restitution 1.5",
        "--key missing",
        "--ctrl 1,2",
        "--ctrl nan",
        "--out a.txt",
        "--dump-problem 501 a.problem",
        "--dump-problem a.problem 1",
        "--package-path missing",
    ] {
        let name = flags.split(' ').next().unwrap().trim_start_matches('-');
        desk.fails(&format!("run toys.xml {flags}"), 2, &[name]);
    }
    assert_eq!(desk.0.path().read_dir().unwrap().count(), 2);
}

#[test]
fn a_file_saved_on_windows_with_other_letters_runs_the_same() {
    let desk = Desk::new();
    desk.write(
        "größe.xml",
        format!("\u{feff}{}", TOYS.replace('\n', "\r\n").replace("marker", "腕")),
    );
    desk.run("run toys.xml --time 0.1 --out a.csv", 0);
    desk.run("run größe.xml --time 0.1 --out ü.csv", 0);
    assert_eq!(desk.read("a.csv").replace("marker", "腕"), desk.read("ü.csv"));
}

#[test]
fn an_unwritable_output_is_reported_first_and_no_file_is_changed() {
    let desk = Desk::new();
    desk.write("old.csv", "results");
    desk.write("folder.html/x", "");
    for bad in
        ["--out missing/a.glb", "--out folder.html", "--out ./old.csv", "--dump-problem 1 no/a"]
    {
        let line = format!("run toys.xml --time 1e9 --out old.csv --out new.html {bad}");
        desk.fails(&line, 2, &["cannot write", bad.rsplit(' ').next().unwrap()]);
        assert!(desk.read("old.csv") == "results" && !desk.path("new.html").exists());
    }
    desk.fails("compare toys.xml --time 1e9 --out missing/a.html", 2, &["missing/a.html"]);
}

#[test]
fn a_model_is_never_overwritten() {
    let desk = Desk::new();
    desk.write("model.csv", TOYS);
    desk.fails("run model.csv --out ./model.csv", 2, &["cannot write"]);
    desk.fails("run box.xml --dump-problem 1 toys.xml", 2, &["cannot write"]);
    #[cfg(unix)]
    {
        std::fs::hard_link(desk.path("toys.xml"), desk.path("alias.html")).unwrap();
        desk.fails("run toys.xml --out alias.html", 2, &["cannot write"]);
    }
    assert!(desk.read("model.csv") == TOYS && desk.read("toys.xml") == TOYS);
}

#[test]
fn a_state_that_turns_non_finite_names_its_body_and_keeps_the_recording() {
    let desk = Desk::new();
    // The force feeds on the rate, which grows a hundredfold a step.
    desk.write(
        "runaway.xml",
        r#"<mujoco><option timestep="0.01"/>
        <worldbody><body name="sled"><joint name="rail" type="slide"/><geom size="1" mass="1"/></body></worldbody>
        <actuator><general joint="rail" biastype="affine" biasprm="1 1e6 0"/></actuator></mujoco>"#,
    );
    let line = "run runaway.xml --time 100 --out a.csv --out a.html --out a.glb";
    desk.fails(line, 1, &["sled", "finite"]);
    let (summary, travel) = (desk.json(line, 1), desk.column("a.csv", "rail.q"));
    assert!(travel.len() > 10 && travel.iter().all(|q| q.is_finite()));
    assert_eq!(summary["steps"], travel.len() - 1);
    assert!(desk.read("a.html").ends_with("</html>\n"));
}

#[test]
fn names_cannot_steer_the_terminal() {
    let desk = Desk::new();
    desk.write("a.xml", TOYS.replace("marker", "\u{9b}2J"));
    assert!(!desk.text("check a.xml").contains('\u{9b}'));
}
