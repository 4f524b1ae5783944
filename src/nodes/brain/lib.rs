//! Turns requests into model calls, and replies into actions.
//!
//! Each module uses only those that are declared before it. Everything runs on one thread, so state
//! is shared through cells, never across an await.

#![cfg_attr(not(feature = "ros"), allow(dead_code))]

// Values, and what `brain` is given.
mod caller;
mod causes;
mod library;
mod robot;
mod settings;

// Parts that each keep one kind of state. `mind` decides what happens next.
mod mind;
mod models;
mod notices;
mod spending;

mod jobs;
mod record;
mod reply;

// Holds the parts together.
mod brain;

// The work that is done with them.
mod messenger;
mod noticing;
mod prompt;
mod secretary;

mod calls;
mod erasing;

mod guests;
mod operator;
mod turn;

#[cfg(feature = "ros")]
pub mod node;
#[cfg(test)]
mod tests;

pub use settings::BrainSettings;
