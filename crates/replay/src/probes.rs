//! What the page plots, and how each value is read from a simulation.

use std::cell::OnceCell;
use std::ops::Range;

use linkwork_integration::constraints::Unit;
use linkwork_integration::{
    ActuatorId, CoordinateId, Energy, Joint, JointId, Ledger, Model, SensorId, Simulation,
    StepReport,
};

use crate::cast::{Cast, Key};
use crate::sensors;
use crate::series::Reading::{self, Level, Peak};
use crate::series::{Chart, Series};

/// A state, the report of the step that led to it, and what several probes read from them.
pub(crate) struct Step<'a> {
    simulation: &'a Simulation,
    report: &'a StepReport,
    energy: Energy,
    /// Ascending.
    controls: Vec<(ActuatorId, f64)>,
    /// Ascending, with the numbers of each.
    sensors: OnceCell<Vec<(SensorId, Vec<f64>)>>,
}

impl<'a> Step<'a> {
    pub fn new(simulation: &'a Simulation, report: &'a StepReport) -> Self {
        let actuators = simulation.model().actuators().map(|(id, _)| id);
        let controls = actuators.zip(simulation.controls()).collect();
        Self { simulation, report, energy: simulation.energy(), controls, sensors: OnceCell::new() }
    }

    fn sensor(&self, id: SensorId) -> Option<&[f64]> {
        let sensors = self.sensors.get_or_init(|| {
            let mut numbers = self.simulation.sensordata().unwrap_or_default().into_iter();
            let all = self.simulation.model().sensors();
            all.map(|(id, sensor)| (id, numbers.by_ref().take(sensor.size()).collect())).collect()
        });
        Some(&sensors[sensors.binary_search_by_key(&id, |entry| entry.0).ok()?].1)
    }
}

/// A title, a unit, and whether the axis is logarithmic.
type Heading = (&'static str, &'static str, bool);
/// Its plot, its label, and its value.
type Curve = (Heading, &'static str, fn(&Step) -> Reading);

const ENERGY: Heading = ("Energy", "J", false);
const ERROR: Heading = ("Constraint error", "m", true);
const SOLVER: Heading = ("Solver", "m/s", true);

/// The curves of the whole run. A line here is all that a new curve or plot needs.
const OVERVIEW: &[Curve] = &[
    (ENERGY, "total", |step| Level(step.energy.total() as f32)),
    (ENERGY, "kinetic", |step| Level(step.energy.kinetic as f32)),
    (ERROR, "joint gap", |step| Peak(step.report.gap.linear as f32)),
    (ERROR, "penetration", |step| Peak(step.report.penetration as f32)),
    (SOLVER, "residual", |step| Peak(step.report.residual as f32)),
    // The viewer draws this one as marks.
    (SOLVER, "unconverged", |step| Peak(f32::from(!step.report.converged()))),
];

/// The ledger's plots, each with its part of [`Ledger::entries`].
const LEDGER: [(&str, Range<usize>); 3] =
    [("Work put in", 0..4), ("Energy lost", 4..7), ("Energy error", 7..8)];

/// Where a series gets its values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Probe {
    /// An index into [`OVERVIEW`].
    Overview(usize),
    /// An index into [`Ledger::entries`].
    Ledger(usize),
    Coordinate(CoordinateId),
    Rate(CoordinateId),
    /// The force of efforts, drives and actuators.
    Drive(CoordinateId),
    /// The force of limits, friction, springs, dampers and armature.
    Passive(CoordinateId),
    Control(ActuatorId),
    /// The size of the whole force that a joint puts on its child.
    Load(JointId),
    /// One of a sensor's numbers.
    Sensor(SensorId, usize),
}

