//! Where things were seen.

use std::collections::BTreeMap;

use anyhow::Result;
use protocol::{
    navigation::{Anchor, Whereabouts},
    sight::Jpeg,
};
use rusqlite::{Connection, Row, params};
use serde::{Deserialize, Serialize};

use crate::{Store, store::keep_latest, words};

const MAX_SIGHTINGS: i64 = 200_000;
/// Only the latest keep their crop, at about 3 kB each.
const MAX_CROPS: i64 = 5000;
/// A thing of the same name within this many metres is the same thing.
pub(super) const SAME_SPOT: f64 = 0.75;
/// Radians within which two things that could not be ranged were seen the same way.
const SAME_WAY: f64 = 0.3;
pub(super) const ANSWERS: usize = 5;
/// Within ?4 of (?2, ?3) each way, in the frame ?1.
pub(super) const NEAR: &str =
    "frame = ?1 AND x BETWEEN ?2 - ?4 AND ?2 + ?4 AND y BETWEEN ?3 - ?4 AND ?3 + ?4";
const COLUMNS: &str = "sightings.id, time, name, frame, x, y, yaw, height";

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Sighting {
    pub id: i64,
    pub time: i64,
    pub name: String,
    pub at: Whereabouts,
    pub crop: Option<Jpeg>,
}

impl Store {
    /// It takes the place of the nearest earlier one of the same thing, whose name it keeps if that says more.
    /// One that was not ranged has only the robot's own spot, so it leaves those that were.
    pub fn saw(&mut self, sighting: &Sighting) -> Result<()> {
        let change = self.db.transaction()?;
        let (nearby, ours) =
            (namesakes(&change, &sighting.name, &sighting.at.anchor)?, thing(&sighting.name));
        let mut sighting = sighting.clone();
        let outdated = nearby
            .into_iter()
            .filter(|earlier| sighting.at.height.is_some() || earlier.at.height.is_none())
            .min_by_key(|earlier| thing(&earlier.name) != ours);
        if let Some(Sighting { id, name, .. }) = outdated {
            change.execute("DELETE FROM sightings WHERE id = ?", [id])?;
            if thing(&name).len() > ours.len() {
                sighting.name = name;
            }
        }
        let id = insert(&change, &sighting)?;
        if id % 100 == 0 {
            keep_latest(&change, "sightings", MAX_SIGHTINGS)?;
            keep_latest(&change, "crops", MAX_CROPS)?;
        }
        Ok(change.commit()?)
    }

    /// Forgets each of that name that was seen about there or, for a mere direction, from there.
    pub fn gone(&self, name: &str, at: &Whereabouts) -> Result<()> {
        let nearby = namesakes(&self.db, name, &at.anchor)?;
        let mut same = nearby.iter().filter(|it| is_same_spot(&it.at, at));
        same.try_for_each(|it| self.forget_sighting(it.id))
    }

    /// Those whose names have the most of `words`, and of those the latest. A red ball is no red mug.
    pub fn where_is(&self, words: &str) -> Result<Vec<Sighting>> {
        // By id, because ranking every match would take as long as there are matches.
        let latest = |query: String| -> Result<Vec<i64>> {
            let matches =
                "SELECT rowid FROM things WHERE things MATCH ? ORDER BY rowid DESC LIMIT 20";
            self.rows(matches, [query], |row| row.get(0))
        };
        let (phrases, mut scores) = (words::phrases(words), BTreeMap::new());
        let mut ids = if phrases.is_empty() { Vec::new() } else { latest(phrases.join(" AND "))? };
        if ids.is_empty() {
            for phrase in phrases.iter().filter(|phrase| {
                !matches!(phrase.trim_matches('"'), "a" | "an" | "the" | "my" | "of" | "on" | "in")
            }) {
                // A rare word says more.
                let found = latest(phrase.clone())?;
                found.iter().for_each(|id| *scores.entry(*id).or_insert(0) += 100 - found.len());
            }
            // Where words are not spaced, there is no telling which is the noun.
            let noun = thing(words).pop().filter(|noun| !noun.contains(' '));
            ids = noun.map_or_else(|| Ok(scores.keys().rev().copied().collect()), latest)?;
            ids.sort_by_key(|id| std::cmp::Reverse(scores.get(id)));
        }
        let read = |id: &i64| {
            self.rows(&format!("SELECT {COLUMNS} FROM sightings WHERE id = ?"), [id], sighting)
        };
        Ok(ids.iter().take(ANSWERS).map(read).collect::<Result<Vec<_>>>()?.concat())
    }

