//! A caller that records what it is told, and gives the answers that a test has prepared.

use std::collections::BTreeMap;

use super::{Result, error, with};
use crate::ErrorKind;
pub use crate::bindings::tool::mortise::plugin::client::*;

#[derive(Default)]
pub(crate) struct Client {
    pub identity: Option<String>,
    /// By the key of the question.
    pub answers: BTreeMap<String, String>,
    pub logs: Vec<String>,
    pub changes: Vec<Change>,
}

pub fn is_shared() -> bool {
    identity().is_some()
}

pub fn identity() -> Option<String> {
    with(|state| state.client.identity.clone())
}

pub fn progress(_done: u64, _total: Option<u64>, _message: &str) {}

pub fn log(_level: Level, message: &str) {
    with(|state| state.client.logs.push(message.to_owned()));
}

pub fn notify(change: &Change) {
    with(|state| state.client.changes.push(change.clone()));
}

pub fn can_answer(_kind: QuestionKind) -> bool {
    with(|state| !state.client.answers.is_empty())
}

pub fn ask(questions: &[Question], _wait_ms: Option<u32>) -> Vec<Result<String>> {
    let answer = |Question { key, .. }: &Question| {
        let prepared = with(|state| state.client.answers.get(key).cloned());
        prepared.ok_or_else(|| error(ErrorKind::Denied, format_args!("{key} has no answer")))
    };
    questions.iter().map(answer).collect()
}

/// This caller has a session, so a call is never started again.
pub fn keep(_state: &[u8]) {}

pub fn kept() -> Option<Vec<u8>> {
    None
}
