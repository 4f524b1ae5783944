//! What `brain` does next. It takes events and the time, and returns effects; it waits for nothing.

mod compaction;
mod cycle;
mod events;
mod inbox;
mod intake;
mod question;
mod stops;
pub mod task;
#[cfg(test)]
mod tests;

use std::time::Instant;

use compaction::Timing;
use cycle::{Cycle, Next};
pub use events::{Chore, Effect, Event, Performed, ScriptReport, Step, Stepped, Trouble};
use inbox::Inbox;
pub use inbox::{Answer, CallerId, IfBusy, Progress, Request, Source, Unfinished};
use intake::SPOKEN_TO;
#[cfg(feature = "ros")]
pub use intake::TOLD_TO_STOP;
use protocol::brain::{BrainState, Form};
use question::Question;
pub use stops::Estop;
use stops::Stops;
use support::text;
use task::{GoalState, Task};

use crate::{
    caller::{Caller, Reach, Rights},
    robot::Activity,
    settings::BrainSettings,
};

/// A reply may hold any number of scripts.
const MAX_RESULTS: usize = 8;
const MAX_SCRIPT_ERRORS: usize = 32;
const MAX_TOLD_SCRIPT_BYTES: usize = 1000;
const MAX_MISSED_BYTES: usize = 16 << 10;
const MISSED: &str =
    "A fault kept you from hearing this earlier. Note it, but do not act on it now";
const NO_RESUMING: &str = "Do not resume it unless you are asked to.";

pub struct Mind {
    /// How many requests in words there have been, from people and from programs.
    pub words_heard: u64,
    pub stops: Stops,
    inbox: Inbox,
    task: Task,
    work: Work,
    /// No cycle begins while there is one.
    holds: u32,
    /// What the model has yet to be told of its last reply.
    results: Vec<String>,
    compaction: Timing,
    /// The counts, the emotion and the pause. [`Self::state`] adds the rest.
    standing: BrainState,
    last_request: Instant,
    effects: Vec<Effect>,
}

enum Work {
    Idle,
    Answering(Box<Cycle>),
    /// Saying that a goal which stalled between requests is dropped.
    GivingUp,
}

impl Mind {
    /// It starts held, until the robot is ready.
    pub fn new(is_paused: bool, now: Instant) -> Self {
        Self {
            inbox: Inbox::default(),
            task: Task::default(),
            work: Work::Idle,
            holds: 1,
            words_heard: 0,
            stops: Stops::default(),
            results: Vec::new(),
            compaction: Timing::default(),
            standing: BrainState { paused: is_paused, ..BrainState::default() },
            last_request: now,
            effects: Vec::new(),
        }
    }

    pub fn handle(&mut self, event: Event, now: Instant, settings: &BrainSettings) -> Vec<Effect> {
        match event {
            Event::Request(request) => self.take(request, now, settings),
            Event::Overheard(text, said) => {
                // Nobody says the robot's name to answer it.
                if !self.take_as_reply(&text, said, settings) {
                    self.heed(&text, said, Progress::Acting, settings);
                }
            }
            Event::SpokenOver if self.question().is_some() => self.effects.push(Effect::Hush),
            Event::SpokenOver => self.cancel(SPOKEN_TO),
            Event::Asking(is_asking) => {
                if let Some(cycle) = self.cycle() {
                    cycle.question = is_asking.then(|| Question::new(now));
                }
            }
            Event::Stop(why, at) => self.stop(why, at),
            Event::Estop(estop) => self.hear_estop(estop, now),
            Event::Withdraw(caller) => self.withdraw(caller),
            Event::Cancel(why) => self.cancel(why),
            Event::Pause(is_paused) => self.pause(is_paused),
            Event::Hold => self.holds += 1,
            Event::Release => self.holds = self.holds.saturating_sub(1),
            Event::Forget => (self.results, self.standing.emotion) = Default::default(),
            Event::Felt(emotion) => self.standing.emotion = emotion,
            Event::Reached(progress) => self.reach(progress),
            Event::Spoke(sentence) => self.cycle().map_or((), |cycle| cycle.spoken.push(sentence)),
            Event::Goal(state, text) => {
                self.report(Activity::Goal, format!("{state}: {text}"));
                let reach = self.rights().map_or(Reach::TALK, |rights| rights.reach);
                // A later turn would go on with it, with the rights that this one was denied.
                if (reach.mandate.is_some() && !self.is_called_off()) || state != GoalState::Active
                {
                    self.task.set_goal(state, text, reach == Reach::FULL, now);
                }
            }
            Event::ScriptPrinted(output) => {
                self.note(format!("Script output: {}", output.trim_end()))
            }
            Event::ScriptFailed(error) => {
                self.note(format!("Script failed: {error}"));
                self.standing.failures += 1;
                if let Some(cycle) =
                    self.cycle().filter(|cycle| cycle.script_errors.len() < MAX_SCRIPT_ERRORS)
                {
                    cycle.script_errors.push(error);
                }
            }
            Event::Stepped(stepped) => self.after_step(stepped, now, settings),
            Event::RanScript(report) => self.after_script(report),
            Event::MadeRoom(had_history) => {
                let next = self.cycle().map(|cycle| cycle.after_making_room(had_history));
                self.go_on(next, now, settings);
            }
            Event::Finished => match self.work {
                Work::Answering(_) => self.close(),
                Work::GivingUp | Work::Idle => self.work = Work::Idle,
            },
            Event::Compacted(result) => self.effects.extend(self.compaction.ended(result, now)),
            Event::Tick => {}
        }
        self.advance(now, settings);
        std::mem::take(&mut self.effects)
    }

