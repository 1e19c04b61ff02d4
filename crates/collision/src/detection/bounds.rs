//! Boxes aligned with the axes.

use linkwork_math::Vec3;
use parry3d_f64::bounding_volume::Aabb;
use parry3d_f64::math::Vector;

#[derive(Clone, Copy, Debug)]
pub struct Bounds {
    pub min: Vec3,
    pub max: Vec3,
}

impl Bounds {
    /// Overlaps nothing, because every comparison with NaN is false.
    pub const NOWHERE: Self = Self::cube(f64::NAN);
    pub const EVERYWHERE: Self = Self::cube(f64::INFINITY);

    const fn cube(half: f64) -> Self {
        Self { min: Vec3::new(-half, -half, -half), max: Vec3::new(half, half, half) }
    }

    #[inline]
    pub fn around(center: &Vec3, half_extents: &Vec3) -> Self {
        Self { min: center - half_extents, max: center + half_extents }
    }

    pub fn of_points(points: &[Vec3]) -> Self {
        let empty = Self::cube(f64::NEG_INFINITY);
        points
            .iter()
            .fold(empty, |bounds, p| Self { min: bounds.min.inf(p), max: bounds.max.sup(p) })
    }

    /// Holds everything behind the planes through this box that have the unit `normal`. It has a face
    /// only if that normal is along an axis, as a floor's is.
    #[inline]
    pub fn half_space(&self, normal: &Vec3) -> Self {
        let mut bounds = Self::EVERYWHERE;
        for axis in 0..3 {
            if normal[(axis + 1) % 3] == 0.0 && normal[(axis + 2) % 3] == 0.0 {
                match normal[axis] > 0.0 {
                    true => bounds.max[axis] = self.max[axis],
                    false => bounds.min[axis] = self.min[axis],
                }
            }
        }
        bounds
    }

    pub fn center(&self) -> Vec3 {
        (self.min + self.max) * 0.5
    }

    pub fn half_extents(&self) -> Vec3 {
        (self.max - self.min) * 0.5
    }

    /// Everything within `slack` of the box as it moves by `translation`.
    #[inline]
    pub fn swept(&self, translation: &Vec3, slack: f64) -> Self {
        Self {
            min: self.min + translation.map(|x| if x < 0.0 { x - slack } else { -slack }),
            max: self.max + translation.map(|x| if x > 0.0 { x + slack } else { slack }),
        }
    }

    #[inline]
    pub fn overlaps(&self, other: &Self) -> bool {
        ordered(&self.min, &other.max) & ordered(&other.min, &self.max)
    }

    #[inline]
    pub fn contains(&self, other: &Self) -> bool {
        ordered(&self.min, &other.min) & ordered(&other.max, &self.max)
    }

    pub fn to_parry(self) -> Aabb {
        Aabb::new(to_parry(&self.min), to_parry(&self.max))
    }
}

#[inline]
fn ordered(low: &Vec3, high: &Vec3) -> bool {
    (low.x <= high.x) & (low.y <= high.y) & (low.z <= high.z)
}

#[inline]
pub fn to_parry(v: &Vec3) -> Vector {
    Vector::new(v.x, v.y, v.z)
}

#[inline]
pub fn from_parry(v: Vector) -> Vec3 {
    Vec3::new(v.x, v.y, v.z)
}
