//! Applies the tree's Kconfig to a config: it completes a fragment, and follows overrides.

use std::collections::BTreeSet;
use std::rc::Rc;

use mortise_conditions::{Cond, States};
use mortise_kconfig::{
    Assignments, Certainty, Configuration, Dialect, Model, Project, SymbolId, Tristate, Type, Value,
};
use rustc_hash::FxHashMap;

use super::{Config, ConfigFile, Setting};
use crate::index::IndexReader;
use crate::paths::join;

/// This many of the assignments that Kconfig overrules are explained.
const MAX_EXPLAINED: usize = 20;

/// What Kconfig adds to a config.
#[derive(Default)]
pub struct Resolution {
    /// Settings that take the place of the file's.
    pub(super) settings: FxHashMap<String, Setting>,
    /// Whether Kconfig has completed a fragment.
    pub is_resolved: bool,
    /// Whether that has decided every option, so that one that is not among the settings is off.
    pub(super) is_complete: bool,
    /// The options whose values rest on a test of the toolchain.
    pub assumed: BTreeSet<String>,
    /// The options whose values rest on something that cannot be guessed.
    pub unknown: BTreeSet<String>,
    /// What to say when the config is loaded.
    pub warnings: Vec<String>,
    /// What to say in every answer, about overrides that Kconfig would not allow.
    pub notes: Vec<String>,
    pub(crate) project: Option<Rc<Project>>,
    /// The new name of each option that was renamed.
    renamed: FxHashMap<String, String>,
    configuration: Option<Rc<Configuration>>,
}

pub fn macro_name(model: &Model, id: SymbolId) -> String {
    format!("CONFIG_{}", model.name(id))
}

pub fn setting_of(model: &Model, id: SymbolId, value: &Value) -> Setting {
    let kind = model.kind(id);
    match (&value.text, value.tristate) {
        (Some(text), _) if kind == Type::String && model.has_raw_strings => {
            Setting::Text(format!("\"{text}\"").into())
        }
        (Some(text), _) if kind == Type::String => {
            Setting::Text(format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"")).into())
        }
        (Some(text), _)
            if kind == Type::Hex
                && !text.is_empty()
                && !text.starts_with("0x")
                && !text.starts_with("0X") =>
        {
            Setting::Text(format!("0x{text}").into())
        }
        (Some(text), _) => Setting::Text(text.clone()),
        (None, Tristate::Yes) => Setting::Text("1".into()),
        (None, Tristate::Module) => Setting::Module,
        (None, Tristate::No) => Setting::Off,
    }
}

fn value_of(model: &Model, id: SymbolId, setting: &Setting) -> Value {
    let kind = model.kind(id);
    let is_logical = kind.is_logical() || kind == Type::Undeclared;
    match setting {
        Setting::Off => Value::default(),
        Setting::Module => Tristate::Module.into(),
        Setting::Text(text) if is_logical && (&**text == "1" || kind.is_logical()) => {
            Tristate::from(&**text != "0").into()
        }
        Setting::Text(text) => match text.strip_prefix('"').and_then(|it| it.strip_suffix('"')) {
            Some(inner) if model.has_raw_strings => Value::of_text(inner),
            Some(inner) => Value::of_text(&inner.replace("\\\"", "\"").replace("\\\\", "\\")),
            None => Value::of_text(text),
        },
    }
}

/// An option is named with or without `CONFIG_`.
pub fn find_option(model: &Model, name: &str) -> Option<SymbolId> {
    model.find_macro(name).or_else(|| model.find(name))
}

/// Writes assignments as a config would: `CONFIG_A=y CONFIG_N=8`.
fn written(model: &Model, changes: &[(SymbolId, Value)]) -> String {
    let each =
        changes.iter().map(|(id, value)| format!("{}={}", macro_name(model, *id), value.as_str()));
    each.collect::<Vec<_>>().join(" ")
}

