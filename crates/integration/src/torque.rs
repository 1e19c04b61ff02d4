//! A body's recent net torques, from which a step guesses its own.

use linkwork_math::Vec3;
use linkwork_math::nalgebra::Vector3;

/// The last step's net torque in principal axes, and how it has been changing.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Torque {
    pub last: Vec3,
    /// Its backward differences. They only improve a guess, so few digits do.
    pub differences: [[f32; 3]; 3],
}

impl Torque {
    /// Records a step's torque.
    #[inline(always)]
    pub fn record(&mut self, torque: Vec3) {
        let mut change = <[f64; 3]>::from(torque - self.last).map(|x| x as f32);
        for difference in &mut self.differences {
            let last = std::mem::replace(difference, change);
            change = [change[0] - last[0], change[1] - last[1], change[2] - last[2]];
        }
        self.last = torque;
    }

    /// The last torque, unless it came as suddenly as an impact does.
    #[inline(always)]
    pub fn lasting(&self) -> Vec3 {
        let change = f64::from(Vector3::from(self.differences[0]).norm_squared());
        if change < 0.5 * self.last.norm_squared() { self.last } else { Vec3::zeros() }
    }

    /// The next step's torque, extrapolated for as long as the differences shrink. After an impact
    /// they do not.
    #[inline(always)]
    pub fn expected(&self) -> Vec3 {
        let [first, second, third] = self.differences.map(Vector3::from);
        let sizes = [first, second, third].map(|difference| difference.norm_squared());
        let change = match () {
            _ if sizes[2] < sizes[1] && sizes[1] < sizes[0] => first + second + third,
            _ if sizes[1] < 0.25 * sizes[0] => first + second,
            _ if sizes[1] < sizes[0] => first,
            _ => return self.last,
        };
        self.last + change.cast()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(torques: impl IntoIterator<Item = f64>) -> f64 {
        let mut torque = Torque::default();
        torques.into_iter().for_each(|x| torque.record(Vec3::new(x, 0.0, 0.0)));
        torque.expected().x
    }

    #[test]
    fn a_smooth_torque_is_extrapolated_and_a_jump_is_not() {
        assert_eq!(after([1000.0, 1331.0, 1728.0, 2197.0]), 2744.0);
        assert_eq!(after([1.0, 1.0, 1.0, 50.0]), 50.0);
        assert_eq!(after([1.0, 1.0, 50.0, 1.0]), 1.0);
        assert_eq!(after([0.0, 1e300, 3e300]), 3e300);
    }
}
