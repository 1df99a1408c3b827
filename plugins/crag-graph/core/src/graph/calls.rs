//! Finds the direct callers and callees of a function.

use std::rc::Rc;

use mortise_conditions::Cond;
use rustc_hash::{FxHashMap, FxHashSet};

use super::binding::{Site, are_many};
use super::{CallGraph, Certainty, FunctionId, Resolution, Selection};
use crate::gaps::{Gap, Unlinked};
use crate::index::postings::{Mentioned, Used};
use crate::index::{DefinitionKind, FileId, GuardId, Usage, UsageKind};
use crate::preprocessor::State;

/// How many selections have their uses cached.
const MAX_KEPT_ANSWERS: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum LinkKind {
    Call,
    Macro,
    Indirect,
    Reference,
}

/// Which kinds of link to follow. Each variant includes the ones before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Follow {
    WrittenCalls,
    Macros,
    Indirect,
}

impl Follow {
    fn includes(self, kind: LinkKind) -> bool {
        self >= match kind {
            LinkKind::Call => Self::WrittenCalls,
            LinkKind::Macro => Self::Macros,
            LinkKind::Indirect | LinkKind::Reference => Self::Indirect,
        }
    }
}

/// An edge of the graph: one place where a function calls or refers to a name.
#[derive(Clone)]
pub struct Link {
    pub caller: FunctionId,
    /// False for a table or an initializer, which can hold a reference but has no callers.
    pub caller_is_function: bool,
    pub line: u32,
    /// The guard of the caller's definition, and the guard of the call site.
    pub guards: [GuardId; 2],
    pub kind: LinkKind,
    pub state: State,
    /// The condition for the link to exist, after the config is applied.
    pub residual: Cond,
    pub callee: Rc<str>,
    /// Where `callee` is written if not on `line`: in a macro's body, or where it is stored in a
    /// member.
    pub through: Option<GuardedCode>,
    /// The macro on `line` whose body leads to `callee`.
    pub macro_name: Option<Rc<str>>,
    /// The resolved callee, in a language with scopes. It is `None` in C, where binding is done on
    /// demand.
    pub resolution: Option<Rc<Resolution>>,
}

/// Code in a file, under a guard.
pub type GuardedCode = (FileId, GuardId);

/// Every use of a selection under C's rules, and what is known to be missing from them.
pub struct Uses {
    links: Vec<Link>,
    gaps: Vec<Gap>,
}

impl Link {
    /// The code that must all be compiled for the link to exist.
    pub fn locations(&self) -> impl Iterator<Item = GuardedCode> {
        self.guards.map(|guard| (self.caller.file, guard)).into_iter().chain(self.through)
    }

    /// Where `callee` is looked up. A name in a macro's body is looked up where the macro is used.
    fn lookup_location(&self) -> GuardedCode {
        let own = (self.caller.file, self.guards[0].max(self.guards[1]));
        self.through.filter(|_| self.kind == LinkKind::Indirect).unwrap_or(own)
    }

    /// Adds a resolved condition to the link.
    pub(super) fn requiring(self, more: Cond) -> Self {
        let residual = self.residual.and(more);
        Self { state: State::of(&residual), residual, ..self }
    }
}

impl Unlinked {
    fn count(&mut self, link: &Link) {
        match link.kind {
            _ if !link.state.is_live() => {}
            LinkKind::Reference => self.references += 1,
            LinkKind::Indirect if link.resolution.is_some() => self.unknown_receivers += 1,
            LinkKind::Indirect => self.indirect_calls += 1,
            LinkKind::Call | LinkKind::Macro => {}
        }
    }
}

impl CallGraph {
    /// The functions that a link may lead to, likeliest first.
    pub fn targets(&self, link: &Link) -> Vec<FunctionId> {
        if let Some(resolution) = &link.resolution {
            let is_followed =
                resolution.certainty != Certainty::Open || link.kind == LinkKind::Indirect;
            return if is_followed { resolution.functions.clone() } else { Vec::new() };
        }
        let (file, guard) = link.lookup_location();
        self.resolve(file, guard, &link.callee)
    }

