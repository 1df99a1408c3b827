//! The state for scanning the body of one function or initializer.

use mortise_sdk::outline::{DefinitionId, Usage, UsageKind};

use crate::builder::OutlineBuilder;
use crate::flow::{Flow, Reachability};
use crate::header::{self, ParenContents};
use crate::locals::Locals;
use crate::token::{Kind, Stream};
use mortise_cpp::runs::is_upper_case;

/// Beyond this nesting depth, usages are still found, but reachability and locals are not tracked.
pub const MAX_DEPTH: u32 = 200;

pub struct Body<'a, 's> {
    pub stream: Stream<'a, 's>,
    pub builder: &'a mut OutlineBuilder<'s>,
    pub within: DefinitionId,
    pub flow: Flow,
    pub depth: u32,
    pub locals: Locals<'s>,
    /// The `goto`s seen so far, by label.
    pub jumps: Vec<(&'s [u8], Reachability)>,
    /// The reachability of the innermost `switch`, and so of each of its cases.
    pub switch: Reachability,
    /// The reachability already recorded for the enclosing statement's region.
    pub region: Reachability,
    /// The tokens of the function's body.
    pub extent: std::ops::Range<usize>,
}

impl<'a, 's> Body<'a, 's> {
    pub fn new(
        stream: Stream<'a, 's>,
        builder: &'a mut OutlineBuilder<'s>,
        within: DefinitionId,
    ) -> Self {
        Self {
            stream,
            builder,
            within,
            flow: Flow::default(),
            depth: 0,
            locals: Locals::default(),
            jumps: Vec::new(),
            switch: Reachability::ALWAYS,
            region: Reachability::ALWAYS,
            extent: 0..0,
        }
    }

    /// Records the use of a macro outside any function's body, as in `DEFINE_HANDLER(name) {`.
    pub fn macro_use(&mut self, at: usize) {
        self.record(UsageKind::Macro, at, self.stream.text(at), b"", Reachability::ALWAYS);
    }

    /// Records each argument that is one word, since the macro may paste it into a function's name.
    pub fn macro_words(&mut self, open: usize) {
        let stream = self.stream;
        for at in stream.outer(open + 1, stream.partner(open)) {
            let is_whole = matches!(stream.kind_before(at), Kind::OpenParen | Kind::Comma)
                && matches!(stream.kind(at + 1), Kind::CloseParen | Kind::Comma);
            if is_whole && stream.kind(at) == Kind::Name && is_upper_case(stream.text(at)) {
                self.record(UsageKind::Reference, at, stream.text(at), b"", Reachability::ALWAYS);
            }
        }
    }

    pub fn record(
        &mut self,
        kind: UsageKind,
        at: usize,
        name: &'s [u8],
        qualifier: &'s [u8],
        reach: Reachability,
    ) {
        let token = self.stream.tokens[at];
        if self.builder.is_new(self.within, token.start) {
            let usage = Usage {
                kind,
                name: self.builder.strings.share(name),
                qualifier: if qualifier.is_empty() {
                    0
                } else {
                    self.builder.strings.share(qualifier)
                },
                within: self.within,
                line: token.line,
                guard: self.flow.guard(token.guard, reach, token.line, self.builder),
            };
            self.builder.usage(usage);
        }
    }

    pub fn is_local(&self, name: &[u8]) -> bool {
        self.locals.contains(name)
    }

    pub fn declare_names(&mut self, start: usize, end: usize) {
        let stream = self.stream;
        let names = (start..end).filter(|&at| stream.kind(at) == Kind::Name);
        names.for_each(|at| self.locals.push(stream.text(at)));
    }

    pub fn declare_parameters(&mut self, open: usize) {
        let stream = self.stream;
        // A macro header's first argument is the function's own name.
        let is_macro =
            stream.kind_before(open) == Kind::Name && is_upper_case(stream.text(open - 1));
        for at in stream.outer(
            open + 1 + usize::from(is_macro && stream.kind(open + 1) == Kind::Name),
            stream.partner(open),
        ) {
            self.declare_if_variable(at);
        }
    }

    /// Declares the name in a declarator, such as `p` or `(*callback)`, as a local. A type's name
    /// may be declared by mistake.
    fn declare_if_variable(&mut self, at: usize) {
        let stream = self.stream;
        match (stream.kind(at), stream.kind(at + 1)) {
            (Kind::Name, Kind::Star | Kind::OpenParen) => {}
            (Kind::Name, _) if stream.kind_before(at) != Kind::Tag => {
                self.locals.push(stream.text(at))
            }
            (Kind::OpenParen, Kind::Star) => self.declare_names(at, stream.partner(at)),
            _ => {}
        }
    }

    pub fn is_declaration(&self, at: usize) -> bool {
        let stream = self.stream;
        match (stream.kind(at), stream.kind(at + 1)) {
            (kind, _) if kind.starts_declaration() => true,
            (Kind::Unevaluated, Kind::OpenParen) => stream.text(at) != b"sizeof",
            (Kind::Name, Kind::Name) => true,
            (Kind::Name, Kind::Star) => !self.is_local(stream.text(at)),
            (Kind::Name, Kind::OpenParen) => {
                stream.kind(at + 2) == Kind::Star
                    && stream.kind(stream.after(at + 1)) == Kind::OpenParen
            }
            (Kind::Name, next) => next.starts_declaration(),
            _ => false,
        }
    }

    pub fn declaration(&mut self, start: usize, end: usize, reach: Reachability) {
        let stream = self.stream;
        let mut at = start;
        while at < end {
            match (stream.kind(at), stream.kind(at + 1)) {
                (Kind::Assign, _) => {
                    let comma = stream.find(at, end, Kind::Comma).unwrap_or(end);
                    self.value(at + 1, comma, reach);
                    at = comma;
                }
                (Kind::OpenSquare, _) => self.value(at + 1, stream.partner(at), reach),
                (Kind::Name, Kind::OpenParen) if self.is_macro_or_call(start, at) => {
                    let name = stream.text(at);
                    if !name.starts_with(b"__") || at == start + 1 {
                        let kind =
                            if is_upper_case(name) { UsageKind::Macro } else { UsageKind::Call };
                        self.record(kind, at, name, b"", reach);
                        self.value(at + 2, stream.partner(at + 1), reach);
                    }
                }
                _ => self.declare_if_variable(at),
            }
            at = stream.after(at);
        }
    }

    /// Whether `name(…)` in a declaration is a use rather than a prototype, as in `static
    /// DEFINE_LOCK(l)` and `BEGIN_MACRO f(x)`.
    fn is_macro_or_call(&self, start: usize, name_at: usize) -> bool {
        let stream = self.stream;
        let has_keyword = (start..name_at)
            .any(|at| matches!(stream.kind(at), Kind::Type | Kind::Extern | Kind::Tag));
        let is_pointer = stream.kind(name_at + 2) == Kind::Star
            && stream.kind(stream.after(name_at + 1)) == Kind::OpenParen;
        !has_keyword
            && !is_pointer
            && header::paren_contents(stream, name_at + 1) != ParenContents::Typed
    }
}
