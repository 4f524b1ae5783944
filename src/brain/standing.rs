//! Whether the robot may act unasked, and how things have been going.

use std::{cell::Cell, path::Path};

use anyhow::{Context, Result};

use super::{
    Brain,
    inbox::Unfinished,
    robot::{Activity, Robot},
};
use crate::{files, memory::Origin, states::BrainState};

const PAUSE_FILE: &str = "paused.json";

#[derive(Default)]
pub struct Standing {
    is_paused: Cell<bool>,
    requests: Cell<u64>,
    successes: Cell<u64>,
    failures: Cell<u64>,
    failures_in_a_row: Cell<u32>,
}

impl Standing {
    /// A file that cannot be read may have said paused.
    pub fn load(data_dir: &Path) -> Self {
        let is_paused = files::read_json(&data_dir.join(PAUSE_FILE)).unwrap_or(Some(true));
        if is_paused == Some(true) {
            tracing::warn!(
                "The robot is paused, as in an earlier run. To resume, call brain/pause with false."
            );
        }
        Self { is_paused: is_paused.unwrap_or_default().into(), ..Self::default() }
    }

    pub fn count_request(&self) {
        self.requests.update(|count| count + 1);
    }

    pub fn count_success(&self) {
        self.successes.update(|count| count + 1);
        self.failures_in_a_row.set(0);
    }

    pub fn count_failed_script(&self) {
        self.failures.update(|count| count + 1);
    }

    pub fn count_failed_request(&self) {
        self.count_failed_script();
        self.failures_in_a_row.update(|count| count.saturating_add(1));
    }
}

impl<R: Robot> Brain<R> {
    pub(super) async fn pause(&self, is_paused: bool) -> Result<()> {
        self.standing.is_paused.set(is_paused);
        if is_paused {
            self.cancel("The robot was paused.");
        }
        self.state_changed.notify_one();
        self.robot.report(Activity::Event, if is_paused { "Paused." } else { "Resumed." });
        // One at a time, so that the file ends with the last word.
        let _in_turn = self.storing_pause.lock().await;
        let file = self.data_dir.join(PAUSE_FILE);
        let stored =
            tokio::task::spawn_blocking(move || files::write_json(&file, &is_paused)).await?;
        stored.context("It is in force, but will not outlast a restart")
    }

    /// `drives` checks this too, but on news that may be a moment old.
    pub(super) fn may_act_unasked(&self) -> Result<(), Unfinished> {
        if self.standing.is_paused.get() {
            Err(Unfinished::Busy("The robot is paused."))
        } else if self.robot.is_someone_speaking() {
            Err(Unfinished::Busy("Someone is speaking."))
        } else {
            Ok(())
        }
    }

    /// On whose behalf the goal would be taken up.
    pub(super) fn goals_origin(&self) -> Origin {
        let is_asked = self.task.borrow().goal.as_ref().is_some_and(|goal| goal.is_asked);
        if is_asked { Origin::Errand } else { Origin::Robot }
    }

    pub(super) fn state(&self) -> BrainState {
        let standing = &self.standing;
        BrainState {
            name: self.settings().persona.name.clone(),
            busy: self.inbox.borrow().is_busy(),
            paused: standing.is_paused.get(),
            speaking: self.speech.is_in_script.get(),
            goal: self
                .task
                .borrow()
                .goal
                .as_ref()
                .map(|goal| goal.text.clone())
                .unwrap_or_default(),
            goal_is_asked: self.goals_origin() == Origin::Errand,
            emotion: self.emotion.borrow().clone(),
            requests: standing.requests.get(),
            successes: standing.successes.get(),
            failures: standing.failures.get(),
            failures_in_a_row: standing.failures_in_a_row.get(),
        }
    }
}
