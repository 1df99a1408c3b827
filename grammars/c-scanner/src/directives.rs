//! Turns conditional directives into a tree of guards, and `#include` into dependencies.

use std::ops::Range;

use mortise_sdk::outline::{Dependency, DependencyKind, GuardId, GuardKind};

use crate::builder::OutlineBuilder;
use crate::defines;
use crate::lexer::{Directive, Lexer};
use crate::token::Kind;
use mortise_cpp::runs::{trim_start, word_length};

/// Everything from one `#if` to its `#endif`.
#[derive(Default)]
pub struct Group {
    pub branches: Vec<Branch>,
    /// Whether its branches are not valid C one after the other, so that each needs its own pass.
    pub splits_syntax: bool,
    /// The indexes of the enclosing group and branch.
    pub parent: Option<(usize, usize)>,
}

pub struct Branch {
    /// The branch's condition, or `None` for `#else`.
    pub test: Option<Condition>,
    pub tokens: Range<usize>,
}

/// An expression and the value that it must have. `#ifdef A` and `#ifndef A` have the same
/// expression.
#[derive(Clone)]
pub struct Condition {
    pub expression: String,
    pub wanted: bool,
}

impl Condition {
    fn new(expression: &str) -> Self {
        let name_in = |text: &str| {
            let name = text.strip_prefix("defined")?.trim_matches(['(', ')', ' ']);
            let is_whole = text.matches('(').count() == text.matches(')').count();
            (is_whole && !text[7..].starts_with(name) && word_length(name.as_bytes()) == name.len())
                .then(|| format!("defined({name})"))
        };
        let negated = expression.strip_prefix('!').and_then(|rest| name_in(rest.trim_start()));
        let wanted = negated.is_none();
        let expression = negated.or_else(|| name_in(expression)).unwrap_or(expression.to_owned());
        Self { expression, wanted }
    }

    fn text(&self, holds: bool) -> String {
        match self.expression.as_str() {
            "" => "?".to_owned(),
            expression if holds == self.wanted => expression.to_owned(),
            expression => format!("!({expression})"),
        }
    }
}

struct OpenGroup {
    group: usize,
    outer: GuardId,
    /// The guard under which every earlier branch is false.
    reached: GuardId,
    test_line: u32,
    first_line: u32,
    start_depth: i32,
    outer_lowest_depth: i32,
    /// The bracket depth at the end of the branch that the first pass will take.
    end_depth: Option<i32>,
    ends_mid_statement: bool,
    /// The index of its `#if` among the file's directives.
    ordinal: usize,
    /// Whether it is `#ifndef X` directly followed by `#define X`.
    defines_own_name: bool,
}

#[derive(Default)]
pub struct Directives {
    groups: Vec<Group>,
    open: Vec<OpenGroup>,
    count: usize,
    /// A guard that is an include guard if nothing follows its `#endif`, with the counts of
    /// directives and tokens at that point.
    whole_file_guard: Option<(GuardId, usize, usize)>,
}

