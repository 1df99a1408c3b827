//! Streamable HTTP for a team.
//!
//! A request passes through `origin_check` (host and origin), `auth` (identity), `callers` (session
//! state) and `admission` (role and limits) before rmcp handles it.

mod admission;
mod auth;
mod callers;
mod jwt;
mod listener;
mod origin_check;
mod responses;
mod tokens;

use std::borrow::Cow;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::Result;
use http::{Method, StatusCode};
use http_body_util::Full;
use hyper::body::Incoming;
use mortise_manifest::Role;
use rmcp::model::ServerJsonRpcMessage;
use rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};
use serde_json::json;

use super::Server;
use super::malformed;
use super::malformed::Parsed;
use super::seal::Seal;
use admission::{Admission, Message};
use auth::{Auth, Principal};
use callers::Callers;
pub use listener::{parse_address, serve_http};
use mortise_config::{Config, team};
use mortise_gateway::reload::Current;
use mortise_gateway::{Caller, Gateway, Metrics};
use origin_check::OriginCheck;
use responses::{Refusal, Response};

const METADATA: &str = "/.well-known/oauth-protected-resource";
const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

struct HttpService {
    current: Current,
    metrics: Arc<Metrics>,
    is_structured: bool,
    seal: Arc<Seal>,
    origin_check: OriginCheck,
    auth: Auth,
    callers: Callers,
    admission: Admission,
    protocol: StreamableHttpServerConfig,
    drain: Duration,
    is_draining: AtomicBool,
}

impl HttpService {
    fn new(current: Current, config: &Config, address: SocketAddr, is_open: bool) -> Result<Self> {
        let settings = config.http.clone().with_environment()?;
        let auth = Auth::new(config, &settings, address, is_open)?;
        let key = settings.state_key_file.as_deref().map(team::read_secret).transpose()?;
        let metrics = current.borrow().metrics.clone().unwrap_or_default();
        Ok(Self {
            current,
            metrics,
            is_structured: config.structured,
            seal: Arc::new(key.map(|key| Seal::with_secret(&key)).transpose()?.unwrap_or_default()),
            origin_check: OriginCheck::new(&settings, auth.is_required())?,
            auth,
            callers: Callers::new(&settings),
            admission: Admission::new(&settings),
            // Without a session, a plain response sends nothing until it is complete, so a proxy
            // can still retry the request.
            protocol: StreamableHttpServerConfig::default()
                .with_json_response(true)
                .with_legacy_session_mode(settings.sessions)
                .with_max_request_body_bytes(settings.body_bytes as usize)
                .disable_allowed_hosts(),
            drain: Duration::from_secs(settings.drain_seconds.into()),
            is_draining: false.into(),
        })
    }

    fn gateway(&self) -> Arc<Gateway> {
        self.current.borrow().clone()
    }

    /// Handles one request. `local` is the address that the client connected to. The client's
    /// address is in the request's extensions.
    async fn answer(&self, request: http::Request<Incoming>, local: SocketAddr) -> Response {
        let origin = self.origin_check.allowed_origin(request.headers());
        let mut response = self.route(request, local).await.unwrap_or_else(Refusal::into_response);
        origin_check::add_headers(response.headers_mut(), origin);
        self.metrics.count_response(response.status().as_u16());
        response
    }

