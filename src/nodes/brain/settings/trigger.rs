//! A job that the owner's file sets.

use std::time::Duration;

use memory::Schedule;
use params::Reader;
use serde_json::json;

use crate::causes::{EVENT_FORMS, Event, time_of_day};

const COOLDOWN: &str = "The least time between two firings on an event. 0: a comparison with send \
    fires five times at will, and then every 5 minutes.";
const CATCH_UP: &str = "How late it may still be done in full, as after a power cut.";
/// After this long, nobody expects the robot to act on a job any more.
pub const STALE: Duration = Duration::from_secs(300);

#[derive(Clone, PartialEq)]
pub struct Trigger {
    /// It is not due yet.
    pub plan: Schedule,
    pub skill: Option<String>,
    pub interrupts: bool,
    pub cooldown: Duration,
    pub catch_up: Duration,
}

impl Trigger {
    pub fn read(p: &mut Reader) -> Self {
        let when = p.optional_text("when", "", "An event or a comparison, as in Schedule.when.");
        let at = p.optional_text("at", "", "In its place: a time of day, such as 18:00.");
        let send = p.optional_text("send", "", "A request for the model.");
        let skill = p.optional_text("skill", "", "In its place: a skill to run, with no model.");
        let daily = at.as_deref().and_then(time_of_day).map(|time| time.to_string());
        p.require("when", when.is_some() != at.is_some(), "given, or else at, and not both");
        p.require(
            "when",
            when.as_deref().is_none_or(|text| Event::parse(text).is_ok()),
            EVENT_FORMS,
        );
        p.require("at", at.is_none() || daily.is_some(), "a time of day, such as \"18:00\"");
        p.require("send", send.is_some() != skill.is_some(), "given, or else skill, and not both");
        let script = skill.as_ref().map(|name| format!("Skills.run({});", json!(name)));
        let (is_script, text) = (script.is_some(), script.or(send).unwrap_or_default());
        Self {
            plan: Schedule { text, is_script, daily, event: when, ..Schedule::default() },
            skill,
            interrupts: p.flag("interrupt", false, "Whether it ends the request that is running."),
            cooldown: p.seconds("cooldown_seconds", 0.0, 0.0..=86400.0, COOLDOWN),
            catch_up: p.seconds("catch_up_seconds", STALE.as_secs_f64(), 1.0..=86400.0, CATCH_UP),
        }
    }

    pub fn reads(&self, variable: &str) -> bool {
        self.plan
            .event
            .iter()
            .flat_map(|text| Event::parse(text))
            .any(|event| event.reads(variable))
    }
}
