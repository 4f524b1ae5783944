//! Forgetting: all that was said, one conversation, one person, or what has grown old.

use std::{
    convert::Infallible,
    time::{Duration, Instant},
};

use anyhow::{Result, anyhow, ensure};
use memory::{Name, Timestamp};
use protocol::{
    brain::{CONVERSATION_ENDED, MEMORY_WAS_RESET, PERSON_FORGOTTEN},
    navigation::FLOORS_FILE,
    requests::ForgetFloors,
};
use support::data_files;
use tokio::time::sleep;

use crate::{
    brain::Brain,
    mind::Event,
    record::Seen,
    robot::{Activity, Robot},
    secretary::Secretary,
};

const TICK: Duration = Duration::from_millis(200);
/// Whoever is still in view after this many times the usual silence is taken for someone else.
const LINGERING: u32 = 5;
const EXPIRY_PERIOD: Duration = Duration::from_secs(60);
/// After a restart, a conversation that has been silent for longer is no longer the present one.
const STALE: Duration = Duration::from_secs(3600);
const EVER: Timestamp = Timestamp(i64::MAX);

pub async fn reset_memory(brain: &Brain<impl Robot>, forget_soul: bool) -> Result<()> {
    let besides = async {
        let traced = forget_owners_records(brain).await;
        if forget_soul {
            brain.change_variables(|variables| variables.clear());
            brain.agenda().keep_schedules(|_| false);
            if brain.robot.navigator().is_some() {
                let forgotten = brain.robot.ask_navigator(ForgetFloors {}).await;
                forgotten.map_err(|error| anyhow!("The floors are not forgotten yet. {error}"))?;
            } else {
                data_files::remove(&brain.data_dir.join(FLOORS_FILE))?;
            }
        }
        traced
    };
    let records = async {
        brain.transcribe(|transcript| transcript.forget_all());
        brain.memory.with(move |store| store.reset(forget_soul)).await
    };
    erase(brain, MEMORY_WAS_RESET, records, besides).await
}

async fn forget_owners_records(brain: &Brain<impl Robot>) -> Result<()> {
    brain.trace.forget_all().await.and(brain.post.forget_before(EVER).await)
}

/// The trace and the notices stay: they are the owner's, and the model never sees them.
pub async fn end_conversation(brain: &Brain<impl Robot>) -> Result<()> {
    let besides = async {
        brain.change_variables(|variables| variables.clear_models());
        Ok(())
    };
    let records = async {
        brain.transcribe(|transcript| transcript.forget_conversation());
        forget_history(brain).await
    };
    erase(brain, CONVERSATION_ENDED, records, besides).await.map(drop)
}

/// The latest conversation's. A visitor must not hear of older history either, so that leaves the prompt.
/// False if the prompt had none.
pub async fn forget_history(brain: &Brain<impl Robot>) -> Result<bool> {
    let (id, is_visit) = (brain.transcript().latest_conversation(), is_visit(brain));
    let forgotten = brain.memory.with(move |store| {
        Ok(store.forget_conversation(id)? | (is_visit && store.shelve_history()?))
    });
    forgotten.await
}

fn is_visit(brain: &Brain<impl Robot>) -> bool {
    brain.settings().visitors.conversation_ends.is_some()
}

pub async fn forget_person(brain: &Brain<impl Robot>, name: String) -> Result<String> {
    ensure!(
        name.contains(char::is_alphanumeric) && name.len() <= 200,
        "Give the person's name, in at most 200 bytes."
    );
    // The transcript can still be erased while the store is damaged.
    let alone = Name::new(&name, &[]);
    let name = brain.memory.with(move |store| store.name(&name)).await.unwrap_or(Ok(alone))?;
    let besides = async {
        brain.change_variables(|variables| variables.clear_models());
        // Each call's prompt holds the history, and so may hold them.
        let traced = forget_owners_records(brain).await;
        Secretary(brain).drop_forgotten().await.and(traced)
    };
    let records = async {
        brain.transcribe(|transcript| transcript.forget_person(&name));
        brain.memory.with(move |store| store.forget_person(&name)).await
    };
    Ok(erase(brain, PERSON_FORGOTTEN, records, besides).await?.to_string())
}

