//! Questions about the shapes where they now are.

use linkwork_collision::{RayCaster, RayHit};
#[cfg(feature = "collision")]
use linkwork_collision::{Separation, Shape, separation};
use linkwork_math::{Pose, Vec3};

use crate::error::finite;
use crate::{ColliderId, Error, FrameId, Simulation};

/// Where a ray first meets a collider.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Hit {
    /// From the ray's origin, m.
    pub distance: f64,
    /// The unit normal out of the surface, in world axes.
    pub normal: Vec3,
    /// The collider.
    pub collider: ColliderId,
    /// The link that has the collider, unless that is the world.
    pub link: Option<FrameId>,
}

/// The colliders that reflect rays.
pub(crate) struct Rays<'a> {
    simulation: &'a Simulation,
    caster: RayCaster<'a>,
    /// Each one's index among all colliders, its pose, and how far along x and y it reflects.
    colliders: Vec<(usize, Pose, [f64; 2])>,
}

impl<'a> Rays<'a> {
    pub fn new(simulation: &'a Simulation) -> Self {
        let all = &simulation.model().parts().colliders;
        let placed = all.iter().enumerate().filter_map(|(index, (id, collider))| {
            Some((index, simulation.pose_of(id).ok()?, collider.reflects?))
        });
        let colliders: Vec<_> = placed.collect();
        let shapes = colliders.iter().map(|&(index, pose, _)| (pose, &all.items[index].shape));
        Self { simulation, caster: RayCaster::new(shapes), colliders }
    }

    /// The first hit along a unit direction, among the colliders whose index `accepts` agrees to.
    pub fn cast(
        &self,
        origin: &Vec3,
        direction: &Vec3,
        accepts: impl Fn(usize) -> bool,
    ) -> Option<Hit> {
        let counts = |place: usize, hit: &RayHit| {
            let (index, pose, [x, y]) = self.colliders[place];
            let point = pose.inverse_transform_point(&(origin + direction * hit.distance).into());
            point.x.abs() <= x && point.y.abs() <= y && accepts(index)
        };
        let (place, RayHit { distance, normal, .. }) =
            self.caster.cast(origin, direction, counts)?;
        let (model, index) = (self.simulation.model(), self.colliders[place].0);
        let (parts, link) = (model.parts(), model.hierarchy().link_of_collider[index]);
        let link = (link < parts.frames.items.len()).then(|| parts.frames.handle(link));
        Some(Hit { distance, normal, collider: parts.colliders.handle(index), link })
    }
}

impl Simulation {
    /// The first hit of each ray, given as its origin and a direction of any length but zero. Rays
    /// meet every collider that [`reflects`](crate::Collider::reflects), whether or not it collides.
    pub fn raycast(
        &self,
        rays: impl IntoIterator<Item = (Vec3, Vec3)>,
    ) -> Result<Vec<Option<Hit>>, Error> {
        let scene = Rays::new(self);
        let cast = |(index, (origin, direction)): (usize, (Vec3, Vec3))| {
            let refuse = |cause: String| Error::invalid(format!("ray {index}"), cause);
            finite("the origin", &origin)
                .and(finite("the direction", &direction))
                .map_err(refuse)?;
            if direction == Vec3::zeros() {
                return Err(refuse("the direction must not be zero".to_owned()));
            }
            Ok(scene.cast(&origin, &(direction / direction.amax()).normalize(), |_| true))
        };
        rays.into_iter().enumerate().map(cast).collect()
    }

    /// The signed distance between two colliders, whether or not they collide.
    #[cfg(feature = "collision")]
    pub fn distance(&self, colliders: [ColliderId; 2]) -> Result<Separation, Error> {
        let [a, b] = colliders;
        let (first, second) = (self.model().collider(a)?, self.model().collider(b)?);
        let refuse = |cause: String| {
            Error::invalid(
                format!("the distance from {:?} to {:?}", first.name, second.name),
                cause,
            )
        };
        let found =
            separation([&first.shape, &second.shape], &[self.pose_of(a)?, self.pose_of(b)?]);
        let found = found.map_err(|error| refuse(error.to_string()))?;
        let is_surface =
            |own: &Shape| matches!(own, Shape::TriangleMesh(_) | Shape::HeightField(_));
        let cause = match (&first.shape, &second.shape) {
            (Shape::Plane, Shape::Plane) => "is not defined between two planes",
            (a, b) if is_surface(a) && is_surface(b) => "is not defined between two surfaces",
            _ => "was not found between any two of their parts",
        };
        found.ok_or_else(|| refuse(cause.to_owned()))
    }
}
