//! Moves the base, joints and lights, within limits that no script can change.

mod base;
mod control;
mod joints;
mod latch;
mod lease;
pub mod node;
#[cfg(test)]
mod tests;

use std::time::Duration;

/// One reading of both clocks.
#[derive(Clone, Copy, Debug, Default)]
pub struct Now {
    /// Never stalls or jumps. Leases and sensors' ages run on it.
    pub steady: Duration,
    /// The time that the robot moves in: the same, or the simulation's.
    pub robot: Duration,
}

/// Follows a clock but never goes back, as a simulation's does when it is reset.
#[derive(Default)]
struct Monotonic {
    last_reading: Duration,
    time: Duration,
}

impl Monotonic {
    fn advance(&mut self, reading: Duration) -> Duration {
        self.time += reading.saturating_sub(std::mem::replace(&mut self.last_reading, reading));
        self.time
    }
}
