//! Both ends of [`crate::operations`].

use std::{convert::Infallible, marker::PhantomData, time::Duration};

use anyhow::{Result, ensure};
use r2r::autonomous_ai::srv::Operate;
use serde_json::Value;

use super::{Client, Node, serve};
use crate::operations::Operation;

pub(super) fn service<O: Operation>(node: &str) -> String {
    format!("_internal/{node}/{}", O::SERVICE)
}

pub async fn serve_operations<O: Operation>(
    node: &Node,
    name: &str,
    operate: impl AsyncFn(O) -> Result<Value>,
) -> Result<Infallible> {
    let answer = async |request| answer(&request, &operate).await;
    serve::<Operate::Service>(node, &service::<O>(name), answer).await
}

pub(super) async fn answer<O: Operation>(
    Operate::Request { request }: &Operate::Request,
    operate: impl AsyncFnOnce(O) -> Result<Value>,
) -> Operate::Response {
    let result = async { operate(serde_json::from_str(request)?).await }.await;
    Operate::Response {
        success: result.is_ok(),
        result: result.map_or_else(
            |failure| super::string(&format!("{failure:#}")),
            |value| value.to_string(),
        ),
    }
}

pub struct Operator<O> {
    client: Client<Operate::Service>,
    name: &'static str,
    operation: PhantomData<O>,
}

impl<O: Operation> Operator<O> {
    /// Of the node called `name`.
    pub async fn new(node: &Node, name: &'static str) -> Result<Self> {
        Ok(Self { client: node.client(&service::<O>(name)).await?, name, operation: PhantomData })
    }

    pub async fn operate(&self, operation: O, patience: Duration) -> Result<Value> {
        let request = Operate::Request { request: serde_json::to_string(&operation)? };
        let Operate::Response { success, result } =
            self.client.ask(self.name, &request, patience).await?;
        ensure!(success, result);
        Ok(serde_json::from_str(&result)?)
    }
}
