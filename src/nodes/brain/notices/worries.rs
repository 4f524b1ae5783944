//! What has been wrong for long enough to tell the owner.

use std::time::{Duration, Instant};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Condition {
    Estopped,
    /// Its last request has failed, and so have some before it.
    Failing,
    NodeDown(&'static str),
}

/// Each with when to tell of it, until that has been done.
#[derive(Default)]
pub struct Worries(Vec<(Condition, Option<Instant>)>);

impl Condition {
    /// Until then, someone who is there may be seeing to it.
    fn patience(self) -> Duration {
        Duration::from_secs(match self {
            Self::Estopped => 600,
            Self::Failing => 300,
            Self::NodeDown(_) => 60,
        })
    }

    pub fn in_words(self) -> String {
        match self {
            Self::Estopped => "The emergency stop has been on for ten minutes.".into(),
            Self::Failing => "Requests keep failing. The model may be down.".into(),
            Self::NodeDown(node) => format!("The {node} node has been down for a minute."),
        }
    }
}

impl Worries {
    /// Those of the `conditions` that hold now which are to be told now. Each is told once, until it has cleared.
    pub fn due(&mut self, conditions: &[Condition], now: Instant) -> Vec<Condition> {
        self.0.retain(|(known, _)| conditions.contains(known));
        for condition in conditions {
            if self.0.iter().all(|(known, _)| known != condition) {
                self.0.push((*condition, Some(now + condition.patience())));
            }
        }
        let is_due = |(condition, at): &mut (Condition, Option<Instant>)| {
            at.take_if(|at| *at <= now).map(|_| *condition)
        };
        self.0.iter_mut().filter_map(is_due).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_lasts_is_told_and_once_until_it_has_cleared() {
        let (mut worries, start) = (Worries::default(), Instant::now());
        let down = [Condition::NodeDown("motion")];
        let mut told = |seconds, conditions: &[Condition]| {
            worries.due(conditions, start + Duration::from_secs(seconds)).len()
        };
        assert_eq!([told(0, &down), told(50, &[]), told(55, &down), told(70, &down)], [0; 4]);
        assert_eq!([told(115, &down), told(999, &down), told(1000, &[])], [1, 0, 0]);
        assert_eq!([told(1001, &down), told(1061, &down)], [0, 1]);
    }
}
