//! What every part needs: the data folder's files, and wording for messages.

pub mod data_files;
mod mark;
pub mod text;

pub use mark::Mark;
