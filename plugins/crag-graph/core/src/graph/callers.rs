//! Finds the links to a function or a macro, by expanding the sites that the index offers.

use std::rc::Rc;

use mortise_conditions::Cond;
use mortise_cpp::Symbol;
use rustc_hash::FxHashSet;

use super::chunks::{Chunk, ChunkId};
use super::link::Binding;
use super::sites::{Cause, Path, Site, Sites};
use super::{CallGraph, Follow, FunctionId, Link, LinkKind, Selection};
use crate::gaps::{Gap, Unlinked};
use crate::index::postings::Used;
use crate::index::{DefinitionKind, Dialect, UsageKind};
use crate::preprocessor::Mode;

/// With more live sites than this, only those up to the page that is asked for are expanded.
const MAX_EAGER_SITES: usize = 600;
/// With more sites than this, the dead ones are counted without a look at their macros.
const MAX_INSPECTED_SITES: usize = 5_000;
/// How many selections have their callers cached.
const MAX_KEPT_ANSWERS: usize = 4_096;

/// What a search for callers must give.
#[derive(Clone, Copy)]
pub struct Wanted {
    pub follow: Follow,
    /// Whether the links that the config rules out are listed, and not only counted.
    pub lists_inactive: bool,
    /// If there are very many sites, the search may stop once it has more links than this.
    pub enough: usize,
}

impl Wanted {
    pub fn all(follow: Follow) -> Self {
        Self { follow, lists_inactive: false, enough: usize::MAX }
    }
}

#[derive(Default)]
pub struct Callers {
    pub links: Vec<Link>,
    /// How many links the config rules out.
    pub hidden: usize,
    /// The live links that [`Wanted::follow`] excludes.
    pub unlinked: Unlinked,
    /// How many live sites were not expanded, since there were enough links.
    pub unchecked: usize,
    /// The live places where it is used as a value, unless [`Wanted::follow`] lists them.
    pub references: Vec<Link>,
}

/// The search for one selection's callers under C's rules. It goes on where it last stopped.
#[derive(Default)]
pub struct Search {
    /// The live sites that have not been expanded, with the first in path order last.
    pending: Vec<(Rc<str>, Site)>,
    is_large: bool,
    seen: FxHashSet<ChunkId>,
    links: Vec<Link>,
    /// The sites that the config rules out, each with its name and the macro that it blocks.
    dead: Vec<(Rc<str>, Site, Option<super::link::GuardedCode>)>,
    limits: Vec<&'static str>,
    through_pointers: Option<Rc<[Link]>>,
}

impl CallGraph {
    pub fn links_to(&self, selection: &Selection, wanted: Wanted) -> Callers {
        let mut callers = Callers::default();
        let mut links: Vec<Link> = self
            .scoped_links_to(selection, true)
            .into_iter()
            .filter_map(|it| self.unless_macro(it))
            .collect();
        if self.follows_c_rules(selection) {
            let mut search =
                self.searches.take(selection).unwrap_or_else(|| self.start_search(selection));
            self.continue_search(selection, &mut search, wanted);
            search.limits.iter().for_each(|limit| self.index.gaps.report(Gap::Limit(limit)));
            links.extend_from_slice(&search.links);
            links.extend_from_slice(search.through_pointers.as_deref().unwrap_or_default());
            if wanted.lists_inactive {
                links.extend(search.dead.iter().map(|it| self.dead_link(it)));
            } else {
                callers.hidden = search
                    .dead
                    .iter()
                    .filter(|(_, it, _)| {
                        wanted.follow == Follow::Indirect || it.used.kind != UsageKind::Reference
                    })
                    .count();
            }
            let is_call = |(_, it): &&(_, Site)| {
                wanted.follow == Follow::Indirect || it.used.kind != UsageKind::Reference
            };
            callers.unchecked = search.pending.iter().filter(is_call).count();
            callers.unlinked.references = search.pending.len() - callers.unchecked;
            self.searches.limit(MAX_KEPT_ANSWERS);
            self.searches.put(selection.clone(), search);
        }
        for mut link in links {
            // If the tree does not define the name, a call on an unknown receiver counts as a call.
            if selection.functions.is_empty()
                && link.resolution.is_some()
                && link.kind == LinkKind::Indirect
                && wanted.follow == Follow::Calls
            {
                link.kind = LinkKind::Call;
            }
            match wanted.follow.includes(link.kind) {
                true => {
                    callers.hidden += usize::from(!link.state.is_live());
                    callers
                        .links
                        .extend((wanted.lists_inactive || link.state.is_live()).then_some(link));
                }
                false => {
                    callers.unlinked.count(&link);
                    callers.references.extend(
                        (link.kind == LinkKind::Reference && link.state.is_live()).then_some(link),
                    );
                }
            }
        }
        callers
    }