    /// The nearest first, of the latest three of each name: a thing may have moved, or be one of several.
    pub fn sightings_near(
        &self,
        Anchor { frame, x, y, .. }: &Anchor,
        count: usize,
    ) -> Result<Vec<Sighting>> {
        let nearest = format!(
            "SELECT {COLUMNS} FROM sightings JOIN (
                 SELECT id, (x - ?2) * (x - ?2) + (y - ?3) * (y - ?3) AS far FROM sightings
                 WHERE {NEAR} ORDER BY far LIMIT 100
             ) USING (id)
             WHERE sightings.id IN (
                 SELECT id FROM sightings AS same WHERE same.name = sightings.name
                 ORDER BY id DESC LIMIT 3
             ) ORDER BY far"
        );
        let is_crowded =
            format!("SELECT count(*) >= 100 FROM (SELECT 1 FROM sightings WHERE {NEAR} LIMIT 100)");
        let mut found = Vec::new();
        for reach in [0.5, 2.0, 8.0, 50.0] {
            let near = params![frame, x, y, reach];
            found = self.rows(&nearest, near, sighting)?;
            if found.len() >= count || self.db.query_one(&is_crowded, near, |row| row.get(0))? {
                break;
            }
        }
        found.truncate(count);
        Ok(found)
    }

    /// With their crops, the oldest first.
    pub fn latest_sightings(&self, count: i64) -> Result<Vec<Sighting>> {
        let latest = format!(
            "SELECT * FROM (SELECT {COLUMNS}, jpeg FROM sightings LEFT JOIN crops USING (id)
             ORDER BY id DESC LIMIT ?) ORDER BY id"
        );
        self.rows(&latest, [count], |row| {
            Ok(Sighting { crop: row.get::<_, Option<_>>(8)?.map(Jpeg), ..sighting(row)? })
        })
    }

    pub fn forget_sighting(&self, id: i64) -> Result<()> {
        Ok(self.db.execute("DELETE FROM sightings WHERE id = ?", [id]).map(drop)?)
    }
}

pub fn is_same_spot(one: &Whereabouts, other: &Whereabouts) -> bool {
    let step = one.anchor.pose().step_to(other.anchor.pose());
    let is_alike = match (one.height, other.height) {
        (None, None) => step.yaw.cos() > SAME_WAY.cos(),
        (one, other) => one.and(other).is_some(),
    };
    is_alike && one.anchor.frame == other.anchor.frame && step.position.length() < SAME_SPOT
}

/// The sightings of that thing about there, the nearest first.
fn namesakes(db: &Connection, name: &str, place: &Anchor) -> Result<Vec<Sighting>> {
    let (Anchor { frame, x, y, .. }, ours) = (place, thing(name));
    let nearby =
        format!("SELECT {COLUMNS} FROM sightings WHERE {NEAR} ORDER BY abs(x - ?2) + abs(y - ?3)");
    let mut nearby: Vec<_> = db
        .prepare_cached(&nearby)?
        .query_map(params![frame, x, y, SAME_SPOT], sighting)?
        .collect::<Result<_, _>>()?;
    // "mug" and "red mug" are one thing, and "red mug" and "blue mug" are two.
    let is_part = |part: &[String], whole: &[String]| {
        part.last() == whole.last() && part.iter().all(|word| whole.contains(word))
    };
    nearby.retain(|it| is_part(&thing(&it.name), &ours) || is_part(&ours, &thing(&it.name)));
    Ok(nearby)
}

/// The word of an English name that says what the thing is: a table lamp is no table.
pub fn head_noun(name: &str) -> Option<String> {
    thing(name).pop()
}

/// The words for the thing itself, which end with its noun: "the red mug" of "the red mug on the table".
fn thing(name: &str) -> Vec<String> {
    const PLACING: [&str; 12] =
        ["on", "in", "under", "by", "near", "at", "behind", "beside", "next", "with", "from", "of"];
    let words = words::phrases(name).into_iter().enumerate();
    words
        .take_while(|(index, word)| *index == 0 || !PLACING.contains(&word.trim_matches('"')))
        .map(|(_, word)| word)
        .collect()
}

/// Returns the id that it gets.
pub(super) fn insert(
    db: &Connection,
    Sighting { time, name, at, crop, .. }: &Sighting,
) -> Result<i64> {
    let Anchor { frame, x, y, yaw } = &at.anchor;
    let add =
        "INSERT INTO sightings (time, name, frame, x, y, yaw, height) VALUES (?, ?, ?, ?, ?, ?, ?)";
    let id = db.prepare_cached(add)?.insert(params![time, name, frame, x, y, yaw, at.height])?;
    if let Some(Jpeg(jpeg)) = crop {
        db.execute("INSERT INTO crops VALUES (?, ?)", params![id, jpeg])?;
    }
    Ok(id)
}

fn sighting(row: &Row) -> rusqlite::Result<Sighting> {
    let (id, time, name, frame, x, y, yaw, height) = row.try_into()?;
    let at = Whereabouts { anchor: Anchor { frame, x, y, yaw }, height };
    Ok(Sighting { id, time, name, at, crop: None })
}

#[cfg(test)]
pub mod tests {
    use super::*;
    use crate::store::tests::store;

    fn anchor(x: f64) -> Anchor {
        Anchor { frame: "map".into(), x, y: 0.0, yaw: 0.0 }
    }

