//! The linkwork command: run, check, solve, compare and track.

fn main() {}
