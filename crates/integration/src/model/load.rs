//! Forces that users write.

use std::fmt::Debug;
use std::sync::Arc;

use linkwork_constraints::{Context, Jacobian, Saved};
use linkwork_math::{Twist, Wrench};

use crate::BodyId;

/// A force that depends on the time and on the poses and velocities of some bodies.
pub trait Force: Debug + Send + Sync + 'static {
    /// Writes the wrench on each body. Velocities and wrenches are those of the centres of mass, in
    /// world axes and in the order of the [`Load`]'s bodies. The wrenches start as zeros.
    fn wrenches(&self, context: &Context, velocities: &[Twist], wrenches: &mut [Wrench]);

    /// The number of its [`springs`](Self::springs). It must not change.
    fn spring_count(&self) -> usize {
        0
    }

    /// Says how the force resists motion, so that steps take it implicitly and stay stable at any
    /// stiffness. For each spring it writes a row J, and the stiffness k and the damping c along it:
    /// a displacement δx and a change of velocity δv add about −Jᵀ (k J δx + c J δv) to the wrenches.
    /// [`wrenches`](Self::wrenches) still gives the whole force. All start as zeros.
    ///
    /// Without springs the force is explicit, and a step that it makes unstable is reported as stalled.
    fn springs(&self, context: &Context, jacobian: &mut Jacobian, springs: &mut [[f64; 2]]) {
        let _ = (context, jacobian, springs);
    }

    /// The energy that the force stores, if it is conservative.
    fn potential_energy(&self, context: &Context) -> f64 {
        let _ = context;
        0.0
    }

    /// The force as plain data, if it can be saved.
    fn save(&self) -> Option<Saved> {
        None
    }
}

/// A [`Force`] placed on bodies.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Load {
    /// For look-up and messages.
    pub name: String,
    /// The bodies that the force sees and acts on.
    pub bodies: Vec<BodyId>,
    /// The force.
    pub force: Arc<dyn Force>,
}

impl Load {
    /// `force` on `bodies`.
    pub fn new(name: impl Into<String>, bodies: &[BodyId], force: impl Force) -> Self {
        Self::shared(name, bodies, Arc::new(force))
    }

    /// The same, for a force whose type is not known.
    pub fn shared(name: impl Into<String>, bodies: &[BodyId], force: Arc<dyn Force>) -> Self {
        Self { name: name.into(), bodies: bodies.to_vec(), force }
    }
}
