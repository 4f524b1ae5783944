//! Turns requests into model calls, and replies into actions.
//!
//! Everything here runs on one thread, so state is shared through cells, never across an await.

mod budget;
mod compaction;
mod cycle;
mod hold;
mod inbox;
mod models;
pub mod node;
mod perform;
mod prompt;
mod reply;
mod robot;
mod session;
mod skills;
mod task;
mod variables;

use std::{
    cell::{Cell, RefCell},
    path::Path,
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::Result;
use inbox::{IfBusy, Inbox, Ticket, Unfinished};
use robot::{Activity, Robot};
use serde_json::Value;
use tokio::sync::{Mutex, Notify, watch};

use crate::{
    commands::BridgeCall,
    config::brain::BrainSettings,
    memory::{Memory, Origin, Skill, Spent, Timestamp},
    model::Meter,
};

pub struct Brain<R> {
    robot: R,
    settings: watch::Receiver<Arc<BrainSettings>>,
    models: models::Models,
    prompts: prompt::Prompts,
    memory: Memory,
    /// From the user's files.
    supplied_skills: Vec<Skill>,
    inbox: RefCell<Inbox>,
    inbox_changed: Notify,
    task: RefCell<task::Task>,
    budget: RefCell<budget::Budget>,
    variables: RefCell<variables::Variables>,
    /// What the model has yet to be told of its last reply.
    results: RefCell<Vec<String>>,
    /// What the running request has said.
    spoken: RefCell<Vec<String>>,
    emotion: RefCell<String>,
    request_tokens: Cell<u64>,
    last_request: Cell<Instant>,
    last_movement: Cell<Option<Instant>>,
    history_grew: Notify,
    compacting: Mutex<()>,
    cycling: Mutex<()>,
    /// Tokens and own calls that could not be stored yet.
    unaccounted: Cell<(u64, u32)>,
}

impl<R: Robot> Brain<R> {
    fn new(
        robot: R,
        settings: watch::Receiver<Arc<BrainSettings>>,
        memory: Memory,
        supplied_skills: Vec<Skill>,
        data_dir: &Path,
    ) -> Result<Self> {
        let models = models::Models::new(&settings.borrow(), data_dir)?;
        Ok(Self {
            robot,
            settings,
            models,
            prompts: prompt::Prompts::new()?,
            memory,
            supplied_skills,
            inbox: RefCell::default(),
            inbox_changed: Notify::new(),
            task: RefCell::default(),
            budget: RefCell::default(),
            variables: RefCell::default(),
            results: RefCell::default(),
            spoken: RefCell::default(),
            emotion: RefCell::default(),
            request_tokens: Cell::default(),
            last_request: Cell::new(Instant::now()),
            last_movement: Cell::default(),
            history_grew: Notify::new(),
            compacting: Mutex::default(),
            cycling: Mutex::default(),
            unaccounted: Cell::default(),
        })
    }

    fn submit(&self, text: &str, origin: Origin, if_busy: IfBusy) -> Result<Ticket, Unfinished> {
        let ticket = self.with_inbox(|inbox| inbox.submit(text, origin, if_busy))?;
        if origin == Origin::Person {
            self.last_request.set(Instant::now());
        }
        Ok(ticket)
    }

    /// Ends all that is running or waiting. Nothing resumes.
    fn cancel(&self, why: &'static str) {
        self.with_inbox(|inbox| inbox.cancel_all(why));
        self.task.take();
    }

    async fn reset_memory(&self, forget_soul: bool) -> Result<()> {
        // A running request would write the erased conversation's next line.
        self.cancel("The memory was reset.");
        let _between_cycles = self.cycling.lock().await;
        self.models.main.forget_last_body();
        self.results.take();
        let names = &self.settings().variables;
        for name in [&names.request, &names.response] {
            self.variables.borrow_mut().keep(name, "");
        }
        self.memory.with(move |store| store.reset(forget_soul)).await?;
        if forget_soul && !self.robot.bridge().state.places.is_empty() {
            self.robot
                .call(BridgeCall::ForgetAll, false, |_| {})
                .await
                .map_err(anyhow::Error::msg)?;
        }
        Ok(())
    }

    /// A watched topic is a variable too.
    fn variable(&self, name: &str) -> Option<Value> {
        let reading =
            self.robot.bridge().state.readings.into_iter().find(|reading| reading.name == name);
        let watched = reading
            .map(|reading| serde_json::from_str(&reading.value).unwrap_or(reading.value.into()));
        watched.or_else(|| self.variables.borrow().get(name).cloned())
    }

    fn since_last_request(&self) -> Duration {
        self.last_request.get().elapsed()
    }

    fn settings(&self) -> Arc<BrainSettings> {
        self.settings.borrow().clone()
    }

    fn with_inbox<T>(&self, change: impl FnOnce(&mut Inbox) -> T) -> T {
        self.inbox_changed.notify_waiters();
        change(&mut self.inbox.borrow_mut())
    }

    async fn wait_until(&self, condition: impl Fn(&Inbox) -> bool) {
        while !condition(&self.inbox.borrow()) {
            self.inbox_changed.notified().await;
        }
    }

    fn say(&self, sentence: &str) {
        self.variables.borrow_mut().keep(&self.settings().variables.response, sentence);
        self.spoken.borrow_mut().push(sentence.into());
        self.robot.report(Activity::Speech, sentence);
    }

    /// Moves what is on the meter into the day's spending.
    async fn account(&self, meter: &Meter, origin: Origin) -> Result<()> {
        let own_calls = meter.calls.take() * u32::from(origin == Origin::Robot);
        self.owe(meter.tokens.take(), own_calls);
        let spent = self.spent().await?;
        self.robot.report_usage(self.request_tokens.get(), spent);
        Ok(())
    }

    /// Fails while spending cannot be stored, so that a full disk is no way round the budget.
    async fn spent(&self) -> Result<Spent> {
        let (tokens, own_calls) = self.unaccounted.take();
        let spent = self.memory.with(move |store| {
            if (tokens, own_calls) != (0, 0) {
                store.spend(tokens, own_calls, Timestamp::now())?;
            }
            store.spent(Timestamp::now())
        });
        spent.await.inspect_err(|_| self.owe(tokens, own_calls))
    }

    fn owe(&self, tokens: u64, own_calls: u32) {
        self.unaccounted.update(|owed| (owed.0 + tokens, owed.1 + own_calls));
    }
}
