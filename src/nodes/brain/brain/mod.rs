//! Holds the mind and the other parts together, and carries out the mind's effects.

mod pause;
mod post;
mod slot;
mod speech;
mod variables;

use std::{
    cell::{Cell, Ref, RefCell, RefMut},
    collections::BTreeMap,
    convert::Infallible,
    path::{Path, PathBuf},
    sync::Arc,
    time::Instant,
};

use anyhow::{Context, Result};
use futures::future::OptionFuture;
use lease::Mover;
use memory::{Memory, Origin, Timestamp};
use model::Meter;
use pause::PauseFile;
use post::Post;
use protocol::{
    brain::{BrainState, Form},
    movement::Mandate,
};
use serde_json::Value;
use slot::Slot;
pub use slot::Stop;
pub use speech::Sentence;
use speech::Speech;
use tokio::sync::{Notify, oneshot, watch};
use variables::Variables;

use crate::{
    caller::{Caller, Reach, Rights},
    jobs::Agenda,
    library::Library,
    mind::{Answer, CallerId, Chore, Effect, Estop, Event, Mind, Progress, Request, Unfinished},
    models::Models,
    record::{Remarked, Trace, Transcript, TranscriptFile},
    robot::{Activity, Robot},
    settings::BrainSettings,
    spending::Ledger,
};

/// By the runtime's clock, which tests step.
pub fn now() -> Instant {
    tokio::time::Instant::now().into_std()
}

/// Its public parts each guard their own state. The rest changes only through its methods, which
/// wake whoever waits for a change.
pub struct Brain<R> {
    pub robot: R,
    pub models: Models,
    pub memory: Memory,
    pub ledger: Ledger,
    pub library: Library,
    pub trace: Trace,
    pub speech: Speech,
    pub post: Post,
    pub data_dir: PathBuf,
    /// Held by whoever is storing what the finder has noticed.
    pub noticing: tokio::sync::Mutex<()>,
    mind: RefCell<Mind>,
    agenda: RefCell<Agenda>,
    variables: RefCell<Variables>,
    transcript: RefCell<Transcript>,
    transcript_file: TranscriptFile,
    pause_file: PauseFile,
    settings: watch::Receiver<Arc<BrainSettings>>,
    changed: Notify,
    pending: Pending,
}

/// Where the mind's effects wait to be taken up.
struct Pending {
    chore: Slot<Chore>,
    compaction: Slot<()>,
    /// Bounded by the inbox.
    callers: RefCell<BTreeMap<CallerId, oneshot::Sender<Answer>>>,
    last_caller: Cell<u64>,
}

pub struct Ticket {
    pub caller: CallerId,
    answer: oneshot::Receiver<Answer>,
}

impl Ticket {
    pub fn try_answer(&mut self) -> Option<Answer> {
        self.answer.try_recv().ok()
    }

    pub async fn answer(self) -> Answer {
        let ending = Err(Unfinished::Cancelled("brain is shutting down."));
        self.answer.await.unwrap_or(Answer::silent(ending))
    }
}

impl<R: Robot> Brain<R> {
    pub fn new(
        robot: R,
        settings: watch::Receiver<Arc<BrainSettings>>,
        launched: &BrainSettings,
        data_dir: &Path,
    ) -> Result<Self> {
        let (memory, pause_file) = (Memory::open(data_dir)?, PauseFile::new(data_dir));
        // From the time, so that no id comes again after a restart.
        let first_number = Timestamp::now().0.unsigned_abs() * 1000;
        let mut transcript_file = TranscriptFile::new(data_dir);
        let entries = transcript_file.read(first_number).unwrap_or_else(|damage| {
            robot.report(Activity::Fault, &damage);
            Vec::new()
        });
        let transcript = Transcript::new(entries, first_number);
        let last_caller = transcript.last_id().max(first_number).into();
        let library = Library::load(&settings.borrow().files)?;
        Ok(Self {
            post: Post::open(data_dir, &robot),
            robot,
            models: Models::new(launched, data_dir),
            ledger: Ledger::new(memory.clone()),
            memory,
            library,
            trace: Trace::new(data_dir),
            speech: Speech::default(),
            data_dir: data_dir.into(),
            noticing: Default::default(),
            mind: Mind::new(pause_file.says_paused(), now()).into(),
            agenda: RefCell::default(),
            variables: RefCell::default(),
            transcript: transcript.into(),
            transcript_file,
            pause_file,
            settings,
            changed: Notify::new(),
            pending: Pending {
                chore: Slot::new(),
                compaction: Slot::new(),
                callers: RefCell::default(),
                last_caller,
            },
        })
    }

