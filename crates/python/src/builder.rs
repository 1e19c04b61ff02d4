//! `ModelBuilder`: a model in the making, whose parts are known by name.

use std::collections::BTreeMap;
use std::sync::Arc;

use linkwork::constraints::{Ball, Constraint, Distance, Fixed, Hinge, Slider, Universal};
use linkwork::integration::{
    self as native, Actuator, Adhesion, Anisotropy, Body, BodyId, Collider, CoordinateId, Error,
    Frame, Joint, JointId, Material, Motion, Target,
};
use linkwork::math::{MassProperties, Mat3, Pose, Twist, Vec3};
use pyo3::prelude::*;

use crate::analysis::profile;
use crate::arguments::{
    Any, Optional, all_finite, array, choice, finite, pose_or, twist_or, vector, vector_or,
};
use crate::failure::{Result, caught, value_error};
use crate::model::Model;
use crate::scripts::ScriptedConstraint;
use crate::shape::Shape;
use crate::softness::{argument_of, compliance_or, six_by_six};

/// The handles of one kind of item.
struct Names<T>(&'static str, BTreeMap<String, T>);

impl<T: Copy> Names<T> {
    /// Of two items with one name, the first is found.
    fn new<'a>(kind: &'static str, items: impl Iterator<Item = (T, &'a String)>) -> Self {
        let mut names = BTreeMap::new();
        items.for_each(|(id, name)| _ = names.entry(name.clone()).or_insert(id));
        Self(kind, names)
    }

    fn get(&self, name: &str) -> Result<T> {
        let missing = || Error::unknown_name(self.0, name, self.1.keys().map(String::as_str));
        Ok(self.1.get(name).copied().ok_or_else(missing)?)
    }

    fn add(&mut self, name: &str, add: impl FnOnce() -> Result<T>) -> Result<T> {
        unused(self.0, name, self.1.contains_key(name))?;
        add().inspect(|&id| _ = self.1.insert(name.into(), id))
    }
}

fn unused(kind: &str, name: &str, is_taken: bool) -> Result<()> {
    if is_taken {
        return Err(value_error(format!("the model already has a {kind} named {name:?}")));
    }
    Ok(())
}

/// Builds a model from named parts. The fixed body "world" is there from the start.
#[pyclass(module = "linkwork")]
pub struct ModelBuilder {
    pub native: native::ModelBuilder,
    pub scripts: Vec<Arc<ScriptedConstraint>>,
    bodies: Names<BodyId>,
    joints: Names<JointId>,
    coordinates: Names<CoordinateId>,
}

impl ModelBuilder {
    /// Carries on with a builder that holds the items of `model`.
    pub fn resume(native: native::ModelBuilder, model: &Model) -> Self {
        let (scripts, model) = (model.scripts.clone(), &model.native);
        let bodies = Names::new("body", model.bodies().map(|(id, body)| (id, &body.name)));
        let joints = Names::new("joint", model.joints().map(|(id, joint)| (id, &joint.name)));
        let coordinates =
            Names::new("coordinate", model.coordinates().map(|(id, q)| (id, &q.name)));
        Self { native, scripts, bodies, joints, coordinates }
    }

    fn push_joint(&mut self, joint: Joint) -> Result<()> {
        let id = self.joints.add(&joint.name.clone(), || Ok(self.native.add_joint(joint)?))?;
        for (k, q) in self.native.joint_mut(id)?.coordinates.iter().enumerate() {
            self.coordinates.1.entry(q.name.clone()).or_insert(id.coordinate(k));
        }
        Ok(())
    }

    /// What a path such as "site/imu" names, and whether that takes in a subtree.
    fn target(&self, path: Option<&str>) -> Result<(Target, bool)> {
        let Some(path) = path else { return Ok((Target::None, false)) };
        let (kind, name) = path.split_once('/').unwrap_or_default();
        let target = match kind {
            "body" | "subtree" => match self.bodies.get(name) {
                Ok(body) => body.into(),
                Err(missing) => self.native.link_named(name).map_err(|_| missing)?.into(),
            },
            "site" => self.native.site_named(name)?.into(),
            "geom" => self.native.collider_named(name)?.into(),
            "joint" | "tendon" => match self.coordinates.get(name) {
                Ok(coordinate) => coordinate.into(),
                Err(missing) => self.joints.get(name).map_err(|_| missing)?.into(),
            },
            "actuator" => self.native.actuator_named(name)?.into(),
            _ => {
                let kinds = "body, subtree, site, geom, joint, tendon or actuator";
                return Err(value_error(format!(
                    "{path:?} is not KIND/NAME, with a kind of {kinds}"
                )));
            }
        };
        Ok((target, kind == "subtree"))
    }

    /// Frees the names of joints that a removal took with it.
    fn forget_removed(&mut self) {
        self.joints.1.retain(|_, id| self.native.joint_mut(*id).is_ok());
        self.coordinates.1.retain(|_, id| self.native.joint_mut(id.joint()).is_ok());
    }
}

fn mass_properties(
    shape: Option<&Shape>,
    density: f64,
    mass: Option<f64>,
    inertia: Optional,
    center: Optional,
) -> Result<MassProperties> {
    let density = finite("density", density)?;
    let mut solid = shape.map_or(MassProperties::ZERO, |shape| shape.0.mass_properties(density));
    if let Some(mass) = mass.map(|mass| finite("mass", mass)).transpose()? {
        solid = if solid.mass > 0.0 { solid.with_mass(mass) } else { solid };
        solid.mass = mass;
    }
    if let Some(inertia) = inertia {
        solid.inertia = Mat3::from_row_slice(&array("inertia", inertia, &[3, 3])?);
    }
    solid.center = vector_or("center", center, solid.center)?;
    Ok(solid)
}

#[pymethods]
impl ModelBuilder {
    #[new]
    #[pyo3(signature = (name="model", *, gravity=None, timestep=None))]
    fn new(name: &str, gravity: Optional, timestep: Option<f64>) -> Result<Self> {
        let mut native = native::ModelBuilder::new(name);
        if let Some(timestep) = timestep {
            native.set_timestep(finite("timestep", timestep)?)?;
        }
        let mut builder = Self::resume(native.clone(), &Model::new(native.build()?, &[]));
        gravity.map_or(Ok(()), |gravity| builder.set_gravity(gravity)).map(|()| builder)
    }

    /// Sets the acceleration of gravity, m/s².
    fn set_gravity(&mut self, gravity: &Any) -> Result<()> {
        Ok(self.native.set_gravity(vector("gravity", gravity)?)?)
    }

    /// Adds a body that is "moving", "kinematic" or "fixed". A `shape` becomes its collider, and gives
    /// it whichever of `mass`, `inertia` (3 × 3, about the centre) and `center` are left out.
    #[pyo3(signature = (
        name, shape=None, *, density=1000.0, mass=None, inertia=None, center=None, position=None,
        orientation=None, velocity=None, angular_velocity=None, motion="moving", friction=0.5,
        restitution=0.0,
    ))]
    fn add_body(
        &mut self,
        name: &str,
        shape: Option<&Shape>,
        density: f64,
        mass: Option<f64>,
        inertia: Optional,
        center: Optional,
        position: Optional,
        orientation: Optional,
        velocity: Optional,
        angular_velocity: Optional,
        motion: &str,
        friction: f64,
        restitution: f64,
    ) -> Result<()> {
        let motions = [
            ("moving", Motion::Moving),
            ("kinematic", Motion::Kinematic),
            ("fixed", Motion::Fixed),
        ];
        let mut body = Body::moving(name, mass_properties(shape, density, mass, inertia, center)?)
            .at(pose_or(position, orientation, &Pose::identity())?)
            .with_velocity(twist_or(velocity, angular_velocity, &Twist::ZERO)?);
        body.motion = choice("motion", motion, &motions)?;
        self.bodies.add(name, || Ok(self.native.add_body(body)?))?;
        let Some(shape) = shape else { return Ok(()) };
        self.add_collider(
            name,
            shape,
            None,
            None,
            friction,
            0.0,
            0.0,
            restitution,
            None,
            true,
            name,
        )
        .inspect_err(|_| drop(self.remove_body(name)))
    }

    /// Adds a shape at a pose in a body's frame. It adds no mass. `color` is red, green, blue and
    /// opacity from 0 to 1.
    #[pyo3(signature = (
        body, shape, *, position=None, orientation=None, friction=0.5, torsional_friction=0.0,
        rolling_friction=0.0, restitution=0.0, color=None, collides=true, name="",
    ))]
    fn add_collider(
        &mut self,
        body: &str,
        shape: &Shape,
        position: Optional,
        orientation: Optional,
        friction: f64,
        torsional_friction: f64,
        rolling_friction: f64,
        restitution: f64,
        color: Optional,
        collides: bool,
        name: &str,
    ) -> Result<()> {
        let mut material = Material::with_friction(finite("friction", friction)?);
        material.torsional_friction = finite("torsional_friction", torsional_friction)?;
        material.rolling_friction = finite("rolling_friction", rolling_friction)?;
        material.restitution = finite("restitution", restitution)?;
        let mut collider = Collider::new(self.bodies.get(body)?, shape.0.clone())
            .at(pose_or(position, orientation, &Pose::identity())?)
            .with_material(material);
        collider.name = name.to_owned();
        if let Some(color) = color.map(|color| array("color", color, &[4])).transpose()? {
            collider.color = std::array::from_fn(|k| color[k] as f32);
        }
        Ok(self
            .native
            .add_collider(if collides { collider } else { collider.visual_only() })
            .map(drop)?)
    }

    /// Adds a "hinge", "slider", "ball", "universal", "fixed" or "distance" joint that is closed,
    /// with zero coordinates, where the bodies now are. Anchors and axes are in the world. The
    /// anchor defaults to the child's origin. A universal joint also takes the child's
    /// `second_axis`, and a distance joint runs from `anchor` to `child_anchor`. `restitution` is that
    /// of the limits. A joint that `closes_loop`, or is not `active`, stays out of the tree, and
    /// `Simulation.set_active` can switch it.
    #[pyo3(signature = (
        name, kind, parent, child, *, anchor=None, axis=None, second_axis=None, child_anchor=None,
        limits=None, armature=0.0, damping=0.0, stiffness=0.0, rest=0.0, friction=0.0,
        restitution=0.0, closes_loop=false, active=true,
    ))]
    fn add_joint(
        &mut self,
        name: &str,
        kind: &str,
        parent: &str,
        child: &str,
        anchor: Optional,
        axis: Optional,
        second_axis: Optional,
        child_anchor: Optional,
        limits: Option<Vec<f64>>,
        armature: f64,
        damping: f64,
        stiffness: f64,
        rest: f64,
        friction: f64,
        restitution: f64,
        closes_loop: bool,
        active: bool,
    ) -> Result<()> {
        let passive = [
            ("armature", armature),
            ("damping", damping),
            ("stiffness", stiffness),
            ("friction", friction),
            ("restitution", restitution),
        ];
        all_finite(&passive)?;
        let bodies = [self.bodies.get(parent)?, self.bodies.get(child)?];
        let frames = |at: Vec3| self.native.joint_frames(bodies, &Pose::from(at));
        let origin = frames(Vec3::zeros())?[1].inverse().translation.vector;
        let anchor = vector_or("anchor", anchor, origin)?;
        let [a, b] = frames(anchor)?;
        let needed = |name, value: Optional| match value {
            Some(value) => vector(name, value),
            None => Err(value_error(format!("a {kind} joint needs {name}"))),
        };
        let constraint: Arc<dyn Constraint> = match kind {
            "hinge" => Arc::new(Hinge::new(a, b, needed("axis", axis)?)),
            "slider" => Arc::new(Slider::new(a, b, needed("axis", axis)?)),
            "ball" => Arc::new(Ball::new(a, b)),
            "fixed" => Arc::new(Fixed::new(a, b)),
            "universal" => Arc::new(Universal::new(
                a,
                b,
                needed("axis", axis)?,
                needed("second_axis", second_axis)?,
            )),
            "distance" => {
                let end = vector_or("child_anchor", child_anchor, origin)?;
                let [from, to] = [a, frames(end)?[1]].map(|frame| frame.translation.vector);
                Arc::new(Distance::new(from, to, (end - anchor).norm()))
            }
            _ => {
                let kinds = "hinge, slider, ball, universal, fixed or distance";
                return Err(value_error(format!("kind must be {kinds}, not {kind:?}")));
            }
        };
        let acts = limits.is_some() || passive.iter().any(|entry| entry.1 != 0.0);
        if acts && constraint.coordinates().is_empty() {
            return Err(value_error(format!(
                "a {kind} joint has no coordinate to limit or resist"
            )));
        }
        let joint =
            Joint::shared(name, &bodies, constraint).with_armature(armature).with_damping(damping);
        let joint = joint.with_spring(stiffness, finite("rest", rest)?).with_friction(friction);
        let mut joint = joint.with_restitution(restitution);
        (joint.closes_loop, joint.is_active) = (closes_loop, active);
        // Bodies that a switch can part must still touch.
        joint.bodies_collide |= !active;
        self.push_joint(match limits.as_deref() {
            None => joint,
            Some(&[lower, upper]) => joint.with_limits(lower, upper),
            Some(_) => return Err(value_error("limits must be a lower and an upper value")),
        })
    }

    /// Makes a joint soft. Each argument is a stiffness and a damping: of the lengths that it locks, of
    /// the angles, and beyond its limits. What is left out stays as it is.
    #[pyo3(signature = (joint, *, linear=None, angular=None, limits=None))]
    fn set_compliance(
        &mut self,
        joint: &str,
        linear: Optional,
        angular: Optional,
        limits: Optional,
    ) -> Result<()> {
        let (id, named) = (self.joints.get(joint)?, argument_of("joint", joint));
        let mut joint = self.native.joint(id)?.clone();
        joint.compliance = [
            compliance_or(&named("linear"), linear, joint.compliance[0])?,
            compliance_or(&named("angular"), angular, joint.compliance[1])?,
        ];
        if limits.is_some() && joint.coordinates.iter().all(|own| own.limits.is_none()) {
            return Err(value_error(named("it has no limits to make soft")));
        }
        for own in &mut joint.coordinates {
            own.limit_compliance = compliance_or(&named("limits"), limits, own.limit_compliance)?;
        }
        Ok(self.native.replace_joint(id, joint)?)
    }

    /// Changes a collider's surface; what is left out stays as it is. `compliance` is the stiffness and
    /// the damping of each point of contact. Along `friction_axis`, in the body's frame, the coefficient
    /// is `axis_friction`. Each point pulls with `adhesion` newtons from as far as `reach`. The surface
    /// runs at `velocity` and `angular_velocity`, in the collider's frame.
    #[pyo3(signature = (
        collider, *, compliance=None, static_friction=None, friction_axis=None, axis_friction=None,
        adhesion=None, reach=None, velocity=None, angular_velocity=None, priority=None,
    ))]
    fn set_surface(
        &mut self,
        collider: &str,
        compliance: Optional,
        static_friction: Option<f64>,
        friction_axis: Optional,
        axis_friction: Option<f64>,
        adhesion: Option<f64>,
        reach: Option<f64>,
        velocity: Optional,
        angular_velocity: Optional,
        priority: Option<i32>,
    ) -> Result<()> {
        let (id, named) =
            (self.native.collider_named(collider)?, argument_of("collider", collider));
        let mut collider = self.native.collider_mut(id)?.clone();
        let running = &mut collider.surface_velocity;
        running.linear = vector_or(&named("velocity"), velocity, running.linear)?;
        running.angular = vector_or(&named("angular_velocity"), angular_velocity, running.angular)?;
        let own = &mut collider.material;
        own.compliance = compliance_or(&named("compliance"), compliance, own.compliance)?;
        own.static_friction = static_friction.or(own.static_friction);
        own.anisotropy = match (friction_axis, axis_friction) {
            (Some(axis), Some(friction)) => {
                Some(Anisotropy::new(vector(&named("friction_axis"), axis)?, friction))
            }
            (None, None) => own.anisotropy,
            _ => {
                return Err(value_error(named(
                    "friction_axis and axis_friction must be given together",
                )));
            }
        };
        (own.adhesion, own.reach) = (adhesion.unwrap_or(own.adhesion), reach.unwrap_or(own.reach));
        own.priority = priority.unwrap_or(own.priority);
        Ok(self.native.replace_collider(id, collider)?)
    }

    /// Adds a spring and a damper between two bodies, relaxed where they now are. Each is a 6 × 6 matrix
    /// or its diagonal, on position and then rotation in a frame that is at `anchor` and `orientation`
    /// in the world. The anchor defaults to the child's origin.
    #[pyo3(signature = (name, parent, child, *, stiffness=None, damping=None, anchor=None, orientation=None))]
    fn add_bushing(
        &mut self,
        name: &str,
        parent: &str,
        child: &str,
        stiffness: Optional,
        damping: Optional,
        anchor: Optional,
        orientation: Optional,
    ) -> Result<()> {
        let bodies = [self.bodies.get(parent)?, self.bodies.get(child)?];
        let origin =
            self.native.joint_frames(bodies, &Pose::identity())?[1].inverse().translation.vector;
        let frames =
            self.native.joint_frames(bodies, &pose_or(anchor, orientation, &origin.into())?)?;
        let named = argument_of("bushing", name);
        let stiffness = six_by_six(&named("stiffness"), stiffness)?;
        let damping = six_by_six(&named("damping"), damping)?;
        self.push_joint(Joint::bushing(name, bodies, frames, &stiffness, &damping)?)
    }

    /// Adds an actuator by which a body's contacts pull with `gain` times its control in all, N.
    #[pyo3(signature = (name, body, *, gain=1.0))]
    fn add_adhesion(&mut self, name: &str, body: &str, gain: f64) -> Result<()> {
        Ok(self.native.add_adhesion(name, Adhesion::new(self.bodies.get(body)?), gain).map(drop)?)
    }

    /// Adds a `Constraint` written in Python between these bodies.
    fn add_constraint(&mut self, name: &str, constraint: &Any, bodies: Vec<String>) -> Result<()> {
        let script = ScriptedConstraint::new(constraint)?;
        let bodies: Vec<_> =
            bodies.iter().map(|name| self.bodies.get(name)).collect::<Result<_>>()?;
        self.push_joint(Joint::shared(name, &bodies, script.clone()))?;
        self.scripts.push(script);
        Ok(())
    }

    /// Adds a joint that makes a coordinate follow a `polynomial` in time, a `harmonic` of a mean, an
    /// amplitude, a frequency in Hz and a phase, or a `spline` through rows of a time and a value.
    #[pyo3(signature = (name, coordinate, *, polynomial=None, harmonic=None, spline=None))]
    fn prescribe(
        &mut self,
        name: &str,
        coordinate: &str,
        polynomial: Optional,
        harmonic: Optional,
        spline: Optional,
    ) -> Result<()> {
        let (id, profile) =
            (self.coordinates.get(coordinate)?, profile(polynomial, harmonic, spline)?);
        self.joints.add(name, || Ok(self.native.prescribe(name, id, profile)?)).map(drop)
    }

    /// Adds an actuator that puts `gear` times its control on a coordinate.
    #[pyo3(signature = (name, coordinate, *, gear=1.0))]
    fn add_motor(&mut self, name: &str, coordinate: &str, gear: f64) -> Result<()> {
        let motor = Actuator::motor(name, self.coordinates.get(coordinate)?, finite("gear", gear)?);
        Ok(self.native.add_actuator(motor).map(drop)?)
    }

    /// Adds an implicit position servo whose control is the target.
    #[pyo3(signature = (name, coordinate, *, stiffness, damping=0.0))]
    fn add_servo(
        &mut self,
        name: &str,
        coordinate: &str,
        stiffness: f64,
        damping: f64,
    ) -> Result<()> {
        all_finite(&[("stiffness", stiffness), ("damping", damping)])?;
        let servo = Actuator::servo(name, self.coordinates.get(coordinate)?, stiffness, damping);
        Ok(self.native.add_actuator(servo).map(drop)?)
    }

    /// Adds a named frame at a pose in a body's frame. Touch and contact sensors feel what lies within
    /// its `shape`, by default a sphere of 5 mm.
    #[pyo3(signature = (name, body, *, position=None, orientation=None, shape=None))]
    fn add_site(
        &mut self,
        name: &str,
        body: &str,
        position: Optional,
        orientation: Optional,
        shape: Option<&Shape>,
    ) -> Result<()> {
        unused("site", name, self.native.site_named(name).is_ok())?;
        let zone = shape.map_or(linkwork::collision::Shape::sphere(0.005), |shape| shape.0.clone());
        let pose = pose_or(position, orientation, &Pose::identity())?;
        let mut site = match self.target(Some(&format!("body/{body}")))?.0 {
            Target::Frame(link) => self.native.frame_on(link, name, &pose)?,
            _ => Frame::new(name, self.bodies.get(body)?, pose),
        };
        site.kind = native::FrameKind::Site(zone);
        Ok(self.native.add_frame(site).map(drop)?)
    }

    /// Adds a sensor of one of MJCF's kinds, such as "gyro". Its `target` and `reference` are paths
    /// such as "site/imu". For contacts they are the two sides, and `data`, `slots` and `reduce` are
    /// MJCF's `data`, `num` and `reduce`.
    #[pyo3(signature = (
        name, kind, target=None, *, reference=None, cutoff=0.0, data=None, slots=1, reduce="none",
    ))]
    fn add_sensor(
        &mut self,
        name: &str,
        kind: &str,
        target: Option<&str>,
        reference: Option<&str>,
        cutoff: f64,
        data: Option<&str>,
        slots: i64,
        reduce: &str,
    ) -> Result<()> {
        unused("sensor", name, self.native.sensor_named(name).is_ok())?;
        let targets = [self.target(target)?, self.target(reference)?];
        let sensor = crate::sensors::described(name, kind, targets, cutoff, data, slots, reduce)?;
        Ok(self.native.add_sensor(sensor).map(drop)?)
    }

    /// Keeps two bodies from touching.
    fn exclude_contact(&mut self, first: &str, second: &str) -> Result<()> {
        Ok(self.native.exclude_contact([self.bodies.get(first)?, self.bodies.get(second)?])?)
    }

    /// Removes a body, with everything that refers to it.
    fn remove_body(&mut self, name: &str) -> Result<()> {
        self.native.remove_body(self.bodies.get(name)?)?;
        self.bodies.1.remove(name);
        self.forget_removed();
        Ok(())
    }

    /// Removes a joint, with the actuators and couplings on it.
    fn remove_joint(&mut self, name: &str) -> Result<()> {
        self.native.remove_joint(self.joints.get(name)?)?;
        self.forget_removed();
        Ok(())
    }

    /// The model so far. The builder can go on being used.
    fn build(&self) -> Result<Model> {
        Ok(Model::new(caught(|| self.native.clone().build())??, &self.scripts))
    }
}
