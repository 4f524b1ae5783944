//! What `motion` leaves behind it at each moment, in case that is its last.

use std::convert::Infallible;

use anyhow::Result;
use ros::Graph;
use tokio::time::sleep;

use super::{GRAPH_POLL, Motion};
use crate::{
    control::Control,
    settings::MotionSettings,
    vigil::{Brake, RESTING_BEAT},
};

impl Motion {
    /// Before a tick's commands go out.
    pub(super) fn leave_word(&self, control: &Control) {
        let brakes = self.brakes(control);
        // At rest the beat is left to `pulse`, which also vouches for the thread that hears stops.
        let is_moving = brakes.iter().any(|brake| brake.message.is_some());
        if self.was_moving.replace(is_moving) || is_moving {
            self.watchdog.beat(&brakes);
        }
        for (name, note) in &self.servo_notes {
            note.keep(control.joints.unreported_rest(name, &control.settings));
        }
    }

    /// Only a joint that has a home can move with no report of its position.
    pub(super) async fn watch_servo_drivers(&self, settings: &MotionSettings) -> Result<()> {
        if settings.joints.values().all(|joint| joint.home.is_none()) {
            return Ok(());
        }
        let graph = Graph::join(&self.node.name, &self.node.namespace)?;
        let own = format!("{}/{}", self.node.namespace, self.node.name);
        loop {
            for ((name, note), output) in self.servo_notes.iter().zip(self.controllers.values()) {
                let mut drivers = graph.subscribers(&output.resolved)?;
                drivers.retain(|(node, _)| *node != own);
                if note.meet_drivers(drivers) {
                    self.control.borrow_mut().joints.forget_commands(name, settings);
                }
            }
            sleep(GRAPH_POLL).await;
        }
    }

    pub(super) async fn pulse(&self) -> Result<Infallible> {
        loop {
            self.watchdog.keep_running();
            self.beat();
            sleep(RESTING_BEAT).await;
            self.node.spin_once_more().await?;
        }
    }

    pub(super) fn beat(&self) {
        self.watchdog.beat(&self.brakes(&self.control.borrow()));
    }

    fn brakes(&self, control: &Control) -> Vec<Brake> {
        let (frame, is_needed) =
            (&control.settings.base.frame, control.base.needs_zeros(self.now()));
        (self.controllers.iter())
            .filter_map(|(name, output)| output.brake(control.joints.ending(name)))
            .chain(self.wheels.as_ref().and_then(|wheels| wheels.brake(frame, is_needed)))
            .collect()
    }
}
