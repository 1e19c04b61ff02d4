//! `<sensor>`. One that is not computed keeps its place, so that the rest lie where MuJoCo has them.

use linkwork_integration::{FrameKind, Sensor, SensorKind, Target};
use linkwork_math::Vec3;

use super::actuators::Control;
use super::sites::Named;
use super::{Assembly, refused};
use crate::Result;
use crate::mjcf::read::{Attributes, Instance, Space};
use crate::mjcf::solids::count_vertices;
use crate::tree::JointKind;

const CONTACT_DATA: [&str; 9] =
    ["found", "force", "torque", "dist", "pos", "normal", "tangent", "linvel", "angvel"];
const RAY_DATA: [&str; 6] = ["dist", "dir", "origin", "point", "normal", "depth"];
const OBJECT_TYPES: [&str; 5] = ["body", "xbody", "geom", "site", "camera"];

/// A sensor's target, or the reason why it cannot be computed.
type Found = std::result::Result<Target, &'static str>;

/// What the things that sensors name have become.
struct Handles<'h> {
    named: Named,
    controls: &'h [Control],
}

impl<'a> Assembly<'a, '_> {
    pub(super) fn add_sensors(&mut self, controls: &[Control]) -> Result<()> {
        let option = self.tree.bodies[0].spec.settings("option");
        if let Some(field) = option.array("magnetic")? {
            self.builder.set_magnetic_field(Vec3::from(field)).map_err(refused(option.element))?;
        }
        let handles = Handles { named: self.add_named_frames()?, controls };
        for (index, instance) in self.extras.sensors.iter().enumerate() {
            let (attributes, element) = (instance.attributes, instance.attributes.element);
            let mut sensor = described(attributes, self.instance_name(instance, "sensor", index)?)?;
            match self.targets(instance, &sensor, &handles)? {
                [Ok(target), Ok(reference)] => {
                    (sensor.target, sensor.reference) = (target, reference)
                }
                [Err(why), _] | [_, Err(why)] => {
                    let slots = self.size(instance, &sensor)?;
                    sensor = Sensor::new(sensor.name, SensorKind::Blank, Target::None);
                    sensor.slots = slots.unwrap_or(0);
                    let outcome = match slots {
                        Some(_) => "it keeps its place among the sensors, and reads zero",
                        None => "its size is unknown, so later sensors may be out of place",
                    };
                    self.warnings.add(element, format!("{why}: {outcome}"));
                }
            }
            self.builder.add_sensor(sensor).map_err(refused(element))?;
        }
        Ok(())
    }

    fn targets(&mut self, at: &Instance<'a>, sensor: &Sensor, to: &Handles) -> Result<[Found; 2]> {
        let (attributes, tag) = (at.attributes, at.attributes.element.tag());
        let key = match sensor.kind {
            SensorKind::Blank => return Ok([Err("this kind of sensor is not computed"); 2]),
            SensorKind::Clock => return Ok([Ok(Target::None); 2]),
            SensorKind::Contact => {
                let first = self.side(at, &["geom1", "body1", "subtree1", "site"], to)?;
                return Ok([first, self.side(at, &["geom2", "body2", "subtree2"], to)?]);
            }
            SensorKind::Rangefinder if attributes.reference("camera").is_some() => {
                return Ok([Err("a camera's rays are not cast"); 2]);
            }
            _ if tag.starts_with("frame") => {
                let has_reference = attributes.reference("refname").is_some();
                let reference = has_reference.then(|| self.object(at, "reftype", "refname", to));
                let reference = reference.unwrap_or(Ok(Ok(Target::None)))?;
                let object = self.object(at, "objtype", "objname", to)?;
                return Ok([self.mounted(sensor, object), reference]);
            }
            _ if tag.starts_with("subtree") => "body",
            _ if tag.starts_with("ball") => "joint",
            _ => ["joint", "tendon", "actuator"]
                .into_iter()
                .find(|k| tag.starts_with(k))
                .unwrap_or("site"),
        };
        let target = self.target(at, key, to)?;
        Ok([self.mounted(sensor, target), Ok(Target::None)])
    }

    /// Accelerations are known only of what is fixed in a body.
    fn mounted(&self, sensor: &Sensor, found: Found) -> Found {
        use SensorKind::{Accelerometer, FrameAcceleration, FrameAngularAcceleration};
        let is_folded = |id| self.builder.frame(id).is_ok_and(|frame| !frame.path.is_empty());
        match (sensor.kind, found) {
            (
                Accelerometer | FrameAcceleration | FrameAngularAcceleration,
                Ok(Target::Frame(id)),
            ) if is_folded(id) => Err("its body has no mass and is folded into a joint"),
            _ => found,
        }
    }

    /// What the attribute `key` names. A geom is its collider.
    fn target(&self, at: &Instance<'a>, key: &str, to: &Handles) -> Result<Found> {
        let (element, tag) = (at.attributes.element, at.attributes.element.tag());
        let index = self.tree.names.require(at.scope, element, key)?;
        Ok(match Space::of_attribute(element, key) {
            Some(Space::Site) => {
                to.named.sites[index].map(Target::from).ok_or("its site is left out")
            }
            Some(Space::Geom) => {
                self.colliders[index].map(Target::from).ok_or("its geom is left out")
            }
            Some(Space::Tendon) => {
                self.tendons[index].map(Target::from).ok_or("its tendon cannot move")
            }
            Some(Space::Actuator) => {
                let mut own = to.controls.iter().filter(|control| control.actuator == index);
                let id = own.next().and_then(|control| control.id).filter(|_| own.next().is_none());
                id.map(Target::from).ok_or("its actuator has several inputs, or moves nothing")
            }
            Some(Space::Joint) => {
                let joint = &self.joints[index];
                let (is_ball, is_limit) = (joint.kind == JointKind::Ball, tag.contains("limit"));
                let coordinate = match () {
                    _ if is_ball && is_limit => joint.ball_limit.or(Some(joint.coordinates[0])),
                    _ if tag.starts_with("ball") => is_ball.then(|| joint.coordinates[0]),
                    _ => joint.scalar(),
                };
                let needed =
                    if tag.starts_with("ball") { "a ball joint" } else { "a hinge or a slide" };
                Ok(coordinate
                    .ok_or_else(|| element.invalid(format!("joint must be {needed}")))?
                    .into())
            }
            _ => Ok(self.link(index)),
        })
    }

    fn link(&self, body: usize) -> Target {
        let placement = self.placements[body];
        placement.frame.map_or(placement.body.into(), Target::from)
    }

    /// One side of a contact, which at most one of `keys` gives.
    fn side(&self, at: &Instance<'a>, keys: &[&str], to: &Handles) -> Result<Found> {
        let mut given = keys.iter().filter(|key| at.attributes.reference(key).is_some());
        match (given.next(), given.next()) {
            (None, _) => Ok(Ok(Target::None)),
            (Some(key), None) => self.target(at, key, to),
            _ => Err(at
                .attributes
                .element
                .invalid(format!("it takes only one of {}", keys.join(", ")))),
        }
    }

    /// The frame that a type and a name give. That of a `body` is at its centre of mass.
    fn object(&mut self, at: &Instance<'a>, kind: &str, key: &str, to: &Handles) -> Result<Found> {
        let element = at.attributes.element;
        element.required(kind)?;
        let kind = at.attributes.keyword(kind, &OBJECT_TYPES)?;
        let index = self.tree.names.require(at.scope, element, key)?;
        let (body, pose) = match kind {
            Some("geom") => return Ok(to.named.geoms[index].ok_or("its geom is left out")),
            Some("body") => (index, self.inertias[index].reported_frame()),
            Some("camera") => {
                let camera = &self.tree.cameras[index];
                if camera.attributes.text("mode").is_some_and(|mode| mode != "fixed") {
                    return Ok(Err("its camera is not fixed in its body"));
                }
                (camera.body, camera.frame * camera.spec.compiler.pose(camera.attributes)?)
            }
            _ => return self.target(at, key, to),
        };
        let kind = if kind == Some("body") { FrameKind::Inertial } else { FrameKind::Plain };
        Ok(Ok(self.add_frame_on(body, "", &pose, kind)?.into()))
    }

    /// How many numbers MuJoCo gives a sensor, if that is known.
    fn size(&self, at: &Instance<'a>, sensor: &Sensor) -> Result<Option<usize>> {
        let (attributes, element) = (at.attributes, at.attributes.element);
        Ok(match element.tag() {
            "insidesite" | "distance" | "e_potential" | "e_kinetic" => Some(1),
            "camprojection" => Some(2),
            "normal" => Some(3),
            "fromto" => Some(6),
            "user" => Some(count(attributes, "dim", 0)?),
            "tactile" => at
                .spec
                .asset(attributes, "mesh")?
                .and_then(|mesh| count_vertices(at.spec, mesh).map(|taxels| 3 * taxels)),
            "plugin" => touch_grid_size(at),
            _ if sensor.kind == SensorKind::Blank => None,
            _ => {
                let camera = self.tree.names.find(at.scope, element, "camera")?;
                let pixels = |k: usize| self.tree.cameras[k].attributes.array("resolution");
                let [width, height] = camera.map_or(Ok(None), pixels)?.unwrap_or([1.0; 2]);
                Some(sensor.size().saturating_mul((width * height) as usize))
            }
        })
    }
}

