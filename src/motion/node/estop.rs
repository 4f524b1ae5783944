//! The emergency stop's services and latch.

use std::convert::Infallible;

use anyhow::{Result, anyhow, bail};
use r2r::std_srvs::srv::Trigger;
use tracing::{error, info, warn};

use super::Motion;
use crate::{
    motion::latch::Latches,
    ros::{
        names::{ESTOP_SERVICE, RELEASE_ESTOP_SERVICE},
        respond,
    },
};

impl Motion {
    /// The robot stops before anything is logged or stored.
    pub(super) fn estop(&self, cause: &str) {
        let was_estopped = self.control.borrow().is_estopped();
        self.control.borrow_mut().estop(self.now());
        self.tick();
        self.announce();
        if !was_estopped {
            warn!("Emergency stop ({cause}). To move again, call motion/release_estop.");
        }
    }

    pub(super) async fn serve_estop(&self) -> Result<Infallible> {
        let mut stops = self.node.service::<Trigger::Service>(ESTOP_SERVICE).await?;
        let mut releases = self.node.service::<Trigger::Service>(RELEASE_ESTOP_SERVICE).await?;
        let answer =
            |request, success, message| respond(request, Trigger::Response { success, message });
        loop {
            tokio::select! {
                biased;
                Some(request) = stops.recv() => {
                    self.estop("motion/estop was called");
                    answer(request, true, self.store_estop().await);
                }
                () = self.button_pressed.notified() => {
                    self.estop("the button was pressed");
                    self.store_estop().await;
                }
                Some(request) = releases.recv() => match self.release_estop().await {
                    Ok(()) => answer(request, true, "Released.".into()),
                    Err(failure) => answer(request, false, format!("{failure:#}")),
                },
            }
        }
    }

    async fn store_estop(&self) -> String {
        match self.on_disk(Latches::engage).await {
            Ok(()) => "Stopped.".into(),
            Err(failure) => {
                let message =
                    format!("Stopped, but the stop would not outlast a restart: {failure:#}");
                error!("{message}");
                message
            }
        }
    }

    async fn release_estop(&self) -> Result<()> {
        self.control.borrow().may_release_estop(self.now()).map_err(|reason| anyhow!(reason))?;
        self.on_disk(Latches::release).await?;
        let released = self.control.borrow_mut().release_estop(self.now());
        if let Err(reason) = released {
            self.store_estop().await;
            bail!(reason);
        }
        self.announce();
        info!("The emergency stop is released.");
        Ok(())
    }
}
