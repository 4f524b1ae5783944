//! Keeps the agenda on disk, and gives the robot each entry when it is due.

use std::{cell::RefCell, convert::Infallible, pin::pin, time::Duration};

use anyhow::Result;
use jiff::ZonedDateTime;
use memory::{Origin, Schedule};
use protocol::{Refusal, guests::Form};
use rustix::time::{ClockId, clock_gettime};
use script::{Reminder, When};
use serde_json::Value;
use tokio::{
    sync::Notify,
    time::{Instant, sleep},
};

use crate::{
    agenda::{Agenda, Clocks, Due},
    brain::Brain,
    mind::{Answer, Request, Unfinished},
    robot::{Activity, Robot},
};

const TICK: Duration = Duration::from_millis(250);
/// After a model call that failed, or one that the budget refused.
const FIRST_RETRY: Duration = Duration::from_secs(5);
const LAST_RETRY: Duration = Duration::from_secs(300);

#[derive(Default)]
pub struct Reminders {
    agenda: RefCell<Agenda>,
    added: Notify,
    /// The model has begun to speak or act.
    pub model_began: Notify,
    /// A scheduled one.
    pub script_began: Notify,
}

pub struct Secretary<'a, R>(pub &'a Brain<R>);

pub fn clocks() -> Clocks {
    // Unlike `Instant`, it goes on while the computer sleeps.
    let steady = Duration::try_from(clock_gettime(ClockId::Boottime)).unwrap_or_default();
    Clocks { wall: ZonedDateTime::now(), steady }
}

