//! Both ends of [`crate::operations`].

use std::{convert::Infallible, marker::PhantomData, time::Duration};

use anyhow::{Result, ensure};
use r2r::autonomous_ai::srv::Operate;
use serde_json::Value;

use super::{Client, Node, serve};
use crate::operations::Operation;

fn service<O: Operation>() -> String {
    format!("_internal/{}/operate", O::NODE)
}

pub async fn serve_operations<O: Operation>(
    node: &Node,
    operate: impl AsyncFn(O) -> Result<Value>,
) -> Result<Infallible> {
    serve::<Operate::Service>(node, &service::<O>(), async |Operate::Request { request }| {
        let result = async { operate(serde_json::from_str(&request)?).await }.await;
        Operate::Response {
            success: result.is_ok(),
            result: result.map_or_else(
                |failure| super::string(&format!("{failure:#}")),
                |value| value.to_string(),
            ),
        }
    })
    .await
}

pub struct Operator<O>(Client<Operate::Service>, PhantomData<O>);

impl<O: Operation> Operator<O> {
    pub async fn new(node: &Node) -> Result<Self> {
        Ok(Self(node.client(&service::<O>()).await?, PhantomData))
    }

    pub async fn operate(&self, operation: O, patience: Duration) -> Result<Value> {
        let request = Operate::Request { request: serde_json::to_string(&operation)? };
        let Operate::Response { success, result } = self.0.ask(O::NODE, &request, patience).await?;
        ensure!(success, result);
        Ok(serde_json::from_str(&result)?)
    }
}
