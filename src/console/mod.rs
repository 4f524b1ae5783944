//! The operator's side: a web page, and markers for rviz.

mod access;
mod allow_list;
mod calibration;
mod export;
pub mod node;
mod requests;
mod server;
mod shapes;
