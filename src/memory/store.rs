use std::{
    fs::{self, File, TryLockError},
    os::unix::fs::OpenOptionsExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use protocol::Exchange;
use rusqlite::{Connection, ErrorCode, MAIN_DB, OpenFlags, Params, Row, params};
use serde::Serialize;
use support::{data_files, text};

use super::{
    Conversation, Note, Origin, Person, Recall, Skill, Timestamp, conversation, migration, soul,
    words,
};

/// The robot's own exchanges leave the prompt in batches, so that its prefix changes seldom.
const MAX_OWN_EXCHANGES: i64 = 20;
const MAX_NOTES: i64 = 1000;
pub const DATABASE_FILE: &str = "memory.sqlite";
const MAX_OWN_PEOPLE: i64 = 100;
const MAX_NOTE_BYTES: usize = 500;

pub struct Store {
    pub(super) db: Connection,
    data_dir: PathBuf,
    /// Counts resets and restores, so that a compaction that began before one can tell.
    pub(super) revisions: u64,
    /// Where a new exchange belongs.
    pub(super) conversation: Option<Conversation>,
    is_damaged: bool,
    _lock: Option<File>,
}

/// The oldest of people's exchanges, on their way into the soul.
pub struct Batch {
    pub soul: String,
    pub exchanges: Vec<(i64, Exchange)>,
    revisions: u64,
}

#[derive(Serialize)]
pub struct Found {
    time: String,
    pub heard: String,
    replied: String,
}

pub(super) fn file(data_dir: &Path) -> PathBuf {
    data_dir.join(DATABASE_FILE)
}

/// Takes the folder, and clears away what was left by whoever was killed while they had it.
pub(super) fn lock(data_dir: &Path) -> Result<File> {
    let folder = data_dir.display();
    let lock = (fs::create_dir_all(data_dir)
        .and_then(|()| File::create(data_dir.join("memory.lock"))))
    .with_context(|| format!("Cannot write to {folder}; set data_dir"))?;
    match lock.try_lock() {
        Err(TryLockError::WouldBlock) => {
            bail!(
                "Another brain is using {folder}. Stop it, or give this one its own namespace or data_dir."
            )
        }
        locked => locked?,
    }
    // What will not go is no reason not to start. An erasure tries again, and says so.
    let _ = remove_leftovers(data_dir);
    Ok(lock)
}

fn remove_leftovers(data_dir: &Path) -> Result<()> {
    data_files::remove_leftovers(data_dir, ".tmp")?;
    data_files::remove_leftovers(data_dir, &format!(".{DATABASE_FILE}."))
}

impl Store {
    pub fn open(data_dir: &Path) -> Result<Self> {
        let lock = lock(data_dir)?;
        let open = || {
            // Made here, because SQLite would let every user read what people have told the robot.
            File::options().append(true).create(true).mode(0o600).open(file(data_dir))?;
            let mut db = Connection::open(file(data_dir))?;
            db.execute_batch("PRAGMA secure_delete = ON")?;
            migration::back_up(&db, data_dir)?;
            migration::upgrade(&mut db)?;
            db.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL")?;
            anyhow::Ok(Self::new(db, data_dir, Some(lock)))
        };
        open().with_context(|| {
            format!(
                "Cannot open {}, which was left as it is (move it away to start afresh)",
                file(data_dir).display()
            )
        })
    }

    pub fn open_to_read(data_dir: &Path) -> Result<Self> {
        let open = || {
            let mut db =
                Connection::open_with_flags(file(data_dir), OpenFlags::SQLITE_OPEN_READ_ONLY)?;
            if migration::format(&db)? < migration::FORMAT {
                // An older brain may be using the file, so a copy is upgraded.
                let mut copy = Connection::open("")?;
                copy.restore(MAIN_DB, file(data_dir), None::<fn(_)>)?;
                migration::upgrade(&mut copy)?;
                db = copy;
            }
            anyhow::Ok(Self::new(db, data_dir, None))
        };
        open().with_context(|| {
            format!("Cannot read {}; check --namespace and --data-dir", file(data_dir).display())
        })
    }

    pub(super) fn new(db: Connection, data_dir: &Path, _lock: Option<File>) -> Self {
        let data_dir = data_dir.into();
        Self { db, data_dir, revisions: 0, conversation: None, is_damaged: false, _lock }
    }

    /// Checking a whole file would make start-up grow with the history, so damage is found as it is
    /// met. From then on the file is left alone.
    pub(super) fn unless_damaged<T>(
        &mut self,
        work: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        ensure!(
            !self.is_damaged,
            "it is damaged; the memory export command may still save what is in it"
        );
        work(self).inspect_err(|failure| {
            let code = failure
                .downcast_ref::<rusqlite::Error>()
                .and_then(rusqlite::Error::sqlite_error_code);
            self.is_damaged =
                matches!(code, Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase));
        })
    }

    /// While compaction keeps failing, only the newest `max_exchanges` of people's are recalled.
    pub fn recall(&self, max_exchanges: usize) -> Result<Recall> {
        let history = "SELECT user, assistant FROM exchanges WHERE id IN (
                           SELECT id FROM (SELECT id FROM exchanges WHERE compacted = 0 AND own = 0 ORDER BY id DESC LIMIT ?)
                           UNION SELECT id FROM exchanges WHERE compacted = 0 AND own = 1
                       ) ORDER BY id";
        let notes = "SELECT text FROM notes WHERE id IN (
                         SELECT id FROM (SELECT id FROM notes WHERE own = 0 ORDER BY id DESC LIMIT 10)
                         UNION SELECT id FROM (SELECT id FROM notes WHERE own = 1 ORDER BY id DESC LIMIT 3)
                     ) ORDER BY id";
        Ok(Recall {
            skills: self.skills()?,
            soul: self.soul()?,
            history: self.rows(history, [max_exchanges as i64], exchange)?,
            notes: self.rows(notes, [], |row| row.get(0))?,
            people: self.rows(
                "SELECT name, time, note, own FROM people ORDER BY own, time DESC, name LIMIT 20",
                [],
                person,
            )?,
        })
    }

    pub fn add(
        &mut self,
        exchange: &Exchange,
        notes: &[Note],
        origin: Origin,
        Timestamp(time): Timestamp,
        max_messages: usize,
    ) -> Result<()> {
        let (own, conversation) = (origin.is_own(), self.conversation);
        let change = self.db.transaction()?;
        conversation.map_or(Ok(()), |conversation| conversation::enter(&change, conversation))?;
        change.execute(
            "INSERT INTO exchanges (time, own, compacted, user, assistant, conversation) VALUES (?, ?, 0, ?, ?, ?)",
            params![time, own, exchange.user, exchange.assistant, conversation.map(|it| it.id)],
        )?;
        let exchange_id = change.last_insert_rowid();
        for Note { person, replaces, text } in notes {
            let latest =
                "SELECT max(id) FROM notes WHERE own >= ? AND instr(terms(text), terms(?))";
            if let Some(words) = replaces
                && let Some(id) = change.query_one(latest, params![own, words], |row| row.get(0))?
            {
                if conversation.is_some() {
                    conversation::keep_note(&change, id)?;
                }
                change.execute("DELETE FROM notes WHERE id = ?", [id])?;
            }
            // What the robot merely saw must not alter what a person told it, so it is a note of its own.
            let told = "SELECT count(*) FROM people WHERE name = ? AND NOT own";
            let is_told: bool = own && change.query_one(told, [person], |row| row.get(0))?;
            let (person, text) = match person {
                Some(_) if own && text.is_empty() => continue,
                Some(name) if is_told => (&None, format!("{name}: {text}")),
                _ => (person, text.clone()),
            };
            if let Some(name) = person.as_ref().filter(|_| conversation.is_some()) {
                conversation::keep_person(&change, name)?;
            }
            let text = text::cut(&text, MAX_NOTE_BYTES);
            match person {
                Some(name) if own => change.execute(
                    "INSERT INTO people VALUES (?1, ?2, ?3, 1) ON CONFLICT DO UPDATE SET note = note || '; ' || ?3
                     WHERE instr(note, ?3) = 0 AND octet_length(note || ?3) < ?4",
                    params![name, time, text, MAX_NOTE_BYTES as i64 * 2],
                )?,
                Some(name) => change.execute(
                    "INSERT OR REPLACE INTO people VALUES (?, ?, ?, 0)",
                    params![name, time, text],
                )?,
                None if text.is_empty() => 0,
                None => change.execute(
                    "INSERT INTO notes (time, own, text, exchange) VALUES (?, ?, ?, ?)",
                    params![time, own, text, exchange_id],
                )?,
            };
        }
        if !notes.is_empty() {
            change.execute(
                "DELETE FROM notes WHERE id IN (SELECT id FROM notes WHERE own = ? ORDER BY id DESC LIMIT -1 OFFSET ?)",
                params![own, MAX_NOTES],
            )?;
            change.execute(
                "DELETE FROM people WHERE name IN (SELECT name FROM people WHERE own ORDER BY time DESC LIMIT -1 OFFSET ?)",
                [MAX_OWN_PEOPLE],
            )?;
        }
        // Idle chatter is never summarised, so it cannot crowd people out of the soul.
        let compacted = change.execute(
            "UPDATE exchanges SET compacted = 1
             WHERE id IN (SELECT id FROM exchanges WHERE compacted = 0 AND own = 1 ORDER BY id LIMIT ?1 / 2)
               AND (SELECT count(*) FROM exchanges WHERE compacted = 0 AND own = 1) > ?1",
            [MAX_OWN_EXCHANGES],
        )?;
        if compacted > 0 {
            prune(&change, max_messages)?;
        }
        Ok(change.commit()?)
    }

    /// How many messages of people's exchanges the prompt holds.
    pub fn uncompacted_messages(&self) -> Result<usize> {
        let count = "SELECT 2 * count(*) FROM exchanges WHERE compacted = 0 AND own = 0";
        Ok(self.db.query_one(count, [], |row| row.get::<_, u32>(0))? as usize)
    }

    /// All but the newest `keep`, up to a number that one summary can cover.
    pub fn batch(&self, keep: usize) -> Result<Batch> {
        let count = (self.uncompacted_messages()? / 2).saturating_sub(keep).min(500);
        let oldest = "SELECT user, assistant, id FROM exchanges WHERE compacted = 0 AND own = 0 ORDER BY id LIMIT ?";
        let exchanges =
            self.rows(oldest, [count as i64], |row| Ok((row.get(2)?, exchange(row)?)))?;
        Ok(Batch { soul: self.soul()?, exchanges, revisions: self.revisions })
    }

    /// Replaces `batch` with the new `soul`, unless the memory has been reset since it was taken.
    pub fn compact(&mut self, batch: &Batch, soul: &str, max_messages: usize) -> Result<bool> {
        let ends = batch.exchanges.first().zip(batch.exchanges.last());
        let Some(((first, _), (last, _))) = ends.filter(|_| batch.revisions == self.revisions)
        else {
            return Ok(false);
        };
        let change = self.db.transaction()?;
        conversation::keep_soul(&change, *first, *last)?;
        soul::replace(&change, soul, Timestamp::now())?;
        change.execute(
            "UPDATE exchanges SET compacted = 1 WHERE compacted = 0 AND id <= ?",
            [last],
        )?;
        prune(&change, max_messages)?;
        change.commit()?;
        Ok(true)
    }

    pub fn compact_own(&self) -> Result<usize> {
        Ok(self
            .db
            .execute("UPDATE exchanges SET compacted = 1 WHERE compacted = 0 AND own = 1", [])?)
    }

    /// The exchanges that match the most of `words`.
    pub fn search(&self, words: &str) -> Result<Vec<Found>> {
        let query = words::phrases(words).join(" OR ");
        if query.is_empty() {
            return Ok(Vec::new());
        }
        let best = "SELECT strftime('%Y-%m-%dT%H:%MZ', time, 'unixepoch'),
                           user, assistant
                    FROM search JOIN exchanges ON id = search.rowid WHERE search MATCH ? ORDER BY rank LIMIT 5";
        self.rows(best, [query], |row| {
            let excerpt = |column| {
                Ok::<_, rusqlite::Error>(words::excerpt(row.get_ref(column)?.as_str()?, words))
            };
            Ok(Found { time: row.get(0)?, heard: excerpt(1)?, replied: excerpt(2)? })
        })
    }

    pub fn skills(&self) -> Result<Vec<Skill>> {
        self.rows("SELECT name, description, source FROM skills ORDER BY name", [], |row| {
            Ok(Skill { name: row.get(0)?, description: row.get(1)?, source: row.get(2)? })
        })
    }

    pub fn save_skill(&self, skill: &Skill) -> Result<()> {
        insert_skill(&self.db, skill)
    }

    pub fn forget_skill(&self, name: &str) -> Result<()> {
        Ok(self.db.execute("DELETE FROM skills WHERE name = ?", [name]).map(drop)?)
    }

    pub fn reset(&mut self, forget_soul: bool) -> Result<()> {
        self.revisions += 1;
        let change = self.db.transaction()?;
        erase(&change, forget_soul)?;
        change.commit()?;
        self.leave_no_copies()
    }

    /// The log and the backups would otherwise keep erased words on disk.
    pub(super) fn leave_no_copies(&self) -> Result<()> {
        self.db.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")?;
        migration::remove_backups(&self.data_dir).and(remove_leftovers(&self.data_dir))
    }

    pub(super) fn rows<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnMut(&Row) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        Ok(self.db.prepare_cached(sql)?.query_map(params, read)?.collect::<Result<_, _>>()?)
    }
}

