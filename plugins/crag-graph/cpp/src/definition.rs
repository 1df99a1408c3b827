//! A macro's definition, parsed for substitution.

use crate::lexer::Kind;
use crate::symbol::{Symbol, sym};
use crate::token::{Token, spell, tokenize};

/// Where a `#define` is written. The file's number is the caller's own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Origin {
    pub file: u32,
    pub line: u32,
}

pub struct Macro {
    pub name: Symbol,
    /// `None` for a macro from the command line, the config or the compiler.
    pub origin: Option<Origin>,
    /// `None` for an object-like macro.
    pub parameters: Option<Vec<Symbol>>,
    pub(crate) is_variadic: bool,
    pub(crate) parts: Vec<Part>,
    /// The replacement list as it is written.
    pub body: Vec<Token>,
}

#[derive(Clone, Copy)]
pub(crate) struct Part {
    /// The token as it is written. For `#x`, it is the `#`.
    pub token: Token,
    pub role: Role,
    pub is_stringified: bool,
    /// Whether `##` follows it.
    pub pastes: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Role {
    Literal,
    Parameter(u32),
    /// `__VA_OPT__(…)`, whose content is the next so many parts.
    Optional(u32),
}

impl Macro {
    /// Parses what follows a macro's name. It is function-like if that starts with `(`. An invalid
    /// definition is read as far as it makes sense.
    pub fn parse(name: Symbol, text: &[u8], origin: Option<Origin>) -> Self {
        let mut body = tokenize(text);
        let (mut parameters, mut is_variadic) = (None, false);
        if body.first().is_some_and(|first| first.symbol == sym::LPAREN && !first.is_spaced()) {
            let end = body.iter().position(|it| it.symbol == sym::RPAREN).unwrap_or(body.len() - 1);
            let names = parameters.insert(Vec::new());
            for pair in body[..=end].windows(2) {
                is_variadic |= pair[1].symbol == sym::ELLIPSIS;
                if pair[1].kind == Kind::Name {
                    names.push(pair[1].symbol);
                } else if pair[1].symbol == sym::ELLIPSIS && pair[0].kind != Kind::Name {
                    names.push(sym::VA_ARGS);
                }
            }
            body.drain(..=end);
        }
        let mut this = Self { name, origin, parameters, is_variadic, parts: Vec::new(), body };
        let mut parts = Vec::with_capacity(this.body.len());
        this.add_parts(&this.body, is_variadic, &mut parts);
        this.parts = parts;
        this
    }

    /// An object-like macro, whatever its body starts with.
    pub fn object(name: Symbol, body: &str) -> Self {
        Self::parse(name, format!(" {body}").as_bytes(), None)
    }

    /// The parameter list, if there is one, and then the body, without comments.
    pub fn text(&self) -> String {
        let Some(parameters) = &self.parameters else { return spell(&self.body) };
        let names: Vec<_> = parameters.iter().map(|it| it.as_str()).collect();
        let list = names.join(", ") + if self.is_variadic { "..." } else { "" };
        format!("({}) {}", list.replace("__VA_ARGS__...", "..."), spell(&self.body))
    }

    /// Whether both expand alike, as a repeated `#define` must.
    pub fn is_equivalent(&self, other: &Self) -> bool {
        let symbols = |it: &'_ Self| it.body.iter().map(|token| token.symbol).collect::<Vec<_>>();
        std::ptr::eq(self, other)
            || (self.parameters == other.parameters && symbols(self) == symbols(other))
    }

    fn add_parts(&self, mut rest: &[Token], allows_optional: bool, parts: &mut Vec<Part>) {
        let parameter =
            |token: &Token| self.parameters.as_ref()?.iter().position(|&name| name == token.symbol);
        let starts_optional = |tokens: &[Token]| {
            allows_optional
                && matches!(tokens, [a, b, ..] if (a.symbol, b.symbol) == (sym::VA_OPT, sym::LPAREN))
        };
        while let Some(&token) = rest.first() {
            let is_stringified = token.symbol == sym::HASH
                && (rest.get(1).and_then(parameter).is_some() || starts_optional(&rest[1..]));
            rest = &rest[usize::from(is_stringified)..];
            let index = parts.len();
            let role = parameter(&rest[0]).map_or(Role::Literal, |it| Role::Parameter(it as u32));
            parts.push(Part { token, role, is_stringified, pastes: false });
            if starts_optional(rest) {
                let end = 1 + closing(&rest[1..]);
                self.add_parts(&rest[2..end], false, parts);
                parts[index].role = Role::Optional((parts.len() - index - 1) as u32);
                rest = &rest[end.min(rest.len() - 1)..];
            }
            rest = &rest[1..];
            while rest.len() > 1 && rest[0].symbol == sym::PASTE {
                (parts[index].pastes, rest) = (true, &rest[1..]);
            }
        }
    }
}

/// The index of the `)` that closes the first token, or the length if there is none.
fn closing(tokens: &[Token]) -> usize {
    let mut depth = 0;
    let closes = |token: &Token| {
        depth += i32::from(token.symbol == sym::LPAREN) - i32::from(token.symbol == sym::RPAREN);
        depth == 0
    };
    tokens.iter().position(closes).unwrap_or(tokens.len())
}
