//! The copy of a simulation that an analysis moves about, and the scales of its freedoms.

use linkwork_integration::constraints::BodyPose;
use linkwork_integration::math::{Pose, Quat, Twist};
use linkwork_integration::{BodyId, JointKind, Model, Motion, Simulation};
use nalgebra::DVector;

use crate::coverage::expect_covered;
use crate::{Error, Result};

/// The matrices are dense, so the work grows with the cube of the freedoms.
const MOST_FREEDOMS: usize = 1000;
/// The copy's time step, s. It is so short that contacts are found only where shapes touch.
const INSTANT: f64 = 1e-9;
/// The motion over which a rate is differenced, rad. It leaves nine digits.
const DIFFERENCE: f64 = 2e-5;

#[derive(Clone, Debug)]
pub(crate) struct Mechanism {
    pub simulation: Simulation,
    /// The length that counts as much as a radian, m.
    pub size: f64,
    /// For each entry of `qvel`, that length or 1.
    pub units: DVector<f64>,
}

impl Mechanism {
    /// A copy whose poses and velocities obey the joints.
    pub fn new(simulation: &Simulation) -> Result<Self> {
        let (given, mut simulation, model) = (simulation, simulation.clone(), simulation.model());
        if model.nv() > MOST_FREEDOMS {
            let cause = format!(
                "has {} freedoms in its joint tree, and an analysis takes at most {MOST_FREEDOMS}",
                model.nv()
            );
            return Err(Error::unsupported(format!("model {:?}", model.name()), cause));
        }
        expect_covered(&simulation)?;
        simulation.set_timestep(INSTANT)?;
        // The speed of a body that `move_to` leads depends on the step.
        for (id, body) in model.bodies().filter(|(_, body)| body.motion == Motion::Kinematic) {
            if simulation.velocity(id)? != given.velocity(id)? {
                let cause = "is on its way to a pose; finish that move, or set its velocity";
                return Err(Error::unsupported(
                    format!("the kinematic body {:?}", body.name),
                    cause,
                ));
            }
        }
        simulation.assemble()?;
        let mut mechanism = Self { simulation, size: 0.0, units: DVector::zeros(0) };
        // The largest radius of gyration, unless differences over so short a length would lose digits.
        let moving = model.bodies().filter(|(_, body)| body.motion == Motion::Moving);
        let radii = moving.map(|(_, body)| (body.mass.inertia.trace() / body.mass.mass).sqrt());
        mechanism.size = radii.fold(1e-3 * mechanism.extent()?.max(1.0), f64::max);
        let unit = |entry, _| if mechanism.is_length(entry) { mechanism.size } else { 1.0 };
        mechanism.units = DVector::from_fn(model.nv(), unit);
        Ok(mechanism)
    }

    pub fn model(&self) -> &Model {
        self.simulation.model()
    }

    /// How far the moving bodies are from the origin, m.
    pub fn extent(&self) -> Result<f64> {
        moving_bodies(self.model()).try_fold(0.0, |most: f64, body| {
            Ok(most.max(body_pose(&self.simulation, body)?.center().norm()))
        })
    }

    /// The joint that has an entry of `qvel`, and the entry's place in it.
    fn address(&self, entry: usize) -> (&linkwork_integration::JointAddress, usize) {
        let all = self.model().joint_addresses();
        let address = &all[all.partition_point(|address| address.qvel.end <= entry)];
        (address, entry - address.qvel.start)
    }

    pub fn is_length(&self, entry: usize) -> bool {
        let (address, k) = self.address(entry);
        address.kind == JointKind::Slide || (address.kind == JointKind::Free && k < 3)
    }

    /// An entry of `qvel` in words.
    pub fn describe(&self, entry: usize) -> String {
        let (address, k) = self.address(entry);
        let way = if self.is_length(entry) { "along" } else { "about" };
        match address.qvel.len() {
            1 => format!("{:?}", address.name),
            _ => format!("{:?} {way} {}", address.name, ["x", "y", "z"][k % 3]),
        }
    }

    /// The largest entry of a motion, in radians and in sizes.
    pub fn length_of(&self, motion: &DVector<f64>) -> f64 {
        motion.component_div(&self.units).amax()
    }

