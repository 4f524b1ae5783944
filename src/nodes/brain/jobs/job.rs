//! One job: when it is due, whatever the clocks do, and what it then asks of the robot.

use std::time::Duration;

use jiff::civil;
use memory::Schedule;
use protocol::brain::Form;
use serde::{Deserialize, Serialize};

use super::{
    attempts::{Attempts, Ending},
    latch::Latch,
};
use crate::{
    caller::{Reach, Terms},
    causes::{Clocks, Event, Senses, Variables},
    mind::Progress,
    settings::{BrainSettings, STALE, Trigger},
};

/// The wall clock has been set if it has moved this many seconds more or less than the steady one.
const JUMP: i64 = 3;
const DAY: i64 = 86_400;
/// A trigger's time is skipped if the clock is set to more than this many seconds after it.
const LATEST: i64 = 120;
/// Whoever says stop also means what they have asked for within this many seconds from now.
const IMMINENT: i64 = 300;
const WHAT_IS_LEFT: &str = " You were interrupted in this, so do only what is left of it.";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
pub enum JobId {
    #[strum(to_string = "schedule {0}")]
    Schedule(i64),
    #[strum(to_string = "trigger {0}")]
    Trigger(String),
}

/// The robot and its world at one tick.
pub struct Moment<'a> {
    pub clocks: Clocks,
    pub senses: Senses,
    pub is_estopped: bool,
    /// Or not ready yet.
    pub is_paused: bool,
    pub variables: Variables<'a>,
    /// Of the turns that last wrote what an event reads.
    pub reach_behind: &'a dyn Fn(&Event) -> Reach,
}

/// What to ask of the robot.
pub struct Order {
    pub id: JobId,
    pub form: Form,
    pub text: String,
    pub terms: Terms,
    pub limit: Reach,
}

/// What a restart must know of a daily trigger.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Standing {
    daily: String,
    due: i64,
    is_begun: bool,
    is_held: bool,
}

pub struct Job {
    pub id: JobId,
    pub plan: Schedule,
    pub trigger: Option<Trigger>,
    pub event: Option<Event>,
    /// For one that was set for a length of time in this run: its end on the steady clock.
    pub timer: Option<Duration>,
    /// What it may do at most when it next comes.
    pub limit: Reach,
    pub attempts: Attempts,
    /// For one that comes on every event, and not just the first.
    latch: Option<Latch>,
}

impl Job {
    pub fn schedule(plan: Schedule) -> Self {
        Self {
            id: JobId::Schedule(plan.id),
            event: plan.event.as_deref().and_then(|text| Event::parse(text).ok()),
            plan,
            trigger: None,
            timer: None,
            limit: Reach::FULL,
            attempts: Attempts::default(),
            latch: None,
        }
    }

    pub fn trigger(name: &str, trigger: &Trigger, clocks: &Clocks) -> Self {
        let mut job = Self::schedule(trigger.plan.clone());
        job.plan.due = job.daily().and_then(|time| clocks.next(time, clocks.seconds()));
        let latch = |event: &Event| {
            Latch::new(trigger.cooldown, event.is_comparison() && !job.plan.is_script)
        };
        job.latch = job.event.as_ref().map(latch);
        Self { id: JobId::Trigger(name.into()), trigger: Some(trigger.clone()), ..job }
    }

    pub fn standing(&self) -> Option<Standing> {
        Some(Standing {
            daily: self.plan.daily.clone()?,
            due: self.plan.due?,
            is_begun: self.attempts.progress.is_some(),
            is_held: self.limit != Reach::FULL,
        })
    }

