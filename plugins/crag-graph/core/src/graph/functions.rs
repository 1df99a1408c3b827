//! Definitions by name, and which function a call means under C's rules.

use mortise_conditions::Cond;

use super::CallGraph;
use crate::index::external::is_external;
use crate::index::postings::{Defined, MacroChange};
use crate::index::scope::Role;
use crate::index::{Definition, DefinitionKind, FileId, GuardId};
use crate::preprocessor::{Mode, Standing, State};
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

    /// Its name, after that of its type.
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

    /// In the order of their lines.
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

    /// Whatever has code that runs outside all functions: variables, classes and the file itself.
    pub fn other_callers_in(&self, file: FileId) -> Vec<FunctionId> {
        if !self.index.head(file).has_scope {
            return Vec::new();
        }
        let body = self.index.body(file);
        let others = (0..).zip(&body.definitions).filter(|(_, it)| it.kind == DefinitionKind::Data);
        others.map(|(index, _)| FunctionId { file, index }).collect()
    }

    /// The functions that `name` may mean in `file` under `guard`, likeliest first: the file's
    /// own, else those of its unit, else public ones. For live code, only live ones count.
    pub fn resolve(&self, file: FileId, guard: GuardId, name: &str) -> Vec<FunctionId> {
        let mut candidates = self.defined(name, DefinitionKind::Function);
        candidates.retain(|(place, defined)| {
            *place == file
                || !defined.is_private
                || paths::is_header(&self.index.path(*place))
                || self.preprocessor.may_share_unit(file, *place)
        });
        let is_live = self.preprocessor.state(file, &[guard]).is_live();
        let counts = |(place, defined): &&Candidate| {
            !is_live || self.preprocessor.state(*place, &[defined.guard]).is_live()
        };

        let mut found: Vec<Candidate> =
            candidates.iter().filter(|(place, _)| *place == file).filter(counts).copied().collect();
        if found.iter().all(|(_, defined)| !defined.is_weak) && self.covers(file, guard, &found) {
            return found.iter().map(id).collect();
        }
        found.retain(|(_, defined)| !defined.is_weak);
        let private =
            candidates.iter().filter(|(place, defined)| *place != file && defined.is_private);
        let mut unit = None;
        for &(place, defined) in private.clone() {
            if is_live && self.preprocessor.is_ruled_out(place, defined.guard) {
                continue;
            }
            let unit = unit.get_or_insert_with(|| self.preprocessor.context(file));
            self.preprocessor.walk(unit);
            if unit.contains(place)
                && (!is_live
                    || !self
                        .preprocessor
                        .guard_in(unit, place, defined.guard, Mode::Configured)
                        .0
                        .is_false())
            {
                found.push((place, defined));
            }
        }
        if !self.covers(file, guard, &found) {
            let mut public: Vec<Candidate> = candidates
                .iter()
                .filter(|(place, defined)| {
                    !defined.is_private && (*place != file || defined.is_weak)
                })
                .filter(counts)
                .filter(|(place, _)| self.may_be_linked(file, *place))
                .copied()
                .collect();
            let state =
                |(place, defined): &Candidate| self.preprocessor.state(*place, &[defined.guard]);
            if public
                .iter()
                .any(|candidate| !candidate.1.is_weak && state(candidate) == State::Active)
            {
                public.retain(|(_, defined)| !defined.is_weak);
            }
            let from = self.index.path(file);
            public.sort_by_cached_key(|candidate| {
                let path = self.index.path(candidate.0);
                (state(candidate), std::cmp::Reverse(paths::nearness(&from, &path)), path)
            });
            // A real function says more than the empty stub that stands in for it.
            found.splice(0..0, public);
        }
        if found.is_empty() && !self.config().is_closed() {
            // With the architecture open, the walk has seen none of its headers.
            let is_exclusive = |(place, _): &&Candidate| {
                !self.preprocessor.directory_condition(&self.index.path(*place)).is_true()
            };
            found.extend(
                private
                    .filter(|(place, _)| paths::is_header(&self.index.path(*place)))
                    .filter(is_exclusive)
                    .filter(counts),
            );
        }
        found.iter().map(id).collect()
    }

    /// Whether one of these definitions is compiled whenever the call is.
    fn covers(&self, file: FileId, guard: GuardId, found: &[Candidate]) -> bool {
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
        found.iter().any(|(place, defined)| {
            self.preprocessor.state(*place, &[defined.guard]) == State::Active
        }) || written(file, guard).implies(&Cond::any(
            found.iter().map(|(place, defined)| written(*place, defined.guard)),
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
        let mut standing = self.preprocessor.standing(
            &self.preprocessor.context(file),
            file,
            line,
            name,
            Mode::Configured,
        );
        // The bodies of macros from outside the index are not known, so their uses count as calls.
        standing.retain(|standing| !is_external(standing.file));
        let hides = |standing: &Standing| match standing.event.change {
            MacroChange::Undefine => false,
            // `#define old new` renames the definition too.
            MacroChange::Object(_) if is_function && !self.resolve(file, 0, name).is_empty() => {
                false
            }
            _ => !self.passes_through(standing.file, standing.event.line, name),
        };
        let is_certain =
            Cond::any(standing.iter().map(|standing| standing.holds.clone())).is_true();
        // With options open, a macro under `#if` and `#else` is never certain, yet always there.
        let is_likely = !is_function && !self.config().is_closed();
        !standing.is_empty() && (is_certain || is_likely) && standing.iter().all(hides)
    }

    /// Whether the macro defined on this line uses its own name, as `#define f f` does.
    fn passes_through(&self, file: FileId, line: u32, name: &str) -> bool {
        let mut own = self
            .defined(name, DefinitionKind::Macro)
            .into_iter()
            .filter(|(place, _)| *place == file);
        own.any(|(_, defined)| {
            let body = self.index.body(file);
            self.definition(FunctionId { file, index: defined.index }).line == line
                && body.usages_in(defined.index).iter().any(|usage| body.text(usage.name) == name)
        })
    }
}
