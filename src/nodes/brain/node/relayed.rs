//! Requests that our other nodes pass on: spoken ones, impulses, the console's and MCP's.

use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use lease::Callers;
use protocol::{
    brain::{Form, OwnTurn, Served, Spoken},
    requests::{Hear, Impulse, IssueTicket, Serve, SpeakOver, Submit},
};
use r2r::autonomous_ai::msg::Activity;
use ros::Node;
use support::{Tickets, text};

use super::{
    ask::{attend, request, take},
    robot::RosBrain,
};
use crate::{
    caller::Caller,
    mind::{Answer, Event, IfBusy, Request, TOLD_TO_STOP},
    robot::Robot,
};

/// How long the robot goes on for a guest that was killed or cut off.
const TERM: Duration = Duration::from_secs(1);
const MAX_FEEDBACK_BYTES: usize = 200;

pub async fn serve(node: &Node, brain: &RosBrain) -> Result<()> {
    let (tickets, callers) = (Tickets::new(fastrand::u64(..), Instant::now()), Callers::new(TERM));
    let ticketed = |form, text, ticket| {
        let now = Instant::now();
        let Some(asked) = tickets.time_of(ticket, Tickets::LIFE, now) else {
            // A stop is never too late.
            if form == Form::Words {
                brain.tell(Event::Overheard(text, now));
            }
            bail!(Tickets::STALE);
        };
        Ok(request(brain, form, text, asked))
    };
    let submit = async |Submit { text, script, ticket }| {
        Ok(brain.submit_and_leave(match script {
            Some(source) => Request {
                title: Some(text),
                if_busy: IfBusy::Refuse,
                ..ticketed(Form::Script, source, ticket)?
            },
            None => ticketed(Form::Words, text, ticket)?,
        })?)
    };
    let serve = async |Serve { id, form, text, ticket }| {
        Ok(serve_guest(brain, &callers, id, ticketed(form, text, ticket)?).await)
    };
    let give_way = async |SpeakOver {}| {
        brain.tell(Event::SpokenOver);
        Ok(())
    };
    tokio::try_join!(
        node.answer(async |IssueTicket {}| Ok(tickets.issue(Instant::now()))),
        node.answer(submit),
        node.answer(serve),
        node.answer(async |keep| Ok(callers.keep(keep))),
        node.answer(async |heard| hear(brain, heard)),
        node.answer(give_way),
        node.answer(async |impulse| act_unasked(brain, impulse).await),
    )
    .map(drop)
}

fn hear(brain: &RosBrain, Hear { text, spoken, age }: Hear) -> Result<()> {
    let before = |time: Instant, span| time.checked_sub(span).unwrap_or(time);
    let said = before(Instant::now(), age);
    match spoken {
        Spoken::ToTheRobot => take(brain, text, said, "a spoken request"),
        Spoken::ToOthers => brain.tell(Event::Overheard(text, said)),
        Spoken::OverItsVoice { length } => {
            if brain.speech.is_told_to_stop(
                &text,
                before(said, length),
                &brain.settings().stop_words,
            ) {
                brain.tell(Event::Stop(TOLD_TO_STOP, said));
            }
        }
    }
    Ok(())
}

async fn act_unasked(brain: &RosBrain, Impulse { text, is_for_goal }: Impulse) -> Result<OwnTurn> {
    // `drives` checks this too, but on news that may be a moment old.
    ensure!(!brain.robot.is_someone_speaking(), "Someone is speaking.");
    brain.models.require(&brain.settings()).await?;
    let caller = if is_for_goal { brain.mind().goals_caller() } else { Caller::Impulse };
    let request = brain.request(caller, Form::Words, text, Instant::now());
    let Answer { reply, ending, .. } = brain.submit(request).answer().await;
    Ok(OwnTurn { reply, error: ending.err().map(|why| why.to_string()) })
}

async fn serve_guest(brain: &RosBrain, callers: &Callers, id: u64, request: Request) -> Served {
    let feed_back = |Activity { kind, text, .. }, is_its_own| {
        if is_its_own && [Activity::SPEECH as u8, Activity::OUTPUT as u8].contains(&kind) {
            callers.set_feedback(id, text::cut(&text, MAX_FEEDBACK_BYTES));
        }
    };
    let serve =
        callers.serve(id, async |gone| attend(brain, request, gone.cancelled(), feed_back).await);
    let Answer { reply, output, ending, .. } = serve.await;
    Served { reply, output, error: ending.err().map(|why| why.to_string()) }
}
