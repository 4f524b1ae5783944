//! What each of a script's calls does.

mod approaching;
mod commands;
mod company;
mod finding;
mod lasting;
mod places;
mod session;
mod sightings;
mod skills;
mod space;
mod speaking;

use std::time::Duration;

use lease::Hold;
use protocol::{
    Answer,
    brain::ScriptOutput,
    commands::CommandKind,
    navigation::Question,
    requests::{Ask, Zoom},
};
use script::{Call, Host, Runner};
use serde_json::{Value, json};
pub use session::Session;
pub use speaking::{Speaker, check_budget};
use support::text;

use crate::{
    brain::Brain,
    caller::Rights,
    mind::{Progress, ScriptReport},
    robot::{Activity, Robot},
};

const FOUND_PASSAGES: u32 = 4;

pub async fn run_script(
    brain: &Brain<impl Robot>,
    runner: &mut Runner,
    source: &str,
    rights: Rights,
) -> ScriptReport {
    brain.reach(Progress::Acting).await;
    let limits = brain.settings().script;
    brain.robot.report(Activity::Script, &text::cut(source, limits.source_bytes));
    let hold = Hold::new(brain.robot.motion(), rights.reach.mandate.unwrap_or_default());
    let mut session = Session::new(brain, &hold, rights);
    let mut returned = None;
    let run = async {
        returned = runner.run(source, limits, &mut session).await?;
        session.come_to_rest().await
    };
    let error = hold.during(run).await.err().map(|error| text::cut(&error, limits.output_bytes));
    let has_moved = hold.has_moved() || session.has_progressed;
    let printed = session.output.clone();
    returned.as_ref().inspect(|value| session.print(&format!("Result: {}", value.text)));
    let output = ScriptOutput { printed, value: returned.map(|value| value.json) };
    let report = ScriptReport { told: session.output, output, error, has_moved };
    drop(hold);
    if let Some(error) = &report.error {
        brain.robot.report(Activity::Error, &format!("The script failed: {error}"));
    }
    runner.prepare(limits);
    report
}

impl<R: Robot> Host for Session<'_, R> {
    async fn is_action(&self, call: &Call) -> bool {
        match call {
            Call::Bridge(call) => {
                matches!(self.command_kind(call).await, Ok((CommandKind::Action, _)))
            }
            Call::GoTo(_) => self.has_nav2(),
            Call::SearchHome(_) => true,
            _ => false,
        }
    }

    async fn call(&mut self, call: Call, time_left: Duration) -> Answer {
        match call {
            Call::Journey(journey) => return self.run_journey(journey, time_left).await,
            Call::Ask(question) => {
                if let Question::Locate(point, _) = question
                    && !self.rights.is_owners_code
                {
                    self.brain.transcribe(|transcript| transcript.point(point));
                }
                return Ok(self.brain.robot.ask_navigator(Ask { question }).await?);
            }
            Call::GoTo(destination) => return self.travel(destination, time_left).await,
            Call::BeAt(name) => self.be_at(name).await?,
            Call::RememberPlace(name) => self.remember_place(name).await?,
            Call::ForgetPlace(name) => self.forget_place(name).await?,
            Call::Saw(name, target) => {
                self.require_learning()?;
                self.saw(name, target).await?;
            }
            Call::Gone(name, sought) => {
                self.require_learning()?;
                self.gone(name, sought).await?;
            }
            Call::SearchDocuments(words) => {
                return Ok(json!(self.brain.library.search(&words, FOUND_PASSAGES)?));
            }
            Call::PlaySound(name) => {
                let wav = self.brain.library.sound(&name).await?;
                self.brain.speech.finish().await;
                self.brain.robot.play(wav).await;
            }
            Call::Where(words) => return self.where_is(&words).await.map(Value::from),
            Call::Find(words) => return self.find(&words, time_left).await,
            Call::FindAll(words) => return self.find_all(&words).await,
            Call::SearchHome(words) => return self.search_home(&words).await,
            Call::Approach(sought, gap) => return self.approach(sought, gap, time_left).await,
            Call::Schedule(when, reminder) => return self.schedule(when, reminder).await,
            Call::ListSchedules => return Ok(self.brain.list_schedules()),
            Call::CancelSchedule(id) => self.cancel_schedule(id).await?,
            Call::Zoom(point) => self.brain.robot.ask(Zoom { point }).await?,
            Call::Bridge(call) => return self.call_bridge(call).await,
            Call::SkillSource(name) => {
                return self.skill_source(&name).await.map(Value::from);
            }
            Call::SaveSkill { name, description, source } => {
                self.save_skill(memory::Skill { name, description, source }).await?;
            }
            Call::ForgetSkill(name) => self.forget_skill(name).await?,
            Call::Move(command) => return self.command(command).await,
            Call::Sleep(duration) => self.hold.sleep(duration).await?,
            Call::Print(line) => self.print(&line),
            Call::Question(text, patience) => return self.question(&text, patience).await,
            Call::Notify { text, wants_picture } => return self.notify(text, wants_picture).await,
            Call::Say { text, waits } => self.say(&text, waits).await?,
            Call::GetVar(name) => return Ok(json!(self.brain.variable(&name))),
            Call::SetVar(name, value) => self.set_variable(&name, value)?,
            Call::Search(words) => {
                self.require_learning()?;
                return Ok(json!(self.brain.memory.with(move |store| store.search(&words)).await?));
            }
        }
        Ok(Value::Null)
    }
}
