//! Passing a person's request on to `brain`, which refuses one that is old or from before a stop.

use std::time::Duration;

use anyhow::Result;
use protocol::requests::Submit;
use serde::Deserialize;
use tokio::time::Instant;

use super::{Act, Console};
use crate::tickets::Life;

/// Transcribing can take longer than `brain`'s tickets last. Of what came earlier, the console's own
/// knowledge of stops must do.
const OLDEST_TICKET: Duration = Duration::from_secs(4);

#[derive(Deserialize)]
pub struct Message {
    text: String,
    #[serde(default)]
    is_spoken: bool,
}

impl Console {
    pub(super) async fn send(&self, act: Act<Message>) -> Result<()> {
        if !act.what.is_spoken {
            let asked = self.asked(&act, Life::Usual)?;
            return self.submit(act.what.text, None, asked).await;
        }
        let spoken = self.asked(&act, Life::Long)?;
        let asked = spoken + spoken.elapsed().saturating_sub(OLDEST_TICKET);
        self.robot.unless_stopped(spoken, self.submit(act.what.text, None, asked)).await
    }

    pub(super) async fn submit(
        &self,
        text: String,
        script: Option<String>,
        asked: Instant,
    ) -> Result<()> {
        let robot = &self.robot;
        let ticket = robot.unless_stopped(asked, robot.ticket(asked)).await?;
        Ok(robot.ask_while(&robot.brain, Submit { text, script, ticket }).await?)
    }
}
