//! Controllers and motion tracking for simulated robots and characters.
