//! Undoing overlaps and overrun limits, by the least mass-weighted motion.

use linkwork_integration::assembly::Law;
use nalgebra::DVector;

use super::search::LARGEST_TURN;
use crate::Result;
use crate::complementarity::Response;
use crate::equations::Equations;
use crate::mechanism::Mechanism;
use crate::rows;

const MOST_ROUNDS: usize = 8;
/// Overlaps may be at odds with each other or with the joints, so the rows give way a little.
const COMPLIANCE: f64 = 1e-9;

/// Returns the mechanism, and whether it has moved as far as it can.
pub(super) fn ease(mut mechanism: Mechanism) -> Result<(Mechanism, bool)> {
    for _ in 0..MOST_ROUNDS {
        let mut supports = rows::supports(&mechanism.simulation)?;
        supports.retain(|group| group.is_unilateral() && !group.is_soft());
        if supports.iter().all(|group| group.rows[0].gap >= -group.skin()) {
            return Ok((mechanism, true));
        }
        for group in &mut supports {
            group.rows.truncate(1);
            group.law = Law::UNILATERAL;
        }
        let equations = Equations::new(&mechanism)?;
        let basis = &equations.space.basis;
        let matrix = &equations.mass_in(&mechanism, basis)?;
        let response = Response {
            mechanism: &mechanism,
            basis,
            matrix,
            compliance: COMPLIANCE,
            is_instant: false,
        };
        let motion = basis * response.solve(&DVector::zeros(basis.nrows()), &mut supports)?.0;
        if mechanism.length_of(&motion) < 1e-10 {
            return Ok((mechanism, true));
        }
        let share = (LARGEST_TURN / mechanism.turn_of(&motion)?).min(1.0);
        mechanism = mechanism.moved(&(motion * share))?;
    }
    Ok((mechanism, false))
}
