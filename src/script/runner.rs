//! The parent's side of the sandbox: starts the child, answers its calls, and holds it to its limits.

use std::{env, io, process::Stdio, time::Duration};

use futures::StreamExt;
use protocol::{Answer, Refusal};
use serde::Serialize;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    process::{Child, ChildStdin, ChildStdout, Command},
    time::{Instant, timeout, timeout_at},
};
use tokio_util::codec::{FramedRead, LinesCodec};

use crate::{
    Call, FUNCTIONS, ScriptLimits,
    wire::{FromChild, MAX_MESSAGE_BYTES, Returned},
};

/// Any call that takes this long has waited on the robot, such as a drive that ends at a wall.
const SLOW_CALL: Duration = Duration::from_millis(100);

/// How many times its own limit a script may spend in actions, unless its longest took more.
const ACTION_ALLOWANCE: u32 = 5;

/// Carries out a script's calls.
pub trait Host {
    /// An action has a deadline of its own, and up to a point its time is not the script's.
    async fn is_action(&self, call: &Call) -> bool;
    /// `time_left` is the script's.
    async fn call(&mut self, call: Call, time_left: Duration) -> Answer;
}

#[derive(Default)]
pub struct Runner {
    spare: Option<Sandbox>,
}

impl Runner {
    /// Starts the next script's process now, so that the script need not wait for it.
    pub fn prepare(&mut self, limits: ScriptLimits) {
        // A failure comes again, and is reported, when a script needs the process.
        self.spare = self.take(limits).ok();
    }

    /// The script's value, or an error for the model. Dropping the future kills the script.
    pub async fn run(
        &mut self,
        source: &str,
        limits: ScriptLimits,
        host: &mut impl Host,
    ) -> Result<Option<Returned>, Refusal> {
        if source.len() > limits.source_bytes {
            return Err(format!(
                "The script is longer than {} KiB. Write a shorter one.",
                limits.source_bytes >> 10
            )
            .into());
        }
        let sandbox = self
            .take(limits)
            .map_err(|error| format!("The script's process did not start: {error}"))?;
        sandbox.run(source, limits, host).await
    }

    fn take(&mut self, limits: ScriptLimits) -> io::Result<Sandbox> {
        let is_usable = |spare: &mut Sandbox| {
            spare.memory_bytes == limits.memory_bytes && matches!(spare.child.try_wait(), Ok(None))
        };
        let spare = self.spare.take_if(is_usable);
        spare.map_or_else(|| Sandbox::start(limits.memory_bytes), Ok)
    }
}

struct Deadlines {
    limits: ScriptLimits,
    computing: Instant,
    total: Instant,
    /// The time in actions that has been added to `total`.
    refunded: Duration,
}

impl Deadlines {
    fn new(limits: ScriptLimits) -> Self {
        let now = Instant::now();
        Self {
            limits,
            computing: now + limits.computing,
            total: now + limits.total,
            refunded: Duration::ZERO,
        }
    }

    async fn computing<T>(
        &self,
        work: impl Future<Output = Result<T, Refusal>>,
    ) -> Result<T, Refusal> {
        let deadline = self.computing.min(self.total);
        match timeout_at(deadline, work).await {
            Ok(result) if Instant::now() < deadline => result,
            _ if self.total < self.computing => Err(self.too_long()),
            _ => Err(format!(
                "The script computed for {:?} without waiting on the robot and was stopped. \
                 Avoid endless loops and heavy work; to wait, use sleep(ms).",
                self.limits.computing
            )
            .into()),
        }
    }

