//! `query_graph`: its arguments and its answer. `search` does the ranking.

use mortise_sdk::{Error, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::arguments::{Choice, Page, Place};
use super::shapes::{Candidate, more};
use crate::graph::{FunctionId, View};
use crate::index::segment::NameList;
use crate::model::{Assistant, Summarized};
use crate::near;
use crate::search::{self, Ranking};
use crate::session::Session;
use crate::sources::Sources;

#[derive(Deserialize, JsonSchema)]
pub struct Search {
    /// A name, part of one, or plain words.
    query: String,
    /// Default 10. The same as `limit`.
    #[schemars(range(min = 1))]
    max_results: Option<usize>,
    /// Also what the config filters out.
    include_inactive: Option<bool>,
    #[serde(flatten)]
    choice: Choice,
    #[serde(flatten)]
    page: Page,
    #[serde(flatten)]
    pub place: Place,
}

#[derive(Serialize, JsonSchema)]
pub struct Results {
    results: Vec<Summarized>,
    /// Matches that rank above the last result, and that the config filters out.
    hidden: usize,
    next_cursor: Option<String>,
}

pub fn search(session: &Session, arguments: &Search) -> Result<Results> {
    let query = arguments.query.trim();
    if query.is_empty() {
        return Err(Error::invalid("query is empty; give a function's name or a few words"));
    }
    let view = &*session.view(&arguments.choice)?;
    let (inactive, count) =
        (arguments.include_inactive == Some(true), arguments.max_results.unwrap_or(10));
    let window = arguments.page.window(session, view, (query, inactive), [count; 3])?;

    // A file's state needs no outline, and settles most of a kernel.
    let is_shown = |function: FunctionId| {
        inactive || (view.state(function.file, &[]).is_live() && view.state_of(function).is_live())
    };
    // Otherwise its live lookalikes would pass for the answer.
    let named = view.functions_named(query);
    let live_macro = view.macros_named(query).into_iter().find(|&id| view.state_of(id).is_live());
    if let Some(id) = live_macro {
        let place = Candidate::new(view, id).place();
        session.note(format!(
            "{query} is a macro, defined at {place}. get_function and get_callers take it."
        ));
    } else if !named.is_empty() && !named.iter().any(|&function| is_shown(function)) {
        session.note(format!(
            "{query} is defined, but not compiled. explain_condition says what to turn on."
        ));
    }
    view.report_unread(query);
    let assistant = Assistant::new(session, view)?;
    let hints = &assistant.hints(query, window.start == 0);
    let sources = Sources::new(session, view);
    let search = search::Search {
        question: query,
        hints,
        sources,
        count: window.end(),
        is_shown: &is_shown,
    };
    let mut ranking = search::rank(view, &search);
    if ranking.shown.len() <= window.end() && !query.contains(' ') {
        add_near_names(view, query, &is_shown, &mut ranking);
    }
    let Ranking { shown, hidden } = ranking;
    Ok(Results {
        results: assistant.summarize(&shown[window.of(shown.len())]),
        hidden,
        next_cursor: window.next_cursor(shown.len()),
    })
}

/// A misspelt name, or a stretch of one, shares no term with it.
fn add_near_names(
    view: &View,
    typed: &str,
    is_shown: &dyn Fn(FunctionId) -> bool,
    ranking: &mut Ranking,
) {
    let lists = view.graph.names(NameList::Functions);
    let names = near::near_names(typed, lists.iter().flat_map(|list| list.lines()));
    for function in names.into_iter().flat_map(|name| view.functions_named(name)) {
        if is_shown(function) && !ranking.shown.contains(&function) {
            ranking.shown.push(function);
        }
    }
}

impl mortise_sdk::View for Results {
    fn view(&self) -> String {
        let mut text: String = self.results.iter().map(Summarized::lines).collect();
        if self.results.is_empty() {
            text += "No live function matches.\n";
        }
        if self.hidden > 0 {
            text += &format!(
                "{} more hidden by the config; include_inactive lists them.\n",
                self.hidden
            );
        }
        text + &more(&self.next_cursor)
    }
}
