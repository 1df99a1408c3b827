//! `client`: progress, the log, change notices and questions.

use std::time::Duration;

use futures_util::future::join_all;

use super::{Access, Error, ErrorKind, Result};
use crate as gateway;
use crate::{Call, Notice, Progress, Suspended};
use mortise_bindings::Trappable;
use mortise_bindings::client::{Change, Host, Level, Question, QuestionKind};
use mortise_config::text;

const MESSAGE_BYTES: usize = 200;
const LOG_LINES: usize = 1000;
const LOG_BYTES: usize = 4096;
const QUESTIONS: usize = 16;
const QUESTION_BYTES: usize = 256 << 10;

impl Host for Access {
    fn is_shared(&mut self) -> bool {
        self.call.caller.identity.is_some()
    }

    fn identity(&mut self) -> Option<String> {
        self.is_personal = true;
        self.call.caller.identity.clone()
    }

    fn progress(&mut self, done: u64, total: Option<u64>, message: String) {
        if self.call.is_job {
            self.call.deadline.renew();
        }
        let message = text::prefix(&message, MESSAGE_BYTES).to_owned();
        self.call.report(Progress { done, total, message });
    }

    fn log(&mut self, level: Level, message: String) {
        self.log_lines += 1;
        if self.log_lines > LOG_LINES {
            return;
        }
        let (plugin, message) = (self.call.plugin.name(), text::prefix(&message, LOG_BYTES));
        if let Some(dialogue) = &self.call.dialogue {
            dialogue.log(level, plugin, message.to_owned());
        }
        match level {
            Level::Debug => tracing::debug!("{plugin}: {message}"),
            Level::Info => tracing::info!("{plugin}: {message}"),
            Level::Warning => tracing::warn!("{plugin}: {message}"),
            Level::Error => tracing::error!("{plugin}: {message}"),
        }
    }

    fn notify(&mut self, change: Change) {
        if let Change::Resource(uri) = &change {
            let resources = &self.call.plugin.manifest().resources;
            if !resources.iter().any(|it| gateway::fill(&it.uri, uri).is_some()) {
                return;
            }
        }
        let owner = self.call.caller.identity.clone().filter(|_| self.is_personal);
        let _ = self.call.gateway.changes.send(Notice { change, owner });
    }

    fn can_answer(&mut self, kind: QuestionKind) -> bool {
        self.call.can_answer(kind.into())
    }

    async fn ask(
        &mut self,
        questions: Vec<Question>,
        wait_ms: Option<u32>,
    ) -> Trappable<Vec<Result<String>>> {
        if questions.len() > QUESTIONS {
            let error = Error::too_large(format_args!("ask at most {QUESTIONS} questions at once"));
            return Ok(vec![Err(error); questions.len()]);
        }
        let wait = wait_ms.map_or(Duration::MAX, |it| Duration::from_millis(it.into()));
        let answers = join_all(questions.into_iter().map(|it| ask(&self.call, it, wait))).await;
        let answers = answers.into_iter().map(Result::transpose).collect::<Option<_>>();
        answers.ok_or_else(|| Suspended.into())
    }

    fn keep(&mut self, state: Vec<u8>) {
        if let Some(dialogue) = &self.call.dialogue {
            dialogue.keep(&self.call.position, state);
        }
    }

    fn kept(&mut self) -> Option<Vec<u8>> {
        self.call.dialogue.as_ref()?.kept(&self.call.position)
    }
}

/// Asks the client. Returns `None` if the answer can only arrive in another attempt at the call.
async fn ask(call: &Call, question: Question, wait: Duration) -> Result<Option<String>> {
    let Question { key, kind, params } = question;
    if kind == QuestionKind::Elicitation {
        let event = if call.can_answer(kind.into()) {
            "elicitation_request"
        } else {
            "elicitation_unsupported"
        };
        call.gateway.audit.record(
            event,
            Some(&call.caller),
            &[("detail", call.plugin.name()), ("peer", call.peer())],
        );
    }
    let Some(dialogue) = call.dialogue.as_ref().filter(|_| call.can_answer(kind.into())) else {
        return Err(Error::new(ErrorKind::Denied, gateway::unsupported_message(kind.into())));
    };
    if key.len() + params.len() > QUESTION_BYTES {
        return Err(Error::too_large("a question may have at most 256 KiB"));
    }
    if key.is_empty() || key.contains('/') {
        return Err(Error::invalid("a question's key must be a word, with no `/`"));
    }
    let params = serde_json::from_str(&params).map_err(Error::invalid)?;
    let question = gateway::Question { kind: kind.into(), params };
    (dialogue.client.check)(&question).map_err(Error::invalid)?;
    let answer =
        tokio::time::timeout(wait, dialogue.ask(call.position.clone() + &key, question)).await;
    let answer = answer.map_err(|_| Error::failed("the client did not answer in time"))?;
    Ok(answer.transpose().map_err(Error::failed)?.map(|answer| answer.to_string()))
}
