//! Streamable HTTP. Whoever serves it must check hosts, origins and the token, and notice dead peers.

use std::{sync::Arc, time::Duration};

use axum::{
    Router,
    body::Body,
    extract::{Request, State},
    http::{HeaderMap, Method, StatusCode},
    middleware::{self, Next},
    response::Response,
};
use futures::StreamExt;
use rmcp::transport::{
    StreamableHttpServerConfig, StreamableHttpService,
    streamable_http_server::{SessionManager, session::local::LocalSessionManager},
};
use serde_json::Value;
use tokio::{
    sync::{Mutex, OwnedSemaphorePermit, Semaphore},
    time::{Instant, timeout},
};
use tokio_util::sync::CancellationToken;

use crate::{
    Server,
    attendance::SILENCE,
    bounds::{MAX_MESSAGE_BYTES, TOO_LARGE, has_too_many_values},
    server::Arrival,
    sessions::{Open, Sessions, Use},
};

pub const PATH: &str = "/mcp";
const MAX_SESSIONS: usize = 128;
/// With the running calls, they leave the console's stop room to connect.
const MAX_LISTENERS: usize = 64;
/// All that a client sends on its way to a stop is smaller.
const SMALL_BYTES: usize = 16 << 10;
const MAX_LARGE_MESSAGES: usize = 16;

struct Door {
    manager: Arc<LocalSessionManager>,
    sessions: Mutex<Sessions>,
    listeners: Arc<Semaphore>,
    large_messages: Arc<Semaphore>,
}

type Refused = (StatusCode, &'static str);

pub fn routes(server: Server) -> Router {
    let mut manager = LocalSessionManager::default();
    // A call ends with its stream, so there is nothing to resume.
    manager.session_config.completed_cache_ttl = Duration::ZERO;
    let door = Door {
        manager: Arc::new(manager),
        sessions: Mutex::default(),
        listeners: Arc::new(Semaphore::new(MAX_LISTENERS)),
        large_messages: Arc::new(Semaphore::new(MAX_LARGE_MESSAGES)),
    };
    let config = StreamableHttpServerConfig::default()
        .disable_allowed_hosts()
        .with_max_request_body_bytes(MAX_MESSAGE_BYTES);
    let open = move || Ok(server.for_new_client());
    Router::new()
        .route_service(PATH, StreamableHttpService::new(open, door.manager.clone(), config))
        .layer(middleware::from_fn_with_state(Arc::new(door), admit))
}

/// Nothing that a new client needs for a stop is ever turned away.
async fn admit(
    State(door): State<Arc<Door>>,
    request: Request,
    next: Next,
) -> Result<Response, Refused> {
    let (mut parts, body) = request.into_parts();
    // In a session, MCP lets a call outlive its connection. Ours ends with it.
    let arrival = Arrival { time: Instant::now(), gone: CancellationToken::new() };
    let on_close = arrival.gone.clone().drop_guard();
    parts.extensions.insert(arrival);

    let (bytes, large_place) = door.read(body).await?;
    let method = method_of(&bytes)?;
    let (what, listeners_place) = if parts.method == Method::GET || method == "subscriptions/listen"
    {
        (Use::Listening, Some(place(&door.listeners)?))
    } else {
        (Use::Calling, None)
    };
    if method == "initialize" {
        door.make_room().await;
    }
    let in_use = door.begin(&parts.headers, what).await;
    let response = next.run(Request::from_parts(parts, bytes.into())).await;
    let held = (on_close, large_place, listeners_place, in_use);
    Ok(response.map(|body| Body::from_stream(body.into_data_stream().inspect(move |_| _ = &held))))
}

fn method_of(bytes: &[u8]) -> Result<String, Refused> {
    let message: Value = serde_json::from_slice(bytes).unwrap_or_default();
    if has_too_many_values(&message) {
        return Err((StatusCode::PAYLOAD_TOO_LARGE, TOO_LARGE));
    }
    Ok(message["method"].as_str().unwrap_or_default().into())
}

fn place(places: &Arc<Semaphore>) -> Result<OwnedSemaphorePermit, Refused> {
    let refused =
        (StatusCode::SERVICE_UNAVAILABLE, "Too many MCP streams or long messages are open.");
    places.clone().try_acquire_owned().map_err(|_| refused)
}

impl Door {
    /// A message needs a place from the moment that it turns out to be large.
    async fn read(&self, body: Body) -> Result<(Vec<u8>, Option<OwnedSemaphorePermit>), Refused> {
        let (mut chunks, mut bytes, mut large_place) = (body.into_data_stream(), Vec::new(), None);
        let broken = (StatusCode::REQUEST_TIMEOUT, "The message broke off.");
        while let Some(chunk) = timeout(SILENCE, chunks.next()).await.map_err(|_| broken)? {
            bytes.extend(chunk.map_err(|_| broken)?);
            if bytes.len() > MAX_MESSAGE_BYTES {
                return Err((StatusCode::PAYLOAD_TOO_LARGE, TOO_LARGE));
            }
            if bytes.len() > SMALL_BYTES && large_place.is_none() {
                large_place = Some(place(&self.large_messages)?);
            }
        }
        Ok((bytes, large_place))
    }

    async fn begin(&self, headers: &HeaderMap, what: Use) -> Option<Open> {
        let id = headers.get("mcp-session-id")?.to_str().ok()?;
        let id = self.manager.sessions.read().await.get_key_value(id)?.0.clone();
        Some(self.sessions.lock().await.begin(id, what, Instant::now()))
    }

    async fn make_room(&self) {
        let existing = self.manager.sessions.read().await.keys().cloned().collect();
        let surplus =
            self.sessions.lock().await.surplus(existing, MAX_SESSIONS - 1, Instant::now());
        for id in surplus {
            // It is off the list even if its task does not end well.
            let _ = timeout(SILENCE, self.manager.close_session(&id)).await;
        }
    }
}
