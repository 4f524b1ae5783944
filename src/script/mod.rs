//! Runs a model's JavaScript in a child process that can do nothing but call the script API.
//!
//! boa cannot bound memory or interrupt a built-in; a process can be limited and killed.

mod api;
mod protocol;
mod runner;

pub use api::Call;
pub use protocol::Answer;
pub use runner::{Host, Runner};