    /// About how many chunks a search for these callers would expand.
    pub fn cost_of_callers(&self, selection: &Selection) -> usize {
        self.index.postings::<Used>(&selection.name).len()
    }

    /// In C++, drops a link whose name is a macro's there, and marks one that a macro discards.
    fn unless_macro(&self, link: Link) -> Option<Link> {
        if self.index.head(link.caller.file).dialect != Some(Dialect::Cpp)
            || !link.state.is_live()
            || !self.may_involve_macro(&link)
        {
            return Some(link);
        }
        let chunks = self.chunks_of(link.caller, Mode::Configured);
        self.after_macros(link, &chunks)
    }

    /// Whether a macro's name is written on the link's line or shortly before.
    fn may_involve_macro(&self, link: &Link) -> bool {
        let body = self.index.body(link.caller.file);
        let near = body.usages_on(link.caller.index, link.line.saturating_sub(4), link.line);
        near.iter().any(|it| matches!(body.text(it.name), name if name == "assert" || self.preprocessor.is_macro_name(name)))
    }

    fn follows_c_rules(&self, selection: &Selection) -> bool {
        let for_c = self.defined(&selection.name, DefinitionKind::Function);
        let is_for_c = |id: &FunctionId| {
            !self.index.head(id.file).has_scope
                || for_c.iter().any(|(file, it)| (*file, it.index) == (id.file, id.index))
        };
        selection.outside.is_none()
            && (selection.functions.is_empty()
                || !selection.macros.is_empty()
                || selection.functions.iter().any(is_for_c))
    }

    /// The names by which C code may call the selection.
    fn c_names(&self, selection: &Selection) -> Vec<Rc<str>> {
        let mut names: Vec<Rc<str>> = vec![selection.name.as_str().into()];
        let own = selection.functions.iter().filter(|it| self.index.made.get(it.index).is_some());
        let mut pending: Vec<Rc<str>> =
            own.map(|&id| self.name_of(id).into()).chain(names.pop()).collect();
        while let Some(name) = pending.pop() {
            if !names.contains(&name) {
                pending.extend(self.aliases_of(&name));
                names.push(name);
            }
        }
        names
    }

    fn start_search(&self, selection: &Selection) -> Search {
        let mut search = Search::default();
        for name in self.c_names(selection) {
            let sites = self.sites(&name);
            let own = self.own_bare_uses(selection, &name);
            let is_inspected = sites.all.len() <= MAX_INSPECTED_SITES;
            for site in sites.all.iter().chain(&own).filter(|it| self.may_reach(selection, it)) {
                self.sort_site(&name, &sites, site, is_inspected, &mut search);
            }
        }
        search.pending.sort_by_cached_key(|(_, it)| {
            std::cmp::Reverse((self.index.order_of(it.file), it.used.line))
        });
        search.pending.dedup_by(|a, b| {
            (a.1.file, a.1.used.line, &a.0) == (b.1.file, b.1.used.line, &b.0)
                && a.1.cause == b.1.cause
        });
        search.is_large = search.pending.len() > MAX_EAGER_SITES;
        if !selection.is_whole_name && search.dead.len() <= MAX_INSPECTED_SITES {
            search.dead.retain(|it| self.is_selected(selection, &self.dead_link(it)));
        }
        search
    }