impl Config {
    /// Applies Kconfig, if the tree has one and it has anything to add.
    pub fn resolved(mut self, index: &IndexReader) -> Self {
        let is_needed =
            !self.overrides.is_empty() || self.file.as_ref().is_some_and(|it| it.has_fragment);
        let mut resolution = Resolution::default();
        if is_needed && let Some((project, model)) = self.model(index) {
            // A string is given without its quotes.
            for (name, setting) in &mut self.overrides {
                if let Some(id) =
                    find_option(&model, name).filter(|&id| model.kind(id) == Type::String)
                    && *setting != Setting::Off
                {
                    *setting = setting_of(&model, id, &value_of(&model, id, setting));
                }
            }
            match self.file.as_deref().filter(|_| self.has_target(index, &project)) {
                Some(file) => self.resolve(index, file, &project, &model, &mut resolution),
                None => self.follow_selects(&model, &mut resolution),
            }
            resolution.project = Some(project);
        }
        self.resolution = Rc::new(resolution);
        self
    }

    /// The tree's Kconfig for this config's target, or for all targets if it has none. A config
    /// that has no options, such as a compilation database alone, has no Kconfig.
    pub fn model(&self, index: &IndexReader) -> Option<(Rc<Project>, Rc<Model>)> {
        let project = match &self.file {
            Some(file) if !file.has_family("CONFIG_") => return None,
            Some(file) => file.source.project(index)?,
            None => index.kconfig_project(&index.externals.root())?,
        };
        index.kconfig_model(&project, self.file.as_ref().and_then(|it| it.target.as_deref()))
    }

    fn has_target(&self, index: &IndexReader, project: &Project) -> bool {
        project.target.is_some() || project.targets(&index.trees()).is_empty()
    }

    /// Kconfig's view of this config, with its overrides. It is `None` unless a file gives all that
    /// Kconfig needs.
    pub fn configuration(&self, index: &IndexReader) -> Option<Rc<Configuration>> {
        self.resolution.configuration.clone().or_else(|| {
            let (project, model) = self.model(index)?;
            let file = self
                .file
                .as_deref()
                .filter(|it| it.has_whole && self.has_target(index, &project))?;
            Some(Rc::new(as_written(index, file, &project, &model)))
        })
    }

    fn forced(&self, model: &Model) -> FxHashMap<SymbolId, Value> {
        let entry = |(name, setting): (&String, &Setting)| {
            find_option(model, name).map(|id| (id, value_of(model, id, setting)))
        };
        self.overrides.iter().filter_map(entry).collect()
    }

    /// With no values for the other options, only a `select` without a condition is certain.
    fn follow_selects(&self, model: &Model, resolution: &mut Resolution) {
        let in_file = self.file.iter().flat_map(|it| &it.defines);
        let is_built_in =
            |(name, _): &(&String, &Setting)| self.setting(name) == Some(Setting::Text("1".into()));
        let on = in_file
            .chain(&self.overrides)
            .filter(is_built_in)
            .filter_map(|(name, _)| find_option(model, name));
        let selected = model.always_selected_by(&on.collect::<Vec<_>>()).into_iter();
        resolution
            .settings
            .extend(selected.map(|id| (macro_name(model, id), Setting::Text("1".into()))));
        if self.file.as_ref().is_some_and(|it| !it.has_whole) {
            let what = if model.dialect == Dialect::Zephyr { "board" } else { "architecture" };
            resolution.warnings.push(format!(
                "it does not say which {what} it is for, so Kconfig cannot complete it. Pass target, or list it after a defconfig"
            ));
        }
    }

