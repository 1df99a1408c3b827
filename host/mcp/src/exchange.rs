//! One request that runs a tool: its progress, log lines, questions and cancellation.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::SystemTime;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use mortise_manifest::QuestionKind;
use rmcp::model::{
    InputRequiredResult, InputResponses, LoggingLevel, LoggingMessageNotificationParam,
    ProtocolVersion,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer};
use serde_json::{Map, Value};

use super::progress::Forwarder;
use super::{Server, questions, roots};
use mortise_bindings::client::Level;
use mortise_gateway::{
    Audience, Content, Dialogue, Event, Origin, Reply, Tool, Transcript, may_use_current_directory,
    progress_channel,
};

pub struct Request<'a> {
    pub tool: &'a Tool,
    pub arguments: Map<String, Value>,
    pub audience: Audience,
    /// The answers that a stateless client sends when it retries the call.
    pub answers: Option<InputResponses>,
    pub state: Option<String>,
}

pub enum Outcome {
    Done(Result<Reply, String>),
    Asks(InputRequiredResult),
}

fn is_stateless(context: &RequestContext<RoleServer>) -> bool {
    context.protocol_version().is_some_and(|version| version >= ProtocolVersion::V_2026_07_28)
}

impl Server {
    pub(crate) async fn exchange(
        &self,
        request: Request<'_>,
        context: &RequestContext<RoleServer>,
    ) -> Result<Outcome, ErrorData> {
        let Request { tool, arguments, audience, answers, state } = request;
        let mut client = questions::client(context.client_capabilities());
        let head = context.extensions.get::<::http::request::Parts>();
        let peer = head.and_then(|head| head.extensions.get::<SocketAddr>());
        client.peer = peer.map(SocketAddr::to_string).unwrap_or_default();
        let is_stateless = is_stateless(context);
        if is_stateless && !tool.spec().needs.iter().all(|kind| client.answers.contains(kind)) {
            return Err(questions::missing(&tool.spec().needs));
        }
        let may_ask_again = is_stateless && (!client.answers.is_empty() || state.is_some());
        let name =
            if may_ask_again { self.request_identity(tool, &arguments) } else { String::new() };
        let was_asked_for_roots = state.as_deref() == Some(roots::STATE);
        let state = state.filter(|_| !was_asked_for_roots);
        let is_first_attempt = state.is_none();
        let mut transcript =
            is_stateless.then(|| self.resume(&name, answers, state)).transpose()?;

        let mut has_outdated_roots = false;
        if client.answers.contains(&QuestionKind::Roots)
            && may_use_current_directory(tool, &arguments, &self.caller)
        {
            let found;
            (found, has_outdated_roots) = match &mut transcript {
                None => self.roots.of_session(&context.peer).await,
                Some(transcript) => match self.roots.of_attempt(transcript, was_asked_for_roots) {
                    None if is_first_attempt => return Ok(Outcome::Asks(roots::question())),
                    found => (found.unwrap_or_default(), false),
                },
            };
            client.roots = Arc::new(found);
        }
        let (dialogue, mut events) = Dialogue::new(client, transcript);
        let dialogue = Arc::new(dialogue);
        let least = if is_stateless { context.meta.log_level() } else { *self.log_level.lock() };

        let (progress, reports) = progress_channel();
        let mut forwarder = Forwarder::new(reports, context);
        let origin = Origin::Outside {
            caller: &self.caller,
            progress: Some(progress),
            dialogue: Some(dialogue.clone()),
        };
        let conversation = async {
            let mut asked = FuturesUnordered::new();
            loop {
                tokio::select! {
                    Some(event) = events.recv() => asked.push(deliver(event, least, context)),
                    Some(()) = asked.next() => {}
                    else => std::future::pending().await,
                }
            }
        };
        let gateway = self.gateway();
        let mut reply = tokio::select! {
            biased;
            () = context.ct.cancelled() => return Ok(Outcome::Done(Err("the call was cancelled".to_owned()))),
            reply = gateway.call(tool, arguments, audience, origin) => reply,
            () = conversation => unreachable!("it never ends"),
            never = forwarder.run() => match never {},
        };
        forwarder.finish().await;
        while let Ok(event) = events.try_recv() {
            deliver(event, least, context).await;
        }

        match &mut reply {
            Ok(Reply { view, .. }) if has_outdated_roots && !view.is_empty() => {
                view.push(Content::Text(roots::OUTDATED_NOTE.to_owned()));
            }
            Err(message) if has_outdated_roots => message.extend(["\n", roots::OUTDATED_NOTE]),
            _ => {}
        }

        let Some((open, transcript)) = dialogue.suspend() else { return Ok(Outcome::Done(reply)) };
        if !transcript.is_complete() {
            let message = "the call asked a question after too many results to carry; ask earlier";
            return Ok(Outcome::Done(Err(message.to_owned())));
        }
        let requests =
            open.iter().map(|(key, it)| Some((key.clone(), questions::request(it).ok()?)));
        let state = self.seal.close(&transcript, &name, SystemTime::now());
        let state =
            state.ok_or_else(|| ErrorData::internal_error("cannot seal the state", None))?;
        Ok(Outcome::Asks(InputRequiredResult::new(requests.collect(), Some(state))))
    }

    /// Returns an identifier that is the same for every attempt at one call, regardless of argument
    /// order.
    fn request_identity(&self, tool: &Tool, arguments: &Map<String, Value>) -> String {
        let mut arguments = Value::Object(arguments.clone());
        arguments.sort_all_objects();
        format!("{:?} {} {arguments}", self.caller.identity, tool.spec().name)
    }

    fn resume(
        &self,
        name: &str,
        answers: Option<InputResponses>,
        state: Option<String>,
    ) -> Result<Transcript, ErrorData> {
        let opened = state.map(|state| self.seal.open(&state, name, SystemTime::now()));
        let mut transcript =
            opened.unwrap_or_else(|| Some(Transcript::default())).ok_or_else(|| {
                let message = "requestState has expired, is damaged or is another request's; \
                           make the call again without it";
                ErrorData::invalid_params(message, None)
            })?;
        transcript.given = answers.unwrap_or_default();
        Ok(transcript)
    }
}

/// Sends an event to the client. `least` is the minimum log level that the client has requested.
async fn deliver(event: Event, least: Option<LoggingLevel>, context: &RequestContext<RoleServer>) {
    match event {
        Event::Question { question, mut answer } => tokio::select! {
            biased;
            () = answer.closed() => {}
            answered = questions::ask(&context.peer, question) => drop(answer.send(answered)),
        },
        Event::Log { level, plugin, message } => {
            let level = match level {
                Level::Debug => LoggingLevel::Debug,
                Level::Info => LoggingLevel::Info,
                Level::Warning => LoggingLevel::Warning,
                Level::Error => LoggingLevel::Error,
            };
            if least.is_some_and(|least| least as u8 <= level as u8) {
                let line = LoggingMessageNotificationParam::new(level, message.into());
                let _ = context.peer.notify_logging_message(line.with_logger(plugin)).await;
            }
        }
    }
}
