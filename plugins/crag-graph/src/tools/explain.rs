//! `explain_condition`.

use std::collections::BTreeMap;
use std::fmt::Write;

use crag_graph_core::config::secrets::without_text;
use crag_graph_core::config::{Overrides, Setting, Stage};
use crag_graph_core::graph::CallGraph;
use crag_graph_core::index::postings::MacroChange;
use crag_graph_core::index::{FileId, GuardId};
use crag_graph_core::paths::{self, is_absolute};
use crag_graph_core::preprocessor::{BuildStatus, Mode, State};
use crag_graph_core::{Error, Result};
use mortise_conditions::Cond;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::arguments::WorkspaceArgument;
use super::option::{self, OptionReport};
use super::schemas::StateJson;
use super::shapes::{condition_text, live_or_all, shortened};
use crate::choice::ConfigChoice;
use crate::context::ToolContext;

const MAX_INCLUDERS: usize = 3;
const MAX_SHOWN: usize = 24;
const ONE_SUBJECT: &str = "Give either func, or file and line, or option.";

#[derive(Deserialize, JsonSchema)]
pub struct Subject {
    /// A name, `Type.method`, `file:name` or `file:line`.
    func: Option<String>,
    /// In place of `func`: a source file.
    file: Option<String>,
    /// A line of `file`. Without it, the file as a whole.
    #[schemars(range(min = 1))]
    line: Option<u32>,
    /// In place of `func`: an option, such as `CONFIG_NET`.
    option: Option<String>,
    #[serde(flatten)]
    choice: ConfigChoice,
    #[serde(flatten)]
    pub workspace: WorkspaceArgument,
}

#[derive(Serialize, JsonSchema)]
pub struct Explanation {
    /// For an option, where Kconfig declares it.
    pub file: String,
    pub line: Option<u32>,
    /// False only if the config rules it out.
    pub active: bool,
    #[serde(with = "StateJson")]
    pub state: State,
    pub condition: Option<String>,
    pub reasons: Vec<Reason>,
    /// Changes that make it live, and that Kconfig keeps. Empty if it is; null if none were found.
    pub enable_with: Option<BTreeMap<String, String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub option: Option<OptionReport>,
}

impl Explanation {
    /// An explanation that has only its verdict.
    pub fn of_state(state: State) -> Self {
        let (file, line, condition, reasons, option) = Default::default();
        let enable_with = Some(BTreeMap::new());
        Self { file, line, active: state.is_live(), state, condition, reasons, enable_with, option }
    }
}

#[derive(PartialEq, Serialize, JsonSchema)]
pub struct Reason {
    pub kind: ReasonKind,
    pub file: String,
    pub line: Option<u32>,
    /// What this line requires, or what it does.
    pub text: String,
    /// Whether it holds, or takes place, under the config.
    #[serde(with = "StateJson")]
    pub state: State,
}

#[derive(Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ReasonKind {
    Build,
    Include,
    Directive,
    Branch,
    Define,
    Depends,
    Prompt,
    Default,
    Select,
}

pub fn explain(context: &ToolContext, subject: &Subject) -> Result<Explanation> {
    let graph = &*context.graph(&subject.choice)?;
    let as_option = subject
        .func
        .as_ref()
        .filter(|it| option::is_declared(graph, it) && graph.macros_named(it).is_empty());
    match (subject.option.as_ref(), as_option) {
        (Some(_), _) if subject.func.is_some() || subject.file.is_some() => {
            return Err(Error::invalid(ONE_SUBJECT));
        }
        (Some(name), _) | (_, Some(name)) => return option::explain(graph, name),
        _ => {}
    }
    let (file, line, guards) = locate(context, graph, subject)?;
    let state = graph.preprocessor.state(file, &guards);
    let mut reasons = Vec::new();
    add_reasons(graph, file, &guards, 0, &mut reasons);
    graph.preprocessor.report_causes(&graph.preprocessor.residual(file, &guards));
    if graph.config().is_blank() && state == State::Maybe {
        context.note(
            "No config is loaded, so this lists every option that it needs. To see which are off, pass config_path."
                .to_owned(),
        );
    }
    let enable_with = graph.preprocessor.enabling_changes(file, &guards);
    let mut enable_with =
        enable_with.filter(|all| all.iter().all(|(name, _)| graph.preprocessor.may_show(name)));
    let mut stages =
        if state.is_live() { Vec::new() } else { graph.preprocessor.stages_with(file, &guards) };
    for stage in Stage::EARLY {
        // No config sets a stage's macro.
        let setting = enable_with.as_mut().and_then(|it| it.remove(&stage.build_macro()));
        stages.extend(setting.filter(|it| *it != Setting::Off).map(|_| stage));
    }
    for stage in stages {
        let name = format!("{stage:?}").to_lowercase();
        context.note(format!("It is compiled in another stage: pass stage={name}."));
    }
    Ok(Explanation {
        file: graph.index.path(file).to_string(),
        line,
        condition: condition_text(&graph.preprocessor.condition(file, &guards)),
        reasons,
        enable_with: enable_with.map(|changes| written_changes(graph, changes)),
        ..Explanation::of_state(state)
    })
}

