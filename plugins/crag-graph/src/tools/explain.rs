//! `explain_condition`.

use std::collections::BTreeMap;
use std::fmt::Write;

use mortise_compiler_flags::path::is_absolute;
use mortise_conditions::{Cond, Meaning, Solution, Value, solve};
use mortise_sdk::{Error, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::arguments::{Choice, Place};
use super::shapes::{condition_text, shortened, worth_showing};
use crate::config::Overrides;
use crate::config::secrets::without_text;
use crate::graph::{Listing, Mode, State, View};
use crate::index::postings::MacroChange;
use crate::index::{FileId, GuardId, build};
use crate::paths;
use crate::session::Session;

/// A change can bring in other headers, so a solution is checked, and mended this many times.
const MAX_ROUNDS: usize = 3;
const MAX_INCLUDERS: usize = 3;
const MAX_SHOWN: usize = 24;

#[derive(Deserialize, JsonSchema)]
pub struct Subject {
    /// A name, `Type.method`, `file:name` or `file:line`.
    func: Option<String>,
    /// In place of `func`: a source file.
    file: Option<String>,
    /// A line of `file`. Without it, the file as a whole.
    #[schemars(range(min = 1))]
    line: Option<u32>,
    #[serde(flatten)]
    choice: Choice,
    #[serde(flatten)]
    pub place: Place,
}

#[derive(Serialize, JsonSchema)]
pub struct Explanation {
    file: String,
    line: Option<u32>,
    /// False only if the config rules it out.
    active: bool,
    state: State,
    condition: Option<String>,
    reasons: Vec<Reason>,
    /// Overrides that make it live. Empty if it is; null if none were found.
    enable_with: Option<BTreeMap<String, String>>,
}

#[derive(PartialEq, Serialize, JsonSchema)]
struct Reason {
    kind: ReasonKind,
    file: String,
    line: Option<u32>,
    /// What this line requires, or what it does.
    text: String,
    /// Whether it holds, or takes place, under the config.
    state: State,
}

#[derive(Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum ReasonKind {
    Build,
    Include,
    Directive,
    Branch,
    Define,
}

pub fn explain(session: &Session, subject: &Subject) -> Result<Explanation> {
    let view = &*session.view(&subject.choice)?;
    let (file, line, guards) = locate(session, view, subject)?;
    let state = view.state(file, &guards);
    let mut reasons = Vec::new();
    add_reasons(view, file, &guards, 0, &mut reasons);
    view.report_causes(&view.residual(file, &guards));
    if view.config.is_blank() && state == State::Maybe {
        session.note(
            "No config is loaded, so this lists every option that it needs. To see which are off, pass config_path."
                .to_owned(),
        );
    }
    let enable_with = enabling_changes(view, file, &guards);
    let enable_with = enable_with.map(|changes| {
        changes.into_iter().map(|(name, setting)| (name, setting.value().to_string())).collect()
    });
    let condition = condition_text(&view.condition(file, &guards));
    Ok(Explanation {
        file: view.graph.path(file).to_string(),
        line,
        active: state.is_live(),
        state,
        condition,
        reasons,
        enable_with,
    })
}

