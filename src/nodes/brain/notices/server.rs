//! Posts a notice in ntfy's protocol.

use std::{path::Path, time::Duration};

use anyhow::{Result, anyhow, bail};
use model::keys::Keys;
use reqwest::{StatusCode, Url};

use super::Notice;

const CONNECTING: Duration = Duration::from_secs(10);
const POSTING: Duration = Duration::from_secs(60);

pub struct Server {
    /// Its path is the topic, which on a public server is the only secret. So no error shows it.
    url: Url,
    keys: Keys,
}

impl Server {
    pub fn new(url: Url, data_dir: &Path) -> Self {
        Self { url, keys: Keys::new(data_dir) }
    }

    pub async fn post(&self, notice: &Notice, title: &str) -> Result<()> {
        let mut status = self.send(notice, title).await?;
        // Many servers take no attachments, or none so large.
        if notice.picture.is_some() && status.is_client_error() {
            status = self.send(&Notice { picture: None, ..notice.clone() }, title).await?;
        }
        let origin = self.origin();
        match status {
            _ if status.is_success() => Ok(()),
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => bail!(
                "{origin} answers {status}. Store its token with `ros2 run autonomous_ai key set \
                 {origin}`"
            ),
            _ => bail!("{origin} answers {status}"),
        }
    }

    async fn send(&self, notice: &Notice, title: &str) -> Result<StatusCode> {
        let mut url = self.url.clone();
        // If an answer is lost and it is posted again, the id makes it replace itself.
        url.query_pairs_mut()
            .append_pair("title", title)
            .append_pair("sid", &notice.id.to_string());
        let body = match &notice.picture {
            Some(picture) => {
                let fields = [("message", notice.text.as_str()), ("filename", "picture.jpg")];
                url.query_pairs_mut().extend_pairs(fields);
                picture.0.clone()
            }
            None => notice.text.clone().into_bytes(),
        };
        let http = model::http_client(model::is_local(&url), CONNECTING)?;
        let mut request = http.post(url).timeout(POSTING).body(body);
        if let Some(token) = self.keys.open(&self.origin())? {
            request = request.bearer_auth(token.reveal());
        }
        let response = request.send().await.map_err(|error| {
            let cause = anyhow::Error::from(error.without_url()).root_cause().to_string();
            anyhow!("{} cannot be reached: {cause}", self.origin())
        });
        Ok(response?.status())
    }

    fn origin(&self) -> String {
        self.url.origin().ascii_serialization()
    }
}
