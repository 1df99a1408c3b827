//! Scans statements, following branches and jumps to find when each one is reachable.
//!
//! Each scanning function takes the reachability at its first token, and returns the index of the
//! next token with the reachability there. When in doubt, code counts as reachable.

use crate::body::{Body, MAX_DEPTH};
use crate::flow::{Reachability, Truth, When};
use crate::token::Kind;
use mortise_cpp::runs::is_upper_case;

use mortise_sdk::outline::UsageKind;

impl Body<'_, '_> {
    pub fn function(&mut self, open: usize) {
        self.extent = open..self.stream.partner(open);
        self.block(open, Reachability::ALWAYS);
    }

    /// Scans a statement outside any function, as in a file that is included in a function's body.
    pub fn loose_statement(&mut self, at: usize) -> usize {
        self.statement(at, self.stream.tokens.len(), Reachability::ALWAYS).0
    }

    pub fn block(&mut self, open: usize, entry: Reachability) -> Reachability {
        let stream = self.stream;
        let (scope, end) = (self.locals.len(), stream.partner(open));
        let (mut at, mut reach) = (open + 1, entry);
        // Whether a jump was under an `#if` that is nested too deeply to express its condition.
        let mut has_lost_jump = false;
        while at < end {
            let token = stream.tokens[at];
            if token.guard == stream.tokens[open].guard && std::mem::take(&mut has_lost_jump) {
                let unknown = When::past_limit("a jump among too many #if branches", token.line);
                reach = self.flow.narrow(reach, &unknown);
            }
            if reach == Reachability::NEVER && self.may_hide_label(at) {
                reach = entry;
            }
            let (next, after) = self.statement(at, end, reach);
            has_lost_jump |= after != reach
                && self.builder.is_far_inside(stream.tokens[open].guard, token.guard);
            reach = self.where_compiled(open, at, reach, after);
            at = next;
        }
        self.locals.truncate(scope);
        reach
    }

    /// Whether this may be a macro that hides a `case` or a label. That is the usual reason for
    /// code directly after a jump.
    fn may_hide_label(&self, at: usize) -> bool {
        self.stream.kind(at) == Kind::Name && {
            let name = self.stream.text(at);
            is_upper_case(name) || name.starts_with(b"case")
        }
    }

    /// A statement under an `#if` changes the flow only where it is compiled.
    fn where_compiled(
        &mut self,
        outer: usize,
        at: usize,
        before: Reachability,
        after: Reachability,
    ) -> Reachability {
        let (outer, token) = (self.stream.tokens[outer].guard, self.stream.tokens[at]);
        if after == before || token.guard == outer {
            return after;
        }
        let Some(expression) = self.builder.expression_between(outer, token.guard) else {
            return self.flow.join(before, after);
        };
        let compiled = Truth::of(&expression, token.line);
        let (with, without) =
            (self.flow.narrow(after, &compiled.holds), self.flow.narrow(before, &compiled.fails));
        if after == Reachability::NEVER {
            without
        } else if before == Reachability::NEVER {
            after
        } else {
            self.flow.join(with, without)
        }
    }

    fn statement(
        &mut self,
        mut at: usize,
        end: usize,
        mut reach: Reachability,
    ) -> (usize, Reachability) {
        while let Some((next, entered)) = self.label(at, end) {
            (at, reach) = (next, self.flow.join(reach, entered));
        }
        if at >= end {
            return (end, reach);
        }
        if self.depth > MAX_DEPTH {
            // This reads the rest of the block, for which `reach` may be too narrow.
            self.operands(at, end, Reachability::ALWAYS);
            return (end, Reachability::ALWAYS);
        }
        let outer = self.region;
        // A block's braces stay, and a label inside it may be live.
        let is_region = reach != outer && self.stream.kind(at) != Kind::OpenBrace;
        if is_region {
            self.region = reach;
        }
        self.depth += 1;
        let (next, after) = self.unlabelled(at, end, reach);
        self.depth -= 1;
        self.region = outer;
        if is_region && reach != Reachability::ALWAYS {
            self.mark_region(at, next - 1, reach);
        }
        (next, after)
    }

    fn mark_region(&mut self, first: usize, last: usize, reach: Reachability) {
        let tokens = self.stream.tokens;
        let shares_line =
            |a: usize, b: usize| tokens.get(b).is_some_and(|b| b.line == tokens[a].line);
        if self.builder.is_new(self.within, tokens[first].start) {
            let guard =
                self.flow.guard(tokens[first].guard, reach, tokens[first].line, self.builder);
            let first_line = tokens[first].line + u32::from(shares_line(first, first - 1));
            self.builder.region(
                guard,
                first_line,
                tokens[last].line - u32::from(shares_line(last, last + 1)),
            );
        }
    }

