//! The parts that results are made of, and how they read as text.

use std::collections::BTreeMap;

use crag_graph_core::graph::{CallGraph, Certainty, FunctionId, Link, LinkKind, Selection};
use crag_graph_core::index::FileId;
use crag_graph_core::index::postings::MacroEvent;
use crag_graph_core::languages::label;
use crag_graph_core::preprocessor::State;
use mortise_conditions::Cond;
use schemars::JsonSchema;
use serde::Serialize;

use super::schemas::{LinkKindJson, StateJson};

/// An edge lists at most this many of the functions that it may mean.
const MAX_CANDIDATES: usize = 8;

/// When something is compiled, and whether it is now.
#[derive(Clone, Serialize, JsonSchema)]
pub struct Status {
    /// The whole expression, or null.
    condition: Option<String>,
    /// The part of it that is a plain requirement.
    active_conditions: BTreeMap<String, String>,
    #[serde(with = "StateJson")]
    pub state: State,
    #[serde(skip)]
    pub cond: Cond,
    /// False where every row is a `maybe`, so that saying so each time would be noise.
    #[serde(skip)]
    pub marks_maybe: bool,
}

pub fn condition_text(cond: &Cond) -> Option<String> {
    (!cond.is_true()).then(|| cond.to_string())
}

impl Status {
    /// Also reports the gaps behind a `maybe`, so that no result can show one without its cause.
    pub fn new(graph: &CallGraph, cond: Cond, residual: &Cond) -> Self {
        graph.preprocessor.report_causes(residual);
        let active_conditions = cond.requirements().into_iter().collect();
        Self {
            condition: condition_text(&cond),
            active_conditions,
            state: State::of(residual),
            cond,
            marks_maybe: !graph.config().is_blank(),
        }
    }

    /// Formats the state and condition for the end of a line, without the conjuncts already stated.
    pub fn suffix(&self, stated: &[Cond]) -> String {
        let state = match self.state {
            State::Maybe if self.marks_maybe => "  (maybe)",
            State::Inactive => "  (inactive)",
            _ => "",
        };
        match self
            .cond
            .conjuncts()
            .iter()
            .filter(|part| !stated.contains(part))
            .cloned()
            .collect::<Vec<_>>()
        {
            rest if rest.is_empty() => state.to_owned(),
            rest => format!("{state}  if {}", shortened(&Cond::all(rest))),
        }
    }
}

/// Truncates a long condition at an operator, such as that of a file that forty options can build.
pub fn shortened(text: &impl ToString) -> String {
    const MOST: usize = 200;
    let text = text.to_string();
    if text.len() <= MOST {
        return text;
    }
    let head = &text[..text.floor_char_boundary(MOST)];
    format!("{} …", &head[..head.rfind("&&").max(head.rfind("||")).map_or(head.len(), |at| at + 2)])
}

