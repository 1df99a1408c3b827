//! `get_impact`.

use std::collections::BTreeMap;
use std::fmt::Write;

use crag_graph_core::graph::{CallGraph, Reached};
use crag_graph_core::index::{FileId, GuardId};
use crag_graph_core::{Error, ErrorKind, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::arguments::{Page, WHOLE, Window, WorkspaceArgument};
use super::changed::{self, Changed};
use super::explain::written_changes;
use super::shapes::{counted, more};
use super::symbols::shown;
use crate::choice::ConfigChoice;
use crate::context::ToolContext;
use crate::edits::{self, Edit};

/// Each of these takes a search for the options that compile it.
const MAX_DEAD_BLOCKS: usize = 24;

#[derive(Deserialize, JsonSchema)]
pub struct Arguments {
    /// A git revision to compare with. Default HEAD.
    base: Option<String>,
    /// A unified diff, applied or not.
    diff: Option<String>,
    /// A symbol that is about to change.
    symbol: Option<String>,
    #[serde(flatten)]
    choice: ConfigChoice,
    #[serde(flatten)]
    page: Page,
    #[serde(flatten)]
    pub workspace: WorkspaceArgument,
}

/// Each list is paged alike.
#[derive(Serialize, JsonSchema)]
pub struct Impact {
    changed: Vec<Changed>,
    /// What uses a changed symbol itself.
    users: Vec<Dependent>,
    /// The tests that reach one, nearest first. A changed test has depth 0.
    tests: Vec<Dependent>,
    entry_points: Vec<Dependent>,
    /// The lengths of those four lists, on all pages.
    totals: [usize; 4],
    /// The changed lines that the config does not compile.
    not_compiled: Vec<DeadLines>,
    /// Sets of changes that together compile those lines.
    enable_with: Vec<BTreeMap<String, String>>,
    next_cursor: Option<String>,
}

#[derive(Clone, Serialize, JsonSchema)]
struct Dependent {
    /// Null for code at the top of a file.
    name: Option<String>,
    file: String,
    /// The line that uses `via`.
    line: u32,
    depth: u32,
    via: String,
    /// Whether the way leads through an unknown receiver, an interface or a pointer.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    doubtful: bool,
    /// For an entry point: `main`, `syscall`, `initcall`, `export` or a route.
    #[serde(skip_serializing_if = "Option::is_none")]
    role: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct DeadLines {
    file: String,
    lines: Vec<u32>,
    /// An index into `enable_with`. Null if no set was found.
    set: Option<usize>,
}

pub fn impact(context: &ToolContext, arguments: &Arguments) -> Result<Impact> {
    let graph = &*context.graph(&arguments.choice)?;
    let (mut changed, mut edits) = (Vec::new(), Vec::new());
    match (arguments.base.as_deref(), &arguments.diff, &arguments.symbol) {
        (None, None, Some(symbol)) => {
            let subject = graph.subject(symbol, context.workspace.root())?;
            if subject.symbols.is_empty() {
                return Err(Error::invalid(format!(
                    "{symbol} is not defined in this workspace. find_references lists its uses."
                )));
            }
            changed.extend(
                shown(&subject.symbols, false).map(|it| Changed::of(graph, it.clone(), "changed")),
            );
        }
        (None, Some(patch), None) => edits = edits::of_patch(context.workspace, patch)?,
        (base, None, None) => {
            edits = edits::since(context.workspace, context.index, base.unwrap_or("HEAD").trim())?
        }
        _ => return Err(Error::invalid("Give at most one of base, diff and symbol.")),
    }
    let mut unread = Vec::new();
    for edit in &edits {
        changed::symbols(context.workspace, graph, edit)
            .map_or_else(|| unread.push(&*edit.path), |it| changed.extend(it));
    }
    note_files(context, "Not read: the changes to", &unread, "which no grammar reads");
    let at_top: Vec<&str> = changed
        .iter()
        .filter(|it| it.name.is_none() && it.line.is_some())
        .map(|it| &*it.file)
        .collect();
    note_files(
        context,
        "Not linked: the changed lines outside any symbol in",
        &at_top,
        "which may affect all of that file",
    );

    let found = graph.impact(changed.iter().filter_map(Changed::subject).collect());
    let window = arguments.page.window(
        context,
        graph,
        (&arguments.base, &arguments.diff, &arguments.symbol),
        [25, 200, WHOLE],
    )?;
    if let Some(depth) = found.stopped_at {
        let message = format!(
            "The search stopped after depth {depth}, since the next level is too large. More may reach the change."
        );
        if window.limit == WHOLE {
            return Err(Error::new(
                ErrorKind::TooLarge,
                message + " Pass limit to take what was found.",
            ));
        }
        context.note(message);
    }
    let [users, tests, entry_points] = dependents(graph, &changed, &found.reached);
    let (not_compiled, enable_with) = dead_lines(context, graph, &edits);
    let totals = [changed.len(), users.len(), tests.len(), entry_points.len()];
    Ok(Impact {
        changed: page(changed, &window),
        users: page(users, &window),
        tests: page(tests, &window),
        entry_points: page(entry_points, &window),
        totals,
        not_compiled,
        enable_with,
        next_cursor: window.next_cursor(totals.into_iter().max().unwrap_or_default()),
    })
}

fn page<T>(mut list: Vec<T>, window: &Window) -> Vec<T> {
    list.drain(window.of(list.len())).collect()
}

fn note_files(context: &ToolContext, start: &str, paths: &[&str], end: &str) {
    if !paths.is_empty() {
        let rest =
            if paths.len() > 5 { format!(" and {} more", paths.len() - 5) } else { String::new() };
        context.note(format!("{start} {}{rest}, {end}.", paths[..paths.len().min(5)].join(", ")));
    }
}

/// The users, the tests and the entry points.
fn dependents(graph: &CallGraph, changed: &[Changed], reached: &[Reached]) -> [Vec<Dependent>; 3] {
    let own = changed
        .iter()
        .filter_map(|it| it.symbol.as_ref())
        .map(|it| (Some(it), it.file, it.line, 0, "", false));
    let others = reached.iter().map(|it| {
        (
            it.symbol.as_ref(),
            it.reference.file,
            it.reference.line,
            it.depth,
            &*it.via,
            it.is_doubtful,
        )
    });
    let [mut users, mut tests, mut entry_points] = [Vec::new(), Vec::new(), Vec::new()];
    for (symbol, file, line, depth, via, doubtful) in own.chain(others) {
        let (name, path) = (symbol.map(|it| it.label()), graph.index.path(file).to_string());
        let item =
            Dependent { name, file: path, line, depth, via: via.to_owned(), doubtful, role: None };
        let is_test = symbol.map_or_else(|| graph.is_test_code(file, line), |it| graph.is_test(it));
        let role = if is_test { None } else { graph.entry_role(symbol, file, line) };
        entry_points.extend(role.map(|role| Dependent { role: Some(role), ..item.clone() }));
        match is_test {
            true => tests.push(item),
            false => users.extend((depth == 1).then_some(item)),
        }
    }
    [users, tests, entry_points]
}

fn dead_lines(
    context: &ToolContext,
    graph: &CallGraph,
    edits: &[Edit],
) -> (Vec<DeadLines>, Vec<BTreeMap<String, String>>) {
    let mut blocks = BTreeMap::<(&str, (FileId, GuardId)), Vec<u32>>::new();
    for (edit, file) in edits.iter().filter_map(|it| Some((it, graph.index.file_at(&it.path)?))) {
        for line in edit.places() {
            let guard = graph.index.guard_of_line(file, line);
            if !graph.preprocessor.state(file, &[guard]).is_live() {
                blocks.entry((&edit.path, (file, guard))).or_default().push(line);
            }
        }
    }
    if blocks.len() > MAX_DEAD_BLOCKS {
        context.note(format!(
            "Options were sought for the first {MAX_DEAD_BLOCKS} blocks that are not compiled."
        ));
    }
    let sets = graph
        .preprocessor
        .covering_changes(&Vec::from_iter(blocks.keys().take(MAX_DEAD_BLOCKS).map(|it| it.1)));
    let dead = |(at, ((path, _), lines)): (usize, ((&str, _), Vec<u32>))| DeadLines {
        file: path.to_owned(),
        lines,
        set: sets.iter().position(|it| it.1.contains(&at)),
    };
    (
        blocks.into_iter().enumerate().map(dead).collect(),
        sets.iter().map(|it| written_changes(graph, it.0.clone())).collect(),
    )
}

impl Dependent {
    fn row(&self) -> String {
        let role = self.role.as_ref().map_or(String::new(), |it| format!("[{it}] "));
        let way = match self.depth {
            0 => "changed".to_owned(),
            1 => format!("uses {}", self.via),
            depth => format!("{depth} steps, via {}", self.via),
        };
        let name = self.name.as_deref().unwrap_or("(top level)");
        format!(
            "  {role}{name}  {}:{}  {way}{}\n",
            self.file,
            self.line,
            if self.doubtful { " ?" } else { "" }
        )
    }
}

impl mortise_sdk::View for Impact {
    fn view(&self) -> String {
        if self.totals[0] == 0 {
            return "No source has changed.".to_owned();
        }
        let mut text = format!("{}:\n", counted(self.totals[0], "changed symbol"));
        for Changed { name, file, line, change, .. } in &self.changed {
            let (name, line) = (
                name.as_deref().unwrap_or("(top level)"),
                line.map_or(String::new(), |it| format!(":{it}")),
            );
            _ = writeln!(
                text,
                "  {name}  {file}{line}{}",
                if *change == "changed" { String::new() } else { format!("  [{change}]") }
            );
        }
        let lists = [
            ("direct user", &self.users),
            ("test", &self.tests),
            ("entry point", &self.entry_points),
        ];
        for ((noun, list), &total) in lists.into_iter().zip(&self.totals[1..]) {
            _ = writeln!(
                text,
                "{}{}",
                counted(total, noun),
                if list.is_empty() { "" } else { ":" }
            );
            text.extend(list.iter().map(Dependent::row));
        }
        if lists.iter().any(|(_, list)| list.iter().any(|it| it.doubtful)) {
            text += "? marks a way through an unknown receiver, an interface or a pointer.\n";
        }
        for DeadLines { file, lines, set } in self.not_compiled.iter().take(MAX_DEAD_BLOCKS) {
            let (first, last) = (lines[0], lines[lines.len() - 1]);
            let set = set.map_or("no options were found that compile it".to_owned(), |it| {
                format!("set {}", it + 1)
            });
            _ = writeln!(
                text,
                "Not compiled: {file}:{first}{} ({set})",
                if last > first { format!("-{last}") } else { String::new() }
            );
        }
        for (number, set) in (1..).zip(&self.enable_with) {
            let changes: Vec<String> =
                set.iter().map(|(name, value)| format!("{name}={value}")).collect();
            _ = writeln!(text, "Set {number}: {}", changes.join(" "));
        }
        text + &more(&self.next_cursor)
    }
}
