//! A sequence of poses as a recording, without stepping.

use linkwork::integration::{BodyId, Simulation};
use linkwork::math::Pose;
use linkwork::replay::Recording;
use pyo3::prelude::*;

use crate::arguments::{ANY, Any, Optional, array, unit_quaternion};
use crate::failure::{Result, value_error};
use crate::readout::links;

/// Puts a simulation in the pose of an index.
type Place = Box<dyn Fn(&mut Simulation, usize) -> Result<()>>;

pub struct Poses {
    count: usize,
    place: Place,
}

/// The number of poses in an argument, and their entries.
fn each(name: &str, poses: &Any, shape: &[usize]) -> Result<(usize, Vec<f64>)> {
    match poses.len()? {
        0 => Err(value_error(format!("{name} must hold at least one pose"))),
        count => Ok((count, array(name, poses, &[&[ANY], shape].concat())?)),
    }
}

impl Poses {
    pub fn of_q(simulation: &Simulation, q: &Any) -> Result<Self> {
        let ids = simulation.model().tree_coordinates();
        let (count, values) = each("q", q, &[ids.len()])?;
        let place: Place = Box::new(move |sim, index| {
            let row = values[index * ids.len()..].iter().copied();
            Ok(sim.set_coordinates(ids.iter().copied().zip(row))?)
        });
        Ok(Self { count, place })
    }

    pub fn of_qpos(simulation: &Simulation, qpos: &Any) -> Result<Self> {
        let nq = simulation.model().nq();
        let (count, values) = each("qpos", qpos, &[nq])?;
        let place: Place =
            Box::new(move |sim, index| Ok(sim.set_qpos(&values[index * nq..][..nq])?));
        Ok(Self { count, place })
    }

    /// From a position, and perhaps an orientation, of every link in every pose.
    pub fn of_links(
        simulation: &Simulation,
        positions: &Any,
        orientations: Optional,
    ) -> Result<Self> {
        let model = simulation.model().clone();
        let width = links(&model).count();
        let (count, positions) = each("positions", positions, &[width, 3])?;
        let orientations = orientations.map(|all| array("orientations", all, &[count, width, 4]));
        let orientations = orientations.transpose()?;
        let place: Place = Box::new(move |sim, index| {
            for ((id, link), k) in links(&model).zip(index * width..) {
                // A link that is fused into the world, or lies inside a joint, places no body.
                if link.body == BodyId::WORLD || !link.path.is_empty() {
                    continue;
                }
                let rotation = match &orientations {
                    Some(all) => unit_quaternion("orientations", &all[4 * k..][..4])?,
                    None => sim.frame_pose(id)?.rotation,
                };
                let pose = Pose::from_parts(positions.as_chunks::<3>().0[k].into(), rotation);
                sim.set_pose(link.body, pose * link.pose.inverse())?;
            }
            Ok(())
        });
        Ok(Self { count, place })
    }

    pub fn record(&self, py: Python, mut copy: Simulation, interval: f64) -> Result<Recording> {
        (self.place)(&mut copy, 0)?;
        let mut recording = Recording::of_poses(&copy);
        for index in 1..self.count {
            py.check_signals()?;
            (self.place)(&mut copy, index)?;
            recording.record_pose(&copy, interval);
        }
        Ok(recording)
    }
}
