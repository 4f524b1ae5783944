//! When the page's user asked for something, with no clock that the browser and the robot share.
//!
//! The page fetches a ticket just before it sends a request, and takes off the milliseconds that the
//! request has waited in the page.

use std::time::Duration;

use anyhow::{Context, Result};
use tokio::time::Instant;

const LATE: &str = "The request was not carried out: it took too long on its way, or the console restarted. Send it again.";

/// How old a request may be when it arrives.
#[derive(Clone, Copy)]
pub enum Life {
    Usual,
    /// For one that waits for the robot first: speech for its transcriber, a slider for its last move.
    Long,
}

pub struct Tickets {
    started: Instant,
    /// Random, so that no ticket is good in another run. JavaScript counts exactly to 2^53.
    first: u64,
}

impl Tickets {
    pub fn new(started: Instant, rng: &mut fastrand::Rng) -> Self {
        Self { started, first: rng.u64(..1 << 52) }
    }

    pub fn issue(&self, now: Instant) -> u64 {
        self.first + (now - self.started).as_millis() as u64
    }

    /// With no ticket, a request counts as asked `now`.
    pub fn asked(&self, ticket: Option<u64>, life: Life, now: Instant) -> Result<Instant> {
        let Some(ticket) = ticket else { return Ok(now) };
        let life = Duration::from_secs(match life {
            Life::Usual => 5,
            Life::Long => 60,
        });
        let age = self.issue(now).checked_sub(ticket).map(Duration::from_millis);
        let age = age.filter(|age| ticket >= self.first && *age < life);
        age.and_then(|age| now.checked_sub(age)).context(LATE)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ticket_tells_when_it_was_asked_unless_it_is_old_or_of_another_run() {
        let (start, mut rng) = (Instant::now(), fastrand::Rng::with_seed(1));
        let at = |seconds| start + Duration::from_secs(seconds);
        let (run, next_run) = (Tickets::new(start, &mut rng), Tickets::new(start, &mut rng));
        let waited = |seconds: u64| Some(run.issue(at(10)) - seconds * 1000);

        assert_eq!(run.asked(waited(3), Life::Usual, at(11)).ok(), Some(at(7)));
        assert_eq!(run.asked(waited(8), Life::Long, at(11)).ok(), Some(at(2)));
        assert_eq!(run.asked(None, Life::Usual, at(11)).ok(), Some(at(11)));
        assert!(run.asked(waited(8), Life::Usual, at(11)).is_err());
        assert!(next_run.asked(waited(0), Life::Long, at(11)).is_err());
        for ticket in [waited(11), Some(0), Some(u64::MAX)] {
            assert!(run.asked(ticket, Life::Long, at(11)).is_err(), "{ticket:?}");
        }
    }
}