    /// A copy that sweeps through `motion` in one of its steps, for finding what it would meet.
    pub fn swept(&self, motion: &DVector<f64>) -> Result<Simulation> {
        let mut swept = self.simulation.clone();
        swept.set_qvel((motion / INSTANT).as_slice())?;
        Ok(swept)
    }

    /// The largest angle by which `motion` turns a joint or a body.
    pub fn turn_of(&self, motion: &DVector<f64>) -> Result<f64> {
        let swept = self.swept(motion)?;
        let angles = (0..motion.len()).filter(|&k| !self.is_length(k)).map(|k| motion[k].abs());
        moving_bodies(self.model()).try_fold(angles.fold(0.0, f64::max), |most, body| {
            Ok(most.max(swept.velocity(body)?.angular.norm() * INSTANT))
        })
    }

    /// Puts `probe`, which is a copy of the simulation, at this pose moved by `motion`.
    pub fn displace(&self, probe: &mut Simulation, motion: &DVector<f64>) -> Result<()> {
        let qpos = self.model().advance_qpos(&self.simulation.qpos()?, motion.as_slice())?;
        Ok(probe.set_qpos(&qpos)?)
    }

    /// The mechanism moved by `motion`, with its loops closed again.
    pub fn moved(&self, motion: &DVector<f64>) -> Result<Self> {
        let mut moved = self.clone();
        self.displace(&mut moved.simulation, motion)?;
        moved.simulation.assemble()?;
        Ok(moved)
    }

    /// The rate of change of some numbers, as time goes on and the tree accelerates by `qacc`. The
    /// difference looks ahead only, since an acceleration may jump at this very instant.
    pub fn rate_of(
        &self,
        qacc: &DVector<f64>,
        measure: impl Fn(&Simulation) -> Result<Vec<f64>>,
    ) -> Result<DVector<f64>> {
        let (now, mut probe) = (&self.simulation, self.simulation.clone());
        let (qvel, mut fastest) = (DVector::from(now.qvel()?), 1.0_f64);
        for (id, _) in self.model().bodies() {
            let Twist { linear, angular } = now.velocity(id)?;
            fastest = fastest.max(angular.norm()).max(0.1 * linear.norm() / self.size);
        }
        // A power of two, which the clock adds without rounding.
        let interval = (DIFFERENCE / fastest).log2().round().exp2();
        let mut at = |time: f64| -> Result<DVector<f64>> {
            probe.set_time(now.time() + time)?;
            for (id, _) in self.model().bodies().filter(|body| body.1.motion == Motion::Kinematic) {
                let (start, velocity) = (body_pose(now, id)?, center_velocity(now, id)?);
                let turn = Quat::from_scaled_axis(velocity.angular * time);
                let end = start.moved(&(velocity.linear * time), &turn);
                probe.place_root(
                    id,
                    end.pose(),
                    velocity.shifted(&end.arm(&Default::default())),
                )?;
            }
            self.displace(&mut probe, &(&qvel * time))?;
            probe.set_qvel((&qvel + qacc * time).as_slice())?;
            Ok(measure(&probe)?.into())
        };
        let start = at(0.0)?;
        Ok(((at(interval)? - &start) * 4.0 - (at(2.0 * interval)? - start)) / (2.0 * interval))
    }
}

pub(crate) fn moving_bodies(model: &Model) -> impl Iterator<Item = BodyId> {
    model.bodies().filter(|(_, body)| body.motion == Motion::Moving).map(|(id, _)| id)
}

pub(crate) fn body_pose(simulation: &Simulation, body: BodyId) -> Result<BodyPose> {
    let pose: Pose = simulation.pose(body)?;
    Ok(BodyPose::new(&pose, simulation.model().body(body)?.mass.center))
}

/// The velocity of a body's centre of mass, and its angular velocity.
pub(crate) fn center_velocity(simulation: &Simulation, body: BodyId) -> Result<Twist> {
    let arm = simulation.pose(body)?.rotation * simulation.model().body(body)?.mass.center;
    Ok(simulation.velocity(body)?.shifted(&arm))
}
