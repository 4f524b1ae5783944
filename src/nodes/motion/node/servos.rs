//! Where servos that report no position were left, so that the next `motion` goes on from there.
//!
//! It is kept in memory, since a servo that has been without power starts at its home.

use std::{
    cell::{Cell, RefCell},
    collections::BTreeMap,
    env,
    path::PathBuf,
};

use serde::{Deserialize, Serialize};
use support::data_files;
use tracing::warn;

const REMEMBERED_DRIVERS: usize = 16;

/// Of one controller.
pub struct ServoNote {
    file: PathBuf,
    kept: RefCell<Kept>,
    has_warned: Cell<bool>,
}

#[derive(Default, Serialize, Deserialize)]
struct Kept {
    positions: BTreeMap<String, f64>,
    /// The nodes that take the controller's commands, each with DDS's id for its subscription.
    drivers: Vec<(String, Vec<u8>)>,
}

impl ServoNote {
    pub fn of(topic: &str) -> Self {
        let file = data_files::in_memory("servos", (topic, env::var_os("ROS_DOMAIN_ID")));
        let read = data_files::read_json(&file).inspect_err(|failure| warn!("{failure:#}."));
        let mut kept: Kept = read.ok().flatten().unwrap_or_default();
        // The bound keeps the time that a move takes finite.
        kept.positions.retain(|_, position| position.abs() < 1e6);
        Self { file, kept: kept.into(), has_warned: Cell::default() }
    }

    pub fn positions(&self) -> BTreeMap<String, f64> {
        self.kept.borrow().positions.clone()
    }

    pub fn keep(&self, positions: BTreeMap<String, f64>) {
        if !positions.is_empty() && self.kept.borrow().positions != positions {
            self.kept.borrow_mut().positions = positions;
            self.write();
        }
    }

    /// True if one of those that are `found` has restarted, which puts its servos at their homes.
    pub fn meet_drivers(&self, mut found: Vec<(String, Vec<u8>)>) -> bool {
        // DDS finds a subscription before its node.
        found.retain(|(node, _)| !node.contains("_NODE_NAME_UNKNOWN_"));
        let mut kept = self.kept.borrow_mut();
        let new: Vec<_> = found.iter().filter(|each| !kept.drivers.contains(each)).collect();
        if new.is_empty() {
            return false;
        }
        let is_known = |node: &String| kept.drivers.iter().any(|(known, _)| known == node);
        let has_servos = !kept.positions.is_empty();
        let has_restarted = has_servos && new.iter().any(|(node, _)| is_known(node));
        if has_restarted {
            kept.positions.clear();
        }
        // One that is not found now may only be slow to be.
        kept.drivers.retain(|(known, _)| found.iter().all(|(node, _)| node != known));
        kept.drivers.truncate(REMEMBERED_DRIVERS);
        kept.drivers.splice(..0, found);
        drop(kept);
        if has_servos {
            self.write();
        }
        has_restarted
    }

    fn write(&self) {
        if let Err(failure) = data_files::write_json(&self.file, &*self.kept.borrow())
            && !self.has_warned.replace(true)
        {
            warn!("After a restart, servos will be taken to be at their homes: {failure:#}");
        }
    }
}
