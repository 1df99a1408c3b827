//! A file's text, and its outline from our grammars.

use std::cell::OnceCell;
use std::ops::RangeInclusive;

use mortise_conditions::Cond;
use mortise_sdk::outline::{self, Definition, DefinitionKind, GuardId, MacroKind, Text, Usage};
use mortise_sdk::plugins;

use crate::text;

/// A larger file takes too long to parse for one answer.
const MAX_OUTLINE_BYTES: usize = 4 << 20;

/// How many characters of each line a code block shows.
const LINE_WIDTH: usize = 1000;

/// Stands for the lines that are left out of a long function.
pub const GAP: &str = "// ...";

pub struct Source {
    path: String,
    pub text: String,
    pub bytes: usize,
    /// Whether the host masked a credential in the text.
    pub is_masked: bool,
    outline: OnceCell<Option<Outline>>,
}

pub struct Outline {
    pub parts: outline::Outline,
    texts: Vec<String>,
}

/// A definition, in the terms of ctags.
#[derive(Clone)]
pub struct Symbol {
    pub name: String,
    pub kind: String,
    pub line: usize,
    pub end_line: Option<usize>,
    pub signature: String,
    pub owner: String,
}

impl Source {
    /// Returns `None` if the file is binary. Bytes that are not valid text become U+FFFD.
    pub fn decode(path: &str, content: &[u8]) -> Option<Self> {
        let text = mortise_text::decode_source(content).into_owned();
        if text.bytes().take(8000).any(|byte| byte == 0) {
            return None;
        }
        let (path, bytes) = (path.to_owned(), content.len());
        Some(Self { path, text, bytes, is_masked: false, outline: OnceCell::new() })
    }

    pub fn lines(&self) -> Vec<&str> {
        self.text.lines().collect()
    }

    /// Parses the file on first use. Returns `None` if no grammar supports it.
    pub fn outline(&self) -> Option<&Outline> {
        let parse = || {
            let content = Some(self.text.as_bytes()).filter(|it| it.len() <= MAX_OUTLINE_BYTES)?;
            let parts =
                plugins::parse_source(crate::paths::file_name(&self.path), content).ok()?.outline;
            Some(Outline { texts: parts.texts().into_iter().map(str::to_owned).collect(), parts })
        };
        self.outline.get_or_init(parse).as_ref()
    }

    /// Returns the number of the first line within `radius` of `line`, and the text of those lines.
    pub fn around(&self, line: usize, radius: usize) -> (usize, String) {
        let first = line.saturating_sub(radius).max(1);
        let lines = self.text.lines().take(line.saturating_add(radius)).skip(first - 1);
        (first, lines.map(|it| text::truncate_chars(it, LINE_WIDTH)).collect::<Vec<_>>().join("\n"))
    }

    /// Returns the first line number and the text of the function around `line`. A long function is
    /// abridged.
    pub fn function_at(&self, line: usize) -> Option<(usize, String)> {
        let (numbers, lines) = (self.widen(line..=line)?, self.lines());
        let shown = numbers.iter().map(|number| {
            number.map_or(GAP.to_owned(), |it| text::truncate_chars(lines[it - 1], LINE_WIDTH))
        });
        Some(((*numbers.first()?)?, shown.collect::<Vec<_>>().join("\n")))
    }

    /// Extends a range to the whole functions at its ends. In the list of line numbers, `None`
    /// marks omitted lines. Returns `None` if neither end is in a function.
    pub fn widen(&self, range: RangeInclusive<usize>) -> Option<Vec<Option<usize>>> {
        let outline = self.outline()?;
        let (above, below) =
            (outline.function_at(*range.start()), outline.function_at(*range.end()));
        above.or(below)?;
        let first = above.map_or(*range.start(), |it| it.first_line.max(1) as usize);
        let last =
            below.map_or(*range.end(), |it| it.last_line as usize).min(self.text.lines().count());
        let head = above.map_or(first, |it| first.max(it.line as usize) + 2);
        Some(abridge(first..=last, head, range, crate::settings::get().function_lines))
    }
}

