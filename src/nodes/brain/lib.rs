//! Turns requests into model calls, and replies into actions.
//!
//! [`mind`] decides what happens next, and [`brain`] carries that out. Everything runs on one thread,
//! so state is shared through cells, never across an await.

#![cfg_attr(not(feature = "ros"), allow(dead_code))]

mod abilities;
mod agenda;
mod brain;
mod budget;
mod caller;
mod compaction;
mod erasing;
mod freshness;
mod guests;
mod ledger;
mod library;
mod mind;
mod models;
#[cfg(feature = "ros")]
pub mod node;
mod operator;
mod pause;
mod perform;
mod prompt;
mod reminders;
mod reply;
mod robot;
mod scene;
mod session;
mod settings;
mod skills;
mod slot;
mod speech;
mod step;
#[cfg(test)]
mod tests;
mod trace;
mod transcript;
mod triggers;
mod variables;
mod warm_up;

pub use settings::BrainSettings;
