//! The model that decides, and the one that may describe pictures to it.

use std::path::Path;

use crate::{
    config::brain::{BrainSettings, EndpointSettings},
    model::{Call, Client, Endpoint, Failure, FailureKind, keys::Keys},
};

pub struct Models {
    keys: Keys,
    pub main: Client,
    captioner: Option<Client>,
}

impl Models {
    pub fn new(settings: &BrainSettings, data_dir: &Path) -> Self {
        Self {
            keys: Keys::new(data_dir),
            main: Client::new(&settings.model.endpoint),
            captioner: settings.captioner.as_ref().map(Client::new),
        }
    }

    pub fn endpoint(&self, settings: &EndpointSettings) -> Endpoint {
        Endpoint::new(settings, |provider| self.keys.has(provider))
    }

    pub fn main(&self, settings: &BrainSettings) -> Result<Call<'_>, Failure> {
        self.call(&self.main, &settings.model.endpoint, settings)
    }

    pub fn captioner(&self, settings: &BrainSettings) -> Option<Result<Call<'_>, Failure>> {
        Some(self.call(self.captioner.as_ref()?, settings.captioner.as_ref()?, settings))
    }

    /// The key is looked up for each call, so that one stored meanwhile works without a restart.
    fn call<'a>(
        &self,
        client: &'a Client,
        server: &EndpointSettings,
        settings: &BrainSettings,
    ) -> Result<Call<'a>, Failure> {
        let endpoint = self.endpoint(server);
        let key = (self.keys.find(&endpoint, Some(&self.endpoint(&settings.model.endpoint))))
            .map_err(|failure| Failure::new(FailureKind::Lasting, format!("{failure:#}")))?;
        Ok(client.to(endpoint, key, server.silence_timeout))
    }
}