    pub fn tell(&self, event: Event) {
        let remark = |text, kind| self.transcript.borrow_mut().remark(text, kind, Timestamp::now());
        match &event {
            Event::Spoke(sentence) => remark(sentence, Remarked::Speech),
            Event::ScriptFailed(error) => remark(error, Remarked::Error),
            _ => {}
        }
        let effects = self.mind.borrow_mut().handle(event, now(), &self.settings());
        effects.into_iter().for_each(|effect| self.carry_out(effect));
        self.announce_change();
    }

    /// Before a turn goes further. It never returns if the mind forbids that, for the chore is then being dropped.
    pub async fn reach(&self, progress: Progress) {
        self.tell(Event::Reached(progress));
        if self.mind().is_interrupted() {
            std::future::pending().await
        }
    }

    /// Tells the mind, if `motion`'s latest word is news to it.
    pub fn notice_estop(&self) {
        let estop = self.robot.body().as_ref().map(Estop::from);
        if let Some(estop) = estop.filter(|estop| !self.mind().stops.has_heard(*estop)) {
            self.tell(Event::Estop(estop));
        }
    }

    fn carry_out(&self, effect: Effect) {
        match effect {
            Effect::Start(chore) => self.pending.chore.start(chore),
            Effect::Interrupt => {
                self.pending.chore.stop();
                self.hush();
            }
            Effect::Hush => self.hush(),
            Effect::Halt => {
                self.robot.motion().halt();
                self.agenda().halt(&self.robot.clocks());
            }
            Effect::Compact => self.pending.compaction.start(()),
            Effect::StopCompacting => self.pending.compaction.stop(),
            Effect::Heard(text) => {
                self.keep_variable(&self.settings().variables.request, &text);
                self.robot.report(Activity::Request, &text);
            }
            Effect::Report(activity, text) => self.robot.report(activity, &text),
            Effect::Begun(caller, cycle) => self.transcript.borrow_mut().begin(caller, cycle),
            Effect::Closed(ending) => self.transcript.borrow_mut().end(None, &ending),
            Effect::Answer(caller, answer) => {
                self.transcript.borrow_mut().end(Some(caller), &answer.ending);
                // A caller that has gone needs no answer.
                if let Some(to) = self.pending.callers.borrow_mut().remove(&caller) {
                    drop(to.send(answer));
                }
            }
        }
    }

    pub async fn next_chore(&self) -> (Chore, Stop) {
        self.pending.chore.next().await
    }

    pub async fn next_compaction(&self) -> Stop {
        self.pending.compaction.next().await.1
    }

    pub async fn keep_time(&self) -> Infallible {
        let mut settings = self.settings.clone();
        loop {
            let deadline = self.mind().deadline(&self.settings());
            let due = OptionFuture::from(deadline.map(|at| tokio::time::sleep_until(at.into())));
            tokio::select! {
                Some(()) = due => self.tell(Event::Tick),
                () = self.changed() => {}
                Ok(()) = settings.changed() => self.announce_change(),
            }
        }
    }

    pub fn request(&self, caller: Caller, form: Form, text: String, asked: Instant) -> Request {
        Request::new(form, text, self.rights_of(caller), asked)
    }

    /// A robot that may fall down a stair does not travel unasked.
    fn rights_of(&self, caller: Caller) -> Rights {
        let may_fall = self.robot.navigator().is_some_and(|navigator| navigator.may_fall);
        let may_travel = self.settings().may_drive_unasked && !may_fall;
        caller.rights(if may_travel { Mandate::MayTravel } else { Mandate::MustStay })
    }

    pub fn submit(&self, request: Request) -> Ticket {
        self.notice_estop();
        self.pending.last_caller.update(|last| last + 1);
        let (caller, (to, answer)) = (CallerId(self.pending.last_caller.get()), oneshot::channel());
        let request = Request { caller, ..request };
        self.pending.callers.borrow_mut().insert(caller, to);
        self.transcript.borrow_mut().add(&request, Timestamp::now());
        self.tell(Event::Request(request));
        Ticket { caller, answer }
    }

