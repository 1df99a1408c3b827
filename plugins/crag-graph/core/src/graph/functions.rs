//! Definitions by name, and which function a call means under C's rules.

use mortise_conditions::Cond;

use super::CallGraph;
use crate::index::external::is_external;
use crate::index::postings::{Defined, MacroChange};
use crate::index::scope::Role;
use crate::index::{Definition, DefinitionKind, FileId, GuardId};
use crate::preprocessor::{ActiveMacro, Mode, State};
use crate::{languages, paths};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FunctionId {
    pub file: FileId,
    pub index: u32,
}

type Candidate = (FileId, Defined);

fn id(&(file, defined): &Candidate) -> FunctionId {
    FunctionId { file, index: defined.index }
}

impl CallGraph {
    pub fn definition(&self, function: FunctionId) -> Definition {
        self.index
            .body(function.file)
            .definitions
            .get(function.index as usize)
            .copied()
            .unwrap_or_default()
    }

    pub fn name_of(&self, function: FunctionId) -> String {
        self.index.body(function.file).text(self.definition(function).name).to_owned()
    }

    /// The type or namespace that it belongs to, if any.
    pub fn owner_of(&self, function: FunctionId) -> Option<String> {
        let body = self.index.body(function.file);
        Some(body.text(self.definition(function).owner).to_owned())
            .filter(|owner| !owner.is_empty())
    }

    /// The name with its type, such as `Pool.get`.
    pub fn label_of(&self, function: FunctionId) -> String {
        languages::label(self.owner_of(function).as_deref(), &self.name_of(function))
    }

    pub fn state_of(&self, function: FunctionId) -> State {
        self.preprocessor.state(function.file, &[self.definition(function).guard])
    }

    pub(super) fn defined(&self, name: &str, kind: DefinitionKind) -> Vec<Candidate> {
        self.index
            .postings::<Defined>(name)
            .iter()
            .filter(|(_, defined)| defined.kind == kind)
            .copied()
            .collect()
    }

    pub fn functions_named(&self, name: &str) -> Vec<FunctionId> {
        let mut found = self.declared_as(name, Role::is_function);
        found.extend(self.defined(name, DefinitionKind::Function).iter().map(id));
        found.sort_unstable();
        found.dedup();
        found
    }

    /// The functions of a file, in line order.
    pub fn functions_in(&self, file: FileId) -> Vec<FunctionId> {
        let body = self.index.body(file);
        let functions = (0..)
            .zip(&body.definitions)
            .filter(|(_, found)| found.kind == DefinitionKind::Function);
        let mut functions: Vec<FunctionId> =
            functions.map(|(index, _)| FunctionId { file, index }).collect();
        functions.sort_by_key(|function| body.definitions[function.index as usize].line);
        functions
    }

    /// The definitions whose code runs outside any function: variables, classes and the file
    /// itself.
    pub fn other_callers_in(&self, file: FileId) -> Vec<FunctionId> {
        if !self.index.head(file).has_scope {
            return Vec::new();
        }
        let body = self.index.body(file);
        let others = (0..).zip(&body.definitions).filter(|(_, it)| it.kind == DefinitionKind::Data);
        others.map(|(index, _)| FunctionId { file, index }).collect()
    }

