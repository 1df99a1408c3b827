//! Joins the front end's analysis of one chunk with the index's outline of it.
//!
//! The index knows what is written, with its conditions. The front end knows what the compiler
//! sees. A written call is dropped only if the front end shows that it is none, so code that the
//! front end cannot follow loses nothing.

use std::rc::Rc;

use mortise_conditions::Cond;
use mortise_cpp::{Macro, Symbol};
use mortise_frontend::{Analysis, Item, ItemKind, Slot, Use, UseKind};
use rustc_hash::{FxHashMap, FxHashSet};

use super::chunks::{Chunk, ChunkId, MacroUse};
use super::link::Binding;
use super::{CallGraph, FunctionId, Link, LinkKind};
use crate::index::made::Made;
use crate::index::postings::Used;
use crate::index::{Body, Definition, DefinitionKind, GuardId, Usage, UsageKind};
use crate::preprocessor::Mode;

/// A use of a macro is looked for in this many of the items that start before it.
const MAX_OWNERS: usize = 64;

/// What makes two links of one chunk the same.
type LinkKey =
    (FunctionId, u32, LinkKind, Symbol, Option<Slot>, Option<*const Macro>, Option<*const Macro>);

pub struct Merger<'a> {
    graph: &'a CallGraph,
    id: ChunkId,
    mode: Mode,
    body: Rc<Body>,
    /// The functions that are in `chunk` so far.
    functions: FxHashSet<FunctionId>,
    /// The indexed usages on the chunk's lines, by line.
    usages: FxHashMap<u32, Vec<Usage>>,
    chunk: Chunk,
    links: FxHashMap<LinkKey, usize>,
    /// The written names that the front end found a use for.
    found: FxHashSet<(Symbol, u32)>,
    /// The function that each written body belongs to, with its lines.
    bodies: Vec<(FunctionId, u32, u32)>,
}

impl<'a> Merger<'a> {
    pub fn new(graph: &'a CallGraph, id: ChunkId, mode: Mode) -> Self {
        let (body, (first, last)) = (graph.index.body(id.file), id.lines);
        let indexed = graph.index.definitions_on(id.file, first, last);
        let mut usages = FxHashMap::<u32, Vec<Usage>>::default();
        let owners = indexed
            .iter()
            .map(|(index, _)| *index)
            .chain((body.definitions.len() as u32).checked_sub(1));
        for usage in owners.flat_map(|index| body.usages_on(index, first, last)) {
            usages.entry(usage.line).or_default().push(*usage);
        }
        let (functions, chunk, links, found, bodies) = Default::default();
        Self { graph, id, mode, body, functions, usages, chunk, links, found, bodies }
    }

    fn usage(&self, name: Symbol, line: u32) -> Option<&Usage> {
        self.usages.get(&line)?.iter().find(|it| self.body.text(it.name) == name.as_str())
    }

    /// The guard of a name on a line, or else of the line.
    fn guard(&self, name: Symbol, line: u32) -> GuardId {
        self.usage(name, line)
            .map_or_else(|| self.graph.index.guard_of_line(self.id.file, line), |it| it.guard)
    }

    pub fn add(&mut self, analysis: &Analysis, holds: &Cond) {
        self.chunk.limit = self.chunk.limit.or(analysis.limit);
        let mut owners = Vec::new();
        for item in &analysis.items {
            let (owner, holds) =
                (self.owner(item, holds), holds.clone().and(item.condition.clone()));
            item.uses.iter().for_each(|used| self.add_use(owner, used, &holds));
            owners.push((owner, item));
        }
        owners.sort_by_key(|(_, it)| it.first_line);
        for used in &analysis.macro_uses {
            let started = &owners[..owners.partition_point(|(_, it)| it.first_line <= used.line)];
            let around = started[started.len().saturating_sub(MAX_OWNERS)..]
                .iter()
                .filter(|(_, it)| (it.first_line..=it.last_line).contains(&used.line));
            let innermost =
                around.max_by_key(|(_, it)| (it.kind == ItemKind::Function, it.is_body_written));
            let owner =
                innermost.map_or_else(|| self.indexed_around(used.line), |(owner, _)| *owner);
            let site = self.site(owner, used.within.unwrap_or(used.definition.name), used.line);
            let condition = holds.clone().and(used.condition.clone());
            self.chunk.macro_uses.push(MacroUse {
                definition: used.definition.clone(),
                site,
                within: used.within,
                condition,
            });
        }
    }

