//! Language models: a request goes in, and a stream of text comes out.

mod anthropic;
mod chat;
mod client;
mod dialect;
mod endpoint;
mod failure;
mod gemini;
pub mod keys;
mod meter;
mod optional;
mod provider;
mod request;
mod settings;

pub use client::{Call, Client, http_client, is_local, retrying::MAX_RETRY_DELAY};
pub use endpoint::{Effort, Endpoint};
pub use failure::{Failure, FailureKind};
pub use meter::{Cut, Meter};
pub use provider::Provider;
pub use request::Request;
pub use settings::{EndpointSettings, MainEndpoint, read_address};
