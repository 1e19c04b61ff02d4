//! The energy in the springs of soft joints, limits and contacts, and how far joints have given way.

use linkwork_constraints::Unit;

use super::Simulation;
use crate::{Compliance, Error, JointId};

impl Simulation {
    /// What compliant joints store, and what compliant limits and contacts do. An impedance has no potential.
    pub(super) fn strain_energy(&self) -> [f64; 2] {
        let (model, mut energy) = (self.model(), [0.0; 2]);
        let stored = |spring: Option<Compliance>, deflection: f64| {
            spring.map_or(0.0, |own| 0.5 * own.stiffness * deflection * deflection)
        };
        for (index, (id, joint)) in model.joints().enumerate() {
            if self.state.active[index] && joint.compliance != [None; 2] {
                let rows = joint.rows().iter().zip(self.deflections(id).unwrap_or_default());
                rows.for_each(|(&unit, error)| {
                    energy[0] += stored(joint.compliance_of(unit), error)
                });
            }
        }
        for (id, item) in model.coordinates() {
            if let (Some(_), Some([lower, upper])) = (item.limit_compliance, item.limits) {
                let beyond = self.coordinate(id).map_or(0.0, |q| q - q.clamp(lower, upper));
                energy[1] += stored(item.limit_compliance, beyond);
            }
        }
        if model.layout().surfaces.has_compliance {
            for found in self.find_contacts().unwrap_or_default() {
                energy[1] += stored(found.compliance, found.contact.gap.min(0.0));
            }
        }
        energy
    }

    /// The error φ of each row that a joint locks, in metres or radians. For a soft row it is the deflection.
    pub fn deflections(&self, joint: JointId) -> Result<Vec<f64>, Error> {
        let (index, item) = (self.model().parts().joints.index(joint)?, self.model().joint(joint)?);
        let mut errors = vec![0.0; item.rows().len()];
        match (item.constraint(), &mut errors[..]) {
            (Some(constraint), errors) => constraint.error(&self.context(index), errors),
            (None, [error]) => *error = self.coordinate(joint)? - item.coordinates[0].offset,
            (None, _) => {}
        }
        Ok(errors)
    }

    /// Each soft locked row's place among the model's, its deflection, and its compliance if it has one.
    pub(super) fn soft_rows(&self) -> Result<Vec<SoftRow>, Error> {
        let mut rows = Vec::new();
        for ((id, joint), layout) in self.model().joints().zip(&self.model().layout().joints) {
            let is_soft = |unit: &Unit| joint.spring(*unit, self.options.softness).is_some();
            if joint.rows().iter().any(is_soft) {
                let all = layout.rows.range().zip(self.deflections(id)?).zip(joint.rows());
                let is_active = self.state.active[self.model().parts().joints.index(id)?];
                let soft = all.filter(|(_, unit)| is_active && is_soft(unit));
                rows.extend(
                    soft.map(|((row, error), &unit)| (row, error, joint.compliance_of(unit))),
                );
            }
        }
        Ok(rows)
    }
}

pub(super) type SoftRow = (usize, f64, Option<Compliance>);
