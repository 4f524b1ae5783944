//! Every node's line on `/diagnostics`.

use std::{convert::Infallible, time::Duration};

use anyhow::Result;
use r2r::{
    diagnostic_msgs::msg::{DiagnosticArray, DiagnosticStatus},
    std_msgs::msg::Header,
};

use super::{Node, qos};

#[derive(Clone, Debug, PartialEq)]
pub enum Health {
    Ok(String),
    Warning(String),
    Error(String),
}

pub(super) async fn publish(node: Node) -> Result<Infallible> {
    let diagnostics = node.publisher("/diagnostics", qos::reliable(1)).await?;
    let mut seconds = tokio::time::interval(Duration::from_secs(1));
    loop {
        seconds.tick().await;
        let (level, message) = match node.health() {
            Health::Ok(message) => (DiagnosticStatus::OK as u8, message),
            Health::Warning(message) => (DiagnosticStatus::WARN as u8, message),
            Health::Error(message) => (DiagnosticStatus::ERROR as u8, message),
        };
        diagnostics.send(&DiagnosticArray {
            header: Header { stamp: node.clock.stamp(), ..Default::default() },
            status: vec![DiagnosticStatus {
                level,
                name: format!("autonomous_ai: {}", node.full_name()),
                message: super::string(&message),
                hardware_id: node.namespace.clone(),
                values: Vec::new(),
            }],
        });
    }
}