    #[test]
    fn a_thing_is_what_its_last_word_says_before_any_word_of_its_place() {
        for (name, noun) in [("Table lamp", "lamp"), ("the red mug on the table", "mug")] {
            assert!(head_noun(name) == head_noun(noun) && head_noun(name) != head_noun("table"));
        }
    }

    pub fn see(store: &mut Store, name: &str, x: f64) {
        let at = Whereabouts { anchor: anchor(x), height: Some(0.0) };
        store
            .saw(&Sighting { id: 0, time: 0, name: name.into(), at, crop: Some(Jpeg(vec![1])) })
            .unwrap();
    }

    fn told(found: Result<Vec<Sighting>>) -> Vec<String> {
        found.unwrap().iter().map(|each| format!("{} {}", each.name, each.at.anchor.x)).collect()
    }

    #[test]
    fn a_thing_nearby_is_updated_and_one_that_has_moved_is_found_at_its_newer_spot_first() {
        let (mut store, _folder) = store();
        for (name, x) in [
            ("mug", 1.0),
            ("red mug", 1.2),
            ("blue mug", 1.3),
            ("mug rack", 1.3),
            ("Red mug", 9.0),
            ("bag", 3.0),
        ] {
            see(&mut store, name, x);
        }
        assert_eq!(told(store.where_is("red mugs")), ["Red mug 9", "red mug 1.2"]);
        assert_eq!(told(store.where_is("my old bag"))[0], "bag 3");
        assert_eq!(told(store.sightings_near(&anchor(3.1), 9))[..1], ["bag 3"]);
        assert_eq!(store.sightings_near(&anchor(0.0), 9).unwrap().len(), 5);
        for name in ["keys on the table", "table", "red ball", "ball"] {
            see(&mut store, name, 5.0);
        }
        see(&mut store, "mug", 1.31);
        assert_eq!(told(store.where_is("keys")), ["keys on the table 5"]);
        assert_eq!(told(store.where_is("ball")), ["red ball 5"]);
        assert_eq!(told(store.where_is("blue mug")), ["blue mug 1.31"]);
        assert!(told(store.where_is("red hat")).is_empty());
        assert_eq!(told(store.where_is("red mug")).len(), 2);
        store.gone("my red mug", &Whereabouts { anchor: anchor(8.7), height: Some(0.0) }).unwrap();
        assert_eq!(told(store.where_is("red mug")), ["red mug 1.2"]);
        store.reset(false).unwrap();
        assert!(
            told(store.where_is("mug")).is_empty() && told(store.latest_sightings(9)).is_empty()
        );
    }

    #[test]
    fn a_direction_and_a_measured_spot_are_not_gone_with_each_other() {
        let left_after = |height, yaw| {
            let (mut store, _folder) = store();
            see(&mut store, "ball", 0.5);
            let at = Whereabouts { anchor: anchor(0.0), height: None };
            store.saw(&Sighting { id: 0, time: 0, name: "ball".into(), at, crop: None }).unwrap();
            let anchor = Anchor { yaw, ..anchor(0.1) };
            store.gone("ball", &Whereabouts { anchor, height }).unwrap();
            told(store.where_is("ball"))
        };
        assert_eq!(left_after(None, 0.1), ["ball 0.5"]);
        assert_eq!(left_after(None, 2.0), ["ball 0", "ball 0.5"]);
        assert_eq!(left_after(Some(0.0), 0.0), ["ball 0"]);
    }

    #[test]
    fn a_mere_direction_does_not_take_the_place_of_a_measured_spot() {
        let (mut store, _folder) = store();
        see(&mut store, "ball", 0.5);
        for x in [0.0, 0.1] {
            let at = Whereabouts { anchor: anchor(x), height: None };
            store.saw(&Sighting { id: 0, time: 0, name: "ball".into(), at, crop: None }).unwrap();
        }
        assert_eq!(told(store.where_is("ball")), ["ball 0.1", "ball 0.5"]);
    }

    #[test]
    fn both_searches_find_plurals_unspaced_words_and_words_without_their_accents() {
        let (mut store, _folder) = store();
        let cases = [
            ("two mugs", "mug"),
            ("我的红色杯子在桌子上", "杯子"),
            ("猫がソファで寝ている", "ソファ"),
            ("鍵は玄関です", "鍵"),
            ("crème brûlée", "creme brulee"),
            ("die große Straße", "STRASSE"),
            ("żółty Łódź", "lodz"),
            ("καφές", "καφες"),
        ];
        for ((text, _), x) in cases.iter().zip(0..) {
            see(&mut store, text, f64::from(x) * 2.0);
            crate::store::tests::say(&mut store, crate::Origin::Person, text);
        }
        for (text, words) in cases {
            assert_eq!(store.where_is(words).unwrap()[0].name, text);
            assert_eq!(
                store.search(words).unwrap().iter().map(|found| &found.heard).collect::<Vec<_>>(),
                [text]
            );
        }
        assert!(store.where_is("\" * (").unwrap().is_empty());
    }
}
