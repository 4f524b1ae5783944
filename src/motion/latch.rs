//! What `motion` must still know after a restart.

use std::{
    collections::BTreeMap,
    fs,
    io::ErrorKind,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::files;

/// The sensors that this robot is known to have.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Seen {
    pub lidar: bool,
    pub odometry: bool,
}

#[derive(Clone)]
pub struct Latches {
    estop: PathBuf,
    seen: PathBuf,
    animations: PathBuf,
}

impl Latches {
    pub fn new(data_dir: &Path) -> Self {
        Self {
            estop: data_dir.join("estop"),
            seen: data_dir.join("sensors-seen.json"),
            animations: data_dir.join("animations.json"),
        }
    }

    /// Only a file that is certainly absent means released.
    pub fn is_estopped(&self) -> bool {
        !fs::symlink_metadata(&self.estop).is_err_and(|error| error.kind() == ErrorKind::NotFound)
    }

    pub fn engage(&self) -> Result<()> {
        files::write_json(&self.estop, &"The emergency stop holds while this file exists.")
    }

    pub fn release(&self) -> Result<()> {
        if !self.is_estopped() {
            return Ok(());
        }
        fs::remove_file(&self.estop)
            .with_context(|| format!("Cannot remove {}", self.estop.display()))
    }

    /// Those made in the console, as it wrote them.
    pub fn animations(&self) -> Result<BTreeMap<String, Value>> {
        Ok(files::read_json(&self.animations)?.unwrap_or_default())
    }

    /// `None` deletes it.
    pub fn keep_animation(&self, name: String, animation: Option<Value>) -> Result<()> {
        let mut animations = self.animations()?;
        animations.remove(&name);
        animations.extend(animation.map(|animation| (name, animation)));
        files::write_json(&self.animations, &animations)
    }

    pub fn seen(&self) -> Result<Seen> {
        Ok(files::read_json(&self.seen)?.unwrap_or_default())
    }

    pub fn remember(&self, seen: Seen) -> Result<()> {
        files::write_json(&self.seen, &seen)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_stop_holds_until_released() {
        let folder = tempfile::tempdir().unwrap();
        let latches = Latches::new(&folder.path().join("new"));
        assert!(!latches.is_estopped());
        latches.engage().unwrap();
        assert!(latches.is_estopped());
        latches.release().unwrap();
        assert!(!latches.is_estopped());
    }

    #[test]
    fn a_latch_that_cannot_be_read_means_stopped() {
        let not_a_folder = tempfile::NamedTempFile::new().unwrap();
        assert!(Latches::new(not_a_folder.path()).is_estopped());
    }
}
