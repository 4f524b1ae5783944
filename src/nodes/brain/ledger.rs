//! What the model calls have cost.

use std::cell::{Cell, RefCell};

use anyhow::Result;
use memory::{Memory, Spent, Timestamp};

use protocol::Tokens;

use crate::{
    budget::{Budget, Exhausted},
    caller::Allowance,
    settings::BrainSettings,
};

pub struct Ledger {
    /// Of the running request, or else the last.
    pub request_tokens: Cell<Tokens>,
    memory: Memory,
    budget: RefCell<Budget>,
    /// Tokens and own calls that have not been stored yet.
    owed: Cell<(Tokens, u32)>,
}

impl Ledger {
    pub fn new(memory: Memory) -> Self {
        Self {
            request_tokens: Cell::default(),
            memory,
            budget: RefCell::default(),
            owed: Cell::default(),
        }
    }

    pub fn owe(&self, tokens: Tokens, own_calls: u32) {
        self.owed.update(|owed| (owed.0 + tokens, owed.1 + own_calls));
    }

    /// Fails while spending cannot be stored, so that a full disk is no way round the budget.
    pub async fn spent(&self) -> Result<Spent> {
        let (tokens, own_calls) = self.owed.take();
        let spent = self.memory.with(move |store| {
            if (tokens.total, own_calls) != (0, 0) {
                store.spend(tokens, own_calls, Timestamp::now())?;
            }
            store.spent(Timestamp::now())
        });
        spent.await.inspect_err(|_| self.owe(tokens, own_calls))
    }

    pub async fn exhausted(
        &self,
        allowance: Allowance,
        settings: &BrainSettings,
    ) -> Result<Option<Exhausted>> {
        let spent = self.spent().await?;
        Ok(self.budget.borrow_mut().check(spent, allowance, settings).err())
    }
}
