//! The outbox, and its file.

use std::{
    cell::{Ref, RefCell},
    path::{Path, PathBuf},
};

use anyhow::Result;
use memory::Timestamp;
use protocol::Refusal;
use support::{data_files, text};
use tokio::{sync::Mutex, task::spawn_blocking};

use super::Brain;
use crate::{
    notices::{Author, Notice, Outbox},
    robot::{Activity, Robot},
};

const FILE: &str = "notices.json";
const MAX_FAULT_BYTES: usize = 1000;

pub struct Post {
    outbox: RefCell<Outbox>,
    /// Written to by one at a time.
    file: Mutex<PathBuf>,
}

impl Post {
    pub fn open(data_dir: &Path, robot: &impl Robot) -> Self {
        let file = data_dir.join(FILE);
        let outbox = data_files::read_json(&file).unwrap_or_else(|damage| {
            robot.report(Activity::Fault, &format!("Unsent notices may be lost. {damage:#}"));
            None
        });
        Self { outbox: RefCell::new(outbox.unwrap_or_default()), file: file.into() }
    }

    pub fn outbox(&self) -> Ref<'_, Outbox> {
        self.outbox.borrow()
    }

    pub async fn forget_before(&self, oldest: Timestamp) -> Result<()> {
        let has_changed = self.outbox.borrow_mut().forget_before(oldest);
        if has_changed { self.store().await } else { Ok(()) }
    }

    async fn store(&self) -> Result<()> {
        let in_turn = self.file.lock().await;
        let (file, outbox) = (in_turn.clone(), self.outbox().clone());
        spawn_blocking(move || data_files::write_json(&file, &outbox)).await?
    }
}

impl<R: Robot> Brain<R> {
    /// Returns its id, or that of the earlier notice which it would only repeat.
    pub async fn notify(&self, notice: Notice) -> Result<u64, Refusal> {
        if let Some(earlier) = self.post.outbox().earlier(&notice) {
            return Ok(earlier);
        }
        let id = notice.id;
        self.post.outbox.borrow_mut().note(&notice)?;
        self.robot.report(Activity::Notice, &notice.text);
        if self.settings().notify_url.is_some() {
            self.post.outbox.borrow_mut().queue(notice);
            self.store_notices().await;
        }
        Ok(id)
    }

    pub async fn notify_of_fault(&self, fault: &str) {
        let notice =
            Notice::new(Author::Robot, text::cut(fault, MAX_FAULT_BYTES), Timestamp::now());
        // Only a script's is ever refused.
        drop(self.notify(notice).await);
    }

    pub async fn note_delivery(&self, id: u64) {
        self.post.outbox.borrow_mut().delivered(id);
        self.store_notices().await;
    }

    async fn store_notices(&self) {
        self.announce_change();
        if let Err(failure) = self.post.store().await {
            let fault = format!("A notice may be lost or repeated after a restart. {failure:#}");
            self.robot.report(Activity::Fault, &fault);
        }
    }
}
