//! The other nodes, as `brain` reaches them over ROS, and the topics that it reports on.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use anyhow::Result;
use client::{Heartbeat, MotionClient, published::SCENE_CHANGE};
use futures::future::OptionFuture;
use memory::Spent;
use protocol::{
    Answer, Refusal, Tokens,
    brain::{ACTIVITY_TOPIC, SPENDING_TOPIC, USAGE_TOPIC},
    commands::BridgeCall,
    drives::DriveState,
    movement::Body,
    navigation::NavigatorState,
    requests::{ForgetPictures, ForgetViews, Request, Unanswered},
    sight::{FinderState, Picture, Snapshot},
};
use r2r::{autonomous_ai::msg, std_msgs::msg as std_msgs};
use ros::{Erasable, Node, Publisher, qos};
use rustix::time::{ClockId, clock_gettime};
use support::text;
use tokio::sync::{broadcast, watch};
use tracing::{error, info};

use crate::{
    brain::Brain,
    causes::{Clocks, Senses},
    robot::{Activity, Bridge, Robot},
    settings::BrainSettings,
};

const MAX_LOG_BYTES: usize = 2000;

pub type RosBrain = Brain<RosRobot>;

pub struct RosRobot {
    node: Node,
    settings: watch::Receiver<Arc<BrainSettings>>,
    pub client: client::Robot,
    finder: Heartbeat<FinderState>,
    scene_changes: Arc<AtomicU64>,
    activity: Erasable<msg::Activity>,
    pub feedback: broadcast::Sender<msg::Activity>,
    request: Publisher<std_msgs::String>,
    speech: Publisher<std_msgs::String>,
    notices: Publisher<std_msgs::String>,
    emotion: Erasable<std_msgs::String>,
    usage: Publisher<msg::Usage>,
    spending: Publisher<msg::Spending>,
}

impl RosRobot {
    pub async fn new(node: &Node, settings: watch::Receiver<Arc<BrainSettings>>) -> Result<Self> {
        let scene_changes = Arc::new(AtomicU64::new(0));
        let count = scene_changes.clone();
        SCENE_CHANGE.subscribe(node, move |_| _ = count.fetch_add(1, Ordering::Relaxed)).await?;
        Ok(Self {
            scene_changes,
            finder: Heartbeat::new(node).await?,
            node: node.clone(),
            settings,
            client: client::Robot::new(
                node,
                &["drives", "motion", "navigator", "perception", "skill_bridge", "voice"],
            )
            .await?,
            activity: Erasable::new(node, ACTIVITY_TOPIC, 200).await?,
            feedback: broadcast::Sender::new(256),
            request: node.publisher("brain/request", qos::reliable(256)).await?,
            speech: node.publisher("brain/speech", qos::reliable(256)).await?,
            notices: node.publisher("brain/notices", qos::reliable(256)).await?,
            emotion: Erasable::new(node, "brain/emotion", 1).await?,
            usage: node.publisher(USAGE_TOPIC, qos::latched(1)).await?,
            spending: node.publisher(SPENDING_TOPIC, qos::latched(1)).await?,
        })
    }
}

impl Robot for RosRobot {
    type Mover = MotionClient;

    fn clocks(&self) -> Clocks {
        // Unlike `Instant`, it goes on while the computer sleeps.
        let steady = Duration::try_from(clock_gettime(ClockId::Boottime)).unwrap_or_default();
        Clocks { wall: jiff::ZonedDateTime::now(), steady }
    }

    async fn discover(&self) {
        self.client.discover().await;
    }

    fn body(&self) -> Option<Body> {
        self.client.body.get()
    }