/// Erases a part of the transcript and the store, and every passing copy of what was said.
async fn erase<T>(
    brain: &Brain<impl Robot>,
    news: &'static str,
    records: impl Future<Output = Result<T>>,
    besides: impl Future<Output = Result<()>>,
) -> Result<T> {
    // A running request would write the erased conversation's next line.
    brain.tell(Event::Hold);
    let _held = scopeguard::guard(Event::Release, |release| brain.tell(release));
    brain.tell(Event::Cancel(news));
    brain.wait_until(|| brain.mind().rights().is_none()).await;
    brain.models.forget_last_requests();
    let names = &brain.settings().variables;
    for name in [&names.request, &names.response, &names.emotion] {
        brain.change_variables(|variables| variables.keep(name, ""));
    }
    brain.transcribe(|transcript| transcript.see(Seen::default()));
    brain.tell(Event::Forget);

    // Each part is tried, whatever becomes of the others.
    let stored = records.await;
    let transcribed = store_transcript(brain).await;
    let shown = brain
        .robot
        .forget(news)
        .await
        .map_err(|error| anyhow!("The earlier pictures are not forgotten yet. {error}"));
    besides.await.and(transcribed).and(shown).and(stored)
}

async fn store_transcript(brain: &Brain<impl Robot>) -> Result<()> {
    brain.store_transcript().await.and(brain.remove_transcript_copies(EVER).await)
}

pub async fn end_conversations(brain: &Brain<impl Robot>) -> Infallible {
    let follow = async {
        loop {
            follow_conversation(brain);
            brain.changed().await;
        }
    };
    tokio::select! {
        never = follow => never,
        never = end_visits(brain) => never,
    }
}

fn follow_conversation(brain: &Brain<impl Robot>) {
    brain.memory.converse(
        brain.transcribe(|transcript| transcript.follow(is_visit(brain), Instant::now())),
    );
}

async fn end_visits(brain: &Brain<impl Robot>) -> Infallible {
    let words_heard = || brain.mind().words_heard;
    let mut ended_at = words_heard();
    loop {
        brain.wait_until(|| is_visit(brain)).await;
        follow_conversation(brain);
        let (mut spoken_at, mut seen_at, mut last) = (Instant::now(), Instant::now(), None);
        while let Some(wait) = brain.settings().visitors.conversation_ends {
            // A program may begin a conversation, but only people keep one going.
            let (now, latest) = (Instant::now(), brain.transcript().last_persons());
            if words_heard() == ended_at
                || std::mem::replace(&mut last, latest) != latest
                || latest.is_some_and(|(_, is_open)| is_open)
                || brain.robot.is_someone_speaking()
            {
                spoken_at = now;
            }
            if brain.robot.senses().is_someone_present == Some(true) {
                seen_at = now;
            }
            let is_over = now > spoken_at.max(seen_at) + wait || now > spoken_at + wait * LINGERING;
            if is_over && !brain.state().busy {
                ended_at = words_heard();
                complain(brain, end_conversation(brain).await);
            }
            sleep(TICK).await;
        }
    }
}

/// Takes up the conversation from before the start, and ends it if nobody may overhear another's.
pub async fn end_earlier_conversation(brain: &Brain<impl Robot>) {
    let end = async {
        let (latest, time) = brain.memory.with(|store| store.latest_conversation()).await?;
        let silence = time.map(|time| Duration::from_secs(Timestamp::now().0.abs_diff(time.0)));
        let silence = silence.filter(|silence| latest.is_visit || *silence < STALE);
        brain.transcribe(|transcript| transcript.resume(latest, silence, Instant::now()));
        if !is_visit(brain) {
            return Ok(());
        }
        brain.transcribe(|transcript| transcript.forget_conversation());
        forget_history(brain).await.and(store_transcript(brain).await)
    };
    complain(brain, end.await);
}

pub async fn expire(brain: &Brain<impl Robot>) -> Infallible {
    loop {
        brain.wait_until(|| brain.settings().visitors.history_expires.is_some()).await;
        let Some(age) = brain.settings().visitors.history_expires else { continue };
        let now = Timestamp::now();
        let oldest = Timestamp(now.0 - age.as_secs() as i64);
        brain.transcribe(|transcript| transcript.forget_before(oldest, now));
        let traced = brain.trace.forget_before(oldest).await;
        let copied = brain.remove_transcript_copies(oldest).await;
        let posted = brain.post.forget_before(oldest).await;
        let stored = brain.memory.with(move |store| store.forget_before(oldest, now)).await;
        complain(brain, stored.and(traced).and(copied).and(posted));
        sleep(EXPIRY_PERIOD.min(age.max(Duration::from_secs(1)))).await;
    }
}

fn complain(brain: &Brain<impl Robot>, erased: Result<()>) {
    if let Err(failure) = erased {
        brain
            .robot
            .report(Activity::Fault, &format!("Not all that is due has been erased. {failure:#}"));
    }
}
