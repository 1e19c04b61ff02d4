//! `<option>` and its flags.

use linkwork_integration::{Fluid, Impedance, ModelBuilder};
use linkwork_math::Vec3;

use super::refused;
use crate::Result;
use crate::mjcf::Options;
use crate::mjcf::read::{Attributes, Tree};
use crate::mjcf::warnings::Warnings;

/// What the main model turns on.
pub(super) struct Settings {
    pub contacts: bool,
    pub limits: bool,
    pub equalities: bool,
    pub dry_friction: bool,
    pub springs: bool,
    pub dampers: bool,
    pub actuation: bool,
    pub clamp_controls: bool,
    pub filter_parents: bool,
    /// With the flag `override`, the five coefficients of friction of every contact.
    pub friction: Option<[f64; 5]>,
    /// The default, with the rules that hold for all.
    pub impedance: Impedance,
    pub disabled_groups: Vec<f64>,
    pub gravity: Vec3,
    pub fluid: Fluid,
}

impl Settings {
    pub(super) fn read<'a>(
        tree: &Tree<'a>,
        options: &Options,
        builder: &mut ModelBuilder,
        warnings: &mut Warnings<'a>,
    ) -> Result<Self> {
        let spec = tree.bodies[0].spec;
        let option = spec.settings("option");
        let mut flags = spec.entries("option");
        flags.retain(|entry| entry.tag() == "flag");
        let flags = Attributes { element: spec.root, defaults: &flags };
        let on = |name| flags.keyword(name, &["enable", "disable"]).map(|f| f != Some("disable"));

        let gravity = Vec3::from(option.array("gravity")?.unwrap_or([0.0, 0.0, -9.81]));
        let gravity = if on("gravity")? { gravity } else { Vec3::zeros() };
        builder.set_gravity(gravity).map_err(refused(option.element))?;
        let step = option.number("timestep", 0.002)?;
        builder.set_timestep(step).map_err(|_| {
            option.invalid("timestep", format_args!("must be above zero, but is {step}"))
        })?;
        if option
            .keyword("fricmix", &["max", "geometric", "min"])?
            .is_some_and(|rule| rule != "max")
        {
            warnings.add(option.element, "fricmix is ignored: a contact takes the larger friction");
        }
        report_attached_options(tree, option, warnings);
        let enabled =
            |name| flags.keyword(name, &["enable", "disable"]).map(|f| f == Some("enable"));
        if enabled("sleep")? {
            for body in tree.bodies.iter().filter(|b| b.element.attribute("sleep") == Some("init"))
            {
                warnings.add(body.element, "sleep=\"init\" is ignored: the body starts awake");
            }
        }
        let mut friction = None;
        if enabled("override")? {
            let given = option.leading("o_friction", [1.0, 1.0, 0.005, 1e-4, 1e-4])?;
            given
                .iter()
                .try_for_each(|&mu| option.check_non_negative("o_friction", mu).map(drop))?;
            if given[0] != given[1] || given[3] != given[4] {
                let message = "o_friction is the same in every direction: the larger given";
                warnings.add(option.element, message);
            }
            friction = Some(given);
            builder.mark_corrected();
        }

        let mut impedance = Impedance::default();
        impedance.is_step_limited = on("refsafe")?;
        impedance.mixes_in_series =
            option.keyword("solmix", &["average", "series"])? == Some("series");
        if option.keyword("cone", &["pyramidal", "elliptic"])? != Some("elliptic") {
            impedance.pyramid = Some(option.number("impratio", 1.0)?.max(1e-15));
        }

        let (constraints, passive) = (on("constraint")?, on("passive")?);
        Ok(Self {
            contacts: options.contacts && constraints && on("contact")?,
            limits: constraints && on("limit")?,
            equalities: constraints && on("equality")?,
            dry_friction: constraints && on("frictionloss")?,
            springs: passive && on("spring")?,
            dampers: passive && on("damper")?,
            actuation: on("actuation")?,
            clamp_controls: on("clampctrl")?,
            filter_parents: on("filterparent")?,
            friction,
            impedance,
            disabled_groups: option.list("actuatorgroupdisable")?.unwrap_or_default(),
            gravity,
            fluid: Fluid::new(
                option.non_negative("density", 0.0)?,
                option.non_negative("viscosity", 0.0)?,
                option.array("wind")?.unwrap_or_default().into(),
            ),
        })
    }

    /// With both springs and dampers off, MuJoCo drops every passive force.
    pub(super) fn has_passive_forces(&self) -> bool {
        self.springs || self.dampers
    }
}

fn report_attached_options<'a>(tree: &Tree<'a>, main: Attributes, warnings: &mut Warnings<'a>) {
    for (_, spec) in tree.models().filter(|(_, spec)| spec.root.id() != tree.bodies[0].element.id())
    {
        for &option in spec.sections("option") {
            for name in ["timestep", "gravity", "density", "viscosity", "wind"] {
                let own = Attributes::from(option).list(name).ok().flatten();
                if own.is_some() && own != main.list(name).ok().flatten() {
                    warnings.add(
                        option,
                        format!("an attached model's {name} yields to the main one's"),
                    );
                }
            }
            if let Some(flag) = option.child("flag") {
                warnings.add(flag, "an attached model's flags yield to the main one's");
            }
        }
    }
}
