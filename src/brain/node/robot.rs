//! The other nodes, as `brain` reaches them over ROS.

use std::{sync::Arc, time::Duration};

use anyhow::Result;
use r2r::{
    autonomous_ai::{
        msg,
        srv::{CallCommand, Capture, KeepCall, Lease, Move},
    },
    std_msgs::msg as std_msgs,
};
use tokio::{
    sync::{broadcast, watch},
    time::{Instant, sleep, timeout},
};
use tracing::{error, info};

use crate::{
    body::{Body, Command, LeaseId, Outcome, Renewal},
    brain::robot::{Activity, Bridge, Robot},
    commands::{BridgeCall, BridgeState, CALL_TERM, Entry},
    memory::Spent,
    ros::{
        self, CAMERA_PROBLEM_TOPIC, CAPTURE_SERVICE, Client, Node, Publisher,
        bridge_messages::{self, CALL_SERVICE, CATALOG_TOPIC, KEEP_SERVICE, STATE_TOPIC},
        motion_messages::{self, ACQUIRE, LEASE_SERVICE, MOVE_SERVICE, RELEASE, RENEW},
        qos,
    },
    script::Answer,
    text,
};

/// A node whose heartbeat is older than this is gone.
const HEARTBEAT_TIMEOUT: Duration = Duration::from_secs(3);
const LEASE_PATIENCE: Duration = Duration::from_secs(1);
const CAPTURE_PATIENCE: Duration = Duration::from_secs(11);
const MAX_LOG_BYTES: usize = 2000;
const NO_MOTION: &str = "The motion node does not answer, so the robot cannot move. Start it.";
const NO_PERCEPTION: &str = "The perception node does not answer. Start it.";

const NO_BRIDGE: &str = "The skill_bridge node does not answer. Start it.";
/// `skill_bridge` has its own, shorter deadlines.
const CALL_PATIENCE: Duration = Duration::from_secs(25 * 3600);

pub struct RosRobot {
    node: Node,
    pub body: watch::Sender<Option<(Body, Instant)>>,
    camera_problem: watch::Receiver<Option<(String, Instant)>>,
    commands: watch::Receiver<Arc<[Entry]>>,
    bridge_state: watch::Receiver<Option<(BridgeState, Instant)>>,
    calls: Client<CallCommand::Service>,
    keep: Client<KeepCall::Service>,
    capture: Client<Capture::Service>,
    lease: Client<Lease::Service>,
    moves: Client<Move::Service>,
    activity: Publisher<msg::Activity>,
    pub feedback: broadcast::Sender<msg::Activity>,
    request: Publisher<std_msgs::String>,
    speech: Publisher<std_msgs::String>,
    emotion: Publisher<std_msgs::String>,
    usage: Publisher<msg::Usage>,
}

impl RosRobot {
    pub async fn new(node: &Node) -> Result<Self> {
        let (problems, camera_problem) = watch::channel(None);
        let on_problem = move |std_msgs::String { data }| {
            drop(problems.send_replace(Some((data, Instant::now()))))
        };
        node.subscribe(CAMERA_PROBLEM_TOPIC, qos::latched(1), on_problem).await?;
        let (catalogs, commands) = watch::channel(Arc::default());
        let on_catalog = move |catalog: msg::Catalog| {
            let enabled = catalog.commands.into_iter().filter(|command| command.enabled);
            catalogs.send_replace(enabled.filter_map(bridge_messages::entry).collect());
        };
        node.subscribe(CATALOG_TOPIC, qos::latched(1), on_catalog).await?;
        let (states, bridge_state) = watch::channel(None);
        let on_state = move |state: msg::BridgeState| {
            drop(states.send_replace(Some((state.into(), Instant::now()))))
        };
        node.subscribe(STATE_TOPIC, qos::latched(1), on_state).await?;
        Ok(Self {
            node: node.clone(),
            body: watch::Sender::default(),
            camera_problem,
            commands,
            bridge_state,
            calls: node.client(CALL_SERVICE).await?,
            keep: node.client(KEEP_SERVICE).await?,
            capture: node.client(CAPTURE_SERVICE).await?,
            lease: node.client(LEASE_SERVICE).await?,
            moves: node.client(MOVE_SERVICE).await?,
            activity: node.publisher("brain/activity", qos::latched(200)).await?,
            feedback: broadcast::Sender::new(256),
            request: node.publisher("brain/request", qos::reliable(256)).await?,
            speech: node.publisher("brain/speech", qos::reliable(256)).await?,
            emotion: node.publisher("brain/emotion", qos::latched(1)).await?,
            usage: node.publisher("brain/usage", qos::latched(1)).await?,
        })
    }

    /// Returns only when `skill_bridge` has lost the call.
    async fn keep_call(&self, id: u64, mut on_feedback: impl FnMut(&str)) {
        // A call is briefly unknown too while it, or its answer, is on its way.
        let mut misses = 0;
        while misses < 5 {
            sleep(CALL_TERM / 5).await;
            let Ok(kept) =
                self.keep.call(&KeepCall::Request { id, release: false }, HEARTBEAT_TIMEOUT).await
            else {
                return;
            };
            misses = if kept.is_running { 0 } else { misses + 1 };
            if !kept.feedback.is_empty() {
                on_feedback(&kept.feedback);
            }
        }
    }