/// Forgets compacted exchanges past the limit: the robot's own first, then the oldest.
fn prune(db: &Connection, max_messages: usize) -> Result<()> {
    db.execute(
        "DELETE FROM exchanges WHERE id IN (
             SELECT id FROM exchanges WHERE compacted = 1 ORDER BY own DESC, id
             LIMIT max(0, (SELECT count(*) FROM exchanges WHERE compacted = 1) - ?)
         )",
        [max_messages as i64 / 2],
    )?;
    Ok(())
}

pub(super) fn insert_skill(
    db: &Connection,
    Skill { name, description, source }: &Skill,
) -> Result<()> {
    Ok(db
        .execute("INSERT OR REPLACE INTO skills VALUES (?, ?, ?)", [name, description, source])
        .map(drop)?)
}

fn erase(db: &Connection, forget_soul: bool) -> Result<()> {
    db.execute_batch(conversation::FORGET_REPLACED)?;
    db.execute_batch(
        "DELETE FROM exchanges; DELETE FROM notes; DELETE FROM earlier_souls; DELETE FROM sightings;
         INSERT INTO search (search) VALUES ('delete-all'); INSERT INTO things (things) VALUES ('delete-all')",
    )?;
    if forget_soul {
        db.execute_batch("DELETE FROM people; DELETE FROM skills; DELETE FROM schedules; UPDATE soul SET text = ''")?;
    }
    Ok(())
}

