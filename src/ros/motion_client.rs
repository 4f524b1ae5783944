//! `motion`, as those who move the robot reach it.

use std::time::Duration;

use anyhow::Result;
use r2r::autonomous_ai::srv::{Lease, Move};

use super::{
    Client, Node,
    motion_messages::{self, ACQUIRE, LEASE_SERVICE, MOVE_SERVICE, RELEASE, RENEW},
};
use crate::{
    body::{Command, LeaseId, Outcome, Renewal},
    hold::Mover,
};

const LEASE_PATIENCE: Duration = Duration::from_secs(1);
const NO_MOTION: &str = "The motion node does not answer, so the robot cannot move. Start it.";

pub struct MotionClient {
    node: Node,
    lease: Client<Lease::Service>,
    moves: Client<Move::Service>,
}

impl MotionClient {
    pub async fn new(node: &Node) -> Result<Self> {
        let (lease, moves) = (node.client(LEASE_SERVICE).await?, node.client(MOVE_SERVICE).await?);
        Ok(Self { node: node.clone(), lease, moves })
    }

    async fn call_lease(&self, operation: u8, lease: u64) -> Result<(LeaseId, Renewal), String> {
        let response = self.lease.call(&Lease::Request { operation, lease }, LEASE_PATIENCE).await;
        motion_messages::held(response.map_err(|_| NO_MOTION)?)
    }
}

impl Mover for MotionClient {
    async fn acquire(&self) -> Result<LeaseId, String> {
        Ok(self.call_lease(ACQUIRE, 0).await?.0)
    }

    async fn renew(&self, lease: LeaseId) -> Result<Renewal, String> {
        Ok(self.call_lease(RENEW, lease.get()).await?.1)
    }

    fn release(&self, lease: LeaseId) {
        self.lease.notify(&Lease::Request { operation: RELEASE, lease: lease.get() });
    }

    async fn command(&self, lease: LeaseId, command: Command, patience: Duration) -> Outcome {
        let response =
            self.moves.call(&motion_messages::move_request(lease, command), patience).await;
        motion_messages::outcome(response.map_err(|_| NO_MOTION)?)
    }

    async fn sleep(&self, duration: Duration) {
        self.node.clock.sleep(duration).await;
    }
}