    /// The indexed definition around a line, or else the one that stands for the file.
    fn indexed_around(&self, line: u32) -> FunctionId {
        let around = self.graph.index.definitions_on(self.id.file, line, line).into_iter();
        let index = around.max_by_key(|(_, it)| it.first_line).map(|(index, _)| index);
        FunctionId {
            file: self.id.file,
            index: index.unwrap_or(self.body.definitions.len().saturating_sub(1) as u32),
        }
    }

    fn owner(&mut self, item: &Item, holds: &Cond) -> FunctionId {
        let (file, name) = (self.id.file, item.name.as_str());
        if self.body.scope.is_some() {
            return FunctionId { file, index: self.id.index as u32 };
        }
        let kind = if item.kind == ItemKind::Data {
            DefinitionKind::Data
        } else {
            DefinitionKind::Function
        };
        let indexed = self.graph.index.definitions_on(file, item.line, item.last_line);
        let overlapping = || indexed.iter().filter(|(_, it)| it.kind == kind);
        let named = overlapping()
            .filter(|(_, it)| self.body.text(it.name) == name)
            .min_by_key(|(_, it)| it.line.abs_diff(item.line));
        // The scanner has a better name for `TEST(a, b) {` than a macro that was not found.
        let is_unknown_macro =
            self.usage(item.name, item.line).is_some_and(|it| it.kind == UsageKind::Macro);
        let on_line = || {
            overlapping().find(|(_, it)| {
                it.line == item.line
                    && item.is_name_written
                    && (kind == DefinitionKind::Data || is_unknown_macro)
            })
        };
        let owner = match named.or_else(on_line) {
            Some(&(index, _)) => FunctionId { file, index },
            None if kind == DefinitionKind::Data && overlapping().next().is_some() => {
                self.indexed_around(item.line)
            }
            None => {
                let written =
                    overlapping().find(|_| item.is_body_written && item.kind == ItemKind::Function);
                let replaced = written.map(|&(index, _)| FunctionId { file, index });
                let made = self.make(item, kind, holds);
                self.chunk.renamed.extend(replaced.map(|it| (it, made)));
                made
            }
        };
        match item.kind {
            ItemKind::Function if self.functions.insert(owner) => self.chunk.functions.push(owner),
            ItemKind::Alias(target) => self.chunk.aliases.push((owner, target.as_str().into())),
            _ => {}
        }
        if item.kind == ItemKind::Function && item.is_body_written {
            self.bodies.push((owner, item.line, item.last_line));
        }
        owner
    }

    fn make(&self, item: &Item, kind: DefinitionKind, holds: &Cond) -> FunctionId {
        let Item { name, line, first_line, last_line, is_static, is_weak, .. } = *item;
        let guard = self.guard(item.made_by.unwrap_or(name), line);
        let made = Made {
            name: name.as_str().into(),
            signature: item.signature.clone(),
            definition: Definition {
                kind,
                line,
                first_line,
                last_line,
                guard,
                ..Definition::default()
            },
            macro_name: item.made_by.map(|it| it.as_str().into()),
            is_private: is_static,
            is_weak,
            alias_of: if let ItemKind::Alias(target) = item.kind {
                Some(target.as_str().into())
            } else {
                None
            },
        };
        let id =
            FunctionId { file: self.id.file, index: self.graph.index.made.add(self.id.file, made) };
        let known = self.graph.made.get(&id).unwrap_or(Cond::False);
        self.graph.made.set(id, known.or(holds.clone().and(item.condition.clone())));
        id
    }

    fn site(&self, owner: FunctionId, name: Symbol, line: u32) -> Used {
        let Definition { kind: within_kind, guard: within_guard, .. } =
            self.graph.definition(owner);
        Used {
            kind: UsageKind::Call,
            line,
            guard: self.guard(name, line),
            within: owner.index,
            within_kind,
            within_guard,
        }
    }

