//! The macros that are defined before a unit's first line, by the config, the flags and the
//! compiler.

use mortise_conditions::{Cases, Cond, Meaning};
use mortise_kbuild::{Effect, Flag, System};

use super::unit::{Unit, UnitId};
use super::{Mode, Preprocessor};
use crate::config::compiler::{self, Compiler, Predefined};
use crate::config::{Setting, targets};
use crate::gaps::Gap;
use crate::index::postings::{MacroChange, MacroEvent};
use crate::index::{Dialect, FileId};
use crate::paths;

/// Reserved names that a build may pass on the command line, and that no compiler sets by itself.
const FEATURE_TESTS: [&str; 6] = ["_SOURCE", "_BITS", "_H", "_H_", "_H__", "DEBUG"];

pub(super) const STAGE_TEST: &str = "CONFIG_IS_ENABLED";

impl Preprocessor {
    /// The index, in the build plan, of the tree that contains this path. A root's header that
    /// is in none belongs to the workspace's.
    pub fn top_of(&self, path: &str) -> Option<usize> {
        let build = self.build();
        let tops = build.tops.iter().enumerate().filter(|(_, top)| {
            paths::is_within(path, &top.directory)
                && (paths::is_header(path)
                    || paths::is_absolute(path) == paths::is_absolute(&top.directory))
        });
        tops.max_by_key(|(_, top)| top.directory.len()).map(|(index, _)| index)
    }

    /// Resolves a condition of the build system, which sees options and no macros.
    pub fn resolve_options(&self, cond: &Cond, mode: Mode) -> Cond {
        if mode == Mode::Symbolic || self.config.is_blank() {
            return cond.clone();
        }
        cond.resolve(&mut |name: &str| {
            let meaning = match self.config.setting(name) {
                Some(setting) => setting.meaning(),
                None if self.config.is_unknown(name) => Meaning::Free,
                None => self.board_option(name).unwrap_or_else(|| self.unset(mode)),
            };
            vec![(Cond::True, meaning)]
        })
    }

    fn unset(&self, mode: Mode) -> Meaning {
        if mode == Mode::Configured && self.config.is_closed() {
            Meaning::Undefined
        } else {
            Meaning::Free
        }
    }

    /// Whether the flags of some files, and not of others, may define this name.
    pub fn is_flag(&self, name: &str) -> bool {
        if let Some(database) = self.config.database() {
            return database.flag_names.contains(name);
        }
        let build = self.build();
        (name == "MODULE" && !build.tops.is_empty()) || build.flag_names.contains(name)
    }

    /// Whether the build defines this name for every file, as Linux does `__KERNEL__`.
    pub(super) fn is_always_defined(&self, name: &str) -> bool {
        let defines = |flag: &Flag| {
            flag.condition.is_true()
                && matches!(&flag.effect, Effect::Define { name: own, .. } if own == name)
        };
        name.starts_with('_')
            && self.config.database().is_none()
            && matches!(&self.build().tops[..], [first, others @ ..] if (others.is_empty() || !self.index.roots.is_empty()) && first.flags.iter().any(defines))
    }

    /// Whether `if (NAME)` in ordinary code could be decided at compile time.
    pub(super) fn may_be_constant(&self, file: FileId, name: &str) -> bool {
        name.starts_with("CONFIG_")
            || self.config.setting(name).is_some()
            || self.is_flag(name)
            || self.aliased_option(file, name).is_some()
            || !self.index.postings::<MacroEvent>(name).is_empty()
            || (self.config.database().is_some() && self.is_defined_in_unit(file, name))
    }

    /// BusyBox defines `ENABLE_X` as 1 or 0, as `CONFIG_X` is set.
    fn aliased_option(&self, file: FileId, name: &str) -> Option<String> {
        let build = self.build();
        let is_alias = |prefix: &String| name.starts_with(prefix);
        if !build.tops.iter().any(|top| top.option_macro_prefixes.iter().any(is_alias)) {
            return None;
        }
        let prefixes = &build.tops[self.top_of(&self.index.path(file))?].option_macro_prefixes;
        prefixes
            .iter()
            .find_map(|prefix| name.strip_prefix(prefix))
            .map(|option| format!("CONFIG_{option}"))
    }

