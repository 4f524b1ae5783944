//! What the console asks of `brain`, to show the conversation and to add to it.

use std::time::Instant;

use anyhow::{Result, ensure};
use memory::Origin;
use protocol::{
    guests::Form,
    requests::{CheckScript, IssueTicket, ShowConversation, ShowTrace, Submit},
};
use ros::Node;
use serde_json::json;

use super::{RosBrain, ask::words};
use crate::{
    freshness::Tickets,
    mind::{IfBusy, Request},
    operator,
};

pub async fn serve(node: &Node, brain: &RosBrain) -> Result<()> {
    let (started, tickets) = (Instant::now(), Tickets::new(&mut fastrand::Rng::new()));
    let submit = async |Submit { text, script, ticket }| {
        ensure!(
            tickets.is_fresh(ticket, started.elapsed()),
            "The request was not carried out: it took too long on its way, or the robot restarted. Send it again."
        );
        Ok(brain.submit_and_leave(match script {
            Some(source) => Request {
                title: Some(text),
                if_busy: IfBusy::Refuse,
                ..Request::new(Form::Script, source, Origin::Person)
            },
            None => words(text),
        })?)
    };
    let show_trace = async |ShowTrace { id }| {
        Ok(json!({"is_on": brain.settings().trace_bytes > 0, "calls": brain.trace.show(id).await?}))
    };
    tokio::try_join!(
        node.answer(async |IssueTicket {}| Ok(tickets.issue(started.elapsed()))),
        node.answer(submit),
        node.answer(async |ShowConversation { since }| Ok(brain.transcript.borrow().since(since))),
        node.answer(show_trace),
        node.answer(async |CheckScript { source }| operator::check_script(brain, &source).await),
    )
    .map(drop)
}
