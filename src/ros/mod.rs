//! What all nodes share: start-up, parameters, logging, the graph and message conversions.

mod clock;
mod logging;
pub mod motion_messages;
mod node;
mod parameters;
pub mod qos;
#[allow(unsafe_code)]
mod rcl;
mod startup;
mod velocity;

pub use clock::Clock;
pub use node::{Client, Node, Publisher, respond};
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
