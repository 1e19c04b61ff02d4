//! A table with one row for each recorded step.

use std::collections::HashMap;
use std::fmt::Write as _;
use std::io::{self, Write};

use linkwork_integration::{BodyId, CoordinateId, Error, FrameId, JointId, SensorId, Simulation};
use linkwork_math::Wrench;

use crate::cast::has_axes;

const LINK_COLUMNS: [&str; 13] =
    ["x", "y", "z", "qw", "qx", "qy", "qz", "vx", "vy", "vz", "wx", "wy", "wz"];
const COORDINATE_COLUMNS: [&str; 2] = ["q", "qd"];
const JOINT_COLUMNS: [&str; 6] = ["fx", "fy", "fz", "tx", "ty", "tz"];
const CONTACT_COLUMNS: [&str; 6] =
    ["contact_fx", "contact_fy", "contact_fz", "contact_tx", "contact_ty", "contact_tz"];

/// Streams a run as CSV in constant memory, with numbers that read back exactly.
///
/// The columns are `time`, then each link's pose and velocity (`NAME.x` to `NAME.wz`), then each
/// hinge's and slide's `NAME.q` and `NAME.qd`, then each sensor's numbers (`NAME.0`, `NAME.1`
/// and so on), and last the entries of the energy ledger if one is kept (`ledger.actuators` and so on).
/// They are those of the model at the start: the cells
/// of whatever is removed later are empty. Each row is passed to the writer whole.
#[derive(Debug)]
pub struct CsvWriter<W> {
    out: W,
    links: Vec<FrameId>,
    coordinates: Vec<CoordinateId>,
    joints: Vec<JointId>,
    /// Ascending, with the sum of the contacts' loads on each.
    bodies: Vec<(BodyId, Wrench)>,
    /// Each with the number of its columns.
    sensors: Vec<(SensorId, usize)>,
    ledger_columns: usize,
    row: String,
}

impl<W: Write> CsvWriter<W> {
    /// Writes the header, and a row of the present state.
    pub fn new(out: W, simulation: &Simulation) -> io::Result<Self> {
        Self::start(out, simulation, false)
    }

    /// The same, with the loads of the step that led to each row, in world axes: each joint's on
    /// its child about the joint (`NAME.fx` to `NAME.tz`), and all contacts' on each body about
    /// the body's origin (`NAME.contact_fx` to `NAME.contact_tz`).
    pub fn with_forces(out: W, simulation: &Simulation) -> io::Result<Self> {
        Self::start(out, simulation, true)
    }

    fn start(mut out: W, simulation: &Simulation, forces: bool) -> io::Result<Self> {
        let model = simulation.model();
        let links = model.frames().filter(|(_, frame)| frame.link_mass.is_some());
        let coordinates =
            model.joints().filter(|(_, joint)| has_axes(joint)).flat_map(|(id, joint)| {
                joint.coordinates.iter().enumerate().map(move |(k, q)| (id.coordinate(k), &q.name))
            });
        let joints = model.joints().filter(|(_, joint)| {
            forces && joint.bodies().len() == 2 && (has_axes(joint) || !joint.rows().is_empty())
        });
        let bodies = model.bodies().filter(|_| forces);

        let mut row = String::from("time");
        let links = add_columns(&mut row, links.map(|(id, link)| (id, &link.name)), &LINK_COLUMNS);
        let coordinates = add_columns(&mut row, coordinates, &COORDINATE_COLUMNS);
        let joints = add_columns(&mut row, joints.map(|(id, j)| (id, &j.name)), &JOINT_COLUMNS);
        let bodies = bodies.map(|(id, body)| ((id, Wrench::ZERO), &body.name));
        let bodies = add_columns(&mut row, bodies, &CONTACT_COLUMNS);
        let sensors: Vec<_> = model.sensors().map(|(id, sensor)| (id, sensor.size())).collect();
        let mut uses = HashMap::new();
        for (_, sensor) in model.sensors() {
            let name = unused(&mut uses, &sensor.name);
            row.extend((0..sensor.size()).map(|k| quoted_cell(&format!("{name}.{k}"))));
        }
        let entries = simulation.ledger().into_iter().flat_map(|ledger| ledger.entries());
        let ledger_columns = entries.clone().count();
        row.extend(entries.map(|(name, _)| format!(",ledger.{name}")));
        row.push('\n');
        out.write_all(row.as_bytes())?;

        let mut writer =
            Self { out, links, coordinates, joints, bodies, sensors, ledger_columns, row };
        writer.record(simulation)?;
        Ok(writer)
    }