fn exchange(row: &Row) -> rusqlite::Result<Exchange> {
    Ok(Exchange { user: row.get(0)?, assistant: row.get(1)? })
}

pub(super) fn person(row: &Row) -> rusqlite::Result<Person> {
    Ok(Person { name: row.get(0)?, time: row.get(1)?, note: row.get(2)?, own: row.get(3)? })
}

#[cfg(test)]
pub mod tests {
    use super::*;

    pub fn store() -> (Store, tempfile::TempDir) {
        let folder = tempfile::tempdir().unwrap();
        (Store::open(folder.path()).unwrap(), folder)
    }

    pub fn say(store: &mut Store, origin: Origin, text: &str) {
        let exchange = Exchange { user: text.into(), assistant: "ok".into() };
        store.add(&exchange, &[note(None, text)], origin, Timestamp(0), 4).unwrap();
    }

    pub fn note(person: Option<&str>, text: &str) -> Note {
        Note { person: person.map(Into::into), replaces: None, text: text.into() }
    }

    pub fn say_at(store: &mut Store, time: i64, text: &str, notes: &[Note]) {
        let exchange = Exchange { user: text.into(), assistant: "ok".into() };
        store.add(&exchange, notes, Origin::Person, Timestamp(time), 1000).unwrap();
    }

