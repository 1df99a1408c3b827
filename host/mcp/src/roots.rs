//! Asks a client for its roots, which decide the current directory of its calls.
//!
//! A client with a session is asked once, and again after it announces a change. A stateless one
//! cannot announce a change, so it is asked in each call that needs to know.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use mortise_manifest::QuestionKind;
use rmcp::model::{InputRequiredResult, ListRootsRequest, ServerRequest};
use rmcp::{Peer, RoleServer};
use serde_json::{Value, json};
use tokio::sync::watch;
use tokio::time::Instant;
use url::Url;

use super::questions;
use mortise_gateway::{ClientRoots, Question, Transcript};

pub const CHANGED: &str = "notifications/roots/list_changed";

/// The `requestState` sent with the roots request. It carries no data, so any replica can resume
/// the call.
pub const STATE: &str = "roots";

/// The key of the roots request. It cannot collide with a plugin's question, whose key never starts
/// with `/`.
const KEY: &str = "/roots";

/// How long calls wait for a list. A later answer still counts for the calls after it.
const TIMEOUT: Duration = Duration::from_secs(2);
const MAX_ROOTS: usize = 256;

pub const OUTDATED_NOTE: &str = "Note: The client changed its roots and did not list the new ones, \
    so this answer may be for the directory that it has left. Name the directory in the call.";

/// The roots that one client has reported. Clones share the state.
#[derive(Clone, Default)]
pub struct Roots(Arc<watch::Sender<State>>);

/// The state of the roots. A version is the number of change notifications received so far.
#[derive(Default)]
struct State {
    roots: ClientRoots,
    version: u64,
    /// The version that was last asked for, and when to stop waiting for it.
    asked: Option<(u64, Instant)>,
    /// The latest version that got a reply of any kind, and the latest that got a list.
    replied: Option<u64>,
    listed: Option<u64>,
}

impl Roots {
    pub fn invalidate(&self) {
        self.0.send_modify(|state| state.version += 1);
    }

    /// Sends `roots/list`, unless that has been done since the last change. It does not wait.
    pub async fn request(&self, peer: &Peer<RoleServer>) {
        let mut version = 0;
        let is_due = self.0.send_if_modified(|state| {
            version = state.version;
            let is_due = state.asked.is_none_or(|(asked, _)| asked < version);
            if is_due {
                state.asked = Some((version, Instant::now() + TIMEOUT));
            }
            is_due
        });
        if !is_due {
            return;
        }
        // Over HTTP, a request that is sent from a call's own task goes on that call's stream.
        let request = ServerRequest::ListRootsRequest(ListRootsRequest::default());
        let sent = peer.send_cancellable_request(request, Default::default()).await;
        let shared = self.0.clone();
        tokio::spawn(async move {
            let reply = async { sent?.await_response().await }.await;
            let reply = reply.inspect_err(|error| {
                tracing::info!("the client listed no roots: {error}");
            });
            let list = reply.ok().and_then(|reply| directories(&json!(reply)));
            shared.send_modify(|state| {
                state.replied = state.replied.max(Some(version));
                if let Some(list) = list.filter(|_| state.listed < Some(version)) {
                    state.roots.update(list);
                    state.listed = Some(version);
                }
            });
        });
    }

    /// The roots of a session, and whether they are from before a change that it has announced.
    pub async fn of_session(&self, peer: &Peer<RoleServer>) -> (ClientRoots, bool) {
        let version = Some(self.0.borrow().version);
        self.request(peer).await;
        let deadline = self.0.borrow().asked.map_or_else(Instant::now, |(_, deadline)| deadline);
        let mut changes = self.0.subscribe();
        let replied = async { changes.wait_for(|state| state.replied >= version).await.is_ok() };
        let _ = tokio::time::timeout_at(deadline, replied).await;
        let state = self.0.borrow();
        (state.roots.clone(), state.listed.is_some() && state.listed < version)
    }

    /// The roots that a stateless client has sent in this attempt at a call, or an earlier one.
    /// None if it has yet to be asked. One that was asked and sent no list is not asked again.
    pub fn of_attempt(&self, transcript: &mut Transcript, was_asked: bool) -> Option<ClientRoots> {
        let given = transcript.given.remove(KEY).or(was_asked.then_some(Value::Null));
        if let Some(given) = given {
            transcript.answers.entry(KEY.to_owned()).or_insert(given);
        }
        let list = directories(transcript.answers.get(KEY)?).unwrap_or_default();
        let mut roots = ClientRoots::default();
        self.0.send_modify(|state| {
            state.roots.update(list);
            roots = state.roots.clone();
        });
        Some(roots)
    }
}

/// Returns the result that asks a stateless client for its roots.
pub fn question() -> InputRequiredResult {
    let request = questions::request(&Question { kind: QuestionKind::Roots, params: json!({}) });
    let requests = request.ok().map(|request| [(KEY.to_owned(), request)].into());
    InputRequiredResult::new(requests, Some(STATE.to_owned()))
}

/// The local paths in the result of `roots/list`. None if it is no such result.
fn directories(result: &Value) -> Option<Vec<PathBuf>> {
    let path = |root: &Value| {
        let uri = root["uri"].as_str().filter(|uri| uri.len() <= 4096)?;
        // Some clients put `file://` before a path and escape nothing, not even `#` or `?`.
        let verbatim = uri.strip_prefix("file://").map(PathBuf::from);
        let url = Url::parse(uri).ok().filter(|url| url.scheme() == "file");
        let url = url.filter(|url| url.query().is_none() && url.fragment().is_none());
        let decoded = url.and_then(|url| url.to_file_path().ok());
        decoded.or(verbatim).filter(|path| path.is_absolute())
    };
    Some(result["roots"].as_array()?.iter().filter_map(path).take(MAX_ROOTS).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_local_file_uri_is_a_directory() {
        for (uri, expected) in [
            ("file:///a%20b/%C3%A9%23", Some("/a b/é#")),
            ("file://localhost/a", Some("/a")),
            ("file:///a b/é", Some("/a b/é")),
            ("file:///src/C#/app", Some("/src/C#/app")),
            ("file:///100%", Some("/100%")),
            ("file://elsewhere/a", None),
            ("vscode-remote:///a", None),
            ("", None),
        ] {
            let found = directories(&json!({"roots": [{"uri": uri}]})).unwrap();
            assert_eq!(found, Vec::from_iter(expected.map(PathBuf::from)), "{uri}");
        }
    }
}
