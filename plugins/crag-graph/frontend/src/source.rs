//! One file, scanned for its directives and its top-level chunks.

use std::cell::{OnceCell, RefCell};
use std::ops::Range;
use std::rc::Rc;

use mortise_conditions::{Cases, Cond};
use mortise_cpp::runs::is_word_byte;
use mortise_cpp::{Kind, Lexeme, Lexer, Macro, Origin, Symbol, Token, spell, without_split_tokens};

use crate::chunks::{Chunk, Chunker, Declared};
use crate::environment::{FileId, Header};

pub struct Source {
    pub file: FileId,
    pub(crate) text: Vec<u8>,
    /// The last one is always [`Action::End`].
    pub(crate) directives: Vec<Directive>,
    pub(crate) chunks: Vec<Chunk>,
    /// The macro of an include guard around the whole file.
    pub(crate) guard: Option<Symbol>,
    line_starts: OnceCell<Vec<u32>>,
}

pub(crate) struct Directive {
    pub action: Action,
    /// The offset of the `#`.
    pub start: u32,
    /// The bytes after the directive's name, or after the macro's name in a `#define`.
    pub operand: Range<u32>,
    pub line: u32,
    pub last_line: u32,
    /// Whether there are tokens between the previous directive and this one.
    pub follows_text: bool,
}

pub(crate) enum Action {
    Define(Symbol, OnceCell<Rc<Macro>>),
    Undefine(Symbol),
    PushMacro(Symbol),
    PopMacro(Symbol),
    /// `is_computed` is for `#include MACRO`, whose header has no path yet.
    Include {
        header: Header,
        is_computed: bool,
        is_embedded: bool,
    },
    Once,
    /// `#if`, `#elif`, `#else` and their kin.
    Branch(Box<Branch>),
    EndIf,
    End,
    Other,
}

pub(crate) struct Branch {
    pub test: Test,
    pub is_first: bool,
    /// The index of the next branch, or of the `#endif`.
    pub next: u32,
    /// Whether the group's branches are not valid C one after the other.
    pub splits_syntax: bool,
}

pub(crate) enum Test {
    /// A name, whether it must be defined, and what it meant when that last stayed open.
    Defined(Symbol, bool, RefCell<Option<(Cases, Cond)>>),
    /// `#ifndef X` directly before `#define X`, where no build would define `X` itself.
    Guard(Symbol),
    Expression(Expression),
    Else,
}

/// The macros that an expression used, and the value that they gave it.
pub(crate) type Outcome = (Vec<(Symbol, Option<Rc<Macro>>)>, bool);

pub(crate) type Residual = (Vec<(Symbol, Cases)>, Cond);

#[derive(Default)]
pub(crate) struct Expression {
    pub parsed: OnceCell<Cond>,
    /// Most units give a header's macros the same definitions as the previous unit did.
    pub last_outcome: RefCell<Option<Outcome>>,
    /// The same for an expression that stays open: what its names meant, and what was left of it.
    pub last_residual: RefCell<Option<Residual>>,
}

impl Source {
    /// Scans UTF-8 text. Also returns the names that each chunk seems to declare.
    pub(crate) fn scan(file: FileId, text: Vec<u8>) -> (Self, Vec<Declared>) {
        let text = without_split_tokens(text.into()).into_owned();
        let mut scanner = Scanner {
            text: &text,
            lexer: Lexer::new(&text),
            chunker: Chunker::new(&text),
            directives: Vec::new(),
            open: Vec::new(),
        };
        scanner.run();
        let Scanner { mut directives, chunker, .. } = scanner;
        let (chunks, declared) = chunker.finish();
        let guard = mark_guards(&mut directives, &text);
        (Self { file, text, directives, chunks, guard, line_starts: OnceCell::new() }, declared)
    }

    pub fn size(&self) -> usize {
        self.text.len() + self.directives.len() * size_of::<Directive>()
    }

    /// The `#include`s that name a file, each with its line.
    pub fn includes(&self) -> impl Iterator<Item = (Header, u32)> {
        self.directives.iter().filter_map(|directive| match directive.action {
            Action::Include { header, is_computed: false, .. } => Some((header, directive.line)),
            _ => None,
        })
    }

