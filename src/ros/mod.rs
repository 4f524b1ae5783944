//! What all nodes share: start-up, parameters, logging, the graph and message conversions.

pub mod bridge_messages;
mod bus;
mod clock;
mod controller;
mod frames;
mod logging;
mod mirror;
pub mod motion_messages;
mod node;
mod parameters;
pub mod qos;
#[allow(unsafe_code)]
mod rcl;
mod startup;
mod velocity;

pub use bus::{Bus, Latest};
pub use clock::Clock;
pub use controller::ControllerOutput;
pub use frames::rotation;
pub use node::{Client, Node, Publisher, handle_each, respond, serve};
pub use rcl::GraphNode;
pub use startup::{Misconfigured, Started, run};
pub use velocity::VelocityOutput;

/// `text` as a message's string. A NUL in one would make r2r panic.
pub fn string(text: &str) -> String {
    text.replace('\0', "")
}

/// How long after start something may be missing only because DDS has not found it yet.
pub const DISCOVERY: std::time::Duration = std::time::Duration::from_secs(2);

/// What is wrong with the camera, or nothing. It is also `perception`'s heartbeat.
pub const CAMERA_PROBLEM_TOPIC: &str = "_internal/perception/camera_problem";
pub const CAPTURE_SERVICE: &str = "_internal/perception/capture";
