//! Whether anybody is still there for a call that acts. A robot must not drive on for nobody.

use std::{
    sync::atomic::{AtomicBool, Ordering},
    time::Duration,
};

use tokio::{
    sync::Notify,
    time::{sleep, timeout},
};
use tokio_util::sync::CancellationToken;

/// A client that keeps the server waiting this long has gone.
pub const SILENCE: Duration = Duration::from_secs(5);
/// Claude Code puts a call in the background after two minutes, and from then on never cancels it.
pub const LONGEST_ACT: Duration = Duration::from_secs(110);

/// What is known of the client of one session.
#[derive(Default)]
pub struct Attendance {
    /// Cancelled when it has closed standard input.
    pub gone: CancellationToken,
    /// Notified while it does not read standard output.
    pub not_reading: Notify,
    has_answered_ping: AtomicBool,
}

impl Attendance {
    /// Returns when a client that has answered a ping before leaves one unanswered for `patience`.
    /// `ping` returns with the answer, whatever that is.
    pub async fn falls_silent<Answered: Future>(
        &self,
        patience: Duration,
        ping: impl Fn() -> Answered,
    ) {
        loop {
            sleep(patience / 5).await;
            if !self.has_answered_ping.load(Ordering::Relaxed) {
                ping().await;
                self.has_answered_ping.store(true, Ordering::Relaxed);
            } else if timeout(patience, ping()).await.is_err() {
                return;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::{cell::Cell, future::pending};

    use super::*;

    const PATIENCE: Duration = Duration::from_millis(5);

    /// How many pings a client that answers the first `answers` was sent, if it was given up.
    async fn pings_until_given_up(attendance: &Attendance, answers: u32) -> Option<u32> {
        let pings = Cell::new(0);
        let ping = async || {
            pings.update(|pings| pings + 1);
            if pings.get() > answers {
                pending::<()>().await;
            }
        };
        let outlasted = async {
            while pings.get() <= answers {
                sleep(PATIENCE).await;
            }
            sleep(PATIENCE * 10).await;
        };
        tokio::select! {
            biased;
            () = attendance.falls_silent(PATIENCE, ping) => Some(pings.get()),
            () = outlasted => None,
        }
    }

    #[tokio::test]
    async fn only_a_client_that_has_answered_a_ping_must_go_on_answering() {
        let attendance = Attendance::default();
        assert_eq!(pings_until_given_up(&attendance, 0).await, None);
        assert_eq!(pings_until_given_up(&attendance, 3).await, Some(4));
        assert_eq!(pings_until_given_up(&attendance, 0).await, Some(1), "in its next call too");
    }
}