    /// The names that it defines or undefines.
    pub fn macro_names(&self) -> impl Iterator<Item = Symbol> {
        self.directives.iter().filter_map(|directive| match directive.action {
            Action::Define(name, _) | Action::Undefine(name) => Some(name),
            _ => None,
        })
    }

    /// The macro whose `#define` is on this line.
    pub fn macro_at(&self, line: u32) -> Option<Rc<Macro>> {
        self.definition(self.directives.partition_point(|it| it.last_line < line)).cloned()
    }

    /// The `#define`s that overlap some lines, each with its first and its last line.
    pub fn macros_on(
        &self,
        first_line: u32,
        last_line: u32,
    ) -> impl Iterator<Item = (Symbol, u32, u32)> {
        let rest =
            &self.directives[self.directives.partition_point(|it| it.last_line < first_line)..];
        rest.iter().take_while(move |it| it.line <= last_line).filter_map(|it| match it.action {
            Action::Define(name, _) if Some(name) != self.guard => {
                Some((name, it.line, it.last_line))
            }
            _ => None,
        })
    }

    /// Whether an include guard or `#pragma once` keeps it from being read twice.
    pub fn is_guarded(&self) -> bool {
        self.guard.is_some() || self.directives.iter().any(|it| matches!(it.action, Action::Once))
    }

    /// Whether a macro changes shortly before the directive on this line, as it does before the
    /// `#include` of a template.
    pub fn changes_macro_before(&self, line: u32) -> bool {
        let earlier = &self.directives[..self.directives.partition_point(|it| it.line < line)];
        earlier
            .iter()
            .rev()
            .take(8)
            .any(|it| matches!(it.action, Action::Define(..) | Action::Undefine(_)))
    }

    /// The first and the last line of a chunk.
    pub fn chunk_lines(&self, chunk: usize) -> (u32, u32) {
        (self.chunks[chunk].line, self.chunks[chunk].last_line)
    }

    /// The indexes of the chunks that overlap these lines.
    pub fn chunks_on(&self, first_line: u32, last_line: u32) -> Range<usize> {
        let start = self.chunks.partition_point(|chunk| chunk.last_line < first_line);
        start..self.chunks.partition_point(|chunk| chunk.line <= last_line).max(start)
    }

    /// Each name outside the directives, with its line.
    pub fn words(&self) -> impl Iterator<Item = (&[u8], u32)> {
        let pieces = (0..self.directives.len()).filter(|&it| self.directives[it].follows_text);
        pieces
            .flat_map(|index| self.lexer_before(index, 0..u32::MAX, 1))
            .filter(|lexeme| lexeme.kind == Kind::Name)
            .map(|lexeme| (&self.text[lexeme.start..lexeme.end], lexeme.line))
    }

    /// The names on some lines.
    pub fn words_on(&self, first_line: u32, last_line: u32) -> Vec<&[u8]> {
        let text = &self.text[..self.line_start(last_line.saturating_add(1)) as usize];
        let lexer = Lexer::starting_at(text, self.line_start(first_line) as usize, first_line);
        lexer
            .filter(|it| matches!(it.kind, Kind::Name | Kind::Number))
            .map(|it| &text[it.start..it.end])
            .collect()
    }

    /// The offset at which a line starts, or the length of the text if there is no such line.
    pub(crate) fn line_start(&self, line: u32) -> u32 {
        let starts = self.line_starts.get_or_init(|| {
            let ends = self.text.iter().zip(1..).filter(|(byte, _)| **byte == b'\n');
            [0].into_iter().chain(ends.map(|(_, next)| next)).collect()
        });
        starts.get(line.saturating_sub(1) as usize).copied().unwrap_or(self.text.len() as u32)
    }

    pub(crate) fn definition(&self, index: usize) -> Option<&Rc<Macro>> {
        let directive = self.directives.get(index)?;
        let Action::Define(name, parsed) = &directive.action else { return None };
        let origin = Origin { file: self.file, line: directive.line };
        let parse = || Rc::new(Macro::parse(*name, self.operand(index), Some(origin)));
        Some(parsed.get_or_init(parse))
    }

