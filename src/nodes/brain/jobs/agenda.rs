//! The list of jobs.

use std::{collections::BTreeMap, time::Duration};

use memory::{MAX_SCHEDULES, Schedule};
use protocol::{Refusal, brain::Form, movement::Mandate};
use script::{Reminder, When};
use serde_json::{Value, json};

use super::{
    attempts::Ending,
    job::{Job, JobId, Moment, Order, Standing},
};
use crate::{
    caller::Reach,
    causes::{Clocks, Event, Senses, time_of_day},
    mind::{Answer, Progress},
    robot::Activity,
    settings::{BrainSettings, Trigger},
};

pub const TIME_FORMS: &str = r#"Use "07:30", or an ISO 8601 time such as "2030-01-31T07:30"."#;
/// So that jobs cannot crowd out what people schedule.
const MAX_FOLLOW_UPS: usize = 10;
/// A follow-up waits this long at least, so that a script which schedules itself cannot spin.
const FOLLOW_UP_PACE: Duration = Duration::from_secs(1);
/// By then, a topic that a trigger names should have been heard.
const PATIENCE: Duration = Duration::from_secs(30);

/// The turn that makes a schedule.
#[derive(Clone, Copy)]
pub struct Maker {
    pub is_job: bool,
    pub reach: Reach,
}

/// What a restart must not undo. It is marked beside the stored schedule, until that has ended.
#[derive(Clone, Copy, strum::Display, strum::EnumIter)]
#[strum(serialize_all = "lowercase")]
pub enum Stage {
    /// It may only talk when it next comes.
    Held,
    Begun,
    /// It has ended, where the disk was too full for the store to say so.
    Done,
}

/// Those with a number keep that schedule's stored copy up to date.
pub enum Effect {
    Move(i64, i64),
    Mark(i64, Stage),
    /// With its next time, unless that was its last.
    End(i64, Option<i64>),
    Report(Activity, String),
    /// For the owner.
    Notify(String),
    /// Someone is counting on a script, so the model is to tell them this.
    OwnUp(String),
}

#[derive(Default)]
pub struct Agenda {
    jobs: Vec<Job>,
    senses: Senses,
    /// How far the wall clock was ahead of the steady one.
    offset: Option<i64>,
    /// When the triggers that are new are to be checked.
    checks: Vec<(Duration, JobId)>,
    /// Of the triggers of the run before, until this run's have been taken in.
    pub earlier: BTreeMap<String, Standing>,
    effects: Vec<Effect>,
}

impl Agenda {
    pub fn is_empty(&self) -> bool {
        self.jobs.is_empty() && self.effects.is_empty()
    }

    pub fn schedules(&self) -> impl Iterator<Item = &Schedule> {
        self.jobs.iter().filter(|job| job.trigger.is_none()).map(|job| &job.plan)
    }

    pub fn standings(&self) -> BTreeMap<String, Standing> {
        let standing = |job: &Job| match &job.id {
            JobId::Trigger(name) => Some((name.clone(), job.standing()?)),
            JobId::Schedule(_) => None,
        };
        self.jobs.iter().filter_map(standing).collect()
    }

    /// As scripts get them.
    pub fn list(&self, clocks: &Clocks) -> Value {
        let describe = |Schedule { id, text, due, daily, event, .. }: &Schedule| {
            let due = due.map(|due| clocks.describe(due));
            json!({"id": id, "text": text, "due": due, "daily": daily.is_some(), "event": event})
        };
        self.schedules().map(describe).collect()
    }

