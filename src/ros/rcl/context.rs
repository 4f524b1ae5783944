//! r2r's own context. A second one would be a second DDS participant, with its 5 MiB, its threads
//! and its discovery.

use std::sync::{Arc, Mutex, PoisonError};

use anyhow::Result;
use r2r_rcl::rcl_context_t;

type Shared = Arc<Mutex<Box<rcl_context_t>>>;

pub(super) struct Context(r2r::Context);

impl Context {
    pub(super) fn get() -> Result<Self> {
        Ok(Self(r2r::Context::create()?))
    }

    /// Runs `work` under the lock that r2r takes for the same calls.
    pub(super) fn with<T>(&self, work: impl FnOnce(*mut rcl_context_t) -> T) -> T {
        // SAFETY: r2r gives no access, but in the version that Cargo.toml pins, its context is this
        // type in two structs of one field each. r2r keeps a handle for ever, so ours is never the last.
        let shared = unsafe { std::mem::transmute::<r2r::Context, Shared>(self.0.clone()) };
        work(&mut **shared.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn it_is_the_context_that_r2r_holds() {
        let context = super::Context::get().unwrap();
        // SAFETY: this is what the test is about.
        let ours = context.with(|handle| format!("{:?}", unsafe { &*handle }));
        assert!(format!("{:?}", context.0).contains(&ours));
    }
}
