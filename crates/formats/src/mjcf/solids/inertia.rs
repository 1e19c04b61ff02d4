//! Each body's mass: from its `<inertial>` or its geoms, then bounded, balanced and scaled.

use linkwork_math::{MassProperties, Mat3, Pose, Quat, Vec3, principal_axes, reported_axes};

use super::Geom;
use crate::Result;
use crate::mjcf::read::{Attributes, Body, Tree};
use crate::mjcf::warnings::Warnings;
use crate::xml::Element;

/// Mass with its principal axes. Fluid drag depends on those even where two moments are equal.
#[derive(Clone, Copy, Default)]
pub(in crate::mjcf) struct Inertia {
    pub mass: f64,
    /// The centre of mass and the principal axes.
    pub frame: Pose,
    pub moments: Vec3,
    /// From those axes to the same ones with the signs that MuJoCo gives them.
    turn: Quat,
}

impl Inertia {
    pub(super) fn of(mass: &MassProperties) -> Self {
        let (moments, axes) = principal_axes(&mass.inertia);
        let turn = axes.inverse() * reported_axes(&mass.inertia);
        Self { mass: mass.mass, frame: Pose::from_parts(mass.center.into(), axes), moments, turn }
    }

    /// For a solid whose principal axes are those of its frame.
    pub(super) fn aligned(mass: &MassProperties) -> Self {
        let (frame, moments) = (mass.center.into(), mass.inertia.diagonal());
        Self { mass: mass.mass, frame, moments, turn: Quat::identity() }
    }

    pub(super) fn moved(self, pose: &Pose) -> Self {
        Self { frame: pose * self.frame, ..self }
    }

    pub(super) fn scaled(self, factor: f64) -> Self {
        Self { mass: self.mass * factor, moments: self.moments * factor, ..self }
    }

    /// The centre of mass and the principal axes, as MuJoCo's sensors have them.
    pub fn reported_frame(&self) -> Pose {
        self.frame * self.turn
    }

    pub fn properties(&self) -> MassProperties {
        let center = self.frame.translation.vector;
        MassProperties::from_principal(self.mass, center, &self.moments, &self.frame.rotation)
    }

    /// The half extents of the uniform box with this mass and these moments.
    pub fn equivalent_box(&self) -> Vec3 {
        let sum = self.moments.sum();
        self.moments.map(|moment| (1.5 * (sum - 2.0 * moment).max(0.0) / self.mass).sqrt())
    }
}

pub(super) fn weighs_geoms(body: &Body) -> bool {
    body.spec.compiler.inertia_from_geoms.unwrap_or(body.inertial.is_none())
}

/// One entry a body, in its own frame.
pub(in crate::mjcf) fn read_inertias<'a>(
    tree: &Tree<'a>,
    geoms: &[Geom],
    warnings: &mut Warnings<'a>,
) -> Result<Vec<Inertia>> {
    let mut from_geoms: Vec<Option<Inertia>> = vec![None; tree.bodies.len()];
    let mut sums = vec![MassProperties::ZERO; tree.bodies.len()];
    let mut counts = vec![0; tree.bodies.len()];
    for (part, geom) in tree.geoms.iter().zip(geoms) {
        if let Some(inertia) = geom.inertia {
            sums[part.body] = sums[part.body] + inertia.properties();
            from_geoms[part.body] = Some(inertia);
            counts[part.body] += 1;
        }
    }
    let mut inertias = vec![Inertia::default()];
    for (index, body) in tree.bodies.iter().enumerate().skip(1) {
        let given = body.inertial.map(|(element, frame)| explicit(body, element, &frame));
        let summed =
            if counts[index] > 1 { Some(Inertia::of(&sums[index])) } else { from_geoms[index] };
        let inertia = summed.or(given.transpose()?).unwrap_or_default();
        inertias.push(bounded(body, inertia, warnings));
    }
    let total: f64 = inertias.iter().map(|inertia| inertia.mass).sum();
    if let Some(wanted) = tree.bodies[0].spec.compiler.total_mass.filter(|_| total > 0.0) {
        inertias.iter_mut().for_each(|inertia| *inertia = inertia.scaled(wanted / total));
    }
    Ok(inertias)
}

fn explicit(body: &Body, element: Element, frame: &Pose) -> Result<Inertia> {
    let attributes = Attributes::from(element);
    element.required("mass")?;
    let mass = attributes.non_negative("mass", 0.0)?;
    let (name, inertia) = match (attributes.array("diaginertia")?, attributes.array("fullinertia")?)
    {
        (Some(_), Some(_)) => {
            return Err(element.invalid("diaginertia and fullinertia cannot both be given"));
        }
        (None, Some([xx, yy, zz, xy, xz, yz])) => {
            let tensor = Mat3::new(xx, xy, xz, xy, yy, yz, xz, yz, zz);
            ("fullinertia", Inertia::of(&MassProperties::new(mass, Vec3::zeros(), tensor)))
        }
        (moments, None) => {
            let moments = moments.unwrap_or_default().into();
            ("diaginertia", Inertia { mass, moments, ..Inertia::default() })
        }
    };
    if inertia.moments.min() < -1e-12 * inertia.moments.max().abs() {
        let cause = format!("has the negative principal moment {}", inertia.moments.min());
        return Err(attributes.invalid(name, cause));
    }
    Ok(inertia.moved(&(frame * body.spec.compiler.pose(attributes)?)))
}

fn bounded<'a>(body: &Body<'a>, mut inertia: Inertia, warnings: &mut Warnings<'a>) -> Inertia {
    let compiler = &body.spec.compiler;
    inertia.mass = inertia.mass.max(compiler.least_mass);
    inertia.moments = inertia.moments.map(|moment| moment.max(compiler.least_inertia));
    if 2.0 * inertia.moments.max() > inertia.moments.sum() * (1.0 + 1e-12) {
        let outcome = if compiler.balance_inertia {
            inertia.moments = Vec3::repeat(inertia.moments.mean());
            "all three are set to their mean, as balanceinertia asks"
        } else {
            "no real body has such an inertia, but it is used as given"
        };
        let message = format!("one moment of inertia exceeds the sum of the others: {outcome}");
        warnings.add(body.element, message);
    }
    inertia
}
