//! What `brain` needs of the other nodes. `node` provides it over ROS.

use std::{sync::Arc, time::Duration};

use lease::Mover;
use memory::Spent;
use protocol::{
    Answer, Refusal, Tokens,
    commands::{BridgeCall, BridgeState, Entry},
    drives::DriveState,
    movement::Body,
    navigation::NavigatorState,
    requests::{Request, Unanswered},
    sight::{FinderState, Picture, Snapshot},
};

use crate::causes::{Clocks, Senses};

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
    /// One that may quote what was said.
    Error,
    /// An error that is about the robot's set-up alone.
    Fault,
    /// The robot's own reason to act.
    Impulse,
    /// A skill, a place or a schedule has been made or removed.
    Change,
    /// For the owner.
    Notice,
    Event,
}

/// What `skill_bridge` offers; nothing while it is not running.
#[derive(Default)]
pub struct Bridge {
    /// Enabled or not.
    pub commands: Arc<[Entry]>,
    pub state: BridgeState,
}

pub trait Robot {
    type Mover: Mover;

    fn clocks(&self) -> Clocks;
    /// Waits, briefly and only just after start, for the other nodes to be found.
    async fn discover(&self);
    /// `None` while `motion` is not running.
    fn body(&self) -> Option<Body>;
    /// The nodes that were heard, and have fallen silent.
    fn gone(&self) -> impl Iterator<Item = &'static str>;
    fn drives(&self) -> Option<DriveState>;
    fn is_someone_speaking(&self) -> bool;
    fn has_camera(&self) -> bool;
    fn finder(&self) -> FinderState;
    fn senses(&self) -> Senses;
    /// With a frame that is at most `max_age` old.
    async fn capture(&self, picture: Picture, max_age: Duration) -> Result<Snapshot, Refusal>;
    async fn ask<R: Request>(&self, request: R) -> Result<R::Answer, Unanswered>;
    /// Fails at once if `skill_bridge` is not running.
    async fn ask_bridge<R: Request>(&self, request: R) -> Result<R::Answer, Unanswered>;
    /// `None` while it is not running.
    fn navigator(&self) -> Option<NavigatorState>;
    /// Fails as soon as it is not running.
    async fn ask_navigator<R: Request>(&self, request: R) -> Result<R::Answer, Unanswered>;
    fn motion(&self) -> &Self::Mover;

    fn prepare_speech(&self, sentence: &str);
    /// Returns when it has been heard, or at once if the robot has no voice.
    async fn speak(&self, sentence: &str);
    /// The same for a WAV file.
    async fn play(&self, wav: Vec<u8>);

    fn hush(&self);

    fn bridge(&self) -> Bridge;
    /// Dropping the future cancels the call.
    async fn call(&self, call: BridgeCall, may_move: bool, on_feedback: impl FnMut(&str))
    -> Answer;

    /// Requests, speech, emotions and notices go out on their own topics too.
    fn report(&self, activity: Activity, text: &str);
    /// Erases what the other nodes and the latched topics keep of the conversation.
    async fn forget(&self, news: &str) -> Result<(), Refusal>;

    fn report_usage(&self, request_tokens: Tokens, spent: Spent);
}