impl<R: Robot> Secretary<'_, R> {
    fn agenda(&self) -> std::cell::RefMut<'_, Agenda> {
        self.0.reminders.agenda.borrow_mut()
    }

    pub fn list(&self) -> Value {
        self.agenda().list(&clocks())
    }

    pub async fn add(&self, when: When, reminder: Reminder) -> Result<i64, Refusal> {
        let (brain, clocks, senses) = (self.0, clocks(), self.0.robot.senses());
        if reminder.form == Form::Words
            && let Err(no_model) = brain.models.require(&brain.settings()).await
        {
            return Err(format!("A scheduled text is a request to the robot's model, so schedule a function. {no_model}").into());
        }
        let draft =
            self.agenda().draft(&when, reminder, &clocks, senses, &|name| brain.variable(name))?;
        let stored = brain
            .memory
            .with(move |store| Ok(Schedule { id: store.add_schedule(&draft)?, ..draft }))
            .await?;
        let id = stored.id;
        self.agenda().add(stored, &when, &clocks, senses);
        brain.reminders.added.notify_waiters();
        Ok(id)
    }

    pub async fn cancel(&self, id: i64) -> Result<(), Refusal> {
        self.0.memory.with(move |store| store.forget_schedule(id)).await?;
        let was_there = self.agenda().remove(id);
        if was_there {
            Ok(())
        } else {
            Err(format!("There is no schedule {id}. Schedule.list() returns them.").into())
        }
    }

    pub fn forget_all(&self) {
        *self.agenda() = Agenda::default();
    }

    /// After the store has lost some.
    pub async fn drop_forgotten(&self) -> Result<()> {
        let kept = self.0.memory.with(|store| store.schedules()).await?;
        let known: Vec<_> = self.agenda().entries().iter().map(|entry| entry.id).collect();
        for id in known.into_iter().filter(|id| kept.iter().all(|entry| entry.id != *id)) {
            self.agenda().remove(id);
        }
        Ok(())
    }

    pub async fn run(&self) -> Infallible {
        match self.0.memory.with(|store| store.schedules()).await {
            Ok(entries) => *self.agenda() = Agenda::new(entries),
            failed => self.report(failed.map(drop)),
        }
        tokio::select! {
            never = self.watch() => never,
            never = self.deliver_texts() => never,
            never = self.run_scripts() => never,
        }
    }

    /// Beside the delivery, so that no event is missed during one.
    async fn watch(&self) -> Infallible {
        let brain = self.0;
        loop {
            self.pause().await;
            let changes =
                self.agenda().tick(&clocks(), brain.robot.senses(), &|name| brain.variable(name));
            for (id, due) in changes {
                self.report(brain.memory.with(move |store| store.move_schedule(id, due)).await);
            }
        }
    }

    async fn deliver_texts(&self) -> Infallible {
        let (brain, mut retry, mut not_before) = (self.0, FIRST_RETRY, Instant::now());
        loop {
            let due = self.next_due(Form::Words).await;
            if Instant::now() < not_before {
                continue;
            }
            if !brain.models.is_there(&brain.settings()).await {
                not_before = Instant::now() + FIRST_RETRY;
                continue;
            }
            // A small model that reads of scheduling schedules it again.
            let (id, text) =
                (due.id, if brain.settings().model.small { due.text } else { due.explained() });
            match self.hand_over(id, Form::Words, text).await {
                Ok(_) => retry = FIRST_RETRY,
                Err(Unfinished::Busy(_)) => {}
                Err(Unfinished::Cancelled(_)) => not_before = Instant::now() + FIRST_RETRY,
                Err(_) => (not_before, retry) = (Instant::now() + retry, LAST_RETRY.min(retry * 2)),
            }
        }
    }

    /// Apart from the texts, so that none waits for a model that is down.
    async fn run_scripts(&self) -> Infallible {
        loop {
            let Due { id, text, is_stale, .. } = self.next_due(Form::Script).await;
            if is_stale {
                self.complete(id).await;
                self.own_up("was not run, because its time is long past", &text).await;
                continue;
            }
            match self.hand_over(id, Form::Script, text.clone()).await {
                Ok(Answer { ending: Err(Unfinished::Failed(_)), .. }) => {
                    self.own_up("has failed", &text).await;
                }
                // Whoever stopped it does not want to hear of it.
                Ok(Answer { ending: Err(Unfinished::Cancelled(_)), .. }) => {
                    self.log("was stopped part-way", &text);
                }
                Ok(_) | Err(Unfinished::Busy(_) | Unfinished::Cancelled(_)) => {}
                Err(refusal) => {
                    self.complete(id).await;
                    self.own_up(&format!("was refused ({refusal})"), &text).await;
                }
            }
        }
    }

    async fn next_due(&self, form: Form) -> Due {
        loop {
            self.pause().await;
            let due = self.agenda().due(form, &clocks());
            if let Some(due) = due.filter(|_| !self.0.robot.is_someone_speaking()) {
                return due;
            }
        }
    }

    /// Fails if the robot never began on it, in which case it is still due.
    async fn hand_over(&self, id: i64, form: Form, text: String) -> Result<Answer, Unfinished> {
        let taken_up = match form {
            Form::Words => self.0.reminders.model_began.notified(),
            Form::Script => self.0.reminders.script_began.notified(),
        };
        let mut answer = pin!(self.0.submit(Request::new(form, text, Origin::Robot)).answer());
        // Counted as done from the start, so that a crash in its script cannot repeat it.
        tokio::select! {
            biased;
            () = taken_up => {
                self.complete(id).await;
                Ok(answer.await)
            }
            answer = &mut answer => {
                answer.ending.clone()?;
                self.complete(id).await;
                Ok(answer)
            }
        }
    }

    async fn complete(&self, id: i64) {
        let next = self.agenda().complete(id, &clocks());
        let stored = self.0.memory.with(move |store| match next {
            Some(due) => store.move_schedule(id, due),
            None => store.forget_schedule(id),
        });
        self.report(stored.await);
    }

    /// Someone is counting on the script, so the model, if there is one, is to tell them.
    async fn own_up(&self, mishap: &str, source: &str) {
        let brain = self.0;
        self.log(mishap, source);
        if brain.models.is_there(&brain.settings()).await {
            let text = format!("Say that what was scheduled {mishap}. It was: {source}");
            let told = self.add(When::After(Duration::ZERO), Reminder { form: Form::Words, text });
            self.report(told.await.map(drop).map_err(Into::into));
        }
    }

    fn log(&self, mishap: &str, source: &str) {
        self.0.robot.report(Activity::Error, &format!("A scheduled script {mishap}: {source}"));
    }

    async fn pause(&self) {
        while self.agenda().entries().is_empty() {
            self.0.reminders.added.notified().await;
        }
        sleep(TICK).await;
    }

    fn report(&self, stored: Result<()>) {
        if let Err(failure) = stored {
            self.0.robot.report(
                Activity::Fault,
                &format!("A schedule may be lost or repeated after a restart. {failure:#}"),
            );
        }
    }
}