pub fn written_changes(graph: &CallGraph, changes: Overrides) -> BTreeMap<String, String> {
    changes.iter().map(|(name, it)| (name.clone(), written(graph, name, it))).collect()
}

/// A value as a config has it. Only Kconfig can tell the number 1 from `y`.
pub fn written(graph: &CallGraph, name: &str, setting: &Setting) -> String {
    let is_number = || {
        graph
            .config()
            .model(&graph.index)
            .is_some_and(|(_, it)| it.find_macro(name).is_some_and(|id| !it.kind(id).is_logical()))
    };
    match setting {
        Setting::Text(text) if &**text == "1" && is_number() => text.to_string(),
        other => other.value().to_string(),
    }
}

fn locate(
    context: &ToolContext,
    graph: &CallGraph,
    subject: &Subject,
) -> Result<(FileId, Option<u32>, Vec<GuardId>)> {
    let root = context.workspace.root();
    let place = subject.func.as_deref().and_then(crag_graph_core::paths::with_line);
    let asked = match place {
        Some((file, line)) => (None, Some(file), Some(line)),
        None => (subject.func.as_ref(), subject.file.as_deref(), subject.line),
    };
    match asked {
        (Some(func), file, None) => {
            let selection =
                graph.select(&file.map_or(func.clone(), |file| format!("{file}:{func}")), root)?;
            let definitions = selection.definitions();
            let Some(&chosen) = live_or_all(graph, &definitions, false).first() else {
                let mut constants = graph.constants(&selection);
                constants
                    .sort_by_key(|(file, event)| graph.preprocessor.state(*file, &[event.guard]));
                if let Some((file, event)) = constants.first() {
                    return Ok((*file, Some(event.line), vec![event.guard]));
                }
                return Err(Error::invalid(format!(
                    "{func} is not defined in this workspace; ask about the file and line of a call to it"
                )));
            };
            for &other in definitions.iter().filter(|&&other| other != chosen).take(5) {
                let other = super::shapes::Function::new(graph, other);
                context.note(format!(
                    "Also defined, and explained by file and line: {}",
                    other.headline()
                ));
            }
            let definition = graph.definition(chosen);
            Ok((chosen.file, Some(definition.line), vec![definition.guard]))
        }
        (None, Some(given), line) => {
            let file = graph.select_file(given, root)?;
            let path = graph.index.path(file);
            let Some(line) = line else { return Ok((file, None, Vec::new())) };
            let content = context.workspace.read(&path)?;
            let lines = mortise_text::decode_source(&content).trim_ascii_end().split('\n').count();
            if line as usize > lines {
                return Err(Error::invalid(format!(
                    "{path} has {lines} lines, so there is no line {line}"
                )));
            }
            Ok((file, Some(line), guards_on_line(graph, file, line)))
        }
        _ => Err(Error::invalid(ONE_SUBJECT)),
    }
}

fn guards_on_line(graph: &CallGraph, file: FileId, line: u32) -> Vec<GuardId> {
    let body = graph.index.body(file);
    let regions =
        body.regions.iter().filter(|region| (region.first_line..=region.last_line).contains(&line));
    let mut guards: Vec<GuardId> = regions.map(|region| region.guard).collect();
    // For `if (IS_ENABLED(A)) a();`, the user is asking about the call.
    let on_line: Vec<GuardId> =
        body.usages.iter().filter(|usage| usage.line == line).map(|usage| usage.guard).collect();
    guards.extend(on_line.first().filter(|first| on_line.iter().all(|guard| guard == *first)));
    guards.sort_unstable();
    guards.dedup();
    guards
}

