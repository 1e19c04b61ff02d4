//! Inverse dynamics with loops: the forces that make a mechanism follow a trajectory.

use linkwork_integration::constraints::Unit;
use linkwork_integration::math::{Pose, Twist, Vec3, rotation_vector};
use linkwork_integration::{CoordinateId, FrameId, Motion, Simulation};
use nalgebra::{DMatrix, DVector};

use crate::accelerations::{MISMATCH, STICKING};
use crate::equations::Equations;
use crate::mechanism::Mechanism;
use crate::row_space::RowSpace;
use crate::rows::{self, Group, Row, Source, all_rates, all_rows, stack, with_constraint};
use crate::{Accelerations, Error, Result};

/// Newton's method turns a body by at most this in one iteration, so as to stay on its branch, rad.
const LARGEST_TURN: f64 = 0.3;
const MOST_ITERATIONS: usize = 200;

/// Where some coordinates and frames are at one time, and how they move. Together with the joints
/// they must fix every freedom.
#[derive(Clone, Debug)]
pub struct Waypoint {
    time: f64,
    coordinates: Vec<(CoordinateId, [f64; 3])>,
    /// With the number of its rows that count: three of position, and perhaps three of orientation.
    frames: Vec<(FrameId, Pose, [Twist; 2], usize)>,
}

/// A mechanism's state at one [`Waypoint`], and the forces that it takes.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Sample {
    /// The force on each driven coordinate, in N or N m.
    pub forces: Vec<f64>,
    /// The pose.
    pub qpos: Vec<f64>,
    /// The rates.
    pub qvel: Vec<f64>,
    /// The accelerations, with the reactions.
    pub accelerations: Accelerations,
}

/// The forces on the `driven` coordinates that make a mechanism follow the waypoints.
///
/// They take the place of whatever drives those coordinates now, and have no limit. Where there are more
/// of them than freedoms, they are the ones with the least sum of squares. Each pose is sought from
/// the one before, and the first from the simulation's.
pub fn actuator_forces(
    simulation: &Simulation,
    driven: &[CoordinateId],
    waypoints: &[Waypoint],
) -> Result<Vec<Sample>> {
    let mut mechanism = Mechanism::new(simulation)?;
    for (id, body) in simulation.model().bodies() {
        if body.motion == Motion::Kinematic && simulation.velocity(id)? != Twist::ZERO {
            let cause = "is a kinematic body in motion, which a trajectory cannot place";
            return Err(Error::unsupported(format!("body {:?}", body.name), cause));
        }
    }
    let sample = |waypoint: &Waypoint| {
        let found = waypoint.reach(&mut mechanism).and_then(|qacc| drive(&mechanism, driven, qacc));
        found.map_err(|error| match error {
            Error::Unsupported { item, cause } => {
                Error::unsupported(item, format!("{cause} (at t = {} s)", waypoint.time))
            }
            Error::Unsolved { cause } => {
                Error::unsolved(format!("{cause} (at t = {} s)", waypoint.time))
            }
            other => other,
        })
    };
    waypoints.iter().map(sample).collect()
}

/// The rows of the loops and then those of a waypoint, at one pose.
struct Goals {
    matrix: DMatrix<f64>,
    sizes: DVector<f64>,
    /// The rows on velocities alone, which say nothing of the pose.
    rate_rows: Vec<usize>,
    /// What each row must change by.
    errors: DVector<f64>,
    names: Vec<String>,
}

impl Goals {
    /// Refuses a motion that does not change every row by `wanted`.
    fn expect_met(
        &self,
        what: &str,
        motion: &DVector<f64>,
        wanted: &DVector<f64>,
        scale: f64,
    ) -> Result<()> {
        let misses = wanted - &self.matrix * motion;
        let shares = misses.component_div(&self.sizes);
        if shares.amax() <= MISMATCH * scale {
            return Ok(());
        }
        let (name, miss) = (&self.names[shares.iamax()], misses[shares.iamax()].abs());
        Err(Error::unsolved(format!("no {what} meets the trajectory: {name} is off by {miss:.3e}")))
    }
}

