//! A script's question, which takes the next thing that a person says.

use std::time::Instant;

use super::{Mind, Work};
use crate::{robot::Activity, settings::BrainSettings};

pub struct Question {
    asked: Instant,
    reply: Option<String>,
}

impl Question {
    pub fn new(asked: Instant) -> Self {
        Self { asked, reply: None }
    }
}

impl Mind {
    pub fn reply(&self) -> Option<&str> {
        self.question()?.reply.as_deref()
    }

    pub(super) fn question(&self) -> Option<&Question> {
        let Work::Answering(cycle) = &self.work else { return None };
        cycle.question.as_ref().filter(|_| cycle.cancelled.is_none())
    }

    /// False if no script is waiting for these words. A stop word is never taken for an answer.
    pub(super) fn take_as_reply(
        &mut self,
        text: &str,
        said: Instant,
        settings: &BrainSettings,
    ) -> bool {
        let text = text.trim();
        let is_awaited = self.question().is_some_and(|it| it.reply.is_none() && it.asked <= said)
            && (1..=super::inbox::MAX_REQUEST_BYTES).contains(&text.len())
            && !settings.stop_words.iter().any(|stop| language::mentions(text, stop));
        let question = self.cycle().and_then(|cycle| cycle.question.as_mut());
        let Some(question) = question.filter(|_| is_awaited) else { return false };
        question.reply = Some(text.into());
        self.report(Activity::Request, text);
        self.note(format!("A script asked a question, and a person answered: {text}"));
        true
    }
}