    /// What to store for a new schedule.
    pub fn draft(
        &self,
        when: &When,
        reminder: Reminder,
        maker: Maker,
        now: &Moment,
    ) -> Result<Schedule, Refusal> {
        let follow_ups = self.schedules().filter(|plan| plan.is_follow_up).count();
        if maker.is_job && follow_ups >= MAX_FOLLOW_UPS {
            return Err(
                format!("Jobs have made {MAX_FOLLOW_UPS} schedules already. Cancel one.").into()
            );
        }
        if self.schedules().count() >= MAX_SCHEDULES {
            let cure = "Remove one with Schedule.cancel.";
            return Err(format!("There are {MAX_SCHEDULES} schedules already. {cure}").into());
        }
        let (clocks, seconds) = (&now.clocks, now.clocks.seconds());
        let mut plan = Schedule {
            text: reminder.text,
            is_script: reminder.form == Form::Script,
            is_follow_up: maker.is_job,
            is_grounded: maker.reach.mandate != Some(Mandate::Asked),
            ..Schedule::default()
        };
        match when {
            When::After(wait) => plan.due = Some(seconds + wait.as_secs_f64().ceil() as i64),
            When::On(event) => {
                Event::parse(event)?.check(now.senses, now.variables)?;
                plan.event = Some(event.trim().into());
            }
            When::At { time, is_daily } => {
                let due = clocks
                    .parse(time)
                    .ok_or_else(|| format!("{time:?} is no time. {TIME_FORMS}"))?;
                if due <= seconds {
                    let now = clocks.describe(seconds);
                    return Err(format!("{time} has passed: it is {now}. {TIME_FORMS}").into());
                }
                // As it was said, since the clocks may skip it on its first day.
                let said = time_of_day(time.trim().rsplit(['T', ' ']).next().unwrap_or_default());
                let of_day = said
                    .filter(|_| !time.ends_with('Z'))
                    .or(clocks.local(due).map(|due| due.time()));
                plan.daily = of_day.filter(|_| *is_daily).map(|time| time.to_string());
                plan.due = Some(due);
            }
        }
        Ok(plan)
    }

    pub fn add(&mut self, stored: Schedule, when: &When, maker: Maker, now: &Moment) {
        let (id, steady) = (stored.id, now.clocks.steady);
        let job = self.insert(Job::schedule(stored), now);
        if let When::After(wait) = when {
            job.timer = Some(steady + *wait);
        }
        if maker.is_job {
            job.attempts.not_before = steady + FOLLOW_UP_PACE;
        }
        if maker.reach == Reach::TALK {
            job.limit = Reach::TALK;
            self.effects.push(Effect::Mark(id, Stage::Held));
        }
    }

    /// One from an earlier run. Ending the robot is a way of stopping it, so what it had begun moves no more.
    pub fn restore(&mut self, stored: Schedule, is_marked: impl Fn(Stage) -> bool, now: &Moment) {
        let (job, is_begun) = (self.insert(Job::schedule(stored), now), is_marked(Stage::Begun));
        if is_begun || is_marked(Stage::Held) {
            job.limit = Reach::TALK;
        }
        job.attempts.progress = is_begun.then_some(Progress::Thinking);
        let (id, is_script) = (job.id.clone(), job.plan.is_script);
        if is_marked(Stage::Done) {
            self.end(&id, Ending::Done, &now.clocks);
        } else if is_begun && is_script {
            self.end(&id, Ending::Mishap("was cut short by a restart".into()), &now.clocks);
        }
    }

    /// Returns whether any schedule has gone.
    pub fn keep_schedules(&mut self, is_kept: impl Fn(i64) -> bool) -> bool {
        self.jobs.extract_if(.., |job| job.trigger.is_none() && !is_kept(job.plan.id)).count() > 0
    }

    fn insert(&mut self, job: Job, now: &Moment) -> &mut Job {
        // Only what happens from now on counts, and there are no ticks while there are no jobs.
        if self.jobs.is_empty() {
            (self.senses, self.offset) = (now.senses, None);
        }
        self.jobs.push_mut(job)
    }

    /// Takes in the owner's changes.
    pub fn follow(&mut self, triggers: &BTreeMap<String, Trigger>, now: &Moment) {
        self.jobs.retain(|job| match &job.id {
            JobId::Trigger(name) => triggers.get(name) == job.trigger.as_ref(),
            JobId::Schedule(_) => true,
        });
        let mut earlier = std::mem::take(&mut self.earlier);
        for (name, trigger) in triggers {
            if !self
                .jobs
                .iter()
                .any(|job| matches!(&job.id, JobId::Trigger(known) if known == name))
            {
                let job = self.insert(Job::trigger(name, trigger, &now.clocks), now);
                let missed = earlier.remove(name).and_then(|it| job.catch_up(it, &now.clocks));
                let (id, plan) = (job.id.clone(), job.plan.clone());
                self.effects.extend(missed.into_iter().flat_map(|it| news_of(&id, &plan, it)));
                self.checks.push((now.clocks.steady + PATIENCE, id));
            }
        }
    }

    /// The robot has been told to stop.
    pub fn halt(&mut self, clocks: &Clocks) {
        self.change_each(|job| {
            job.halt(clocks);
            None
        });
    }

