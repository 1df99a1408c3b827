//! Turns what a caller typed into a Lucene query, quoting code that would be read as operators.

use mortise_sdk::{Error, Result};

use super::Field;
use crate::text::is_word;

/// Tomcat refuses a request whose headers exceed 8 KiB.
const MAX_BYTES: usize = 2000;

pub const FIELDS: [&str; 6] = ["full:", "defs:", "refs:", "path:", "hist:", "type:"];

#[derive(Clone)]
pub struct Query {
    pub field: Field,
    /// The query, in Lucene's syntax.
    pub terms: String,
    /// The query to send if the server cannot parse `terms`.
    pub fallback: Option<String>,
    /// The class or namespace of a qualified name: `Gateway` in `Gateway::authorize`.
    pub owner: Option<String>,
}

impl Query {
    pub fn new(field: Field, typed: &str) -> Result<Self> {
        let typed = typed.trim();
        if typed.is_empty() || typed.len() > MAX_BYTES {
            return Err(Error::invalid(format!(
                "a query must have 1 to {MAX_BYTES} bytes besides spaces; this has {}",
                typed.len()
            )));
        }
        let mut owner = None;
        let terms = match field {
            Field::Defs | Field::Refs if is_regex(typed) || typed.contains('"') => typed.to_owned(),
            Field::Defs | Field::Refs => {
                let bare = without_brackets(typed);
                let mut parts = qualified_parts(&bare).unwrap_or(vec![&bare]);
                let name = parts.pop().unwrap_or_default();
                owner = parts.pop().map(str::to_owned);
                quote_code(name)
            }
            Field::Path
                if typed.starts_with('/')
                    && typed.ends_with('/')
                    && !typed.contains(['*', '+', '[', '(']) =>
            {
                Query::phrase(typed)
            }
            Field::Path => typed.to_owned(),
            Field::Full | Field::Hist => quote_code(typed),
        };
        let fallback = Some(Query::phrase(typed)).filter(|it| *it != terms);
        Ok(Self { field, terms, fallback, owner })
    }

    /// Wraps terms that are already valid Lucene syntax.
    pub fn exact(field: Field, terms: String) -> Self {
        Self { field, terms, fallback: None, owner: None }
    }

    pub fn phrase(text: &str) -> String {
        format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
    }

    /// A query that matches every file.
    pub fn everything() -> Self {
        Self::exact(Field::Path, "/.*/".to_owned())
    }

    /// A query for one identifier, in which nothing is an operator. Also returns the bare
    /// identifier.
    pub fn name(field: Field, typed: &str) -> Result<(Self, String)> {
        let query = Self::new(field, typed)?;
        let name = query.terms.trim_matches('"').replace('\\', "");
        let is_plain = name.chars().all(is_word) && !is_operator(&name);
        let terms = if is_plain { name.clone() } else { Query::phrase(&name) };
        Ok((Self { terms, fallback: None, ..query }, name))
    }
}

pub fn is_operator(word: &str) -> bool {
    matches!(word, "AND" | "OR" | "NOT" | "&&" | "||")
}

pub fn is_regex(word: &str) -> bool {
    word.len() > 2 && word.starts_with('/') && word.ends_with('/') && !word.starts_with("/*")
}

/// Quotes words that look like code, such as `a->b`. Unquoted, `a` and `b` would each match
/// anywhere.
fn quote_code(typed: &str) -> String {
    if !typed.contains(char::is_whitespace) {
        return if is_lucene(typed) { typed.to_owned() } else { Query::phrase(typed) };
    }
    if typed.starts_with("--") {
        return Query::phrase(typed);
    }
    if typed.contains('"') {
        return typed.to_owned();
    }
    let is_code = |word: &str| qualified_parts(word).is_some();
    let words = typed
        .split_whitespace()
        .map(|it| if is_code(it) { Query::phrase(it) } else { it.to_owned() });
    words.collect::<Vec<_>>().join(" ")
}

/// Whether one word is a term, a phrase or an expression in Lucene's syntax.
fn is_lucene(word: &str) -> bool {
    let word = word.strip_prefix('+').unwrap_or(word);
    let field =
        FIELDS.iter().find_map(|field| word.strip_prefix(field)).filter(|it| !it.starts_with(':'));
    let is_distance = |text: &str| text.chars().all(|it| it.is_ascii_digit() || it == '.');
    let term = word
        .rsplit_once(['~', '^'])
        .filter(|(_, after)| is_distance(after))
        .map_or(word, |(term, _)| term);
    let is_term =
        term.contains(is_word) && term.chars().all(|it| is_word(it) || it == '*' || it == '?');
    let is_phrase = term.len() > 2 && term.starts_with('"') && term.ends_with('"');
    let is_escaped = word.contains("\\:") || word.contains("\\(") || word.contains("\\-");
    field.is_some() || is_regex(word) || is_phrase || is_escaped || (is_term && !is_operator(word))
}

/// Removes the bracketed part of `foo(int)` or `Vec<T>`. A Lucene group such as `(a OR b)` is kept.
fn without_brackets(typed: &str) -> String {
    let (mut bare, mut depth) = (String::new(), 0);
    for character in typed.chars() {
        match character {
            '(' | '[' | '{' | '<' if depth > 0 || bare.ends_with(is_word) => depth += 1,
            ')' | ']' | '}' | '>' if depth > 0 => depth -= 1,
            _ if depth == 0 => bare.push(character),
            _ => {}
        }
    }
    bare
}

/// Splits `a::b`, `a.b` or `a->b` into its names. Returns `None` for anything else.
fn qualified_parts(text: &str) -> Option<Vec<&str>> {
    let parts: Vec<_> =
        text.split("::").flat_map(|it| it.split("->")).flat_map(|it| it.split('.')).collect();
    let is_name = |part: &&str| !part.is_empty() && part.chars().all(is_word);
    (parts.len() > 1 && parts.iter().all(is_name)).then_some(parts)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn terms(field: Field, typed: &str) -> String {
        Query::new(field, typed).unwrap().terms
    }

    #[test]
    fn lucenes_syntax_passes_and_code_is_quoted() {
        for kept in [
            "cart",
            "car*",
            "c?rt",
            "cart~1",
            "cart^2",
            "/ca.*/",
            "defs:cart",
            "\"a b\"~2",
            "a -b",
            "(a OR b) AND c",
        ] {
            assert_eq!(terms(Field::Full, kept), kept);
        }
        for code in [
            "c->count",
            "std::string",
            "foo(",
            "--partial",
            "etc/shop.conf",
            "!ok",
            "~Cart",
            "a[0]",
            "OR",
            "--a b",
        ] {
            assert_eq!(terms(Field::Full, code), format!("\"{code}\""));
        }
        assert_eq!(terms(Field::Full, "c->count AND sum"), "\"c->count\" AND sum");
    }

    #[test]
    fn a_name_loses_its_brackets_and_its_owner() {
        assert_eq!(terms(Field::Defs, "foo(int, bar(x))"), "foo");
        assert_eq!(terms(Field::Refs, "(a OR b[0])"), "(a OR b)");
        let query = Query::new(Field::Defs, "pay::Gateway<T>::authorize()").unwrap();
        assert_eq!((&*query.terms, query.owner.as_deref()), ("authorize", Some("Gateway")));
    }
}
