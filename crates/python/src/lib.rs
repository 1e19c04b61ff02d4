//! The linkwork Python module.