    pub(crate) fn operand(&self, index: usize) -> &[u8] {
        let Range { start, end } = self.directives[index].operand;
        &self.text[start as usize..end as usize]
    }

    /// A lexer for the text between a directive and the one before it, as far as it lies in
    /// `bytes`. `line` is the line at the start of `bytes`.
    pub(crate) fn lexer_before(&self, index: usize, bytes: Range<u32>, line: u32) -> Lexer<'_> {
        let previous = index.checked_sub(1).map(|it| &self.directives[it]);
        let after_previous = previous.map_or((0, 1), |it| (it.operand.end, it.last_line));
        let (start, line) = after_previous.max((bytes.start, line));
        let end = self.directives[index].start.min(bytes.end).max(start);
        Lexer::starting_at(&self.text[..end as usize], start as usize, line)
    }
}

struct Scanner<'s> {
    text: &'s [u8],
    lexer: Lexer<'s>,
    chunker: Chunker<'s>,
    directives: Vec<Directive>,
    /// For each `#if` that is not closed yet, the indexes of its branches.
    open: Vec<Vec<usize>>,
}

impl Scanner<'_> {
    fn run(&mut self) {
        let mut follows_text = false;
        while let Some(lexeme) = self.lexer.next() {
            if lexeme.starts_line && self.text[lexeme.start..lexeme.end] == *b"#" {
                self.directive(lexeme, std::mem::take(&mut follows_text));
            } else {
                follows_text = true;
                let Self { text, lexer, chunker, .. } = self;
                chunker.token(lexeme.start..lexeme.end, lexeme.line, lexeme.kind == Kind::Name);
                lexer.plain_tokens(|start, length, line| {
                    let is_name = is_word_byte(text[start]) & !text[start].is_ascii_digit();
                    chunker.token(start..start + length, line, is_name);
                });
            }
        }
        while !self.open.is_empty() {
            self.close_group();
        }
        let (end, line) = (self.text.len() as u32, self.lexer.line);
        let (action, operand) = (Action::End, end..end);
        self.directives.push(Directive {
            action,
            start: end,
            operand,
            line,
            last_line: line,
            follows_text,
        });
    }

    fn name(&mut self) -> Option<Symbol> {
        let name = self.lexer.next_on_line().filter(|it| it.kind == Kind::Name)?;
        Some(Symbol::new(&self.text[name.start..name.end]))
    }

    fn rest_of_line(&mut self) -> Vec<Token> {
        std::iter::from_fn(|| Some(Token::of(self.lexer.next_on_line()?, self.text))).collect()
    }

    fn directive(&mut self, hash: Lexeme, follows_text: bool) {
        let word = self.lexer.next_on_line().map_or(&[][..], |it| &self.text[it.start..it.end]);
        let mut operand = self.lexer.at;
        let action = match word {
            b"define" => {
                let name = self.name();
                operand = self.lexer.at;
                self.chunker.macro_changes();
                name.map(|name| Action::Define(name, OnceCell::new()))
            }
            b"undef" => {
                self.chunker.macro_changes();
                self.name().map(Action::Undefine)
            }
            b"include" | b"include_next" | b"import" => Some(self.include(word == b"include_next")),
            b"pragma" => pragma(&self.rest_of_line()),
            b"if" | b"ifdef" | b"ifndef" | b"elif" | b"elifdef" | b"elifndef" | b"else" => {
                self.branch(word)
            }
            b"endif" if !self.open.is_empty() => {
                self.close_group();
                Some(Action::EndIf)
            }
            _ => None,
        };
        self.lexer.skip_line();
        self.directives.push(Directive {
            action: action.unwrap_or(Action::Other),
            start: hash.start as u32,
            operand: operand as u32..self.lexer.at as u32,
            line: hash.line,
            last_line: self.lexer.line,
            follows_text,
        });
    }

    fn include(&mut self, is_next: bool) -> Action {
        let first = self.lexer.clone().next_on_line();
        let rest = first.map_or(&[][..], |first| &self.text[first.start..]);
        let closer = rest.first().and_then(|first| match first {
            b'"' => Some(b'"'),
            b'<' => Some(b'>'),
            _ => None,
        });
        // A path is not made of tokens: `//` starts no comment in it, and `\` no escape.
        let path = closer
            .and_then(|closer| rest[1..].split(|&byte| byte == closer || byte == b'\n').next());
        let header = Header {
            path: path.map_or_else(Symbol::default, Symbol::new),
            is_quoted: closer == Some(b'"'),
            is_next,
        };
        Action::Include { header, is_computed: path.is_none(), is_embedded: self.chunker.include() }
    }

    fn branch(&mut self, word: &[u8]) -> Option<Action> {
        let (index, is_first) = (self.directives.len(), word.starts_with(b"if"));
        if is_first {
            self.open.push(Vec::new());
        }
        let previous = self.open.last()?.last().copied();
        self.link(previous, index);
        self.open.last_mut()?.push(index);
        let first = self.lexer.clone().next_on_line().map(|it| &self.text[it.start..it.end]);
        self.chunker.branch(is_first, first == Some(b"0"));
        let test = match word {
            b"else" => Test::Else,
            b"if" | b"elif" => Test::Expression(Expression::default()),
            _ => Test::Defined(
                self.name().unwrap_or_default(),
                !word.ends_with(b"ndef"),
                RefCell::default(),
            ),
        };
        Some(Action::Branch(Box::new(Branch { test, is_first, next: 0, splits_syntax: false })))
    }

    fn link(&mut self, previous: Option<usize>, next: usize) {
        if let Some(Action::Branch(branch)) = previous.map(|it| &mut self.directives[it].action) {
            branch.next = next as u32;
        }
    }

    fn close_group(&mut self) {
        let (branches, splits_syntax) =
            (self.open.pop().unwrap_or_default(), self.chunker.end_if());
        self.link(branches.last().copied(), self.directives.len());
        for index in branches {
            if let Action::Branch(branch) = &mut self.directives[index].action {
                branch.splits_syntax = splits_syntax;
            }
        }
    }
}

