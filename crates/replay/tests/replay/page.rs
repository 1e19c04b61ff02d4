use base64::Engine;
use linkwork_replay::integration::collision::Shape;
use linkwork_replay::integration::constraints::Slider;
use linkwork_replay::integration::math::{Pose, Vec3};
use linkwork_replay::integration::{
    Body, BodyId, Collider, Joint, ModelBuilder, Simulation, StepReport,
};
use linkwork_replay::{Axis, Plot, Recording, ReportPage};
use serde_json::Value;

use crate::{AWKWARD, balls, floats, record};

/// A page's header, and a reader of its arrays.
fn read(recording: &Recording) -> (Value, impl Fn(&str) -> Vec<f32> + use<>) {
    let mut page = Vec::new();
    recording.write_html(&mut page).unwrap();
    let page = String::from_utf8(page).unwrap();
    let script = |id: &str| {
        let tag = page.split_once(&format!("id=\"{id}\"")).unwrap().1;
        tag.split_once('>').unwrap().1.split_once('<').unwrap().0
    };
    let header: Value = serde_json::from_str(script("replay-header")).unwrap();
    let packed = base64::engine::general_purpose::STANDARD.decode(script("replay-arrays")).unwrap();
    let words = floats(&miniz_oxide::inflate::decompress_to_vec_zlib(&packed).unwrap());
    let places = header["arrays"].clone();
    (header, move |name| {
        let [start, length]: [usize; 2] = serde_json::from_value(places[name].clone()).unwrap();
        words[start..][..length].to_vec()
    })
}

/// The values of one series of a table.
fn curve(array: &impl Fn(&str) -> Vec<f32>, table: &str, title: &str, label: &str) -> Vec<f32> {
    let text: Vec<u8> = array("catalogue").iter().flat_map(|word| word.to_le_bytes()).collect();
    let about = &serde_json::from_slice::<Value>(&text).unwrap()[table];
    let [series, times] = ["series", "times"].map(|key| about[key].as_array().unwrap());
    let index = series.iter().position(|s| s["title"] == title && s["label"] == label).unwrap();
    array(table)[index * times.len()..][..times.len()].to_vec()
}

#[test]
fn a_long_run_stays_within_its_budget_and_keeps_its_ends_and_peaks() {
    let mut simulation = balls(&[AWKWARD]);
    let mut recording = Recording::new(&simulation).with_budget(30_000);
    let energy = simulation.energy().total();
    record(&mut simulation, &mut recording, 1233);
    let mut peak = StepReport::default();
    peak.residual = 0.5;
    simulation.step().unwrap();
    recording.record(&simulation, &peak);
    record(&mut simulation, &mut recording, 20_001);

    let (header, array) = read(&recording);
    assert_eq!((&header["title"], &header["bodies"][0]), (&AWKWARD.into(), &AWKWARD.into()));
    let times = header["times"].as_array().unwrap();
    assert!((50..=110).contains(&times.len()) && recording.steps_per_frame() > 4);
    assert_eq!((&times[0], times.last().unwrap()), (&0.0.into(), &simulation.time().into()));
    for (time, pose) in times.iter().zip(array("poses").chunks(7)) {
        assert!((f64::from(pose[1]) - time.as_f64().unwrap()).abs() < 1e-4);
    }
    let residuals = curve(&array, "overview", "Solver", "residual");
    assert!(residuals.len() <= 4098 && residuals.contains(&0.5));
    assert_eq!(curve(&array, "overview", "Energy", "total")[0], energy as f32);
}

#[test]
fn a_bounce_between_frames_keeps_its_force_and_its_time() {
    let mut model = ModelBuilder::new("bounce");
    let shape = Shape::sphere(0.1);
    let body = Body::moving("ball", shape.mass_properties(1000.0).with_mass(2.0));
    let ball = model.add_body(body.at(Pose::translation(0.0, 0.0, 0.6))).unwrap();
    model.add_collider(Collider::new(ball, shape)).unwrap();
    model.add_collider(Collider::new(BodyId::WORLD, Shape::Plane)).unwrap();
    let mut simulation = Simulation::new(&model.build().unwrap());
    let mut recording = Recording::new(&simulation).every(50);
    record(&mut simulation, &mut recording, 100);

    // The ball stops within two steps, from the speed of a fall of 0.5 m.
    let (h, (_, array)) = (simulation.options().timestep as f32, read(&recording));
    let (landing, whole) = ((1.0_f32 / 9.81).sqrt(), 2.0 * 9.81_f32.sqrt() / h);
    let (time, force) = (array("manifoldTimes")[0], array("contacts")[5]);
    assert!((time - landing).abs() < 2.0 * h && (0.5 * whole..1.05 * whole).contains(&force));
    let impulse = array("loads").iter().sum::<f32>() * h;
    assert!((impulse - 2.0 * 9.81 * 100.0 * h).abs() < 1e-3, "{impulse}");
}

