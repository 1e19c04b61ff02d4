//! Making the velocities at the end of a midpoint step obey the joints, at no cost in energy.
//!
//! The midpoint rule only holds the mean velocity to the joints. Left alone, the part of the end
//! velocities that violates them changes sign at every step, makes forces alternate, and collects
//! energy that no recording shows. So that part is projected away, and its energy, of order h⁴, goes
//! to the motion that carries no conserved momentum.

use linkwork_assembly::Form;
use linkwork_math::nalgebra::{Matrix6, Vector6};
use linkwork_math::{Twist, Vec3, Wrench};
use linkwork_solvers::Settings;

use crate::Error;
use crate::step::data::Data;
use crate::step::project::Projection;

/// The largest share by which one step raises the energy of that motion. Where it has too little,
/// as in two welded bodies that float free, the rest stays unprojected.
const MOST_GAIN: f64 = 0.1;
/// A rigid motion obeys the joints if their rows see less than this share of it, squared.
const UNSEEN: f64 = 1e-13;

/// Its lists are laid out as [`Data::velocities`] is.
#[derive(Default)]
pub(super) struct EndVelocities {
    projection: Option<Box<Projection>>,
    arrived: Vec<f64>,
    /// The part of them that violates the joints.
    violating: Vec<f64>,
    /// The part of the rest that carries no conserved momentum.
    inner: Vec<f64>,
}

impl EndVelocities {
    /// The share of the island's kinetic energy that is in velocities which violate the joints.
    pub fn violating_share(&mut self, data: &mut Data, settings: &Settings) -> Result<f64, Error> {
        let is_split = self.split(data, settings)?;
        let projection = self.projection.as_ref().filter(|own| is_split && !is_driven(data, own));
        Ok(projection.map_or(0.0, |projection| {
            let squared = |list: &[f64]| mass_product(data, projection, list, list);
            squared(&self.violating) / squared(&self.arrived).max(f64::MIN_POSITIVE)
        }))
    }

    /// Parts the velocities into those that violate the joints and the rest, and says if it could.
    fn split(&mut self, data: &mut Data, settings: &Settings) -> Result<bool, Error> {
        if data.plan.units.is_empty() && data.plan.coordinate_entry_count == 0 {
            return Ok(false);
        }
        let Self { projection, arrived, violating, inner } = self;
        let projection = Projection::in_slot(projection, data.solver.as_ref());
        projection.pose_velocities(data)?;
        projection.solve(data, settings)?;
        projection.system.release();
        if !projection.system.solution.velocities.iter().sum::<f64>().is_finite() {
            return Ok(false);
        }
        data.velocities(arrived);
        projection.solved_velocities(data, inner);
        violating.clear();
        violating.extend(arrived.iter().zip(&*inner).map(|(all, obeying)| all - obeying));
        Ok(true)
    }

    /// Projects the island's velocities, and adds the impulses that this takes to its forces.
    pub fn project(
        &mut self,
        data: &mut Data,
        settings: &Settings,
        h: f64,
        keeps_energy: bool,
    ) -> Result<(), Error> {
        if !self.split(data, settings)? {
            return Ok(());
        }
        let Self { projection: Some(projection), arrived, violating, inner } = self else {
            return Ok(());
        };
        let (mut removed, mut gain) = (1.0, 0.0);
        if keeps_energy && !is_driven(data, projection) {
            remove_conserved_motion(data, projection, inner);
            let dot = |a: &[f64], b: &[f64]| mass_product(data, projection, a, b);
            let (loss, available) = (dot(violating, violating), dot(inner, inner));
            let share =
                if loss > MOST_GAIN * available { MOST_GAIN * available / loss } else { 1.0 };
            removed = share / (1.0 + (1.0 - share).sqrt());
            // |arrived − removed · violating + gain · inner|² = |arrived|², also after an inexact solve.
            let missing = removed * (2.0 * dot(arrived, violating) - removed * loss);
            let along = dot(arrived, inner) - removed * dot(violating, inner);
            let root = missing / (along + (along * along + available * missing).sqrt());
            gain = if root.abs() <= MOST_GAIN { root } else { 0.0 };
        }
        for (k, velocity) in arrived.iter_mut().enumerate() {
            *velocity += gain * inner[k] - removed * violating[k];
        }
        data.set_velocities(arrived);
        projection.system.solution.impulses.iter_mut().for_each(|p| *p *= removed);
        projection.system.add_forces(data, h);
        Ok(())
    }
}

/// Whether the joints ask for motion of their own. They then do work, and there is no energy to keep.
fn is_driven(data: &Data, projection: &Projection) -> bool {
    let (system, bias) = (&projection.system, projection.system.problem.bias());
    data.is_disturbed()
        || system.locked_rows.iter().any(|(_, rows)| bias[rows].iter().any(|b| *b != 0.0))
}

