//! Statements, and where control can go after each.

use mortise_conditions::Cond;
use mortise_cpp::sym;

use super::flow::{Switch, and, or};
use super::operand::{Holder, Operand, Truth, Value};
use super::specifiers::Attributes;
use super::{Parser, Result, SyntaxError};
use crate::keywords::Keyword;

impl Parser<'_> {
    /// Parses `{…}`. Returns the value of its last statement, and whether that is the only one.
    pub fn block(&mut self) -> (Operand, bool) {
        let (close, labels) = (self.partner(self.at), self.flow.local_labels.len());
        self.at += 1;
        let (mut last, mut count) = (Operand::default(), 0);
        self.scoped(|parser| {
            while parser.at < close {
                if !parser.eat(sym::SEMICOLON) {
                    (last, count) = (parser.statement(), count + 1);
                }
            }
            last.holder = parser.outliving(std::mem::take(&mut last.holder));
        });
        self.flow.local_labels.truncate(labels);
        self.at = (close + 1).min(self.tokens.len());
        (last, count == 1)
    }

    /// Replaces a local by the member that it holds, since the local's scope is about to end.
    fn outliving(&mut self, holder: Holder) -> Holder {
        let Holder::Local(local, name) = holder else { return holder };
        let source = self.scopes.get(local as usize).and_then(|it| it.sources.last().cloned());
        source.map_or(Holder::Nothing, |source| Holder::Member(source, name))
    }

    /// Parses a statement, and returns its value if it is an expression.
    fn statement(&mut self) -> Operand {
        let (start, uses, reach) = (self.at, self.uses.len(), self.reach.clone());
        if self.peek() == sym::RBRACE {
            return Operand::default();
        }
        // A label may bring dead code to life.
        let is_label = matches!(self.keyword(), Keyword::Case | Keyword::Default)
            || self.symbol_at(start + 1) == sym::COLON;
        let outer = self.notes.wanted.map(|_| {
            self.notes.statement.replace(if is_label { Cond::True } else { reach.clone() })
        });
        let parsed = self.nested(Self::unchecked_statement);
        if let Some(outer) = outer {
            self.notes.statement = outer;
        }
        parsed.unwrap_or_else(|SyntaxError| {
            let stop = self.find(start, &[sym::SEMICOLON, sym::LBRACE]);
            // The block of something that was not understood is still parsed as a block.
            let is_block = self.symbol_at(stop) == sym::LBRACE && stop > start;
            let end = if is_block || (self.symbol_at(stop) == sym::RBRACE && stop > start) {
                stop
            } else {
                self.after(stop)
            };
            self.abandon(start..end, uses, reach.clone());
            if is_block {
                self.maybe_repeated();
            }
            Operand::unknown()
        })
    }

    fn unchecked_statement(&mut self) -> Result<Operand> {
        let (start, keyword) = (self.at, self.keyword());
        self.at += 1;
        match keyword {
            Keyword::If => self.if_statement(start)?,
            Keyword::While => self.scoped(|parser| parser.while_loop(start))?,
            Keyword::For => self.scoped(|parser| parser.for_loop(start))?,
            Keyword::Do => self.do_loop()?,
            Keyword::Switch => self.switch(start)?,
            Keyword::Case | Keyword::Default => {
                self.case(keyword == Keyword::Default)?;
                return Ok(self.after_label());
            }
            Keyword::Goto | Keyword::Return | Keyword::Break | Keyword::Continue => {
                self.jump(keyword, start)?
            }
            Keyword::Label => {
                while let Ok(name) = self.identifier() {
                    self.flow.local_labels.push((name.symbol, start + 1));
                    self.eat(sym::COMMA);
                }
            }
            Keyword::Asm => self.assembly()?,
            Keyword::StaticAssert => self.skip_to(self.after(self.at)),
            // An `#if` that is undecided may have put a statement before this.
            Keyword::Else => self.maybe_repeated(),
            _ => {
                self.at = start;
                return self.other_statement();
            }
        }
        Ok(Operand::default())
    }

    fn other_statement(&mut self) -> Result<Operand> {
        let start = self.at;
        if self.peek() == sym::LBRACE {
            self.block();
            return Ok(Operand::default());
        }
        if self.is_identifier(start) && self.symbol_at(start + 1) == sym::COLON {
            self.pass_label(self.peek());
            self.at += 2;
            return Ok(self.after_label());
        }
        self.attributes(&mut Attributes::default());
        if self.eat(sym::SEMICOLON) {
            return Ok(Operand::default());
        }
        self.at = start;
        if self.starts_declaration(start) {
            return self.declaration().map(|()| Operand::default());
        }
        if self.is_unknown_loop() {
            self.at += 1;
            self.arguments();
            self.maybe_repeated();
            return Ok(Operand::default());
        }
        let operand = self.expression()?;
        self.expect(sym::SEMICOLON).map(|()| operand)
    }

    /// A chain of labels is not parsed as nesting, since it may be thousands long.
    fn after_label(&mut self) -> Operand {
        while let keyword @ (Keyword::Case | Keyword::Default) = self.keyword() {
            self.at += 1;
            if self.case(keyword == Keyword::Default).is_err() {
                self.reach = Cond::True;
            }
        }
        Operand { value: Value::Variable, ..self.statement() }
    }

    fn starts_declaration(&self, index: usize) -> bool {
        if self.starts_type(index) {
            return true;
        }
        let stars = (index + 1..).take_while(|&it| self.symbol_at(it) == sym::STAR).count();
        let name = index + 1 + stars;
        let ends = matches!(
            self.symbol_at(name + 1),
            sym::SEMICOLON | sym::COMMA | sym::ASSIGN | sym::LBRACKET
        );
        self.is_word(name)
            && (stars == 0 || ends || self.keyword_at(name).is_specifier())
            && self.is_undeclared(index)
            && (self.is_identifier(name) || self.keyword_at(name).is_specifier())
    }

    /// Whether an unknown macro heads a statement, as `list_for_each(p, head) {` does.
    fn is_unknown_loop(&self) -> bool {
        let next = self.after(self.at + 1);
        self.symbol_at(self.at + 1) == sym::LPAREN
            && (self.symbol_at(next) == sym::LBRACE || self.is_word(next))
            && self.is_undeclared(self.at)
    }

    /// Parses a statement that may run any number of times, or not at all.
    fn maybe_repeated(&mut self) {
        let before = self.reach.clone();
        self.loop_body();
        self.reach = or(&self.reach, &before);
    }

    /// Parses the condition of the statement whose keyword is at `keyword`.
    fn condition(&mut self, keyword: usize) -> Result<Truth> {
        if self.peek() != sym::LPAREN {
            return Err(SyntaxError);
        }
        let operand = self.bracketed(Self::expression);
        Ok(self.truth(&operand, keyword))
    }

    /// `else if` is parsed as a loop, since a chain of them may be thousands long.
    fn if_statement(&mut self, mut keyword: usize) -> Result<()> {
        let (before, mut ends, mut has_stopped) = (self.reach.clone(), Cond::False, false);
        loop {
            let truth = self.condition(keyword)?;
            let (_, end) = self.under(&truth.holds, Self::statement);
            has_stopped |= end != and(&self.reach, &truth.holds);
            ends = or(&ends, &end);
            let (tested, has_else) = (self.reach.clone(), self.keyword() == Keyword::Else);
            // Where the `else` itself is not compiled, what follows it always runs.
            let skips_else =
                if has_else { self.exist(self.at..self.at + 1).negated() } else { Cond::False };
            self.reach = and(&tested, &or(&truth.fails, &skips_else));
            if !has_else {
                break;
            }
            (self.at, keyword) = (self.at + 1, self.at + 1);
            if self.keyword() != Keyword::If {
                let entered = self.reach.clone();
                self.statement();
                has_stopped |= self.reach != entered;
                break;
            }
            self.at += 1;
        }
        self.reach = if has_stopped { or(&ends, &self.reach) } else { before };
        Ok(())
    }

    /// Parses the body of a loop. Afterwards `reach` is that of its end and of its `continue`s.
    /// Returns the condition of its `break`s.
    fn loop_body(&mut self) -> Cond {
        self.flow.breaks.push(Cond::False);
        self.flow.continues.push(Cond::False);
        self.statement();
        self.reach = or(&self.reach, &self.flow.continues.pop().unwrap_or(Cond::True));
        self.flow.breaks.pop().unwrap_or(Cond::True)
    }

    fn while_loop(&mut self, keyword: usize) -> Result<()> {
        let truth = self.condition(keyword)?;
        let (breaks, end) = self.under(&truth.holds, Self::loop_body);
        self.reach = or(&and(&or(&self.reach, &end), &truth.fails), &breaks);
        Ok(())
    }

    fn do_loop(&mut self) -> Result<()> {
        let breaks = self.loop_body();
        let keyword = self.at;
        if self.keyword() == Keyword::While {
            self.at += 1;
            let truth = self.condition(keyword)?;
            self.reach = and(&self.reach, &truth.fails);
            self.eat(sym::SEMICOLON);
        }
        self.reach = or(&self.reach, &breaks);
        Ok(())
    }

    fn for_loop(&mut self, keyword: usize) -> Result<()> {
        let close = self.partner(self.at);
        self.expect(sym::LPAREN)?;
        self.statement();
        let step = self.find(self.at, &[sym::SEMICOLON]) + 1;
        if step > close {
            return Err(SyntaxError);
        }
        let test = match self.at + 1 == step {
            true => Operand::boolean(Some(true)),
            false => self.attempt(step, Self::expression).unwrap_or_default(),
        };
        self.at = step;
        let truth = self.truth(&test, if test.value == Value::Variable { step } else { keyword });
        self.at = close + 1;
        let (breaks, end) = self.under(&truth.holds, |parser| {
            let breaks = parser.loop_body();
            let resume = std::mem::replace(&mut parser.at, step);
            if step < close {
                parser.attempt(close, Self::expression);
            }
            parser.at = resume;
            breaks
        });
        self.reach = or(&and(&or(&self.reach, &end), &truth.fails), &breaks);
        Ok(())
    }

    fn switch(&mut self, keyword: usize) -> Result<()> {
        if self.peek() != sym::LPAREN {
            return Err(SyntaxError);
        }
        let value = match self.bracketed(Self::expression).value {
            Value::Integer(bits) => Some(bits),
            _ => None,
        };
        let (reach, otherwise) = (self.reach.clone(), self.exist(keyword..self.at).negated());
        let is_matched = value.and_then(|value| self.has_case(value));
        let value = value.filter(|_| is_matched.is_some());
        self.flow.switches.push(Switch {
            reach,
            value,
            otherwise,
            is_matched: is_matched == Some(true),
            has_default: false,
        });
        self.flow.breaks.push(Cond::False);
        self.reach = Cond::False;
        self.statement();
        self.reach = or(&self.reach, &self.flow.breaks.pop().unwrap_or(Cond::True));
        if let Some(switch) = self.flow.switches.pop().filter(|it| !it.has_default) {
            self.reach = or(&self.reach, &switch.entry(!switch.is_matched));
        }
        Ok(())
    }

    /// Looks ahead for a case with this value. It is `None` if that cannot be told.
    fn has_case(&mut self, value: i64) -> Option<bool> {
        let (open, mut is_matched) = (self.at, Some(false));
        let mut index = open;
        while index < self.after(open) && is_matched == Some(false) {
            index += 1;
            match self.keyword_at(index - 1) {
                Keyword::Switch => index = self.after(self.after(index)),
                Keyword::Case => {
                    self.at = index;
                    is_matched = self.case_covers(value).filter(|_| {
                        self.exist(index - 1..self.at).is_true()
                            || self.tokens[index - 1].tag == self.tokens[open].tag
                    });
                }
                _ => {}
            }
        }
        self.at = open;
        is_matched.filter(|_| self.peek() == sym::LBRACE)
    }

    fn case_covers(&mut self, value: i64) -> Option<bool> {
        let first = self.constant_expression();
        let last = if self.eat(sym::ELLIPSIS) { self.constant_expression() } else { first };
        match (first, last) {
            // A negative case may have been converted to the unsigned type of the value.
            (Value::Integer(first), Value::Integer(last))
                if first >= 0 || value <= i32::MAX.into() =>
            {
                Some((first..=last).contains(&value))
            }
            _ => None,
        }
    }

    fn case(&mut self, is_default: bool) -> Result<()> {
        let is_chosen = match self.flow.switches.last().map(|it| (it.value, it.is_matched)) {
            Some((Some(_), is_matched)) if is_default => !is_matched,
            Some((Some(value), _)) => self.case_covers(value) != Some(false),
            _ => true,
        };
        loop {
            self.at = self.find(self.at, &[sym::COLON, sym::QUESTION, sym::SEMICOLON]);
            if !self.eat(sym::QUESTION) {
                break;
            }
            self.at = self.find(self.at, &[sym::COLON]) + 1;
        }
        let entry = self.flow.switches.last_mut().map_or(Cond::True, |switch| {
            switch.has_default |=
                is_default && self.tokens[self.at.min(self.tokens.len()) - 1].tag == 0;
            switch.entry(is_chosen)
        });
        self.reach = or(&self.reach, &entry);
        self.expect(sym::COLON)
    }

    fn jump(&mut self, keyword: Keyword, start: usize) -> Result<()> {
        if keyword == Keyword::Goto && self.is_identifier(self.at) {
            self.jump_to(self.peek());
            self.at += 1;
        } else if self.peek() != sym::SEMICOLON {
            self.expression()?;
        }
        self.expect(sym::SEMICOLON)?;
        let target = match keyword {
            Keyword::Break => self.flow.breaks.last_mut(),
            Keyword::Continue => self.flow.continues.last_mut(),
            _ => None,
        };
        target.into_iter().for_each(|target| *target = or(target, &self.reach));
        self.stop(start..start + 1);
        Ok(())
    }

    /// Parses `asm(template : outputs : inputs : clobbers : labels)`.
    fn assembly(&mut self) -> Result<()> {
        while self.is_word(self.at) {
            self.at += 1;
        }
        let (close, mut section) = (self.partner(self.at), 0);
        self.expect(sym::LPAREN)?;
        while self.at < close {
            section += usize::from(self.peek() == sym::COLON);
            match self.peek() {
                sym::LPAREN if section > 0 => _ = self.bracketed(Self::expression),
                name => {
                    if section == 4 && self.is_identifier(self.at) {
                        self.jump_to(name);
                    }
                    self.at = self.after(self.at);
                }
            }
        }
        self.at = (close + 1).min(self.tokens.len());
        self.eat(sym::SEMICOLON);
        Ok(())
    }
}
