//! Log messages and questions that a call sends to its client before the result.
//!
//! A client with a session is asked while the call waits. A stateless one cannot be, so the call
//! ends with its questions and a [`Transcript`], from which the next attempt is replayed.

use std::collections::BTreeMap;
use std::sync::Arc;

use mortise_manifest::QuestionKind;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::sync::{mpsc, oneshot};

use super::ClientRoots;
use mortise_bindings::client::Level;

/// The size limit for the results and state in a transcript, which is sent to the client and back.
const TRANSCRIPT_BYTES: usize = 4 << 20;

#[derive(Clone)]
pub struct Question {
    pub kind: QuestionKind,
    pub params: Value,
}

pub enum Event {
    Log { level: Level, plugin: String, message: String },
    Question { question: Question, answer: oneshot::Sender<Result<Value, String>> },
}

/// What the transport knows of the client.
pub struct Client {
    pub answers: Vec<QuestionKind>,
    /// Empty unless the call may need its current directory.
    pub roots: Arc<ClientRoots>,
    /// The client's network address, if it connects over HTTP.
    pub peer: String,
    /// Whether a question is well formed.
    pub check: fn(&Question) -> Result<(), String>,
    /// Whether a value is an answer of this kind.
    pub is_answer: fn(QuestionKind, &Value) -> bool,
}

pub struct Dialogue {
    pub client: Client,
    events: mpsc::UnboundedSender<Event>,
    /// Present if the client is stateless.
    attempt: Option<Mutex<Attempt>>,
}

/// The record of earlier attempts at one call, used to replay it.
///
/// A *position* identifies a nested call: it is empty for the call itself, `2/` for its third
/// nested call, and `2/0/` for that one's first.
#[derive(Default, Serialize, Deserialize)]
pub struct Transcript {
    /// The answers that the client has just sent. They apply only to unanswered questions.
    #[serde(skip)]
    pub given: BTreeMap<String, Value>,
    /// The answers so far, keyed by position and question key.
    pub answers: BTreeMap<String, Value>,
    /// The results of nested calls by position, each with a digest of the tool and its arguments.
    results: BTreeMap<String, (u64, Result<String, String>)>,
    states: BTreeMap<String, Vec<u8>>,
    bytes: usize,
}

impl Transcript {
    /// Whether the transcript is complete, with nothing dropped to fit the size limit.
    pub fn is_complete(&self) -> bool {
        self.bytes <= TRANSCRIPT_BYTES
    }
}

/// The trap that stops a guest whose question can only be answered in another attempt.
#[derive(Debug)]
pub struct Suspended;

impl std::fmt::Display for Suspended {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("it waits for the client's answer")
    }
}

impl std::error::Error for Suspended {}

/// Explains why the client cannot be asked a question of this kind.
pub fn unsupported_message(kind: QuestionKind) -> String {
    format!("the client does not offer {}", format!("{kind:?}").to_lowercase())
}

struct Attempt {
    transcript: Transcript,
    /// The unanswered questions, keyed by position and question key.
    open: BTreeMap<String, Question>,
}

impl Dialogue {
    /// Starts a dialogue. `transcript` is given for a stateless client, and is empty on the first
    /// attempt.
    pub fn new(
        client: Client,
        transcript: Option<Transcript>,
    ) -> (Self, mpsc::UnboundedReceiver<Event>) {
        let (events, received) = mpsc::unbounded_channel();
        let attempt = transcript.map(|transcript| Attempt { transcript, open: BTreeMap::new() });
        (Self { client, events, attempt: attempt.map(Mutex::new) }, received)
    }

    pub fn log(&self, level: Level, plugin: &str, message: String) {
        let _ = self.events.send(Event::Log { level, plugin: plugin.to_owned(), message });
    }

    /// Asks the client. Returns `None` if the answer can only arrive in another attempt.
    pub async fn ask(&self, key: String, question: Question) -> Option<Result<Value, String>> {
        let Some(attempt) = &self.attempt else {
            let (answer, answered) = oneshot::channel();
            let _ = self.events.send(Event::Question { question, answer });
            return Some(answered.await.unwrap_or_else(|_| Err("the client is gone".to_owned())));
        };
        let mut attempt = attempt.lock();
        let Transcript { given, answers, .. } = &mut attempt.transcript;
        if let Some(new) =
            given.remove(&key).filter(|it| (self.client.is_answer)(question.kind, it))
        {
            answers.entry(key.clone()).or_insert(new);
        }
        if let Some(answer) = answers.get(&key) {
            return Some(Ok(answer.clone()));
        }
        if !attempt.transcript.is_complete() {
            return Some(Err(format!(
                "this client cannot be asked after more than {} MiB of results; ask earlier",
                TRANSCRIPT_BYTES >> 20
            )));
        }
        attempt.open.insert(key, question);
        None
    }

    /// Whether the call at `position`, or one nested in it, has an unanswered question.
    pub fn is_waiting(&self, position: &str) -> bool {
        self.replayable()
            .is_some_and(|it| it.lock().open.keys().any(|key| key.starts_with(position)))
    }

    /// The open questions and what the next attempt needs, if there are any.
    pub fn suspend(&self) -> Option<(BTreeMap<String, Question>, Transcript)> {
        let mut attempt = self.attempt.as_ref()?.lock();
        let Attempt { transcript, open } = &mut *attempt;
        (!open.is_empty()).then(|| (std::mem::take(open), std::mem::take(transcript)))
    }

    /// Returns the result of the nested call at `position` from an earlier attempt.
    pub fn recall(&self, position: &str, digest: u64) -> Option<Result<String, String>> {
        let attempt = self.attempt.as_ref()?.lock();
        let (first, result) = attempt.transcript.results.get(position)?;
        Some(if *first == digest {
            result.clone()
        } else {
            Err("this call differs from the one that was made here before the client was asked"
                .to_owned())
        })
    }

    pub fn record(&self, position: &str, digest: u64, result: &Result<String, String>) {
        let Some(attempt) = self.replayable() else { return };
        let transcript = &mut attempt.lock().transcript;
        let (Ok(text) | Err(text)) = result;
        transcript.bytes = transcript.bytes.saturating_add(text.len());
        if transcript.is_complete() {
            transcript.results.insert(position.to_owned(), (digest, result.clone()));
        }
    }

    pub fn keep(&self, position: &str, state: Vec<u8>) {
        let Some(attempt) = self.replayable() else { return };
        let transcript = &mut attempt.lock().transcript;
        transcript.bytes = transcript.bytes.saturating_add(state.len());
        if transcript.is_complete() {
            let old = transcript.states.insert(position.to_owned(), state);
            transcript.bytes -= old.map_or(0, |old| old.len());
        }
    }

    pub fn kept(&self, position: &str) -> Option<Vec<u8>> {
        self.attempt.as_ref()?.lock().transcript.states.get(position).cloned()
    }

    /// Returns the attempt's state, or `None` if it can never be suspended and so needs no record.
    fn replayable(&self) -> Option<&Mutex<Attempt>> {
        self.attempt.as_ref().filter(|_| !self.client.answers.is_empty())
    }
}
