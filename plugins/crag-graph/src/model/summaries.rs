//! Summaries, each kept for as long as its function's text stays the same.
//!
//! | Table | Key | Value |
//! |---|---|---|
//! | `summaries` | path, name and a digest of the text, with NUL between | the summary |
//! | `summary-terms` | a stem, NUL, and that key | |
//!
//! They are kept apart from the index, so they outlive a rebuild.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use crag_graph_core::Result;
use crag_graph_core::graph::{CallGraph, FunctionId, SourceText};
use crag_graph_core::index::{self, terms};
use crag_graph_core::ports::{Cell, Tables};
use xxhash_rust::xxh3::xxh3_64;

use crate::context::ToolContext;

const SUMMARIES: &str = "summaries";
const TERMS: &str = "summary-terms";

/// How many summaries one search checks for staleness, starting with those that match the most
/// words.
const SEARCHED: usize = 100;
const WORDS: usize = 64;

pub struct Summaries<'a> {
    pub sources: SourceText<'a>,
    context: &'a ToolContext<'a>,
    graph: &'a CallGraph,
    tables: Rc<dyn Tables>,
}

impl<'a> Summaries<'a> {
    pub fn new(context: &'a ToolContext<'a>, graph: &'a CallGraph, tables: Rc<dyn Tables>) -> Self {
        Self { sources: SourceText::new(context.workspace, graph), context, graph, tables }
    }

    pub fn of(&self, id: FunctionId) -> Option<String> {
        // Most functions have none, and then their files need not be read.
        let kept = self.stored_for(id).ok().filter(|kept| !kept.is_empty())?;
        kept.get(&self.key(id)?).cloned()
    }

    /// The summaries that share a word with `text`. Those that prove stale are removed.
    pub fn search(&self, text: &str) -> Result<Vec<(FunctionId, String)>> {
        let mut shared = BTreeMap::<String, usize>::new();
        for stem in stems(text) {
            let prefix = format!("{stem}\0");
            self.tables.each_with_prefix(TERMS, prefix.as_bytes(), |entry| {
                *shared.entry(utf8(&entry.key[prefix.len()..])).or_default() += 1;
                Ok(())
            })?;
        }
        let mut keys: Vec<_> = shared.into_iter().collect();
        keys.sort_by_key(|(_, words)| std::cmp::Reverse(*words));

        let (mut found, mut stale) = (Vec::new(), Vec::new());
        for (key, _) in keys.iter().take(SEARCHED) {
            let summary = utf8(&self.tables.get(SUMMARIES, key.as_bytes())?.unwrap_or_default());
            let owners = self.owners(key);
            if owners.is_empty() && self.context.is_complete {
                stale.extend(removal(key, &summary));
            }
            found.extend(owners.into_iter().map(|id| (id, summary.clone())));
        }
        self.commit(stale).map(|()| found)
    }

    /// Stores summaries, and removes those of earlier versions of the same functions.
    pub fn keep(&self, summaries: &[(FunctionId, String)]) -> Result<()> {
        let mut changes = Vec::new();
        for (id, summary) in summaries {
            let stale =
                self.stored_for(*id)?.into_iter().filter(|(key, _)| self.owners(key).is_empty());
            changes.extend(stale.flat_map(|(key, summary)| removal(&key, &summary)));
            changes.extend(self.key(*id).into_iter().flat_map(|key| cells(&key, summary)));
        }
        self.commit(changes)
    }

    fn commit(&self, changes: Vec<Cell>) -> Result<()> {
        if changes.is_empty() { Ok(()) } else { self.tables.commit(changes, vec![]) }
    }

    fn key_prefix(&self, id: FunctionId) -> String {
        format!("{}\0{}\0", self.graph.index.path(id.file), self.graph.name_of(id))
    }

    fn key(&self, id: FunctionId) -> Option<String> {
        Some(format!("{}{:016x}", self.key_prefix(id), xxh3_64(self.sources.of(id)?.as_bytes())))
    }

    /// The stored summaries of the functions with this file and name, by key.
    fn stored_for(&self, id: FunctionId) -> Result<BTreeMap<String, String>> {
        let mut kept = BTreeMap::new();
        self.tables.each_with_prefix(SUMMARIES, self.key_prefix(id).as_bytes(), |entry| {
            kept.insert(utf8(&entry.key), utf8(&entry.value));
            Ok(())
        })?;
        Ok(kept)
    }

    /// The definitions whose current text matches `key`.
    fn owners(&self, key: &str) -> Vec<FunctionId> {
        let mut parts = key.split('\0');
        let (Some(file), Some(name)) =
            (parts.next().and_then(|path| self.graph.index.file_at(path)), parts.next())
        else {
            return Vec::new();
        };
        let body = self.graph.index.body(file);
        let named = (0..).zip(&body.definitions).filter(|(_, it)| body.text(it.name) == name);
        named
            .map(|(index, _)| FunctionId { file, index })
            .filter(|&id| self.key(id).is_some_and(|own| own == key))
            .collect()
    }
}

fn cells(key: &str, summary: &str) -> Vec<Cell> {
    let term = |stem| index::put_bytes(TERMS, format!("{stem}\0{key}").as_bytes(), Vec::new());
    let own = index::put_bytes(SUMMARIES, key.as_bytes(), summary.into());
    stems(summary).into_iter().map(term).chain([own]).collect()
}

fn removal(key: &str, summary: &str) -> Vec<Cell> {
    cells(key, summary).into_iter().map(|cell| Cell { value: None, ..cell }).collect()
}

fn stems(text: &str) -> BTreeSet<String> {
    terms::words(text).take(WORDS).filter_map(terms::stem).collect()
}

fn utf8(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}
