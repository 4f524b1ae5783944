//! What the robot remembers, in SQLite.

mod archive;
mod conversation;
mod copies;
mod documents;
mod forgetting;
mod history;
mod migration;
mod naming;
mod noticed;
mod places;
mod schedules;
mod sightings;
mod skills;
mod soul;
mod spending;
mod store;
mod words;

use std::{
    path::Path,
    sync::{Arc, Mutex, PoisonError},
    time::{Duration, SystemTime},
};

use anyhow::{Context, Result};
pub use archive::Archive;
pub use copies::Replacement;
pub use documents::{Documents, Passage};
pub use forgetting::Forgotten;
pub use naming::{Name, Said, Sieve};
pub use noticed::{Noticed, Recognised};
use protocol::Tokens;
pub use schedules::{MAX_SCHEDULES, Schedule};
use serde::{Deserialize, Serialize};
pub use sightings::{Sighting, head_noun, is_same_spot};
pub use soul::loses_most;
pub use store::{DATABASE_FILE, Revision, Store};
pub use words::bears_on;

const DISK_TIMEOUT: Duration = Duration::from_secs(30);

/// Who began an exchange.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Origin {
    Person,
    Robot,
}

impl Origin {
    pub fn is_own(self) -> bool {
        self != Self::Person
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Conversation {
    /// A later one has a larger id.
    pub id: i64,
    /// It is bound to be erased.
    pub is_visit: bool,
}

/// Seconds since 1970.
#[derive(Clone, Copy, Debug)]
pub struct Timestamp(pub i64);

impl Timestamp {
    /// 2020. A computer with no battery for its clock starts in 1970, until the network tells it the time.
    pub const EARLIEST_TRUE: Self = Self(1_577_836_800);

    pub fn now() -> Self {
        Self(SystemTime::UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_secs() as i64))
    }
}

/// What the model wrote down, perhaps about a person.
#[derive(Clone, Debug, PartialEq)]
pub struct Note {
    pub person: Option<String>,
    /// Words from the earlier note whose place it takes.
    pub replaces: Option<String>,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Person {
    pub name: String,
    pub time: i64,
    pub note: String,
    /// Only the robot's own turns have written of them.
    #[serde(default)]
    pub own: bool,
}

/// A script with a name.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Skill {
    pub name: String,
    pub description: String,
    pub source: String,
}

/// What a prompt needs of the memory.
#[derive(Default)]
pub struct Recall {
    pub soul: String,
    pub history: Vec<protocol::Exchange>,
    pub notes: Vec<String>,
    pub people: Vec<Person>,
    pub skills: Vec<Skill>,
    pub places: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Spent {
    pub day_tokens: Tokens,
    pub hour_own_calls: u32,
    pub day_own_calls: u32,
}

/// The store, worked on another thread so that a slow disk stalls no script's lease.
#[derive(Clone)]
pub struct Memory {
    store: Arc<Mutex<Store>>,
    conversation: Arc<Mutex<Option<Conversation>>>,
    file: String,
}

impl Memory {
    pub fn open(data_dir: &Path) -> Result<Self> {
        let store = Arc::new(Mutex::new(Store::open(data_dir)?));
        let file = store::file(data_dir).display().to_string();
        Ok(Self { store, conversation: Arc::default(), file })
    }

    /// The exchanges that are added from now on are part of it.
    pub fn converse(&self, conversation: Option<Conversation>) {
        *self.conversation.lock().unwrap_or_else(PoisonError::into_inner) = conversation;
    }

    /// `work` runs to its end even if the future is dropped.
    pub async fn with<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Store) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let store = Arc::clone(&self.store);
        let conversation = *self.conversation.lock().unwrap_or_else(PoisonError::into_inner);
        let task = tokio::task::spawn_blocking(move || {
            let mut store = store.lock().unwrap_or_else(PoisonError::into_inner);
            store.conversation = conversation;
            store.unless_damaged(work)
        });
        let result = async { tokio::time::timeout(DISK_TIMEOUT, task).await?? }.await;
        result.with_context(|| {
            format!(
                "Cannot use the memory in {} (free some disk space, or move a damaged file away)",
                self.file
            )
        })
    }
}
