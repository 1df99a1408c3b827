//! Chooses the components of a build. ESP-IDF does that before there is a config, by running each
//! list up to `idf_component_register` with every option off.

use std::collections::BTreeMap;

use mortise_conditions::{Cond, Meaning};
use mortise_kbuild::Tree;
use mortise_make::Value;
use mortise_text::path;

use super::discovery::{self, Found};
use super::{BOOTLOADER, COMMON_PROPERTY, EARLY, MANIFEST, Program};
use crate::machine::{Machine, word};
use crate::{Build, Sdk, Setting};

/// The components that every other requires without saying so, in any version.
const COMMON: &str = "cxx esp_libc newlib freertos esp_hw_support heap log soc hal esp_rom \
                      esp_common esp_system esp_stdio";

pub struct Component {
    pub directory: String,
    /// Whether it is in the build. No option decides that, but it may be unknown.
    pub is_built: Cond,
}

/// A component's name, and whether it is sure to be required.
type Requirement = (String, bool);

/// Every component that was found, by its name.
pub fn components(tree: &dyn Tree, program: Program) -> BTreeMap<String, Component> {
    let Program { base, application, .. } = program;
    let setting = |_: &str| Setting::Unset;
    let build = Build { sdk: Sdk::EspIdf, base, application, board: None, setting: &setting };
    let mut machine = Machine::new(tree, &build);
    super::run_project(&mut machine, program);
    machine.set_texts(&[(EARLY, "1")]);
    let found = discovery::find(&machine, &program.directory(), program.chip);
    let mut selection = Selection { machine, program, found, reached: BTreeMap::new(), gap: None };

    let mut pending = selection.roots();
    while let Some((name, is_sure)) = pending.pop() {
        let Some(name) = selection.resolve(&name) else { continue };
        if selection.reached.get(&name).is_none_or(|it| is_sure && *it == Some(false)) {
            let required = selection.requirements_of(&name);
            selection.reached.insert(name, required.is_some().then_some(is_sure));
            pending.extend(required.into_iter().flatten().map(|(it, sure)| (it, sure && is_sure)));
        }
    }

    let Selection { found, reached, gap, .. } = selection;
    let component = |(name, Found { directory, .. }): (String, Found)| {
        let is_built = match (reached.get(&name), &gap) {
            (Some(Some(true)), _) => Cond::True,
            (Some(Some(false)), _) => Cond::Unknown(format!("required({name})").into()),
            (None, Some(gap)) => Cond::Unknown(format!("{gap} requires {name}").into()),
            (Some(None) | None, _) => Cond::False,
        };
        (name, Component { directory, is_built })
    };
    found.into_iter().map(component).collect()
}

struct Selection<'a> {
    machine: Machine<'a>,
    program: Program<'a>,
    found: BTreeMap<String, Found>,
    /// Whether each is sure to be required, or `None` if it does not register itself.
    reached: BTreeMap<String, Option<bool>>,
    /// The first thing in the build whose requirements could not be read.
    gap: Option<String>,
}

impl Selection<'_> {
    /// The components from which the requirements are followed.
    fn roots(&self) -> Vec<Requirement> {
        let listed = |name: &str| self.names_in(&self.machine.variable(name).unwrap_or_default());
        let mut chosen = listed("COMPONENTS");
        if chosen.is_empty() {
            chosen = match self.machine.is_true("MINIMAL_BUILD").is_true() {
                true => vec![("main".to_owned(), true)],
                false => self.found.keys().map(|it| (it.clone(), true)).collect(),
            };
        }
        let excluded: BTreeMap<_, _> = listed("EXCLUDE_COMPONENTS").into_iter().collect();
        chosen.retain_mut(|(name, is_sure)| {
            *is_sure &= !excluded.contains_key(name);
            excluded.get(name) != Some(&true)
        });
        let mut common = self.machine.variable(COMMON_PROPERTY).unwrap_or_else(|| word(COMMON));
        common.append(word(match self.program.architecture() {
            Some("") => "linux",
            known => known.unwrap_or("xtensa riscv"),
        }));
        chosen.extend(self.names_in(&common));
        // The SDK passes over a name that is not there, but one that was not evaluated may be.
        chosen.retain(|(name, _)| self.found.contains_key(name) || name.contains("$("));
        chosen
    }

    /// The names in a list, with every option off.
    fn names_in(&self, list: &Value) -> Vec<Requirement> {
        let mut names = Vec::new();
        for item in list.words() {
            let holds = self.without_config(&item.condition);
            let parts = item.text.split_whitespace().filter(|_| !holds.is_false());
            names.extend(parts.map(|it| (it.to_owned(), holds.is_true())));
        }
        names
    }

    fn without_config(&self, condition: &Cond) -> Cond {
        condition.resolve(&mut |name: &str| {
            let is_on = name == BOOTLOADER && self.program.is_bootloader;
            vec![(Cond::True, if is_on { Meaning::Object("1".into()) } else { Meaning::Undefined })]
        })
    }

    /// The component that a requirement means, with or without a namespace.
    fn resolve(&mut self, written: &str) -> Option<String> {
        let name = written.rsplit("::").next().unwrap_or(written).replace('/', "__");
        let plain = name.split_once("__").map_or(&*name, |(_, it)| it);
        let found = [&*name, plain, &format!("espressif__{plain}")]
            .iter()
            .find_map(|it| self.found.get_key_value(*it))
            .map(|(it, _)| it.clone());
        // Without the SDK, most names are its own, and those require nothing of the project.
        if found.is_none() && (self.program.base.is_some() || written.contains("$(")) {
            self.gap.get_or_insert_with(|| written.to_owned());
        }
        found
    }

    /// Returns `None` if the list ends without registering its component.
    fn requirements_of(&mut self, name: &str) -> Option<Vec<Requirement>> {
        let Found { directory, dependencies } = &self.found[name];
        super::run_component(&mut self.machine, name, directory);
        let record = std::mem::take(&mut self.machine.record);
        let is_registered = !self.without_config(&record.registered).is_false();
        let can_register = || {
            let list = self.machine.tree.read(&path::join(directory, "CMakeLists.txt"));
            mortise_text::decode(&list.unwrap_or_default()).contains("idf_component_register")
        };
        if !is_registered && record.doubts.is_empty() && can_register() {
            return None;
        }
        if dependencies.is_none() {
            self.gap.get_or_insert_with(|| format!("the invalid {MANIFEST} of {name}"));
        } else if !is_registered {
            self.gap.get_or_insert_with(|| name.to_owned());
        }
        let managed = dependencies.iter().flatten().filter(|it| it.is_required);
        let mut all = self.names_in(&record.requirements);
        all.extend(managed.map(|it| (it.name.clone(), it.applies.is_true())));
        Some(all)
    }
}
