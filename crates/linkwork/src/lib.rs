//! Exact, fast rigid multibody dynamics in maximal coordinates.