    /// If there is a label here, returns the next token and when control can jump to it.
    fn label(&mut self, at: usize, end: usize) -> Option<(usize, Reachability)> {
        let stream = self.stream;
        match (stream.kind(at), stream.kind(at + 1)) {
            _ if at >= end => None,
            (Kind::Case | Kind::Default, _) => {
                let is_end = |&at: &usize| matches!(stream.kind(at), Kind::Colon | Kind::Semicolon);
                Some((stream.outer(at, end).find(is_end).unwrap_or(at) + 1, self.switch))
            }
            (Kind::Name, Kind::Colon) => Some((at + 2, self.jumps_to(at))),
            (Kind::Name, Kind::OpenParen) if stream.kind(stream.after(at + 1)) == Kind::Colon => {
                Some((stream.after(at + 1) + 1, Reachability::ALWAYS))
            }
            _ => None,
        }
    }

    /// When a label can be jumped to. That is known only if every mention of it is an earlier
    /// `goto`.
    fn jumps_to(&mut self, label: usize) -> Reachability {
        let (stream, name) = (self.stream, self.stream.text(label));
        let (reach, seen) = self.jumps_so_far(name);
        if reach == Reachability::ALWAYS {
            return reach;
        }
        let is_mention =
            |&at: &usize| stream.kind(at) == Kind::Name && at != label && stream.text(at) == name;
        let is_known = seen > 0 && self.extent.clone().filter(is_mention).count() == seen;
        if is_known { reach } else { Reachability::ALWAYS }
    }

    /// A jump into a loop or a `switch` reaches all of it, and what follows it.
    fn with_jumps_inside(&mut self, at: usize, mut reach: Reachability) -> Reachability {
        let stream = self.stream;
        let open = match stream.kind(at) {
            _ if reach == Reachability::ALWAYS => return reach,
            Kind::Do => at + 1,
            Kind::While | Kind::For | Kind::Switch | Kind::Name => stream.after(at + 1),
            _ => return reach,
        };
        if stream.kind(open) != Kind::OpenBrace {
            return reach;
        }
        let close = stream.partner(open);
        let mut has_own_switch = stream.kind(at) == Kind::Switch;
        for inner in open..close {
            match (stream.kind(inner), stream.kind(inner + 1)) {
                (Kind::Switch, _) => has_own_switch = true,
                (Kind::Case, _) if !has_own_switch => reach = self.flow.join(reach, self.switch),
                (Kind::Name, Kind::Colon)
                    if matches!(
                        stream.kind_before(inner),
                        Kind::Semicolon | Kind::OpenBrace | Kind::CloseBrace | Kind::Colon
                    ) =>
                {
                    let name = stream.text(inner);
                    let is_jump =
                        |at: usize| stream.kind_before(at) == Kind::Goto && stream.text(at) == name;
                    let from_below = (close..self.extent.end).any(is_jump);
                    let from_above = self.jumps_so_far(name).0;
                    reach = if from_below {
                        Reachability::ALWAYS
                    } else {
                        self.flow.join(reach, from_above)
                    };
                }
                _ => {}
            }
        }
        reach
    }

    /// Returns when any earlier `goto` leads to the label, and how many there are.
    fn jumps_so_far(&mut self, label: &[u8]) -> (Reachability, usize) {
        let jumps = self.jumps.iter().filter(|(name, _)| *name == label);
        jumps.fold((Reachability::NEVER, 0), |(reach, count), (_, own)| {
            (self.flow.join(reach, *own), count + 1)
        })
    }

    fn unlabelled(&mut self, at: usize, end: usize, reach: Reachability) -> (usize, Reachability) {
        let stream = self.stream;
        let has_parens = at + 1 < end && stream.kind(at + 1) == Kind::OpenParen;
        let reach = self.with_jumps_inside(at, reach);
        match stream.kind(at) {
            Kind::OpenBrace => (stream.after(at), self.block(at, reach)),
            Kind::If if has_parens => self.branch(at, end, reach),
            Kind::While if has_parens => {
                let test = self.head(at + 1, reach);
                let inside = self.flow.narrow(reach, &test.holds);
                (self.statement(stream.after(at + 1), end, inside).0, reach)
            }
            Kind::For if has_parens => {
                let close = stream.partner(at + 1);
                let first = stream.find(at + 2, close, Kind::Semicolon).unwrap_or(close);
                self.plain(at + 2, first, reach);
                self.value(first, close, reach);
                (self.statement(close + 1, end, reach).0, reach)
            }
            Kind::Switch if has_parens => {
                self.value(at + 2, stream.partner(at + 1), reach);
                let outer = std::mem::replace(&mut self.switch, reach);
                let next = self.statement(stream.after(at + 1), end, reach).0;
                self.switch = outer;
                (next, reach)
            }
            // The `while` of a `do` then reads as a loop with an empty body.
            Kind::Do | Kind::Else => (self.statement(at + 1, end, reach).0, reach),
            Kind::Name if has_parens && self.is_loop_macro(at, end) => {
                self.call(UsageKind::Macro, at, reach);
                (self.statement(stream.after(at + 1), end, reach).0, reach)
            }
            kind => {
                let stop = self.statement_end(at, end);
                match kind {
                    Kind::Goto if stream.kind(at + 1) == Kind::Name => {
                        self.jumps.push((stream.text(at + 1), reach))
                    }
                    Kind::Return => self.value(at + 1, stop, reach),
                    _ => self.plain(at, stop, reach),
                }
                let is_closed = stop < end && stream.kind(stop) == Kind::Semicolon;
                let jumps = matches!(kind, Kind::Goto | Kind::Return | Kind::BreakOrContinue);
                (stop + usize::from(is_closed), if jumps { Reachability::NEVER } else { reach })
            }
        }
    }

