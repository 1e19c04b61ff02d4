//! Shapes and poses in, contact points with stable ids out.
