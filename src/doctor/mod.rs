//! Looks at a running robot, says what is wrong, and writes a configuration for it.

mod choose;
mod findings;
mod gimbal;
pub mod node;