fn pragma(tokens: &[Token]) -> Option<Action> {
    let name = || Some(Symbol::new(tokens.get(2)?.symbol.as_str().trim_matches('"')));
    match tokens.first()?.symbol.as_str() {
        "once" => Some(Action::Once),
        "push_macro" => name().map(Action::PushMacro),
        "pop_macro" => name().map(Action::PopMacro),
        _ => None,
    }
}

/// Finds the include guards, and returns the one around the whole file.
fn mark_guards(directives: &mut [Directive], text: &[u8]) -> Option<Symbol> {
    let operand = |it: &Directive| {
        spell(&mortise_cpp::tokenize(&text[it.operand.start as usize..it.operand.end as usize]))
    };
    let (mut whole, end) = (None, directives.len() - 1);
    for index in 0..end {
        let (Action::Branch(branch), Action::Define(name, _)) =
            (&directives[index].action, &directives[index + 1].action)
        else {
            continue;
        };
        let (name, next) = (*name, branch.next as usize);
        let is_own = match branch.test {
            Test::Defined(tested, wanted, _) => tested == name && !wanted,
            Test::Expression(_) => {
                operand(&directives[index]).replace([' ', '(', ')'], "")
                    == format!("!defined{name:?}")
            }
            _ => false,
        };
        // With nothing else inside, the same lines give an option its default.
        let has_content = next > index + 2 || directives[next].follows_text;
        if !is_own
            || !branch.is_first
            || !has_content
            || !matches!(directives[next].action, Action::EndIf)
        {
            continue;
        }
        let is_whole = index == 0
            && next + 1 == end
            && !directives[0].follows_text
            && !directives[end].follows_text;
        let is_named_so =
            name.as_str().split('_').skip(1).any(|it| matches!(it, "H" | "h" | "HPP" | "INCLUDED"));
        whole = whole.or(is_whole.then_some(name));
        if let Action::Branch(branch) = &mut directives[index].action
            && (is_whole || is_named_so)
        {
            branch.test = Test::Guard(name);
        }
    }
    whole
}
