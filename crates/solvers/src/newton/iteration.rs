//! The nonsmooth Newton iteration: active-set steps, then proximal ones if those do not converge.

use super::call::Call;
use super::iterate::Iterate;
use super::proximal::Proximal;
use crate::error::SolveError;
use crate::space::Space;

/// How far held rows give way in an active-set step, as a share of their own response. It keeps
/// redundant contacts solvable, and each further step removes its effect.
const SOFTNESS: f64 = 1e-9;
/// Active-set steps allowed without a new best residual.
const PATIENCE: usize = 3;

#[derive(Default)]
pub(super) struct Iteration {
    pub iterate: Iterate,
    proximal: Proximal,
}

impl Iteration {
    /// Replaces the iterate's point by the best one found, and returns its residual.
    pub fn run(&mut self, space: &mut dyn Space, call: &mut Call) -> Result<f64, SolveError> {
        let x = &mut self.iterate;
        x.best_residual = x.laws.residual(&x.point);
        if x.best_residual <= call.settings.target || x.best_residual == f64::INFINITY {
            return Ok(x.best_residual);
        }
        x.begin();
        active_set_steps(x, space, call)?;
        if x.best_residual > call.settings.tolerance && x.laws.has_inequalities() {
            x.point.copy_from(&x.best);
            self.proximal.run(x, space, call)?;
        }
        std::mem::swap(&mut x.point, &mut x.best);
        Ok(x.best_residual)
    }
}

/// Full Newton steps on the laws themselves, with the old factors while those work. From a good
/// start this takes one or two, but it can cycle.
fn active_set_steps(
    x: &mut Iterate,
    space: &mut dyn Space,
    call: &mut Call,
) -> Result<(), SolveError> {
    let settings = call.settings;
    let (mut residual, mut setbacks, mut reuse) = (x.best_residual, 0, x.factored);
    while !call.is_exhausted() && setbacks < PATIENCE && x.best_residual > settings.target {
        reuse = reuse && x.laws.chord(&x.point, &mut x.rhs) <= 0.1 * residual;
        if !reuse {
            x.laws.linearise(&x.point, SOFTNESS);
            x.laws.chord(&x.point, &mut x.rhs);
            x.factor(space, call)?;
        }
        space.solve(&x.laws.gains, &x.rhs, &mut x.step);
        x.point.advance(&x.step, 1.0);
        let (before, best) = (residual, x.best_residual);
        residual = x.assess(call);
        // The target guards against creep, so the direction of a slip need not meet it.
        if residual <= best.min(0.5 * settings.tolerance)
            && x.laws.held_residual(&x.point) <= settings.target
        {
            break;
        }
        let fast = residual <= 0.2 * before;
        // Past the tolerance, only quick gains are worth having.
        let is_enough = x.best_residual <= settings.tolerance && !fast;
        if residual == f64::INFINITY || (is_enough && !reuse) {
            break;
        }
        setbacks += usize::from(!reuse && residual > 0.7 * best);
        reuse = fast || !reuse;
    }
    Ok(())
}