    pub fn link_condition(&self, link: &Link) -> Cond {
        let own = self.preprocessor.condition(link.caller.file, &link.guards);
        link.through.map_or(own.clone(), |(file, guard)| {
            own.and(self.preprocessor.condition(file, &[guard]))
        })
    }

    pub(super) fn link(&self, file: FileId, used: &Used, kind: LinkKind, callee: &Rc<str>) -> Link {
        let guards = [used.within_guard, used.guard];
        let residual = self.preprocessor.residual(file, &guards);
        Link {
            caller: FunctionId { file, index: used.within },
            caller_is_function: used.within_kind == DefinitionKind::Function,
            line: used.line,
            guards,
            kind,
            state: State::of(&residual),
            residual,
            callee: callee.clone(),
            through: None,
            macro_name: None,
            resolution: None,
        }
    }

    /// Marks the link as passing through `location`, and adds that code's condition.
    pub(super) fn linked_through(&self, link: Link, location: GuardedCode) -> Link {
        Link {
            through: Some(location),
            ..link.requiring(self.preprocessor.residual(location.0, &[location.1]))
        }
    }

    /// Finds the links to a selection that `follow` includes, even dead ones. The live links that
    /// `follow` excludes are counted in `unlinked`.
    pub fn links_to(
        &self,
        selection: &Selection,
        follow: Follow,
        unlinked: &mut Unlinked,
    ) -> Vec<Link> {
        let mut links = self.scoped_links_to(selection, true);
        let for_c = self.defined(&selection.name, DefinitionKind::Function);
        let is_for_c = |id: &FunctionId| {
            for_c.iter().any(|(file, it)| (*file, it.index) == (id.file, id.index))
        };
        if selection.outside.is_none()
            && (selection.functions.is_empty()
                || !selection.macros.is_empty()
                || selection.functions.iter().any(is_for_c))
        {
            let uses = self.cached_uses(selection);
            uses.gaps.iter().for_each(|gap| self.index.gaps.report(gap.clone()));
            // In C++, an upper-case name is indexed under both C's rules and the scoped ones.
            let known: FxHashSet<_> = links.iter().map(|link| (link.caller, link.line)).collect();
            let is_new = |link: &&Link| {
                link.macro_name.is_some() || !known.contains(&(link.caller, link.line))
            };
            for link in uses.links.iter().filter(is_new) {
                if follow.includes(link.kind) {
                    links.push(link.clone())
                } else {
                    self.count_unlinked(link, unlinked)
                }
            }
        }
        // If the tree does not define the name, a call on an unknown receiver counts as a direct
        // call.
        let is_undefined = selection.functions.is_empty();
        links.retain_mut(|link| {
            if is_undefined && link.kind == LinkKind::Indirect && follow < Follow::Indirect {
                link.kind = LinkKind::Call;
            }
            if !follow.includes(link.kind) {
                self.count_unlinked(link, unlinked);
            }
            follow.includes(link.kind)
        });
        links
    }

    fn count_unlinked(&self, link: &Link, unlinked: &mut Unlinked) {
        unlinked.count(link);
        if link.kind == LinkKind::Macro && link.state.is_live() {
            self.index.gaps.report(Gap::MacroCallsLeftOut);
        }
    }

    fn cached_uses(&self, selection: &Selection) -> Rc<Uses> {
        self.uses.get(selection).unwrap_or_else(|| {
            self.uses.limit(MAX_KEPT_ANSWERS);
            self.uses.set(selection.clone(), Rc::new(self.c_uses(selection)))
        })
    }

