//! Arguments that several tools take.

use std::cell::Cell;
use std::hash::{Hash, Hasher};
use std::ops::Range;
use std::rc::Rc;

use crag_graph_core::graph::CallGraph;
use crag_graph_core::{Error, ErrorKind, Result, paths};
use mortise_sdk::Audience;
use mortise_sdk::manifest::{Fallback, PathKind, PathMark};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::context::ToolContext;

/// The most items of one list that a program gets without asking for pages.
const MAX_WHOLE_LIST: usize = 200_000;

pub fn workspace_mark(remember: bool) -> PathMark {
    let name = || "workspace".to_owned();
    let fallbacks =
        vec![Fallback::Remembered(name()), Fallback::Setting(name()), Fallback::CurrentDirectory];
    PathMark {
        kind: PathKind::Directory,
        fallbacks,
        remember: remember.then(name),
        relative_to: None,
    }
}

/// The workspace's root. The host fills it in, unless there is no safe default.
pub fn required_root(path: &Option<String>) -> mortise_sdk::Result<String> {
    path.clone().ok_or_else(|| {
        mortise_sdk::Error::invalid("No workspace: pass workspace_path, or set CRAG_WORKSPACE.")
    })
}

#[derive(Deserialize, JsonSchema)]
pub struct WorkspaceArgument<const REMEMBER: bool = false> {
    /// The source tree. Default: the one last configured, else the current directory.
    #[schemars(extend("x-mortise-path" = workspace_mark(REMEMBER)))]
    workspace_path: Option<String>,
}

impl<const REMEMBER: bool> WorkspaceArgument<REMEMBER> {
    pub fn root(&self) -> mortise_sdk::Result<String> {
        required_root(&self.workspace_path)
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct Page {
    /// The most items to return.
    #[schemars(range(min = 1))]
    limit: Option<usize>,
    /// `next_cursor` of the previous page.
    cursor: Option<String>,
}

/// A page limit that means the whole list.
pub const WHOLE: usize = usize::MAX;

/// One page of one listing.
pub struct Window {
    pub start: usize,
    pub limit: usize,
    listing: u32,
    /// Whether a program asked for the whole list.
    is_whole: bool,
    /// Receives the number of items on the page, so that an oversized page can be shrunk.
    items: Rc<Cell<usize>>,
}

impl Page {
    pub fn has_limit(&self) -> bool {
        self.limit.is_some()
    }

    /// Resolves `limit` and `cursor`. `question` is hashed into the cursor, and must cover the
    /// arguments that affect the list. The array has the default limits for a model, a person and a
    /// program.
    pub fn window(
        &self,
        context: &ToolContext,
        graph: &CallGraph,
        question: impl Hash,
        [for_model, for_person, for_program]: [usize; 3],
    ) -> Result<Window> {
        let mut hasher = rustc_hash::FxHasher::default();
        let meta = graph.index.meta();
        (meta.epoch, meta.generation, graph.config().fingerprint(), question).hash(&mut hasher);
        let default = match mortise_sdk::audience() {
            Audience::Model => for_model,
            Audience::Person => for_person,
            Audience::Program => for_program,
        };
        let window = self.window_of(hasher.finish() as u32, default)?;
        let limit = window.limit.min(context.page_cap.get());
        Ok(Window { limit, items: context.page_items.clone(), ..window })
    }

    /// Parses the cursor, which must carry the hash `listing`.
    pub fn window_of(&self, listing: u32, default: usize) -> Result<Window> {
        let start = match self.cursor.as_deref().filter(|cursor| !cursor.is_empty()) {
            None => 0,
            Some(cursor) => {
                let start = cursor
                    .strip_suffix(&format!("@{listing:x}"))
                    .and_then(|start| start.parse().ok());
                start.ok_or_else(|| {
                    Error::invalid(
                        "This cursor belongs to other arguments, or the files or the config have changed since. Start again without it.",
                    )
                })?
            }
        };
        let (limit, is_whole) =
            (self.limit.unwrap_or(default).max(1), self.limit.is_none() && default == WHOLE);
        Ok(Window { start, limit, listing, is_whole, items: Rc::default() })
    }
}

impl Window {
    pub fn end(&self) -> usize {
        self.start.saturating_add(self.limit)
    }

    pub fn of(&self, total: usize) -> Range<usize> {
        self.start.min(total)..self.end().min(total)
    }

    /// Fails if a program asked for a whole list that is too long, since it must not get a
    /// truncated one.
    pub fn check(&self, total: usize) -> Result<()> {
        if self.is_whole && total > MAX_WHOLE_LIST {
            let message = format!(
                "The list has {total} items, and a whole one may have {MAX_WHOLE_LIST}. Pass limit, and follow next_cursor."
            );
            return Err(Error::new(ErrorKind::TooLarge, message));
        }
        Ok(())
    }

    pub fn next_cursor(&self, total: usize) -> Option<String> {
        self.items.set(self.of(total).len());
        (self.end() < total).then(|| format!("{}@{:x}", self.end(), self.listing))
    }
}

/// The limit for a secondary list: `most` in text, and none in a program's JSON.
pub fn listed_at_most(most: usize) -> usize {
    if mortise_sdk::audience() == Audience::Program { WHOLE } else { most }
}

/// The files whose paths start with one of `prefixes`, sorted by path. No prefixes match every
/// file.
pub fn files_under(
    graph: &CallGraph,
    root: &str,
    prefixes: &[String],
) -> Result<Vec<crag_graph_core::index::FileId>> {
    let mut files = std::collections::BTreeMap::new();
    let everything = [String::new()];
    for given in if prefixes.is_empty() { &everything[..] } else { prefixes } {
        let prefix = paths::relative_to(root, given);
        let prefix = prefix.ok_or_else(|| {
            Error::invalid(format!("path_prefix {given} is outside the workspace {root}"))
        })?;
        let mut found = graph.index.known_files(&prefix);
        found.retain(|(_, known)| known.outlined.is_some());
        // `net/wireless` means that directory, and not also `net/wireless-old`.
        if found.iter().any(|(path, _)| paths::is_within(path, &prefix)) {
            found.retain(|(path, _)| paths::is_within(path, &prefix));
        }
        if found.is_empty() && !prefix.is_empty() {
            return Err(Error::invalid(format!(
                "No source file's path starts with {given}. Paths are relative to {root}."
            )));
        }
        files
            .extend(found.into_iter().filter_map(|(path, known)| Some((path, known.outlined?.id))));
    }
    Ok(files.into_values().collect())
}