    /// The uses without parentheses of the selection's own object-like macros.
    fn own_bare_uses(&self, selection: &Selection, name: &Rc<str>) -> Vec<Site> {
        let macros = selection
            .macros
            .iter()
            .filter(|&&id| self.is_object_macro(id) && self.state_of(id).is_live());
        self.bare_uses(&macros.map(|id| (name.clone(), id.file)).collect::<Vec<_>>())
    }

    /// A cheap test that rules out the other files when only static functions are selected.
    fn may_reach(&self, selection: &Selection, site: &Site) -> bool {
        let is_visible = |id: &FunctionId| {
            !self.is_private(*id)
                || self.preprocessor.may_see(site.file, id.file)
                || self.preprocessor.may_share_unit(site.file, id.file)
        };
        selection.is_whole_name
            || !selection.macros.is_empty()
            || selection.functions.iter().any(is_visible)
    }

    fn sort_site(
        &self,
        name: &Rc<str>,
        sites: &Sites,
        site: &Site,
        is_inspected: bool,
        search: &mut Search,
    ) {
        let is_live = self.is_site_live(site);
        let path = if is_live || is_inspected { self.path_from(sites, site) } else { Path::Open };
        match path {
            Path::None => {}
            Path::Open if is_live => search.pending.push((name.clone(), site.clone())),
            _ if site.cause == Cause::Pasted => {}
            Path::Open => search.dead.push((name.clone(), site.clone(), None)),
            Path::Blocked(definition) => {
                search.dead.push((name.clone(), site.clone(), Some(definition)))
            }
        }
    }

    /// Whether a site may be compiled. It needs no unit, so it may be true of one that is not.
    pub(super) fn is_site_live(&self, Site { file, used, .. }: &Site) -> bool {
        !self.preprocessor.is_left_out(*file)
            && !self.preprocessor.is_ruled_out(*file, used.guard.max(used.within_guard))
    }

    fn dead_link(
        &self,
        (name, site, blocked): &(Rc<str>, Site, Option<super::link::GuardedCode>),
    ) -> Link {
        let link = Link {
            binding: Binding::Name,
            through: *blocked,
            ..self.written_link(site.file, &site.used, name)
        }
        .requiring(Cond::False);
        match &site.cause {
            Cause::Macro(name) => Link {
                kind: link.kind.max(LinkKind::Macro),
                macro_name: Some(name.clone()),
                ..link
            },
            _ => link,
        }
    }

    fn continue_search(&self, selection: &Selection, search: &mut Search, wanted: Wanted) {
        let counts = |link: &Link| wanted.follow.includes(link.kind) && link.state.is_live();
        let mut found = search.links.iter().filter(|it| counts(it)).count();
        let names: Vec<Symbol> =
            self.c_names(selection).iter().map(|it| Symbol::new(&**it)).collect();
        let mut file = None;
        // A file is always finished, so that the links so far are the first in path order.
        while let Some((name, site)) = search
            .pending
            .pop_if(|(_, it)| !search.is_large || found <= wanted.enough || Some(it.file) == file)
        {
            file = Some(site.file);
            let (before, is_live) = (
                search.links.len(),
                self.preprocessor.state(site.file, &[site.used.within_guard]).is_live(),
            );
            let ids = if is_live {
                self.chunks_on(site.file, site.used.line, site.used.line)
            } else {
                Vec::new()
            };
            if ids.is_empty()
                && site.cause == Cause::Written
                && !self.index.head(site.file).has_scope
            {
                search.links.extend(
                    Some(self.written_link(site.file, &site.used, &name))
                        .filter(|it| self.is_selected(selection, it)),
                );
            }
            for id in ids.into_iter().filter(|&id| search.seen.insert(id)) {
                let chunk = self.chunk(id, Mode::Configured);
                search.limits.extend(chunk.limit);
                search.links.extend(self.links_in(&chunk, id, selection, &names));
            }
            found += search.links[before..].iter().filter(|it| counts(it)).count();
        }
        // Unless they are listed, the calls through pointers are counted only if that is quick.
        let is_wanted =
            || wanted.follow == Follow::Indirect || self.has_few_pointer_calls(&search.links);
        if search.through_pointers.is_none() && search.pending.is_empty() && is_wanted() {
            search.through_pointers = Some(self.callers_through_pointers(&search.links).into());
        }
    }

