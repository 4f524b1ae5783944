//! A `cmd_vel` publisher whose message type follows whoever subscribes.

use std::cell::RefCell;

use anyhow::Result;
use r2r::{
    geometry_msgs::msg::{Twist, TwistStamped, Vector3},
    std_msgs::msg::Header,
};
use tracing::{info, warn};

use super::{Node, Publisher, qos, rcl::Graph};
use crate::config::motion::VelocityMessage;

pub struct VelocityOutput {
    node: Node,
    topic: String,
    choice: Choice,
    publisher: RefCell<Option<Typed>>,
}

enum Choice {
    Fixed(VelocityMessage),
    Subscribed(Graph),
}

enum Typed {
    Twist(Publisher<Twist>),
    TwistStamped(Publisher<TwistStamped>),
}

impl VelocityOutput {
    pub fn new(node: &Node, topic: &str, message: Option<VelocityMessage>) -> Result<Self> {
        let choice = match message {
            Some(message) => Choice::Fixed(message),
            None => {
                Choice::Subscribed(Graph::join(&format!("_{}_graph", node.name), &node.namespace)?)
            }
        };
        Ok(Self { node: node.clone(), topic: topic.into(), choice, publisher: RefCell::new(None) })
    }

    /// Call this regularly: it changes the message type when nobody takes the present one.
    pub async fn connect(&self) -> Result<()> {
        if self.subscribers() > 0 {
            return Ok(());
        }
        let wanted = match &self.choice {
            Choice::Fixed(message) => Some(*message),
            Choice::Subscribed(graph) => self.most_subscribed(graph)?,
        };
        let Some(wanted) = wanted.filter(|wanted| Some(*wanted) != self.message()) else {
            return Ok(());
        };
        // A DDS participant cannot have two types on one topic, so the old publisher goes first.
        match self.publisher.take() {
            Some(Typed::Twist(old)) => self.node.destroy(old).await?,
            Some(Typed::TwistStamped(old)) => self.node.destroy(old).await?,
            None => {}
        }
        // A depth of one, so that a link that recovers delivers no old velocities.
        let qos = qos::reliable(1);
        let publisher = match wanted {
            VelocityMessage::Twist => Typed::Twist(self.node.publisher(&self.topic, qos).await?),
            VelocityMessage::TwistStamped => {
                Typed::TwistStamped(self.node.publisher(&self.topic, qos).await?)
            }
        };
        self.publisher.replace(Some(publisher));
        info!("Sending velocities to {} as {wanted:?}.", self.node.resolve(&self.topic)?);
        Ok(())
    }

    pub fn subscribers(&self) -> usize {
        match &*self.publisher.borrow() {
            Some(Typed::Twist(publisher)) => publisher.subscribers(),
            Some(Typed::TwistStamped(publisher)) => publisher.subscribers(),
            None => 0,
        }
    }

    pub fn send(&self, linear: f64, angular: f64, frame: &str) {
        let twist = Twist {
            linear: Vector3 { x: linear, ..Default::default() },
            angular: Vector3 { z: angular, ..Default::default() },
        };
        match &*self.publisher.borrow() {
            Some(Typed::Twist(publisher)) => publisher.send(&twist),
            Some(Typed::TwistStamped(publisher)) => {
                let header =
                    Header { stamp: self.node.clock.stamp(), frame_id: super::string(frame) };
                publisher.send(&TwistStamped { header, twist });
            }
            None => {}
        }
    }

    fn message(&self) -> Option<VelocityMessage> {
        self.publisher.borrow().as_ref().map(|publisher| match publisher {
            Typed::Twist(_) => VelocityMessage::Twist,
            Typed::TwistStamped(_) => VelocityMessage::TwistStamped,
        })
    }

    fn most_subscribed(&self, graph: &Graph) -> Result<Option<VelocityMessage>> {
        let types = graph.subscribed_types(&self.node.resolve(&self.topic)?)?;
        let count = |name| types.iter().filter(|subscribed| *subscribed == name).count();
        let (plain, stamped) =
            (count("geometry_msgs/msg/Twist"), count("geometry_msgs/msg/TwistStamped"));
        if plain > 0 && stamped > 0 {
            warn!(
                "{} has both Twist and TwistStamped subscribers. Set base.message to the base's.",
                self.topic
            );
        }
        Ok(match (plain, stamped) {
            (0, 0) => None,
            _ if plain > stamped => Some(VelocityMessage::Twist),
            _ => Some(VelocityMessage::TwistStamped),
        })
    }
}
