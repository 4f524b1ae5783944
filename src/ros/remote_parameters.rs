//! Another of our nodes' parameters.

use std::{collections::BTreeMap, time::Duration};

use anyhow::Result;

use super::{Node, Operator};
use crate::{
    config::{Declaration, Value, Values},
    operations::ParameterOperation,
};

const PATIENCE: Duration = Duration::from_secs(3);

pub struct RemoteParameters(Operator<ParameterOperation>);

impl RemoteParameters {
    pub async fn new(node: &Node, name: &'static str) -> Result<Self> {
        Operator::new(node, name).await.map(Self)
    }

    pub async fn declared(&self) -> Result<Vec<Declaration>> {
        Ok(serde_json::from_value(self.0.operate(ParameterOperation::Declared, PATIENCE).await?)?)
    }

    pub async fn values(&self) -> Result<Values> {
        Ok(self
            .declared()
            .await?
            .into_iter()
            .filter_map(|each| Some((each.name, each.value?)))
            .collect())
    }

    /// All of them, or none.
    pub async fn set<V: Into<Option<Value>>>(&self, values: BTreeMap<String, V>) -> Result<()> {
        let changes = values.into_iter().map(|(name, value)| (name, value.into())).collect();
        self.0.operate(ParameterOperation::Set(changes), PATIENCE).await.map(drop)
    }

    pub async fn reload(&self) -> Result<()> {
        self.0.operate(ParameterOperation::Reload, PATIENCE).await.map(drop)
    }
}