fn locate(
    session: &Session,
    view: &View,
    subject: &Subject,
) -> Result<(FileId, Option<u32>, Vec<GuardId>)> {
    let root = session.workspace.root();
    let place = subject.func.as_deref().and_then(crate::paths::with_line);
    let asked = match place {
        Some((file, line)) => (None, Some(file), Some(line)),
        None => (subject.func.as_ref(), subject.file.as_deref(), subject.line),
    };
    match asked {
        (Some(func), file, None) => {
            let selection =
                view.select(&file.map_or(func.clone(), |file| format!("{file}:{func}")), root)?;
            let definitions = selection.definitions();
            let Some(&chosen) = worth_showing(view, &definitions, false).first() else {
                let mut constants = view.constants(&selection);
                constants.sort_by_key(|(file, event)| view.state(*file, &[event.guard]));
                if let Some((file, event)) = constants.first() {
                    return Ok((*file, Some(event.line), vec![event.guard]));
                }
                return Err(Error::invalid(format!(
                    "{func} is not defined in this workspace; ask about the file and line of a call to it"
                )));
            };
            for &other in definitions.iter().filter(|&&other| other != chosen).take(5) {
                let other = super::shapes::Function::new(view, other);
                session.note(format!(
                    "Also defined, and explained by file and line: {}",
                    other.headline()
                ));
            }
            let definition = view.definition(chosen);
            Ok((chosen.file, Some(definition.line), vec![definition.guard]))
        }
        (None, Some(given), line) => {
            let file = view.select_file(given, root)?;
            let path = view.graph.path(file);
            let Some(line) = line else { return Ok((file, None, Vec::new())) };
            let content = session.workspace.read(&path)?;
            let lines = mortise_sdk::outline::plain_source(&content)
                .trim_ascii_end()
                .split(|&byte| byte == b'\n')
                .count();
            if line as usize > lines {
                return Err(Error::invalid(format!(
                    "{path} has {lines} lines, so there is no line {line}"
                )));
            }
            Ok((file, Some(line), guards_on_line(view, file, line)))
        }
        _ => Err(Error::invalid("Give either func, or file and line.")),
    }
}

fn guards_on_line(view: &View, file: FileId, line: u32) -> Vec<GuardId> {
    let body = view.graph.body(file);
    let regions =
        body.regions.iter().filter(|region| (region.first_line..=region.last_line).contains(&line));
    let mut guards: Vec<GuardId> = regions.map(|region| region.guard).collect();
    // In `if (IS_ENABLED(A)) a();` the line is asked about for its call.
    let on_line: Vec<GuardId> =
        body.usages.iter().filter(|usage| usage.line == line).map(|usage| usage.guard).collect();
    guards.extend(on_line.first().filter(|first| on_line.iter().all(|guard| guard == *first)));
    guards.sort_unstable();
    guards.dedup();
    guards
}