    pub fn tick(&mut self, now: &Moment) {
        let (clocks, before) = (&now.clocks, std::mem::replace(&mut self.senses, now.senses));
        let offset = clocks.seconds() - clocks.steady.as_secs() as i64;
        let jump = self.offset.replace(offset).map_or(0, |before| offset - before);
        self.change_each(|job| {
            let due = job.watch(before, now, jump);
            if now.is_estopped {
                job.hold_still(clocks);
            }
            due
        });
        let lapse = |job: &mut Job| job.lapse(now).map(|ending| (job.id.clone(), ending));
        for (id, ending) in self.jobs.iter_mut().filter_map(lapse).collect::<Vec<_>>() {
            self.end(&id, ending, clocks);
        }
        for (_, id) in self.checks.extract_if(.., |(at, _)| *at < clocks.steady) {
            let event =
                self.jobs.iter().find(|job| job.id == id).and_then(|job| job.event.as_ref());
            if let Some(Err(why)) = event.map(|event| event.check(now.senses, now.variables)) {
                let fault = format!("The {id} cannot fire as things are. {why}");
                self.effects.push(Effect::Report(Activity::Fault, fault));
            }
        }
    }

    /// `change` returns a job's new time, if it has one.
    fn change_each(&mut self, change: impl Fn(&mut Job) -> Option<i64>) {
        for job in &mut self.jobs {
            let (was_free, due) = (job.limit == Reach::FULL, change(job));
            if let JobId::Schedule(id) = job.id {
                self.effects.extend(
                    (was_free && job.limit != Reach::FULL).then_some(Effect::Mark(id, Stage::Held)),
                );
                self.effects.extend(due.map(|due| Effect::Move(id, due)));
            }
        }
    }

    /// Of those that may begin, the one that has waited longest.
    ///
    /// Each interrupts only once, so that two cannot keep ending each other.
    pub fn next(
        &mut self,
        clocks: &Clocks,
        settings: &BrainSettings,
        is_free_for: impl Fn(Form) -> bool,
    ) -> Option<Order> {
        let rank = |job: &Job| {
            let since = job.waiting_since(clocks)?;
            let is_urgent = job.attempts.progress.is_none() && job.interrupts(settings);
            (is_urgent || is_free_for(job.form())).then_some((!is_urgent, since))
        };
        let ranked = self.jobs.iter_mut().filter_map(|job| Some((rank(job)?, job)));
        let (_, job) = ranked.min_by_key(|(rank, _)| *rank)?;
        let news = if job.attempts.progress.is_none() { "has fired" } else { "goes on" };
        self.effects.push(Effect::Report(Activity::Event, format!("The {} {news}.", job.id)));
        if let (JobId::Schedule(id), None) = (&job.id, job.attempts.progress) {
            self.effects.push(Effect::Mark(*id, Stage::Begun));
        }
        Some(job.begin(clocks, settings))
    }

    /// The robot has answered an order.
    pub fn settle(&mut self, id: &JobId, answer: Answer, now: &Moment) {
        if let Some(job) = self.jobs.iter_mut().find(|job| job.id == *id && job.attempts.is_in_hand)
            && let Some(ending) = job.attempts.end(job.form(), answer, now.is_estopped, &now.clocks)
        {
            self.end(id, ending, &now.clocks);
        }
    }

    fn end(&mut self, id: &JobId, ending: Ending, clocks: &Clocks) {
        let Some(job) = self.jobs.iter_mut().find(|job| job.id == *id) else { return };
        let comes_again = job.reset(clocks);
        if let JobId::Schedule(id) = id {
            self.effects.push(Effect::End(*id, job.plan.due));
        }
        self.effects.extend(news_of(id, &job.plan, ending));
        self.jobs.retain(|job| comes_again || job.id != *id);
    }

    pub fn take_effects(&mut self) -> Vec<Effect> {
        std::mem::take(&mut self.effects)
    }
}

fn news_of(id: &JobId, Schedule { text, is_script, .. }: &Schedule, ending: Ending) -> Vec<Effect> {
    let (mishap, owns_up) = match &ending {
        Ending::Done => return Vec::new(),
        Ending::Dropped => {
            let news = format!("The {id} is dropped: it was stopped, or is no longer called for.");
            return vec![Effect::Report(Activity::Event, news)];
        }
        Ending::Mishap(mishap) => (mishap.as_str(), *is_script),
        Ending::Missed(mishap) => (*mishap, false),
    };
    let news = format!("The {id} {mishap}: {text}");
    let words = format!("Say that what was scheduled {mishap}. It was: {text}");
    let told = [Effect::Report(Activity::Error, news.clone()), Effect::Notify(news)];
    told.into_iter().chain(owns_up.then_some(Effect::OwnUp(words))).collect()
}
