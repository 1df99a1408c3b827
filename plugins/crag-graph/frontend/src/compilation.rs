//! Analyzes the code of a unit, one chunk at a time.

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;

use mortise_cpp::{Kind, Macro, Symbol, Token, TooLarge, sym};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::Collector;
use crate::choices::Choices;
use crate::globals::Entity;
use crate::parser::{self, Goal};
use crate::reading::{Alternatives, Reader, Reading, Span};
use crate::types::{DataModel, Record};
use crate::unit::{Binding, RegionId};
use crate::{Analysis, Environment, FileId, Library, Unit, VisitId};

/// Under a partial config, a chunk is read at most this many times.
pub(crate) const MAX_READINGS: usize = 64;
/// A chunk whose end a macro hides is extended by at most this many more.
const MAX_EXTENSION: usize = 128;

/// What has been learned of one unit's declarations so far.
#[derive(Default)]
pub struct Declarations {
    pub(crate) ordinary: RefCell<FxHashMap<Symbol, Entity>>,
    /// The file of each static variable.
    pub(crate) statics: RefCell<FxHashMap<Symbol, FileId>>,
    pub(crate) tags: RefCell<FxHashMap<Symbol, Rc<Record>>>,
    /// The names that have been searched for, and whether as a tag.
    pub(crate) searched: RefCell<FxHashSet<(Symbol, bool)>>,
    pub(crate) parsed: RefCell<FxHashSet<(FileId, u32)>>,
    pub(crate) nesting: Cell<u32>,
    pub(crate) alternatives: RefCell<FxHashMap<(Symbol, u32, RegionId), Rc<Alternatives>>>,
    pub(crate) bombs: Cell<u32>,
    model: OnceCell<DataModel>,
}

/// A unit, with all that is needed to look at its code.
#[derive(Clone, Copy)]
pub struct Compilation<'a> {
    pub unit: &'a Unit,
    pub declarations: &'a Declarations,
    pub library: &'a Library,
    pub environment: &'a dyn Environment,
}

impl Compilation<'_> {
    pub(crate) fn model(&self) -> DataModel {
        let size = |name: &str| match self.unit.binding(
            Symbol::new(name),
            self.unit.end(),
            self.environment,
        ) {
            Binding::Macro(definition) => {
                definition.text().parse().ok().filter(|it| (1..=8).contains(it))
            }
            _ => None,
        };
        *self.declarations.model.get_or_init(|| DataModel {
            int: size("__SIZEOF_INT__"),
            long: size("__SIZEOF_LONG__"),
            pointer: size("__SIZEOF_POINTER__"),
        })
    }

    /// Finds the functions and tables that a chunk defines, and what each of them uses.
    pub fn analyze(&self, visit: VisitId, chunk: usize) -> Analysis {
        self.in_readings(visit, Goal::Declarations, &|choices| {
            self.read_chunk(visit, chunk, choices)
        })
    }

    pub(crate) fn read_chunk(
        &self,
        visit: VisitId,
        chunk: usize,
        choices: &mut Choices,
    ) -> Result<Reading, TooLarge> {
        let chunks = &self.unit.visits[visit as usize].source.chunks;
        let up_to = |last: usize| Span {
            visit,
            bytes: chunks[chunk].bytes.start..chunks[last].bytes.end,
            line: chunks[chunk].line,
        };
        let own = Reader::new(self, choices).read(&up_to(chunk))?;
        let room = (chunks.len() - 1 - chunk).min(MAX_EXTENSION);
        let mut extension = 0;
        while extension < room && !is_complete(&own.tokens) {
            extension = room.min(if extension < 8 { extension + 1 } else { 2 * extension });
            let longer = Reader::new(self, choices).read(&up_to(chunk + extension))?;
            if is_complete(&longer.tokens) {
                return Ok(longer);
            }
        }
        Ok(own)
    }

    /// Finds the calls on some lines from neighboring tokens alone. This works for C++ too.
    pub fn scan_lines(&self, visit: VisitId, first_line: u32, last_line: u32) -> Analysis {
        let span = self.lines(visit, first_line, last_line);
        self.in_readings(visit, Goal::Tokens, &|choices| Reader::new(self, choices).read(&span))
    }

    /// Finds what a use of a macro leads to, whatever its arguments are.
    pub fn analyze_macro(&self, visit: VisitId, definition: &Rc<Macro>) -> Analysis {
        let name = |symbol| Token::new(Kind::Name, symbol);
        let punctuator = |symbol| Token::new(Kind::Punctuator, symbol);
        let mut input = vec![punctuator(sym::LBRACE), name(definition.name)];
        if let Some(parameters) = &definition.parameters {
            let arguments = parameters.iter().map(|it| name(Symbol::new(format!("{it:?}$"))));
            input.push(punctuator(sym::LPAREN));
            input.extend(arguments.flat_map(|it| [punctuator(sym::COMMA), it]).skip(1));
            input.push(punctuator(sym::RPAREN));
        } else if matches!(definition.body[..], [only] if only.kind == Kind::Name) {
            input.extend([sym::LPAREN, sym::RPAREN].map(punctuator));
        }
        input.extend([sym::SEMICOLON, sym::RBRACE].map(punctuator));
        let line = definition.origin.map_or(0, |origin| origin.line);
        let mut analysis = self.in_readings(visit, Goal::Block, &|choices| {
            let mut reader = Reader::new(self, choices);
            reader.forced = Some(definition.clone());
            reader.read_at_end(input.clone(), line)
        });
        // A name with `$` was made from an argument.
        analysis
            .items
            .iter_mut()
            .for_each(|it| it.uses.retain(|it| !it.name.as_str().contains('$')));
        analysis
    }

    fn in_readings(
        &self,
        visit: VisitId,
        goal: Goal,
        read: &dyn Fn(&mut Choices) -> Result<Reading, TooLarge>,
    ) -> Analysis {
        let (mut choices, mut collector) = (Choices::default(), Collector::default());
        for _ in 0..MAX_READINGS {
            let Ok(reading) = read(&mut choices) else {
                return collector.finish(Some("a macro expands to millions of tokens"));
            };
            collector.add(self, parser::parse(self, reading, visit, goal));
            if !choices.advance() {
                return collector.finish(None);
            }
        }
        collector.finish(Some("the macros of a function can be defined in more than 64 ways"))
    }

    pub(crate) fn lines(&self, visit: VisitId, first_line: u32, last_line: u32) -> Span {
        let source = &self.unit.visits[visit as usize].source;
        Span {
            visit,
            bytes: source.line_start(first_line)..source.line_start(last_line + 1),
            line: first_line,
        }
    }
}

/// Whether the tokens are whole declarations.
fn is_complete(tokens: &[Token]) -> bool {
    let nesting = |token: &Token| {
        i32::from(token.symbol == sym::LBRACE) - i32::from(token.symbol == sym::RBRACE)
    };
    tokens.last().is_none_or(|last| matches!(last.symbol, sym::SEMICOLON | sym::RBRACE))
        && tokens.iter().map(nesting).sum::<i32>() <= 0
}
