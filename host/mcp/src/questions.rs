//! Converts questions to MCP's elicitation, sampling and roots requests.

use mortise_manifest::QuestionKind as Kind;
use rmcp::model::{
    CancelledNotificationParam, ClientCapabilities, CreateMessageResult, ElicitResult,
    InputRequest, ListRootsResult, RequestId, ServerRequest,
};
use rmcp::{ErrorData, Peer, RoleServer};
use serde::Deserialize;
use serde_json::{Value, json};

use mortise_gateway::{Client, Question};

pub fn client(declared: Option<ClientCapabilities>) -> Client {
    let declared = declared.unwrap_or_default();
    let kinds = [
        (Kind::Elicitation, declared.elicitation.is_some_and(|it| it.supports_form())),
        (Kind::Sampling, declared.sampling.is_some()),
        (Kind::Roots, declared.roots.is_some()),
    ];
    let answers = kinds.into_iter().filter_map(|(kind, is_declared)| is_declared.then_some(kind));
    Client {
        answers: answers.collect(),
        roots: Default::default(),
        peer: String::new(),
        check: |question| request(question).map(drop),
        is_answer,
    }
}

pub fn request(question: &Question) -> Result<InputRequest, String> {
    let message = |method: &str| json!({"method": method, "params": question.params});
    let request = match question.kind {
        Kind::Elicitation if question.params.get("url").is_some() => {
            return Err("only a form can be asked for, not a visit to a URL".to_owned());
        }
        Kind::Elicitation => {
            serde_json::from_value(message("elicitation/create")).map(InputRequest::Elicitation)
        }
        Kind::Sampling => serde_json::from_value(message("sampling/createMessage"))
            .map(InputRequest::CreateMessage),
        Kind::Roots => serde_json::from_value(message("roots/list")).map(InputRequest::ListRoots),
    };
    request.map_err(|error| format!("the question is malformed: {error}"))
}

fn is_answer(kind: Kind, value: &Value) -> bool {
    match kind {
        Kind::Elicitation => ElicitResult::deserialize(value).is_ok(),
        Kind::Sampling => CreateMessageResult::deserialize(value).is_ok(),
        Kind::Roots => ListRootsResult::deserialize(value).is_ok(),
    }
}

/// Asks a client that has a session.
pub async fn ask(peer: &Peer<RoleServer>, question: Question) -> Result<Value, String> {
    let request = match request(&question)? {
        InputRequest::Elicitation(request) => ServerRequest::ElicitRequest(request),
        InputRequest::CreateMessage(request) => ServerRequest::CreateMessageRequest(request),
        InputRequest::ListRoots(request) => ServerRequest::ListRootsRequest(request),
        _ => return Err("the question is of no known kind".to_owned()),
    };
    let unanswered = |error| format!("the client did not answer: {error}");
    let sent =
        peer.send_cancellable_request(request, Default::default()).await.map_err(unanswered)?;
    let mut open = PendingQuestion(peer.clone(), Some(sent.id.clone()));
    let answer = sent.await_response().await;
    open.1 = None;
    let answer = json!(answer.map_err(unanswered)?);
    match is_answer(question.kind, &answer) {
        true => Ok(answer),
        false => Err("the client's answer is malformed".to_owned()),
    }
}

/// A pending question. Dropping it while it has an id cancels the request, so that the client can
/// close its dialog.
struct PendingQuestion(Peer<RoleServer>, Option<RequestId>);

impl Drop for PendingQuestion {
    fn drop(&mut self) {
        if let Some(id) = self.1.take() {
            let (peer, notice) = (self.0.clone(), CancelledNotificationParam::new(Some(id), None));
            tokio::spawn(async move { peer.notify_cancelled(notice).await });
        }
    }
}

pub fn missing(kinds: &[Kind]) -> ErrorData {
    let mut required = ClientCapabilities::default();
    required.elicitation = kinds.contains(&Kind::Elicitation).then(Default::default);
    required.sampling = kinds.contains(&Kind::Sampling).then(Default::default);
    required.roots = kinds.contains(&Kind::Roots).then(Default::default);
    ErrorData::missing_required_client_capability(required)
}
