//! The symbols that an edit changes, adds and removes.

use crag_graph_core::graph::CallGraph;
use crag_graph_core::graph::symbols::{Subject, Symbol, SymbolKind};
use crag_graph_core::index::mentions::declared_words;
use crag_graph_core::languages::label;
use crag_graph_core::ports::outline::{DefinitionKind, MacroKind, Outline};
use rustc_hash::FxHashSet;
use schemars::JsonSchema;
use serde::Serialize;

use crate::edits::Edit;
use crate::environment::Environment;

#[derive(Serialize, JsonSchema)]
pub struct Changed {
    /// Null for code at the top of a file.
    pub name: Option<String>,
    pub file: String,
    /// Null if it is not in the file now.
    pub line: Option<u32>,
    /// `changed`, `added` or `removed`.
    pub change: &'static str,
    /// The symbol, if it is in the file now.
    #[serde(skip)]
    pub symbol: Option<Symbol>,
    #[serde(skip)]
    bare_name: String,
}

impl Changed {
    pub fn of(graph: &CallGraph, symbol: Symbol, change: &'static str) -> Self {
        let (name, file, line) =
            (Some(symbol.label()), graph.index.path(symbol.file).to_string(), Some(symbol.line));
        Self { name, file, line, change, bare_name: symbol.name.clone(), symbol: Some(symbol) }
    }

    pub fn subject(&self) -> Option<Subject> {
        self.symbol
            .clone()
            .map(Subject::of)
            .or_else(|| (self.change == "removed").then(|| Subject::removed(&self.bare_name)))
    }
}

/// A definition in the version of a file that is not on the disk.
struct Former {
    label: String,
    name: String,
    lines: (u32, u32),
}

fn formers(outline: &Outline, (text, changed): (&str, &[u32])) -> Vec<Former> {
    let texts = outline.texts();
    let text_at = |id: u32| texts.get(id as usize).copied().unwrap_or_default();
    let former = |owner: &str, name: &str, lines| Former {
        label: label(Some(owner), name),
        name: name.to_owned(),
        lines,
    };
    let outer = |within: u32| {
        outline.definitions.get(within.checked_sub(1)? as usize).map(|it| text_at(it.name))
    };
    let defined = outline
        .definitions
        .iter()
        .filter(|it| outline.scoping.is_some() || it.kind != DefinitionKind::Variable);
    let owner = |it: &crag_graph_core::ports::outline::Definition| {
        Some(text_at(it.owner))
            .filter(|it| !it.is_empty() && !it.ends_with('>'))
            .or(outer(it.within))
    };
    let mut all: Vec<Former> = defined
        .map(|it| {
            former(owner(it).unwrap_or_default(), text_at(it.name), (it.first_line, it.last_line))
        })
        .collect();
    let macros = outline.macros.iter().filter(|it| it.kind != MacroKind::Undefine);
    all.extend(macros.map(|it| former("", text_at(it.name), (it.line, it.line))));
    // An outline of C has no types, members or globals, but has the names that may be such.
    let declared: FxHashSet<&str> = declared_words(outline, &texts).collect();
    for (line, text) in
        (1..).zip(text.lines()).filter(|(line, _)| changed.binary_search(line).is_ok())
    {
        if all.iter().all(|it| !(it.lines.0..=it.lines.1).contains(&line)) {
            let words = text.split(|it: char| !it.is_alphanumeric() && it != '_');
            all.extend(
                words
                    .filter(|it| declared.contains(it))
                    .take(1)
                    .map(|it| former("", it, (line, line))),
            );
        }
    }
    all
}

/// It is `None` if no grammar reads the file.
pub fn symbols(
    workspace: &dyn Environment,
    graph: &CallGraph,
    edit: &Edit,
) -> Option<Vec<Changed>> {
    let (file, [own_lines, other_lines]) = (graph.index.file_at(&edit.path), edit.changed_lines());
    let parsed = workspace
        .parse_source(
            &crag_graph_core::index::scripts::name_for_grammar(&edit.path, edit.other.as_bytes()),
            edit.other.as_bytes(),
        )
        .ok();
    if file.is_none() && (parsed.is_none() || !edit.current.is_empty()) {
        return None;
    }
    let formers = parsed.map_or(Vec::new(), |it| formers(&it.outline, (&edit.other, &other_lines)));
    let present = file.map_or(Vec::new(), |it| graph.symbols_on(it, 1..=u32::MAX));
    let is_same = |symbol: &Symbol, former: &Former| {
        symbol.label() == former.label || (symbol.id().is_none() && symbol.name == former.name)
    };
    let [only_now, only_other] =
        if edit.is_applied { ["added", "removed"] } else { ["removed", "added"] };

    let (mut found, mut touched, mut top_line) =
        (Vec::new(), std::collections::BTreeSet::new(), None);
    for &line in &own_lines {
        let around = (0..present.len()).filter(|&at| present[at].spans(line));
        let innermost = around
            .clone()
            .max_by_key(|&at| (present[at].kind == SymbolKind::Function, present[at].first_line));
        top_line = top_line.or(innermost
            .is_none()
            .then_some(line)
            .filter(|_| file.is_some_and(|it| is_code(&graph.source_line(it, line)))));
        touched.extend(around.filter(|&at| present[at].line == line).chain(innermost));
    }
    let mut seen = FxHashSet::default();
    for &line in &other_lines {
        let around = formers.iter().filter(|it| (it.lines.0..=it.lines.1).contains(&line));
        let Some(former) = around.max_by_key(|it| it.lines.0).filter(|it| seen.insert(&it.label))
        else {
            continue;
        };
        match present.iter().position(|it| is_same(it, former)) {
            Some(at) => _ = touched.insert(at),
            None => found.push(Changed {
                name: Some(former.label.clone()),
                file: edit.path.clone(),
                line: None,
                change: only_other,
                symbol: None,
                bare_name: former.name.clone(),
            }),
        }
    }
    let has_word = |name: &str| {
        edit.other.split(|it: char| !it.is_alphanumeric() && it != '_').any(|it| it == name)
    };
    for symbol in touched.into_iter().map(|at| &present[at]) {
        let is_in_both = formers.iter().any(|it| is_same(symbol, it))
            || (symbol.id().is_none() && has_word(&symbol.name));
        found.push(Changed::of(
            graph,
            symbol.clone(),
            if is_in_both { "changed" } else { only_now },
        ));
    }
    if top_line.is_some() || found.is_empty() {
        found.push(Changed {
            name: None,
            file: edit.path.clone(),
            line: top_line,
            change: "changed",
            symbol: None,
            bare_name: String::new(),
        });
    }
    Some(found)
}

fn is_code(line: &str) -> bool {
    !["//", "/*", "*", "# "].iter().any(|it| line.starts_with(it))
}
