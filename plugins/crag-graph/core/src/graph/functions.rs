//! Definitions by name, and which function a call means under C's rules.

use std::rc::Rc;

use mortise_conditions::Cond;

use super::CallGraph;
use crate::index::postings::Defined;
use crate::index::scope::Role;
use crate::index::{Definition, DefinitionKind, FileId, GuardId};
use crate::preprocessor::{Mode, State};
use crate::{languages, paths};

const MAX_RESOLVED: usize = 200_000;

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
        match self.index.made.get(function.index) {
            Some(made) => made.definition,
            None => self
                .index
                .body(function.file)
                .definitions
                .get(function.index as usize)
                .copied()
                .unwrap_or_default(),
        }
    }

    pub fn name_of(&self, function: FunctionId) -> String {
        match self.index.made.get(function.index) {
            Some(made) => made.name.to_string(),
            None => self.index.body(function.file).text(self.definition(function).name).to_owned(),
        }
    }

    pub fn signature_of(&self, function: FunctionId) -> String {
        match self.index.made.get(function.index) {
            Some(made) => made.signature.clone(),
            None => {
                self.index.body(function.file).text(self.definition(function).signature).to_owned()
            }
        }
    }

    /// The macro whose use makes or names a function.
    pub fn maker_of(&self, function: FunctionId) -> Option<Rc<str>> {
        self.index.made.get(function.index)?.macro_name.clone()
    }

    /// Whether it has internal linkage, and whether it is weak.
    fn linkage(&self, function: FunctionId) -> (bool, bool) {
        if let Some(made) = self.index.made.get(function.index) {
            return (made.is_private, made.is_weak);
        }
        let all = self.index.postings::<Defined>(&self.name_of(function));
        all.iter()
            .find(|it| id(it) == function)
            .map_or((false, false), |(_, it)| (it.is_private, it.is_weak))
    }

    pub(super) fn is_private(&self, function: FunctionId) -> bool {
        self.linkage(function).0
    }

    pub(super) fn is_weak(&self, function: FunctionId) -> bool {
        self.linkage(function).1
    }

    /// The function in whose body it is defined.
    pub(super) fn outer_function(&self, id: FunctionId) -> Option<FunctionId> {
        Some(FunctionId {
            index: self.index.body(id.file).scope.as_ref()?.detail(id.index).within?,
            ..id
        })
    }

    /// The type or namespace that it belongs to, or else the function that holds it.
    pub fn owner_of(&self, function: FunctionId) -> Option<String> {
        let body = self.index.body(function.file);
        let owner =
            Some(body.text(self.definition(function).owner).to_owned()).filter(|it| !it.is_empty());
        let outer = || self.outer_function(function).map(|it| self.name_of(it));
        owner.clone().filter(|it| !it.ends_with("<anonymous>")).or_else(outer).or(owner)
    }

    /// The name with its type, such as `Pool.get`.
    pub fn label_of(&self, function: FunctionId) -> String {
        languages::label(self.owner_of(function).as_deref(), &self.name_of(function))
    }

    pub fn state_of(&self, function: FunctionId) -> State {
        State::of(&self.residual_of(function))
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
        self.resolved.limit(MAX_RESOLVED);
        self.resolved.get_or((file, guard, name.into()), || {
            let indexed = self
                .resolve_indexed(file, guard, name)
                .into_iter()
                .flat_map(|it| self.as_compiled(it));
            let mut found: Vec<_> = indexed
                .filter(|&it| self.index.made.get(it.index).is_none_or(|it| *it.name == *name))
                .collect();
            if found.iter().all(|&it| self.is_weak(it)) && self.index.head(file).dialect.is_some() {
                let is_visible = |it: &&FunctionId| {
                    it.file == file
                        || !self.is_private(**it)
                        || self.preprocessor.contains(&self.preprocessor.unit_for(file), it.file)
                };
                found.extend(self.made_functions(name, Mode::Configured).iter().filter(is_visible));
                if found.iter().any(|it| it.file == file && !self.is_weak(*it)) {
                    found.retain(|it| it.file == file);
                } else if found.iter().all(|&it| !self.is_private(it)) {
                    self.keep_linked(file, &mut found);
                }
            }
            found
        })
    }

    fn resolve_indexed(&self, file: FileId, guard: GuardId, name: &str) -> Vec<FunctionId> {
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
            if self.preprocessor.contains(unit, location)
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
                .copied()
                .collect();
            let state = |(location, defined): &Candidate| {
                self.preprocessor.state(*location, &[defined.guard])
            };
            let mut linked: Vec<FunctionId> = public.iter().map(id).collect();
            self.keep_linked(file, &mut linked);
            public.retain(|candidate| linked.contains(&id(candidate)));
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
}
