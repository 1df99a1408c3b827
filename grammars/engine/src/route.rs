//! A route: how a value is come by, such as `a.b(#4).c`. `wit/outline.wit` defines the syntax.

use std::borrow::Cow;

/// A longer route starts again at `?`, and so a call on it has an unknown receiver.
pub const MAX_ROUTE: usize = 1000;
const MAX_KEY: usize = 64;

/// In a route, each look-alike stands for the sign before it, where that is part of a name.
const LOOK_ALIKES: [(&str, &str); 3] = [(".", "\u{2024}"), ("(", "\u{207d}"), (")", "\u{207e}")];

pub fn escaped(name: &str) -> String {
    LOOK_ALIKES.iter().fold(name.to_owned(), |name, (sign, other)| name.replace(sign, other))
}

pub fn unescaped(name: &str) -> Cow<'_, str> {
    if name.is_ascii() {
        return name.into();
    }
    LOOK_ALIKES.iter().fold(name.to_owned(), |name, (sign, other)| name.replace(other, sign)).into()
}

/// The text of a name, string or number as a label. It is empty if it is no plain word.
pub fn key(text: &str) -> &str {
    let word = text.trim_matches(['"', '\'', '`', ':']);
    let is_plain = |letter: char| letter.is_alphanumeric() || "_$-/".contains(letter);
    if word.len() <= MAX_KEY && word.chars().all(is_plain) { word } else { "" }
}

#[derive(Clone, PartialEq)]
pub struct Route(pub(crate) String);

impl Route {
    pub fn unknown() -> Self {
        Self("?".to_owned())
    }

    pub fn own() -> Self {
        Self("@self".to_owned())
    }

    pub(crate) fn base() -> Self {
        Self("@super".to_owned())
    }

    /// A start that the contract names, such as `@either(#4,#5)`.
    pub(crate) fn special(name: &str, arguments: &str) -> Self {
        Self([name, "(", arguments, ")"].concat())
    }

    /// A name that may have parts, such as `a::b` or `\A\B`. None if it is no name.
    pub fn path(text: &str) -> Option<Self> {
        let is_plain = |letter: char| letter.is_alphanumeric() || "_$-!?#".contains(letter);
        if !text.is_empty() && text.chars().all(is_plain) {
            return Some(Self(text.to_owned()));
        }
        if text.len() > MAX_ROUTE || text.ends_with("[]") && text.starts_with("operator") {
            return None;
        }
        let parts = text.split(['.', ':', '\\']).filter(|part| !part.is_empty());
        let parts: Vec<_> = parts.map(|part| part.trim_matches(['`', '"', '[', ']'])).collect();
        let is_path = !parts.is_empty() && parts.iter().all(|part| part.chars().all(is_plain));
        is_path.then(|| Self(parts.join(".")))
    }

    pub fn member(mut self, name: &str) -> Self {
        if self.0.len() + name.len() > MAX_ROUTE {
            self = Self::unknown();
        }
        self.0.push('.');
        self.0.push_str(name);
        self
    }

    /// Adds a step that the contract names, such as `.@each()`.
    pub fn step(mut self, name: &str, arguments: &str) -> Self {
        if self.0 != "?" {
            self.0.extend([".", name, "(", arguments, ")"]);
        }
        self
    }

    /// `@self` and `@super` stand for the type and for its instances alike.
    pub fn called_with(mut self, arguments: &str) -> Self {
        if self.0.len() > MAX_ROUTE {
            self = Self::unknown();
        } else if !matches!(self.0.as_str(), "@self" | "@super" | "?") {
            self.0.extend(["(", arguments, ")"]);
        }
        self
    }

    pub fn called(self) -> Self {
        self.called_with("")
    }

    /// An instance of the type that this route leads to.
    pub(crate) fn instance(self) -> Self {
        self.called_with("new")
    }

    /// The type, if this route leads to an instance of one.
    pub(crate) fn type_text(&self) -> &str {
        self.0.trim_end_matches("(new)")
    }

    /// Drops any type arguments from its end.
    pub(crate) fn without_generics(mut self) -> Self {
        if let Some(at) = self.0.rfind('.').filter(|&at| {
            self.0[at..].starts_with(".@of(") && self.0[at..].matches('(').count() == 1
        }) {
            self.0.truncate(at);
        }
        self
    }

    pub(crate) fn is_known(&self) -> bool {
        !self.0.starts_with('?')
    }

    /// What comes before the last name, and that name. None if it does not end in a name.
    pub(crate) fn split(&self) -> Option<(&str, &str)> {
        let (before, name) = self.0.rsplit_once('.').unwrap_or(("", &self.0));
        let is_link = name.strip_prefix('#').is_some_and(|it| it.starts_with(char::is_numeric));
        (!name.ends_with(')') && !is_link).then_some((before, name))
    }
}
