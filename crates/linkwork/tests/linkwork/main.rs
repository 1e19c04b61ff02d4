//! The whole engine, from files and scenes to motion.

mod characters;
mod compare;
mod contact;
mod robots;
mod scenes;
