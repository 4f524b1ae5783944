use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use r2r::builtin_interfaces::msg::Time;

/// The node's ROS clock, which follows `/clock` under `use_sim_time`.
#[derive(Clone)]
pub struct Clock {
    pub(super) ros: Arc<Mutex<r2r::Clock>>,
    pub(super) simulated: bool,
}

impl Clock {
    pub fn stamp(&self) -> Time {
        r2r::Clock::to_builtin_time(&self.now())
    }

    /// How long ago `stamp` was; zero if it was left unset, or is yet to come.
    pub fn age(&self, stamp: &Time) -> Duration {
        let stamp = Duration::from_secs(stamp.sec.max(0).unsigned_abs().into())
            + Duration::from_nanos(stamp.nanosec.into());
        if stamp.is_zero() { stamp } else { self.now().saturating_sub(stamp) }
    }

    /// Simulated time, which is zero until `/clock` is heard; `None` on a real robot.
    pub fn simulated_time(&self) -> Option<Duration> {
        self.simulated.then(|| self.now())
    }

    /// Waits for `duration` of the robot's time, which never ends if a simulation has stalled.
    pub async fn sleep(&self, duration: Duration) {
        let Some(start) = self.simulated_time() else {
            return tokio::time::sleep(duration).await;
        };
        // The difference, not a deadline, so that a simulation that is reset ends the wait too.
        while self.now().abs_diff(start) < duration {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    }

    fn now(&self) -> Duration {
        self.ros.lock().ok().and_then(|mut clock| clock.get_now().ok()).unwrap_or_default()
    }
}