    /// When to send [`Event::Tick`], if nothing else has happened by then.
    pub fn deadline(&self, settings: &BrainSettings) -> Option<Instant> {
        let work = match &self.work {
            Work::Idle if self.holds == 0 => self.task.deadline(&settings.goal),
            Work::Answering(cycle) => cycle.retries_at(),
            Work::Idle | Work::GivingUp => None,
        };
        work.into_iter().chain(self.compaction.deadline()).min()
    }

    /// The running cycle's.
    pub fn rights(&self) -> Option<Rights> {
        match &self.work {
            Work::Answering(cycle) => Some(cycle.rights),
            Work::Idle | Work::GivingUp => None,
        }
    }

    pub fn is_busy(&self) -> bool {
        self.rights().is_some() || self.inbox.first().is_some()
    }

    pub fn is_interrupted(&self) -> bool {
        matches!(&self.work, Work::Answering(cycle) if cycle.cancelled.is_some())
    }

    pub fn is_serving(&self, caller: CallerId) -> bool {
        self.inbox.is_serving(caller)
    }

    pub fn is_held_or_paused(&self) -> bool {
        self.holds > 0 || self.standing.paused
    }

    /// Who would take the goal up.
    pub fn goals_caller(&self) -> Caller {
        if self.has_asked_goal() { Caller::Goal } else { Caller::Impulse }
    }

    fn has_asked_goal(&self) -> bool {
        self.task.goal.as_ref().is_some_and(|goal| goal.is_asked)
    }

    pub fn emotion(&self) -> &str {
        &self.standing.emotion
    }

    pub fn last_request(&self) -> Instant {
        self.last_request
    }

    pub fn state(&self) -> BrainState {
        BrainState {
            busy: self.is_busy(),
            goal: self.task.goal.as_ref().map(|goal| goal.text.clone()).unwrap_or_default(),
            goal_is_asked: self.has_asked_goal(),
            ..self.standing.clone()
        }
    }

    /// Starts whatever is due, and needs no chore to end first.
    fn advance(&mut self, now: Instant, settings: &BrainSettings) {
        let next = self.cycle().and_then(|cycle| cycle.retry_if_due(now));
        self.go_on(next, now, settings);
        if matches!(self.work, Work::Idle) && self.holds == 0 {
            if let Some(cycle) = self.inbox.first().map(Cycle::new) {
                self.begin(cycle, now);
            } else if self.task.deadline(&settings.goal).is_some_and(|deadline| now >= deadline)
                && let Some(reason) = self.task.reason_to_give_up(&settings.goal, now)
            {
                self.work = Work::GivingUp;
                self.give_up(&reason, settings);
            }
        }
        // A small model shares one processor between its calls, and the request comes first.
        let must_yield = self.standing.paused || (settings.model.small && self.is_busy());
        self.effects.extend(self.compaction.advance(must_yield, now));
    }

