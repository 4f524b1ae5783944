//! Text to sound, and sound to text.

mod audio;
mod engine;
mod listener;
pub mod node;
mod program;
mod speaker;
mod utterances;