impl Directives {
    pub fn read<'s>(
        &mut self,
        directive: &Directive<'s>,
        lexer: &mut Lexer,
        builder: &mut OutlineBuilder<'s>,
    ) {
        let text = directive.text.trim_ascii();
        let (word, rest) = text.split_at(word_length(text));
        let rest = trim_start(rest);
        let test = || match word {
            b"ifdef" | b"elifdef" | b"ifndef" | b"elifndef" => Condition {
                expression: format!(
                    "defined({})",
                    String::from_utf8_lossy(&rest[..word_length(rest)])
                ),
                wanted: !word.ends_with(b"ndef"),
            },
            _ => Condition::new(&defines::single_spaced(rest)),
        };
        self.count += 1;
        match word {
            b"define" => {
                self.note_own_name(rest, lexer);
                defines::define(directive, rest, lexer.guard, builder);
            }
            b"undef" => defines::undefine(directive, rest, lexer.guard, builder),
            b"include" | b"include_next" | b"import" => {
                include(rest, directive.line, lexer.guard, builder)
            }
            b"if" | b"ifdef" | b"ifndef" => {
                self.open_group(lexer);
                self.open_branch(Some(test()), directive, lexer, builder);
            }
            b"elif" | b"elifdef" | b"elifndef" | b"else" => {
                self.close_branch(directive.line, lexer, builder);
                self.open_branch((word != b"else").then(test), directive, lexer, builder);
            }
            b"endif" => self.close_group(directive.line, lexer, builder),
            _ => {}
        }
    }

    pub fn finish(mut self, lexer: &mut Lexer, builder: &mut OutlineBuilder) -> Vec<Group> {
        while !self.open.is_empty() {
            self.close_group(lexer.line() + 1, lexer, builder);
        }
        if let Some((guard, directives, tokens)) = self.whole_file_guard
            && (directives, tokens) == (self.count, lexer.tokens.len())
        {
            builder.remove_guard(guard);
        }
        self.groups
    }

    fn open_group(&mut self, lexer: &Lexer) {
        let parent =
            self.open.last().map(|open| (open.group, self.groups[open.group].branches.len() - 1));
        self.open.push(OpenGroup {
            group: self.groups.len(),
            outer: lexer.guard,
            reached: lexer.guard,
            test_line: 0,
            first_line: 0,
            start_depth: lexer.depth,
            outer_lowest_depth: lexer.lowest_depth,
            end_depth: None,
            ends_mid_statement: false,
            ordinal: self.count,
            defines_own_name: false,
        });
        self.groups.push(Group { parent, ..Group::default() });
    }

    fn open_branch(
        &mut self,
        test: Option<Condition>,
        directive: &Directive,
        lexer: &mut Lexer,
        builder: &mut OutlineBuilder,
    ) {
        let Some(open) = self.open.last_mut() else { return };
        let branches = &mut self.groups[open.group].branches;
        let mut guard =
            |parent, text, line| builder.guard(GuardKind::Directive, parent, text, line);
        if let Some(earlier) = branches.last() {
            let failed = earlier.test.as_ref().map_or("0".to_owned(), |test| test.text(false));
            open.reached = guard(open.reached, failed, open.test_line);
        }
        lexer.guard = match &test {
            Some(test) => guard(open.reached, test.text(true), directive.line),
            None => open.reached,
        };
        (open.test_line, open.first_line) = (directive.line, directive.last_line + 1);
        (lexer.depth, lexer.lowest_depth) = (open.start_depth, open.start_depth);
        branches.push(Branch { test, tokens: lexer.tokens.len()..lexer.tokens.len() });
    }

    fn close_branch(&mut self, line: u32, lexer: &Lexer, builder: &mut OutlineBuilder) {
        let Some(open) = self.open.last_mut() else { return };
        let group = &mut self.groups[open.group];
        let Some(branch) = group.branches.last_mut() else { return };
        branch.tokens.end = lexer.tokens.len();
        builder.region(lexer.guard, open.first_line, line - 1);
        let is_disabled = branch.test.as_ref().is_some_and(|test| test.expression == "0");
        if !is_disabled {
            open.end_depth.get_or_insert(lexer.depth);
        }
        if let Some(last) = lexer.tokens[branch.tokens.clone()].last() {
            use Kind::{CloseBrace, Colon, Comma, Semicolon};
            open.ends_mid_statement |= !matches!(last.kind, Semicolon | CloseBrace | Comma | Colon);
            let is_balanced =
                (lexer.depth, lexer.lowest_depth) == (open.start_depth, open.start_depth);
            let follows_disabled = open.end_depth.is_none();
            group.splits_syntax |= follows_disabled || !is_balanced;
        }
    }

    fn close_group(&mut self, line: u32, lexer: &mut Lexer, builder: &mut OutlineBuilder) {
        self.close_branch(line, lexer, builder);
        let Some(open) = self.open.pop() else { return };
        let group = &mut self.groups[open.group];
        group.splits_syntax |= open.ends_mid_statement && group.branches.len() > 1;
        if let [Branch { test: Some(test), tokens }] = group.branches.as_slice()
            && open.defines_own_name
            && (!tokens.is_empty() || self.count > open.ordinal + 2)
        {
            if is_named_like_include_guard(test) {
                builder.remove_guard(lexer.guard);
            } else if open.ordinal == 1 && tokens.start == 0 {
                self.whole_file_guard = Some((lexer.guard, self.count, tokens.end));
            }
        }
        lexer.guard = open.outer;
        lexer.depth = open.end_depth.unwrap_or(open.start_depth);
        lexer.lowest_depth = open.outer_lowest_depth.min(lexer.depth);
    }

    fn note_own_name(&mut self, definition: &[u8], lexer: &Lexer) {
        let Some(open) = self.open.last_mut().filter(|open| open.ordinal + 1 == self.count) else {
            return;
        };
        let (name, body) = definition.split_at(word_length(definition));
        let name = String::from_utf8_lossy(name);
        if let [Branch { test: Some(test), tokens }] = self.groups[open.group].branches.as_slice() {
            // Trace headers say `#if !defined(X) || defined(READ_AGAIN)`.
            let is_own = test.text(true).starts_with(&format!("!(defined({name}))"))
                || test.text(true).starts_with(&format!("!defined({name}) ||"));
            let is_flag =
                matches!(body.trim_ascii(), b"" | b"1") || body.trim_ascii() == name.as_bytes();
            open.defines_own_name = is_own && is_flag && tokens.start == lexer.tokens.len();
        }
    }
}

fn is_named_like_include_guard(test: &Condition) -> bool {
    let name = test.expression.split(['(', ')']).nth(1).unwrap_or_default();
    name.split('_').skip(1).any(|part| matches!(part, "H" | "h" | "HPP" | "INCLUDED"))
}

fn include(rest: &[u8], line: u32, guard: GuardId, builder: &mut OutlineBuilder) {
    let up_to = |closer| memchr::memchr(closer, &rest[1..]).map(|length| &rest[1..=length]);
    let (kind, path) = match rest.first() {
        Some(b'"') => (DependencyKind::QuotedInclude, up_to(b'"')),
        Some(b'<') => (DependencyKind::SystemInclude, up_to(b'>')),
        // Only the preprocessor can tell what `#include MACRO` means.
        _ => return,
    };
    if let Some(path) = path {
        let path = builder.strings.push(path);
        builder.outline.dependencies.push(Dependency {
            kind,
            path,
            name: 0,
            alias: 0,
            line,
            guard,
        });
    }
}