    fn begin(&mut self, mut cycle: Cycle, now: Instant) {
        if let Some(Request { caller, form, text, source, .. }) = self.inbox.serve_alone() {
            self.effects.push(Effect::Begun(caller, cycle.id));
            cycle.source = source.map(|source| source.name);
            if form == Form::Script {
                cycle.script = Some(text.clone());
                self.effects.push(Effect::Start(Chore::Script(text, cycle.rights)));
                self.work = Work::Answering(Box::new(cycle));
                return;
            }
            self.effects.push(Effect::Heard(text.clone()));
            self.task.hear(now);
            cycle.unanswered.push(text);
        }
        self.work = Work::Answering(Box::new(cycle));
        self.step(now);
    }

    fn after_step(&mut self, stepped: Stepped, now: Instant, settings: &BrainSettings) {
        let Work::Answering(cycle) = &mut self.work else { return };
        let told = std::mem::take(&mut cycle.told);
        if stepped.has_replied {
            cycle.unanswered.clear();
            self.compaction.history_grew();
        } else {
            self.results.splice(..0, told);
        }
        let next = cycle.after_step(stepped.outcome, self.task.goal.is_some(), now);
        self.go_on(Some(next), now, settings);
    }

    fn after_script(&mut self, report: Option<ScriptReport>) {
        let Some(cycle) = self.cycle() else { return };
        let source = text::cut(cycle.script.as_deref().unwrap_or_default(), MAX_TOLD_SCRIPT_BYTES);
        let is_scheduled = cycle.rights.is_unasked() && cycle.source.is_none();
        let runner = if is_scheduled { "A schedule" } else { "Another program" };
        let mut news =
            format!("{runner} ran this script on you. Do not repeat or resume it: {source}\n");
        match report {
            None => news.push_str("It was stopped part-way."),
            Some(ScriptReport { told, output, error, .. }) => {
                news.push_str(&text::cut(&told, MAX_TOLD_SCRIPT_BYTES));
                news.push_str(
                    &error
                        .as_ref()
                        .map_or("It finished.".into(), |error| format!("It failed: {error}")),
                );
                cycle.output = output;
                cycle.ending = error.map_or(Ok(()), |text| Err(Trouble { text, may_quote: true }));
            }
        }
        self.note(news);
        self.close();
    }

    fn go_on(&mut self, next: Option<Next>, now: Instant, settings: &BrainSettings) {
        let (Some(next), Work::Answering(cycle)) = (next, &mut self.work) else { return };
        match next {
            Next::Close => self.close(),
            Next::Step => self.step(now),
            Next::MakeRoom => self.effects.push(Effect::Start(Chore::MakeRoom(cycle.rights))),
            Next::Wait(error) => self.report(Activity::Error, error),
            Next::Finish(ending) => {
                let leaves_a_person_waiting =
                    ending.is_err() && !cycle.rights.is_unasked() && cycle.source.is_none();
                cycle.ending = ending;
                let apology =
                    leaves_a_person_waiting.then(|| settings.phrases.model_failed.clone());
                self.effects.push(Effect::Start(Chore::Finish(apology)));
            }
            Next::Judge(attempt, error) => {
                self.task.record(attempt, now);
                if !cycle.wants_look && error.is_none() {
                    return self.effects.push(Effect::Start(Chore::Finish(None)));
                }
                let too_many = (cycle.iterations >= settings.max_iterations)
                    .then(|| format!("it took all of my {} steps", cycle.iterations));
                let Some(reason) = self.task.reason_to_give_up(&settings.goal, now).or(too_many)
                else {
                    return self.step(now);
                };
                let cause = error
                    .map_or("See max_iterations and goal.stall_seconds.".into(), |error| {
                        format!("The last error: {error}")
                    });
                cycle.ending = Err(Trouble {
                    text: format!("The robot gave up: \"{reason}\". {cause}"),
                    may_quote: true,
                });
                self.give_up(&reason, settings);
            }
        }
    }