    pub fn heard(store: &Store) -> Vec<String> {
        store.recall(1000).unwrap().history.into_iter().map(|exchange| exchange.user).collect()
    }

    pub fn is_on_disk(folder: &tempfile::TempDir, text: &str) -> bool {
        let mut files = fs::read_dir(folder.path()).unwrap().map(|file| file.unwrap().path());
        files.any(|file| String::from_utf8_lossy(&fs::read(file).unwrap()).contains(text))
    }

    #[test]
    fn compacted_exchanges_leave_the_prompt_but_are_still_found() {
        let (mut store, _folder) = store();
        say(&mut store, Origin::Person, "the keys are in the drawer");
        let batch = store.batch(0).unwrap();
        say(&mut store, Origin::Person, "said meanwhile");
        assert!(store.compact(&batch, "- keys: drawer", 4).unwrap());

        let recall = store.recall(50).unwrap();
        assert_eq!((recall.soul.as_str(), recall.history.len()), ("- keys: drawer", 1));
        assert_eq!(store.search("\"key* NEAR(").unwrap()[0].heard, "the keys are in the drawer");
    }

    #[test]
    fn a_reset_voids_a_running_compaction_and_leaves_no_trace() {
        let (mut store, folder) = store();
        say(&mut store, Origin::Person, "xylophone");
        let batch = store.batch(0).unwrap();
        store.reset(false).unwrap();

        assert!(!store.compact(&batch, "- xylophone", 4).unwrap());
        assert!(store.search("xylophone").unwrap().is_empty());
        assert!(!is_on_disk(&folder, "xylophon"));
    }

