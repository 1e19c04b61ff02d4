//! Touch and contact sensors.

use linkwork_collision::Shape;
use linkwork_math::{Mat3, Pose, Twist, Vec3, Wrench};

use super::Reader;
use super::frames::in_last_step;
use crate::{Contact, Error, Reduction, Sensor, SensorDatum, Target};

/// A site's shape, where it was when the contacts were found.
struct Zone<'a>(&'a Shape, Pose);

impl<'a> Zone<'a> {
    fn of(reader: &Reader<'a>, target: Target) -> Result<Option<Self>, Error> {
        let Target::Frame(id) = target else { return Ok(None) };
        let Some(shape) = reader.model.frame(id)?.zone() else { return Ok(None) };
        Ok(Some(Self(shape, in_last_step(reader, target)?.1)))
    }

    /// The shape's normal where a ray meets it, and the ray's direction, in the shape's frame. The
    /// shape counts as a little larger, since a hard contact lies just on a zone that fits its body.
    fn meet(&self, point: &Vec3, direction: &Vec3) -> Option<(Vec3, Vec3)> {
        let turn = self.1.rotation.inverse();
        let origin = turn * (point - self.1.translation.vector) * (1.0 - 1e-6);
        self.0.cast_ray(&origin, &(turn * direction)).map(|hit| (hit.normal, turn * direction))
    }

    fn holds(&self, point: &Vec3) -> bool {
        self.meet(point, &Vec3::z()).is_some_and(|(normal, along)| normal.dot(&along) > 0.0)
    }
}

/// A contact counts if the ray from its point, out of the site's link, meets the site.
pub(super) fn touch(reader: &Reader, site: Target) -> Result<f64, Error> {
    let (Some(zone), link) = (Zone::of(reader, site)?, reader.link(site)?) else { return Ok(0.0) };
    let mut sum = 0.0;
    for contact in reader.simulation.contacts() {
        for (collider, sign) in contact.colliders.into_iter().zip([1.0, -1.0]) {
            if reader.link(collider.into())? == link {
                let outwards = contact.normal * sign;
                let point = contact.point - outwards * (0.5 * contact.gap.max(0.0));
                if zone.meet(&point, &outwards).is_some() {
                    sum += contact.wrench.force.dot(&contact.normal).max(0.0);
                }
            }
        }
    }
    Ok(sum)
}

/// A contact as a sensor sees it, from the first side to the second.
struct Seen {
    point: Vec3,
    gap: f64,
    /// The normal and the two tangents, as columns.
    axes: Mat3,
    wrench: Wrench,
    bodies: [Target; 2],
}

impl Seen {
    /// MuJoCo leads a normal from the simpler shape, and a sensor may then reverse it.
    fn new(reader: &Reader, contact: &Contact, fits: [bool; 2]) -> Result<Self, Error> {
        let [a, b] = contact.colliders.map(|id| reader.model.collider(id).map(|c| rank(&c.shape)));
        let is_swapped = a? > b?;
        let is_reversed = if fits[0] == fits[1] { is_swapped } else { fits[1] };
        let sign = |flag: bool| if flag { -1.0 } else { 1.0 };
        let normal = contact.normal * sign(is_reversed);
        let aside = if normal.y.abs() < 0.5 { Vec3::y() } else { Vec3::z() };
        let tangent =
            (aside - normal * normal.dot(&aside)).normalize() * sign(is_reversed != is_swapped);
        Ok(Self {
            point: contact.point,
            gap: contact.gap,
            axes: Mat3::from_columns(&[normal, tangent, normal.cross(&tangent)]),
            wrench: contact.wrench * sign(is_reversed),
            bodies: [is_reversed, !is_reversed]
                .map(|side| contact.bodies[usize::from(side)].into()),
        })
    }