fn add_reasons(
    graph: &CallGraph,
    file: FileId,
    guards: &[GuardId],
    depth: usize,
    reasons: &mut Vec<Reason>,
) {
    let path = graph.index.path(file);
    let reason = |kind, file: &str, line, text, state| Reason {
        kind,
        file: file.to_owned(),
        line,
        text,
        state,
    };
    let of_options =
        |cond: &Cond| State::of(&graph.preprocessor.resolve_options(cond, Mode::Configured));
    let inclusions = graph.preprocessor.inclusions(file);
    match graph.preprocessor.build_status(file) {
        BuildStatus::Listed(_) | BuildStatus::ListedForOthers(_) => {
            for line in graph.preprocessor.build_reasons(file) {
                reasons.push(reason(
                    ReasonKind::Build,
                    &line.file,
                    Some(line.line),
                    match line.condition {
                        Cond::False => {
                            "the project's choice of components leaves it out".to_owned()
                        }
                        _ => line.condition.to_string(),
                    },
                    of_options(&line.condition),
                ));
            }
        }
        BuildStatus::Unevaluated(system) => {
            let text = format!("{system} chooses the files, and is not evaluated");
            reasons.push(reason(ReasonKind::Build, &path, None, text, State::Maybe));
        }
        BuildStatus::LeftOut(system) if inclusions.is_empty() => {
            let text = if graph.config().database().is_some() {
                "the compile commands leave it out"
            } else if system.contains("CMAKE") {
                "no CMake list names it for this target"
            } else {
                "no Kbuild list leads to it"
            };
            reasons.push(reason(
                ReasonKind::Build,
                &path,
                None,
                text.to_owned(),
                graph.preprocessor.state(file, &[]),
            ));
        }
        _ if paths::is_header(&path) => {
            let directory = graph.preprocessor.directory_condition(&path);
            if !directory.is_true() {
                reasons.push(reason(
                    ReasonKind::Build,
                    paths::directory(&path),
                    None,
                    directory.to_string(),
                    of_options(&directory),
                ));
            }
            if of_options(&directory).is_live() && !graph.preprocessor.state(file, &[]).is_live() {
                reasons.push(reason(
                    ReasonKind::Include,
                    &path,
                    None,
                    "no live file includes it".to_owned(),
                    State::Inactive,
                ));
            }
        }
        _ => {}
    }
    for inclusion in inclusions.iter().take(MAX_INCLUDERS).filter(|_| depth < MAX_INCLUDERS) {
        add_reasons(graph, inclusion.includer, &[inclusion.guard], depth + 1, reasons);
        let (includer, state) = (
            graph.index.path(inclusion.includer),
            graph.preprocessor.state(inclusion.includer, &[inclusion.guard]),
        );
        reasons.push(reason(
            ReasonKind::Include,
            &includer,
            Some(inclusion.line),
            format!("includes {path}"),
            state,
        ));
    }
    let head = graph.index.head(file);
    for id in guards.iter().flat_map(|&guard| graph.index.guard_chain(file, guard)) {
        let (Some(guard), written) = (head.guard(id), graph.preprocessor.written(file, id)) else {
            continue;
        };
        let kind = if guard.is_branch { ReasonKind::Branch } else { ReasonKind::Directive };
        let text = if guard.is_branch && written.is_false() {
            "never reached, after a jump or a constant".to_owned()
        } else {
            written.to_string()
        };
        let own =
            reason(kind, &path, Some(guard.line), text, graph.preprocessor.own_state(file, id));
        if written.is_true() || reasons.contains(&own) {
            continue;
        }
        for (name, active) in graph.preprocessor.macros_tested_by(file, id) {
            let is_outside = is_absolute(&graph.index.path(active.file));
            let text = match &active.event.change {
                MacroChange::Object(body) | MacroChange::Function(body) if is_outside => {
                    format!("#define {name} {}", without_text(body))
                }
                MacroChange::Object(body) => format!("#define {name} {body}"),
                MacroChange::Function(text) => format!("#define {name}{text}"),
                MacroChange::Undefine => format!("#undef {name}"),
            };
            let when = condition_text(&active.holds)
                .filter(|_| !is_outside)
                .map_or(String::new(), |holds| format!(", if {holds}"));
            let (source, state) = (
                graph.index.path(active.file),
                graph.preprocessor.state_in_unit_of(file, (active.file, active.event.guard)),
            );
            reasons.push(reason(
                ReasonKind::Define,
                &source,
                Some(active.event.line),
                format!("{}{when}", text.trim_end()),
                state,
            ));
        }
        reasons.push(own);
    }
}

impl mortise_sdk::View for Explanation {
    fn view(&self) -> String {
        let place = |file: &str, line: Option<u32>| {
            line.map_or(file.to_owned(), |line| format!("{file}:{line}"))
        };
        let verdict = match self.state {
            State::Active => "is compiled",
            State::Maybe => "may be compiled",
            State::Inactive => "is not compiled",
        };
        let mut text = match &self.option {
            Some(option) => option.headline(),
            None => format!(
                "{} {verdict}.\nCondition: {}\n",
                place(&self.file, self.line),
                shortened(&self.condition.as_deref().unwrap_or("none"))
            ),
        };
        for reason in self.reasons.iter().take(MAX_SHOWN) {
            let mark = match reason.state {
                State::Active => "yes",
                State::Maybe => "?  ",
                State::Inactive => "NO ",
            };
            _ = writeln!(
                text,
                "  {mark} {}  {}",
                place(&reason.file, reason.line),
                shortened(&reason.text)
            );
        }
        if self.reasons.len() > MAX_SHOWN {
            _ = writeln!(text, "  … and {} more lines", self.reasons.len() - MAX_SHOWN);
        }
        text.extend(self.option.as_ref().map(OptionReport::files));
        match &self.enable_with {
            None => text += "No change of options was found that makes it live.",
            Some(changes) if changes.is_empty() => {}
            Some(changes) => {
                let changes: Vec<String> =
                    changes.iter().map(|(name, value)| format!("{name}={value}")).collect();
                _ = write!(text, "Enable with: {}", changes.join(" "));
            }
        }
        text
    }
}
