//! When the robot was last told to stop, and what that means for a request by when it was asked.

use std::time::{Duration, Instant};

use protocol::movement::Body;

/// How much later than its sender `brain` may learn of an emergency stop.
const NEWS: Duration = Duration::from_secs(1);
/// A request that comes this soon goes by the stop as it is: it may have been sent between the release and its news.
const PROMPT: Duration = Duration::from_millis(500);
/// `motion` numbers its stops in a row, from a random number at each start.
const UNSEEN_STOPS: u32 = 1000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estop {
    pub is_on: bool,
    pub number: u32,
}

impl From<&Body> for Estop {
    fn from(body: &Body) -> Self {
        Self { is_on: body.estopped, number: body.last_stop }
    }
}

#[derive(Default)]
pub struct Stops {
    stopped: Option<Instant>,
    /// The same, or when a stop word last stood among other words.
    warned: Option<Instant>,
    estop: Option<Estop>,
    released: Option<Instant>,
}

impl Stops {
    pub fn stop(&mut self, at: Instant) {
        self.stopped = self.stopped.max(Some(at));
        self.warn(at);
    }

    pub fn warn(&mut self, at: Instant) {
        self.warned = self.warned.max(Some(at));
    }

    pub fn has_heard(&self, estop: Estop) -> bool {
        self.estop == Some(estop)
    }

    /// If it has been pressed since the last news, even for a moment: the earliest that it can have been.
    pub fn hear(&mut self, estop: Estop, now: Instant) -> Option<Instant> {
        let (before, earliest) = (self.estop.replace(estop)?, now.checked_sub(NEWS).unwrap_or(now));
        let is_counted = (1..UNSEEN_STOPS).contains(&estop.number.wrapping_sub(before.number));
        let is_pressed = !before.is_on && (estop.is_on || is_counted);
        if !estop.is_on && (before.is_on || is_pressed) {
            self.released = Some(now);
        }
        is_pressed.then_some(earliest)
    }

    pub fn is_estopped(&self) -> bool {
        self.estop.is_some_and(|estop| estop.is_on)
    }

    pub fn was_estopped(&self, asked: Instant, now: Instant) -> bool {
        self.is_estopped() || (Some(asked) < self.released && now > asked + PROMPT)
    }

    pub fn has_stopped_since(&self, asked: Instant) -> bool {
        Some(asked) < self.stopped
    }

    pub fn last(&self) -> Option<Instant> {
        self.warned
    }

    /// Nothing that was asked then may begin to move, or be taken up again.
    pub fn has_called_off(&self, asked: Instant) -> bool {
        Some(asked) < self.warned
    }
}
