//! One binary, installed under each node's name.

mod body;
mod brain;
mod commands;
mod config;
mod files;
mod frames;
mod memory;
mod model;
mod motion;
mod perception;
mod ros;
mod schema;
mod script;
mod skill_bridge;
mod text;
mod tools;

use std::{path::PathBuf, process::ExitCode};

fn main() -> ExitCode {
    let program = PathBuf::from(std::env::args_os().next().unwrap_or_default());
    match program.file_name().and_then(|name| name.to_str()) {
        Some(name @ "brain") => ros::run(name, brain::node::run),
        Some(name @ "motion") => ros::run(name, motion::node::run),
        Some(name @ "perception") => ros::run(name, perception::node::run),
        Some(name @ "skill_bridge") => ros::run(name, skill_bridge::node::run),
        Some("key") => tools::run(tools::key::main),
        Some("memory") => tools::run(tools::memory::main),
        Some(script::SANDBOX_PROGRAM) => script::sandbox_main(),
        _ => {
            eprintln!(
                "Run this program by one of its names: brain, motion, perception, skill_bridge, key or memory."
            );
            ExitCode::FAILURE
        }
    }
}
