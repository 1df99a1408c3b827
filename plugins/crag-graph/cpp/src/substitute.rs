//! Puts arguments into a macro's body, and applies `#`, `##` and `__VA_OPT__`.

use std::ops::Range;

use crate::definition::{Macro, Part, Role};
use crate::expand::{Expander, Invocation, TooLarge};
use crate::lexer::{Kind, Lexer};
use crate::symbol::{Symbol, sym};
use crate::token::Token;

impl Expander<'_> {
    /// Appends these parts of a body to `invocation.result`. `site` has the place, the expansion
    /// and the tag for the new tokens.
    pub(crate) fn substitute(
        &mut self,
        definition: &Macro,
        parts: Range<usize>,
        site: Token,
        invocation: &mut Invocation,
    ) -> Result<(), TooLarge> {
        let variadic = definition.is_variadic.then(|| invocation.arguments.len().saturating_sub(1));
        let mut index = parts.start;
        // `has_left` is false if the left operand of `##` came to nothing.
        let (mut is_pasted, mut has_left, mut owes_space) = (false, false, false);
        while index < parts.end {
            let part @ Part { token, role, is_stringified, pastes } = definition.parts[index];
            let mut start = invocation.result.len();
            index += 1;
            match role {
                Role::Literal => invocation.result.push(placed(token, site)),
                Role::Parameter(number) => {
                    let follows_comma = is_pasted
                        && has_left
                        && definition.parts[index - 2].token.symbol == sym::COMMA;
                    let is_raw = is_pasted || pastes || is_stringified;
                    // In GNU's `, ## __VA_ARGS__` nothing is pasted, but the comma may be dropped.
                    if follows_comma && variadic == Some(number as usize) && !is_stringified {
                        start -= usize::from(invocation.omits_variadic);
                        invocation.result.truncate(start);
                        (is_pasted, has_left) = (false, false);
                        self.add_argument(number as usize, true, invocation)?;
                    } else {
                        self.add_argument(number as usize, is_raw, invocation)?;
                        space_first(part, start, &mut invocation.result);
                    }
                }
                Role::Optional(length) => {
                    let content = index..index + length as usize;
                    index = content.end;
                    if let Some(last) = variadic.filter(|_| !invocation.arguments.is_empty())
                        && !self.expand_argument(last, invocation)?.is_empty()
                    {
                        self.substitute(definition, content, site, invocation)?;
                        space_first(part, start, &mut invocation.result);
                    }
                }
            }
            let result = &mut invocation.result;
            if is_stringified {
                let text = quoted(&result[start..]);
                self.spend(text.len())?;
                result.truncate(start);
                result.push(placed(token, site).replaced(Kind::String, Symbol::new(text)));
            }
            let is_empty = result.len() == start;
            self.spend(result.len() - start)?;
            if is_empty {
                owes_space |= token.is_spaced() && !is_pasted;
            } else if is_pasted && has_left {
                self.paste(start, site, result)?;
            } else if std::mem::take(&mut owes_space) {
                result[start] = result[start].spaced(true);
            } else if is_pasted {
                result[start] = result[start].spaced(false);
            }
            has_left = !is_empty || (has_left && is_pasted);
            is_pasted = pastes;
        }
        Ok(())
    }

    fn add_argument(
        &mut self,
        index: usize,
        is_raw: bool,
        invocation: &mut Invocation,
    ) -> Result<(), TooLarge> {
        let start = invocation.result.len();
        if is_raw {
            let range = invocation.arguments[index].written.clone();
            invocation.result.extend_from_slice(&invocation.written[range]);
        } else {
            let range = self.expand_argument(index, invocation)?;
            invocation.result.extend_from_slice(&invocation.expanded[range]);
        }
        if invocation.argument_tag != 0 {
            for token in &mut invocation.result[start..] {
                token.tag = self.both(token.tag, invocation.argument_tag);
            }
        }
        Ok(())
    }

    /// Joins the token at `right` to the one before it, if together they make one token.
    fn paste(
        &mut self,
        right: usize,
        site: Token,
        result: &mut Vec<Token>,
    ) -> Result<(), TooLarge> {
        let (first, second) = (result[right - 1], result[right]);
        let text = [first.symbol.as_str(), second.symbol.as_str()].concat();
        self.spend(text.len())?;
        if let Some(lexeme) = Lexer::new(text.as_bytes()).next().filter(|it| it.end == text.len()) {
            let mut joined = placed(first, site).replaced(lexeme.kind, Symbol::new(text));
            joined.tag = self.both(first.tag, second.tag);
            result[right - 1] = joined;
            result.remove(right);
        }
        Ok(())
    }
}

/// Gives the token at `start` the spacing of the part that it replaces.
fn space_first(part: Part, start: usize, result: &mut [Token]) {
    if let Some(first) = result.get_mut(start) {
        *first = first.spaced(part.token.is_spaced());
    }
}

#[inline]
fn placed(mut token: Token, site: Token) -> Token {
    (token.place, token.expansion, token.tag) = (site.place, site.expansion, site.tag);
    token
}

/// The string literal that `#` makes.
fn quoted(tokens: &[Token]) -> String {
    let mut text = String::from('"');
    for (index, token) in tokens.iter().enumerate() {
        if token.is_spaced() && index > 0 {
            text.push(' ');
        }
        let is_literal = matches!(token.kind, Kind::String | Kind::Character);
        for character in token.symbol.as_str().chars() {
            text.extend((is_literal && matches!(character, '"' | '\\')).then_some('\\'));
            text.push(character);
        }
    }
    text + "\""
}
