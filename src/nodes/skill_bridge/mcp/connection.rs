//! Reaching one server, over either transport.

use std::{env, process::Stdio, sync::Arc, time::Duration};

use anyhow::{Context, Result};
use model::keys::{Key, Keys};
use rmcp::{
    ClientHandler, RoleClient,
    model::{ClientCapabilities, ClientConfig, Implementation, ProtocolVersion},
    service::{ClientLifecycleMode, ClientServiceExt, NotificationContext, RunningService},
    transport::{
        StreamableHttpClientTransport, TokioChildProcess,
        streamable_http_client::StreamableHttpClientTransportConfig,
    },
};
use tokio::{process::Command, sync::Notify, time::timeout};

use super::{
    pacing::{Paced, pass_on_log},
    settings::Address,
};

/// `npx` and `uvx` may first have to download the program.
const PATIENCE: Duration = Duration::from_secs(60);
pub const MAX_MESSAGE_BYTES: usize = 4 << 20;
const HARMLESS_VARIABLES: [&str; 9] =
    ["HOME", "LANG", "LC_ALL", "LOGNAME", "PATH", "SHELL", "TMPDIR", "TZ", "USER"];

pub struct Listener(Arc<Notify>);

impl ClientHandler for Listener {
    fn get_info(&self) -> ClientConfig {
        ClientConfig::new(
            ClientCapabilities::default(),
            Implementation::new("autonomous_ai", env!("CARGO_PKG_VERSION")),
        )
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.0.notify_one();
    }
}

/// The handshake comes first, because older servers hang or crash on the newer opening.
pub async fn open(
    address: &Address,
    keys: &Keys,
    on_change: &Arc<Notify>,
) -> Result<RunningService<RoleClient, Listener>> {
    let try_with = async |lifecycle| {
        let opening = connect(address, keys, Listener(on_change.clone()), lifecycle);
        timeout(PATIENCE, Box::pin(opening)).await.context("It does not answer")?
    };
    match try_with(ClientLifecycleMode::Initialize).await {
        Err(failure) => {
            let discover =
                ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::LATEST] };
            try_with(discover).await.map_err(|_| failure)
        }
        opened => opened,
    }
}

async fn connect(
    address: &Address,
    keys: &Keys,
    listener: Listener,
    lifecycle: ClientLifecycleMode,
) -> Result<RunningService<RoleClient, Listener>> {
    match address {
        Address::Web { url, token_variable } => {
            let token = match token_variable {
                Some(name) => Some(
                    Key::from_variable(name)
                        .context("The variable that its token_variable names is not set")?,
                ),
                None => keys.open(&url.origin().ascii_serialization())?,
            };
            let mut config = StreamableHttpClientTransportConfig::with_uri(url.as_str())
                .max_sse_event_size(MAX_MESSAGE_BYTES)
                .max_json_response_size(MAX_MESSAGE_BYTES);
            config.auth_header = token.map(|token| token.reveal().into());
            let transport = Paced::new(StreamableHttpClientTransport::from_config(config));
            listener.serve_with_lifecycle(transport, lifecycle).await.map_err(|failure| {
                let cure = if failure.is_authorization_required() {
                    "It wants another token"
                } else {
                    "Check its url, and that it is running"
                };
                anyhow::anyhow!("{cure} ({failure})")
            })
        }
        Address::Program { command, variables } => {
            let (program, arguments) = command.split_first().context("Its command is empty")?;
            let names = HARMLESS_VARIABLES.into_iter().chain(variables.iter().map(String::as_str));
            let mut child = Command::new(support::data_files::locate(program)?);
            child
                .args(arguments)
                .env_clear()
                .envs(names.filter_map(|name| Some((name, env::var_os(name)?))));
            // DDS leaves its sockets and lock files open across an exec.
            close_fds::set_fds_cloexec_threadsafe(3, &[]);
            let child = TokioChildProcess::builder(child)
                .max_line_length(MAX_MESSAGE_BYTES)
                .stderr(Stdio::piped())
                .process_tree_cleanup(true);
            let (transport, log) =
                child.spawn().with_context(|| format!("{program} does not start"))?;
            log.map(pass_on_log).map(tokio::spawn);
            Ok(listener.serve_with_lifecycle(Paced::new(transport), lifecycle).await?)
        }
    }
}
