use std::time::Duration;

use protocol::movement::{LEASE_TERM, LeaseId, Mandate};

/// The right to move the robot. An id that has once stopped being valid never is again.
#[derive(Default)]
pub struct Lease {
    held: Option<(LeaseId, Duration)>,
    pub mandate: Mandate,
    /// The last that was taken from its holder by a halt.
    halted: Option<LeaseId>,
}

impl Lease {
    pub fn grant(&mut self, id: LeaseId, now: Duration) {
        self.held = Some((id, now + LEASE_TERM));
    }

    pub fn renew(&mut self, id: LeaseId, now: Duration) -> bool {
        let is_valid = self.is_valid(id, now);
        if is_valid {
            self.grant(id, now);
        }
        is_valid
    }

    pub fn is_valid(&self, id: LeaseId, now: Duration) -> bool {
        self.held.is_some_and(|(holder, expiry)| holder == id && now < expiry)
    }

    pub fn is_held(&self) -> bool {
        self.held.is_some()
    }

    pub fn has_run_out(&self, now: Duration) -> bool {
        self.held.is_some_and(|(_, expiry)| now >= expiry)
    }

    pub fn halt(&mut self) {
        self.halted = self.held.take().map(|(id, _)| id).or(self.halted);
    }

    pub fn was_halted(&self, id: LeaseId) -> bool {
        self.halted == Some(id)
    }

    pub fn end(&mut self) {
        self.held = None;
    }
}
