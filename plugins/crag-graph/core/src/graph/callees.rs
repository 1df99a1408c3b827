//! Finds the links out of a function.

use std::rc::Rc;

use mortise_frontend::UseKind;

use super::chunks::Chunk;
use super::link::Binding;
use super::{CallGraph, Follow, FunctionId, Link, LinkKind};
use crate::gaps::{Gap, Unlinked};
use crate::index::postings::Used;
use crate::index::{DefinitionKind, Dialect, Usage, UsageKind};
use crate::preprocessor::Mode;

impl CallGraph {
    /// The chunks that hold a definition, expanded.
    pub(super) fn chunks_of(&self, id: FunctionId, mode: Mode) -> Vec<Rc<Chunk>> {
        let definition = self.definition(id);
        let mut ids =
            self.chunks_on(id.file, definition.line, definition.last_line.max(definition.line));
        if self.index.head(id.file).has_scope {
            ids.retain(|it| it.is_of(id));
        }
        ids.into_iter().map(|it| self.chunk(it, mode)).collect()
    }

    /// Finds the links out of a function, with the written ones that are not compiled.
    pub fn links_from(&self, caller: FunctionId, follow: Follow) -> Vec<Link> {
        let mut links = Vec::new();
        for link in self.own_links(caller, follow) {
            match link.kind {
                _ if !follow.includes(link.kind) => {}
                LinkKind::Indirect if link.is_pointer_call() => {
                    links.extend(self.pointer_targets(&link))
                }
                LinkKind::Reference if self.targets(&link).is_empty() => {}
                _ => links.push(link),
            }
        }
        links
    }

    /// The calls that a function's macros make only under other configs.
    pub fn inactive_macro_links(&self, caller: FunctionId, live: &[Link]) -> Vec<Link> {
        let is_new = |link: &&Link| {
            link.caller == caller
                && link.kind == LinkKind::Macro
                && self.is_call_of_function(link)
                && !live.iter().any(|it| it.line == link.line && it.callee == link.callee)
        };
        let chunks = self.chunks_of(caller, Mode::Symbolic);
        chunks.iter().flat_map(|chunk| chunk.links.iter().filter(is_new)).cloned().collect()
    }

    /// The links in a function, with its calls through pointers not yet followed.
    fn own_links(&self, caller: FunctionId, follow: Follow) -> Vec<Link> {
        let caller = self.without_alias(caller);
        let dialect = self.index.head(caller.file).dialect;
        if self.is_macro(caller) && dialect.is_some() {
            return self.macro_links(caller);
        }
        let is_expanded =
            matches!(dialect, Some(Dialect::C | Dialect::Cpp)) && self.state_of(caller).is_live();
        let chunks =
            if is_expanded { self.chunks_of(caller, Mode::Configured) } else { Vec::new() };
        let mut links = Vec::new();
        if chunks.is_empty() || dialect != Some(Dialect::C) {
            links = self.written_links(caller, follow, &|_, _| true);

            links = links.into_iter().filter_map(|link| self.after_macros(link, &chunks)).collect();
        }
        links.extend(
            chunks.iter().flat_map(|chunk| &chunk.links).filter(|it| it.caller == caller).cloned(),
        );
        links.retain(|link| {
            link.kind > LinkKind::Macro
                || link.resolution.is_some()
                || self.is_call_of_function(link)
        });
        links
    }

    /// Whether a call is one, and not a use of a macro that was not expanded.
    fn is_call_of_function(&self, link: &Link) -> bool {
        let is_macro = || {
            self.preprocessor.is_macro_name(&link.callee)
                && self.defined(&link.callee, DefinitionKind::Function).is_empty()
        };
        match link.binding {
            Binding::Macro(_) => false,
            Binding::Undeclared => {
                link.callee.bytes().any(|it| it.is_ascii_lowercase())
                    && !self.is_macro_of_other_architecture(link)
                    || !is_macro()
            }
            Binding::Name if !link.state.is_live() => {
                !is_macro()
                    || !self
                        .macros_named(&link.callee)
                        .iter()
                        .any(|it| self.preprocessor.may_see(link.caller.file, it.file))
            }
            _ => true,
        }
    }