impl Waypoint {
    /// A waypoint at this time, s.
    pub fn at(time: f64) -> Self {
        Self { time, coordinates: Vec::new(), frames: Vec::new() }
    }

    /// The same, with a coordinate's value, rate and acceleration.
    #[must_use]
    pub fn coordinate(mut self, coordinate: impl Into<CoordinateId>, motion: [f64; 3]) -> Self {
        self.coordinates.push((coordinate.into(), motion));
        self
    }

    /// The same, with a frame's pose, and the velocity and the acceleration of its origin in world axes.
    #[must_use]
    pub fn frame(
        mut self,
        frame: FrameId,
        pose: Pose,
        velocity: Twist,
        acceleration: Twist,
    ) -> Self {
        self.frames.push((frame, pose, [velocity, acceleration], 6));
        self
    }

    /// The same, with the position, the velocity and the acceleration of a frame's origin alone.
    #[must_use]
    pub fn point(mut self, frame: FrameId, [position, velocity, acceleration]: [Vec3; 3]) -> Self {
        let rates = [velocity, acceleration].map(|linear| Twist::new(linear, Vec3::zeros()));
        self.frames.push((frame, position.into(), rates, 3));
        self
    }

    /// Gives the mechanism this waypoint's pose and velocities, and returns its accelerations.
    fn reach(&self, mechanism: &mut Mechanism) -> Result<DVector<f64>> {
        let zero = DVector::zeros(mechanism.units.len());
        mechanism.simulation.set_time(self.time)?;
        mechanism.simulation.set_qvel(zero.as_slice())?;
        let (goals, space) = self.place(mechanism)?;
        if let Some(&entry) = space.independent.first() {
            let cause = "is free to move whatever the trajectory says; give its motion too, unless \
                         this is a singular pose";
            return Err(Error::unsupported(mechanism.describe(entry), cause));
        }
        mechanism.simulation.assemble()?;
        mechanism.simulation.set_qvel(zero.as_slice())?;

        let closures = rows::closures(&mechanism.simulation)?;
        let size = mechanism.size;
        let rates = |at: &Simulation| self.rates(&rows::follow(&closures, at, size)?, at);
        let wanted = self.wanted(0, &closures) - DVector::from(rates(&mechanism.simulation)?);
        let qvel = space.motion(&wanted);
        let speed = mechanism.length_of(&qvel).max(1.0);
        goals.expect_met("velocity", &qvel, &wanted, speed)?;
        mechanism.simulation.set_qvel(qvel.as_slice())?;

        let wanted = self.wanted(1, &closures) - mechanism.rate_of(&zero, rates)?;
        let qacc = space.motion(&wanted);
        goals.expect_met(
            "acceleration",
            &qacc,
            &wanted,
            mechanism.length_of(&qacc) + speed * speed,
        )?;
        Ok(qacc)
    }

    /// Moves the mechanism to this waypoint's pose, by the method of Gauss and Newton.
    fn place(&self, mechanism: &mut Mechanism) -> Result<(Goals, RowSpace)> {
        let mut iterations = 0;
        loop {
            let goals = self.goals(mechanism)?;
            if !goals
                .errors
                .iter()
                .chain(&self.wanted(0, &[]))
                .chain(&self.wanted(1, &[]))
                .all(|x| x.is_finite())
            {
                return Err(
                    linkwork_integration::Error::invalid("waypoint", "must be finite").into()
                );
            }
            let mut placing = goals.matrix.clone();
            goals.rate_rows.iter().for_each(|&row| placing.row_mut(row).fill(0.0));
            let space = RowSpace::new(&placing, &goals.sizes, &mechanism.units);
            let motion = space.motion(&goals.errors);
            iterations += 1;
            if mechanism.length_of(&motion) < 1e-12 || iterations == MOST_ITERATIONS {
                goals.expect_met("pose", &(motion * 0.0), &goals.errors, 1e-2)?;
                return Ok((goals, space));
            }
            let share = (LARGEST_TURN / mechanism.turn_of(&motion)?).min(1.0);
            let mut moved = mechanism.simulation.clone();
            mechanism.displace(&mut moved, &(motion * share))?;
            mechanism.simulation = moved;
        }
    }

