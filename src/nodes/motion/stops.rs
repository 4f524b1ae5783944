//! The order of stops and releases. They come on different channels, so it may not be the sender's.

use std::{collections::VecDeque, time::Duration};

/// A release that comes this soon after a stop may have been sent before it, whatever its sender's clock
/// says. A stop is answered only after this long, so a caller who waits for the answer is never in doubt.
pub const DOUBT: Duration = Duration::from_millis(100);
const REMEMBERED_PRESSES: usize = 256;

/// One stop, however often it is repeated: who sent it, and their clock's reading when they first did.
#[derive(Clone, PartialEq)]
pub struct Press {
    pub sender: String,
    pub time: Duration,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub struct StopNumber(pub u32);

#[derive(Default)]
pub struct Stops {
    last: StopNumber,
    last_at: Option<Duration>,
    presses: VecDeque<Press>,
}

impl Stops {
    /// `first` must be random, so that no release from before a restart fits a stop after it.
    pub fn starting_at(first: StopNumber) -> Self {
        Self { last: first, ..Self::default() }
    }

    /// False for a repeat.
    pub fn is_new(&mut self, press: Press) -> bool {
        let is_new = !self.presses.contains(&press);
        if is_new {
            self.presses.truncate(REMEMBERED_PRESSES);
            self.presses.push_front(press);
        }
        is_new
    }

    pub fn count(&mut self, now: Duration) {
        self.last.0 = self.last.0.wrapping_add(1);
        self.last_at = Some(now);
    }

    pub fn last(&self) -> StopNumber {
        self.last
    }

    /// The stop that a release which names none is taken to mean, unless that is in doubt.
    pub fn meant_by(&self, sent: Duration, now: Duration) -> Option<StopNumber> {
        self.last_at.is_none_or(|at| sent > at && now >= at + DOUBT).then_some(self.last)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_release_means_no_stop_that_came_after_it_was_sent() {
        let (mut stops, ms) = (Stops::default(), Duration::from_millis);
        stops.count(ms(1000));
        let is_meant = |(sent, now)| stops.meant_by(ms(sent), ms(now)).is_some();
        assert_eq!([(999, 9000), (1050, 1050), (1050, 1100)].map(is_meant), [false, false, true]);
    }
}
