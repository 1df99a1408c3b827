//! Finds, without expanding anything, the places where a name may turn up after expansion: where
//! it is written, where a macro that leads to it is used, and where it may be pasted together.
//!
//! This over-estimates. Only these places then need to be expanded.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{CallGraph, FunctionId};
use crate::index::postings::{Defined, InMacro, Mentioned, Used};
use crate::index::{DefinitionKind, FileId, UsageKind};
use crate::memo::Memo;
use crate::paths;
use crate::preprocessor::Mode;

/// A pasted name may itself be pasted into another, to this depth.
const MAX_PASTE_DEPTH: u32 = 2;
/// A longer chain of macros is assumed to lead on. This protects the stack.
const MAX_CHAIN: u32 = 64;
const MAX_CACHED_NAMES: usize = 20_000;

/// What a name is searched for as.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Role {
    /// A function or a macro that is used.
    Use,
    Member,
    /// A function that is defined, which happens outside all braces.
    Definition,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Query {
    pub role: Role,
    /// How deeply the name may be pasted.
    depth: u32,
    /// Whether the name is, or leads to, only a part of the one that is wanted.
    is_for_paste: bool,
    /// In [`Mode::Symbolic`], it may also be pasted together in a file that is not compiled.
    pub mode: Mode,
}

impl Query {
    pub(super) fn admits(self, by: &InMacro) -> bool {
        !by.is_member && (by.is_outer || self.role != Role::Definition)
    }
}

#[derive(Clone)]
pub struct Site {
    pub file: FileId,
    pub used: Used,
    pub cause: Cause,
}

#[derive(Clone, PartialEq)]
pub enum Cause {
    Written,
    /// This macro is used there, and its body may lead to the name.
    Macro(Rc<str>),
    /// The name may be pasted together there, or be given to a function there.
    Pasted,
}

/// A definition of a macro, with the word in its body that leads on.
pub type Lead = (FileId, InMacro, Rc<str>);

/// For each macro that may lead to some word, its definitions.
#[derive(Default)]
pub struct Leads {
    macros: FxHashMap<Rc<str>, Vec<Lead>>,
    /// The words at which the chains end.
    targets: FxHashSet<Rc<str>>,
}

type Scopes<'a> = FxHashMap<&'a Rc<str>, Option<Vec<FileId>>>;

pub struct Sites {
    pub all: Vec<Site>,
    pub leads: Leads,
    /// Whether a macro leads on in a file, and if not, the definition that the config rules out.
    paths: Memo<(Rc<str>, FileId), Path>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Path {
    Open,
    /// The way goes through this definition, which is not compiled.
    Blocked(super::link::GuardedCode),
    None,
}

impl Leads {
    pub fn names(&self) -> impl Iterator<Item = &Rc<str>> {
        self.macros.keys()
    }
}

impl CallGraph {
    pub(super) fn sites(&self, name: &str) -> Rc<Sites> {
        self.sites_for(
            name,
            Query {
                role: Role::Use,
                is_for_paste: false,
                depth: MAX_PASTE_DEPTH,
                mode: Mode::Configured,
            },
        )
    }

    /// The places outside functions where `name` may turn up.
    pub(super) fn definition_sites(&self, name: &str, mode: Mode) -> Rc<Sites> {
        self.sites_for(
            name,
            Query { role: Role::Definition, is_for_paste: false, depth: MAX_PASTE_DEPTH, mode },
        )
    }

    /// The same, but only where the name is written whole.
    pub(super) fn outer_sites(&self, name: &str) -> Rc<Sites> {
        self.sites_for(
            name,
            Query { role: Role::Definition, is_for_paste: false, depth: 0, mode: Mode::Configured },
        )
    }

    /// The places where `name` may be used as a member of a struct.
    pub(super) fn member_sites(&self, name: &str) -> Rc<Sites> {
        self.sites_for(
            name,
            Query { role: Role::Member, is_for_paste: false, depth: 0, mode: Mode::Configured },
        )
    }