    fn c_uses(&self, selection: &Selection) -> Uses {
        let name: Rc<str> = selection.name.as_str().into();
        let calls = self.written_calls(&name, !selection.macros.is_empty());
        let mut links: Vec<Link> = calls
            .iter()
            .map(|(file, used)| self.link(*file, used, LinkKind::Call, &name))
            .collect();
        for (file, used) in self.index.postings::<Used>(&name).iter() {
            if used.kind == UsageKind::Reference && used.within_kind != DefinitionKind::Macro {
                links.push(self.link(*file, used, LinkKind::Reference, &name));
            }
        }
        let through_macros = self.macro_users(&name);
        links.extend(through_macros.links);
        self.add_member_callers(&name, &mut links);
        self.retain_links_to(selection, &mut links);
        Uses { links, gaps: through_macros.gaps }
    }

    /// Finds each `name(…)` outside macro bodies. C++ files index only upper-case names under C's
    /// rules, so for any other macro their outlines are searched too.
    pub(super) fn written_calls(&self, name: &str, is_macro: bool) -> Vec<(FileId, Used)> {
        let is_call = |used: &Used| {
            matches!(used.kind, UsageKind::Call | UsageKind::Macro)
                && used.within_kind != DefinitionKind::Macro
        };
        let mut calls: Vec<_> = self
            .index
            .postings::<Used>(name)
            .iter()
            .filter(|(_, used)| is_call(used))
            .copied()
            .collect();
        if !is_macro || !name.bytes().any(|byte| byte.is_ascii_lowercase()) {
            return calls;
        }
        for &(file, _) in
            self.index.postings::<Mentioned>(name).iter().filter(|(_, it)| it.links_with_c)
        {
            let body = self.index.body(file);
            for (index, usage) in body.usages.iter().enumerate() {
                if body.text(usage.name) == name && self.is_preprocessed(file, index) {
                    calls.extend(
                        Some((file, self.used(file, usage))).filter(|(_, used)| is_call(used)),
                    );
                }
            }
        }
        calls
    }

    pub(super) fn used(&self, file: FileId, usage: &Usage) -> Used {
        let Usage { kind, line, guard, within, .. } = *usage;
        let holder = self.definition(FunctionId { file, index: within });
        Used { kind, line, guard, within, within_kind: holder.kind, within_guard: holder.guard }
    }

    fn retain_links_to(&self, selection: &Selection, links: &mut Vec<Link>) {
        let is_one_of_many = are_many(links.iter().map(|link| link.caller.file));
        let is_macro_name = self.preprocessor.is_macro_name(&selection.name);
        let is_selected = |found: Vec<FunctionId>| found.iter().any(|id| selection.contains(id));
        let mut meant = FxHashMap::default();
        links.retain_mut(|link| {
            let is_call = matches!(link.kind, LinkKind::Call | LinkKind::Macro);
            if selection.is_whole_name {
                // A variable may share a function's name, so a reference counts only if the
                // function is visible.
                return is_call
                    || (link.macro_name.is_some() && link.state.is_live())
                    || !self.targets(link).is_empty();
            }
            let key = (link.lookup_location(), if is_macro_name { link.line } else { 0 }, is_call);
            if *meant
                .entry(key)
                .or_insert_with(|| is_selected(self.bound_definitions(link, is_one_of_many)))
            {
                return true;
            }
            // If the config replaces the function with a macro, the link stays but is marked dead.
            let is_hidden = is_macro_name
                && is_call
                && !self.config().is_blank()
                && !is_one_of_many
                && is_selected(self.targets(link));
            *link = link.clone().requiring(Cond::False);
            is_hidden
        });
    }

    /// Finds the links out of a function, including dead ones.
    pub fn links_from(&self, caller: FunctionId, follow: Follow) -> Vec<Link> {
        self.links_from_where(caller, follow, &|_| true)
    }

