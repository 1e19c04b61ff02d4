//! Joints, limits, drives and contacts as rows of a Jacobian.
