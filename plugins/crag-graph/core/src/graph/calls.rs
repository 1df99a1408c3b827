//! One step along the graph, towards callers or callees.

use std::rc::Rc;

use mortise_conditions::Cond;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::gaps::{Gap, HeldBack};
use crate::index::{DefinitionKind, FileId, GuardId, Usage, UsageKind};
use crate::index::postings::{Mentioned, Used};
use crate::preprocessor::State;
use super::{CallGraph, Certainty, FunctionId, Meaning, Selection};
use super::binding::{Site, are_many};

/// How many answers about callers a view keeps.
const MAX_KEPT_ANSWERS: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum LinkKind {
    Call,
    Macro,
    Indirect,
    Reference,
}

/// Which links to follow. Each includes those before it.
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

/// One place where a function leads to a name.
#[derive(Clone)]
pub struct Link {
    pub caller: FunctionId,
    /// A table or an initializer can hold a reference, and has no callers.
    pub caller_is_function: bool,
    pub line: u32,
    /// Of the caller, and of the place itself.
    pub guards: [GuardId; 2],
    pub kind: LinkKind,
    pub state: State,
    /// What the config leaves open of whether it exists.
    pub residual: Cond,
    pub callee: Rc<str>,
    /// Where `callee` is written, if not on that line: in a macro's body, or where it is stored.
    pub through: Option<Place>,
    /// The macro that is written on that line, if it leads to `callee`.
    pub macro_name: Option<Rc<str>>,
    /// None under C's rules, where it is worked out only if it is needed.
    pub meaning: Option<Rc<Meaning>>,
}

/// Code in a file, under a guard.
pub type Place = (FileId, GuardId);

/// Every use of a selection under C's rules, and what is known to be missing from them.
pub struct Uses {
    links: Vec<Link>,
    gaps: Vec<Gap>,
}

impl Link {
    /// All that must be compiled for the link to exist.
    pub fn places(&self) -> impl Iterator<Item = Place> {
        self.guards.map(|guard| (self.caller.file, guard)).into_iter().chain(self.through)
    }

    /// The place whose view of `callee` counts. A macro's body means what it means to its user.
    fn naming_place(&self) -> Place {
        let own = (self.caller.file, self.guards[0].max(self.guards[1]));
        self.through.filter(|_| self.kind == LinkKind::Indirect).unwrap_or(own)
    }

    /// The link, which now also needs this resolved condition.
    pub(super) fn needing(self, more: Cond) -> Self {
        let residual = self.residual.and(more);
        Self { state: State::of(&residual), residual, ..self }
    }
}

impl HeldBack {
    fn count(&mut self, link: &Link) {
        match link.kind {
            _ if !link.state.is_live() => {}
            LinkKind::Reference => self.references += 1,
            LinkKind::Indirect if link.meaning.is_some() => self.unknown_receivers += 1,
            LinkKind::Indirect => self.indirect_calls += 1,
            LinkKind::Call | LinkKind::Macro => {}
        }
    }
}

