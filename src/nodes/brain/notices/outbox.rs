//! The notices that the server has yet to take, and those that must not be repeated.

use std::collections::VecDeque;

use memory::Timestamp;
use protocol::{Refusal, sight::Jpeg};
use serde::{Deserialize, Serialize};

const MAX_WAITING: usize = 200;
/// Of those that wait, only the latest keep their pictures.
const MAX_PICTURES: usize = 10;
/// So that a script in a loop cannot bury a notice that matters, or use up the server's allowance.
const SCRIPTS_AN_HOUR: usize = 30;
const HOUR: u64 = 3600;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Author {
    Script,
    /// Its own code, about a fault.
    Robot,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Notice {
    pub id: u64,
    pub time: i64,
    pub author: Author,
    pub text: String,
    pub picture: Option<Jpeg>,
}

/// The oldest first, in both.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Outbox {
    waiting: VecDeque<Notice>,
    /// Without their pictures.
    recent: VecDeque<Notice>,
}

impl Notice {
    pub fn new(author: Author, text: String, Timestamp(time): Timestamp) -> Self {
        Self { id: fastrand::u64(..), time, author, text, picture: None }
    }

    /// A fault that lasts comes up again and again, but a person may need help twice.
    fn is_repeated_by(&self, other: &Self) -> bool {
        let quiet = if self.author == Author::Robot { 6 * HOUR } else { 300 };
        self.text == other.text && self.time.abs_diff(other.time) < quiet
    }
}

impl Outbox {
    /// The id of the earlier notice, if `notice` would only repeat that.
    pub fn earlier(&self, notice: &Notice) -> Option<u64> {
        self.recent.iter().find(|earlier| earlier.is_repeated_by(notice)).map(|earlier| earlier.id)
    }

    pub fn note(&mut self, notice: &Notice) -> Result<(), Refusal> {
        let age = |earlier: &Notice| earlier.time.abs_diff(notice.time);
        self.recent.retain(|earlier| age(earlier) < 6 * HOUR);
        let scripts = self.recent.iter().filter(|it| it.author == Author::Script && age(it) < HOUR);
        if notice.author == Author::Script && scripts.count() >= SCRIPTS_AN_HOUR {
            return Err(format!(
                "It is not sent: scripts have sent {SCRIPTS_AN_HOUR} notices within an hour."
            )
            .into());
        }
        push(&mut self.recent, Notice { picture: None, ..notice.clone() });
        Ok(())
    }

    pub fn queue(&mut self, notice: Notice) {
        push(&mut self.waiting, notice);
        let with_pictures = self.waiting.iter_mut().rev().filter(|it| it.picture.is_some());
        with_pictures.skip(MAX_PICTURES).for_each(|notice| notice.picture = None);
    }

    pub fn next(&self) -> Option<&Notice> {
        self.waiting.front()
    }

    pub fn is_waiting(&self, id: u64) -> bool {
        self.waiting.iter().any(|notice| notice.id == id)
    }

    pub fn delivered(&mut self, id: u64) {
        self.waiting.retain(|notice| notice.id != id);
    }

    /// False if none was that old.
    pub fn forget_before(&mut self, Timestamp(oldest): Timestamp) -> bool {
        let before = self.waiting.len() + self.recent.len();
        self.waiting.retain(|notice| notice.time >= oldest);
        self.recent.retain(|notice| notice.time >= oldest);
        self.waiting.len() + self.recent.len() < before
    }
}

fn push(notices: &mut VecDeque<Notice>, notice: Notice) {
    notices.drain(..(notices.len() + 1).saturating_sub(MAX_WAITING));
    notices.push_back(notice);
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(seconds: i64, author: Author, text: &str) -> Notice {
        Notice::new(author, text.into(), Timestamp(seconds))
    }

    #[test]
    fn a_fault_is_not_repeated_for_hours_and_a_scripts_words_for_minutes() {
        let mut outbox = Outbox::default();
        let firsts = [at(0, Author::Robot, "Stuck."), at(0, Author::Script, "Help!")];
        firsts.iter().for_each(|notice| outbox.note(notice).unwrap());
        let is_held_back = |seconds| {
            firsts.each_ref().map(|it| outbox.earlier(&at(seconds, it.author, &it.text)).is_some())
        };
        assert_eq!([60, 600, 30_000].map(is_held_back), [[true, true], [true, false], [false; 2]]);
    }

    #[test]
    fn scripts_cannot_flood_the_owner_or_silence_the_robot() {
        let mut outbox = Outbox::default();
        let mut is_taken = |seconds, author| outbox.note(&at(seconds, author, "Hello.")).is_ok();
        assert_eq!((0..99).filter(|it| is_taken(*it, Author::Script)).count(), SCRIPTS_AN_HOUR);
        assert!(is_taken(100, Author::Robot) && is_taken(4000, Author::Script));
    }

    #[test]
    fn a_long_outage_keeps_the_latest_notices_and_fewer_pictures() {
        let mut outbox = Outbox::default();
        for seconds in 0..300 {
            let picture = Some(Jpeg(vec![0]));
            outbox.queue(Notice { picture, ..at(seconds, Author::Script, "Hello.") });
        }
        let pictures = outbox.waiting.iter().filter(|notice| notice.picture.is_some());
        assert_eq!(outbox.next().unwrap().time, 100);
        assert!(pictures.map(|notice| notice.time).eq(290..300));
    }
}