    /// Writes a row of the present state.
    pub fn record(&mut self, simulation: &Simulation) -> io::Result<()> {
        self.sum_contacts(simulation);
        let row = &mut self.row;
        row.clear();
        add_number(row, simulation.time());
        for &link in &self.links {
            add_cells(row, link_cells(simulation, link));
        }
        for &id in &self.coordinates {
            add_cells(row, simulation.coordinate(id).and_then(|q| Ok([q, simulation.rate(id)?])));
        }
        for &joint in &self.joints {
            add_cells(row, simulation.joint_forces(joint).map(|forces| forces.total().into()));
        }
        for &(body, load) in &self.bodies {
            add_cells(row, simulation.pose(body).map(|_| load.into()));
        }
        for &(sensor, size) in &self.sensors {
            match simulation.sensor(sensor) {
                Ok(cells) => cells.into_iter().for_each(|cell| add_cells(row, Ok([cell]))),
                Err(_) => row.extend(std::iter::repeat_n(',', size)),
            }
        }
        match simulation.ledger().filter(|_| self.ledger_columns > 0) {
            Some(ledger) => add_cells(row, Ok(ledger.entries().map(|entry| entry.1))),
            None => row.extend(std::iter::repeat_n(',', self.ledger_columns)),
        }
        row.push('\n');
        self.out.write_all(row.as_bytes())
    }

    /// Flushes the writer and returns it.
    pub fn finish(mut self) -> io::Result<W> {
        self.out.flush()?;
        Ok(self.out)
    }

    fn sum_contacts(&mut self, simulation: &Simulation) {
        self.bodies.iter_mut().for_each(|(_, load)| *load = Wrench::ZERO);
        for contact in simulation.contacts() {
            for (body, load) in contact.bodies.into_iter().zip(contact.body_wrenches()) {
                let place = self.bodies.binary_search_by_key(&body, |entry| entry.0);
                let (item, pose) = (simulation.model().body(body), simulation.pose(body));
                if let (Ok(place), Ok(item), Ok(pose)) = (place, item, pose) {
                    self.bodies[place].1 += load.shifted(&-(pose.rotation * item.mass.center));
                }
            }
        }
    }
}

fn link_cells(simulation: &Simulation, link: FrameId) -> Result<[f64; 13], Error> {
    let (pose, velocity) = (simulation.frame_pose(link)?, simulation.frame_velocity(link)?);
    let (p, q, v, w) = (pose.translation, pose.rotation, velocity.linear, velocity.angular);
    Ok([p.x, p.y, p.z, q.w, q.i, q.j, q.k, v.x, v.y, v.z, w.x, w.y, w.z])
}

fn add_cells<const N: usize>(row: &mut String, cells: Result<[f64; N], Error>) {
    let Ok(cells) = cells else { return row.extend([','; N]) };
    for cell in cells {
        row.push(',');
        add_number(row, cell);
    }
}

/// The shortest digits that read back as the same number.
fn add_number(row: &mut String, number: f64) {
    // Writing to a string cannot fail.
    let _ = write!(row, "{number:?}");
}

/// Adds `NAME.suffix` for each item and suffix, and returns the items.
fn add_columns<'a, T>(
    header: &mut String,
    items: impl Iterator<Item = (T, &'a String)>,
    suffixes: &[&str],
) -> Vec<T> {
    let mut uses: HashMap<String, usize> = HashMap::new();
    let add = |(item, name): (T, &String)| {
        let name = unused(&mut uses, name);
        header.extend(suffixes.iter().map(|suffix| quoted_cell(&format!("{name}.{suffix}"))));
        item
    };
    items.map(add).collect()
}

/// A name as text. One that is used again gets `#2`, `#3` and so on.
fn unused(uses: &mut HashMap<String, usize>, name: &str) -> String {
    let mut name = as_text(name);
    while let Some(count) = uses.get_mut(&name) {
        *count += 1;
        name = format!("{name}#{count}");
    }
    uses.insert(name.clone(), 1);
    name
}

/// Puts an apostrophe before whatever a spreadsheet would take for a formula. One that splits at
/// semicolons or tabs starts a new cell after them, whatever the quoting.
fn as_text(name: &str) -> String {
    let guarded = name.split_inclusive([';', '\t', '\r', '\n']).flat_map(|cell| {
        let start = cell.trim_start_matches([' ', '"']);
        let is_formula =
            start.starts_with(['=', '+', '-', '@', '\t', '\r', '＝', '＋', '－', '＠']);
        [if is_formula { "'" } else { "" }, cell]
    });
    guarded.collect()
}

/// A comma and a cell, quoted as in RFC 4180 if it needs to be.
fn quoted_cell(text: &str) -> String {
    if text.contains([',', '"', '\r', '\n']) {
        format!(",\"{}\"", text.replace('"', "\"\""))
    } else {
        format!(",{text}")
    }
}
