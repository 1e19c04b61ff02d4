//! A warm detector leaves the heap alone.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use crate::*;

thread_local!(static ALLOCATIONS: Cell<usize> = const { Cell::new(0) });

struct Counting;

// SAFETY: every request goes to the system allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[test]
fn repeated_motion_allocates_nothing() {
    let (mut rng, mut detector, mut contacts) =
        (Rng::with_seed(1), Detector::default(), Vec::new());
    let mut shapes: Vec<Shape> = (0..80).map(|kind| random_solid(&mut rng, kind)).collect();
    shapes[0] = Shape::height_field(
        HeightField::new(9, 9, (0..81).map(|_| 0.2 * rng.f64()).collect(), [2.0; 2]).unwrap(),
    );
    let scene = builder_of(&shapes).build().unwrap();
    let frames: Vec<Vec<Pose>> =
        (0..10).map(|_| shapes.iter().map(|_| random_pose(&mut rng, 2.0)).collect()).collect();
    let mut count_allocations = || {
        let before = ALLOCATIONS.get();
        frames.iter().for_each(|poses| detector.detect(&scene, poses, &[], &mut contacts));
        ALLOCATIONS.get() - before
    };
    assert!(count_allocations() > 0);
    assert_eq!(count_allocations(), 0);
}
