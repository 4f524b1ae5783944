//! Speaking: sentence after sentence, through the speak script if the user has one.

use std::{
    cell::{Cell, RefCell},
    collections::VecDeque,
    convert::Infallible,
    time::Duration,
};

use tokio::{
    sync::watch,
    time::{Instant, sleep},
};
use tokio_util::sync::CancellationToken;

use super::{
    Brain,
    robot::{Activity, Robot},
};
use crate::hold::Hold;

const LONGEST_DEFERENCE: Duration = Duration::from_secs(15);

#[derive(Clone)]
struct Sentence {
    text: String,
    /// The speak script has it spoken, so it is on record already.
    is_recorded: bool,
}

#[derive(Default)]
pub struct Speech {
    /// The first is being spoken. Bounded by the limits on a reply's size and on a script's speech.
    queue: watch::Sender<VecDeque<Sentence>>,
    hushed: RefCell<CancellationToken>,
    pub is_in_script: Cell<bool>,
}

impl<R: Robot> Brain<R> {
    /// Has `voice` synthesise a sentence whose turn has not come yet.
    pub(super) fn prepare_to_say(&self, sentence: &str) {
        if self.settings().speak_script.is_none() {
            self.robot.prepare_speech(sentence);
        }
    }

    /// Returns before it has been heard, unless there is a speak script. That shares `hold`, if given.
    pub(super) async fn begin_to_say(&self, sentence: &str, hold: Option<&Hold<'_, R::Mover>>) {
        let Some(script) = self.settings().speak_script.clone() else {
            return self.queue_speech(sentence, false);
        };
        self.let_people_finish().await;
        self.record_speech(sentence);
        let set_in_script = |is_in_script| {
            self.speech.is_in_script.set(is_in_script);
            self.state_changed.notify_one();
        };
        set_in_script(true);
        let _ended = scopeguard::guard(false, set_in_script);
        let hushed = self.speech.hushed.borrow().clone();
        let run = Box::pin(self.run_speak_script(&script, hold));
        if let Some(Err(error)) = hushed.run_until_cancelled(run).await {
            self.robot.report(Activity::Error, &format!("The speak script failed: {error}"));
        }
    }

    pub(super) async fn say(&self, sentence: &str) {
        self.begin_to_say(sentence, None).await;
        self.finish_speaking().await;
    }

    pub(super) fn queue_speech(&self, text: &str, is_recorded: bool) {
        self.speech
            .queue
            .send_modify(|queue| queue.push_back(Sentence { text: text.into(), is_recorded }));
    }

    pub(super) async fn finish_speaking(&self) {
        drop(self.speech.queue.subscribe().wait_for(VecDeque::is_empty).await);
    }

    pub(super) fn hush(&self) {
        self.speech.hushed.take().cancel();
        self.speech.queue.send_replace(VecDeque::new());
        self.robot.hush();
    }

    pub(super) async fn keep_speaking(&self) -> Infallible {
        let mut queue = self.speech.queue.subscribe();
        loop {
            let next = queue
                .wait_for(|queue| !queue.is_empty())
                .await
                .ok()
                .and_then(|queue| queue.front().cloned());
            let Some(Sentence { text, is_recorded }) = next else { continue };
            let hushed = self.speech.hushed.borrow().clone();
            let speak = async {
                if !is_recorded {
                    self.let_people_finish().await;
                    self.record_speech(&text);
                }
                self.robot.speak(&text).await;
            };
            hushed.run_until_cancelled(speak).await;
            if !hushed.is_cancelled() {
                self.speech.queue.send_modify(|queue| drop(queue.pop_front()));
            }
        }
    }

    /// To speak now would deafen the microphone, and cut their request in two.
    async fn let_people_finish(&self) {
        let deadline = Instant::now() + LONGEST_DEFERENCE;
        while self.robot.is_someone_speaking() && Instant::now() < deadline {
            sleep(Duration::from_millis(50)).await;
        }
    }

    fn record_speech(&self, sentence: &str) {
        self.variables.borrow_mut().keep(&self.settings().variables.response, sentence);
        self.spoken.borrow_mut().push(sentence.into());
        self.robot.report(Activity::Speech, sentence);
    }
}