    #[test]
    fn idle_chatter_never_pushes_people_out() {
        let (mut store, _folder) = store();
        say(&mut store, Origin::Person, "my words");
        (0..200).for_each(|_| say(&mut store, Origin::Robot, "hum"));
        let recall = store.recall(10).unwrap();
        assert!(recall.history.len() <= 21);
        assert_eq!(
            (recall.history[0].user.as_str(), recall.notes[0].as_str()),
            ("my words", "my words")
        );

        store.compact(&store.batch(0).unwrap(), "soul", 4).unwrap();
        assert_eq!(store.search("words").unwrap().len(), 1);
        assert_eq!(
            store.export().unwrap().exchanges.iter().filter(|exchange| exchange.compacted).count(),
            2
        );
    }

    #[test]
    fn a_full_disk_is_an_error_that_loses_nothing() {
        let (mut store, _folder) = store();
        say(&mut store, Origin::Person, "first");
        store.db.pragma_update(None, "max_page_count", 1).unwrap();
        let large = Exchange { user: "x".repeat(1 << 20), assistant: "ok".into() };
        assert!(
            store
                .add(&large, &[], Origin::Person, Timestamp(0), 4)
                .unwrap_err()
                .to_string()
                .contains("full")
        );
        assert_eq!(store.recall(50).unwrap().history.len(), 1);
    }

    #[test]
    fn a_newer_format_is_refused_and_left_alone() {
        let (store, folder) = store();
        store.db.pragma_update(None, "user_version", 99).unwrap();
        drop(store);
        let before = fs::read(file(folder.path())).unwrap();
        assert!(format!("{:#}", Store::open(folder.path()).err().unwrap()).contains("format 99"));
        assert_eq!(fs::read(file(folder.path())).unwrap(), before);
    }
}
