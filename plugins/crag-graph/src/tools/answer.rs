//! Wraps every tool's result with the config that filtered it and with notes on what is missing.

use crag_graph_core::Result;
use crag_graph_core::index::Need;
use mortise_sdk::{Audience, Content, View};
use schemars::JsonSchema;
use serde::Serialize;

use super::notes;
use super::stats::ConfigSummary;
use crate::context::{self, ToolContext};
use crate::convert;
use crate::environment::Environment;

/// The size limit for a model's text. Clients truncate near 50,000 bytes, which would lose the
/// cursor.
const MODEL_BYTES: usize = 40_000;

#[derive(Serialize, JsonSchema)]
pub struct Answer<T> {
    #[serde(flatten)]
    result: T,
    /// The config that filtered it.
    #[serde(skip_serializing_if = "Option::is_none")]
    filtered_by: Option<String>,
    /// The workspace, if the caller's previous answer was about another.
    #[serde(skip_serializing_if = "Option::is_none")]
    new_workspace: Option<String>,
    /// Whether indexing was still going on.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    partial: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    notes: Vec<String>,
    /// Whether its text is for another program to read, so that the notes go apart from it.
    #[serde(skip)]
    is_document: bool,
    /// The result's text, if it was already written in order to measure it.
    #[serde(skip)]
    text: Option<String>,
}

/// Runs a tool. A page that is too long for a model is made again with fewer items.
pub fn answer<T: View>(
    workspace: &dyn Environment,
    need: Need,
    tool: impl Fn(&ToolContext) -> Result<T>,
) -> mortise_sdk::Result<Answer<T>> {
    context::run(workspace, need, |context| {
        let outcome = fit_to_budget(context, &tool);
        let notes =
            notes::describe(context.index.gaps.take()).into_iter().chain(context.take_notes());
        let new_workspace = context.has_moved()?.then(|| workspace.root().to_owned());
        match outcome {
            Ok((result, text)) => Ok(Answer {
                result,
                text,
                filtered_by: context
                    .filter()
                    .map(|config| ConfigSummary::describe(&ConfigSummary::of(&config))),
                new_workspace,
                partial: !context.is_complete,
                notes: notes.collect(),
                is_document: context.is_document.get(),
            }),
            Err(mut error) => {
                let moved = new_workspace.map(|root| format!("The workspace is now {root}."));
                error.message = [error.message]
                    .into_iter()
                    .chain(moved)
                    .chain(notes)
                    .collect::<Vec<_>>()
                    .join(" ");
                Err(error)
            }
        }
    })
    .map_err(convert::error_to_sdk)
}

fn fit_to_budget<T: View>(
    context: &ToolContext,
    tool: &impl Fn(&ToolContext) -> Result<T>,
) -> Result<(T, Option<String>)> {
    let earlier_notes = context.take_notes();
    loop {
        // Discard the notes of an attempt whose page was too long.
        context.take_notes();
        earlier_notes.iter().for_each(|note| context.note(note.clone()));
        let result = tool(context)?;
        let items = context.page_items.get();
        if mortise_sdk::audience() != Audience::Model || items <= 1 {
            return Ok((result, None));
        }
        let text = result.view();
        let bytes = text.len();
        if bytes <= MODEL_BYTES {
            return Ok((result, Some(text)));
        }
        let fitting = items as f64 * 0.9 * MODEL_BYTES as f64 / bytes as f64;
        context.page_cap.set((fitting as usize).max(1));
    }
}

impl<T: View> Answer<T> {
    fn body(&self) -> String {
        let mut text = self.text.clone().unwrap_or_else(|| self.result.view());
        text.truncate(text.trim_end_matches('\n').len());
        text
    }

    fn footer(&self) -> Vec<String> {
        let moved = self.new_workspace.iter().map(|root| format!("Workspace: now {root}"));
        let config = self.filtered_by.iter().map(|config| format!("Config: {config}"));
        let notes = self.notes.iter().map(|note| match notes::has_label(note) {
            true => note.clone(),
            false => format!("Note: {note}"),
        });
        moved.chain(config).chain(notes).collect()
    }
}

impl<T: View> View for Answer<T> {
    fn view(&self) -> String {
        let lines = [self.body()].into_iter().chain(self.footer());
        lines.filter(|line| !line.is_empty()).collect::<Vec<_>>().join("\n")
    }

    fn content(&self) -> Vec<Content> {
        let footer = self.footer();
        if !self.is_document || footer.is_empty() {
            return vec![Content::Text(self.view())];
        }
        let notes =
            footer.iter().map(|line| format!("Note: {}", line.trim_start_matches("Note: ")));
        vec![Content::Text(self.body()), Content::Text(notes.collect::<Vec<_>>().join("\n"))]
    }
}
