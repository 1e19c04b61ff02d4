//! An actuator's gain, bias and dynamics in the form of `<general>`, whichever shortcut wrote them.

use std::f64::consts::PI;

use crate::Result;
use crate::mjcf::read::Attributes;
use crate::xml::Element;

const DYNAMICS: [&str; 8] =
    ["none", "integrator", "filter", "filterexact", "muscle", "pid", "dcmotor", "user"];
const GAINS: [&str; 7] = ["fixed", "affine", "muscle", "pid", "dcmotor", "so3", "user"];
const BIASES: [&str; 6] = ["none", "affine", "muscle", "dcmotor", "so3", "user"];
const MUSCLE: [(&str, f64); 7] = [
    ("force", -1.0),
    ("scale", 200.0),
    ("lmin", 0.5),
    ("lmax", 1.6),
    ("vmax", 1.5),
    ("fpmax", 1.3),
    ("fvmax", 1.2),
];

type Parameters = [f64; 10];

#[derive(Clone, Copy)]
pub(super) struct Law {
    pub dynamics_type: &'static str,
    pub gain_type: &'static str,
    pub bias_type: &'static str,
    pub dynamics: Parameters,
    pub gain: Parameters,
    /// For a servo, a positive third entry is a damping ratio.
    pub bias: Parameters,
    /// The control range as a multiple of the target's range, or zero.
    pub inherit_range: f64,
    /// Whether a class had a law that this one could have started from, and then overwrote it.
    pub lost_default: bool,
}

fn padded(leading: &[f64]) -> Parameters {
    std::array::from_fn(|index| leading.get(index).copied().unwrap_or(0.0))
}

impl Law {
    /// `<general>` changes the law before it. A shortcut starts afresh from the nearest class whose
    /// law was last written with the same shortcut, or with `<general>` and the same type of gain.
    pub(super) fn read(attributes: Attributes) -> Result<Self> {
        // One law for each class from the top down, and where the current class's goes.
        let (mut history, mut class): (Vec<(&str, Self)>, _) = (Vec::new(), 0);
        let mut lost_default = false;
        for layer in attributes.layers() {
            if layer.tag() == "default" {
                class = history.len();
                continue;
            }
            let (tag, plain) = (layer.tag(), Self::plain(layer.tag()));
            let law = if tag == "general" {
                history.last().map_or(plain, |(_, law)| *law).general(layer.into())?
            } else {
                let base = history.iter().rev().find(|(author, law)| {
                    *author == tag || *author == "general" && law.gain_type == plain.gain_type
                });
                plain.shortcut(&base.map_or(plain, |(_, law)| *law), layer.into())?
            };
            let was_base = |(author, _)| [attributes.element.tag(), "general"].contains(&author);
            let is_default = layer.id() != attributes.element.id();
            lost_default |= history.drain(class..).any(was_base) && is_default && tag != "general";
            history.push((tag, law));
        }
        Ok(Self { lost_default, ..history[history.len() - 1].1 })
    }

    /// The law of MuJoCo's PID plugin, from its `<config>` entries, without the integral term.
    pub(super) fn pid_plugin(attributes: Attributes, config: &[Element]) -> Result<Self> {
        let gain = |key| {
            let entry = config.iter().find(|entry| entry.attribute("key") == Some(key));
            entry.map_or(Ok(0.0), |&entry| Attributes::from(entry).non_negative("value", 0.0))
        };
        let (kp, kd) = (gain("kp")?, gain("kd")?);
        let law = Self::plain("position").general(attributes.element.into())?;
        Ok(Self { gain: padded(&[kp]), bias: padded(&[0.0, -kp, -kd]), ..law })
    }

    /// What a tag means with no attributes.
    fn plain(tag: &str) -> Self {
        let (dynamics_type, gain_type, bias_type) = match tag {
            "position" | "velocity" => ("none", "fixed", "affine"),
            "intvelocity" => ("integrator", "fixed", "affine"),
            "cylinder" => ("filter", "fixed", "affine"),
            "damper" => ("none", "affine", "none"),
            "muscle" => ("muscle", "muscle", "muscle"),
            "pid" => ("none", "pid", "affine"),
            "dcmotor" => ("none", "dcmotor", "none"),
            "orientation" => ("none", "so3", "none"),
            "plugin" => ("none", "user", "none"),
            _ => ("none", "fixed", "none"),
        };
        let (dynamics, gain, bias) = match tag {
            "muscle" => {
                let curves = padded(&[&[0.75, 1.05][..], &MUSCLE.map(|(_, value)| value)].concat());
                (padded(&[0.01, 0.04]), curves, curves)
            }
            "pid" => (padded(&[]), padded(&[]), padded(&[0.0, -1.0])),
            _ => (padded(&[1.0]), padded(&[1.0]), padded(&[])),
        };
        Self {
            dynamics_type,
            gain_type,
            bias_type,
            dynamics,
            gain,
            bias,
            inherit_range: 0.0,
            lost_default: false,
        }
    }