impl CallGraph {
    /// The functions that a link may lead to, likeliest first.
    pub fn targets(&self, link: &Link) -> Vec<FunctionId> {
        if let Some(meaning) = &link.meaning {
            let is_followed =
                meaning.certainty != Certainty::Open || link.kind == LinkKind::Indirect;
            return if is_followed { meaning.functions.clone() } else { Vec::new() };
        }
        let (file, guard) = link.naming_place();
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
            meaning: None,
        }
    }

    /// The link, which now also needs `place`.
    pub(super) fn passing(&self, link: Link, place: Place) -> Link {
        Link {
            through: Some(place),
            ..link.needing(self.preprocessor.residual(place.0, &[place.1]))
        }
    }

    /// The links that `follow` asks for, dead ones included. The live ones that it leaves out are
    /// added to `held_back`.
    pub fn links_to(
        &self,
        selection: &Selection,
        follow: Follow,
        held_back: &mut HeldBack,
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
            // In C++, a name in capitals is indexed under both sets of rules.
            let known: FxHashSet<_> = links.iter().map(|link| (link.caller, link.line)).collect();
            let is_new = |link: &&Link| {
                link.macro_name.is_some() || !known.contains(&(link.caller, link.line))
            };
            for link in uses.links.iter().filter(is_new) {
                if follow.includes(link.kind) {
                    links.push(link.clone())
                } else {
                    self.hold_back(link, held_back)
                }
            }
        }
        // Whatever is called on an unknown receiver is a call of a name that the tree does not define.
        let is_undefined = selection.functions.is_empty();
        links.retain_mut(|link| {
            if is_undefined && link.kind == LinkKind::Indirect && follow < Follow::Indirect {
                link.kind = LinkKind::Call;
            }
            if !follow.includes(link.kind) {
                self.hold_back(link, held_back);
            }
            follow.includes(link.kind)
        });
        links
    }

    fn hold_back(&self, link: &Link, held_back: &mut HeldBack) {
        held_back.count(link);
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
        self.keep_those_that_mean(selection, &mut links);
        Uses { links, gaps: through_macros.gaps }
    }

    /// The places outside macros where `name(…)` is written. C++ posts only names in capitals under
    /// C's rules, so for a macro its other files are searched too.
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

    fn keep_those_that_mean(&self, selection: &Selection, links: &mut Vec<Link>) {
        let is_one_of_many = are_many(links.iter().map(|link| link.caller.file));
        let is_macro_name = self.preprocessor.is_macro_name(&selection.name);
        let is_selected = |found: Vec<FunctionId>| found.iter().any(|id| selection.contains(id));
        let mut meant = FxHashMap::default();
        links.retain_mut(|link| {
            let is_call = matches!(link.kind, LinkKind::Call | LinkKind::Macro);
            if selection.is_whole_name {
                // Any variable may share a function's name, so a reference needs the function in sight.
                return is_call
                    || (link.macro_name.is_some() && link.state.is_live())
                    || !self.targets(link).is_empty();
            }
            let key = (link.naming_place(), if is_macro_name { link.line } else { 0 }, is_call);
            if *meant
                .entry(key)
                .or_insert_with(|| is_selected(self.definitions_meant(link, is_one_of_many)))
            {
                return true;
            }
            // Where the config puts a macro in the function's place, that function is not called.
            let is_hidden = is_macro_name
                && is_call
                && !self.config().is_blank()
                && !is_one_of_many
                && is_selected(self.targets(link));
            *link = link.clone().needing(Cond::False);
            is_hidden
        });
    }

    /// Dead links are included.
    pub fn links_from(&self, caller: FunctionId, follow: Follow) -> Vec<Link> {
        self.links_from_where(caller, follow, &|_| true)
    }

    /// Only the usages that pass `wanted` are looked at.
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
                    links.extend(self.stored_in(&name).into_iter().map(|(callee, place)| {
                        self.passing(
                            Link { kind: LinkKind::Indirect, callee, ..link.clone() },
                            place,
                        )
                    }));
                }
                _ => {}
            }
        }
        links
    }

    /// Adds what `name(…)` calls: that function, or those that the macro leads to.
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

    /// A live use, in `caller`, of one of the selection's macros.
    pub fn macro_use_in(&self, caller: FunctionId, selection: &Selection) -> Option<Link> {
        if selection.macros.is_empty() {
            return None;
        }
        let is_macro_use = |link: &&Link| {
            link.caller == caller
                && link.kind <= LinkKind::Macro
                && link.state.is_live()
                && self
                    .definitions_meant(link, false)
                    .iter()
                    .any(|id| selection.macros.contains(id))
        };
        self.cached_uses(selection).links.iter().find(is_macro_use).cloned()
    }

    /// The live uses in a function that only [`Follow::Indirect`] follows.
    pub fn held_back_from(&self, caller: FunctionId) -> HeldBack {
        self.held_back.get_or(caller, || {
            let (body, mut held_back) = (self.index.body(caller.file), HeldBack::default());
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
            links.iter().for_each(|link| held_back.count(link));
            let usages = body.usages_in(caller.index).iter();
            held_back.indirect_calls +=
                usages.filter(|it| is_pointer_call(it) && is_live(it)).count();
            held_back
        })
    }
}
