//! Which definition, macro or function, a name means at one place under C's rules.

use std::rc::Rc;

use mortise_conditions::Cond;
use rustc_hash::FxHashSet;

use super::{CallGraph, FunctionId, Link, LinkKind, Selection};
use crate::index::postings::{Defined, MacroChange, MacroEvent};
use crate::index::{DefinitionKind, FileId};
use crate::preprocessor::{Includers, Mode, Standing, State};

/// Reading a unit's includes takes milliseconds. An answer with more files than this first tries
/// to bind each use by elimination.
const MANY_FILES: usize = 100;

/// A place where a name is used.
#[derive(Clone, Copy)]
pub struct Site {
    pub file: FileId,
    pub line: u32,
    /// Whether it is one of very many in this answer.
    pub is_one_of_many: bool,
}

/// A live definition of a name.
pub struct LiveDefinition {
    id: FunctionId,
    kind: DefinitionKind,
    residual: Cond,
    includers: Includers,
}

pub fn are_many(files: impl Iterator<Item = FileId>) -> bool {
    let mut seen = FxHashSet::default();
    files.filter(|&file| seen.insert(file)).nth(MANY_FILES).is_some()
}

impl CallGraph {
    pub fn is_macro(&self, id: FunctionId) -> bool {
        self.definition(id).kind == DefinitionKind::Macro
    }

    pub fn macros_named(&self, name: &str) -> Vec<FunctionId> {
        let defined = self.defined(name, DefinitionKind::Macro).into_iter();
        defined.map(|(file, defined)| FunctionId { file, index: defined.index }).collect()
    }

    /// The `#define`s of a bare name that are only constants, and so have no definition of their own.
    pub fn constants(&self, selection: &Selection) -> Vec<(FileId, MacroEvent)> {
        if !selection.is_whole_name {
            return Vec::new();
        }
        let outlined: FxHashSet<_> =
            selection.macros.iter().map(|&id| (id.file, self.definition(id).line)).collect();
        let mut events = self.index.postings::<MacroEvent>(&selection.name).to_vec();
        events.retain(|(file, it)| {
            it.change != MacroChange::Undefine && !outlined.contains(&(*file, it.line))
        });
        events.sort_by_cached_key(|(file, event)| (self.index.path(*file), event.line));
        events
    }

    /// Whether a macro is used without parentheses: it has no parameters, and is no alias of a name.
    pub fn is_object_macro(&self, id: FunctionId) -> bool {
        let line = self.definition(id).line;
        self.index.postings::<MacroEvent>(&self.name_of(id)).iter().any(|(file, event)| {
            let is_alias = |body: &str| mortise_compiler_flags::is_identifier(body);
            (*file, event.line) == (id.file, line)
                && matches!(&event.change, MacroChange::Object(body) if !is_alias(body))
        })
    }

    /// The macros and functions that a link's name means where it is written, likeliest first.
    pub fn definitions_meant(&self, link: &Link, is_one_of_many: bool) -> Vec<FunctionId> {
        if link.meaning.is_some() || !matches!(link.kind, LinkKind::Call | LinkKind::Macro) {
            return self.targets(link);
        }
        let site = Site { file: link.caller.file, line: link.line, is_one_of_many };
        // Dead code may mean a dead definition of its own, and elimination sees only live ones.
        let has_own =
            || self.index.postings::<Defined>(&link.callee).iter().any(|it| it.0 == site.file);
        if (link.state.is_live() || !has_own())
            && let Some(found) = self.by_elimination(site, &link.callee)
        {
            return found.into_iter().map(|(id, ..)| id).collect();
        }
        let macros = self.macros_in_force(site, &link.callee).into_iter();
        let mut found: Vec<FunctionId> = macros.map(|(id, _)| id).collect();
        if !self.is_macro_use(site.file, site.line, &link.callee) {
            found.extend(self.targets(link));
        }
        found
    }

    /// The definitions that the macro `name` may have at a site, each with the condition that it has.
    pub(super) fn macros_at(&self, site: Site, name: &str) -> Vec<(FunctionId, Cond)> {
        match self.by_elimination(site, name) {
            Some(found) => {
                let macros =
                    found.into_iter().filter(|(_, kind, _)| *kind == DefinitionKind::Macro);
                macros.map(|(id, _, residual)| (id, residual)).collect()
            }
            None => self.macros_in_force(site, name),
        }
    }

    fn macros_in_force(
        &self,
        Site { file, line, .. }: Site,
        name: &str,
    ) -> Vec<(FunctionId, Cond)> {
        let macros = self.macros_named(name);
        if macros.is_empty() {
            return Vec::new();
        }
        let standing = self.preprocessor.standing(
            &self.preprocessor.context(file),
            file,
            line,
            name,
            Mode::Configured,
        );
        let definition = |found: Standing| {
            let is_it = |id: &&FunctionId| {
                id.file == found.file && self.definition(**id).line == found.event.line
            };
            Some((*macros.iter().find(is_it)?, found.holds))
        };
        standing.into_iter().filter_map(definition).collect()
    }

    /// A Kbuild tree uses no library, so code that compiles means the one live definition that it
    /// may see. While options are open, any of those may be meant. None if the includes must be read.
    fn by_elimination(
        &self,
        site: Site,
        name: &str,
    ) -> Option<Vec<(FunctionId, DefinitionKind, Cond)>> {
        if !self.may_eliminate(site) {
            return None;
        }
        let candidates = self.live_candidates(name);
        let in_sight: Vec<&LiveDefinition> = candidates
            .iter()
            .filter(|it| self.preprocessor.is_among(site.file, &it.includers))
            .collect();
        let is_settled = match in_sight[..] {
            [] => true,
            [only] if only.includers.is_none() && only.residual.is_true() => true,
            _ => !self.config().is_closed() && in_sight.iter().all(|it| it.includers.is_none()),
        };
        is_settled
            .then(|| in_sight.iter().map(|it| (it.id, it.kind, it.residual.clone())).collect())
    }

    pub(super) fn may_eliminate(&self, site: Site) -> bool {
        site.is_one_of_many && self.preprocessor.kbuild_top(&self.index.path(site.file)).is_some()
    }

    fn live_candidates(&self, name: &str) -> Rc<[LiveDefinition]> {
        self.live_definitions.get(name).unwrap_or_else(|| {
            let candidate = |&(file, defined): &(FileId, Defined)| {
                let residual = self.preprocessor.residual(file, &[defined.guard]);
                (State::of(&residual).is_live()).then(|| LiveDefinition {
                    id: FunctionId { file, index: defined.index },
                    kind: defined.kind,
                    residual,
                    includers: if defined.is_private {
                        self.preprocessor.includers(file)
                    } else {
                        None
                    },
                })
            };
            let all = self.index.postings::<Defined>(name).iter().filter_map(candidate).collect();
            self.live_definitions.set(name.into(), all)
        })
    }
}
