//! A fact that must be recorded even on a full disk.

use std::{
    fs::{self, File},
    io::{self, ErrorKind},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};

use crate::data_files;

/// An empty file, which needs no room. If the disk refuses even that, it is kept until the next reboot.
#[derive(Clone)]
pub struct Mark {
    data_dir: PathBuf,
    on_disk: PathBuf,
    in_memory: PathBuf,
}

impl Mark {
    pub fn new(data_dir: &Path, name: &str) -> Self {
        let (on_disk, in_memory) = (data_dir.join(name), data_files::in_memory(name, data_dir));
        Self { data_dir: data_dir.into(), on_disk, in_memory }
    }

    /// Also when the disk cannot say.
    pub fn is_set(&self) -> bool {
        may_exist(&self.on_disk) || self.in_memory.exists()
    }

    /// After an error it is still set, but will not outlast a reboot.
    pub fn set(&self) -> Result<()> {
        let on_disk = || {
            fs::create_dir_all(&self.data_dir)?;
            create_empty(&self.on_disk)?;
            File::open(&self.data_dir)?.sync_all()
        };
        on_disk()
            .or_else(|error| create_empty(&self.in_memory).and(Err(error)))
            .with_context(|| format!("Cannot write {}", self.on_disk.display()))
    }

    pub fn clear(&self) -> Result<()> {
        // A read-only disk refuses even to remove what is not there.
        let files = [&self.on_disk, &self.in_memory].into_iter();
        files.filter(|file| may_exist(file)).try_for_each(|file| data_files::remove(file))
    }
}

fn may_exist(file: &Path) -> bool {
    !fs::symlink_metadata(file).is_err_and(|error| error.kind() == ErrorKind::NotFound)
}

fn create_empty(file: &Path) -> io::Result<()> {
    match File::create_new(file) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(()),
        created => created.map(drop),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_holds_until_it_is_cleared_though_the_disk_refused_it() {
        let not_a_folder = tempfile::NamedTempFile::new().unwrap();
        let mark = Mark::new(not_a_folder.path(), "fact");
        assert!(mark.set().is_err());
        drop(not_a_folder);
        assert!(mark.is_set());
        mark.clear().unwrap();
        assert!(!mark.is_set());
    }
}
