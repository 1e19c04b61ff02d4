use fastrand::Rng;
use linkwork_constraints::math::Vec3;
use linkwork_constraints::*;

use crate::support::*;

/// The height of a body's centre, as a row and as a coordinate, with the slopes that it claims.
#[derive(Debug)]
struct Height([f64; 2]);

impl Constraint for Height {
    fn rows(&self) -> &[Unit] {
        &[Unit::Length]
    }

    fn error(&self, context: &Context, error: &mut [f64]) {
        error[0] = context.body(1).center().z;
    }

    fn jacobian(&self, _: &Context, jacobian: &mut Jacobian) {
        jacobian.set(0, 1, &Vec3::new(0.0, 0.0, self.0[0]), &Vec3::zeros());
    }

    fn coordinates(&self) -> &[Unit] {
        self.rows()
    }

    fn coordinate_values(&self, context: &Context, values: &mut [f64]) {
        self.error(context, values);
    }

    fn coordinate_jacobian(&self, _: &Context, jacobian: &mut Jacobian) {
        jacobian.set(0, 1, &Vec3::new(0.0, 0.0, self.0[1]), &Vec3::zeros());
    }
}

#[test]
fn a_wrong_entry_is_found_and_named() {
    let placed = Placement::anywhere(&mut Rng::with_seed(1));
    let check = |slopes| check_jacobian(&Height(slopes), &placed.context(), 1e-7);
    assert_eq!(check([1.0, 1.0]), Ok(()));
    for (slopes, place) in [
        ([1.000_001, 1.0], "row 0, body 1, column vz"),
        ([f64::NAN, 1.0], "row 0, body 1, column vz"),
        ([f64::INFINITY, 1.0], "row 0, body 1, column vz"),
        ([1.0, -1.0], "coordinate 0, body 1, column vz"),
    ] {
        let message = check(slopes).unwrap_err().to_string();
        assert!(message.starts_with(place), "{message}");
    }
}