    fn add_use(&mut self, owner: FunctionId, used: &Use, holds: &Cond) {
        let (outermost, is_cpp) = (used.macros.first(), self.body.scope.is_some());
        let kind = match used.kind {
            UseKind::Call if outermost.is_none() => LinkKind::Call,
            UseKind::Call => LinkKind::Macro,
            UseKind::Reference => LinkKind::Reference,
            UseKind::PointerCall => LinkKind::Indirect,
        };
        // The written names of C++ are resolved by its own rules.
        if is_cpp && (outermost.is_none() || kind == LinkKind::Indirect) {
            return;
        }
        self.found.insert((used.name, used.line));
        let holds = holds.clone().and(used.condition.clone());
        let key = (
            owner,
            used.line,
            kind,
            used.name,
            used.slot,
            outermost.map(Rc::as_ptr),
            used.macros.last().map(Rc::as_ptr),
        );
        let index = *self.links.entry(key).or_insert(self.chunk.links.len());
        let site = self.site(owner, outermost.map_or(used.name, |it| it.name), used.line);
        let takes_types = outermost.is_none()
            && self.usage(used.name, used.line).is_some_and(|it| it.kind == UsageKind::Macro);
        let link = Link {
            macros: used.macros.as_slice().into(),
            macro_name: outermost.map(|it| it.name.as_str().into()),
            slot: used.slot,
            binding: match used.definition {
                Some(origin) => Binding::Function(origin),
                None if used.is_declared => Binding::Name,
                None if takes_types => Binding::Macro(None),
                None => Binding::Undeclared,
            },
            ..self.graph.expanded_link(self.id.file, &site, kind, used.name, holds)
        };
        match self.chunk.links.get_mut(index) {
            Some(known) => {
                *known =
                    Link { residual: known.residual.clone().or(link.residual), ..known.clone() }
                        .requiring(Cond::True)
            }
            None => self.chunk.links.push(link),
        }
    }

    /// The condition under which each name on a line is a macro. Where it is not, it is a function
    /// that no header in sight declares.
    fn expanded_names(&self, analyses: &[(Analysis, Cond)]) -> FxHashMap<(Symbol, u32), Cond> {
        let mut names = FxHashMap::<(Symbol, u32), Cond>::default();
        for used in analyses.iter().flat_map(|(analysis, _)| &analysis.macro_uses) {
            // A header's macro is taken to have a definition for each config.
            let is_own = used.definition.origin.is_some_and(|it| it.file == self.id.file);
            let known = names.entry((used.definition.name, used.line)).or_insert(Cond::False);
            *known = known.clone().or(if is_own { used.otherwise.negated() } else { Cond::True });
        }
        names
    }

    /// Adds the written usages that the front end gave no use for.
    pub fn finish(mut self, analyses: &[(Analysis, Cond)]) -> Chunk {
        let (file, functions) = (self.id.file, &self.functions);
        self.chunk.renamed.retain(|(indexed, _)| !functions.contains(indexed));
        self.chunk.renamed.sort_unstable();
        self.chunk.renamed.dedup();
        let usages = std::mem::take(&mut self.usages).into_values().flatten();
        let mut usages: Vec<Usage> = usages
            .filter(|_| self.mode == Mode::Configured && self.chunk.aliases.is_empty())
            .collect();
        usages.sort_by_key(|it| (it.line, it.name.start));
        let expanded = self.expanded_names(analyses);
        for usage in usages {
            let name = self.body.text(usage.name);
            let key = (Symbol::new(name), usage.line);
            let is_excluded =
                !analyses.is_empty() && analyses.iter().all(|(it, _)| it.excludes(key.0, key.1));
            if self.body.scope.is_some() {
                self.chunk.not_calls.extend(is_excluded.then_some(key));
                continue;
            }
            // The scanner has no name for a call through a local, or for `NAME(walk)(…)`.
            let is_unnamed = name == "*"
                || name.contains('(') && analyses.iter().any(|(it, _)| !it.macro_uses.is_empty());
            let unexpanded = expanded.get(&key).map(Cond::negated);
            if self.found.contains(&key)
                || unexpanded.as_ref().is_some_and(Cond::is_false)
                || (is_unnamed && !self.bodies.is_empty())
            {
                continue;
            }
            let body =
                self.bodies.iter().find(|(_, first, last)| (*first..=*last).contains(&usage.line));
            let is_replaced = |&&(owner, ..): &&(FunctionId, u32, u32)| {
                self.graph.index.made.get(owner.index).is_some()
            };
            let mut used = self.graph.used(file, &usage);
            used.within = body.filter(is_replaced).map_or(used.within, |(owner, ..)| owner.index);
            let link = self.graph.written_link(file, &used, name);
            match (is_excluded, link.kind) {
                (_, LinkKind::Call) if let Some(unexpanded) = unexpanded => {
                    self.chunk.links.push(link.requiring(unexpanded))
                }
                _ if unexpanded.is_some() => {}
                (false, _) => self.chunk.links.push(link),
                (true, LinkKind::Call) => {
                    let doubt = Cond::any(analyses.iter().filter_map(|(it, _)| it.doubt.clone()));
                    self.chunk.links.push(link.requiring(doubt));
                }
                (true, _) => {}
            }
        }
        self.chunk.links.sort_by_key(|it| it.line);
        self.chunk
    }
}
