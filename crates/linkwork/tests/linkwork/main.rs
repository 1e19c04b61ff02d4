//! The whole engine, from files and scenes to motion.

mod characters;
mod compare;
mod contact;
mod exact_joints;
mod own_joints;
mod problem_files;
mod robots;
mod scenes;
mod validation;
