//! What becomes of a job from when it is due until it has ended.

use std::time::Duration;

use protocol::brain::Form;
use support::Backoff;

use crate::{
    causes::Clocks,
    mind::{Answer, Progress, Unfinished},
};

/// Whoever has interrupted a job may have more to say.
const BREATH: Duration = Duration::from_secs(3);
/// After a model call that failed, or one that the budget refused.
const RETRY: Backoff = Backoff::new(Duration::from_secs(5), Duration::from_secs(300));

pub enum Ending {
    Done,
    /// It was stopped, or is no longer called for.
    Dropped,
    Mishap(String),
    /// A mishap that only the owner need hear of.
    Missed(&'static str),
}

#[derive(Default)]
pub struct Attempts {
    /// The robot has it, and has not answered yet.
    pub is_in_hand: bool,
    /// The furthest that any has gone. `None` before the first.
    pub progress: Option<Progress>,
    /// The robot has been told to stop since it came due, or since the last one began.
    pub is_stopped: bool,
    pub was_stale: bool,
    /// Its lateness counts from here, if not from when it came due.
    pub renewed: Option<i64>,
    pub not_before: Duration,
    failures: u32,
}

impl Attempts {
    pub fn begin(&mut self, is_stale: bool) {
        self.was_stale |= is_stale;
        self.progress.get_or_insert(Progress::Thinking);
        (self.is_in_hand, self.is_stopped) = (true, false);
    }

    /// Why a script that is waiting must not begin. It cannot judge whether it is still wanted, as the
    /// model can, and it can only start from its beginning.
    pub fn bar_to_script(&self, is_stale: bool) -> Option<Ending> {
        let mishap = match self.progress {
            Some(_) if self.is_stopped => return Some(Ending::Dropped),
            Some(Progress::Commanding) => "was interrupted after it had called a command",
            _ if is_stale => "was not run, because its time is long past",
            _ => return None,
        };
        Some(Ending::Mishap(mishap.into()))
    }

    /// `None` if there is to be another.
    pub fn end(
        &mut self,
        form: Form,
        answer: Answer,
        is_estopped: bool,
        clocks: &Clocks,
    ) -> Option<Ending> {
        let Answer { ending, progress, reply, .. } = answer;
        (self.is_in_hand, self.progress) = (false, self.progress.max(Some(progress)));
        // Whoever stops it has heard enough. The emergency stop says nothing of that.
        let is_dismissed = self.is_stopped
            && !is_estopped
            && (!reply.is_empty() || progress == Progress::Commanding);
        let wait = match ending {
            Ok(()) => return Some(Ending::Done),
            Err(Unfinished::Refused(why)) => {
                return Some(Ending::Mishap(format!("was refused ({why})")));
            }
            Err(Unfinished::Failed(_)) if form == Form::Script => {
                return Some(Ending::Mishap("has failed".into()));
            }
            Err(Unfinished::Failed(_)) if progress > Progress::Thinking => {
                return Some(Ending::Missed("has failed part-way"));
            }
            Err(Unfinished::Failed(_)) => {
                self.failures = self.failures.saturating_add(1);
                RETRY.after(self.failures)
            }
            Err(Unfinished::Cancelled(_)) if is_dismissed => return Some(Ending::Dropped),
            Err(Unfinished::Cancelled(_)) => {
                self.renewed = Some(clocks.seconds());
                BREATH
            }
            Err(Unfinished::Busy(_)) => BREATH,
        };
        self.not_before = clocks.steady + wait;
        None
    }
}
