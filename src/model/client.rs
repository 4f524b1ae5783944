//! Reaches a server over HTTP, with its key and within the timeouts.

mod attempt;
mod listing;
pub mod retrying;
mod transcribing;

use std::{cell::RefCell, collections::BTreeMap, time::Duration};

use reqwest::{Method, RequestBuilder, Response, header::HeaderValue, redirect};
use tokio::time::timeout;

use crate::{
    Effort, Endpoint, EndpointSettings, Failure, FailureKind::*, Provider, keys::Key,
    optional::LeftOut, provider::Facts,
};

/// A transcript, or an error.
const MAX_ANSWER_BYTES: usize = 64 << 10;

pub struct Client {
    connect_timeout: Duration,
    /// With whether it is for a server on this machine.
    http: RefCell<Option<(bool, reqwest::Client)>>,
    /// By the address, the model and the effort that is asked of it.
    refused: RefCell<BTreeMap<(String, String, Effort), LeftOut>>,
    last_body: RefCell<String>,
}

/// Where one call goes, and on what terms.
pub struct Call<'a> {
    client: &'a Client,
    endpoint: Endpoint,
    key: Option<Key>,
    silence: Duration,
}

impl Client {
    pub fn new(settings: &EndpointSettings) -> Self {
        let (http, refused, last_body) = Default::default();
        Self { connect_timeout: settings.connect_timeout, http, refused, last_body }
    }

    /// Made at the first call, and again when the console moves the address on or off this machine.
    fn http_for(&self, address: &str) -> reqwest::Result<reqwest::Client> {
        let is_local = address.parse().is_ok_and(|url| is_local(&url));
        let http = match self.http.take() {
            Some((was_local, http)) if was_local == is_local => http,
            _ => http_client(is_local, self.connect_timeout)?,
        };
        self.http.replace(Some((is_local, http.clone())));
        Ok(http)
    }

    pub fn to(&self, endpoint: Endpoint, key: Option<Key>, silence: Duration) -> Call<'_> {
        Call { client: self, endpoint, key, silence }
    }

    pub fn forget_last_body(&self) {
        self.last_body.take();
    }

    /// The JSON of the last request, as it was sent.
    pub fn last_body(&self) -> String {
        self.last_body.borrow().clone()
    }
}

pub fn is_local(url: &reqwest::Url) -> bool {
    matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]"))
}

pub fn http_client(is_local: bool, connect_timeout: Duration) -> reqwest::Result<reqwest::Client> {
    // A redirect could carry the key and the pictures to another host.
    let http = reqwest::Client::builder()
        .redirect(redirect::Policy::none())
        .connect_timeout(connect_timeout);
    if is_local { http.no_proxy() } else { http }.build()
}

impl Call<'_> {
    fn request(&self, method: Method, path: &str) -> Result<RequestBuilder, Failure> {
        let Endpoint { provider, api, .. } = &self.endpoint;
        let http = self.client.http_for(api);
        let http = http.map_err(|error| Failure::new(Lasting, error.to_string()))?;
        let mut request = http.request(method, format!("{api}/{path}"));
        let is_own = self.endpoint.is_providers_own();
        if *provider == Provider::Anthropic {
            // Proxies know only the older version.
            request = request
                .header("anthropic-version", if is_own { "2026-10-21" } else { "2023-06-01" });
        }
        let Some(key) = &self.key else {
            if is_own && *provider != Provider::Compatible {
                let Facts { name, key_variable, .. } = provider.facts();
                let message = format!(
                    "There is no API key. Set {key_variable}, or run `ros2 run autonomous_ai \
                     key set {name}`."
                );
                return Err(Failure::new(Lasting, message));
            }
            return Ok(request);
        };
        let (name, value) = match provider {
            Provider::Gemini => ("x-goog-api-key", key.reveal().to_owned()),
            Provider::Anthropic if !is_own => ("x-api-key", key.reveal().to_owned()),
            _ => ("authorization", format!("Bearer {}", key.reveal())),
        };
        let mut value = HeaderValue::try_from(value).map_err(|_| {
            Failure::new(Lasting, "The API key holds a line break or the like. Set it again.")
        })?;
        value.set_sensitive(true);
        Ok(request.header(name, value))
    }

    async fn send(&self, request: RequestBuilder) -> Result<Response, Failure> {
        let sent =
            timeout(self.silence, request.send()).await.map_err(|_| self.silent(self.silence))?;
        let response = sent.map_err(|error| {
            let cause = anyhow::Error::from(error).root_cause().to_string();
            let api = &self.endpoint.api;
            let message = format!(
                "Cannot reach the model server at {api}: {cause}. Start it, or correct base_url."
            );
            Failure::new(Passing(None), message)
        })?;
        if response.status().is_success() {
            return Ok(response);
        }
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        let body = self.read(response, MAX_ANSWER_BYTES).await.unwrap_or_default();
        Err(Failure::from_response(Some(status), &headers, &body))
    }

    /// It stops soon after `max_bytes`.
    async fn read(&self, mut response: Response, max_bytes: usize) -> Result<String, Failure> {
        let mut body = Vec::new();
        let read = async {
            while body.len() < max_bytes
                && let Ok(Some(chunk)) = response.chunk().await
            {
                body.extend_from_slice(&chunk);
            }
        };
        timeout(self.silence, read).await.map_err(|_| self.silent(self.silence))?;
        Ok(self.hide_key(&String::from_utf8_lossy(&body)))
    }

    /// Not retried: the caller has waited long enough, and the call may have been paid for.
    fn silent(&self, duration: Duration) -> Failure {
        let message = format!(
            "The model server at {} gave no answer for {duration:?}. Check it, or raise \
             silence_timeout.",
            self.endpoint.api
        );
        Failure::new(BadReply, message)
    }

    /// All that a server sends passes through here, before any cut could leave half of a key.
    fn hide_key(&self, text: &str) -> String {
        // A short one is a placeholder for a local server, and would match ordinary words.
        let secret = self.key.as_ref().map(Key::reveal).filter(|key| key.len() >= 8);
        secret.map_or(text.into(), |key| text.replace(key, "[key]"))
    }
}

fn too_long(what: &str, max_bytes: usize) -> Failure {
    let message = format!("{what} is longer than {} KiB. Check base_url.", max_bytes >> 10);
    Failure::new(BadReply, message)
}
