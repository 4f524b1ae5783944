//! One request's progress from start to answer, and what follows each of its steps.

use std::time::Instant;

use model::{Failure, FailureKind, MAX_RETRY_DELAY};
use protocol::brain::ScriptOutput;

use super::{CallerId, Performed, Progress, Request, Trouble, question::Question, task::Attempt};
use crate::caller::Rights;

pub struct Cycle {
    /// Its first caller's.
    pub id: CallerId,
    /// The program that it serves, if any.
    pub source: Option<String>,
    pub script_errors: Vec<String>,
    pub rights: Rights,
    /// Of the latest request that it serves.
    pub asked: Instant,
    pub cancelled: Option<&'static str>,
    pub ending: Result<(), Trouble>,
    pub has_stepped: bool,
    pub progress: Progress,
    /// Since anyone last spoke.
    pub iterations: usize,
    pub wants_look: bool,
    /// Words that no reply has answered yet.
    pub unanswered: Vec<String>,
    /// The results that the running step tells the model.
    pub told: Vec<String>,
    pub spoken: Vec<String>,
    /// The script that this cycle runs in place of any steps.
    pub script: Option<String>,
    pub output: ScriptOutput,
    pub question: Option<Question>,
    /// The context was full, and there has been no good reply since.
    overflow: Option<Failure>,
    retry: Option<Retry>,
}

struct Retry {
    at: Instant,
    attempt: Attempt,
    error: String,
}

pub enum Next {
    Step,
    MakeRoom,
    /// For a retry, after this error.
    Wait(String),
    /// Whether to go on depends on how the task stands after this attempt, and its error.
    Judge(Attempt, Option<String>),
    Finish(Result<(), Trouble>),
    Close,
}

impl Cycle {
    pub fn new(first: &Request) -> Self {
        Self {
            id: first.caller,
            source: None,
            script_errors: Vec::new(),
            rights: first.rights,
            asked: first.asked,
            cancelled: None,
            ending: Ok(()),
            has_stepped: false,
            progress: Progress::Thinking,
            iterations: 0,
            wants_look: false,
            unanswered: Vec::new(),
            told: Vec::new(),
            spoken: Vec::new(),
            script: None,
            output: ScriptOutput::default(),
            question: None,
            overflow: None,
            retry: None,
        }
    }

    pub fn after_step(
        &mut self,
        outcome: Result<Performed, Trouble>,
        has_goal: bool,
        now: Instant,
    ) -> Next {
        let Performed { attempt, wants_look, script_error, failure } = match outcome {
            _ if self.cancelled.is_some() => return Next::Close,
            Err(trouble) => return Next::Finish(Err(trouble)),
            Ok(performed) => performed,
        };
        let Some(failure) = failure else {
            (self.wants_look, self.overflow) = (wants_look, None);
            return Next::Judge(attempt, script_error);
        };
        // A goal is worth another call, unless only a person can mend what is wrong.
        let delay = match failure.kind {
            FailureKind::Overflow if self.overflow.is_none() => {
                self.overflow = Some(failure);
                return Next::MakeRoom;
            }
            FailureKind::BadReply if has_goal => None,
            FailureKind::Passing(delay) if has_goal && delay <= Some(MAX_RETRY_DELAY) => delay,
            _ => return Next::Finish(Err(failure.into())),
        };
        let (at, attempt) =
            (now + delay.unwrap_or_default(), Attempt { has_failed: true, ..attempt });
        self.retry = Some(Retry { at, attempt, error: failure.message.clone() });
        Next::Wait(failure.message)
    }

    pub fn after_making_room(&mut self, had_history: Result<bool, Trouble>) -> Next {
        match (had_history, &self.overflow) {
            _ if self.cancelled.is_some() => Next::Close,
            (Err(trouble), _) => Next::Finish(Err(trouble)),
            (Ok(false), Some(overflow)) => Next::Finish(Err(overflow.clone().into())),
            (Ok(_), _) => {
                self.iterations = self.iterations.saturating_sub(1);
                Next::Step
            }
        }
    }

    pub fn retries_at(&self) -> Option<Instant> {
        self.retry.as_ref().map(|retry| retry.at)
    }

    pub fn retry_if_due(&mut self, now: Instant) -> Option<Next> {
        let is_cancelled = self.cancelled.is_some();
        let Retry { attempt, error, .. } =
            self.retry.take_if(|retry| is_cancelled || now >= retry.at)?;
        Some(if is_cancelled { Next::Close } else { Next::Judge(attempt, Some(error)) })
    }
}
