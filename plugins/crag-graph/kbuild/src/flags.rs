//! Compiler flags from Kbuild's variables, and the sets that files share.

use mortise_compiler_flags::{Flag as Argument, is_identifier, wants_value};
use mortise_conditions::Cond;
use mortise_make::{Machine, Origin, Value, compiler_flags, stem};
use mortise_text::path;
use rustc_hash::FxHashMap;

use crate::files::is_in_tree;
use crate::scope::Project;
use crate::{ANY_NAME, Effect, Flag, unknown};

#[derive(Default)]
pub struct FlagSets(FxHashMap<Vec<Flag>, u32>);

impl FlagSets {
    /// Returns the index of the set, or `None` if it is empty.
    pub fn intern(&mut self, flags: Vec<Flag>) -> Option<u32> {
        let next = self.0.len() as u32;
        (!flags.is_empty()).then(|| *self.0.entry(flags).or_insert(next))
    }

    pub fn into_vec(self) -> Vec<Vec<Flag>> {
        let mut sets: Vec<_> = self.0.into_iter().collect();
        sets.sort_by_key(|(_, index)| *index);
        sets.into_iter().map(|(flags, _)| flags).collect()
    }
}

/// Collects the flags from each of these variables that the makefile has set.
pub fn of_variables(machine: &mut Machine, project: &Project, names: &[&str]) -> Vec<Flag> {
    let mut flags = Vec::new();
    for name in names {
        if machine.is_assigned(name) {
            flags.extend(of_value(&machine.value(name), project));
        }
    }
    flags
}

pub fn of_directory(machine: &mut Machine, project: &Project) -> Vec<Flag> {
    let names =
        ["KBUILD_CPPFLAGS", "KBUILD_CFLAGS", "CPPFLAGS", "CFLAGS", "ccflags-y", "EXTRA_CFLAGS"];
    // Old Kbuild, which BusyBox copied, compiles with `CFLAGS`. Linux's ignores it.
    let is_used = |name: &&str| !matches!(*name, "CPPFLAGS" | "CFLAGS") || project.is_busybox;
    let names: Vec<&str> = names.into_iter().filter(is_used).collect();
    let mut flags = of_variables(machine, project, &names);
    flags.extend(removed(of_variables(machine, project, &["ccflags-remove-y"])));
    flags
}

/// The flags of one object. All paths are relative to the workspace.
pub fn of_object(
    machine: &mut Machine,
    project: &Project,
    directory: &str,
    object: &str,
    needed_by: &[String],
) -> Vec<Flag> {
    let relative = object.strip_prefix(directory).unwrap_or(object).trim_start_matches('/');
    // Before Linux 5.4 the name had no directory.
    let mut named = |prefix: &str| {
        let names = [relative, path::split(object).1].map(|name| [prefix, name].concat());
        let name = names.iter().find(|name| machine.is_assigned(name));
        name.map_or(Vec::new(), |name| of_variables(machine, project, &[name]))
    };
    let mut flags = named("CFLAGS_");
    flags.extend(removed(named("CFLAGS_REMOVE_")));
    for variable in &machine.target_variables {
        if matches!(&*variable.name, "KBUILD_CFLAGS" | "ccflags-y" | "EXTRA_CFLAGS" | "c_flags") {
            let targets = variable.targets.words().iter();
            let own = targets.filter(|target| {
                let pattern = project.locate(&target.text);
                let mut chain = needed_by.iter().map(String::as_str).chain([object]);
                chain.any(|path| stem(&pattern, path).is_some())
            });
            let applies = Cond::any(own.map(|target| target.condition.clone()));
            flags.extend(of_value(&variable.value.clone().under(&applies), project));
        }
    }
    flags
}

/// The flags of a host program's file. `object` is relative to the workspace.
pub fn of_host_program(machine: &mut Machine, project: &Project, object: &str) -> Vec<Flag> {
    let own = format!("HOSTCFLAGS_{}", path::split(object).1);
    of_variables(machine, project, &["HOST_EXTRACFLAGS", "userccflags", &own])
}

