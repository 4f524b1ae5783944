//! What the robot tells its owner, who may be far away.

mod outbox;
mod server;
mod worries;

pub use outbox::{Author, Notice, Outbox};
pub use server::Server;
pub use worries::{Condition, Worries};
