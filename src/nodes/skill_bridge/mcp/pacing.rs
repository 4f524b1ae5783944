//! Keeps a server that never stops talking from taking the memory, the processor or the log.

use std::{sync::Arc, time::Duration};

use futures::FutureExt;
use rmcp::{
    RoleClient,
    model::JsonRpcMessage,
    service::{RxJsonRpcMessage, TxJsonRpcMessage},
    transport::Transport,
};
use tokio::{
    io::AsyncReadExt,
    process::ChildStderr,
    time::{Instant, sleep, sleep_until},
};
use tracing::warn;

/// After a request, which leaves time to answer it. Ten other messages may come in that time.
const SPACING: Duration = Duration::from_millis(2);
const MAX_UNSENT_ANSWERS: usize = 16;
/// So many bytes of a program's standard error are passed on in so long a time.
const LOG_ALLOWANCE: (usize, Duration) = (64 << 10, Duration::from_secs(600));

/// rmcp reads as fast as a server writes, and queues an answer to each of its requests without bound.
pub struct Paced<T> {
    transport: T,
    next: Instant,
    /// Each answer on its way holds a clone.
    unsent: Arc<()>,
}

impl<T> Paced<T> {
    pub fn new(transport: T) -> Self {
        Self { transport, next: Instant::now(), unsent: Arc::default() }
    }
}

impl<T: Transport<RoleClient>> Transport<RoleClient> for Paced<T> {
    type Error = T::Error;

    fn send(
        &mut self,
        message: TxJsonRpcMessage<RoleClient>,
    ) -> impl Future<Output = Result<(), T::Error>> + Send + 'static {
        let is_answer = matches!(message, JsonRpcMessage::Response(_) | JsonRpcMessage::Error(_));
        let unsent = is_answer.then(|| self.unsent.clone());
        self.transport.send(message).inspect(|_| drop(unsent))
    }

    async fn receive(&mut self) -> Option<RxJsonRpcMessage<RoleClient>> {
        if Arc::strong_count(&self.unsent) > MAX_UNSENT_ANSWERS {
            warn!("An MCP server sends requests faster than it takes the answers.");
            return None;
        }
        if Instant::now() < self.next {
            sleep_until(self.next).await;
        }
        let message = self.transport.receive().await;
        self.next = match message {
            Some(JsonRpcMessage::Request(_)) => Instant::now() + SPACING,
            // Timers are coarse, so time that was overslept is made up for.
            _ => self.next.max(Instant::now() - SPACING) + SPACING / 10,
        };
        message
    }

    async fn close(&mut self) -> Result<(), T::Error> {
        self.transport.close().await
    }
}

/// Until the program closes it.
pub async fn pass_on_log(mut log: ChildStderr) {
    let (mut chunk, mut room, mut renewal) = (vec![0; 16 << 10], 0, Instant::now());
    while let Ok(bytes @ 1..) = log.read(&mut chunk).await {
        if Instant::now() >= renewal {
            (room, renewal) = (LOG_ALLOWANCE.0, Instant::now() + LOG_ALLOWANCE.1);
        }
        if room > 0 {
            let _ = std::io::Write::write_all(&mut std::io::stderr(), &chunk[..bytes]);
            room = room.saturating_sub(bytes);
            if room == 0 {
                warn!(
                    "An MCP server writes too much to standard error, so the rest is left out for a while."
                );
            }
        }
        sleep(SPACING).await;
    }
}
