use linkwork_replay::CsvWriter;

use crate::{AWKWARD, balls};

#[test]
fn numbers_read_back_exactly_and_a_removed_body_leaves_empty_cells() {
    let mut simulation = balls(&["gone", "ball"]);
    let [gone, ball] = ["gone", "ball"].map(|name| simulation.model().body_named(name).unwrap());
    let mut writer = CsvWriter::new(Vec::new(), &simulation).unwrap();
    simulation.edit(|model| model.remove_body(gone)).unwrap();
    simulation.step().unwrap();
    writer.record(&simulation).unwrap();

    let text = String::from_utf8(writer.finish().unwrap()).unwrap();
    let cells: Vec<&str> = text.lines().nth(2).unwrap().split(',').collect();
    assert_eq!(cells[1..14], [""; 13]);
    let (pose, velocity) = (simulation.pose(ball).unwrap(), simulation.velocity(ball).unwrap());
    let expected = [
        (0, simulation.time()),
        (16, pose.translation.z),
        (17, pose.rotation.w),
        (20, pose.rotation.k),
        (23, velocity.linear.z),
        (26, velocity.angular.z),
    ];
    for (column, value) in expected {
        assert_eq!(cells[column].parse::<f64>().unwrap(), value);
    }
}

#[test]
fn names_stay_text_and_columns_stay_distinct() {
    for (names, column) in [
        (&[AWKWARD][..], r#","'=</script><b>""{{header}}"",&é.x","#),
        (&["+1"], ",'+1.x,"),
        (&[" -1"], ",' -1.x,"),
        (&["@a"], ",'@a.x,"),
        (&["a;=1"], ",a;'=1.x,"),
        (&["a\nb"], ",\"a\nb.x\","),
        (&["left-arm"], ",left-arm.x,"),
        (&["a", "a"], ",a#2.x,"),
        (&["a", "a#2", "a"], ",a#2#2.x,"),
    ] {
        let table = CsvWriter::new(Vec::new(), &balls(names)).unwrap().finish().unwrap();
        let table = String::from_utf8(table).unwrap();
        assert_eq!(table.matches(column).count(), 1, "{table}");
    }
}
