//! Binds a use of a name to its definition, which may be a macro or a function, under C's rules.

use std::rc::Rc;

use mortise_conditions::Cond;
use rustc_hash::FxHashSet;

use super::{CallGraph, FunctionId, Link, LinkKind, Selection};
use crate::index::postings::{Defined, MacroChange, MacroEvent};
use crate::index::{DefinitionKind, FileId};
use crate::preprocessor::{ActiveMacro, Includers, Mode, State};

/// Walking a translation unit's includes takes milliseconds. An answer that spans more files than
/// this first tries to bind each use by elimination.
const MANY_FILES: usize = 100;

/// A place where a name is used.
#[derive(Clone, Copy)]
pub struct Site {
    pub file: FileId,
    pub line: u32,
    /// Whether the answer spans so many files that binding by elimination is worth trying.
    pub is_one_of_many: bool,
}

/// A definition that the config does not rule out.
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

    /// The selected name's constant `#define`s, such as `#define N 4`. They have no [`FunctionId`].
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

    /// Whether this is an object-like macro, other than a plain alias such as `#define old new`.
    pub fn is_object_macro(&self, id: FunctionId) -> bool {
        let line = self.definition(id).line;
        self.index.postings::<MacroEvent>(&self.name_of(id)).iter().any(|(file, event)| {
            let is_alias = |body: &str| mortise_compiler_flags::is_identifier(body);
            (*file, event.line) == (id.file, line)
                && matches!(&event.change, MacroChange::Object(body) if !is_alias(body))
        })
    }

    /// The macros and functions that a link's name binds to where it is written, likeliest first.
    pub fn bound_definitions(&self, link: &Link, is_one_of_many: bool) -> Vec<FunctionId> {
        if link.resolution.is_some() || !matches!(link.kind, LinkKind::Call | LinkKind::Macro) {
            return self.targets(link);
        }
        let site = Site { file: link.caller.file, line: link.line, is_one_of_many };
        // Elimination sees only live definitions, but dead code may use a dead one in its own file.
        let has_own =
            || self.index.postings::<Defined>(&link.callee).iter().any(|it| it.0 == site.file);
        if (link.state.is_live() || !has_own())
            && let Some(found) = self.bind_by_elimination(site, &link.callee)
        {
            return found.into_iter().map(|(id, ..)| id).collect();
        }
        let macros = self.active_definitions(site, &link.callee).into_iter();
        let mut found: Vec<FunctionId> = macros.map(|(id, _)| id).collect();
        if !self.is_macro_use(site.file, site.line, &link.callee) {
            found.extend(self.targets(link));
        }
        found
    }

    /// The definitions that the macro `name` may have at a site, each with the condition that it
    /// applies.
    pub(super) fn macros_at(&self, site: Site, name: &str) -> Vec<(FunctionId, Cond)> {
        match self.bind_by_elimination(site, name) {
            Some(found) => {
                let macros =
                    found.into_iter().filter(|(_, kind, _)| *kind == DefinitionKind::Macro);
                macros.map(|(id, _, residual)| (id, residual)).collect()
            }
            None => self.active_definitions(site, name),
        }
    }

    fn active_definitions(
        &self,
        Site { file, line, .. }: Site,
        name: &str,
    ) -> Vec<(FunctionId, Cond)> {
        let macros = self.macros_named(name);
        if macros.is_empty() {
            return Vec::new();
        }
        let active = self.preprocessor.active_macros(
            &self.preprocessor.unit_for(file),
            file,
            line,
            name,
            Mode::Configured,
        );
        let definition = |found: ActiveMacro| {
            let is_it = |id: &&FunctionId| {
                id.file == found.file && self.definition(**id).line == found.event.line
            };
            Some((*macros.iter().find(is_it)?, found.holds))
        };
        active.into_iter().filter_map(definition).collect()
    }

    /// Binds a name without walking includes. A Kbuild tree uses no libraries, so if only one live
    /// definition is visible, it is the one. Under a partial config any visible one may be. Returns
    /// `None` if the includes must be walked after all.
    fn bind_by_elimination(
        &self,
        site: Site,
        name: &str,
    ) -> Option<Vec<(FunctionId, DefinitionKind, Cond)>> {
        if !self.may_eliminate(site) {
            return None;
        }
        let candidates = self.live_candidates(name);
        let visible: Vec<&LiveDefinition> = candidates
            .iter()
            .filter(|it| self.preprocessor.is_among(site.file, &it.includers))
            .collect();
        let is_settled = match visible[..] {
            [] => true,
            [only] if only.includers.is_none() && only.residual.is_true() => true,
            _ => !self.config().is_closed() && visible.iter().all(|it| it.includers.is_none()),
        };
        is_settled.then(|| visible.iter().map(|it| (it.id, it.kind, it.residual.clone())).collect())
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