    fn resolve(
        &self,
        index: &IndexReader,
        file: &ConfigFile,
        project: &Project,
        model: &Rc<Model>,
        resolution: &mut Resolution,
    ) {
        let base = as_written(index, file, project, model);
        let mut assignments =
            if file.has_fragment { base.assignments.clone() } else { base.saved() };
        let forced = self.forced(model);
        assignments.forced = forced.clone();
        let result = Configuration::new(model.clone(), assignments.clone());
        let has_other_options = assignments.has_other_options;
        (resolution.is_resolved, resolution.is_complete) =
            (file.has_fragment, file.has_fragment && !has_other_options);

        for id in model.options() {
            let value = result.value(id);
            // A whole config is taken as it is, apart from what the overrides change.
            if !file.has_fragment && value.is_same(&base.value(id)) {
                continue;
            }
            let (name, setting) = (macro_name(model, id), setting_of(model, id, &value));
            match value.certainty {
                Certainty::Unknown => _ = resolution.unknown.insert(name),
                _ if setting == Setting::Off
                    && resolution.is_complete
                    && value.certainty == Certainty::Certain => {}
                certainty => {
                    resolution
                        .assumed
                        .extend((certainty == Certainty::Assumed).then(|| name.clone()));
                    resolution.settings.insert(name, setting);
                }
            }
        }
        if file.has_fragment {
            resolution.warnings.extend(model.warnings.iter().map(|it| index.without_root(it)));
            add_overruled(file, &base, resolution);
            // Kconfig passes over a name without its prefix, and a user still means it.
            let others = file.defines.iter().filter(|(name, _)| !name.starts_with("CONFIG_"));
            resolution.settings.extend(others.map(|(name, it)| (name.clone(), it.clone())));
        }
        let renames = project.renames(&index.trees()).into_iter();
        for (old, new) in renames.filter(|(old, _)| model.find_macro(old).is_none()) {
            let setting = resolution.settings.get(&new).cloned();
            resolution.settings.extend(setting.map(|it| (old.clone(), it)));
            if resolution.unknown.contains(&new) {
                resolution.unknown.insert(old.clone());
            }
            resolution.renamed.insert(old, new);
        }
        if !forced.is_empty() {
            assignments.forced.clear();
            forced.iter().for_each(|(&id, value)| assignments.write(id, value.clone()));
            resolution.notes = forbidden(&Configuration::new(model.clone(), assignments), &forced);
        }
        resolution.configuration = Some(Rc::new(result));
    }
}

/// Evaluates Kconfig for the file alone.
fn as_written(
    index: &IndexReader,
    file: &ConfigFile,
    project: &Project,
    model: &Rc<Model>,
) -> Configuration {
    let mut assignments = Assignments::default();
    let is_on = |(name, setting): &(&String, &Setting)| {
        **setting != Setting::Off && name.starts_with("CONFIG_")
    };
    let renames: FxHashMap<String, String> = project.renames(&index.trees()).into_iter().collect();
    let (declared, undeclared): (Vec<_>, Vec<_>) = file
        .defines
        .iter()
        .filter(is_on)
        .partition(|(name, _)| model.find_macro(name).is_some() || renames.contains_key(*name));
    // The workspace may be one directory of a larger tree, whose Kconfig has the other options.
    assignments.has_other_options = model.lacks_files
        || (undeclared.len() > declared.len() && (file.has_whole || !model.has_main_menu));

    if file.has_whole {
        for id in model.options() {
            assignments.recorded.insert(id, Value::default());
            if !file.has_fragment && model.kind(id).is_logical() {
                assignments.write(id, Value::default());
            }
        }
    }
    let mut names: Vec<&String> =
        if file.has_fragment { file.order.iter().collect() } else { file.defines.keys().collect() };
    names.retain(|it| file.defines.contains_key(*it));
    for name in names {
        let new = renames.get(name).filter(|_| model.find_macro(name).is_none()).unwrap_or(name);
        let Some(id) = new
            .trim_start_matches('!')
            .strip_prefix("CONFIG_")
            .and_then(|it| model.find_mentioned(it))
        else {
            continue;
        };
        let mut value = value_of(model, id, &file.defines[name]);
        if new.starts_with('!') {
            value.tristate = value.tristate.negated();
        }
        if !model.has_prompt(id) || (file.has_whole && !file.has_fragment) {
            assignments.recorded.insert(id, value.clone());
        } else {
            assignments.recorded.remove(&id);
        }
        if model.kind(id).is_logical() || model.kind(id) == Type::Undeclared || value.text.is_some()
        {
            assignments.write(id, value);
        }
    }
    let first = Configuration::new(model.clone(), assignments.clone());
    if !file.has_whole {
        return first;
    }
    // A test that the file's own run never reached has no recorded result.
    assignments.recorded.retain(|&id, _| first.took_record(id));
    Configuration::new(model.clone(), assignments)
}

