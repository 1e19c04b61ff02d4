//! The constraints against finite differences and closed forms.

mod checker;
mod compound;
mod joints;
mod measures;
mod saving;
mod secant;
mod support;
mod transmissions;