/// A sensor with all but its targets.
fn described(attributes: Attributes, name: String) -> Result<Sensor> {
    let kind = attributes.element.tag().parse().unwrap_or(SensorKind::Blank);
    let mut sensor = Sensor::new(name, kind, Target::None);
    sensor.cutoff = attributes.non_negative("cutoff", 0.0)?;
    let mut offered = match kind {
        SensorKind::Contact => CONTACT_DATA.iter(),
        SensorKind::Rangefinder => RAY_DATA.iter(),
        _ => return Ok(sensor),
    };
    if let Some(words) = attributes.reference("data") {
        let cause = format!("takes only {}, in that order", offered.as_slice().join(", "));
        let datum = |word| offered.find(|known| **known == word)?.parse().ok();
        let data = words.split_whitespace().map(datum).collect::<Option<_>>();
        sensor.data = data.ok_or_else(|| attributes.invalid("data", cause))?;
    }
    if kind == SensorKind::Contact {
        let reduction =
            attributes.keyword("reduce", &["none", "mindist", "maxforce", "netforce"])?;
        sensor.reduction = reduction.and_then(|word| word.parse().ok()).unwrap_or(sensor.reduction);
        sensor.slots = count(attributes, "num", 1)?;
        sensor.subtrees = ["subtree1", "subtree2"].map(|key| attributes.reference(key).is_some());
    }
    Ok(sensor)
}

fn count(attributes: Attributes, name: &str, default: i64) -> Result<usize> {
    Ok(attributes.check_non_negative(name, attributes.integer(name, default)? as f64)? as usize)
}

/// The one sensor plugin that comes with MuJoCo has `nchannel` numbers for each cell of its grid.
fn touch_grid_size(at: &Instance) -> Option<usize> {
    let (plugin, settings) = at.plugin();
    let setting = |key| {
        settings.iter().find(|s| s.attribute("key") == Some(key)).map(|&s| Attributes::from(s))
    };
    let [width, height] = setting("size")?.array("value").ok()??;
    let channels =
        setting("nchannel").map_or(Ok(1.0), |channels| channels.number("value", 1.0)).ok()?;
    (plugin == Some("mujoco.sensor.touch_grid")).then_some((width * height * channels) as usize)
}
