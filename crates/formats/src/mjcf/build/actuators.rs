//! Actuators. Each control of the file is one actuator of the model, in the same order.

use std::collections::HashMap;

use linkwork_integration::{Actuator, ActuatorId, Adhesion, CoordinateId, Dynamics};

use super::law::Law;
use super::transmissions::Drive;
use super::{Assembly, refused};
use crate::Result;
use crate::mjcf::read::{Attributes, Instance};

const UNLIMITED: [f64; 2] = [f64::NEG_INFINITY, f64::INFINITY];

/// One entry of a keyframe's `ctrl`.
pub(super) struct Control {
    /// `None` if the model has nothing that moves.
    pub id: Option<ActuatorId>,
    /// The place of its actuator among the file's.
    pub actuator: usize,
    pub scope: usize,
    /// Whether it also has an entry in `act`.
    pub has_activation: bool,
}

impl<'a> Assembly<'a, '_> {
    pub(super) fn add_actuators(&mut self) -> Result<Vec<Control>> {
        // Rotors come first, because they are part of the inertia that some gains depend on.
        let mut parts = Vec::new();
        for (index, instance) in self.extras.actuators.iter().enumerate() {
            let name = self.instance_name(instance, "actuator", index)?;
            let drive = self.transmission(instance, &name)?;
            drive.map_or(Ok(()), |drive| self.add_rotor(instance.attributes, drive))?;
            parts.push((instance, name, drive));
        }
        self.report_force_limits(parts.iter().filter_map(|part| part.2))?;
        let (mut controls, mut idle) = (Vec::new(), None);
        for (index, (instance, name, drive)) in parts.into_iter().enumerate() {
            let (attributes, law) = (instance.attributes, self.law(instance)?);
            if law.lost_default {
                self.builder.mark_corrected();
            }
            let drive = drive.filter(|_| law.is_supported());
            let adhesion = self.adhesion(instance)?.filter(|_| law.is_supported());
            if drive.is_none() {
                idle = idle.or_else(|| self.idle_coordinate());
            }
            let pull = idle.filter(|_| adhesion.is_some());
            let drive =
                drive.or(pull.map(|coordinate| Drive { coordinate, gear: 1.0, target: None }));
            if drive.is_none() {
                self.report_idle(attributes, &law);
            }
            let inputs = law.inputs(attributes);
            for (k, input) in inputs.iter().enumerate() {
                let name = if k == 0 { name.clone() } else { format!("{name}.{input}") };
                let actuator = match drive {
                    Some(drive) => {
                        let mut own =
                            self.actuator(attributes, name, &law, drive, &inputs[..=k])?;
                        if adhesion.is_some() {
                            // An actuator that is disabled has no gear, and one of adhesion never has.
                            own.force_range =
                                if own.gear == 0.0 { [0.0; 2] } else { own.force_range };
                            (own.adhesion, own.gear) = (adhesion, 0.0);
                        }
                        Some(own)
                    }
                    None => idle.map(|idle| {
                        let mut own = Actuator::motor(name, idle, 0.0);
                        own.is_idle = true;
                        own
                    }),
                };
                let id = actuator.map(|actuator| self.builder.add_actuator(actuator));
                let id = id.transpose().map_err(refused(attributes.element))?;
                let has_activation = k == 0 && law.dynamics_type != "none";
                controls.push(Control {
                    id,
                    actuator: index,
                    scope: instance.scope,
                    has_activation,
                });
            }
        }
        Ok(controls)
    }

    fn law(&mut self, instance: &Instance<'a>) -> Result<Law> {
        let ((plugin, settings), element) = (instance.plugin(), instance.attributes.element);
        if plugin != Some("mujoco.pid") {
            return Law::read(instance.attributes);
        }
        self.warnings.is_partial = true;
        self.warnings.add(element, "the PID plugin acts as a servo with its kp and kd alone");
        Law::pid_plugin(instance.attributes, &settings)
    }

    /// The surfaces of the body that an actuator names, if it names one.
    fn adhesion(&self, instance: &Instance) -> Result<Option<Adhesion>> {
        let link = self.tree.names.find(instance.scope, instance.attributes.element, "body")?;
        Ok(link.map(|link| {
            let mut surfaces = Adhesion::new(self.placements[link].body);
            surfaces.link = self.placements[link].frame;
            surfaces
        }))
    }

    fn report_idle(&mut self, attributes: Attributes<'a>, law: &Law) {
        let why = if law.is_supported() {
            "it can move nothing"
        } else {
            "its force law is not supported"
        };
        self.warnings.is_partial |= !law.is_supported();
        self.warnings.add(
            attributes.element,
            format!("{why}, so it takes its controls but exerts no force"),
        );
    }

    /// An actuator's own armature and damping, seen through its gear.
    fn add_rotor(&mut self, attributes: Attributes<'a>, drive: Drive) -> Result<()> {
        let armature = attributes.non_negative("armature", 0.0)?;
        let damping = self.linear_term(attributes, "damping")? * f64::from(self.settings.dampers);
        let coordinate = self.coordinate(drive.coordinate, attributes)?;
        coordinate.armature += armature * drive.gear * drive.gear;
        coordinate.damping += damping * drive.gear * drive.gear;
        Ok(())
    }

    /// `actuatorfrcrange` bounds a sum, which is exact here only for one direct actuator.
    fn report_force_limits(&mut self, drives: impl Iterator<Item = Drive<'a>>) -> Result<()> {
        let mut is_shared = HashMap::<CoordinateId, bool>::new();
        for Drive { coordinate, .. } in drives {
            is_shared.entry(coordinate).and_modify(|shared| *shared = true).or_insert(false);
            if let Ok(Some(sum)) = self.builder.joint(coordinate.joint()).map(|j| j.as_coupling()) {
                is_shared.extend(sum.terms.iter().map(|(term, _)| (*term, true)));
            }
        }
        let joints =
            self.tree.joints.iter().zip(&self.joints).map(|(p, j)| (p.attributes, j.scalar()));
        let tendons =
            self.extras.tendons.iter().zip(&self.tendons).map(|(t, &id)| (t.attributes, id));
        for (attributes, id) in joints.chain(tendons) {
            if attributes.limits("actuatorfrclimited", "actuatorfrcrange")?.is_none() {
                continue;
            }
            if id.is_some_and(|id| is_shared.get(&id) == Some(&true)) {
                let message =
                    "actuatorfrcrange bounds each actuator that drives it directly, not their sum";
                self.warnings.add(attributes.element, message);
            }
            if attributes.flag("actuatorgravcomp", false)? {
                self.warnings.add(
                    attributes.element,
                    "actuatorfrcrange does not bound gravity compensation",
                );
            }
        }
        Ok(())
    }

    /// The actuator for the last of `inputs`. The first one carries the bias.
    fn actuator(
        &mut self,
        attributes: Attributes<'a>,
        name: String,
        law: &Law,
        drive: Drive<'a>,
        inputs: &[&str],
    ) -> Result<Actuator> {
        let (mut actuator, input) =
            (Actuator::motor(name, drive.coordinate, drive.gear), inputs[inputs.len() - 1]);
        if law.bias_type == "affine" {
            actuator.bias = [law.bias[0], law.bias[1], self.speed_bias(attributes, law, drive)?];
        }
        actuator.gain = match (law.gain_type, input) {
            ("affine", _) => [law.gain[0], law.gain[1], law.gain[2]],
            ("muscle", _) => [0.0; 3],
            ("pid", "pos") => [-actuator.bias[1], 0.0, 0.0],
            ("pid", "vel") => [-actuator.bias[2], 0.0, 0.0],
            ("pid", _) => [1.0, 0.0, 0.0],
            _ => [law.gain[0], 0.0, 0.0],
        };
        if law.gain_type == "muscle" {
            actuator.muscle = Some(self.muscle(attributes, law, drive)?);
        }
        actuator.dynamics = match law.dynamics_type {
            "integrator" => Dynamics::Integrator,
            "filter" | "filterexact" => Dynamics::Filter(law.dynamics[0].max(1e-15)),
            "muscle" => Dynamics::Muscle {
                rise: law.dynamics[0],
                fall: law.dynamics[1],
                blend: law.dynamics[2],
            },
            _ => Dynamics::Instant,
        };
        let (control, activation) = input_ranges(attributes, law, drive, input)?;
        actuator.control_range =
            control.filter(|_| self.settings.clamp_controls).unwrap_or(UNLIMITED);
        actuator.activation_range = activation.unwrap_or(UNLIMITED);
        actuator.force_range = force_range(attributes, drive)?;
        if inputs.len() > 1 {
            actuator.bias = [0.0; 3];
            if actuator.force_range != UNLIMITED {
                self.warnings.add(
                    attributes.element,
                    "its force range bounds each input's share separately",
                );
            }
        }
        if attributes.flag("actearly", false)? && law.dynamics_type != "none" {
            self.warnings
                .add(attributes.element, "actearly is ignored, so the force lags by one step");
        }
        let group = attributes.integer("group", 0)? as f64;
        if !self.settings.actuation || self.settings.disabled_groups.contains(&group) {
            (actuator.gear, actuator.is_idle) = (0.0, true);
        }
        Ok(actuator)
    }

    /// −kv, where a damping ratio ζ gives kv = 2 ζ √(kp m) with the inertia m at the start.
    fn speed_bias(&mut self, attributes: Attributes, law: &Law, drive: Drive) -> Result<f64> {
        if !law.is_servo() || law.bias[2] <= 0.0 {
            return Ok(law.bias[2]);
        }
        let inverse = self.response(drive.coordinate, attributes.element)?.inverse_inertia
            * drive.gear.powi(2);
        Ok(if inverse > 0.0 {
            -2.0 * law.bias[2] * (law.bias[1].abs() / inverse).sqrt()
        } else {
            0.0
        })
    }
}

