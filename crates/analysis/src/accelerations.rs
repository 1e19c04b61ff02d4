//! The accelerations and the reactions of the present state.

use std::collections::BTreeMap;

use linkwork_integration::math::{Twist, Vec3};
use linkwork_integration::{CoordinateId, FrameId, Model, Simulation};
use nalgebra::DVector;

use crate::complementarity::Response;
use crate::equations::{Equations, row_accelerations};
use crate::mechanism::{Mechanism, center_velocity, moving_bodies};
use crate::reactions::Kinetics;
use crate::rows::{self, Group, Source, all_rows};
use crate::{Error, Reactions, Result};

/// A limit or a contact is closed at a gap below this, m or rad.
const TOUCHING: f64 = 1e-6;
/// One that opens or closes more slowly than this is at rest, as it is to a step, m/s or rad/s.
const RESTING: f64 = 1e-3;
/// Friction sticks below this speed, which is ten times a step's tolerance.
pub(crate) const STICKING: f64 = 1e-5;
/// Accelerations that should be equal may differ by this share, after differences.
pub(crate) const MISMATCH: f64 = 1e-6;

/// How a mechanism accelerates at one instant, and the forces in it.
#[derive(Clone, Debug)]
pub struct Accelerations {
    model: Model,
    qacc: DVector<f64>,
    frames: BTreeMap<FrameId, Twist>,
    coordinates: BTreeMap<CoordinateId, f64>,
    reactions: Reactions,
}

/// The accelerations and the reactions at a simulation's present state, with no time step.
///
/// Loops, limits, dry friction and contacts all count. An impact is an error, since it has no finite
/// acceleration.
pub fn accelerations(simulation: &Simulation) -> Result<Accelerations> {
    let mechanism = Mechanism::new(simulation)?;
    let mut equations = Equations::new(&mechanism)?;
    let (zero, basis) = (DVector::zeros(mechanism.units.len()), &equations.space.basis);

    // q̈ = carried + N x, of which the first keeps the loops closed.
    let drifts = row_accelerations(&mechanism, &equations.closures, &zero)?;
    let carried = equations.space.motion(&-&drifts);
    expect_closed(&mechanism, &equations.closures, &carried, &drifts)?;
    let mut supports = closed_supports(&mechanism)?;
    let gaps = row_accelerations(&mechanism, &supports, &carried)?;
    let rows = supports.iter_mut().flat_map(|group| &mut group.rows);
    rows.zip(&gaps).for_each(|(row, gap)| row.gap = *gap);

    let matrix = &equations.mass_in(&mechanism, basis)?;
    let response =
        Response { mechanism: &mechanism, basis, matrix, compliance: 0.0, is_instant: true };
    let (free, unmet) =
        response.solve(&(&equations.force - &equations.mass * &carried), &mut supports)?;
    if let Some(role) = unmet {
        let what = role.describe(mechanism.model());
        return Err(Error::unsolved(format!("no accelerations were found that {what} allows")));
    }
    let qacc = carried + basis * free;
    equations.load_closures(&mechanism, &supports, &(&equations.mass * &qacc))?;
    Accelerations::new(&mechanism, &equations, &supports, qacc)
}

/// Redundant rows, such as two motors on one freedom, may ask for accelerations that differ.
fn expect_closed(
    mechanism: &Mechanism,
    closures: &[Group],
    qacc: &DVector<f64>,
    drifts: &DVector<f64>,
) -> Result<()> {
    let (matrix, sizes) = rows::stack(mechanism, all_rows(closures))?;
    let misses = (matrix * qacc + drifts).component_div(&sizes);
    let speed = mechanism.length_of(&mechanism.simulation.qvel()?.into());
    let scale = drifts.component_div(&sizes).amax().max(speed * speed).max(1.0);
    if misses.amax() <= MISMATCH * scale {
        return Ok(());
    }
    let owners = closures.iter().flat_map(|group| group.rows.iter().map(|_| group.role()));
    let what = owners.map(|role| role.describe(mechanism.model())).nth(misses.iamax());
    let what = what.unwrap_or_default();
    Err(Error::unsolved(format!("no acceleration keeps both {what} and the other joints closed")))
}

