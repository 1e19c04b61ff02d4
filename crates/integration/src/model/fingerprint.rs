//! Telling one model from another, so that a snapshot is restored only where it belongs.

use linkwork_collision::Shape;
use linkwork_constraints::Saved;
use linkwork_math::Pose;

use super::layout::Layout;
use crate::{
    Actuator, Compliance, CoordinateId, Dynamics, FrameId, Impedance, Material, ModelBuilder,
};

/// The 64-bit FNV-1a hash of `bytes`, continued from `hash`.
pub(crate) fn fnv(hash: u64, bytes: &[u8]) -> u64 {
    bytes.iter().fold(hash, |hash, &byte| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3))
}

pub(crate) const FNV_START: u64 = 0xcbf2_9ce4_8422_2325;

/// The structure is hashed exactly. The numbers are summed with scattered weights and compared to
/// within round-off, so a model keeps its fingerprint on a platform whose sines differ in the last
/// digit. Snapshots store it: what goes into it belongs to their format.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Fingerprint {
    pub structure: u64,
    /// In a model's own fingerprint, NaN stands for any numbers.
    pub numbers: f64,
}

impl Fingerprint {
    /// The fingerprint that snapshots of each version store, from version 1 on.
    pub fn of_each_version(parts: &ModelBuilder, layout: &Layout) -> [Self; 2] {
        let mut print = Digest { structure: FNV_START, sum: 0.0, count: 0 };
        Self::add_version_1(&mut print, parts, layout);
        let numbers = if parts.is_corrected { f64::NAN } else { print.sum };
        let first = Self { structure: print.structure, numbers };
        Self::add_version_2(&mut print, parts, layout);
        [first, Self { structure: print.structure, numbers: print.sum }]
    }

    fn add_version_1(print: &mut Digest, parts: &ModelBuilder, layout: &Layout) {
        print.numbers(&parts.gravity);
        for body in &parts.bodies.items {
            print.item(&body.name, &[body.motion as usize]);
            print.numbers([&body.mass.mass, &body.gravity_scale]);
            print.numbers(body.mass.center.iter().chain(&body.mass.inertia));
            print.pose(&body.pose);
        }
        // Readers used to leave inactive joints out, and to give adhesion a motor that did nothing.
        for (index, _) in parts.joints.items.iter().enumerate().filter(|own| own.1.is_active) {
            print.joint(parts, layout, index);
        }
        print.contacts(parts);
        for actuator in &parts.actuators.items {
            let idle = || Actuator::motor(&actuator.name, actuator.coordinate, 0.0);
            print.actuator(parts, actuator.adhesion.map(|_| idle()).as_ref().unwrap_or(actuator));
        }
        for load in &parts.loads.items {
            print.item(&load.name, &[load.bodies.len()]);
            print.saved(load.force.save());
        }
    }

    /// All else that affects the motion.
    fn add_version_2(print: &mut Digest, parts: &ModelBuilder, layout: &Layout) {
        let body = |id| parts.bodies.index(id).unwrap_or(0);
        for mass in parts.bodies.items.iter().map(|body| &body.mass) {
            print.magnitudes([mass.mass, mass.inertia.trace()]);
            print.numbers(&(mass.inertia / mass.inertia.trace().max(f64::MIN_POSITIVE)));
        }
        for (index, joint) in parts.joints.items.iter().enumerate() {
            if !joint.is_active {
                print.joint(parts, layout, index);
            }
            print.item(
                "",
                &[joint.is_active.into(), joint.is_target.into(), joint.is_simple.into()],
            );
            joint.links.iter().for_each(|&link| print.link(parts, link));
            (0..2).for_each(|k| print.softness(&joint.compliance[k], &joint.impedance[k]));
            joint.terms().iter().for_each(|(_, terms)| print.item("", &[terms.len()]));
            for q in &joint.coordinates {
                print.item("", &[q.limits.is_some().into()]);
                print.magnitudes([q.armature, q.damping, q.stiffness, q.friction]);
                print.numbers([&q.restitution]);
                print.softness(&q.limit_compliance, &q.limit_impedance);
            }
        }
        let mut paired: Vec<_> = parts.pairs.iter().flat_map(|pair| pair.colliders).collect();
        paired.sort_unstable();
        for (index, (id, item)) in parts.colliders.iter().enumerate() {
            if item.filter.is_some() {
                // A contact takes the most rows of two materials, so an idle coefficient may act.
                let Material { friction, torsional_friction, rolling_friction, .. } = item.material;
                print.item("", &[index, item.material.max_rows]);
                print.magnitudes([friction, torsional_friction, rolling_friction]);
                print.surface(&item.material);
            } else if paired.binary_search(&id).is_ok() {
                print.item("", &[index, body(item.body)]);
                print.pose(&item.pose);
                print.shape(&item.shape);
            } else {
                continue;
            }
            print.link(parts, item.link);
            print.connectivity(&item.shape);
            print.numbers(&<[f64; 6]>::from(item.surface_velocity));
            if let Shape::HeightField(field) = &item.shape {
                print.magnitudes([field.base().unwrap_or(0.0)]);
            }
        }
        parts.pairs.iter().for_each(|pair| print.surface(&pair.material));
        for actuator in &parts.actuators.items {
            if let Some(own) = actuator.adhesion {
                let link = own.link.and_then(|link| parts.frames.index(link).ok());
                print.item("adhesion", &[body(own.body), link.map_or(0, |link| link + 1)]);
                print.actuator(parts, actuator);
            }
            print.item("", &[actuator.muscle.is_some().into()]);
            if let Some(m) = &actuator.muscle {
                print.numbers([
                    &m.tendon_length,
                    &m.max_speed,
                    &m.passive_force,
                    &m.eccentric_force,
                ]);
                print.numbers(&m.active_range);
            }
        }
        for &id in parts.loads.items.iter().flat_map(|load| &load.bodies) {
            print.item("", &[body(id)]);
        }
    }

