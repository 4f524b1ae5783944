//! Where an MCP server is.

use params::Reader;
use reqwest::Url;

#[derive(Clone)]
pub enum Address {
    Web {
        url: Url,
        /// `None`: the key that is stored for the address, if there is one.
        token_variable: Option<String>,
    },
    Program {
        command: Vec<String>,
        /// Those that it is given, besides the harmless ones.
        variables: Vec<String>,
    },
}

const NOT_OURS: &str = "free of the robot's own keys and token";

impl Address {
    pub fn read(p: &mut Reader) -> Self {
        let address =
            p.optional_text("url", "", "The address of an MCP server that speaks Streamable HTTP.");
        let token_variable = p.optional_text(
            "token_variable",
            "",
            "The environment variable that holds its token. Empty: the key that is stored for its \
             address, if any.",
        );
        let command = p.list(
            "command",
            "Or a program that speaks MCP on standard input and output, and its arguments.",
        );
        let variables = p.list(
            "variables",
            "The environment variables that the program is given, besides such as PATH and HOME.",
        );

        let url = address.as_ref().and_then(|address| Url::parse(address).ok());
        let url = url.filter(|url| matches!(url.scheme(), "http" | "https"));
        if url.as_ref().is_some_and(|url| {
            !url.username().is_empty() || url.password().or(url.query()).is_some()
        }) {
            p.refuse_secret("url");
        } else {
            let is_sound = if command.is_empty() { url.is_some() } else { address.is_none() };
            p.require(
                "url",
                is_sound,
                "an address such as http://127.0.0.1:8123/api/mcp, or be left out for a command",
            );
        }
        // Whoever typed the token itself here must not have it repeated in the log.
        if !token_variable.iter().chain(&variables).all(|name| is_variable_name(name)) {
            p.refuse_secret("token_variable or variables");
        } else {
            p.require("token_variable", !token_variable.iter().any(|name| is_ours(name)), NOT_OURS);
            p.require("variables", !variables.iter().any(|name| is_ours(name)), NOT_OURS);
        }
        match url {
            Some(url) => Self::Web { url, token_variable },
            None => Self::Program { command, variables },
        }
    }
}

fn is_variable_name(name: &str) -> bool {
    name.len() <= 64 && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

fn is_ours(variable: &str) -> bool {
    variable.starts_with("AUTONOMOUS_AI_")
        || model::Provider::ALL.iter().any(|provider| provider.facts().key_variable == variable)
}