fn add_reasons(
    view: &View,
    file: FileId,
    guards: &[GuardId],
    depth: usize,
    reasons: &mut Vec<Reason>,
) {
    let path = view.graph.path(file);
    let reason = |kind, file: &str, line, text, state| Reason {
        kind,
        file: file.to_owned(),
        line,
        text,
        state,
    };
    let of_options = |cond: &Cond| State::of(&view.resolve_options(cond, Mode::Configured));
    let inclusions = view.inclusions(file);
    match view.listing(file) {
        Listing::Listed(_) => {
            for line in view.graph.read(|tables| build::reasons(tables, &path)) {
                reasons.push(reason(
                    ReasonKind::Build,
                    &line.file,
                    Some(line.line),
                    line.condition.to_string(),
                    of_options(&line.condition),
                ));
            }
        }
        Listing::Unevaluated(system) => {
            let text = format!("{system} chooses the files, and is not evaluated");
            reasons.push(reason(ReasonKind::Build, &path, None, text, State::Maybe));
        }
        Listing::LeftOut(_) if inclusions.is_empty() => {
            let text = if view.config.database().is_some() {
                "the compile commands leave it out"
            } else {
                "no Kbuild list leads to it"
            };
            reasons.push(reason(
                ReasonKind::Build,
                &path,
                None,
                text.to_owned(),
                view.state(file, &[]),
            ));
        }
        _ if paths::is_header(&path) => {
            let directory = view.directory_condition(&path);
            if !directory.is_true() {
                reasons.push(reason(
                    ReasonKind::Build,
                    paths::directory(&path),
                    None,
                    directory.to_string(),
                    of_options(&directory),
                ));
            }
            if of_options(&directory).is_live() && !view.state(file, &[]).is_live() {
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
        add_reasons(view, inclusion.includer, &[inclusion.guard], depth + 1, reasons);
        let (includer, state) = (
            view.graph.path(inclusion.includer),
            view.state(inclusion.includer, &[inclusion.guard]),
        );
        reasons.push(reason(
            ReasonKind::Include,
            &includer,
            Some(inclusion.line),
            format!("includes {path}"),
            state,
        ));
    }
    let head = view.graph.head(file);
    for id in guards.iter().flat_map(|&guard| view.graph.guard_chain(file, guard)) {
        let (Some(guard), written) = (head.guard(id), view.written(file, id)) else { continue };
        let kind = if guard.is_branch { ReasonKind::Branch } else { ReasonKind::Directive };
        let text = if guard.is_branch && written.is_false() {
            "never reached, after a jump or a constant".to_owned()
        } else {
            written.to_string()
        };
        let own = reason(kind, &path, Some(guard.line), text, view.own_state(file, id));
        if written.is_true() || reasons.contains(&own) {
            continue;
        }
        for (name, standing) in view.macros_behind(file, id) {
            let is_outside = is_absolute(&view.graph.path(standing.file));
            let text = match &standing.event.change {
                MacroChange::Object(body) | MacroChange::Function(body) if is_outside => {
                    format!("#define {name} {}", without_text(body))
                }
                MacroChange::Object(body) => format!("#define {name} {body}"),
                MacroChange::Function(text) => format!("#define {name}{text}"),
                MacroChange::Undefine => format!("#undef {name}"),
            };
            let when = condition_text(&standing.holds)
                .filter(|_| !is_outside)
                .map_or(String::new(), |holds| format!(", if {holds}"));
            let (source, state) = (
                view.graph.path(standing.file),
                view.state_in_unit_of(file, (standing.file, standing.event.guard)),
            );
            reasons.push(reason(
                ReasonKind::Define,
                &source,
                Some(standing.event.line),
                format!("{}{when}", text.trim_end()),
                state,
            ));
        }
        reasons.push(own);
    }
}

fn enabling_changes(view: &View, file: FileId, guards: &[GuardId]) -> Option<Overrides> {
    let mut changes = Overrides::new();
    let mut changed: Option<View> = None;
    for _ in 0..=MAX_ROUNDS {
        let current = changed.as_ref().unwrap_or(view);
        let state = current.state(file, guards);
        if state == State::Active {
            return Some(changes);
        }
        let unset = || current.config.is_closed().then_some(Value::Off);
        let value_of = |name: &str| match current.config.is_hidden(name) {
            // The solver would offer the text as a name to set. Each solution is checked anyway.
            true => Some(Value::Text("0".into())),
            false => current.config.setting(name).map(|setting| setting.value()).or_else(unset),
        };
        let needs = current.needs_to_be_compiled(file, guards);
        // Setting the option that a macro is derived from is better than setting the macro.
        let by_options = needs.resolve(&mut |name: &str| {
            let is_derived = !name.starts_with("CONFIG_")
                && current.config.setting(name).is_none()
                && current.is_macro_name(name);
            vec![(Cond::True, if is_derived { Meaning::Undefined } else { Meaning::Free })]
        });
        // Failing both, an override can stand in for a header's `#define`.
        let of_macro = |name: &str| value_of(name).filter(|_| !current.is_macro_name(name));
        let changes_for =
            |needs: &Cond, value_of: &dyn Fn(&str) -> Option<Value>| match solve(needs, value_of) {
                Solution::Changes(changes) => Some(changes),
                Solution::Impossible | Solution::Undecided => None,
            };
        let more = changes_for(&by_options, &value_of)
            .or_else(|| changes_for(&needs, &value_of))
            .or_else(|| changes_for(&current.condition(file, guards), &of_macro))?;
        if more.is_empty() {
            return state.is_live().then_some(changes);
        }
        changes.extend(more.into_iter().map(|(name, value)| (name, value.into())));
        changed = Some(View::new(view.graph.clone(), view.config.with_overrides(changes.clone())));
    }
    None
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
        let mut text = format!(
            "{} {verdict}.\nCondition: {}\n",
            place(&self.file, self.line),
            shortened(&self.condition.as_deref().unwrap_or("none"))
        );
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