    async fn calling(&mut self, call: Call, host: &mut impl Host) -> Result<Answer, Refusal> {
        let (waits, called) = (call.waits(), Instant::now());
        let time_left = self.total - called;
        let answer = if host.is_action(&call).await {
            let answer = host.call(call, time_left).await;
            let took = called.elapsed();
            let refund = took.min(
                (self.limits.total * ACTION_ALLOWANCE).max(took).saturating_sub(self.refunded),
            );
            self.total += refund;
            self.refunded += refund;
            answer
        } else {
            timeout_at(self.total, host.call(call, time_left)).await.map_err(|_| self.too_long())?
        };
        // A refusal comes at once, so a loop that catches it has not waited.
        if (waits && answer.is_ok()) || called.elapsed() >= SLOW_CALL {
            self.computing = Instant::now() + self.limits.computing;
        }
        Ok(answer)
    }

    fn too_long(&self) -> Refusal {
        format!(
            "The script ran for more than {:?} and was stopped. Do less in one script.",
            self.limits.total
        )
        .into()
    }
}

struct Sandbox {
    child: Child,
    input: ChildStdin,
    output: FramedRead<ChildStdout, LinesCodec>,
    memory_bytes: usize,
}

impl Sandbox {
    fn start(memory_bytes: usize) -> io::Result<Self> {
        // DDS leaves its sockets and lock files open across an exec.
        close_fds::set_fds_cloexec_threadsafe(3, &[]);
        let mut child = Command::new(env::current_exe()?.with_file_name("sandbox"))
            .arg(memory_bytes.to_string())
            .args(FUNCTIONS.iter().map(|function| function.name))
            .env_clear()
            .envs(env::vars_os().filter(|(name, _)| name == "TZ" || name == "TZDIR"))
            // Ctrl-C in the terminal is for the node, which then ends its child.
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .kill_on_drop(true)
            .spawn()?;
        let (input, output) =
            child.stdin.take().zip(child.stdout.take()).ok_or(io::ErrorKind::BrokenPipe)?;
        let output = FramedRead::new(output, LinesCodec::new_with_max_length(MAX_MESSAGE_BYTES));
        Ok(Self { child, input, output, memory_bytes })
    }

    async fn run(
        mut self,
        source: &str,
        limits: ScriptLimits,
        host: &mut impl Host,
    ) -> Result<Option<Returned>, Refusal> {
        let mut clock = Deadlines::new(limits);
        let mut message = clock.computing(self.exchange(&source)).await?;
        loop {
            let call = match message {
                // Array buffers fail with an exception, and all else with an abort.
                FromChild::Finished(Err(error)) if error.contains("while allocating") => {
                    return Err(self.out_of_memory().into());
                }
                FromChild::Finished(result) => return Ok(result?),
                FromChild::Call { function, arguments } => Call::parse(&function, &arguments),
            };
            let answer = match call {
                Ok(call) => clock.calling(call, host).await?,
                Err(error) => Err(error),
            };
            message = clock.computing(self.exchange(&answer)).await?;
        }
    }

    async fn exchange(&mut self, message: &impl Serialize) -> Result<FromChild, Refusal> {
        let line = format!("{}\n", serde_json::json!(message));
        if self.input.write_all(line.as_bytes()).await.is_ok()
            && let Some(Ok(line)) = self.output.next().await
        {
            return serde_json::from_str(&line)
                .map_err(|_| "An argument is nested too deeply. Simplify it.".into());
        }
        Err(self.cause_of_death().await.into())
    }

    fn out_of_memory(&self) -> String {
        format!(
            "The script used more than {} MiB and was stopped. Keep less data.",
            self.memory_bytes >> 20
        )
    }

    async fn cause_of_death(&mut self) -> String {
        let mut last_words = String::new();
        if let Some(stderr) = self.child.stderr.take() {
            let _ = timeout(
                Duration::from_millis(100),
                stderr.take(4096).read_to_string(&mut last_words),
            )
            .await;
        }
        if last_words.contains("alloc") || last_words.contains("capacity overflow") {
            self.out_of_memory()
        } else if last_words.contains("overflowed its stack") {
            "The script nests or recurses too deeply and was stopped. Write it more plainly.".into()
        } else {
            format!(
                "The script's process ended unexpectedly. Write it more plainly. {}",
                last_words.trim()
            )
        }
    }
}
