//! Finds other nodes' services, actions, topics and parameters, and calls those that are allowed.

mod actions;
mod callers;
mod calls;
mod catalog;
mod interface_file;
pub mod node;
mod places;
mod survey;

use std::{cell::RefCell, collections::BTreeMap, path::PathBuf, sync::Arc};

use tokio::{
    sync::{Notify, watch},
    time::Instant,
};
use tokio_util::sync::CancellationToken;

use crate::{
    commands::Entry,
    config::skill_bridge::BridgeSettings,
    ros::{Bus, Latest, Node},
};

struct Bridge {
    node: Node,
    bus: Bus,
    settings: watch::Receiver<Arc<BridgeSettings>>,
    data_dir: PathBuf,
    started: Instant,
    shutdown: CancellationToken,
    graph: RefCell<Vec<crate::ros::GraphNode>>,
    catalog: RefCell<Vec<Entry>>,
    interfaces: RefCell<BTreeMap<String, Result<survey::Interface, String>>>,
    /// By the topic's name and type.
    watched: RefCell<BTreeMap<(String, String), Latest>>,
    /// Whether the emergency stop is on, and when `motion` last said so.
    estop: watch::Sender<Option<(bool, Instant)>>,
    callers: RefCell<callers::Callers>,
    goals: actions::Goals,
    places: RefCell<places::Places>,
    state_changed: Notify,
}

impl Bridge {
    fn settings(&self) -> Arc<BridgeSettings> {
        self.settings.borrow().clone()
    }
}
