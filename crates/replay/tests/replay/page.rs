use base64::Engine;
use linkwork_replay::integration::StepReport;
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
    assert!(array("residual").len() <= 4098 && array("residual").contains(&0.5));
    assert_eq!(array("energy")[0], energy as f32);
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
