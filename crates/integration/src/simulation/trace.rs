//! A step that keeps what it solved, for `linkwork-derivatives`.

use linkwork_collision::executor::Sequential;
use linkwork_collision::{Contact as Found, Detector, Sweep};
use linkwork_constraints::BodyPose;
use linkwork_math::{Pose, Twist, Wrench};

use super::Simulation;
use super::collide::describe::describe;
use crate::state::Cause;
use crate::step::local_contact::ContactProperties;
use crate::step::trace::{Phase, Row};
use crate::{Contact, Error, Model, Options, Softness, State, StepReport};

/// Where the bodies are.
#[derive(Clone)]
#[allow(missing_docs)]
pub struct Posture {
    pub poses: Vec<BodyPose>,
    /// The tree's coordinates without their offsets, by entry of `qvel`.
    pub values: Vec<f64>,
}

/// How an island took its step.
#[derive(Clone)]
#[allow(missing_docs)]
pub struct TracedIsland {
    pub(crate) mechanisms: Vec<u32>,
    pub(crate) has_pushed_stops: bool,
    pub is_swept: bool,
    pub has_joints: bool,
    pub substeps: usize,
}

/// What a step solved.
#[derive(Clone)]
#[allow(missing_docs)]
pub struct Trace {
    /// At the start, with the loops closed.
    pub(crate) state: State,
    pub options: Options,
    pub report: StepReport,
    /// At the start and at the end.
    pub ends: [Posture; 2],
    pub qvel: [Vec<f64>; 2],
    pub islands: Vec<TracedIsland>,
    /// By body.
    pub island_of: Vec<Option<usize>>,
    /// The contacts at the start, and the motions that were expected when they were found.
    pub contacts: Vec<Found>,
    pub sweeps: Vec<Sweep>,
    /// Those that are not zero. A row may have several, which add up.
    pub impulses: Vec<(Phase, Row, [f64; 6])>,
    /// Each body's change of velocity in a bounce, and its velocity in an easing.
    pub twists: Vec<(Phase, usize, Twist)>,
}

impl Trace {
    /// The time at the start.
    pub fn time(&self) -> f64 {
        self.state.variables.time
    }

    /// Each centre of mass's velocity at the start.
    pub fn velocities(&self) -> &[Twist] {
        &self.state.variables.velocities
    }

    /// Each coordinate's value at the start, from which angles count their turns.
    pub fn last_values(&self) -> &[f64] {
        &self.state.variables.values
    }

    /// The loads that the user applied, by body. It may be empty.
    pub fn applied(&self) -> &[Wrench] {
        &self.state.variables.applied
    }
}

impl Model {
    /// Finds the contacts between the bodies that are `wanted`, as a step does.
    #[doc(hidden)]
    pub fn detect(
        &self,
        detector: &mut Detector,
        moment: (&[Pose], &[Sweep]),
        wanted: impl Fn([usize; 2]) -> bool + Sync,
        out: &mut Vec<Found>,
    ) {
        detector.detect_between(&Sequential, &self.geometry().scene, moment, wanted, out);
    }
}

/// Gives contacts their materials in `model`.
pub(crate) fn described(
    model: &Model,
    trace: &Trace,
    found: &[Found],
) -> (Vec<Contact>, Vec<ContactProperties>) {
    let (mut contacts, mut properties) = (Vec::new(), Vec::new());
    // Static friction reads the last step's forces.
    let is_special = model.layout().surfaces.are_special(Softness::Hard);
    let earlier = if is_special { &trace.state.contacts[..] } else { &[] };
    let (moment, lists) = ((&trace.ends[0].poses[..], earlier), (&mut contacts, &mut properties));
    describe(found, moment, model, &trace.options, lists);
    super::collide::adhesion::add_pulls(
        found,
        (model, &trace.state),
        &mut contacts,
        &mut properties,
    );
    (contacts, properties)
}

impl Simulation {
    /// Takes a [step](Self::step), to the same bits, and keeps what it solved.
    #[doc(hidden)]
    pub fn traced_step(&mut self) -> Result<Trace, Error> {
        let undo = self.prepare_start()?;
        let (state, start, qvel) = (self.state.clone(), self.traced_posture(), self.qvel()?);
        self.partition.is_traced = true;
        let report = self.step();
        self.partition.is_traced = false;
        let report = report.inspect_err(|_| self.undo(undo))?;

        let (contacts, sweeps) = self.collisions.found();
        let mut trace = Trace {
            options: self.options,
            report,
            island_of: vec![None; start.poses.len()],
            ends: [start, self.traced_posture()],
            qvel: [qvel, self.qvel()?],
            state,
            islands: Vec::new(),
            contacts: contacts.to_vec(),
            sweeps: sweeps.to_vec(),
            impulses: Vec::new(),
            twists: Vec::new(),
        };
        for (index, slot) in self.partition.slots.iter().enumerate() {
            let data = &slot.island.data;
            let is_stop = |row| matches!(row, Row::LowerStop(_) | Row::UpperStop(_));
            data.moving_bodies().for_each(|body| trace.island_of[body] = Some(index));
            trace.islands.push(TracedIsland {
                mechanisms: data.plan.mechanisms.clone(),
                has_pushed_stops: data.notes.impulses.iter().any(|entry| is_stop(entry.1)),
                is_swept: data.notes.is_swept,
                has_joints: !data.plan.joints.is_empty(),
                substeps: data.report.substeps,
            });
            trace.twists.extend(&data.notes.twists);
            trace.impulses.extend(data.notes.impulses.iter().map(|&(phase, row, own)| match row {
                Row::Contact(k) => (phase, Row::Contact(slot.contacts[k as usize]), own),
                _ => (phase, row, own),
            }));
        }
        Ok(trace)
    }

    fn traced_posture(&self) -> Posture {
        Posture { poses: self.state.variables.poses.clone(), values: self.tree_values() }
    }

    /// Makes the sensors read as if a step like the traced one had led to the present state: from these
    /// poses and velocities, with these contacts and mean forces.
    #[doc(hidden)]
    pub fn record_step(
        &mut self,
        trace: &Trace,
        (poses, velocities): (&[BodyPose], &[Twist]),
        (found, wrenches): (&[Found], &[Wrench]),
        forces: &[(Row, f64)],
    ) {
        let state = &mut self.state;
        let end = state.variables.clone();
        poses.clone_into(&mut state.variables.poses);
        velocities.clone_into(&mut state.variables.velocities);
        trace.applied().clone_into(&mut state.variables.applied);
        state.begin_record();
        state.variables = end;
        state.finish_record(trace.options.timestep);

        (state.contacts, _) = described(&state.model, trace, found);
        state.contacts.iter_mut().zip(wrenches).for_each(|(own, wrench)| own.wrench = *wrench);
        let all = &mut state.variables;
        for &(row, force) in forces {
            let mut set = |k: u32, cause: Cause| {
                all.coordinate_mut(k as usize).forces[cause as usize] = force;
            };
            match row {
                Row::Passive(k) => set(k, Cause::Passive),
                Row::Drive(k) => set(k, Cause::Drive),
                Row::Friction(k) => set(k, Cause::Friction),
                Row::LowerStop(k) => set(k, Cause::LowerStop),
                Row::UpperStop(k) => set(k, Cause::UpperStop),
                Row::Actuator(k) => all.actuators[k as usize].force = force,
                Row::Locked(k) => all.row_forces[k as usize] = force,
                Row::Effort(_) | Row::Contact(_) | Row::Activation(_) => {}
            }
        }
    }
}
