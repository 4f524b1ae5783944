//! Makes sense of the camera.

mod frame;
pub mod node;
