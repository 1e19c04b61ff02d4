//! The equations of small motions about an equilibrium.

use linkwork_integration::Role;
use nalgebra::{Complex, DMatrix, DVector};

use crate::equations::net_force;
use crate::mechanism::Mechanism;
use crate::row_space::{NEGLIGIBLE, RowSpace};
use crate::rows::{self, Group, all_rows, stack};
use crate::spectrum::{eigenvalues, eigenvector, symmetric_modes};
use crate::statics::{Balance, Hold};
use crate::{Error, Result};

/// The first motion over which forces are differenced, in radians and sizes.
const DIFFERENCE: f64 = 1e-4;
/// The error of a stiffness, as a share of its own terms and of the forces that it comes from.
const STIFFNESS_NOISE: f64 = 1e-11;
const FORCE_NOISE: f64 = 1e-7;

/// M ẍ + C ẋ + K x = Nᵀ f, for small motions N x of `qpos` about an equilibrium and small forces f.
///
/// The coordinates x are the [independent](Self::independent) entries of `qvel`. The others follow
/// from the loops, and from the limits, the dry friction and the contacts that [hold](Self::held).
#[derive(Clone, Debug)]
pub struct Linearized {
    pub(crate) mechanism: Mechanism,
    basis: DMatrix<f64>,
    independent: Vec<usize>,
    mass: DMatrix<f64>,
    damping: DMatrix<f64>,
    stiffness: DMatrix<f64>,
    held: Vec<Role>,
    switches: Vec<Role>,
    /// The size of the forces that balance on each coordinate.
    terms: DVector<f64>,
    pace: f64,
}

/// The equations in the modes of the symmetric part of K, where M is the identity.
pub(crate) struct Modal {
    pub shapes: DMatrix<f64>,
    /// With what is only noise made zero.
    pub stiffness: DMatrix<f64>,
    pub damping: DMatrix<f64>,
    pub is_conservative: bool,
}

impl Linearized {
    /// Also returns the freedom, in words, along which the forces have a kink.
    pub(crate) fn new(balance: &Balance) -> Result<(Self, Option<String>)> {
        let Balance { mechanism, equations, supports, .. } = balance;
        let space_of = |counts: fn(Hold) -> bool| {
            let held = balance.held_rows(supports, counts);
            let (matrix, sizes) = stack(mechanism, all_rows(&equations.closures).chain(held))?;
            Ok::<_, Error>(RowSpace::new(&matrix, &sizes, &mechanism.units))
        };
        let RowSpace { basis, independent, .. } = space_of(Hold::is_rigid)?;
        let (held, switches) = sort_supports(balance, &space_of(|hold| hold == Hold::Firm)?)?;

        let (units, terms) =
            (mechanism.units.select_rows(&independent), basis.abs().tr_mul(&balance.terms));
        let (mut probe, mut kink) = (mechanism.simulation.clone(), None);
        let (mut stiffness, mut damping) = (basis.tr_mul(&basis), basis.tr_mul(&basis));
        let slack = |own: &Group| own.is_soft() && balance.holds(own)[0] == Hold::Open;
        let loaded: Vec<&Group> = supports.iter().filter(|own| !slack(own)).collect();
        let loaded = || loaded.iter().copied();
        let floor = terms.component_mul(&units).amax();
        for (matrix, is_rate) in [(&mut stiffness, false), (&mut damping, true)] {
            mechanism.displace(&mut probe, &DVector::zeros(basis.nrows()))?;
            for (k, direction) in basis.column_iter().enumerate() {
                let length = mechanism.length_of(&direction.into());
                let (slope, is_smooth) = derivative(floor, |distance| {
                    let motion = direction * (distance / length);
                    let mut groups = if is_rate {
                        probe.set_qvel(motion.as_slice())?;
                        rows::follow(loaded().filter(|own| own.is_soft()), &probe, mechanism.size)?
                    } else {
                        mechanism.displace(&mut probe, &motion)?;
                        rows::follow(
                            equations.closures.iter().chain(loaded()),
                            &probe,
                            mechanism.size,
                        )?
                    };
                    groups.iter_mut().try_for_each(|group| group.load_springs(&probe))?;
                    let force = net_force(&probe, &probe.applied_forces()?, &groups)?;
                    Ok(basis.tr_mul(&force).component_mul(&units))
                })?;
                matrix.set_column(k, &(slope.component_div(&units) * -length));
                kink = kink.or_else(|| (!is_smooth).then(|| mechanism.describe(independent[k])));
            }
        }
        let (mass, mechanism) = (equations.mass_in(mechanism, &basis)?, mechanism.clone());
        let pace = balance.pace;
        Ok((
            Self {
                mechanism,
                basis,
                independent,
                mass,
                damping,
                stiffness,
                held,
                switches,
                terms,
                pace,
            },
            kink,
        ))
    }