    fn goals(&self, mechanism: &Mechanism) -> Result<Goals> {
        let (simulation, model) = (&mechanism.simulation, mechanism.model());
        let (mut rows, mut names, mut rate_rows) = (Vec::new(), Vec::new(), Vec::new());
        for group in rows::closures(simulation)? {
            if let Source::Joint(id) = group.source {
                let units = model.joint(id)?.rows().iter().zip(rows.len()..);
                rate_rows.extend(units.filter(|own| *own.0 == Unit::Velocity).map(|own| own.1));
            }
            names.extend(group.rows.iter().map(|_| group.role().describe(model)));
            rows.extend(group.rows);
        }
        for &(id, _) in &self.coordinates {
            rows.push(Row::of_coordinate(simulation, id, -self.distance(simulation, id)?)?);
            names.push(format!("coordinate {:?}", model.coordinate(id)?.name));
        }
        let (mut matrix, sizes) = stack(mechanism, &rows)?;
        let mut sizes = sizes.as_slice().to_vec();
        let mut errors: Vec<f64> = rows.iter().map(|row| -row.gap).collect();
        for &(frame, pose, _, count) in &self.frames {
            let (now, first) = (simulation.frame_pose(frame)?, matrix.nrows());
            matrix = matrix.insert_rows(first, count, 0.0);
            matrix.rows_mut(first, count).copy_from(&simulation.jacobian(frame)?.rows(0, count));
            let turn = rotation_vector(&(pose.rotation * now.rotation.inverse()));
            let offset = pose.translation.vector - now.translation.vector;
            errors.extend(offset.iter().chain(&turn).take(count));
            sizes.extend((0..count).map(|k| if k < 3 { mechanism.size } else { 1.0 }));
            names.resize(first + count, format!("frame {:?}", model.frame(frame)?.name));
        }
        Ok(Goals { matrix, sizes: sizes.into(), rate_rows, errors: errors.into(), names })
    }

    /// How far a coordinate must move along its row. Those of a rotation vector move together.
    fn distance(&self, simulation: &Simulation, id: CoordinateId) -> Result<f64> {
        let model = simulation.model();
        let (joint, _) = (model.joint(id.joint())?, model.coordinate(id)?);
        let value =
            |k| Ok(simulation.coordinate(id.joint().coordinate(k))? - joint.coordinates[k].offset);
        let from = (0..joint.coordinates.len()).map(value).collect::<Result<Vec<_>>>()?;
        let mut to = from.clone();
        for (other, motion) in self.coordinates.iter().filter(|own| own.0.joint() == id.joint()) {
            to[other.index()] = motion[0] - model.coordinate(*other).map(|q| q.offset)?;
        }
        let mut moves: Vec<f64> = to.iter().zip(&from).map(|(to, from)| to - from).collect();
        with_constraint(simulation, id.joint(), |own, _| own.displacement(&from, &to, &mut moves))?;
        Ok(moves[id.index()])
    }

    /// The rate of each row of the [`Goals`].
    fn rates(&self, closures: &[Group], simulation: &Simulation) -> Result<Vec<f64>> {
        let mut rates = all_rates(closures, simulation)?;
        for &(id, _) in &self.coordinates {
            rates.push(simulation.rate(id)?);
        }
        for &(frame, _, _, count) in &self.frames {
            rates.extend(&<[f64; 6]>::from(simulation.frame_velocity(frame)?)[..count]);
        }
        Ok(rates)
    }

    /// What those rates should be (order 0), or their own rates (order 1).
    fn wanted(&self, order: usize, closures: &[Group]) -> DVector<f64> {
        let mut wanted = vec![0.0; all_rows(closures).count()];
        wanted.extend(self.coordinates.iter().map(|(_, motion)| motion[1 + order]));
        for (_, _, rates, count) in &self.frames {
            wanted.extend(&<[f64; 6]>::from(rates[order])[..*count]);
        }
        wanted.into()
    }
}

