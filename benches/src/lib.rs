//! Benchmarks of linkwork and its comparison with other engines.
