//! The equations of motion at one instant: M q̈ = f + Gᵀ λ, in the tree's coordinates.

use linkwork_integration::math::{Vec3, Wrench};
use linkwork_integration::{AppliedForces, BodyId, CoordinateId, Motion, Simulation};
use nalgebra::{DMatrix, DVector};

use crate::mechanism::Mechanism;
use crate::row_space::RowSpace;
use crate::rows::{self, Group, Row, all_rates, all_rows, stack};
use crate::{Error, Result};

/// A loop that is more open than this after assembly was torn by a step, m or rad.
const TORN: f64 = 1e-6;

pub(crate) struct Equations {
    /// M, with the armature of every coordinate.
    pub mass: DMatrix<f64>,
    /// f: all that does not depend on the accelerations.
    pub force: DVector<f64>,
    pub applied: AppliedForces,
    /// The joints outside the tree, whose rows are G.
    pub closures: Vec<Group>,
    pub space: RowSpace,
}

impl Equations {
    pub fn new(mechanism: &Mechanism) -> Result<Self> {
        let (simulation, model) = (&mechanism.simulation, mechanism.model());
        let closures = rows::closures(simulation)?;
        if let Some(open) =
            closures.iter().find(|own| own.rows.iter().any(|row| row.gap.abs() > TORN))
        {
            return Err(Error::unsupported(
                open.role().describe(model),
                "is open, and will not close",
            ));
        }
        let (matrix, sizes) = stack(mechanism, all_rows(&closures))?;
        let applied = simulation.applied_forces()?;
        let (mut mass, mut force) =
            (simulation.mass_matrix(), net_force(simulation, &applied, &[])?);
        if let Some(entry) = force.iter().position(|force| !force.is_finite()) {
            let item = format!("the force on {}", mechanism.describe(entry));
            return Err(Error::unsupported(item, "is not finite"));
        }

        // The rotor of a tendon or of a loop's joint accelerates by g q̈ + ġ q̇.
        let tree = model.tree_coordinates();
        let rotors = model.coordinates().filter(|(id, q)| q.armature > 0.0 && !tree.contains(id));
        let rotors: Vec<(CoordinateId, f64)> = rotors.map(|(id, q)| (id, q.armature)).collect();
        if !rotors.is_empty() {
            let rates = |at: &Simulation| rotors.iter().map(|&(id, _)| Ok(at.rate(id)?)).collect();
            let drifts = mechanism.rate_of(&DVector::zeros(model.nv()), rates)?;
            for (&(id, armature), drift) in rotors.iter().zip(&drifts) {
                let gradient = Row::of_coordinate(simulation, id, 0.0)?.gradient(simulation)?;
                mass.ger(armature, &gradient, &gradient, 1.0);
                force -= gradient * (armature * drift);
            }
        }
        let space = RowSpace::new(&matrix, &sizes, &mechanism.units);
        Ok(Self { mass, force, applied, closures, space })
    }

    /// M in the coordinates of a basis, unless a motion there moves no mass.
    pub fn mass_in(&self, mechanism: &Mechanism, basis: &DMatrix<f64>) -> Result<DMatrix<f64>> {
        let mass = basis.tr_mul(&(&self.mass * basis));
        let mut factors = mass.clone();
        // Elimination, to find the first motion that adds nothing to those before it.
        for k in 0..mass.nrows() {
            if factors[(k, k)] <= 1e-13 * mass[(k, k)] {
                let entry = basis.column(k).component_div(&mechanism.units).iamax();
                let cause = "moves no mass in this pose, as at gimbal lock";
                return Err(Error::unsupported(mechanism.describe(entry), cause));
            }
            let (rest, pivot) = (mass.nrows() - k, factors[(k, k)]);
            let column = factors.column(k).rows(k, rest).into_owned();
            factors.view_mut((k, k), (rest, rest)).syger(-1.0 / pivot, &column, &column, 1.0);
        }
        Ok(mass)
    }

    /// Gives the closures the forces that balance f and the supports' forces against `inertia`.
    pub fn load_closures(
        &mut self,
        mechanism: &Mechanism,
        supports: &[Group],
        inertia: &DVector<f64>,
    ) -> Result<()> {
        let held =
            mechanism.simulation.generalized_forces(all_rows(supports).flat_map(Row::loads))?;
        self.closures = self.loaded_closures(&(inertia - &self.force - held));
        Ok(())
    }

    /// The closures, with the forces that add up to `force`.
    pub fn loaded_closures(&self, force: &DVector<f64>) -> Vec<Group> {
        let (mut closures, forces) = (self.closures.clone(), self.space.multipliers(force));
        let rows = closures.iter_mut().flat_map(|group| &mut group.rows);
        rows.zip(&forces).for_each(|(row, force)| row.force = *force);
        closures
    }
}

/// How fast the rates of some groups' rows change while the tree accelerates by `qacc`.
pub(crate) fn row_accelerations(
    mechanism: &Mechanism,
    groups: &[Group],
    qacc: &DVector<f64>,
) -> Result<DVector<f64>> {
    mechanism.rate_of(qacc, |at| all_rates(&rows::follow(groups, at, mechanism.size)?, at))
}

/// What loads, soft joints and the forces on coordinates put on the bodies, about their centres of mass.
pub(crate) fn applied_loads(
    simulation: &Simulation,
    applied: &AppliedForces,
) -> Result<Vec<(BodyId, Wrench)>> {
    let mut loads = applied.bodies.clone();
    loads.extend(all_rows(&rows::springs(simulation)?).flat_map(Row::loads));
    for ((id, _), forces) in simulation.model().coordinates().zip(&applied.coordinates) {
        let force = forces.drive + forces.passive;
        if force != 0.0 {
            loads.extend(Row { force, ..Row::of_coordinate(simulation, id, 0.0)? }.loads());
        }
    }
    Ok(loads)
}

/// f, with the forces of these groups.
pub(crate) fn net_force(
    simulation: &Simulation,
    applied: &AppliedForces,
    groups: &[Group],
) -> Result<DVector<f64>> {
    let (model, mut loads) = (simulation.model(), applied_loads(simulation, applied)?);
    loads.extend(all_rows(groups).flat_map(Row::loads));
    // The bias forces have every body's full weight.
    for (id, body) in model.bodies().filter(|(_, body)| body.motion == Motion::Moving) {
        let lift = model.gravity() * (body.mass.mass * (body.gravity_scale - 1.0));
        loads.push((id, Wrench::new(lift, Vec3::zeros())));
    }
    Ok(simulation.generalized_forces(loads)? - simulation.bias_forces()?)
}
