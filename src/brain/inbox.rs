//! Who is waiting for an answer, and who is being served.

use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use crate::memory::Origin;

const MAX_REQUEST_BYTES: usize = 16 << 10;
const MAX_WAITING_BYTES: usize = 128 << 10;
const MAX_CALLERS: usize = 256;

#[derive(Clone, Debug, PartialEq)]
pub struct Answer {
    /// What was spoken.
    pub reply: String,
    pub ending: Result<(), Unfinished>,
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

#[derive(Clone, Copy, PartialEq)]
pub struct CallerId(u64);

pub struct Ticket {
    pub id: CallerId,
    pub answer: oneshot::Receiver<Answer>,
}

impl Ticket {
    /// For a request that needed no cycle.
    pub fn done() -> Self {
        let (sender, answer) = oneshot::channel();
        drop(sender.send(Answer { reply: String::new(), ending: Ok(()) }));
        Self { id: CallerId(0), answer }
    }
}

struct Caller {
    id: CallerId,
    text: String,
    origin: Origin,
    answer: oneshot::Sender<Answer>,
}

struct Running {
    origin: Origin,
    cancel: CancellationToken,
    why_cancelled: &'static str,
}

#[derive(Default)]
pub struct Inbox {
    waiting: Vec<Caller>,
    served: Vec<Caller>,
    running: Option<Running>,
    callers: u64,
}

impl Inbox {
    pub fn submit(
        &mut self,
        text: &str,
        origin: Origin,
        if_busy: IfBusy,
    ) -> Result<Ticket, Unfinished> {
        let text = text.trim();
        if text.is_empty() {
            return Err(Unfinished::Refused(
                "The request is empty. Put some words in its text.".into(),
            ));
        }
        if text.len() > MAX_REQUEST_BYTES {
            let message = format!(
                "The request is {} bytes long, and the limit is 16 KiB. Shorten it.",
                text.len()
            );
            return Err(Unfinished::Refused(message));
        }
        let is_busy = match origin {
            Origin::Robot | Origin::Errand => self.is_busy(),
            Origin::Person => if_busy == IfBusy::Refuse && self.is_busy_with_a_person(),
        };
        if is_busy {
            return Err(Unfinished::Busy(
                "Another request is running. Wait for it, or call brain/cancel.",
            ));
        }
        let waiting_bytes: usize = self.waiting.iter().map(|caller| caller.text.len()).sum();
        // Those that have been heard and want no answer, such as a topic's, take no room.
        self.served.retain(|caller| !caller.answer.is_closed());
        if self.waiting.len() + self.served.len() >= MAX_CALLERS
            || waiting_bytes + text.len() > MAX_WAITING_BYTES
        {
            return Err(Unfinished::Busy(
                "The buffer is full, at 256 requests or 128 KiB. Send this again later.",
            ));
        }

        if origin == Origin::Person {
            let why = "A person spoke.";
            dismiss(self.waiting.extract_if(.., |caller| caller.origin.is_own()), why);
            if self.running.as_ref().is_some_and(|running| running.origin.is_own()) {
                self.cancel_running(why);
            }
        }
        self.callers += 1;
        let (id, (sender, answer)) = (CallerId(self.callers), oneshot::channel());
        self.waiting.push(Caller { id, text: text.into(), origin, answer: sender });
        Ok(Ticket { id, answer })
    }

    pub fn is_busy(&self) -> bool {
        self.running.is_some() || self.has_waiting()
    }

    fn is_cancelling(&self) -> bool {
        self.running.as_ref().is_some_and(|running| running.cancel.is_cancelled())
    }

    pub fn has_waiting(&self) -> bool {
        !self.waiting.is_empty()
    }

    /// Starts a cycle for whoever is waiting, if anyone is.
    pub fn begin(&mut self) -> Option<(Origin, CancellationToken)> {
        let (origin, cancel) = (self.waiting.first()?.origin, CancellationToken::new());
        self.running = Some(Running { origin, cancel: cancel.clone(), why_cancelled: "" });
        Some((origin, cancel))
    }

    /// The texts of all who are waiting, who from now on share the running cycle's answer.
    pub fn join_waiting(&mut self) -> Vec<String> {
        if self.is_cancelling() {
            return Vec::new();
        }
        let texts =
            self.waiting.iter_mut().map(|caller| std::mem::take(&mut caller.text)).collect();
        self.served.append(&mut self.waiting);
        texts
    }

    pub fn running(&self) -> Option<Origin> {
        self.running.as_ref().map(|running| running.origin)
    }

    pub fn why_cancelled(&self) -> &'static str {
        self.running.as_ref().map_or("", |running| running.why_cancelled)
    }

    pub fn finish(&mut self, answer: &Answer) {
        self.running = None;
        for caller in self.served.drain(..) {
            // A caller that has gone, such as a topic, needs no answer.
            let _ = caller.answer.send(answer.clone());
        }
    }

    pub fn cancel_all(&mut self, why: &'static str) {
        self.cancel_running(why);
        dismiss(self.waiting.drain(..), why);
    }

    /// Takes one request back. If it is being served, that ends its cycle.
    pub fn withdraw(&mut self, id: CallerId) {
        let why = "The request was cancelled by its caller.";
        dismiss(self.waiting.extract_if(.., |caller| caller.id == id), why);
        if self.served.iter().any(|caller| caller.id == id) {
            self.cancel_running(why);
        }
    }

    fn cancel_running(&mut self, why: &'static str) {
        if let Some(running) = &mut self.running {
            running.why_cancelled = why;
            running.cancel.cancel();
        }
    }

    fn is_busy_with_a_person(&self) -> bool {
        let running = self.running.iter().map(|running| running.origin);
        running
            .chain(self.waiting.iter().map(|caller| caller.origin))
            .any(|origin| origin == Origin::Person)
    }
}

fn dismiss(callers: impl Iterator<Item = Caller>, why: &'static str) {
    for caller in callers {
        let _ = caller
            .answer
            .send(Answer { reply: String::new(), ending: Err(Unfinished::Cancelled(why)) });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_person_interrupts_the_robot_and_does_not_join_its_cycle() {
        let mut inbox = Inbox::default();
        inbox.submit("bored", Origin::Robot, IfBusy::Refuse).unwrap();
        let (_, cancel) = inbox.begin().unwrap();
        inbox.join_waiting();

        inbox.submit("hello", Origin::Person, IfBusy::Refuse).unwrap();
        assert!(cancel.is_cancelled() && inbox.join_waiting().is_empty() && inbox.has_waiting());
    }

    #[test]
    fn input_that_has_been_heard_no_longer_fills_the_buffer() {
        let mut inbox = Inbox::default();
        for _ in 0..2 * MAX_CALLERS {
            inbox.submit("and this", Origin::Person, IfBusy::Wait).unwrap();
            assert_eq!(inbox.join_waiting(), ["and this"]);
        }
    }

    #[test]
    fn withdrawing_a_waiting_request_leaves_the_running_one_alone() {
        let mut inbox = Inbox::default();
        inbox.submit("first", Origin::Person, IfBusy::Wait).unwrap();
        let (_, cancel) = inbox.begin().unwrap();
        inbox.join_waiting();

        let mut second = inbox.submit("second", Origin::Person, IfBusy::Wait).unwrap();
        inbox.withdraw(second.id);
        assert!(matches!(second.answer.try_recv().unwrap().ending, Err(Unfinished::Cancelled(_))));
        assert!(!cancel.is_cancelled());
    }
}