    pub(super) fn sites_for(&self, name: &str, query: Query) -> Rc<Sites> {
        let key = (Rc::<str>::from(name), query);
        self.sites.get(&key).unwrap_or_else(|| {
            let starts = self.index.postings::<InMacro>(name);
            let starts = starts.iter().filter(|(_, it)| {
                if query.role == Role::Member {
                    it.is_member || it.is_alias
                } else {
                    query.admits(it)
                }
            });
            let leads = self.leads(
                starts.map(|(file, it)| (*file, it.clone(), key.0.clone())).collect(),
                query,
            );
            let is_macro = self.preprocessor.is_macro_name(name);
            let mut all: Vec<Site> = self
                .written(name, is_macro, query.role)
                .map(|(file, used)| Site { file, used, cause: Cause::Written })
                .collect();
            all.extend(self.uses_of(&leads, query));
            all.extend(self.included_sites(name, &leads));
            if let Some(depth) = query.depth.checked_sub(1) {
                all.extend(
                    self.pasted(name, Query { depth, is_for_paste: true, ..query })
                        .into_iter()
                        .map(|it| Site { cause: Cause::Pasted, ..it }),
                );
            }
            self.preprocessor.add_work(1 + leads.macros.len() / 4 + all.len() / 64);
            self.sites.limit(MAX_CACHED_NAMES);
            self.sites.set(key, Rc::new(Sites { all, leads, paths: Memo::default() }))
        })
    }

    /// Extends some macros by all those that mention them, directly or not.
    pub(super) fn leads(&self, mut pending: Vec<Lead>, query: Query) -> Leads {
        let mut leads =
            Leads { targets: pending.iter().map(|it| it.2.clone()).collect(), ..Leads::default() };
        while let Some((file, by, word)) = pending.pop() {
            // No build of this config can reach another architecture's macros.
            if query.mode == Mode::Configured
                && self.preprocessor.is_left_out(file)
                && paths::is_header(&self.index.path(file))
            {
                continue;
            }
            let known = leads.macros.entry(by.name.clone()).or_default();
            if known.is_empty() {
                let outer = self.index.postings::<InMacro>(&by.name);
                let outer = outer.iter().filter(|(_, it)| query.admits(it) && it.name != by.name);
                pending.extend(outer.map(|(file, it)| (*file, it.clone(), by.name.clone())));
            }
            known.push((file, by, word));
        }
        leads
    }

    /// The usages of a name in the index. C++ posts only upper-case names under C's rules, so for
    /// any other macro its outlines are searched too.
    pub(super) fn written(
        &self,
        name: &str,
        is_macro: bool,
        role: Role,
    ) -> impl Iterator<Item = (FileId, Used)> + use<> {
        let mut found = self.index.postings::<Used>(name).to_vec();
        found.retain(|(_, it)| match role {
            Role::Use => it.kind != UsageKind::MemberCall,
            Role::Member => true,
            Role::Definition => it.within_kind != DefinitionKind::Function,
        });
        if is_macro
            && role != Role::Definition
            && name.bytes().any(|byte| byte.is_ascii_lowercase())
        {
            for &(file, _) in
                self.index.postings::<Mentioned>(name).iter().filter(|(_, it)| it.links_with_c)
            {
                let body = self.index.body(file);
                let named = body.usages.iter().filter(|it| body.text(it.name) == name);
                found.extend(named.map(|usage| (file, self.used(file, usage))));
            }
        }
        found.into_iter()
    }