/// The limits, the dry friction and the contacts that may push at this instant.
fn closed_supports(mechanism: &Mechanism) -> Result<Vec<Group>> {
    let (simulation, mut closed) = (&mechanism.simulation, Vec::new());
    for mut group in rows::supports(simulation)? {
        let rates = group.rates(simulation)?;
        if group.is_soft() {
            if group.rows[0].gap > 0.0 {
                continue;
            }
            group.load_springs(simulation)?;
        } else if group.is_unilateral() && (group.rows[0].gap > TOUCHING || rates[0] > RESTING) {
            continue;
        } else if group.is_unilateral() && rates[0] < -RESTING {
            let cause = format!(
                "is struck at a speed of {:.3e}, and an impact has no finite acceleration",
                -rates[0]
            );
            return Err(Error::unsupported(group.role().describe(mechanism.model()), cause));
        }
        let dry = matches!(group.source, Source::Friction(_)).then_some(0..1);
        for own in group.law.discs(rates.len()).map(|(own, _)| own).chain(dry) {
            let speed = rates[own.clone()].iter().map(|rate| rate * rate).sum::<f64>().sqrt();
            own.for_each(|k| group.rows[k].slip = (speed > STICKING).then(|| rates[k] / speed));
        }
        closed.push(group);
    }
    Ok(closed)
}

impl Accelerations {
    /// From equations and supports whose forces are set.
    pub(crate) fn new(
        mechanism: &Mechanism,
        equations: &Equations,
        supports: &[Group],
        qacc: DVector<f64>,
    ) -> Result<Self> {
        let model = mechanism.model().clone();
        let all = mechanism.rate_of(&qacc, |at| {
            let mut rates = Vec::new();
            for body in moving_bodies(&model) {
                rates.extend(<[f64; 6]>::from(center_velocity(at, body)?));
            }
            for (frame, _) in model.frames() {
                rates.extend(<[f64; 6]>::from(at.frame_velocity(frame)?));
            }
            for (coordinate, _) in model.coordinates() {
                rates.push(at.rate(coordinate)?);
            }
            Ok(rates)
        })?;
        let (twists, rates) = all.as_slice().split_at(all.len() - model.coordinates().count());
        let mut twists = twists.chunks(6).map(|own| {
            Twist::new(Vec3::from_column_slice(&own[..3]), Vec3::from_column_slice(&own[3..]))
        });
        let kinetics = Kinetics {
            bodies: moving_bodies(&model).zip(twists.by_ref()).collect(),
            coordinates: model.coordinates().map(|(id, _)| id).zip(rates.iter().copied()).collect(),
        };
        let frames = model.frames().map(|(id, _)| id).zip(twists).collect();
        let reactions = Reactions::new(&mechanism.simulation, equations, supports, &kinetics)?;
        Ok(Self { model, qacc, frames, coordinates: kinetics.coordinates, reactions })
    }

    /// The rate of `qvel`.
    pub fn qacc(&self) -> &[f64] {
        self.qacc.as_slice()
    }

    /// The acceleration of a frame's origin, and its angular acceleration, in world axes. Every link
    /// has a frame.
    pub fn frame(&self, frame: FrameId) -> Result<Twist> {
        self.model.frame(frame)?;
        Ok(self.frames[&frame])
    }

    /// The acceleration of any coordinate, those of tendons and loop closures included.
    pub fn coordinate(&self, coordinate: impl Into<CoordinateId>) -> Result<f64> {
        let id = coordinate.into();
        self.model.coordinate(id)?;
        Ok(self.coordinates[&id])
    }

    /// The forces that go with these accelerations.
    pub fn reactions(&self) -> &Reactions {
        &self.reactions
    }
}
