//! Principal moments and axes of a symmetric tensor.

use nalgebra::Rotation3;

use crate::{Mat3, Quat, Vec3};

/// The moments λ, largest first, and the rotation R for which I = R diag(λ) Rᵀ.
pub fn principal_axes(inertia: &Mat3) -> (Vec3, Quat) {
    // Jacobi rotations keep a thin rod's small moment accurate, and leave a diagonal tensor exact.
    let mut tensor = (inertia + inertia.transpose()) * 0.5;
    let mut axes = Mat3::identity();
    for (p, q) in [(0, 1), (0, 2), (1, 2)].into_iter().cycle().take(24) {
        let coupling = tensor[(p, q)];
        if coupling.abs() <= 1e-18 * tensor[(p, p)].abs().min(tensor[(q, q)].abs()) {
            continue;
        }
        let cot = (tensor[(q, q)] - tensor[(p, p)]) / (2.0 * coupling);
        let tan = cot.signum() / (cot.abs() + cot.hypot(1.0));
        let cos = 1.0 / tan.hypot(1.0);
        let mut turn = Mat3::identity();
        (turn[(p, p)], turn[(q, q)], turn[(p, q)], turn[(q, p)]) =
            (cos, cos, tan * cos, -tan * cos);
        tensor = turn.transpose() * tensor * turn;
        (tensor[(p, q)], tensor[(q, p)]) = (0.0, 0.0);
        axes *= turn;
    }
    let mut order = [0, 1, 2];
    order.sort_by(|&i, &j| tensor[(j, j)].total_cmp(&tensor[(i, i)]));
    let [x, y] = [order[0], order[1]].map(|i| axes.column(i).into_owned());
    let rotation = Rotation3::from_matrix_unchecked(Mat3::from_columns(&[x, y, x.cross(&y)]));
    let rotation = Quat::new_normalize(Quat::from_rotation_matrix(&rotation).into_inner());
    (order.map(|i| tensor[(i, i)]).into(), rotation)
}

/// Principal axes in MuJoCo's convention: Jacobi rotations on the largest product of inertia, and then
/// quarter turns that put the moments in falling order.
#[doc(hidden)]
pub fn reported_axes(inertia: &Mat3) -> Quat {
    let seen = |axes: Quat| {
        let turn = axes.to_rotation_matrix().into_inner();
        turn.transpose() * inertia * turn
    };
    let about = |axis: usize, angle: f64| Quat::from_scaled_axis(Vec3::ith(axis, angle));
    let (mut axes, negligible) = (Quat::identity(), 1e-12 * inertia.amax());
    for _ in 0..32 {
        let tensor = seen(axes);
        let axis = Vec3::new(tensor.m23, tensor.m13, tensor.m12).iamax();
        let (p, q) = ((axis + 1) % 3, (axis + 2) % 3);
        if tensor[(p, q)].abs() <= negligible {
            break;
        }
        axes *=
            about(axis, 0.5 * (2.0 * tensor[(p, q)] / (tensor[(p, p)] - tensor[(q, q)])).atan());
    }
    for k in [0, 1, 0] {
        let moments = seen(axes).diagonal();
        if moments[k] + negligible < moments[k + 1] {
            axes *= about((k + 2) % 3, std::f64::consts::FRAC_PI_2);
        }
    }
    axes
}
