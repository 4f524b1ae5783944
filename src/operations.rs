//! What `console` asks of other nodes, beyond their public interface. It travels as JSON.

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;

/// `console` leaves a random number in this file. If `brain` reads the same, they share a folder.
pub const PROBE_FILE: &str = "console-probe.json";
/// The name under which `motion` plays an animation that has not been saved.
pub const STAGED_ANIMATION: &str = "(preview)";

pub trait Operation: Serialize + DeserializeOwned {
    const NODE: &str;
}

#[derive(Serialize, Deserialize)]
pub enum BrainOperation {
    Memory,
    /// Which model is in use, and what is in [`PROBE_FILE`].
    Endpoint,
    TestModel,
}

#[derive(Serialize, Deserialize)]
pub enum MotionOperation {
    Animations,
    /// `None` deletes it.
    Save {
        name: String,
        animation: Option<Value>,
    },
    Stage(Value),
}

impl Operation for BrainOperation {
    const NODE: &str = "brain";
}

impl Operation for MotionOperation {
    const NODE: &str = "motion";
}