    fn gone(&self) -> impl Iterator<Item = &'static str> {
        self.client.gone()
    }

    fn drives(&self) -> Option<DriveState> {
        self.client.drives.get()
    }

    fn is_someone_speaking(&self) -> bool {
        self.client.voice.get().is_some_and(|voice| voice.hearing)
    }

    fn has_camera(&self) -> bool {
        self.client.camera_problem.get().is_some_and(|problem| problem.0.is_empty())
    }

    fn finder(&self) -> FinderState {
        self.finder.get().unwrap_or_default()
    }

    async fn capture(&self, picture: Picture, max_age: Duration) -> Result<Snapshot, Refusal> {
        Ok(self.client.capture(picture, max_age).await?)
    }

    async fn ask<R: Request>(&self, request: R) -> Result<R::Answer, Unanswered> {
        self.client.ask(request).await
    }

    async fn ask_bridge<R: Request>(&self, request: R) -> Result<R::Answer, Unanswered> {
        self.client.ask_while(&self.client.bridge, request).await
    }

    fn senses(&self) -> Senses {
        let presence = self.client.presence.get();
        Senses {
            is_someone_present: presence.map(|presence| presence.present),
            scene_changes: self.scene_changes.load(Ordering::Relaxed),
        }
    }

    fn navigator(&self) -> Option<NavigatorState> {
        self.client.navigator.get()
    }

    async fn ask_navigator<R: Request>(&self, request: R) -> Result<R::Answer, Unanswered> {
        self.client.ask_while(&self.client.navigator, request).await
    }

    fn motion(&self) -> &MotionClient {
        &self.client.motion
    }

    fn prepare_speech(&self, sentence: &str) {
        self.client.prepare_speech(sentence);
    }

    async fn speak(&self, sentence: &str) {
        self.client.speak(sentence).await;
    }

    async fn play(&self, wav: Vec<u8>) {
        self.client.play(wav).await;
    }

    fn hush(&self) {
        self.client.hush();
    }

    fn bridge(&self) -> Bridge {
        let bridge =
            |state| Bridge { commands: self.client.catalog.borrow().entries.clone(), state };
        self.client.bridge.get().map(bridge).unwrap_or_default()
    }

    async fn call(
        &self,
        call: BridgeCall,
        may_move: bool,
        on_feedback: impl FnMut(&str),
    ) -> Answer {
        Ok(self.client.call(call, may_move, on_feedback).await?)
    }

    fn report(&self, activity: Activity, text: &str) {
        let kind = match activity {
            Activity::Request => msg::Activity::REQUEST as u8,
            Activity::Speech => msg::Activity::SPEECH as u8,
            Activity::Emotion => msg::Activity::EMOTION as u8,
            Activity::Thought => msg::Activity::THOUGHT as u8,
            Activity::Note => msg::Activity::NOTE as u8,
            Activity::Goal => msg::Activity::GOAL as u8,
            Activity::Script => msg::Activity::SCRIPT as u8,
            Activity::Output => msg::Activity::OUTPUT as u8,
            Activity::Look => msg::Activity::LOOK as u8,
            Activity::Error | Activity::Fault => msg::Activity::ERROR as u8,
            Activity::Impulse | Activity::Change | Activity::Notice | Activity::Event => {
                msg::Activity::EVENT as u8
            }
        };
        let message =
            msg::Activity { stamp: self.node.clock.stamp(), kind, text: ros::string(text) };
        let plain = || std_msgs::String { data: message.text.clone() };
        match activity {
            Activity::Request => self.request.send(&plain()),
            Activity::Speech => self.speech.send(&plain()),
            Activity::Notice => self.notices.send(&plain()),
            Activity::Emotion => self.emotion.send(&plain()),
            _ => {}
        }
        self.activity.send(&message);
        // This fails only when no goal on brain/ask is listening.
        let _ = self.feedback.send(message);

        let line = text::cut(text, MAX_LOG_BYTES);
        let may_quote = self.settings.borrow().logs_conversation;
        match activity {
            Activity::Fault => error!("{line}"),
            Activity::Event => info!("{line}"),
            Activity::Error if may_quote => error!("{line}"),
            // What it quotes comes after a colon.
            Activity::Error => match line.split_once(": ") {
                Some((what, _)) => error!(
                    "{what}. The console and brain/activity say why; log_conversation would log it."
                ),
                None => error!("{line}"),
            },
            _ if may_quote => info!("{activity:?}: {line}"),
            _ => {}
        }
    }

    async fn forget(&self, news: &str) -> Result<(), Refusal> {
        let erased = futures::try_join!(self.activity.erase(), self.emotion.erase());
        self.report(Activity::Event, news);
        let client = &self.client;
        let pictures =
            client.camera_problem.was_ever_heard().then(|| client.ask(ForgetPictures {}));
        let views = client.navigator.was_ever_heard().then(|| client.ask(ForgetViews {}));
        let (pictures, views) =
            futures::join!(OptionFuture::from(pictures), OptionFuture::from(views));
        pictures.transpose().and(views.transpose())?;
        Ok(erased.map(drop)?)
    }

    fn report_usage(
        &self,
        request: Tokens,
        Spent { day_tokens, hour_own_calls, day_own_calls }: Spent,
    ) {
        self.usage.send(&msg::Usage {
            request_tokens: request.total,
            day_tokens: day_tokens.total,
            hour_own_calls,
            day_own_calls,
        });
        let prices = &self.settings.borrow().prices;
        let [request, day] = [request, day_tokens].map(|tokens| msg::TokenUsage {
            input: tokens.input(),
            cached: tokens.cached,
            output: tokens.output,
            cost: prices.of(tokens),
        });
        self.spending.send(&msg::Spending { request, day });
    }
}
