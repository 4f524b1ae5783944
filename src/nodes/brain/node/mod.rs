//! `brain`'s services, action and topics.

mod ask;
mod relayed;
mod robot;
mod services;

use std::{convert::Infallible, time::Duration};

use anyhow::{Context, Result};
use client::{
    Announcer, BEAT,
    published::{CONVERSATION_TOPIC, LANGUAGE_TOPIC},
};
use protocol::brain::BrainState;
use r2r::std_msgs::msg as std_msgs;
use robot::{RosBrain, RosRobot};
use ros::{Health, Misconfigured, Node, Publisher, Started, qos};
use tokio::time::{sleep, timeout};
use tracing::info;

use crate::{
    brain::Brain, calls::Speaker, erasing, messenger, mind::Event, noticing, operator,
    secretary::Secretary, settings::BrainSettings, turn,
};

pub async fn run(
    Started { node, settings, launched, data_dir, shutdown, .. }: Started<BrainSettings>,
) -> Result<()> {
    let robot = RosRobot::new(&node, settings.clone()).await?;
    let brain = Brain::new(robot, settings, &launched, &data_dir).context(Misconfigured)?;
    if let Err(no_model) = brain.models.require(&brain.settings()).await {
        info!("{no_model}");
    } else {
        let in_use = operator::model_in_use(&brain);
        info!("Using the {} model {} at {}.", in_use.provider, in_use.model, in_use.address);
    }

    let interface = async {
        tokio::try_join!(
            follow_estop(&brain),
            ask::serve(&node, &brain),
            relayed::serve(&node, &brain),
            services::serve_controls(&node, &brain),
            services::answer_our_nodes(&node, &brain),
            announce(&node, &brain),
        )
    };
    let ending = async {
        shutdown.cancelled().await;
        brain.tell(Event::Hold);
        brain.tell(Event::Cancel("brain is shutting down."));
        let _ = timeout(Duration::from_secs(2), brain.wait_until(|| !brain.mind().is_busy())).await;
        let _ = timeout(Duration::from_secs(1), brain.store_transcript()).await;
        // For the last answers to get out.
        sleep(Duration::from_millis(100)).await;
    };
    tokio::select! {
        result = interface => result.map(drop),
        never = work(&brain) => match never {},
        () = ending => Ok(()),
    }
}

async fn work(brain: &RosBrain) -> Infallible {
    tokio::select! {
        never = turn::run(brain) => never,
        never = Secretary(brain).run() => never,
        never = Speaker(brain).run() => never,
        never = noticing::run(brain) => never,
        never = messenger::deliver(brain) => never,
        never = messenger::watch(brain) => never,
        never = brain.keep_time() => never,
        never = brain.keep_transcript_stored() => never,
        never = erasing::end_conversations(brain) => never,
        never = erasing::expire(brain) => never,
    }
}

async fn announce(node: &Node, brain: &RosBrain) -> Result<Infallible> {
    let states = Announcer::<BrainState>::new(node).await?;
    let mut variables = Latched::new(node, "brain/variables").await?;
    let mut language = Latched::new(node, LANGUAGE_TOPIC).await?;
    let mut conversation = Latched::new(node, CONVERSATION_TOPIC).await?;
    loop {
        variables.keep(serde_json::to_string(brain.variables().all())?);
        language.keep(
            brain.settings().persona.language.as_ref().map_or("", |language| language.tag()).into(),
        );
        conversation.keep(brain.transcript().edition.to_string());
        let state = brain.state();
        node.set_health(match state {
            BrainState { failures_in_a_row: 1.., .. } => {
                Health::Warning("The last request failed. See brain/activity.".into())
            }
            BrainState { paused: true, .. } => Health::Ok("Paused.".into()),
            BrainState { busy, .. } => Health::Ok(if busy { "Busy." } else { "Ready." }.into()),
        });
        states.announce(state);
        let _ = timeout(BEAT, brain.changed()).await;
    }
}

/// A text that is published when it changes.
struct Latched(Publisher<std_msgs::String>, Option<std_msgs::String>);

impl Latched {
    async fn new(node: &Node, topic: &str) -> Result<Self> {
        Ok(Self(node.publisher(topic, qos::latched(1)).await?, None))
    }

    fn keep(&mut self, data: String) {
        if self.1.as_ref().is_none_or(|last| last.data != data) {
            self.0.send(self.1.insert(std_msgs::String { data }));
        }
    }
}

async fn follow_estop(brain: &RosBrain) -> Result<Infallible> {
    let mut bodies = brain.robot.client.body.clone();
    loop {
        brain.notice_estop();
        bodies.next().await;
    }
}
