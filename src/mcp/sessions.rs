//! Which HTTP sessions make way for a new one. Many clients never close theirs.

use std::{collections::HashMap, sync::Arc};

use tokio::time::Instant;

#[derive(Clone, Copy)]
pub enum Use {
    /// A stream that only waits for news.
    Listening,
    Calling,
}

/// The use lasts until this is dropped.
pub type Open = Arc<()>;

#[derive(Default)]
pub struct Sessions(HashMap<Arc<str>, Session>);

struct Session {
    last_used: Instant,
    listeners: Open,
    calls: Open,
}

impl Sessions {
    /// `id` must be that of a session which exists.
    pub fn begin(&mut self, id: Arc<str>, what: Use, now: Instant) -> Open {
        let session = self.0.entry(id).or_insert_with(|| Session::new(now));
        session.last_used = now;
        match what {
            Use::Listening => session.listeners.clone(),
            Use::Calling => session.calls.clone(),
        }
    }

    /// Those of the `existing` that must end for only `kept` to be left: the idle first, and of them the
    /// longest unused.
    pub fn surplus(
        &mut self,
        mut existing: Vec<Arc<str>>,
        kept: usize,
        now: Instant,
    ) -> Vec<Arc<str>> {
        self.0.retain(|id, _| existing.contains(id));
        existing.sort_by_cached_key(|id| {
            let session = self.0.entry(id.clone()).or_insert_with(|| Session::new(now));
            let is_open = |open| Arc::strong_count(open) > 1;
            (is_open(&session.calls), is_open(&session.listeners), session.last_used)
        });
        existing.truncate(existing.len().saturating_sub(kept));
        existing
    }
}

impl Session {
    fn new(now: Instant) -> Self {
        Self { last_used: now, listeners: Open::default(), calls: Open::default() }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn the_longest_idle_session_goes_first_and_one_with_a_running_call_last() {
        let (mut sessions, start) = (Sessions::default(), Instant::now());
        let at = |seconds| start + Duration::from_secs(seconds);
        let _driving = sessions.begin("driving".into(), Use::Calling, at(0));
        let _listening = sessions.begin("listening".into(), Use::Listening, at(1));
        for (id, time) in [("used again", 2), ("closed", 3), ("old", 4), ("used again", 5)] {
            sessions.begin(id.into(), Use::Calling, at(time));
        }
        let order = ["old", "used again", "never used", "listening", "driving"].map(Arc::from);
        let existing = || order.iter().rev().cloned().collect();
        assert_eq!(sessions.surplus(existing(), 0, at(6)), order);
        assert_eq!(sessions.surplus(existing(), 4, at(7)), order[..1]);
        assert!(sessions.surplus(existing(), 5, at(8)).is_empty());
        assert_eq!(sessions.0.len(), 5, "the closed one is forgotten");
    }
}
