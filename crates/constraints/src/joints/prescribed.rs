//! A coordinate that follows a function of time.

use std::sync::Arc;

use linkwork_math::{Pose, Wrench};

use crate::secant::with_scratch;
use crate::{Constraint, Context, Jacobian, Profile, Saved, Unit};

/// Makes one coordinate of another constraint follow a [`Profile`], whatever force that takes. It
/// goes on the same bodies as that constraint, and the force of its one row is the driving force.
#[derive(Clone, Debug)]
pub struct Prescribed {
    joint: Arc<dyn Constraint>,
    coordinate: usize,
    offset: f64,
    profile: Profile,
}

impl Prescribed {
    pub(crate) const PREFIX: &str = "prescribed ";

    /// Drives the coordinate of `joint` that has this index.
    pub fn new(joint: Arc<dyn Constraint>, coordinate: usize, profile: Profile) -> Self {
        Self { joint, coordinate, offset: 0.0, profile }
    }

    /// The same, for a profile that reads `offset` where the coordinate is zero.
    #[must_use]
    pub fn with_offset(self, offset: f64) -> Self {
        Self { offset, ..self }
    }

    fn target(&self, context: &Context) -> f64 {
        self.profile.at(context.time())[0] - self.offset
    }

    /// Runs `work` on the joint's coordinates, of which the driven one counts turns from its target.
    fn with_values(&self, context: &Context, work: impl FnOnce(&Context, &mut [f64])) {
        let count = self.joint.coordinates().len();
        with_scratch::<_, 12>(2 * count, 0.0, |scratch| {
            let (last, values) = scratch.split_at_mut(count);
            last.iter_mut().zip(context.last_coordinates()).for_each(|(to, from)| *to = *from);
            last[self.coordinate] = self.target(context);
            let context = context.with_last_coordinates(last);
            self.joint.coordinate_values(&context, values);
            work(&context, values);
        });
    }
}

// φ = q − f(t)
// J = ∂q/∂x, which is q's own row except for an entry of a rotation vector
impl Constraint for Prescribed {
    fn rows(&self) -> &[Unit] {
        self.joint.coordinates().get(self.coordinate).map_or(&[], std::slice::from_ref)
    }

    fn error(&self, context: &Context, error: &mut [f64]) {
        let target = self.target(context);
        self.with_values(context, |_, values| error[0] = values[self.coordinate] - target);
    }

    fn jacobian(&self, context: &Context, jacobian: &mut Jacobian) {
        let (count, bodies) = (self.joint.coordinates().len(), self.body_count());
        self.with_values(context, |context, values| {
            with_scratch::<_, 6>(count, 0.0, |shares| {
                shares[self.coordinate] = 1.0;
                self.joint.forces_along_rows(values, shares);
                with_scratch::<_, 12>(count * bodies, [0.0; 6], |rows| {
                    self.joint.coordinate_jacobian(context, &mut Jacobian::new(rows, count));
                    for (body, block) in rows.chunks(count).enumerate() {
                        let terms = block.iter().zip(&*shares).map(|(&j, &x)| Wrench::from(j) * x);
                        jacobian.block_mut(body)[0] = terms.fold(Wrench::ZERO, |a, b| a + b).into();
                    }
                });
            });
        });
    }

    fn body_count(&self) -> usize {
        self.joint.body_count()
    }

    fn validate(&self) -> Result<(), String> {
        let (count, index) = (self.joint.coordinates().len(), self.coordinate);
        if index >= count {
            return Err(format!("drives coordinate {index} of a joint that has {count}"));
        } else if !self.offset.is_finite() {
            return Err("its offset must be finite".into());
        }
        self.joint.validate().and(self.profile.validate())
    }

    /// Several angles may name one pose in two ways, so their last values are kept here too.
    fn coordinates(&self) -> &[Unit] {
        let all = self.joint.coordinates();
        let angles = all.iter().filter(|&&unit| unit == Unit::Angle).count();
        if angles > 2 && self.joint.counts_turns() { all } else { &[] }
    }

    fn coordinate_values(&self, context: &Context, values: &mut [f64]) {
        self.with_values(context, |_, all| values.iter_mut().zip(all).for_each(|(x, q)| *x = *q));
    }

    fn coordinate_jacobian(&self, context: &Context, jacobian: &mut Jacobian) {
        if !self.coordinates().is_empty() {
            self.with_values(context, |at, _| self.joint.coordinate_jacobian(at, jacobian));
        }
    }

    fn frame(&self, body: usize) -> Pose {
        self.joint.frame(body)
    }

    fn depends_on_time(&self) -> bool {
        true
    }

    fn time_rates(&self, context: &Context, rates: &mut [f64]) {
        rates[0] = -self.profile.at(context.time())[1];
    }

    fn save(&self) -> Option<Saved> {
        let (joint, (kind, numbers)) = (self.joint.save()?, self.profile.numbers());
        let head = [self.coordinate as f64, self.offset, kind.into(), numbers.len() as f64];
        let parameters = [&head, numbers, &joint.parameters].concat();
        Some(Saved::new(format!("{}{}", Self::PREFIX, joint.kind), parameters))
    }
}
