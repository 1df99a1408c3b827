//! Which definition, macro or function, a name means at one place under C's rules.

use std::rc::Rc;

use mortise_conditions::Cond;
use rustc_hash::FxHashSet;

use super::{FunctionId, Link, LinkKind, Mode, Selection, State, View};
use crate::index::postings::{Defined, Included, MacroChange, MacroEvent};
use crate::index::{DefinitionKind, FileId};
use crate::paths;

/// Reading a unit's includes takes milliseconds. An answer with more files than this first tries
/// to bind each use by elimination.
const MANY_FILES: usize = 100;
/// A header that more files than this include is taken to be visible everywhere.
const MANY_INCLUDERS: usize = 200;

/// A place where a name is used.
#[derive(Clone, Copy)]
pub struct Site {
    pub file: FileId,
    pub line: u32,
    /// Whether it is one of very many in this answer.
    pub is_one_of_many: bool,
}

/// The files that include a definition's file, directly or not. None if there are very many.
pub type Includers = Option<Rc<FxHashSet<FileId>>>;

/// A live definition of a name.
pub struct Candidate {
    id: FunctionId,
    kind: DefinitionKind,
    residual: Cond,
    includers: Includers,
}

pub fn are_many(files: impl Iterator<Item = FileId>) -> bool {
    let mut seen = FxHashSet::default();
    files.filter(|&file| seen.insert(file)).nth(MANY_FILES).is_some()
}

impl View {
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
        let mut events = self.graph.postings::<MacroEvent>(&selection.name).to_vec();
        events.retain(|(file, it)| {
            it.change != MacroChange::Undefine && !outlined.contains(&(*file, it.line))
        });
        events.sort_by_cached_key(|(file, event)| (self.graph.path(*file), event.line));
        events
    }

    /// Whether a macro is used without parentheses: it has no parameters, and is no alias of a name.
    pub fn is_object_macro(&self, id: FunctionId) -> bool {
        let line = self.definition(id).line;
        self.graph.postings::<MacroEvent>(&self.name_of(id)).iter().any(|(file, event)| {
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
            || self.graph.postings::<Defined>(&link.callee).iter().any(|it| it.0 == site.file);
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
        let standing = self.standing(&self.context(file), file, line, name, Mode::Configured);
        let definition = |found: super::macros::Standing| {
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
        let in_sight: Vec<&Candidate> =
            candidates.iter().filter(|it| self.is_among(site.file, &it.includers)).collect();
        let is_settled = match in_sight[..] {
            [] => true,
            [only] if only.includers.is_none() && only.residual.is_true() => true,
            _ => !self.config.is_closed() && in_sight.iter().all(|it| it.includers.is_none()),
        };
        is_settled
            .then(|| in_sight.iter().map(|it| (it.id, it.kind, it.residual.clone())).collect())
    }

    pub(super) fn may_eliminate(&self, site: Site) -> bool {
        site.is_one_of_many && self.kbuild_top(&self.graph.path(site.file)).is_some()
    }

    fn live_candidates(&self, name: &str) -> Rc<[Candidate]> {
        self.candidates.get(name).unwrap_or_else(|| {
            let candidate = |&(file, defined): &(FileId, Defined)| {
                let residual = self.residual(file, &[defined.guard]);
                (State::of(&residual).is_live()).then(|| Candidate {
                    id: FunctionId { file, index: defined.index },
                    kind: defined.kind,
                    residual,
                    includers: if defined.is_private { self.includers(file) } else { None },
                })
            };
            let all = self.graph.postings::<Defined>(name).iter().filter_map(candidate).collect();
            self.candidates.set(name.into(), all)
        })
    }

    /// False only if no chain of includes leads from `user` to `header`.
    pub(super) fn may_see(&self, user: FileId, header: FileId) -> bool {
        user == header || self.is_among(user, &self.includers(header))
    }

    fn is_among(&self, user: FileId, includers: &Includers) -> bool {
        let Some(includers) = includers else { return true };
        includers.contains(&user)
            || self.entry_files(user).iter().any(|file| includers.contains(file))
    }

    /// The root of the unit in which `file` is read, and the headers that are forced on it.
    fn entry_files(&self, file: FileId) -> Rc<[FileId]> {
        self.entry_files.get_or(file, || {
            let unit = self.context(file);
            let forced = self.forced_includes(&unit).into_iter().filter_map(|(_, file)| file);
            forced.chain([unit.id.root]).collect()
        })
    }

    fn includers(&self, file: FileId) -> Includers {
        self.includers.get_or(file, || {
            let (mut all, mut pending) = (FxHashSet::from_iter([file]), vec![file]);
            while let Some(inner) = pending.pop() {
                let path = self.graph.path(inner);
                for &(outer, Included { index }) in
                    self.graph.postings::<Included>(paths::file_name(&path)).iter()
                {
                    if !all.contains(&outer)
                        && self.may_include(outer, index as usize, inner).is_some()
                    {
                        all.insert(outer);
                        pending.push(outer);
                    }
                    if all.len() > MANY_INCLUDERS {
                        return None;
                    }
                }
            }
            Some(Rc::new(all))
        })
    }
}
