//! Keeps the agenda on disk, and gives the robot each entry when it is due.

use std::{cell::RefCell, convert::Infallible, time::Duration};

use anyhow::Result;
use jiff::ZonedDateTime;
use memory::{Origin, Schedule};
use protocol::{Refusal, guests::Form};
use rustix::time::{ClockId, clock_gettime};
use script::When;
use serde_json::Value;
use tokio::{
    sync::Notify,
    time::{Instant, sleep},
};

use crate::{
    agenda::{Agenda, Clocks},
    brain::Brain,
    mind::{Request, Unfinished},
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
    pub taken_up: Notify,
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

    pub async fn add(&self, when: When, text: String) -> Result<i64, Refusal> {
        let (brain, clocks, senses) = (self.0, clocks(), self.0.robot.senses());
        if let Err(no_model) = brain.models.require(&brain.settings()).await {
            return Err(format!("A schedule is a request to the robot's model. {no_model}").into());
        }
        let draft =
            self.agenda().draft(&when, text, &clocks, senses, &|name| brain.variable(name))?;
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
            never = self.deliver() => never,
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

    async fn deliver(&self) -> Infallible {
        let (brain, mut retry, mut not_before) = (self.0, FIRST_RETRY, Instant::now());
        loop {
            self.pause().await;
            let due = self.agenda().due(&clocks());
            let Some(due) =
                due.filter(|_| Instant::now() >= not_before && !brain.robot.is_someone_speaking())
            else {
                continue;
            };
            if !brain.models.is_there(&brain.settings()).await {
                not_before = Instant::now() + FIRST_RETRY;
                continue;
            }
            // A small model that reads of scheduling schedules it again.
            let (id, text) =
                (due.id, if brain.settings().model.small { due.text } else { due.explained() });
            let taken_up = brain.reminders.taken_up.notified();
            // Counted as done from the model's first word, so that a crash in its script cannot repeat it.
            let ending = tokio::select! {
                biased;
                () = taken_up => Ok(()),
                answer = brain.submit(Request::new(Form::Words, text, Origin::Robot)).answer() => answer.ending,
            };
            match ending {
                Ok(()) => {
                    retry = FIRST_RETRY;
                    let next = self.agenda().complete(id, &clocks());
                    self.report(
                        brain
                            .memory
                            .with(move |store| {
                                next.map_or_else(
                                    || store.forget_schedule(id),
                                    |due| store.move_schedule(id, due),
                                )
                            })
                            .await,
                    );
                }
                Err(Unfinished::Busy(_)) => {}
                Err(Unfinished::Cancelled(_)) => not_before = Instant::now() + FIRST_RETRY,
                Err(_) => (not_before, retry) = (Instant::now() + retry, LAST_RETRY.min(retry * 2)),
            }
        }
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