    /// Makes it due, if its time came while the robot was off. Or else, why that time is lost.
    pub fn catch_up(&mut self, earlier: Standing, clocks: &Clocks) -> Option<Ending> {
        let is_the_same = self.plan.daily.as_ref() == Some(&earlier.daily);
        (is_the_same && earlier.due <= clocks.seconds()).then_some(())?;
        // Of all that have come since.
        let latest = clocks.next(self.daily()?, clocks.seconds() - DAY)?.max(earlier.due);
        let is_that_time = latest == earlier.due;
        if is_that_time && earlier.is_begun {
            Some(Ending::Missed("was cut short by a restart"))
        } else if self.is_stale(latest, clocks) {
            Some(Ending::Missed("was missed, because the robot was off"))
        } else {
            self.plan.due = Some(latest);
            self.limit = if is_that_time && earlier.is_held { Reach::TALK } else { Reach::FULL };
            None
        }
    }

    fn is_stale(&self, due: i64, clocks: &Clocks) -> bool {
        let window = self.trigger.as_ref().map_or(STALE, |trigger| trigger.catch_up);
        clocks.seconds().saturating_sub(self.attempts.renewed.unwrap_or(due))
            > window.as_secs() as i64
    }

    pub fn form(&self) -> Form {
        if self.plan.is_script { Form::Script } else { Form::Words }
    }

    fn daily(&self) -> Option<civil::Time> {
        self.plan.daily.as_ref()?.parse().ok()
    }

    /// When it came due, if it has.
    fn came(&self, clocks: &Clocks) -> Option<i64> {
        self.plan
            .due
            .filter(|due| self.timer.map_or(*due <= clocks.seconds(), |end| end <= clocks.steady))
    }

    /// The same, if it is also ready for an attempt.
    pub fn waiting_since(&self, clocks: &Clocks) -> Option<i64> {
        let is_ready = !self.attempts.is_in_hand && self.attempts.not_before <= clocks.steady;
        self.came(clocks).filter(|_| is_ready)
    }

    /// Its new time, if its event has happened or the wall clock's `jump` has made the old one wrong.
    pub fn watch(&mut self, before: Senses, now: &Moment, jump: i64) -> Option<i64> {
        let (Moment { clocks, variables, .. }, seconds) = (now, now.clocks.seconds());
        // A value that is missing has not cleared.
        if let Some(latch) = &mut self.latch
            && let Some(holds) = self.event.as_ref()?.holds(variables)
        {
            latch.see(holds, clocks.steady);
        }
        let due = match (self.plan.due, self.timer) {
            (None, _) => {
                let event = self
                    .event
                    .as_ref()
                    .filter(|event| event.has_happened(before, now.senses, variables))?;
                self.latch
                    .as_mut()
                    .is_none_or(|latch| latch.lets_through(clocks.steady))
                    .then_some(())?;
                self.limit = self.limit.within((now.reach_behind)(event));
                seconds
            }
            (Some(due), Some(end)) => {
                Some(seconds - clocks.steady.as_secs() as i64 + end.as_secs() as i64)
                    .filter(|by_timer| (by_timer - due).abs() > JUMP)?
            }
            // It was last moved on by a clock that was days ahead.
            (Some(due), _) if jump < -DAY && due > seconds + 2 * DAY => {
                clocks.next(self.daily()?, seconds)?
            }
            // It was worked out at a boot in the past.
            (Some(due), _) if jump > JUMP && self.trigger.is_some() && due > seconds - jump => {
                clocks.next(self.daily()?, seconds - LATEST)?.max(due)
            }
            (Some(_), _) => return None,
        };
        Some(*self.plan.due.insert(due))
    }

    /// After a stop, one that is due or nearly so, and every follow-up, may only talk.
    pub fn hold_still(&mut self, clocks: &Clocks) {
        let horizon = clocks.seconds() + if self.plan.daily.is_some() { 0 } else { IMMINENT };
        if self.plan.is_follow_up || self.plan.due.is_some_and(|due| due <= horizon) {
            self.limit = Reach::TALK;
        }
        self.latch.iter_mut().for_each(|latch| latch.shut(clocks.steady));
    }