/// Warns of each line of a fragment that has no effect, as `make` does.
fn add_overruled(file: &ConfigFile, result: &Configuration, resolution: &mut Resolution) {
    let model = &result.model;
    let is_lost = |&id: &SymbolId| {
        let (wanted, value) = (result.assignments.written(id), result.value(id));
        !result.is_outvoted(id)
            && wanted.is_some_and(|it| !it.is_same(&value))
            && model.kind(id) != Type::Undeclared
            && value.certainty != Certainty::Unknown
    };
    let lost = result.assignments.written_options().into_iter().filter(is_lost);
    for id in lost.filter(|_| !file.has_whole).take(MAX_EXPLAINED) {
        let now = if model.kind(id).is_logical() {
            format!("is {}", result.value(id).as_str())
        } else {
            "has another value".to_owned()
        };
        resolution.warnings.push(format!(
            "{} {now}, and not what the config says, because {}",
            macro_name(model, id),
            result.cause(id)
        ));
    }
    let is_undeclared = |name: &&String| {
        name.starts_with("CONFIG_")
            && model.find_macro(name).is_none()
            && file.defines[*name] != Setting::Off
    };
    let names: Vec<&str> = file.order.iter().filter(is_undeclared).map(String::as_str).collect();
    if resolution.is_complete && model.dialect != Dialect::EspIdf && !names.is_empty() {
        let more =
            if names.len() > 5 { format!(" and {} more", names.len() - 5) } else { String::new() };
        resolution.warnings.push(format!(
            "no Kconfig file declares {}{more}, which is left off",
            names[..names.len().min(5)].join(", ")
        ));
    }
}

/// A note for each override that Kconfig would undo. `natural` has them as ordinary assignments.
fn forbidden(natural: &Configuration, forced: &FxHashMap<SymbolId, Value>) -> Vec<String> {
    let model = &natural.model;
    let mut undone: Vec<_> = forced
        .iter()
        .filter(|(id, it)| {
            !natural.value(**id).is_same(it) && natural.value(**id).certainty != Certainty::Unknown
        })
        .collect();
    undone.sort_by_key(|(id, _)| **id);
    let note = |(&id, value): (&SymbolId, &Value)| {
        let states = match (&value.text, value.tristate) {
            (Some(_), _) => States::DEFINED,
            (None, Tristate::Yes) => States::ONE,
            (None, Tristate::Module) => States::MODULE,
            (None, Tristate::No) => States::OFF,
        };
        let mut changes = natural
            .changes_for(&Cond::is(macro_name(model, id), states), &|_| true)
            .unwrap_or_default();
        changes.retain(|(other, _)| *other != id);
        let advice = if changes.is_empty() {
            String::new()
        } else {
            format!(" A real config needs {}.", written(model, &changes))
        };
        format!(
            "{} is applied as asked, but Kconfig would undo it, because {}.{advice}",
            written(model, &[(id, value.clone())]),
            natural.cause(id)
        )
    };
    undone.into_iter().take(5).map(note).collect()
}

impl Resolution {
    /// Whether Kconfig has given this option a number, which may be 1 without meaning `y`.
    pub fn is_number(&self, name: &str) -> bool {
        let name = self.renamed.get(name).map_or(name, String::as_str);
        let model = self.configuration.as_ref().map(|it| &it.model);
        model.is_some_and(|it| {
            it.find_macro(name).is_some_and(|id| matches!(it.kind(id), Type::Int | Type::Hex))
        })
    }

    /// The directory of Zephyr's board, if one is chosen.
    pub(crate) fn board_directory(&self, index: &IndexReader, config: &Config) -> Option<String> {
        let file = config.file.as_ref()?;
        let chosen =
            || file.source.project(index)?.for_target(&index.trees(), file.target.as_deref());
        let directory =
            self.project.as_deref().cloned().or_else(chosen)?.board_directory()?.to_owned();
        Some(join("", &directory))
    }
}
