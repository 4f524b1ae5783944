//! What the robot is to be told, or to run, later.

use anyhow::{Result, ensure};
use rusqlite::{Connection, params};
use serde::{Deserialize, Serialize};

use crate::Store;

pub const MAX_SCHEDULES: usize = 100;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Schedule {
    /// Zero until it is stored.
    pub id: i64,
    pub text: String,
    #[serde(default)]
    pub is_script: bool,
    /// `None` until its event has happened.
    pub due: Option<i64>,
    /// Such as `07:30`.
    pub daily: Option<String>,
    pub event: Option<String>,
}

impl Store {
    pub fn schedules(&self) -> Result<Vec<Schedule>> {
        self.rows(
            "SELECT id, text, due, daily, event, is_script FROM schedules ORDER BY id",
            [],
            |row| {
                let (id, text, due, daily, event, is_script) = row.try_into()?;
                Ok(Schedule { id, text, is_script, due, daily, event })
            },
        )
    }

    /// Returns its id.
    pub fn add_schedule(&self, schedule: &Schedule) -> Result<i64> {
        insert(&self.db, schedule)
    }

    pub fn move_schedule(&self, id: i64, due: i64) -> Result<()> {
        Ok(self.db.execute("UPDATE schedules SET due = ? WHERE id = ?", [due, id]).map(drop)?)
    }

    pub fn forget_schedule(&self, id: i64) -> Result<()> {
        Ok(self.db.execute("DELETE FROM schedules WHERE id = ?", [id]).map(drop)?)
    }
}

pub(super) fn insert(
    db: &Connection,
    Schedule { id, text, is_script, due, daily, event }: &Schedule,
) -> Result<i64> {
    let count: u32 = db.query_one("SELECT count(*) FROM schedules", [], |row| row.get(0))?;
    ensure!((count as usize) < MAX_SCHEDULES, "there may be at most {MAX_SCHEDULES} schedules");
    let add = "INSERT INTO schedules VALUES (nullif(?, 0), ?, ?, ?, ?, ?)";
    Ok(db.prepare_cached(add)?.insert(params![id, text, due, daily, event, is_script])?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_from_format_2_is_a_text() {
        let (store, folder) = crate::store::tests::store();
        let earlier = "ALTER TABLE schedules DROP COLUMN is_script; PRAGMA user_version = 2;
            INSERT INTO schedules VALUES (1, 'Tea.', 9, NULL, NULL);";
        store.db.execute_batch(earlier).unwrap();
        drop(store);
        let exported = r#"{"id": 1, "text": "Tea.", "due": 9, "daily": null, "event": null}"#;
        let expected = Schedule { id: 1, text: "Tea.".into(), due: Some(9), ..Schedule::default() };
        assert_eq!(serde_json::from_str::<Schedule>(exported).unwrap(), expected);
        assert_eq!(Store::open(folder.path()).unwrap().schedules().unwrap(), [expected]);
    }
}
