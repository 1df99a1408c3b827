//! A token, and where it came from.

use crate::lexer::{Kind, Lexeme, Lexer};
use crate::symbol::Symbol;

/// The caller's name for the condition under which a token exists. 0 means always.
pub type Tag = u16;

#[derive(Clone, Copy, PartialEq, Debug)]
pub struct Token {
    pub symbol: Symbol,
    /// The caller's number for the place where it is written. A token from a macro's body takes the
    /// place of the outermost macro's name.
    pub place: u32,
    /// A 1-based index into [`crate::Expanded::expansions`], for the macro whose body made it. It
    /// is 0 for a token of the input, even one that was a macro's argument.
    pub expansion: u32,
    pub tag: Tag,
    pub kind: Kind,
    flags: u8,
}

const SPACED: u8 = 1;
/// The name is never expanded. The C standard's rationale calls this "painted blue".
const FINAL: u8 = 2;

impl Token {
    pub fn new(kind: Kind, symbol: Symbol) -> Self {
        Self { symbol, place: 0, expansion: 0, tag: 0, kind, flags: 0 }
    }

    pub fn of(lexeme: Lexeme, text: &[u8]) -> Self {
        let written = &text[lexeme.start..lexeme.end];
        let symbol = match lexeme.kind {
            Kind::String | Kind::Character if written.contains(&b'\n') => {
                let joined = String::from_utf8_lossy(written).replace("\\\r\n", "");
                Symbol::new(joined.replace("\\\n", ""))
            }
            _ => Symbol::new(written),
        };
        Self::new(lexeme.kind, symbol).spaced(lexeme.is_spaced)
    }

    pub fn is_spaced(self) -> bool {
        self.flags & SPACED != 0
    }

    #[must_use]
    pub fn spaced(self, is_spaced: bool) -> Self {
        Self { flags: self.flags & !SPACED | u8::from(is_spaced), ..self }
    }

    /// Another token in this one's position.
    #[must_use]
    pub fn replaced(self, kind: Kind, symbol: Symbol) -> Self {
        Self { kind, symbol, flags: self.flags & SPACED, ..self }
    }

    pub(crate) fn may_expand(self) -> bool {
        self.kind == Kind::Name && self.flags & FINAL == 0
    }

    pub(crate) fn finalized(self) -> Self {
        Self { flags: self.flags | FINAL, ..self }
    }
}

impl AsRef<str> for Token {
    fn as_ref(&self) -> &str {
        self.symbol.as_str()
    }
}

pub fn tokenize(text: &[u8]) -> Vec<Token> {
    Lexer::new(text).map(|lexeme| Token::of(lexeme, text)).collect()
}

/// Writes tokens on one line, with a space wherever the source had white space.
pub fn spell(tokens: &[Token]) -> String {
    let mut text = String::new();
    for token in tokens {
        if token.is_spaced() && !text.is_empty() {
            text.push(' ');
        }
        text.push_str(token.symbol.as_str());
    }
    text
}
