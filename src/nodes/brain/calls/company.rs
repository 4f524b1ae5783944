//! A script's calls that reach people: a question to whoever is there, and a notice to the owner.

use std::time::Duration;

use memory::Timestamp;
use protocol::{Answer, sight::Picture};
use serde_json::json;
use tokio::time::{sleep, timeout};

use super::session::Session;
use crate::{
    mind::{Event, Progress},
    notices::{Author, Notice},
    robot::Robot,
};

/// For an answer that has begun in time to end, and to be transcribed.
const FINISHING: (Duration, Duration) = (Duration::from_secs(30), Duration::from_millis(50));
const DELIVERY: Duration = Duration::from_secs(10);
/// ntfy makes an attachment of a message of over 4096 bytes.
const MAX_NOTICE_BYTES: usize = 2000;

const NO_ADDRESS: &str =
    "The notice has reached no phone, because notify.url is not set. It is on brain/notices.";
const WAITING: &str = "The notice has not got through yet. The robot keeps trying.";

impl<R: Robot> Session<'_, R> {
    pub(super) async fn question(&mut self, text: &str, patience: Duration) -> Answer {
        if self.is_speak_script {
            return Err("The speak script cannot ask.".into());
        }
        let brain = self.brain;
        brain.tell(Event::Asking(true));
        let _asking = scopeguard::guard(Event::Asking(false), |ended| brain.tell(ended));
        self.say(text, true).await?;
        let wait = async {
            sleep(patience).await;
            while brain.robot.is_someone_speaking() {
                sleep(FINISHING.1).await;
            }
        };
        tokio::select! {
            _ = timeout(patience + FINISHING.0, wait) => {}
            () = brain.wait_until(|| brain.mind().reply().is_some()) => {}
        }
        let reply = json!(brain.mind().reply());
        Ok(reply)
    }

    /// True once the owner's server has taken it.
    pub(super) async fn notify(&mut self, text: String, wants_picture: bool) -> Answer {
        if text.trim().is_empty() || text.len() > MAX_NOTICE_BYTES {
            return Err(format!("A notice must be 1 to {MAX_NOTICE_BYTES} bytes long.").into());
        }
        let (brain, mut notice) = (self.brain, Notice::new(Author::Script, text, Timestamp::now()));
        if wants_picture {
            match brain.robot.capture(Picture::Single, Duration::ZERO).await {
                Ok(snapshot) => notice.picture = Some(snapshot.jpeg),
                Err(why) => self.print(&format!("The notice goes without a picture. {why}")),
            }
        }
        let id = brain.notify(notice).await?;
        // A job that is interrupted from here on must not begin again, and send it twice.
        brain.reach(Progress::Commanding).await;
        if brain.settings().notify_url.is_none() {
            self.print(NO_ADDRESS);
            return Ok(false.into());
        }
        let delivered = brain.wait_until(|| !brain.post.outbox().is_waiting(id));
        let is_delivered = timeout(DELIVERY, delivered).await.is_ok();
        if !is_delivered {
            self.print(WAITING);
        }
        Ok(is_delivered.into())
    }
}
