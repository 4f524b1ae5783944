//! Schedules and triggers: one list, and one set of rules. It takes the time and what the robot
//! senses, and says what to ask and to store; it waits for nothing.

mod agenda;
mod attempts;
mod job;
mod latch;
#[cfg(test)]
mod tests;

pub use agenda::{Agenda, Effect, Maker, Stage};
pub use job::{JobId, Moment, Order, Standing};
