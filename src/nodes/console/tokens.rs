//! The console's token and the agents'. They come from the environment or a file, and are never parameters.

use std::{env, net::IpAddr, path::Path};

use anyhow::{Result, ensure};
use base64::prelude::*;
use chacha20poly1305::aead::Generate;
use support::data_files;
use tracing::warn;

pub const CONSOLE: Source =
    Source { variable: "AUTONOMOUS_AI_CONSOLE_TOKEN", file: "console-token.json" };
pub const AGENTS: Source = Source { variable: "AUTONOMOUS_AI_MCP_TOKEN", file: "mcp-token.json" };
const MIN_TOKEN_BYTES: usize = 16;

pub struct Source {
    pub variable: &'static str,
    /// In the data folder.
    pub file: &'static str,
}

pub struct Tokens {
    /// It admits to everything.
    pub console: String,
    /// It admits only to MCP. `None` if it could not be stored.
    pub agents: Option<String>,
}

impl Tokens {
    /// Makes what is missing once either is set, or others can reach the console, at `address` or under
    /// one of `hosts`. An agents' token would limit nobody beside a console that needs none.
    pub fn read(data_dir: &Path, address: IpAddr, hosts: &[String]) -> Result<Option<Self>> {
        let (console, agents) = (CONSOLE.read(data_dir)?, AGENTS.read(data_dir)?);
        let is_local = address.is_loopback() && hosts.iter().all(|host| is_loopback(host));
        if is_local && console.is_none() && agents.is_none() {
            return Ok(None);
        }
        let console = console.map_or_else(|| CONSOLE.make(data_dir), Ok)?;
        let agents = agents.or_else(|| {
            let complain = |failure: &_| {
                warn!("Agents have no token until you set {}: {failure:#}", AGENTS.variable)
            };
            AGENTS.make(data_dir).inspect_err(complain).ok()
        });
        ensure!(
            agents.as_ref() != Some(&console),
            "The agents' token, in {} or {}, must differ from the console's",
            AGENTS.variable,
            AGENTS.file
        );
        Ok(Some(Self { console, agents }))
    }
}

impl Source {
    fn read(&self, data_dir: &Path) -> Result<Option<String>> {
        let file = data_dir.join(self.file);
        let given = env::var(self.variable).ok().filter(|token| !token.is_empty());
        let token = given.map_or_else(|| data_files::read_json(&file), |token| Ok(Some(token)))?;
        let Some(token) = token.as_deref().map(str::trim) else { return Ok(None) };
        ensure!(
            token.len() >= MIN_TOKEN_BYTES
                && token.chars().all(|c| c.is_ascii_alphanumeric() || "-_.+/=".contains(c)),
            "The token in {} or {} must be {MIN_TOKEN_BYTES} or more letters, digits or -_.+/=",
            self.variable,
            file.display()
        );
        Ok(Some(token.into()))
    }

    fn make(&self, data_dir: &Path) -> Result<String> {
        let token = BASE64_URL_SAFE_NO_PAD.encode(chacha20poly1305::XNonce::generate());
        data_files::write_json(&data_dir.join(self.file), &token)?;
        Ok(token)
    }
}

fn is_loopback(host: &str) -> bool {
    let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
    let name = host.to_ascii_lowercase();
    address.is_ok_and(|address| address.is_loopback())
        || name == "localhost"
        || name.ends_with(".localhost")
}