    fn is_macro_of_other_architecture(&self, link: &Link) -> bool {
        !self.config().is_closed()
            && self.bound_definitions(link).iter().any(|&it| self.is_macro(it))
    }

    /// The links for the usages in the index that `wanted` accepts. No macro is expanded.
    pub fn written_links(
        &self,
        caller: FunctionId,
        follow: Follow,
        wanted: &dyn Fn(&Usage, &str) -> bool,
    ) -> Vec<Link> {
        let (file, body) = (caller.file, self.index.body(caller.file));
        let mut links = Vec::new();
        for index in body.usage_range(caller.index) {
            let (usage, name) = (&body.usages[index], body.text(body.usages[index].name));
            match &body.scope {
                _ if !wanted(usage, name) => {}
                Some(_) => links.extend(self.scoped_link(file, index, follow == Follow::Indirect)),
                None if usage.kind == UsageKind::Macro => {}
                None => links.extend(
                    Some(self.written_link(file, &self.used(file, usage), name))
                        .filter(|it| follow.includes(it.kind)),
                ),
            }
        }
        links
    }

    /// What a use of a macro leads to, in a unit that includes its file.
    fn macro_links(&self, id: FunctionId) -> Vec<Link> {
        let (preprocessor, definition) = (&self.preprocessor, self.definition(id));
        let Some(parsed) = self.index.source(id.file).and_then(|it| it.macro_at(definition.line))
        else {
            return Vec::new();
        };
        let analysis =
            preprocessor.compile(&preprocessor.unit_for(id.file), Mode::Configured, |it| {
                Some(
                    it.analyze_macro(
                        *it.unit
                            .visits(id.file)
                            .first()
                            .or(it.unit.visits(preprocessor.unit_for(id.file).id.root).first())?,
                        &parsed,
                    ),
                )
            });
        let Some(analysis) = analysis else { return Vec::new() };
        analysis.limit.into_iter().for_each(|limit| self.index.gaps.report(Gap::Limit(limit)));
        let (line, guard) = (definition.line, definition.guard);
        let site = Used {
            kind: UsageKind::Call,
            line,
            guard,
            within: id.index,
            within_kind: DefinitionKind::Macro,
            within_guard: guard,
        };
        let link = |used: &mortise_frontend::Use| {
            let inner = used.macros.get(1..).unwrap_or_default();
            let kind = match used.kind {
                UseKind::Call if inner.is_empty() => LinkKind::Call,
                UseKind::Call => LinkKind::Macro,
                UseKind::Reference => LinkKind::Reference,
                UseKind::PointerCall => LinkKind::Indirect,
            };
            Link {
                macros: inner.into(),
                macro_name: inner.first().map(|it| it.name.as_str().into()),
                slot: used.slot,
                binding: used.definition.map_or(Binding::Name, Binding::Function),
                ..self
                    .link(id.file, &site, kind, &used.name.as_str().into())
                    .requiring(used.condition.clone())
            }
        };
        analysis.items.iter().flat_map(|item| &item.uses).map(link).collect()
    }

    /// Counts the live uses in a function that only [`Follow::Indirect`] follows.
    pub fn unlinked_from(&self, caller: FunctionId) -> Unlinked {
        self.unlinked.get_or(caller, || {
            let (mut unlinked, mut links) =
                (Unlinked::default(), self.own_links(caller, Follow::Indirect));
            // A call through a pointer counts once, however many functions it may reach.
            links.retain(|it| {
                it.state.is_live()
                    && (it.kind != LinkKind::Reference || !self.targets(it).is_empty())
            });
            links.dedup_by(|a, b| (a.line, a.kind, &a.callee) == (b.line, b.kind, &b.callee));
            links.iter().for_each(|link| unlinked.count(link));
            unlinked
        })
    }
}
