//! Links that pass through a macro's body. Macros are followed by the names that they use, and
//! are not expanded.

use std::collections::hash_map::Entry;
use std::rc::Rc;

use mortise_conditions::Cond;
use rustc_hash::{FxHashMap, FxHashSet};

use super::binding::{Site, are_many};
use super::calls::GuardedCode;
use super::{CallGraph, FunctionId, Link, LinkKind};
use crate::gaps::Gap;
use crate::index::postings::Used;
use crate::index::{DefinitionKind, FileId, UsageKind};
use crate::preprocessor::{Mode, State};

/// A name in a macro's body.
#[derive(Clone)]
pub struct MacroReference {
    pub name: Rc<str>,
    pub location: GuardedCode,
    /// [`LinkKind::Macro`] if the name is called or passed to another macro, and otherwise a
    /// reference.
    pub kind: LinkKind,
    /// Whether it is written as a call. Any other name could equally be a variable.
    is_called: bool,
    /// The condition for reaching it, after the config is applied.
    pub residual: Cond,
}

/// The macros whose bodies may lead to `callee`, grouped by macro name.
struct MacrosReaching {
    callee: Rc<str>,
    macros: FxHashMap<Rc<str>, Vec<(FunctionId, MacroReference)>>,
}

/// The uses of a name through macros, and what is known to be missing from them.
#[derive(Clone, Default)]
pub struct MacroUsers {
    pub links: Vec<Link>,
    pub gaps: Vec<Gap>,
}

impl CallGraph {
    fn macro_body(&self, id: FunctionId) -> Rc<[MacroReference]> {
        self.macro_bodies.get_or(id, || {
            let (body, own_guard) = (self.index.body(id.file), self.definition(id).guard);
            let usages =
                body.usages_in(id.index).iter().filter(|it| it.kind != UsageKind::MemberCall);
            let uses_macro = (usages.clone()).any(|it| {
                it.kind != UsageKind::Reference
                    && self.preprocessor.is_macro_name(body.text(it.name))
            });
            let inner = |usage: &crate::index::Usage| {
                // The guards around the `#define` are evaluated later, in the unit that uses the
                // macro.
                let chain = self.index.guard_chain(id.file, usage.guard);
                let branches = chain.into_iter().filter(|&guard| guard > own_guard).map(|guard| {
                    self.preprocessor
                        .own_guard_in(
                            &self.preprocessor.unit_for(id.file),
                            id.file,
                            guard,
                            Mode::Configured,
                        )
                        .0
                });
                let is_called = usage.kind != UsageKind::Reference;
                MacroReference {
                    name: body.text(usage.name).into(),
                    location: (id.file, usage.guard),
                    kind: if is_called || uses_macro {
                        LinkKind::Macro
                    } else {
                        LinkKind::Reference
                    },
                    is_called,
                    residual: Cond::all(branches),
                }
            };
            usages.map(inner).collect()
        })
    }

    /// Finds every name that a use of the macro `name` reaches. With `leads`, it follows only the
    /// paths to one callee, and includes definitions that the config rules out.
    fn reached_from(
        &self,
        site: Site,
        name: &Rc<str>,
        leads: Option<&MacrosReaching>,
    ) -> Vec<MacroReference> {
        let mut reached: Vec<MacroReference> = Vec::new();
        let mut best = FxHashMap::from_iter([(name.clone(), State::Active)]);
        let mut pending = vec![(name.clone(), Cond::True)];
        while let Some((outer, outer_residual)) = pending.pop() {
            let bodies = match leads {
                Some(leads) => self.leading_macros_at(site, &outer, leads),
                None => self.macros_at(site, &outer),
            };
            for (id, holds) in bodies {
                for inner in self.macro_body(id).iter().filter(|inner| inner.name != outer) {
                    let is_end = leads.is_none_or(|leads| inner.name == leads.callee);
                    let goes_on = match leads {
                        Some(leads) => leads.macros.contains_key(&inner.name),
                        None => self.preprocessor.is_macro_name(&inner.name),
                    };
                    if !is_end && !goes_on {
                        continue;
                    }
                    let residual =
                        Cond::all([&outer_residual, &holds, &inner.residual].map(Cond::clone));
                    let state = State::of(&residual);
                    if goes_on && best.get(&inner.name).is_none_or(|known| state < *known) {
                        best.insert(inner.name.clone(), state);
                        pending.push((inner.name.clone(), residual.clone()));
                    }
                    reached.extend(is_end.then(|| MacroReference { residual, ..inner.clone() }));
                }
            }
        }
        reached.sort_by_key(|inner| State::of(&inner.residual));
        let (mut locations, mut live) = (FxHashSet::default(), FxHashSet::default());
        reached.retain(|inner| match inner.residual.is_false() {
            true => live.insert(inner.name.clone()),
            false => {
                live.insert(inner.name.clone());
                locations.insert((inner.name.clone(), inner.location))
            }
        });
        reached
    }

    fn leading_macros_at(
        &self,
        site: Site,
        name: &str,
        leads: &MacrosReaching,
    ) -> Vec<(FunctionId, Cond)> {
        let ids = leads.macros[name].iter().map(|(id, _)| *id);
        let visible: Vec<FunctionId> =
            ids.clone().filter(|id| self.preprocessor.may_see(site.file, id.file)).collect();
        if visible.is_empty() && self.may_eliminate(site) {
            return Vec::new();
        }
        let mut found = self.macros_at(site, name);
        found.retain(|(id, _)| ids.clone().any(|lead| lead == *id));
        let dead = visible.into_iter().filter(|&id| !self.state_of(id).is_live());
        found.extend(dead.map(|id| (id, Cond::False)));
        found
    }

