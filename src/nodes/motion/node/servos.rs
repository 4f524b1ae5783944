//! Where servos that report no position were left, so that the next `motion` goes on from there.
//!
//! It is kept in memory, since a servo that has been without power starts at its home.

use std::{cell::RefCell, collections::BTreeMap, env, path::PathBuf};

use support::data_files;
use tracing::warn;

type Positions = BTreeMap<String, f64>;

/// Of one controller.
pub struct ServoNote {
    file: PathBuf,
    written: RefCell<Positions>,
    failure: RefCell<Option<String>>,
}

impl ServoNote {
    pub fn of(topic: &str) -> Self {
        let file = data_files::in_memory("servos", (topic, env::var_os("ROS_DOMAIN_ID")));
        Self { file, written: RefCell::default(), failure: RefCell::default() }
    }

    pub fn read(&self) -> Positions {
        let read = data_files::read_json(&self.file).inspect_err(|failure| warn!("{failure:#}."));
        let mut positions: Positions = read.ok().flatten().unwrap_or_default();
        // The bound keeps the time that a move takes finite.
        positions.retain(|_, position| position.abs() < 1e6);
        positions
    }

    pub fn keep(&self, positions: Positions) {
        if positions.is_empty() || self.written.replace(positions.clone()) == positions {
            return;
        }
        if let Err(failure) = data_files::write_json(&self.file, &positions)
            && self.failure.replace(Some(failure.to_string())).is_none()
        {
            warn!("After a restart, servos will be taken to be at their homes: {failure:#}");
        }
    }
}
