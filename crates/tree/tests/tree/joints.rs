use std::sync::Arc;

use fastrand::Rng;
use linkwork_tree::constraints::*;
use linkwork_tree::math::{MassProperties, Mat3, Pose, Twist, Vec3, Wrench};
use linkwork_tree::{Kinematics, Tree, TreeError};
use nalgebra::Vector6;

fn vector(rng: &mut Rng) -> Vec3 {
    Vec3::from_fn(|_, _| 2.0 * rng.f64() - 1.0)
}

/// A joint as a user might write it, with no mobilizer.
#[derive(Debug)]
struct Plain(Compound);

impl Constraint for Plain {
    fn rows(&self) -> &[Unit] {
        self.0.rows()
    }
    fn error(&self, context: &Context, error: &mut [f64]) {
        self.0.error(context, error)
    }
    fn jacobian(&self, context: &Context, jacobian: &mut Jacobian) {
        self.0.jacobian(context, jacobian)
    }
    fn coordinates(&self) -> &[Unit] {
        self.0.coordinates()
    }
    fn coordinate_values(&self, context: &Context, values: &mut [f64]) {
        self.0.coordinate_values(context, values)
    }
    fn coordinate_jacobian(&self, context: &Context, jacobian: &mut Jacobian) {
        self.0.coordinate_jacobian(context, jacobian)
    }
    fn relative_pose(&self, coordinates: &[f64]) -> Option<Pose> {
        self.0.relative_pose(coordinates)
    }
}

fn joints(rng: &mut Rng) -> Vec<Arc<dyn Constraint>> {
    let [f0, f1] = [(); 2].map(|()| Pose::new(vector(rng), vector(rng)));
    let [x, y, z] = [Vec3::x(), Vec3::y(), Vec3::z()].map(|axis| axis + vector(rng) * 0.25);
    let (point, [sx, sy]) = (vector(rng), [x, y].map(Axis::slide));
    let [hx, hy, hz] = [x, y, z].map(|axis| Axis::hinge(point, axis));
    let [ox, oy, oz] = [x, y, z].map(|axis| Axis::hinge(vector(rng) * 0.2, axis));
    let mut joints: Vec<Arc<dyn Constraint>> = vec![
        Arc::new(Hinge::new(f0, f1, x)),
        Arc::new(Ball::new(f0, f1)),
        Arc::new(Slider::new(f0, f1, y)),
        Arc::new(Universal::new(f0, f1, x, y)),
        Arc::new(Fixed::new(f0, f1)),
        Arc::new(Compound::new(f0, f1, vec![sx, sy]).with_ball(point)),
        Arc::new(Plain(Compound::new(f0, f1, vec![sx, hy]))),
    ];
    let lists =
        [&[hx, hy, hz][..], &[ox, oy], &[ox, oy, oz], &[sx, sy, hz], &[hx, sy], &[sy, hx, hz]];
    joints.extend(lists.map(|axes| Arc::new(Compound::new(f0, f1, axes.to_vec())) as _));
    joints
}

#[test]
fn every_joint_places_and_moves_either_of_its_bodies() {
    let rng = &mut Rng::with_seed(1);
    for (joint, slot) in
        (0..8).flat_map(|k| joints(&mut Rng::with_seed(k))).flat_map(|j| [(j.clone(), 0), (j, 1)])
    {
        let (mass, mut tree) =
            (MassProperties::new(2.0, vector(rng), Mat3::identity()), Tree::new());
        tree.add_jointed([0, 1], slot, &joint, &mass).unwrap();
        let count = tree.freedom_count();
        let [q, rates] = [(); 2].map(|()| (0..count).map(|_| rng.f64() - 0.5).collect::<Vec<_>>());
        let mut poses =
            [(); 2].map(|()| BodyPose::new(&Pose::new(vector(rng), vector(rng)), mass.center));
        let mut velocities = [(); 2].map(|()| Twist::new(vector(rng), vector(rng)));
        let mut kinematics = Kinematics::new();
        kinematics.place(&tree, &q, &mut poses);
        kinematics.velocities(&tree, &rates, &poses, &mut velocities);
        let placed = poses;
        kinematics.place(&tree, &q, &mut poses);
        assert_eq!(poses, placed);

        let (context, locked) = (Context::new(&poses, &[0, 1]), 6 - count);
        let (mut errors, mut values) = (vec![0.0; locked], vec![0.0; count]);
        joint.error(&context, &mut errors);
        joint.coordinate_values(&context, &mut values);
        let stacked = [0, 1].map(|body| stacked_jacobian(joint.as_ref(), &context, body).unwrap());
        let speeds: Vector6<f64> =
            (0..2).map(|k| stacked[k] * Vector6::from(<[f64; 6]>::from(velocities[k]))).sum();
        assert!(
            errors.iter().chain(&speeds.as_slice()[..locked]).all(|e| e.abs() < 1e-10),
            "{joint:?}"
        );
        for (freedom, k) in tree.freedoms_of(slot) {
            assert!((speeds[locked + k] - rates[freedom]).abs() < 1e-10, "{joint:?}");
            assert!(
                tree.is_posed(slot, freedom) || (values[k] - q[freedom]).abs() < 1e-10,
                "{joint:?}"
            );
        }

        // The row forces of a load are those that made it.
        let forces = Vector6::from_fn(|_, _| rng.f64() - 0.5);
        joint.row_forces(
            &context,
            &Wrench::from(stacked[1].tr_mul(&forces).data.0[0]),
            &mut errors,
        );
        assert!(errors.iter().zip(&forces).all(|(a, b)| (a - b).abs() < 1e-10), "{joint:?}");
    }
}

#[test]
fn a_body_is_added_once_and_by_a_joint_that_places_it() {
    let (mass, mut tree) = (MassProperties::new(1.0, Vec3::zeros(), Mat3::identity()), Tree::new());
    let hinge = &joints(&mut Rng::with_seed(0))[0];
    let rod: Arc<dyn Constraint> = Arc::new(Distance::new(Vec3::zeros(), Vec3::zeros(), 1.0));
    assert_eq!(tree.add_jointed([0, 1], 1, &rod, &mass), Err(TreeError::NotPlaced(1)));
    tree.add_jointed([0, 1], 1, hinge, &mass).unwrap();
    assert_eq!(tree.add_free(1, &mass), Err(TreeError::Repeated(1)));
    assert_eq!(tree.add_free(0, &mass), Err(TreeError::Repeated(0)));
    assert_eq!(tree.freedom_count(), 1);
}
