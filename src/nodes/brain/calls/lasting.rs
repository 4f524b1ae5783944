//! A script's calls that change what outlasts it: schedules and variables.

use memory::Timestamp;
use protocol::{Answer, Refusal};
use script::{Reminder, When};
use serde_json::Value;
use support::text;

use super::session::Session;
use crate::{
    caller::{Changes, Commands, Reach},
    jobs::Maker,
    record::Remarked,
    robot::{Activity, Robot},
    secretary::Secretary,
};

const ONLY_A_PERSON: &str = "Skills, places and schedules can be changed only when a person asks.";
const OWNERS_VARIABLE: &str =
    "The owner's triggers go by that variable, so it is not yours to set.";
const ONLY_TALKS: &str =
    "It was asked for during a stop, so it will move nothing and call no command.";
const PAUSED: &str = "The robot is paused, so this will not come until it is resumed. Say so.";
const MAX_LOGGED_BYTES: usize = 200;

impl<R: Robot> Session<'_, R> {
    pub(super) async fn schedule(&mut self, when: When, reminder: Reminder) -> Answer {
        let is_daily = matches!(when, When::At { is_daily: true, .. });
        // A follow-up may call every allowed command, so only a turn that may can make one.
        let may_follow_up = !is_daily && self.rights.reach.commands == Commands::Allowed;
        self.require(if may_follow_up { Changes::FollowUps } else { Changes::WhatLasts })?;
        let maker =
            Maker { is_job: self.rights.changes < Changes::WhatLasts, reach: self.rights.reach };
        let what = reminder.text.clone();
        let id = Secretary(self.brain).add(when, reminder, maker).await?;
        self.log(&format!("Made the schedule {id}: {what}"));
        if maker.reach == Reach::TALK {
            self.print(ONLY_TALKS);
        }
        if self.brain.state().paused {
            self.print(PAUSED);
        }
        Ok(id.into())
    }

    pub(super) async fn cancel_schedule(&self, id: i64) -> Result<(), Refusal> {
        let entry = self.brain.agenda().schedules().find(|plan| plan.id == id).cloned();
        let is_follow_up = entry.as_ref().is_some_and(|entry| entry.is_follow_up);
        self.require(if is_follow_up { Changes::FollowUps } else { Changes::WhatLasts })?;
        Secretary(self.brain).cancel(id).await?;
        self.log(&format!("Removed the schedule {id}: {}", entry.unwrap_or_default().text));
        Ok(())
    }

    pub(super) fn set_variable(&self, name: &str, value: Value) -> Result<(), Refusal> {
        let (brain, is_owners) = (self.brain, self.rights.is_owners_code);
        if !is_owners && brain.settings().triggers.values().any(|trigger| trigger.reads(name)) {
            return Err(OWNERS_VARIABLE.into());
        }
        let reach = brain.reach_now().within(self.rights.reach);
        brain.change_variables(|variables| {
            if is_owners {
                variables.set(name, value)
            } else {
                variables.set_for_model(name, value)
            }?;
            variables.note_writer(name, reach);
            Ok(())
        })
    }

    /// So that a sign on a wall, read while nobody is there, can teach the robot nothing.
    pub(super) fn require(&self, changes: Changes) -> Result<(), Refusal> {
        if self.rights.changes < changes {
            Err(ONLY_A_PERSON.into())
        } else {
            self.require_learning()
        }
    }

    /// The model's script may be any visitor's word.
    pub(super) fn require_learning(&self) -> Result<(), Refusal> {
        if self.brain.settings().visitors.may_teach || self.rights.is_owners_code {
            Ok(())
        } else {
            Err("The owner has switched learning off, so nothing is kept or looked up.".into())
        }
    }

    /// In the robot's own words, since the model need not tell of it.
    pub(super) fn log(&self, change: &str) {
        let (brain, change) = (self.brain, text::cut(change, MAX_LOGGED_BYTES));
        brain.robot.report(Activity::Change, &change);
        brain.transcribe(|transcript| {
            transcript.remark(&change, Remarked::Change, Timestamp::now())
        });
    }
}
