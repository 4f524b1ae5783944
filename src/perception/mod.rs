//! Makes sense of the camera.

mod composite;
mod faces;
mod grid;
pub mod node;
mod picture;
mod presence;
mod scene;
mod watcher;