    pub(super) fn uses_of(&self, leads: &Leads, query: Query) -> Vec<Site> {
        let (mut sites, role) =
            (Vec::new(), if query.role == Role::Member { Role::Use } else { query.role });
        for (name, definitions) in &leads.macros {
            let cause = || Cause::Macro(name.clone());
            sites.extend(self.written(name, true, role).map(|(file, used)| Site {
                file,
                used,
                cause: cause(),
            }));
            // `#define old new` also renames a definition.
            let renamed = definitions
                .iter()
                .any(|(_, it, _)| it.is_object)
                .then(|| self.defined(name, DefinitionKind::Function));
            sites.extend(
                renamed.into_iter().flatten().map(|(file, it)| self.header_site(file, &it)),
            );
        }
        // Searching a whole tree's text is slow. A macro without arguments that defines a function,
        // or that pastes its name, is not one for a whole tree to use.
        let is_near = |file: FileId| {
            (role == Role::Use && !query.is_for_paste) || self.preprocessor.has_few_users(file)
        };
        let (mut objects, mut scopes) = (Vec::new(), FxHashMap::default());
        for (name, (file, by, word)) in
            leads.macros.iter().flat_map(|(name, all)| all.iter().map(move |it| (name, it)))
        {
            if by.is_object && self.may_be_bare(*file, by) {
                let scope = self.scope(leads, (*file, word), 0, &mut scopes).unwrap_or(vec![*file]);
                objects.extend(
                    scope.into_iter().filter(|&it| is_near(it)).map(|it| (name.clone(), it)),
                );
            }
        }
        sites.extend(self.bare_uses(&objects));
        sites
    }

    /// The files of which a unit must include one for a macro in `file` to lead on through `word`.
    /// It is `None` if they are all headers that much of the tree includes.
    fn scope<'a>(
        &self,
        leads: &'a Leads,
        (file, word): (FileId, &'a Rc<str>),
        depth: u32,
        known: &mut Scopes<'a>,
    ) -> Option<Vec<FileId>> {
        if self.preprocessor.has_few_users(file) {
            return Some(vec![file]);
        }
        if !known.contains_key(word) {
            // This placeholder ends the recursion if macros mention each other.
            known.insert(word, Some(Vec::new()));
            let each = leads
                .macros
                .get(word)
                .filter(|_| !leads.targets.contains(word) && depth < MAX_CHAIN)
                .map(|all| {
                    all.iter()
                        .map(|(file, _, next)| self.scope(leads, (*file, next), depth + 1, known))
                        .collect::<Option<Vec<_>>>()
                });
            let files =
                each.flatten().map(|all| FxHashSet::from_iter(all.concat()).into_iter().collect());
            known.insert(word, files);
        }
        known[word].clone()
    }

    pub(super) fn header_site(&self, file: FileId, defined: &Defined) -> Site {
        let (line, guard) =
            (self.definition(FunctionId { file, index: defined.index }).line, defined.guard);
        let (within, within_kind) = (defined.index, DefinitionKind::Function);
        Site {
            file,
            used: Used {
                kind: UsageKind::Macro,
                line,
                guard,
                within,
                within_kind,
                within_guard: guard,
            },
            cause: Cause::Pasted,
        }
    }

    /// Whether a site's macro can lead on, as seen from the site's file.
    pub(super) fn path_from(&self, sites: &Sites, site: &Site) -> Path {
        match &site.cause {
            Cause::Macro(name) => self.path_through(sites, name, site.file, 0),
            _ => Path::Open,
        }
    }

    fn path_through(&self, sites: &Sites, name: &Rc<str>, user: FileId, depth: u32) -> Path {
        let (key, Some(definitions)) = ((name.clone(), user), sites.leads.macros.get(name)) else {
            return Path::Open;
        };
        sites.paths.get(&key).unwrap_or_else(|| {
            // This placeholder ends the recursion if macros mention each other.
            sites.paths.set(key.clone(), Path::Open);
            let mut best = Path::None;
            for (file, by, word) in definitions {
                if best != Path::Open && self.preprocessor.may_see(user, *file) {
                    let own = if self.preprocessor.is_ruled_out(*file, by.guard) {
                        Path::Blocked((*file, by.guard))
                    } else {
                        Path::Open
                    };
                    let rest = if sites.leads.targets.contains(word) || depth == MAX_CHAIN {
                        Path::Open
                    } else {
                        self.path_through(sites, word, user, depth + 1)
                    };
                    best = best.min(own.max(rest));
                }
            }
            sites.paths.set(key, best)
        })
    }
}
