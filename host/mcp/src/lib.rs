//! MCP on stdio and HTTP, in both protocol eras. No other module names rmcp.

// Sampling, roots and logging are deprecated in the newest revision, and clients still use them.
#![allow(deprecated)]

mod changes;
mod exchange;
mod http;
mod instructions;
mod malformed;
mod progress;
mod prompts_and_resources;
mod questions;
mod reply;
mod roots;
mod seal;
mod signals;
mod stdio;
mod truncate;

use std::sync::{Arc, Once};

use parking_lot::Mutex;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CompleteRequestParams, CompleteResult, DiscoverResult,
    GetPromptRequestParams, GetPromptResponse, Implementation, InitializeRequestParams,
    InitializeResult, ListPromptsResult, ListResourceTemplatesResult, ListResourcesResult,
    ListToolsResult, LoggingLevel, PaginatedRequestParams, ReadResourceRequestParams,
    ReadResourceResponse, ServerCapabilities, ServerConfig, SetLevelRequestParams,
    SubscribeRequestParams, SubscriptionFilter, ToolAnnotations, UnsubscribeRequestParams,
};
use rmcp::service::{NotificationContext, RequestContext, SubscriptionContext};
use rmcp::{ErrorData, Peer, RoleServer, ServerHandler};
use tokio_util::sync::CancellationToken;

use changes::Changes;
use exchange::{Outcome, Request};
pub use http::{parse_address, serve_http};
use mortise_gateway::reload::Current;
use mortise_gateway::{Audience, Caller, Gateway, Tool};
pub use stdio::serve_stdio;

/// The target in the log of what a server always says when it starts.
pub const NOTICE_TARGET: &str = "notice";

const SUBSCRIPTIONS: usize = 1000;

type Context = RequestContext<RoleServer>;
type Result<T> = std::result::Result<T, ErrorData>;

struct Server {
    current: Current,
    caller: Arc<Caller>,
    roots: roots::Roots,
    audience: Audience,
    seal: Arc<seal::Seal>,
    /// The log level that the session has set. A stateless client sends it with each request.
    log_level: Mutex<Option<LoggingLevel>>,
    subscriptions: changes::Subscriptions,
    is_pushing: Once,
    ended: CancellationToken,
}

impl Drop for Server {
    fn drop(&mut self) {
        self.ended.cancel();
    }
}

impl Server {
    /// Creates a server. `is_structured` is for a client that is a program and wants the full JSON
    /// values.
    fn new(
        current: Current,
        caller: Arc<Caller>,
        roots: roots::Roots,
        seal: Arc<seal::Seal>,
        is_structured: bool,
    ) -> Self {
        Self {
            audience: if is_structured { Audience::Program } else { Audience::Model },
            caller,
            roots,
            current,
            seal,
            log_level: Mutex::default(),
            subscriptions: Arc::default(),
            is_pushing: Once::new(),
            ended: CancellationToken::new(),
        }
    }

    fn gateway(&self) -> Arc<Gateway> {
        self.current.borrow().clone()
    }

    /// Requests the client's roots early. Over HTTP the first call does so instead, since the
    /// client may have no other stream open.
    async fn prefetch_roots(&self, peer: &Peer<RoleServer>) {
        let has_roots = peer.peer_info().is_some_and(|it| it.capabilities.roots.is_some());
        if has_roots && self.caller.identity.is_none() {
            self.roots.request(peer).await;
        }
    }

    fn describe(&self, tool: &Tool) -> rmcp::model::Tool {
        let (catalog, spec) = (&self.gateway().catalog, tool.spec());
        let annotations = ToolAnnotations::new()
            .read_only(spec.annotations.read_only)
            .destructive(spec.annotations.destructive)
            .idempotent(spec.annotations.idempotent)
            .open_world(spec.annotations.open_world);
        let (name, description) =
            (catalog.apply_aliases(&spec.name), catalog.apply_aliases(tool.description()));
        let mut described = rmcp::model::Tool::new(name, description, tool.published_input());
        if !reply::is_view_alone(tool, self.audience) {
            described.output_schema = tool.published_output();
        }
        described.with_annotations(annotations)
    }
}