/// aᵀ M b, with the armature.
fn mass_product(data: &Data, projection: &Projection, a: &[f64], b: &[f64]) -> f64 {
    let Form::Bodies(bodies) = projection.system.problem.form() else { return 0.0 };
    let twists = a.as_chunks::<6>().0.iter().zip(b.as_chunks::<6>().0);
    let of_bodies = bodies.masses().iter().zip(twists).map(|(body, (a, b))| {
        let (a, b) = (Twist::from(*a), Twist::from(*b));
        body.mass * a.linear.dot(&b.linear) + a.angular.dot(&(body.inertia * b.angular))
    });
    let rates = a.iter().zip(b).skip(6 * data.plan.moving());
    let of_rotors =
        data.plan.coordinates.iter().zip(rates).map(|(q, (a, b))| q.properties.armature * a * b);
    of_bodies.sum::<f64>() + of_rotors.sum::<f64>()
}

/// Subtracts the rigid motion that has the island's conserved momentum: all of it if the island
/// floats free, that about the vertical for a top, and none for most mechanisms.
fn remove_conserved_motion(data: &Data, projection: &Projection, velocities: &mut [f64]) {
    let Form::Bodies(bodies) = projection.system.problem.form() else { return };
    let symmetric = symmetries(data, projection);
    if symmetric == Matrix6::zeros() {
        return;
    }
    let arm = |body: usize| data.now.poses[body].center() - data.now.poses[0].center();
    let momentum = |body: usize, v: Twist| {
        let mass = &bodies.masses()[body];
        let own = Wrench::new(v.linear * mass.mass, mass.inertia * v.angular);
        Vector6::from(<[f64; 6]>::from(own.shifted(&-arm(body))))
    };
    let rigid =
        |twist: Vector6<f64>, body: usize| Twist::from(<[f64; 6]>::from(twist)).shifted(&arm(body));
    let twists = &mut velocities.as_chunks_mut::<6>().0[..data.plan.moving()];
    let (mut inertia, mut total) = (Matrix6::zeros(), Vector6::zeros());
    for (body, velocity) in twists.iter().enumerate() {
        total += momentum(body, Twist::from(*velocity));
        inertia += Matrix6::from_columns(
            &[0, 1, 2, 3, 4, 5].map(|k| momentum(body, rigid(Vector6::ith(k, 1.0), body))),
        );
    }
    let others = (Matrix6::identity() - symmetric) * inertia.trace();
    let Some(factors) = (symmetric * inertia * symmetric + others).cholesky() else { return };
    let twist = factors.solve(&(symmetric * total));
    for (body, velocity) in twists.iter_mut().enumerate() {
        *velocity = (Twist::from(*velocity) - rigid(twist, body)).into();
    }
}

/// The projector onto the rigid motions, about the first body, that no joint or coordinate sees. If
/// the island is held, they must also keep its height.
fn symmetries(data: &Data, projection: &Projection) -> Matrix6<f64> {
    let (plan, problem) = (&data.plan, &projection.system.problem);
    let Form::Bodies(bodies) = problem.form() else { return Matrix6::zeros() };
    let (mut seen, mut scale) = (Matrix6::zeros(), 0.0);
    let mut add_row = |blocks: &mut dyn Iterator<Item = (usize, [f64; 6])>| {
        let mut sum = Vector6::zeros();
        for (body, row) in blocks.filter(|block| block.0 < plan.moving()) {
            let arm = data.now.poses[0].center() - data.now.poses[body].center();
            let shifted = Vector6::from(<[f64; 6]>::from(Wrench::from(row).shifted(&arm)));
            (sum, scale) = (sum + shifted, scale + shifted.norm_squared());
        }
        seen += sum * sum.transpose();
    };
    for group in problem.groups() {
        for row in 0..group.rows().len() {
            add_row(&mut bodies.blocks(group).map(|(body, block)| (body, block[row])));
        }
    }
    for k in plan.joints_with_rows().flat_map(|joint| joint.coordinates.range()) {
        add_row(
            &mut projection.jacobians.row(plan, k).blocks().map(|(body, block)| (body, block[0])),
        );
    }
    let up = data.model.gravity().try_normalize(0.0).filter(|_| seen.trace() > UNSEEN * scale);
    if let Some(up) = up {
        let tilts = [0, 1, 2].map(|k| Wrench::new(Vec3::zeros(), up.cross(&Vec3::ith(k, 1.0))));
        for row in tilts.into_iter().chain([Wrench::new(up, Vec3::zeros())]) {
            let row = Vector6::from(<[f64; 6]>::from(row));
            seen += row * row.transpose() * scale;
        }
    }
    let Some(eigen) = seen.try_symmetric_eigen(f64::EPSILON, 200) else { return Matrix6::zeros() };
    let unseen = (0..6).filter(|&k| eigen.eigenvalues[k] <= UNSEEN * scale);
    unseen.map(|k| eigen.eigenvectors.column(k) * eigen.eigenvectors.column(k).transpose()).sum()
}
