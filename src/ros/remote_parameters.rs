//! Another of our nodes' parameters.

use std::{collections::BTreeMap, time::Duration};

use anyhow::{Result, ensure};
use r2r::{
    rcl_interfaces::{
        msg::{Parameter, ParameterDescriptor},
        srv::{DescribeParameters, GetParameters, ListParameters, SetParametersAtomically},
    },
    std_srvs::srv::Trigger,
};

use super::{
    Client, Node,
    parameters::{BOOL, STRING_ARRAY, from_message, reload_service, to_message},
};
use crate::config::{Declaration, Kind, Value, Values};

const PATIENCE: Duration = Duration::from_secs(3);

pub struct RemoteParameters {
    name: &'static str,
    list: Client<ListParameters::Service>,
    describe: Client<DescribeParameters::Service>,
    get: Client<GetParameters::Service>,
    set: Client<SetParametersAtomically::Service>,
    reload: Client<Trigger::Service>,
}

impl RemoteParameters {
    pub async fn new(node: &Node, name: &'static str) -> Result<Self> {
        Ok(Self {
            name,
            list: node.client(&format!("{name}/list_parameters")).await?,
            describe: node.client(&format!("{name}/describe_parameters")).await?,
            get: node.client(&format!("{name}/get_parameters")).await?,
            set: node.client(&format!("{name}/set_parameters_atomically")).await?,
            reload: node.client(&reload_service(name)).await?,
        })
    }

    pub async fn declared(&self) -> Result<Vec<Declaration>> {
        let names = self.list.ask(self.name, &Default::default(), PATIENCE).await?.result.names;
        let (describe, get) = (
            DescribeParameters::Request { names: names.clone() },
            GetParameters::Request { names },
        );
        let (described, got) = tokio::try_join!(
            self.describe.ask(self.name, &describe, PATIENCE),
            self.get.ask(self.name, &get, PATIENCE),
        )?;
        let declarations =
            described.descriptors.into_iter().zip(&got.values).map(|(about, value)| Declaration {
                kind: kind(&about),
                value: from_message(value),
                name: about.name,
                description: about.description,
                read_only: about.read_only,
                is_given: about.additional_constraints != super::parameters::DEFAULTED,
            });
        Ok(declarations.collect())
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
        let parameter = |(name, value): (String, V)| Parameter {
            name: super::string(&name),
            value: value.into().as_ref().map(to_message).unwrap_or_default(),
        };
        let request = SetParametersAtomically::Request {
            parameters: values.into_iter().map(parameter).collect(),
        };
        let result = self.set.ask(self.name, &request, PATIENCE).await?.result;
        ensure!(result.successful, result.reason);
        Ok(())
    }

    /// Has the node read again what was set for it in its data folder.
    pub async fn reload(&self) -> Result<()> {
        let reloaded = self.reload.ask(self.name, &Trigger::Request {}, PATIENCE).await?;
        ensure!(reloaded.success, reloaded.message);
        Ok(())
    }
}

fn kind(about: &ParameterDescriptor) -> Kind {
    match (about.type_, about.integer_range.first(), about.floating_point_range.first()) {
        (_, Some(range), _) => Kind::Integer { min: range.from_value, max: range.to_value },
        (_, _, Some(range)) => Kind::Number { min: range.from_value, max: range.to_value },
        (BOOL, ..) => Kind::Flag,
        (STRING_ARRAY, ..) => Kind::List,
        _ => Kind::Text,
    }
}
