use std::time::Duration;

use anyhow::Result;
use r2r::{
    builtin_interfaces,
    std_msgs::msg::Float64MultiArray,
    trajectory_msgs::msg::{JointTrajectory, JointTrajectoryPoint},
};

use super::{Node, Publisher, qos};
use crate::config::motion::{Controller, ControllerKind};

/// A joint controller's command topic.
pub enum ControllerOutput {
    Trajectory(Publisher<JointTrajectory>, Vec<String>),
    Forward(Publisher<Float64MultiArray>),
}

impl ControllerOutput {
    pub async fn new(node: &Node, Controller { topic, kind, joints }: &Controller) -> Result<Self> {
        Ok(match kind {
            ControllerKind::Trajectory => {
                Self::Trajectory(node.publisher(topic, qos::reliable(1)).await?, joints.clone())
            }
            ControllerKind::Forward => {
                Self::Forward(node.publisher(topic, qos::reliable(1)).await?)
            }
        })
    }

    pub fn is_connected(&self) -> bool {
        match self {
            Self::Trajectory(publisher, _) => publisher.subscribers() > 0,
            Self::Forward(publisher) => publisher.subscribers() > 0,
        }
    }

    pub fn send_trajectory(&self, points: Vec<(Duration, Vec<f64>)>) {
        let Self::Trajectory(publisher, joints) = self else { return };
        let points = points.into_iter().map(|(time, positions)| JointTrajectoryPoint {
            positions,
            time_from_start: builtin_interfaces::msg::Duration {
                sec: time.as_secs().try_into().unwrap_or(i32::MAX),
                nanosec: time.subsec_nanos(),
            },
            ..Default::default()
        });
        // The zero stamp means now, on whichever clock the controller runs.
        publisher.send(&JointTrajectory {
            joint_names: joints.clone(),
            points: points.collect(),
            ..Default::default()
        });
    }

    pub fn send_positions(&self, data: Vec<f64>) {
        if let Self::Forward(publisher) = self {
            publisher.send(&Float64MultiArray { data, ..Default::default() });
        }
    }
}
