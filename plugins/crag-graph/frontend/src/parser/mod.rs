//! A recursive-descent parser for GNU C that evaluates as it goes, and builds no tree.
//!
//! It folds constants and follows jumps as gcc does before it optimizes, so a call in code that
//! can never run is not a use. Headers may be missing, so it tolerates unknown names. Text that it
//! cannot parse is scanned token by token, and so an error never loses a call.

mod arithmetic;
mod builtins;
mod declarations;
mod declarators;
mod expressions;
mod flow;
mod initializers;
mod mentions;
mod operand;
mod postfix;
mod recovery;
mod scopes;
mod specifiers;
mod statements;

use std::ops::Range;

use mortise_conditions::Cond;
use mortise_cpp::{Kind, Origin, Symbol, Token, sym};

use crate::keywords::{KEYWORDS, Keyword};
use crate::reading::Reading;
use crate::{Compilation, ItemKind, Slot, UseKind, VisitId};
use flow::Flow;
pub(crate) use operand::Value;
use scopes::Scopes;

/// Deeper nesting is scanned token by token. This protects the stack.
const MAX_DEPTH: u32 = 400;

/// How a reading is to be parsed.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Goal {
    Declarations,
    /// One compound statement.
    Block,
    /// No syntax is assumed.
    Tokens,
}

pub(crate) struct Parsed {
    pub reading: Reading,
    pub items: Vec<ParsedItem>,
    /// For each token, whether it is certainly no use of a function.
    pub is_dead: Vec<bool>,
}

pub(crate) struct ParsedItem {
    pub kind: ItemKind,
    pub name: Token,
    /// The `{` of a function, or else the name.
    pub body: Token,
    pub first: Token,
    pub last: Token,
    pub is_static: bool,
    pub is_weak: bool,
    pub signature: String,
    pub uses: Vec<ParsedUse>,
}

pub(crate) struct ParsedUse {
    pub kind: UseKind,
    /// The name, and the token that makes it a call or a store.
    pub tokens: [Token; 2],
    pub reach: Cond,
    pub slot: Option<Slot>,
    pub is_declared: bool,
    pub definition: Option<Origin>,
}

/// The text is not C that this parser understands.
struct SyntaxError;

type Result<T> = std::result::Result<T, SyntaxError>;

struct Parser<'a> {
    compilation: &'a Compilation<'a>,
    visit: VisitId,
    reading: &'a Reading,
    tokens: &'a [Token],
    keywords: Vec<Keyword>,
    /// For each opening bracket, the index of the closing one, or else of the end.
    partners: Vec<u32>,
    at: usize,
    depth: u32,
    /// Whether function bodies and tables are skipped.
    declares_only: bool,
    scopes: Scopes,
    flow: Flow,
    /// The condition that control gets to the current token.
    reach: Cond,
    uses: Vec<ParsedUse>,
    items: Vec<ParsedItem>,
    is_dead: Vec<bool>,
    notes: mentions::Notes,
}

pub(crate) fn parse(
    compilation: &Compilation,
    mut reading: Reading,
    visit: VisitId,
    goal: Goal,
) -> Parsed {
    let keywords = classify(&mut reading.tokens);
    let mut parser = Parser::new(compilation, &reading, visit, keywords);
    match goal {
        Goal::Declarations => parser.translation_unit(),
        Goal::Block => parser.function_body(),
        Goal::Tokens => parser.scan(0..reading.tokens.len()),
    }
    parser.add_loose_uses(0..reading.tokens.len());
    let Parser { items, is_dead, .. } = parser;
    Parsed { reading, items, is_dead }
}

/// Records only what the reading declares at file scope.
pub(crate) fn declare(compilation: &Compilation, mut reading: Reading, visit: VisitId) {
    let keywords = classify(&mut reading.tokens);
    let mut parser = Parser::new(compilation, &reading, visit, keywords);
    parser.declares_only = true;
    parser.translation_unit();
}

/// Finds the mentions of one name, or else the declarations of all names.
pub(crate) fn mentions(
    compilation: &Compilation,
    reading: &mut Reading,
    visit: VisitId,
    wanted: Option<Symbol>,
) -> Vec<(u32, crate::Mention)> {
    if wanted.is_some_and(|name| reading.tokens.iter().all(|it| it.symbol != name)) {
        return Vec::new();
    }
    let keywords = classify(&mut reading.tokens);
    let mut parser = Parser::new(compilation, reading, visit, keywords);
    (parser.notes.wanted, parser.notes.lists_declarations) = (wanted, wanted.is_none());
    parser.declares_only = wanted.is_none();
    parser.translation_unit();
    parser.finish_notes()
}

/// Looks up each token's keyword, and removes `__extension__` and `_Pragma("…")`.
fn classify(tokens: &mut Vec<Token>) -> Vec<Keyword> {
    let (mut keywords, mut to_skip) = (Vec::with_capacity(tokens.len()), 0);
    KEYWORDS.with(|table| {
        tokens.retain(|token| {
            let keyword =
                if token.kind == Kind::Name { table.get(token.symbol) } else { Keyword::None };
            match keyword {
                _ if to_skip > 0 => to_skip -= 1,
                Keyword::Pragma => to_skip = 3,
                Keyword::Extension => {}
                _ => {
                    keywords.push(keyword);
                    return true;
                }
            }
            false
        });
    });
    keywords
}