    /// One contact that loads the second side as all of these do.
    fn net(all: &[Self]) -> Self {
        let weight = |seen: &Self| seen.wrench.force.norm();
        let total = all.iter().map(weight).sum::<f64>().max(f64::MIN_POSITIVE);
        let point: Vec3 = all.iter().map(|seen| seen.point * (weight(seen) / total)).sum();
        let loads = all.iter().map(|seen| seen.wrench.shifted(&(point - seen.point)));
        let wrench = loads.fold(Wrench::ZERO, |sum, load| sum + load);
        Self { point, gap: 0.0, axes: Mat3::identity(), wrench, bodies: [Target::None; 2] }
    }

    fn relative_velocity(&self, reader: &Reader) -> Result<Twist, Error> {
        let [first, second] = self.bodies.map(|body| {
            let arm = self.point - reader.simulation.pose_of(body)?.translation.vector;
            Ok::<_, Error>(reader.simulation.velocity_of(body)?.shifted(&arm))
        });
        Ok(second? - first?)
    }
}

fn rank(shape: &Shape) -> u8 {
    match shape {
        Shape::Plane => 0,
        Shape::HeightField(_) => 1,
        Shape::Sphere { .. } => 2,
        Shape::Capsule { .. } => 3,
        Shape::Ellipsoid { .. } => 4,
        Shape::Cylinder { .. } => 5,
        Shape::Box { .. } => 6,
        _ => 7,
    }
}

fn matching(reader: &Reader, sensor: &Sensor) -> Result<Vec<Seen>, Error> {
    let zone = Zone::of(reader, sensor.target)?;
    let sides = [if zone.is_some() { Target::None } else { sensor.target }, sensor.reference];
    let is_on = |side: usize, collider| {
        Ok::<_, Error>(match sides[side] {
            Target::None => true,
            Target::Collider(own) => own == collider,
            target if sensor.subtrees[side] => {
                reader.hierarchy().holds(reader.link(target)?, reader.link(collider.into())?)
            }
            target => reader.link(target)? == reader.link(collider.into())?,
        })
    };
    let mut found = Vec::new();
    for contact in reader.simulation.contacts() {
        let [a, b] = contact.colliders;
        let fits = [is_on(0, a)? && is_on(1, b)?, is_on(0, b)? && is_on(1, a)?];
        if fits.contains(&true) && zone.as_ref().is_none_or(|zone| zone.holds(&contact.point)) {
            found.push(Seen::new(reader, contact, fits)?);
        }
    }
    Ok(found)
}

/// Appends the slots that have a contact.
pub(super) fn report(reader: &Reader, sensor: &Sensor, out: &mut Vec<f64>) -> Result<(), Error> {
    let mut found = matching(reader, sensor)?;
    let (count, strength) = (found.len(), |seen: &Seen| seen.wrench.force.norm_squared());
    match sensor.reduction {
        Reduction::Deepest => found.sort_by(|a, b| a.gap.total_cmp(&b.gap)),
        Reduction::Strongest => found.sort_by(|a, b| strength(b).total_cmp(&strength(a))),
        Reduction::Net if count > 0 => found = vec![Seen::net(&found)],
        Reduction::Net | Reduction::First => {}
    }
    for seen in found.iter().take(sensor.slots) {
        let local = |vector: Vec3| seen.axes.tr_mul(&vector);
        for datum in &sensor.data {
            match datum {
                SensorDatum::Found => out.push(count as f64),
                SensorDatum::Force => out.extend(&local(seen.wrench.force)),
                SensorDatum::Torque => out.extend(&local(seen.wrench.torque)),
                SensorDatum::Distance => out.push(seen.gap),
                SensorDatum::Normal => out.extend(seen.axes.column(0)),
                SensorDatum::Tangent => out.extend(seen.axes.column(1)),
                SensorDatum::Velocity => out.extend(&local(seen.relative_velocity(reader)?.linear)),
                SensorDatum::AngularVelocity => {
                    out.extend(&local(seen.relative_velocity(reader)?.angular))
                }
                _ => out.extend(&seen.point),
            }
        }
    }
    Ok(())
}
