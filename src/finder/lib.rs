//! Finds things in pictures by any words. The model runs in a program of its own, in `program/`.

mod child;
mod client;
mod close_up;
mod doubt;
pub mod folder;
mod look;
mod regions;
pub mod wire;

pub use client::Finder;
pub use folder::{DEFAULT_MODEL, locate};
pub use look::{Look, Meaning, sigmoid, weigh};
pub use regions::{Kind, Region, SURE, Stature, matches, things};
