//! `find_references`.

use std::fmt::Write;

use crag_graph_core::graph::CallGraph;
use crag_graph_core::graph::symbols::{Doubt, Reference, ReferenceKind, Sought};
use crag_graph_core::{Error, Result};
use mortise_conditions::Cond;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::arguments::{Page, WHOLE, WorkspaceArgument, listed_at_most};
use super::shapes::{Status, counted, more, shared_conjuncts, shortened};
use super::symbols::{Definition, Endpoint, FileFilter, shown};
use crate::choice::ConfigChoice;
use crate::context::ToolContext;

const MAX_DEFINITIONS: usize = 12;

#[derive(Deserialize, JsonSchema)]
pub struct Arguments {
    /// A name, `Type.member`, `file:name`, `file:line` or an HTTP path.
    symbol: String,
    kind: Option<Kind>,
    #[serde(flatten)]
    filter: FileFilter,
    include_inactive: Option<bool>,
    #[serde(flatten)]
    choice: ConfigChoice,
    #[serde(flatten)]
    page: Page,
    #[serde(flatten)]
    pub workspace: WorkspaceArgument,
}

#[derive(Clone, Copy, PartialEq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Kind {
    Call,
    Read,
    Write,
    Type,
    Import,
    Reference,
    Implementation,
}

const KINDS: [(Kind, ReferenceKind, &str); 7] = [
    (Kind::Call, ReferenceKind::Call, "call"),
    (Kind::Read, ReferenceKind::Read, "read"),
    (Kind::Write, ReferenceKind::Write, "write"),
    (Kind::Type, ReferenceKind::Type, "type"),
    (Kind::Import, ReferenceKind::Import, "import"),
    (Kind::Reference, ReferenceKind::Reference, "reference"),
    (Kind::Implementation, ReferenceKind::Implementation, "implementation"),
];

#[derive(Default, Serialize, JsonSchema)]
pub struct Found {
    definitions: Vec<Definition>,
    /// For an HTTP path, the routes that serve it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    routes: Vec<Endpoint>,
    /// The decorators that may register the symbol.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    registered_by: Vec<String>,
    /// One for each line. Those without a `doubt` come first.
    references: Vec<Use>,
    /// The references without a `doubt`, on all pages.
    total: usize,
    /// The references with one.
    doubtful: usize,
    /// The files that were not searched, since they lie past this page.
    #[serde(skip_serializing_if = "super::shapes::is_zero")]
    unsearched_files: usize,
    /// The files that have the name in code that the config filters out.
    hidden_files: usize,
    next_cursor: Option<String>,
    /// Whether the call chose a kind, which the text then leaves out.
    #[serde(skip)]
    is_of_one_kind: bool,
}

#[derive(Serialize, JsonSchema)]
struct Use {
    file: String,
    line: u32,
    kind: Kind,
    /// The function or other symbol that holds it. For an implementation, that itself.
    within: Option<String>,
    source: String,
    /// The macro on that line whose body has the name.
    #[serde(rename = "macro", skip_serializing_if = "Option::is_none")]
    macro_name: Option<String>,
    /// Why it may mean something else: `unknown receiver`, `dispatch` or `unresolved`.
    #[serde(skip_serializing_if = "Option::is_none")]
    doubt: Option<&'static str>,
    #[serde(flatten)]
    status: Status,
}

impl Use {
    fn new(graph: &CallGraph, it: &Reference) -> Self {
        let around = || graph.symbol_around(it.file, it.line).map(|it| it.label());
        Self {
            file: graph.index.path(it.file).to_string(),
            line: it.line,
            kind: KINDS
                .iter()
                .find(|(_, kind, _)| *kind == it.kind)
                .map_or(Kind::Reference, |it| it.0),
            within: it.implementation.map(|id| graph.label_of(id)).or_else(around),
            source: graph.source_line(it.file, it.line),
            macro_name: it.through.as_deref().map(str::to_owned),
            doubt: it.doubt.map(|it| match it {
                Doubt::Dispatch => "dispatch",
                Doubt::UnknownReceiver => "unknown receiver",
                Doubt::Unresolved => "unresolved",
            }),
            status: Status::new(
                graph,
                graph.preprocessor.condition(it.file, &it.guards),
                &it.residual,
            ),
        }
    }
}

