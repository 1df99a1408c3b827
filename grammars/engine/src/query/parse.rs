//! Parses a query file into patterns.

use tree_sitter::Language;

use super::{Capture, Pattern, Predicate, Shape, Step};

/// How far `#contains?` looks. Nested nodes would make a full search quadratic.
const MAX_SEARCH: usize = 200;

type Result<T> = std::result::Result<T, String>;

pub fn patterns(grammar: &Language, source: &'static str) -> Result<Vec<Pattern>> {
    let mut parser = Parser { grammar, rest: source, predicates: Vec::new(), settings: Vec::new() };
    let mut patterns = Vec::new();
    while !parser.peek().is_empty() {
        patterns.push(parser.pattern().map_err(|error| {
            let line = source[..source.len() - parser.rest.len()].split('\n').count();
            format!("line {line} of a query: {error}")
        })?);
    }
    Ok(patterns)
}

struct Parser<'g> {
    grammar: &'g Language,
    rest: &'static str,
    /// The current pattern's predicates, each with the capture that it tests.
    predicates: Vec<(&'static str, Predicate)>,
    settings: Vec<(&'static str, &'static str)>,
}

impl Parser<'_> {
    fn peek(&mut self) -> &'static str {
        self.rest = self.rest.trim_start();
        while self.rest.starts_with(';') {
            self.rest = self.rest.split_once('\n').map_or("", |(_, rest)| rest.trim_start());
        }
        self.rest
    }

    fn take(&mut self, token: &str) -> bool {
        self.peek().strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn word(&mut self) -> Result<&'static str> {
        let rest = self.peek();
        let is_inside = |letter: char| letter.is_ascii_alphanumeric() || "_-.".contains(letter);
        let (word, rest) = rest.split_at(rest.find(|it| !is_inside(it)).unwrap_or(rest.len()));
        self.rest = rest;
        if word.is_empty() { Err("a name is missing".to_owned()) } else { Ok(word) }
    }

    /// Parses a quoted string. Escapes are not supported.
    fn string(&mut self) -> Result<&'static str> {
        let inside = self.peek().strip_prefix('"').and_then(|rest| rest.split_once('"'));
        let (text, rest) = inside.ok_or("a string is missing")?;
        self.rest = rest;
        Ok(text)
    }

    fn pattern(&mut self) -> Result<Pattern> {
        let start = self.rest;
        let mut root = self.step()?;
        let text = &start[..start.len() - self.rest.len()];
        if matches!(root.shape, Shape::Node { kind: None, .. }) {
            return Err("a pattern must start with a kind of node".to_owned());
        }
        for (label, predicate) in std::mem::take(&mut self.predicates) {
            if !attach(&mut root, label, &predicate) {
                return Err(format!("@{label} is tested, but not captured"));
            }
        }
        Ok(Pattern { text, root, settings: std::mem::take(&mut self.settings) })
    }

    fn step(&mut self) -> Result<Step> {
        let mut field = 0;
        if self.peek().starts_with(|letter: char| letter.is_ascii_alphabetic()) {
            field = self.field()?;
            if !self.take(":") {
                return Err("`:` is missing after a field".to_owned());
            }
        }
        let shape = self.shape()?;
        let count = ["?", "*", "+"].into_iter().find(|sign| self.take(sign));
        let (mut labels, mut captures) = (Vec::new(), Vec::new());
        while self.take("@") {
            let label = self.word()?;
            labels.push(label);
            if !label.starts_with('_') && label != "comment" {
                captures.push(Capture::named(label).ok_or(format!("@{label} means nothing"))?);
            }
        }
        Ok(Step {
            shape,
            field,
            is_optional: matches!(count, Some("?" | "*")),
            repeats: matches!(count, Some("*" | "+")),
            is_next: false,
            is_last: false,
            labels,
            captures,
            predicates: Vec::new(),
        })
    }

    fn field(&mut self) -> Result<u16> {
        let name = self.word()?;
        Ok(self.grammar.field_id_for_name(name).ok_or(format!("there is no field {name}"))?.get())
    }

    fn kind(&self, name: &str, is_named: bool) -> Result<u16> {
        let kind = self.grammar.id_for_node_kind(name, is_named);
        let exists = (1..self.grammar.node_kind_count()).contains(&usize::from(kind))
            && !self.grammar.node_kind_is_supertype(kind);
        exists.then_some(kind).ok_or(format!("there is no kind of node {name}"))
    }

    fn shape(&mut self) -> Result<Shape> {
        let (mut children, mut absent_fields) = (Vec::new(), Vec::new());
        if self.take("[") {
            while !self.take("]") {
                children.push(self.step()?);
            }
            return Ok(Shape::Either(children));
        }
        if !self.take("(") {
            let token = self.string()?;
            return Ok(Shape::Node {
                kind: Some(self.kind(token, false)?),
                children,
                absent_fields,
            });
        }
        let is_group = self.peek().starts_with(['(', '[', '"']);
        let kind = match if is_group { "_" } else { self.word()? } {
            "_" => None,
            name => Some(self.kind(name, true)?),
        };
        let mut is_anchored = false;
        while !self.take(")") {
            if self.take("(#") {
                self.predicate()?;
            } else if self.take("!") {
                absent_fields.push(self.field()?);
            } else if self.take(".") {
                is_anchored = true;
            } else {
                children.push(Step { is_next: std::mem::take(&mut is_anchored), ..self.step()? });
            }
        }
        if let Some(last) = children.last_mut() {
            last.is_last = is_anchored;
        }
        match children.len() {
            1 if is_group => Ok(Shape::Either(children)),
            _ if is_group => Err("a group holds one pattern and its predicates".to_owned()),
            _ => Ok(Shape::Node { kind, children, absent_fields }),
        }
    }

    fn predicate(&mut self) -> Result<()> {
        let name = self.word()?;
        if name == "set" && self.take("!") {
            let setting = (self.word()?, self.string()?);
            self.settings.push(setting);
            return self.take(")").then_some(()).ok_or("`)` is missing".to_owned());
        }
        let compare: fn(&str, &str) -> bool = match name.trim_start_matches("not-") {
            "eq" | "any-of" => |text, word| text == word,
            "any-case-of" => str::eq_ignore_ascii_case,
            "starts-with" => |text, word| text.starts_with(word),
            "contains" => |text, word| text[..text.floor_char_boundary(MAX_SEARCH)].contains(word),
            "ends-with" => |text, word| text.ends_with(word),
            "capitalized" => |text, _| text.starts_with(char::is_uppercase),
            "upper-case" => |text, _| !text.contains(char::is_lowercase),
            _ => return Err(format!("there is no predicate #{name}?")),
        };
        if !(self.take("?") && self.take("@")) {
            return Err(format!("#{name}? needs a capture"));
        }
        let (label, mut words) = (self.word()?, Vec::new());
        while !self.take(")") {
            words.push(self.string()?);
        }
        if words.is_empty() {
            words.push("");
        }
        self.predicates
            .push((label, Predicate { compare, words, wanted: !name.starts_with("not-") }));
        Ok(())
    }
}

/// Attaches the predicate to each step with this capture name. Returns whether there is any.
fn attach(step: &mut Step, label: &str, predicate: &Predicate) -> bool {
    let has_label = step.labels.contains(&label);
    if has_label {
        step.predicates.push(predicate.clone());
    }
    let (Shape::Either(inner) | Shape::Node { children: inner, .. }) = &mut step.shape;
    inner.iter_mut().fold(has_label, |found, step| attach(step, label, predicate) | found)
}