    /// The links in a chunk that lead to the selection. Each line of a caller has one of each kind.
    fn links_in(
        &self,
        chunk: &Chunk,
        id: ChunkId,
        selection: &Selection,
        names: &[Symbol],
    ) -> Vec<Link> {
        let is_named = |link: &&Link| {
            !link.is_pointer_call() && names.iter().any(|it| it.as_str() == &*link.callee)
        };
        let uses = chunk.macro_uses.iter().filter(|it| names.contains(&it.definition.name));
        let macro_link = |used: &super::chunks::MacroUse| {
            let kind = if used.within.is_some() { LinkKind::Macro } else { LinkKind::Call };
            let link = self.expanded_link(
                id.file,
                &used.site,
                kind,
                used.definition.name,
                used.condition.clone(),
            );
            let is_reached = self.preprocessor.residual(id.file, &link.guards);
            Link {
                binding: Binding::Macro(used.definition.origin),
                macro_name: used.within.map(|it| it.as_str().into()),
                ..link.requiring(is_reached)
            }
        };
        let mut links: Vec<Link> =
            uses.map(macro_link).chain(chunk.links.iter().filter(is_named).cloned()).collect();
        links.retain(|link| self.is_selected(selection, link));
        links.sort_by_key(|it| (it.caller, it.line, it.kind, it.state));
        links.dedup_by(|later, kept| {
            // In `#define f(x) f(x)`, the use of the macro and the call are one.
            let is_same = (later.caller, later.line, later.slot)
                == (kept.caller, kept.line, kept.slot)
                && (later.kind == kept.kind && later.macro_name == kept.macro_name
                    || later.macro_name.as_ref() == Some(&kept.callee));
            if is_same && (later.binding != kept.binding || later.state.is_live()) {
                *kept = Link {
                    residual: kept.residual.clone().or(later.residual.clone()),
                    ..kept.clone()
                }
                .requiring(Cond::True);
            }
            is_same
        });
        links
    }

    fn is_selected(&self, selection: &Selection, link: &Link) -> bool {
        match link.kind {
            // A variable may share a function's name, so a reference needs a function in sight.
            LinkKind::Reference if selection.is_whole_name => !self.targets(link).is_empty(),
            _ if selection.is_whole_name => true,
            _ => {
                let mut meant = self.bound_definitions(link).into_iter();
                meant.any(|id| {
                    selection.contains(&id) || selection.contains(&self.without_alias(id))
                })
            }
        }
    }

    /// Finds a live use of one of the selection's macros in `caller`.
    pub fn macro_use_in(&self, caller: FunctionId, selection: &Selection) -> Option<Link> {
        if selection.macros.is_empty() || self.is_macro(caller) {
            return None;
        }
        let (definition, names) = (self.definition(caller), [Symbol::new(&selection.name)]);
        let ids = self.chunks_on(caller.file, definition.line, definition.last_line).into_iter();
        let mut links = ids
            .flat_map(|id| self.links_in(&self.chunk(id, Mode::Configured), id, selection, &names));
        links.find(|it| {
            it.caller == caller && it.state.is_live() && matches!(it.binding, Binding::Macro(_))
        })
    }
}
