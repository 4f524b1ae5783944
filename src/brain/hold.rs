//! `brain`'s side of the lease on the robot's movement.

use std::{cell::Cell, time::Duration};

use tokio::{sync::watch, time::sleep};

use super::robot::Robot;
use crate::body::{Command, LEASE_TERM, LeaseId, Outcome};

/// Taken with the first command, and released when dropped, which stops the robot.
pub struct Hold<'a, R: Robot> {
    robot: &'a R,
    patience: Duration,
    lease: watch::Sender<Option<LeaseId>>,
    fault: watch::Sender<Option<String>>,
    has_moved: Cell<bool>,
}

impl<'a, R: Robot> Hold<'a, R> {
    pub fn new(robot: &'a R, patience: Duration) -> Self {
        Self {
            robot,
            patience,
            lease: Default::default(),
            fault: Default::default(),
            has_moved: Cell::new(false),
        }
    }

    /// Renews the lease for as long as `work` runs. A lease that is lost ends the work: it is never
    /// taken again, so a script cannot go on from a stop as if nothing had happened.
    pub async fn during<T>(
        &self,
        work: impl Future<Output = Result<T, String>>,
    ) -> Result<T, String> {
        tokio::select! {
            result = work => result,
            lost = self.renew_until_lost() => Err(lost),
        }
    }

    pub async fn command(&self, command: Command) -> Outcome {
        let lease = self.take().await?;
        self.robot.command(lease, command, self.patience).await
    }

    /// While the lease is held, no reflex moves a joint.
    pub async fn take(&self) -> Result<LeaseId, String> {
        self.take_fault()?;
        let held = *self.lease.borrow();
        let lease = match held {
            Some(lease) => lease,
            None => self.robot.acquire().await?,
        };
        self.lease.send_replace(Some(lease));
        Ok(lease)
    }

    /// Ends early, saying why, if a move that was left running is halted.
    pub async fn sleep(&self, duration: Duration) -> Result<(), String> {
        let mut fault = self.fault.subscribe();
        tokio::select! {
            () = self.robot.sleep(duration) => {}
            _ = fault.wait_for(Option::is_some) => {}
        }
        self.take_fault()
    }

    pub fn has_moved(&self) -> bool {
        self.has_moved.get()
    }

    fn take_fault(&self) -> Result<(), String> {
        self.fault.send_replace(None).map_or(Ok(()), Err)
    }

    async fn renew_until_lost(&self) -> String {
        let taken =
            self.lease.subscribe().wait_for(Option::is_some).await.ok().and_then(|lease| *lease);
        let Some(lease) = taken else { return std::future::pending().await };
        loop {
            sleep(LEASE_TERM / 6).await;
            match self.robot.renew(lease).await {
                Ok(renewal) => {
                    self.has_moved.update(|has_moved| has_moved || renewal.has_moved);
                    if renewal.fault.is_some() {
                        self.fault.send_replace(renewal.fault);
                    }
                }
                Err(lost) => return lost,
            }
        }
    }
}

impl<R: Robot> Drop for Hold<'_, R> {
    fn drop(&mut self) {
        if let Some(lease) = *self.lease.borrow() {
            self.robot.release(lease);
        }
    }
}
