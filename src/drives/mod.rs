//! Decides when the robot acts unasked.

mod behaviour;
mod levels;
pub mod node;
#[cfg(test)]
mod tests;
