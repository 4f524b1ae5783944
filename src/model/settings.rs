//! The parameters that say where a model is.

use std::time::Duration;

use params::{Reader, Settings};

use crate::Provider;

/// Those of `brain`'s parameters that say where its model is.
pub struct MainEndpoint(pub EndpointSettings);

impl Settings for MainEndpoint {
    fn read(p: &mut Reader) -> Self {
        Self(p.group("model", EndpointSettings::read))
    }
}

#[derive(Clone)]
pub struct EndpointSettings {
    /// `None` leaves the choice to whichever key is set.
    pub provider: Option<Provider>,
    pub name: Option<String>,
    pub base_url: Option<reqwest::Url>,
    pub connect_timeout: Duration,
    pub silence_timeout: Duration,
}

impl EndpointSettings {
    pub fn read(p: &mut Reader) -> Self {
        let mut providers = vec![("auto", None)];
        providers.extend(Provider::ALL.map(|provider| (provider.facts().name, Some(provider))));
        // Whoever could change where requests go could collect the key and the pictures.
        let provider = p.read_only(|p| p.choice("provider", &providers, "Who serves the model."));
        let base_url = read_address(
            p,
            "base_url",
            "http://127.0.0.1:8080/v1",
            "The server's address. Empty: the provider's own.",
        );
        Self {
            provider,
            name: p.optional_text("name", "", "The model's name. Empty: the provider's default."),
            base_url,
            connect_timeout: p.read_only(|p| {
                p.seconds("connect_timeout", 5.0, 0.1..=120.0, "Seconds to wait for a connection.")
            }),
            silence_timeout: p.seconds(
                "silence_timeout",
                60.0,
                0.1..=3600.0,
                "Seconds to wait for the next part of a reply.",
            ),
        }
    }
}

/// Only the launch can set it, and it may hold no password, since any node can read a parameter.
pub fn read_address(
    p: &mut Reader,
    name: &str,
    example: &str,
    description: &str,
) -> Option<reqwest::Url> {
    let address = p.read_only(|p| p.optional_text(name, "", description))?;
    let url = reqwest::Url::parse(&address).ok();
    let url = url.filter(|url| matches!(url.scheme(), "http" | "https"));
    p.require(name, url.is_some(), &format!("an address such as {example}"));
    let url = url?;
    if !url.username().is_empty() || url.password().or(url.query()).is_some() {
        p.refuse_secret(name);
    }
    Some(url)
}