    /// The live functions that a use of the macro `name` calls or refers to.
    pub(super) fn macro_callees(&self, site: Site, name: &Rc<str>) -> Vec<MacroReference> {
        let is_function = |inner: &MacroReference| {
            let is_defined = || !self.defined(&inner.name, DefinitionKind::Function).is_empty();
            // Skip builtins, attributes and the fragments of pasted names.
            let may_be_outside =
                inner.is_called && !inner.name.starts_with("__") && !inner.name.ends_with('_');
            match inner.is_called {
                true => {
                    (may_be_outside || is_defined())
                        && !self.is_macro_use(site.file, site.line, &inner.name)
                }
                false => !self.resolve(site.file, 0, &inner.name).is_empty(),
            }
        };
        let mut reached = self.reached_from(site, name, None);
        reached.retain(|inner| {
            inner.name != *name && !inner.residual.is_false() && is_function(inner)
        });
        reached
    }

    fn leads_to(&self, callee: &Rc<str>) -> MacrosReaching {
        let mut leads = MacrosReaching { callee: callee.clone(), macros: FxHashMap::default() };
        let mut pending: Vec<(Rc<str>, Option<MacroReference>)> = vec![(callee.clone(), None)];
        while let Some((inner, origin)) = pending.pop() {
            let is_in_macro = |used: &Used| {
                used.within_kind == DefinitionKind::Macro && used.kind != UsageKind::MemberCall
            };
            for &(file, used) in
                self.index.postings::<Used>(&inner).iter().filter(|it| is_in_macro(&it.1))
            {
                let id = FunctionId { file, index: used.within };
                let name: Rc<str> = self.name_of(id).into();
                let own = || self.macro_body(id).iter().find(|it| it.name == inner).cloned();
                let Some(origin) = origin.clone().or_else(own).filter(|_| name != *callee) else {
                    continue;
                };
                match leads.macros.entry(name.clone()) {
                    Entry::Occupied(known) if known.get().iter().any(|(other, _)| *other == id) => {
                    }
                    Entry::Occupied(mut known) => known.get_mut().push((id, origin)),
                    Entry::Vacant(new) => {
                        new.insert(vec![(id, origin.clone())]);
                        pending.push((name, Some(origin)));
                    }
                }
            }
        }
        leads
    }

    /// The uses of macros whose bodies lead to `callee`, dead ones included.
    pub(super) fn macro_users(&self, callee: &Rc<str>) -> MacroUsers {
        let leads = self.leads_to(callee);
        let mut uses: Vec<(&Rc<str>, FileId, Used)> = Vec::new();
        for name in leads.macros.keys() {
            uses.extend(
                self.written_calls(name, true).into_iter().map(|(file, used)| (name, file, used)),
            );
        }
        let is_one_of_many = are_many(uses.iter().map(|&(_, file, _)| file));
        // Sorting by file keeps each file's translation unit in the bounded cache while it is
        // needed.
        uses.sort_by_key(|&(name, file, used)| (file, used.line, name));
        let mut users = MacroUsers::default();
        for (name, file, used) in uses {
            let link = self.link(file, &used, LinkKind::Macro, callee);
            let reached = if link.state.is_live() {
                self.reached_from(
                    Site { file, line: used.line, is_one_of_many },
                    name,
                    Some(&leads),
                )
            } else {
                let visible = leads.macros[name]
                    .iter()
                    .find(|(id, _)| self.preprocessor.may_see(file, id.file));
                Vec::from_iter(visible.map(|(_, origin)| origin.clone()))
            };
            for inner in reached {
                let link = self.through_macro(link.clone(), name, &inner);
                if inner.is_called
                    || !link.state.is_live()
                    || self.means_function(&link, is_one_of_many)
                {
                    users.links.push(link);
                }
            }
        }
        for (name, macros) in &leads.macros {
            let mut live =
                macros.iter().map(|(id, _)| *id).filter(|&id| self.state_of(id).is_live());
            if live.clone().any(|id| self.is_object_macro(id)) {
                users.gaps.push(Gap::ObjectMacro(name.clone()));
            } else if users.links.is_empty() && live.next().is_some() {
                users.gaps.push(Gap::UnusedMacro(name.clone()));
            }
        }
        users
    }

    fn means_function(&self, link: &Link, is_one_of_many: bool) -> bool {
        !self.bound_definitions(link, is_one_of_many).is_empty()
    }

    /// The link for a use of the macro `name`, which leads to `inner`.
    pub(super) fn through_macro(&self, link: Link, name: &Rc<str>, inner: &MacroReference) -> Link {
        // At file scope, a macro that takes a function usually stores it in a table.
        let is_stored = !inner.is_called && !link.caller_is_function;
        Link {
            kind: if is_stored { LinkKind::Reference } else { inner.kind },
            callee: inner.name.clone(),
            through: Some(inner.location),
            macro_name: Some(name.clone()),
            ..link.requiring(inner.residual.clone())
        }
    }
}