    /// N, nv × n. Its rows for the independent entries are the identity.
    pub fn basis(&self) -> &DMatrix<f64> {
        &self.basis
    }

    /// The entries of `qvel` that serve as coordinates, ascending. They are all of them if nothing holds.
    pub fn independent(&self) -> &[usize] {
        &self.independent
    }

    /// M, with all armature.
    pub fn mass(&self) -> &DMatrix<f64> {
        &self.mass
    }

    /// C, of dampers, drives, actuators and loads.
    pub fn damping(&self) -> &DMatrix<f64> {
        &self.damping
    }

    /// K, of those and of springs, of gravity and of the reactions. It is symmetric if all are conservative.
    pub fn stiffness(&self) -> &DMatrix<f64> {
        &self.stiffness
    }

    /// The hard limits and contacts that bear a load, and the friction. None gives way to a small motion.
    pub fn held(&self) -> &[Role] {
        &self.held
    }

    /// What holds against a small motion one way and not the other, so that the equations are true of
    /// one side only. A limit or a contact that touches without a load is taken as open, and friction at
    /// its bound as stuck.
    pub fn switches(&self) -> &[Role] {
        &self.switches
    }

    /// The exponents s of the free motions e^(s t), in 1/s, by ascending real part.
    pub fn poles(&self) -> Result<Vec<Complex<f64>>> {
        eigenvalues(&self.state_matrix(&self.modal()?))
    }

    pub(crate) fn modal(&self) -> Result<Modal> {
        let (_, shapes) = symmetric_modes(&self.stiffness, &self.mass)?;
        let (units, absolute) =
            (self.mechanism.units.select_rows(&self.independent), self.stiffness.abs());
        let noise = |shape: DVector<f64>| {
            let forces = shape.dot(&self.terms) * shape.component_div(&units).amax();
            STIFFNESS_NOISE * shape.dot(&(&absolute * &shape)) + FORCE_NOISE * forces
        };
        let noise: Vec<f64> = shapes.column_iter().map(|shape| noise(shape.abs()).sqrt()).collect();
        let raw = shapes.tr_mul(&(&self.stiffness * &shapes));
        let stiffness = raw.map_with_location(|i, j, entry| {
            let entry = if i == j { entry } else { 0.5 * (entry - raw[(j, i)]) };
            if entry.abs() > noise[i] * noise[j] { entry } else { 0.0 }
        });
        let is_conservative = stiffness == stiffness.transpose();
        let damping = shapes.tr_mul(&(&self.damping * &shapes));
        Ok(Modal { shapes, stiffness, damping, is_conservative })
    }

    /// The rate of (Ω x, ẋ), where Ω has each mode's frequency so that all entries are alike in size.
    fn state_matrix(&self, modal: &Modal) -> DMatrix<f64> {
        let count = self.independent.len();
        let scale = |k: usize| modal.stiffness[(k, k)].abs().max(self.pace).sqrt();
        DMatrix::from_fn(2 * count, 2 * count, |i, j| {
            match (i.checked_sub(count), j.checked_sub(count)) {
                (None, Some(j)) if i == j => scale(j),
                (None, _) => 0.0,
                (Some(i), None) => -modal.stiffness[(i, j)] / scale(j),
                (Some(i), Some(j)) => -modal.damping[(i, j)],
            }
        })
    }