#[test]
fn curves_that_start_late_or_end_early_are_missing_elsewhere() {
    let mut simulation = balls(&["a"]);
    let mut recording = Recording::new(&simulation);
    record(&mut simulation, &mut recording, 1);
    recording.plot("Reward", "", "mine", 7.0);
    let ball = simulation.model().body_named("a").unwrap();
    let at = simulation.pose(ball).unwrap();
    let slide =
        Joint::new("rail", &[BodyId::WORLD, ball], Slider::new(at, Pose::identity(), Vec3::y()));
    let joint = simulation.edit(|model| model.add_joint(slide)).unwrap();
    record(&mut simulation, &mut recording, 1);
    simulation.edit(|model| model.remove_joint(joint)).unwrap();
    record(&mut simulation, &mut recording, 1);

    let (_, array) = read(&recording);
    let present = |values: Vec<f32>| values.iter().map(|x| !x.is_nan()).collect::<Vec<_>>();
    assert_eq!(present(curve(&array, "overview", "Reward", "mine")), [false, true, false, false]);
    assert_eq!(present(curve(&array, "readings", "Length", "")), [false, false, true, false]);
}

#[test]
fn a_ledger_is_plotted_for_as_long_as_it_is_kept() {
    let mut simulation = balls(&["a"]);
    let (ball, mut recording) =
        (simulation.model().body_named("a").unwrap(), Recording::new(&simulation));
    simulation.start_ledger();
    // 1 m/s across the ball's motion.
    let totals = simulation.totals();
    simulation.apply_impulse(ball, Vec3::x() * totals.mass, totals.center).unwrap();
    record(&mut simulation, &mut recording, 1);
    simulation.stop_ledger();
    record(&mut simulation, &mut recording, 1);

    let (_, array) = read(&recording);
    let edits = curve(&array, "overview", "Work put in", "edits");
    assert!(edits[0].is_nan() && edits[2].is_nan());
    assert!((f64::from(edits[1]) - 0.5 * totals.mass).abs() < 1e-5, "{edits:?}");
    assert_eq!(curve(&array, "overview", "Energy lost", "friction")[1], 0.0);
    // A step of free fall leaves the velocity half a step behind.
    let lag = 0.5 * totals.mass * (9.81 * simulation.options().timestep).powi(2);
    assert!(
        (f64::from(curve(&array, "overview", "Energy error", "remainder")[1]) + lag).abs() < 1e-6
    );
}

#[test]
fn zero_on_a_logarithmic_axis_is_not_drawn_at_a_power_of_ten() {
    let labels = |values: [f64; 2]| {
        let (mut svg, points) = (Vec::new(), [(1.0, values[0]), (2.0, values[1])]);
        let plot = Plot::new("gap", Axis::linear("s"), Axis::logarithmic("m")).line("a", points);
        plot.write_svg(&mut svg).unwrap();
        let svg = String::from_utf8(svg).unwrap();
        let ticks = svg.lines().filter(|line| line.starts_with("1e") || *line == "0");
        ticks.collect::<Vec<_>>().join(" ")
    };
    assert_eq!(labels([0.0, 0.0]), "0");
    assert_eq!(labels([0.0, 0.05]), "1e-2 1e-1 0");
    assert_eq!(labels([0.02, 0.05]), "1e-2 1e-1");
}

#[test]
fn a_model_with_no_bodies_has_a_page() {
    let (header, array) = read(&Recording::new(&balls(&[])));
    assert!(header["extent"].as_f64().unwrap() > 0.0 && array("poses").is_empty());
}

#[test]
fn a_report_escapes_its_text_and_plots_any_numbers() {
    let mut report = ReportPage::new(AWKWARD).paragraph(AWKWARD).table(&[vec![AWKWARD.into()]]);
    let odd = [0.0, -1.0, 1e-320, f64::MAX, f64::MIN, f64::NAN, f64::INFINITY];
    let lines = odd.iter().map(std::slice::from_ref).chain([&odd[..], &[], &[1.0, 1.0 + 1e-15]]);
    for values in lines {
        let points = values.iter().map(|&value| (value, value));
        let plot = Plot::new(AWKWARD, Axis::linear(AWKWARD), Axis::logarithmic(AWKWARD));
        report = report.plot(plot.line(AWKWARD, points));
    }
    let mut page = Vec::new();
    report.write_html(&mut page).unwrap();
    let page = String::from_utf8(page).unwrap();
    assert_eq!(page.matches("</svg>").count(), 10);
    assert!(
        page.contains("&lt;/script&gt;") && !page.contains("</script") && !page.contains("<b>")
    );
}
