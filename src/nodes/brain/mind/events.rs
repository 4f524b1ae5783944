//! What the mind is told, and what it has done in return.

use std::time::Instant;

use model::Failure;
use protocol::brain::ScriptOutput;

use super::{
    Answer, CallerId, Estop, Progress, Request, Unfinished,
    task::{Attempt, GoalState, Summary},
};
use crate::{caller::Rights, robot::Activity};

pub enum Event {
    Request(Request),
    /// Words that were not meant for the robot, and when they were said.
    Overheard(String, Instant),
    /// Someone has begun to speak while the robot does.
    SpokenOver,
    Withdraw(CallerId),
    /// Ends all that was asked before that moment, for good.
    Stop(&'static str, Instant),
    Estop(Estop),
    /// Ends what is running or waiting. A job comes again.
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
    /// Before it happens, since the mind may yet interrupt it.
    Reached(Progress),
    Spoke(String),
    /// A script begins or ceases to wait for an answer.
    Asking(bool),
    Felt(String),
    Goal(GoalState, String),
    ScriptPrinted(String),
    ScriptFailed(String),

    // Every chore ends with one of these, interrupted or not.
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
    /// Only when no chore is running.
    Start(Chore),
    /// Ends the running chore, and its speech.
    Interrupt,
    Hush,
    /// Ends any move, also one that another node began.
    Halt,
    /// Compacts the history if enough of it has gathered, beside the chores.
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
pub enum Chore {
    Step(Step),
    /// A guest's or a scheduled one, with no model call.
    Script(String, Rights),
    /// Empties the prompt's history, for a model whose context is full.
    MakeRoom(Rights),
    /// Says any last words, and waits until all has been heard.
    Finish(Option<String>),
}

/// One model call: look, ask, act, and store the exchange.
#[derive(Debug, PartialEq)]
pub struct Step {
    pub cycle: CallerId,
    /// The program whose words these are, if any.
    pub source: Option<String>,
    pub rights: Rights,
    pub is_first: bool,
    /// Words that no reply has answered yet.
    pub heard: Vec<String>,
    pub results: Vec<String>,
    pub wants_look: bool,
    pub task: Summary,
}

pub struct ScriptReport {
    /// What it printed and returned, for the model.
    pub told: String,
    pub output: ScriptOutput,
    pub error: Option<String>,
    /// The base moved, or an action gave feedback or succeeded.
    pub has_moved: bool,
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