    /// Takes in whatever has been sent since the last step, and starts the next.
    fn step(&mut self, now: Instant) {
        let Work::Answering(cycle) = &mut self.work else { return };
        let people =
            if cycle.source.is_none() { self.inbox.serve_people(cycle.rights) } else { Vec::new() };
        for Request { caller, text, asked, .. } in people {
            self.effects.push(Effect::Begun(caller, cycle.id));
            if cycle.rights.is_unasked() {
                self.effects.push(Effect::Report(Activity::Impulse, text.clone()));
            } else {
                self.effects.push(Effect::Heard(text.clone()));
                self.task.hear(now);
            }
            cycle.asked = cycle.asked.max(asked);
            cycle.unanswered.push(text);
            cycle.iterations = 0;
        }
        cycle.iterations += 1;
        cycle.told = std::mem::take(&mut self.results);
        self.effects.push(Effect::Start(Chore::Step(Step {
            cycle: cycle.id,
            source: cycle.source.clone(),
            rights: cycle.rights,
            is_first: !std::mem::replace(&mut cycle.has_stepped, true),
            heard: cycle.unanswered.clone(),
            results: cycle.told.clone(),
            wants_look: cycle.wants_look,
            task: self.task.summary(now),
        })));
    }

    fn give_up(&mut self, reason: &str, settings: &BrainSettings) {
        if let Some(goal) = std::mem::take(&mut self.task).goal {
            self.report(Activity::Goal, format!("dropped: {}", goal.text));
        }
        self.note(format!("You gave up, saying: {reason}."));
        let last_words = settings.phrases.giving_up.replace("{reason}", reason);
        self.effects.push(Effect::Start(Chore::Finish(Some(last_words))));
    }

    /// Answers all who have shared the cycle.
    fn close(&mut self) {
        let Work::Answering(cycle) = std::mem::replace(&mut self.work, Work::Idle) else { return };
        let ending = match (cycle.cancelled, cycle.ending) {
            (Some(why), _) => {
                // A person who speaks over the robot's own turn has not called off their task.
                if !cycle.rights.is_unasked() || !self.has_asked_goal() {
                    self.task = Task::default();
                }
                if cycle.script.is_none() {
                    self.note(format!("Your last reply was stopped part-way. {why} {NO_RESUMING}"));
                }
                self.report(Activity::Event, format!("Cancelled. {why}"));
                Err(Unfinished::Cancelled(why))
            }
            (None, Ok(())) => {
                self.standing.successes += 1;
                self.standing.failures_in_a_row = 0;
                Ok(())
            }
            // It has been reported, and is no fault of the robot's.
            (None, Err(trouble)) if cycle.script.is_some() => {
                self.standing.failures += 1;
                Err(Unfinished::Failed(trouble.text))
            }
            (None, Err(trouble)) => {
                self.standing.failures += 1;
                self.standing.failures_in_a_row = self.standing.failures_in_a_row.saturating_add(1);
                if !cycle.rights.is_unasked() && !cycle.unanswered.is_empty() {
                    let missed = text::cut(&cycle.unanswered.join("\n"), MAX_MISSED_BYTES);
                    self.note(format!("{MISSED}: {missed}"));
                }
                self.report(trouble.activity(), &trouble.text);
                Err(Unfinished::Failed(trouble.text))
            }
        };
        self.effects.push(Effect::Closed(ending.clone()));
        let answer = Answer {
            reply: cycle.spoken.join(" "),
            output: cycle.output,
            script_errors: cycle.script_errors,
            cycle: Some(cycle.id),
            progress: cycle.progress,
            ending,
        };
        let callers = self.inbox.finish().into_iter();
        self.effects.extend(callers.map(|caller| Effect::Answer(caller, answer.clone())));
    }

    fn cycle(&mut self) -> Option<&mut Cycle> {
        match &mut self.work {
            Work::Answering(cycle) => Some(cycle),
            Work::Idle | Work::GivingUp => None,
        }
    }

    fn note(&mut self, result: String) {
        self.results.push(result);
        let excess = self.results.len().saturating_sub(MAX_RESULTS);
        self.results.drain(..excess);
    }

    fn report(&mut self, activity: Activity, text: impl Into<String>) {
        self.effects.push(Effect::Report(activity, text.into()));
    }

    fn answer(
        &mut self,
        callers: impl IntoIterator<Item = CallerId>,
        ending: Result<(), Unfinished>,
    ) {
        let answer = Answer::silent(ending);
        self.effects
            .extend(callers.into_iter().map(|caller| Effect::Answer(caller, answer.clone())));
    }
}
