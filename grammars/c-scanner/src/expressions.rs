//! Scans expressions for calls and references, and for constants that short-circuit them.

use mortise_sdk::outline::UsageKind;

use crate::body::{Body, MAX_DEPTH};
use crate::flow::{Reachability, Truth, When};
use crate::token::Kind;
use mortise_cpp::runs::is_upper_case;

/// How an expression's value is used.
#[derive(Clone, Copy)]
enum Use<'s> {
    Tested,
    /// The value is passed, returned or stored. This names the member or global that stores it, if
    /// any.
    Kept(&'s [u8]),
    Ignored,
}

const KEPT: Use = Use::Kept(b"");
/// A value in braces, whose member only the type of the initializer tells.
const POSITIONAL: Use = Use::Kept(b"{");

/// The operators at which an expression is split, lowest precedence first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Split {
    List,
    Assignment,
    Choice,
    Or,
    And,
}

impl<'s> Body<'_, 's> {
    /// `holder` is the variable that takes the value, if there is one.
    pub fn initializer(&mut self, start: usize, end: usize, holder: &'s [u8]) {
        self.expression(start, end, Reachability::ALWAYS, Use::Kept(holder));
    }

    pub fn value(&mut self, start: usize, end: usize, reach: Reachability) {
        self.expression(start, end, reach, KEPT);
    }

    pub fn test(&mut self, start: usize, end: usize, reach: Reachability) -> Truth {
        self.expression(start, end, reach, Use::Tested)
    }

    fn expression(
        &mut self,
        start: usize,
        end: usize,
        reach: Reachability,
        usage: Use<'s>,
    ) -> Truth {
        // This fast path matters, since tables of numbers are a large part of a kernel.
        if start >= end
            || (start + 1 == end
                && self.stream.kind(start) != Kind::Name
                && !matches!(usage, Use::Tested))
        {
            return Truth::UNKNOWN;
        }
        if start + 1 == end {
            return self.leaf(start, end, reach, usage);
        }
        self.depth += 1;
        let truth = match self.weakest(start, end).filter(|_| self.depth <= MAX_DEPTH) {
            None => self.leaf(start, end, reach, usage),
            Some((Split::List, _)) => self.list(start, end, reach, usage),
            Some((Split::Assignment, at)) => {
                self.operands(start, at, reach);
                self.expression(at + 1, end, reach, self.assigned(start, at));
                Truth::UNKNOWN
            }
            Some((Split::Choice, at)) => self.choice(start, at, end, reach, usage),
            Some((Split::Or, _)) => self.chain(start, end, reach, Kind::OrOr),
            Some((Split::And, _)) => self.chain(start, end, reach, Kind::AndAnd),
        };
        self.depth -= 1;
        truth
    }

    /// What the tokens from `start` up to an `=` assign to: a member, a global, or an element of one.
    fn assigned(&self, start: usize, assign: usize) -> Use<'s> {
        let stream = self.stream;
        let is_element = stream.kind_before(assign) == Kind::CloseSquare;
        let end = if is_element { stream.partner(assign - 1) } else { assign };
        match stream.kind_before(end) {
            _ if end <= start => POSITIONAL,
            Kind::Name if end > start + 1 && stream.kind(end - 2) == Kind::Member => {
                Use::Kept(stream.text(end - 1))
            }
            Kind::Name if end == start + 1 && !self.is_local(stream.text(start)) => {
                Use::Kept(stream.text(start))
            }
            _ => KEPT,
        }
    }

    fn weakest(&self, start: usize, end: usize) -> Option<(Split, usize)> {
        let mut weakest: Option<(Split, usize)> = None;
        let mut at = start;
        while at < end {
            let token = &self.stream.tokens[at];
            if !token.kind.is_structural() {
                at += 1;
                continue;
            }
            let split = match token.kind {
                Kind::Comma | Kind::Semicolon => return Some((Split::List, at)),
                Kind::Assign if !matches!(weakest, Some((Split::Choice, _))) => {
                    Some(Split::Assignment)
                }
                Kind::Question => Some(Split::Choice),
                Kind::OrOr => Some(Split::Or),
                Kind::AndAnd => Some(Split::And),
                _ => None,
            };
            if let Some(split) =
                split.filter(|&split| weakest.is_none_or(|(weakest, _)| split < weakest))
            {
                weakest = Some((split, at));
            }
            at = if token.kind.opens() { token.partner as usize } else { at } + 1;
        }
        weakest
    }

    fn list(&mut self, mut start: usize, end: usize, reach: Reachability, usage: Use<'s>) -> Truth {
        let stream = self.stream;
        let usage = if matches!(usage, Use::Ignored | Use::Kept(b"{")) { usage } else { KEPT };
        let separators = stream
            .outer(start, end)
            .filter(|&at| matches!(stream.kind(at), Kind::Comma | Kind::Semicolon));
        for separator in separators.chain([end]) {
            let follows_statement = stream.kind_before(start) == Kind::Semicolon;
            // Only in a macro, or in a macro's argument, does a list hold statements.
            if (follows_statement || stream.kind(separator) == Kind::Semicolon)
                && start < separator
                && self.is_declaration(start)
            {
                self.declaration(start, separator, reach);
            } else {
                self.expression(start, separator, reach, usage);
            }
            start = separator + 1;
        }
        Truth::UNKNOWN
    }

    fn choice(
        &mut self,
        start: usize,
        question: usize,
        end: usize,
        reach: Reachability,
        usage: Use<'s>,
    ) -> Truth {
        let stream = self.stream;
        let mut nesting = 0;
        let is_own_colon = |&at: &usize| {
            nesting += i32::from(stream.kind(at) == Kind::Question)
                - i32::from(stream.kind(at) == Kind::Colon);
            nesting == 0
        };
        let colon = stream.outer(question, end).find(is_own_colon).unwrap_or(end);
        let test = self.test_operand(start, question, end, reach);
        for (from, to, when) in [(question + 1, colon, &test.holds), (colon + 1, end, &test.fails)]
        {
            let reach = self.flow.narrow(reach, when);
            self.expression(from, to, reach, usage);
        }
        Truth::UNKNOWN
    }

    fn chain(
        &mut self,
        mut start: usize,
        end: usize,
        mut reach: Reachability,
        operator: Kind,
    ) -> Truth {
        let stream = self.stream;
        // `a || b` is `!(!a && !b)`.
        let flip = |truth: Truth| if operator == Kind::OrOr { truth.negated() } else { truth };
        let mut all = Truth::TRUE;
        for stop in stream.outer(start, end).filter(|&at| stream.kind(at) == operator).chain([end])
        {
            let operand = flip(self.test_operand(start, stop, end, reach));
            reach = self.flow.narrow(reach, &operand.holds);
            all = all.and(operand);
            start = stop + 1;
        }
        flip(all)
    }

    /// Evaluates an operand as a condition. It is unknown if an `#if` separates it from the rest of
    /// the expression, which ends at `end`.
    fn test_operand(
        &mut self,
        start: usize,
        stop: usize,
        end: usize,
        reach: Reachability,
    ) -> Truth {
        let truth = self.test(start, stop, reach);
        let tokens = self.stream.tokens;
        if start < stop && tokens[start].guard == tokens[end - 1].guard {
            truth
        } else {
            Truth::UNKNOWN
        }
    }

    fn leaf(&mut self, start: usize, end: usize, reach: Reachability, usage: Use<'s>) -> Truth {
        let stream = self.stream;
        match usage {
            Use::Tested if self.depth <= MAX_DEPTH => {
                let operand = (start..end).find(|&at| stream.kind(at) != Kind::Not).unwrap_or(end);
                if let Some(truth) = self.wrapped_test(operand, end, reach) {
                    return if (operand - start) % 2 == 1 { truth.negated() } else { truth };
                }
                if let Some(truth) = self.constant(start, end) {
                    return truth;
                }
            }
            Use::Kept(member) => {
                let is_prefix = |at| matches!(stream.kind(at), Kind::Ampersand | Kind::OpenParen);
                let last = end - 1;
                if stream.kind(last) == Kind::Name && stream.outer(start, last).all(is_prefix) {
                    self.reference(last, member, reach);
                }
            }
            _ => {}
        }
        self.operands(start, end, reach);
        Truth::UNKNOWN
    }

    fn reference(&mut self, at: usize, member: &'s [u8], reach: Reachability) {
        let name = self.stream.text(at);
        if !is_upper_case(name) && !self.is_local(name) && !matches!(name, b"true" | b"false") {
            self.record(UsageKind::Reference, at, name, member, reach);
        }
    }

    /// Evaluates `(test)`, `likely(test)` or `unlikely(test)`.
    fn wrapped_test(&mut self, start: usize, end: usize, reach: Reachability) -> Option<Truth> {
        let stream = self.stream;
        let is_hint = stream.kind(start) == Kind::Name
            && matches!(stream.text(start), b"likely" | b"unlikely");
        let open = start + usize::from(is_hint);
        (stream.kind(open) == Kind::OpenParen && stream.after(open) == end)
            .then(|| self.test(open + 1, end - 1, reach))
    }

    /// Evaluates a condition made only of numbers, `IS_ENABLED` and names that look like macros.
    fn constant(&self, start: usize, end: usize) -> Option<Truth> {
        let stream = self.stream;
        let mut may_vary = false;
        let mut at = start;
        while at < end {
            match stream.kind(at) {
                Kind::Name if stream.kind(at + 1) == Kind::OpenParen => {
                    at += (is_option_test(stream.text(at)) && stream.after(at + 1) == at + 4)
                        .then_some(3)?;
                }
                Kind::Name if matches!(stream.text(at), b"true" | b"false") => {}
                Kind::Name if is_upper_case(stream.text(at)) && !self.is_local(stream.text(at)) => {
                    may_vary = true
                }
                Kind::Number
                | Kind::Operator
                | Kind::Not
                | Kind::Ampersand
                | Kind::OpenParen
                | Kind::CloseParen => {}
                Kind::Star if at > start => {}
                _ => return None,
            }
            at += 1;
        }
        let (text, line) = (stream.one_line(start, end), stream.tokens[start].line);
        Some(match &*String::from_utf8_lossy(&text) {
            "0" | "false" => Truth::FALSE,
            "1" | "true" => Truth::TRUE,
            text if may_vary => Truth::at_run_time(text, line),
            text => Truth::of(text, line),
        })
    }

    /// Finds the calls among tokens that no `&&`, `||` or `?` divides.
    pub fn operands(&mut self, mut at: usize, end: usize, mut reach: Reachability) {
        let stream = self.stream;
        let is_flat = self.depth > MAX_DEPTH;
        if is_flat && at < end {
            let unknown =
                When::past_limit("code that is nested too deeply", stream.tokens[at].line);
            reach = self.flow.narrow(reach, &unknown);
        }
        while at < end {
            let next = stream.kind(at + 1);
            at = match stream.tokens[at].kind {
                Kind::Name if next == Kind::OpenParen && at + 1 < end => {
                    self.call(UsageKind::Call, at, reach)
                }
                Kind::Name
                    if next == Kind::CloseParen && stream.kind(at + 2) == Kind::OpenParen =>
                {
                    self.parenthesized_call(at, reach);
                    at + 1
                }
                // This is a call through an element of a table, as in `handlers[kind](event)`.
                Kind::Name
                    if next == Kind::OpenSquare
                        && stream.kind(stream.after(at + 1)) == Kind::OpenParen =>
                {
                    let is_local =
                        stream.kind_before(at) != Kind::Member && self.is_local(stream.text(at));
                    self.record(
                        UsageKind::MemberCall,
                        at,
                        if is_local { b"*" } else { stream.text(at) },
                        b"",
                        reach,
                    );
                    at + 1
                }
                // This call's parenthesis is never closed.
                Kind::Name if next == Kind::Stray && stream.text(at + 1) == b"(" => {
                    match stream.kind_before(at) {
                        Kind::Member => {
                            self.record(UsageKind::MemberCall, at, stream.text(at), b"", reach)
                        }
                        _ => self.record_call(UsageKind::Call, at, stream.text(at), reach),
                    }
                    at + 2
                }
                Kind::Name if is_flat && stream.kind_before(at) != Kind::Member => {
                    self.reference(at, b"", reach);
                    at + 1
                }
                Kind::Unevaluated
                    if next == Kind::Name && stream.kind(at + 2) == Kind::OpenParen =>
                {
                    stream.after(at + 2)
                }
                Kind::Unevaluated if next == Kind::OpenParen => stream.after(at + 1),
                Kind::OpenParen if next == Kind::OpenBrace && !is_flat => {
                    self.depth += 1;
                    self.block(at + 1, reach);
                    self.depth -= 1;
                    stream.after(at)
                }
                kind if kind.opens() && !is_flat => {
                    let usage = if kind == Kind::OpenBrace { POSITIONAL } else { Use::Ignored };
                    self.expression(at + 1, stream.partner(at), reach, usage);
                    stream.after(at)
                }
                _ => at + 1,
            };
        }
    }

    /// Records a call. A call through a variable is kept apart from calls to a function of the same
    /// name.
    fn record_call(&mut self, kind: UsageKind, at: usize, name: &'s [u8], reach: Reachability) {
        if self.is_local(name) {
            // The name is left out, so that it is not linked to a struct member of the same name.
            return self.record(UsageKind::MemberCall, at, b"*", b"", reach);
        }
        let kind = if self.builder.pointers.contains(name) { UsageKind::MemberCall } else { kind };
        self.record(kind, at, name, b"", reach);
    }

    /// Records a call such as `(*p->open)(file)`, `(*hook)(file)` or `(free)(p);`, but not the cast
    /// `(size_t)(a + b)`.
    fn parenthesized_call(&mut self, at: usize, reach: Reachability) {
        let (stream, arguments) = (self.stream, at + 2);
        let (open, name) = (stream.partner(at + 1), stream.text(at));
        // Otherwise the parentheses belong to an `if`, a loop or another call.
        let is_operand = !matches!(
            stream.kind_before(open),
            Kind::Name | Kind::If | Kind::While | Kind::For | Kind::Switch
        );
        let is_no_cast = || {
            matches!(stream.kind_before(open), Kind::Semicolon | Kind::OpenBrace | Kind::CloseBrace)
                && stream.kind(stream.after(arguments)) == Kind::Semicolon
                || stream.partner(arguments) == arguments + 1
                || stream.find(arguments + 1, stream.partner(arguments), Kind::Comma).is_some()
        };
        match stream.kind_before(at) {
            Kind::Member if is_operand => self.record(UsageKind::MemberCall, at, name, b"", reach),
            Kind::Star | Kind::Ampersand if is_operand && open + 2 == at => {
                self.record_call(UsageKind::Call, at, name, reach)
            }
            Kind::OpenParen if is_operand && is_no_cast() => {
                self.record_call(UsageKind::Call, at, name, reach)
            }
            _ => {}
        }
    }

    /// Scans `name(arguments)`, and returns the index of the next token.
    pub fn call(&mut self, kind: UsageKind, at: usize, mut reach: Reachability) -> usize {
        let stream = self.stream;
        let (mut name, mut open) = (stream.text(at), at + 1);
        if is_option_test(name)
            || matches!(name, b"__builtin_constant_p" | b"__builtin_types_compatible_p")
        {
            return stream.after(open);
        }
        if stream.kind(open + 3) == Kind::OpenParen
            && stream.partner(open) == open + 2
            && is_upper_case(name)
            && let Some(words) = stream.span_in_line(at, open + 2)
        {
            // `NAME(walk)(level)` calls the function that is defined as `NAME(walk)`.
            self.record(UsageKind::Macro, at, name, b"", reach);
            self.expression(open + 1, open + 2, reach, KEPT);
            (name, open) = (words, open + 3);
        }
        let close = stream.partner(open);
        let is_argument =
            |at: usize| matches!(stream.kind_before(at), Kind::OpenParen | Kind::Comma);
        let takes_type = stream
            .outer(open + 1, close)
            .any(|at| stream.kind(at).starts_declaration() && is_argument(at));
        let before = stream.kind_before(at);
        if before == Kind::Member {
            self.record(UsageKind::MemberCall, at, name, b"", reach);
        } else if let Some(option) = name.strip_prefix(b"IF_") {
            self.record(UsageKind::Macro, at, name, b"", reach);
            reach = self.flow.narrow(reach, &option_switch(option, stream.tokens[at].line).holds);
        } else if before != Kind::Hash && !name.starts_with(b"__builtin_") {
            self.record_call(if takes_type { UsageKind::Macro } else { kind }, at, name, reach);
        }
        if self.depth > MAX_DEPTH {
            return open + 1;
        }
        if stream.kind(open + 1) == Kind::OpenBrace
            && stream.after(open + 1) == close
            && stream.kind(close - 2) == Kind::Semicolon
        {
            self.depth += 1;
            self.block(open + 1, reach);
            self.depth -= 1;
        } else {
            self.expression(open + 1, close, reach, if takes_type { Use::Ignored } else { KEPT });
        }
        close + 1
    }
}

fn is_option_test(name: &[u8]) -> bool {
    matches!(
        name,
        b"IS_ENABLED" | b"IS_BUILTIN" | b"IS_MODULE" | b"IS_REACHABLE" | b"CONFIG_IS_ENABLED"
    )
}

/// The condition of BusyBox's `IF_X(code)` and `IF_NOT_X(code)`, which keep their argument
/// depending on `ENABLE_X`.
fn option_switch(option: &[u8], line: u32) -> Truth {
    let option = String::from_utf8_lossy(option);
    match option.strip_prefix("NOT_") {
        Some(option) => Truth::at_run_time(&format!("ENABLE_{option}"), line).negated(),
        None => Truth::at_run_time(&format!("ENABLE_{option}"), line),
    }
}