/// Makes a placeholder for flags that could not be evaluated.
pub fn unevaluated(condition: Cond, description: String) -> Flag {
    Flag {
        condition: condition.and(Cond::Unknown(description.into())),
        effect: Effect::Define { name: ANY_NAME.to_owned(), body: "?".to_owned() },
    }
}

/// Whether the variable holds flags for the whole tree.
pub fn is_global(name: &str) -> bool {
    name.ends_with("INCLUDE")
        || matches!(name, "CFLAGS" | "CPPFLAGS" | "CHECKFLAGS")
        || name.starts_with("KBUILD_") && name.contains("FLAGS")
}

/// Whether any object may have flags of its own.
pub fn any_per_object(machine: &Machine) -> bool {
    !machine.target_variables.is_empty()
        || machine.assigned().iter().any(|n| n.starts_with("CFLAGS_"))
}

pub fn under(flag: &Flag, condition: &Cond) -> Flag {
    Flag { condition: condition.clone().and(flag.condition.clone()), effect: flag.effect.clone() }
}

fn removed(flags: Vec<Flag>) -> impl Iterator<Item = Flag> {
    flags.into_iter().filter_map(|Flag { condition, effect }| match effect {
        Effect::Define { name, .. } if name != ANY_NAME => {
            Some(Flag { condition, effect: Effect::Undefine(name) })
        }
        _ => None,
    })
}

fn of_value(value: &Value, project: &Project) -> Vec<Flag> {
    let top = Origin { file: path::join(&project.top, "Makefile").into(), line: 1 };
    let flag = |effect: Option<Effect>, text: &str, condition: &Cond, at: &Option<Origin>| {
        let at = at.as_ref().unwrap_or(&top);
        let condition = unknown::locate(condition, &[], at);
        match effect {
            Some(effect) => Flag { condition, effect },
            None => unevaluated(condition, format!("the flags in {}", unknown::describe(text, at))),
        }
    };
    let (mut flags, mut is_argument) = (Vec::new(), false);
    for slot in value.slots() {
        for word in slot.iter().filter(|word| word.text.starts_with("$(") && !is_argument) {
            let option = word.text.strip_prefix("$(CONFIG_");
            let condition = match option {
                None => word.condition.clone(),
                Some(name) if name.contains("FLAGS") => {
                    Value::one_of([word.clone()]).is_not_empty()
                }
                // Other options hold what Kconfig found out about the compiler's warnings.
                Some(_) => continue,
            };
            flags.push(flag(None, &word.text, &condition, &word.origin));
        }
        is_argument = slot.iter().any(|word| wants_value(&word.text));
    }
    for found in compiler_flags(value) {
        let inside = |path: &str| {
            let path = project.locate(path);
            (found.is_plain && is_in_tree(&path)).then_some(path)
        };
        let effect = match found.flag {
            None => None,
            Some(Argument::Define { name, .. } | Argument::Undefine(name))
                if name.contains('$') =>
            {
                None
            }
            // A macro with parameters keeps its name. No `#if` can use its body.
            Some(Argument::Define { name, .. }) if !is_identifier(&name) => {
                let name = name.split('(').next().unwrap_or_default().to_owned();
                Some(Effect::Define { name, body: "?".to_owned() })
            }
            Some(Argument::Define { name, body }) => {
                Some(Effect::Define { name, body: as_macro(body) })
            }
            Some(Argument::Undefine(name)) => Some(Effect::Undefine(name)),
            Some(Argument::ForcedInclude(path)) => inside(&path).map(Effect::ForcedInclude),
            // A header in such a directory will not be found, which is reported where it is
            // included.
            Some(Argument::IncludeDirectory(_, path)) => match inside(&path) {
                Some(path) => Some(Effect::IncludeDirectory(path)),
                None => continue,
            },
        };
        flags.push(flag(effect, &found.text, &found.condition, &found.origin));
    }
    flags
}

/// Rewrites `$(CONFIG_N)` as `CONFIG_N`. Any other reference stays, and will fail to parse.
fn as_macro(body: String) -> String {
    let option = body.strip_prefix("$(").and_then(|rest| rest.strip_suffix(')'));
    match option.filter(|name| name.starts_with("CONFIG_") && is_identifier(name)) {
        Some(name) => name.to_owned(),
        None => body,
    }
}
