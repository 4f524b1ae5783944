//! The robot as an MCP server, over HTTP and over standard input and output.
//!
//! rmcp's tasks cannot hold the robot's client, which stays on its node's task. So a [`Server`]
//! speaks the protocol, and hands each call to a [`Desk`], which has the client.

mod attendance;
mod bounds;
mod desk;
pub mod http;
mod server;
mod sessions;
pub mod stdio;
mod tools;

pub use desk::Desk;
pub use server::Server;