impl Probe {
    /// `None` once what it reads has left the model.
    pub fn read(self, step: &Step) -> Option<Reading> {
        let simulation = step.simulation;
        Some(match self {
            Self::Overview(index) => OVERVIEW[index].2(step),
            Self::Ledger(index) => Level(simulation.ledger()?.entries()[index].1 as f32),
            Self::Coordinate(id) => Level(simulation.coordinate(id).ok()? as f32),
            Self::Rate(id) => Level(simulation.rate(id).ok()? as f32),
            Self::Drive(id) => Peak(simulation.coordinate_forces(id).ok()?.drive as f32),
            Self::Passive(id) => {
                let forces = simulation.coordinate_forces(id).ok()?;
                Peak((forces.limit + forces.friction + forces.passive) as f32)
            }
            Self::Control(id) => {
                let place = step.controls.binary_search_by_key(&id, |entry| entry.0).ok()?;
                Level(step.controls[place].1 as f32)
            }
            Self::Load(id) => Peak(simulation.joint_forces(id).ok()?.total().force.norm() as f32),
            Self::Sensor(id, k) => {
                let has_peaks = sensors::has_peaks(simulation.model().sensor(id).ok()?);
                (if has_peaks { Peak } else { Level })(*step.sensor(id)?.get(k)? as f32)
            }
        })
    }
}

pub(crate) fn overview() -> Vec<Series> {
    let series = |(index, &((title, unit, is_logarithmic), label, _)): (usize, &Curve)| Series {
        subject: None,
        chart: Chart { is_logarithmic, ..Chart::linear(title, unit) },
        label: label.to_owned(),
        probe: Some(Probe::Overview(index)),
    };
    OVERVIEW.iter().enumerate().map(series).collect()
}

/// The ledger's entries, if one is kept.
pub(crate) fn of_ledger(ledger: Option<Ledger>) -> Vec<Series> {
    let Some(entries) = ledger.map(|ledger| ledger.entries()) else { return Vec::new() };
    let series = |title, index: usize| Series {
        subject: None,
        chart: Chart::linear(title, "J"),
        label: entries[index].0.to_owned(),
        probe: Some(Probe::Ledger(index)),
    };
    LEDGER.into_iter().flat_map(|(title, own)| own.map(move |index| series(title, index))).collect()
}

/// The series of every joint, actuator and sensor.
pub(crate) fn of_subjects(model: &Model, cast: &Cast) -> Vec<Series> {
    let mut all = Vec::new();
    let mut add = |joint, chart, label: &str, probe| {
        let (subject, label) = (cast.subject_of(Key::Joint(joint)), label.trim().to_owned());
        all.push(Series { subject, chart, label, probe: Some(probe) });
    };
    for (id, joint) in model.joints() {
        for (k, coordinate) in joint.coordinates.iter().enumerate() {
            let ([value, rate, force], q) = (charts(joint, k), id.coordinate(k));
            let name = if joint.coordinates.len() > 1 { coordinate.name.as_str() } else { "" };
            add(id, value, name, Probe::Coordinate(q));
            add(id, rate, name, Probe::Rate(q));
            add(id, force.clone(), &format!("{name} drive"), Probe::Drive(q));
            add(id, force, &format!("{name} passive"), Probe::Passive(q));
        }
    }
    for (id, actuator) in model.actuators() {
        let chart = Chart::linear("Control", "");
        add(actuator.coordinate.joint(), chart, &actuator.name, Probe::Control(id));
    }
    for (id, _) in model.joints().filter(|(_, joint)| !joint.bodies().is_empty()) {
        add(id, Chart::linear("Force through the joint", "N"), "", Probe::Load(id));
    }
    for (id, sensor) in model.sensors() {
        let Some(subject) = cast.subject_of(Key::Sensor(id)) else { continue };
        let (chart, labels) = sensors::chart(sensor);
        for (k, label) in labels.into_iter().enumerate() {
            let (subject, probe) = (Some(subject), Some(Probe::Sensor(id, k)));
            all.push(Series { subject, chart: chart.clone(), label, probe });
        }
    }
    all
}

/// The plots of a coordinate's value, its rate and its forces.
fn charts(joint: &Joint, coordinate: usize) -> [Chart; 3] {
    let headings = match joint.coordinate_units()[coordinate] {
        // A coupling may sum angles and lengths.
        _ if joint.as_coupling().is_some() => [("Value", ""), ("Rate", "1/s"), ("Force", "")],
        Unit::Angle => [("Angle", "rad"), ("Rate", "rad/s"), ("Torque", "N m")],
        _ => [("Length", "m"), ("Rate", "m/s"), ("Force", "N")],
    };
    headings.map(|(title, unit)| Chart::linear(title, unit))
}
