//! What the two benchmark programs share.

pub mod python;
pub mod table;

/// Any failure, which ends as a message.
pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;
