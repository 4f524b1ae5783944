//! What `motion` must still know after a restart.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use support::{Mark, data_files};

/// The sensors that this robot is known to have.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Seen {
    pub lidar: bool,
    pub odometry: bool,
}

#[derive(Clone)]
pub struct Latches {
    data_dir: PathBuf,
    estop: Mark,
    seen: PathBuf,
    animations: PathBuf,
}

impl Latches {
    pub fn new(data_dir: &Path) -> Self {
        Self {
            data_dir: data_dir.into(),
            estop: Mark::new(data_dir, "estop"),
            seen: data_dir.join("sensors-seen.json"),
            animations: data_dir.join("animations.json"),
        }
    }

    /// Why the robot must start stopped, if it must.
    pub fn reason_to_start_stopped(&self) -> Option<String> {
        if self.estop.is_set() {
            return Some("latched from an earlier run".into());
        }
        let trial = fs::create_dir_all(&self.data_dir)
            .and_then(|()| tempfile::NamedTempFile::new_in(&self.data_dir));
        let folder = self.data_dir.display();
        trial.err().map(|error| {
            format!(
                "{folder} takes no file ({}), so an earlier stop may be unrecorded",
                error.kind()
            )
        })
    }

    pub fn engage(&self) -> Result<()> {
        self.estop.set()
    }

    pub fn release(&self) -> Result<()> {
        self.estop.clear()
    }

    /// Those made in the console, as it wrote them.
    pub fn animations(&self) -> Result<BTreeMap<String, Value>> {
        Ok(data_files::read_json(&self.animations)?.unwrap_or_default())
    }

    /// `None` deletes it.
    pub fn keep_animation(&self, name: String, animation: Option<Value>) -> Result<()> {
        let mut animations = self.animations()?;
        animations.remove(&name);
        animations.extend(animation.map(|animation| (name, animation)));
        data_files::write_json(&self.animations, &animations)
    }

    pub fn seen(&self) -> Result<Seen> {
        Ok(data_files::read_json(&self.seen)?.unwrap_or_default())
    }

    pub fn remember(&self, seen: Seen) -> Result<()> {
        data_files::write_json(&self.seen, &seen)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_stop_holds_until_released() {
        let folder = tempfile::tempdir().unwrap();
        let latches = Latches::new(&folder.path().join("new"));
        assert_eq!(latches.reason_to_start_stopped(), None);
        latches.engage().unwrap();
        assert!(latches.reason_to_start_stopped().is_some());
        latches.release().unwrap();
        assert_eq!(latches.reason_to_start_stopped(), None);
    }

    #[test]
    fn a_stop_that_the_disk_refused_still_holds_once_the_disk_is_well() {
        let not_a_folder = tempfile::NamedTempFile::new().unwrap();
        let latches = Latches::new(not_a_folder.path());
        assert!(latches.reason_to_start_stopped().is_some() && latches.engage().is_err());
        drop(not_a_folder);
        assert!(latches.reason_to_start_stopped().is_some());
        latches.release().unwrap();
    }
}
