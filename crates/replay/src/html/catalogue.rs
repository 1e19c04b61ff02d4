//! What can be picked and what is plotted. It is JSON among the arrays, so that it is compressed.

use serde_json::{Value, json};

use super::arrays::Arrays;
use crate::cast::Subject;
use crate::mesh::single;
use crate::recording::Recording;
use crate::series::{Series, Table};

pub(super) fn add(arrays: &mut Arrays, recording: &Recording) {
    let catalogue = json!({
        "subjects": recording.cast.subjects.iter().map(subject).collect::<Vec<_>>(),
        "overview": table(&recording.overview),
        "readings": table(&recording.readings),
        "loadTimes": recording.loads.entries().iter().map(|loads| loads.time).collect::<Vec<_>>(),
    });
    arrays.bytes("catalogue", catalogue.to_string().into_bytes());
    arrays.floats("overview", recording.overview.values());
    arrays.floats("readings", recording.readings.values());
}

fn subject(subject: &Subject) -> Value {
    let Subject { kind, name, bodies, point } = subject;
    json!({ "kind": kind, "name": name, "bodies": bodies, "point": point.map(single) })
}

fn table(table: &Table) -> Value {
    let series = |Series { subject, chart, label, probe }: &Series| {
        json!({
            "subject": subject,
            "title": chart.title,
            "unit": chart.unit,
            "logarithmic": chart.is_logarithmic,
            "label": label,
            "isGiven": probe.is_none(),
        })
    };
    json!({ "times": table.times(), "series": table.series().iter().map(series).collect::<Vec<_>>() })
}
