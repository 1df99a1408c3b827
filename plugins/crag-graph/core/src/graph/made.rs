//! Functions that macros make or rename, and aliases.

use std::rc::Rc;

use mortise_conditions::Cond;
use mortise_cpp::Origin;

use super::chunks::ChunkId;
use super::sites::{Cause, Path};
use super::{CallGraph, FunctionId};
use crate::gaps::Gap;
use crate::index::postings::Alias;
use crate::index::{DefinitionKind, UsageKind};
use crate::paths;
use crate::preprocessor::Mode;

/// The search for the macro that makes a function expands at most this many chunks.
const MAX_MAKERS: usize = 500;
/// Under other configs, it expands at most this many.
const MAX_INACTIVE_MAKERS: usize = 16;
const MAX_ALIAS_DEPTH: usize = 8;

impl CallGraph {
    /// The residual condition of a function or a macro.
    pub fn residual_of(&self, id: FunctionId) -> Cond {
        if self.index.made.get(id.index).is_none() {
            return self.preprocessor.residual(id.file, &[self.definition(id).guard]);
        }
        if self.made.get(&id).is_none() {
            self.chunks_of(id, Mode::Configured);
        }
        self.made.get_or(id, || Cond::False)
    }

    /// The chunks outside functions in which `name` may turn up.
    fn makers(&self, name: &str, mode: Mode) -> Vec<ChunkId> {
        let (sites, mut ids) = (self.definition_sites(name, mode), Vec::new());
        let limit = if mode == Mode::Configured { MAX_MAKERS } else { MAX_INACTIVE_MAKERS };
        for site in &sites.all {
            let is_header = site.cause == Cause::Pasted && site.used.kind == UsageKind::Macro;
            let is_outside = site.used.within_kind != DefinitionKind::Function;
            let is_possible = || {
                mode == Mode::Symbolic
                    || self.is_site_live(site) && self.path_from(&sites, site) == Path::Open
            };
            if (is_header || is_outside) && is_possible() {
                ids.extend(self.chunks_on(site.file, site.used.line, site.used.line));
            }
            if ids.len() > limit {
                if mode == Mode::Configured {
                    self.index.gaps.report(Gap::Limit(
                        "more than 500 uses of macros may define a function of this name",
                    ));
                }
                break;
            }
        }
        ids.sort_unstable();
        ids.dedup();
        ids
    }

    /// The functions and aliases of this name that only expansion reveals.
    pub(super) fn made_functions(&self, name: &str, mode: Mode) -> Rc<[FunctionId]> {
        self.made_functions.get_or((name.into(), mode), || {
            let mut found = Vec::new();
            for chunk in self.makers(name, mode).into_iter().map(|id| self.chunk(id, mode)) {
                let all = chunk.functions.iter().chain(chunk.aliases.iter().map(|(id, _)| id));
                found.extend(all.filter(|id| {
                    self.index.made.get(id.index).is_some_and(|it| *it.name == *name)
                }));
            }
            found.into()
        })
    }

    /// The functions that the compiler sees in place of an indexed one. Nearly always that is
    /// itself.
    pub(super) fn as_compiled(&self, id: FunctionId) -> Vec<FunctionId> {
        let name = self.name_of(id);
        let defined = self.defined(&name, DefinitionKind::Function);
        let has_macro_header = defined
            .iter()
            .any(|(file, it)| (*file, it.index) == (id.file, id.index) && it.has_macro_header);
        let may_differ =
            has_macro_header || name.contains('(') || self.preprocessor.is_macro_name(&name);
        let chunks = if may_differ && self.state_of(id).is_live() {
            self.chunks_of(id, Mode::Configured)
        } else {
            Vec::new()
        };
        let renamed =
            chunks.iter().flat_map(|it| &it.renamed).filter(|(indexed, _)| *indexed == id);
        Some(renamed.map(|(_, made)| *made).collect::<Vec<_>>())
            .filter(|it| !it.is_empty())
            .unwrap_or(vec![id])
    }

