use std::cell::Cell;

use super::{Event, Request};

/// Counts what calls cost as they go, so that a cancelled one counts too.
#[derive(Default)]
pub struct Meter {
    pub calls: Cell<u32>,
    pub tokens: Cell<u64>,
}

/// Keeps one call's tokens on the meter: the server's count, or an estimate until it gives one.
pub(super) struct Tally<'a> {
    meter: &'a Meter,
    counted: u64,
    input: u64,
    output: Option<u64>,
    pub reply_bytes: usize,
}

impl<'a> Tally<'a> {
    const BYTES_PER_TOKEN: usize = 4;
    const PICTURE_TOKENS: usize = 500;

    pub fn new(request: &Request, meter: &'a Meter) -> Self {
        let history: usize =
            request.history.iter().map(|past| past.user.len() + past.assistant.len()).sum();
        let text = (request.system.len() + history + request.message.len()) / Self::BYTES_PER_TOKEN;
        let input = (text + request.jpeg.as_ref().map_or(0, |_| Self::PICTURE_TOKENS)) as u64;
        let mut tally = Self { meter, counted: 0, input, output: None, reply_bytes: 0 };
        tally.add(&Event::default());
        tally
    }

    pub fn add(&mut self, event: &Event) {
        self.reply_bytes += event.text.len() + event.refusal.len();
        self.input = event.input_tokens.unwrap_or(self.input);
        self.output = event.output_tokens.or(self.output);
        let output = self.output.unwrap_or((self.reply_bytes / Self::BYTES_PER_TOKEN) as u64);
        let total = self.input.saturating_add(output).min(u32::MAX.into());
        let before = std::mem::replace(&mut self.counted, total);
        self.meter.tokens.update(|tokens| (tokens + total).saturating_sub(before));
    }
}
