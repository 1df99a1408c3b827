//! The functions and links of C code after macro expansion, one top-level chunk at a time.

use std::rc::Rc;

use mortise_conditions::Cond;
use mortise_cpp::{Macro, Symbol};
use mortise_frontend::Slot;
use rustc_hash::FxHashSet;

use super::link::Binding;
use super::merge::Merger;
use super::{CallGraph, FunctionId, Link, LinkKind};
use crate::gaps::Gap;
use crate::index::postings::Used;
use crate::index::{Definition, DefinitionKind, Dialect, FileId, UsageKind};
use crate::preprocessor::Mode;
use crate::preprocessor::State;

/// The most chunks to cache.
const MAX_CHUNKS: usize = 40_000;

#[derive(Default)]
pub struct Chunk {
    pub functions: Vec<FunctionId>,
    /// Each indexed function that the compiler knows by another name, and what replaces it.
    pub renamed: Vec<(FunctionId, FunctionId)>,
    /// Each alias, and the name of its target.
    pub aliases: Vec<(FunctionId, Rc<str>)>,
    /// A call through a pointer has its slot, and no target yet.
    pub links: Vec<Link>,
    pub macro_uses: Vec<MacroUse>,
    /// In C++, the written names that a macro consumes or drops, by line.
    pub not_calls: FxHashSet<(Symbol, u32)>,
    pub limit: Option<&'static str>,
}

/// A use of a macro, which becomes a [`Link`] only if someone asks about that macro.
pub struct MacroUse {
    pub definition: Rc<Macro>,
    pub site: Used,
    pub within: Option<Symbol>,
    pub condition: Cond,
}

/// Some lines that are expanded together: a chunk of C, or a function of C++.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ChunkId {
    pub file: FileId,
    pub lines: (u32, u32),
    pub(super) index: usize,
}

impl ChunkId {
    /// Whether this is the chunk of a C++ function, rather than of one around it or inside it.
    pub fn is_of(self, function: FunctionId) -> bool {
        self.index == function.index as usize
    }
}

impl CallGraph {
    /// Drops a written call of C++ that is a macro's use, and makes one inactive that a macro
    /// discards. A macro counts only if it is certain, or no function could take its place.
    pub(super) fn after_macros(&self, link: Link, chunks: &[Rc<Chunk>]) -> Option<Link> {
        let uses = chunks.iter().flat_map(|it| &it.macro_uses);
        let names: Vec<Symbol> = uses
            .filter(|it| it.site.line == link.line && it.within.is_none())
            .map(|it| it.definition.name)
            .collect();
        let may_be_function = |name: &Symbol| {
            !self.functions_named(name.as_str()).is_empty()
                && self
                    .macros_named(name.as_str())
                    .iter()
                    .all(|&it| self.state_of(it) != State::Active)
        };
        let name = Symbol::new(&*link.callee);
        if link.resolution.is_some() && names.iter().any(may_be_function) {
            return Some(link);
        }
        let is_dropped = chunks.iter().any(|it| it.not_calls.contains(&(name, link.line)));
        (!names.contains(&name))
            .then(|| if is_dropped { link.requiring(Cond::False) } else { link })
    }

    /// The chunks that overlap some lines. There are none in a language without macros.
    pub(super) fn chunks_on(&self, file: FileId, first_line: u32, last_line: u32) -> Vec<ChunkId> {
        match self.index.head(file).dialect {
            Some(Dialect::C) => {
                let Some(source) = self.index.source(file) else { return Vec::new() };
                let id = |index| ChunkId { file, lines: source.chunk_lines(index), index };
                source.chunks_on(first_line, last_line).map(id).collect()
            }
            Some(Dialect::Cpp) => {
                let body = self.index.body(file);
                let overlaps = |it: &Definition| {
                    it.kind == DefinitionKind::Function
                        && it.first_line <= last_line
                        && it.last_line >= first_line
                };
                let functions = body.definitions.iter().enumerate().filter(|(_, it)| overlaps(it));
                functions
                    .map(|(index, it)| ChunkId {
                        file,
                        lines: (it.first_line, it.last_line),
                        index,
                    })
                    .collect()
            }
            _ => Vec::new(),
        }
    }

    /// In [`Mode::Symbolic`], it is what some other config may compile, and all of it is inactive.
    pub(super) fn chunk(&self, id: ChunkId, mode: Mode) -> Rc<Chunk> {
        let chunk = self.chunks.get(&(id, mode)).unwrap_or_else(|| {
            self.chunks.limit(MAX_CHUNKS);
            self.preprocessor.add_work(1);
            self.chunks.set((id, mode), Rc::new(self.expand(id, mode)))
        });
        chunk.limit.into_iter().for_each(|limit| self.index.gaps.report(Gap::Limit(limit)));
        chunk
    }

    fn expand(&self, id: ChunkId, mode: Mode) -> Chunk {
        let (preprocessor, is_cpp) = (&self.preprocessor, self.index.head(id.file).has_scope);
        let units = match mode {
            Mode::Configured => preprocessor
                .instances(id.file)
                .iter()
                .map(|(unit, holds)| (preprocessor.unit(*unit), holds.clone()))
                .collect(),
            Mode::Symbolic => vec![(preprocessor.unit_for(id.file), Cond::False)],
        };
        let mut analyses = Vec::new();
        for (unit, holds) in units {
            preprocessor.compile(&unit, mode, |it| {
                for &visit in it
                    .unit
                    .visits(id.file)
                    .iter()
                    .filter(|&&visit| is_cpp || !it.unit.is_embedded(visit))
                {
                    let analysis = if is_cpp {
                        it.scan_lines(visit, id.lines.0, id.lines.1)
                    } else {
                        it.analyze(visit, id.index)
                    };
                    analyses.push((analysis, holds.clone()));
                }
            });
        }
        let mut merger = Merger::new(self, id, mode);
        analyses.iter().for_each(|(analysis, holds)| merger.add(analysis, holds));
        merger.finish(&analyses)
    }

    /// The link for a usage in the index, under C's rules.
    pub(super) fn written_link(&self, file: FileId, used: &Used, name: &str) -> Link {
        let kind = match used.kind {
            UsageKind::Call | UsageKind::Macro => LinkKind::Call,
            UsageKind::MemberCall => LinkKind::Indirect,
            UsageKind::Reference => LinkKind::Reference,
        };
        let member = (kind == LinkKind::Indirect && name != "*").then(|| Symbol::new(name));
        Link {
            slot: member.map(|member| Slot::Member { record: None, member }),
            binding: match used.kind {
                UsageKind::Macro => Binding::Macro(None),
                UsageKind::Reference => Binding::Undeclared,
                _ => Binding::Name,
            },
            ..self.link(file, used, kind, &name.into())
        }
    }

    /// A link that the front end found. It is exact under a whole config, and otherwise the index's
    /// guards may know more.
    pub(super) fn expanded_link(
        &self,
        file: FileId,
        site: &Used,
        kind: LinkKind,
        name: Symbol,
        holds: Cond,
    ) -> Link {
        let is_exact = self.config().is_closed();
        let unguarded = Used { guard: 0, within_guard: 0, ..*site };
        let link =
            self.link(file, if is_exact { &unguarded } else { site }, kind, &name.as_str().into());
        Link { guards: [site.within_guard, site.guard], ..link.requiring(holds) }
    }
}
