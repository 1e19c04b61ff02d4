//! Rotations, poses, twists, wrenches and inertia for rigid bodies.