/// The forces that give the mechanism these accelerations.
fn drive(mechanism: &Mechanism, driven: &[CoordinateId], qacc: DVector<f64>) -> Result<Sample> {
    let (simulation, model) = (&mechanism.simulation, mechanism.model());
    let (mut equations, supports) = (Equations::new(mechanism)?, dry_friction(mechanism, &qacc)?);
    let rows = driven.iter().map(|&id| Row::of_coordinate(simulation, id, 0.0));
    let (inputs, sizes) = stack(mechanism, &rows.collect::<Result<Vec<_>>>()?)?;
    // Sets the drive of the driven coordinates, and shares it among their actuators.
    let set_drives = |equations: &mut Equations, forces: &DVector<f64>| {
        for ((id, _), own) in model.coordinates().zip(&mut equations.applied.coordinates) {
            let Some(first) = driven.iter().position(|&other| other == id) else { continue };
            let total: f64 =
                (0..driven.len()).filter(|&k| driven[k] == id).map(|k| forces[k]).sum();
            equations.force += inputs.row(first).transpose() * (total - own.drive);
            own.drive = total;
            let count = model.actuators().filter(|(_, item)| item.coordinate == id).count();
            let all = model.actuators().zip(&mut equations.applied.actuators);
            all.filter(|own| own.0.1.coordinate == id)
                .for_each(|own| *own.1 = total / count as f64);
        }
    };
    set_drives(&mut equations, &DVector::zeros(driven.len()));

    // Nᵀ Bᵀ u = Nᵀ (M q̈ − f), in which the loops' forces do no work.
    let (basis, inertia) = (&equations.space.basis, &equations.mass * &qacc);
    let friction = simulation.generalized_forces(all_rows(&supports).flat_map(Row::loads))?;
    let (needed, levers) =
        (basis.tr_mul(&(&inertia - &equations.force - friction)), &inputs * basis);
    let units = mechanism.units.select_rows(&equations.space.independent);
    let alike = DVector::repeat(driven.len(), sizes.amax());
    let forces = RowSpace::new(&levers, &alike, &units).multipliers(&needed);
    let left = &needed - levers.tr_mul(&forces);
    let scale = (inertia.abs() + equations.force.abs()).component_mul(&mechanism.units).amax();
    if left.component_mul(&units).amax() > MISMATCH * scale {
        let worst = left.component_mul(&units).iamax();
        let freedom = mechanism.describe(equations.space.independent[worst]);
        return Err(Error::unsolved(format!(
            "the driven coordinates cannot make this motion: {freedom} lacks a force of {:.3e}",
            left[worst]
        )));
    }
    set_drives(&mut equations, &forces);
    equations.load_closures(mechanism, &supports, &inertia)?;
    Ok(Sample {
        forces: forces.as_slice().to_vec(),
        qpos: simulation.qpos()?,
        qvel: simulation.qvel()?,
        accelerations: Accelerations::new(mechanism, &equations, &supports, qacc)?,
    })
}

/// Dry friction against each coordinate's motion. A limit that is passed, or a contact, is an error.
fn dry_friction(mechanism: &Mechanism, qacc: &DVector<f64>) -> Result<Vec<Group>> {
    let (simulation, mut kept) = (&mechanism.simulation, Vec::new());
    for mut group in rows::supports(simulation)? {
        let refuse =
            |cause| Err(Error::unsupported(group.role().describe(mechanism.model()), cause));
        match group.source {
            Source::Stop(..) if group.rows[0].gap < -group.skin() => {
                return refuse("is passed by the trajectory");
            }
            Source::Contact(_) if group.rows[0].gap < group.skin() => {
                return refuse("is closed, and its share of the forces is not determined");
            }
            Source::Friction(id) => {
                let acceleration = mechanism.rate_of(qacc, |at| Ok(vec![at.rate(id)?]))?[0];
                let slip =
                    [simulation.rate(id)?, acceleration].into_iter().find(|x| x.abs() > STICKING);
                let mut force = [slip.map_or(0.0, |slip| -slip * f64::INFINITY)];
                group.law.project(&mut force);
                group.rows[0].force = force[0];
                kept.push(group);
            }
            _ => {}
        }
    }
    Ok(kept)
}
