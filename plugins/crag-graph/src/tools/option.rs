//! `explain_condition` for an option: its value, why it has it, and the files that hang on it.

use std::fmt::Write;

use crag_graph_core::config::resolve::{find_option, macro_name, setting_of};
use crag_graph_core::config::{self, Overrides, Setting, secrets};
use crag_graph_core::graph::CallGraph;
use crag_graph_core::index::FileId;
use crag_graph_core::index::postings::Tested;
use crag_graph_core::preprocessor::State;
use crag_graph_core::{Error, ErrorKind, Result};
use mortise_conditions::{Cond, States};
use mortise_kconfig::{Assignments, Certainty, Configuration, ReasonKind as Kind, SymbolId};
use mortise_text::suggest::similar_symbols;
use schemars::JsonSchema;
use serde::Serialize;

use super::arguments::listed_at_most;
use super::explain::{Explanation, Reason, ReasonKind, written, written_changes};
use super::shapes::counted;

const MAX_FILES: usize = 12;
/// Of the options that could select it and do not, this many are listed.
const MAX_IDLE_SELECTORS: usize = 8;

#[derive(Default, Serialize, JsonSchema)]
pub struct OptionReport {
    name: String,
    /// `y`, `m`, `n` or its text. Null if the config does not decide it.
    value: Option<String>,
    /// Why it has that value.
    cause: Option<String>,
    /// The options whose `select` is in force.
    selected_by: Vec<String>,
    /// The sources whose build condition tests it.
    files_built: Vec<String>,
    total_files_built: usize,
    /// The files that test it in an `#if` or an `if`.
    files_testing: Vec<String>,
    total_files_testing: usize,
}

/// Whether Kconfig declares this name, as written with its prefix.
pub fn is_declared(graph: &CallGraph, name: &str) -> bool {
    name.starts_with("CONFIG_")
        && graph.config().model(&graph.index).is_some_and(|(_, it)| it.find_macro(name).is_some())
}

pub fn explain(graph: &CallGraph, given: &str) -> Result<Explanation> {
    let (config, index, given) = (graph.config(), &graph.index, given.trim());
    let given = given.split_once('=').map_or(given, |(name, _)| name);
    let model = config.model(index).map(|(_, model)| model);
    let id = model.as_ref().and_then(|it| find_option(it, given));
    if id.is_none() && config.setting(given).is_none() && !config::is_option(index, config, given) {
        let names = model.iter().flat_map(|it| it.options().map(|id| it.name(id)));
        let hint = match &similar_symbols(given.trim_start_matches("CONFIG_"), names)[..] {
            [] => config::suggest_options(index, given),
            near => format!(" Did you mean CONFIG_{}?", near.join(", CONFIG_")),
        };
        return Err(Error::new(
            ErrorKind::NotFound,
            format!("No Kconfig file declares {given}, and no condition mentions it.{hint}"),
        ));
    }
    let is_bare = !given.starts_with("CONFIG_")
        && index.postings::<Tested>(given).is_empty()
        && config.in_file(given).is_none();
    let name = match model.as_ref().zip(id) {
        Some((model, id)) => macro_name(model, id),
        None if is_bare => format!("CONFIG_{given}"),
        None => given.to_owned(),
    };
    let setting = config
        .setting(&name)
        .or_else(|| (config.is_closed() && !config.is_unknown(&name)).then_some(Setting::Off));
    let state = setting.as_ref().map_or(State::Maybe, |it| {
        if *it == Setting::Off { State::Inactive } else { State::Active }
    });
    let is_number = model.as_ref().zip(id).is_some_and(|(it, id)| !it.kind(id).is_logical());
    let mut report = OptionReport {
        value: setting.as_ref().map(|it| match it {
            _ if config.is_hidden(&name) => secrets::HIDDEN.to_owned(),
            other => written(graph, &name, other),
        }),
        name,
        ..OptionReport::default()
    };
    add_files(graph, &mut report);

    let mut explanation = Explanation::of_state(state);
    let configuration = config.configuration(index);
    if let Some((model, id)) = model.zip(id) {
        let origin = model.origins(id).next();
        (explanation.file, explanation.line) =
            origin.map_or_else(Default::default, |it| (index.shortened(&it.file), Some(it.line)));
        let is_evaluated = configuration.is_some();
        let shown = configuration
            .clone()
            .unwrap_or_else(|| Configuration::new(model.clone(), Assignments::default()).into());
        add_reasons(graph, &shown, id, is_evaluated, &mut report, &mut explanation.reasons);
        let is_as_kconfig_says = setting == Some(setting_of(&model, id, &shown.value(id)));
        report.cause = match &setting {
            None if is_evaluated => Some(
                "it rests on something that Kconfig's files do not give, such as a devicetree"
                    .to_owned(),
            ),
            _ if !is_evaluated => None,
            _ if is_as_kconfig_says => Some(shown.cause(id)),
            _ => Some("the config is whole, and is taken as it is".to_owned()),
        };
    }
    if state != State::Active {
        let goal = Cond::is(
            report.name.as_str(),
            if is_number { States::DEFINED } else { States::ENABLED },
        );
        let changes: Option<Overrides> = graph.preprocessor.changes_for_options(&goal);
        explanation.enable_with = changes.map(|it| written_changes(graph, it));
    }
    Ok(Explanation { option: Some(report), ..explanation })
}

