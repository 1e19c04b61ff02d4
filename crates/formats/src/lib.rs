//! Readers for MJCF, URDF, meshes, BVH and FCLIB.