/// What several conditions all require, to be stated once.
pub fn shared_conjuncts<'a>(statuses: impl IntoIterator<Item = &'a Status>) -> Vec<Cond> {
    let statuses: Vec<&Status> = statuses.into_iter().collect();
    let [first, _, ..] = statuses[..] else { return Vec::new() };
    let is_shared =
        |part: &&Cond| statuses.iter().all(|status| status.cond.conjuncts().contains(part));
    first.cond.conjuncts().iter().filter(is_shared).cloned().collect()
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct Function {
    pub name: String,
    /// Its type or namespace.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub owner: Option<String>,
    pub file: String,
    pub line: u32,
    pub end_line: u32,
    pub signature: String,
    /// Whether it is a macro.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_macro: bool,
    /// `type`, `field`, `variable` or `enumerator`, if it is neither a function nor a macro.
    #[serde(rename = "kind", skip_serializing_if = "Option::is_none")]
    pub symbol_kind: Option<&'static str>,
    /// The macro whose use makes or names it.
    #[serde(rename = "macro", skip_serializing_if = "Option::is_none")]
    pub macro_name: Option<String>,
    #[serde(flatten)]
    pub status: Status,
}

impl Function {
    pub fn new(graph: &CallGraph, id: FunctionId) -> Self {
        let definition = graph.definition(id);
        Self {
            name: graph.name_of(id),
            owner: graph.owner_of(id),
            file: graph.index.path(id.file).to_string(),
            line: definition.line,
            end_line: definition.last_line,
            signature: graph.signature_of(id),
            macro_name: graph.maker_of(id).map(|it| it.to_string()),
            is_macro: graph.is_macro(id),
            symbol_kind: None,
            status: Status::new(
                graph,
                graph.preprocessor.condition(id.file, &[definition.guard]),
                &graph.residual_of(id),
            ),
        }
    }

    /// A macro that is only a constant, of which the index holds just the `#define`.
    pub fn of_constant(graph: &CallGraph, name: &str, file: FileId, event: &MacroEvent) -> Self {
        let guards = [event.guard];
        Self {
            name: name.to_owned(),
            owner: None,
            file: graph.index.path(file).to_string(),
            line: event.line,
            end_line: event.line,
            signature: String::new(),
            macro_name: None,
            is_macro: true,
            symbol_kind: None,
            status: Status::new(
                graph,
                graph.preprocessor.condition(file, &guards),
                &graph.preprocessor.residual(file, &guards),
            ),
        }
    }

    pub fn label(&self) -> String {
        label(self.owner.as_deref(), &self.name)
    }

    pub fn headline(&self) -> String {
        let kind = match &self.macro_name {
            Some(name) => &format!("  [made by {name}]"),
            None if self.is_macro => "  [macro]",
            None => &self.symbol_kind.map_or(String::new(), |it| format!("  [{it}]")),
        };
        format!("{}  {}:{}{kind}{}", self.label(), self.file, self.line, self.status.suffix(&[]))
    }
}

/// The live functions, or all of them if none is live, so that a dead name still gets an answer.
pub fn live_or_all(
    graph: &CallGraph,
    functions: &[FunctionId],
    include_inactive: bool,
) -> Vec<FunctionId> {
    let live: Vec<FunctionId> =
        functions.iter().copied().filter(|&id| graph.state_of(id).is_live()).collect();
    if live.is_empty() || include_inactive { functions.to_vec() } else { live }
}

/// The definitions to show for a selection, with the constants of its name.
pub fn definitions_of(
    graph: &CallGraph,
    selection: &Selection,
    include_inactive: bool,
    most: usize,
) -> (Vec<Function>, usize) {
    let is_live = |(file, event): &(FileId, MacroEvent)| {
        graph.preprocessor.state(*file, &[event.guard]).is_live()
    };
    let (mut ids, mut constants) = (selection.definitions(), graph.constants(selection));
    let has_live =
        ids.iter().any(|&id| graph.state_of(id).is_live()) || constants.iter().any(is_live);
    if has_live && !include_inactive {
        ids.retain(|&id| graph.state_of(id).is_live());
        constants.retain(is_live);
    }
    let functions = ids.iter().map(|&id| Function::new(graph, id));
    let others = constants
        .iter()
        .map(|(file, event)| Function::of_constant(graph, &selection.name, *file, event));
    (functions.chain(others).take(most).collect(), ids.len() + constants.len())
}

#[derive(Serialize, JsonSchema)]
pub struct Edge {
    /// The function at the far end.
    pub name: String,
    /// Its type, namespace or module.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub owner: Option<String>,
    /// Null if it is defined nowhere in the tree, or its receiver is unknown.
    pub file: Option<String>,
    pub line: Option<u32>,
    pub call_file: String,
    pub call_line: u32,
    /// For a caller, the text of that line.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    pub depth: u32,
    /// The function one step nearer.
    pub via: String,
    #[serde(with = "LinkKindJson")]
    pub kind: LinkKind,
    /// The macro on that line whose body makes the call.
    #[serde(rename = "macro", skip_serializing_if = "Option::is_none")]
    pub macro_name: Option<String>,
    /// For a caller of a name that has several definitions, the ones that it means.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub uses: Vec<Candidate>,
    /// How many other definitions the name may mean.
    #[serde(skip_serializing_if = "is_zero")]
    pub alternatives: usize,
    /// The likeliest of the functions that may be meant, if there are several.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    candidates: Vec<Candidate>,
    /// Whether the receiver's type is unknown, so that the link goes by the member's name.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    guessed: bool,
    #[serde(skip)]
    pub is_pointer_guess: bool,
    #[serde(flatten)]
    pub status: Status,
}

#[derive(Serialize, JsonSchema)]
pub struct Candidate {
    name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    owner: Option<String>,
    file: String,
    line: u32,
}

impl Candidate {
    pub fn new(graph: &CallGraph, id: FunctionId) -> Self {
        Self {
            name: graph.name_of(id),
            owner: graph.owner_of(id),
            file: graph.index.path(id.file).to_string(),
            line: graph.definition(id).line,
        }
    }

    pub fn place(&self) -> String {
        format!("{}:{}", self.file, self.line)
    }
}

pub fn is_zero(count: &usize) -> bool {
    *count == 0
}

impl Edge {
    fn new(
        graph: &CallGraph,
        link: &Link,
        depth: u32,
        via: String,
        far: Option<FunctionId>,
    ) -> Self {
        let outside = || {
            link.resolution
                .as_ref()?
                .outside
                .as_deref()
                .filter(|it| !it.is_empty())
                .map(str::to_owned)
        };
        Self {
            name: far.map_or_else(|| link.callee.to_string(), |id| graph.name_of(id)),
            owner: far.map_or_else(outside, |id| graph.owner_of(id)),
            file: far.map(|id| graph.index.path(id.file).to_string()),
            line: far.map(|id| graph.definition(id).line),
            call_file: graph.index.path(link.caller.file).to_string(),
            call_line: link.line,
            source: None,
            depth,
            via,
            kind: link.kind,
            macro_name: link.macro_name.as_deref().map(str::to_owned),
            uses: Vec::new(),
            alternatives: link
                .resolution
                .as_ref()
                .map_or(0, |it| it.functions.len().saturating_sub(usize::from(far.is_some()))),
            candidates: Vec::new(),
            guessed: link.is_guess
                || far.is_some()
                    && link
                        .resolution
                        .as_ref()
                        .is_some_and(|it| it.certainty != Certainty::Resolved),
            is_pointer_guess: link.is_guess,
            status: Status::new(graph, graph.link_condition(link), &link.residual),
        }
    }

    pub fn to_caller(graph: &CallGraph, link: &Link, depth: u32) -> Self {
        Self::new(graph, link, depth, link.callee.to_string(), Some(link.caller))
    }

    pub fn to_callee(graph: &CallGraph, link: &Link, depth: u32) -> Self {
        Self::to_one_callee(graph, link, depth, None)
    }

    /// Like [`Edge::to_callee`], but the edge ends at `chosen` rather than at the likeliest target.
    pub fn to_one_callee(
        graph: &CallGraph,
        link: &Link,
        depth: u32,
        chosen: Option<FunctionId>,
    ) -> Self {
        let targets = graph.targets(link);
        let edge = Self::new(
            graph,
            link,
            depth,
            graph.name_of(link.caller),
            chosen.or(targets.first().copied()),
        );
        if targets.len() < 2 {
            return edge;
        }
        let candidates =
            targets.iter().take(MAX_CANDIDATES).map(|&id| Candidate::new(graph, id)).collect();
        Self { alternatives: targets.len() - 1, candidates, ..edge }
    }

    pub fn label(&self) -> String {
        label(self.owner.as_deref(), &self.name)
    }

    pub fn kind_label(&self) -> String {
        let label = match (self.kind, &self.macro_name) {
            (LinkKind::Call, _) if !self.guessed => return String::new(),
            (LinkKind::Call, _) => "guess",
            (LinkKind::Reference, Some(name)) => &format!("reference in the macro {name}"),
            (LinkKind::Macro, name) => {
                &format!("through the macro {}", name.as_deref().unwrap_or_default())
            }
            (LinkKind::Indirect, _) if self.is_pointer_guess => "indirect, guess",
            (LinkKind::Indirect, _) => "indirect",
            (LinkKind::Reference, None) => "reference",
        };
        format!("  [{label}]")
    }

    /// Where the far end is defined.
    pub fn place(&self) -> String {
        match (self.file.as_ref().zip(self.line), self.alternatives) {
            (Some((file, line)), 0) => format!("{file}:{line}"),
            (Some((file, line)), others) => format!("{file}:{line} (or {others} more)"),
            (None, 0) => "(not in the tree)".to_owned(),
            (None, namesakes) => format!("(unknown receiver; {namesakes} in the tree)"),
        }
    }

    /// Where a caller makes the call.
    pub fn call_place(&self) -> String {
        match self.alternatives {
            0 => format!("{}:{}", self.call_file, self.call_line),
            others => format!(
                "{}:{} (1 of {} that it may mean)",
                self.call_file,
                self.call_line,
                others + 1
            ),
        }
    }
}

pub fn counted(count: impl TryInto<u64>, noun: &str) -> String {
    let count = count.try_into().unwrap_or(u64::MAX);
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub fn more(next_cursor: &Option<String>) -> String {
    next_cursor.as_ref().map_or(String::new(), |cursor| format!("More: cursor={cursor}\n"))
}