    fn general(self, layer: Attributes) -> Result<Self> {
        Ok(Self {
            dynamics_type: layer.keyword("dyntype", &DYNAMICS)?.unwrap_or(self.dynamics_type),
            gain_type: layer.keyword("gaintype", &GAINS)?.unwrap_or(self.gain_type),
            bias_type: layer.keyword("biastype", &BIASES)?.unwrap_or(self.bias_type),
            dynamics: layer.leading("dynprm", self.dynamics)?,
            gain: layer.leading("gainprm", self.gain)?,
            bias: layer.leading("biasprm", self.bias)?,
            inherit_range: self.range_share(layer)?,
            ..self
        })
    }

    /// A range of the layer's own ends the inheritance of the target's.
    fn range_share(&self, layer: Attributes) -> Result<f64> {
        let range = if self.dynamics_type == "integrator" { "actrange" } else { "ctrlrange" };
        let inherited = if layer.source(range).is_some() { 0.0 } else { self.inherit_range };
        layer.number("inheritrange", inherited)
    }

    fn shortcut(mut self, base: &Self, layer: Attributes) -> Result<Self> {
        match layer.element.tag() {
            "position" | "intvelocity" | "pid" => return self.servo(base, layer),
            "velocity" => {
                self.gain[0] = layer.number("kv", base.gain[0])?;
                self.bias[2] = -self.gain[0];
            }
            "adhesion" => self.gain[0] = layer.non_negative("gain", base.gain[0])?,
            "damper" => self.gain = padded(&[0.0, 0.0, -layer.non_negative("kv", -base.gain[2])?]),
            "cylinder" => {
                let disc =
                    layer.array("diameter")?.map(|[diameter]| PI / 4.0 * diameter * diameter);
                self.gain[0] = disc.unwrap_or(layer.number("area", base.gain[0])?);
                self.dynamics[0] = layer.number("timeconst", base.dynamics[0])?;
                self.bias = layer.leading("bias", base.bias)?;
            }
            "muscle" => {
                self.dynamics = layer.leading("timeconst", base.dynamics)?;
                self.dynamics[2] = layer.non_negative("tausmooth", base.dynamics[2])?;
                self.gain = layer.leading("range", base.gain)?;
                for (slot, (name, _)) in self.gain[2..].iter_mut().zip(MUSCLE) {
                    *slot = layer.number(name, *slot)?;
                }
                self.bias = self.gain;
            }
            _ => {}
        }
        Ok(self)
    }

    fn servo(mut self, base: &Self, layer: Attributes) -> Result<Self> {
        let tag = layer.element.tag();
        let kp = layer.number("kp", if tag == "pid" { -base.bias[1] } else { base.gain[0] })?;
        let damping = match (layer.source("kv"), layer.source("dampratio")) {
            (Some(_), Some(_)) => {
                return Err(layer.invalid("kv", "and dampratio cannot both be given"));
            }
            (Some(_), None) => -layer.non_negative("kv", 0.0)?,
            (None, Some(_)) => layer.non_negative("dampratio", 0.0)?,
            (None, None) => base.bias[2],
        };
        (self.gain[0], self.bias) = (kp, padded(&[0.0, -kp, damping]));
        self.inherit_range = base.range_share(layer)?;
        let lag = if base.dynamics_type == "filterexact" { base.dynamics[0] } else { 0.0 };
        let lag = layer.non_negative("timeconst", lag)?;
        if tag == "position" && lag > 0.0 {
            (self.dynamics_type, self.dynamics[0]) = ("filterexact", lag);
        }
        Ok(self)
    }

    /// Whether it pulls its length towards its control or activation.
    pub(super) fn is_servo(&self) -> bool {
        let is_matched = self.gain_type == "fixed" && self.gain[0] == -self.bias[1];
        self.bias_type == "affine" && (is_matched || self.gain_type == "pid")
    }

    pub(super) fn is_supported(&self) -> bool {
        let is_known = |kind| !matches!(kind, "dcmotor" | "so3" | "user");
        let is_whole_muscle = self.bias_type != "muscle" || self.gain_type == "muscle";
        [self.dynamics_type, self.gain_type, self.bias_type].into_iter().all(is_known)
            && is_whole_muscle
    }

    /// The name of each control that it takes.
    pub(super) fn inputs<'a>(&self, attributes: Attributes<'a>) -> Vec<&'a str> {
        let listed: Vec<_> =
            attributes.text("input").unwrap_or("").split_whitespace().take(8).collect();
        match (self.gain_type, listed.as_slice()) {
            ("so3", ["quat"]) => vec!["w", "x", "y", "z"],
            ("so3", _) => vec!["x", "y", "z"],
            ("pid", []) => vec!["pos", "vel"],
            ("dcmotor", ["none"]) => Vec::new(),
            ("pid" | "dcmotor", [_, ..]) => listed,
            _ => vec!["pos"],
        }
    }
}