type Range = Option<[f64; 2]>;

/// The ranges of the control and of the activation.
fn input_ranges(
    attributes: Attributes,
    law: &Law,
    drive: Drive,
    input: &str,
) -> Result<(Range, Range)> {
    let activation = || attributes.limits("actlimited", "actrange");
    let control = || match attributes.limits("", &format!("{input}range"))? {
        None if input == "pos" => attributes.limits("ctrllimited", "ctrlrange"),
        range => Ok(range),
    };
    if !(law.is_servo() && law.inherit_range > 0.0 && input == "pos") {
        return Ok((control()?, activation()?));
    }
    let Some((_, Some([lower, upper]))) = drive.target else {
        return Err(
            attributes.invalid("inheritrange", "needs a hinge, slide or tendon that has a range")
        );
    };
    let (middle, reach) = ((lower + upper) / 2.0, (upper - lower) / 2.0 * law.inherit_range);
    let inherited = |flag| {
        attributes
            .optional_flag(flag)
            .map(|on| on.unwrap_or(true).then_some([middle - reach, middle + reach]))
    };
    Ok(match law.dynamics_type {
        "integrator" => (control()?, inherited("actlimited")?),
        _ => (inherited("ctrllimited")?, activation()?),
    })
}

/// The actuator's own range, within its target's.
fn force_range(attributes: Attributes, drive: Drive) -> Result<[f64; 2]> {
    let own = attributes.limits("forcelimited", "forcerange")?.unwrap_or(UNLIMITED);
    let Some((target, _)) = drive.target.filter(|_| drive.gear != 0.0) else { return Ok(own) };
    let total = target.limits("actuatorfrclimited", "actuatorfrcrange")?.unwrap_or(UNLIMITED);
    // A joint bounds the geared force, and a tendon the actuator's own.
    let gear = if target.element.tag() == "joint" { drive.gear } else { 1.0 };
    let [a, b] = total.map(|end| end / gear);
    Ok(own.map(|end| end.clamp(a.min(b), a.max(b))))
}