    /// What `name` means at the start of a unit.
    pub(super) fn unit_meanings(&self, unit: &Unit, name: &str, mode: Mode) -> Cases {
        let mut cases = self.initial_meanings(unit, unit.id.root, name, mode);
        // Kbuild's flags are all known, so even under a partial config only an option is open.
        let is_settled = mode == Mode::Configured
            && !name.starts_with("CONFIG_")
            && self.kbuild_top(&self.index.path(unit.id.root)).is_some();
        if let Some((_, last @ Meaning::Free)) = cases.last_mut().filter(|_| is_settled) {
            *last = Meaning::Undefined;
        }
        cases
    }

    /// The possible values of `name` in `file`, if no `#define` is in effect.
    pub(super) fn initial_meanings(
        &self,
        unit: &Unit,
        file: FileId,
        name: &str,
        mode: Mode,
    ) -> Cases {
        if mode == Mode::Configured && self.implies_feature(file, name) {
            return vec![(Cond::True, Meaning::Object("1".into()))];
        }
        let only = |meaning| vec![(Cond::True, meaning)];
        let is_configured = mode == Mode::Configured;
        let in_file = self.config.in_file(name).filter(|_| is_configured);
        match (self.config.overridden(name).filter(|_| is_configured), &in_file) {
            (Some(setting), _) => return only(setting.meaning()),
            (_, Some(setting @ Setting::Text(_))) => return only(setting.meaning()),
            // Kconfig gives a number or a string where it can, so this is `y` or not set.
            _ if is_configured && self.config.is_unknown(name) => {
                let is_on = self.index.gaps.leaf(Gap::UnknownOption(name.into()));
                return vec![
                    (is_on, Meaning::Object("1".into())),
                    (Cond::True, Meaning::Undefined),
                ];
            }
            // The compiler's own `<stdarg.h>` is not in the tree.
            _ if matches!(name, "va_start" | "va_end" | "va_arg" | "va_copy")
                && self.kbuild_top(&self.index.path(file)).is_some() =>
            {
                return only(Meaning::Function(
                    format!("(...) __builtin_{name}(__VA_ARGS__)").into(),
                ));
            }
            _ if name == STAGE_TEST => return only(self.stage_test(file)),
            _ => {}
        }
        let mut cases = Cases::new();
        if self.is_flag(name) {
            self.add_unit_flags(unit.id, name, mode, &mut cases);
        }
        if let Some(top) = self.kbuild_top(&self.index.path(file)) {
            self.add_flags(&self.build().tops[top].flags, name, mode, &mut cases);
        }
        if cases.iter().any(|(holds, _)| holds.is_true()) {
            return cases;
        }
        cases.extend(if in_file.is_some() {
            only(Meaning::Undefined)
        } else if let Some(option) = self.aliased_option(file, name) {
            only(Meaning::Object(format!("IS_ENABLED({option})").into()))
        } else if let Some(predefined) = self.predefined(unit.id, file, name) {
            self.predefined_meanings(name, predefined, mode)
        } else {
            only(self.unset(mode))
        });
        cases
    }

    /// A definition of `CONFIG_IS_ENABLED` that can keep its option symbolic, as U-Boot's cannot.
    pub(super) fn stage_test(&self, file: FileId) -> Meaning {
        let prefix = self.stage_prefix(file);
        Meaning::Function(
            format!("(option, ...) IS_ENABLED(CONFIG_{prefix}##option) __VA_OPT__(, __VA_ARGS__)")
                .into(),
        )
    }

    fn is_cpp(&self, file: FileId) -> bool {
        self.index.head(file).dialect == Some(Dialect::Cpp)
    }

    pub(super) fn compiler(&self, unit: UnitId) -> &Compiler {
        if let Some((database, command)) = self.config.database().zip(self.command(unit)) {
            let all = self
                .compilers
                .get_or_init(|| database.toolchains.iter().map(Compiler::new).collect());
            return &all[command.toolchain as usize];
        }
        let value = |option: &str| match self.config.setting(&format!("CONFIG_{option}")) {
            Some(Setting::Text(text)) => Some(text),
            _ => None,
        };
        let find = || match self.build().tops.first().filter(|_| self.config.is_closed())?.system {
            System::Kbuild => {
                self.is_always_defined("__KERNEL__").then(|| Compiler::of_kernel(value))
            }
            System::CMake => Compiler::of_firmware(value),
        };
        self.build_compiler.get_or_init(find).as_ref().unwrap_or(&self.any_compiler)
    }

