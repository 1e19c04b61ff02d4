//! Constrained-dynamics problems: rows, laws, islands and sparse matrices.