/// Rejects a pagination cursor. Every list fits on one page, since some clients never fetch a
/// second.
fn refuse_cursor(request: Option<PaginatedRequestParams>) -> Result<()> {
    match request.and_then(|request| request.cursor).filter(|cursor| !cursor.is_empty()) {
        Some(_) => Err(ErrorData::invalid_params("the list has one page, and no cursor", None)),
        None => Ok(()),
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let capabilities = ServerCapabilities::builder()
            .enable_completions()
            .enable_logging()
            .enable_prompts()
            .enable_prompts_list_changed()
            .enable_resources()
            .enable_resources_list_changed()
            .enable_resources_subscribe()
            .enable_tools()
            .enable_tool_list_changed();
        ServerConfig::new(capabilities.build()).with_server_info(Implementation::new(
            mortise_config::packages::own_name(),
            env!("CARGO_PKG_VERSION"),
        ))
    }

    async fn initialize(
        &self,
        request: InitializeRequestParams,
        context: Context,
    ) -> Result<InitializeResult> {
        context.peer.set_peer_info(request.clone());
        let mut result = self.negotiate_initialize(&request)?;
        result.instructions = self.instructions().await;
        Ok(result)
    }

    async fn discover(&self, _: Context) -> Result<DiscoverResult> {
        let mut info = self.get_info();
        info.instructions = self.instructions().await;
        Ok(DiscoverResult::from_server_info(self.supported_protocol_versions().into_owned(), info))
    }

    async fn on_initialized(&self, context: NotificationContext<RoleServer>) {
        self.is_pushing.call_once(|| {
            let changes = Changes::new(&self.gateway(), &self.caller);
            let push = changes::push(changes, context.peer.clone(), self.subscriptions.clone());
            tokio::spawn(self.ended.clone().run_until_cancelled_owned(push));
        });
        self.prefetch_roots(&context.peer).await;
    }

    async fn on_roots_list_changed(&self, context: NotificationContext<RoleServer>) {
        // Over HTTP, the roots were invalidated before the notification was acknowledged. On stdio,
        // handlers start in message order. Either way, no later call sees the old roots.
        if self.caller.identity.is_none() {
            self.roots.invalidate();
        }
        self.prefetch_roots(&context.peer).await;
    }

    async fn list_tools(
        &self,
        request: Option<PaginatedRequestParams>,
        _: Context,
    ) -> Result<ListToolsResult> {
        refuse_cursor(request)?;
        let gateway = self.gateway();
        let tools = gateway.catalog.listed().filter(|it| it.min_role() <= self.caller.role);
        Ok(ListToolsResult::with_all_items(tools.map(|tool| self.describe(tool)).collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: Context,
    ) -> Result<CallToolResponse> {
        let gateway = self.gateway();
        let tool = gateway.catalog.callable_tool(&request.name);
        let tool = tool.map_err(|message| ErrorData::invalid_params(message, None))?;
        let request = Request {
            tool,
            arguments: request.arguments.unwrap_or_default(),
            audience: self.audience,
            answers: request.input_responses,
            state: request.request_state,
        };
        Ok(match self.exchange(request, &context).await? {
            Outcome::Done(reply) => reply::shape(tool, self.audience, reply).into(),
            Outcome::Asks(questions) => questions.into(),
        })
    }

    async fn list_prompts(
        &self,
        request: Option<PaginatedRequestParams>,
        _: Context,
    ) -> Result<ListPromptsResult> {
        refuse_cursor(request).map(|()| ListPromptsResult::with_all_items(self.prompts()))
    }

    async fn get_prompt(
        &self,
        request: GetPromptRequestParams,
        context: Context,
    ) -> Result<GetPromptResponse> {
        self.prompt(request, &context).await
    }

    async fn list_resources(
        &self,
        request: Option<PaginatedRequestParams>,
        _: Context,
    ) -> Result<ListResourcesResult> {
        refuse_cursor(request).map(|()| ListResourcesResult::with_all_items(self.resources()))
    }

    async fn list_resource_templates(
        &self,
        request: Option<PaginatedRequestParams>,
        _: Context,
    ) -> Result<ListResourceTemplatesResult> {
        refuse_cursor(request)?;
        Ok(ListResourceTemplatesResult::with_all_items(self.templates()))
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        context: Context,
    ) -> Result<ReadResourceResponse> {
        self.resource(request, &context).await
    }

    async fn complete(&self, request: CompleteRequestParams, _: Context) -> Result<CompleteResult> {
        self.completion(request).await
    }

    async fn set_level(&self, request: SetLevelRequestParams, _: Context) -> Result<()> {
        *self.log_level.lock() = Some(request.level);
        Ok(())
    }

    async fn subscribe(&self, request: SubscribeRequestParams, _: Context) -> Result<()> {
        if self.gateway().catalog.resource(&request.uri, self.caller.role).is_none() {
            return Err(prompts_and_resources::not_found(&request.uri, None));
        }
        let mut uris = self.subscriptions.lock();
        if uris.len() >= SUBSCRIPTIONS {
            let message = format!("a session may have at most {SUBSCRIPTIONS} subscriptions");
            return Err(ErrorData::invalid_params(message, None));
        }
        uris.insert(request.uri);
        Ok(())
    }

    async fn unsubscribe(&self, request: UnsubscribeRequestParams, _: Context) -> Result<()> {
        self.subscriptions.lock().remove(&request.uri);
        Ok(())
    }

    fn accepted_subscription_filter(
        &self,
        asked: &SubscriptionFilter,
    ) -> Option<SubscriptionFilter> {
        let (mut accepted, gateway) = (asked.clone(), self.gateway());
        if let Some(uris) = &mut accepted.resource_subscriptions {
            // Limit the count, since rmcp's comparison of the URIs is quadratic.
            if uris.len() > SUBSCRIPTIONS {
                return None;
            }
            uris.retain(|uri| gateway.catalog.resource(uri, self.caller.role).is_some());
        }
        Some(accepted)
    }

    async fn listen(&self, context: SubscriptionContext) -> Result<()> {
        let changes = Changes::new(&self.gateway(), &self.caller);
        tokio::select! {
            () = context.cancelled() => {}
            () = changes::stream(changes, context.sink()) => {}
        }
        Ok(())
    }
}