    /// For someone who wants to hear only of a refusal.
    pub fn submit_and_leave(&self, request: Request) -> Result<(), Unfinished> {
        let Ticket { caller, mut answer } = self.submit(Request { wants_answer: false, ..request });
        self.pending.callers.borrow_mut().remove(&caller);
        answer.try_recv().map_or(Ok(()), |answer| answer.ending)
    }

    pub async fn pause(&self, is_paused: bool) -> Result<()> {
        self.tell(Event::Pause(is_paused));
        self.pause_file
            .store(is_paused)
            .await
            .context("It is in force, but will not outlast a restart")
    }

    /// [`Self::state`], the settings, the jobs, the variables or the transcript may have changed.
    pub async fn changed(&self) {
        self.changed.notified().await;
    }

    pub fn announce_change(&self) {
        self.changed.notify_waiters();
    }

    pub async fn wait_until(&self, condition: impl Fn() -> bool) {
        while !condition() {
            self.changed().await;
        }
    }

    pub fn mind(&self) -> Ref<'_, Mind> {
        self.mind.borrow()
    }

    pub fn agenda(&self) -> RefMut<'_, Agenda> {
        self.agenda.borrow_mut()
    }

    pub fn list_schedules(&self) -> Value {
        self.agenda().list(&self.robot.clocks())
    }

    pub fn transcript(&self) -> Ref<'_, Transcript> {
        self.transcript.borrow()
    }

    pub fn transcribe<T>(&self, change: impl FnOnce(&mut Transcript) -> T) -> T {
        let edition = self.transcript().edition;
        let result = change(&mut self.transcript.borrow_mut());
        if edition != self.transcript().edition {
            self.announce_change();
        }
        result
    }

    pub async fn store_transcript(&self) -> Result<()> {
        self.transcript_file.write(|| self.transcript().entries()).await
    }

    pub async fn remove_transcript_copies(&self, before: Timestamp) -> Result<()> {
        self.transcript_file.remove_copies(before).await
    }

    pub async fn keep_transcript_stored(&self) -> Infallible {
        let (mut stored, mut has_failed) = (self.transcript().edition, false);
        loop {
            self.wait_until(|| self.transcript().edition != stored).await;
            tokio::time::sleep(TranscriptFile::WRITE_DELAY).await;
            stored = self.transcript().edition;
            let result = self.store_transcript().await;
            if !std::mem::replace(&mut has_failed, result.is_err())
                && let Err(failure) = result
            {
                let fault =
                    format!("The console's conversation will not outlast a restart. {failure:#}");
                self.robot.report(Activity::Fault, &fault);
            }
        }
    }

    pub fn state(&self) -> BrainState {
        BrainState {
            name: self.settings().persona.name.clone(),
            speaking: self.speech.is_in_script.get(),
            ..self.mind().state()
        }
    }

    pub fn settings(&self) -> Arc<BrainSettings> {
        self.settings.borrow().clone()
    }

    pub fn hush(&self) {
        self.speech.hush();
        self.robot.hush();
    }

    /// The running turn's, or between turns an impulse's.
    pub fn reach_now(&self) -> Reach {
        self.mind().rights().unwrap_or_else(|| self.rights_of(Caller::Impulse)).reach
    }

    pub fn variables(&self) -> Ref<'_, Variables> {
        self.variables.borrow()
    }

    pub fn change_variables<T>(&self, change: impl FnOnce(&mut Variables) -> T) -> T {
        self.announce_change();
        change(&mut self.variables.borrow_mut())
    }

    /// One of `brain`'s own three.
    pub fn keep_variable(&self, name: &str, text: &str) {
        let mut variables = self.variables.borrow_mut();
        variables.keep(name, text);
        variables.note_writer(name, self.reach_now());
    }

    /// A watched topic is a variable too.
    pub fn variable(&self, name: &str) -> Option<Value> {
        let reading =
            self.robot.bridge().state.readings.into_iter().find(|reading| reading.name == name);
        let watched = reading
            .map(|reading| serde_json::from_str(&reading.value).unwrap_or(reading.value.into()));
        watched.or_else(|| self.variables().get(name).cloned())
    }

    pub async fn account(&self, meter: &Meter, origin: Origin) -> Result<()> {
        self.ledger.account(meter, origin, &self.robot).await
    }
}