/// Shortens a range of more than `max` lines. It keeps the lines up to `head`, those near `focus`,
/// and the last.
fn abridge(
    whole: RangeInclusive<usize>,
    head: usize,
    focus: RangeInclusive<usize>,
    max: usize,
) -> Vec<Option<usize>> {
    let (last, is_short) = (*whole.end(), whole.clone().count() <= max);
    let radius = max.saturating_sub(head - whole.start() + 4 + focus.clone().count()) / 2;
    let near = focus.start().saturating_sub(radius)..=focus.end() + radius;
    let is_kept =
        |number: &usize| is_short || *number <= head || *number == last || near.contains(number);
    let mut kept: Vec<_> = whole.map(|number| Some(number).filter(is_kept)).collect();
    kept.dedup();
    kept
}

impl Outline {
    pub fn text(&self, index: Text) -> &str {
        self.texts.get(index as usize).map_or("", String::as_str)
    }

    /// The innermost function that contains `line`.
    pub fn function_at(&self, line: usize) -> Option<&Definition> {
        let holds = |it: &&Definition| {
            is_function(it) && (it.first_line.max(1)..=it.last_line).contains(&(line as u32))
        };
        self.parts.definitions.iter().filter(holds).min_by_key(|it| it.last_line - it.first_line)
    }

    /// The function, macro or variable whose body contains the usage.
    pub fn enclosing(&self, usage: &Usage) -> Option<&Definition> {
        self.parts.definitions.get(usage.within.checked_sub(1)? as usize)
    }

    /// The definition's name, qualified by its class or namespace.
    pub fn full_name(&self, definition: &Definition) -> String {
        match (self.text(definition.owner), self.text(definition.name)) {
            ("", name) => name.to_owned(),
            (owner, name) => format!("{owner}.{name}"),
        }
    }

    /// The condition under which code on `line` is compiled, or `None` if it always is.
    pub fn condition(&self, guard: GuardId, line: u32) -> Option<String> {
        let regions =
            self.parts.regions.iter().filter(|it| (it.first_line..=it.last_line).contains(&line));
        let mut parts = Vec::new();
        for mut id in regions.map(|region| region.guard).chain([guard]) {
            let start = parts.len();
            while let Some(guard) =
                id.checked_sub(1).and_then(|it| self.parts.guards.get(it as usize))
            {
                parts.insert(start, Cond::parse(self.text(guard.expression)));
                id = guard.parent.min(id - 1);
            }
        }
        Some(Cond::all(parts)).filter(|it| !it.is_true()).map(|it| it.to_string())
    }

    /// The definitions and macros, in line order.
    pub fn symbols(&self) -> Vec<Symbol> {
        let mut symbols: Vec<_> = (self.parts.definitions.iter())
            .map(|it| Symbol {
                name: self.text(it.name).to_owned(),
                kind: kind_name(it.kind).to_owned(),
                line: it.line as usize,
                end_line: Some(it.last_line as usize),
                signature: self.text(it.signature).to_owned(),
                owner: self.text(it.owner).to_owned(),
            })
            .collect();
        symbols.extend(self.parts.macros.iter().filter(|it| it.kind != MacroKind::Undefine).map(
            |it| Symbol {
                name: self.text(it.name).to_owned(),
                kind: "macro".to_owned(),
                line: it.line as usize,
                end_line: None,
                signature: String::new(),
                owner: String::new(),
            },
        ));
        symbols.sort_by_key(|symbol| symbol.line);
        symbols.dedup_by(|a, b| a.line == b.line && a.name == b.name);
        symbols
    }
}

pub fn is_function(definition: &Definition) -> bool {
    use DefinitionKind::{Constructor, Function, Method};
    matches!(definition.kind, Function | Method | Constructor)
}

fn kind_name(kind: DefinitionKind) -> &'static str {
    match kind {
        DefinitionKind::Function => "function",
        DefinitionKind::Method | DefinitionKind::Constructor => "method",
        DefinitionKind::Macro => "macro",
        DefinitionKind::Variable => "variable",
        DefinitionKind::Class => "class",
    }
}

#[test]
fn a_long_function_keeps_its_ends_and_the_match() {
    let numbers = |whole, focus| {
        abridge(whole, 12, focus, 10).iter().map(|it| it.unwrap_or(0)).collect::<Vec<_>>()
    };
    assert_eq!(numbers(10..=90, 50..=50), [10, 11, 12, 0, 49, 50, 51, 0, 90]);
    assert_eq!(numbers(10..=12, 11..=11), [10, 11, 12]);
    assert_eq!(numbers(10..=90, 20..=40).len(), 3 + 1 + 21 + 1 + 1);
}
