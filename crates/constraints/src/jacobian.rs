//! The rows that a constraint writes.

use linkwork_math::Vec3;

/// A few rows of J: for each body, six columns that multiply its (v, ω). v is the velocity of the
/// centre of mass, and both are in world axes.
#[derive(Debug)]
pub struct Jacobian<'a> {
    entries: &'a mut [[f64; 6]],
    rows: usize,
}

impl<'a> Jacobian<'a> {
    /// Zeroes `entries` and views them as `rows` rows for the first body, then for the second, and so on.
    #[inline]
    pub fn new(entries: &'a mut [[f64; 6]], rows: usize) -> Self {
        entries.as_flattened_mut().fill(0.0);
        Self { entries, rows }
    }

    /// One body's columns of every row.
    #[inline]
    pub fn block_mut(&mut self, body: usize) -> &mut [[f64; 6]] {
        &mut self.entries[body * self.rows..][..self.rows]
    }

    /// Makes the rate of `row` include linear · v + angular · ω of `body`.
    #[inline]
    pub fn set(&mut self, row: usize, body: usize, linear: &Vec3, angular: &Vec3) {
        self.block_mut(body)[row] = [linear.x, linear.y, linear.z, angular.x, angular.y, angular.z];
    }

    /// Makes the rate of `row` include the speed along `direction` of the point at `arm` from the
    /// centre of mass of `body`: [n, r × n].
    #[inline]
    pub fn set_point(&mut self, row: usize, body: usize, direction: &Vec3, arm: &Vec3) {
        self.set(row, body, direction, &arm.cross(direction));
    }

    /// As [`set_point`](Self::set_point), but adds to what the row already has for that body.
    #[inline]
    pub fn add_point(&mut self, row: usize, body: usize, direction: &Vec3, arm: &Vec3) {
        let moment = arm.cross(direction);
        let entries = &mut self.block_mut(body)[row];
        for i in 0..3 {
            entries[i] += direction[i];
            entries[3 + i] += moment[i];
        }
    }
}
