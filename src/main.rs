//! One binary, installed under each node's name.

mod body;
mod brain;
mod commands;
mod config;
mod console;
mod doctor;
mod drives;
mod files;
mod frame;
mod frames;
mod hold;
mod memory;
mod model;
mod motion;
mod operations;
mod perception;
mod ros;
mod schema;
mod script;
mod skill_bridge;
mod states;
mod sway;
mod text;
mod tools;
mod urdf;
mod voice;
mod words;

use std::{path::PathBuf, process::ExitCode};

const NODES: [&str; 8] =
    ["brain", "console", "drives", "motion", "perception", "skill_bridge", "sway", "voice"];

fn main() -> ExitCode {
    let program = PathBuf::from(std::env::args_os().next().unwrap_or_default());
    match program.file_name().and_then(|name| name.to_str()) {
        Some(name @ "brain") => ros::run(name, brain::node::run),
        Some(name @ "console") => ros::run(name, console::node::run),
        Some(name @ "drives") => ros::run(name, drives::node::run),
        Some(name @ "motion") => ros::run(name, motion::node::run),
        Some(name @ "perception") => ros::run(name, perception::node::run),
        Some(name @ "skill_bridge") => ros::run(name, skill_bridge::node::run),
        Some(name @ "sway") => ros::run(name, sway::node::run),
        Some(name @ "voice") => ros::run(name, voice::node::run),
        Some("doctor") => tools::run(doctor::node::main),
        Some("key") => tools::run(tools::key::main),
        Some("memory") => tools::run(tools::memory::main),
        Some(script::SANDBOX_PROGRAM) => script::sandbox_main(),
        _ => {
            eprintln!(
                "Run this program by one of its names: {}, doctor, key or memory.",
                NODES.join(", ")
            );
            ExitCode::FAILURE
        }
    }
}

/// Property tests try the same cases every time, unless `scripts/fuzz` asks for others.
#[cfg(test)]
fn seed() -> u64 {
    std::env::var("AUTONOMOUS_AI_SEED").map_or(1, |seed| seed.parse().unwrap())
}

#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(seed());
    proptest::test_runner::Config {
        rng_seed,
        cases,
        failure_persistence: None,
        ..Default::default()
    }
}