    async fn call_lease(&self, operation: u8, lease: u64) -> Result<(LeaseId, Renewal), String> {
        let response = self.lease.call(&Lease::Request { operation, lease }, LEASE_PATIENCE).await;
        motion_messages::held(response.map_err(|_| NO_MOTION)?)
    }
}

fn alive<T: Clone>(heartbeat: &Option<(T, Instant)>) -> Option<T> {
    heartbeat
        .as_ref()
        .filter(|(_, at)| at.elapsed() < HEARTBEAT_TIMEOUT)
        .map(|(value, _)| value.clone())
}

impl Robot for RosRobot {
    async fn discover(&self) {
        let found = async {
            drop(self.body.subscribe().wait_for(Option::is_some).await);
            drop(self.camera_problem.clone().wait_for(Option::is_some).await);
            drop(self.bridge_state.clone().wait_for(Option::is_some).await);
        };
        // A robot may have none of them.
        let _ = timeout(ros::DISCOVERY * 2, found).await;
    }

    fn body(&self) -> Option<Body> {
        alive(&self.body.borrow())
    }

    async fn capture(&self, max_age: Duration) -> Result<Vec<u8>, String> {
        let problem = alive(&self.camera_problem.borrow()).ok_or(NO_PERCEPTION)?;
        if !problem.is_empty() {
            return Err(problem);
        }
        let request = Capture::Request { max_age: max_age.as_secs_f64() };
        let mut heartbeats = self.camera_problem.clone();
        let gone = async {
            while let Ok(Ok(())) = timeout(HEARTBEAT_TIMEOUT, heartbeats.changed()).await {}
        };
        let response = tokio::select! {
            response = self.capture.call(&request, CAPTURE_PATIENCE) => response.ok(),
            () = gone => None,
        };
        let Capture::Response { jpeg, error } = response.ok_or(NO_PERCEPTION)?;
        if error.is_empty() { Ok(jpeg) } else { Err(error) }
    }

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

    fn bridge(&self) -> Bridge {
        let bridge = |state| Bridge { commands: self.commands.borrow().clone(), state };
        alive(&self.bridge_state.borrow()).map(bridge).unwrap_or_default()
    }

    async fn call(
        &self,
        call: BridgeCall,
        may_move: bool,
        on_feedback: impl FnMut(&str),
    ) -> Answer {
        alive(&self.bridge_state.borrow()).ok_or(NO_BRIDGE)?;
        let id = fastrand::u64(..);
        let release =
            scopeguard::guard((), |()| self.keep.notify(&KeepCall::Request { id, release: true }));
        let request = bridge_messages::call_request(id, call, may_move);
        let response = tokio::select! {
        response = self.calls.call(&request, CALL_PATIENCE) => response.map_err(|_| NO_BRIDGE)?,
        () = self.keep_call(id, on_feedback) => return Err(NO_BRIDGE.into()),
        };
        scopeguard::ScopeGuard::into_inner(release);
        bridge_messages::answer(response)
    }

    async fn sleep(&self, duration: Duration) {
        self.node.clock.sleep(duration).await;
    }

    fn report(&self, activity: Activity, text: &str) {
        let (kind, topic) = match activity {
            Activity::Request => (msg::Activity::REQUEST as u8, Some(&self.request)),
            Activity::Speech => (msg::Activity::SPEECH as u8, Some(&self.speech)),
            Activity::Emotion => (msg::Activity::EMOTION as u8, Some(&self.emotion)),
            Activity::Thought => (msg::Activity::THOUGHT as u8, None),
            Activity::Note => (msg::Activity::NOTE as u8, None),
            Activity::Goal => (msg::Activity::GOAL as u8, None),
            Activity::Script => (msg::Activity::SCRIPT as u8, None),
            Activity::Output => (msg::Activity::OUTPUT as u8, None),
            Activity::Look => (msg::Activity::LOOK as u8, None),
            Activity::Error => (msg::Activity::ERROR as u8, None),
            Activity::Event => (msg::Activity::EVENT as u8, None),
        };
        let message =
            msg::Activity { stamp: self.node.clock.stamp(), kind, text: ros::string(text) };
        if let Some(topic) = topic {
            topic.send(&std_msgs::String { data: message.text.clone() });
        }
        self.activity.send(&message);
        // This fails only when no goal on brain/ask is listening.
        let _ = self.feedback.send(message);

        let line = text::cut(text, MAX_LOG_BYTES);
        match activity {
            Activity::Error => error!("{line}"),
            Activity::Event => info!("{line}"),
            _ => info!("{activity:?}: {line}"),
        }
    }

    fn report_usage(
        &self,
        request_tokens: u64,
        Spent { day_tokens, hour_own_calls, day_own_calls }: Spent,
    ) {
        self.usage.send(&msg::Usage { request_tokens, day_tokens, hour_own_calls, day_own_calls });
    }
}
