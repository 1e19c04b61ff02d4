//! Models, states, integrators and the simulation that steps them.