fn match_brackets(tokens: &[Token]) -> Vec<u32> {
    let (mut partners, mut open) = (vec![tokens.len() as u32; tokens.len()], Vec::new());
    for (index, token) in tokens.iter().enumerate() {
        match token.symbol {
            sym::LPAREN | sym::LBRACKET | sym::LBRACE => open.push(index),
            sym::RPAREN | sym::RBRACKET => {
                let inner = open.pop_if(|it| tokens[*it].symbol != sym::LBRACE);
                inner.into_iter().for_each(|it| partners[it] = index as u32);
            }
            // A brace also closes the parentheses that were left open inside it.
            sym::RBRACE => {
                while let Some(inner) = open.pop() {
                    let is_brace = tokens[inner].symbol == sym::LBRACE;
                    partners[inner] = index as u32 - u32::from(!is_brace);
                    if is_brace {
                        break;
                    }
                }
            }
            _ => {}
        }
    }
    partners
}

impl<'a> Parser<'a> {
    fn new(
        compilation: &'a Compilation<'a>,
        reading: &'a Reading,
        visit: VisitId,
        keywords: Vec<Keyword>,
    ) -> Self {
        let tokens = &reading.tokens[..];
        Self {
            compilation,
            visit,
            reading,
            tokens,
            keywords,
            partners: match_brackets(tokens),
            at: 0,
            depth: 0,
            declares_only: false,
            scopes: Scopes::default(),
            flow: Flow::default(),
            reach: Cond::True,
            uses: Vec::new(),
            items: Vec::new(),
            is_dead: vec![false; tokens.len()],
            notes: mentions::Notes::default(),
        }
    }

    #[inline]
    fn symbol_at(&self, index: usize) -> Symbol {
        self.tokens.get(index).map_or(sym::EMPTY, |token| token.symbol)
    }

    #[inline]
    fn peek(&self) -> Symbol {
        self.symbol_at(self.at)
    }

    #[inline]
    fn keyword_at(&self, index: usize) -> Keyword {
        self.keywords.get(index).copied().unwrap_or_default()
    }

    #[inline]
    fn keyword(&self) -> Keyword {
        self.keyword_at(self.at)
    }

    /// Whether the token is an identifier, and not a keyword.
    #[inline]
    fn is_identifier(&self, index: usize) -> bool {
        self.is_word(index)
            && matches!(self.keywords[index], Keyword::None | Keyword::True | Keyword::False)
    }

    #[inline]
    fn is_word(&self, index: usize) -> bool {
        self.tokens.get(index).is_some_and(|token| token.kind == Kind::Name)
    }

    #[inline]
    fn eat(&mut self, symbol: Symbol) -> bool {
        let is_next = self.peek() == symbol;
        self.at += usize::from(is_next);
        is_next
    }

    #[inline]
    fn expect(&mut self, symbol: Symbol) -> Result<()> {
        if self.eat(symbol) { Ok(()) } else { Err(SyntaxError) }
    }

    fn identifier(&mut self) -> Result<Token> {
        let token = self.is_identifier(self.at).then(|| self.tokens[self.at]).ok_or(SyntaxError)?;
        self.at += 1;
        Ok(token)
    }

    fn partner(&self, open: usize) -> usize {
        self.partners.get(open).map_or(self.tokens.len(), |&it| it as usize)
    }

    /// The index after a token, or after the brackets that it opens.
    #[inline]
    fn after(&self, index: usize) -> usize {
        match self.symbol_at(index) {
            sym::LPAREN | sym::LBRACKET | sym::LBRACE => {
                (self.partner(index) + 1).min(self.tokens.len())
            }
            _ => index + 1,
        }
    }

    /// The index of the first of `stops` outside brackets, or of the bracket that ends the search.
    fn find(&self, mut index: usize, stops: &[Symbol]) -> usize {
        let is_end = |it| matches!(it, sym::RPAREN | sym::RBRACKET | sym::RBRACE | sym::EMPTY);
        while !is_end(self.symbol_at(index)) && !stops.contains(&self.symbol_at(index)) {
            index = self.after(index);
        }
        index.min(self.tokens.len())
    }

    /// Moves past code that is never evaluated.
    fn skip_to(&mut self, end: usize) {
        let end = end.min(self.tokens.len());
        self.is_dead[self.at.min(end)..end].fill(true);
        self.at = end;
    }

    /// Parses something that may nest.
    #[inline]
    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth >= MAX_DEPTH {
            return Err(SyntaxError);
        }
        self.depth += 1;
        let result = parse(self);
        self.depth -= 1;
        result
    }

    /// The condition that all of these tokens exist.
    fn exist(&self, tokens: Range<usize>) -> Cond {
        if !self.reading.tags.are_used() {
            return Cond::True;
        }
        let mut tags: Vec<_> = self.tokens[tokens.start..tokens.end.min(self.tokens.len())]
            .iter()
            .map(|it| it.tag)
            .collect();
        tags.dedup();
        Cond::all(tags.into_iter().map(|tag| self.reading.tags.condition(tag).clone()))
    }

    fn origin(&self, token: Token) -> Origin {
        let file = self.compilation.unit.visits[self.visit as usize].source.file;
        Origin { file, line: self.reading.places[token.place as usize].line }
    }
}