    pub(crate) fn expect_stable(&self) -> Result<()> {
        let (modal, count) = (self.modal()?, self.independent.len());
        let squares = modal.stiffness.diagonal();
        let slack = DMatrix::identity(count, count)
            * (1e-9 * modal.damping.amax() + 1e-7 * self.pace.sqrt());
        let dissipates = (modal.damping.symmetric_part() + slack).cholesky().is_some();
        if modal.is_conservative && dissipates && squares.iter().all(|&square| square >= 0.0) {
            return Ok(());
        }
        let matrix = self.state_matrix(&modal);
        let Some(&fastest) = eigenvalues(&matrix)?.last() else { return Ok(()) };
        // Rounding splits the repeated pole of a neutral mode by a root of itself.
        let split = if squares.iter().any(|&square| square == 0.0) { 1e-3 } else { 1e-7 };
        let topples = modal.is_conservative && squares[0] < 0.0;
        if !topples && fastest.re <= split * self.pace.sqrt() + 1e-12 * matrix.amax() {
            return Ok(());
        }
        let start = DVector::from_fn(2 * count, |k, _| (1.0 + k as f64).sqrt());
        let rates = eigenvector(&matrix, fastest, &start)?.rows(count, count).into_owned();
        let phase = rates[rates.icamax()];
        let shape = &self.basis * (modal.shapes * rates.map(|rate| (rate / phase).re));
        Err(Error::Unstable { freedom: self.leader(&shape), growth: fastest.re })
    }

    /// The freedom that has most of a motion's kinetic energy, in words.
    pub(crate) fn leader(&self, shape: &DVector<f64>) -> String {
        let inertias = self.mechanism.simulation.mass_matrix().diagonal();
        self.mechanism.describe(shape.component_mul(shape).component_mul(&inertias).imax())
    }
}

/// The supports that hold, and those with a row that is not firm and that the firm ones let move.
fn sort_supports(balance: &Balance, firm: &RowSpace) -> Result<(Vec<Role>, Vec<Role>)> {
    let (mechanism, mut held, mut switches) = (&balance.mechanism, Vec::new(), Vec::new());
    let units = mechanism.units.select_rows(&firm.independent);
    for group in &balance.supports {
        let (holds, (matrix, sizes)) = (balance.holds(group), stack(mechanism, &group.rows)?);
        let moves = |k: usize| {
            (matrix.row(k) * &firm.basis).transpose().component_mul(&units).amax()
                > 10.0 * NEGLIGIBLE * sizes[k]
        };
        let is_switch =
            |k: usize| (holds[k] == Hold::Slipping || k == 0 && holds[k] == Hold::Open) && moves(k);
        for (list, belongs) in [
            (&mut held, holds.iter().any(|hold| hold.is_rigid())),
            (&mut switches, (0..holds.len()).any(is_switch)),
        ] {
            if belongs && !list.contains(&group.role()) {
                list.push(group.role());
            }
        }
    }
    Ok((held, switches))
}

/// The derivative of a function at zero by Richardson's extrapolation, and whether it has one there.
/// The interval shrinks if a kink lies within it. `floor` is the size of the function's terms.
fn derivative(
    floor: f64,
    mut function: impl FnMut(f64) -> Result<DVector<f64>>,
) -> Result<(DVector<f64>, bool)> {
    let (middle, mut tries) = (function(0.0)?, Vec::new());
    for interval in [1.0, 1e-1, 1e-2, 1e-3, 1e-4].map(|share| share * DIFFERENCE) {
        let mut differences = |h: f64| {
            let (after, before) = (function(h)? - &middle, function(-h)? - &middle);
            Ok::<_, Error>([(&after - &before) / (2.0 * h), (after + before) / h])
        };
        let ([wide, wide_bend], [narrow, bend]) =
            (differences(interval)?, differences(0.5 * interval)?);
        // Of a smooth function the slopes agree, and the second difference halves with the interval.
        let error = (&wide - &narrow).amax() + (bend * 2.0 - wide_bend).amax();
        let slope = (narrow * 4.0 - wide) / 3.0;
        if error <= 1e-7 * slope.amax() + 1e-9 * floor {
            return Ok((slope, true));
        }
        tries.push((error, slope));
    }
    let first = tries[0].0;
    let (error, slope) = tries.into_iter().min_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or_default();
    let is_smooth = error <= 1e-2 * first || error <= 1e-4 * (slope.amax() + floor);
    Ok((slope, is_smooth))
}
