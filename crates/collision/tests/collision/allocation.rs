//! A warm detector leaves the heap alone.

use allocation_counter::measure;

use crate::*;

#[test]
fn repeated_motion_allocates_nothing() {
    // A small scene is kept in groups, and a large one in a tree.
    [40, 100].into_iter().for_each(assert_allocates_nothing);
}

fn assert_allocates_nothing(count: usize) {
    let (mut rng, mut detector, mut contacts) =
        (Rng::with_seed(1), Detector::default(), Vec::new());
    let mut shapes: Vec<Shape> = (0..count).map(|kind| random_solid(&mut rng, kind)).collect();
    shapes[0] = Shape::height_field(
        HeightField::new(9, 9, (0..81).map(|_| 0.2 * rng.f64()).collect(), [2.0; 2]).unwrap(),
    );
    let scene = builder_of(&shapes).build().unwrap();
    let frames: Vec<Vec<Pose>> =
        (0..10).map(|_| shapes.iter().map(|_| random_pose(&mut rng, 2.0)).collect()).collect();
    let mut count_allocations = || {
        let detect = |poses: &Vec<Pose>| detector.detect(&scene, poses, &[], &mut contacts);
        measure(|| frames.iter().for_each(detect)).count_total
    };
    assert!(count_allocations() > 0);
    assert_eq!(count_allocations(), 0);
}
