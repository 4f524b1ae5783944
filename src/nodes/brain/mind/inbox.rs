//! Who is waiting for an answer, and who is being served.

use std::time::Instant;

use protocol::brain::{Form, ScriptOutput};

use crate::caller::{Reach, Rights, Turn};

pub const MAX_REQUEST_BYTES: usize = 16 << 10;
const MAX_SOURCE_BYTES: usize = 100;
const MAX_WAITING_BYTES: usize = 128 << 10;
pub const MAX_CALLERS: usize = 256;

pub struct Request {
    pub caller: CallerId,
    pub form: Form,
    pub text: String,
    pub rights: Rights,
    /// When it was sent or spoken, which may be well before it came.
    pub asked: Instant,
    pub if_busy: IfBusy,
    /// One that does not, such as a topic's, is told only of a refusal.
    pub wants_answer: bool,
    /// A program's request is served by itself.
    pub source: Option<Source>,
    /// What the transcript shows in place of a script.
    pub title: Option<String>,
}

pub struct Source {
    pub name: String,
    pub interrupts: bool,
}

impl Request {
    /// `brain` gives it its caller.
    pub fn new(form: Form, text: String, rights: Rights, asked: Instant) -> Self {
        Self {
            caller: CallerId(0),
            form,
            text,
            rights,
            asked,
            if_busy: IfBusy::Wait,
            wants_answer: true,
            source: None,
            title: None,
        }
    }

    pub fn within(self, limit: Reach) -> Self {
        Self { rights: self.rights.within(limit), ..self }
    }

    pub fn interrupts(&self) -> bool {
        self.source.as_ref().is_some_and(|source| source.interrupts)
    }

    pub fn is_served_alone(&self) -> bool {
        self.form == Form::Script || self.source.is_some()
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Answer {
    /// What was spoken.
    pub reply: String,
    pub output: ScriptOutput,
    pub script_errors: Vec<String>,
    /// The id under which its calls are traced; `None` if it was never begun.
    pub cycle: Option<CallerId>,
    pub progress: Progress,
    pub ending: Result<(), Unfinished>,
}

impl Answer {
    pub fn silent(ending: Result<(), Unfinished>) -> Self {
        Self {
            reply: String::new(),
            output: ScriptOutput::default(),
            script_errors: Vec::new(),
            cycle: None,
            progress: Progress::Thinking,
            ending,
        }
    }
}

/// The furthest that a cycle has gone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Progress {
    Thinking,
    Speaking,
    /// It has begun a script or an animation.
    Acting,
    /// Another node may have done for it what must not be done twice.
    Commanding,
}

/// Why a request was not carried out, with the cause and the cure.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Unfinished {
    #[error("{0}")]
    Failed(String),
    #[error("{0}")]
    Cancelled(&'static str),
    #[error("{0}")]
    Refused(String),
    #[error("{0}")]
    Busy(&'static str),
}

#[derive(Clone, Copy, PartialEq)]
pub enum IfBusy {
    Wait,
    Refuse,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct CallerId(pub u64);

#[derive(Default)]
pub struct Inbox {
    waiting: Vec<Request>,
    served: Vec<CallerId>,
}

impl Inbox {
    /// `running` is the turn of the cycle that it finds.
    pub fn add(
        &mut self,
        request: Request,
        running: Option<Turn>,
        script_bytes: usize,
    ) -> Result<(), Unfinished> {
        let text = request.text.trim();
        if text.is_empty() {
            return Err(Unfinished::Refused(
                "The request is empty. Put some words or a script in it.".into(),
            ));
        }
        if request
            .source
            .as_ref()
            .is_some_and(|source| !(1..=MAX_SOURCE_BYTES).contains(&source.name.trim().len()))
        {
            return Err(Unfinished::Refused(format!(
                "The source must be a name of 1 to {MAX_SOURCE_BYTES} bytes."
            )));
        }
        let limit = if request.form == Form::Script { script_bytes } else { MAX_REQUEST_BYTES };
        if text.len() > limit {
            let message = format!(
                "The request is {} bytes long, and the limit is {} KiB. Shorten it.",
                text.len(),
                limit >> 10
            );
            return Err(Unfinished::Refused(message));
        }
        let mut ahead =
            running.into_iter().chain(self.waiting.iter().map(|other| other.rights.turn));
        let is_busy = match request.rights.turn {
            Turn::WhenIdle => ahead.next().is_some(),
            turn => request.if_busy == IfBusy::Refuse && ahead.any(|other| other >= turn),
        };
        if is_busy {
            return Err(Unfinished::Busy(
                "Another request is running. Wait for it, or call brain/cancel.",
            ));
        }
        let waiting_bytes: usize = self.waiting.iter().map(|other| other.text.len()).sum();
        if self.waiting.len() + self.served.len() >= MAX_CALLERS
            || waiting_bytes + text.len() > MAX_WAITING_BYTES.max(limit)
        {
            return Err(Unfinished::Busy(
                "The buffer is full, at 256 requests or 128 KiB. Send this again later.",
            ));
        }
        let ahead =
            self.waiting.iter().take_while(|other| other.interrupts() || !request.interrupts());
        self.waiting.insert(ahead.count(), Request { text: text.into(), ..request });
        Ok(())
    }

    pub fn first(&self) -> Option<&Request> {
        self.waiting.first()
    }

    /// The people who are waiting with these `rights`, who from now on share the running cycle's answer.
    pub fn serve_people(&mut self, rights: Rights) -> Vec<Request> {
        let shares = |request: &Request| !request.is_served_alone();
        let other = self.waiting.iter().position(|next| shares(next) && next.rights != rights);
        let alike = ..other.unwrap_or(self.waiting.len());
        let people: Vec<_> = self.waiting.extract_if(alike, |request| shares(request)).collect();
        people.into_iter().map(|request| self.serve(request)).collect()
    }

    /// The first who is waiting, if that is to be served alone.
    pub fn serve_alone(&mut self) -> Option<Request> {
        self.first().filter(|request| request.is_served_alone())?;
        let request = self.waiting.remove(0);
        Some(self.serve(request))
    }

    fn serve(&mut self, request: Request) -> Request {
        self.served.extend(request.wants_answer.then_some(request.caller));
        request
    }

    pub fn is_serving(&self, caller: CallerId) -> bool {
        self.served.contains(&caller)
    }

    pub fn remove_waiting(&mut self, is_meant: impl Fn(&Request) -> bool) -> Vec<CallerId> {
        self.waiting
            .extract_if(.., |request| is_meant(request))
            .map(|request| request.caller)
            .collect()
    }

    pub fn finish(&mut self) -> Vec<CallerId> {
        std::mem::take(&mut self.served)
    }
}