    /// The function of this name that a unit defines at `origin`.
    pub(super) fn function_at(
        &self,
        Origin { file, line }: Origin,
        name: &str,
    ) -> Option<FunctionId> {
        if crate::index::external::is_external(file) && paths::is_absolute(&self.index.path(file)) {
            return None;
        }
        let indexed =
            self.defined(name, DefinitionKind::Function).into_iter().filter(|it| it.0 == file);
        let indexed = indexed.map(|(_, it)| FunctionId { file, index: it.index });
        let is_around = |id: &FunctionId| {
            (self.definition(*id).first_line..=self.definition(*id).last_line).contains(&line)
        };
        indexed.filter(is_around).min_by_key(|&id| self.definition(id).line.abs_diff(line)).or_else(
            || {
                let chunks = self
                    .chunks_on(file, line, line)
                    .into_iter()
                    .map(|id| self.chunk(id, Mode::Configured));
                chunks.flat_map(|it| it.functions.clone()).find(|&id| self.name_of(id) == name)
            },
        )
    }

    /// The functions of a file under this config, in line order.
    pub fn compiled_functions_in(&self, file: crate::index::FileId) -> Vec<FunctionId> {
        let mut functions = self.functions_in(file);
        if !self.index.head(file).has_scope {
            for chunk in self
                .chunks_on(file, 0, u32::MAX)
                .into_iter()
                .map(|id| self.chunk(id, Mode::Configured))
            {
                chunk.renamed.iter().for_each(|(indexed, _)| functions.retain(|it| it != indexed));
                functions.extend(
                    chunk.functions.iter().filter(|it| self.index.made.get(it.index).is_some()),
                );
            }
            functions.sort_by_cached_key(|&id| self.definition(id).line);
            functions.dedup();
        }
        functions
    }

    /// The live aliases of the function `name`.
    pub(super) fn aliases_of(&self, name: &str) -> Vec<Rc<str>> {
        let indexed = self.index.postings::<Alias>(name);
        let is_live = |(file, it): &&(_, Alias)| {
            *it.target == *name && self.preprocessor.state(*file, &[it.guard]).is_live()
        };
        let mut names: Vec<Rc<str>> =
            indexed.iter().filter(is_live).map(|(_, it)| it.name.clone()).collect();
        // An alias must be in the file of its target.
        let files: Vec<_> = self
            .defined(name, DefinitionKind::Function)
            .into_iter()
            .map(|(file, _)| file)
            .collect();
        let sites = self.outer_sites(name);
        let nearby = sites.all.iter().filter(|it| {
            it.used.within_kind == DefinitionKind::Data
                && files.contains(&it.file)
                && self.is_site_live(it)
        });
        for id in nearby.flat_map(|it| self.chunks_on(it.file, it.used.line, it.used.line)) {
            let chunk = self.chunk(id, Mode::Configured);
            names.extend(
                chunk
                    .aliases
                    .iter()
                    .filter(|(_, target)| **target == *name)
                    .map(|(id, _)| self.name_of(*id).into()),
            );
        }
        names
    }

    /// The function whose code an alias stands for. Any other function stands for itself.
    pub fn without_alias(&self, mut id: FunctionId) -> FunctionId {
        for _ in 0..MAX_ALIAS_DEPTH {
            let in_file = |name: Rc<str>| {
                self.resolve(id.file, self.definition(id).guard, &name)
                    .into_iter()
                    .find(|it| it.file == id.file && *it != id)
            };
            let Some(target) = self.alias_target(id).and_then(in_file) else { break };
            id = target;
        }
        id
    }

    fn alias_target(&self, id: FunctionId) -> Option<Rc<str>> {
        if let Some(made) = self.index.made.get(id.index) {
            return made.alias_of.clone();
        }
        let is_assembly = self.index.head(id.file).dialect == Some(crate::index::Dialect::Assembly);
        let name = is_assembly.then(|| self.name_of(id))?;
        let aliases = self.index.postings::<Alias>(&name);
        let is_own = |(file, it): &&(_, Alias)| {
            *file == id.file && *it.name == *name && it.guard == self.definition(id).guard
        };
        aliases.iter().find(is_own).map(|(_, it)| it.target.clone())
    }
}
