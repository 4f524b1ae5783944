//! Tells how long a request from the console was on its way, with no clock that both ends share.

use std::time::Duration;

/// Shorter than anyone waits for the answer to a request.
const TICKET_LIFE: Duration = Duration::from_secs(5);
/// Tickets stay below 2^53, which JavaScript counts to exactly.
const FIRST_TICKETS: std::ops::Range<u64> = 0..1 << 52;

/// They count the milliseconds of a run from a random number, so none is good in another run.
pub struct Tickets {
    first: u64,
}

impl Tickets {
    pub fn new(rng: &mut fastrand::Rng) -> Self {
        Self { first: rng.u64(FIRST_TICKETS) }
    }

    pub fn issue(&self, uptime: Duration) -> u64 {
        self.first + uptime.as_millis() as u64
    }

    pub fn is_fresh(&self, ticket: u64, uptime: Duration) -> bool {
        let issued = ticket.checked_sub(self.first).map(Duration::from_millis);
        issued.and_then(|issued| uptime.checked_sub(issued)).is_some_and(|age| age < TICKET_LIFE)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ticket_is_good_for_five_seconds_of_its_own_run() {
        let mut rng = fastrand::Rng::with_seed(testing::seed());
        let (run, next_run) = (Tickets::new(&mut rng), Tickets::new(&mut rng));
        let ticket = run.issue(Duration::from_secs(1));
        let is_fresh_in = |run: &Tickets| {
            [0, 1000, 5999, 6000].map(|ms| run.is_fresh(ticket, Duration::from_millis(ms)))
        };
        assert_eq!(is_fresh_in(&run), [false, true, true, false]);
        assert_eq!(is_fresh_in(&next_run), [false; 4]);
        assert!(!run.is_fresh(0, Duration::ZERO) && !run.is_fresh(u64::MAX, Duration::ZERO));
    }
}
