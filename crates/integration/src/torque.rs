//! A body's recent net torques, from which a step guesses its own.

use linkwork_math::Vec3;

/// The last step's net torque in principal axes, and how it has been changing.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Torque {
    pub last: Vec3,
    /// Its first and second backward differences. They only improve a guess, so few digits do.
    pub differences: [[f32; 3]; 2],
}

impl Torque {
    /// Records a step's torque.
    #[inline(always)]
    pub fn record(&mut self, torque: Vec3) {
        let [first, second] = &mut self.differences;
        for k in 0..3 {
            let change = (torque[k] - self.last[k]) as f32;
            (first[k], second[k]) = (change, change - first[k]);
        }
        self.last = torque;
    }

    /// The next step's torque, extrapolated for as long as the differences shrink. After an impact
    /// they do not.
    #[inline(always)]
    pub fn expected(&self) -> Vec3 {
        let [first, second] =
            self.differences.map(|[x, y, z]| Vec3::new(x.into(), y.into(), z.into()));
        let (slope, bend) = (first.norm_squared(), second.norm_squared());
        if bend < 0.25 * slope {
            self.last + first + second
        } else if bend < slope {
            self.last + first
        } else {
            self.last
        }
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
        assert_eq!(after([100.0, 121.0, 144.0]), 169.0);
        assert_eq!(after([1.0, 1.0, 50.0]), 50.0);
        assert_eq!(after([1.0, 50.0, 1.0]), 1.0);
        assert_eq!(after([0.0, 1e300, 3e300]), 3e300);
    }
}
