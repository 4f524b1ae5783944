//! Gives the robot each job when it is due, and keeps the schedules on disk.

use std::{collections::BTreeMap, convert::Infallible, time::Duration};

use anyhow::Result;
use memory::Schedule;
use protocol::{Refusal, brain::Form};
use script::{Reminder, When};
use strum::IntoEnumIterator;
use support::{Mark, data_files};
use tokio::{task::spawn_blocking, time::timeout};

use crate::{
    brain::{Brain, Ticket, now},
    caller::{Caller, Reach},
    jobs::{Agenda, Effect, JobId, Maker, Moment, Order, Stage, Standing},
    mind::{Request, Source},
    robot::{Activity, Robot},
};

const TICK: Duration = Duration::from_millis(100);
const TRIGGERS_FILE: &str = "triggers.json";
const NEEDS_MODEL: &str =
    "A scheduled text is a request to the robot's model, so schedule a function.";

pub struct Secretary<'a, R>(pub &'a Brain<R>);

impl<R: Robot> Secretary<'_, R> {
    pub async fn add(&self, when: When, reminder: Reminder, maker: Maker) -> Result<i64, Refusal> {
        let brain = self.0;
        if reminder.form == Form::Words {
            let has_model = brain.models.require(&brain.settings()).await;
            has_model.map_err(|no_model| format!("{NEEDS_MODEL} {no_model}"))?;
        }
        let draft = self.consult(|agenda, now| agenda.draft(&when, reminder, maker, now))?;
        let stored = brain
            .memory
            .with(move |store| Ok(Schedule { id: store.add_schedule(&draft)?, ..draft }));
        let (stored, id) = stored.await.map(|stored| (stored.clone(), stored.id))?;
        self.complain(self.clear_marks(id));
        self.consult(|agenda, now| agenda.add(stored, &when, maker, now));
        brain.announce_change();
        Ok(id)
    }

    pub async fn cancel(&self, id: i64) -> Result<(), Refusal> {
        self.0.memory.with(move |store| store.forget_schedule(id)).await?;
        match self.0.agenda().keep_schedules(|other| other != id) {
            true => Ok(()),
            false => {
                Err(format!("There is no schedule {id}. Schedule.list() returns them.").into())
            }
        }
    }

    /// After the store has lost some.
    pub async fn drop_forgotten(&self) -> Result<()> {
        let kept = self.0.memory.with(|store| store.schedules()).await?;
        self.0.agenda().keep_schedules(|id| kept.iter().any(|plan| plan.id == id));
        Ok(())
    }

    pub async fn run(self) -> Infallible {
        let (brain, mut tickets) = (self.0, BTreeMap::<JobId, Ticket>::new());
        self.complain(self.restore().await);
        self.complain(self.restore_triggers());
        let mut stored = brain.agenda().earlier.clone();
        loop {
            brain
                .wait_until(|| !brain.agenda().is_empty() || !brain.settings().triggers.is_empty())
                .await;
            brain.notice_estop();
            let order = self.consult(|agenda, now| self.advance(agenda, &mut tickets, now));
            // Made before the wait for the disk, so that a stop during it counts.
            let request = order.map(|order| (order.id.clone(), self.request(order)));
            let effects = brain.agenda().take_effects();
            for effect in effects {
                self.complain(self.carry_out(effect).await);
            }
            let standings = brain.agenda().standings();
            if standings != stored {
                stored = standings.clone();
                self.complain(self.store_triggers(standings).await);
            }
            match request {
                Some((id, request)) => drop(tickets.insert(id, brain.submit(request))),
                None => drop(timeout(TICK, brain.changed()).await),
            }
        }
    }

    fn advance(
        &self,
        agenda: &mut Agenda,
        tickets: &mut BTreeMap<JobId, Ticket>,
        now: &Moment,
    ) -> Option<Order> {
        let (brain, settings) = (self.0, self.0.settings());
        tickets.retain(|id, ticket| {
            ticket.try_answer().map(|answer| agenda.settle(id, answer, now)).is_none()
        });
        agenda.follow(&settings.triggers, now);
        agenda.tick(now);
        if now.is_paused {
            return None;
        }
        let is_free_for =
            |form| brain.mind().is_free_for(form) && !brain.robot.is_someone_speaking();
        agenda.next(&now.clocks, &settings, is_free_for)
    }

    fn request(&self, Order { id, form, text, terms, limit }: Order) -> Request {
        let source = matches!(id, JobId::Trigger(_))
            .then(|| Source { name: id.to_string(), interrupts: terms.interrupts });
        Request { source, ..self.0.request(Caller::Job(terms), form, text, now()).within(limit) }
    }

    async fn restore(&self) -> Result<()> {
        for stored in self.0.memory.with(|store| store.schedules()).await? {
            let id = stored.id;
            let is_marked = |stage| self.mark(id, stage).is_set();
            self.consult(|agenda, now| agenda.restore(stored, is_marked, now));
        }
        Ok(())
    }

    /// They are for this start alone: a trigger that is added again later has missed nothing.
    fn restore_triggers(&self) -> Result<()> {
        let file = self.0.data_dir.join(TRIGGERS_FILE);
        if self.0.settings().triggers.is_empty() {
            return data_files::remove(&file);
        }
        self.0.agenda().earlier = data_files::read_json(&file)?.unwrap_or_default();
        Ok(())
    }

    async fn store_triggers(&self, standings: BTreeMap<String, Standing>) -> Result<()> {
        let file = self.0.data_dir.join(TRIGGERS_FILE);
        spawn_blocking(move || data_files::write_json(&file, &standings)).await?
    }

    async fn carry_out(&self, effect: Effect) -> Result<()> {
        let (brain, memory) = (self.0, &self.0.memory);
        let set = async |id, stage| {
            let mark = self.mark(id, stage);
            spawn_blocking(move || mark.set()).await?
        };
        match effect {
            Effect::Move(id, due) => memory.with(move |store| store.move_schedule(id, due)).await?,
            Effect::Mark(id, stage) => set(id, stage).await?,
            Effect::End(id, next) => {
                let stored = memory.with(move |store| match next {
                    Some(due) => store.move_schedule(id, due),
                    None => store.forget_schedule(id),
                });
                match stored.await {
                    Ok(()) => self.clear_marks(id)?,
                    Err(failure) => set(id, Stage::Done).await.map_err(|_| failure)?,
                }
            }
            Effect::Report(activity, text) => brain.robot.report(activity, &text),
            Effect::Notify(text) => brain.notify_of_fault(&text).await,
            Effect::OwnUp(text) => {
                let is_new = brain.agenda().schedules().all(|plan| plan.text != text);
                if is_new && brain.models.is_there(&brain.settings()).await {
                    let reminder = Reminder { form: Form::Words, text };
                    // It only talks, or the model could run the script with rights that it was denied.
                    let maker = Maker { is_job: false, reach: Reach::TALK };
                    self.add(When::After(Duration::ZERO), reminder, maker).await?;
                }
            }
        }
        Ok(())
    }

    fn consult<T>(&self, work: impl FnOnce(&mut Agenda, &Moment) -> T) -> T {
        let brain = self.0;
        let now = Moment {
            clocks: brain.robot.clocks(),
            senses: brain.robot.senses(),
            is_estopped: brain.mind().stops.is_estopped(),
            is_paused: brain.mind().is_held_or_paused(),
            variables: &|name| brain.variable(name),
            reach_behind: &|event| brain.variables().reach_behind(event),
        };
        work(&mut brain.agenda(), &now)
    }

    fn mark(&self, id: i64, stage: Stage) -> Mark {
        Mark::new(&self.0.data_dir, &format!("schedule-{id}.{stage}"))
    }

    fn clear_marks(&self, id: i64) -> Result<()> {
        Stage::iter().try_for_each(|stage| self.mark(id, stage).clear())
    }

    fn complain(&self, stored: Result<()>) {
        if let Err(failure) = stored {
            let fault = format!("A job may be lost or repeated after a restart. {failure:#}");
            self.0.robot.report(Activity::Fault, &fault);
        }
    }
}