    pub fn halt(&mut self, clocks: &Clocks) {
        self.hold_still(clocks);
        self.attempts.is_stopped |= self.came(clocks).is_some();
    }

    /// Why one that is due is not to be attempted after all.
    pub fn lapse(&mut self, now: &Moment) -> Option<Ending> {
        let due = self.came(&now.clocks).filter(|_| !self.attempts.is_in_hand)?;
        // One that comes again with its next event is not made up for.
        if let Some(event) = self.event.as_ref().filter(|_| self.latch.is_some()) {
            let has_cleared = event.holds(now.variables) == Some(false);
            if event.is_comparison() && !has_cleared {
                self.attempts.renewed = Some(now.clocks.seconds());
            }
            let is_over = has_cleared && (self.attempts.progress.is_some() || now.is_paused);
            if is_over || self.attempts.is_stopped || now.is_estopped {
                return Some(Ending::Dropped);
            }
            if self.is_stale(due, &now.clocks) {
                let missed = Ending::Missed("could not be done in time");
                return Some(if now.is_paused { Ending::Dropped } else { missed });
            }
        }
        self.attempts.bar_to_script(self.is_stale(due, &now.clocks)).filter(|_| self.plan.is_script)
    }

    pub fn interrupts(&self, settings: &BrainSettings) -> bool {
        let is_stop = || {
            language::keywords::is_stop(
                &self.plan.text,
                &settings.persona.name,
                &settings.stop_words,
            )
        };
        self.trigger.as_ref().is_some_and(|trigger| trigger.interrupts || is_stop())
    }

    pub fn begin(&mut self, clocks: &Clocks, settings: &BrainSettings) -> Order {
        let due = self.plan.due.unwrap_or_default();
        if let Some(latch) = self.latch.as_mut().filter(|_| self.attempts.progress.is_none()) {
            latch.count(clocks.steady);
        }
        self.attempts.begin(self.is_stale(due, clocks));
        // A small model that reads of scheduling schedules it again.
        let is_bare = self.plan.is_script || settings.model.small;
        Order {
            id: self.id.clone(),
            form: self.form(),
            text: if is_bare {
                self.plan.text.clone()
            } else {
                self.explained(clocks.seconds().saturating_sub(due))
            },
            terms: Terms {
                is_grounded: self.plan.is_grounded || self.attempts.was_stale,
                interrupts: self.interrupts(settings),
                is_owners_code: self.trigger.is_some() && self.plan.is_script,
            },
            limit: self.limit,
        }
    }

    fn explained(&self, seconds_late: i64) -> String {
        let Schedule { text, event, .. } = &self.plan;
        let cause = event
            .as_ref()
            .map_or("Its time has come".into(), |event| format!("This has happened: {event}"));
        let late = match seconds_late {
            ..60 => String::new(),
            60..7200 => format!(", {} minutes ago, so you are late", seconds_late / 60),
            7200..172_800 => format!(", {} hours ago, so you are late", seconds_late / 3600),
            _ => format!(", {} days ago, so you are late", seconds_late / DAY),
        };
        let rest =
            if self.attempts.progress > Some(Progress::Thinking) { WHAT_IS_LEFT } else { "" };
        match self.trigger {
            None => format!(
                "A person asked you to schedule this. {cause}{late}. Do it now, aloud: {text}{rest}"
            ),
            Some(_) if late.is_empty() => format!("{text}{rest}"),
            Some(_) => format!("{cause}{late}. {text}{rest}"),
        }
    }

    /// Makes it wait for its next time or event. False if that was its last.
    pub fn reset(&mut self, clocks: &Clocks) -> bool {
        let after = self.plan.due.unwrap_or_default().max(clocks.seconds());
        self.plan.due = self.daily().and_then(|time| clocks.next(time, after));
        (self.limit, self.attempts) = (Reach::FULL, Attempts::default());
        self.plan.due.is_some() || self.latch.is_some()
    }
}
