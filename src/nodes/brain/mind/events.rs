//! What the mind is told, and what it has done in return.

use memory::Origin;
use model::Failure;

use super::{
    Answer, CallerId, Request, Unfinished,
    task::{Attempt, GoalState, Summary},
};
use crate::{robot::Activity, session::ScriptReport};

pub enum Event {
    Request(Request),
    /// Words that were not meant for the robot.
    Overheard(String),
    Withdraw(CallerId),
    Cancel(&'static str),
    Pause(bool),
    /// No cycle is to begin until the matching `Release`.
    Hold,
    Release,
    /// What was said has been erased.
    Forget,
    /// The mind's deadline has come.
    Tick,

    // As a reply is carried out.
    /// A sentence or a script is about to begin.
    Acting,
    Spoke(String),
    Felt(String),
    Goal(GoalState, String),
    ScriptPrinted(String),
    ScriptFailed(String),

    // Every job ends with one of these, interrupted or not.
    Stepped(Stepped),
    /// `None` if it was interrupted.
    RanScript(Option<ScriptReport>),
    /// With whether there was any history to compact.
    MadeRoom(Result<bool, Trouble>),
    Finished,
    Compacted(Result<(), Trouble>),
}

#[derive(Debug, PartialEq)]
pub enum Effect {
    /// Only when no job is running.
    Start(Job),
    /// Ends the running job, and its speech.
    Interrupt,
    Hush,
    /// Compacts the history if enough of it has gathered, beside the jobs.
    Compact,
    StopCompacting,
    /// A person's request is taken up.
    Heard(String),
    Report(Activity, String),
    /// The running cycle, which has the second id, now serves the first.
    Begun(CallerId, CallerId),
    /// The running cycle has ended.
    Closed(Result<(), Unfinished>),
    Answer(CallerId, Answer),
}

#[derive(Debug, PartialEq)]
pub enum Job {
    Step(Step),
    /// A guest's or a scheduled one, with no model call.
    Script(String, Origin),
    /// Empties the prompt's history, for a model whose context is full.
    MakeRoom(Origin),
    /// Says any last words, and waits until all has been heard.
    Finish(Option<String>),
}

/// One model call: look, ask, act, and store the exchange.
#[derive(Debug, PartialEq)]
pub struct Step {
    pub cycle: CallerId,
    /// The program whose words these are, if any.
    pub source: Option<String>,
    pub origin: Origin,
    pub is_first: bool,
    /// Words that no reply has answered yet.
    pub heard: Vec<String>,
    pub results: Vec<String>,
    pub wants_look: bool,
    pub task: Summary,
}

pub struct Stepped {
    /// The model wrote something, which is now in the history.
    pub has_replied: bool,
    pub outcome: Result<Performed, Trouble>,
}

#[derive(Default)]
pub struct Performed {
    pub attempt: Attempt,
    pub wants_look: bool,
    pub script_error: Option<String>,
    /// What was complete before a stream failed has still been carried out.
    pub failure: Option<Failure>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Trouble {
    pub text: String,
    /// It may repeat what was said, and so stays out of the log files.
    pub may_quote: bool,
}

impl Trouble {
    pub fn activity(&self) -> Activity {
        if self.may_quote { Activity::Error } else { Activity::Fault }
    }
}

impl<E: Into<anyhow::Error>> From<E> for Trouble {
    fn from(error: E) -> Self {
        let error = error.into();
        let may_quote = error.downcast_ref::<Failure>().is_some_and(|failure| failure.may_quote);
        Self { text: format!("{error:#}"), may_quote }
    }
}