fn add_files(graph: &CallGraph, report: &mut OptionReport) {
    let (name, index) = (&report.name, &graph.index);
    let bare = name.trim_start_matches("CONFIG_");
    let mut spellings = vec![name.clone(), format!("{name}_MODULE"), format!("ENABLE_{bare}")];
    if graph.preprocessor.build().tops.iter().any(|it| it.has_stages) {
        spellings.push(bare.trim_start_matches(graph.config().stage().prefix()).to_owned());
    }
    let tested = spellings.iter().flat_map(|it| {
        index.postings::<Tested>(it).iter().map(|(file, _)| *file).collect::<Vec<_>>()
    });
    let paths = |mut files: Vec<FileId>| {
        files.sort_by_cached_key(|&it| index.order_of(it));
        files.dedup();
        (
            files
                .iter()
                .take(listed_at_most(MAX_FILES))
                .map(|&it| index.path(it).to_string())
                .collect(),
            files.len(),
        )
    };
    let (built, tested) =
        (paths(graph.preprocessor.sources_testing(name)), paths(tested.collect()));
    (report.files_built, report.total_files_built) = built;
    (report.files_testing, report.total_files_testing) = tested;
}

/// Unless `is_evaluated`, the configuration is only a stand-in, and its values are left out.
fn add_reasons(
    graph: &CallGraph,
    configuration: &Configuration,
    id: SymbolId,
    is_evaluated: bool,
    report: &mut OptionReport,
    reasons: &mut Vec<Reason>,
) {
    let (mut found, mut idle) = (configuration.reasons(id, is_evaluated), 0);
    found.sort_by_key(|it| it.by.is_some() && !it.holds.is_on());
    for reason in found {
        let state = match (reason.holds.certainty, reason.holds.is_on()) {
            _ if !is_evaluated => State::Maybe,
            (Certainty::Unknown, _) => State::Maybe,
            (_, true) => State::Active,
            (_, false) => State::Inactive,
        };
        if let Some(by) =
            reason.by.filter(|_| reason.kind == Kind::Select && state == State::Active)
        {
            report.selected_by.push(macro_name(&configuration.model, by));
        }
        idle += usize::from(reason.by.is_some() && state != State::Active);
        if idle > listed_at_most(MAX_IDLE_SELECTORS) {
            break;
        }
        let kind = match reason.kind {
            Kind::Depends | Kind::Range => ReasonKind::Depends,
            Kind::Prompt => ReasonKind::Prompt,
            Kind::Default => ReasonKind::Default,
            Kind::Select | Kind::Imply => ReasonKind::Select,
        };
        let file = graph.index.shortened(&reason.origin.file);
        reasons.push(Reason {
            kind,
            file,
            line: Some(reason.origin.line),
            text: reason.text,
            state,
        });
    }
}

impl OptionReport {
    pub fn headline(&self) -> String {
        let cause = self.cause.as_ref().map_or(String::new(), |it| format!(", because {it}"));
        match &self.value {
            Some(value) => format!("{}={value}{cause}.\n", self.name),
            None => format!("The config does not decide {}{cause}.\n", self.name),
        }
    }

    pub fn files(&self) -> String {
        let mut text = String::new();
        for (verb, files, total) in [
            ("decides the build of", &self.files_built, self.total_files_built),
            ("is tested in", &self.files_testing, self.total_files_testing),
        ] {
            let rest = if total > files.len() { ", …" } else { "" };
            if total > 0 {
                _ = writeln!(
                    text,
                    "It {verb} {}: {}{rest}",
                    counted(total, "file"),
                    files.join(", ")
                );
            }
        }
        text
    }
}