    /// How the compiler of `file` predefines a name. Returns `None` if it is not a compiler's
    /// macro.
    fn predefined(&self, unit: UnitId, file: FileId, name: &str) -> Option<Predefined> {
        let has_scope = self.index.head(file).has_scope;
        if has_scope && !self.is_cpp(file) {
            return targets::is_predefined(name).then_some(Predefined::Unknown);
        }
        if matches!(name, "__ASSEMBLER__" | "__ASSEMBLY__")
            && self.index.head(unit.root).dialect == Some(Dialect::Assembly)
        {
            // The second is Kbuild's own flag.
            let is_set =
                name == "__ASSEMBLER__" || self.kbuild_top(&self.index.path(unit.root)).is_some();
            return Some(if is_set {
                Predefined::Defined("1".into())
            } else {
                Predefined::Undefined
            });
        }
        if name == "__cplusplus" && has_scope && self.commands_of(unit.root).is_empty() {
            // Its value depends on the compiler's flags, and C may include a header too.
            let is_source = paths::is_cpp_source(&self.index.path(file));
            return Some(if is_source { Predefined::SomeValue } else { Predefined::Unknown });
        }
        let compiler = self.compiler(unit);
        compiler.predefined(name).or_else(|| {
            // An unknown compiler may predefine any reserved name, such as `__VMS`.
            let may_be_its_own = !compiler.is_complete()
                && compiler::is_reserved(name)
                && !FEATURE_TESTS.iter().any(|end| name.ends_with(end))
                && !self.is_flag(name)
                && !self.is_macro_name(name);
            may_be_its_own.then_some(Predefined::Unknown)
        })
    }

    fn predefined_meanings(&self, name: &str, predefined: Predefined, mode: Mode) -> Cases {
        let (only, gap) =
            (|meaning| vec![(Cond::True, meaning)], || Gap::CompilerName(name.into()));
        match predefined {
            Predefined::Defined(body)
                if mode == Mode::Configured
                    || name.starts_with("__ASSEMBL")
                    || compiler::is_built_in(name)
                    || body.len() > 1 =>
            {
                only(Meaning::Object(body))
            }
            Predefined::Undefined
                if mode == Mode::Configured
                    || self.any_compiler.predefined(name) == Some(Predefined::Undefined) =>
            {
                only(Meaning::Undefined)
            }
            Predefined::OneOf(values) if mode == Mode::Configured => {
                let holds = |value| match value == *values.end() {
                    true => Cond::True,
                    false => self.index.gaps.leaf_named(format!("{name} == {value}"), gap()),
                };
                values
                    .clone()
                    .map(|value| (holds(value), Meaning::Object(value.to_string().into())))
                    .collect()
            }
            Predefined::SomeValue | Predefined::OneOf(_) => only(Meaning::Object("?".into())),
            // When solving for a config, the target is one more free choice.
            _ if mode == Mode::Symbolic
                && !compiler::is_built_in(name)
                && name != "__cplusplus" =>
            {
                only(Meaning::Free)
            }
            _ => self.unknown_because(gap(), mode),
        }
    }

    fn add_unit_flags(&self, unit: UnitId, name: &str, mode: Mode, cases: &mut Cases) {
        if let Some(command) = self.command(unit) {
            let found = command.defines.iter().rfind(|(defined, _)| defined == name);
            cases.extend(found.map(|(_, change)| (Cond::True, meaning_of(change.clone()))));
        } else if let Some(listed) = self.listed(unit.root) {
            for &set in listed.flag_sets.iter().rev() {
                self.add_flags(&self.flag_set(set), name, mode, cases);
            }
            if name == "MODULE" {
                cases.push((
                    self.resolve_options(&listed.module, mode),
                    Meaning::Object("1".into()),
                ));
                cases.push((Cond::True, Meaning::Undefined));
            }
        }
    }

    fn add_flags(&self, flags: &[Flag], name: &str, mode: Mode, cases: &mut Cases) {
        for flag in flags.iter().rev() {
            let meaning = match &flag.effect {
                Effect::Define { name: defined, body } if defined == name => {
                    Meaning::Object(body.as_str().into())
                }
                Effect::Undefine(undefined) if undefined == name => Meaning::Undefined,
                _ => continue,
            };
            cases.push((self.resolve_options(&flag.condition, mode), meaning));
        }
    }
}

pub(super) fn meaning_of(change: MacroChange) -> Meaning {
    match change {
        MacroChange::Undefine => Meaning::Undefined,
        MacroChange::Object(body) => Meaning::Object(body),
        MacroChange::Function(text) => Meaning::Function(text),
    }
}
