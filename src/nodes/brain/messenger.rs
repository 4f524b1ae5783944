//! Takes notices to the owner's server, and sends word of what stays wrong.

use std::{convert::Infallible, time::Duration};

use memory::Timestamp;
use support::Backoff;
use tokio::time::sleep;

use crate::{
    brain::{Brain, now},
    notices::{Condition, Notice, Server, Worries},
    robot::{Activity, Robot},
};

const RETRY: Backoff = Backoff::new(Duration::from_secs(1), Duration::from_secs(60));
const WATCH: Duration = Duration::from_secs(5);
/// One that is older, in seconds, says when it was written.
const LATE: u64 = 60;
const FAILURES_IN_A_ROW: u32 = 3;

pub async fn deliver(brain: &Brain<impl Robot>) -> Infallible {
    let Some(url) = brain.settings().notify_url.clone() else {
        return std::future::pending().await;
    };
    let (server, mut failures) = (Server::new(url, &brain.data_dir), 0u32);
    loop {
        brain.wait_until(|| brain.post.outbox().next().is_some()).await;
        let Some(notice) = brain.post.outbox().next().cloned() else { continue };
        match server.post(&notice, &title(brain, &notice)).await {
            Ok(()) => {
                failures = 0;
                brain.note_delivery(notice.id).await;
            }
            Err(failure) => {
                if failures == 0 {
                    let fault = format!("Notices are waiting to be sent. {failure:#}.");
                    brain.robot.report(Activity::Fault, &fault);
                }
                failures = failures.saturating_add(1);
                sleep(RETRY.after(failures)).await;
            }
        }
    }
}

fn title(brain: &Brain<impl Robot>, notice: &Notice) -> String {
    let name = brain.settings().persona.name.clone();
    match Timestamp::now().0.abs_diff(notice.time) {
        ..LATE => name,
        _ => format!("{name}, {}", brain.robot.clocks().describe(notice.time)),
    }
}

pub async fn watch(brain: &Brain<impl Robot>) -> Infallible {
    let mut worries = Worries::default();
    loop {
        sleep(WATCH).await;
        let mut conditions: Vec<_> = brain.robot.gone().map(Condition::NodeDown).collect();
        conditions.extend(brain.mind().stops.is_estopped().then_some(Condition::Estopped));
        let is_failing = brain.state().failures_in_a_row >= FAILURES_IN_A_ROW;
        conditions.extend(is_failing.then_some(Condition::Failing));
        for condition in worries.due(&conditions, now()) {
            brain.notify_of_fault(&condition.in_words()).await;
        }
    }
}