    /// Finds the statement's `;`, or the place where it is clearly missing.
    fn statement_end(&self, start: usize, end: usize) -> usize {
        use Kind::{
            BreakOrContinue, Case, Do, Else, For, Goto, If, Return, Semicolon, Switch, While,
        };
        let is_end = |&at: &usize| match self.stream.kind(at) {
            Semicolon => true,
            If | Else | For | While | Do | Switch | Case | Return | BreakOrContinue => at > start,
            Goto => at > start && !matches!(self.stream.kind(start), Kind::Asm),
            // A macro with no arguments before a block.
            Kind::OpenBrace => at == start + 1 && self.stream.kind(start) == Kind::Name,
            _ => false,
        };
        self.stream.outer(start, end).find(is_end).unwrap_or(end)
    }

    fn plain(&mut self, start: usize, end: usize, reach: Reachability) {
        if self.is_declaration(start) {
            self.declaration(start, end, reach);
        } else if end > start + 1 {
            self.value(start, end, reach);
        }
    }

    /// Whether `name(…)` is a loop macro: a statement follows it, where a call would need a `;` or
    /// an operator.
    fn is_loop_macro(&self, at: usize, end: usize) -> bool {
        let stream = self.stream;
        let next = stream.after(at + 1);
        next < end
            && match stream.kind(next) {
                Kind::Operator => {
                    matches!(stream.text(next), b"++" | b"--")
                        && stream.kind(next + 1) == Kind::Name
                }
                Kind::OpenParen => {
                    stream.tokens[next].line > stream.tokens[next - 1].line
                        && stream.kind(stream.after(next)) != Kind::Semicolon
                }
                Kind::Semicolon
                | Kind::Comma
                | Kind::Member
                | Kind::Assign
                | Kind::OpenSquare
                | Kind::Question
                | Kind::AndAnd
                | Kind::OrOr
                | Kind::Ampersand
                | Kind::Stray => false,
                _ => true,
            }
    }

    /// Evaluates the condition in parentheses at `open`. It is unknown if an `#if` separates it
    /// from its body.
    fn head(&mut self, open: usize, reach: Reachability) -> Truth {
        let (tokens, close) = (self.stream.tokens, self.stream.partner(open));
        let truth = self.test(open + 1, close, reach);
        let with_body = &tokens[open - 1..tokens.len().min(close + 2)];
        if with_body.iter().all(|token| token.guard == tokens[open].guard) {
            truth
        } else {
            Truth::UNKNOWN
        }
    }

    /// Scans an `if` and its chain of `else if`. It uses a loop, since a long chain would overflow
    /// the stack.
    fn branch(
        &mut self,
        mut at: usize,
        end: usize,
        mut reach: Reachability,
    ) -> (usize, Reachability) {
        let (stream, region) = (self.stream, self.region);
        let mut chain = Vec::new();
        let (next, mut after) = loop {
            let test = self.head(at + 1, reach);
            let (then_start, else_start) =
                (self.flow.narrow(reach, &test.holds), self.flow.narrow(reach, &test.fails));
            let then_at = stream.after(at + 1);
            let (next, mut then_end) = self.statement(then_at, end, then_start);
            if then_at < end {
                then_end = self.where_compiled(at, then_at, then_start, then_end);
            }
            let else_at = (next + 1 < end && stream.kind(next) == Kind::Else).then_some(next + 1);
            let region = self.region;
            chain.push(If { at, reach, then_start, then_end, else_at, else_start, region });
            let Some(else_at) = else_at else { break (next, else_start) };
            // In `#if A / if (x) {…} else / #endif / f();` the call may stand alone.
            if !self.builder.is_outside(stream.tokens[else_at].guard, stream.tokens[at].guard) {
                reach = else_start;
            }
            let kinds = (stream.kind(else_at), stream.kind(else_at + 1));
            if kinds != (Kind::If, Kind::OpenParen) || else_at + 1 >= end {
                break self.statement(else_at, end, reach);
            }
            (at, self.region) = (else_at, reach);
        };
        self.region = region;
        while let Some(it) = chain.pop() {
            if let Some(else_at) = it.else_at {
                after = self.where_compiled(it.at, else_at, it.else_start, after);
            }
            let is_unchanged = (it.then_end, after) == (it.then_start, it.else_start);
            after = if is_unchanged { it.reach } else { self.flow.join(it.then_end, after) };
            if chain.last().is_some_and(|outer| outer.region != it.reach)
                && it.reach != Reachability::ALWAYS
            {
                self.mark_region(it.at, next - 1, it.reach);
            }
        }
        (next, after)
    }
}

/// One `if` of a chain, with the reachability of each of its parts.
struct If {
    at: usize,
    reach: Reachability,
    then_start: Reachability,
    then_end: Reachability,
    else_at: Option<usize>,
    else_start: Reachability,
    /// The reachability of the enclosing region.
    region: Reachability,
}
