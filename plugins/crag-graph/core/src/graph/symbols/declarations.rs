//! The symbols that a file, or some of its lines, define.

use std::ops::RangeInclusive;
use std::rc::Rc;

use mortise_cpp::Origin;
use mortise_frontend::{Access, Meaning, Mention};

use super::{Identity, Symbol, SymbolKind};
use crate::graph::{CallGraph, FunctionId};
use crate::index::{DefinitionKind, Dialect, FileId};
use crate::preprocessor::Mode;

const MAX_CHUNKS: usize = 20_000;

impl CallGraph {
    /// The symbols that overlap these lines, outermost first and then in line order.
    pub fn symbols_on(&self, file: FileId, lines: RangeInclusive<u32>) -> Vec<Symbol> {
        let (first, last, head) = (*lines.start(), *lines.end(), self.index.head(file));
        let indexed = self.index.definitions_on(file, first, last).into_iter();
        let indexed =
            indexed.filter(|(_, it)| head.has_scope || it.kind == DefinitionKind::Function);
        let mut all: Vec<Symbol> =
            indexed.map(|(index, _)| self.symbol(FunctionId { file, index })).collect();
        if head.dialect == Some(Dialect::C) {
            let chunks = self.chunks_on(file, first, last).into_iter();
            let others: Vec<_> = chunks
                .filter(|chunk| {
                    !all.iter().any(|it| it.spans(chunk.lines.0) && it.spans(chunk.lines.1))
                })
                .collect();
            all.extend(
                others.iter().flat_map(|it| self.declared_in_chunk(file, it.index).to_vec()),
            );
        }
        if let Some(source) = head.dialect.and_then(|_| self.index.source(file)) {
            let macros = source.macros_on(first, last);
            all.extend(
                macros.map(|(name, line, last)| self.macro_symbol(name.as_str(), file, line, last)),
            );
        } else {
            let body = self.index.body(file);
            let macros =
                (0..).zip(&body.definitions).filter(|(_, it)| it.kind == DefinitionKind::Macro);
            all.extend(macros.map(|(index, _)| self.symbol(FunctionId { file, index })));
        }
        all.retain(|it| it.first_line <= last && it.last_line >= first);
        all.sort_by_key(|it| (it.first_line, std::cmp::Reverse(it.last_line), it.owner.is_some()));
        all
    }

    /// The function that holds a line, or else the innermost other symbol.
    pub fn symbol_around(&self, file: FileId, line: u32) -> Option<Symbol> {
        let all = self.symbols_on(file, line..=line).into_iter();
        all.max_by_key(|it| (it.kind == SymbolKind::Function, it.first_line, it.owner.is_some()))
    }

    pub(super) fn macro_symbol(
        &self,
        name: &str,
        file: FileId,
        line: u32,
        last_line: u32,
    ) -> Symbol {
        let meaning = Meaning::Macro(Some(Origin { file, line }));
        let text = self.source_line(file, line);
        let end = text.find(name).map_or(0, |at| at + name.len());
        // The value of a constant is not shown, since it may be a secret.
        let end = if text[end..].starts_with('(') {
            text.find(')').map_or(text.len(), |it| it + 1)
        } else {
            end
        };
        self.parsed_symbol(name, meaning, file, [line, line, last_line], text[..end].to_owned())
    }

    fn parsed_symbol(
        &self,
        name: &str,
        meaning: Meaning,
        file: FileId,
        [first_line, line, last_line]: [u32; 3],
        signature: String,
    ) -> Symbol {
        let guard = self.index.guard_of_line(file, line);
        let (kind, owner) = match meaning {
            Meaning::Member { record } => {
                (SymbolKind::Field, record.map(|it| it.as_str()).filter(|it| !it.starts_with('(')))
            }
            Meaning::Tag | Meaning::Typedef { .. } => (SymbolKind::Type, None),
            Meaning::Enumerator => (SymbolKind::Enumerator, None),
            Meaning::Macro(_) => (SymbolKind::Macro, None),
            Meaning::Function => (SymbolKind::Function, None),
            Meaning::Variable { .. } | Meaning::Undeclared => (SymbolKind::Variable, None),
        };
        let (residual, identity) =
            (self.preprocessor.residual(file, &[guard]), Identity::Parsed(meaning));
        Symbol {
            name: name.to_owned(),
            owner: owner.map(str::to_owned),
            kind,
            file,
            line,
            first_line,
            last_line,
            signature,
            guard,
            residual,
            identity,
        }
    }

    /// What a chunk of C declares under any config, other than the functions that the index has.
    pub(super) fn declared_in_chunk(&self, file: FileId, chunk: usize) -> Rc<[Symbol]> {
        self.symbols.declared.limit(MAX_CHUNKS);
        self.symbols.declared.get_or((file, chunk), || {
            let Some(source) = self.index.source(file) else { return Rc::default() };
            let (first, last) = source.chunk_lines(chunk);
            let mut found = self.c_mentions(file, chunk, None, Mode::Configured);
            let is_dead = |line| {
                !self.preprocessor.state(file, &[self.index.guard_of_line(file, line)]).is_live()
            };
            if (first..=last).any(is_dead) {
                found.extend(self.c_mentions(file, chunk, None, Mode::Symbolic));
            }
            found.sort_by_key(|it| it.line);
            let mut seen = rustc_hash::FxHashSet::default();
            found.retain(|it| seen.insert((it.name, it.line, it.meaning == Meaning::Tag)));
            // Of what a macro declares, only the names that are written beside it are of interest.
            found.retain(|it| {
                it.through.is_none()
                    || source
                        .words_on(first, last)
                        .iter()
                        .any(|word| it.name.as_str().as_bytes().ends_with(word))
                        && !it.name.as_str().starts_with("__")
            });
            let symbol = |it: &Mention| {
                let is_part = matches!(it.meaning, Meaning::Member { .. } | Meaning::Enumerator)
                    || (it.meaning == Meaning::Tag && it.line > first + 1);
                let lines = if is_part { [it.line; 3] } else { [first, it.line, last] };
                self.parsed_symbol(
                    it.name.as_str(),
                    it.meaning,
                    file,
                    lines,
                    self.declaration_text(file, it),
                )
            };
            found
                .iter()
                .filter(|it| it.meaning != Meaning::Function || it.access == Access::Declare)
                .map(symbol)
                .collect()
        })
    }

    /// The line of a declaration, without a body, an initializer or a comment.
    fn declaration_text(&self, file: FileId, declared: &Mention) -> String {
        let (line, name) = (self.source_line(file, declared.line), declared.name.as_str());
        let at = line.find(name).unwrap_or_default();
        let start = line[..at].rfind(['{', '}', ';']).map_or(0, |it| it + 1);
        let end = line[at..].find(['{', '}', '=', ';', '/']).map_or(line.len(), |it| at + it);
        let words = line[start..end].split_whitespace().collect::<Vec<_>>().join(" ");
        match declared.meaning {
            Meaning::Enumerator => name.to_owned(),
            Meaning::Typedef { .. } if !words.starts_with("typedef") => {
                format!("typedef … {words}")
            }
            _ => words,
        }
    }
}
