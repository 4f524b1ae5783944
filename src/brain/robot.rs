//! What `brain` needs of the other nodes. `node.rs` provides it over ROS.

use std::{sync::Arc, time::Duration};

use crate::{
    body::{Body, Command, LeaseId, Outcome, Renewal},
    commands::{BridgeCall, BridgeState, Entry},
    memory::Spent,
    script::Answer,
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Activity {
    Request,
    Thought,
    Note,
    Goal,
    Speech,
    Script,
    Output,
    Emotion,
    Look,
    Error,
    Event,
}

/// What `skill_bridge` offers; nothing while it is not running.
#[derive(Default)]
pub struct Bridge {
    /// The enabled ones.
    pub commands: Arc<[Entry]>,
    pub state: BridgeState,
}

/// Errors say what is wrong, in words for the model and the user.
pub trait Robot {
    /// Waits, briefly and only just after start, for the other nodes to be found.
    async fn discover(&self);
    /// `None` while `motion` is not running.
    fn body(&self) -> Option<Body>;
    /// A JPEG of a frame that is at most `max_age` old.
    async fn capture(&self, max_age: Duration) -> Result<Vec<u8>, String>;

    async fn acquire(&self) -> Result<LeaseId, String>;
    async fn renew(&self, lease: LeaseId) -> Result<Renewal, String>;
    fn release(&self, lease: LeaseId);
    async fn command(&self, lease: LeaseId, command: Command, patience: Duration) -> Outcome;

    fn bridge(&self) -> Bridge;
    /// Dropping the future cancels the call.
    async fn call(&self, call: BridgeCall, may_move: bool, on_feedback: impl FnMut(&str))
    -> Answer;

    /// In the robot's time, which may be simulated.
    async fn sleep(&self, duration: Duration);

    /// Requests, speech and emotions go out on their own topics too.
    fn report(&self, activity: Activity, text: &str);
    fn report_usage(&self, request_tokens: u64, spent: Spent);
}