    async fn route(
        &self,
        request: http::Request<Incoming>,
        local: SocketAddr,
    ) -> Result<Response, Refusal> {
        let path = request.uri().path().trim_end_matches('/').to_owned();
        if path == "/healthz" {
            self.refuse_if_draining()?;
            return Ok(responses::json(&json!({"status": "ok"})));
        }
        let peer = request.extensions().get().map(SocketAddr::to_string).unwrap_or_default();
        let record = |kind: &str, caller: Option<&Caller>, detail: &str| {
            self.gateway().audit.record(kind, caller, &[("detail", detail), ("peer", &peer)]);
        };
        let host = self.origin_check.check(request.headers(), local);
        let host = host.inspect_err(|refusal| record("denied", None, &refusal.message))?;
        match (request.method(), &*path) {
            (&Method::OPTIONS, _) => return Ok(origin_check::preflight(request.headers())),
            (&Method::GET, path) if matches!(path.strip_prefix(METADATA), Some("" | "/mcp")) => {
                return Ok(responses::json(&self.auth.metadata(&host)));
            }
            (_, "/mcp") | (&Method::GET, "/mcp/sessions" | "/metrics") => {}
            _ => return Err(Refusal::new(StatusCode::NOT_FOUND, "the MCP endpoint is /mcp")),
        }
        let principal = self.auth.identify(request.headers(), &host).await;
        let principal = principal.inspect_err(|it| record("auth_failed", None, &it.message))?;
        let (is_allowed, needed) = match &*path {
            "/mcp" => (principal.role > Role::Metrics, Role::Readonly),
            "/metrics" => (matches!(principal.role, Role::Metrics | Role::Admin), Role::Metrics),
            _ => (principal.role == Role::Admin, Role::Admin),
        };
        if !is_allowed {
            let or_admin = if needed == Role::Metrics { "admin or " } else { "" };
            let why =
                format!("{path} needs the role {or_admin}{}", format!("{needed:?}").to_lowercase());
            let mut caller = Caller::with_role(principal.role);
            caller.name = principal.subject;
            record("denied", Some(&caller), &why);
            return Err(self.auth.insufficient(needed, &host, why));
        }
        if path == "/mcp" {
            return self.handle_mcp(request, principal, &host, &peer).await;
        }
        let sessions = self.callers.describe().await;
        if path == "/mcp/sessions" {
            return Ok(responses::json(&sessions));
        }
        self.metrics.sessions.set(sessions["activeSessionCount"].as_i64().unwrap_or(0));
        self.metrics.requests.set(self.admission.in_flight() as i64);
        Ok(responses::text(StatusCode::OK, OPEN_METRICS, self.metrics.to_text()))
    }

    async fn handle_mcp(
        &self,
        request: http::Request<Incoming>,
        principal: Principal,
        host: &str,
        peer: &str,
    ) -> Result<Response, Refusal> {
        let (mut head, body) = request.into_parts();
        let mut body = self.admission.read(body).await?;
        if let Cow::Owned(mended) = malformed::without_lone_surrogates(&body) {
            body = mended.into();
        }
        let messages = Message::all_in(&body);
        let opens_session =
            self.protocol.legacy_session_mode && messages.iter().any(Message::is_initialize);
        let visit = self.callers.visit(&head.headers, &principal, opens_session).await?;
        let gateway = self.gateway();
        if visit.is_new {
            let fields = [("detail", principal.method), ("peer", peer), ("outcome", "ok")];
            gateway.audit.record("auth_used", Some(&visit.caller), &fields);
        }
        if let Some((message, tool)) = admission::denied(&gateway, &messages, principal.role) {
            let why = gateway.refuse_role(&visit.caller, tool, peer);
            let refusal = self.auth.insufficient(tool.min_role(), host, why);
            let data = Some(json!({"tool": message.tool_name(), "role": principal.role}).into());
            return Err(Refusal { id: message.id.clone(), data, ..refusal });
        }
        if let Parsed::Refused(id @ Some(_), error) = malformed::parse(&body) {
            let mut response = responses::json(&json!(ServerJsonRpcMessage::error(error, id)));
            *response.status_mut() = StatusCode::BAD_REQUEST;
            return Ok(response);
        }
        // Responses and cancellations bypass the limits, since they let a call finish.
        let permits = match messages.iter().find(|message| message.is_request()) {
            Some(request) => {
                let admitted =
                    self.refuse_if_draining().and_then(|()| self.admission.admit(request, &visit));
                Some(admitted.map_err(|refusal| Refusal { id: request.id.clone(), ..refusal })?)
            }
            None => None,
        };

        if messages.iter().any(|message| message.is(super::roots::CHANGED)) {
            visit.roots.invalidate();
        }

        // In a session a call outlives its connection, so its handler also holds the permits.
        let permits = Arc::new(permits);
        if !opens_session {
            head.extensions.insert(permits.clone());
        }

        let (current, caller, seal) =
            (self.current.clone(), visit.caller.clone(), self.seal.clone());
        let (roots, is_structured) = (visit.roots.clone(), self.is_structured);
        let server = move || {
            Ok(Server::new(
                current.clone(),
                caller.clone(),
                roots.clone(),
                seal.clone(),
                is_structured,
            ))
        };
        let service =
            StreamableHttpService::new(server, self.callers.manager.clone(), self.protocol.clone());
        let response = service.handle(http::Request::from_parts(head, Full::new(body))).await;
        self.callers.settle(visit, response.headers());
        Ok(responses::holding(response, permits))
    }

    fn refuse_if_draining(&self) -> Result<(), Refusal> {
        if self.is_draining.load(Ordering::Relaxed) {
            return Err(Refusal::busy(
                StatusCode::SERVICE_UNAVAILABLE,
                "this server is shutting down",
            ));
        }
        Ok(())
    }
}