pub fn find(context: &ToolContext, arguments: &Arguments) -> Result<Found> {
    let (graph, root) = (&*context.graph(&arguments.choice)?, context.workspace.root());
    let routes =
        graph.routes_for(&arguments.symbol).filter(|_| !arguments.symbol.starts_with(root));
    if let Some(routes) = routes.filter(|it| !it.is_empty() || !arguments.symbol.contains(':')) {
        if routes.is_empty() {
            return Err(Error::invalid(format!(
                "No route serves {}. get_outline lists the routes.",
                arguments.symbol
            )));
        }
        let handlers = routes.iter().filter_map(|it| graph.handler(it));
        let definitions = handlers.map(|it| Definition::new(graph, &it)).collect();
        return Ok(Found {
            definitions,
            routes: routes.iter().map(|it| Endpoint::new(graph, it)).collect(),
            ..Found::default()
        });
    }
    let (subject, places) =
        (graph.subject(&arguments.symbol, root)?, arguments.filter.places(graph, root)?);
    let lists_inactive = arguments.include_inactive == Some(true);
    let question = (&arguments.symbol, arguments.kind, &arguments.filter, lists_inactive);
    let window = arguments.page.window(context, graph, question, [50, 1000, WHOLE])?;
    let kind = KINDS.iter().find(|it| Some(it.0) == arguments.kind).map(|it| it.1);
    let mut found = graph.references(
        &subject,
        &Sought {
            kind,
            is_wanted: &|it| places.may_have(it),
            lists_inactive,
            enough: window.end(),
        },
    );
    found.all.retain(|it| places.has(it.file, it.line));
    // A later page may search more files, so only a whole list can be reordered.
    if found.is_whole {
        found.all.sort_by_key(|it| it.doubt.is_some());
    }
    window.check(found.all.len())?;

    let symbols: Vec<_> = shown(&subject.symbols, lists_inactive).collect();
    let most = listed_at_most(MAX_DEFINITIONS);
    if symbols.len() > most {
        context.note(format!("{} symbols have this name, and {most} are shown. Pick one with Type.member or file:name.", symbols.len()));
    } else if symbols.is_empty() {
        context.note(format!(
            "{} is not defined in the tree, so this lists the uses of that name.",
            subject.name
        ));
    }
    let doubtful = found.all.iter().filter(|it| it.doubt.is_some()).count();
    Ok(Found {
        definitions: symbols.iter().take(most).map(|it| Definition::new(graph, it)).collect(),
        routes: Vec::new(),
        registered_by: symbols
            .iter()
            .take(MAX_DEFINITIONS)
            .flat_map(|it| super::calls::decorators(graph, it))
            .collect(),
        references: found.all[window.of(found.all.len())]
            .iter()
            .map(|it| Use::new(graph, it))
            .collect(),
        total: found.all.len() - doubtful,
        doubtful,
        unsearched_files: found.unsearched_files,
        hidden_files: found.hidden_files,
        is_of_one_kind: kind.is_some(),
        next_cursor: window.next_cursor(found.all.len() + found.unsearched_files.min(1)),
    })
}

impl mortise_sdk::View for Found {
    fn view(&self) -> String {
        let mut text: String = self.routes.iter().map(Endpoint::row).collect();
        self.definitions.iter().for_each(|it| _ = writeln!(text, "{}", it.headline()));
        if !self.routes.is_empty() {
            return text;
        }
        self.registered_by.iter().for_each(|it| _ = writeln!(text, "Registered by {it}"));
        _ = write!(
            text,
            "{}{}",
            if self.unsearched_files > 0 { "At least " } else { "" },
            counted(self.total, "use")
        );
        if self.doubtful > 0 {
            _ = write!(text, ", and {} marked ? that may be", self.doubtful);
        }
        if self.unsearched_files > 0 {
            _ = write!(
                text,
                "; {} with the name come later",
                counted(self.unsearched_files, "more file")
            );
        }
        if self.hidden_files > 0 {
            _ = write!(
                text,
                "; the config hides code with the name in {}",
                counted(self.hidden_files, "file")
            );
        }
        let stated = shared_conjuncts(self.references.iter().map(|it| &it.status));
        if !stated.is_empty() {
            _ = write!(
                text,
                "; each one shown needs {}",
                shortened(&Cond::all(stated.iter().cloned()))
            );
        }
        text.push('\n');
        for group in self.references.chunk_by(|a, b| (&a.file, &a.within) == (&b.file, &b.within)) {
            let within = group[0].within.as_deref().unwrap_or("(top level)");
            let names_itself =
                |it: &Use| it.kind == Kind::Implementation && it.source.contains(within);
            if !(self.is_of_one_kind && group.iter().all(names_itself)) {
                _ = writeln!(text, "{within}");
            }
            for it in group {
                let kind = KINDS.iter().find(|(kind, ..)| *kind == it.kind).map_or("", |it| it.2);
                let through =
                    it.macro_name.as_ref().map_or(String::new(), |it| format!(" in {it}"));
                let doubt = it.doubt.map_or(String::new(), |it| format!("? {it}"));
                let is_plain = self.is_of_one_kind && through.is_empty() && doubt.is_empty();
                let label =
                    if is_plain { String::new() } else { format!("[{kind}{through}{doubt}] ") };
                _ = writeln!(
                    text,
                    "  {}:{} {label}{}{}",
                    it.file,
                    it.line,
                    it.source,
                    it.status.suffix(&stated)
                );
            }
        }
        text + &more(&self.next_cursor)
    }
}
