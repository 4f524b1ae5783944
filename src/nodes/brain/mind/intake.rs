//! How the mind takes requests and stops: who waits, who gives way, and what ends.

use std::time::Instant;

use language::keywords;
use protocol::brain::Form;

use super::{CallerId, Effect, Estop, Mind, Progress, Request, Task, Unfinished, Work};
use crate::{
    caller::{Reach, Turn},
    robot::Activity,
    settings::BrainSettings,
};

const OVERTAKEN: &str = "A more urgent request has come.";
pub const SPOKEN_TO: &str = "A person spoke.";
pub const TOLD_TO_STOP: &str = "A person said stop.";
const TOO_LATE: &str = "It was sent before the last stop, by its sender's clock. Send it again.";

impl Mind {
    /// Whether a job of this form would be taken now.
    pub fn is_free_for(&self, form: Form) -> bool {
        !self.is_held_or_paused()
            && self.inbox.first().is_none()
            && self.turn_before(form).is_none()
    }

    pub(super) fn take(&mut self, mut request: Request, now: Instant, settings: &BrainSettings) {
        let (caller, turn) = (request.caller, request.rights.turn);
        if request.rights.is_unasked() && self.standing.paused {
            return self.answer([caller], Err(Unfinished::Busy("The robot is paused.")));
        }
        if self.stops.was_estopped(request.asked, now) {
            request = request.within(Reach::TALK);
        }
        let is_speech = request.form == Form::Words;
        self.words_heard += u64::from(is_speech && turn == Turn::Asked);
        let heeded = match turn {
            Turn::Asked if is_speech => {
                let is_relayed = request.source.is_some();
                let too_far = if is_relayed { Progress::Acting } else { Progress::Speaking };
                (!is_relayed && self.take_as_reply(&request.text, request.asked, settings))
                    || self.heed(&request.text, request.asked, too_far, settings)
            }
            Turn::Urgent if is_speech => self.heed_bare(&request.text, request.asked, settings),
            _ => false,
        };
        if heeded {
            self.answer([caller], Ok(()));
        } else if let Err(refusal) = self.admit(request, settings) {
            return self.answer([caller], Err(refusal));
        }
        if turn == Turn::Asked {
            self.last_request = now;
            self.standing.requests += 1;
        }
    }

    fn admit(&mut self, request: Request, settings: &BrainSettings) -> Result<(), Unfinished> {
        if self.stops.has_stopped_since(request.asked) {
            return Err(Unfinished::Cancelled(TOO_LATE));
        }
        let (turn, interrupts) = (request.rights.turn, request.interrupts());
        let running = self.rights().map(|rights| rights.turn);
        let ahead = if turn == Turn::WhenIdle { self.turn_before(request.form) } else { running };
        self.inbox.add(request, ahead, settings.script.source_bytes)?;
        let why = if turn == Turn::Asked { SPOKEN_TO } else { OVERTAKEN };
        self.dismiss(|waiting| waiting.rights.turn < turn, why);
        if running.is_some_and(|running| running < turn) {
            self.interrupt(why);
        } else if interrupts || ahead != running {
            self.interrupt(OVERTAKEN);
        }
        Ok(())
    }

    /// A model that is slow or down must not hold up a scheduled script.
    fn turn_before(&self, form: Form) -> Option<Turn> {
        let Work::Answering(cycle) = &self.work else { return None };
        let is_only_musing = cycle.rights.turn == Turn::WhenIdle
            && cycle.script.is_none()
            && cycle.progress == Progress::Thinking
            && !self.has_asked_goal();
        (form == Form::Words || !is_only_musing).then_some(cycle.rights.turn)
    }

    /// Acts on any stop word in `text`, and says whether there is nothing else in it.
    ///
    /// Among other words it may mean anything, so a cycle that has not come `too_far` goes on until it would act.
    pub(super) fn heed(
        &mut self,
        text: &str,
        said: Instant,
        too_far: Progress,
        settings: &BrainSettings,
    ) -> bool {
        if self.heed_bare(text, said, settings) {
            return true;
        }
        if settings.stop_words.iter().any(|stop| language::mentions(text, stop)) {
            let is_under_way = match self.cycle() {
                Some(cycle) => cycle.progress >= too_far || cycle.rights.is_unasked(),
                None => self.task.goal.is_some(),
            };
            if is_under_way {
                self.stop(TOLD_TO_STOP, said);
            } else {
                self.stops.warn(said);
                self.task = Task::default();
                self.effects.push(Effect::Halt);
            }
        }
        false
    }

    fn heed_bare(&mut self, text: &str, said: Instant, settings: &BrainSettings) -> bool {
        let is_stop = keywords::is_stop(text, &settings.persona.name, &settings.stop_words);
        if is_stop {
            self.stop(TOLD_TO_STOP, said);
            self.report(Activity::Request, text.trim());
        }
        is_stop
    }

    /// Whether a stop word has come that the running cycle's model has not heard.
    pub fn is_called_off(&self) -> bool {
        matches!(&self.work, Work::Answering(cycle) if self.stops.has_called_off(cycle.asked))
    }

    pub(super) fn reach(&mut self, progress: Progress) {
        if progress >= Progress::Acting && self.is_called_off() {
            self.interrupt(TOLD_TO_STOP);
        } else if let Some(cycle) = self.cycle() {
            cycle.progress = cycle.progress.max(progress);
        }
    }

    pub(super) fn hear_estop(&mut self, estop: Estop, now: Instant) {
        if let Some(pressed) = self.stops.hear(estop, now) {
            self.stop("The emergency stop was pressed.", pressed);
        }
    }

    pub(super) fn stop(&mut self, why: &'static str, at: Instant) {
        self.stops.stop(at);
        self.effects.push(Effect::Halt);
        self.cancel(why);
    }

    /// Takes one request back. If it is being served, that ends its cycle.
    pub(super) fn withdraw(&mut self, caller: CallerId) {
        let why = "The request was cancelled by its caller.";
        self.dismiss(|request| request.caller == caller, why);
        if self.inbox.is_serving(caller) {
            self.interrupt(why);
        }
    }

    pub(super) fn cancel(&mut self, why: &'static str) {
        self.interrupt(why);
        self.dismiss(|_| true, why);
        self.task = Task::default();
        self.effects.push(Effect::Hush);
    }

    pub(super) fn pause(&mut self, is_paused: bool) {
        self.standing.paused = is_paused;
        if is_paused {
            self.cancel("The robot was paused.");
        }
        self.report(Activity::Event, if is_paused { "Paused." } else { "Resumed." });
    }

    /// The first reason stands.
    fn interrupt(&mut self, why: &'static str) {
        if let Some(cycle) = self.cycle() {
            cycle.cancelled.get_or_insert(why);
            self.effects.push(Effect::Interrupt);
        }
    }

    fn dismiss(&mut self, is_meant: impl Fn(&Request) -> bool, why: &'static str) {
        let callers = self.inbox.remove_waiting(is_meant);
        self.answer(callers, Err(Unfinished::Cancelled(why)));
    }
}