    /// Resolves `name` as used in `file` under `guard`, likeliest first. It tries the file, then
    /// its translation unit, then external linkage. Live code resolves only to live functions.
    pub fn resolve(&self, file: FileId, guard: GuardId, name: &str) -> Vec<FunctionId> {
        let mut candidates = self.defined(name, DefinitionKind::Function);
        candidates.retain(|(location, defined)| {
            *location == file
                || !defined.is_private
                || paths::is_header(&self.index.path(*location))
                || self.preprocessor.may_share_unit(file, *location)
        });
        let is_live = self.preprocessor.state(file, &[guard]).is_live();
        let counts = |(location, defined): &&Candidate| {
            !is_live || self.preprocessor.state(*location, &[defined.guard]).is_live()
        };

        let mut found: Vec<Candidate> = candidates
            .iter()
            .filter(|(location, _)| *location == file)
            .filter(counts)
            .copied()
            .collect();
        if found.iter().all(|(_, defined)| !defined.is_weak)
            && self.always_defines(file, guard, &found)
        {
            return found.iter().map(id).collect();
        }
        found.retain(|(_, defined)| !defined.is_weak);
        let private =
            candidates.iter().filter(|(location, defined)| *location != file && defined.is_private);
        let mut unit = None;
        for &(location, defined) in private.clone() {
            if is_live && self.preprocessor.is_ruled_out(location, defined.guard) {
                continue;
            }
            let unit = unit.get_or_insert_with(|| self.preprocessor.unit_for(file));
            self.preprocessor.walk(unit);
            if unit.contains(location)
                && (!is_live
                    || !self
                        .preprocessor
                        .guard_in(unit, location, defined.guard, Mode::Configured)
                        .0
                        .is_false())
            {
                found.push((location, defined));
            }
        }
        if !self.always_defines(file, guard, &found) {
            let mut public: Vec<Candidate> = candidates
                .iter()
                .filter(|(location, defined)| {
                    !defined.is_private && (*location != file || defined.is_weak)
                })
                .filter(counts)
                .filter(|(location, _)| self.may_be_linked(file, *location))
                .copied()
                .collect();
            let state = |(location, defined): &Candidate| {
                self.preprocessor.state(*location, &[defined.guard])
            };
            if public
                .iter()
                .any(|candidate| !candidate.1.is_weak && state(candidate) == State::Active)
            {
                public.retain(|(_, defined)| !defined.is_weak);
            }
            let from = self.index.path(file);
            public.sort_by_cached_key(|candidate| {
                let path = self.index.path(candidate.0);
                (state(candidate), std::cmp::Reverse(paths::shared_depth(&from, &path)), path)
            });
            // List a real function before an inline stub that replaces it in some configs.
            found.splice(0..0, public);
        }
        if found.is_empty() && !self.config().is_closed() {
            // If no architecture is chosen, the walk has entered none of the architectures'
            // headers.
            let is_exclusive = |(location, _): &&Candidate| {
                !self.preprocessor.directory_condition(&self.index.path(*location)).is_true()
            };
            found.extend(
                private
                    .filter(|(location, _)| paths::is_header(&self.index.path(*location)))
                    .filter(is_exclusive)
                    .filter(counts),
            );
        }
        found.iter().map(id).collect()
    }

    /// Whether one of these definitions is compiled whenever the call is.
    fn always_defines(&self, file: FileId, guard: GuardId, found: &[Candidate]) -> bool {
        if found.is_empty() || found.iter().any(|(_, defined)| defined.guard == 0) {
            return !found.is_empty();
        }
        let written = |file, guard| {
            Cond::all(
                self.index
                    .guard_chain(file, guard)
                    .into_iter()
                    .map(|id| self.preprocessor.written(file, id)),
            )
        };
        found.iter().any(|(location, defined)| {
            self.preprocessor.state(*location, &[defined.guard]) == State::Active
        }) || written(file, guard).implies(&Cond::any(
            found.iter().map(|(location, defined)| written(*location, defined.guard)),
        ))
    }

    /// Whether `name(…)` on this line expands to something other than a call of `name`.
    pub(super) fn is_macro_use(&self, file: FileId, line: u32, name: &str) -> bool {
        if !self.preprocessor.is_macro_name(name) {
            return false;
        }
        let is_function = !self.defined(name, DefinitionKind::Function).is_empty();
        if !is_function && !name.bytes().any(|byte| byte.is_ascii_lowercase()) {
            return true;
        }
        let mut active = self.preprocessor.active_macros(
            &self.preprocessor.unit_for(file),
            file,
            line,
            name,
            Mode::Configured,
        );
        // The bodies of macros in external headers are not indexed, so their uses count as calls.
        active.retain(|active| !is_external(active.file));
        let hides = |active: &ActiveMacro| match active.event.change {
            MacroChange::Undefine => false,
            // `#define old new` renames the definition too.
            MacroChange::Object(_) if is_function && !self.resolve(file, 0, name).is_empty() => {
                false
            }
            _ => !self.passes_through(active.file, active.event.line, name),
        };
        let is_certain = Cond::any(active.iter().map(|active| active.holds.clone())).is_true();
        // Under a partial config, neither the `#if` nor the `#else` definition is certain, but one
        // applies.
        let is_likely = !is_function && !self.config().is_closed();
        !active.is_empty() && (is_certain || is_likely) && active.iter().all(hides)
    }

    /// Whether the macro defined on this line uses its own name, as `#define f f` does.
    fn passes_through(&self, file: FileId, line: u32, name: &str) -> bool {
        let mut own = self
            .defined(name, DefinitionKind::Macro)
            .into_iter()
            .filter(|(location, _)| *location == file);
        own.any(|(_, defined)| {
            let body = self.index.body(file);
            self.definition(FunctionId { file, index: defined.index }).line == line
                && body.usages_in(defined.index).iter().any(|usage| body.text(usage.name) == name)
        })
    }
}
