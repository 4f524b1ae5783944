//! States that a node sends on every change and twice a second, so that silence means it is gone.

use std::{cell::RefCell, convert::Infallible, time::Duration};

use anyhow::{Context, Result};
use r2r::{WrappedTypesupport, autonomous_ai::msg, std_msgs::msg as std_msgs};
use tokio::{
    sync::watch,
    time::{Instant, timeout},
};

use super::{Node, Publisher, mirror::mirror, qos};
use crate::{
    body::Body,
    commands::BridgeState,
    states::{
        BrainState, CameraProblem, DriveState, GimbalEnds, JointPose, OffCenter, Posture, Presence,
        VoiceState,
    },
};

pub const BEAT: Duration = Duration::from_millis(500);
pub const SILENCE: Duration = Duration::from_secs(3);

pub trait State: Clone + Send + Sync + 'static + From<Self::Message> + Into<Self::Message> {
    type Message: WrappedTypesupport + Send + 'static;
    const TOPIC: &str;
}

macro_rules! states {
    ($($state:ty: $message:ty = $topic:expr;)*) => {
        $(impl State for $state {
            type Message = $message;
            const TOPIC: &str = $topic;
        })*
    };
}

states! {
    BrainState: msg::BrainState = "brain/state";
    DriveState: msg::DriveState = "drives/state";
    Presence: msg::Presence = "perception/presence";
    VoiceState: msg::VoiceState = "voice/state";
    Body: msg::Body = "_internal/motion/body";
    BridgeState: msg::BridgeState = "_internal/skill_bridge/state";
    CameraProblem: std_msgs::String = "_internal/perception/camera_problem";
    OffCenter: std_msgs::Bool = "_internal/sway/off_center";
    Posture: msg::Posture = "_internal/motion/posture";
}

pub struct Announcer<T: State> {
    publisher: Publisher<T::Message>,
    last: RefCell<Option<(T, Instant)>>,
}

impl<T: State + PartialEq> Announcer<T> {
    pub async fn new(node: &Node) -> Result<Self> {
        let publisher = node.publisher(T::TOPIC, qos::latched(1)).await?;
        Ok(Self { publisher, last: RefCell::default() })
    }

    /// Call this at least once a [`BEAT`]. It says whether the state was sent.
    pub fn announce(&self, state: T) -> bool {
        let mut last = self.last.borrow_mut();
        let is_due = last.as_ref().is_none_or(|(last, at)| *last != state || at.elapsed() >= BEAT);
        if is_due {
            self.publisher.send(&state.clone().into());
            *last = Some((state, Instant::now()));
        }
        is_due
    }
}

/// Another node's state.
#[derive(Clone)]
pub struct Heartbeat<T>(watch::Receiver<Option<(T, Instant)>>);

impl<T: State> Heartbeat<T> {
    pub async fn new(node: &Node) -> Result<Self> {
        let (beats, latest) = watch::channel(None);
        let keep =
            move |message| drop(beats.send_replace(Some((T::from(message), Instant::now()))));
        node.subscribe(T::TOPIC, qos::latched(1), keep).await?;
        Ok(Self(latest))
    }

    /// `None` while the node is not running.
    pub fn get(&self) -> Option<T> {
        let latest = self.0.borrow();
        latest.as_ref().filter(|(_, at)| at.elapsed() < SILENCE).map(|(state, _)| state.clone())
    }

    /// The next beat, or `None` after a silence.
    pub async fn next(&mut self) -> Option<T> {
        if let Ok(Err(_closed)) = timeout(SILENCE, self.0.changed()).await {
            std::future::pending::<()>().await;
        }
        self.get()
    }

    pub async fn found(&self) {
        drop(self.0.clone().wait_for(Option::is_some).await);
    }

    pub async fn gone(&self) {
        let mut beats = self.clone();
        while beats.next().await.is_some() {}
    }
}

/// Calls `react` each time the emergency stop is pressed, but not for one that was already on.
pub async fn on_estop(node: &Node, react: impl Fn()) -> Result<Infallible> {
    let mut bodies = node.messages::<msg::Body>(Body::TOPIC, qos::latched(10)).await?;
    let mut was_estopped = true;
    loop {
        let body = bodies.recv().await.context("The ROS thread has stopped")?;
        if !std::mem::replace(&mut was_estopped, body.estopped) && body.estopped {
            react();
        }
    }
}

mirror!(BrainState {
    name,
    busy,
    paused,
    speaking,
    goal,
    goal_is_asked,
    emotion,
    requests,
    successes,
    failures,
    failures_in_a_row
});
mirror!(DriveState {
    curiosity,
    boredom,
    sociability,
    caution,
    mood,
    idle_seconds,
    idle_seconds_left,
    dozing,
    quiet
});
mirror!(Presence { present });
mirror!(VoiceState { speaking, listening, hearing, has_sentence });
mirror!(Posture { pan, tilt, is_driving, is_held } lists { joints });
mirror!(JointPose { name, controller, position, min, max, is_taken });
mirror!(GimbalEnds { joint, center, positive, negative });
mirror!(CameraProblem(std_msgs::String));
mirror!(OffCenter(std_msgs::Bool));