    /// Like [`CallGraph::links_from`], but only for the usages that `wanted` accepts.
    pub fn links_from_where(
        &self,
        caller: FunctionId,
        follow: Follow,
        wanted: &dyn Fn(&Usage) -> bool,
    ) -> Vec<Link> {
        let (file, body, indirect) =
            (caller.file, self.index.body(caller.file), follow == Follow::Indirect);
        let mut links = Vec::new();
        for index in body.usage_range(caller.index) {
            let usage = &body.usages[index];
            let is_call = matches!(usage.kind, UsageKind::Call | UsageKind::Macro);
            if !(indirect || is_call || body.scope.is_some()) || !wanted(usage) {
                continue;
            }
            if body.scope.is_some() && !self.is_preprocessed(file, index) {
                links.extend(self.scoped_link(file, index, indirect));
                continue;
            }
            let name: Rc<str> = body.text(usage.name).into();
            let link = self.link(file, &self.used(file, usage), LinkKind::Call, &name);
            match usage.kind {
                UsageKind::Call | UsageKind::Macro => {
                    self.add_callees(link, usage, follow, &mut links)
                }
                UsageKind::Reference
                    if indirect && !self.resolve(file, usage.guard, &name).is_empty() =>
                {
                    links.push(Link { kind: LinkKind::Reference, ..link });
                }
                UsageKind::MemberCall if indirect => {
                    links.extend(self.stored_in(&name).into_iter().map(|(callee, location)| {
                        self.linked_through(
                            Link { kind: LinkKind::Indirect, callee, ..link.clone() },
                            location,
                        )
                    }));
                }
                _ => {}
            }
        }
        links
    }

    /// Adds the links for `name(…)`: the function itself, or those that the macro's body reaches.
    fn add_callees(&self, link: Link, usage: &Usage, follow: Follow, links: &mut Vec<Link>) {
        // A macro's body may use macros that are defined after it.
        let line = if self.is_macro(link.caller) { u32::MAX } else { link.line };
        let (site, name) =
            (Site { file: link.caller.file, line, is_one_of_many: false }, &link.callee);
        if usage.kind == UsageKind::Call && !self.is_macro_use(site.file, line, name) {
            links.push(link.clone());
        } else if follow == Follow::WrittenCalls && link.state.is_live() {
            self.index.gaps.report(Gap::MacroCallsLeftOut);
        }
        if follow > Follow::WrittenCalls && self.preprocessor.is_macro_name(name) {
            let inner = self.macro_callees(site, name);
            let inner = inner.iter().map(|inner| self.through_macro(link.clone(), name, inner));
            links.extend(inner.filter(|link| follow.includes(link.kind)));
        }
    }

    /// Finds a live use of one of the selection's macros in `caller`.
    pub fn macro_use_in(&self, caller: FunctionId, selection: &Selection) -> Option<Link> {
        if selection.macros.is_empty() {
            return None;
        }
        let is_macro_use = |link: &&Link| {
            link.caller == caller
                && link.kind <= LinkKind::Macro
                && link.state.is_live()
                && self
                    .bound_definitions(link, false)
                    .iter()
                    .any(|id| selection.macros.contains(id))
        };
        self.cached_uses(selection).links.iter().find(is_macro_use).cloned()
    }

    /// Counts the live uses in a function that only [`Follow::Indirect`] follows.
    pub fn unlinked_from(&self, caller: FunctionId) -> Unlinked {
        self.unlinked.get_or(caller, || {
            let (body, mut unlinked) = (self.index.body(caller.file), Unlinked::default());
            let is_live =
                |usage: &Usage| self.preprocessor.state(caller.file, &[usage.guard]).is_live();
            // A call through a pointer counts once, however many functions it may reach.
            let is_pointer_call =
                |usage: &Usage| usage.kind == UsageKind::MemberCall && body.scope.is_none();
            let is_other = |usage: &Usage| {
                !is_pointer_call(usage)
                    && (body.scope.is_some() || usage.kind == UsageKind::Reference)
                    && is_live(usage)
            };
            let links = self.links_from_where(caller, Follow::Indirect, &is_other);
            links.iter().for_each(|link| unlinked.count(link));
            let usages = body.usages_in(caller.index).iter();
            unlinked.indirect_calls +=
                usages.filter(|it| is_pointer_call(it) && is_live(it)).count();
            unlinked
        })
    }
}
