//! An optional small language model, which expands queries and writes searchable summaries.
//!
//! Search never depends on it. Any failure here only adds a note to the answer.

mod chat;
mod prompts;
mod settings;
mod store;
mod summaries;

use std::cell::Cell;
use std::rc::Rc;

use crag_graph_core::graph::{CallGraph, FunctionId};
use crag_graph_core::ports::Tables;
use crag_graph_core::search::Hints;
use crag_graph_core::{Error, Result};

use crate::context::ToolContext;
use chat::Chat;
pub use settings::{MODEL_SETTING, declare};
use summaries::Summaries;

/// The most summaries to request in one call, since a local server writes them one at a time.
const NEW_SUMMARIES: usize = 10;
const NAME_BYTES: usize = 200;

/// Stores the tool argument `small_llm`. An empty name restores the operator's default.
pub fn pick(context: &ToolContext, model: &str) -> Result<()> {
    let model = model.trim();
    if model.len() > NAME_BYTES || model.contains(char::is_control) {
        return Err(Error::invalid(format!(
            "small_llm must be a model's name, on one line of at most {NAME_BYTES} bytes"
        )));
    }
    let chat = context.workspace.model_server().map(|server| Chat::new(server, model.to_owned()));
    match chat.filter(|_| !model.is_empty()).map(|chat| chat.endpoint()) {
        Some(Err(reason)) => {
            context.note(format!("small_llm is not used: {reason}"));
            Ok(())
        }
        _ => store::pick(&*context.workspace.config_tables()?, model),
    }
}

/// The model's part in one search.
pub struct Assistant<'a> {
    context: &'a ToolContext<'a>,
    graph: &'a CallGraph,
    tables: Rc<dyn Tables>,
    summaries: Summaries<'a>,
    /// `None` if no model is chosen. Stored summaries are used even then.
    chat: Option<Chat<'a>>,
    /// After one failure the model is not asked again, so that a call waits for at most one
    /// timeout.
    has_failed: Cell<bool>,
}

impl<'a> Assistant<'a> {
    pub fn new(context: &'a ToolContext<'a>, graph: &'a CallGraph) -> Result<Self> {
        let tables = context.workspace.config_tables()?;
        let picked = store::picked(&*tables)?;
        let chat = context.workspace.model_server().and_then(|server| {
            let model = picked.or_else(|| server.default_model())?;
            Some(Chat::new(server, model))
        });
        let summaries = Summaries::new(context, graph, tables.clone());
        Ok(Self { context, graph, tables, summaries, chat, has_failed: Cell::new(false) })
    }

    /// Finds related terms and summaries. A later page uses only stored terms, so its ranking
    /// matches.
    pub fn hints(&self, question: &str, is_first_page: bool) -> Hints {
        let terms = self.or_note(self.related_terms(question, is_first_page));
        let texts = self.or_note(self.summaries.search(&format!("{question} {}", terms.join(" "))));
        Hints { terms, texts }
    }

    /// Returns a summary for each function, if possible. The first few that lack one get it from
    /// the model.
    pub fn summaries(&self, functions: &[FunctionId]) -> Vec<Option<String>> {
        let mut found: Vec<_> = functions.iter().map(|&id| self.summaries.of(id)).collect();
        let Some(chat) = self.chat.as_ref().filter(|_| !self.has_failed.get()) else {
            return found;
        };
        let lacking = functions.iter().zip(&mut found).filter(|(_, summary)| summary.is_none());
        let (wanted, prompts): (Vec<_>, Vec<_>) = lacking
            .filter_map(|(&id, summary)| {
                Some(((id, summary), prompts::summarize(&self.summaries.sources.of(id)?)))
            })
            .take(NEW_SUMMARIES)
            .unzip();
        let mut written = Vec::new();
        for ((id, summary), reply) in wanted.into_iter().zip(chat.ask(&prompts)) {
            *summary = self.or_note(reply.and_then(|reply| prompts::summary(&reply).map(Some)));
            written.extend(summary.clone().map(|text| (id, text)));
        }
        self.or_note(self.summaries.keep(&written));
        found
    }

    fn related_terms(&self, question: &str, may_ask: bool) -> Result<Vec<String>> {
        // A query that is exactly a function's name needs no expansion.
        let Some(chat) =
            self.chat.as_ref().filter(|_| self.graph.functions_named(question).is_empty())
        else {
            return Ok(Vec::new());
        };
        match store::terms(&*self.tables, &chat.model, question)? {
            None if may_ask => {
                let reply = chat.ask(&[prompts::widen(question)]).pop().transpose()?;
                let terms = prompts::terms(&reply.unwrap_or_default());
                store::keep_terms(&*self.tables, &chat.model, question, &terms)?;
                Ok(terms)
            }
            known => Ok(known.unwrap_or_default()),
        }
    }

    fn or_note<T: Default>(&self, outcome: Result<T>) -> T {
        outcome.unwrap_or_else(|error| {
            if !self.has_failed.replace(true) {
                self.context.note(format!(
                    "This answer lacks some or all of the small model's help: {error}"
                ));
            }
            T::default()
        })
    }
}
