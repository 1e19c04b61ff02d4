//! Parameters as pairs of models, a little to either side.
//!
//! The equations and the laws are differenced between the two at the step's own solution, so every path
//! that a model knows has derivatives.

use linkwork_integration::trace::ParameterKind;
use linkwork_integration::{Error, Model};

use crate::equations::balance::Subject;
use crate::equations::contact::Probe;
use crate::equations::differences::add_slopes;
use crate::equations::mechanism::Mechanism;
use crate::equations::solution::Solution;
use crate::equations::{Block, Expansion};

/// The change of a mass or an inertia as a share of itself, in which the equations are linear.
const MASS_NUDGE: f64 = 1e-4;
/// That of anything else, or of 1 if that is more.
const NUDGE: f64 = 1e-6;

/// A model with one number changed.
pub(crate) struct Side {
    pub subject: Subject,
    pub path: String,
    kind: ParameterKind,
    pub values: Vec<f64>,
    /// It is zero where the number cannot go further, as a damping of zero cannot.
    pub change: f64,
}

impl Side {
    /// Goes to the start of a step of `original`.
    pub fn load(
        &mut self,
        original: &Mechanism,
        solution: &Solution,
        probe: &mut Probe,
        all_stops: bool,
    ) -> Result<(), Error> {
        let Subject { mechanism, laws, ends, changes } = &mut self.subject;
        laws.load(solution.trace, all_stops)?;
        let ends =
            ends.insert(solution.trace.ends.each_ref().map(|end| mechanism.adopt(original, end)));
        if self.kind == ParameterKind::Geometry {
            let cause = "changes which points are in contact, so it has no derivative here";
            let refusal = || Error::invalid(format!("parameter {:?}", self.path), cause);
            *changes = probe
                .changes(&mechanism.model, &ends[0].poses, &solution.contacts)
                .ok_or_else(refusal)?;
        }
        Ok(())
    }
}

/// One number of a parameter, with more of it and with less.
pub(crate) struct Variation {
    pub sides: [Side; 2],
}

impl Variation {
    /// One for each number at these paths.
    pub fn all(model: &Model, paths: &[String]) -> Result<Vec<Self>, Error> {
        let mut all = Vec::new();
        for path in paths {
            let values = model.parameter(path)?;
            for entry in 0..values.len() {
                all.push(Self::new(model, path, &values, entry)?);
            }
        }
        Ok(all)
    }

    fn new(model: &Model, path: &str, values: &[f64], entry: usize) -> Result<Self, Error> {
        let (kind, own) = (model.parameter_kind(path)?, values[entry].abs());
        let is_inertia = kind == ParameterKind::Inertia;
        let largest = values.iter().fold(0.0, |most, own| own.abs().max(most));
        let nudge = match kind {
            ParameterKind::Mass | ParameterKind::Inertia if largest > 0.0 => MASS_NUDGE * largest,
            _ => NUDGE * if own.is_finite() { own.max(1.0) } else { 1.0 },
        };
        let side = |change: f64| {
            // An inertia stays symmetric, so each product of inertia has half of its pair's derivative.
            let (mut values, mirror) =
                (values.to_vec(), if is_inertia { entry % 3 * 3 + entry / 3 } else { entry });
            [entry, mirror].into_iter().for_each(|k| values[k] += 0.5 * change);
            let changed = if change == 0.0 {
                model.clone()
            } else {
                model.with_parameters([(path, &values)])?
            };
            Ok::<_, Error>(Side {
                subject: Subject::new(&changed)?,
                path: path.to_owned(),
                kind,
                values,
                change,
            })
        };
        let sides = match (side(nudge), side(-nudge)) {
            (Ok(more), Ok(less)) => [more, less],
            (Ok(more), Err(_)) => [more, side(0.0)?],
            (Err(_), Ok(less)) => [side(0.0)?, less],
            (Err(error), Err(_)) => return Err(error),
        };
        Ok(Self { sides })
    }

    pub fn width(&self) -> f64 {
        self.sides[0].change - self.sides[1].change
    }

    /// Adds the slopes of some outputs by this parameter, which has this index.
    pub fn add_slopes(
        &mut self,
        index: usize,
        out: &mut Expansion,
        outputs: impl Fn(&mut Subject) -> Vec<f64>,
    ) {
        let [more, less] = self.sides.each_mut().map(|side| outputs(&mut side.subject));
        add_slopes(&mut out.terms.items, (Block::Parameter, index), [&more, &less], self.width());
    }
}