    pub fn matches(&self, model: &Self) -> bool {
        let is_close = (self.numbers - model.numbers).abs() <= 1e-8;
        self.structure == model.structure && (is_close || model.numbers.is_nan())
    }
}

fn place_of(parts: &ModelBuilder, coordinate: CoordinateId) -> [usize; 2] {
    [parts.joints.index(coordinate.joint()).unwrap_or(0), coordinate.index()]
}

struct Digest {
    structure: u64,
    sum: f64,
    count: u64,
}

impl Digest {
    fn item(&mut self, name: &str, sizes: &[usize]) {
        self.structure = fnv(self.structure, name.as_bytes());
        for &size in sizes.iter().chain([&name.len()]) {
            self.structure = fnv(self.structure, &(size as u64).to_le_bytes());
        }
    }

    fn numbers<'a>(&mut self, numbers: impl IntoIterator<Item = &'a f64>) {
        for number in numbers {
            self.count += 1;
            let scatter = self.count.wrapping_mul(self.count).wrapping_mul(0x9e37_79b9_7f4a_7c15);
            let weight = (scatter >> 40) as f64 / f64::from(1 << 24) + 0.5;
            // asinh keeps small values as they are and makes large ones count by their ratio.
            self.sum += weight
                * if self.count.is_multiple_of(2) { 1.0 } else { -1.0 }
                * number.clamp(-1e30, 1e30).asinh();
        }
    }

    /// Numbers that count by their ratio however small they are, since no cancellation gave them.
    fn magnitudes<const N: usize>(&mut self, magnitudes: [f64; N]) {
        self.numbers(&magnitudes.map(|magnitude| magnitude * 1e18));
    }

    /// How a surface's points are joined.
    fn connectivity(&mut self, shape: &Shape) {
        match shape {
            Shape::TriangleMesh(mesh) => mesh.triangles().iter().for_each(|corners| {
                self.item("", &corners.map(|corner| corner as usize));
            }),
            Shape::HeightField(field) => self.item("", &[field.rows(), field.columns()]),
            _ => {}
        }
    }

    fn tagged<'a>(&mut self, tag: &str, numbers: impl IntoIterator<Item = &'a f64>) {
        self.item(tag, &[]);
        self.numbers(numbers);
    }

    fn joint(&mut self, parts: &ModelBuilder, layout: &Layout, index: usize) {
        let joint = &parts.joints.items[index];
        self.item(&joint.name, &[joint.rows().len(), joint.coordinates.len()]);
        layout.bodies_of(index).iter().for_each(|&body| self.item("", &[body as usize]));
        self.saved(joint.constraint().and_then(|constraint| constraint.save()));
        self.item("", &[joint.bodies_collide.into(), joint.closes_loop.into()]);
        for (term, coefficients) in joint.terms() {
            self.item("", &place_of(parts, *term));
            self.numbers(coefficients);
        }
        for q in &joint.coordinates {
            self.numbers([&q.offset, &q.armature, &q.damping, &q.stiffness, &q.friction]);
            self.numbers(q.rest.iter().chain(q.limits.iter().flatten()));
        }
    }

    fn actuator(&mut self, parts: &ModelBuilder, actuator: &Actuator) {
        self.item(&actuator.name, &place_of(parts, actuator.coordinate));
        self.numbers(actuator.gain.iter().chain(&actuator.bias).chain([&actuator.gear]));
        self.numbers(
            [actuator.control_range, actuator.activation_range, actuator.force_range]
                .as_flattened(),
        );
        self.numbers(
            actuator.muscle.iter().flat_map(|muscle| [&muscle.force, &muscle.optimal_length]),
        );
        match &actuator.dynamics {
            Dynamics::Instant => {}
            Dynamics::Integrator => self.tagged("integrator", []),
            Dynamics::Filter(tau) => self.tagged("filter", [tau]),
            Dynamics::Muscle { rise, fall, blend } => self.tagged("muscle", [rise, fall, blend]),
        }
    }

    /// A link's centre of mass in its body, at which an impedance takes its inverse mass.
    fn link(&mut self, parts: &ModelBuilder, link: Option<FrameId>) {
        if let Some(frame) = link.and_then(|link| parts.frames.get(link).ok()) {
            self.numbers(&frame.own_mass().transformed(&frame.pose).center);
        }
    }

    fn softness(&mut self, compliance: &Option<Compliance>, impedance: &Option<Impedance>) {
        self.item("", &[compliance.is_some().into(), impedance.is_some().into()]);
        compliance.iter().for_each(|own| self.magnitudes([own.stiffness, own.damping]));
        if let Some(own) = impedance {
            self.item("", &[own.is_step_limited.into(), own.mixes_in_series.into()]);
            self.numbers(own.reference.iter().chain(&own.curve).chain([&own.scale]));
            self.numbers(&own.pyramid);
        }
    }

    /// What version 1 lacks of a material.
    fn surface(&mut self, material: &Material) {
        self.softness(&material.compliance, &material.impedance);
        self.numbers([&material.margin, &material.adhesion, &material.reach]);
        material.static_friction.iter().for_each(|mu| self.tagged("static", [mu]));
        if let Some(own) = &material.anisotropy {
            self.item("anisotropy", &[own.is_on_second.into()]);
            self.numbers(own.axis.iter().flatten().chain([&own.friction, &material.friction]));
        }
    }

    /// Everything that decides which colliders touch, and how.
    fn contacts(&mut self, parts: &ModelBuilder) {
        let body = |id| parts.bodies.index(id).unwrap_or(0);
        let collider = |id| parts.colliders.index(id).unwrap_or(0);
        for item in &parts.colliders.items {
            let Some(filter) = item.filter else { continue };
            self.item(&item.name, &[body(item.body), filter.layers as usize, filter.mask as usize]);
            self.material(&item.material);
            self.pose(&item.pose);
            self.shape(&item.shape);
        }
        for pair in &parts.pairs {
            self.item("pair", &pair.colliders.map(collider));
            self.material(&pair.material);
        }
        parts.exclusions.iter().for_each(|pair| self.item("bodies", &pair.map(body)));
        parts
            .collider_exclusions
            .iter()
            .for_each(|pair| self.item("colliders", &pair.map(collider)));
    }

    /// Readers used to take the larger of two directions' friction.
    fn material(&mut self, material: &Material) {
        let friction = material.friction.max(material.friction_along());
        let material = Material { friction, ..*material };
        self.numbers(
            material
                .coefficients()
                .iter()
                .chain([&material.restitution, &material.priority.into()]),
        );
    }

    fn shape(&mut self, shape: &Shape) {
        match shape {
            Shape::Sphere { radius } => self.tagged("sphere", [radius]),
            Shape::Capsule { radius, half_length } => self.tagged("capsule", [radius, half_length]),
            Shape::Cylinder { radius, half_length } => {
                self.tagged("cylinder", [radius, half_length])
            }
            Shape::Box { half_extents } => self.tagged("box", half_extents),
            Shape::Ellipsoid { radii } => self.tagged("ellipsoid", radii),
            Shape::ConvexHull(mesh) => self.tagged("hull", mesh.vertices().iter().flatten()),
            Shape::TriangleMesh(mesh) => self.tagged("mesh", mesh.vertices().iter().flatten()),
            Shape::HeightField(field) => {
                self.tagged("heights", field.heights().iter().chain(&field.half_extents()))
            }
            Shape::Compound(parts) => parts.iter().for_each(|(pose, part)| {
                self.pose(pose);
                self.shape(part);
            }),
            _ => self.tagged("", [&shape.bounding_radius()]),
        }
    }

    fn pose(&mut self, pose: &Pose) {
        self.numbers(&pose.translation.vector);
        self.numbers(pose.rotation.to_rotation_matrix().matrix());
    }

    fn saved(&mut self, saved: Option<Saved>) {
        if let Some(saved) = saved {
            self.item(&saved.kind, &[]);
            self.numbers(&saved.parameters);
        }
    }
}
