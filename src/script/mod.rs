//! Runs a model's JavaScript in a child process that can do nothing but call the script API.
//!
//! boa cannot bound memory or interrupt a built-in; a process can be limited and killed.

mod api;
mod child;
mod runner;

pub use api::Call;
pub use child::main as sandbox_main;
pub use runner::{Host, Runner};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The name under which the binary is the sandbox.
pub const SANDBOX_PROGRAM: &str = "autonomous_ai_sandbox";
const MAX_MESSAGE_BYTES: usize = 256 << 10;

/// A line of JSON from the child. It first reads the source, and after each call the answer.
#[derive(Serialize, Deserialize)]
enum FromChild {
    Call { function: String, arguments: Vec<Value> },
    Finished(Result<Option<String>, String>),
}

/// What a call returns or throws.
pub type Answer = Result<Value, String>;
