//! The whole of `brain` on virtual time, with a fake robot, and the test in the model's place.

mod company;
pub mod fake;
mod jobs;
mod rights;
mod searches;
mod stops;
