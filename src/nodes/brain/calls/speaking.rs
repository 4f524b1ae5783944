//! Speaking: sentence after sentence, through the speak script if the user has one.

use std::{convert::Infallible, time::Duration};

use anyhow::{Result, bail};
use lease::Hold;
use protocol::{Refusal, movement::Mandate};
use script::Runner;
use tokio::time::{Instant, sleep};

use super::session::Session;
use crate::{
    brain::{Brain, Sentence, now},
    caller::{Allowance, Caller, Commands, Reach, Rights},
    mind::Event,
    reply,
    robot::{Activity, Robot},
};

const LONGEST_DEFERENCE: Duration = Duration::from_secs(15);

pub struct Speaker<'a, R>(pub &'a Brain<R>);

impl<R: Robot> Speaker<'_, R> {
    /// Has `voice` synthesise a sentence whose turn has not come yet.
    pub fn prepare(&self, sentence: &str) {
        if self.0.settings().speak_script.is_none() {
            self.0.robot.prepare_speech(sentence);
        }
    }

    /// Returns before it has been heard, unless there is a speak script. That shares `hold`, if given.
    pub async fn begin_to_say(&self, sentence: &str, hold: Option<&Hold<'_, R::Mover>>) {
        let brain = self.0;
        let Some(script) = brain.settings().speak_script.clone() else {
            return brain.speech.queue(sentence, false);
        };
        self.let_people_finish().await;
        self.record(sentence);
        let set_in_script = |is_in_script| {
            brain.speech.is_in_script.set(is_in_script);
            brain.announce_change();
        };
        set_in_script(true);
        let _ended = scopeguard::guard(false, set_in_script);
        let run = Box::pin(run_speak_script(brain, &script, hold));
        if let Some(Err(error)) = brain.speech.hushed().run_until_cancelled(run).await {
            brain.robot.report(Activity::Error, &format!("The speak script failed: {error}"));
        }
    }

    /// Returns when it has been heard, and all before it.
    pub async fn say(&self, sentence: &str) {
        self.begin_to_say(sentence, None).await;
        self.0.speech.finish().await;
    }

    pub async fn run(self) -> Infallible {
        loop {
            let speak = async |Sentence { text, is_recorded }| {
                if !is_recorded {
                    self.let_people_finish().await;
                    self.record(&text);
                }
                self.0.robot.speak(&text).await;
            };
            self.0.speech.with_next(speak).await;
        }
    }

    /// To speak now would deafen the microphone, and cut their request in two.
    async fn let_people_finish(&self) {
        let deadline = Instant::now() + LONGEST_DEFERENCE;
        while self.0.robot.is_someone_speaking() && Instant::now() < deadline {
            sleep(Duration::from_millis(50)).await;
        }
    }

    fn record(&self, sentence: &str) {
        self.0.keep_variable(&self.0.settings().variables.response, sentence);
        self.0.speech.record(sentence, now());
        self.0.tell(Event::Spoke(sentence.into()));
        self.0.robot.report(Activity::Speech, sentence);
    }
}

/// Fails if the budget allows no further call, which the robot says the first time.
pub async fn check_budget(brain: &Brain<impl Robot>, allowance: Allowance) -> Result<()> {
    let Some(exhausted) = brain.ledger.exhausted(allowance, &brain.settings()).await? else {
        return Ok(());
    };
    if let Some(speech) = exhausted.speech {
        brain.notify_of_fault(&exhausted.error).await;
        Speaker(brain).begin_to_say(&speech, None).await;
    }
    bail!(exhausted.error)
}

/// Within another script, it must share that one's `hold`: a second would end the first.
async fn run_speak_script<R: Robot>(
    brain: &Brain<R>,
    source: &str,
    hold: Option<&Hold<'_, R::Mover>>,
) -> Result<(), Refusal> {
    let limits = brain.settings().script;
    // It is the owner's, and may be the robot's only voice, so every turn may call its commands.
    let reach = Reach { commands: Commands::Allowed, ..brain.reach_now() };
    let rights = Rights { reach, ..Caller::Impulse.rights(Mandate::MustStay) };
    let own_hold = Hold::new(brain.robot.motion(), reach.mandate.unwrap_or_default());
    let mut session =
        Session { is_speak_script: true, ..Session::new(brain, hold.unwrap_or(&own_hold), rights) };
    own_hold.during(Runner::default().run(source, limits, &mut session)).await.map(drop)
}

impl<R: Robot> Session<'_, R> {
    pub(super) async fn say(&mut self, text: &str, waits: bool) -> Result<(), Refusal> {
        self.said_bytes += text.len();
        if self.said_bytes > self.max_bytes {
            return Err(
                format!("A script may say at most {} bytes. Say less.", self.max_bytes).into()
            );
        }
        for sentence in reply::sentences(text, self.brain.settings().persona.language.clone()) {
            if self.is_speak_script {
                self.brain.speech.queue(&sentence, true);
            } else {
                Speaker(self.brain).prepare(&sentence);
                Speaker(self.brain).begin_to_say(&sentence, Some(self.hold)).await;
            }
        }
        if waits {
            self.brain.speech.finish().await;
        }
        Ok(())
    }
}
